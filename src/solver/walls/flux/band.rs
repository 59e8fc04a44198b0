//! The band of cells along the walls, whose faces the flux wall solves in place of the sweeps.
//!
//! Layer 0 is the cut cells, and each further layer is the whole cells that touch the one before. Every face of
//! layers 0 and 1 is the wall's, so layer 2 gets part of its rate from it. A block repeats the work of the cells just
//! outside it, from its halo, and so needs no message of its own.

use fluxwall_kernels::wall::slopes::{LEAST_SPREAD, say};
use nalgebra::{Matrix3, Vector3};
use rayon::prelude::*;

use crate::backend::{Cell, Region};
use crate::case::Case;
use crate::geometry::cut::{CutCells, Part};
use crate::geometry::{Grid, Vector, displaced, neighbour};
use crate::parallel::Block;
use crate::solver::fields::{CUT, IN_BAND, NEAR_BODY, SOLID};

/// How far from the block the geometry is known: as far as the shares that the faces of [`RATES`] depend on.
const MARGIN: usize = 8;
/// How many cells outside the block each kind of result is needed.
pub(super) const POOLS: u8 = 1;
pub(super) const RATES: u8 = 2;
pub(super) const SLOPES: u8 = 3;
const UNUSED: u8 = 4;
const OUTER_LAYER: u8 = 2;
/// The cells that a characteristic side reads.
const CHARACTERISTIC_REACH: i64 = 5;

pub(super) struct Node {
    pub cell: Cell,
    pub layer: u8,
    /// How many layers outside the block it lies.
    pub depth: u8,
    /// Per side (lower x, upper x, lower y, …), the open share of the face.
    pub apertures: [f64; 6],
    pub fluid: Part,
}

pub(in crate::solver) struct Band<'a> {
    pub(super) grid: &'a Grid,
    pub(super) cells: CutCells<'a>,
    /// In order of depth.
    pub(super) nodes: Vec<Node>,
    /// Per cell of the geometry's box, one more than its layer, and one more than its place in `nodes`; or zero.
    layers: Vec<u8>,
    places: Vec<u32>,
}

pub(super) fn across(cell: Cell, side: usize) -> Cell {
    neighbour(cell, side / 2, 2 * (side % 2) as i64 - 1)
}

/// The cells between a cut cell and a characteristic side that would read it. The band extrapolates there instead.
fn shadow(case: &Case, cell: Cell) -> impl Iterator<Item = Cell> {
    let sides = (0..2 * case.grid.dims).filter(|side| case.sides[side / 2][side % 2].condition.is_characteristic());
    sides.flat_map(move |side| {
        let (axis, count) = (side / 2, case.grid.axes[side / 2].cells() as i64);
        let (gap, outward) = if side % 2 == 0 { (cell[axis], -1) } else { (count - 1 - cell[axis], 1) };
        (1..=gap)
            .take_while(move |_| gap < CHARACTERISTIC_REACH)
            .map(move |steps| neighbour(cell, axis, outward * steps))
    })
}

impl<'a> Band<'a> {
    pub fn new(case: &'a Case, block: &Block) -> Self {
        let (grid, region) = (&case.grid, block.region.grown(case.grid.layers(MARGIN)));
        let (cells, count) = (CutCells::new(grid, &case.bodies, region), region.count());
        let mut band = Self { grid, cells, nodes: Vec::new(), layers: vec![0; count], places: vec![0; count] };
        let inner = block.region.grown(grid.layers(MARGIN - 1));
        let mut found = spread_layers(case, &band.cells, &mut band.layers);
        found.retain(|&(cell, _)| inner.contains(cell));
        found.par_sort_by_cached_key(|&(cell, _)| (band_depth(grid, block, cell), region.position(cell)));
        let node = |(cell, layer): (Cell, u8)| Node {
            cell,
            layer,
            depth: band_depth(grid, block, cell),
            apertures: std::array::from_fn(|side| match (side < 2 * grid.dims, layer) {
                (true, 0 | 1) => band.cells.aperture(cell, side / 2, side % 2),
                (is_side, _) => is_side.into(),
            }),
            fluid: band.cells.fluid(cell),
        };
        band.nodes = found.into_par_iter().map(node).collect();
        band.nodes.iter().zip(1..).for_each(|(node, place)| band.places[region.position(node.cell)] = place);
        band
    }

