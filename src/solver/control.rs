//! The few numbers that host and device exchange in each step. Kernels take the step and the time from here.

use fluxwall_kernels::Real;
use fluxwall_kernels::trace::{Reduction, Value};

use super::fields::Stage;
use crate::backend::{Binder, Cell, Layout};
use crate::case::Case;

/// Results: the step at a CFL number of one, the longest stable step of diffusion, and the first failure.
pub(super) const STEP_LIMIT: usize = 0;
pub(super) const DIFFUSION_LIMIT: usize = 1;
pub(super) const FAILURE: usize = 2;
pub(super) const DT: usize = 3;
/// The step's share in the running means.
pub(super) const STATISTICS_WEIGHT: usize = 4;
pub(super) const ACCELERATION: usize = 5;
/// The force per volume and the heat source, then (results) the sums that steer them.
pub(super) const DRIVE: usize = ACCELERATION + 3;
pub(super) const SUMS: usize = DRIVE + 4;
/// The cosine and the sine of each stirring wave's phase.
pub(super) const WAVES: usize = SUMS + super::drive::SUMS;
const STAGES: usize = WAVES + 16;

/// Within a stage's part: the time for which its rates act, the next stage's blend, its failures' first code,
/// and (a result) their number.
pub(super) const STAGE_DT: usize = 0;
pub(super) const NEXT_BLEND: usize = 1;
const FAILURE_BASE: usize = 2;
pub(super) const FAILURES: usize = 3;
const PER_STAGE: usize = 4;

pub(super) fn stage_start(stage: usize) -> usize {
    STAGES + stage * PER_STAGE
}

pub(super) fn layout(case: &Case) -> Layout {
    Layout::scalars(stage_start(case.scheme.stages.len()))
}

/// Sets `values` for the step of length `dt` that starts at `time`.
pub(super) fn fill(case: &Case, time: f64, dt: f64, drive: [f64; 4], values: &mut Vec<f64>) {
    values.clear();
    let weight = case.output.statistics_start.map_or(0.0, |start| super::derived::statistics_weight(start, time, dt));
    values.extend(
        [f64::INFINITY, f64::INFINITY, f64::INFINITY, dt, weight].into_iter().chain(case.forcing.acceleration(time)),
    );
    values.extend(drive);
    values.resize(WAVES, 0.0);
    if let Some(stirring) = &case.forcing.stirring {
        let phases = stirring.waves.iter().map(|(wavenumber, _)| wavenumber * stirring.speed * time);
        values.extend(phases.flat_map(|phase| [libm::cos(phase), libm::sin(phase)]));
    }
    values.resize(STAGES, 0.0);
    for (stage, share) in case.scheme.stages.iter().enumerate() {
        let first_code = stage * case.grid.region().count() * Fault::ALL.len();
        values.extend([share * dt, case.scheme.stages.get(stage + 1).copied().unwrap_or(1.0), first_code as f64, 0.0]);
    }
}

/// What can go wrong in a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    Density,
    NotFinite,
    Pressure,
    Surface,
    Chemistry,
    Overshoot,
}

impl Fault {
    const ALL: [Self; 6] =
        [Self::Density, Self::NotFinite, Self::Pressure, Self::Surface, Self::Chemistry, Self::Overshoot];
    /// The code of a sound cell.
    pub const NONE: f64 = f64::INFINITY;

    pub fn code(self) -> f64 {
        self as usize as f64
    }

    /// Reports a fault's code for the cell at a global position. Of all reports, the earliest stage's first cell wins.
    pub fn report(binder: &mut Binder, stage: Stage, position: Value, code: Value) {
        let first = position.mul_add((Self::ALL.len() as f64).into(), stage.scalars(binder).load(FAILURE_BASE));
        binder.at(stage.fields.control).reduce(Reduction::Least, FAILURE, first + code);
        stage.scalars(binder).reduce(Reduction::Count, FAILURES, code.below(Self::NONE).select(1.0, 0.0));
    }

    /// The stage, global cell and fault of a report.
    pub fn decode(case: &Case, report: f64) -> Option<(usize, Cell, Self)> {
        let (region, report) = (case.grid.region(), report.is_finite().then_some(report as usize)?);
        let place = report / Self::ALL.len();
        Some((place / region.count(), region.cell_at(place % region.count()), Self::ALL[report % Self::ALL.len()]))
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Density => "the density is not a positive number",
            Self::NotFinite => "the pressure, velocity or energy is not finite",
            Self::Pressure => "the pressure is negative (for a liquid, below its tensile limit)",
            Self::Surface => "the surface balance did not converge",
            Self::Chemistry => "the stiff integrator could not meet its tolerances",
            Self::Overshoot => {
                "reactions are too fast for the step (`chem_params%integrator` = \"stiff\" has no such limit)"
            }
        }
    }
}
