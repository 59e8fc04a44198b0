//! The HLLC solver (Toro, Spruce & Speares 1994), which resolves the contact.

use super::{Flux, LowMach, Riemann, Solution, WaveSpeeds, if_subsonic, local_mach};
use crate::Real;
use crate::flow::{EPSILON, Model, Point};
use crate::math::{mean, scaled};

pub(super) fn solve<R: Real>(scheme: &Riemann, model: &Model, l: &Point<R>, r: &Point<R>, axis: usize) -> Solution<R> {
    let (mut u_l, mut u_r) = (l.primitive.velocity[axis], r.primitive.velocity[axis]);
    if scheme.low_mach == LowMach::Velocity {
        let half_jump = local_mach(l, r) * (u_l - u_r) * 0.5;
        (u_l, u_r) = (mean(u_l, u_r) + half_jump, mean(u_l, u_r) - half_jump);
    }
    let waves = scheme.wave_speeds.estimate(model, [l, r], [u_l, u_r]);
    // MFC goes by the sign bit of a contact at rest, which is set for direct speeds and clear for the others.
    let upwind =
        if scheme.wave_speeds == WaveSpeeds::Direct { waves.contact.above(0.0) } else { waves.contact.at_least(0.0) };
    let (u, density) = (upwind.select(u_l, u_r), upwind.select(l.density, r.density));
    let wave = upwind.select(waves.left, waves.right);
    let crossing = upwind.select(waves.left.min(0.0), waves.right.max(0.0));
    let gap = upwind.select((wave - waves.contact).min(-EPSILON), (wave - waves.contact).max(EPSILON));
    // The star state's compression adds this to the speed at which the upwind state crosses the face.
    let excess = crossing * (waves.contact - u) / gap;
    let speed = u + excess;

    let mut velocity = upwind.select_each(&l.primitive.velocity, &r.primitive.velocity);
    let mut conserved = l.conserved.zip(&r.conserved, |left, right| upwind.select(left, right) * speed);
    let advected_momentum = density * (u * u + wave * excess);
    conserved.momentum = scaled(&velocity, density * speed);
    conserved.momentum[axis] = advected_momentum + upwind.select(l.primitive.pressure, r.primitive.pressure);
    conserved.energy =
        speed * upwind.select(l.enthalpy(), r.enthalpy()) + density * excess * (wave - u) * waves.contact;
    if scheme.low_mach == LowMach::Pressure {
        let (swept_l, swept_r) = (l.density * (waves.left - u_l), r.density * (waves.right - u_r));
        let correction = (local_mach(l, r) - 1.0) * swept_l * swept_r * (u_r - u_l) / (swept_r - swept_l);
        let correction = if_subsonic(waves.left, waves.right, correction);
        conserved.momentum[axis] += correction;
        conserved.energy += correction * waves.contact;
    }
    velocity[axis] = speed;
    let transported = vec![speed; conserved.volume_fractions.len()];
    Solution { flux: Flux { conserved, transported }, advected_momentum, velocity }
}
