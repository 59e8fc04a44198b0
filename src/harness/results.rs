//! Runs a case in memory, and gathers its results as the lines of a golden.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::Result;
use crate::backend::{Device, DeviceOptions, Region};
use crate::case::Case;
use crate::output::text::{self, ProbeText};
use crate::parallel::{Ranks, on_thread_ranks};
use crate::solver::{Simulation, state_names};

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub values: Vec<f64>,
    /// Lines that measure one quantity are judged on one scale.
    pub quantity: String,
    /// For a field, its cells, which are listed with x slowest.
    pub cells: Option<Region>,
    /// How many decimals MFC prints; `None` if it has no such line.
    pub decimals: Option<i32>,
}

pub type Results = BTreeMap<String, Line>;

/// A way of running that must not change any bit.
#[derive(Clone, Copy, Debug)]
pub struct Manner {
    pub ranks: usize,
    /// Halfway, hand the state to a new simulation.
    pub restarts: bool,
}

pub fn gather(case: &Arc<Case>, device: &DeviceOptions, manner: Manner) -> Result<Results> {
    let results = Mutex::default();
    on_thread_ranks(manner.ranks, |ranks| Gatherer { case, ranks, results: &results }.run(device, manner.restarts))?;
    Ok(results.into_inner().expect("no rank panicked"))
}

struct Gatherer<'a> {
    case: &'a Arc<Case>,
    ranks: Ranks,
    results: &'a Mutex<Results>,
}

impl Gatherer<'_> {
    fn run(&self, device: &DeviceOptions, mut restarts: bool) -> Result<()> {
        let start = || Simulation::on_ranks(self.case.clone(), Device::open(device)?, self.ranks.clone());
        let (mut simulation, mut probes) = (start()?, ProbeText::default());
        loop {
            if let Some(label) = simulation.clock().save_due(self.case.schedule) {
                self.add_save(&mut simulation, label)?;
            }
            if simulation.is_finished() {
                return Ok(());
            }
            if restarts && 2.0 * simulation.clock().time >= self.case.schedule.end() {
                let snapshot = simulation.snapshot()?;
                let state = state_names(self.case).into_iter().filter_map(|name| Some(snapshot.values(&name)?.into()));
                (simulation, restarts) = (start()?, false);
                simulation.resume(snapshot.clock, &snapshot.memory, &state.collect::<Vec<_>>(), &snapshot.coverages)?;
            }
            let readings = simulation.probes()?;
            simulation.step()?;
            for (probe, row) in probes.rows(self.case, simulation.clock(), &readings).iter().enumerate() {
                self.append(&text::probe_name(probe), Some(8), &row[row.len() - 1..]);
            }
            for load in simulation.loads() {
                let reach = |body: &crate::geometry::Body| body.shape.reach();
                let torque = load.torque.map(|torque| torque / self.case.bodies.iter().map(reach).fold(0.0, f64::max));
                self.append("bodies/force", None, &[load.pressure_force, load.viscous_force, torque].concat());
            }
        }
    }

    fn append(&self, name: &str, decimals: Option<i32>, values: &[f64]) {
        if self.ranks.is_first() {
            let mut results = self.results.lock().expect("no rank panicked");
            let blank = || Line { quantity: name.to_owned(), decimals, ..Line::default() };
            results.entry(name.to_owned()).or_insert_with(blank).values.extend(values);
        }
    }

    fn add_save(&self, simulation: &mut Simulation, label: u64) -> Result<()> {
        let (snapshot, whole) = (simulation.snapshot()?, self.case.grid.region());
        let (held, gained) = (snapshot.budget(&self.ranks), &snapshot.memory.wall_totals);
        let (masses, momentum_end) = (self.case.model.mass_count(), held.len() - 1);
        // What walls gave stands beside what the fluid holds, whose round-off it shares.
        for (name, part) in [("mass", 0..masses), ("energy", momentum_end..held.len())] {
            self.append(&format!("budgets/{name}"), None, &[&held[part.clone()], &gained[part]].concat());
        }
        let reacts =
            |body: &usize| self.case.bodies[*body].wall.reacts() || self.case.bodies[*body].wall.blow_speed > 0.0;
        for body in (0..simulation.loads().len()).filter(reacts) {
            self.append("bodies/mass_rates", None, &simulation.loads()[body].mass_rates);
        }
        for pose in &snapshot.memory.poses {
            self.append("bodies/place", None, &[&pose.position[..], &[pose.radius]].concat());
            self.append("bodies/velocity", None, &[pose.velocity, pose.spin.map(|spin| spin * pose.radius)].concat());
        }
        let [_, ny, nz] = whole.extent;
        for field in text::fields(&snapshot, label) {
            let mut results = self.results.lock().expect("no rank panicked");
            let line = results.entry(field.name).or_insert_with(|| Line {
                values: vec![f64::NAN; whole.count()],
                quantity: field.quantity,
                cells: Some(whole),
                decimals: Some(text::FIELD_DECIMALS as i32),
            });
            for ([i, j, k], &value) in snapshot.block.region.cells().zip(field.values.iter()) {
                line.values[(i as usize * ny + j as usize) * nz + k as usize] = value;
            }
        }
        Ok(())
    }
}
