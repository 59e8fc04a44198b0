//! How bodies cut the cells of the grid: volume fractions, apertures and patches of wall, from signed distances.
//!
//! The work follows the walls' size. A cell's answer depends on its global indices alone.

mod cell;
mod simplex;

use cell::Outcome;
pub use cell::{CutCell, Part, Patch, SNAP};

use super::{Axis, Body, Grid, Vector, displaced, neighbour, norm};
use crate::backend::{Cell, Region};

/// The most bodies whose walls one cell may hold. Kernels have a place for each.
pub const MOST_PATCHES: usize = 16;

const FLUID: u32 = 0;
const SOLID: u32 = u32::MAX;
/// By how much of a face the two sides of a periodic seam may differ, as they do for a model in single precision.
const SEAM_TOLERANCE: f64 = 1e-2;
/// A patch whose mean normal is shorter than this faces two ways.
const FOLDED: f64 = 0.5;

/// A body, or one of its periodic copies.
struct Image<'a> {
    index: usize,
    body: &'a Body,
    centre: Vector,
}

impl<'a> Image<'a> {
    fn all(grid: &Grid, bodies: &'a [Body]) -> Vec<Self> {
        let copies = |(index, body): (usize, &'a Body)| {
            let repeats = [0, 1, 2].map(|axis| usize::from(grid.axes[axis].is_periodic() && body.has_copies(axis)));
            let centre =
                move |shift: Cell| std::array::from_fn(|a| body.centre[a] + shift[a] as f64 * grid.axes[a].length());
            Region::whole([1; 3]).grown(repeats).cells().map(move |shift| Self { index, body, centre: centre(shift) })
        };
        bodies.iter().enumerate().flat_map(copies).collect()
    }

    fn distance(&self, point: Vector) -> f64 {
        self.body.distance(displaced(point, -1.0, self.centre))
    }

    /// The distance if it may be below `radius`, and otherwise anything above that.
    fn distance_within(&self, point: Vector, radius: f64) -> f64 {
        let beyond = norm(displaced(point, -1.0, self.centre)) - self.body.reach();
        if beyond > radius && !self.body.is_inside_out() { beyond } else { self.distance(point) }
    }
}

#[derive(Default)]
struct Found {
    solid: Vec<Region>,
    cut: Vec<(Cell, CutCell)>,
}

/// Halves a box of the domain's cells until no surface passes through it, or it is one cell.
fn search(grid: &Grid, region: Region, images: &[&Image]) -> Found {
    let ends = [0, 1, 2].map(|a| [region.span(a).start, region.span(a).end].map(|i| grid.axes[a].faces[i as usize]));
    let size: Vector = std::array::from_fn(|a| if a < grid.dims { ends[a][1] - ends[a][0] } else { 0.0 });
    let (centre, radius) = (ends.map(|[low, high]| (low + high) / 2.0), norm(size) * (0.5 + 2.0 * cell::SNAP));
    let (whole, mut near) = (|| Found { solid: vec![region], cut: Vec::new() }, Vec::new());
    for &image in images {
        match image.distance_within(centre, radius) {
            distance if distance < -radius => return whole(),
            distance => near.extend((distance <= radius).then_some(image)),
        }
    }
    if near.is_empty() {
        return Found::default();
    }
    let Some(axis) = (0..3).filter(|&a| region.extent[a] > 1).max_by(|&a, &b| size[a].total_cmp(&size[b])) else {
        return match cell::cut(grid, region.start, &near) {
            Outcome::Fluid => Found::default(),
            Outcome::Solid => whole(),
            Outcome::Cut(cut) => Found { solid: Vec::new(), cut: vec![(region.start, *cut)] },
        };
    };
    let (span, middle) = (region.span(axis), region.start[axis] + region.extent[axis] as i64 / 2);
    let half = |span| search(grid, region.along(axis, span), &near);
    let (mut low, high) = rayon::join(|| half(span.start..middle), || half(middle..span.end));
    low.solid.extend(high.solid);
    low.cut.extend(high.cut);
    low
}

/// The domain's cell whose geometry an index repeats, and whether as its mirror image. Every side that is not
/// periodic mirrors, so that a face on it is the same from both cells.
pub fn fold(axis: &Axis, i: i64) -> (i64, bool) {
    let count = axis.cells() as i64;
    let turn =
        if (0..count).contains(&i) { i } else { i.rem_euclid(if axis.is_periodic() { count } else { 2 * count }) };
    if turn < count { (turn, false) } else { (2 * count - 1 - turn, true) }
}

/// The geometry of a box of global cells, which may reach past the domain.
pub struct CutCells<'a> {
    grid: &'a Grid,
    region: Region,
    /// Per axis, the domain's indices that the box repeats, in order; and each of its own indices' place among them.
    sources: [Vec<i64>; 3],
    places: [Vec<usize>; 3],
    /// Per source cell: [`FLUID`], [`SOLID`], or one more than its place in `cut`.
    marks: Vec<u32>,
    cut: Vec<(Cell, CutCell)>,
}

