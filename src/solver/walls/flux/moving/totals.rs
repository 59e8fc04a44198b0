//! Sums the patches' tallies for each body and run of tiles on the device, so that the host's work follows the bodies' number.
//!
//! Each term is split into two whole numbers of small parts of its scale. Their sums are exact and have no order.

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{cross, dot, round, scaled, zip_with};
use fluxwall_kernels::trace::{Field, Value};
use rayon::prelude::*;

use super::axes::TILE;
use super::census::Census;
use super::cuts::Cuts;
use super::scene::{LONGEST_RUN, Scene};
use super::tables::{Table, Workshop};
use crate::backend::{Buffer, Device, Launch, Layout, Purpose};
use crate::case::Case;
use crate::parallel::Ranks;
use crate::solver::columns::{Column, load_each};
use crate::solver::walls::tally::{BodyLoad, OPENING_TERMS, Tally, opening_terms};
use crate::{Error, Result};

/// The parts of a scale in the leading number, and the parts of that in the other. Sums are exact up to terms of 2²⁶ scales.
const PARTS: [f64; 2] = [(1u64 << 16) as f64, (1u64 << 40) as f64];

pub(super) struct Totals {
    /// Per patch, its body if it lies in the block, and otherwise −1.
    pub owners: Table<Column>,
    /// Per term, the leading parts in one unit of it.
    factors: Vec<f64>,
    factor_buffer: Buffer,
    /// Per run of the scene.
    sums: Buffer,
    values: Vec<f64>,
}

/// The size of each term of [`BodyLoad::from_sums`] on the smallest face, then of the [`opening_terms`].
fn scales(case: &Case) -> Vec<f64> {
    let (point, width) = (&case.typical, case.grid.least_width());
    let speed = point.sound_speed + point.speed_squared.sqrt();
    let area = width.powi(case.grid.space_dims() as i32 - 1);
    let (flow, force) = (point.density * speed * area, point.density * speed * speed * area);
    let rest = [area, force * speed, area, force * speed];
    [
        &[force; 6][..],
        &[force * width; 3],
        &rest,
        &vec![flow; case.model.mass_count()],
        &[area, force],
        &[area; 3],
        &[area * width; 3],
    ]
    .concat()
}

/// One patch's terms.
fn terms(case: &Case, cut: Field, cuts: &Cuts, means: &[Value]) -> Vec<Value> {
    let (area, dims) = (cuts.area.load(cut), case.grid.dims);
    let (masses, rest) = means.split_at(case.model.mass_count());
    let (momentum, &[energy, pressure, temperature]) = rest.split_at(dims) else { unreachable!() };
    let (arm, normal, twist) = (load_each(&cuts.arm, cut), load_each(&cuts.normal, cut), load_each(&cuts.twist, cut));
    let mut opening = opening_terms(area, pressure, &normal, &arm);
    opening[5..].iter_mut().zip(&twist).for_each(|(moment, &twist)| *moment += twist);
    let in_space = |vector: Vec<Value>| [vector, vec![0.0.into(); 3 - dims]].concat();
    let (pressed, force) = (scaled(&normal, -pressure * area), scaled(momentum, -area));
    let torque = zip_with(&cross(&arm, &force), &twist, |own, twist| own - pressure * twist);
    let (others, work) =
        (zip_with(&force, &pressed, |all, pressed| all - pressed), dot(&force, &load_each(&cuts.motion, cut)));
    [
        in_space(pressed),
        in_space(others),
        torque,
        vec![area, -energy * area - work, temperature * area, work],
        scaled(masses, area),
        opening,
    ]
    .concat()
}

