//! The flux wall's kernels. Sweeps seal its faces; these find what the surface exchanges and give it to the cells.

use std::collections::BTreeMap;

use fluxwall_kernels::Real;
use fluxwall_kernels::math::zip_with;
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::flux_wall::{Face, Limits, Offer, Side, ghost_state, wall_face_term};

use super::lists::{StencilColumns, WallColumns, index_in, per_body, wall_columns};
use super::records::{Geometry, GhostCell, WallFace};
use super::tally::Tally;
use crate::Result;
use crate::backend::{Buffer, Cell, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns, load_each};
use crate::solver::control::{self, Fault};
use crate::solver::fields::{Fields, Stage, load_primitive};
use crate::solver::update::load_conserved;

struct FaceList {
    buffer: Buffer,
    cell: Column,
    outer_cell: Column,
    outer_weight: Column,
    position: Column,
    wall: WallColumns,
    direction: Vec<Column>,
    share: Column,
    distance: Column,
}

/// The fluid cells that have wall faces.
struct CellList {
    buffer: Buffer,
    primitive: Column,
    conserved: Column,
    /// Per side (lower x, upper x, lower y, …): the index of its face, or −1.
    sides: Vec<Side<Column>>,
}

struct GhostList {
    buffer: Buffer,
    cell: Column,
    sample: StencilColumns,
    normal: Vec<Column>,
    depth_ratio: Column,
    permeable: Column,
}

pub(super) struct FluxWall {
    faces: FaceList,
    cells: CellList,
    ghosts: GhostList,
    /// Per face, the parts of its [`Offer`] that are not constants.
    offers: Buffer,
    /// Per wall cell, `Σ share/(ℓ·width)`.
    stiffness: Buffer,
    /// Per face, at the start of the step.
    pub coverages: Buffer,
}

impl FaceList {
    fn new(case: &Case, block: &Block, fields: &Fields, faces: &[WallFace], device: &mut Device) -> Result<Self> {
        let mut columns = Columns::new(faces);
        Ok(Self {
            cell: columns.add(|face| index_in(fields.primitives[0], block, face.cell)),
            outer_cell: columns.add(|face| index_in(fields.primitives[0], block, face.outer_cell())),
            outer_weight: columns.add(|face| face.outer_weight),
            position: columns.add(|face| case.grid.region().position(face.cell) as f64),
            wall: wall_columns(&mut columns, case, |face| face.body, |face| face.normal),
            direction: columns
                .add_each(case.grid.dims, |face, axis| if axis == face.axis { face.direction() } else { 0.0 }),
            share: columns.add(|face| face.share),
            distance: columns.add(|face| face.distance),
            buffer: columns.into_list("wall_faces", device)?,
        })
    }
}

impl CellList {
    fn new(case: &Case, block: &Block, fields: &Fields, faces: &[WallFace], device: &mut Device) -> Result<Self> {
        let mut by_position: BTreeMap<usize, (Cell, [f64; 6])> = BTreeMap::new();
        for (index, face) in faces.iter().enumerate() {
            let (_, sides) = by_position.entry(block.region.position(face.cell)).or_insert((face.cell, [-1.0; 6]));
            sides[2 * face.axis + face.side] = index as f64;
        }
        let cells: Vec<(Cell, [f64; 6])> = by_position.into_values().collect();
        let mut columns = Columns::new(&cells);
        let mut side = |side: usize| Side {
            face: columns.add(|(_, faces)| faces[side]),
            area_density: columns
                .add(|&(cell, _)| case.grid.face_area(cell, side / 2, side % 2) / case.grid.volume(cell)),
        };
        Ok(Self {
            sides: (0..2 * case.grid.dims).map(&mut side).collect(),
            primitive: columns.add(|&(cell, _)| index_in(fields.primitives[0], block, cell)),
            conserved: columns.add(|&(cell, _)| index_in(fields.accumulator, block, cell)),
            buffer: columns.into_list("wall_cells", device)?,
        })
    }

    fn sides(&self, record: Field) -> impl Iterator<Item = Side<Value>> {
        self.sides
            .iter()
            .map(move |side| Side { face: side.face.load(record), area_density: side.area_density.load(record) })
    }
}

