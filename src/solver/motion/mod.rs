//! Moves rigid bodies, to second order in time. Every rank moves all of them alike.
//!
//! A step's path is fixed before the fluid moves, from the last step's loads, since the walls must sweep just that
//! path. The velocities then take the loads that the fluid really gave, so momentum is conserved.

mod contacts;
mod pose;

use nalgebra::Vector3;
pub use pose::Pose;

use super::BodyLoad;
use crate::case::{Case, Freedom, Motion, Schedule, Walls};
use crate::geometry::{Body, Vector, displaced, norm};

/// The share of the bodies' limit that an adaptive step takes, if the fluid would allow more.
const TRAVEL_SHARE: f64 = 0.7;
const MOST_TRIES: usize = 20;

/// A body's way through one step.
#[derive(Clone, Debug)]
pub(super) struct Stride {
    /// Halfway, with the step's mean velocities.
    pub middle: Pose,
    /// At the end, likewise.
    pub end: Pose,
    /// The momentum and the angular momentum that all but the fluid give it.
    impulses: [Vector3<f64>; 2],
}

impl Stride {
    fn new(case: &Case, body: &Body, start: &Pose, means: [Vector; 2], dt: f64, impulses: [Vector3<f64>; 2]) -> Self {
        let mut end = start.after(means, dt);
        for (x, axis) in end.position.iter_mut().zip(&case.grid.axes).filter(|(_, axis)| axis.is_periodic()) {
            *x -=
                if body.is_inside_out() { 0.0 } else { axis.length() * ((*x - axis.faces[0]) / axis.length()).floor() };
        }
        Self { middle: start.after(means, dt / 2.0), end, impulses }
    }
}

/// Each body's way through the step that begins at `time`, and that step, which is shortened if it is adaptive and
/// some body is too fast for it. `drive` is the force per volume that stands for a mean pressure gradient.
pub(super) fn plan(
    case: &Case,
    poses: &[Pose],
    time: f64,
    mut dt: f64,
    drive: Vector,
) -> Result<(Vec<Stride>, f64), String> {
    let mut problem = String::new();
    for _ in 0..if matches!(case.schedule, Schedule::Cfl { adaptive: true, .. }) { MOST_TRIES } else { 1 } {
        let strides = strides(case, poses, time, dt, drive)?;
        if let Some(body) = strides.iter().position(|own| !(norm(own.end.velocity) + norm(own.end.spin)).is_finite()) {
            return Err(format!("the `vel` or `angular_vel` of body {} is not a number", body + 1));
        }
        let limits = strides.iter().zip(&case.bodies).map(|(stride, body)| stride.middle.travel_limit(case, body));
        let Some((limit, body)) = limits.zip(1..).filter(|(limit, _)| *limit < dt).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return Ok((strides, dt));
        };
        problem = format!("body {body} would move over half a cell; use a step below {limit:.3e}, or `cfl_adap_dt`");
        dt = (limit * TRAVEL_SHARE).max(dt / 4.0);
    }
    Err(problem + hint(case))
}

/// What else may have made a run with free bodies fail.
pub(super) fn hint(case: &Case) -> &'static str {
    match case
        .motion
        .as_ref()
        .filter(|_| case.motions().iter().any(Motion::is_free))
        .map(|own| own.collisions.is_some())
    {
        None => "",
        Some(true) => ". A free body may also be far lighter than the fluid, or have started within another",
        Some(false) => {
            ". A free body may also be far lighter than the fluid, or have hit something with no `collision_model`"
        }
    }
}

/// Stops a run whose bodies have gone where its results would mean nothing.
pub(super) fn check(case: &Case, poses: &[Pose], strides: &[Stride]) -> Result<(), String> {
    for (((pose, stride), motion), (body, number)) in
        poses.iter().zip(strides).zip(case.motions()).zip(case.bodies.iter().zip(1..))
    {
        if motion.least_radius.is_some_and(|least| pose.radius < 0.9 * least) {
            return Err(format!("body {number} shrank far past its `min_radius` in one step; use a shorter one"));
        }
        let leaves = |&(a, end): &(usize, usize)| {
            let (axis, is_wall) = (&case.grid.axes[a], case.sides[a][end].is_wall(&case.grid, a, end));
            let is_past = |x: f64| (x - axis.faces[end * axis.cells()]) * (2.0 * end as f64 - 1.0) > 0.0;
            is_wall && is_past(stride.end.position[a]) && !is_past(body.centre[a])
        };
        if motion.is_free() && (0..case.grid.dims).flat_map(|a| [(a, 0), (a, 1)]).any(|side| leaves(&side)) {
            return Err(format!(
                "body {number} passed through a wall of the domain; set `collision_model`, or shorten `collision_time`"
            ));
        }
    }
    Ok(())
}

