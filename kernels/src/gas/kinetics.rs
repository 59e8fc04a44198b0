//! Gas-phase reaction rates by the law of mass action.

use std::f64::consts::LN_10;

use super::{GAS_CONSTANT, Gas, STANDARD_PRESSURE};
use crate::Real;
use crate::math::{TINY, exp, ln, power, sum, zip_with};

/// `k = A·T^b·exp(−T_a/T)`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrhenius {
    pub factor: f64,
    pub exponent: f64,
    /// E_a/R, in K.
    pub activation_temperature: f64,
}

impl Arrhenius {
    /// `ln(k/A)`
    fn growth<R: Real>(&self, temperature: R) -> R {
        ln(temperature) * self.exponent + temperature.recip() * -self.activation_temperature
    }

    pub fn at<R: Real>(&self, temperature: R) -> R {
        exp(self.growth(temperature)) * self.factor
    }
}

/// Troe's (1983) broadening parameters; the temperatures are in K.
#[derive(Clone, Copy, Debug)]
pub struct Troe {
    pub a: f64,
    pub t3: f64,
    pub t1: f64,
    pub t2: Option<f64>,
}

impl Troe {
    /// F at a reduced pressure.
    fn broadening<R: Real>(&self, temperature: R, reduced_pressure: R) -> R {
        let decay = |scale: f64| if scale == 0.0 { 0.0.into() } else { exp(temperature * (-1.0 / scale)) };
        let third = self.t2.map_or(0.0.into(), |t2| exp(temperature.recip() * -t2));
        let log_centre = ln((decay(self.t3) * (1.0 - self.a) + decay(self.t1) * self.a + third).max(TINY));
        let f = log_centre / LN_10;
        let x = ln(reduced_pressure.max(TINY)) / LN_10 + (f * -0.67 - 0.4);
        let width = (f * -1.27 + 0.75 + x * -0.14).square();
        exp(log_centre * width / (width + x * x))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Falloff {
    pub low_pressure: Arrhenius,
    /// Without it, Lindemann's form.
    pub troe: Option<Troe>,
}

/// The third body M of a reaction.
#[derive(Clone, Debug)]
pub struct Collider {
    pub default_efficiency: f64,
    pub efficiencies: Vec<(usize, f64)>,
    /// Without it the rate is proportional to \[M\].
    pub falloff: Option<Falloff>,
}

/// Species are given by index, each with its coefficient or order.
#[derive(Clone, Debug)]
pub struct Reaction {
    pub reactants: Vec<(usize, f64)>,
    pub products: Vec<(usize, f64)>,
    /// Exponents of the concentrations in the forward rate.
    pub orders: Vec<(usize, f64)>,
    pub reversible: bool,
    pub rate: Arrhenius,
    pub collider: Option<Collider>,
}

/// Gross rates of each species, in kg/(m³ s), and their difference, which is summed from net progress rates.
pub struct Rates<R> {
    pub creation: Vec<R>,
    pub destruction: Vec<R>,
    pub net: Vec<R>,
}

/// `Π C_k^(order_k)`
pub(crate) fn mass_action<R: Real>(orders: &[(usize, f64)], concentrations: &[R]) -> R {
    orders.iter().fold(R::from(1.0), |product, &(k, order)| product * power(concentrations[k], order))
}

impl Reaction {
    /// Moles of a species made, less those used.
    pub fn net_yield(&self, species: usize) -> f64 {
        let count = |side: &[(usize, f64)]| side.iter().filter(|(k, _)| *k == species).map(|(_, n)| n).sum::<f64>();
        count(&self.products) - count(&self.reactants)
    }

    /// What the third body multiplies both directions by.
    fn collision_factor<R: Real>(&self, temperature: R, concentrations: &[R]) -> R {
        let Some(collider) = &self.collider else { return 1.0.into() };
        let excess = |total: R, &(k, efficiency): &(usize, f64)| {
            total + concentrations[k] * (efficiency - collider.default_efficiency)
        };
        let third_body = collider.efficiencies.iter().fold(sum(concentrations) * collider.default_efficiency, excess);
        let Some(Falloff { low_pressure, troe }) = collider.falloff else { return third_body };
        let ratio = Arrhenius {
            factor: low_pressure.factor / self.rate.factor,
            exponent: low_pressure.exponent - self.rate.exponent,
            activation_temperature: low_pressure.activation_temperature - self.rate.activation_temperature,
        };
        let reduced = ratio.at(temperature) * third_body;
        reduced / (reduced + 1.0) * troe.map_or(1.0.into(), |troe| troe.broadening(temperature, reduced))
    }

    /// Forward and reverse progress rates, in kmol/(m³ s). `potentials` holds `g°/RT − ln(p°/RT)` per species.
    fn progress<R: Real>(&self, temperature: R, concentrations: &[R], potentials: &[R]) -> (R, R) {
        let factor = self.collision_factor(temperature, concentrations) * self.rate.factor;
        let growth = self.rate.growth(temperature);
        let forward = factor * exp(growth) * mass_action(&self.orders, concentrations);
        if !self.reversible {
            return (forward, 0.0.into());
        }
        let total = |side: &[(usize, f64)]| side.iter().map(|&(k, count)| potentials[k] * count).sum::<R>();
        let reverse = exp(growth + (total(&self.products) - total(&self.reactants)));
        (forward, factor * reverse * mass_action(&self.products, concentrations))
    }
}

impl Gas {
    /// Reaction rates at partial densities ρY_k, in kg/m³.
    pub fn rates<R: Real>(&self, temperature: R, partial_densities: &[R]) -> Rates<R> {
        let (concentrations, log_temperature) = (self.moles(partial_densities), ln(temperature));
        let log_standard = -log_temperature + (STANDARD_PRESSURE / GAS_CONSTANT).ln();
        let potentials: Vec<R> =
            self.species.iter().map(|s| s.thermo.gibbs(temperature, log_temperature) - log_standard).collect();
        let [mut creation, mut destruction, mut net] = [(); 3].map(|()| vec![R::from(0.0); self.species.len()]);
        for reaction in &self.reactions {
            let (forward, reverse) = reaction.progress(temperature, &concentrations, &potentials);
            for (side, made, lost) in [(&reaction.products, forward, reverse), (&reaction.reactants, reverse, forward)]
            {
                for &(k, count) in side {
                    creation[k] += made * count;
                    destruction[k] += lost * count;
                }
            }
            for (side, sign) in [(&reaction.products, 1.0), (&reaction.reactants, -1.0)] {
                side.iter().for_each(|&(k, count)| net[k] += (forward - reverse) * (sign * count));
            }
        }
        let masses: Vec<f64> = self.species.iter().map(|species| species.molar_mass).collect();
        let by_mass = |rates: Vec<R>| zip_with(&rates, &masses, |rate, mass| rate * mass);
        Rates { creation: by_mass(creation), destruction: by_mass(destruction), net: by_mass(net) }
    }
}
