//! Thermodynamics from NASA seven-coefficient polynomials. They extrapolate outside their range.

use super::{GAS_CONSTANT, Gas};
use crate::Real;
use crate::math::{dot, polynomial, scaled, sum};

/// `c_p/R = a₁ + a₂T + … + a₅T⁴`, with a₆ and a₇ the constants of enthalpy and entropy.
#[derive(Clone, Debug)]
pub struct Nasa7 {
    /// `high` applies strictly above this temperature.
    pub mid: f64,
    pub low: [f64; 7],
    pub high: [f64; 7],
}

/// h/R as a polynomial in T.
fn enthalpy_coefficients(a: &[f64; 7]) -> [f64; 6] {
    [a[5], a[0], a[1] / 2.0, a[2] / 3.0, a[3] / 4.0, a[4] / 5.0]
}

impl Nasa7 {
    fn by_range<R: Real>(&self, temperature: R, f: impl Fn(&[f64; 7]) -> R) -> R {
        temperature.above(self.mid).select(f(&self.high), f(&self.low))
    }

    /// c_p/R
    pub fn heat_capacity<R: Real>(&self, temperature: R) -> R {
        self.by_range(temperature, |a| polynomial(temperature, &a[..5]))
    }

    /// h/R times `scale`.
    fn enthalpy<R: Real>(&self, temperature: R, scale: f64) -> R {
        self.by_range(temperature, |a| polynomial(temperature, &enthalpy_coefficients(a).map(|c| c * scale)))
    }

    /// g°/(RT)
    pub fn gibbs<R: Real>(&self, temperature: R, log_temperature: R) -> R {
        self.by_range(temperature, |a| {
            let series = [a[0] - a[6], -a[1] / 2.0, -a[2] / 6.0, -a[3] / 12.0, -a[4] / 20.0];
            polynomial(temperature, &series) + log_temperature * -a[0] + temperature.recip() * a[5]
        })
    }
}

/// The internal energy of a fixed composition as polynomials in T, so that inverting it costs nothing per species.
pub struct Caloric<R> {
    /// Species that change range at one temperature: that temperature, and their low and high coefficients.
    groups: Vec<(f64, Vec<R>, Vec<R>)>,
}

impl<R: Real> Caloric<R> {
    /// e and ∂e/∂T, per mass or per volume as the composition was given.
    pub fn energy_and_cv(&self, temperature: R) -> (R, R) {
        let chosen: Vec<Vec<R>> =
            self.groups.iter().map(|(mid, low, high)| temperature.above(*mid).select_each(high, low)).collect();
        let coefficient = |degree: usize| chosen.iter().map(|group| group[degree]).sum::<R>();
        let horner =
            |(value, slope): (R, R), degree| (value * temperature + coefficient(degree), slope * temperature + value);
        (0..6).rev().fold((0.0.into(), 0.0.into()), horner)
    }

    /// Solves `e(T) = energy` by Newton's method. Without a guess it starts from 1200 K, so that no history enters.
    pub fn temperature(&self, energy: R, guess: Option<R>) -> R {
        // Convergence is quadratic: after a step this small, in K, the error is below round-off.
        const LAST_STEP: f64 = 1e-5;
        R::iterate(24, &[guess.unwrap_or(1200.0.into())], |state| {
            let (found, cv) = self.energy_and_cv(state[0]);
            let step = (energy - found) / cv;
            (vec![state[0] + step], step.abs().above(LAST_STEP))
        })[0]
    }
}

impl Gas {
    fn per_species(&self, f: impl Fn(&super::Species) -> f64) -> Vec<f64> {
        self.species.iter().map(f).collect()
    }

    /// `Σ Y_k R/W_k`, in J/(kg K).
    pub fn gas_constant<R: Real>(&self, fractions: &[R]) -> R {
        dot(fractions, &self.per_species(|species| GAS_CONSTANT / species.molar_mass))
    }

    /// `Y_k/W_k`, or concentrations if given partial densities.
    pub fn moles<R: Real>(&self, fractions: &[R]) -> Vec<R> {
        fractions.iter().zip(&self.species).map(|(&y, species)| y / species.molar_mass).collect()
    }

    /// The mean molar mass W, in kg/kmol.
    pub fn molar_mass<R: Real>(&self, fractions: &[R]) -> R {
        sum(&self.moles(fractions)).recip()
    }

    pub fn mole_fractions<R: Real>(&self, fractions: &[R]) -> Vec<R> {
        scaled(&self.moles(fractions), self.molar_mass(fractions))
    }

    /// Each species' enthalpy, with that of formation, in J/kg.
    pub fn enthalpies<R: Real>(&self, temperature: R) -> Vec<R> {
        self.species
            .iter()
            .map(|species| species.thermo.enthalpy(temperature, GAS_CONSTANT / species.molar_mass))
            .collect()
    }

    /// `e(T)` for mass fractions, or `ρe(T)` for partial densities.
    pub fn caloric<R: Real>(&self, amounts: &[R]) -> Caloric<R> {
        let mut mids = self.per_species(|species| species.thermo.mid);
        mids.sort_by(f64::total_cmp);
        mids.dedup();
        let mixed = |mid: f64, range: fn(&Nasa7) -> &[f64; 7]| {
            let weights = |degree: usize| {
                self.per_species(|species| {
                    let energy = enthalpy_coefficients(range(&species.thermo))[degree] - f64::from(degree == 1);
                    if species.thermo.mid == mid { energy * GAS_CONSTANT / species.molar_mass } else { 0.0 }
                })
            };
            (0..6).map(|degree| dot(amounts, &weights(degree))).collect()
        };
        let groups = mids.into_iter().map(|mid| (mid, mixed(mid, |nasa| &nasa.low), mixed(mid, |nasa| &nasa.high)));
        Caloric { groups: groups.collect() }
    }
}
