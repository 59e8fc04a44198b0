//! Immersed walls on the device. Their cost follows the walls' size: every kernel here runs over a list.

mod flux;
mod ghost;
mod lists;
mod tally;

use flux::{Band, FluxWall, MovingWall};
use fluxwall_kernels::flow::Conserved;
use fluxwall_kernels::math::dot;
use fluxwall_kernels::trace::Value;
use ghost::{GhostCellWall, Ghosts, MovingGhosts};
use tally::Tally;
pub use tally::{BodyLoad, SurfaceRecord};

use super::fields::{Fields, Neighbour, Stage};
use super::motion::Stride;
use super::{Coverages, Occupancy, Pose};
use crate::Result;
use crate::backend::{Binder, Cell, Device, Launch, Region};
use crate::case::{Case, Walls};
use crate::geometry::cut::CutCells;
use crate::parallel::{Block, Ranks};

/// Where the bodies meet one block.
pub(super) enum Geometry<'a> {
    Open,
    Flux(Box<Band<'a>>),
    /// The flux wall's cut cells at the start, which place the initial state.
    Moving(Box<CutCells<'a>>),
    GhostCell(Box<Ghosts>),
}

impl<'a> Geometry<'a> {
    pub fn new(case: &'a Case, block: &Block) -> Self {
        match case.walls {
            Walls::None => Self::Open,
            Walls::Flux if case.motion.is_some() => {
                Self::Moving(CutCells::new(&case.grid, &case.bodies, block.region.grown(case.grid.layers(1))).into())
            }
            Walls::Flux => Self::Flux(Band::new(case, block).into()),
            Walls::GhostCell(options) => {
                Self::GhostCell(Ghosts::new(case, block, options, &Vec::from_iter(&Pose::all_first(case))).into())
            }
        }
    }

    pub fn is_solid(&self, cell: Cell) -> bool {
        match self {
            Self::Open => false,
            Self::Flux(band) => band.cells().is_solid(cell),
            Self::Moving(cells) => cells.is_solid(cell),
            Self::GhostCell(ghosts) => ghosts.markers.is_solid(cell),
        }
    }

    pub fn cut_cells(&self) -> Option<&CutCells<'a>> {
        match self {
            Self::Flux(band) => Some(band.cells()),
            Self::Moving(cells) => Some(cells),
            _ => None,
        }
    }

    /// The most layers by which the walls' stencils leave a region.
    pub fn overhang(&self, region: Region) -> usize {
        match self {
            Self::Open => 0,
            Self::Flux(band) => band.overhang(region),
            Self::Moving(_) => flux::LISTED,
            Self::GhostCell(ghosts) => ghosts.overhang(region),
        }
    }
}

enum Kind {
    Flux(Box<FluxWall>),
    Moving(Box<MovingWall>),
    GhostCell(Box<GhostCellWall>),
    MovingGhosts(Box<MovingGhosts>),
}

pub(super) struct WallKernels {
    kind: Kind,
    tally: Tally,
    /// In this block, at the start.
    pub pieces_per_body: Vec<usize>,
}

