//! Marks every cell from the walls' level on its corners, and numbers those that the wall's kernels work on.
//!
//! The numbers come from running sums, so they need no atomic operation. Cut cells come first, then the band's whole
//! cells, then the solid ones beside them; within each class, tile by tile.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{dot, round, sum};
use fluxwall_kernels::trace::{Field, Value};

use super::axes::{AxisRows, Spot, TILE, Tiling};
use super::scene::Scene;
use super::{LISTED, cuts};
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout, Region};
use crate::case::Case;
use crate::geometry::cut::SNAP;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns};
use crate::solver::fields::{CUT, Fields, IN_BAND, NEAR_BODY, SOLID, volume_component};

pub(super) const CLASSES: usize = 3;
/// Where `places` holds a cell's number, it holds this much more.
pub(super) const FIRST_PLACE: f64 = 2.0;
/// The band holds all cells within so many widths of a wall, even of a sharp corner that cuts none just now. So a cell
/// that leaves it always has a neighbour in it, to which it can hand its surplus volume.
const CLOSE: f64 = 1.5;
/// How many counts one thread adds up.
const FAN: usize = 16;

/// The first cell of each row of a tile along x.
struct Segments {
    buffer: Buffer,
    wide: Column,
    row: Column,
    slot: Column,
    /// The slots of one class.
    class_slots: Column,
}

pub(super) struct Census {
    pub tiling: Tiling,
    pub axes: Vec<AxisRows>,
    /// On each cell's lowest corner.
    pub levels: Buffer,
    /// At first each cell's kind: 1 if it is cut, ½ if it is whole but [`CLOSE`], 0 if whole, and −1 if solid. A listed
    /// cell's number then replaces it.
    pub places: Buffer,
    /// From 1; zero if the cell is not listed.
    classes: Buffer,
    segments: Segments,
    /// For each class and slot, then for groups of those, and so on: the count, and the sum of the earlier ones in its group.
    tiers: Vec<[Buffer; 2]>,
    numbers: Buffer,
    /// Where each class ends.
    pub ends: Buffer,
}

/// 0, 1, 2…
pub(super) fn numbers(count: usize, device: &mut Device) -> Result<Buffer> {
    device.list("numbers", count, vec![(0..count).map(|number| number as f64).collect()])
}

/// The whole part of a whole number over another.
pub(super) fn quotient(number: Value, divisor: usize) -> Value {
    round((number + 0.5) / divisor as f64 - 0.5)
}

/// The value some cells away.
fn away(field: Field) -> impl Fn([i32; 3]) -> Value {
    move |steps| (0..3).fold(field, |field, axis| field.shifted(axis, steps[axis])).load(0)
}

impl Census {
    pub fn new(case: &Case, block: &Block, fields: &Fields, tiling: Tiling, device: &mut Device) -> Result<Self> {
        let firsts = Vec::from_iter(0..tiling.counts()[0]);
        let (mut columns, start) = (Columns::new(&firsts), tiling.layout.stored().start[0]);
        let (mut tiers, mut count) = (Vec::new(), CLASSES * tiling.slots() + 1);
        while count > 1 {
            let layout = Layout::list(count.next_multiple_of(FAN), 1);
            tiers.push([device.allocate("counts", layout)?, device.allocate("running_sums", layout)?]);
            count = count.div_ceil(FAN);
        }
        let first = |tile: &usize| start + (tile * TILE) as i64;
        Ok(Self {
            axes: (0..tiling.dims)
                .map(|a| AxisRows::new(case, block, fields, tiling, a, device))
                .collect::<Result<_>>()?,
            levels: device.allocate("levels", tiling.layout)?,
            classes: device.allocate("classes", tiling.layout)?,
            places: device.allocate("places", tiling.layout)?,
            segments: Segments {
                wide: columns.add(|tile| tiling.layout.index([first(tile), 0, 0]) as f64),
                row: columns.add(|tile| first(tile) as f64),
                slot: columns.add(|tile| (tile * tiling.rows()) as f64),
                class_slots: columns.add(|_| tiling.slots() as f64),
                buffer: columns.into_list("segments", device)?,
            },
            numbers: numbers(tiers[0][0].layout().interior().count() / FAN, device)?,
            ends: device.allocate("class_ends", Layout::scalars(CLASSES))?,
            tiers,
            tiling,
        })
    }

    fn grown(&self, layers: usize) -> Region {
        self.tiling.layout.interior().grown(std::array::from_fn(|a| if a < self.tiling.dims { layers } else { 0 }))
    }

