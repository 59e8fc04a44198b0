//! State redistribution as two gathers: each pool reads its members, then each cell reads its pools.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::zip_with;
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::redistribution::{Member, Pool};

use super::band::POOLS;
use super::rates::{RateList, load_member};
use super::shares::Shares;
use crate::Result;
use crate::backend::{Buffer, Cell, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns, Handover, load_each};
use crate::solver::control;
use crate::solver::fields::{Fields, Stage};
use crate::solver::walls::lists::index_in;

/// A cell and those that touch it.
const MOST_ENTRIES: usize = 27;

/// Per record of one list, some records of another, each with a weight.
pub(super) struct Weighted {
    /// Where each record's entries begin and end.
    pub span: [Column; 2],
    pub entries: Buffer,
}

impl Weighted {
    fn new<I: Iterator<Item = (usize, f64)>>(
        columns: &mut Columns<usize>,
        entries: impl Fn(usize) -> I,
        device: &mut Device,
    ) -> Result<Self> {
        let (mut all, mut spans) = (Vec::new(), Vec::new());
        for &item in columns.items() {
            let first = all.len();
            all.extend(entries(item));
            spans.push([first, all.len()]);
        }
        let values = |[entry, ..]: Cell| [all[entry as usize].0 as f64, all[entry as usize].1];
        Ok(Self {
            span: [0, 1].map(|end| columns.add_values(spans.iter().map(|span| span[end] as f64).collect())),
            entries: device.table("pool_entries", Layout::list(all.len(), 2), values)?,
        })
    }

    /// Lets each entry in turn change some values.
    fn fold(
        &self,
        record: Field,
        entries: Field,
        start: Vec<Value>,
        step: impl Fn(&[Value], Value, Value) -> Vec<Value>,
    ) -> Vec<Value> {
        let [first, end] = self.span.map(|column| column.load(record));
        let mut last = Value::iterate(MOST_ENTRIES, &[&start[..], &[first]].concat(), |known| {
            let (values, place) = (&known[..start.len()], known[start.len()]);
            let (entry, next) = (entries.indexed(place), place + 1.0);
            ([step(values, entry.load(0), entry.load(1)), vec![next]].concat(), next.below(end))
        });
        last.pop();
        last
    }
}

pub(super) struct PoolList {
    pub pools: Buffer,
    pub members: Weighted,
    pub privacy: Column,
    pub results: Buffer,
    pub cells: Buffer,
    /// Negative for a cell that is not the block's own.
    pub conserved: Column,
    pub unpooled: Column,
    pub memberships: Weighted,
}

impl PoolList {
    pub fn new(case: &Case, block: &Block, fields: &Fields, shares: &Shares, device: &mut Device) -> Result<Self> {
        let band = shares.band;
        let owners: Vec<usize> =
            (0..band.within(POOLS).len()).filter(|&node| !shares.members[node].is_empty()).collect();
        let own = Vec::from_iter(0..band.within(0).len());
        let (mut pools, mut cells) = (Columns::new(&owners), Columns::new(&own));
        let members = |pool: usize| {
            shares.members[pool]
                .iter()
                .map(move |&(node, share)| (node, share * shares.volumes[node] / shares.pool_volumes[pool]))
        };
        let memberships = |node: usize| {
            shares.pools[node].iter().map(|&(pool, share)| (owners.partition_point(|&owner| owner < pool), share))
        };
        Ok(Self {
            members: Weighted::new(&mut pools, members, device)?,
            privacy: pools.add(|&pool| shares.privacy(pool)),
            pools: pools.into_list("pools", device)?,
            results: device.allocate("pooled", Layout::list(owners.len(), Pool::<f64>::count(&case.model)))?,
            memberships: Weighted::new(&mut cells, memberships, device)?,
            conserved: cells.add(|&node| index_in(fields.accumulator, block, band.nodes[node].cell)),
            unpooled: cells.add(|&node| shares.unpooled[node]),
            cells: cells.into_list("pooled_cells", device)?,
        })
    }

    pub fn launches(&self, stage: Stage, rates: &RateList) -> [Launch; 2] {
        let (case, count, mut columns) = (stage.case, stage.case.model.conserved_count(), Vec::new());
        let pool = Launch::map("flux_wall_pools", self.pools.layout().interior(), |binder| {
            let (record, dt) = (binder.at(self.pools), binder.at(stage.fields.control).load(control::DT));
            let (entries, members) = (binder.indexed(self.members.entries, 0), binder.indexed(rates.members, 0));
            let sums = self.members.fold(record, entries, vec![0.0.into(); 2 * count], |sums, node, weight| {
                let Member { state, rate } = load_member(case, members.indexed(node));
                zip_with(sums, &[state.flat(), rate.flat()].concat(), |sum, value| sum + weight * value)
            });
            let mean =
                Member { state: case.model.conserved_from(&sums), rate: case.model.conserved_from(&sums[count..]) };
            let privacy = self.privacy.load(record);
            let kept = self.members.fold(
                record,
                entries,
                vec![1.0.into(); Pool::<f64>::share_count(&case.model)],
                |kept, node, _| {
                    zip_with(
                        kept,
                        &Pool::safe_shares(&case.model, &mean, &load_member(case, members.indexed(node)), privacy, dt),
                        Value::min,
                    )
                },
            );
            let Pool { kept, common, privacy, acceleration } = Pool::new(&case.model, &mean, &kept, privacy, dt);
            let mut handover = Handover::new(binder.at(self.results));
            columns = [kept, common, vec![privacy], acceleration]
                .concat()
                .into_iter()
                .map(|value| handover.put(value))
                .collect();
        });
        [pool, self.apply(stage, rates, &columns)]
    }

    /// Adds each of the block's cells' redistributed rate to the accumulator.
    fn apply(&self, stage: Stage, rates: &RateList, columns: &[Column]) -> Launch {
        let (case, count) = (stage.case, stage.case.model.conserved_count());
        Launch::map("flux_wall_apply", self.cells.layout().interior(), |binder| {
            let (record, dt, results) = (
                binder.at(self.cells),
                binder.at(stage.fields.control).load(control::DT),
                binder.indexed(self.results, 0),
            );
            let (entries, own) =
                (binder.indexed(self.memberships.entries, 0), load_member(case, binder.at(rates.members)));
            let add = |total: &[Value], pool: Value, share: Value| {
                let values = load_each(columns, results.indexed(pool));
                let pool = Pool {
                    kept: values[..count].to_vec(),
                    common: values[count..2 * count].to_vec(),
                    privacy: values[2 * count],
                    acceleration: values[2 * count + 1..].to_vec(),
                };
                zip_with(total, &pool.rate_of(&own, dt), |total, rate| total + share * rate)
            };
            let (unpooled, [first, end]) =
                (self.unpooled.load(record), self.memberships.span.map(|column| column.load(record)));
            let alone = own.rate.map(|rate| rate * unpooled).flat();
            let total =
                Value::when(first.below(end), &alone, || self.memberships.fold(record, entries, alone.clone(), add));
            let (accumulator, cell) = (binder.indexed(stage.fields.accumulator, 0), self.conserved.load(record));
            let old = accumulator.indexed(cell.max(0.0)).load_all(0..count);
            let stage_dt = stage.scalars(binder).load(control::STAGE_DT);
            accumulator.indexed(cell).store_all(zip_with(&old, &total, |old, rate| old + stage_dt * rate));
        })
    }
}
