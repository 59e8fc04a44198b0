//! Weights that sample a field at a point near a cell.

use super::{Axis, Grid, Vector, displaced, norm};
use crate::backend::{Cell, Region};

/// Cells and their weights.
pub type Stencil = Vec<(Cell, f64)>;

/// The lower of the two cells whose centres enclose `x`, searching from `from` toward it.
fn lower_cell(axis: &Axis, from: i64, x: f64, upward: bool) -> i64 {
    let mut cell = from;
    if upward {
        while axis.centre(cell + 1) < x {
            cell += 1;
        }
    }
    while x < axis.centre(cell) {
        cell -= 1;
    }
    cell
}

fn block(grid: &Grid, start: Cell, cells: usize) -> impl Iterator<Item = Cell> {
    Region { start, extent: grid.layers(cells).map(|cells| cells.max(1)) }.cells()
}

/// Triangular-shaped-cloud weights on the 9 or 27 cells round the centre nearest a point.
pub fn cloud(grid: &Grid, near: Cell, point: Vector) -> Stencil {
    let mut offsets = [0.0; 3];
    let start = std::array::from_fn(|a| {
        let axis = &grid.axes[a];
        let lower = if a < grid.dims { lower_cell(axis, near[a], point[a], true) } else { return 0 };
        let share = (point[a] - axis.centre(lower)) / axis.spacing(lower);
        offsets[a] = share - share.round();
        lower + share.round() as i64 - 1
    });
    let weight = |cell: Cell, a: usize| match (cell[a] - start[a], offsets[a]) {
        (0, offset) => 0.5 * (0.5 - offset).powi(2),
        (1, offset) => 0.75 - offset * offset,
        (_, offset) => 0.5 * (0.5 + offset).powi(2),
    };
    block(grid, start, 3).map(|cell| (cell, (0..grid.dims).map(|a| weight(cell, a)).product())).collect()
}

/// MFC's weights 1/distance² on the 4 or 8 cells round a ghost's image point, not yet normalised.
///
/// The block is searched for along the normal. For a ghost that touches a side of the domain it is pushed inward.
pub fn inverse_distance(grid: &Grid, ghost: Cell, normal: Vector, point: Vector) -> Stencil {
    let start = std::array::from_fn(|a| match ghost[a] {
        i if a >= grid.dims || normal[a] == 0.0 => i,
        0 => 1,
        i if i + 1 == grid.axes[a].cells() as i64 => i - 1,
        i => lower_cell(&grid.axes[a], i, point[a], normal[a] > 0.0),
    });
    // A centre that the point falls on takes all the weight.
    block(grid, start, 2)
        .map(|cell| (cell, norm(displaced(point, -1.0, grid.centre(cell))).max(1e-100).powi(-2)))
        .collect()
}

pub fn total(stencil: &Stencil) -> f64 {
    stencil.iter().map(|(_, weight)| weight).sum()
}

/// The cells that pass a test, with weights that sum to one; nothing if they have no weight.
pub fn restricted(stencil: &Stencil, keep: impl Fn(Cell) -> bool) -> Option<Stencil> {
    let kept: Stencil = stencil.iter().copied().filter(|&(cell, weight)| weight > 0.0 && keep(cell)).collect();
    let sum = total(&kept);
    (sum > 0.0).then(|| kept.into_iter().map(|(cell, weight)| (cell, weight / sum)).collect())
}

/// Equal weights on the cells that pass a test in the smallest box round a cell that has any.
pub fn nearest_box(grid: &Grid, cell: Cell, most_layers: usize, keep: impl Fn(Cell) -> bool) -> Option<Stencil> {
    let equal = |layers: usize| {
        Region { start: cell, extent: [1; 3] }.grown(grid.layers(layers)).cells().map(|cell| (cell, 1.0)).collect()
    };
    (1..=most_layers).find_map(|layers| restricted(&equal(layers), &keep))
}
