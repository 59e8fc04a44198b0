//! The shapes of bodies, in their own coordinates.

use std::sync::Arc;

use super::{Airfoil, Bounds, SurfaceModel, Vector, Voxels, direction, norm};

/// A shape in its own coordinates. All but airfoils and models are centred on the origin.
#[derive(Clone, Debug)]
pub enum Shape {
    /// A circle in 2D, or a sphere.
    Ball {
        radius: f64,
        dims: usize,
    },
    /// In 2D the third half-length is infinite.
    Box {
        half: Vector,
    },
    Ellipse {
        half: [f64; 2],
    },
    /// Along x.
    Cylinder {
        radius: f64,
        half_length: f64,
    },
    /// In 2D the span is infinite.
    Airfoil {
        section: Arc<Airfoil>,
        half_span: f64,
    },
    Model(Arc<SurfaceModel>),
    Voxels(Arc<Voxels>),
}

/// The surface as seen from a point.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    /// Negative inside the body.
    pub distance: f64,
    /// Of unit length, toward the fluid.
    pub normal: Vector,
}

/// The surface of an intersection of sides that meet at right angles. Near-ties go to the earlier side.
fn intersection(sides: &[SurfacePoint]) -> SurfacePoint {
    let beyond = sides.iter().fold([0.0; 3], |sum, side| super::displaced(sum, side.distance.max(0.0), side.normal));
    if norm(beyond) > 0.0 {
        return SurfacePoint { distance: norm(beyond), normal: direction(beyond) };
    }
    let nearest = sides.iter().map(|side| side.distance).fold(f64::NEG_INFINITY, f64::max);
    // MFC's rectangle compares exactly, and its cuboid with a tolerance.
    let slack = if sides.len() == 6 { 2e-10 } else { 0.0 };
    *sides.iter().find(|side| side.distance >= nearest * (1.0 + slack)).expect("one side is the nearest")
}

fn slab(point: Vector, axis: usize, half: f64) -> [SurfacePoint; 2] {
    [-1.0, 1.0].map(|sign| SurfacePoint {
        distance: sign * point[axis] - half,
        normal: std::array::from_fn(|a| if a == axis { sign } else { 0.0 }),
    })
}

/// The distance from an intersection of solids that meet at right angles, given the distance from each.
fn right_angled_distance(each: Vector) -> f64 {
    norm(each.map(|distance| distance.max(0.0))) + each[0].max(each[1]).max(each[2]).min(0.0)
}

/// For a ≥ b and a point in the first quadrant. The nearest point is (a²x/(s + a² − b²), b²y/s), with s the root of
/// (ax/(s + a² − b²))² + (by/s)² = 1. That sum is convex and falling, so Newton's steps climb to the root from below.
fn ellipse_distance([a, b]: [f64; 2], [x, y]: [f64; 2]) -> f64 {
    // On the major axis the root may be zero, so step off it by a rounding error.
    let (y, focal) = (y.max(f64::EPSILON * b), a * a - b * b);
    let mut s = (b * y).max(a * x - focal);
    loop {
        let (u, v) = ((a * x / (s + focal)).powi(2), (b * y / s).powi(2));
        let next = s + (u + v - 1.0) / (2.0 * (u / (s + focal) + v / s));
        if next > s { s = next } else { return (s - b * b) * norm([x / (s + focal), y / s, 0.0]) }
    }
}

impl Shape {
    /// The surface belongs to the body.
    pub(super) fn contains(&self, [x, y, z]: Vector) -> bool {
        match *self {
            Self::Ball { radius, .. } => x * x + y * y + z * z <= radius * radius,
            Self::Box { half } => x.abs() <= half[0] && y.abs() <= half[1] && z.abs() <= half[2],
            Self::Ellipse { half } => (x / half[0]).powi(2) + (y / half[1]).powi(2) <= 1.0,
            Self::Cylinder { radius, half_length } => y * y + z * z <= radius * radius && x.abs() <= half_length,
            Self::Airfoil { ref section, half_span } => z.abs() <= half_span && section.contains([x, y, z]),
            Self::Model(ref model) => model.contains([x, y, z]),
            Self::Voxels(ref voxels) => voxels.contains([x, y, z]),
        }
    }

