//! A bounding volume hierarchy over facets. It is a complete tree with four children to a node, so it needs no links.

use std::ops::Range;

use super::facet::{Facet, area_vector};
use crate::geometry::{Bounds, SurfacePoint, Vector, direction, dot};

const WIDTH: usize = 4;
const MOST_FACETS_IN_LEAF: usize = 4;
/// Fewer facets than this are not worth another thread.
const LEAST_TO_SHARE: usize = 1 << 12;

/// The boxes of a node's children, by axis and then by child, so that all four are tested at once.
#[derive(Clone, Copy, Default)]
struct Node {
    low: [[f64; WIDTH]; 3],
    high: [[f64; WIDTH]; 3],
}

impl Node {
    /// The squared distance from a point to each box.
    fn gaps(&self, point: Vector) -> [f64; WIDTH] {
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let mut gaps = [0.0; WIDTH];
        for (axis, x) in point.into_iter().enumerate() {
            for (child, gap) in gaps.iter_mut().enumerate() {
                let outside = larger(larger(self.low[axis][child] - x, x - self.high[axis][child]), 0.0);
                *gap += outside * outside;
            }
        }
        gaps
    }

    fn meets_ray(&self, child: usize, [x, y, z]: Vector) -> bool {
        let spans = |axis: usize, at: f64| (self.low[axis][child] <= at) & (at <= self.high[axis][child]);
        spans(1, y) & spans(2, z) & (x <= self.high[0][child])
    }
}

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
    nodes: Vec<Node>,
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
        let mut tree = Self {
            nodes: vec![Node::default(); (leaves - 1) / (WIDTH - 1)],
            facets: centres.into_iter().map(|(_, index)| facets[index]).collect(),
            bounds: Bounds::EMPTY,
        };
        tree.bounds = tree.enclose(0);
        tree
    }

    fn leaf(&self, number: usize) -> &[Facet] {
        let (leaf, leaves) = (number - self.nodes.len(), self.nodes.len() * (WIDTH - 1) + 1);
        &self.facets[first_facet(leaf, leaves, self.facets.len())..first_facet(leaf + 1, leaves, self.facets.len())]
    }

    /// Sets the boxes below a node, and gives its own.
    fn enclose(&mut self, number: usize) -> Bounds {
        if number >= self.nodes.len() {
            return Bounds::of(self.leaf(number).iter().flat_map(|facet| facet.corners));
        }
        let boxes: [Bounds; WIDTH] = std::array::from_fn(|child| self.enclose(WIDTH * number + 1 + child));
        self.nodes[number] = Node {
            low: std::array::from_fn(|axis| boxes.map(|bounds| bounds.low[axis])),
            high: std::array::from_fn(|axis| boxes.map(|bounds| bounds.high[axis])),
        };
        boxes.into_iter().fold(Bounds::EMPTY, Bounds::joined)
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
            for facet in self.leaf(number).iter().filter(|facet| counts(facet)) {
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
            let children = (0..WIDTH).filter(|&child| node.meets_ray(child, point));
            return children.for_each(|child| self.cast(WIDTH * number + 1 + child, point, windings));
        }
        let crossings = self.leaf(number).iter().map(|facet| (facet.shell, facet.crossing(point)));
        for (shell, crossing) in crossings.filter(|&(_, crossing)| crossing != 0) {
            match windings.iter().position(|winding| winding.0 == shell) {
                Some(place) if windings[place].1 == -crossing => _ = windings.swap_remove(place),
                Some(place) => windings[place].1 += crossing,
                None => windings.push((shell, crossing)),
            }
        }
    }
}
