//! The flux wall: a face between fluid and solid carries exactly what the surface gives and takes.
//!
//! Each face closes its own balance between the true wall and a sample at or just past its fluid cell's centre, at the distance ℓ in
//! which steady diffusion is linear. No ghost value enters.

use super::{Physics, Wall};
use crate::Real;
use crate::flow::viscous::Gradient;
use crate::flow::{Conserved, Primitive};
use crate::math::{TINY, dot, mean, scaled, sum, zip_with};

/// In one Euler step a wall takes at most this share of a cell's species, or of its difference from the wall.
const MOST_TAKEN: f64 = 0.9;

/// A face between a fluid cell and a solid one.
#[derive(Clone, Debug)]
pub struct Face<R> {
    pub wall: Wall<R>,
    /// The unit vector along the face's axis, toward the fluid.
    pub direction: Vec<R>,
    /// True wall area per face area.
    pub share: R,
    /// ℓ of the sample, in m.
    pub distance: R,
}

/// What a face would give its cell, per face area, before any limit.
#[derive(Clone, Debug)]
pub struct Offer<R> {
    /// Per surface reaction: its rate in kmol/(m² s), and the energy of the gas it exchanges in J/kmol.
    pub progress: Vec<R>,
    pub reaction_energy: Vec<R>,
    pub blown_masses: Vec<R>,
    pub blown_energy: R,
    /// The velocity of the fluid on the wall.
    pub velocity: Vec<R>,
    pub friction: Vec<R>,
    pub heat: R,
    /// The wall pressure less the cell's, which the sweep has already applied.
    pub excess_pressure: R,
    /// Diffusivities of momentum and heat, in m²/s.
    pub kinematic_viscosity: R,
    pub thermal_diffusivity: R,
    pub temperature: R,
    pub unsettled: R,
}

impl<R: Copy> Offer<R> {
    /// How many entries an offer has.
    pub fn count(reactions: usize, masses: usize, dims: usize) -> usize {
        2 * reactions + masses + 2 * dims + 7
    }

    /// Converts the entries one by one, in a fixed order.
    pub fn map<U>(&self, mut f: impl FnMut(R) -> U) -> Offer<U> {
        let mut each = |values: &[R]| values.iter().map(|&value| f(value)).collect::<Vec<U>>();
        Offer {
            progress: each(&self.progress),
            reaction_energy: each(&self.reaction_energy),
            blown_masses: each(&self.blown_masses),
            velocity: each(&self.velocity),
            friction: each(&self.friction),
            blown_energy: f(self.blown_energy),
            heat: f(self.heat),
            excess_pressure: f(self.excess_pressure),
            kinematic_viscosity: f(self.kinematic_viscosity),
            thermal_diffusivity: f(self.thermal_diffusivity),
            temperature: f(self.temperature),
            unsettled: f(self.unsettled),
        }
    }
}

