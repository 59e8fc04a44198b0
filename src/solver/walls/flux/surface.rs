//! Solves each patch of surface, for what it offers the fluid.

use std::collections::HashMap;

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{dot, zip_with};
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::Wall;
use fluxwall_kernels::wall::flux_wall::{Offer, Patch, couplings, diffusion_length, standoff};
use fluxwall_kernels::wall::sharing::length_along;
use rayon::prelude::*;

use super::band::{Band, RATES};
use super::faces::BandFace;
use super::shares::Shares;
use super::slopes::SlopeList;
use crate::backend::{Buffer, Device, Launch, Layout};
use crate::case::Case;
use crate::geometry::{Vector, cut, direction, displaced};
use crate::solver::Coverages;
use crate::solver::columns::{Column, Columns, Handover, load_each};
use crate::solver::control::{self, Fault};
use crate::solver::fields::Stage;
use crate::solver::walls::lists::{WallColumns, wall_columns};
use crate::solver::walls::tally::{Piece, Tally};
use crate::{Error, Result};

/// A patch, with where its fluid is sampled.
pub(super) struct Site<'a> {
    pub node: usize,
    /// Its place among its cell's patches.
    pub slot: usize,
    pub patch: &'a cut::Patch,
    normal: Vector,
    /// Its mean normal, with its share of the blocked parts of throttled faces, on which its cell presses too.
    closure: Vector,
    to_wall: Vector,
    /// Along the normal, from the patch to the sample.
    standoff: f64,
    distance: f64,
}

impl<'a> Site<'a> {
    fn new(case: &Case, band: &Band, node: usize, slot: usize, patch: &'a cut::Patch) -> Self {
        let (cell, body, normal) = (band.nodes[node].cell, &case.bodies[patch.body], direction(patch.facing));
        let (to_wall, size) = (
            displaced(patch.centroid, -1.0, band.nodes[node].fluid.centroid),
            length_along(&case.grid.widths(cell), &normal),
        );
        let weights = band.gradient_weights(&band.nodes[node]);
        let resolved: f64 = band
            .sides()
            .map(|side| dot(&weights[side], &normal) * dot(&band.to_neighbour(&band.nodes[node], side), &normal))
            .sum();
        let standoff = standoff(-dot(&to_wall, &normal), size, resolved);
        let hoop = if case.grid.axisymmetric {
            normal[1] / (case.grid.axes[1].centre(cell[1]) + patch.centroid[1])
        } else {
            0.0
        };
        let distance = diffusion_length(standoff, body.distance(patch.arm), body.curvature(patch.arm) + hoop);
        Self { node, slot, patch, normal, closure: patch.facing, to_wall, standoff, distance }
    }

    /// The block's own come first, in order of their bodies.
    pub fn all(case: &Case, shares: &Shares<'a>, faces: &[BandFace]) -> Vec<Self> {
        let band = shares.band;
        let of_node = |node: usize| {
            let patches =
                band.cells.cut(band.nodes[node].cell).into_iter().flat_map(|cut| cut.patches.iter().enumerate());
            patches.map(move |(slot, patch)| Self::new(case, band, node, slot, patch))
        };
        let mut sites: Vec<Self> = (0..band.within(RATES).len()).into_par_iter().flat_map_iter(of_node).collect();
        for face in faces.iter().filter(|face| face.throttle < 1.0) {
            for (node, end) in face.nodes.into_iter().zip([1, 0]) {
                let blocked =
                    (1.0 - face.throttle) * band.area(&band.nodes[node], 2 * face.axis + end) / shares.wall_area(node);
                let first = sites.partition_point(|site| site.node < node);
                let own = sites[first..].iter_mut().take_while(|site| site.node == node);
                own.for_each(|site| site.closure[face.axis] += blocked * (1.0 - 2.0 * end as f64));
            }
        }
        sites.par_sort_by_cached_key(|site| (band.nodes[site.node].depth > 0, site.patch.body));
        sites
    }

    pub fn piece(&self, band: &Band) -> Piece {
        let (cell, &cut::Patch { body, area, centroid, arm, .. }) = (band.nodes[self.node].cell, self.patch);
        Piece {
            body,
            cell,
            position: displaced(band.grid.centre(cell), 1.0, centroid),
            area,
            share: 1.0,
            facing: self.closure,
            arm,
        }
    }

    /// The body's velocity at some height above the patch, less the small part of it that crosses the patch.
    fn motion(&self, case: &Case, height: f64) -> Vector {
        let velocity = case.bodies[self.patch.body].velocity(displaced(self.patch.arm, height, self.normal));
        displaced(velocity, -dot(&velocity, &self.normal), self.normal)
    }
}

pub(super) struct SurfaceList {
    pub buffer: Buffer,
    pub node: Column,
    pub position: Column,
    pub wall: WallColumns,
    pub to_wall: Vec<Column>,
    pub to_sample: Vec<Column>,
    pub distance: Column,
    pub facing: Vec<Column>,
    pub closure: Vec<Column>,
    pub motions: [Vec<Column>; 2],
    /// Per patch, the parts of its [`Offer`] that are not constants.
    pub offers: Buffer,
    /// Per patch, at the start of the step.
    pub coverages: Buffer,
    /// What names each patch on any rank count, if there are coverages.
    pub keys: Vec<u64>,
}

