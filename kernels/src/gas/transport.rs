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
    /// With `a = √μ/W^¼`, `φ_kj = (1 + a_k/a_j)²/√(8(1 + W_k/W_j))`. Expanding the square leaves constant weights.
    pub fn viscosity<R: Real>(&self, temperature: R, fractions: &[R]) -> R {
        let masses: Vec<f64> = self.species.iter().map(|species| species.molar_mass).collect();
        let fits = zip_with(&self.transport.viscosity, &masses, |fit, mass| fit.map(|c| c / mass.powf(0.25)));
        let (a, moles) = (evaluate(&fits, temperature), self.moles(fractions));
        let inverse = reciprocals(&a);
        let once = zip_with(&moles, &inverse, |x, inverse| x * inverse);
        let twice = zip_with(&once, &inverse, |x, inverse| x * inverse);
        let denominator = |k: usize| {
            let weights: Vec<f64> =
                masses.iter().map(|mass| (8.0 * masses[k] * (1.0 + masses[k] / mass)).sqrt().recip()).collect();
            (dot(&twice, &weights) * a[k] + dot(&once, &weights) * 2.0) * a[k] + dot(&moles, &weights)
        };
        let denominators: Vec<R> = (0..a.len()).map(denominator).collect();
        dot(&zip_with(&moles, &a, |x, a| x * a * a), &reciprocals(&denominators)) * temperature.sqrt()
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
