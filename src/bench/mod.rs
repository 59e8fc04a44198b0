//! Times whole steps of a case, beside the least that the device could take.

mod floor;
pub mod matrix;

use std::time::{Duration, Instant};

pub use floor::Peak;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::backend::{Device, DeviceOptions};
use crate::case::{Case, CaseSource};
use crate::parallel::Ranks;
use crate::solver::Simulation;

/// A GPU captures its graphs in these.
const WARM_UP_STEPS: u64 = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub name: String,
    pub cells: usize,
    pub equations: usize,
    pub steps: u64,
    /// Per cell, equation and stage.
    pub grind_ns: f64,
    pub ns_per_cell_step: f64,
    /// The floor's time over the measured one.
    pub floor_share: f64,
    /// From the case's dictionary to a state that is ready for a step.
    pub start_s: f64,
    pub array_bytes_per_cell: f64,
    /// The table of kernels, if the device was profiled.
    #[serde(skip)]
    pub profile: String,
}

/// Steps a case to its end, or for about `limit`, and gives the mean over those steps.
pub fn time(
    source: &CaseSource,
    device: &DeviceOptions,
    ranks: &Ranks,
    peak: &Peak,
    limit: Duration,
) -> Result<Timing> {
    let began = Instant::now();
    let mut simulation = Simulation::on_ranks(Case::new(source)?.into(), Device::open(device)?, ranks.clone())?;
    let start_s = began.elapsed().as_secs_f64();
    let (mut began, mut first) = (Instant::now(), 0);
    while !simulation.is_finished() {
        let (step, [is_late]) = (simulation.clock().step, ranks.any([began.elapsed() > limit]));
        match (first, is_late) {
            (0, _) if step == WARM_UP_STEPS || (step > 0 && is_late) => (began, first) = (Instant::now(), step),
            (1.., true) => break,
            _ => {}
        }
        simulation.step()?;
    }
    let (case, elapsed, steps) = (simulation.case(), began.elapsed(), simulation.clock().step - first);
    let (cells, per_step) = (case.grid.region().count(), elapsed.as_secs_f64() / steps.max(1) as f64);
    Ok(Timing {
        name: case.name.clone(),
        cells,
        equations: case.equations(),
        steps,
        grind_ns: case.grind(elapsed, steps),
        ns_per_cell_step: per_step * 1e9 / cells as f64,
        floor_share: peak.step_floor(&simulation) / per_step,
        start_s,
        profile: simulation.device().profile().map(ToString::to_string).unwrap_or_default(),
        array_bytes_per_cell: simulation.device().peak_bytes() as f64 / simulation.block().region.count() as f64,
    })
}
