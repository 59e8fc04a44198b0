//! Each listed cell's volume at the end of a step, and the shares of it that lie in pools.
//!
//! The volume is state: it changes by just what the wall sweeps, so a uniform stream stays uniform. That differs a
//! little from the change of the cut geometry. Each cell hands its difference round to its neighbours in the band,
//! with the fluid that fills it, so a covered cell ends up empty and the differences cancel along the wall.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{TINY, dot, sum, zip_with};
use fluxwall_kernels::trace::Value;
use fluxwall_kernels::wall::sharing::{asked_volumes, claim, granted, length_along, privacy, response};

use super::cuts::{Cuts, Sizes};
use super::tables::{Listing, Records, Table, Workshop};
use crate::Result;
use crate::solver::columns::{Column, load_each};
use crate::solver::fields::{IN_BAND, volume_component};

/// A volume stays within this share below its aim, and this share of a whole cell above it. Past that, the wall gives
/// way or presses the fluid, which conserves just as well.
const MOST_OFF: f64 = 0.5;

/// What a cell has and needs. A cell past a side of the domain has no links, and so takes no part.
pub(super) struct Stocks {
    /// Per side, the fluid cell past an open face; and the cell with which it may trade volume. Or negative.
    pub across: Vec<Column>,
    pub links: Vec<Column>,
    /// Its index among the primitive variables.
    pub primitive: Column,
    /// One if the wall solves all its faces.
    pub is_inner: Column,
    whole: Column,
    /// The share that the geometry gives it at the end of the step.
    pub aim: Column,
    pub fullness: Column,
    pub wall_area: Column,
    /// In m³: what the wall's motion gives it, what it then has over its aim, and its weight in taking that up.
    pub swept: Column,
    excess: Column,
    pub weight: Column,
    /// Zero if it touches an open side of the domain, through which any difference from its aim simply passes.
    keeps: Column,
}

impl Stocks {
    pub fn table(shop: &mut Workshop, cuts: &Table<Cuts>) -> Result<Table<Self>> {
        let (case, markers) = (shop.case, shop.fields.markers.expect("there are bodies"));
        shop.table("flux_wall_stocks", shop.room[2], |binder, cells, out| {
            let (own, spot, cuts) = (cells.own, cells.spot(cells.own), cuts.bind(binder));
            let (sizes, cut, primitive) =
                (Sizes::new(case, &spot), cells.if_cut(own), spot.index(|axis| axis.primitive, None));
            let is_held = spot.sum(|axis| axis.beyond[1]).at_most(0.0).and(cells.is_listed(own));
            let faces: Vec<_> = cells.sides().map(|side| cuts.face(cells, &sizes, own, side)).collect();
            let across = |side: usize| faces[side].aperture.above(0.0).select(cells.beside(&spot, side), -1.0);
            let link = |side: usize| {
                let other = cells.beside(&spot, side);
                let linked = cells.is_fluid(own.max(other)).select(across(side), other);
                is_held.and(spot.along(side / 2, |axis| axis.beyond[2 * (side % 2)]).at_most(0.0)).select(linked, -1.0)
            };
            let marker = binder.indexed(markers, 0).indexed(spot.index(|axis| axis.marker, None)).load(0);
            let is_inner = marker.at_least(IN_BAND).and(cells.is_fluid(own)).select(1.0, 0.0);

            let (whole, normal, area) =
                (sizes.volume(), cuts.vector(cut, |cuts| &cuts.normal), cuts.get(cut, |cuts| cuts.area));
            let swept =
                cut.at_least(0.0).select(-cells.dt * area * dot(&cuts.vector(cut, |cuts| &cuts.motion), &normal), 0.0);
            let halfway = cuts.get(cut, |cuts| cuts.share);
            let aim = (halfway + swept / whole * 0.5).clamp(halfway * 0.5, 1.0);
            let aim = cut.at_least(0.0).select(aim, cells.is_fluid(own).select(1.0, 0.0));
            let before = cells.primitive.indexed(primitive).load(volume_component(case).expect("it moves")).abs();
            let open: Value = cells.sides().map(|side| faces[side].area * sizes.widths[side / 2]).sum();
            let called_for = (open + area * length_along(&sizes.widths, &normal)) / faces.len() as f64;
            let fullness = (aim * whole / called_for.max(TINY)).clamp(TINY, 1.0);
            let open_sides = cells.sides().filter(|side| case.sides[side / 2][side % 2].is_open());
            let keeps = open_sides.fold(Value::from(1.0), |keeps, side| {
                keeps * (-spot.along(side / 2, |axis| axis.beyond[2 * (side % 2)]) + 1.0)
            });
            Self {
                keeps: out.put(keeps),
                across: cells.sides().map(|side| out.put(across(side))).collect(),
                links: cells.sides().map(|side| out.put(link(side))).collect(),
                primitive: out.put(primitive),
                is_inner: out.put(is_inner),
                whole: out.put(whole),
                aim: out.put(aim),
                fullness: out.put(is_held.and(cut.at_least(0.0)).select(fullness, 1.0)),
                wall_area: out.put(area),
                swept: out.put(swept),
                excess: out.put(((before - aim) * whole + swept) * keeps),
                weight: out.put(is_inner * aim * aim * whole),
            }
        })
    }
}

