//! Sums each band cell's faces and patches into its rate of change, before redistribution.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::viscous::Gradient;
use fluxwall_kernels::flow::{Conserved, Point};
use fluxwall_kernels::math::{scaled, zip_with};
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::flux_wall::Offer;
use fluxwall_kernels::wall::limits::{Limits, Slot, WallCell, wall_face_term};
use fluxwall_kernels::wall::redistribution::Member;

use super::FluxWall;
use super::band::{Band, RATES};
use super::faces::BandFace;
use super::shares::Shares;
use super::surface::Site;
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Ranks;
use crate::solver::columns::{Column, Columns, load_each};
use crate::solver::fields::Stage;
use crate::solver::walls::tally::Tally;
use crate::solver::{control, update};

/// A cell's face or patch, or −1; and its area over the cell's volume.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub index: Column,
    pub area_density: Column,
}

pub(super) struct RateList {
    pub buffer: Buffer,
    pub sides: Vec<Link>,
    pub slots: Vec<Link>,
    pub response: Column,
    /// Per conserved variable, the rate that the cell's change of volume gives it; none if no wall moves.
    pub swept: Vec<Column>,
    /// Per axis, `Σ ±1/width` over the band's faces of a cell whose other faces are swept.
    pub imbalance: Vec<Column>,
    /// On an axisymmetric grid: 1/y, and the share of the hoop stress that the sweeps leave out.
    pub curvature: Column,
    pub hoop_share: Column,
    /// Per cell, the sums of area density over ℓ for the patches that grip it, and for those that conduct heat.
    pub stiffness: Buffer,
    /// Per cell, its conserved variables and their rates.
    pub members: Buffer,
}

#[derive(Default)]
struct Row {
    node: usize,
    faces: [Option<u32>; 6],
    patches: Vec<usize>,
}

fn rows(band: &Band, faces: &[BandFace], sites: &[Site]) -> Vec<Row> {
    let mut rows: Vec<Row> = (0..band.within(RATES).len()).map(|node| Row { node, ..Default::default() }).collect();
    for (index, &BandFace { nodes: [lower, upper], axis, .. }) in faces.iter().enumerate() {
        for (node, side) in
            [(lower, 2 * axis + 1), (upper, 2 * axis)].into_iter().filter(|(node, _)| band.nodes[*node].depth <= RATES)
        {
            rows[node].faces[side] = Some(index as u32);
        }
    }
    for (index, site) in sites.iter().enumerate() {
        let patches = &mut rows[site.node].patches;
        patches.resize(patches.len().max(site.slot + 1), 0);
        patches[site.slot] = index;
    }
    rows
}

impl RateList {
    pub fn new(
        case: &Case,
        shares: &Shares,
        faces: &[BandFace],
        sites: &[Site],
        ranks: &Ranks,
        device: &mut Device,
    ) -> Result<Self> {
        let (band, grid) = (shares.band, &case.grid);
        let rows = rows(band, faces, sites);
        let mut slots = [-(rows.iter().map(|row| row.patches.len()).max().unwrap_or(0) as f64)];
        ranks.least(&mut slots);
        let (mut columns, node) = (Columns::new(&rows), |row: &Row| &band.nodes[row.node]);
        let mut link = |link: &(dyn Fn(&Row) -> Option<(usize, f64)> + Sync)| {
            let pair = columns.add_rows(2, |row, pair| {
                pair.copy_from_slice(
                    &link(row).map_or([-1.0, 0.0], |(index, area)| [index as f64, area / shares.volumes[row.node]]),
                );
            });
            Link { index: pair[0], area_density: pair[1] }
        };
        let face = |row: &Row, side: usize| {
            row.faces[side].map(|index| (index as usize, faces[index as usize].throttle * band.area(node(row), side)))
        };
        let patch = |row: &Row, slot: usize| row.patches.get(slot).map(|&index| (index, sites[index].patch.area));
        let listed = |row: &Row, side: usize| f64::from(row.faces[side].is_some());
        let imbalance = |row: &Row, axis: usize| match node(row).layer {
            0 | 1 => 0.0,
            _ => (listed(row, 2 * axis) - listed(row, 2 * axis + 1)) / grid.axes[axis].width(node(row).cell[axis]),
        };
        let radius = |row: &Row| grid.axes[1].centre(node(row).cell[1]) + node(row).fluid.centroid[1];
        let hoop_share = |row: &Row| if node(row).layer <= 1 { 1.0 } else { (listed(row, 2) + listed(row, 3)) / 2.0 };
        Ok(Self {
            sides: band.sides().map(|side| link(&|row| face(row, side))).collect(),
            slots: (0..-slots[0] as usize).map(|slot| link(&|row| patch(row, slot))).collect(),
            response: columns.add(|row| shares.wall_response(row.node)),
            swept: vec![Column::Constant(0.0); case.model.conserved_count()],
            imbalance: columns.add_each(grid.dims, imbalance),
            curvature: if grid.axisymmetric { columns.add(|row| 1.0 / radius(row)) } else { Column::Constant(0.0) },
            hoop_share: if grid.axisymmetric { columns.add(hoop_share) } else { Column::Constant(0.0) },
            buffer: columns.into_list("band_cells", device)?,
            stiffness: device.allocate("stiffness", Layout::list(rows.len(), 2))?,
            members: device.allocate("members", Layout::list(rows.len(), 2 * case.model.conserved_count()))?,
        })
    }

