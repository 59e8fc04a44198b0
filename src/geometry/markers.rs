//! Which cells are solid, and how near the fluid they are. The cost follows the bodies' size, not their number.

use super::{Body, Grid, Shape, Vector, displaced};
use crate::backend::{Cell, Region};

/// A solid cell's body, and its centre relative to the centre of the body's image that covers it.
#[derive(Clone, Copy, Debug)]
pub struct Solid {
    pub body: usize,
    pub from_centre: Vector,
}

pub struct Markers {
    region: Region,
    /// Per cell: 0 for fluid, otherwise one more than its place in `images`.
    marks: Vec<u32>,
    /// Each periodic image that covers a cell: its body and centre.
    images: Vec<(usize, Vector)>,
    /// Per axis, where each cell of the region is tested.
    centres: [Vec<f64>; 3],
    solids: Vec<Cell>,
}

impl Markers {
    /// Marks a region of global cells, each by its own centre, outside the domain too. Of overlapping bodies the last wins.
    pub fn new(grid: &Grid, bodies: &[Body], region: Region) -> Self {
        let centres = std::array::from_fn(|a| {
            let axis = &grid.axes[a];
            // Some bodies have no copies to stand in for them beyond a periodic side.
            let repeats = axis.is_periodic() && bodies.iter().any(|body| !body.has_copies(a));
            region.span(a).map(|i| axis.centre(if repeats { axis.source(i) as i64 } else { i })).collect()
        });
        let marks = vec![0; if bodies.is_empty() { 0 } else { region.count() }];
        let mut markers = Self { region, marks, images: Vec::new(), centres, solids: Vec::new() };
        let shifts = |axis: usize| if grid.axes[axis].is_periodic() { -1..=1 } else { 0..=0 };
        for shift in shifts(0).flat_map(|x| shifts(1).flat_map(move |y| shifts(2).map(move |z| [x, y, z]))) {
            for (index, body) in
                bodies.iter().enumerate().filter(|(_, body)| (0..3).all(|a| shift[a] == 0 || body.has_copies(a)))
            {
                let centre =
                    std::array::from_fn(|axis| body.centre[axis] + f64::from(shift[axis]) * grid.axes[axis].length());
                markers.cover(index, body, centre);
            }
        }
        markers.solids.sort_unstable_by_key(|&cell| region.position(cell));
        markers
    }

    fn cover(&mut self, index: usize, body: &Body, centre: Vector) {
        // An image may go on past the sides of the domain.
        let is_endless = body.is_inside_out() || matches!(body.shape, Shape::Voxels(_));
        let reach = if is_endless { f64::INFINITY } else { body.reach() * (1.0 + 1e-9) };
        let [xs, ys, zs] = std::array::from_fn(|axis| {
            let near = self.region.span(axis).zip(&self.centres[axis]).map(|(i, x)| (i, x - centre[axis]));
            near.filter(|(_, offset)| offset.abs() <= reach).collect::<Vec<_>>()
        });
        self.images.push((index, centre));
        for (&(k, z), &(j, y)) in zs.iter().flat_map(|z| ys.iter().map(move |y| (z, y))) {
            for &(i, _) in xs.iter().filter(|(_, x)| body.contains([*x, y, z])) {
                if std::mem::replace(&mut self.marks[self.region.position([i, j, k])], self.images.len() as u32) == 0 {
                    self.solids.push([i, j, k]);
                }
            }
        }
    }

    fn mark(&self, cell: Cell) -> u32 {
        if self.marks.is_empty() || !self.region.contains(cell) { 0 } else { self.marks[self.region.position(cell)] }
    }

    pub fn is_solid(&self, cell: Cell) -> bool {
        self.mark(cell) != 0
    }

    pub fn solid(&self, cell: Cell) -> Option<Solid> {
        let (body, centre) = self.images[(self.mark(cell) as usize).checked_sub(1)?];
        let position = std::array::from_fn(|axis| self.centres[axis][(cell[axis] - self.region.start[axis]) as usize]);
        Some(Solid { body, from_centre: displaced(position, -1.0, centre) })
    }

    /// The solid cells, x fastest.
    pub fn solids(&self) -> &[Cell] {
        &self.solids
    }

    /// The cells of the other kind within `layers` of a solid (`of_solid`) or of a fluid cell, x fastest.
    pub fn within(&self, layers: [usize; 3], of_solid: bool) -> Vec<Cell> {
        let around = |cell: Cell, layers| {
            Region { start: cell, extent: [1; 3] }.grown(layers).cells().filter(|&near| self.region.contains(near))
        };
        let is_fluid = |cell: &Cell| !self.is_solid(*cell);
        let touching = layers.map(|layers| layers.min(1));
        let mut found = vec![false; self.marks.len()];
        let mut cells = Vec::new();
        // Whatever is near the other kind is near a solid cell that touches fluid.
        let inner = if of_solid { layers } else { layers.map(|layers| layers.saturating_sub(1)) };
        for &skin in self.solids.iter().filter(|&&cell| around(cell, touching).any(|near| is_fluid(&near))) {
            let wanted = around(skin, inner).filter(|near| is_fluid(near) == of_solid);
            cells.extend(wanted.filter(|&near| !std::mem::replace(&mut found[self.region.position(near)], true)));
        }
        cells.sort_unstable_by_key(|&cell| self.region.position(cell));
        cells
    }
}
