//! The ghost-cell wall's kernel. It runs after a stage's sweeps, from the primitive variables that they read.

mod moving;
mod records;

use fluxwall_kernels::Real;
use fluxwall_kernels::trace::Value;
use fluxwall_kernels::wall::ghost_cell::{Ghost, Probes};
pub(super) use moving::MovingGhosts;
use records::GhostCell;
pub(in crate::solver) use records::Ghosts;

use super::SurfaceRecord;
use super::lists::{StencilColumns, WallColumns, index_in, per_body, wall_columns};
use super::tally::Tally;
use crate::Result;
use crate::backend::{Buffer, Device, Launch, Layout};
use crate::case::{Case, GhostCellOptions};
use crate::geometry::{Body, Shape, displaced};
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns, load_each};
use crate::solver::control::Fault;
use crate::solver::fields::{Fields, Stage, conduction_offset_component, temperature_component};

pub(super) struct GhostCellWall {
    buffer: Buffer,
    primitive: Column,
    conserved: Column,
    position: Column,
    wall: WallColumns,
    depth: Column,
    curvature: Column,
    motion: Vec<Column>,
    image: StencilColumns,
    probes: Option<Probing>,
    neighbours: StencilColumns,
    /// Per ghost, its surface's temperature and mass rate.
    surface: Buffer,
    ghosts: Vec<GhostCell>,
}

struct Probing {
    stencils: [StencilColumns; 2],
    usable: Column,
    depth: Column,
}

impl GhostCellWall {
    pub fn fixed(
        case: &Case,
        block: &Block,
        fields: &Fields,
        ghosts: Ghosts,
        device: &mut Device,
    ) -> Result<(Self, Tally)> {
        ghosts.fill_markers(case, block, &[], fields.markers.expect("there are bodies"), device)?;
        let tally =
            Tally::new(case, ghosts.faces.iter().map(|face| face.piece.clone()).collect(), ghosts.faces.len(), device)?;
        Ok((Self::new((case, block, fields), (ghosts.ghosts, ghosts.options), None, device)?, tally))
    }

    /// With `earlier`, it takes over that wall's arrays, and must have as many `ghosts`.
    fn new(
        (case, block, fields): (&Case, &Block, &Fields),
        (ghosts, options): (Vec<GhostCell>, GhostCellOptions),
        earlier: Option<&Self>,
        device: &mut Device,
    ) -> Result<Self> {
        let (mut columns, dims) = (Columns::new(&ghosts), case.grid.dims as u32);
        let (index, own) = (|cell| index_in(fields.primitives[0], block, cell), |ghost: &GhostCell| ghost.sample[0].0);
        let mut wall = wall_columns(&mut columns, case, |ghost| ghost.body, |ghost| ghost.normal);
        if case.chemistry.surface.is_some() {
            let is_on_surface = |ghost: &GhostCell| f64::from(!ghost.buried && ghost.depth > 0.0);
            wall.wall.reacts =
                columns.add(|ghost| case.bodies[ghost.body].wall.mechanism as f64 * is_on_surface(ghost));
        }
        let curvature = |body: &Body| match body.shape {
            Shape::Ball { radius, .. } if options.cloud_weights && body.wall.slips => {
                if body.is_inside_out() {
                    -1.0 / radius
                } else {
                    1.0 / radius
                }
            }
            _ => 0.0,
        };
        let probes =
            (options.second_order_velocity && !case.bodies.iter().all(|body| body.wall.slips)).then(|| Probing {
                stencils: [0, 1].map(|probe| {
                    StencilColumns::new(&mut columns, 3usize.pow(dims), index, |ghost| ghost.probes.get(probe), own)
                }),
                usable: columns.add(|ghost| ghost.probes.len() as f64),
                depth: columns.add(|ghost| ghost.depth_ratio),
            });
        let (image_nodes, neighbours) = (
            (2 + usize::from(options.cloud_weights)).pow(dims),
            conduction_offset_component(case).map_or(0, |_| 2 * case.grid.dims),
        );
        Ok(Self {
            primitive: columns.add(|ghost| index(ghost.cell)),
            conserved: columns.add(|ghost| index_in(fields.accumulator, block, ghost.cell)),
            position: columns.add(|ghost| case.grid.region().position(ghost.cell) as f64),
            wall,
            depth: columns.add(|ghost| ghost.depth),
            curvature: per_body(&mut columns, case, |ghost| ghost.body, curvature),
            image: StencilColumns::new(&mut columns, image_nodes, index, |ghost| Some(&ghost.sample), own),
            probes,
            neighbours: StencilColumns::new(&mut columns, neighbours, index, |ghost| Some(&ghost.neighbours), own),
            motion: match case.motion {
                Some(_) => columns.add_vectors(case.grid.dims, |ghost| ghost.motion),
                None => vec![Column::Constant(0.0); case.grid.dims],
            },
            buffer: match earlier {
                Some(earlier) => columns.overwrite(earlier.buffer, device).map(|()| earlier.buffer)?,
                None => columns.into_list("ghosts", device)?,
            },
            surface: earlier.map_or_else(
                || device.allocate("ghost_surface", Layout::list(ghosts.len(), 2)),
                |own| Ok(own.surface),
            )?,
            ghosts,
        })
    }

