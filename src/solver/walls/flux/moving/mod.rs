//! The flux wall where bodies move. Once in each step the device cuts the cells anew, for the poses halfway through it,
//! and fills the very lists that the stages' kernels read for fixed bodies.

mod axes;
mod census;
mod cuts;
mod lattices;
mod lists;
mod scene;
mod tables;
mod totals;
mod volumes;

use axes::Tiling;
use census::{CLASSES, Census};
use fluxwall_kernels::Real;
use fluxwall_kernels::math::{TINY, zip_with};
use fluxwall_kernels::trace::Value;
use lists::Sources;
use scene::Scene;
use tables::{Table, Workshop};
use totals::Totals;

use super::FluxWall;
use crate::Result;
use crate::backend::{Buffer, Device, Launch};
use crate::case::Case;
use crate::geometry::Vector;
use crate::parallel::{Block, Ranks};
use crate::solver::Pose;
use crate::solver::columns::{Column, load_each};
use crate::solver::fields::{Fields, SOLID, Stage, volume_component};
use crate::solver::walls::lists::with_room;
use crate::solver::walls::tally::{BodyLoad, Piece, SurfaceRecord, Tally};

/// How many layers outside the block cells are listed. The halo is as deep.
pub(in crate::solver) const LISTED: usize = 4;

/// All that has room for a certain number of cells.
struct Lists {
    room: [usize; CLASSES],
    sources: Sources,
    wall: FluxWall,
    totals: Totals,
    /// Per listed cell, its index in the accumulator if it is one of the block's solid cells, and otherwise −1.
    solids: Table<Column>,
    /// What fills them, for each array of primitive variables.
    launches: Vec<Vec<Launch>>,
    arrays: Vec<Buffer>,
}

pub(in crate::solver) struct MovingWall {
    scene: Scene,
    census: Census,
    lists: Lists,
}

impl Lists {
    fn new(mut shop: Workshop) -> Result<(Self, Tally)> {
        let sources = Sources::new(&mut shop)?;
        let (wall, totals) = (sources.wall(&mut shop)?, Totals::new(&mut shop, &sources.cuts)?);
        let solids = shop.table("flux_wall_solids", shop.room[2], |_, cells, out| {
            let (own, spot) = (cells.own, cells.spot(cells.own));
            let index = spot
                .depth()
                .at_most(0.0)
                .and(cells.is_listed(own))
                .select(spot.index(|axis| axis.accumulator, None), -1.0);
            out.put(cells.is_fluid(own).select(-1.0, index))
        })?;
        let Workshop { case, room, launches, mut arrays, device, .. } = shop;
        let tally = Tally::on_device(case, room[0], device)?;
        arrays.extend(tally.arrays());
        Ok((Self { room, sources, wall, totals, solids, launches, arrays }, tally))
    }
}

impl MovingWall {
    /// `cut_cells` is a guess, for a device that cannot count them.
    pub fn new(
        case: &Case,
        block: &Block,
        fields: &Fields,
        cut_cells: usize,
        device: &mut Device,
    ) -> Result<(Self, Tally)> {
        let (tiling, poses) = (Tiling::new(case, block, fields), Pose::all_first(case));
        let poses: Vec<&Pose> = poses.iter().collect();
        let (mut scene, census) =
            (Scene::new(case, block, tiling, &poses, device)?, Census::new(case, block, fields, tiling, device)?);
        scene.place(case, &poses, device)?;
        let mut launches = Vec::from(census.survey(case, fields, &scene));
        launches.push(census.first_volumes(case, fields.primitives[0]));
        launches.extend(census.count(case, fields, &scene, fields.primitives[0]));
        let program = device.prepare(vec![launches])?[0];
        device.run(program)?;
        let counts =
            if device.is_dry() { [2, 5, 6].map(|halves| halves * cut_cells / 2) } else { census.counts(device)? };
        let (lists, tally) =
            Lists::new(Workshop::new((case, fields), (&scene, &census), counts.map(with_room), device)?)?;
        Ok((Self { scene, census, lists }, tally))
    }

    pub(in crate::solver::walls) fn wall(&self) -> &FluxWall {
        &self.lists.wall
    }

    fn relist(&mut self, case: &Case, fields: &Fields, room: [usize; CLASSES], device: &mut Device) -> Result<Tally> {
        self.lists.arrays.drain(..).for_each(|buffer| device.release(buffer));
        let tally;
        (self.lists, tally) = Lists::new(Workshop::new((case, fields), (&self.scene, &self.census), room, device)?)?;
        Ok(tally)
    }

    /// Sends a step's poses. It gives a new tally if arrays have moved, and the kernels must then be traced again.
    pub fn place(
        &mut self,
        case: &Case,
        fields: &Fields,
        poses: &[&Pose],
        device: &mut Device,
    ) -> Result<Option<Tally>> {
        self.scene.place(case, poses, device)?.then(|| self.relist(case, fields, self.lists.room, device)).transpose()
    }

    /// Likewise after [`MovingWall::count`], if the cells have outgrown their lists.
    pub fn make_room(&mut self, case: &Case, fields: &Fields, device: &mut Device) -> Result<Option<Tally>> {
        let (counts, room) = (self.census.counts(device)?, self.lists.room);
        let outgrows = (0..CLASSES).any(|class| counts[class] >= room[class]);
        let room = std::array::from_fn(|class| with_room(counts[class]).max(room[class]));
        outgrows.then(|| self.relist(case, fields, room, device)).transpose()
    }

