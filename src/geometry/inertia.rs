//! How a shape of uniform density carries its mass.

use std::f64::consts::PI;

use nalgebra::{Matrix3, Vector3};

use super::cut::CutCells;
use super::{Axis, Body, Grid, Shape, Vector, displaced};

/// Cells across a shape's box in 2D and in 3D. The errors are of second order in their size.
const SAMPLES: [usize; 2] = [400, 48];

/// In the shape's own coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inertia {
    /// Per unit depth in 2D.
    pub volume: f64,
    pub centroid: Vector,
    /// The tensor of inertia about the centroid, per unit mass, in m².
    pub gyration: Matrix3<f64>,
}

impl Inertia {
    fn of(shape: &Shape, dims: usize) -> Self {
        let aligned = |volume: f64, mut squares: Vector| {
            squares[dims..].fill(0.0);
            Self::new(volume, [0.0; 3], Matrix3::from_diagonal(&squares.into()))
        };
        match *shape {
            Shape::Ball { radius, dims: 2 } => aligned(PI * radius.powi(2), [radius.powi(2) / 4.0; 3]),
            Shape::Ball { radius, .. } => aligned(4.0 / 3.0 * PI * radius.powi(3), [radius.powi(2) / 5.0; 3]),
            Shape::Box { half } => aligned(half[..dims].iter().map(|h| 2.0 * h).product(), half.map(|h| h * h / 3.0)),
            Shape::Ellipse { half: [a, b] } => aligned(PI * a * b, [a * a / 4.0, b * b / 4.0, 0.0]),
            Shape::Cylinder { radius: r, half_length: h } => {
                aligned(2.0 * PI * r * r * h, [h * h / 3.0, r * r / 4.0, r * r / 4.0])
            }
            _ => Self::sampled(shape, dims),
        }
    }

    /// Of the solid that a shape stands for on a grid. On an axisymmetric one it is known only for a sphere.
    pub fn on_grid(shape: &Shape, centre: Vector, grid: &Grid) -> Option<Self> {
        match *shape {
            _ if !grid.axisymmetric => Some(Self::of(shape, grid.dims)),
            Shape::Ball { radius, .. } if centre[1] == 0.0 => Some(Self::of(&Shape::Ball { radius, dims: 3 }, 3)),
            _ => None,
        }
    }

    /// `spread` is the mean of `x xᵀ` about the centroid.
    fn new(volume: f64, centroid: Vector, spread: Matrix3<f64>) -> Self {
        Self { volume, centroid, gyration: Matrix3::identity() * spread.trace() - spread }
    }

    /// Cuts a grid that fills the shape's box.
    fn sampled(shape: &Shape, dims: usize) -> Self {
        let bounds = shape.bounds();
        let axis = |a: usize| match a < dims {
            true => Axis::uniform(bounds.low[a], bounds.high[a], SAMPLES[dims - 2]),
            false => Axis::uniform(-0.5, 0.5, 1),
        };
        let grid = Grid { axes: [0, 1, 2].map(axis), dims, axisymmetric: false };
        let body = Body::new(shape.clone(), [0.0; 3], [0.0; 3], Default::default());
        let cells = CutCells::new(&grid, &[body], grid.region());
        let (mut volume, mut first, mut second) = (0.0, Vector3::zeros(), Matrix3::zeros());
        for cell in grid.region().cells().filter(|&cell| cells.fraction(cell) < 1.0) {
            let (fluid, own) = (cells.fluid(cell), (1.0 - cells.fraction(cell)) * grid.volume(cell));
            let at = Vector3::from(displaced(grid.centre(cell), -fluid.share / (1.0 - fluid.share), fluid.centroid));
            let within = Vector3::from_fn(|a, _| if a < dims { grid.widths(cell)[a].powi(2) / 12.0 } else { 0.0 });
            volume += own;
            first += at * own;
            second += (at * at.transpose() + Matrix3::from_diagonal(&within)) * own;
        }
        let centroid = first / volume;
        Self::new(volume, centroid.into(), second / volume - centroid * centroid.transpose())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_finds_what_the_formulas_give() {
        let shapes = [
            (Shape::Ball { radius: 2.0, dims: 2 }, 2),
            (Shape::Ellipse { half: [1.0, 3.0] }, 2),
            (Shape::Box { half: [1.0, 2.0, f64::INFINITY] }, 2),
            (Shape::Ball { radius: 2.0, dims: 3 }, 3),
            (Shape::Box { half: [1.0, 2.0, 3.0] }, 3),
            (Shape::Cylinder { radius: 1.0, half_length: 3.0 }, 3),
        ];
        for (shape, dims) in shapes {
            let [exact, sampled] = [Inertia::of, Inertia::sampled].map(|way| way(&shape, dims));
            assert!((sampled.volume / exact.volume - 1.0).abs() < 1e-3, "{shape:?}");
            assert!((sampled.gyration - exact.gyration).norm() < 1e-3 * exact.gyration.norm(), "{shape:?}");
        }
    }
}
