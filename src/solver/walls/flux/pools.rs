//! State redistribution as two gathers: each pool reads its members, then each cell reads its pools.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::zip_with;
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::redistribution::{Member, Pool};

use super::band::POOLS;
use super::rates::RateList;
use super::shares::Shares;
use crate::Result;
use crate::backend::{Buffer, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns, Handover, load_each};
use crate::solver::control;
use crate::solver::fields::{Fields, Stage};
use crate::solver::walls::lists::index_in;

/// Places for some records of another list, each with a weight that is zero where the place is empty.
struct Weighted(Vec<(Column, Column)>);

impl Weighted {
    fn new<I: Iterator<Item = (usize, f64)>>(
        columns: &mut Columns<usize>,
        places: usize,
        entries: impl Fn(usize) -> I + Sync,
    ) -> Self {
        let rows = columns.add_rows(2 * places, |&item, row| {
            entries(item)
                .zip(row.chunks_mut(2))
                .for_each(|((index, weight), pair)| pair.copy_from_slice(&[index as f64, weight]));
        });
        Self(rows.chunks(2).map(|pair| (pair[0], pair[1])).collect())
    }

    /// Lets each entry in turn change some values.
    fn fold(
        &self,
        record: Field,
        start: Vec<Value>,
        mut step: impl FnMut(&[Value], Value, Value) -> Vec<Value>,
    ) -> Vec<Value> {
        self.0.iter().fold(start, |values, (index, weight)| {
            Value::when(weight.load(record).above(0.0), &values, || {
                step(&values, index.load(record), weight.load(record))
            })
        })
    }
}

pub(super) struct PoolList {
    pools: Buffer,
    members: Weighted,
    privacy: Column,
    results: Buffer,
    cells: Buffer,
    conserved: Column,
    unpooled: Column,
    memberships: Weighted,
}

impl PoolList {
    pub fn new(case: &Case, block: &Block, fields: &Fields, shares: &Shares, device: &mut Device) -> Result<Self> {
        let (band, places) = (shares.band, 1 + 2 * case.grid.dims);
        let owners: Vec<usize> =
            (0..band.within(POOLS).len()).filter(|&node| shares.pool_volumes[node] > 0.0).collect();
        let own = Vec::from_iter(0..band.within(0).len());
        let (mut pools, mut cells) = (Columns::new(&owners), Columns::new(&own));
        let members =
            |pool: usize| shares.members(pool).map(move |(node, volume)| (node, volume / shares.pool_volumes[pool]));
        let memberships = |node: usize| {
            shares.pools(node).map(|(pool, share)| (owners.partition_point(|&owner| owner < pool), share))
        };
        Ok(Self {
            members: Weighted::new(&mut pools, places, members),
            privacy: pools.add(|&pool| shares.privacy(pool)),
            pools: pools.into_list("pools", device)?,
            results: device.allocate("pooled", Layout::list(owners.len(), 2 * case.model.conserved_count() + 1))?,
            memberships: Weighted::new(&mut cells, places, memberships),
            conserved: cells.add(|&node| index_in(fields.accumulator, block, band.nodes[node].cell)),
            unpooled: cells.add(|&node| shares.unpooled(node)),
            cells: cells.into_list("pooled_cells", device)?,
        })
    }

    pub fn launches(&self, stage: Stage, rates: &RateList) -> [Launch; 2] {
        let (case, count, mut columns) = (stage.case, stage.case.model.conserved_count(), Vec::new());
        let pool = Launch::map("flux_wall_pools", self.pools.layout().interior(), |binder| {
            let (record, dt) = (binder.at(self.pools), binder.at(stage.fields.control).load(control::DT));
            let sums = self.members.fold(record, vec![0.0.into(); 2 * count], |sums, node, weight| {
                let Member { state, rate } = rates.of(binder, case, node);
                zip_with(sums, &[state.flat(), rate.flat()].concat(), |sum, value| sum + weight * value)
            });
            let mean =
                Member { state: case.model.conserved_from(&sums), rate: case.model.conserved_from(&sums[count..]) };
            let privacy = self.privacy.load(record);
            let kept =
                self.members.fold(record, vec![1.0.into(); Pool::<f64>::share_count(&case.model)], |kept, node, _| {
                    zip_with(
                        kept,
                        &Pool::safe_shares(&case.model, &mean, &rates.of(binder, case, node), privacy, dt),
                        Value::min,
                    )
                });
            let Pool { kept, common, privacy } = Pool::new(&case.model, &mean, &kept, privacy, dt);
            let mut handover = Handover::new(binder.at(self.results));
            columns = [kept, common, vec![privacy]].concat().into_iter().map(|value| handover.put(value)).collect();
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
            let alone = rates.own(binder, case).rate.map(|rate| rate * self.unpooled.load(record));
            let total = self.memberships.fold(record, alone.flat(), |total, pool, share| {
                let values = load_each(columns, results.indexed(pool));
                let pool = Pool {
                    kept: values[..count].to_vec(),
                    common: values[count..2 * count].to_vec(),
                    privacy: values[2 * count],
                };
                zip_with(total, &pool.rate_of(&rates.own(binder, case), dt), |total, rate| total + share * rate)
            });
            let accumulator = binder.indexed(stage.fields.accumulator, 0).indexed(self.conserved.load(record));
            let stage_dt = stage.scalars(binder).load(control::STAGE_DT);
            accumulator.store_all(zip_with(&accumulator.load_all(0..count), &total, |old, rate| old + stage_dt * rate));
        })
    }
}