impl<'a> CutCells<'a> {
    pub fn new(grid: &'a Grid, bodies: &[Body], region: Region) -> Self {
        let folded = |a: usize| region.span(a).map(move |i| fold(&grid.axes[a], i).0);
        let sources = [0, 1, 2].map(|a| Vec::from_iter(std::collections::BTreeSet::from_iter(folded(a))));
        let places = [0, 1, 2].map(|a| folded(a).map(|i| sources[a].partition_point(|&other| other < i)).collect());
        let marks = vec![FLUID; sources.iter().map(Vec::len).product()];
        let mut cells = Self { grid, region, sources, places, marks, cut: Vec::new() };
        let images = Image::all(grid, bodies);
        for part in cells.source_boxes() {
            cells.record(search(grid, part, &images.iter().collect::<Vec<_>>()));
        }
        cells
    }

    fn source_boxes(&self) -> Vec<Region> {
        (0..3).fold(vec![self.region], |boxes, axis| {
            let runs = self.sources[axis].chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as i64);
            runs.flat_map(|run| boxes.iter().map(move |whole| whole.along(axis, run.clone()))).collect()
        })
    }

    fn record(&mut self, found: Found) {
        let place = |cell: Cell| {
            let along = |a: usize| self.sources[a].partition_point(|&other| other < cell[a]);
            (0..3).rev().fold(0, |place, a| place * self.sources[a].len() + along(a))
        };
        for solid in found.solid {
            let rows = solid.along(0, solid.start[0]..solid.start[0] + 1).cells();
            rows.for_each(|first| self.marks[place(first)..][..solid.extent[0]].fill(SOLID));
        }
        for (cell, cut) in found.cut {
            self.cut.push((cell, cut));
            self.marks[place(cell)] = self.cut.len() as u32;
        }
    }

    pub fn region(&self) -> Region {
        self.region
    }

    fn mark(&self, cell: Cell) -> u32 {
        let along = |a: usize| self.places[a][(cell[a] - self.region.start[a]) as usize];
        self.marks[(0..3).rev().fold(0, |place, a| place * self.sources[a].len() + along(a))]
    }

    /// Whether a cell of the box holds no fluid.
    pub fn is_solid(&self, cell: Cell) -> bool {
        self.mark(cell) == SOLID
    }

    /// The domain's cell that a cell repeats.
    pub fn source(&self, cell: Cell) -> Cell {
        std::array::from_fn(|a| fold(&self.grid.axes[a], cell[a]).0)
    }

    /// The geometry of a cell's source, if it holds both fluid and wall.
    pub fn cut(&self, cell: Cell) -> Option<&CutCell> {
        self.cut.get((self.mark(cell) as usize).checked_sub(1)?).map(|(_, cut)| cut)
    }

    /// The cells of the box that hold both fluid and wall, in no particular order.
    pub fn cut_cells(&self) -> Vec<Cell> {
        let mut copies = self.sources.each_ref().map(|sources| vec![Vec::new(); sources.len()]);
        for (a, copies) in copies.iter_mut().enumerate() {
            self.region.span(a).zip(&self.places[a]).for_each(|(i, &place)| copies[place].push(i));
        }
        let mut cells = Vec::with_capacity(self.cut.len());
        for (source, _) in &self.cut {
            let [xs, ys, zs] = [0, 1, 2].map(|a| &copies[a][self.sources[a].partition_point(|&i| i < source[a])]);
            cells.extend(zs.iter().flat_map(|&k| ys.iter().flat_map(move |&j| xs.iter().map(move |&i| [i, j, k]))));
        }
        cells
    }

    fn as_seen_from(&self, cell: Cell, mut part: Part) -> Part {
        (0..3).filter(|&a| fold(&self.grid.axes[a], cell[a]).1).for_each(|a| part.centroid[a] *= -1.0);
        part
    }

    pub fn fluid(&self, cell: Cell) -> Part {
        let whole = Part { share: f64::from(!self.is_solid(cell)), centroid: [0.0; 3] };
        self.cut(cell).map_or(whole, |cut| self.as_seen_from(cell, cut.fluid))
    }

    /// The fluid's share of a cell's volume.
    pub fn fraction(&self, cell: Cell) -> f64 {
        self.fluid(cell).share
    }

    /// The open part of a cell's lower (`side` 0) or upper face; both cells must be in the box, and get the same.
    pub fn opening(&self, cell: Cell, axis: usize, side: usize) -> Part {
        let below = neighbour(cell, axis, side as i64 - 1);
        let upper = 2 * axis + usize::from(!fold(&self.grid.axes[axis], below[axis]).1);
        let mut part = match self.cut(below) {
            _ if self.is_solid(below) || self.is_solid(neighbour(below, axis, 1)) => Part::default(),
            Some(cut) => self.as_seen_from(below, cut.faces[upper]),
            None => Part { share: 1.0, centroid: [0.0; 3] },
        };
        part.centroid[axis] = (side as f64 - 0.5) * self.grid.axes[axis].width(cell[axis]);
        part
    }

    /// A cell of a box that holds too many walls.
    pub fn crowded_cell(&self, region: Region) -> Option<Cell> {
        self.cut
            .iter()
            .find(|(cell, cut)| cut.patches.len() > MOST_PATCHES && region.contains(*cell))
            .map(|(cell, _)| *cell)
    }

    /// A cell of a box, and a periodic axis, whose upper face on the domain's side is not the same from beyond it.
    pub fn broken_seam(&self, region: Region) -> Option<(Cell, usize)> {
        let share = |cell: Cell, face: usize| {
            self.cut(cell).map_or(f64::from(!self.is_solid(cell)), |cut| cut.faces[face].share)
        };
        (0..self.grid.dims).filter(|&axis| self.grid.axes[axis].is_periodic()).find_map(|axis| {
            let count = self.grid.axes[axis].cells() as i64;
            let differs = |&cell: &Cell| {
                (share(cell, 2 * axis + 1) - share(neighbour(cell, axis, 1), 2 * axis)).abs() > SEAM_TOLERANCE
            };
            region.overlap(region.along(axis, count - 1..count)).cells().find(differs).map(|cell| (cell, axis))
        })
    }

    /// The open share of that face.
    pub fn aperture(&self, cell: Cell, axis: usize, side: usize) -> f64 {
        self.opening(cell, axis, side).share
    }
}

