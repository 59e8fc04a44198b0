//! The equation of state: what flows, and the passage between primitive and conserved variables.

use std::sync::Arc;

use super::viscous::Viscosity;
use super::{Conserved, EPSILON, Fluid, Fluids, Primitive};
use crate::Real;
use crate::gas::Gas;
use crate::math::{dot, scaled, sum, zip_with};

/// How far a face's mass fraction may fall below zero. Cutting at zero itself would move radicals at the foot of a
/// front, and their heat of formation, further from MFC's goldens than its tolerance allows.
const UNDERSHOOT: f64 = 1e-12;
/// The least share of its cell's density and pressure in [`Model::off_vacuum`].
const LEAST_ON_FACE: f64 = 0.2;

#[derive(Clone, Debug)]
pub enum Medium {
    Fluids(Fluids),
    /// A reacting ideal gas. Its density is the sum of its species' densities; there is no other.
    Gas {
        gas: Arc<Gas>,
        bulk_viscosity: f64,
    },
}

#[derive(Clone, Debug)]
pub struct Model {
    pub dims: usize,
    pub medium: Medium,
}

/// A primitive state with all that follows from it. A kernel keeps only the parts it uses.
#[derive(Clone, Debug)]
pub struct Point<R> {
    pub primitive: Primitive<R>,
    /// The conserved state, with limited densities and volume fractions where the model limits them.
    pub conserved: Conserved<R>,
    pub density: R,
    /// Mixture Γ, Π and ρq in `ρe = Γp + Π + ρq`. For a reacting gas Γ = c_v/R, and the other two are zero.
    pub gamma: R,
    pub pi_inf: R,
    pub reference_energy: R,
    pub speed_squared: R,
    /// ρc², which a physical state keeps positive.
    pub modulus: R,
    pub sound_speed: R,
    /// Meaningful if [`Model::has_temperature`].
    pub temperature: R,
}

impl<R: Real> Point<R> {
    /// Total enthalpy per volume, `E + p`.
    pub fn enthalpy(&self) -> R {
        self.conserved.energy + self.primitive.pressure
    }

    /// The flux of the conserved variables along an axis. Volume fractions are carried like densities.
    pub fn flux(&self, axis: usize) -> Conserved<R> {
        let speed = self.primitive.velocity[axis];
        let mut flux = self.conserved.map(|value| value * speed);
        flux.momentum[axis] += self.primitive.pressure;
        flux.energy = self.enthalpy() * speed;
        flux
    }
}

impl Model {
    pub fn gas(&self) -> Option<&Gas> {
        if let Medium::Gas { gas, .. } = &self.medium { Some(gas) } else { None }
    }

    pub fn fluids(&self) -> Option<&Fluids> {
        if let Medium::Fluids(fluids) = &self.medium { Some(fluids) } else { None }
    }

    /// Length of [`Primitive::densities`].
    pub fn density_count(&self) -> usize {
        self.fluids().map_or(1, |mixture| mixture.fluids.len())
    }

    /// Length of [`Conserved::masses`].
    pub fn mass_count(&self) -> usize {
        self.gas().map_or(self.density_count(), |gas| gas.species.len())
    }

    /// Length of [`Conserved::volume_fractions`].
    pub fn volume_fraction_count(&self) -> usize {
        self.fluids().filter(|mixture| !mixture.pure).map_or(0, |mixture| mixture.fluids.len())
    }

    pub fn conserved_count(&self) -> usize {
        self.mass_count() + self.dims + 1 + self.volume_fraction_count()
    }

    pub fn primitive_count(&self) -> usize {
        self.conserved_count() + usize::from(self.gas().is_some())
    }

    pub fn has_temperature(&self) -> bool {
        self.fluids().is_none_or(Fluids::conducts)
    }

    pub fn primitive_from<R: Real>(&self, values: &[R]) -> Primitive<R> {
        Primitive::from_flat(&values[..self.primitive_count()], self.density_count(), self.dims)
    }

    pub fn conserved_from<R: Real>(&self, values: &[R]) -> Conserved<R> {
        Conserved::from_flat(&values[..self.conserved_count()], self.mass_count(), self.dims)
    }

    /// A reconstructed state, with mass fractions that are bounded and sum to one.
    pub fn bounded<R: Real>(&self, mut state: Primitive<R>) -> Primitive<R> {
        if self.gas().is_some() {
            let clipped: Vec<R> = state.fractions.iter().map(|y| y.max(-UNDERSHOOT)).collect();
            state.fractions = scaled(&clipped, sum(&clipped).recip());
        }
        state
    }