impl GhostList {
    fn new(case: &Case, block: &Block, fields: &Fields, ghosts: &[GhostCell], device: &mut Device) -> Result<Self> {
        let (mut columns, index) = (Columns::new(ghosts), |cell| index_in(fields.primitives[0], block, cell));
        Ok(Self {
            cell: columns.add(|ghost| index(ghost.cell)),
            sample: StencilColumns::new(
                &mut columns,
                1 << case.grid.dims,
                index,
                |ghost| Some(&ghost.sample),
                |ghost| ghost.sample[0].0,
            ),
            normal: columns.add_each(case.grid.dims, |ghost, axis| ghost.normal[axis]),
            depth_ratio: columns.add(|ghost| ghost.depth_ratio),
            permeable: per_body(
                &mut columns,
                case,
                |ghost| ghost.body,
                |body| (body.wall.reacts() || body.wall.blow_speed > 0.0).into(),
            ),
            buffer: columns.into_list("ghosts", device)?,
        })
    }
}

impl FluxWall {
    pub fn new(case: &Case, block: &Block, fields: &Fields, geometry: &Geometry, device: &mut Device) -> Result<Self> {
        let cells = CellList::new(case, block, fields, &geometry.faces, device)?;
        let reactions = case.chemistry.surface.as_ref().map_or(0, |surface| surface.reactions.len());
        let offer_len = Offer::<f64>::count(reactions, case.model.mass_count(), case.grid.dims);
        Ok(Self {
            faces: FaceList::new(case, block, fields, &geometry.faces, device)?,
            ghosts: GhostList::new(case, block, fields, &geometry.ghosts, device)?,
            offers: device.allocate("offers", Layout::list(geometry.faces.len(), offer_len))?,
            stiffness: device.allocate("stiffness", Layout::list(cells.buffer.layout().interior().count(), 1))?,
            coverages: device.table("coverages", Layout::list(geometry.faces.len(), case.adsorbed().len()), |_| {
                case.adsorbed().iter().map(|species| species.first_coverage)
            })?,
            cells,
        })
    }

    /// Runs once: how strongly each wall cell is coupled to the wall, per unit diffusivity.
    pub fn setup(&self) -> Launch {
        Launch::map("flux_wall_setup", self.cells.buffer.layout().interior(), |binder| {
            let (record, faces) = (binder.at(self.cells.buffer), binder.indexed(self.faces.buffer, 0));
            let term = |side: Side<Value>| {
                let face = faces.indexed(side.face);
                let own_weight = Value::from(1.0) - self.faces.outer_weight.load(face);
                wall_face_term(side, own_weight * self.faces.share.load(face) / self.faces.distance.load(face))
            };
            binder.at(self.stiffness).store(0, self.cells.sides(record).map(term).sum());
        })
    }

    /// After a step, gives the surface what the gas did not get, so that elements are conserved.
    pub fn advance_coverages(&self, stage: Stage, tally: &Tally) -> Launch {
        Launch::map("coverages", self.coverages.layout().interior(), |binder| {
            let (coverages, gains) = (binder.at(self.coverages), tally.coverage_gains(binder, stage.case));
            let time =
                binder.at(stage.fields.control).load(control::DT) / self.faces.share.load(binder.at(self.faces.buffer));
            coverages.store_all(zip_with(&coverages.load_all(0..gains.len()), &gains, |old, gain| old + time * gain));
        })
    }

    /// Gives the solid cells that reconstruction reads their primitive variables.
    pub fn fill_ghosts(&self, stage: Stage) -> Launch {
        let (list, model) = (&self.ghosts, &stage.case.model);
        Launch::map("flux_wall_ghosts", list.buffer.layout().interior(), |binder| {
            let (record, fluid) = (binder.at(list.buffer), binder.indexed(stage.primitive, 0));
            let sample: Vec<Value> =
                (0..model.primitive_count()).map(|variable| list.sample.sample(record, fluid, variable)).collect();
            let state = ghost_state(
                model.primitive_from(&sample),
                &load_each(&list.normal, record),
                list.depth_ratio.load(record),
                list.permeable.load(record),
            );
            binder.indexed(stage.primitive, 0).indexed(list.cell.load(record)).store_all(state.flat());
        })
    }

