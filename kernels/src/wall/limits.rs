//! Keeps the flux wall's exchange stable and positive at any step, by making it implicit within its cell.
//!
//! Where a step would carry a cell past its balance with the wall, the wall takes up part of the cell's whole rate of
//! change. A steady state has no such rate, so it does not depend on the step.

use super::Physics;
use super::flux_wall::Offer;
use crate::Real;
use crate::flow::{Conserved, Point};
use crate::math::{TINY, dot, scaled, sum, zip_with};

/// In one Euler step a wall takes at most this share of a cell's difference from its balance with the wall. A cell
/// also feels the walls of the cells that it pools with, so this is under a half.
const MOST_TAKEN: f64 = 0.4;

/// One of the places for a patch that every cell near a wall has.
#[derive(Clone, Copy, Debug)]
pub struct Slot<R> {
    /// Negative where there is none.
    pub patch: R,
    /// The patch's area over the cell's volume, in 1/m.
    pub area_density: R,
}

/// One slot's part in a sum over a cell's patches: a rate per area as a rate per volume.
pub fn wall_face_term<R: Real>(slot: Slot<R>, per_area: R) -> R {
    slot.patch.at_least(0.0).select(per_area * slot.area_density, 0.0)
}

pub struct WallCell<R> {
    pub point: Point<R>,
    /// From all but its patches.
    pub rates: Conserved<R>,
    /// The share of its own rate by which it changes, after redistribution.
    pub response: R,
    /// The sums of its patches' [`Offer::couplings`] times their area densities, in 1/m².
    pub stiffness: [R; 2],
}

/// A cell's patches.
#[derive(Clone, Copy)]
struct Patches<'a, R>(&'a [(Slot<R>, Offer<R>)]);

impl<R: Real> Patches<'_, R> {
    fn total(self, part: impl Fn(&Offer<R>) -> R) -> R {
        self.0.iter().map(|(slot, offer)| wall_face_term(*slot, part(offer))).sum()
    }

    fn largest(self, part: impl Fn(&Offer<R>) -> R) -> R {
        self.0.iter().map(|(slot, offer)| slot.patch.at_least(0.0).select(part(offer), 0.0)).fold(R::from(0.0), R::max)
    }
}

/// The factor, from 0 to 1, that keeps what is taken within a share of a stock.
fn allowed<R: Real>(stock: R, taken: R) -> R {
    taken.above(stock * MOST_TAKEN).select(stock * MOST_TAKEN / taken.max(TINY), 1.0)
}

/// Each reaction is limited by its own reactants only, and as a whole, so that elements still balance. Steps that
/// feed or undo each other share one limit, from their net rates. What flows in meanwhile may always be taken.
fn reaction_limits<R: Real>(physics: Physics, cell: &WallCell<R>, patches: Patches<R>, time: R) -> Vec<R> {
    let Some((surface, gas)) = physics.surface.zip(physics.model.gas()) else { return Vec::new() };
    let progress: Vec<R> = (0..surface.reactions.len()).map(|j| patches.total(|offer| offer.progress[j])).collect();
    let is_coupled = !surface.adsorbed.is_empty() || surface.reactions.iter().any(|reaction| reaction.is_reverse);
    let drains = if is_coupled {
        scaled(&surface.mass_rates(gas, &progress), (-1.0).into())
    } else {
        surface.drains(gas, &progress)
    };
    let limit = |k: usize| {
        let (own, supplied) = (
            allowed(patches.largest(|offer| offer.stock[k]), drains[k] * time),
            cell.rates.masses[k] / drains[k].max(TINY),
        );
        own + (R::from(1.0) - own) * supplied.clamp(0.0, 1.0)
    };
    let of_reaction = |yields: &[f64]| {
        (0..drains.len()).filter(|&k| is_coupled || yields[k] < 0.0).map(limit).fold(R::from(1.0), R::min)
    };
    surface.reactions.iter().map(|reaction| of_reaction(&reaction.yields)).collect()
}

pub struct Limits<R> {
    reactions: Vec<R>,
    impact: R,
    pub own_pressure: R,
    /// The momentum and the heat that the walls take up, per unit of coupling.
    absorbed_momentum: Vec<R>,
    absorbed_heat: R,
}