    /// At the start of a run, the volumes that the first poses leave.
    pub fn first_volumes(&self, stage: Stage) -> Launch {
        self.census.first_volumes(stage.case, stage.primitive)
    }

    /// Between steps, the volumes alone tell which cells are solid.
    pub fn mark_solids(stage: Stage) -> Launch {
        let (fields, component) = (stage.fields, volume_component(stage.case).expect("it moves"));
        Launch::map("flux_wall_mark_solids", stage.block.interior(), |binder| {
            let volume = binder.at(fields.primitives[0]).load(component);
            binder.at(fields.markers.expect("there are bodies")).store(0, volume.above(0.0).select(0.0, SOLID));
            fields.primitives[1..].iter().for_each(|&other| binder.at(other).store(component, volume));
        })
    }

    /// Marks the cells for a step, and counts those that must be listed.
    pub fn count(&self, stage: Stage) -> Vec<Launch> {
        let survey = self.census.survey(stage.case, stage.fields, &self.scene);
        survey.into_iter().chain(self.census.count(stage.case, stage.fields, &self.scene, stage.primitive)).collect()
    }

    /// Fills the lists, before a step's first stage.
    pub fn fill_lists(&self, stage: Stage) -> Vec<Launch> {
        let parity = stage.fields.primitives.iter().position(|&own| own == stage.primitive).expect("it is one of them");
        self.lists.launches[parity].iter().cloned().chain([self.lists.wall.setup()]).collect()
    }

    /// Gives each solid cell beside the fluid the state on the wall there, with which it starts once it is uncovered.
    pub fn extend(&self, stage: Stage) -> Launch {
        let (Lists { sources, wall, solids, .. }, model) = (&self.lists, &stage.case.model);
        Launch::map("flux_wall_extend", solids.buffer.layout().interior(), |binder| {
            let (cell, own) = (solids.columns.load(binder.at(solids.buffer)), binder.at(sources.stocks.buffer));
            let (stocks, patches, count) =
                (sources.stocks.bind(binder), binder.indexed(wall.surface.buffer, 0), model.primitive_count());
            let sums =
                load_each(&stocks.columns.links, own).into_iter().fold(vec![0.0.into(); count + 1], |sums, other| {
                    let weight = cell.at_least(0.0).select(stocks.get(other, |stocks| stocks.aim), 0.0);
                    let other = weight.above(0.0).select(other, 0.0);
                    Value::when(weight.above(0.0), &sums, || {
                        let state = wall
                            .slopes
                            .of(binder, stage, other)
                            .sample(model, &load_each(&wall.surface.to_wall, patches.indexed(other)));
                        zip_with(&sums, &[state.flat(), vec![1.0.into()]].concat(), |sum, value| sum + weight * value)
                    })
                });
            let state = Value::when(sums[count].above(0.0), &vec![0.0.into(); model.conserved_count()], || {
                let mean: Vec<Value> = sums[..count].iter().map(|&sum| sum * sums[count].max(TINY).recip()).collect();
                model.conserved(&model.primitive_from(&mean)).flat()
            });
            binder
                .indexed(stage.fields.accumulator, 0)
                .indexed(sums[count].above(0.0).select(cell, -1.0))
                .store_all(state);
        })
    }

    pub fn sum_loads(&self, case: &Case, tally: &Tally) -> Launch {
        self.lists.totals.launch(case, (&self.scene, &self.census), &self.lists.sources.cuts, tally)
    }

    pub fn loads(&mut self, case: &Case, ranks: &Ranks, device: &mut Device) -> Result<Vec<BodyLoad>> {
        self.lists.totals.loads(case, &self.scene, ranks, device)
    }

    /// The block's patches in the last step, each with the centroid of its cell's fluid.
    pub fn surface(&self, case: &Case, tally: &mut Tally, device: &mut Device) -> Result<Vec<(SurfaceRecord, Vector)>> {
        let Lists { sources: Sources { cuts, .. }, wall, totals, .. } = &self.lists;
        let mut copy = |buffer: Buffer| device.snapshot(buffer, &Vec::from_iter(0..buffer.layout().components));
        let (geometry, patches, owners) = (copy(cuts.buffer)?, copy(wall.surface.buffer)?, copy(totals.owners.buffer)?);
        tally.download(device)?;
        let record = |index: usize| {
            let vector = |columns: &[Column]| {
                std::array::from_fn(|a| columns.get(a).map_or(0.0, |own| own.read(&geometry, index)))
            };
            let piece = Piece {
                body: owners[0][index] as usize,
                cell: case.grid.region().cell_at(wall.surface.position.read(&patches, index) as usize),
                position: vector(&cuts.columns.position),
                area: cuts.columns.area.read(&geometry, index),
                share: 1.0,
                facing: vector(&cuts.columns.normal),
                arm: vector(&cuts.columns.arm),
            };
            (tally.record(index, &piece, vector(&cuts.columns.motion)), vector(&cuts.columns.centroid))
        };
        let is_own = |index: &usize| owners[0][*index] >= 0.0 && cuts.columns.area.read(&geometry, *index) > 0.0;
        Ok((0..self.lists.room[0]).filter(is_own).map(record).collect())
    }
}
