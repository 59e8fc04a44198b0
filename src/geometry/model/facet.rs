//! One triangle of a surface, and what a point sees of it.

use robust::{Coord, Coord3D, orient2d, orient3d};

use crate::geometry::{Vector, between, cross, displaced, dot};

/// Its corners run anticlockwise as seen from outside.
pub type Triangle = [Vector; 3];

/// Outward, and twice as long as the triangle's area.
pub fn area_vector([a, b, c]: Triangle) -> Vector {
    cross(between(a, b), between(a, c))
}

#[derive(Clone, Copy, Debug)]
pub struct Facet {
    pub corners: Triangle,
    /// The closed surface that it is part of.
    pub shell: usize,
}

/// On which side of the edge from `a` to `b` a line along x passes: 1 for the left. The test is exact, and a line that
/// touches the edge is taken to pass at (y + ε, z + ε²), so no line slips between two facets.
fn side(a: Vector, b: Vector, point: Vector) -> i32 {
    let across = |[_, x, y]: Vector| Coord { x, y };
    let terms = [orient2d(across(a), across(b), across(point)), a[2] - b[2], b[1] - a[1]];
    terms.into_iter().find(|&term| term != 0.0).map_or(0, |term| if term > 0.0 { 1 } else { -1 })
}

impl Facet {
    /// The way from a point to the nearest point of the facet.
    pub fn offset_from(&self, point: Vector) -> Vector {
        let [a, b, c] = self.corners;
        let (normal, mut nearest) = (area_vector(self.corners), None::<Vector>);
        for (start, end) in [(a, b), (b, c), (c, a)] {
            let (edge, to_start) = (between(start, end), between(point, start));
            if dot(cross(edge, to_start), normal) >= 0.0 {
                // The point's foot lies past this edge.
                let along = (-dot(to_start, edge) / dot(edge, edge).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
                let offset = displaced(to_start, along, edge);
                nearest = nearest.filter(|&other| dot(other, other) <= dot(offset, offset)).or(Some(offset));
            }
        }
        nearest.unwrap_or_else(|| displaced([0.0; 3], dot(between(point, a), normal) / dot(normal, normal), normal))
    }

    /// 1 if the ray from a point along +x leaves through the facet, −1 if it enters, and 0 if it misses.
    pub fn crossing(&self, point: Vector) -> i32 {
        let [a, b, c] = self.corners;
        let facing = side(a, b, point);
        if facing != side(b, c, point) || facing != side(c, a, point) {
            return 0;
        }
        let spatial = |[x, y, z]: Vector| Coord3D { x, y, z };
        let depth = orient3d(spatial(a), spatial(b), spatial(c), spatial(point));
        if depth * f64::from(facing) > 0.0 { facing } else { 0 }
    }
}
