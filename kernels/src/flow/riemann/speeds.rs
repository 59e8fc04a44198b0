//! Estimates of the wave speeds of a Riemann problem (Toro 2009, §10.5).

use crate::Real;
use crate::flow::{Medium, Model, Point};
use crate::gas::{GAS_CONSTANT, Gas};
use crate::math::{dot, mean, zip_with};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Average {
    Roe,
    Arithmetic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WaveSpeeds {
    /// The extreme characteristic speeds of the two states.
    Direct,
    /// Shock speeds at the star pressure of the problem linearised about an average state.
    Pressure(Average),
}

pub(super) struct Waves<R> {
    pub left: R,
    pub contact: R,
    pub right: R,
}

impl WaveSpeeds {
    /// `normal` holds the two normal velocities.
    pub(super) fn estimate<R: Real>(self, model: &Model, sides: [&Point<R>; 2], normal: [R; 2]) -> Waves<R> {
        let ([l, r], [u_l, u_r]) = (sides, normal);
        let (p_l, p_r) = (l.primitive.pressure, r.primitive.pressure);
        match self {
            Self::Direct => {
                let left = (u_l - l.sound_speed).min(u_r - r.sound_speed);
                let right = (u_l + l.sound_speed).max(u_r + r.sound_speed);
                let (swept_l, swept_r) = (l.density * (left - u_l), r.density * (right - u_r));
                Waves { left, right, contact: (p_r - p_l + swept_l * u_l - swept_r * u_r) / (swept_l - swept_r) }
            }
            Self::Pressure(average) => {
                let impedance = average.impedance(model, l, r);
                let star = (p_l + p_r + impedance * (u_l - u_r)) * 0.5;
                let shock_speed = |side: &Point<R>| {
                    let p = side.primitive.pressure;
                    let strength = (side.gamma + 0.5) * (star - p) / ((side.gamma + 1.0) * p + side.pi_inf);
                    side.sound_speed * (strength.max(0.0) + 1.0).sqrt()
                };
                let contact = (u_l + u_r + (p_l - p_r) / impedance) * 0.5;
                Waves { left: u_l - shock_speed(l), contact, right: u_r + shock_speed(r) }
            }
        }
    }
}

impl Average {
    /// ρc of the average state. As in MFC, Roe's takes its kinetic energy from the x velocity alone.
    fn impedance<R: Real>(self, model: &Model, l: &Point<R>, r: &Point<R>) -> R {
        let (share, density, components) = match self {
            Self::Arithmetic => (R::from(0.5), mean(l.density, r.density), model.dims),
            Self::Roe => (l.density.sqrt() / (l.density.sqrt() + r.density.sqrt()), (l.density * r.density).sqrt(), 1),
        };
        let blend = |left: R, right: R| share * left + (R::from(1.0) - share) * right;
        let velocity = zip_with(&l.primitive.velocity[..components], &r.primitive.velocity, blend);
        let kinetic = dot(&velocity, &velocity) * 0.5;
        let enthalpy = blend(l.enthalpy() / l.density, r.enthalpy() / r.density) - kinetic;
        let gamma = blend(l.gamma, r.gamma);
        let modulus = match &model.medium {
            Medium::Fluids(mixture) if mixture.wood_sound_speed => r.modulus,
            Medium::Fluids(_) => (density * enthalpy - blend(l.reference_energy, r.reference_energy)) / gamma,
            Medium::Gas { gas, .. } if self == Self::Roe => density * roe_gas_speed_squared(gas, l, r, enthalpy, blend),
            Medium::Gas { .. } => (gamma.recip() + 1.0) * r.primitive.pressure,
        };
        density * model.sound_speed(modulus, density)
    }
}

/// `c² = γRT + (γ − 1)(h − Σ Y_k h_k)`, with c_p from the secants of the species' enthalpies.
fn roe_gas_speed_squared<R: Real>(gas: &Gas, l: &Point<R>, r: &Point<R>, enthalpy: R, blend: impl Fn(R, R) -> R) -> R {
    let (t_l, t_r) = (l.temperature, r.temperature);
    let fractions = zip_with(&l.primitive.fractions, &r.primitive.fractions, &blend);
    let (h_l, h_r) = (gas.enthalpies(t_l), gas.enthalpies(t_r));
    let tangent = |t: R| {
        let cp: Vec<R> =
            gas.species.iter().map(|s| s.thermo.heat_capacity(t) * (GAS_CONSTANT / s.molar_mass)).collect();
        dot(&fractions, &cp)
    };
    let secant = dot(&fractions, &zip_with(&h_r, &h_l, |r, l| r - l)) / (t_r - t_l);
    let cp = (t_r - t_l).abs().below(1e-3).select(mean(tangent(t_l), tangent(t_r)), secant);
    let gas_constant = gas.gas_constant(&fractions);
    let gamma = cp / (cp - gas_constant);
    gamma * gas_constant * blend(t_l, t_r) + (gamma - 1.0) * (enthalpy - dot(&fractions, &zip_with(&h_l, &h_r, &blend)))
}
