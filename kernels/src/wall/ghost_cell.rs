//! MFC's ghost-cell wall: solid cells near the surface are overwritten from the fluid at their image points.

use super::{Physics, Wall};
use crate::Real;
use crate::flow::{Conserved, Primitive};
use crate::math::{TINY, dot, sum, zip_with};

/// The fluid velocity at one and two steps from the wall along the normal, for the second-order no-slip wall.
pub struct Probes<R> {
    pub velocities: [Vec<R>; 2],
    /// How many of the two may be used.
    pub usable: R,
    /// The ghost's depth in steps.
    pub depth: R,
}

impl<R: Real> Probes<R> {
    /// A parabola through the wall value, unless it is steeper than the straight line or opposes it.
    fn extrapolate(&self, wall: &[R]) -> Vec<R> {
        let z = self.depth;
        let component = |j: usize| {
            let [near, far] = [0, 1].map(|probe| self.velocities[probe][j] - wall[j]);
            let linear = -z * near;
            let quadratic = linear * (z + 2.0) + z * (z + 1.0) * far * 0.5;
            let milder = (linear * quadratic).above(0.0).and(quadratic.abs().at_most(linear.abs()));
            let change = milder.and(self.usable.above(1.5)).select(quadratic, linear);
            wall[j] + self.usable.above(0.5).select(change, 0.0)
        };
        (0..wall.len()).map(component).collect()
    }
}

pub struct Ghost<R> {
    pub wall: Wall<R>,
    /// Distance below the surface, in m.
    pub depth: R,
    pub image: Primitive<R>,
    /// The body's velocity.
    pub motion: Vec<R>,
    /// Without them a no-slip ghost takes the wall's velocity.
    pub probes: Option<Probes<R>>,
    /// 1/R where a slip wall's pressure is corrected for its curvature, otherwise zero.
    pub curvature: R,
    /// Per face neighbour: its temperature, and the ghost's depth over its distance from the wall (0 to leave it out).
    pub neighbours: Vec<(R, R)>,
}

pub struct GhostState<R> {
    pub conserved: Conserved<R>,
    /// What conduction adds to the ghost's own temperature, to mirror the image point in the wall.
    pub conduction_offset: R,
    pub temperature: R,
    /// Net mass that the surface releases, in kg/(m² s).
    pub mass_rate: R,
    pub unsettled: R,
}

impl<R: Real> Ghost<R> {
    pub fn state(&self, physics: Physics) -> GhostState<R> {
        let (model, wall, image) = (physics.model, &self.wall, &self.image);
        let fluid = wall.fluid(physics, image, self.depth, &[], 0.0.into());
        let temperature = fluid.point.temperature;
        let mut state = fluid.point.primitive.clone();
        if physics.surface.is_some() {
            let reacts = wall.reacts.above(0.0);
            state.fractions =
                reacts.select_each(&mirrored_fractions(&state.fractions, &image.fractions), &state.fractions);
            state.densities =
                reacts.select_each(&model.at_temperature(&state, temperature).densities, &state.densities);
        }

        let relative = zip_with(&image.velocity, &self.motion, |fluid, body| fluid - body);
        let tangential = zip_with(&relative, &wall.normal, |u, n| u - dot(&relative, &wall.normal) * n);
        let on_wall = zip_with(&wall.blowing(fluid.blow_speed), &self.motion, |blown, body| blown + body);
        let sticking = self.probes.as_ref().map_or(on_wall.clone(), |probes| probes.extrapolate(&on_wall));
        let velocity = wall.slips.above(0.0).select_each(&zip_with(&tangential, &on_wall, |u, v| u + v), &sticking);
        state.velocity = zip_with(&velocity, &wall.blowing(fluid.stefan_speed), |u, v| u + v);

        // Fluid that slides round a curved wall presses on it less than on the image point.
        let relief =
            self.depth * fluid.point.density * dot(&tangential, &tangential) * (self.curvature * wall.slips) * 2.0;
        let expansion = (relief / image.pressure + 1.0).clamp(0.5, 2.0).recip();
        state.pressure *= expansion;
        state.densities.iter_mut().for_each(|density| *density *= expansion);

        GhostState {
            conserved: model.point(&state).conserved,
            conduction_offset: self.conduction_offset(temperature, model.point(image).temperature),
            temperature,
            mass_rate: fluid.stefan_speed * fluid.point.density,
            unsettled: fluid.chemistry.unsettled,
        }
    }

    /// The mirror is cut short where it would push a neighbour past the wall's temperature.
    fn conduction_offset(&self, surface: R, image: R) -> R {
        let full = surface - image;
        let bound = |&(temperature, ratio): &(R, R)| {
            let share = ((surface - temperature) * full / (full * full).max(TINY)).max(0.0);
            ratio.above(0.0).select(share * ratio, 1.0)
        };
        full * self.neighbours.iter().map(bound).fold(R::from(1.0), R::min)
    }
}

/// Mirrors each species in its surface value as far as it stays positive. The most abundant takes the remainder;
/// if that is negative, all are mirrored by the same, smallest, share.
fn mirrored_fractions<R: Real>(surface: &[R], image: &[R]) -> Vec<R> {
    let shares = zip_with(surface, image, |s, i| s.below(i).select((s * 0.9 / (i - s).max(TINY)).min(1.0), 1.0));
    let mirror = |k: usize, share: R| surface[k] + share * (surface[k] - image[k]);
    let each: Vec<R> = (0..surface.len()).map(|k| mirror(k, shares[k])).collect();
    let (largest, deficit) = (surface.iter().fold(R::from(0.0), |a, &b| a.max(b)), sum(surface) - sum(&each));
    let mut unclaimed = R::from(1.0);
    let mut balance = |(&own, &mirrored): (&R, &R)| {
        let claims = own.at_least(largest).select(unclaimed, 0.0);
        unclaimed -= claims;
        mirrored + claims * deficit
    };
    let balanced: Vec<R> = surface.iter().zip(&each).map(&mut balance).collect();
    let least_share = shares.iter().fold(R::from(1.0), |a, &b| a.min(b));
    let uniform: Vec<R> = (0..surface.len()).map(|k| mirror(k, least_share)).collect();
    balanced.iter().fold(R::from(0.0), |a, &b| a.min(b)).below(0.0).select_each(&uniform, &balanced)
}