impl WallKernels {
    pub fn new(
        case: &Case,
        block: &Block,
        fields: &Fields,
        geometry: Geometry,
        ranks: &Ranks,
        device: &mut Device,
    ) -> Result<Option<Self>> {
        let mut pieces_per_body = vec![0; case.bodies.len()];
        let (kind, tally) = match geometry {
            Geometry::Open => return Ok(None),
            Geometry::Flux(band) => {
                device.refill(fields.markers.expect("there are bodies"), |cell| [band.marker(block.global(cell))])?;
                FluxWall::new(case, block, fields, &band, ranks, device)
                    .map(|(wall, tally)| (Kind::Flux(wall.into()), tally))
            }
            Geometry::Moving(cells) => {
                let cut = Vec::from_iter(cells.cut_cells().into_iter().filter(|&cell| block.region.contains(cell)));
                let patches = cut.iter().filter_map(|&cell| cells.cut(cell)).flat_map(|cut| &cut.patches);
                patches.for_each(|patch| pieces_per_body[patch.body] += 1);
                MovingWall::new(case, block, fields, cut.len(), device)
                    .map(|(wall, tally)| (Kind::Moving(wall.into()), tally))
            }
            Geometry::GhostCell(ghosts) if case.motion.is_some() => {
                MovingGhosts::new((case, block, fields), *ghosts, device)
                    .map(|(wall, tally)| (Kind::MovingGhosts(wall.into()), tally))
            }
            Geometry::GhostCell(ghosts) => GhostCellWall::fixed(case, block, fields, *ghosts, device)
                .map(|(wall, tally)| (Kind::GhostCell(wall.into()), tally)),
        }?;
        tally.pieces.iter().for_each(|piece| pieces_per_body[piece.body] += 1);
        Ok(Some(Self { kind, tally, pieces_per_body }))
    }

    /// The flux wall of fixed bodies.
    fn fixed(&self) -> Option<&FluxWall> {
        if let Kind::Flux(wall) = &self.kind { Some(wall) } else { None }
    }

    /// The flux wall of bodies that move.
    pub fn moving(&self) -> Option<&MovingWall> {
        if let Kind::Moving(wall) = &self.kind { Some(wall) } else { None }
    }

    fn ghost_cells(&self) -> Option<&GhostCellWall> {
        match &self.kind {
            Kind::GhostCell(wall) => Some(wall),
            Kind::MovingGhosts(ghosts) => Some(&ghosts.wall),
            _ => None,
        }
    }

    /// What runs once, before the initial state is checked.
    pub fn setup(&self, stage: Stage) -> Vec<Launch> {
        let volumes = self.moving().map(|wall| wall.first_volumes(stage));
        self.fixed().map(FluxWall::setup).into_iter().chain(volumes).chain(self.resume(stage)).collect()
    }

    /// Likewise for a stored state.
    pub fn resume(&self, stage: Stage) -> Option<Launch> {
        self.moving().map(|_| MovingWall::mark_solids(stage))
    }

    /// Brings the walls to a step's poses. It tells whether arrays have moved, so that kernels must be traced again.
    pub fn place(
        &mut self,
        setting: (&Case, &Block, &Fields),
        strides: &[Stride],
        device: &mut Device,
    ) -> Result<bool> {
        match &mut self.kind {
            Kind::Moving(wall) => {
                let tally =
                    wall.place(setting.0, setting.2, &Vec::from_iter(strides.iter().map(|own| &own.middle)), device)?;
                Ok(tally.map(|tally| self.tally = tally).is_some())
            }
            _ => self.place_ghosts(setting, &Vec::from_iter(strides.iter().map(|own| &own.end)), device),
        }
    }

    /// The same for the ghost-cell wall alone, which also needs it to continue from a stored state.
    pub fn place_ghosts(
        &mut self,
        setting: (&Case, &Block, &Fields),
        poses: &[&Pose],
        device: &mut Device,
    ) -> Result<bool> {
        let Kind::MovingGhosts(ghosts) = &mut self.kind else { return Ok(false) };
        ghosts.place(setting, poses, &mut self.tally, device)
    }

    /// The same once the device has counted the cells of a step.
    pub fn make_room(&mut self, case: &Case, fields: &Fields, device: &mut Device) -> Result<bool> {
        let Kind::Moving(wall) = &mut self.kind else { return Ok(false) };
        Ok(wall.make_room(case, fields, device)?.map(|tally| self.tally = tally).is_some())
    }

    /// The flux wall's kernels come late, so that a GPU runs them beside the other sweeps.
    pub fn before_last_sweep(&self, stage: Stage) -> Vec<Launch> {
        let wall = self.fixed().or(self.moving().map(MovingWall::wall));
        let extension = self.moving().filter(|_| stage.is_last()).map(|wall| wall.extend(stage));
        wall.into_iter().flat_map(|wall| wall.stage(stage, &self.tally)).chain(extension).collect()
    }