    /// Of the first `count` ghosts, those within two cells of the surface, each standing for its share of the area.
    pub fn surface(&self, case: &Case, count: usize, device: &mut Device) -> Result<Vec<SurfaceRecord>> {
        let mut values = Vec::new();
        device.read_row(self.surface, &mut values)?;
        let record = |(index, ghost): (usize, &GhostCell)| {
            let thickness = 2.0 * case.grid.size(ghost.cell);
            let spread = match case.bodies[ghost.body].shape {
                Shape::Ball { radius, dims } => {
                    (radius / (radius - ghost.depth).max(0.5 * radius)).powi(dims as i32 - 1)
                }
                _ => 1.0,
            };
            (!ghost.buried && 0.0 < ghost.depth && ghost.depth <= thickness).then(|| SurfaceRecord {
                cell: ghost.cell,
                body: ghost.body,
                position: displaced(case.grid.centre(ghost.cell), ghost.depth, ghost.normal),
                normal: ghost.normal,
                area: case.grid.volume(ghost.cell) / thickness * spread,
                temperature: values[index],
                mass_flux: values[values.len() / 2 + index],
                ..Default::default()
            })
        };
        Ok(self.ghosts.iter().take(count).enumerate().filter_map(record).collect())
    }

    pub fn correct(&self, stage: Stage) -> Launch {
        let (case, model) = (stage.case, &stage.case.model);
        Launch::map("ghost_cells", self.buffer.layout().interior(), |binder| {
            let (record, fluid) = (binder.at(self.buffer), binder.indexed(stage.primitive, 0));
            let image: Vec<Value> =
                (0..model.primitive_count()).map(|variable| self.image.sample(record, fluid, variable)).collect();
            let velocity = |stencil: &StencilColumns| {
                (0..model.dims).map(|axis| stencil.sample(record, fluid, model.density_count() + axis)).collect()
            };
            let probes = |probing: &Probing| Probes {
                velocities: probing.stencils.each_ref().map(velocity),
                usable: probing.usable.load(record),
                depth: probing.depth.load(record),
            };
            let neighbour = |(index, ratio): &(Column, Column)| {
                Some((fluid.indexed(index.load(record)).load(temperature_component(case)?), ratio.load(record)))
            };
            let ghost = Ghost {
                wall: self.wall.load(binder, stage, record),
                depth: self.depth.load(record),
                image: model.primitive_from(&image),
                motion: load_each(&self.motion, record),
                probes: self.probes.as_ref().map(probes),
                curvature: self.curvature.load(record),
                neighbours: self.neighbours.0.iter().filter_map(neighbour).collect(),
            };
            let state = ghost.state(case.wall_physics());
            binder
                .indexed(stage.fields.accumulator, 0)
                .indexed(self.conserved.load(record))
                .store_all(state.conserved.flat());
            if let Some(component) = conduction_offset_component(case) {
                binder
                    .indexed(stage.primitive, 0)
                    .indexed(self.primitive.load(record))
                    .store(component, state.conduction_offset);
            }
            if model.has_temperature() {
                binder.at(self.surface).store_all([state.temperature, state.mass_rate]);
            }
            if case.chemistry.surface.is_some() {
                let code = state.unsettled.above(0.0).select(Fault::Surface.code(), Fault::NONE);
                Fault::report(binder, stage, self.position.load(record), code);
            }
        })
    }
}
