//! Surface reactions between a gas, adsorbed species and solids of unit activity.
//!
//! Species are numbered with the gas's first and the adsorbed ones after them. Their amounts are concentrations in
//! kmol/m³ for the gas, and coverages for the others.

use crate::Real;
use crate::gas::{Arrhenius, GAS_CONSTANT, Gas, STANDARD_PRESSURE, Thermo, mass_action, mass_action_slopes};
use crate::math::{dot, exp, ln};

#[derive(Clone, Debug)]
pub struct Adsorbed {
    pub name: String,
    /// The kmol/m² of a full layer: the site density over the sites that it takes.
    pub full_layer: f64,
    pub first_coverage: f64,
    pub thermo: Thermo,
}

/// A rate's factor `10^(aθ)·θ^m·exp(−T_a·θ/T)`, for one species' coverage θ.
#[derive(Clone, Copy, Debug)]
pub struct CoverageEffect {
    pub species: usize,
    pub a: f64,
    pub m: f64,
    pub activation_temperature: f64,
}

/// One direction of a reaction.
#[derive(Clone, Debug)]
pub struct SurfaceReaction {
    /// The number, from 1, of the mechanism that it belongs to.
    pub mechanism: usize,
    /// Of the direction as written, for concentrations in kmol/m³ and kmol/m².
    pub rate: Arrhenius,
    /// The sticking coefficient γ, if the rate is to be divided by `1 − γ/2` (Motz & Wise 1960).
    pub motz_wise: Option<Arrhenius>,
    pub coverage_effects: Vec<CoverageEffect>,
    /// It is the way back of a reversible reaction, so its constant follows from equilibrium.
    pub is_reverse: bool,
    pub orders: Vec<(usize, f64)>,
    /// Moles of each species made, less those used.
    pub yields: Vec<f64>,
    /// Likewise for solids, if their data are needed.
    pub solids: Vec<(Thermo, f64)>,
}

/// All the mechanisms that a case's bodies use.
#[derive(Clone, Debug, Default)]
pub struct Surface {
    pub reactions: Vec<SurfaceReaction>,
    pub adsorbed: Vec<Adsorbed>,
}

impl Surface {
    /// `Σ ν·f(thermo)` over all that a reaction makes and uses.
    fn change<R: Real>(&self, gas: &Gas, reaction: &SurfaceReaction, f: impl Fn(&Thermo) -> R) -> R {
        let thermos =
            gas.species.iter().map(|species| &species.thermo).chain(self.adsorbed.iter().map(|own| &own.thermo));
        let all = thermos.zip(&reaction.yields).chain(reaction.solids.iter().map(|(thermo, made)| (thermo, made)));
        all.filter(|(_, made)| **made != 0.0).map(|(thermo, &made)| f(thermo) * made).sum()
    }

    /// The rate constants without their coverage effects, for amounts as this module counts them. Those of other
    /// mechanisms than the one with some number are zero.
    pub fn constants<R: Real>(&self, gas: &Gas, temperature: R, mechanism: R) -> Vec<R> {
        let layer = |k: usize| k.checked_sub(gas.species.len()).map_or(1.0, |own| self.adsorbed[own].full_layer);
        let constant = |reaction: &SurfaceReaction| {
            let mut constant = reaction.rate.at(temperature);
            if let Some(sticking) = reaction.motz_wise {
                constant = constant / (sticking.at(temperature) * -0.5 + 1.0);
            }
            if reaction.is_reverse {
                let gained: f64 = reaction.yields[..gas.species.len()].iter().sum();
                let layers: f64 = reaction.yields.iter().enumerate().map(|(k, made)| made * layer(k).ln()).sum();
                let standard = (-ln(temperature) + (STANDARD_PRESSURE / GAS_CONSTANT).ln()) * gained + layers;
                constant *= exp(standard - self.change(gas, reaction, |thermo| thermo.gibbs(temperature)));
            }
            let per_coverage: f64 = reaction.orders.iter().map(|&(k, order)| layer(k).powf(order)).product();
            (mechanism - reaction.mechanism as f64).abs().below(0.5).select(constant * per_coverage, 0.0)
        };
        self.reactions.iter().map(constant).collect()
    }

    /// Per reaction: its rate in kmol/(m² s), and that rate's derivative by each amount that it depends on.
    pub fn progress<R: Real>(&self, constants: &[R], temperature: R, amounts: &[R]) -> Vec<(R, Vec<(usize, R)>)> {
        let progress = |(reaction, &constant): (&SurfaceReaction, &R)| {
            let growth = |effect: &CoverageEffect| {
                temperature.recip() * -effect.activation_temperature + effect.a * std::f64::consts::LN_10
            };
            // Cantera floors a coverage that is raised to a power.
            let floored = |effect: &CoverageEffect| amounts[effect.species].max(1e-20);
            let effects = reaction.coverage_effects.iter();
            let constant = constant
                * exp(effects.clone().map(|e| growth(e) * amounts[e.species] + ln(floored(e)) * e.m).sum::<R>());
            let rate = constant * mass_action(&reaction.orders, amounts);
            let by_action =
                mass_action_slopes(&reaction.orders, amounts).into_iter().map(|(k, slope)| (k, slope * constant));
            (
                rate,
                by_action.chain(effects.map(|e| (e.species, rate * (growth(e) + floored(e).recip() * e.m)))).collect(),
            )
        };
        self.reactions.iter().zip(constants).map(progress).collect()
    }

    /// `Σ_j part(ν_jk)·q_j` for a species.
    fn weighted<R: Real>(&self, species: usize, progress: &[R], part: impl Fn(f64) -> f64) -> R {
        dot(progress, &self.reactions.iter().map(|reaction| part(reaction.yields[species])).collect::<Vec<f64>>())
    }

    /// Net mass released of each gas species, in kg/(m² s).
    pub fn mass_rates<R: Real>(&self, gas: &Gas, progress: &[R]) -> Vec<R> {
        gas.species.iter().enumerate().map(|(k, s)| self.weighted(k, progress, |made| made * s.molar_mass)).collect()
    }

    /// Gross mass consumed of each gas species, in kg/(m² s).
    pub fn drains<R: Real>(&self, gas: &Gas, progress: &[R]) -> Vec<R> {
        gas.species
            .iter()
            .enumerate()
            .map(|(k, s)| self.weighted(k, progress, |made| (-made).max(0.0) * s.molar_mass))
            .collect()
    }

    /// The rate of change of each coverage, in 1/s.
    pub fn coverage_rates<R: Real>(&self, gas: &Gas, progress: &[R]) -> Vec<R> {
        let numbered = self.adsorbed.iter().zip(gas.species.len()..);
        numbered.map(|(own, k)| self.weighted(k, progress, |made| made / own.full_layer)).collect()
    }

    /// The heat that the reactions give off, in W/m².
    pub fn heat_release<R: Real>(&self, gas: &Gas, temperature: R, progress: &[R]) -> R {
        let enthalpy = |reaction| self.change(gas, reaction, |thermo| thermo.enthalpy(temperature, GAS_CONSTANT));
        -dot(progress, &self.reactions.iter().map(enthalpy).collect::<Vec<R>>())
    }
}
