//! The longest steps that a cell allows.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::sources::{crossing_time, diffusion_time};
use fluxwall_kernels::flow::{Point, Primitive};
use fluxwall_kernels::math::{dot, zip_with};
use fluxwall_kernels::trace::Value;

use super::fields::Neighbour;
use crate::case::Case;

/// Of `Σ(|u| + c)/h`. With the margin that steps keep, the two rates together stay stable for fifth-order upwinding.
const UPWIND_DECAY: f64 = 0.8;

fn inverse_widths(cell: Neighbour) -> Vec<Value> {
    (0..cell.case.grid.dims).map(|axis| cell.along(axis, |table| table.inverse_width)).collect()
}

/// The diffusivities of heat and of the species that are present, in m²/s.
fn scalar_diffusivities(case: &Case, point: &Point<Value>) -> Vec<Value> {
    let thermal = case.conducts().then(|| case.model.conductivity(point) / case.model.heat_capacity(point));
    let Primitive { pressure, fractions, .. } = &point.primitive;
    let species = case.chemistry.diffusion.zip(case.model.gas()).map(|(diffusion, gas)| {
        let all = diffusion.properties(gas, point.density, *pressure, point.temperature, fractions).split_off(1);
        zip_with(&all, fractions, |diffusivity, fraction| fraction.above(0.0).select(diffusivity, 0.0))
    });
    species.into_iter().flatten().chain(thermal).collect()
}

/// The step at a CFL number of one, as MFC defines that number.
pub(super) fn cfl_step(cell: Neighbour, point: &Point<Value>) -> Value {
    let (case, inverse_widths) = (cell.case, inverse_widths(cell));
    let viscosity = case.scheme.viscous.map(|_| case.model.viscosity(point, &point.conserved.volume_fractions));
    let kinematic = viscosity.map(|viscosity| viscosity.shear.max(viscosity.bulk) / point.density);
    let local = kinematic.into_iter().chain(scalar_diffusivities(case, point));
    let diffusivities: Vec<Value> = if case.model.gas().is_none() {
        local.collect()
    } else {
        let nominal = kinematic.map(|_| point.density.recip() * case.chemistry.nominal_viscosity);
        local
            .filter(|_| case.chemistry.transport_limits_step)
            .map(|d| d * case.grid.dims as f64)
            .chain(nominal)
            .collect()
    };
    let crossing = crossing_time(point, point.sound_speed, &inverse_widths);
    let fastest = diffusivities.into_iter().reduce(Value::max);
    fastest.map_or(crossing, |fastest| crossing.min(diffusion_time(fastest, &inverse_widths)))
}

/// The step at which diffusion turns unstable, if anything diffuses. Its fastest mode decays at `4D·Σ1/h²`, and
/// upwinding damps the same mode.
pub(super) fn diffusion_step(cell: Neighbour, point: &Point<Value>) -> Option<Value> {
    let (case, inverse_widths) = (cell.case, inverse_widths(cell));
    // In a gas, heat always outruns shear, which spares its costly mixing rule.
    let counts_shear = case.chemistry.diffusion.is_none();
    let momentum = case.scheme.viscous.map(|_| {
        let viscosity = case.model.viscosity(point, &point.conserved.volume_fractions);
        (viscosity.shear * (f64::from(counts_shear) * 4.0 / 3.0) + viscosity.bulk) / point.density
    });
    let fastest = momentum.into_iter().chain(scalar_diffusivities(case, point)).reduce(Value::max)?;
    let signals: Vec<Value> = point.primitive.velocity.iter().map(|speed| speed.abs() + point.sound_speed).collect();
    let decay = fastest * dot(&inverse_widths, &inverse_widths) * 4.0 + dot(&signals, &inverse_widths) * UPWIND_DECAY;
    Some(Value::from(case.scheme.stable_decay()) / decay)
}
