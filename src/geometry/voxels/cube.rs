//! The wall within a cube whose corners are the centres of eight voxels.
//!
//! A level is −1 at solid corners and 1 at fluid ones. It is also set at the centres of the cube and of its faces, and
//! between these points it is linear on 24 tetrahedra. The wall is where it is zero. It has all of the cube's
//! symmetries, and neighbours agree on their common face.

use crate::geometry::model::facet::{Facet, Triangle, area_vector};
use crate::geometry::{Vector, between, displaced, dot};

/// Bit x + 2y + 4z is set if that corner is solid. Within the cube, coordinates run from −1 to 1.
#[derive(Clone, Copy)]
pub(super) struct Cube(pub u8);

impl Cube {
    pub fn has_wall(self) -> bool {
        self.0 != 0 && self.0 != u8::MAX
    }

    /// At a corner, or at the centre of an edge, a face or the cube. The values make the wall plane wherever a plane
    /// through the middles of the edges parts the solid corners from the fluid ones.
    fn level(self, node: Vector) -> f64 {
        let touches = |corner: &u8| (0..3).all(|axis| node[axis] != if corner >> axis & 1 == 1 { -1.0 } else { 1.0 });
        let excess: i32 = (0..8).filter(touches).map(|corner| if self.0 >> corner & 1 == 1 { -1 } else { 1 }).sum();
        let size = if node == [0.0; 3] { [0.0, 0.5, 1.0, 2.0, 2.0][excess.unsigned_abs() as usize / 2] } else { 1.0 };
        size * f64::from(excess.signum())
    }

    pub fn is_solid_at(self, point: Vector) -> bool {
        if !self.has_wall() {
            return self.0 != 0;
        }
        // Step from the centre to the nearest face, edge and corner.
        let mut axes = [0, 1, 2];
        axes.sort_by(|&a, &b| point[b].abs().total_cmp(&point[a].abs()));
        let (mut node, mut last) = ([0.0; 3], self.level([0.0; 3]));
        let mut level = last;
        for axis in axes {
            node[axis] = point[axis].signum();
            let next = self.level(node);
            (level, last) = (level + point[axis].abs() * (next - last), next);
        }
        level <= 0.0
    }

    /// The wall within one tetrahedron.
    fn section(self, corners: [Vector; 4]) -> Vec<Triangle> {
        let (fluid, solid): (Vec<Vector>, Vec<Vector>) = corners.iter().partition(|&&at| self.level(at) > 0.0);
        let zero =
            |(&a, &b): (&Vector, &Vector)| displaced(b, self.level(b) / (self.level(b) - self.level(a)), between(b, a));
        let zeros: Vec<Vector> = fluid.iter().flat_map(|a| solid.iter().map(move |b| (a, b))).map(zero).collect();
        let facing_fluid = |strip: &[Vector]| {
            let side = dot(area_vector([strip[0], strip[1], strip[2]]), between(strip[0], fluid[0]));
            (side.abs() > 1e-9).then_some(if side > 0.0 { [0, 1, 2] } else { [0, 2, 1] }.map(|corner| strip[corner]))
        };
        zeros.windows(3).filter_map(facing_fluid).collect()
    }

    /// The wall, in a cube of some size whose lowest corner is the origin.
    pub fn facets(self, size: Vector) -> Vec<Facet> {
        let mut triangles = Vec::new();
        for (normal, across) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
            for signs in [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]] {
                let node = |toward_edge: f64, along_edge: f64| {
                    let mut node = [along_edge; 3];
                    (node[normal], node[across]) = (signs[0], signs[1] * toward_edge);
                    node
                };
                triangles.extend(self.section([[0.0; 3], node(0.0, 0.0), node(1.0, -1.0), node(1.0, 1.0)]));
            }
        }
        let placed = |point: Vector| std::array::from_fn(|axis| 0.5 * (point[axis] + 1.0) * size[axis]);
        triangles.into_iter().map(|triangle| Facet { corners: triangle.map(placed), shell: 0 }).collect()
    }
}
