//! How much of its neighbours a small cell takes into its pool. All of it is continuous in the geometry.
//!
//! A cell's fullness is its volume over that which its faces and walls call for; a whole cell's is one.

use crate::Real;
use crate::math::{TINY, dot, sum, zip_with};

/// The most of itself that a cell lends.
const MOST_LENT: f64 = 0.75;
/// A neighbour whose claim is less than this share of all claims is left out, which keeps pools small.
const LEAST_CLAIM: f64 = 0.04;
/// A cell whose neighbours' claims add up to less than this asks for less, and for nothing if it has none.
const FAINT_CLAIMS: f64 = 1e-4;
/// Even the smallest cell answers to its own faces at this share of a whole one's pace.
const LEAST_PACE: f64 = 0.3;

/// A cell's length along a direction.
pub fn length_along<R: Real>(widths: &[R], direction: &[R]) -> R {
    let crossings = zip_with(direction, widths, |part, width| part / width);
    let crossings = dot(&crossings, &crossings).sqrt();
    crossings.above(0.0).select(dot(direction, direction).sqrt() / crossings.max(TINY), widths[0])
}

/// A neighbour's claim to lend, given how openly the asker reaches it, both fullnesses, and its fluid's share of it.
pub fn claim<R: Real>(strength: R, asker: R, lender: R, share: R) -> R {
    strength * (lender - asker * 0.5).max(0.0) * lender * lender * share
}

/// The volume that a cell asks of each claimant. A tiny one asks for far more than its faces call for, since that
/// costs the lenders little, and they must carry its fluxes on top of their own.
pub fn asked_volumes<R: Real>(claims: &[R], fullness: R, volume: R, whole_volume: R) -> Vec<R> {
    let least = sum(claims) * LEAST_CLAIM;
    let claims: Vec<R> = claims.iter().map(|&claim| (claim - least).max(0.0)).collect();
    let wanted = (-fullness + 1.0) * (volume / fullness * whole_volume).sqrt();
    let scale = wanted / sum(&claims).max(FAINT_CLAIMS);
    claims.into_iter().map(|claim| claim * scale).collect()
}

/// The factor on all the shares that are asked of a cell.
pub fn granted<R: Real>(asked: R) -> R {
    R::from(MOST_LENT) / asked.max(MOST_LENT)
}

/// The weight of their own rates for a pool's members. It falls with the fullness of the pool's cell.
pub fn privacy<R: Real>(fullness: R) -> R {
    fullness * (fullness.square() * (1.0 - LEAST_PACE) + LEAST_PACE)
}

/// How much a pool's member changes if all walls exchange alike, over what its own wall would do to it alone. Both
/// come as their wall's area over their volume.
pub fn response<R: Real>(privacy: R, pool: R, member: R) -> R {
    privacy + (-privacy + 1.0) * pool / member
}