    pub fn cells(&self) -> &CutCells<'a> {
        &self.cells
    }

    /// The nodes up to some depth.
    pub(super) fn within(&self, depth: u8) -> &[Node] {
        &self.nodes[..self.nodes.partition_point(|node| node.depth <= depth)]
    }

    pub(super) fn sides(&self) -> std::ops::Range<usize> {
        0..2 * self.grid.dims
    }

    pub(super) fn place(&self, cell: Cell) -> Option<usize> {
        (self.places[self.cells.region().position(cell)] as usize).checked_sub(1)
    }

    /// The node past an open face.
    pub(super) fn beyond(&self, node: &Node, side: usize) -> Option<usize> {
        (node.apertures[side] > 0.0).then(|| self.place(across(node.cell, side))).flatten()
    }

    /// The most layers by which the slopes' stencils leave a region.
    pub fn overhang(&self, region: Region) -> usize {
        let reads = self.within(SLOPES).iter().flat_map(|node| self.sides().map(|side| across(node.cell, side)));
        reads.flat_map(|cell| region.outside(cell)).max().unwrap_or(0) as usize
    }

    pub fn marker(&self, cell: Cell) -> f64 {
        match self.layers[self.cells.region().position(cell)] {
            0 if self.cells.is_solid(cell) => SOLID,
            0 => 0.0,
            1 => (SOLID - self.cells.fraction(cell)).clamp(CUT, SOLID.next_down()),
            2 => IN_BAND,
            _ => NEAR_BODY,
        }
    }

    pub(super) fn volume(&self, node: &Node) -> f64 {
        node.fluid.share * self.grid.volume(node.cell)
    }

    pub(super) fn area(&self, node: &Node, side: usize) -> f64 {
        node.apertures[side] * self.grid.face_area(node.cell, side / 2, side % 2)
    }

    /// From the centroid of a cell's fluid to that of a face's opening. A whole cell's faces are whole.
    pub(super) fn to_face(&self, node: &Node, side: usize) -> Vector {
        let (axis, mut centroid) = (side / 2, [0.0; 3]);
        centroid[axis] = ((side % 2) as f64 - 0.5) * self.grid.axes[axis].width(node.cell[axis]);
        let centroid = if node.layer > 0 { centroid } else { self.cells.opening(node.cell, axis, side % 2).centroid };
        displaced(centroid, -1.0, node.fluid.centroid)
    }

    /// From the centroid of a cell's fluid to that of its neighbour's.
    pub(super) fn to_neighbour(&self, node: &Node, side: usize) -> Vector {
        let other =
            if node.layer < OUTER_LAYER { self.cells.fluid(across(node.cell, side)).centroid } else { [0.0; 3] };
        let (axis, end, mut offset) = (side / 2, (side % 2) as i64, displaced(other, -1.0, node.fluid.centroid));
        offset[axis] += (2 * end - 1) as f64 * self.grid.axes[axis].spacing(node.cell[axis] + end - 1);
        offset
    }

    /// Per side, the vector that turns the neighbour's difference into a part of the least-squares gradient. A
    /// neighbour's say fades as its face closes, so the scheme is continuous in the geometry.
    pub(super) fn gradient_weights(&self, node: &Node) -> [Vector; 6] {
        let (widths, widest) =
            (Vector3::from(self.grid.widths(node.cell)), node.apertures.into_iter().fold(0.0, f64::max));
        let rows: [(Vector3<f64>, f64); 6] = std::array::from_fn(|side| {
            if node.apertures[side] == 0.0 {
                return Default::default();
            }
            let offset = Vector3::from(self.to_neighbour(node, side)).component_div(&widths);
            (offset, say(offset.as_slice(), node.apertures[side] / widest))
        });
        let spread: Matrix3<f64> = rows.iter().map(|(offset, weight)| offset * offset.transpose() * *weight).sum();
        let inverse = faded_inverse(spread, self.grid.dims);
        rows.map(|(offset, weight)| (inverse * offset * weight).component_div(&widths).into())
    }
}

/// The inverse along the directions that have some spread, fading to zero along the others.
fn faded_inverse(mut spread: Matrix3<f64>, dims: usize) -> Matrix3<f64> {
    spread[(2, 2)] += (3 - dims) as f64;
    if (spread - Matrix3::identity() * LEAST_SPREAD).cholesky().is_some() {
        return spread.try_inverse().expect("it is positive definite");
    }
    let mut parts = spread.symmetric_eigen();
    parts.eigenvalues.apply(|value| *value /= value.max(LEAST_SPREAD).powi(2));
    parts.recompose()
}

/// A cell past a side that is not periodic serves only as the far state of the face on that side.
fn band_depth(grid: &Grid, block: &Block, cell: Cell) -> u8 {
    let steps = block.region.outside(cell).into_iter().fold(0, i64::max);
    let past_sides: i64 = (0..3).filter(|&a| !grid.axes[a].is_periodic()).map(|a| grid.region().outside(cell)[a]).sum();
    match past_sides {
        0 => steps.min(UNUSED.into()) as u8,
        1 if steps <= SLOPES.into() => SLOPES,
        _ => UNUSED,
    }
}

/// The layers that are marked: the band's, and as far as wide viscous stencils would reach a cut cell.
pub(super) fn marked_layers(case: &Case) -> u8 {
    if case.scheme.has_wide_viscous_stencils() { 2 * case.scheme.reconstruction.radius() as u8 + 1 } else { 0 }
        .max(OUTER_LAYER)
}

/// Numbers the layers outward, and lists the band's.
fn spread_layers(case: &Case, cells: &CutCells, layers: &mut [u8]) -> Vec<(Cell, u8)> {
    let (region, mut front, mut band) = (cells.region(), cells.cut_cells(), Vec::new());
    for layer in 0..=marked_layers(case) {
        let mut claim = |cell: Cell| {
            let is_new = region.contains(cell) && layers[region.position(cell)] == 0 && !cells.is_solid(cell);
            is_new.then(|| layers[region.position(cell)] = layer + 1).is_some()
        };
        front.retain(|&cell| claim(cell));
        band.extend(front.iter().map(|&cell| (cell, layer)).filter(|_| layer <= OUTER_LAYER));
        let next = front.iter().flat_map(|&cell| (0..2 * case.grid.dims).map(move |side| across(cell, side)));
        front = next.chain(front.iter().filter(|_| layer == 0).flat_map(|&cell| shadow(case, cell))).collect();
    }
    band
}
