//! Loose triangles, joined by their corners.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::facet::Triangle;
use crate::backend::Region;
use crate::geometry::{Bounds, Vector, between, norm};

/// Corners on free edges are one corner if they are within this share of the model's size.
const WELD: f64 = 1e-5;

/// One face's use of an edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EdgeUse {
    /// The lower number first.
    pub ends: [u32; 2],
    pub face: u32,
    /// Whether the face runs along it from the higher number to the lower.
    pub backward: bool,
}

/// The uses of each edge in turn.
pub(super) fn by_edge(uses: &[EdgeUse]) -> impl Iterator<Item = &[EdgeUse]> {
    uses.chunk_by(|a, b| a.ends == b.ends)
}

pub(super) struct Mesh {
    pub points: Vec<Vector>,
    pub faces: Vec<[u32; 3]>,
}

impl Mesh {
    pub fn new(triangles: &[Triangle]) -> Self {
        let (mut points, mut numbers) = (Vec::new(), FxHashMap::default());
        // Adding zero makes −0 into 0.
        let mut number = |point: Vector| {
            *numbers.entry(point.map(|x| (x + 0.0).to_bits())).or_insert_with(|| {
                points.push(point);
                points.len() as u32 - 1
            })
        };
        let faces = triangles.iter().map(|triangle| triangle.map(&mut number)).collect();
        let mut mesh = Self { points, faces };
        mesh.weld_cracks();
        mesh.faces.retain(|[a, b, c]| a != b && b != c && c != a);
        mesh
    }

    pub fn triangle(&self, face: [u32; 3]) -> Triangle {
        face.map(|corner| self.points[corner as usize])
    }

    /// In the order of their edges.
    pub fn edge_uses(&self) -> Vec<EdgeUse> {
        let of_face = |(&[a, b, c], face): (&[u32; 3], u32)| {
            [[a, b], [b, c], [c, a]].map(|[p, q]| EdgeUse { ends: [p.min(q), p.max(q)], face, backward: p > q })
        };
        let mut uses: Vec<EdgeUse> = self.faces.iter().zip(0..).flat_map(of_face).collect();
        uses.par_sort_unstable_by_key(|edge| (u64::from(edge.ends[0]) << 32 | u64::from(edge.ends[1]), edge.face));
        uses
    }

    /// Exporters round each patch's corners on its own, which leaves cracks between the patches.
    fn weld_cracks(&mut self) {
        let (uses, bounds) = (self.edge_uses(), Bounds::of(self.points.iter().copied()));
        let mut loose: Vec<u32> = by_edge(&uses).filter(|uses| uses.len() == 1).flat_map(|uses| uses[0].ends).collect();
        let (gap, at) = (WELD * norm(bounds.size()), |corner: u32| self.points[corner as usize]);
        loose.sort_unstable_by_key(|&corner| at(corner).map(f64::to_bits));
        loose.dedup();
        // An edge of the model may be shorter than the gap, and its ends must stay apart.
        let mut room = vec![gap; self.points.len()];
        for [a, b] in by_edge(&uses).filter(|uses| uses.len() == 1).map(|uses| uses[0].ends) {
            let length = norm(between(at(a), at(b)));
            [a, b].into_iter().for_each(|end| room[end as usize] = room[end as usize].min(0.25 * length));
        }
        let (mut kept, mut welded) = (FxHashMap::default(), FxHashMap::default());
        for corner in loose {
            let bin = between(bounds.low, at(corner)).map(|x| (x / gap.max(f64::MIN_POSITIVE)) as i64);
            let mut near = Region { start: bin, extent: [1; 3] }.grown([1; 3]).cells().filter_map(|bin| kept.get(&bin));
            match near.find(|&&other| norm(between(at(corner), at(other))) <= room[corner as usize]) {
                Some(&other) => welded.insert(corner, other),
                None => kept.insert(bin, corner),
            };
        }
        self.faces.iter_mut().flatten().for_each(|corner| *corner = welded.get(corner).copied().unwrap_or(*corner));
    }

    /// Keeps one of the faces that have the same corners. Two that lie back to back part solid from solid, and both go.
    pub fn drop_copies(&mut self) {
        let sorted = |&[a, b, c]: &[u32; 3]| {
            let mut corners = [a, b, c];
            corners.sort_unstable();
            (corners, if (a < b) ^ (b < c) ^ (c < a) { -1 } else { 1 })
        };
        let mut faces: Vec<([u32; 3], i64)> = self.faces.iter().map(sorted).collect();
        faces.par_sort_unstable();
        let survivor = |copies: &[([u32; 3], i64)]| {
            let ([a, b, c], turn) = (copies[0].0, copies.iter().map(|copy| copy.1).sum::<i64>());
            (turn != 0).then_some(if turn > 0 { [a, b, c] } else { [a, c, b] })
        };
        self.faces = faces.chunk_by(|a, b| a.0 == b.0).filter_map(survivor).collect();
    }
}
