//! The signed distances of all bodies but balls, sampled once on lattices that move with them.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{dot, round, zip_with};
use fluxwall_kernels::trace::{Field, Value};
use nalgebra::Vector3;
use rayon::prelude::*;

use crate::backend::{Buffer, Device, Region};
use crate::case::{Case, Motion};
use crate::geometry::{Body, Bounds, Vector, displaced};
use crate::{Error, Result};

/// A lattice has two nodes to a cell's width while that makes at most so many, and otherwise one.
const MOST_FINE_NODES: f64 = 4e6;
const MOST_NODES: f64 = 3e8;
/// How far it reaches past its body, in cell widths.
const MARGIN: f64 = 3.0;

/// Its nodes lie at whole multiples of the spacing from the body's pivot.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub nodes: Region,
    pub spacing: f64,
    /// Its first node's place among those of all lattices.
    pub first: usize,
}

/// The part of a body's box that can lie in the domain, from its pivot.
fn seen_bounds(case: &Case, body: &Body, motion: &Motion) -> Bounds {
    let own = body.shape.bounds();
    if !motion.is_still() {
        return Bounds::of([own.low, own.high].map(|end| displaced(end, -1.0, motion.pivot())));
    }
    let corner = |corner: crate::backend::Cell| {
        let way = |a: usize| match &case.grid.axes[a] {
            axis if axis.is_periodic() && !body.is_inside_out() => (corner[a] as f64 - 0.5) * axis.length(),
            axis => axis.faces[corner[a] as usize * axis.cells()] - body.centre[a],
        };
        body.rotation().inverse_transform_vector(&Vector3::from_fn(|a, _| way(a))).into()
    };
    let domain = Bounds::of(Region::whole([2; 3]).cells().map(corner));
    let within = |end: Vector| std::array::from_fn(|a| end[a].clamp(domain.low[a], domain.high[a]));
    Bounds { low: within(own.low), high: within(own.high) }
}

impl Lattice {
    fn new(case: &Case, body: &Body, motion: &Motion, first: usize) -> std::result::Result<Self, String> {
        let (bounds, width, dims) = (seen_bounds(case, body, motion), case.grid.least_width(), case.grid.dims);
        let count = |spacing: f64| {
            (0..dims).map(|a| (bounds.size()[a] + 2.0 * MARGIN * width) / spacing + 2.0).product::<f64>()
        };
        let spacing = if count(width / 2.0) <= MOST_FINE_NODES { width / 2.0 } else { width };
        if count(spacing) + first as f64 > MOST_NODES {
            return Err(format!(
                "where bodies move, their boxes may hold {MOST_NODES:e} of the smallest cells; shorten it"
            ));
        }
        let span = |a: usize| {
            let [low, high] =
                [bounds.low[a] - MARGIN * width, bounds.high[a] + MARGIN * width].map(|end| end / spacing);
            low.floor() as i64..high.ceil() as i64 + 1
        };
        Ok(Self { nodes: (0..dims).fold(Region::whole([1; 3]), |nodes, a| nodes.along(a, span(a))), spacing, first })
    }

    /// Per body, its lattice unless it is a ball; and the distances on all their nodes.
    pub fn all(case: &Case, motions: &[Motion], device: &mut Device) -> Result<(Vec<Option<Self>>, Buffer)> {
        let (mut lattices, mut distances) = (Vec::new(), Vec::new());
        for (index, (body, motion)) in case.bodies.iter().zip(motions).enumerate() {
            let lattice = (!body.shape.is_ball()).then(|| Self::new(case, body, motion, distances.len()));
            let refused = |problem| {
                Error::Input(format!("{}: `patch_ib({})%geometry`: {problem}", case.path.display(), index + 1))
            };
            lattices.push(lattice.transpose().map_err(refused)?);
            let Some(Self { nodes, spacing, .. }) = lattices[index] else { continue };
            let at = |node: usize| displaced(motion.pivot(), spacing, nodes.cell_at(node).map(|i| i as f64));
            distances.par_extend((0..nodes.count()).into_par_iter().map(|node| body.shape.distance(at(node))));
        }
        Ok((lattices, device.list("distances", distances.len(), vec![distances])?))
    }
}

/// The distance at a point, which is given in spacings from the first node. Past the lattice it keeps growing.
pub(super) fn distance(distances: Field, first: Value, counts: &[Value], point: &[Value], spacing: Value) -> Value {
    let inside = zip_with(point, counts, |x, count| x.clamp(0.0, count - 1.0));
    let lower = zip_with(&inside, counts, |x, count| round(x - 0.5).clamp(0.0, count - 2.0));
    let (mut places, mut stride) = (vec![first], Value::from(1.0));
    for (&lower, &count) in lower.iter().zip(counts) {
        places =
            [lower, lower + 1.0].iter().flat_map(|&i| places.iter().map(move |&place| place + i * stride)).collect();
        stride *= count;
    }
    let corners: Vec<Value> = places.into_iter().map(|place| distances.indexed(place).load(0)).collect();
    let blend = |corners: Vec<Value>, share: Value| {
        corners.chunks(2).map(|pair| pair[0] + (pair[1] - pair[0]) * share).collect()
    };
    let past = zip_with(point, &inside, |x, inside| x - inside);
    zip_with(&inside, &lower, |x, lower| x - lower).into_iter().fold(corners, blend)[0]
        + dot(&past, &past).sqrt() * spacing
}
