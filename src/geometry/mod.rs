//! The grid, the bodies, and where the two meet. Everything is worked out from global cell indices.

mod body;
pub mod cut;
mod grid;
mod markers;
mod shape;
pub mod stencil;

pub use body::{Body, WallCondition};
pub use grid::{Axis, Grid, Stretching};
pub use markers::{Markers, Solid};
pub use shape::{Shape, SurfacePoint};

pub type Vector = [f64; 3];

pub fn norm(vector: Vector) -> f64 {
    vector.iter().map(|component| component * component).sum::<f64>().sqrt()
}

/// `a + scale·b`
pub fn displaced(a: Vector, scale: f64, b: Vector) -> Vector {
    std::array::from_fn(|axis| a[axis] + scale * b[axis])
}

/// A cell moved along one axis.
pub fn neighbour(mut cell: crate::backend::Cell, axis: usize, steps: i64) -> crate::backend::Cell {
    cell[axis] += steps;
    cell
}
