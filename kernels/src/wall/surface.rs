//! Irreversible surface reactions, and the balance between them and diffusion to the wall.

use crate::Real;
use crate::flow::Primitive;
use crate::gas::diffusion::Diffusion;
use crate::gas::{Arrhenius, Gas, mass_action};
use crate::math::{dot, scaled, sum, zip_with};

/// A reaction between gas species and a solid of unit activity.
#[derive(Clone, Debug)]
pub struct SurfaceReaction {
    pub rate: Arrhenius,
    /// Exponents of the gas concentrations, by species index.
    pub orders: Vec<(usize, f64)>,
    /// Moles of each gas species made, less those used.
    pub yields: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct Surface {
    pub reactions: Vec<SurfaceReaction>,
}

impl Surface {
    /// `Σ_j W_k·part(ν_jk)·q_j` for each species.
    fn weighted<R: Real>(&self, gas: &Gas, progress: &[R], part: impl Fn(f64) -> f64) -> Vec<R> {
        let weights = |k: usize| {
            self.reactions.iter().map(|r| part(r.yields[k]) * gas.species[k].molar_mass).collect::<Vec<f64>>()
        };
        (0..gas.species.len()).map(|k| dot(progress, &weights(k))).collect()
    }

    /// Net mass released of each species, in kg/(m² s).
    pub fn mass_rates<R: Real>(&self, gas: &Gas, progress: &[R]) -> Vec<R> {
        self.weighted(gas, progress, |made| made)
    }

    /// Gross mass consumed of each species, in kg/(m² s).
    pub fn drains<R: Real>(&self, gas: &Gas, progress: &[R]) -> Vec<R> {
        self.weighted(gas, progress, |made| (-made).max(0.0))
    }
}

/// A solved surface balance.
#[derive(Clone, Debug)]
pub struct SurfaceState<R> {
    pub fractions: Vec<R>,
    /// Each reaction's rate, in kmol/(m² s).
    pub progress: Vec<R>,
    /// Positive if the iteration did not settle.
    pub unsettled: R,
}

impl<R: Real> SurfaceState<R> {
    pub fn inert(fractions: &[R], surface: Option<&Surface>) -> Self {
        let progress = vec![0.0.into(); surface.map_or(0, |surface| surface.reactions.len())];
        Self { fractions: fractions.to_vec(), progress, unsettled: 0.0.into() }
    }
}

/// Diffusion over `distance`, its zero-sum correction and the Stefan flow carry off what the surface makes:
///
/// `−J_k + Y_k(Σ J_j + m) − m_k = 0`, with `J_k = ρ D_k (W_k/W)(X_k,outer − X_k)/distance` at the surface state.
pub struct Balance<'a, R> {
    pub gas: &'a Gas,
    pub surface: &'a Surface,
    pub diffusion: Diffusion,
    pub outer: &'a Primitive<R>,
    pub temperature: R,
    pub distance: R,
}

const MOST_ITERATIONS: usize = 400;
/// Iterations after which steps are halved, which ends the oscillation of reactions above first order.
const UNDAMPED_ITERATIONS: f64 = 30.0;
/// A mass fraction has settled when it moves by less than this share of itself, plus a negligible trace.
const TOLERANCE: f64 = 1e-12;
const TRACE: f64 = 1e-24;

