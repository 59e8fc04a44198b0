//! The grid, the bodies, and where the two meet. Everything is worked out from global cell indices.

mod airfoil;
mod body;
mod bounds;
pub mod connectivity;
pub mod cut;
mod grid;
mod inertia;
mod markers;
mod model;
mod regions;
mod sets;
mod shape;
pub mod stencil;
pub mod thinness;
mod voxels;

pub use airfoil::{Airfoil, Section};
pub use body::{Body, WallCondition};
pub use bounds::Bounds;
pub use grid::{Axis, Grid, Stretching};
pub use inertia::Inertia;
pub use markers::{Markers, Solid};
pub use model::{Repairs, SurfaceModel, Triangle, read_triangles};
pub use shape::{Shape, SurfacePoint};
pub use voxels::{Beyond, Mask, Sample, Threshold, Voxels};

pub type Vector = [f64; 3];

pub const AXES: [&str; 3] = ["x", "y", "z"];

pub fn norm(vector: Vector) -> f64 {
    vector.iter().map(|component| component * component).sum::<f64>().sqrt()
}

/// `a + scale·b`
pub fn displaced(a: Vector, scale: f64, b: Vector) -> Vector {
    std::array::from_fn(|axis| a[axis] + scale * b[axis])
}

/// The way from one point to another.
fn between(from: Vector, to: Vector) -> Vector {
    [to[0] - from[0], to[1] - from[1], to[2] - from[2]]
}

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The direction of a vector; x if it has none.
pub fn direction(vector: Vector) -> Vector {
    if norm(vector) > 0.0 { vector.map(|component| component / norm(vector)) } else { [1.0, 0.0, 0.0] }
}

/// A cell moved along one axis.
pub fn neighbour(mut cell: crate::backend::Cell, axis: usize, steps: i64) -> crate::backend::Cell {
    cell[axis] += steps;
    cell
}