    /// Solves the surface from the stage's own state, then limits and applies what it offers.
    pub fn exchange(&self, stage: Stage, tally: &Tally) -> [Launch; 2] {
        let mut columns = None;
        let solve = Launch::map("surface_solve", self.faces.buffer.layout().interior(), |binder| {
            let (list, record, offers) = (&self.faces, binder.at(self.faces.buffer), binder.at(self.offers));
            let wall = list.wall.load(binder, stage, record);
            let face = Face {
                wall,
                direction: load_each(&list.direction, record),
                share: list.share.load(record),
                distance: list.distance.load(record),
            };
            let fluid = binder.indexed(stage.primitive, 0);
            let [own, outer] =
                [list.cell, list.outer_cell].map(|cell| load_primitive(stage.case, fluid.indexed(cell.load(record))));
            let state = stage.case.model.between(&own, &outer, list.outer_weight.load(record));
            let coverages = binder.at(self.coverages).load_all(0..stage.case.adsorbed().len());
            let offer = face.offer(
                stage.case.wall_physics(),
                &state,
                &coverages,
                binder.at(stage.fields.control).load(control::DT),
            );
            if stage.case.chemistry.surface.is_some() {
                let code = offer.unsettled.above(0.0).select(Fault::Surface.code(), Fault::NONE);
                Fault::report(binder, stage, list.position.load(record), code);
            }
            let mut stored = 0;
            columns = Some(offer.map(|value| {
                value.known().map(Column::Constant).unwrap_or_else(|| {
                    offers.store(stored, value);
                    stored += 1;
                    Column::Stored(stored - 1)
                })
            }));
        });
        [solve, self.prepare(stage, tally, &columns.expect("set while tracing"))]
    }

    /// Finds each wall cell's positivity factors, and adds the limited exchange to the cell.
    fn prepare(&self, stage: Stage, tally: &Tally, offer: &Offer<Column>) -> Launch {
        let (case, list, physics) = (stage.case, &self.cells, stage.case.wall_physics());
        Launch::map("flux_wall_prepare", list.buffer.layout().interior(), |binder| {
            let (record, tallies) = (binder.at(list.buffer), tally.of_stage(binder, stage.index));
            // Reading the offers twice, for the limits and for the exchange, keeps them from filling the registers.
            let [first_reading, second_reading] = [(); 2].map(|()| binder.indexed(self.offers, 0));
            let read = |offers: Field, side: Side<Value>| offer.map(|column| column.load(offers.indexed(side.face)));
            let faces: Vec<_> = list.sides(record).map(|side| (side, read(first_reading, side))).collect();
            let state = load_primitive(case, binder.indexed(stage.primitive, 0).indexed(list.primitive.load(record)));
            let limits = Limits::new(
                physics,
                &state,
                &faces,
                binder.at(self.stiffness).load(0),
                binder.at(stage.fields.control).load(control::DT),
            );

            let mut rates = vec![Value::from(0.0); case.model.conserved_count()];
            for (index, side) in list.sides(record).enumerate() {
                let (axis, direction, count) = (index / 2, 1.0 - 2.0 * (index % 2) as f64, rates.len());
                let found =
                    Value::when(side.face.at_least(0.0), &vec![0.0.into(); count + 2 + case.adsorbed().len()], || {
                        let offer = read(second_reading, side);
                        let covering = physics
                            .surface
                            .zip(case.model.gas())
                            .map(|(own, gas)| own.coverage_rates(gas, &limits.progress(&offer)));
                        let extras = vec![offer.excess_pressure, offer.temperature];
                        [limits.apply(physics, &offer).flat(), extras, covering.unwrap_or_default()].concat()
                    });
                let (mut given, excess_pressure) = (case.model.conserved_from(&found), found[count]);
                given.momentum[axis] += excess_pressure * direction;
                rates = zip_with(&rates, &given.flat(), |rate, given| rate + wall_face_term(side, given));
                given.momentum[axis] += state.pressure * direction;
                Tally::store(tallies.indexed(side.face), &given, state.pressure + excess_pressure, &found[count + 1..]);
            }
            let (accumulator, dt) = (
                binder.indexed(stage.fields.accumulator, 0).indexed(list.conserved.load(record)),
                stage.scalars(binder).load(control::STAGE_DT),
            );
            accumulator
                .store_all(zip_with(&load_conserved(case, accumulator).flat(), &rates, |old, rate| old + dt * rate));
        })
    }
}