impl SurfaceList {
    pub fn new(case: &Case, shares: &Shares, sites: &[Site], device: &mut Device) -> Result<Self> {
        let (mut columns, band, dims) = (Columns::new(sites), shares.band, case.grid.dims);
        let position = |site: &Site| case.grid.region().position(band.cells.source(band.nodes[site.node].cell));
        let spins = case.bodies.iter().any(|body| body.wall.spin != [0.0; 3]);
        let keyed = sites.iter().filter(|_| !case.adsorbed().is_empty());
        Ok(Self {
            node: columns.add(|site| site.node as f64),
            position: columns.add(|site| position(site) as f64),
            wall: wall_columns(&mut columns, case, |site| site.patch.body, |site| site.normal),
            // Where faces are throttled, so is the pressure's gradient.
            to_wall: columns.add_vectors(dims, |site| site.to_wall.map(|part| part * shares.cell_throttle(site.node))),
            to_sample: columns.add_vectors(dims, |site| displaced(site.to_wall, site.standoff, site.normal)),
            distance: columns.add(|site| site.distance),
            facing: columns.add_vectors(dims, |site| site.patch.facing),
            closure: columns.add_vectors(dims, |site| site.closure),
            motions: [0.0, 1.0].map(|share| match spins {
                true => columns.add_vectors(dims, |site| site.motion(case, share * site.standoff)),
                false => vec![Column::Constant(0.0); dims],
            }),
            buffer: columns.into_list("patches", device)?,
            offers: device.allocate("offers", Self::offers_layout(case, sites.len()))?,
            coverages: device.table("coverages", Layout::list(sites.len(), case.adsorbed().len()), |_| {
                case.adsorbed().iter().map(|species| species.first_coverage)
            })?,
            keys: keyed.map(|site| (position(site) * cut::MOST_PATCHES + site.slot) as u64).collect(),
        })
    }

    pub fn offers_layout(case: &Case, patches: usize) -> Layout {
        let reactions = case.chemistry.surface.as_ref().map_or(0, |surface| surface.reactions.len());
        Layout::list(patches, Offer::<f64>::count(reactions, case.model.mass_count(), case.grid.dims))
    }

    fn patch(&self, wall: Wall<Value>, record: Field) -> Patch<Value> {
        Patch {
            to_wall: load_each(&self.to_wall, record),
            to_sample: load_each(&self.to_sample, record),
            wall,
            distance: self.distance.load(record),
            facing: load_each(&self.facing, record),
            motion: load_each(&self.motions[0], record),
            sample_motion: load_each(&self.motions[1], record),
        }
    }

    pub fn closure(&self, record: Field) -> Vec<Value> {
        load_each(&self.closure, record)
    }

    pub fn couplings(&self, record: Field) -> [Value; 2] {
        couplings(&self.wall.wall.map(|column| column.load(record)), self.distance.load(record))
    }

    /// Solves the surface from the stage's own state, and tells where it leaves the offers.
    pub fn solve(&self, stage: Stage, slopes: &SlopeList) -> (Launch, Offer<Column>) {
        let (case, mut columns) = (stage.case, None);
        let launch = Launch::map("surface_solve", self.buffer.layout().interior(), |binder| {
            let record = binder.at(self.buffer);
            let (patch, cell) = (
                self.patch(self.wall.load(binder, stage, record), record),
                slopes.of(binder, stage, self.node.load(record)),
            );
            let coverages = binder.at(self.coverages).load_all(0..case.adsorbed().len());
            let offer =
                patch.offer(case.wall_physics(), &cell, &coverages, binder.at(stage.fields.control).load(control::DT));
            if case.chemistry.surface.is_some() {
                let code = offer.unsettled.above(0.0).select(Fault::Surface.code(), Fault::NONE);
                Fault::report(binder, stage, self.position.load(record), code);
            }
            let mut handover = Handover::new(binder.at(self.offers));
            columns = Some(offer.map(|value| handover.put(value)));
        });
        (launch, columns.expect("set while tracing"))
    }

    /// After a step, gives the surface what the gas did not get, so that elements are conserved.
    pub fn advance_coverages(&self, stage: Stage, tally: &Tally) -> Launch {
        Launch::map("coverages", self.coverages.layout().interior(), |binder| {
            let (coverages, gains) = (binder.at(self.coverages), tally.coverage_gains(binder, stage.case));
            let dt = binder.at(stage.fields.control).load(control::DT);
            coverages.store_all(zip_with(&coverages.load_all(0..gains.len()), &gains, |old, gain| old + dt * gain));
        })
    }

    /// Those of the first `own` patches.
    pub fn coverages(&self, own: usize, device: &mut Device) -> Result<Coverages> {
        let mut values = device.snapshot(self.coverages, &Vec::from_iter(0..self.coverages.layout().components))?;
        values.iter_mut().for_each(|species| species.truncate(own));
        Ok(Coverages { patches: self.keys[..own].to_vec(), values })
    }

    /// `stored` must hold the patches of this block and of the cells round it, and may hold others.
    pub fn restore_coverages(&self, stored: &Coverages, device: &mut Device) -> Result<()> {
        let places: HashMap<u64, usize> = stored.patches.iter().copied().zip(0..).collect();
        let own: Option<Vec<usize>> = self.keys.iter().map(|key| places.get(key).copied()).collect();
        let own = own.ok_or_else(|| Error::Input("the stored state lacks the coverages of some walls".to_owned()))?;
        let values: Vec<Vec<f64>> =
            stored.values.iter().map(|all| own.iter().map(|&place| all[place]).collect()).collect();
        device.restore(self.coverages, 0, &values)
    }
}
