//! Solids that are given by a segmented image. The wall runs between the centres of solid and fluid voxels.

mod cube;
mod files;

use cube::Cube;
pub use files::{Mask, Sample, Threshold};
use rayon::prelude::*;

use super::model::tree::{Nearest, Tree};
use super::{SurfacePoint, Vector, norm};
use crate::backend::{Cell, Region};

/// What lies past a side of the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Beyond {
    Fluid,
    /// The outermost voxels, drawn out.
    Continued,
    /// The image again.
    Repeated,
}

/// A box of bytes, x fastest.
struct Level {
    region: Region,
    bytes: Vec<u8>,
}

/// The place of one of the eight cells that make up a cell twice as large.
fn child(parent: Cell, number: u8) -> Cell {
    [0, 1, 2].map(|axis| 2 * parent[axis] + i64::from(number >> axis & 1))
}

impl Level {
    /// Sets bit k of each byte by a test of its cell and k.
    fn new(extent: [usize; 3], test: impl Fn(Cell, u8) -> bool + Sync) -> Self {
        let (region, mut bytes) = (Region::whole(extent), vec![0; extent.iter().product()]);
        bytes.par_chunks_mut(extent[0]).enumerate().for_each(|(row, bytes)| {
            let [_, j, k] = region.cell_at(row * extent[0]);
            for (byte, i) in bytes.iter_mut().zip(0..) {
                *byte = (0..8).fold(0, |byte, bit| byte | u8::from(test([i, j, k], bit)) << bit);
            }
        });
        Self { region, bytes }
    }

    fn at(&self, cell: Cell) -> u8 {
        self.bytes[self.region.position(cell)]
    }

    /// Each byte of the coarser level tells which of its children pass a test.
    fn coarser(&self, has_wall: impl Fn(u8) -> bool + Sync) -> Self {
        Self::new(self.region.extent.map(|count| count.div_ceil(2)), |parent, number| {
            self.region.contains(child(parent, number)) && has_wall(self.at(child(parent, number)))
        })
    }
}

/// The image's centre is the origin.
pub struct Voxels {
    /// The first holds the cubes between voxel centres, one layer of voxels beyond the image included. Each of the
    /// others tells which cells of the one before hold wall.
    levels: Vec<Level>,
    /// The wall of each kind of cube.
    walls: Vec<Tree>,
    pub counts: [usize; 3],
    pub voxel: Vector,
    /// Per axis, on the low and the high side.
    pub beyond: [[Beyond; 2]; 3],
    /// The fluid's share of the voxels.
    pub porosity: f64,
    dims: usize,
}

impl std::fmt::Debug for Voxels {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} voxels of {:?}", self.counts, self.voxel)
    }
}

/// The voxel that each one along an axis repeats, from the one before the first to the one after the last.
fn sources(count: usize, beyond: [Beyond; 2]) -> Vec<Option<usize>> {
    let outer = |side: usize| match beyond[side] {
        Beyond::Fluid => None,
        Beyond::Continued => Some(side * (count - 1)),
        Beyond::Repeated => Some((1 - side) * (count - 1)),
    };
    [outer(0)].into_iter().chain((0..count).map(Some)).chain([outer(1)]).collect()
}

impl Voxels {
    /// In 2D the image has one slice, which is continued along z.
    pub fn new(mask: &Mask, voxel: Vector, beyond: [[Beyond; 2]; 3], dims: usize) -> Self {
        let (counts, sources) = (mask.size, [0, 1, 2].map(|axis| sources(mask.size[axis], beyond[axis])));
        let cubes = Level::new(counts.map(|count| count + 1), |cube, corner| {
            let source = |axis: usize| sources[axis][cube[axis] as usize + usize::from(corner >> axis & 1)];
            let (Some(i), Some(j), Some(k)) = (source(0), source(1), source(2)) else { return false };
            mask.solid[i + counts[0] * (j + counts[1] * k)] != 0
        });
        let coarser = |level: &Level| (level.bytes.len() > 1).then(|| level.coarser(|children| children != 0));
        let above = std::iter::successors(Some(cubes.coarser(|corners| Cube(corners).has_wall())), coarser);
        let levels = [cubes].into_iter().chain(above).collect();
        let walls = (0..=u8::MAX).map(|corners| Tree::new(&Cube(corners).facets(voxel))).collect();
        let porosity = mask.solid.iter().filter(|&&solid| solid == 0).count() as f64 / mask.solid.len() as f64;
        Self { levels, walls, counts, voxel, beyond, porosity, dims }
    }

