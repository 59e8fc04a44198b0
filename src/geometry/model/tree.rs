//! A bounding volume hierarchy over facets. It is a complete tree with four children to a node, so it needs no links.

use std::ops::Range;

use rayon::prelude::*;

use super::boxes::{Boxes, WIDTH};
use super::facet::{Facet, area_vector};
use crate::geometry::{Bounds, SurfacePoint, Vector, direction, dot};

const MOST_FACETS_IN_LEAF: usize = 4;
/// Fewer facets than this are not worth another thread.
const LEAST_TO_SHARE: usize = 1 << 12;

/// The nearest facet found so far.
#[derive(Clone, Copy)]
pub struct Nearest<'a> {
    pub facet: Option<&'a Facet>,
    /// From the point to the facet.
    pub offset: Vector,
    pub squared: f64,
}

impl Nearest<'_> {
    pub fn within(distance: f64) -> Self {
        Self { facet: None, offset: [0.0; 3], squared: distance * distance }
    }

    /// Within `skin` of the surface it is negative, so a face that two shells share is no wall.
    pub fn signed(&self, is_inside: bool, skin: f64) -> f64 {
        let gap = self.squared.sqrt();
        if is_inside || gap < skin { -gap.max(f64::MIN_POSITIVE) } else { gap }
    }

    pub fn surface(&self, is_inside: bool, skin: f64) -> SurfacePoint {
        let outward = direction(self.offset.map(|x| if is_inside { x } else { -x }));
        let facing = self.facet.map_or(outward, |facet| direction(area_vector(facet.corners)));
        // A facet's own normal has exact zeros where the offset has rounding errors, and stencils are chosen by them.
        let normal = match dot(outward, facing) {
            _ if self.squared.sqrt() < skin => facing,
            cosine if cosine.abs() > 1.0 - 1e-14 => facing.map(|x| x * cosine.signum()),
            _ => outward,
        };
        SurfacePoint { distance: self.signed(is_inside, skin), normal }
    }
}

/// Node k has the children 4k + 1 to 4k + 4. The numbers past the last node are leaves, which share the facets evenly.
pub struct Tree {
    /// The boxes of each node's children.
    nodes: Vec<Boxes>,
    leaves: usize,
    pub facets: Vec<Facet>,
    pub bounds: Bounds,
}

/// Where a leaf's facets begin.
fn first_facet(leaf: usize, leaves: usize, facets: usize) -> usize {
    (leaf * facets) >> leaves.ilog2()
}

/// Orders the centres of a run of leaves, by halving it across its longest side again and again.
fn arrange(centres: &mut [(Vector, usize)], leaves: Range<usize>, first: &(impl Fn(usize) -> usize + Sync)) {
    if leaves.len() == 1 || centres.len() <= 1 {
        return;
    }
    let size = Bounds::of(centres.iter().map(|centre| centre.0)).size();
    let axis = (0..3).max_by(|&a, &b| size[a].total_cmp(&size[b])).unwrap_or(0);
    let middle = leaves.start + leaves.len() / 2;
    let split = first(middle) - first(leaves.start);
    centres.select_nth_unstable_by(split, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (lower, upper) = centres.split_at_mut(split);
    let mut lower = || arrange(lower, leaves.start..middle, first);
    let mut upper = || arrange(upper, middle..leaves.end, first);
    if split < LEAST_TO_SHARE {
        (lower(), upper())
    } else {
        rayon::join(lower, upper)
    };
}

impl Tree {
    pub fn new(facets: &[Facet]) -> Self {
        let mut leaves = WIDTH;
        while leaves * MOST_FACETS_IN_LEAF < facets.len() {
            leaves *= WIDTH;
        }
        let mut centres: Vec<_> = facets.iter().map(|facet| Bounds::of(facet.corners).centre()).zip(0..).collect();
        arrange(&mut centres, 0..leaves, &|leaf| first_facet(leaf, leaves, facets.len()));
        let bounds = Bounds::of(facets.iter().flat_map(|facet| facet.corners));
        let facets = centres.into_iter().map(|(_, index)| facets[index]).collect();
        let tree = Self { nodes: Vec::new(), leaves, facets, bounds };
        let boxes = |node: usize| Boxes::new(std::array::from_fn(|child| tree.below(WIDTH * node + 1 + child)));
        Self { nodes: (0..leaves / (WIDTH - 1)).into_par_iter().with_max_len(64).map(boxes).collect(), ..tree }
    }

    /// The facets below a node, or those of a leaf.
    fn below(&self, number: usize) -> &[Facet] {
        let (nodes, mut ends) = (self.leaves / (WIDTH - 1), [number, number + 1]);
        while ends[0] < nodes {
            ends = ends.map(|end| WIDTH * end + 1);
        }
        let [start, end] = ends.map(|end| first_facet(end - nodes, self.leaves, self.facets.len()));
        &self.facets[start..end]
    }

    /// The nearest of the facets that pass a test, if any is nearer than `within`.
    pub fn nearest(&self, point: Vector, within: f64, counts: impl Fn(&Facet) -> bool) -> Nearest<'_> {
        let mut nearest = Nearest::within(within);
        self.improve(point, &counts, &mut nearest);
        nearest
    }

    /// Replaces `best` if a facet that passes a test is nearer.
    pub fn improve<'a>(&'a self, point: Vector, counts: &impl Fn(&Facet) -> bool, best: &mut Nearest<'a>) {
        self.approach(0, point, counts, best);
    }

    fn approach<'a>(&'a self, number: usize, point: Vector, counts: &impl Fn(&Facet) -> bool, best: &mut Nearest<'a>) {
        let Some(node) = self.nodes.get(number) else {
            for facet in self.below(number).iter().filter(|facet| counts(facet)) {
                let offset = facet.offset_from(point);
                if dot(offset, offset) < best.squared {
                    *best = Nearest { facet: Some(facet), offset, squared: dot(offset, offset) };
                }
            }
            return;
        };
        let mut gaps = node.gaps(point);
        loop {
            let child = (1..WIDTH).fold(0, |least, child| if gaps[child] < gaps[least] { child } else { least });
            if gaps[child] >= best.squared {
                return;
            }
            gaps[child] = f64::INFINITY;
            self.approach(WIDTH * number + 1 + child, point, counts, best);
        }
    }

    /// Each shell that winds round a point, and how many times it does.
    pub fn shells_round(&self, point: Vector) -> Vec<(usize, i32)> {
        let mut windings = Vec::new();
        self.cast(0, point, &mut windings);
        windings
    }

    fn cast(&self, number: usize, point: Vector, windings: &mut Vec<(usize, i32)>) {
        if let Some(node) = self.nodes.get(number) {
            let meets = node.meet_ray(point);
            let children = (0..WIDTH).filter(|&child| meets[child]);
            return children.for_each(|child| self.cast(WIDTH * number + 1 + child, point, windings));
        }
        let crossings = self.below(number).iter().map(|facet| (facet.shell, facet.crossing(point)));
        for (shell, crossing) in crossings.filter(|&(_, crossing)| crossing != 0) {
            match windings.iter().position(|winding| winding.0 == shell) {
                Some(place) if windings[place].1 == -crossing => _ = windings.swap_remove(place),
                Some(place) => windings[place].1 += crossing,
                None => windings.push((shell, crossing)),
            }
        }
    }
}