impl Records<'_, Stocks> {
    pub fn links(&self, cell: Value) -> Vec<Value> {
        load_each(&self.columns.links, self.of(cell))
    }

    /// A value of each linked neighbour.
    pub fn around(&self, cell: Value, column: impl Fn(&Stocks) -> Column) -> Vec<Value> {
        self.links(cell).into_iter().map(|link| self.get(link, &column)).collect()
    }
}

pub(super) struct Requests {
    /// What it hands to each neighbour and to itself, per unit of their weights; and what nobody can take.
    pub offered: Column,
    kept: Column,
    /// Per side, the share of the neighbour that its pool asks for.
    pub asked: Vec<Column>,
    pub has_pool: Column,
    /// The pool's wall area over its volume, if it gets all that it asks for.
    wall_density: Column,
}

impl Requests {
    pub fn table(shop: &mut Workshop, cuts: &Table<Cuts>, stocks: &Table<Stocks>) -> Result<Table<Self>> {
        shop.table("flux_wall_requests", shop.room[2], |binder, cells, out| {
            let (own, cuts, stocks) = (cells.own, cuts.bind(binder), stocks.bind(binder));
            let mine = |column: fn(&Stocks) -> Column| column(stocks.columns).load(stocks.of(own));
            let takers = mine(|stocks| stocks.weight) + sum(&stocks.around(own, |stocks| stocks.weight));
            let (excess, fullness, whole) =
                (mine(|stocks| stocks.excess), mine(|stocks| stocks.fullness), mine(|stocks| stocks.whole));
            let (volume, sizes) = (
                mine(|stocks| stocks.aim) * whole,
                Sizes { widths: vec![1.0.into(); cells.case.grid.dims], radius: None },
            );
            let pooling = Value::when(fullness.below(1.0), &vec![0.0.into(); cells.sides().len() + 1], || {
                let apertures: Vec<Value> =
                    cells.sides().map(|side| cuts.face(cells, &sizes, own, side).aperture).collect();
                let (aims, lenders) =
                    (stocks.around(own, |stocks| stocks.aim), stocks.around(own, |stocks| stocks.fullness));
                let claim = |side: usize| {
                    claim(apertures[side] / sum(&apertures).max(TINY), fullness, lenders[side], aims[side])
                };
                let asked = asked_volumes(&cells.sides().map(claim).collect::<Vec<_>>(), fullness, volume, whole);
                let volumes = zip_with(&aims, &stocks.around(own, |stocks| stocks.whole), |aim, whole| aim * whole);
                let shares = zip_with(&asked, &volumes, |asked, volume| asked / volume.max(TINY));
                let walls =
                    mine(|stocks| stocks.wall_area) + dot(&shares, &stocks.around(own, |stocks| stocks.wall_area));
                [shares, vec![walls / (volume + sum(&asked))]].concat()
            });
            let (wall_density, asked) = pooling.split_last().expect("it was put last");
            Self {
                offered: out.put(takers.above(0.0).select(excess / takers.max(TINY), 0.0)),
                kept: out.put(takers.above(0.0).select(0.0, excess)),
                asked: out.put_each(asked),
                has_pool: out.put(sum(asked).above(0.0).select(1.0, 0.0)),
                wall_density: out.put(*wall_density),
            }
        })
    }
}

