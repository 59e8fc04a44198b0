//! Volume sources and the limits on the time step.

use super::{Conserved, Point};
use crate::Real;
use crate::math::{dot, zip_with};

/// Applies `ρa + f` for a time, with the work it does at the state's present velocity.
pub fn push<R: Real>(state: &mut Conserved<R>, density: R, acceleration: &[R], force: &[R], time: R) {
    state.energy += time * (dot(&state.momentum, acceleration) + dot(&state.momentum, force) / density);
    let total = zip_with(acceleration, force, |a, f| density * a + f);
    state.momentum = zip_with(&state.momentum, &total, |momentum, force| momentum + time * force);
}

/// The least time that a signal takes to cross the cell along any one axis.
pub fn crossing_time<R: Real>(point: &Point<R>, sound_speed: R, inverse_widths: &[R]) -> R {
    let rates = zip_with(&point.primitive.velocity, inverse_widths, |u, inverse| (u.abs() + sound_speed) * inverse);
    rates.into_iter().fold(R::from(crate::math::TINY), R::max).recip()
}

/// `h²/D` for the cell's least width.
pub fn diffusion_time<R: Real>(diffusivity: R, inverse_widths: &[R]) -> R {
    let finest = inverse_widths.iter().fold(inverse_widths[0], |finest, &inverse| finest.max(inverse));
    (diffusivity * finest * finest).max(crate::math::TINY).recip()
}