    fn slots(&self, record: Field) -> impl Iterator<Item = Slot<Value>> {
        self.slots
            .iter()
            .map(move |link| Slot { patch: link.index.load(record), area_density: link.area_density.load(record) })
    }
}

pub(super) fn load_member(case: &Case, members: Field) -> Member<Value> {
    let count = case.model.conserved_count();
    let [state, rate] = [0, count].map(|first| case.model.conserved_from(&members.load_all(first..first + count)));
    Member { state, rate }
}

impl FluxWall {
    /// Runs once: how strongly each cell's momentum and heat are coupled to its walls, per unit diffusivity.
    pub fn setup(&self) -> Launch {
        let list = &self.rates;
        Launch::map("flux_wall_setup", list.buffer.layout().interior(), |binder| {
            let (record, patches) = (binder.at(list.buffer), binder.indexed(self.surface.buffer, 0));
            let term = |slot: Slot<Value>, part: usize| {
                wall_face_term(slot, self.surface.couplings(patches.indexed(slot.patch))[part])
            };
            binder
                .at(list.stiffness)
                .store_all([0, 1].map(|part| list.slots(record).map(|slot| term(slot, part)).sum()));
        })
    }

    /// Sums each cell's faces, finds its limits, and adds its limited patches. All leave out the cell's own pressure,
    /// which cancels round the cell, so that fluid at rest stays exactly so.
    pub(super) fn prepare(&self, stage: Stage, tally: &Tally, offer: &Offer<Column>) -> Launch {
        let (case, list, count) = (stage.case, &self.rates, stage.case.model.conserved_count());
        Launch::map("flux_wall_prepare", list.buffer.layout().interior(), |binder| {
            let (record, members, cell) =
                (binder.at(list.buffer), binder.at(list.members), self.slopes.own(binder, stage));
            let point = case.model.point(&case.model.primitive_from(&cell.values));
            members.store_all(case.model.conserved(&point.primitive).flat());
            let mut rates = self.sum_faces(binder, case, &point);
            rates = rates.zip(&rates.with(&load_each(&list.swept, record)), |faces, swept| faces + swept);
            if case.grid.axisymmetric && case.scheme.viscous.is_some() {
                let curvature = list.curvature.load(record);
                let gradient =
                    Gradient { hoop: point.primitive.velocity[1] * curvature, ..cell.velocity_gradient(&case.model) };
                let stress = case.model.viscosity(&point, &point.conserved.volume_fractions).hoop_stress(&gradient);
                rates.momentum[1] -= stress * curvature * list.hoop_share.load(record);
            }
            let limits = self.limits(binder, stage, offer, &rates);
            let total = self.add_patches(
                binder,
                stage,
                tally,
                offer,
                &Limits::from_flat(&limits, case.grid.dims, point.primitive.pressure),
                rates,
            );
            total.into_iter().zip(count..).for_each(|(rate, place)| members.store(place, rate));
        })
    }

