//! Advances one block of a case on one device.

mod characteristic;
mod clock;
mod columns;
mod control;
mod derived;
mod drive;
mod fields;
mod halo;
mod initial;
mod limits;
mod memory;
mod occupancy;
mod plan;
mod probes;
mod snapshot;
mod sweep;
mod tables;
mod tasks;
mod update;
mod viscous;
mod walls;

use std::sync::Arc;

pub use clock::Clock;
use control::Fault;
pub use drive::Drive;
pub use memory::{Coverages, Memory};
pub use occupancy::{Occupancy, PartCell};
use plan::Plan;
pub use probes::Reading;
pub use snapshot::{
    Snapshot, Variable, budget_names, conserved_names, material_names, state_names, statistics_names, variable_names,
};
use tasks::{Routine, Task};
pub use walls::{BodyLoad, SurfaceRecord};

use crate::backend::{Cell, Device, Launch, Phase};
use crate::case::{Case, Survey};
use crate::parallel::{Block, Ranks};
use crate::{Error, Result};

pub struct Simulation {
    case: Arc<Case>,
    ranks: Ranks,
    device: Device,
    plan: Plan,
    /// One step for each array of primitive variables that it may start from.
    steps: Vec<Routine>,
    /// Likewise, what works out the derived fields.
    derivations: Vec<Routine>,
    stages_done: usize,
    clock: Clock,
    /// The host's copy of the control array.
    control: Vec<f64>,
    occupancy: Arc<Occupancy>,
    survey: Option<Survey>,
    loads: Vec<BodyLoad>,
    memory: Memory,
}

/// A cell as messages name it.
fn place(case: &Case, cell: Cell) -> String {
    let dims = case.grid.dims;
    let position: Vec<String> = case.grid.centre(cell)[..dims].iter().map(|x| format!("{x:.6e}")).collect();
    format!("cell {:?} at ({})", &cell[..dims], position.join(", "))
}

impl Simulation {
    /// Allocates the case's arrays on a device, compiles its kernels and sets its initial state.
    pub fn new(case: impl Into<Arc<Case>>, device: Device) -> Result<Self> {
        Self::on_ranks(case.into(), device, Ranks::default())
    }

    /// As [`Simulation::new`], for this rank's block. Every rank makes the same calls on its simulation.
    pub fn on_ranks(case: Arc<Case>, mut device: Device, ranks: Ranks) -> Result<Self> {
        let _phase = Phase::begin(c"set-up");
        let block = Block::split(&case.grid, ranks.count())[ranks.rank()];
        // The state alone tells a grid that is far too large, before geometry spends time and memory on it.
        device.reserve(block.region.count() * 3 * case.model.conserved_count() * size_of::<f64>())?;
        let geometry = walls::Geometry::new(&case, &block);
        let survey = geometry.cut_cells().map(|cells| case.survey(cells, &block, &ranks)).transpose()?;
        let occupancy = if device.is_dry() { Occupancy::default() } else { Occupancy::new(&case, &block, &geometry) };
        let plan = Plan::new(&case, block, geometry, &ranks, &mut device)?;

        let parities = if case.scheme.stages.len() % 2 == 1 { plan.fields.primitives.len() } else { 1 };
        let per_parity = |tasks: fn(&Plan, &Case, usize) -> Vec<Task>| {
            (0..parities).map(|parity| tasks(&plan, &case, parity)).collect()
        };
        let lists: [Vec<Vec<Task>>; 3] = [vec![plan.start(&case)], per_parity(Plan::step), per_parity(Plan::derive)];
        let mut steps = Routine::prepare(&mut device, lists.into_iter().flatten().collect())?;
        let derivations = steps.split_off(1 + parities);
        let (start, memory) = (steps.remove(0), Memory::new(&case));
        let (clock, control, loads) = (Clock::default(), Vec::new(), Vec::new());
        let mut simulation = Self {
            case,
            ranks,
            device,
            plan,
            steps,
            derivations,
            stages_done: 0,
            clock,
            control,
            occupancy: occupancy.into(),
            survey,
            loads,
            memory,
        };
        if !simulation.device.is_dry() {
            simulation.set_initial_state(start)?;
        }
        Ok(simulation)
    }