impl<R: Real> Face<R> {
    /// Solves the surface from the sampled state.
    pub fn offer(&self, physics: Physics, state: &Primitive<R>, coverages: &[R], dt: R) -> Offer<R> {
        let (model, zero) = (physics.model, R::from(0.0));
        let (cell, fluid) = (model.point(state), self.wall.fluid(physics, state, self.distance, coverages, dt));
        let speed = fluid.blow_speed + fluid.stefan_speed;
        let velocity = self.wall.blowing(speed);
        let slip = zip_with(&state.velocity, &velocity, |cell, wall| cell - wall);

        let (mut friction, mut kinematic_viscosity) = (vec![zero; model.dims], zero);
        if physics.viscous {
            let [at_cell, at_wall] =
                [&cell, &fluid.point].map(|point| model.viscosity(point, &point.conserved.volume_fractions));
            let viscosity = at_cell.mean(at_wall);
            let gradient = self.gradient(&slip);
            let tractions: Vec<Vec<R>> = (0..model.dims).map(|axis| viscosity.traction(&gradient, axis)).collect();
            friction = tractions.iter().map(|row| -dot(row, &self.direction)).collect();
            kinematic_viscosity = (viscosity.shear + viscosity.bulk) / cell.density;
        }
        let (mut heat, mut thermal_diffusivity) = (zero, zero);
        if physics.diffusion.is_some() || model.fluids().is_some_and(|mixture| mixture.conducts()) {
            let conductivity =
                self.wall.is_thermal().select(mean(model.conductivity(&cell), model.conductivity(&fluid.point)), 0.0);
            heat = conductivity * (fluid.point.temperature - cell.temperature) * self.share / self.distance;
            thermal_diffusivity = conductivity / model.heat_capacity(&cell);
        }
        // The impact pressure of a fast stream. Being quadratic, it adds no dissipation to slow flow.
        let leaving = dot(&slip, &self.wall.normal);
        let excess_pressure = (-cell.density * leaving * leaving.abs()).max(-state.pressure.max(0.0));

        let blown = fluid.blow_speed * self.share;
        let kinetic = speed * speed * 0.5;
        let static_enthalpy = fluid.point.enthalpy() - fluid.point.density * fluid.point.speed_squared * 0.5;
        Offer {
            progress: scaled(&fluid.chemistry.progress, self.share),
            reaction_energy: reaction_energies(physics, fluid.point.temperature, kinetic),
            blown_masses: scaled(&fluid.point.conserved.masses, blown),
            blown_energy: (static_enthalpy + fluid.point.density * kinetic) * blown,
            velocity,
            friction,
            heat,
            excess_pressure,
            kinematic_viscosity,
            thermal_diffusivity,
            temperature: if model.has_temperature() { fluid.point.temperature } else { zero },
            unsettled: fluid.chemistry.unsettled,
        }
    }

    /// On a fixed no-slip wall the velocity varies along the normal only. The normal's component along the face's
    /// axis gives way to the area share, which it tends to, so that momentum and heat are closed alike.
    fn gradient(&self, slip: &[R]) -> Gradient<R> {
        let shortfall = self.share - dot(&self.wall.normal, &self.direction);
        let normal = zip_with(&self.wall.normal, &self.direction, |n, m| (n + shortfall * m) / self.distance);
        Gradient::from_fn(slip.len(), |j, k| slip[j] * normal[k])
    }
}

/// `Σ_k ν_jk W_k (h_k + ½v²)` for each surface reaction. The heat of reaction is in the formation enthalpies.
fn reaction_energies<R: Real>(physics: Physics, temperature: R, kinetic: R) -> Vec<R> {
    let Some((surface, gas)) = physics.surface.zip(physics.model.gas()) else { return Vec::new() };
    let enthalpies = gas.enthalpies(temperature);
    let energy = |yields: &[f64]| {
        let masses: Vec<f64> =
            yields.iter().zip(&gas.species).map(|(moles, species)| moles * species.molar_mass).collect();
        dot(&enthalpies, &masses) + kinetic * sum(&masses)
    };
    surface.reactions.iter().map(|reaction| energy(&reaction.yields)).collect()
}

/// One of the 4 or 6 sides of a fluid cell.
#[derive(Clone, Copy, Debug)]
pub struct Side<R> {
    /// Negative where the neighbour is fluid.
    pub face: R,
    /// Face area per cell volume, in 1/m.
    pub area_density: R,
}

/// One side's part in a sum over a cell's neighbours: a rate per face area as a rate per cell volume.
pub fn wall_face_term<R: Real>(side: Side<R>, per_area: R) -> R {
    side.face.at_least(0.0).select(per_area * side.area_density, 0.0)
}

/// The factors, from 0 to 1, that keep one Euler step from overdrawing a cell.
pub struct Limits<R> {
    reactions: Vec<R>,
    friction: R,
    heat: R,
}

