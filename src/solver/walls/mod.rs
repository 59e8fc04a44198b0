//! Immersed walls on the device. Their cost follows the walls' size: every kernel here runs over a list.

mod flux;
mod ghost;
mod lists;
mod tally;

use flux::{Band, FluxWall};
use fluxwall_kernels::flow::Conserved;
use fluxwall_kernels::trace::Value;
use ghost::{GhostCellWall, Ghosts};
use tally::Tally;
pub use tally::{BodyLoad, SurfaceRecord};

use super::Coverages;
use super::fields::{Fields, Neighbour, Stage};
use crate::Result;
use crate::backend::{Binder, Cell, Device, Launch, Region};
use crate::case::{Case, Walls};
use crate::geometry::cut::CutCells;
use crate::parallel::{Block, Ranks};

/// Where the bodies meet one block.
pub(super) enum Geometry<'a> {
    Open,
    Flux(Box<Band<'a>>),
    GhostCell(Box<Ghosts>),
}

impl<'a> Geometry<'a> {
    pub fn new(case: &'a Case, block: &Block) -> Self {
        match case.walls {
            Walls::None => Self::Open,
            Walls::Flux => Self::Flux(Band::new(case, block).into()),
            Walls::GhostCell(options) => Self::GhostCell(Ghosts::new(case, block, options).into()),
        }
    }

    pub fn is_solid(&self, cell: Cell) -> bool {
        match self {
            Self::Open => false,
            Self::Flux(band) => band.cells().is_solid(cell),
            Self::GhostCell(ghosts) => ghosts.markers.is_solid(cell),
        }
    }

    pub fn cut_cells(&self) -> Option<&CutCells<'a>> {
        if let Self::Flux(band) = self { Some(band.cells()) } else { None }
    }

    /// The most layers by which the walls' stencils leave a region.
    pub fn overhang(&self, region: Region) -> usize {
        match self {
            Self::Open => 0,
            Self::Flux(band) => band.overhang(region),
            Self::GhostCell(ghosts) => ghosts.overhang(region),
        }
    }
}

enum Kind {
    Flux(Box<FluxWall>),
    GhostCell(Box<GhostCellWall>),
}

pub(super) struct WallKernels {
    kind: Kind,
    pub tally: Tally,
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
        Ok(Some(match (geometry, fields.markers) {
            (Geometry::Flux(band), Some(markers)) => {
                device.refill(markers, |cell| [band.marker(block.global(cell))])?;
                let (wall, tally) = FluxWall::new(case, block, fields, &band, ranks, device)?;
                Self { kind: Kind::Flux(wall.into()), tally }
            }
            (Geometry::GhostCell(ghosts), Some(markers)) => {
                ghosts.fill_markers(case, block, markers, device)?;
                let tally = Tally::new(
                    case,
                    ghosts.faces.iter().map(|face| face.piece.clone()).collect(),
                    ghosts.faces.len(),
                    device,
                )?;
                Self { kind: Kind::GhostCell(GhostCellWall::new(case, block, fields, *ghosts, device)?.into()), tally }
            }
            _ => return Ok(None),
        }))
    }

    fn flux_wall(&self) -> Option<&FluxWall> {
        if let Kind::Flux(wall) = &self.kind { Some(wall) } else { None }
    }

    pub fn setup(&self) -> Option<Launch> {
        self.flux_wall().map(FluxWall::setup)
    }

    /// The flux wall's kernels come late, so that a GPU runs them beside the other sweeps.
    pub fn before_last_sweep(&self, stage: Stage) -> Vec<Launch> {
        self.flux_wall().map_or(Vec::new(), |wall| wall.stage(stage, &self.tally))
    }

    pub fn after_sweeps(&self, stage: Stage) -> Option<Launch> {
        if let Kind::GhostCell(wall) = &self.kind { Some(wall.correct(stage)) } else { None }
    }

    pub fn after_step(&self, stage: Stage) -> impl Iterator<Item = Launch> {
        let coverages = self.flux_wall().map(|wall| wall.advance_coverages(stage, &self.tally));
        coverages.into_iter().chain([self.tally.combine_stages(stage.case)])
    }

    pub fn coverages(&self, case: &Case, device: &mut Device) -> Result<Coverages> {
        let wall = self.flux_wall().filter(|_| !case.adsorbed().is_empty());
        wall.map_or(Ok(Coverages::default()), |wall| wall.coverages(&self.tally, device))
    }

    pub fn restore_coverages(&self, case: &Case, stored: &Coverages, device: &mut Device) -> Result<()> {
        let wall = self.flux_wall().filter(|_| !case.adsorbed().is_empty());
        wall.map_or(Ok(()), |wall| wall.restore_coverages(stored, device))
    }

    pub fn pieces_per_body(&self, case: &Case) -> Vec<usize> {
        let mut counts = vec![0; case.bodies.len()];
        self.tally.pieces().iter().for_each(|piece| counts[piece.body] += 1);
        counts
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
        let (Kind::GhostCell(_), Some(markers)) = (&self.kind, cell.markers) else { return };
        let (face, fluid_above) =
            (self.tally.of_stage(binder, stage.index).indexed(markers.load(1 + axis)), cell.is_solid());
        let temperature = fluid_above.select(cell.temperature(), cell.shifted(axis, 1).temperature());
        Tally::store(face, &flux.map(|flux| flux * fluid_above.select(1.0, -1.0)), pressure, &[temperature]);
    }

    /// This block's surface in the last step: each patch of the flux wall, or the ghosts within two cells of it.
    pub fn surface(&self, case: &Case, device: &mut Device) -> Result<Vec<SurfaceRecord>> {
        if let Kind::GhostCell(wall) = &self.kind { wall.surface(case, device) } else { Ok(self.tally.surface()) }
    }
}
