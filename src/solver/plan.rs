//! The order of the kernels in a step, and at the start of a run.

use fluxwall_kernels::flow::side::Condition;
use rayon::prelude::*;

use super::characteristic::CharacteristicSide;
use super::fields::{Fields, Stage};
use super::halo::Halo;
use super::probes::Probes;
use super::sweep::Sweep;
use super::tasks::{Routine, Task, launches};
use super::walls::{Geometry, WallKernels};
use super::{derived, drive, update, viscous};
use crate::backend::{Buffer, Device, Launch};
use crate::case::{Case, Reactions, Side, Walls};
use crate::parallel::{Block, Ranks};
use crate::{Error, Result};

/// One block's arrays and lists, from which its kernels are traced.
pub(super) struct Plan {
    pub block: Block,
    pub fields: Fields,
    pub walls: Option<WallKernels>,
    pub probes: Probes,
    pub halo: Halo,
    characteristic: Vec<CharacteristicSide>,
}

/// What is compiled for the steps that start from one array of primitive variables.
pub(super) struct Routines {
    pub prelude: Routine,
    pub step: Routine,
    /// What works out the derived fields.
    pub derivation: Routine,
}

impl Routines {
    /// Compiles them all, together with one more.
    pub fn prepare(case: &Case, plan: &Plan, other: Vec<Task>, device: &mut Device) -> Result<(Vec<Self>, Routine)> {
        let parities = if case.scheme.stages.len() % 2 == 1 { plan.fields.primitives.len() } else { 1 };
        let lists = (0..parities)
            .flat_map(|parity| [Plan::prelude, Plan::step, Plan::derive].map(|tasks| tasks(plan, case, parity)));
        let mut routines = Routine::prepare(device, lists.chain([other]).collect())?.into_iter();
        let mut next = || routines.next().expect("there is one for each list");
        let all = (0..parities).map(|_| Self { prelude: next(), step: next(), derivation: next() }).collect();
        Ok((all, next()))
    }
}

impl Plan {
    pub fn new(case: &Case, block: Block, geometry: Geometry, ranks: &Ranks, device: &mut Device) -> Result<Self> {
        let mut overhang = [-(geometry.overhang(block.region) as f64)];
        ranks.least(&mut overhang);
        let halo = case.scheme.reach().max(-overhang[0] as usize);
        if let Some(axis) = (0..case.grid.dims).find(|&axis| block.thinnest(axis) < halo) {
            let (path, cells) = (case.path.display(), block.thinnest(axis));
            return Err(Error::Input(format!(
                "{path}: a block has {cells} cells along axis {}, but its stencils need {halo}; use more cells or fewer ranks",
                axis + 1
            )));
        }
        // The last sweep ends the stage where it can. That saves a pass over memory, and costs an array.
        let fused = case.model.gas().is_none() && !matches!(case.walls, Walls::GhostCell(_));
        let fields = Fields::new(case, &block, [halo, -overhang[0] as usize], fused, device)?;
        Ok(Self {
            halo: Halo::new(case, &block, &fields, device)?,
            characteristic: CharacteristicSide::all(case, &block, device)?,
            probes: Probes::new(case, &block, &fields, device)?,
            walls: WallKernels::new(case, &block, &fields, geometry, ranks, device)?,
            block,
            fields,
        })
    }

    /// The primitive variables after some number of stages.
    pub fn primitive(&self, stages_done: usize) -> Buffer {
        self.fields.primitives[stages_done % self.fields.primitives.len()]
    }

    fn stage<'a>(&'a self, case: &'a Case, index: usize, stages_done: usize) -> Stage<'a> {
        Stage {
            case,
            block: &self.block,
            fields: &self.fields,
            index,
            opens_step: false,
            primitive: self.primitive(stages_done),
            next_primitive: self.primitive(stages_done + 1),
        }
    }

    /// The stage before the first: it works on the first array of primitive variables, and ends like a step.
    fn opening<'a>(&'a self, case: &'a Case) -> Stage<'a> {
        Stage { next_primitive: self.primitive(0), ..self.stage(case, case.scheme.stages.len() - 1, 0) }
    }

    /// Fills the halo along one axis.
    fn fill_axis(&self, stage: Stage, axis: usize, has_fixed: bool, meanwhile: Option<Launch>) -> Vec<Task> {
        let exchange = Task::Exchange { axis, meanwhile: meanwhile.into_iter().collect() };
        let mail = self.block.is_cut(axis).then(|| [Task::Launch(self.halo.pack(stage.primitive, axis)), exchange]);
        mail.into_iter()
            .flatten()
            .chain(launches([self.halo.fill(stage.case, stage.primitive, axis, has_fixed)]))
            .collect()
    }

    fn fill_halo(&self, stage: Stage, has_fixed: bool) -> impl Iterator<Item = Task> {
        (0..stage.case.grid.dims).flat_map(move |axis| self.fill_axis(stage, axis, has_fixed, None))
    }

    /// Fills the halo and runs the first kernel that reads it. The kernel's core, which needs nothing from other
    /// ranks, is shared out among the exchanges.
    fn fill_halo_for(&self, stage: Stage, reader: Launch) -> Vec<Task> {
        let cuts: Vec<usize> = (0..stage.case.grid.dims).filter(|&axis| self.block.is_cut(axis)).collect();
        let (core, shell) = reader.split_at_halo(stage.primitive, cuts.first().map_or(3, |&first| first)..3);
        let (core, mut slabs) = if cuts.is_empty() { (Some(core), Vec::new()) } else { (None, core.slabs(cuts.len())) };
        let mut tasks = Vec::new();
        for axis in 0..stage.case.grid.dims {
            tasks.extend(self.fill_axis(stage, axis, true, slabs.pop_if(|_| cuts.contains(&axis))));
            let sides =
                self.characteristic.iter().filter(|side| side.axis == axis && self.block.touches(axis, side.side));
            tasks.extend(launches(sides.map(|side| side.launch(stage))));
        }
        tasks.into_iter().chain(launches(core.into_iter().chain(shell))).collect()
    }

