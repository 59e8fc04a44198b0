//! Soft contacts of free circles and spheres with each other, with other bodies and with the domain's walls.
//!
//! An overlap δ pushes with `m*(kδ + ηδ')`, where `k = (π² + ln²e)/t_c²` and `η = −2 ln e/t_c` (Cundall and Strack
//! 1979). The bodies that may touch within a step take short substeps, so the restitution does not depend on the step.

use std::f64::consts::PI;

use nalgebra::Vector3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Pose, Stride};
use crate::backend::{Cell, Region};
use crate::case::{Case, Collisions, Motion};
use crate::geometry::{Body, Vector, displaced};

const SUBSTEPS_PER_CONTACT: f64 = 400.0;
/// The most contact times in a step.
const MOST_CONTACTS: f64 = 250.0;

type Point = Vector3<f64>;

/// What a free ball may touch.
enum Other {
    Ball(usize),
    /// Any other body, as it stands halfway through the step.
    Body(usize, Box<Body>),
    /// An axis and its end.
    Side(usize, usize),
}

/// A body within the step, with what contacts have added to its way.
#[derive(Clone, Default)]
struct Track {
    /// The inverses of its mass and moment of inertia; zero unless it is free.
    mobility: [f64; 2],
    shift: Point,
    turn: Point,
    kicks: [Point; 2],
}

struct Contacts<'a> {
    case: &'a Case,
    law: &'a Collisions,
    poses: &'a [Pose],
    strides: &'a [Stride],
    dt: f64,
}

impl Contacts<'_> {
    /// The pairs that are near enough to touch. No body moves half a cell.
    fn candidates(&self, motions: &[Motion]) -> Vec<(usize, Other)> {
        let (grid, margin) = (&self.case.grid, self.case.grid.least_width());
        let is_ball = |body: &usize| motions[*body].is_free();
        let (balls, others): (Vec<usize>, Vec<usize>) = (0..motions.len()).partition(is_ball);
        let size = balls.iter().map(|&ball| 2.0 * self.poses[ball].radius).fold(0.0, f64::max) + margin;
        let counts = grid.axes.each_ref().map(|axis| (axis.length() / size).floor().max(1.0) as i64);
        let wrap = |bin: Cell| -> Cell { std::array::from_fn(|a| bin[a].rem_euclid(counts[a])) };
        let bin_of = |point: Vector| -> Cell {
            let width = |a: usize| (grid.axes[a].length() / counts[a] as f64).max(size);
            std::array::from_fn(|a| ((point[a] - grid.axes[a].faces[0]) / width(a)).floor().clamp(-1e15, 1e15) as i64)
        };
        let mut bins = FxHashMap::<Cell, Vec<usize>>::default();
        balls.iter().for_each(|&ball| bins.entry(wrap(bin_of(self.poses[ball].position))).or_default().push(ball));
        // The free balls within some distance of a point, and others.
        let around = |point: Vector, reach: f64| {
            let layers: [usize; 3] = std::array::from_fn(|a| (reach / size).ceil().min(counts[a] as f64) as usize);
            let near = Region { start: bin_of(point), extent: [1; 3] }.grown(layers).cells().map(wrap);
            let mut found: Vec<usize> = near.filter_map(|bin| bins.get(&bin)).flatten().copied().collect();
            found.sort_unstable();
            found.dedup();
            found
        };
        let is_near = |(ball, other): &(usize, Other)| {
            self.overlap(*ball, other, [&Track::default(); 2], self.dt / 2.0).0 > -margin
        };
        let of_ball = |&ball: &usize| {
            let later = around(self.poses[ball].position, size).into_iter().filter(move |&other| other > ball);
            let sides =
                (0..6).filter(|side| self.law.walls[side / 2][side % 2]).map(|side| Other::Side(side / 2, side % 2));
            later.map(Other::Ball).chain(sides).map(move |other| (ball, other)).filter(is_near)
        };
        let mut pairs: Vec<(usize, Other)> = balls.par_iter().with_min_len(64).flat_map_iter(of_ball).collect();
        for other in others {
            let (body, pose) = (&self.case.bodies[other], &self.strides[other].middle);
            let is_bounded = body.shape.is_ball() && !body.is_inside_out();
            let near = if is_bounded { around(pose.position, pose.radius + size) } else { balls.clone() };
            pairs.extend(
                near.into_iter()
                    .map(|ball| (ball, Other::Body(other, pose.place(body, &motions[other]).into())))
                    .filter(is_near),
            );
        }
        pairs
    }

    /// A body's position, velocity and angular velocity at some time into the step.
    fn state(&self, body: usize, track: &Track, time: f64) -> [Point; 3] {
        let (start, middle) = (&self.poses[body], &self.strides[body].middle);
        let gain = (Point::from(middle.velocity) - Point::from(start.velocity)) * (2.0 * time / self.dt);
        [
            Point::from(start.position) + (Point::from(start.velocity) + gain / 2.0) * time + track.shift,
            Point::from(start.velocity) + gain + track.kicks[0],
            Point::from(middle.spin) + track.kicks[1],
        ]
    }

    /// The overlap, the normal toward the ball, and the way from the other's pivot to the ball's centre.
    fn overlap(&self, ball: usize, other: &Other, tracks: [&Track; 2], time: f64) -> (f64, Point, Point) {
        let (centre, radius, grid) = (self.state(ball, tracks[0], time)[0], self.poses[ball].radius, &self.case.grid);
        let from = |body: usize| {
            let way: Vector = (centre - self.state(body, tracks[1], time)[0]).into();
            Point::from(if self.case.bodies[body].is_inside_out() { way } else { grid.nearest_image(way) })
        };
        match *other {
            Other::Ball(other) => {
                let way = from(other);
                (radius + self.poses[other].radius - way.norm(), crate::geometry::direction(way.into()).into(), way)
            }
            Other::Body(index, ref body) => {
                let pivot = displaced(self.strides[index].middle.position, -1.0, body.centre);
                let point = displaced(from(index).into(), 1.0, pivot);
                (radius - body.distance(point), body.normal(point).into(), from(index))
            }
            Other::Side(axis, end) => {
                let (inward, wall) = (1.0 - 2.0 * end as f64, grid.axes[axis].faces[end * grid.axes[axis].cells()]);
                (radius - inward * (centre[axis] - wall), Point::ith(axis, inward), Point::zeros())
            }
        }
    }

    /// The changes of the velocity and the angular velocity that a substep gives the ball, and the other.
    fn kicks(&self, ball: usize, other: &Other, tracks: [&Track; 2], time: f64, substep: f64) -> [[Point; 2]; 2] {
        let (overlap, normal, way) = self.overlap(ball, other, tracks, time);
        if overlap <= 0.0 {
            return Default::default();
        }
        let own_arm = normal * (overlap / 2.0 - self.poses[ball].radius);
        let arms = [own_arm, way + own_arm];
        let speed = |body: usize, which: usize| {
            let [_, velocity, spin] = self.state(body, tracks[which], time);
            velocity + spin.cross(&arms[which])
        };
        let relative = speed(ball, 0)
            - match *other {
                Other::Ball(body) | Other::Body(body, _) => speed(body, 1),
                Other::Side(axis, end) => self.case.sides[axis][end].wall_velocity.into(),
            };
        let (decay, duration) = (libm::log(self.law.restitution), self.law.duration);
        let acceleration =
            ((PI * PI + decay * decay) * overlap / duration + 2.0 * decay * relative.dot(&normal)) / duration;
        let pressing = substep * acceleration / (tracks[0].mobility[0] + tracks[1].mobility[0]);
        // Friction takes at most a part of the sliding, and never reverses it.
        let sliding = relative - normal * relative.dot(&normal);
        let ease: f64 = (0..2).map(|k| tracks[k].mobility[0] + tracks[k].mobility[1] * arms[k].norm_squared()).sum();
        let braking = (self.law.friction * pressing.abs() / sliding.norm().max(f64::MIN_POSITIVE)).min(0.25 / ease);
        let impulse = normal * pressing - sliding * braking;
        [0, 1].map(|k| {
            let impulse = impulse * (1.0 - 2.0 * k as f64);
            [impulse * tracks[k].mobility[0], arms[k].cross(&impulse) * tracks[k].mobility[1]]
        })
    }
}