    pub fn after_sweeps(&self, stage: Stage) -> Option<Launch> {
        self.ghost_cells().map(|wall| wall.correct(stage))
    }

    pub fn after_step(&self, stage: Stage) -> impl Iterator<Item = Launch> {
        let coverages = self.fixed().map(|wall| wall.advance_coverages(stage, &self.tally));
        let loads = self.moving().map(|wall| wall.sum_loads(stage.case, &self.tally));
        coverages.into_iter().chain([self.tally.combine_stages(stage.case)]).chain(loads)
    }

    /// Per body, over the step that has just run.
    pub fn loads(
        &mut self,
        case: &Case,
        strides: &[Stride],
        ranks: &Ranks,
        device: &mut Device,
    ) -> Result<Vec<BodyLoad>> {
        if let Kind::Moving(wall) = &mut self.kind {
            return wall.loads(case, ranks, device);
        }
        self.tally.download(device)?;
        let mut loads =
            if strides.is_empty() { self.tally.loads(case, ranks) } else { self.tally.closed_loads(case, ranks) };
        for (load, Stride { middle, .. }) in loads.iter_mut().zip(strides) {
            load.work = dot(&load.force(), &middle.velocity) + dot(&load.torque, &middle.spin);
            load.heat -= load.work;
        }
        Ok(loads)
    }

    pub fn coverages(&self, case: &Case, device: &mut Device) -> Result<Coverages> {
        let wall = self.fixed().filter(|_| !case.adsorbed().is_empty());
        wall.map_or(Ok(Coverages::default()), |wall| wall.coverages(&self.tally, device))
    }

    pub fn restore_coverages(&self, case: &Case, stored: &Coverages, device: &mut Device) -> Result<()> {
        let wall = self.fixed().filter(|_| !case.adsorbed().is_empty());
        wall.map_or(Ok(()), |wall| wall.restore_coverages(stored, device))
    }

    /// Within a sweep, notes the flux through a cell's upper face if that is a face of the ghost-cell wall.
    pub fn tally_face(
        &self,
        binder: &mut Binder,
        stage: Stage,
        cell: Neighbour,
        axis: usize,
        flux: &Conserved<Value>,
        pressure: Value,
    ) {
        let Some((_, markers)) = self.ghost_cells().zip(cell.markers) else { return };
        let (face, fluid_above) =
            (self.tally.of_stage(binder, stage.index).indexed(markers.load(1 + axis)), cell.is_solid());
        let temperature = fluid_above.select(cell.temperature(), cell.shifted(axis, 1).temperature());
        Tally::store(face, &flux.map(|flux| flux * fluid_above.select(1.0, -1.0)), pressure, &[temperature]);
    }

    /// This block's surface in the last step: each patch of the flux wall, or the ghosts within two cells of it.
    /// Where bodies move, it comes with the cells that hold fluid now. `volumes` is the moving flux wall's state.
    pub fn surface(
        &mut self,
        (case, block): (&Case, &Block),
        volumes: Option<&[f64]>,
        device: &mut Device,
    ) -> Result<(Vec<SurfaceRecord>, Option<Occupancy>)> {
        Ok(match &self.kind {
            Kind::Flux(_) => (self.tally.surface(), None),
            Kind::Moving(wall) => {
                let (records, centroids): (Vec<SurfaceRecord>, Vec<_>) =
                    wall.surface(case, &mut self.tally, device)?.into_iter().unzip();
                let centroids =
                    records.iter().map(|record| block.region.position(record.cell)).zip(centroids).collect();
                (records, volumes.map(|volumes| Occupancy::of_volumes(volumes, &centroids)))
            }
            Kind::GhostCell(wall) => (wall.surface(case, usize::MAX, device)?, None),
            Kind::MovingGhosts(ghosts) => {
                (ghosts.surface(case, device)?, Some(Occupancy::of_solids(block, &ghosts.solids)))
            }
        })
    }
}
