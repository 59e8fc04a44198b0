pub mod backend;
pub mod case;
mod error;
pub mod geometry;
mod input;
pub mod mechanism;
pub use error::{Error, Result};
pub mod parallel;
pub mod solver;
