//! Immersed walls on the device. Their cost follows the walls' size: every kernel here runs over a list.

mod flux_wall;
mod ghost_cell;
mod lists;
mod records;
mod tally;

use std::collections::HashMap;

use flux_wall::FluxWall;
use fluxwall_kernels::flow::Conserved;
use fluxwall_kernels::trace::Value;
use ghost_cell::GhostCellWall;
pub(super) use records::Geometry;
use records::{GhostCell, WallFace};
pub use tally::BodyLoad;
use tally::Tally;

use super::Coverages;
use super::fields::{Fields, NEAR_BODY, Neighbour, SOLID, Stage};
use crate::backend::{Binder, Buffer, Cell, Device, Launch};
use crate::case::{Case, Gradients, Walls};
use crate::geometry::{Shape, Vector};
use crate::parallel::{Block, Ranks};
use crate::{Error, Result};

/// A patch of a body's surface.
#[derive(Clone, Debug)]
pub struct SurfaceRecord {
    /// The solid cell behind it.
    pub cell: Cell,
    pub body: usize,
    pub normal: Vector,
    pub area: f64,
    pub temperature: f64,
    /// In kg/(m² s).
    pub mass_flux: f64,
}

enum Kind {
    Flux(Box<FluxWall>),
    GhostCell(Box<GhostCellWall>),
}

pub(super) struct WallKernels {
    kind: Kind,
    faces: Vec<WallFace>,
    ghosts: Vec<GhostCell>,
    pub tally: Tally,
}

impl WallKernels {
    pub fn new(
        case: &Case,
        block: &Block,
        fields: &Fields,
        geometry: Geometry,
        device: &mut Device,
    ) -> Result<Option<Self>> {
        let Some(markers) = fields.markers else { return Ok(None) };
        fill_markers(case, block, &geometry, markers, device)?;
        let kind = match case.walls {
            Walls::GhostCell(options) => {
                Kind::GhostCell(GhostCellWall::new(case, block, fields, &geometry.ghosts, options, device)?.into())
            }
            _ => Kind::Flux(FluxWall::new(case, block, fields, &geometry, device)?.into()),
        };
        Ok(Some(Self {
            kind,
            tally: Tally::new(case, geometry.faces.len(), device)?,
            faces: geometry.faces,
            ghosts: geometry.ghosts,
        }))
    }

    fn flux_wall(&self) -> Option<&FluxWall> {
        if let Kind::Flux(wall) = &self.kind { Some(wall) } else { None }
    }

    pub fn setup(&self) -> Option<Launch> {
        self.flux_wall().map(FluxWall::setup)
    }

    /// What must precede the stage's halo fill.
    pub fn before_halo(&self, stage: Stage) -> Option<Launch> {
        self.flux_wall().map(|wall| wall.fill_ghosts(stage))
    }

    /// The surface's exchange comes late, so that a GPU solves for it beside the other sweeps.
    pub fn before_last_sweep(&self, stage: Stage) -> impl Iterator<Item = Launch> {
        self.flux_wall().map(|wall| wall.exchange(stage, &self.tally)).into_iter().flatten()
    }

    pub fn after_step(&self, stage: Stage) -> impl Iterator<Item = Launch> {
        let coverages = self.flux_wall().map(|wall| wall.advance_coverages(stage, &self.tally));
        coverages.into_iter().chain([self.tally.combine_stages(stage.case)])
    }

    fn face_keys(&self, case: &Case) -> impl Iterator<Item = u64> {
        self.faces.iter().map(|face| (6 * case.grid.region().position(face.cell) + 2 * face.axis + face.side) as u64)
    }

    pub fn coverages(&self, case: &Case, device: &mut Device) -> Result<Coverages> {
        let Some(wall) = self.flux_wall().filter(|_| !case.adsorbed().is_empty()) else {
            return Ok(Coverages::default());
        };
        let values = device.snapshot(wall.coverages, &Vec::from_iter(0..case.adsorbed().len()))?;
        Ok(Coverages { faces: self.face_keys(case).collect(), values })
    }

    /// `stored` must hold this block's faces, and may hold others.
    pub fn restore_coverages(&self, case: &Case, stored: &Coverages, device: &mut Device) -> Result<()> {
        let Some(wall) = self.flux_wall().filter(|_| !case.adsorbed().is_empty()) else { return Ok(()) };
        let places: HashMap<u64, usize> = stored.faces.iter().copied().zip(0..).collect();
        let own: Option<Vec<usize>> = self.face_keys(case).map(|key| places.get(&key).copied()).collect();
        let own =
            own.ok_or_else(|| Error::Input("the stored state lacks the coverages of some wall faces".to_owned()))?;
        let values: Vec<Vec<f64>> =
            stored.values.iter().map(|all| own.iter().map(|&place| all[place]).collect()).collect();
        device.restore(wall.coverages, 0, &values)
    }

