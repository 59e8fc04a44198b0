//! The scratch memory through which Rust and the generated code talk, and in which the code keeps its values.

use fluxwall_kernels::trace::Reduction;

use crate::backend::cpu::{MOST_REDUCTIONS, MOST_SLOTS, Patch, ROW};
use crate::backend::layout::LINE;

// Places, in 8-byte words from the start.
pub(super) const POINTERS: usize = 0;
pub(super) const ROW_BYTES: usize = POINTERS + MOST_SLOTS;
pub(super) const ROWS_LEFT: usize = ROW_BYTES + 1;
pub(super) const CALLERS_MODE: usize = ROW_BYTES + 2;
pub(super) const OWN_MODE: usize = ROW_BYTES + 3;
/// The vector that a scatter writes lane by lane, and the recent vectors of indices as integers.
pub(super) const LANES: usize = (ROW_BYTES + 4).next_multiple_of(LINE);
pub(super) const INDICES: usize = LANES + LINE;
pub(super) const KEPT_INDICES: usize = 10;
pub(super) const REDUCTIONS: usize = INDICES + KEPT_INDICES * LINE;
/// A row with the sign bit set for points that exist, and one for points that write.
pub(super) const LIVE: usize = REDUCTIONS + MOST_REDUCTIONS * LINE;
pub(super) const WRITING: usize = LIVE + ROW;
/// A row for each value that a sweep hands on. The spilled vectors follow.
pub(super) const CARRIES: usize = WRITING + ROW;

pub(super) struct Frame {
    first_spill: usize,
    spills: usize,
    free: Vec<usize>,
}

impl Frame {
    pub fn new(carries: usize) -> Self {
        Self { first_spill: CARRIES + carries * ROW, spills: 0, free: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.first_spill + self.spills * LINE
    }

    /// The word that the frame register points at: it puts the first 256 spills within a one-byte displacement.
    pub fn base(&self) -> usize {
        self.first_spill + 128 * LINE
    }

    /// Room for one vector.
    pub fn claim(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| {
            self.spills += 1;
            self.len() - LINE
        })
    }

    pub fn release(&mut self, word: usize) {
        self.free.push(word);
    }

    pub fn enter(&self, patch: &Patch, results: &[(Reduction, f64)], scratch: &mut [f64]) {
        assert!(patch.length <= ROW && patch.rows > 0 && scratch.len() >= self.len());
        let word = |value: usize| f64::from_bits(value as u64);
        scratch[POINTERS..]
            .iter_mut()
            .zip(patch.pointers)
            .for_each(|(slot, pointer)| *slot = word(pointer.expose_provenance()));
        scratch[ROW_BYTES] = word(patch.length * size_of::<f64>());
        scratch[ROWS_LEFT] = word(patch.rows);
        scratch[REDUCTIONS..].chunks_mut(LINE).zip(results).for_each(|(lanes, (kind, _))| lanes.fill(kind.identity()));
        for (row, set) in [(LIVE, 0..patch.length), (WRITING, patch.writing.clone())] {
            scratch[row..][..patch.length.next_multiple_of(LINE)].fill(0.0);
            scratch[row..][set].fill(-1.0);
        }
    }

    pub fn leave(&self, scratch: &[f64], results: &mut [(Reduction, f64)]) {
        for ((kind, so_far), lanes) in results.iter_mut().zip(scratch[REDUCTIONS..].chunks(LINE)) {
            *so_far = kind.fold(*so_far, lanes);
        }
    }
}
