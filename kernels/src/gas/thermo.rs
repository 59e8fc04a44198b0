//! Thermodynamics from NASA polynomials (McBride, Zehe & Gordon 2002). They extrapolate outside their range.

use super::{GAS_CONSTANT, Gas};
use crate::Real;
use crate::math::{dot, ln, polynomial, scaled, sum};

/// `c_p/R = a₀/T² + a₁/T + a₂ + a₃T + … + a₆T⁴`, with a₇ and a₈ the constants of enthalpy and entropy.
/// Seven-coefficient data and a constant c_p are this form with zeros, which cost a kernel nothing.
#[derive(Clone, Debug)]
pub struct Thermo {
    /// Each range after the first applies strictly above one of these temperatures.
    pub bounds: Vec<f64>,
    pub ranges: Vec<[f64; 9]>,
}

/// h/R as a polynomial in T, and then its coefficients of 1/T and ln T.
fn enthalpy_coefficients(a: &[f64; 9]) -> [f64; 8] {
    [a[7], a[2], a[3] / 2.0, a[4] / 3.0, a[5] / 4.0, a[6] / 5.0, -a[0], a[1]]
}

/// The one of some values whose range holds the temperature.
fn by_range<R: Real>(temperature: R, bounds: &[f64], value: impl Fn(usize) -> R) -> R {
    bounds.iter().zip(1..).fold(value(0), |lower, (&bound, range)| temperature.above(bound).select(value(range), lower))
}

impl Thermo {
    fn evaluate<R: Real>(&self, temperature: R, f: impl Fn(&[f64; 9]) -> R) -> R {
        by_range(temperature, &self.bounds, |range| f(&self.ranges[range]))
    }

    /// c_p/R
    pub fn heat_capacity<R: Real>(&self, temperature: R) -> R {
        self.evaluate(temperature, |a| {
            polynomial(temperature, &a[2..7]) + polynomial(temperature.recip(), &[0.0, a[1], a[0]])
        })
    }

    /// h/R times `scale`.
    pub fn enthalpy<R: Real>(&self, temperature: R, scale: f64) -> R {
        self.evaluate(temperature, |a| {
            let c = enthalpy_coefficients(a).map(|c| c * scale);
            polynomial(temperature, &c[..6]) + temperature.recip() * c[6] + ln(temperature) * c[7]
        })
    }

    /// g°/(RT)
    pub fn gibbs<R: Real>(&self, temperature: R) -> R {
        let (inverse, logarithm) = (temperature.recip(), ln(temperature));
        self.evaluate(temperature, |a| {
            let series = [a[2] - a[8], -a[3] / 2.0, -a[4] / 6.0, -a[5] / 12.0, -a[6] / 20.0];
            polynomial(temperature, &series)
                + logarithm * -a[2]
                + inverse * (inverse * (-a[0] / 2.0) + logarithm * a[1] + (a[1] + a[7]))
        })
    }
}

/// The internal energy of a fixed composition as series in T, so that inverting it costs nothing per species.
pub struct Caloric<R> {
    /// Species that change range at the same temperatures: those, and each range's coefficients.
    groups: Vec<(Vec<f64>, Vec<[R; 8]>)>,
}

impl<R: Real> Caloric<R> {
    /// e and ∂e/∂T, per mass or per volume as the composition was given.
    pub fn energy_and_cv(&self, temperature: R) -> (R, R) {
        let coefficient = |term: usize| -> R {
            self.groups.iter().map(|(bounds, ranges)| by_range(temperature, bounds, |range| ranges[range][term])).sum()
        };
        let horner =
            |(value, slope): (R, R), degree| (value * temperature + coefficient(degree), slope * temperature + value);
        let ((value, slope), inverse) = ((0..6).rev().fold((0.0.into(), 0.0.into()), horner), temperature.recip());
        (
            value + coefficient(6) * inverse + coefficient(7) * ln(temperature),
            slope + (coefficient(7) - coefficient(6) * inverse) * inverse,
        )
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
        let mut all_bounds: Vec<&Vec<f64>> = self.species.iter().map(|species| &species.thermo.bounds).collect();
        all_bounds.sort_by(|a, b| a.partial_cmp(b).expect("temperatures are numbers"));
        all_bounds.dedup();
        let mixed = |bounds: &Vec<f64>, range: usize, term: usize| {
            let weight = |species: &super::Species| match species.thermo.bounds == *bounds {
                true => enthalpy_coefficients(&species.thermo.ranges[range])[term] - f64::from(term == 1),
                false => 0.0,
            };
            dot(amounts, &self.per_species(|species| weight(species) * GAS_CONSTANT / species.molar_mass))
        };
        let group = |bounds: &Vec<f64>| {
            (
                bounds.clone(),
                (0..=bounds.len()).map(|range| std::array::from_fn(|term| mixed(bounds, range, term))).collect(),
            )
        };
        Caloric { groups: all_bounds.into_iter().map(group).collect() }
    }
}