    /// A face's state, kept off vacuum: a reconstruction can undershoot zero in the floor of a steep valley. A liquid's
    /// pressure may be negative, and a mixture's partial densities may vanish, so those are left alone.
    pub fn off_vacuum<R: Real>(&self, mut face: Primitive<R>, cell: &Primitive<R>) -> Primitive<R> {
        if self.fluids().is_none_or(|mixture| mixture.fluids.iter().all(|fluid| fluid.pi_inf == 0.0)) {
            face.pressure = face.pressure.max(cell.pressure * LEAST_ON_FACE);
        }
        if let [density] = &mut face.densities[..] {
            *density = density.max(cell.densities[0] * LEAST_ON_FACE);
        }
        face
    }

    /// The sound speed at a bulk modulus ρc² and a density.
    pub fn sound_speed<R: Real>(&self, modulus: R, density: R) -> R {
        self.guarded_root(modulus / density)
    }

    fn guarded_root<R: Real>(&self, squared: R) -> R {
        let guarded = self.fluids().is_some_and(|mixture| mixture.guard_sound_speed);
        if guarded { squared.max(1e-28).sqrt() } else { squared.sqrt() }
    }

    pub fn point<R: Real>(&self, state: &Primitive<R>) -> Point<R> {
        let Primitive { densities, velocity, pressure, fractions } = state;
        let (pressure, zero) = (*pressure, R::from(0.0));
        let (masses, volume_fractions, density, gamma, pi_inf, reference_energy, internal_energy, temperature);
        match &self.medium {
            Medium::Fluids(mixture) => {
                masses = mixture.limited_densities(densities);
                volume_fractions = mixture.limited_fractions(fractions);
                density = sum(&masses);
                gamma = mixture.mix(&volume_fractions, |fluid| fluid.gamma);
                pi_inf = mixture.mix(&volume_fractions, |fluid| fluid.pi_inf);
                reference_energy = mixture.mix(&masses, |fluid| fluid.qv);
                internal_energy = gamma * pressure + pi_inf + reference_energy;
                temperature = (gamma * pressure + pi_inf + pressure) / mixture.heat_capacity(&masses);
            }
            Medium::Gas { gas, .. } => {
                (density, pi_inf, reference_energy) = (densities[0], zero, zero);
                (masses, volume_fractions) = (scaled(fractions, density), Vec::new());
                let gas_constant = gas.gas_constant(fractions);
                temperature = pressure / (density * gas_constant);
                let (energy, cv) = gas.caloric(fractions).energy_and_cv(temperature);
                (internal_energy, gamma) = (density * energy, cv / gas_constant);
            }
        }
        let speed_squared = dot(velocity, velocity);
        let stiffness = gamma * pressure + pi_inf + pressure;
        let (modulus, sound_speed) = match self.fluids().filter(|mixture| mixture.wood_sound_speed) {
            Some(mixture) => {
                let modulus = mixture.wood_modulus(fractions, pressure);
                (modulus, self.sound_speed(modulus, density))
            }
            None => (stiffness / gamma, self.guarded_root(stiffness / (gamma * density))),
        };
        let energy = density * 0.5 * speed_squared + internal_energy;
        let conserved = Conserved { masses, momentum: scaled(velocity, density), energy, volume_fractions };
        let primitive = state.clone();
        Point {
            primitive,
            conserved,
            density,
            gamma,
            pi_inf,
            reference_energy,
            speed_squared,
            modulus,
            sound_speed,
            temperature,
        }
    }

    /// The state to store. Limiting shapes its mixture properties, never its densities or volume fractions.
    pub fn conserved<R: Real>(&self, state: &Primitive<R>) -> Conserved<R> {
        let mut conserved = self.point(state).conserved;
        if self.fluids().is_some() {
            (conserved.masses, conserved.volume_fractions) = (state.densities.clone(), state.fractions.clone());
        }
        conserved
    }

    /// The primitive variables and the temperature.
    pub fn primitive<R: Real>(&self, state: &Conserved<R>) -> (Primitive<R>, R) {
        let motion = |density: R| {
            let velocity = scaled(&state.momentum, density.max(EPSILON).recip());
            (state.energy - dot(&velocity, &state.momentum) * 0.5, velocity)
        };
        match &self.medium {
            Medium::Fluids(mixture) => {
                let (masses, alphas) =
                    (mixture.limited_densities(&state.masses), mixture.limited_fractions(&state.volume_fractions));
                let (internal_energy, velocity) = motion(sum(&masses));
                let offset = mixture.mix(&alphas, |fluid| fluid.pi_inf) + mixture.mix(&masses, |fluid| fluid.qv);
                let pressure = (internal_energy - offset) / mixture.mix(&alphas, |fluid| fluid.gamma);
                let fractions = state.volume_fractions.clone();
                let primitive = Primitive { densities: state.masses.clone(), velocity, pressure, fractions };
                let temperature = self.point(&primitive).temperature;
                (primitive, temperature)
            }
            Medium::Gas { gas, .. } => {
                // A species that has undershot zero is hidden from fluxes and rates, but keeps its energy.
                let present: Vec<R> = state.masses.iter().map(|mass| mass.max(0.0)).collect();
                let density = sum(&present);
                let (internal_energy, velocity) = motion(density);
                let temperature = gas.caloric(&state.masses).temperature(internal_energy, None);
                let pressure = gas.gas_constant(&state.masses) * temperature;
                let fractions = scaled(&present, density.max(EPSILON).recip());
                (Primitive { densities: vec![density], velocity, pressure, fractions }, temperature)
            }
        }
    }

