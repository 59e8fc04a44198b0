//! Which of a block's cells hold fluid, and how much.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::walls::Geometry;
use crate::backend::Cell;
use crate::case::Case;
use crate::geometry::cut::{CutCells, Part};
use crate::geometry::{Vector, displaced, norm};
use crate::parallel::Block;

/// How far outside a body a cut cell's initial state is taken at least, in least cell widths.
const CLEARANCE: f64 = 1e-3;

#[derive(Clone, Copy, Debug)]
pub struct PartCell {
    /// In the block, x fastest.
    pub position: usize,
    pub fluid: Part,
    /// The centroid, moved out of any body: the fluid's polygon has straight sides, which cut a little into one.
    pub(super) sample: Vector,
}

#[derive(Debug, Default)]
pub struct Occupancy {
    /// Per cell, x fastest: whether it holds no fluid.
    pub solid: Vec<bool>,
    /// The flux wall's cut cells, in order.
    pub cut: Vec<PartCell>,
}

fn part_cell(case: &Case, block: &Block, cells: &CutCells, cell: Cell) -> Option<PartCell> {
    let cut = cells.cut(cell).filter(|_| block.region.contains(cell))?;
    let clear = cut.patches.iter().fold(cut.fluid.centroid, |point, patch| {
        let distance =
            case.bodies[patch.body].distance(displaced(displaced(patch.arm, -1.0, patch.centroid), 1.0, point));
        displaced(
            point,
            (CLEARANCE * case.grid.least_width() - distance).max(0.0) / norm(patch.facing).max(0.5),
            patch.facing,
        )
    });
    let in_domain = |a: usize| {
        let (axis, x) = (&case.grid.axes[a], case.grid.centre(cell)[a] + clear[a]);
        let (low, high) = (axis.faces[0], axis.faces[axis.cells()]);
        if axis.is_periodic() && !(low..=high).contains(&x) {
            x - axis.length().copysign(x - low)
        } else {
            x.clamp(low, high)
        }
    };
    Some(PartCell { position: block.region.position(cell), fluid: cut.fluid, sample: std::array::from_fn(in_domain) })
}

impl Occupancy {
    pub(super) fn new(case: &Case, block: &Block, geometry: &Geometry) -> Self {
        let (region, mut solid) = (block.region, vec![false; block.region.count()]);
        solid.par_chunks_mut(region.extent[0]).enumerate().filter(|_| !case.bodies.is_empty()).for_each(
            |(row, solid)| {
                let [first, j, k] = region.cell_at(row * solid.len());
                solid.iter_mut().zip(first..).for_each(|(solid, i)| *solid = geometry.is_solid([i, j, k]));
            },
        );
        let parts = |cells: &CutCells| {
            cells.cut_cells().into_par_iter().filter_map(|cell| part_cell(case, block, cells, cell)).collect()
        };
        let mut cut: Vec<PartCell> = geometry.cut_cells().map_or(Vec::new(), parts);
        cut.par_sort_unstable_by_key(|part| part.position);
        Self { solid, cut }
    }

    /// From the moving flux wall's state. A centroid that is not given is taken as the centre.
    pub(super) fn of_volumes(volumes: &[f64], centroids: &FxHashMap<usize, Vector>) -> Self {
        let part = |(position, volume): (usize, &f64)| {
            let centroid = || centroids.get(&position).copied().unwrap_or_default();
            (*volume != 0.0 && *volume != 1.0).then(|| PartCell {
                position,
                fluid: Part { share: volume.abs(), centroid: centroid() },
                sample: [0.0; 3],
            })
        };
        Self {
            solid: volumes.par_iter().map(|&volume| volume == 0.0).collect(),
            cut: volumes.par_iter().enumerate().filter_map(part).collect(),
        }
    }

    pub(super) fn of_solids(block: &Block, cells: &[Cell]) -> Self {
        let mut solid = vec![false; block.region.count()];
        cells
            .iter()
            .filter(|&&cell| block.region.contains(cell))
            .for_each(|&cell| solid[block.region.position(cell)] = true);
        Self { solid, cut: Vec::new() }
    }

    /// The cut cells from some position on.
    pub(super) fn cut_from(&self, position: usize) -> &[PartCell] {
        &self.cut[self.cut.partition_point(|part| part.position < position)..]
    }

    /// The fluid's share of each cell.
    pub fn fractions(&self) -> Vec<f64> {
        let mut fractions: Vec<f64> = self.solid.iter().map(|&solid| f64::from(!solid)).collect();
        self.cut.iter().for_each(|part| fractions[part.position] = part.fluid.share);
        fractions
    }
}
