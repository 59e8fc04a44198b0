//! Boxes that are turned to fit their facets. Boxes along the axes would not tell apart the long, slanted slivers
//! into which CAD programs cut cylinders and discs.

use nalgebra::{Matrix3, Vector3};

use super::facet::Facet;
use crate::geometry::{Bounds, Vector, dot};

pub(super) const WIDTH: usize = 4;
/// A box is larger than its facets by this share of its distance from the origin, which covers rounding.
const SLACK: f64 = 1e-13;

type Lanes = [f64; WIDTH];

/// The last index is the box's number, so that all four are tested at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Boxes {
    /// Three directions at right angles, and the span along each.
    axes: [[Lanes; 3]; 3],
    low: [Lanes; 3],
    high: [Lanes; 3],
}

/// The principal axes of the facets' corners.
fn principal_axes(facets: &[Facet]) -> [Vector; 3] {
    let corners = || facets.iter().flat_map(|facet| facet.corners).map(Vector3::from);
    let mean = corners().sum::<Vector3<f64>>() / (3 * facets.len()).max(1) as f64;
    let spread: Matrix3<f64> = corners().map(|corner| (corner - mean) * (corner - mean).transpose()).sum();
    spread.try_symmetric_eigen(1e-3, 100).map_or(Matrix3::identity(), |parts| parts.eigenvectors).into()
}

/// The smaller of two boxes by area: along the principal axes, or along x, y and z, which suits scattered parts.
fn fit(facets: &[Facet]) -> ([Vector; 3], Bounds) {
    let corners = || facets.iter().flat_map(|facet| facet.corners);
    let axes = principal_axes(facets);
    let (turned, plain) = (Bounds::of(corners().map(|at| axes.map(|axis| dot(axis, at)))), Bounds::of(corners()));
    let area = |[x, y, z]: Vector| x * y + y * z + z * x;
    if area(turned.size()) < area(plain.size()) { (axes, turned) } else { (Matrix3::identity().into(), plain) }
}

/// Unlike `f64::max`, this is one vector instruction.
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Boxes {
    pub fn new(groups: [&[Facet]; WIDTH]) -> Self {
        let mut boxes = Self::default();
        for (lane, facets) in groups.into_iter().enumerate() {
            let (axes, span) = fit(facets);
            let slack = if facets.is_empty() { 0.0 } else { SLACK * span.reach() };
            for (a, axis) in axes.into_iter().enumerate() {
                (0..3).for_each(|component| boxes.axes[a][component][lane] = axis[component]);
                (boxes.low[a][lane], boxes.high[a][lane]) = (span.low[a] - slack, span.high[a] + slack);
            }
        }
        boxes
    }

    /// The way from a point to the low and the high side of a box, along one of its axes.
    fn sides(&self, a: usize, lane: usize, [x, y, z]: Vector) -> (f64, f64) {
        let along = self.axes[a][0][lane] * x + self.axes[a][1][lane] * y + self.axes[a][2][lane] * z;
        (self.low[a][lane] - along, self.high[a][lane] - along)
    }

    /// The squared distance from a point to each box.
    pub fn gaps(&self, point: Vector) -> Lanes {
        let mut gaps = [0.0; WIDTH];
        for a in 0..3 {
            for (lane, gap) in gaps.iter_mut().enumerate() {
                let (low, high) = self.sides(a, lane, point);
                let outside = larger(larger(low, -high), 0.0);
                *gap += outside * outside;
            }
        }
        gaps
    }

    /// Whether the ray from a point along +x meets each box.
    pub fn meet_ray(&self, point: Vector) -> [bool; WIDTH] {
        let (mut enters, mut leaves) = ([0.0; WIDTH], [f64::INFINITY; WIDTH]);
        for a in 0..3 {
            for lane in 0..WIDTH {
                let ((low, high), rate) = (self.sides(a, lane, point), 1.0 / self.axes[a][0][lane]);
                let (first, last) = if rate > 0.0 { (low * rate, high * rate) } else { (high * rate, low * rate) };
                (enters[lane], leaves[lane]) = (larger(first, enters[lane]), -larger(-last, -leaves[lane]));
            }
        }
        std::array::from_fn(|lane| enters[lane] <= leaves[lane])
    }
}
