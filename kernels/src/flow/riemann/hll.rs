//! The HLL solver (Harten, Lax & van Leer 1983). With opposite speeds it is the local Lax-Friedrichs flux.

use super::{Flux, LowMach, Riemann, Solution, if_subsonic, local_mach};
use crate::Real;
use crate::flow::Point;
use crate::math::{mean, zip_with};

pub(super) fn solve<R: Real>(
    scheme: &Riemann,
    l: &Point<R>,
    r: &Point<R>,
    axis: usize,
    slowest: R,
    fastest: R,
) -> Solution<R> {
    let (backward, forward) = (slowest.min(0.0), fastest.max(0.0));
    let inverse_fan = (forward - backward).recip();
    let upwinded = |left: R, right: R| (forward * left - backward * right) * inverse_fan;
    let dissipation = |left: R, right: R| forward * backward * inverse_fan * (right - left);

    let central = l.flux(axis).zip(&r.flux(axis), upwinded);
    let mut conserved = central.zip(&l.conserved.zip(&r.conserved, dissipation), |a, b| a + b);
    let (alpha_l, alpha_r) = (&l.primitive.fractions[..conserved.volume_fractions.len()], &r.primitive.fractions);
    conserved.volume_fractions = zip_with(alpha_l, alpha_r, dissipation);
    let (u_l, u_r) = (&l.primitive.velocity, &r.primitive.velocity);
    if scheme.low_mach == LowMach::Pressure {
        let strength = (R::from(1.0) - local_mach(l, r)) * (forward - backward) * (l.density + r.density) * 0.125;
        let strength = if_subsonic(slowest, fastest, strength);
        for (flux, jump) in conserved.momentum.iter_mut().zip(zip_with(u_r, u_l, |r, l| r - l)) {
            *flux += strength * jump;
        }
        conserved.energy += strength * (r.speed_squared - l.speed_squared) * 0.5;
    }
    let advected_momentum = conserved.momentum[axis] - upwinded(l.primitive.pressure, r.primitive.pressure);
    let flux = Flux { conserved, transported: zip_with(alpha_l, alpha_r, upwinded) };
    Solution { flux, advected_momentum, velocity: zip_with(u_l, u_r, mean) }
}