    /// The signed distance: continuous, exact near the surface, and never larger in size than the true one.
    pub fn distance(&self, point: Vector) -> f64 {
        let [x, y, z] = point.map(f64::abs);
        match *self {
            Self::Ball { radius, .. } => norm(point) - radius,
            Self::Box { half } => right_angled_distance([x - half[0], y - half[1], z - half[2]]),
            Self::Ellipse { half: [a, b] } if a < b => ellipse_distance([b, a], [y, x]),
            Self::Ellipse { half } => ellipse_distance(half, [x, y]),
            Self::Cylinder { radius, half_length } => {
                right_angled_distance([x - half_length, norm([0.0, y, z]) - radius, f64::NEG_INFINITY])
            }
            Self::Airfoil { ref section, half_span } => {
                right_angled_distance([section.distance(point), z - half_span, f64::NEG_INFINITY])
            }
            Self::Model(ref model) => model.distance(point),
            Self::Voxels(ref voxels) => voxels.distance(point),
        }
    }

    /// The sum of the principal curvatures near a point, for balls and the side of cylinders; otherwise zero.
    pub(super) fn curvature(&self, [x, y, z]: Vector) -> f64 {
        match *self {
            Self::Ball { radius, dims } => (dims - 1) as f64 / radius,
            Self::Cylinder { radius, half_length } if y.hypot(z) - radius > x.abs() - half_length => 1.0 / radius,
            _ => 0.0,
        }
    }

    /// The surface as MFC's ghost-cell wall measures it.
    pub(super) fn surface(&self, point: Vector) -> SurfacePoint {
        match *self {
            Self::Ball { radius, .. } => SurfacePoint { distance: norm(point) - radius, normal: direction(point) },
            Self::Box { half } => {
                let sides =
                    (0..3).filter(|&axis| half[axis].is_finite()).flat_map(|axis| slab(point, axis, half[axis]));
                intersection(&sides.collect::<Vec<_>>())
            }
            Self::Ellipse { half: [a, b] } => {
                // The distance is measured along the normal of the similar ellipse through the point.
                let normal = direction([point[0], point[1] * (a * a) / (b * b), 0.0]);
                let form = |u: Vector, v: Vector| u[0] * v[0] / (a * a) + u[1] * v[1] / (b * b);
                let (quadratic, linear, constant) =
                    (form(normal, normal), form(point, normal), form(point, point) - 1.0);
                SurfacePoint {
                    distance: (linear - (linear * linear - quadratic * constant).max(0.0).sqrt()) / quadratic,
                    normal,
                }
            }
            Self::Cylinder { radius, half_length } => {
                let radial = [0.0, point[1], point[2]];
                let normal = if norm(radial) > 0.0 { direction(radial) } else { [0.0, 1.0, 0.0] };
                let [low, high] = slab(point, 0, half_length);
                intersection(&[SurfacePoint { distance: norm(radial) - radius, normal }, low, high])
            }
            Self::Airfoil { ref section, half_span } if half_span.is_infinite() => section.surface(point),
            Self::Airfoil { ref section, half_span } => {
                let [low, high] = slab(point, 2, half_span);
                intersection(&[section.surface(point), low, high])
            }
            Self::Model(ref model) => model.surface(point),
            Self::Voxels(ref voxels) => voxels.surface(point),
        }
    }

    /// The box that holds it. In 2D its third size means nothing.
    pub fn bounds(&self) -> Bounds {
        let centred = |half: Vector| Bounds { low: half.map(|half| -half), high: half };
        match *self {
            Self::Box { half } => centred(half),
            Self::Ellipse { half: [a, b] } => centred([a, b, 0.0]),
            Self::Cylinder { radius, half_length } => centred([half_length, radius, radius]),
            Self::Airfoil { ref section, half_span } => section.bounds().joined(centred([0.0, 0.0, half_span])),
            Self::Model(ref model) => model.bounds,
            Self::Ball { .. } | Self::Voxels(_) => centred([self.reach(); 3]),
        }
    }

    pub fn is_ball(&self) -> bool {
        matches!(self, Self::Ball { .. })
    }

    /// The radius of a ball about some point that holds the shape.
    pub fn reach_from(&self, point: Vector) -> f64 {
        let Bounds { low, high } = self.bounds();
        let ends = [low, high].map(|end| super::between(point, end.map(|x| if x.is_finite() { x } else { 0.0 })));
        Bounds::of(ends).reach().min(self.reach() + norm(point))
    }

    /// The radius of a ball that holds the shape.
    pub fn reach(&self) -> f64 {
        match *self {
            Self::Ball { radius, .. } => radius,
            Self::Box { half } => norm(half.map(|half| if half.is_finite() { half } else { 0.0 })),
            Self::Ellipse { half } => half[0].max(half[1]),
            Self::Cylinder { radius, half_length } => radius.hypot(half_length),
            Self::Airfoil { ref section, half_span } if half_span.is_infinite() => section.bounds().reach(),
            Self::Airfoil { ref section, half_span } => section.bounds().reach().hypot(half_span),
            Self::Model(ref model) => model.bounds.reach(),
            Self::Voxels(ref voxels) => voxels.reach(),
        }
    }
}