    fn set_initial_state(&mut self, start: Routine) -> Result<()> {
        let (case, primitive) = (&self.case.clone(), self.plan.primitive(0));
        let uncovered = initial::fill(case, &self.plan.block, &self.occupancy, primitive, &mut self.device)?;
        let mut uncovered = [uncovered.map_or(f64::INFINITY, |position| position as f64)];
        self.ranks.least(&mut uncovered);
        if uncovered[0].is_finite() {
            let place = place(case, case.grid.region().cell_at(uncovered[0] as usize));
            return Err(Error::Input(format!(
                "{}: no `patch_icpp` covers {place}; enlarge a patch (stretching makes the domain grow)",
                case.path.display()
            )));
        }
        if case.initial.smoothing_sweeps > 0 {
            let spare = self.device.allocate("spare", primitive.layout())?;
            let smoothing = Routine::prepare(&mut self.device, vec![self.plan.smoothing(case, spare)])?.remove(0);
            (0..case.initial.smoothing_sweeps)
                .try_for_each(|_| smoothing.run(&mut self.device, &self.plan.halo, &self.ranks))?;
            self.device.release(spare);
        }
        self.run(Some(&start), 0.0)?.map_or(Ok(()), |(_, cell, fault)| {
            Err(Error::Input(format!(
                "{}: in the initial state of {}, {}; check the `patch_icpp` that covers it",
                case.path.display(),
                place(case, cell),
                fault.describe()
            )))
        })
    }

    /// Continues from a stored moment. `state` holds this block's fields, in the order of [`state_names`]. It may
    /// lack the statistics if they have not begun.
    pub fn resume(&mut self, clock: Clock, memory: &Memory, state: &[Vec<f64>], coverages: &Coverages) -> Result<()> {
        let (conserved, mut rest) = state.split_at(self.case.model.conserved_count());
        self.device.restore(self.plan.fields.accumulator, 0, conserved)?;
        if let Some(component) = fields::conduction_offset_component(&self.case) {
            self.device.restore(self.plan.primitive(0), component, &rest[..1])?;
            rest = &rest[1..];
        }
        if let Some(statistics) = self.plan.fields.statistics.filter(|_| !rest.is_empty()) {
            self.device.restore(statistics, 0, rest)?;
        }
        self.plan
            .walls
            .iter()
            .try_for_each(|walls| walls.restore_coverages(&self.case, coverages, &mut self.device))?;
        self.memory.recall(&self.case, memory);
        (self.clock, self.stages_done) = (clock, 0);
        let routine = Routine::prepare(&mut self.device, vec![self.plan.resume(&self.case)])?.remove(0);
        self.run(Some(&routine), 0.0)?.map_or(Ok(()), |(_, cell, fault)| {
            Err(Error::Flow(format!("in the stored state of {}, {}", place(&self.case, cell), fault.describe())))
        })
    }

    /// Runs a routine, by default the next step's, and returns its first failure.
    fn run(&mut self, routine: Option<&Routine>, dt: f64) -> Result<Option<(usize, Cell, Fault)>> {
        control::fill(&self.case, self.clock.time, dt, self.memory.drive.strengths, &mut self.control);
        if let Some(table) = self.plan.fields.body_temperatures {
            self.device.restore(table, 0, std::slice::from_ref(&self.memory.body_temperatures))?;
        }
        self.device.write_scalars(self.plan.fields.control, &self.control)?;
        let routine = routine.unwrap_or(&self.steps[self.stages_done % self.steps.len()]);
        routine.run(&mut self.device, &self.plan.halo, &self.ranks)?;
        self.device.read_row(self.plan.fields.control, &mut self.control)?;
        self.ranks.least(&mut self.control[..=control::FAILURE]);
        Ok(Fault::decode(&self.case, self.control[control::FAILURE]))
    }

    /// Takes one time step. A cell that goes wrong ends it with an error that names the cell, the time and the cause.
    pub fn step(&mut self) -> Result<()> {
        let _phase = Phase::begin(c"step");
        let dt = self.clock.next_dt(&self.case, self.step_limit(), self.diffusion_limit())?;
        if self.case.forcing.is_driven() {
            self.memory.drive.steer(&self.case, &self.ranks, &self.control[control::SUMS..], dt);
        }
        let failure = self.run(None, dt)?;
        self.stages_done += self.case.scheme.stages.len();
        if let Some((stage, cell, fault)) = failure {
            let (Clock { step, time, .. }, place) = (self.clock, place(&self.case, cell));
            let when = format!("step {}, stage {}, t = {time:e}", step + 1, stage + 1);
            let mut count = [self.control[control::stage_start(stage) + control::FAILURES] as i64];
            self.ranks.add(&mut count);
            let others = if count[0] > 1 { format!(" (the first of {})", count[0]) } else { String::new() };
            return Err(Error::Flow(format!(
                "{when}: in {place}{others}, {}; try a shorter step (it was {dt:e})",
                fault.describe()
            )));
        }
        self.clock.advance(self.case.schedule, dt);
        let Some(walls) = &mut self.plan.walls else { return Ok(()) };
        walls.tally.download(&mut self.device)?;
        self.loads = walls.tally.loads(&self.case, &self.ranks);
        self.memory.add(&self.case, &self.loads, dt);
        Ok(())
    }