impl<R: Real> Balance<'_, R> {
    fn density(&self, fractions: &[R]) -> R {
        self.outer.pressure / (self.gas.gas_constant(fractions) * self.temperature)
    }

    fn progress(&self, constants: &[R], density: R, fractions: &[R]) -> Vec<R> {
        let concentrations = self.gas.moles(&scaled(fractions, density));
        constants
            .iter()
            .zip(&self.surface.reactions)
            .map(|(&k, r)| k * mass_action(&r.orders, &concentrations))
            .collect()
    }

    /// Each species' drain divided by its mass fraction, formed without that division.
    fn appetites(&self, constants: &[R], density: R, fractions: &[R]) -> Vec<R> {
        let concentrations = self.gas.moles(&scaled(fractions, density));
        let appetite = |k: usize, reaction: &SurfaceReaction| {
            let own = reaction.orders.iter().find(|(j, _)| *j == k).map_or(0.0, |(_, order)| *order);
            let others = reaction.orders.iter().copied().filter(|(j, _)| *j != k);
            mass_action(&others.chain([(k, own - 1.0)]).collect::<Vec<_>>(), &concentrations)
                * (-reaction.yields[k]).max(0.0)
        };
        let total =
            |k: usize| constants.iter().zip(&self.surface.reactions).map(|(&c, r)| appetite(k, r) * c).sum::<R>();
        (0..fractions.len()).map(|k| total(k) * density).collect()
    }

    /// One pass over the species, each with its own consumption implicit. All terms are multiplied by the distance,
    /// so a point on the wall is harmless, and all are positive, so the fractions stay so.
    fn improve(&self, constants: &[R], temperature: R, fractions: &[R]) -> Vec<R> {
        let (gas, density) = (self.gas, self.density(fractions));
        let properties = self.diffusion.properties(gas, density, self.outer.pressure, temperature, fractions);
        let (conductances, outer) = match self.diffusion {
            Diffusion::MixtureAveraged => {
                let weight_ratio = gas.molar_mass(&self.outer.fractions) / gas.molar_mass(fractions);
                (scaled(&properties[1..], density), scaled(&self.outer.fractions, weight_ratio))
            }
            Diffusion::UnityLewis => (vec![properties[1] * density; fractions.len()], self.outer.fractions.clone()),
        };
        let constants = scaled(constants, self.distance);
        let appetites = self.appetites(&constants, density, fractions);
        let pass = |fractions: &[R]| -> Vec<R> {
            let progress = self.progress(&constants, density, fractions);
            let made = self.surface.weighted(gas, &progress, |made| made.max(0.0));
            let inflow = dot(&conductances, &zip_with(&outer, fractions, |outer, own| outer - own));
            let outflow = inflow + sum(&self.surface.mass_rates(gas, &progress));
            let update = |k: usize| {
                let supply = conductances[k] * outer[k] + made[k] - outflow.min(0.0) * fractions[k];
                supply / (conductances[k] + appetites[k] + outflow.max(0.0))
            };
            (0..fractions.len()).map(update).collect()
        };
        // The properties cost far more than a pass, so they serve two.
        (0..2).fold(fractions.to_vec(), |fractions, _| {
            let updated = pass(&fractions);
            scaled(&updated, sum(&updated).recip())
        })
    }

    /// Solves from the outer composition, with no history. `reacts` is 0 or 1.
    pub fn solve(&self, reacts: R) -> SurfaceState<R> {
        let count = self.outer.fractions.len();
        let constants: Vec<R> = self.surface.reactions.iter().map(|r| r.rate.at(self.temperature) * reacts).collect();
        let start = [&self.outer.fractions[..], &[0.0.into(), 0.0.into()]].concat();
        let end = R::iterate(MOST_ITERATIONS, &start, |state| {
            let (old, iteration) = (&state[..count], state[count]);
            let improved = self.improve(&constants, self.temperature, old);
            let excess = zip_with(&improved, old, |new, old| (new - old).abs() - (new * TOLERANCE + TRACE));
            let unsettled = excess.into_iter().reduce(R::max).expect("a gas has species");
            let step = iteration.above(UNDAMPED_ITERATIONS).select(0.5, 1.0);
            let new = zip_with(&improved, old, |new, old| new * step + old * (R::from(1.0) - step));
            ([new, vec![iteration + 1.0, unsettled]].concat(), unsettled.above(0.0))
        });
        let fractions = end[..count].to_vec();
        let progress = self.progress(&constants, self.density(&fractions), &fractions);
        SurfaceState { fractions, progress, unsettled: end[count + 1] }
    }
}
