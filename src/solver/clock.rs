//! The length of each step, and when to save and to stop.

use serde::{Deserialize, Serialize};

use crate::case::{Case, Schedule};
use crate::{Error, Result};

/// An adaptive step that falls below this share of the first has collapsed.
const LEAST_STEP_SHARE: f64 = 1e-3;
/// A CFL step stays within this share of diffusion's stable one, whatever the CFL number.
const DIFFUSION_SHARE: f64 = 0.8;
/// That limit is the worst cell's, and wide stencils allow more, so a fixed step is refused only well past it.
const DIFFUSION_ALARM: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub step: u64,
    pub time: f64,
    /// The last step's length.
    pub dt: f64,
    /// The first step's length under CFL control.
    pub first_dt: Option<f64>,
    /// The step and time since which the length has not changed. Fixed steps are multiplied, not summed.
    since: (u64, f64),
}

impl Clock {
    pub fn is_finished(&self, schedule: Schedule) -> bool {
        match schedule {
            Schedule::Fixed { last_step, .. } => self.step >= last_step,
            Schedule::Cfl { end, .. } => self.time >= end,
        }
    }

    /// The step at a CFL number, unless diffusion allows less.
    pub fn cfl_step(number: f64, limit: f64, stable: f64) -> f64 {
        (number * limit).min(DIFFUSION_SHARE * stable)
    }

    /// The next step's length. `limit` is the longest step at a CFL number of one, and `stable` that of diffusion.
    pub(super) fn next_dt(&mut self, case: &Case, limit: f64, stable: f64) -> Result<f64> {
        let (step, time) = (self.step + 1, self.time);
        let failed = |reason: String| Err(Error::Flow(format!("step {step}, t = {time:e}: {reason}")));
        let dt = match case.schedule {
            Schedule::Fixed { dt, .. } => dt,
            Schedule::Cfl { number, adaptive, .. } => {
                let allowed = Self::cfl_step(number, limit, stable);
                let first = *self.first_dt.get_or_insert(allowed);
                if adaptive && allowed < LEAST_STEP_SHARE * first {
                    return failed(format!(
                        "the step has collapsed from {first:.3e} to {:.3e}; lower `cfl_target`",
                        allowed
                    ));
                }
                if adaptive { allowed } else { first }
            }
        };
        if case.watch_cfl && dt > limit {
            return failed(format!(
                "the CFL number is {:.3}, and `run_time_info` stops at 1; use a step below {limit:.3e}",
                dt / limit
            ));
        }
        if dt > DIFFUSION_ALARM * stable {
            return failed(format!(
                "diffusion is unstable at a step of {dt:.3e}; use one below {stable:.3e}, or `cfl_adap_dt`"
            ));
        }
        Ok(match case.schedule {
            Schedule::Cfl { end, .. } if time + dt >= end => end - time,
            _ => dt,
        })
    }

    pub(super) fn advance(&mut self, schedule: Schedule, dt: f64) {
        if dt != self.dt {
            self.since = (self.step, self.time);
        }
        (self.step, self.dt) = (self.step + 1, dt);
        self.time = match schedule {
            Schedule::Fixed { dt, .. } => self.since.1 + (self.step - self.since.0) as f64 * dt,
            Schedule::Cfl { end, .. } if dt >= end - self.time => end,
            Schedule::Cfl { .. } => self.time + dt,
        };
    }

    /// The number of the save that is due, if one is: the step's number, or how many intervals have passed.
    pub fn save_due(&self, schedule: Schedule) -> Option<u64> {
        let is_finished = self.is_finished(schedule);
        match schedule {
            Schedule::Fixed { first_step, save_every, .. } => {
                (is_finished || self.step.saturating_sub(first_step).is_multiple_of(save_every)).then_some(self.step)
            }
            Schedule::Cfl { save_interval, .. } => {
                (is_finished || self.step == 0 || self.time % save_interval < self.dt)
                    .then_some((self.time / save_interval) as u64)
            }
        }
    }
}
