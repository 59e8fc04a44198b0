//! Characteristic boundary conditions (Thompson 1987, 1990), with optional relaxation to target values.
//!
//! The amplitudes are written in a frame whose coordinate points into the domain.

use super::{Conserved, Medium, Model, Point, Primitive};
use crate::Real;
use crate::math::{dot, scaled, sum, zip_with};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Characteristic {
    SlipWall,
    NonReflecting,
    SubsonicInflow,
    SubsonicOutflow,
    ForceFreeOutflow,
    ConstantPressureOutflow,
    SupersonicInflow,
    SupersonicOutflow,
}

/// Values toward which a subsonic side is driven, over about one cell's crossing time (Pirozzoli & Colonius 2013).
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Inflow { densities: Vec<f64>, velocity: Vec<f64>, pressure: f64, volume_fractions: Vec<f64> },
    Outflow { pressure: f64, normal_velocity: Option<f64> },
}

/// The cell that touches a characteristic side.
pub struct BoundaryCell<'a, R> {
    pub point: &'a Point<R>,
    /// Derivatives of the primitive variables along the inward normal.
    pub slope: &'a Primitive<R>,
    pub axis: usize,
    /// +1 on the low side and −1 on the high side.
    pub inward: f64,
    /// The inverse of the relaxation length.
    pub inverse_length: R,
    /// 1/y on the outer side of an axisymmetric grid, otherwise zero.
    pub curvature: R,
}

/// Wave amplitudes. Those of the convected waves take the shape of the variables they carry.
struct Amplitudes<R> {
    outgoing: R,
    incoming: R,
    convected: Primitive<R>,
}

impl<R: Real> BoundaryCell<'_, R> {
    fn inward_speed(&self) -> R {
        self.point.primitive.velocity[self.axis] * self.inward
    }

    fn mass_shares(&self) -> Vec<R> {
        scaled(&self.point.primitive.densities, self.point.density.recip())
    }

    fn amplitudes(&self, kind: Characteristic) -> Amplitudes<R> {
        use Characteristic::*;
        let (u, c, zero) = (self.inward_speed(), self.point.sound_speed, R::from(0.0));
        let (pressure_slope, impact) =
            (self.slope.pressure, self.point.density * c * self.slope.velocity[self.axis] * self.inward);
        let (outgoing, incoming) = ((u - c) * (pressure_slope - impact), (u + c) * (pressure_slope + impact));
        let mut convected = self.slope.clone();
        convected.densities =
            zip_with(&convected.densities, &self.mass_shares(), |slope, y| c * c * slope - y * pressure_slope);
        let if_leaving = |speed: R, amplitude: R| speed.below(0.0).select(amplitude, 0.0);
        let (outgoing, convecting, incoming) = match kind {
            SlipWall => (outgoing, zero, outgoing),
            NonReflecting => (if_leaving(u - c, outgoing), u.min(0.0), if_leaving(u + c, incoming)),
            SubsonicInflow => (outgoing, zero, zero),
            SubsonicOutflow => (outgoing, u, zero),
            ForceFreeOutflow => (outgoing, u, outgoing + impact * u * 2.0),
            ConstantPressureOutflow => (outgoing, u, -outgoing),
            SupersonicInflow => (zero, zero, zero),
            SupersonicOutflow => (outgoing, u, incoming),
        };
        Amplitudes { outgoing, incoming, convected: convected.map(|slope| slope * convecting) }
    }

    fn relax(&self, amplitudes: &mut Amplitudes<R>, target: &Target) {
        let (state, u, c) = (&self.point.primitive, self.inward_speed(), self.point.sound_speed);
        let pull = |speed: R, pressure: f64, velocity: Option<f64>| {
            let impact = velocity.map_or(0.0.into(), |target| self.point.density * c * (u - target * self.inward));
            speed * (impact + (state.pressure - pressure)) * self.inverse_length
        };
        match target {
            Target::Inflow { densities, velocity, pressure, volume_fractions } => {
                let rate = u * self.inverse_length;
                let toward =
                    |values: &[R], targets: &[f64]| zip_with(values, targets, |value, target| rate * (value - target));
                let convected = &mut amplitudes.convected;
                convected.densities = zip_with(&state.densities, densities, |density, target| {
                    rate * (c * c * (density - target) - (state.pressure - *pressure))
                });
                convected.velocity = toward(&state.velocity, velocity);
                let count = self.point.conserved.volume_fractions.len();
                convected.fractions.splice(..count, toward(&state.fractions[..count], volume_fractions));
                amplitudes.incoming = pull(c + u, *pressure, Some(velocity[self.axis]));
            }
            Target::Outflow { pressure, normal_velocity } => {
                amplitudes.incoming = pull(c - u, *pressure, *normal_velocity)
            }
        }
    }

    /// The rate of change of the cell's conserved variables that this axis causes.
    pub fn rates(&self, model: &Model, kind: Characteristic, target: Option<&Target>) -> Conserved<R> {
        let mut amplitudes = self.amplitudes(kind);
        if let Some(target) = target {
            self.relax(&mut amplitudes, target);
        }
        let Amplitudes { outgoing, incoming, convected } = amplitudes;
        let (density, c) = (self.point.density, self.point.sound_speed);
        let mut rates = convected.map(|amplitude| -amplitude);
        rates.pressure = (incoming + outgoing) * -0.5 + density * c * c * self.inward_speed() * self.curvature;
        rates.velocity[self.axis] = (outgoing - incoming) / (density * c) * (0.5 * self.inward);
        rates.densities =
            zip_with(&convected.densities, &self.mass_shares(), |l, y| (y * rates.pressure - l) / (c * c));
        conserved_rates(model, self.point, &rates)
    }
}

