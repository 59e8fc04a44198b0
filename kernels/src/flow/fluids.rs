//! Mixtures of stiffened gases in pressure equilibrium: the five-equation model (Allaire, Clerc & Kokh 2002).

use super::EPSILON;
use crate::Real;
use crate::math::{scaled, sum};

/// A stiffened gas, with internal energy per volume `ρe = Γ·p + Π + ρ·q`.
#[derive(Clone, Debug, Default)]
pub struct Fluid {
    /// Γ = 1/(γ − 1)
    pub gamma: f64,
    /// Π = γ·π∞/(γ − 1), in Pa.
    pub pi_inf: f64,
    /// Reference energy q, in J/kg.
    pub qv: f64,
    /// Heat capacity at constant volume, in J/(kg K). It defines the temperature.
    pub cv: f64,
    pub shear_viscosity: f64,
    pub bulk_viscosity: f64,
    pub conductivity: f64,
}

impl Fluid {
    /// The bulk modulus ρc² = ((Γ + 1)p + Π)/Γ.
    pub fn modulus<R: Real>(&self, pressure: R) -> R {
        pressure * ((self.gamma + 1.0) / self.gamma) + self.pi_inf / self.gamma
    }
}

#[derive(Clone, Debug, Default)]
pub struct Fluids {
    pub fluids: Vec<Fluid>,
    /// One fluid fills all space, so no volume fraction is stored.
    pub pure: bool,
    /// Mixture properties use densities and volume fractions brought into their physical range.
    pub limit_fractions: bool,
    /// Wood's sound speed, with the matching compaction term (Kapila et al. 2001).
    pub wood_sound_speed: bool,
    /// A negative c² gives a vanishing sound speed instead of NaN.
    pub guard_sound_speed: bool,
}

impl Fluids {
    pub fn limited_densities<R: Real>(&self, densities: &[R]) -> Vec<R> {
        densities.iter().map(|&density| if self.limit_fractions { density.max(0.0) } else { density }).collect()
    }

    pub fn limited_fractions<R: Real>(&self, fractions: &[R]) -> Vec<R> {
        if !self.limit_fractions {
            return fractions.to_vec();
        }
        let clipped: Vec<R> = fractions.iter().map(|alpha| alpha.clamp(0.0, 1.0)).collect();
        scaled(&clipped, sum(&clipped).max(EPSILON).recip())
    }

    /// `Σ weight_i·property_i`. No weights stands for a pure fluid's volume fraction.
    pub fn mix<R: Real>(&self, weights: &[R], property: impl Fn(&Fluid) -> f64) -> R {
        if weights.is_empty() {
            return property(&self.fluids[0]).into();
        }
        weights.iter().zip(&self.fluids).map(|(&weight, fluid)| weight * property(fluid)).sum()
    }

    /// Wood's mixture modulus, `1/(α₁/K₁ + α₂/K₂)`.
    pub fn wood_modulus<R: Real>(&self, fractions: &[R], pressure: R) -> R {
        let [first, second] = [0, 1].map(|i| self.fluids[i].modulus(pressure));
        first * second / (fractions[0] * second + fractions[1] * first)
    }

    /// K in `∂α₁/∂t + u·∇α₁ = K ∇·u`, from the first and the last volume fraction.
    pub fn compaction<R: Real>(&self, fractions: &[R], pressure: R) -> R {
        let [first, second] = [0, 1].map(|i| self.fluids[i].modulus(pressure));
        let (alpha, last) = (fractions[0], fractions[fractions.len() - 1]);
        alpha * last * (second - first) / (alpha * second + last * first)
    }

    /// `ρ·c_p = Σ α_iρ_i·γ_i·c_v,i`
    pub fn heat_capacity<R: Real>(&self, densities: &[R]) -> R {
        self.mix(densities, |fluid| fluid.cv * (1.0 + 1.0 / fluid.gamma))
    }

    pub fn conducts(&self) -> bool {
        self.fluids.iter().any(|fluid| fluid.conductivity > 0.0)
    }
}
