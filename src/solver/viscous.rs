//! Velocity gradients on faces, and the diffusive fluxes through them.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::viscous::Gradient;
use fluxwall_kernels::flow::{Conserved, Medium, Primitive};
use fluxwall_kernels::gas::diffusion;
use fluxwall_kernels::math::mean;
use fluxwall_kernels::trace::Value;

use super::fields::{NEAR_BODY, Neighbour, Stage, conduction_offset_component};
use crate::backend::Launch;
use crate::case::{Case, Gradients, Walls};

/// Mirrored in a cold wall, a halo's temperature can be negative. Properties are never taken below this, in K.
const COLDEST_HALO: f64 = 50.0;

/// Computes each cell's velocity derivatives along an axis from its reconstructed face velocities.
pub(super) fn cell_gradients(stage: Stage, axis: usize) -> Option<Launch> {
    let (Some(Gradients::Reconstructed { averaged }), Some(buffer)) =
        (stage.case.scheme.viscous, stage.fields.gradients)
    else {
        return None;
    };
    let (dims, layers) = (stage.case.grid.dims, stage.case.grid.layers(stage.case.scheme.reconstruction.radius() + 1));
    Some(Launch::sweep(
        ["gradient_x", "gradient_y", "gradient_z"][axis],
        axis,
        stage.block.interior().grown(layers),
        |binder| {
            let (cell, gradients) = (stage.cell(binder), binder.at(buffer));
            for component in 0..dims {
                let [lower, upper] =
                    cell.shifted(axis, i32::from(averaged)).reconstruct(axis, |cell| cell.velocity(component));
                let both_sides = lower + upper.previous();
                let change = if averaged { (both_sides - both_sides.previous()) * 0.5 } else { upper - lower };
                gradients.store(component * dims + axis, change * cell.along(axis, |table| table.inverse_width));
            }
        },
    ))
}

/// On a cell's upper face: the two-point normal derivative, and the mean of the four one-sided ones across.
fn compact_gradient(cell: Neighbour, axis: usize) -> Gradient<Value> {
    let cells = [cell, cell.shifted(axis, 1)];
    let rise = |from: Neighbour, j: usize, k: usize| from.shifted(k, 1).velocity(j) - from.velocity(j);
    Gradient::from_fn(cell.case.grid.dims, |j, k| {
        let slope = |back: i32| {
            let rises: Value = cells.iter().map(|cell| rise(cell.shifted(k, back), j, k)).sum();
            rises * (cell.shifted(k, back).along(k, |table| table.inverse_spacing) * 0.25)
        };
        if k == axis { rise(cell, j, k) * cell.along(k, |table| table.inverse_spacing) } else { slope(0) + slope(-1) }
    })
}

/// The gradients on the left and right of a cell's upper face, within a sweep.
pub(super) fn face_gradients(cell: Neighbour, axis: usize) -> [Gradient<Value>; 2] {
    let (case, dims, above) = (cell.case, cell.case.grid.dims, cell.shifted(axis, 1));
    if cell.gradients.is_none() {
        return [compact_gradient(cell, axis), compact_gradient(cell, axis)];
    }
    let entry = |cell: Neighbour, j: usize, k: usize| cell.gradients.expect("checked above").load(j * dims + k);
    let faces = |j: usize, k: usize| above.reconstruct(axis, |cell| entry(cell, j, k));
    let wide =
        [Gradient::from_fn(dims, |j, k| faces(j, k)[1].previous()), Gradient::from_fn(dims, |j, k| faces(j, k)[0])];
    if matches!(case.walls, Walls::GhostCell(options) if !options.compact_viscosity) {
        return wide;
    }
    let is_near = cell.marker().max(above.marker()).at_least(NEAR_BODY);
    let flat: Vec<Value> = wide.iter().flat_map(|gradient| gradient.rows.concat()).collect();
    let chosen = Value::when(is_near, &flat, || compact_gradient(cell, axis).rows.concat().repeat(2));
    [0, 1].map(|side| Gradient::from_fn(dims, |j, k| chosen[(side * dims + j) * dims + k]))
}

/// v/y on a cell's upper face. On the axis it is ∂v/∂y.
pub(super) fn hoop_rate(cell: Neighbour, axis: usize, radial_velocity: Value, gradient: &Gradient<Value>) -> Value {
    let curvature = cell.along(1, |table| table.curvature[usize::from(axis == 1)]);
    curvature.above(0.0).select(radial_velocity * curvature, gradient.rows[1][1])
}

fn property_temperature(case: &Case, temperature: Value) -> Value {
    let has_cold_halo = case.sides.iter().flatten().any(|side| side.wall_temperature.is_some());
    if has_cold_halo { temperature.max(COLDEST_HALO) } else { temperature }
}

/// Computes a gas's conductivity and diffusivities in each cell, and in the halo that faces read.
pub(super) fn transport(stage: Stage) -> Option<Launch> {
    let ((diffusion, gas), buffer) =
        stage.case.chemistry.diffusion.zip(stage.case.model.gas()).zip(stage.fields.transport)?;
    Some(Launch::map(
        "transport",
        stage.block.interior().grown(stage.case.grid.layers(stage.fields.transport_layers)),
        |binder| {
            let cell = stage.cell(binder);
            let state = cell.state();
            binder.at(buffer).store_all(diffusion.properties(
                gas,
                state.densities[0],
                state.pressure,
                property_temperature(stage.case, cell.temperature()),
                &state.fractions,
            ));
        },
    ))
}

/// One of the two cells between which heat and species diffuse.
pub(super) struct Diffusing {
    pub state: Primitive<Value>,
    pub temperature: Value,
    /// The values whose differences drive the fluxes.
    pub fractions: Vec<Value>,
    pub conduction_temperature: Value,
    /// A gas's, from [`transport`].
    pub properties: Vec<Value>,
}

impl Diffusing {
    pub fn of(cell: Neighbour) -> Self {
        let offset =
            conduction_offset_component(cell.case).map_or(0.0.into(), |component| cell.primitive.load(component));
        let count =
            cell.case.chemistry.diffusion.zip(cell.case.model.gas()).map_or(0, |(own, gas)| own.property_count(gas));
        Self {
            state: cell.state(),
            temperature: cell.temperature(),
            fractions: cell.state().fractions,
            conduction_temperature: cell.temperature() + offset,
            properties: cell.transport.map_or(Vec::new(), |transport| transport.load_all(0..count)),
        }
    }
}

/// Adds species diffusion and heat conduction to the flux from one cell to the next.
pub(super) fn add_diffusion(case: &Case, cells: [Diffusing; 2], inverse_spacing: Value, flux: &mut Conserved<Value>) {
    match (&case.model.medium, case.chemistry.diffusion) {
        (Medium::Gas { gas, .. }, Some(diffusion)) => {
            let [left, right] = cells.map(|cell| diffusion::Cell {
                density: cell.state.densities[0],
                temperature: property_temperature(case, cell.temperature),
                conduction_temperature: cell.conduction_temperature,
                fractions: cell.fractions,
                properties: cell.properties,
            });
            let (species, energy) = diffusion.flux(gas, &left, &right, inverse_spacing);
            flux.masses.iter_mut().zip(species).for_each(|(flux, diffused)| *flux += diffused);
            flux.energy += energy;
        }
        (Medium::Fluids(mixture), _) if mixture.conducts() => {
            let [left, right] = cells.each_ref().map(|cell| case.model.conductivity(&case.model.point(&cell.state)));
            flux.energy += mean(left, right)
                * (cells[0].conduction_temperature - cells[1].conduction_temperature)
                * inverse_spacing;
        }
        _ => {}
    }
}
