//! Where a rigid body is, and how it moves.

use nalgebra::{Matrix3, Quaternion, UnitQuaternion, Vector3};
use serde::{Deserialize, Serialize};

use crate::case::{Case, Freedom, Motion};
use crate::geometry::{Body, Shape, Vector, displaced, norm};

/// The most that a wall may move in a step, in cell widths. A cell that it uncovers must touch one that held fluid.
const MOST_TRAVEL: f64 = 0.5;

/// A body at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// Of its centroid if it moves, and otherwise of its centre.
    pub position: Vector,
    /// A unit quaternion, with the scalar part last.
    pub orientation: [f64; 4],
    pub velocity: Vector,
    /// In rad/s.
    pub spin: Vector,
    /// Zero unless it is free or shrinks.
    pub mass: f64,
    /// Of a ball that holds it.
    pub radius: f64,
    /// Over the last step: the fluid's force and torque, and how fast the radius grew.
    pub(super) force: Vector,
    pub(super) torque: Vector,
    pub growth: f64,
}

impl Pose {
    pub fn first(body: &Body, motion: Option<&Motion>) -> Self {
        let [velocity, spin] = match motion.map(|motion| &motion.freedom) {
            Some(Freedom::Prescribed(path)) => path.at(0.0),
            Some(Freedom::Free(first)) => *first,
            _ => [[0.0; 3], body.wall.spin],
        };
        let pivot = motion.map_or([0.0; 3], Motion::pivot);
        Self {
            position: displaced(body.centre, 1.0, (body.rotation() * Vector3::from(pivot)).into()),
            orientation: UnitQuaternion::from(body.rotation()).coords.into(),
            velocity,
            spin,
            mass: motion.map_or(0.0, |motion| motion.mass),
            radius: body.shape.reach_from(pivot),
            force: [0.0; 3],
            torque: [0.0; 3],
            growth: 0.0,
        }
    }

    /// Per body; none if no body moves.
    pub fn all_first(case: &Case) -> Vec<Self> {
        case.bodies.iter().zip(case.motions()).map(|(body, motion)| Self::first(body, Some(motion))).collect()
    }

    pub fn rotation(&self) -> UnitQuaternion<f64> {
        UnitQuaternion::new_unchecked(Quaternion::from(self.orientation))
    }

    /// As a case gives them: about x, y and z, of which z acts first.
    pub fn angles(&self) -> Vector {
        let (x, y, z) = self.rotation().inverse().euler_angles();
        [0.0 - x, 0.0 - y, 0.0 - z]
    }

    /// The body as it stands now.
    pub fn place(&self, body: &Body, motion: &Motion) -> Body {
        let centre = displaced(self.position, -1.0, (self.rotation() * Vector3::from(motion.pivot())).into());
        let mut placed = body.moved(centre, self.rotation().to_rotation_matrix());
        if let Shape::Ball { radius, .. } = &mut placed.shape {
            *radius = self.radius;
        }
        placed
    }

    /// The velocity at some way from its pivot.
    pub fn velocity_at(&self, arm: Vector) -> Vector {
        (Vector3::from(self.velocity) + Vector3::from(self.spin).cross(&Vector3::from(arm))).into()
    }

    /// Whether it has shrunk as far as it may, and so gives off no more.
    pub fn is_spent(&self, motion: &Motion) -> bool {
        motion.least_radius.is_some_and(|least| self.radius <= least)
    }

    /// In the grid's axes.
    pub(super) fn inertia(&self, body: &Body, motion: &Motion) -> Matrix3<f64> {
        let gyration = motion.inertia.map_or(Matrix3::identity(), |inertia| inertia.gyration);
        if let Shape::Ball { radius, .. } = body.shape {
            return gyration * (self.mass * (self.radius / radius).powi(2));
        }
        let rotation: Matrix3<f64> = self.rotation().to_rotation_matrix().into_inner();
        rotation * gyration * rotation.transpose() * self.mass
    }

    pub(super) fn spin_for(&self, body: &Body, motion: &Motion, momentum: Vector3<f64>) -> Vector {
        self.inertia(body, motion).cholesky().map_or([f64::NAN; 3], |inertia| inertia.solve(&momentum).into())
    }

    /// Where some velocities take it.
    pub(super) fn after(&self, [velocity, spin]: [Vector; 2], time: f64) -> Self {
        let turn = Vector3::from(spin) * time;
        // The sine and cosine are the same on every machine.
        let (sine, cosine) = libm::sincos(turn.norm() / 2.0);
        let turn = Quaternion::from_parts(cosine, turn * (sine / turn.norm().max(f64::MIN_POSITIVE)));
        Self {
            position: displaced(self.position, time, velocity),
            orientation: (turn * self.rotation().into_inner()).normalize().coords.into(),
            velocity,
            spin,
            radius: self.radius + time * self.growth,
            ..self.clone()
        }
    }

    /// How far its pivot is past the sides that are not periodic; negative within them.
    pub(super) fn outside(&self, case: &Case) -> f64 {
        let sides =
            case.grid.axes.iter().zip(self.position).take(case.grid.dims).filter(|(axis, _)| !axis.is_periodic());
        sides.map(|(axis, x)| (axis.faces[0] - x).max(x - axis.faces[axis.cells()])).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The longest step in which its wall does not move too far. One that is outside the domain has more room.
    pub(super) fn travel_limit(&self, case: &Case, body: &Body) -> f64 {
        let turning = if body.shape.is_ball() { 0.0 } else { norm(self.spin) * self.radius };
        let gap = if body.is_inside_out() { 0.0 } else { self.outside(case) - self.radius };
        gap.max(case.grid.least_width()) * MOST_TRAVEL / (norm(self.velocity) + turning + self.growth.abs())
    }
}