    /// The levels, and the cells' kinds.
    pub fn survey(&self, case: &Case, fields: &Fields, scene: &Scene) -> [Launch; 2] {
        let levels = Launch::map("flux_wall_levels", self.grown(fields.halo() + 3), |binder| {
            let (spot, sight) = (Spot::here(binder, &self.axes), scene.bind(binder, case));
            let (point, widths) = (spot.each(|axis| axis.corner), spot.each(|axis| axis.corner_width));
            let wall = sight.nearest(spot.sum(|axis| axis.tile), &point, &widths);
            // Between corners, a level that is linear lies h²κ/12 above the true one on average.
            let curvature = scene.columns.curvature.load(sight.bodies.indexed(wall.body));
            let sag = (dot(&widths, &widths) * curvature / (12 * widths.len()) as f64)
                .clamp(widths[0] * -0.1, widths[0] * 0.1);
            let level = wall.level.below(dot(&widths, &widths).sqrt() * 1.5).select(wall.level - sag, wall.level);
            binder.at(self.levels).store(0, level.abs().above(widths[0] * SNAP).select(level, 0.0));
        });
        let kinds = Launch::map("flux_wall_kinds", self.grown(fields.halo() + 2), |binder| {
            let corners = cuts::corners(self.tiling.dims, [0; 3], &away(binder.at(self.levels)));
            let [least, most] =
                [Value::min, Value::max].map(|pick| corners.iter().copied().reduce(pick).expect("corners"));
            let widths = Spot::here(binder, &self.axes).each(|axis| axis.corner_width);
            let is_close = (sum(&corners) / corners.len() as f64)
                .square()
                .below(dot(&widths, &widths) * (CLOSE * CLOSE / widths.len() as f64));
            binder
                .at(self.places)
                .store(0, least.above(0.0).select(is_close.select(0.5, 0.0), most.above(0.0).select(1.0, -1.0)));
        });
        [levels, kinds]
    }

    /// Gives each cell the share of fluid that the levels leave it.
    pub fn first_volumes(&self, case: &Case, primitive: Buffer) -> Launch {
        Launch::map("flux_wall_first_volumes", self.grown(LISTED), |binder| {
            let (spot, kind, levels) =
                (Spot::here(binder, &self.axes), binder.at(self.places).load(0), binder.at(self.levels));
            let share = Value::when(kind.at_least(1.0), &[kind.min(0.0) + 1.0], || {
                vec![cuts::Sizes::new(case, &spot).share(&spot, &away(levels))]
            });
            binder.at(primitive).store(volume_component(case).expect("it moves"), share[0]);
        })
    }

    /// A cell whose volume is not yet that of its kind is listed too, until it has passed the difference on.
    fn mark(&self, case: &Case, fields: &Fields, scene: &Scene, primitive: Buffer) -> Launch {
        Launch::map("flux_wall_marks", self.grown(fields.halo()), |binder| {
            let (spot, kinds, dims) = (Spot::here(binder, &self.axes), binder.at(self.places), self.tiling.dims);
            let steps =
                |field: Field| (0..2 * dims).map(move |side| field.shifted(side / 2, 2 * (side % 2) as i32 - 1));
            let most = |fields: Vec<Field>| fields.iter().map(|field| field.load(0)).reduce(Value::max).expect("cells");
            let (kind, beside) = (kinds.load(0), most(steps(kinds).collect()));
            let (is_cut, next) = (kind.at_least(1.0), beside.max(kind * 2.0).at_least(1.0));
            let near = most(steps(kinds).flat_map(steps).collect()).max(beside.max(kind) * 2.0).at_least(1.0);
            let widths = spot.each(|axis| axis.corner_width);
            let in_sight = binder.at(self.levels).load(0).below(dot(&widths, &widths).sqrt() * (scene.sight - 0.5));
            let beyond_band =
                if case.scheme.has_wide_viscous_stencils() { in_sight.select(NEAR_BODY, 0.0) } else { 0.0.into() };
            let of_whole = next.select(IN_BAND, near.select(NEAR_BODY, beyond_band));
            binder
                .at(fields.markers.expect("there are bodies"))
                .store(0, is_cut.select(CUT, kind.below(0.0).select(SOLID, of_whole)));

            let volume = binder.at(primitive).load(volume_component(case).expect("it moves"));
            let lags =
                spot.sum(|axis| axis.beyond[1]).above(0.0).select(0.0, (volume - kind.min(0.0) - 1.0).abs()).above(0.0);
            let class = kind
                .below(0.0)
                .select(next.select(3.0, lags.select(3.0, 0.0)), near.select(2.0, lags.select(2.0, 0.0)));
            binder
                .at(self.classes)
                .store(0, spot.depth().at_most(LISTED as f64).select(is_cut.select(1.0, class), 0.0));
        })
    }