    /// The cell's [`Limits`] as a list, given the rates from its faces.
    fn limits(&self, binder: &mut Binder, stage: Stage, offer: &Offer<Column>, rates: &Conserved<Value>) -> Vec<Value> {
        let (list, physics, record) = (&self.rates, stage.case.wall_physics(), binder.at(self.rates.buffer));
        let first_patch = list.slots(record).next().map_or((-1.0).into(), |slot| slot.patch);
        Value::when(first_patch.at_least(0.0), &vec![0.0.into(); Limits::<f64>::count(physics)], || {
            let (offers, values) = (binder.indexed(self.surface.offers, 0), self.slopes.own(binder, stage).values);
            let point = physics.model.point(&physics.model.primitive_from(&values));
            let cell = WallCell {
                rates: update::with_uniform_sources(binder, stage, &point, rates),
                point,
                response: list.response.load(record),
                stiffness: [0, 1].map(|part| binder.at(list.stiffness).load(part)),
            };
            let offered: Vec<_> = list
                .slots(record)
                .map(|slot| (slot, offer.map(|column| column.load(offers.indexed(slot.patch)))))
                .collect();
            Limits::new(physics, &cell, &offered, binder.at(stage.fields.control).load(control::DT)).flat()
        })
    }

    /// Adds each patch's limited exchange to the cell's rates, and tallies it with the cell's own pressure.
    fn add_patches(
        &self,
        binder: &mut Binder,
        stage: Stage,
        tally: &Tally,
        offer: &Offer<Column>,
        limits: &Limits<Value>,
        rates: Conserved<Value>,
    ) -> Vec<Value> {
        let (case, physics, count) = (stage.case, stage.case.wall_physics(), stage.case.model.conserved_count());
        let [offers, patches] = [self.surface.offers, self.surface.buffer].map(|buffer| binder.indexed(buffer, 0));
        let (tallies, none) =
            (tally.of_stage(binder, stage.index), vec![0.0.into(); count + case.grid.dims + 2 + case.adsorbed().len()]);
        self.rates.slots(binder.at(self.rates.buffer)).fold(rates.flat(), |rates, slot| {
            let found = Value::when(slot.patch.at_least(0.0), &none, || {
                let offer = offer.map(|column| column.load(offers.indexed(slot.patch)));
                let covering = physics
                    .surface
                    .zip(case.model.gas())
                    .map(|(own, gas)| own.coverage_rates(gas, &limits.progress(&offer)));
                let (given, closure) =
                    (limits.apply(physics, &offer).flat(), self.surface.closure(patches.indexed(slot.patch)));
                [given, closure, vec![limits.pressure(&offer), offer.temperature], covering.unwrap_or_default()]
                    .concat()
            });
            let (mut tallied, (closure, rest)) =
                (case.model.conserved_from(&found), found[count..].split_at(case.grid.dims));
            tallied.momentum =
                zip_with(&tallied.momentum, closure, |given, closure| given + limits.own_pressure * closure);
            Tally::store(tallies.indexed(slot.patch), &tallied, rest[0], &rest[1..]);
            zip_with(&rates, &found, |rate, given| rate + wall_face_term(slot, given))
        })
    }

    fn sum_faces(&self, binder: &mut Binder, case: &Case, point: &Point<Value>) -> Conserved<Value> {
        let (list, record, fluxes) = (&self.rates, binder.at(self.rates.buffer), binder.indexed(self.faces.fluxes, 0));
        let (mut rates, mut resting) = (point.conserved.map(|_| 0.0.into()), point.primitive.clone());
        resting.velocity.fill(0.0.into());
        for axis in 0..case.grid.dims {
            let rest = case.scheme.riemann.flux_of(&case.model.point(&resting), axis);
            let add = |gains: Vec<Value>, side: usize| {
                let (Link { index, area_density }, sign) = (list.sides[2 * axis + side], 1.0 - 2.0 * side as f64);
                Value::when(index.load(record).at_least(0.0), &gains, || {
                    let excess = zip_with(
                        &fluxes.indexed(index.load(record)).load_all(0..gains.len()),
                        &rest.flat(),
                        |flux, rest| flux - rest,
                    );
                    zip_with(&gains, &excess, |gain, excess| gain + excess * (area_density.load(record) * sign))
                })
            };
            let mut start = rest.with(&scaled(&rest.flat(), list.imbalance[axis].load(record)));
            start.conserved = start.conserved.zip(&rates, |own, earlier| own + earlier);
            let gains = rest.with(&(0..2).fold(start.flat(), add));
            let jumps: Vec<Value> = gains.transported.iter().map(|&gain| -gain).collect();
            let sources = case.scheme.riemann.fraction_source(&case.model, point, axis, &jumps, &jumps);
            rates = gains.conserved;
            rates.volume_fractions = zip_with(&rates.volume_fractions, &sources, |rate, source| rate + source);
        }
        rates
    }
}