impl Totals {
    pub fn new(shop: &mut Workshop, cuts: &Table<Cuts>) -> Result<Self> {
        let factors: Vec<f64> =
            scales(shop.case).iter().map(|&scale| libm::ldexp(PARTS[0], -libm::frexp(scale).1)).collect();
        let factor_buffer = shop.allocate("factors", Layout::scalars(factors.len()))?;
        shop.device.write_scalars(factor_buffer, &factors)?;
        let layout = Layout::list(shop.scene.runs.layout().interior().count(), 2 * factors.len());
        let sums = shop.device.allocate_for(Purpose::Report, "body_sums", layout)?;
        shop.arrays.push(sums);
        let owners = shop.table("flux_wall_owners", shop.room[0], |binder, cells, out| {
            let is_own = cells.spot(cells.own).depth().at_most(0.0).and(cells.if_cut(cells.own).at_least(0.0));
            out.put(is_own.select(cuts.bind(binder).get(cells.own, |cuts| cuts.body), -1.0))
        })?;
        Ok(Self { owners, factors, factor_buffer, sums, values: Vec::new() })
    }

    pub fn launch(&self, case: &Case, (scene, census): (&Scene, &Census), cuts: &Table<Cuts>, tally: &Tally) -> Launch {
        Launch::map("body_totals", self.sums.layout().interior(), |binder| {
            let (run, before, rows) = (binder.at(scene.runs), census.before(binder), census.tiling.rows());
            let (body, [first, end]) = (run.load(0), [1, 2].map(|end| before(run.load(end))));
            let (owners, cuts, (means, count)) = (self.owners.bind(binder), cuts.bind(binder), tally.of_step(binder));
            let (factors, none) = (
                binder.at(self.factor_buffer).load_all(0..self.factors.len()),
                vec![0.0.into(); 2 * self.factors.len()],
            );
            let sums = Value::when(first.below(end), &none, || {
                let mut sums = Value::iterate(LONGEST_RUN * rows * TILE, &[&none[..], &[first]].concat(), |known| {
                    let (&patch, sums) = known.split_last().expect("it was put last");
                    let is_own = (owners.get(patch, |owner| *owner) - body).abs().below(0.5);
                    let terms = terms(case, cuts.of(patch), cuts.columns, &means.indexed(patch).load_all(0..count));
                    let split = |(term, &factor): (Value, &Value)| {
                        let parts = is_own.select(term * factor, 0.0);
                        [round(parts), round((parts - round(parts)) * PARTS[1])]
                    };
                    let added =
                        terms.into_iter().zip(&factors).flat_map(split).zip(sums).map(|(term, &sum)| sum + term);
                    (added.chain([patch + 1.0]).collect(), (patch + 1.0).below(end))
                });
                sums.pop();
                sums
            });
            binder.at(self.sums).store_all(sums);
        })
    }

    pub fn loads(&mut self, case: &Case, scene: &Scene, ranks: &Ranks, device: &mut Device) -> Result<Vec<BodyLoad>> {
        device.read_row(self.sums, &mut self.values)?;
        let bodies = case.bodies.len();
        let mut totals = vec![0; 2 * self.factors.len() * bodies];
        let columns = totals.par_chunks_mut(bodies).zip(self.values.par_chunks(self.sums.layout().pitch()));
        columns.with_min_len((1 << 16) / scene.run_bodies.len().max(1)).for_each(|(totals, sums)| {
            scene
                .run_bodies
                .iter()
                .zip(sums)
                .for_each(|(&body, &sum)| totals[body] = i64::wrapping_add(totals[body], sum as i64));
        });
        ranks.add(&mut totals);
        let sum = |body: usize, term: usize| {
            let [leading, rest] = [0, 1].map(|limb| totals[(2 * term + limb) * bodies + body] as f64);
            (leading + rest / PARTS[1]) / self.factors[term]
        };
        if (0..self.factors.len() * 2)
            .step_by(2)
            .any(|limb| totals[limb * bodies..][..bodies].iter().any(|total| total.unsigned_abs() > 1 << 58))
        {
            return Err(Error::Flow(
                "a body's load has grown over 10¹² times that of the initial state on one face".to_owned(),
            ));
        }
        let load = |body: usize| {
            let sums = Vec::from_iter((0..self.factors.len()).map(|term| sum(body, term)));
            let (own, opening) = sums.split_at(sums.len() - OPENING_TERMS);
            BodyLoad::from_sums(case, own).closed(case, opening)
        };
        Ok((0..bodies).map(load).collect())
    }
}
