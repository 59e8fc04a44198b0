//! What a run remembers beside its fields and its clock.

use serde::{Deserialize, Serialize};

use super::{BodyLoad, Drive, Pose, budget_names};
use crate::case::{Case, Freedom};

/// The part that every rank holds alike.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The running totals of what the walls gave the fluid, in the order of [`budget_names`].
    pub wall_totals: Vec<f64>,
    /// Per body, in K; empty unless some body's temperature follows its heat.
    pub body_temperatures: Vec<f64>,
    pub drive: Drive,
    /// Per body; empty unless some body moves or shrinks.
    pub poses: Vec<Pose>,
}

/// The adsorbed species on some patches of wall.
#[derive(Clone, Debug, Default)]
pub struct Coverages {
    /// 16 times the global position of each patch's cell, plus its place among that cell's patches.
    pub patches: Vec<u64>,
    /// Per species, then per patch.
    pub values: Vec<Vec<f64>>,
}

impl Memory {
    pub(super) fn new(case: &Case) -> Self {
        let temperatures = case.bodies.iter().map(|body| body.wall.temperature.unwrap_or(0.0));
        Self {
            wall_totals: vec![0.0; budget_names(&case.model).len()],
            body_temperatures: temperatures.take(if case.has_lumped_bodies() { usize::MAX } else { 0 }).collect(),
            drive: Drive::new(case),
            poses: Pose::all_first(case),
        }
    }

    pub fn pose(&self, case: &Case, body: usize) -> Pose {
        self.poses.get(body).cloned().unwrap_or_else(|| Pose::first(&case.bodies[body], None))
    }

    /// Takes up a stored memory. A temperature or a spin that the case holds fixed stays the case's.
    pub(super) fn recall(&mut self, case: &Case, stored: &Self) {
        (self.wall_totals, self.drive) = (stored.wall_totals.clone(), stored.drive.clone());
        for ((pose, stored), motion) in self.poses.iter_mut().zip(&stored.poses).zip(case.motions()) {
            let spin = if matches!(motion.freedom, Freedom::Fixed) { pose.spin } else { stored.spin };
            *pose = stored.clone();
            pose.spin = spin;
        }
        let pairs = self.body_temperatures.iter_mut().zip(&stored.body_temperatures).zip(&case.bodies);
        pairs.filter(|(_, body)| body.wall.lumped.is_some()).for_each(|((own, stored), _)| *own = *stored);
    }

    /// Books a step's loads.
    pub(super) fn add(&mut self, case: &Case, loads: &[BodyLoad], dt: f64) {
        for load in loads {
            let taken = load.force().into_iter().take(case.grid.dims).chain([load.heat + load.work]);
            let gains = load.mass_rates.iter().copied().chain(taken.map(|taken| -taken));
            self.wall_totals.iter_mut().zip(gains).for_each(|(total, gain)| *total += gain * dt);
        }
        for (body, (temperature, load)) in self.body_temperatures.iter_mut().zip(loads).enumerate() {
            let Some(mut solid) = case.bodies[body].wall.lumped else { continue };
            solid.mass = self.poses.get(body).map(|pose| pose.mass).filter(|&mass| mass > 0.0).unwrap_or(solid.mass);
            *temperature =
                solid.temperature_after(*temperature, load.heat, load.mass_rates.iter().sum(), load.area, dt);
        }
    }
}
