//! The order of the kernels in a step, and at the start of a run.

use super::characteristic::CharacteristicSide;
use super::fields::{Fields, Stage};
use super::halo::Halo;
use super::probes::Probes;
use super::sweep::Sweep;
use super::walls::{Geometry, WallKernels};
use super::{update, viscous};
use crate::backend::{Buffer, Device, Launch};
use crate::case::{Case, Walls};
use crate::parallel::{Block, Ranks};
use crate::{Error, Result};

/// One block's arrays and lists, from which its kernels are traced.
pub(super) struct Plan {
    pub block: Block,
    pub fields: Fields,
    pub walls: Option<WallKernels>,
    pub probes: Probes,
    halo: Halo,
    characteristic: Vec<CharacteristicSide>,
    /// Some ghost of the flux wall samples the halo, which must then be filled before it as well as after.
    ghosts_read_halo: bool,
}

impl Plan {
    /// With `fuse`, the last sweep ends the stage where it can. That saves a pass over memory, and costs an array.
    pub fn new(
        case: &Case,
        block: Block,
        geometry: Geometry,
        fuse: bool,
        ranks: &Ranks,
        device: &mut Device,
    ) -> Result<Self> {
        let mut overhang = [-(geometry.overhang(block.region) as f64)];
        ranks.least(&mut overhang);
        let halo = case.scheme.reach().max(-overhang[0] as usize);
        if let Some(axis) = (0..case.grid.dims).find(|&axis| block.region.extent[axis] < halo) {
            let (path, cells) = (case.path.display(), block.region.extent[axis]);
            return Err(Error::Input(format!(
                "{path}: a block has {cells} cells along axis {}, but its stencils need {halo}; use more cells or fewer ranks",
                axis + 1
            )));
        }
        let fused = fuse && case.model.gas().is_none() && !matches!(case.walls, Walls::GhostCell(_));
        let fields = Fields::new(case, &block, halo, fused, device)?;
        Ok(Self {
            halo: Halo::new(case, &block, &fields, device)?,
            characteristic: CharacteristicSide::all(case, &block, device)?,
            probes: Probes::new(case, &block, &fields, device)?,
            walls: WallKernels::new(case, &block, &fields, geometry, device)?,
            ghosts_read_halo: case.walls == Walls::Flux && overhang[0] < 0.0,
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
            primitive: self.primitive(stages_done),
            next_primitive: self.primitive(stages_done + 1),
        }
    }

    /// The stage before the first: it works on the first array of primitive variables, and ends like a step.
    fn opening<'a>(&'a self, case: &'a Case) -> Stage<'a> {
        Stage { next_primitive: self.primitive(0), ..self.stage(case, case.scheme.stages.len() - 1, 0) }
    }

    fn fill_halo(&self, stage: Stage, has_fixed: bool) -> impl Iterator<Item = Launch> {
        (0..stage.case.grid.dims)
            .map(move |axis| self.halo.fill(stage.case, &self.block, stage.primitive, axis, has_fixed))
    }

    /// One sweep of the initial smoothing.
    pub fn smoothing(&self, case: &Case, spare: Buffer) -> Vec<Launch> {
        self.fill_halo(self.opening(case), false).chain(update::smooth(self.opening(case), spare)).collect()
    }

    /// From the initial primitive variables to a state that is ready for a step.
    pub fn start(&self, case: &Case) -> Vec<Launch> {
        let stage = self.opening(case);
        let mut launches = vec![update::conserve(stage), update::finish_stage(stage)];
        if self.halo.has_fixed_sides() {
            launches.extend(
                self.fill_halo(stage, false)
                    .chain((0..case.grid.dims).map(|axis| self.halo.capture(stage.primitive, axis))),
            );
        }
        launches.extend(self.walls.as_ref().and_then(WallKernels::setup));
        launches.push(self.probes.launch(stage));
        launches
    }

    /// From conserved variables in the accumulator to a state that is ready for a step.
    pub fn resume(&self, case: &Case) -> Vec<Launch> {
        vec![update::finish_stage(self.opening(case)), self.probes.launch(self.opening(case))]
    }

    /// A step that follows some number of stages.
    pub fn step(&self, case: &Case, stages_done: usize) -> Vec<Launch> {
        let stages: Vec<Stage> =
            (0..case.scheme.stages.len()).map(|index| self.stage(case, index, stages_done + index)).collect();
        let mut launches: Vec<Launch> = stages.iter().flat_map(|&stage| self.stage_launches(stage)).collect();
        launches.extend(self.walls.as_ref().map(|walls| walls.tally.combine_stages(case)));
        launches.push(self.probes.launch(stages[stages.len() - 1]));
        launches
    }

    fn stage_launches(&self, stage: Stage) -> Vec<Launch> {
        let (walls, dims, is_fused) =
            (self.walls.as_ref(), stage.case.grid.dims, stage.primitive != stage.next_primitive);
        let mut launches = Vec::new();
        if self.ghosts_read_halo {
            launches.extend(self.fill_halo(stage, true));
        }
        launches.extend(walls.and_then(|walls| walls.before_halo(stage)));
        launches.extend(self.fill_halo(stage, true));
        launches.extend(walls.into_iter().flat_map(|walls| walls.before_sweeps(stage)));
        launches.extend(viscous::transport(stage).into_iter().chain(update::reactions(stage)));
        launches.extend((0..dims).filter_map(|axis| viscous::cell_gradients(stage, axis)));
        launches.extend(self.characteristic.iter().map(|side| side.launch(stage)));
        let sweep = |axis: usize| Sweep {
            stage,
            axis,
            characteristic: &self.characteristic,
            walls,
            finishes: is_fused && axis + 1 == dims,
        };
        launches.extend((0..dims).map(|axis| sweep(axis).launch()));
        launches.extend(walls.and_then(|walls| walls.after_sweeps(stage)));
        launches.extend(update::split_reactions(stage));
        launches.extend((!is_fused).then(|| update::finish_stage(stage)));
        launches
    }
}
