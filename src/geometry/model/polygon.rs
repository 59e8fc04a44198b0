//! Triangles that span a closed line: a face of an OBJ file, or the rim of a hole.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::facet::{Triangle, area_vector};
use crate::geometry::{Vector, between, displaced, dot, norm};

/// The work grows with the square of this.
pub(super) const MOST_CORNERS: usize = 20_000;
/// A line that encloses less than this times the square of its length is a slit, which has no inner side.
const SLIT_AREA: f64 = 1e-4;

/// The corners that are left, each linked to the one before and after.
struct Ring<'a> {
    points: &'a [Vector],
    links: Vec<[usize; 2]>,
    /// Zero for a slit.
    normal: Vector,
    /// The corners that turned the wrong way at first. Only these can lie within an ear.
    hollows: Vec<usize>,
}

impl<'a> Ring<'a> {
    fn new(points: &'a [Vector]) -> Self {
        let count = points.len();
        let edges = || (0..count).map(|i| [points[i], points[(i + 1) % count]]);
        let area = edges().fold([0.0; 3], |sum, [a, b]| displaced(sum, 0.5, area_vector([points[0], a, b])));
        let length: f64 = edges().map(|[a, b]| norm(between(a, b))).sum();
        let normal = if norm(area) > SLIT_AREA * length * length { area } else { [0.0; 3] };
        let links = (0..count).map(|i| [(i + count - 1) % count, (i + 1) % count]).collect();
        let ring = Self { points, links, normal, hollows: Vec::new() };
        Self { hollows: (0..count).filter(|&corner| ring.turn(ring.ear(corner)) < 0.0).collect(), ..ring }
    }

    fn ear(&self, corner: usize) -> Triangle {
        let [before, after] = self.links[corner];
        [before, corner, after].map(|index| self.points[index])
    }

    fn turn(&self, triangle: Triangle) -> f64 {
        dot(area_vector(triangle), self.normal)
    }

    /// Ears that lie within the line come first, and of those the one with the shortest cut.
    fn rank(&self, corner: usize) -> (bool, u64) {
        let [a, b, c] = self.ear(corner);
        let holds = |point: Vector| {
            ![a, b, c].contains(&point)
                && [[a, b], [b, c], [c, a]].iter().all(|&[p, q]| self.turn([p, q, point]) >= 0.0)
        };
        let strays = self.turn([a, b, c]) < 0.0 || self.hollows.iter().any(|&hollow| holds(self.points[hollow]));
        (strays, norm(between(a, c)).to_bits())
    }
}

/// Clips ears until none is left. The triangles turn the way that the line does, and their rim is exactly the line.
pub(super) fn triangulate(points: &[Vector]) -> Vec<Triangle> {
    if points.len() <= 3 {
        return Vec::from_iter(Triangle::try_from(points));
    }
    let (mut ring, mut triangles) = (Ring::new(points), Vec::new());
    let entry = |ring: &Ring, corner: usize| Reverse((ring.rank(corner), corner, ring.links[corner]));
    let mut ears: BinaryHeap<_> = (0..points.len()).map(|corner| entry(&ring, corner)).collect();
    while let Some(Reverse((_, corner, [before, after]))) = ears.pop().filter(|_| triangles.len() + 2 < points.len()) {
        if ring.links[corner] == [before, after] {
            triangles.push(ring.ear(corner));
            (ring.links[before][1], ring.links[after][0]) = (after, before);
            ears.extend([before, after].map(|corner| entry(&ring, corner)));
        }
    }
    triangles
}