impl Records<'_, Requests> {
    /// Per side, the share of a cell that the neighbour's pool asks for.
    pub fn asked_of(&self, links: &[Value]) -> Vec<Value> {
        links.iter().enumerate().map(|(side, &link)| self.get(link, |requests| requests.asked[side ^ 1])).collect()
    }
}

pub(super) struct Settlements {
    /// In m³, at the end of the step; and the part of its gain that neither the wall's motion nor a neighbour gave.
    pub volume: Column,
    pub forced: Column,
    /// The factor on the shares that are asked of it, and the share that is left.
    pub granted: Column,
    pub retained: Column,
    pub response: Column,
}

impl Settlements {
    /// It also stores the new volumes as the state.
    pub fn table(shop: &mut Workshop, stocks: &Table<Stocks>, requests: &Table<Requests>) -> Result<Table<Self>> {
        let (case, primitives) = (shop.case, &shop.fields.primitives);
        shop.table("flux_wall_volumes", shop.room[2], |binder, cells: &Listing, out| {
            let (own, stocks, requests) = (cells.own, stocks.bind(binder), requests.bind(binder));
            let (mine, links) =
                (|column: fn(&Stocks) -> Column| column(stocks.columns).load(stocks.of(own)), stocks.links(own));
            let request = |cell: Value, column: fn(&Requests) -> Column| requests.get(cell, column);
            let offered: Value =
                links.iter().chain([&own]).map(|&cell| request(cell, |requests| requests.offered)).sum();
            let (aim, whole, weight) =
                (mine(|stocks| stocks.aim), mine(|stocks| stocks.whole), mine(|stocks| stocks.weight));
            let gain =
                (offered * weight + request(own, |requests| requests.kept)) * mine(|stocks| stocks.keeps) / whole;
            let allowed = weight.above(0.0).select(gain.clamp(aim * -MOST_OFF, MOST_OFF), 0.0);
            let state = cells.is_fluid(own).select(aim + allowed, gain.above(0.0).select(-gain, 0.0));
            let is_own = cells.spot(own).depth().at_most(0.0).and(cells.is_listed(own));
            for &primitive in primitives {
                let cell = binder.indexed(primitive, 0).indexed(is_own.select(mine(|stocks| stocks.primitive), -1.0));
                cell.store(volume_component(case).expect("it moves"), state);
            }

            let (asked, volume) = (requests.asked_of(&links), (aim + allowed) * whole);
            let (granted, density) =
                (granted(sum(&asked)), (mine(|stocks| stocks.wall_area) / volume.max(TINY)).max(TINY));
            let retained = -sum(&asked) * granted + 1.0;
            let within = |pool: Value| {
                response(
                    privacy(stocks.get(pool, |stocks| stocks.fullness)),
                    request(pool, |requests| requests.wall_density),
                    density,
                )
            };
            let alone = request(own, |requests| requests.has_pool).above(0.0).select(within(own), 1.0);
            Self {
                volume: out.put(volume),
                forced: out.put((allowed - gain) * whole),
                granted: out.put(granted),
                retained: out.put(retained),
                response: out.put(
                    retained * alone + granted * sum(&zip_with(&asked, &links, |share, pool| share * within(pool))),
                ),
            }
        })
    }
}
