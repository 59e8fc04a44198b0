//! Models in 2D. Each edge of the outline is the foot of an upright facet, so the tree serves the plane z = 0 too.

use super::facet::{Facet, Triangle, area_vector};
use super::mesh::{Mesh, by_edge};
use crate::geometry::sets::Sets;
use crate::geometry::{Bounds, Vector, between, norm};

/// The solid lies to the left of the edge.
pub(super) fn upright(start: Vector, end: Vector, shell: usize) -> Facet {
    Facet { corners: [start, end, [start[0], start[1], norm(between(start, end))]], shell }
}

/// The outline of a flat triangulation: the edges that are left when all triangles turn anticlockwise.
pub(super) fn of_triangles(triangles: &[Triangle]) -> Result<Vec<Facet>, String> {
    let size = Bounds::of(triangles.iter().flatten().copied()).size();
    if size[2] > 1e-3 * norm(size) {
        return Err(format!("a 2D grid needs a flat model in the x-y plane, but this one spans {:.3e} in z", size[2]));
    }
    let anticlockwise = |triangle: &Triangle| {
        let [a, b, c] = triangle.map(|[x, y, _]| [x, y, 0.0]);
        if area_vector([a, b, c])[2] < 0.0 { [a, c, b] } else { [a, b, c] }
    };
    let mut mesh = Mesh::new(&Vec::from_iter(triangles.iter().map(anticlockwise)));
    mesh.drop_copies();
    if mesh.faces.iter().all(|&face| area_vector(mesh.triangle(face))[2] == 0.0) {
        return Err("its triangles cover no area; export the model as a filled shape".to_owned());
    }
    let (uses, mut pieces, mut facets) = (mesh.edge_uses(), Sets::new(mesh.points.len()), Vec::new());
    uses.iter().for_each(|edge| pieces.join(edge.ends[0] as usize, edge.ends[1] as usize));
    for uses in by_edge(&uses) {
        let net: i64 = uses.iter().map(|edge| if edge.backward { -1 } else { 1 }).sum();
        let [low, high] = uses[0].ends.map(|end| mesh.points[end as usize]);
        let (start, end) = if net > 0 { (low, high) } else { (high, low) };
        facets.extend((0..net.abs()).map(|_| upright(start, end, pieces.root(uses[0].ends[0] as usize))));
    }
    Ok(facets)
}
