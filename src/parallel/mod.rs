//! How the grid is shared among ranks, and what they tell each other.

mod block;
mod sums;

pub use block::Block;
pub use sums::{Adder, ordered_sums};

/// The ranks of a job.
#[derive(Clone, Default)]
pub struct Ranks;

impl Ranks {
    pub fn rank(&self) -> usize {
        0
    }

    pub fn count(&self) -> usize {
        1
    }

    pub fn least(&self, _values: &mut [f64]) {}

    pub fn add(&self, _values: &mut [i64]) {}
}