impl<R: Real> Limits<R> {
    pub fn new(physics: Physics, cell: &WallCell<R>, patches: &[(Slot<R>, Offer<R>)], dt: R) -> Self {
        let (patches, time, one) = (Patches(patches), dt * cell.response, R::from(1.0));
        let mut limits = Self {
            reactions: reaction_limits(physics, cell, patches, time),
            impact: allowed(one, patches.total(|offer| offer.wave_speed) * time),
            own_pressure: cell.point.primitive.pressure,
            absorbed_momentum: vec![0.0.into(); physics.model.dims],
            absorbed_heat: 0.0.into(),
        };
        let total = |limits: &Self| {
            patches.0.iter().fold(cell.rates.clone(), |rates, (slot, offer)| {
                rates.zip(&limits.apply(physics, offer), |rate, given| rate + wall_face_term(*slot, given))
            })
        };
        let absorbed =
            |diffusivity: R, stiffness: R| (one - allowed(one, diffusivity * stiffness * time)) / stiffness.max(TINY);
        if physics.viscous {
            let rates = total(&limits);
            let accelerating =
                zip_with(&rates.momentum, &cell.point.primitive.velocity, |rate, u| rate - u * sum(&rates.masses));
            limits.absorbed_momentum =
                scaled(&accelerating, absorbed(patches.largest(|offer| offer.kinematic_viscosity), cell.stiffness[0]));
        }
        if physics.conducts {
            let share = absorbed(patches.largest(|offer| offer.thermal_diffusivity), cell.stiffness[1]);
            limits.absorbed_heat = physics.model.heating(&cell.point, &total(&limits)) * share;
        }
        limits
    }

    pub fn flat(&self) -> Vec<R> {
        [&self.reactions[..], &self.absorbed_momentum, &[self.impact, self.absorbed_heat]].concat()
    }

    /// The length of [`Limits::flat`].
    pub fn count(physics: Physics) -> usize {
        physics.surface.map_or(0, |surface| surface.reactions.len()) + physics.model.dims + 2
    }

    pub fn from_flat(values: &[R], dims: usize, own_pressure: R) -> Self {
        let (reactions, [absorbed @ .., impact, heat]) = values.split_at(values.len() - dims - 2) else {
            unreachable!()
        };
        Self {
            reactions: reactions.to_vec(),
            impact: *impact,
            own_pressure,
            absorbed_momentum: absorbed.to_vec(),
            absorbed_heat: *heat,
        }
    }

    /// Each reaction's rate per area.
    pub fn progress(&self, offer: &Offer<R>) -> Vec<R> {
        zip_with(&offer.progress, &self.reactions, |rate, limit| rate * limit)
    }

    pub fn pressure(&self, offer: &Offer<R>) -> R {
        offer.pressure + offer.impact * self.impact
    }

    /// What enters the fluid per area, less the push of the cell's own pressure.
    pub fn apply(&self, physics: Physics, offer: &Offer<R>) -> Conserved<R> {
        let progress = self.progress(offer);
        let mut masses = offer.blown_masses.clone();
        if let Some((surface, gas)) = physics.surface.zip(physics.model.gas()) {
            masses = zip_with(&masses, &surface.mass_rates(gas, &progress), |blown, released| blown + released);
        }
        let friction =
            zip_with(&offer.friction, &self.absorbed_momentum, |own, absorbed| own - absorbed * offer.couplings[0]);
        let (heat, excess) =
            (offer.heat - self.absorbed_heat * offer.couplings[1], self.pressure(offer) - self.own_pressure);
        let momentum = |axis: usize| sum(&masses) * offer.velocity[axis] + friction[axis] + excess * offer.facing[axis];
        Conserved {
            momentum: (0..physics.model.dims).map(momentum).collect(),
            energy: dot(&progress, &offer.reaction_energy)
                + offer.blown_energy
                + heat
                + self.pressure(offer) * offer.advance
                + dot(&friction, &offer.velocity),
            volume_fractions: vec![0.0.into(); physics.model.volume_fraction_count()],
            masses,
        }
    }
}
