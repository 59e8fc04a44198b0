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
mod motion;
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
pub use motion::Pose;
use motion::Stride;
pub use occupancy::{Occupancy, PartCell};
use plan::{Plan, Routines};
pub use probes::Reading;
pub use snapshot::{
    Snapshot, Variable, budget_names, conserved_names, material_names, state_names, statistics_names, variable_names,
};
use tasks::Routine;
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
    /// For each array of primitive variables that a step may start from.
    routines: Vec<Routines>,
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

        let ((routines, start), memory) =
            (Routines::prepare(&case, &plan, plan.start(&case), &mut device)?, Memory::new(&case));
        let (clock, control, loads) = (Clock::default(), Vec::new(), Vec::new());
        let mut simulation = Self {
            case,
            ranks,
            device,
            plan,
            routines,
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
        self.run_once(&start)?.map_or(Ok(()), |(_, cell, fault)| {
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
        if let Some((_, _, component)) = fields::wall_state(&self.case) {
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
        let (Plan { walls, block, fields, .. }, poses) = (&mut self.plan, Vec::from_iter(&self.memory.poses));
        if walls
            .as_mut()
            .map_or(Ok(false), |walls| walls.place_ghosts((&self.case, block, fields), &poses, &mut self.device))?
        {
            self.retrace()?;
        }
        let routine = Routine::prepare(&mut self.device, vec![self.plan.resume(&self.case)])?.remove(0);
        self.run_once(&routine)?.map_or(Ok(()), |(_, cell, fault)| {
            Err(Error::Flow(format!("in the stored state of {}, {}", place(&self.case, cell), fault.describe())))
        })
    }

    fn routines(&self) -> &Routines {
        &self.routines[self.stages_done % self.routines.len()]
    }

    /// Traces the steps again, after a wall's arrays have moved.
    fn retrace(&mut self) -> Result<()> {
        Routines::prepare(&self.case, &self.plan, Vec::new(), &mut self.device)
            .map(|(routines, _)| self.routines = routines)
    }

    /// Runs one of the next step's routines.
    fn run(&mut self, routine: fn(&Routines) -> &Routine) -> Result<()> {
        routine(&self.routines[self.stages_done % self.routines.len()]).run(
            &mut self.device,
            &self.plan.halo,
            &self.ranks,
        )
    }

    /// Runs a routine that takes no time, and returns its first failure.
    fn run_once(&mut self, routine: &Routine) -> Result<Option<(usize, Cell, Fault)>> {
        self.send_control(0.0)?;
        routine.run(&mut self.device, &self.plan.halo, &self.ranks)?;
        self.first_failure()
    }

    fn send_control(&mut self, dt: f64) -> Result<()> {
        control::fill(&self.case, self.clock.time, dt, self.memory.drive.strengths, &mut self.control);
        if let Some(table) = self.plan.fields.body_temperatures {
            self.device.restore(table, 0, std::slice::from_ref(&self.memory.body_temperatures))?;
        }
        self.device.write_scalars(self.plan.fields.control, &self.control)
    }

    /// Brings the walls to where the bodies are in the next step.
    fn move_walls(&mut self, strides: &[Stride]) -> Result<()> {
        let Plan { walls: Some(walls), block, fields, .. } = &mut self.plan else { return Ok(()) };
        if walls.place((&self.case, block, fields), strides, &mut self.device)? {
            self.retrace()?;
        }
        self.run(|routines| &routines.prelude)?;
        let Plan { walls: Some(walls), fields, .. } = &mut self.plan else { return Ok(()) };
        if walls.make_room(&self.case, fields, &mut self.device)? {
            self.retrace()?;
        }
        Ok(())
    }

    fn first_failure(&mut self) -> Result<Option<(usize, Cell, Fault)>> {
        self.device.read_row(self.plan.fields.control, &mut self.control)?;
        self.ranks.least(&mut self.control[..=control::FAILURE]);
        Ok(Fault::decode(&self.case, self.control[control::FAILURE]))
    }

    fn flow_error(&self, stage: usize, cell: Cell, fault: Fault, dt: f64) -> Error {
        let (Clock { step, time, .. }, place) = (self.clock, place(&self.case, cell));
        let when = format!("step {}, stage {}, t = {time:e}", step + 1, stage + 1);
        let mut count = [self.control[control::stage_start(stage) + control::FAILURES] as i64];
        self.ranks.add(&mut count);
        let others = if count[0] > 1 { format!(" (the first of {})", count[0]) } else { String::new() };
        let (fault, hint) = (fault.describe(), motion::hint(&self.case));
        Error::Flow(format!("{when}: in {place}{others}, {fault}; try a shorter step (it was {dt:e}){hint}"))
    }

    /// Takes one time step. A cell that goes wrong ends it with an error that names the cell, the time and the cause.
    pub fn step(&mut self) -> Result<()> {
        let _phase = Phase::begin(c"step");
        let dt = self.clock.next_dt(&self.case, self.step_limit(), self.diffusion_limit())?;
        if self.case.forcing.is_driven() {
            self.memory.drive.steer(&self.case, &self.ranks, &self.control[control::SUMS..], dt);
        }
        let (Clock { step, time, .. }, [x, y, z, _]) = (self.clock, self.memory.drive.strengths);
        let failed = |reason: String| Error::Flow(format!("step {}, t = {time:e}: {reason}", step + 1));
        let (strides, dt) = motion::plan(&self.case, &self.memory.poses, time, dt, [x, y, z]).map_err(failed)?;
        self.send_control(dt)?;
        if !strides.is_empty() {
            self.move_walls(&strides)?;
        }
        self.run(|routines| &routines.step)?;
        let failure = self.first_failure()?;
        self.stages_done += self.case.scheme.stages.len();
        if let Some((stage, cell, fault)) = failure {
            return Err(self.flow_error(stage, cell, fault, dt));
        }
        self.clock.advance(self.case.schedule, dt);
        let Some(walls) = &mut self.plan.walls else { return Ok(()) };
        self.loads = walls.loads(&self.case, &strides, &self.ranks, &mut self.device)?;
        self.memory.add(&self.case, &self.loads, dt);
        motion::advance(&self.case, &mut self.memory.poses, &strides, &self.loads, self.clock.time, dt);
        motion::check(&self.case, &self.memory.poses, &strides).map_err(failed)
    }

    pub fn case(&self) -> &Arc<Case> {
        &self.case
    }

    /// How the fluid connects at the start, if the case has the flux wall.
    pub fn survey(&self) -> Option<&Survey> {
        self.survey.as_ref()
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The kernels of one step.
    pub fn step_launches(&self) -> impl Iterator<Item = &Launch> {
        self.routines()
            .prelude
            .programs()
            .chain(self.routines().step.programs())
            .flat_map(|program| self.device.program(program))
    }

    /// In this block.
    pub fn wall_faces_per_body(&self) -> Vec<usize> {
        self.plan.walls.as_ref().map_or(Vec::new(), |walls| walls.pieces_per_body.clone())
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

    /// The statistics, then the derived fields.
    fn extra_fields(&mut self) -> Result<Vec<Vec<f64>>> {
        if self.plan.fields.derived.is_some() {
            self.run(|routines| &routines.derivation)?;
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
        let primitive: Vec<_> = all.map(|component| is_new(&component).then(|| copies.next()).flatten()).collect();
        let volumes = fields::volume_component(&self.case).and_then(|component| primitive[component].as_deref());
        let surface = self
            .plan
            .walls
            .as_mut()
            .map(|walls| walls.surface((&self.case, &self.plan.block), volumes, &mut self.device));
        let (surface, moved) = surface.transpose()?.unwrap_or_default();
        Ok(Snapshot {
            surface,
            case: self.case.clone(),
            block: self.plan.block,
            clock: self.clock,
            conserved,
            primitive,
            extras,
            occupancy: moved.map_or_else(|| self.occupancy.clone(), Arc::new),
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