    pub fn faces_per_body(&self, case: &Case) -> Vec<usize> {
        let mut counts = vec![0; case.bodies.len()];
        self.faces.iter().for_each(|face| counts[face.body] += 1);
        counts
    }

    pub fn after_sweeps(&self, stage: Stage) -> Option<Launch> {
        if let Kind::GhostCell(wall) = &self.kind { Some(wall.correct(stage)) } else { None }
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

    pub fn loads(&self, case: &Case, ranks: &Ranks) -> Vec<BodyLoad> {
        self.tally.loads(case, &self.faces, ranks)
    }

    /// This block's surface in the last step: each face of the flux wall, or the ghosts within two cells of the surface.
    pub fn surface(&self, case: &Case, device: &mut Device) -> Result<Vec<SurfaceRecord>> {
        let Kind::GhostCell(wall) = &self.kind else {
            let record = |(index, face): (usize, &WallFace)| {
                let (temperature, mass) = self.tally.surface(index);
                SurfaceRecord {
                    cell: face.solid_cell(),
                    body: face.body,
                    normal: face.normal,
                    area: face.area * face.share,
                    temperature,
                    mass_flux: mass / face.share,
                }
            };
            return Ok(self.faces.iter().enumerate().map(record).collect());
        };
        let mut values = Vec::new();
        device.read_row(wall.surface, &mut values)?;
        let record = |(index, ghost): (usize, &GhostCell)| {
            let thickness = 2.0 * case.grid.size(ghost.cell);
            let spread = match case.bodies[ghost.body].shape {
                Shape::Ball { radius, dims } => {
                    (radius / (radius - ghost.depth).max(0.5 * radius)).powi(dims as i32 - 1)
                }
                _ => 1.0,
            };
            let (area, temperature, mass_flux) =
                (case.grid.volume(ghost.cell) / thickness * spread, values[index], values[values.len() / 2 + index]);
            let is_shallow = !ghost.buried && 0.0 < ghost.depth && ghost.depth <= thickness;
            is_shallow.then_some(SurfaceRecord {
                cell: ghost.cell,
                body: ghost.body,
                normal: ghost.normal,
                area,
                temperature,
                mass_flux,
            })
        };
        Ok(self.ghosts.iter().enumerate().filter_map(record).collect())
    }
}

fn fill_markers(case: &Case, block: &Block, geometry: &Geometry, buffer: Buffer, device: &mut Device) -> Result<()> {
    // Wide viscous stencils must not read past the ghosts. MFC's ghost-cell wall fixes the band at two cells.
    let band = if case.walls == Walls::Flux { case.scheme.reconstruction.radius().max(1) } else { 2 };
    let has_wide_stencils = matches!(case.scheme.viscous, Some(Gradients::Reconstructed { .. }));
    let near = if has_wide_stencils { geometry.markers.within(case.grid.layers(band), true) } else { Vec::new() };
    let mut entries: Vec<(Cell, usize, f64)> = geometry.markers.solids().iter().map(|&cell| (cell, 0, SOLID)).collect();
    entries.extend(near.into_iter().map(|cell| (cell, 0, NEAR_BODY)));
    if buffer.layout().components > 1 {
        entries.extend(
            geometry.faces.iter().enumerate().map(|(index, face)| (face.lower_cell(), 1 + face.axis, index as f64)),
        );
    }
    let row_of = |cell: Cell| (cell[2], cell[1]);
    entries.sort_by_key(|entry| row_of(entry.0));
    device.fill(buffer, |row| {
        let (start, span) = (block.global(row.start), row.start[0]..row.start[0] + row.length as i64);
        span.clone().for_each(|i| row.set(i, [0.0, -1.0, -1.0, -1.0]));
        let own = entries[entries.partition_point(|entry| row_of(entry.0) < row_of(start))..]
            .iter()
            .take_while(|entry| row_of(entry.0) == row_of(start));
        for &(cell, component, value) in own.filter(|entry| span.contains(&block.local(entry.0)[0])) {
            row.set_one(block.local(cell)[0], component, value);
        }
    })
}
