//! Mixture-averaged transport properties (Kee, Coltrin & Glarborg 2003, ch. 12).

use super::Gas;
use crate::Real;
use crate::math::{TINY, dot, ln, polynomial, reciprocals, zip_with};

/// Quartic polynomials in ln T.
#[derive(Clone, Debug, Default)]
pub struct TransportFits {
    /// √(μ_k/√T)
    pub viscosity: Vec<[f64; 5]>,
    /// λ_k/√T
    pub conductivity: Vec<[f64; 5]>,
    /// p·D_jk/T^(3/2), for k ≤ j.
    pub diffusivity: Vec<Vec<[f64; 5]>>,
}

fn evaluate<R: Real>(fits: &[[f64; 5]], temperature: R) -> Vec<R> {
    fits.iter().map(|fit| polynomial(ln(temperature), fit)).collect()
}

impl Gas {
    /// Wilke's rule: `μ = Σ_k X_k μ_k / Σ_j X_j φ_kj`, in Pa s.
    ///
    /// With `a = √μ/W^¼`, `φ_kj = s_kj·√W_j/a_j²`, where `s_kj = (a_k + a_j)²/√(8(W_k + W_j))` serves both orders.
    pub fn viscosity<R: Real>(&self, temperature: R, fractions: &[R]) -> R {
        let masses: Vec<f64> = self.species.iter().map(|species| species.molar_mass).collect();
        let fits = zip_with(&self.transport.viscosity, &masses, |fit, mass| fit.map(|c| c / mass.powf(0.25)));
        let a = evaluate(&fits, temperature);
        let squares: Vec<R> = a.iter().map(|a| a.square()).collect();
        // X·√W, up to a factor that cancels.
        let amounts = zip_with(fractions, &masses, |y, mass| y / mass.sqrt());
        let weights = zip_with(&amounts, &reciprocals(&squares), |amount, inverse| amount * inverse);
        let mut denominators = self.moles(fractions);
        for (k, j) in (0..a.len()).flat_map(|k| (0..k).map(move |j| (k, j))) {
            let scale = (8.0 * (masses[k] + masses[j])).sqrt().recip();
            let shared = (a[k] + a[j]).square() * scale;
            denominators[k] += shared * weights[j];
            denominators[j] += shared * weights[k];
        }
        dot(&zip_with(&amounts, &squares, |amount, square| amount * square), &reciprocals(&denominators))
            * temperature.sqrt()
    }

    /// The mean of the arithmetic and harmonic mole-weighted means, in W/(m K).
    pub fn conductivity<R: Real>(&self, temperature: R, fractions: &[R]) -> R {
        let (pure, moles) = (evaluate(&self.transport.conductivity, temperature), self.mole_fractions(fractions));
        (dot(&moles, &pure) + dot(&moles, &reciprocals(&pure)).recip()) * temperature.sqrt() * 0.5
    }

    /// `D_k = (1 − Y_k)/Σ_{j≠k} X_j/D_jk`, in m²/s, for gradients of mole fraction. A pure gas self-diffuses.
    pub fn diffusivities<R: Real>(&self, temperature: R, pressure: R, fractions: &[R]) -> Vec<R> {
        let (count, moles) = (fractions.len(), self.mole_fractions(fractions));
        let mut resistance = vec![R::from(0.0); count];
        for (j, row) in self.transport.diffusivity.iter().enumerate() {
            for (k, inverse) in reciprocals(&evaluate(&row[..j], temperature)).into_iter().enumerate() {
                resistance[j] += moles[k] * inverse;
                resistance[k] += moles[j] * inverse;
            }
        }
        let scale = temperature * temperature.sqrt() / pressure;
        let diffusivity = |k: usize| {
            // Summing the others avoids the cancellation in 1 − Y_k for a nearly pure species.
            let others =
                fractions[..k].iter().copied().sum::<R>() + fractions[k + 1..].iter().rev().copied().sum::<R>();
            let own = polynomial(ln(temperature), &self.transport.diffusivity[k][k]);
            resistance[k].above(TINY).select(others / resistance[k], own) * scale
        };
        (0..count).map(diffusivity).collect()
    }
}