    /// Viscosities at a point, weighting fluids by the given volume fractions.
    pub fn viscosity<R: Real>(&self, point: &Point<R>, volume_fractions: &[R]) -> Viscosity<R> {
        match &self.medium {
            Medium::Fluids(mixture) => Viscosity {
                shear: mixture.mix(volume_fractions, |fluid| fluid.shear_viscosity).max(0.0),
                bulk: mixture.mix(volume_fractions, |fluid| fluid.bulk_viscosity).max(0.0),
            },
            Medium::Gas { gas, bulk_viscosity } => Viscosity {
                shear: gas.viscosity(point.temperature, &point.primitive.fractions),
                bulk: (*bulk_viscosity).into(),
            },
        }
    }

    /// Thermal conductivity, in W/(m K).
    pub fn conductivity<R: Real>(&self, point: &Point<R>) -> R {
        match &self.medium {
            Medium::Fluids(mixture) => mixture.mix(&point.conserved.volume_fractions, |fluid| fluid.conductivity),
            Medium::Gas { gas, .. } => gas.conductivity(point.temperature, &point.primitive.fractions),
        }
    }

    /// ρ·c_v, in J/(m³ K).
    pub fn heat_capacity<R: Real>(&self, point: &Point<R>) -> R {
        match &self.medium {
            Medium::Fluids(mixture) => mixture.mix(&point.conserved.masses, |fluid| fluid.cv),
            Medium::Gas { .. } => point.gamma * point.primitive.pressure / point.temperature,
        }
    }

    /// The energy per volume that a state could lose and stay physical.
    pub fn thermal_energy<R: Real>(&self, state: &Conserved<R>) -> R {
        let least = match &self.medium {
            Medium::Fluids(mixture) => {
                let mixed = |property: fn(&Fluid) -> f64| mixture.mix(&state.volume_fractions, property);
                let tension = mixed(|fluid| fluid.pi_inf) / (mixed(|fluid| fluid.gamma) + 1.0);
                tension + mixture.mix(&state.masses, |fluid| fluid.qv)
            }
            // The enthalpies at 200 and 300 K, where the data still hold, continued to absolute zero.
            Medium::Gas { gas, .. } => dot(
                &state.masses,
                &zip_with(&gas.enthalpies(200.0), &gas.enthalpies(300.0), |low: f64, high| 3.0 * low - 2.0 * high),
            ),
        };
        state.internal_energy() - least
    }

    /// The heat source, in W/m³, that would raise a point's temperature as fast as some rates of change do.
    pub fn heating<R: Real>(&self, point: &Point<R>, rates: &Conserved<R>) -> R {
        let Primitive { velocity, pressure, fractions, .. } = &point.primitive;
        let internal = rates.energy - dot(velocity, &rates.momentum) + point.speed_squared * 0.5 * sum(&rates.masses);
        match &self.medium {
            Medium::Fluids(mixture) => {
                let of = |property: fn(&Fluid) -> f64| {
                    if fractions.is_empty() { 0.0.into() } else { mixture.mix(&rates.volume_fractions, property) }
                };
                let displaced = of(|fluid| fluid.gamma) * *pressure + of(|fluid| fluid.pi_inf);
                let diluted = point.temperature * mixture.heat_capacity(&rates.masses);
                internal
                    - mixture.mix(&rates.masses, |fluid| fluid.qv)
                    - (displaced + point.gamma * diluted) / (point.gamma + 1.0)
            }
            Medium::Gas { gas, .. } => {
                internal - dot(&gas.enthalpies(point.temperature), &rates.masses)
                    + gas.gas_constant(&rates.masses) * point.temperature
            }
        }
    }

    /// The state with the same pressure, velocity and composition at another temperature.
    pub fn at_temperature<R: Real>(&self, state: &Primitive<R>, temperature: R) -> Primitive<R> {
        let expansion = self.point(state).temperature / temperature;
        Primitive { densities: scaled(&state.densities, expansion), ..state.clone() }
    }
}