impl<R: Real> Limits<R> {
    /// `stiffness` is the cell's `Σ share/(ℓ·width)`, in 1/m². Each reaction is limited by its own reactants only,
    /// and as a whole, so that elements still balance. Steps that feed or undo each other share one limit, from their
    /// net rates.
    pub fn new(physics: Physics, state: &Primitive<R>, faces: &[(Side<R>, Offer<R>)], stiffness: R, dt: R) -> Self {
        let allowed = |stock: R, rate: R| {
            (rate * dt).above(stock * MOST_TAKEN).select(stock * MOST_TAKEN / (rate * dt).max(TINY), 1.0)
        };
        let relaxation = |diffusivity: fn(&Offer<R>) -> R| {
            let present = faces.iter().map(|(side, offer)| side.face.at_least(0.0).select(diffusivity(offer), 0.0));
            allowed(1.0.into(), present.fold(R::from(0.0), R::max) * stiffness)
        };
        let mut reactions = Vec::new();
        if let Some((surface, gas)) = physics.surface.zip(physics.model.gas()) {
            let total = |j: usize| faces.iter().map(|(side, offer)| wall_face_term(*side, offer.progress[j])).sum();
            let progress: Vec<R> = (0..surface.reactions.len()).map(total).collect();
            let limit = |drains: &[R], k: usize| allowed(state.densities[0] * state.fractions[k], drains[k]);
            let (gross, net) =
                (surface.drains(gas, &progress), scaled(&surface.mass_rates(gas, &progress), (-1.0).into()));
            let is_coupled =
                !surface.adsorbed.is_empty() || surface.reactions.iter().any(|reaction| reaction.is_reverse);
            let of_reaction = |yields: &[f64]| {
                let limiting = (0..gross.len()).filter(|&k| is_coupled || yields[k] < 0.0);
                limiting.map(|k| limit(if is_coupled { &net } else { &gross }, k)).fold(R::from(1.0), R::min)
            };
            reactions = surface.reactions.iter().map(|reaction| of_reaction(&reaction.yields)).collect();
        }
        let (friction, heat) =
            (relaxation(|offer| offer.kinematic_viscosity), relaxation(|offer| offer.thermal_diffusivity));
        Self { reactions, friction, heat }
    }

    /// Each reaction's rate per face area.
    pub fn progress(&self, offer: &Offer<R>) -> Vec<R> {
        zip_with(&offer.progress, &self.reactions, |rate, limit| rate * limit)
    }

    /// What enters the fluid per face area, pressure aside. A fixed wall does no work.
    pub fn apply(&self, physics: Physics, offer: &Offer<R>) -> Conserved<R> {
        let progress = self.progress(offer);
        let mut masses = offer.blown_masses.clone();
        if let Some((surface, gas)) = physics.surface.zip(physics.model.gas()) {
            masses = zip_with(&masses, &surface.mass_rates(gas, &progress), |blown, released| blown + released);
        }
        Conserved {
            momentum: zip_with(&offer.velocity, &offer.friction, |u, friction| {
                sum(&masses) * u + friction * self.friction
            }),
            energy: dot(&progress, &offer.reaction_energy) + offer.blown_energy + offer.heat * self.heat,
            volume_fractions: vec![0.0.into(); physics.model.volume_fraction_count()],
            masses,
        }
    }
}

/// The state that reconstruction reads in a solid cell: the fluid sampled outside it, with the velocity continued
/// linearly through zero on the wall. `depth_ratio` is the cell's depth over the sample's distance from the wall.
///
/// Where the wall gives off fluid (`permeable` is 1), the normal velocity is continued unchanged instead.
pub fn ghost_state<R: Real>(mut sample: Primitive<R>, normal: &[R], depth_ratio: R, permeable: R) -> Primitive<R> {
    let through = dot(&sample.velocity, normal) * permeable * (depth_ratio + 1.0);
    sample.velocity = zip_with(&sample.velocity, normal, |u, n| through * n - depth_ratio * u);
    sample
}
