//! Fields that a case asks to have saved beside its state: derived ones, and running means and variances.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::viscous::Gradient;
use fluxwall_kernels::math::{TINY, dot};
use fluxwall_kernels::trace::Value;

use super::control;
use super::fields::{Neighbour, Stage, temperature_component};
use crate::backend::{Buffer, Launch};
use crate::case::{Case, Derived};

/// The mean of the slopes toward the neighbours that hold fluid.
fn slope(cell: Neighbour, axis: usize, quantity: impl Fn(Neighbour) -> Value) -> Value {
    let one_sided = |back: i32| {
        let (lower, upper, other) =
            (cell.shifted(axis, back), cell.shifted(axis, back + 1), cell.shifted(axis, 2 * back + 1));
        let slope = (quantity(upper) - quantity(lower)) * lower.along(axis, |table| table.inverse_spacing);
        [other.is_solid().select(0.0, slope), other.is_solid().select(0.0, 1.0)]
    };
    let ([below, has_below], [above, has_above]) = (one_sided(-1), one_sided(0));
    (below + above) / (has_below + has_above).max(1.0)
}

fn value(cell: Neighbour, quantity: Derived) -> Value {
    let (case, point) = (cell.case, cell.point());
    let planar = Gradient::from_fn(case.grid.dims, |j, k| slope(cell, k, |cell| cell.velocity(j)));
    match quantity {
        Derived::SoundSpeed => point.sound_speed,
        Derived::MachNumber => point.speed_squared.sqrt() / point.sound_speed,
        Derived::Vorticity(axis) => planar.vorticity(axis),
        Derived::QCriterion if case.grid.axisymmetric => {
            Gradient { hoop: cell.velocity(1) * cell.along(1, |table| table.curvature[0]), ..planar }.q_criterion()
        }
        Derived::QCriterion => planar.q_criterion(),
        Derived::DensityGradient => {
            let gradient: Vec<Value> =
                (0..case.grid.dims).map(|axis| slope(cell, axis, |cell| cell.point().density)).collect();
            dot(&gradient, &gradient).sqrt()
        }
        Derived::HeatRelease => case.model.gas().map_or(0.0.into(), |gas| {
            -dot(&gas.enthalpies(cell.temperature()), &gas.rates(cell.temperature(), &point.conserved.masses).net)
        }),
    }
}

/// It reads one layer of the halo.
pub(super) fn derive(stage: Stage, results: Buffer) -> Launch {
    Launch::map("derived_fields", stage.block.interior(), |binder| {
        let cell = stage.cell(binder);
        let values =
            stage.case.output.derived.iter().map(|&quantity| cell.is_solid().select(0.0, value(cell, quantity)));
        binder.at(results).store_all(values);
    })
}

/// The means, then the variances, of density, velocity, pressure, any temperature and any mass fractions.
pub(super) fn statistics_count(case: &Case) -> usize {
    let species = case.model.gas().map_or(0, |gas| gas.species.len());
    case.output
        .statistics_start
        .map_or(0, |_| 2 * (case.grid.dims + 2 + usize::from(case.model.has_temperature()) + species))
}

/// The share of the time since `start` that a step covers.
pub(super) fn statistics_weight(start: f64, time: f64, dt: f64) -> f64 {
    (dt / (time + dt - start).max(TINY)).min(1.0)
}

/// Adds the state that a step left, by West's (1979) weighted update. Until the start, each replaces the last.
pub(super) fn accumulate(stage: Stage) -> Option<Launch> {
    let buffer = stage.fields.statistics?;
    Some(Launch::map("statistics", stage.block.interior(), |binder| {
        let (cell, known) = (Stage { primitive: stage.next_primitive, ..stage }.cell(binder), binder.at(buffer));
        let (point, weight) = (cell.point(), binder.at(stage.fields.control).load(control::STATISTICS_WEIGHT));
        let temperature = Vec::from_iter(temperature_component(stage.case).map(|_| cell.temperature()));
        let species = stage.case.model.gas().map_or(Vec::new(), |_| point.primitive.fractions.clone());
        let values =
            [vec![point.density], point.primitive.velocity, vec![point.primitive.pressure], temperature, species]
                .concat();
        for (index, &value) in values.iter().enumerate() {
            let (mean, variance) = (known.load(index), known.load(values.len() + index));
            known.store(index, value - (Value::from(1.0) - weight) * (value - mean));
            known.store(
                values.len() + index,
                (Value::from(1.0) - weight) * (variance + weight * (value - mean).square()),
            );
        }
    }))
}