    fn length(&self, axis: usize) -> f64 {
        self.counts[axis] as f64 * self.voxel[axis]
    }

    pub fn repeats(&self, axis: usize) -> bool {
        self.beyond[axis][0] == Beyond::Repeated
    }

    pub(super) fn reach(&self) -> f64 {
        norm(std::array::from_fn(
            |axis| if axis < self.dims { 0.5 * self.length(axis) + self.voxel[axis] } else { 0.0 },
        ))
    }

    /// The point that a point repeats, measured from the lowest corner of the cubes.
    fn folded(&self, point: Vector) -> Vector {
        std::array::from_fn(|axis| {
            let (length, half) = (self.length(axis), 0.5 * self.voxel[axis]);
            let mut x = point[axis] + 0.5 * length;
            match self.beyond[axis] {
                [Beyond::Repeated, _] => x = x.rem_euclid(length),
                [Beyond::Continued, _] if x < -half => x = -half,
                [_, Beyond::Continued] if x > length + half => x = length + half,
                _ => {}
            }
            x + half
        })
    }

    pub(super) fn contains(&self, point: Vector) -> bool {
        let (point, cubes) = (self.folded(point), &self.levels[0]);
        let place = [0, 1, 2].map(|a| (point[a] / self.voxel[a]).clamp(0.0, cubes.region.extent[a] as f64));
        let cube = [0, 1, 2].map(|a| (place[a] as i64).min(self.counts[a] as i64));
        Cube(cubes.at(cube)).is_solid_at([0, 1, 2].map(|a| 2.0 * (place[a] - cube[a] as f64) - 1.0))
    }

    /// Searches a cell of a level for a wall that is nearer than the best, nearest children first.
    fn approach<'a>(&'a self, level: usize, cell: Cell, point: Vector, best: &mut Nearest<'a>) {
        let byte = self.levels[level].at(cell);
        let local = [0, 1, 2].map(|axis| point[axis] - (cell[axis] << level) as f64 * self.voxel[axis]);
        if level == 0 {
            return self.walls[usize::from(byte)].improve(local, &|_| true, best);
        }
        let (mut own, mut gaps) = (0, [[0.0; 2]; 3]);
        for (axis, x) in local.into_iter().enumerate() {
            let half = f64::from(1u32 << (level - 1)) * self.voxel[axis];
            own |= u8::from(x > half) << axis;
            gaps[axis] = [x - x.clamp(0.0, half), x - x.clamp(half, 2.0 * half)].map(|gap| gap * gap);
        }
        for number in [0, 1, 2, 4, 3, 5, 6, 7].map(|away| own ^ away) {
            let gap = |axis: usize| gaps[axis][usize::from(number >> axis & 1)];
            if byte >> number & 1 == 1 && gap(0) + gap(1) + gap(2) < best.squared {
                self.approach(level - 1, child(cell, number), point, best);
            }
        }
    }

    fn nearest(&self, point: Vector) -> Nearest<'_> {
        let (point, mut best) = (self.folded(point), Nearest::within(f64::INFINITY));
        // Of the image's copies, only those across the nearer side on each axis can hold a nearer wall.
        let to_side = [0, 1, 2].map(|axis| point[axis].min(self.length(axis) + self.voxel[axis] - point[axis]));
        for copy in 0..8 {
            let is_across = |axis: usize| copy >> axis & 1 == 1;
            if (0..3).all(|axis| !is_across(axis) || (self.repeats(axis) && to_side[axis].powi(2) < best.squared)) {
                let shift = |a: usize| self.length(a) * if to_side[a] == point[a] { 1.0 } else { -1.0 };
                let moved = [0, 1, 2].map(|axis| point[axis] + if is_across(axis) { shift(axis) } else { 0.0 });
                self.approach(self.levels.len() - 1, [0; 3], moved, &mut best);
            }
        }
        best
    }

    pub(super) fn distance(&self, point: Vector) -> f64 {
        self.nearest(point).signed(self.contains(point), 0.0)
    }

    pub(super) fn surface(&self, point: Vector) -> SurfacePoint {
        self.nearest(point).surface(self.contains(point), 1e-9 * self.voxel[0])
    }
}
