//! Writes a block's initial primitive variables.

use std::sync::atomic::{AtomicUsize, Ordering};

use fluxwall_kernels::flow::Primitive;

use super::Occupancy;
use crate::Result;
use crate::backend::{Buffer, Cell, Device};
use crate::case::{Case, Walls};
use crate::geometry::{Body, Vector, displaced};
use crate::parallel::Block;

/// Past this many thicknesses, a thermal layer is below round-off.
const LAYER_REACH: f64 = 6.0;

/// The distance from a body's nearest periodic image, over some axes.
fn distance(case: &Case, body: &Body, point: Vector, axes: std::ops::Range<usize>) -> f64 {
    case.grid.nearest_image(displaced(point, -1.0, body.centre))[axes]
        .iter()
        .map(|part| part * part)
        .sum::<f64>()
        .sqrt()
}

/// Warms the gas near balls as conduction would have: `T = T∞ + (T_w − T∞)(R/r)^((d−1)/2)·erfc((r − R)/δ)`.
/// Where layers overlap, the largest change wins.
fn add_thermal_layers(case: &Case, bodies: &[&Body], point: Vector, state: &mut Primitive<f64>) {
    let change = |body: &&Body| {
        let (radius, dims) = (body.reach(), case.grid.dims);
        let from_centre = distance(case, body, point, 0..dims).max(radius);
        let depth = (from_centre - radius) / body.wall.thermal_layer;
        let spreading = (case.grid.space_dims() - 1) as f64 / 2.0;
        let profile = (depth < LAYER_REACH).then(|| libm::pow(radius / from_centre, spreading) * libm::erfc(depth))?;
        Some((body.wall.temperature? - case.model.point(state).temperature) * profile)
    };
    if let Some(change) = bodies.iter().filter_map(change).max_by(|a, b| a.abs().total_cmp(&b.abs())) {
        *state = case.model.at_temperature(state, case.model.point(state).temperature + change);
    }
}

/// Gives the global position of the first fluid cell that no patch covers, if there is one.
pub(super) fn fill(
    case: &Case,
    block: &Block,
    occupancy: &Occupancy,
    primitive: Buffer,
    device: &mut Device,
) -> Result<Option<usize>> {
    let (uncovered, interior) = (AtomicUsize::new(usize::MAX), block.interior());
    let layered: Vec<&Body> = case.bodies.iter().filter(|body| body.wall.thermal_layer > 0.0).collect();
    device.fill(primitive, |row| {
        let (mut state, first): (_, Cell) = (case.initial.blank(), [0, row.start[1], row.start[2]]);
        if !interior.contains(first) {
            return;
        }
        let is_near = |body: &&Body| {
            let reach = body.reach() + LAYER_REACH * body.wall.thermal_layer;
            distance(case, body, case.grid.centre(block.global(first)), 1..case.grid.dims) < reach
        };
        let near: Vec<&Body> = layered.iter().copied().filter(is_near).collect();
        let start = interior.position(first);
        let mut cut = occupancy.cut_from(start).iter().peekable();
        for (i, &is_solid) in interior.span(0).zip(&occupancy.solid[start..]) {
            let cell = block.global([i, first[1], first[2]]);
            let sample = cut.next_if(|part| part.position == start + i as usize).map(|part| part.sample);
            if !case.initial.evaluate(cell.map(|index| index as usize), sample, &mut state) && !is_solid {
                uncovered.fetch_min(case.grid.region().position(cell), Ordering::Relaxed);
            }
            if !near.is_empty() {
                add_thermal_layers(case, &near, sample.unwrap_or_else(|| case.grid.centre(cell)), &mut state);
            }
            if is_solid && case.walls == Walls::Flux && case.motion.is_none() {
                state.velocity.fill(0.0);
            }
            row.set(
                i,
                state.densities.iter().chain(&state.velocity).chain([&state.pressure]).chain(&state.fractions).copied(),
            );
        }
    })?;
    Ok(Some(uncovered.into_inner()).filter(|&position| position < usize::MAX))
}