fn strides(case: &Case, poses: &[Pose], time: f64, dt: f64, drive: Vector) -> Result<Vec<Stride>, String> {
    let Some(movement) = &case.motion else { return Ok(Vec::new()) };
    let mut acceleration = Vector3::from(case.forcing.acceleration(time + dt / 2.0));
    // Round the axis, a radial one cancels.
    acceleration.y *= f64::from(!case.grid.axisymmetric);
    let stride = |((pose, body), motion): ((&Pose, &Body), &Motion)| {
        let (mut impulses, mut means) = ([Vector3::zeros(); 2], [pose.velocity, pose.spin]);
        if let Freedom::Prescribed(path) = &motion.freedom {
            let [start, middle, end] = [0.0, 0.5, 1.0].map(|share| path.at(time + share * dt).map(Vector3::from));
            means = [0, 1].map(|k| (middle[k] + ((start[k] - middle[k]) + (end[k] - middle[k])) / 6.0).into());
        } else if let (Some(inertia), true) = (motion.inertia, motion.is_free()) {
            let volume = inertia.volume * pose.mass / motion.mass;
            impulses[0] = (acceleration * pose.mass + Vector3::from(drive) * volume) * dt;
            let gain = (impulses[0] + Vector3::from(pose.force) * dt) / pose.mass;
            let momentum =
                pose.inertia(body, motion) * Vector3::from(pose.spin) + Vector3::from(pose.torque) * (dt / 2.0);
            let spin = pose.after(means, dt / 2.0).spin_for(body, motion, momentum);
            means = [displaced(pose.velocity, 0.5, gain.into()), spin];
        }
        Stride::new(case, body, pose, means, dt, impulses)
    };
    let mut strides: Vec<Stride> = poses.iter().zip(&case.bodies).zip(&movement.bodies).map(stride).collect();
    if let Some(collisions) = &movement.collisions {
        contacts::collide(case, &movement.bodies, collisions, poses, &mut strides, dt)?;
    }
    Ok(strides)
}

/// Ends a step at `time`, with the loads that it gave.
pub(super) fn advance(case: &Case, poses: &mut [Pose], strides: &[Stride], loads: &[BodyLoad], time: f64, dt: f64) {
    let motions = case.motions().iter().zip(&case.bodies);
    for (((pose, stride), load), (motion, body)) in poses.iter_mut().zip(strides).zip(loads).zip(motions) {
        let mut end = stride.end.clone();
        let given_off = dt * load.mass_rates.iter().sum::<f64>();
        if motion.least_radius.is_some() {
            end.mass = pose.mass - given_off;
            let dims = case.grid.space_dims() as f64;
            end.radius = body.reach() * libm::pow(end.mass.max(0.0) / motion.mass, 1.0 / dims);
            end.growth = if end.is_spent(motion) { 0.0 } else { (end.radius - pose.radius) / dt };
        }
        match &motion.freedom {
            Freedom::Fixed => {}
            Freedom::Prescribed(path) => [end.velocity, end.spin] = path.at(time),
            Freedom::Free(_) => {
                let is_all_wet = case.walls == Walls::Flux && stride.middle.outside(case) < -pose.radius;
                let unwetted = if is_all_wet { Default::default() } else { load.unwetted };
                // The load holds the momentum that the given-off mass had within the body.
                let force =
                    Vector3::from(displaced(load.force(), given_off / dt, pose.velocity)) + Vector3::from(unwetted[0]);
                let torque = Vector3::from(load.torque) + Vector3::from(unwetted[1]);
                end.velocity = displaced(pose.velocity, 1.0 / end.mass, (force * dt + stride.impulses[0]).into());
                let momentum = pose.inertia(body, motion) * Vector3::from(pose.spin) + stride.impulses[1];
                end.spin = end.spin_for(body, motion, momentum + torque * dt);
                (end.force, end.torque) = (force.into(), torque.into());
            }
        }
        *pose = end;
    }
}
