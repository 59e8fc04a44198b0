//! A solid of one temperature.

/// W/(m² K⁴)
const STEFAN_BOLTZMANN: f64 = 5.670374419e-8;
/// Where the solid's enthalpy is zero, in K.
const REFERENCE_TEMPERATURE: f64 = 298.15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LumpedSolid {
    /// kg
    pub mass: f64,
    /// J/(kg K)
    pub specific_heat: f64,
    pub emissivity: f64,
    /// Of what it radiates to, in K.
    pub surroundings: f64,
    /// Fed to it from outside, in W.
    pub power: f64,
}

impl LumpedSolid {
    /// One Euler step of `m·c·dT/dt = Q + c(T − T_ref)Ṁ + P − εσA(T⁴ − T_rad⁴)`, kept within the gas's data.
    ///
    /// `heat` Q is the energy flux from the gas, heat of reaction included, and `mass_rate` Ṁ what the gas gains.
    pub fn temperature_after(&self, temperature: f64, heat: f64, mass_rate: f64, area: f64, dt: f64) -> f64 {
        let radiated = self.emissivity * STEFAN_BOLTZMANN * area * (temperature.powi(4) - self.surroundings.powi(4));
        let gained =
            heat + self.specific_heat * (temperature - REFERENCE_TEMPERATURE) * mass_rate + self.power - radiated;
        (temperature + dt * gained / (self.mass * self.specific_heat)).clamp(200.0, 5000.0)
    }
}
