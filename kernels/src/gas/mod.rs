//! Reacting ideal-gas mixtures, with Cantera's definitions.

pub mod diffusion;
mod kinetics;
mod rate;
pub mod split;
pub mod stiff;
mod thermo;
mod transport;

pub use kinetics::{Collider, Rates, Reaction};
pub(crate) use kinetics::{mass_action, mass_action_slopes};
pub use rate::{Arrhenius, Broadening, Rate};
pub use thermo::{Caloric, Thermo};
pub use transport::TransportFits;

/// J/(kmol K)
pub const GAS_CONSTANT: f64 = 8314.46261815324;
/// The pressure of the standard state, in Pa.
pub const STANDARD_PRESSURE: f64 = 101_325.0;

#[derive(Clone, Debug)]
pub struct Species {
    pub name: String,
    /// kg/kmol
    pub molar_mass: f64,
    pub thermo: Thermo,
}

#[derive(Clone, Debug)]
pub struct Gas {
    pub species: Vec<Species>,
    pub reactions: Vec<Reaction>,
    /// Empty unless the case needs transport.
    pub transport: TransportFits,
}