/// Adds the contacts of a step to the bodies' strides.
pub(super) fn collide(
    case: &Case,
    motions: &[Motion],
    law: &Collisions,
    poses: &[Pose],
    strides: &mut [Stride],
    dt: f64,
) -> Result<(), String> {
    if dt > MOST_CONTACTS * law.duration {
        return Err(format!("`collision_time` must be at least {:.3e} for this step", dt / MOST_CONTACTS));
    }
    let contacts = Contacts { case, law, poses, strides, dt };
    let pairs = contacts.candidates(motions);
    // The last stands for the domain's sides.
    let mut tracks = vec![Track::default(); poses.len() + 1];
    let partner = |other: &Other| if let Other::Ball(body) = other { *body } else { poses.len() };
    let mut touching: Vec<usize> = pairs.iter().flat_map(|(ball, other)| [*ball, partner(other)]).collect();
    touching.sort_unstable();
    touching.dedup();
    touching.retain(|&ball| ball < poses.len());
    for &ball in &touching {
        let inertia = poses[ball].inertia(&case.bodies[ball], &motions[ball])[(2, 2)];
        tracks[ball].mobility = [1.0 / poses[ball].mass, 1.0 / inertia];
    }
    let count = if pairs.is_empty() { 0.0 } else { (SUBSTEPS_PER_CONTACT * dt / law.duration).ceil() };
    let drift = |tracks: &mut [Track]| {
        for &ball in &touching {
            let [speed, spin] = tracks[ball].kicks.map(|kick| kick * (dt / count / 2.0));
            tracks[ball].shift += speed;
            tracks[ball].turn += spin;
        }
    };
    for time in (0..count as usize).map(|substep| (substep as f64 + 0.5) * dt / count) {
        drift(&mut tracks);
        for (ball, other) in &pairs {
            let both = [*ball, partner(other)];
            for (body, [speed, spin]) in
                both.into_iter().zip(contacts.kicks(*ball, other, both.map(|k| &tracks[k]), time, dt / count))
            {
                tracks[body].kicks[0] += speed;
                tracks[body].kicks[1] += spin;
            }
        }
        drift(&mut tracks);
    }
    for ball in touching {
        let (Track { mobility, shift, turn, kicks }, stride) = (&tracks[ball], &mut strides[ball]);
        let means = [(stride.middle.velocity, shift), (stride.middle.spin, turn)];
        let means = means.map(|(mean, extra)| displaced(mean, 1.0 / dt, (*extra).into()));
        let impulses = [0, 1].map(|k| stride.impulses[k] + kicks[k] / mobility[k]);
        *stride = Stride::new(case, &case.bodies[ball], &poses[ball], means, dt, impulses);
    }
    Ok(())
}
