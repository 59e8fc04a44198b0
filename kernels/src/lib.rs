//! The physics of fluxwall, and the tracer that turns it into kernels.
//!
//! Every formula is a pure function of one point, generic over [`Real`]. Called with `f64` it computes a number.
//! Called with [`trace::Value`] it records a [`trace::Kernel`], which a backend compiles for SIMD lanes or a GPU.
//! Nothing here knows of files, devices or ranks. Units are SI, with amounts in kmol.

pub mod flow;
pub mod gas;
mod linear;
pub mod math;
mod real;
pub mod trace;
pub mod wall;

pub use real::{Binary, Real, Test, Unary};