    /// A kernel for each row of each tile. It gets the row's cells' indices in the wide arrays, the first
    /// one's indices in the block, and its slot in each class.
    fn per_segment(&self, name: &str, body: impl FnOnce(&mut Binder, Vec<Value>, Vec<Value>, Vec<Value>)) -> Launch {
        Launch::map(name, self.grown(LISTED).along(0, self.segments.buffer.layout().interior().span(0)), |binder| {
            let (own, record, rest) =
                (&self.segments, binder.at(self.segments.buffer), Spot::here(binder, &self.axes[1..]));
            let (first, slot) = (
                own.wide.load(record) + rest.sum(|axis| axis.wide.part),
                own.slot.load(record) + rest.sum(|axis| axis.slot),
            );
            let slots = (0..CLASSES).map(|class| slot + own.class_slots.load(record) * class as f64).collect();
            let rows = [vec![own.row.load(record)], rest.each(|axis| axis.row)].concat();
            body(binder, (0..TILE).map(|i| first + i as f64).collect(), rows, slots);
        })
    }

    /// Marks the cells, and counts each class.
    pub fn count(&self, case: &Case, fields: &Fields, scene: &Scene, primitive: Buffer) -> Vec<Launch> {
        let count = self.per_segment("flux_wall_count", |binder, cells, _, slots| {
            let (classes, counts) = (binder.indexed(self.classes, 0), binder.indexed(self.tiers[0][0], 0));
            for (class, slot) in slots.into_iter().enumerate() {
                let members: Vec<Value> =
                    cells.iter().map(|&cell| is_of(classes.indexed(cell).load(0), class)).collect();
                counts.indexed(slot).store(0, sum(&members));
            }
        });
        let ends = Launch::map("flux_wall_class_ends", Region::whole([1; 3]), |binder| {
            let (slots, before) =
                (self.segments.class_slots.load(binder.at(self.segments.buffer)), self.before(binder));
            binder.at(self.ends).store_all((1..=CLASSES).map(|class| before(slots * class as f64)));
        });
        let sums = (0..self.tiers.len()).map(|tier| self.add_up(tier));
        [self.mark(case, fields, scene, primitive), count].into_iter().chain(sums).chain([ends]).collect()
    }

    /// Where each class ends, once the work started so far is done.
    pub fn counts(&self, device: &mut Device) -> Result<[usize; CLASSES]> {
        let mut ends = Vec::new();
        device.read_row(self.ends, &mut ends).map(|()| std::array::from_fn(|class| ends[class] as usize))
    }

    fn add_up(&self, tier: usize) -> Launch {
        let groups = Region::whole([self.tiers[tier][0].layout().interior().count() / FAN, 1, 1]);
        Launch::map("flux_wall_running_sums", groups, |binder| {
            let (first, [counts, sums]) =
                (binder.at(self.numbers).load(0) * FAN as f64, self.tiers[tier].map(|own| binder.indexed(own, 0)));
            let total = (0..FAN).fold(Value::from(0.0), |earlier, member| {
                sums.indexed(first + member as f64).store(0, earlier);
                earlier + counts.indexed(first + member as f64).load(0)
            });
            self.tiers.get(tier + 1).into_iter().for_each(|[above, _]| binder.at(*above).store(0, total));
        })
    }

    /// What tells how many cells are listed before a slot.
    pub fn before(&self, binder: &mut Binder) -> impl Fn(Value) -> Value + use<> {
        let tiers: Vec<Field> = self.tiers.iter().map(|[_, sums]| binder.indexed(*sums, 0)).collect();
        move |mut slot: Value| {
            let next = |sums: &Field| {
                let earlier = sums.indexed(slot).load(0);
                slot = quotient(slot, FAN);
                earlier
            };
            tiers.iter().map(next).sum()
        }
    }

    /// Numbers the cells, and writes their indices into a list.
    pub fn list(&self, list: Buffer) -> Launch {
        self.per_segment("flux_wall_list", |binder, cells, rows, slots| {
            let (places, list, before) = (binder.indexed(self.places, 0), binder.indexed(list, 0), self.before(binder));
            let classes = binder.indexed(self.classes, 0);
            let classes: Vec<Value> = cells.iter().map(|&cell| classes.indexed(cell).load(0)).collect();
            let mut next = Value::when(sum(&classes).above(0.0), &[0.0.into(); CLASSES], || {
                slots.into_iter().map(before).collect()
            });
            for (i, (cell, class)) in cells.into_iter().zip(classes).enumerate() {
                let members: Vec<Value> = (0..CLASSES).map(|own| is_of(class, own)).collect();
                let place = class.above(0.0).select(dot(&next, &members), -1.0);
                list.indexed(place).store_all([rows[0] + i as f64].into_iter().chain(rows[1..].iter().copied()));
                places.indexed(class.above(0.0).select(cell, -1.0)).store(0, place + FIRST_PLACE);
                next.iter_mut().zip(members).for_each(|(next, member)| *next += member);
            }
        })
    }
}

/// One if a cell's entry in `classes` is that of some class, counted from zero.
fn is_of(entry: Value, class: usize) -> Value {
    (entry - (class + 1) as f64).abs().below(0.5).select(1.0, 0.0)
}