    pub fn case(&self) -> &Arc<Case> {
        &self.case
    }

    /// How the fluid connects, if the case has the flux wall.
    pub fn survey(&self) -> Option<&Survey> {
        self.survey.as_ref()
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The kernels of one step.
    pub fn step_launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps[0].programs().flat_map(|program| self.device.program(program))
    }

    /// In this block.
    pub fn wall_faces_per_body(&self) -> Vec<usize> {
        self.plan.walls.as_ref().map_or(Vec::new(), |walls| walls.pieces_per_body(&self.case))
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    pub fn block(&self) -> Block {
        self.plan.block
    }

    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    pub fn clock(&self) -> Clock {
        self.clock
    }

    pub fn is_finished(&self) -> bool {
        self.clock.is_finished(self.case.schedule)
    }

    /// The longest step at a CFL number of one; infinite unless the case has a CFL step or watches its CFL number.
    pub fn step_limit(&self) -> f64 {
        self.control[control::STEP_LIMIT]
    }

    /// The step at which diffusion turns unstable; infinite if nothing diffuses.
    pub fn diffusion_limit(&self) -> f64 {
        self.control[control::DIFFUSION_LIMIT]
    }

    /// Per body, over the last step.
    pub fn loads(&self) -> &[BodyLoad] {
        &self.loads
    }

    pub fn probes(&mut self) -> Result<Vec<Reading>> {
        self.plan.probes.read(&self.ranks, &mut self.device)
    }

    /// This block's surface over the last step.
    pub fn surface(&mut self) -> Result<Vec<SurfaceRecord>> {
        self.plan.walls.as_ref().map_or(Ok(Vec::new()), |walls| walls.surface(&self.case, &mut self.device))
    }

    /// The statistics, then the derived fields.
    fn extra_fields(&mut self) -> Result<Vec<Vec<f64>>> {
        if self.plan.fields.derived.is_some() {
            self.derivations[self.stages_done % self.derivations.len()].run(
                &mut self.device,
                &self.plan.halo,
                &self.ranks,
            )?;
        }
        let mut fields = Vec::new();
        for buffer in [self.plan.fields.statistics, self.plan.fields.derived].into_iter().flatten() {
            fields.extend(self.device.snapshot(buffer, &Vec::from_iter(0..buffer.layout().components))?);
        }
        Ok(fields)
    }

    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let (_phase, extras) = (Phase::begin(c"snapshot"), self.extra_fields()?);
        let (model, primitive) = (&self.case.model, self.plan.primitive(self.stages_done));
        let conserved = self.device.snapshot(self.plan.fields.state, &Vec::from_iter(0..model.conserved_count()))?;
        // A mixture's partial densities and volume fractions are the same in both forms.
        let fractions = model.density_count() + model.dims + 1..model.primitive_count();
        let is_new = |component: &usize| {
            model.gas().is_some() || (*component >= model.density_count() && !fractions.contains(component))
        };
        let all = 0..primitive.layout().components;
        let mut copies = self.device.snapshot(primitive, &Vec::from_iter(all.clone().filter(is_new)))?.into_iter();
        let primitive = all.map(|component| is_new(&component).then(|| copies.next()).flatten()).collect();
        Ok(Snapshot {
            surface: self.surface()?,
            case: self.case.clone(),
            block: self.plan.block,
            clock: self.clock,
            conserved,
            primitive,
            extras,
            occupancy: self.occupancy.clone(),
            memory: self.memory.clone(),
            coverages: self
                .plan
                .walls
                .as_ref()
                .map(|walls| walls.coverages(&self.case, &mut self.device))
                .transpose()?
                .unwrap_or_default(),
        })
    }
}
