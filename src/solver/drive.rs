//! Drives of a periodic flow: a mean pressure gradient and a heat source, each fixed or set by a controller.

use fluxwall_kernels::Real;
use fluxwall_kernels::trace::{Reduction, Value};
use serde::{Deserialize, Serialize};

use super::control;
use super::fields::Stage;
use crate::backend::Launch;
use crate::case::{Case, Setpoint};
use crate::parallel::Ranks;

/// The integrals over the fluid of 1, ρu (three parts), ρ, ρT and ρc_v.
pub(super) const SUMS: usize = 7;
/// Each term is a whole number of these parts of its scale, so the sums are exact and have no order. They stay so
/// while a mean is below 2⁵³/2⁴⁴ = 512 times its scale.
const PARTS: f64 = (1u64 << 44) as f64;

/// The three parts of the force per volume, then the heat source, each with what its controller saw last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drive {
    pub strengths: [f64; 4],
    /// The mean mass flux in kg/(m² s), then the mass-mean temperature, at the start of the last step.
    pub measured: Option<[f64; 4]>,
}

/// The size of each sum's integrand.
fn scales(case: &Case) -> [f64; SUMS] {
    let point = &case.typical;
    let flux = point.density * (point.sound_speed + point.speed_squared.sqrt());
    let thermal =
        case.model.gas().map_or([1.0; 2], |_| [point.density * point.temperature, case.model.heat_capacity(point)]);
    [1.0, flux, flux, flux, point.density, thermal[0], thermal[1]]
}

/// Sums the primitive variables that a stage left.
pub(super) fn measure(stage: Stage) -> Option<Launch> {
    let (case, model) = (stage.case, &stage.case.model);
    case.forcing.is_driven().then(|| {
        Launch::map("mean_flow", stage.block.interior(), |binder| {
            let (cell, sums) =
                (Stage { primitive: stage.next_primitive, ..stage }.cell(binder), binder.at(stage.fields.control));
            let (point, zero) = (cell.point(), Value::from(0.0));
            let share =
                |axis: usize| (cell.along(axis, |table| table.inverse_width) * case.grid.axes[axis].length()).recip();
            let weight = (0..model.dims).fold(cell.fraction() * PARTS, |weight, axis| weight * share(axis));
            let thermal =
                model.gas().map_or([zero; 2], |_| [point.density * point.temperature, model.heat_capacity(&point)]);
            let momentum = (0..3).map(|axis| point.conserved.momentum.get(axis).copied().unwrap_or(zero));
            let integrands = [1.0.into()].into_iter().chain(momentum).chain([point.density]).chain(thermal);
            for (index, (integrand, scale)) in integrands.zip(scales(case)).enumerate() {
                let term = fluxwall_kernels::math::round(integrand * weight / scale);
                sums.reduce(Reduction::Count, control::SUMS + index, cell.is_solid().select(0.0, term));
            }
        })
    })
}

impl Drive {
    pub(super) fn new(case: &Case) -> Self {
        Self { strengths: case.forcing.drives.map(|drive| drive.strength), measured: None }
    }

    /// Before a step, moves each controlled strength by `(G/Δt)(target − 2Qⁿ + Qⁿ⁻¹)`, which brings Q to its target
    /// under a steady load. `sums` are this rank's, from [`measure`].
    pub(super) fn steer(&mut self, case: &Case, ranks: &Ranks, sums: &[f64], dt: f64) {
        let (mut totals, scales): ([i64; SUMS], _) = (std::array::from_fn(|index| sums[index] as i64), scales(case));
        ranks.add(&mut totals);
        let mean = |index: usize| totals[index] as f64 * scales[index] / totals[0] as f64;
        let (now, inertia) = ([mean(1), mean(2), mean(3), mean(5) / mean(4)], [1.0, 1.0, 1.0, mean(6)]);
        let before = self.measured.replace(now).unwrap_or(now);
        for (index, drive) in case.forcing.drives.iter().enumerate() {
            self.strengths[index] = match drive.setpoint {
                Some(Setpoint { target, gain }) => {
                    self.strengths[index] + gain * inertia[index] / dt * (target - 2.0 * now[index] + before[index])
                }
                None => drive.strength,
            };
        }
    }
}