impl CutCell {
    /// Whether one body's wall faces two ways here: a plate or a slit is thinner than the cell, or ends in it.
    /// The fluid on both sides of such a plate is one state, so it leaks. A part two cells thick has no such cells.
    pub fn is_folded(&self) -> bool {
        self.patches.iter().any(|patch| norm(patch.facing) < FOLDED)
    }

    /// Whether the walls of two bodies face each other here, across a gap narrower than the cell.
    pub fn is_pinched(&self) -> bool {
        let area: f64 = self.patches.iter().map(|patch| patch.area).sum();
        let facing = self.patches.iter().fold([0.0; 3], |sum, patch| displaced(sum, patch.area, patch.facing));
        !self.is_folded() && norm(facing) < FOLDED * area
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::geometry::Shape;

    fn unit_grid(dims: usize, cells: usize) -> Grid {
        let axis = |a: usize| if a < dims { Axis::uniform(0.0, 1.0, cells) } else { Axis::uniform(-0.5, 0.5, 1) };
        Grid { axes: [0, 1, 2].map(axis), dims, axisymmetric: false }
    }

    fn ball(dims: usize, mut centre: Vector, radius: f64) -> Body {
        centre[dims..].fill(0.0);
        Body::new(Shape::Ball { radius, dims }, centre, [0.0; 3], Default::default())
    }

    /// The solid's volume and the wall's area.
    fn sizes(grid: &Grid, body: Body) -> [f64; 2] {
        let cells = CutCells::new(grid, &[body], grid.region());
        let walls = cells.cut.iter().flat_map(|(_, cut)| &cut.patches);
        let solid = grid.region().cells().map(|cell| (1.0 - cells.fraction(cell)) * grid.volume(cell));
        [solid.sum(), walls.map(|patch| patch.area).sum()]
    }

    #[test]
    fn a_sphere_has_its_volume_and_area_to_second_order() {
        let exact = [4.0 / 3.0 * PI * 0.027, 4.0 * PI * 0.09];
        let in_space = |cells| sizes(&unit_grid(3, cells), ball(3, [0.51, 0.48, 0.5], 0.3));
        let swept = |cells| sizes(&Grid { axisymmetric: true, ..unit_grid(2, cells) }, ball(2, [0.51, 0.0, 0.0], 0.3));
        for [coarse, fine] in [[12, 24].map(in_space), [12, 24].map(swept)] {
            for k in 0..2 {
                let [coarse, fine] = [coarse[k], fine[k]].map(|size| (size / exact[k] - 1.0).abs());
                assert!(fine < 3e-3 && coarse > 3.3 * fine, "{coarse} {fine}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

        /// Centres and radii are on a lattice, so that surfaces often pass through nodes, touch or coincide.
        #[test]
        fn faces_and_walls_close_every_cell(dims in 2..4usize, balls in prop::collection::vec(([6..11, 6..11, 6..11], 2..6), 1..4)) {
            let grid = unit_grid(dims, 8);
            let ball = |(centre, radius): &([i32; 3], i32)| ball(dims, centre.map(|x| f64::from(x) / 16.0), f64::from(*radius) / 16.0);
            let cells = CutCells::new(&grid, &balls.iter().map(ball).collect::<Vec<_>>(), grid.region().grown(grid.layers(1)));
            for (cell, axis) in grid.region().cells().flat_map(|cell| (0..dims).map(move |axis| (cell, axis))) {
                let open = (cells.aperture(cell, axis, 1) - cells.aperture(cell, axis, 0)) * grid.face_area(cell, axis, 0);
                let wall: f64 = cells.cut(cell).iter().flat_map(|cut| &cut.patches).map(|patch| patch.area * patch.facing[axis]).sum();
                prop_assert!((open - wall).abs() < 1e-15, "{cell:?} {open} {wall}");
            }
        }
    }
}
