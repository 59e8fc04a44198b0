//! Compressible flow at one point or one face: the equation of state, reconstruction, fluxes and sides.

pub mod characteristic;
mod derived;
mod fluids;
mod model;
pub mod muscl;
pub mod riemann;
pub mod side;
pub mod sources;
mod state;
pub mod viscous;
pub mod weno;

pub use fluids::{Fluid, Fluids};
pub use model::{Medium, Model, Point};
pub use state::{Conserved, Primitive};

/// The floor on divisors that MFC's formulas use.
pub const EPSILON: f64 = 1e-16;
