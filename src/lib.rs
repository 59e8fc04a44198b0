//! Compressible flow with immersed boundaries and reacting surfaces, on CPUs and GPUs.
//!
//! A [`Case`] is read and checked, a [`Simulation`] advances it on a [`Device`], and a [`solver::Snapshot`] copies
//! its fields to the host. [`run::run`] does all of that and writes a run's folder.
//!
//! ```
//! use fluxwall::{Case, CaseSource, Device, Simulation};
//!
//! let mut source = CaseSource::read("cases/shock_tube.json".as_ref(), &Default::default())?;
//! source.set("m", 199);
//! let mut simulation = Simulation::new(Case::new(&source)?, Device::open(&Default::default())?)?;
//! while !simulation.is_finished() {
//!     simulation.step()?;
//! }
//! let snapshot = simulation.snapshot()?;
//! let pressure = snapshot.values("pressure").expect("every case has one");
//! // Sod's star pressure, in a view indexed by [k, j, i].
//! assert!((snapshot.as_array(&pressure)[[0, 0, 150]] - 0.30313).abs() < 1e-3);
//! # Ok::<(), fluxwall::Error>(())
//! ```

pub mod backend;
pub mod bench;
pub mod case;
mod error;
pub mod geometry;
pub mod harness;
mod input;
pub mod mechanism;
pub mod output;
pub mod parallel;
pub mod plot;
pub mod run;
pub mod solver;

pub use backend::Device;
pub use case::{Case, CaseSource};
pub use error::{Error, Result};
pub use solver::Simulation;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The commit that this was built from; empty outside a checkout.
pub const COMMIT: &str = env!("FLUXWALL_COMMIT");
