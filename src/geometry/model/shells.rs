//! Makes a mesh into closed shells whose facets all face outward, whatever state its file was in.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::facet::{Facet, Triangle, area_vector};
use super::mesh::{EdgeUse, Mesh, by_edge};
use super::polygon::{MOST_CORNERS, triangulate};
use crate::geometry::sets::Sets;
use crate::geometry::{between, dot, norm};

/// A shell whose holes take more than this share of its own area is a sheet, not a damaged solid.
const MOST_HOLE_AREA: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Repairs {
    pub flipped_facets: usize,
    pub closed_holes: usize,
}

#[derive(Default)]
pub(super) struct Shells {
    pub facets: Vec<Facet>,
    /// Of each shell; negative if most of it faced inward in the file.
    pub volumes: Vec<f64>,
    pub repairs: Repairs,
}

/// The faces that hang together by edges with two faces each.
#[derive(Default)]
struct Patch {
    /// All turn the same way.
    triangles: Vec<Triangle>,
    /// The area of the faces that were reversed for that, and their number.
    reversed: (f64, usize),
    /// For each corner on its rim, the corners that a cover's edges lead to, and whether no other face has that edge.
    rim: BTreeMap<u32, Vec<(u32, bool)>>,
}

fn area(triangles: &[Triangle]) -> f64 {
    triangles.iter().map(|&triangle| 0.5 * norm(area_vector(triangle))).sum()
}

fn reversed([a, b, c]: Triangle) -> Triangle {
    [a, c, b]
}

/// For each face, its patch's first face and whether it turns against that one.
fn orient(faces: usize, uses: &[EdgeUse]) -> Vec<(usize, bool)> {
    // Side 2f is the front of face f, and side 2f + 1 its back.
    let mut sides = Sets::new(2 * faces);
    for uses in by_edge(uses) {
        let [a, b] = uses else { continue };
        let (front, other) = (2 * a.face as usize, 2 * b.face as usize + usize::from(a.backward == b.backward));
        // An edge that would join a front to its own back stays open.
        if sides.root(front) != sides.root(other ^ 1) {
            sides.join(front, other);
            sides.join(front ^ 1, other ^ 1);
        }
    }
    (0..faces).map(|face| sides.root(2 * face)).map(|side| (side / 2, side % 2 == 1)).collect()
}

fn patches(mesh: &Mesh) -> BTreeMap<usize, Patch> {
    let (uses, mut patches) = (mesh.edge_uses(), BTreeMap::<usize, Patch>::new());
    let owners = orient(mesh.faces.len(), &uses);
    for (&face, &(owner, turns)) in mesh.faces.iter().zip(&owners) {
        let (patch, triangle) = (patches.entry(owner).or_default(), mesh.triangle(face));
        patch.triangles.push(if turns { reversed(triangle) } else { triangle });
        if turns {
            patch.reversed = (patch.reversed.0 + area(&[triangle]), patch.reversed.1 + 1);
        }
    }
    let mut runs = Vec::new();
    for uses in by_edge(&uses) {
        let run = |edge: &EdgeUse| (owners[edge.face as usize].0, owners[edge.face as usize].1 != edge.backward);
        runs.clear();
        runs.extend(uses.iter().map(run));
        runs.sort_unstable();
        // A patch's runs along the edge cancel in pairs, and its cover must cancel the rest.
        for own in runs.chunk_by(|a, b| a.0 == b.0) {
            let (net, [low, high]) = (own.iter().map(|run| if run.1 { -1 } else { 1 }).sum::<i64>(), uses[0].ends);
            let (from, to) = if net > 0 { (high, low) } else { (low, high) };
            for _ in 0..net.abs() {
                patches.entry(own[0].0).or_default().rim.entry(from).or_default().push((to, uses.len() == 1));
            }
        }
    }
    patches
}

/// Splits a rim into loops that pass no corner twice. Each corner comes with whether the edge that leaves it is free.
fn loops(mut rim: BTreeMap<u32, Vec<(u32, bool)>>) -> Vec<Vec<(u32, bool)>> {
    let mut loops = Vec::new();
    for start in Vec::from_iter(rim.keys().copied()) {
        let (mut corner, mut path, mut places) = (start, Vec::new(), FxHashMap::default());
        while let Some((next, is_free)) = rim.get_mut(&corner).and_then(Vec::pop) {
            places.insert(corner, path.len());
            path.push((corner, is_free));
            if let Some(&place) = places.get(&next) {
                path[place..].iter().for_each(|(corner, _)| _ = places.remove(corner));
                loops.push(path.split_off(place));
            }
            corner = next;
        }
    }
    loops
}

fn volume(triangles: &[Triangle]) -> f64 {
    triangles.iter().map(|&triangle| dot(between(triangles[0][0], triangle[0]), area_vector(triangle)) / 6.0).sum()
}

impl Shells {
    pub fn new(triangles: &[Triangle]) -> Result<Self, String> {
        let (mut mesh, mut shells) = (Mesh::new(triangles), Self::default());
        mesh.drop_copies();
        patches(&mesh).into_values().try_for_each(|patch| shells.add(&mesh, patch))?;
        if shells.facets.is_empty() {
            return Err("its triangles enclose no volume; export the model as a closed solid".to_owned());
        }
        Ok(shells)
    }

    fn add(&mut self, mesh: &Mesh, Patch { mut triangles, reversed: turned, rim }: Patch) -> Result<(), String> {
        let (own_area, own_count, mut open_area) = (area(&triangles), triangles.len(), 0.0);
        for hole in loops(rim) {
            let points: Vec<_> = hole.iter().map(|&(corner, _)| mesh.points[corner as usize]).collect();
            let cover = (points.len() <= MOST_CORNERS).then(|| triangulate(&points));
            if let Some(cover) = cover.as_ref().filter(|_| hole.iter().any(|&(_, is_free)| is_free)) {
                open_area += area(cover);
                self.repairs.closed_holes += 1;
            }
            triangles.extend(cover.filter(|_| open_area <= MOST_HOLE_AREA * own_area).ok_or_else(|| {
                format!(
                    "the surface is open along {} edges through {:?}, and that hole is too large to close; \
                     export the model as a closed solid, and give sheets a thickness",
                    points.len(),
                    points[0]
                )
            })?);
        }
        let (volume, was_reversed) = (volume(&triangles), 2.0 * turned.0 > own_area);
        // What is flat is a partition between two solids.
        if volume.abs() > 1e-9 * own_area.powf(1.5) {
            let shell = self.volumes.len();
            let outward = |triangle| Facet { corners: if volume > 0.0 { triangle } else { reversed(triangle) }, shell };
            self.facets.extend(triangles.into_iter().map(outward));
            self.volumes.push(if was_reversed { -volume } else { volume });
            self.repairs.flipped_facets += if was_reversed { own_count - turned.1 } else { turned.1 };
        }
        Ok(())
    }
}