    /// What reads the state between steps for the host.
    fn observers(&self, stage: Stage) -> impl Iterator<Item = Launch> {
        [self.probes.launch(stage)].into_iter().chain(drive::measure(stage))
    }

    /// One sweep of the initial smoothing.
    pub fn smoothing(&self, case: &Case, spare: Buffer) -> Vec<Task> {
        self.fill_halo(self.opening(case), false).chain(launches(update::smooth(self.opening(case), spare))).collect()
    }

    /// From the initial primitive variables to a state that is ready for a step.
    pub fn start(&self, case: &Case) -> Vec<Task> {
        let stage = self.opening(case);
        let setup = self.walls.iter().flat_map(|walls| walls.setup(stage));
        let mut tasks = Vec::from_iter(launches(setup.chain([update::conserve(stage), update::finish_stage(stage)])));
        if case.sides.iter().flatten().flat_map(Side::conditions).any(|condition| condition == Condition::Fixed) {
            tasks.extend(self.fill_halo(stage, false));
            tasks.extend(launches((0..case.grid.dims).map(|axis| self.halo.capture(stage.primitive, axis))));
        }
        tasks.extend(launches(self.observers(stage)));
        tasks
    }

    /// From conserved variables in the accumulator to a state that is ready for a step.
    pub fn resume(&self, case: &Case) -> Vec<Task> {
        let stage = self.opening(case);
        let marks = self.walls.iter().filter_map(|walls| walls.resume(stage));
        launches(marks.chain([update::finish_stage(stage)]).chain(self.observers(stage))).collect()
    }

    /// Works out the derived fields after some number of stages.
    pub fn derive(&self, case: &Case, stages_done: usize) -> Vec<Task> {
        let stage = self.stage(case, 0, stages_done);
        let tasks = |results| self.fill_halo(stage, true).chain(launches([derived::derive(stage, results)])).collect();
        self.fields.derived.map_or(Vec::new(), tasks)
    }

    /// The half step of reactions with which a Strang-split step begins.
    fn first_half(&self, case: &Case, stages_done: usize) -> Vec<Task> {
        let last = case.scheme.stages.len() - 1;
        let stage = Stage { opens_step: true, ..self.stage(case, last, stages_done + last) };
        match case.chemistry.reactions {
            Reactions::Stiff(_) => {
                launches(update::split_reactions(stage).into_iter().chain([update::finish_stage(stage)])).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Where the flux wall moves, a step's part up to the count of its cells, for which the host then makes room.
    pub fn prelude(&self, case: &Case, stages_done: usize) -> Vec<Task> {
        let Some(wall) = self.walls.as_ref().and_then(WallKernels::moving) else { return Vec::new() };
        let stage = self.stage(case, 0, stages_done);
        self.first_half(case, stages_done)
            .into_iter()
            .chain(self.fill_halo(stage, true))
            .chain(launches(wall.count(stage)))
            .collect()
    }

    /// A step that follows some number of stages, less its prelude.
    pub fn step(&self, case: &Case, stages_done: usize) -> Vec<Task> {
        let stages: Vec<Stage> =
            (0..case.scheme.stages.len()).map(|index| self.stage(case, index, stages_done + index)).collect();
        let (last, moving) = (stages[stages.len() - 1], self.walls.as_ref().and_then(WallKernels::moving));
        let mut tasks = moving
            .map_or_else(|| self.first_half(case, stages_done), |wall| launches(wall.fill_lists(stages[0])).collect());
        tasks.par_extend(stages.par_iter().flat_map_iter(|&stage| self.stage_tasks(stage)));
        tasks.extend(launches(derived::accumulate(last)));
        tasks.extend(launches(self.walls.iter().flat_map(|walls| walls.after_step(last)).chain(self.observers(last))));
        tasks
    }

    fn stage_tasks(&self, stage: Stage) -> Vec<Task> {
        let (walls, dims, is_fused) =
            (self.walls.as_ref(), stage.case.grid.dims, stage.primitive != stage.next_primitive);
        let mut tasks = Vec::from_iter(launches(update::reactions(stage)));
        let sweep = |axis: usize| Sweep {
            stage,
            axis,
            characteristic: &self.characteristic,
            walls,
            finishes: is_fused && axis == 0,
        };
        let gradients = (0..dims).filter_map(|axis| viscous::cell_gradients(stage, axis));
        let mut readers: Vec<Launch> = viscous::transport(stage).into_iter().chain(gradients).collect();
        readers.extend((1..dims).rev().map(|axis| sweep(axis).launch()));
        readers.extend(walls.into_iter().flat_map(|walls| walls.before_last_sweep(stage)));
        readers.push(sweep(0).launch());
        tasks.extend(self.fill_halo_for(stage, readers.remove(0)));
        tasks.extend(launches(readers.into_iter().chain(walls.and_then(|walls| walls.after_sweeps(stage)))));
        tasks.extend(launches(update::split_reactions(stage)));
        tasks.extend(launches((!is_fused).then(|| update::finish_stage(stage))));
        tasks
    }
}