/// The chain rule from rates of the primitive variables to rates of the conserved ones.
fn conserved_rates<R: Real>(model: &Model, point: &Point<R>, rates: &Primitive<R>) -> Conserved<R> {
    let (state, density, density_rate) = (&point.primitive, point.density, sum(&rates.densities));
    let product_rule =
        |values: &[R], rates: &[R]| zip_with(values, rates, |value, rate| value * density_rate + density * rate);
    let mechanical = point.gamma * rates.pressure
        + density * dot(&state.velocity, &rates.velocity)
        + point.speed_squared * density_rate * 0.5;
    let (masses, volume_fractions, thermal) = match &model.medium {
        Medium::Fluids(mixture) => {
            let stored = |(fluid, &rate): (&super::Fluid, &R)| (state.pressure * fluid.gamma + fluid.pi_inf) * rate;
            let mixing: R = mixture.fluids.iter().zip(&rates.fractions).map(stored).sum();
            (rates.densities.clone(), rates.fractions.clone(), mixing + mixture.mix(&rates.densities, |fluid| fluid.qv))
        }
        Medium::Gas { gas, .. } => {
            // ∂(ρe) = Γ ∂p + Σ (h_k − (Γ + 1) R_k T) ∂(ρY_k)
            let masses = product_rule(&state.fractions, &rates.fractions);
            let expansion = (point.gamma + 1.0) * point.temperature * gas.gas_constant(&masses);
            let thermal = dot(&gas.enthalpies(point.temperature), &masses) - expansion;
            (masses, Vec::new(), thermal)
        }
    };
    Conserved {
        masses,
        momentum: product_rule(&state.velocity, &rates.velocity),
        energy: mechanical + thermal,
        volume_fractions,
    }
}

/// Weights of the first cells in the one-sided derivative at the boundary cell, for a scheme's order.
pub fn slope_weights(order: usize, widths: &[f64]) -> Vec<f64> {
    let (weights, metric): (&[f64], &[f64]) = match order {
        1 => (&[-1.0, 1.0], &[1.0, 1.0]),
        2 | 3 => (&[-3.0, 4.0, -1.0], &[3.0, 2.0, -1.0]),
        _ => (&[-25.0, 48.0, -36.0, 16.0, -3.0], &[25.0, 2.0, -10.0, 10.0, -3.0]),
    };
    scaled(weights, 2.0 / dot(metric, widths))
}
