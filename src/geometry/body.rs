//! Immersed bodies. Each answers one question about a point: its signed distance from the surface, and the normal.

use fluxwall_kernels::wall::lumped::LumpedSolid;

use nalgebra::{Rotation3, Vector3};

use super::{Vector, norm};

/// A shape in its own coordinates, centred on the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WallCondition {
    pub slips: bool,
    pub inside_out: bool,
    /// The angular velocity of the surface of a fixed circle or sphere, in rad/s.
    pub spin: Vector,
    /// In K; adiabatic without it.
    pub temperature: Option<f64>,
    /// The temperature follows from the surface's energy balance.
    pub balances: bool,
    /// If present, the temperature above is only the first one.
    pub lumped: Option<LumpedSolid>,
    /// The thickness of the layer of gas that starts warmed, in m.
    pub thermal_layer: f64,
    /// The number of its surface mechanism; zero for none.
    pub mechanism: usize,
    pub blow_speed: f64,
    /// The reference pressure and exponent of Vieille's law.
    pub burn_law: Option<(f64, f64)>,
    pub injected_species: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub shape: Shape,
    pub centre: Vector,
    pub angles: Vector,
    pub wall: WallCondition,
    /// From the body's coordinates to the grid's.
    rotation: Rotation3<f64>,
}

/// The surface as seen from a point.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    /// Negative inside the body.
    pub distance: f64,
    /// Of unit length, toward the fluid.
    pub normal: Vector,
}

/// The direction of a vector; x if it has none.
fn direction(vector: Vector) -> Vector {
    if norm(vector) > 0.0 { vector.map(|component| component / norm(vector)) } else { [1.0, 0.0, 0.0] }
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

impl Shape {
    /// The surface belongs to the body.
    fn contains(self, [x, y, z]: Vector) -> bool {
        match self {
            Self::Ball { radius, .. } => x * x + y * y + z * z <= radius * radius,
            Self::Box { half } => x.abs() <= half[0] && y.abs() <= half[1] && z.abs() <= half[2],
            Self::Ellipse { half } => (x / half[0]).powi(2) + (y / half[1]).powi(2) <= 1.0,
            Self::Cylinder { radius, half_length } => y * y + z * z <= radius * radius && x.abs() <= half_length,
        }
    }

    fn surface(self, point: Vector) -> SurfacePoint {
        match self {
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
        }
    }

    /// The radius of a ball that holds the shape.
    pub fn reach(self) -> f64 {
        match self {
            Self::Ball { radius, .. } => radius,
            Self::Box { half } => norm(half.map(|half| if half.is_finite() { half } else { 0.0 })),
            Self::Ellipse { half } => half[0].max(half[1]),
            Self::Cylinder { radius, half_length } => radius.hypot(half_length),
        }
    }

    /// The coordinate ℓ(s) of a signed distance s in which steady diffusion is linear, with ℓ′(0) = 1.
    pub fn diffusion_length(self, distance: f64) -> f64 {
        let Self::Ball { radius, dims } = self else { return distance };
        let distance = distance.max(-0.5 * radius);
        if dims == 2 { radius * (distance / radius).ln_1p() } else { radius * distance / (radius + distance) }
    }
}

impl WallCondition {
    pub fn reacts(&self) -> bool {
        self.mechanism > 0
    }

    /// Whether heat flows through it.
    pub fn is_thermal(&self) -> bool {
        self.temperature.is_some() || self.balances
    }
}

impl Body {
    /// The rotation is `R_x·R_y·R_z`.
    pub fn new(shape: Shape, centre: Vector, angles: Vector, wall: WallCondition) -> Self {
        let about = |axis: usize| Rotation3::new(Vector3::ith(axis, angles[axis]));
        Self { shape, centre, angles, wall, rotation: about(0) * about(1) * about(2) }
    }

    fn own(&self, from_centre: Vector) -> Vector {
        self.rotation.inverse_transform_vector(&from_centre.into()).into()
    }

    /// Points are given relative to the centre of the body, or of one of its periodic images.
    pub fn contains(&self, from_centre: Vector) -> bool {
        self.shape.contains(self.own(from_centre))
    }

    pub fn surface(&self, from_centre: Vector) -> SurfacePoint {
        let point = self.shape.surface(self.own(from_centre));
        SurfacePoint { normal: (self.rotation * Vector3::from(point.normal)).into(), ..point }
    }

    /// The signed distance that cuts cells. It is continuous, and its size never exceeds the true distance.
    pub fn distance(&self, from_centre: Vector) -> f64 {
        self.shape.surface(self.own(from_centre)).distance
    }

    /// The sum of the surface's principal curvatures near a point, positive where the solid is convex; zero if unknown.
    pub fn curvature(&self, _from_centre: Vector) -> f64 {
        if let Shape::Ball { radius, dims } = self.shape { (dims - 1) as f64 / radius } else { 0.0 }
    }

    /// The velocity of the solid, continued past its surface.
    pub fn velocity(&self, from_centre: Vector) -> Vector {
        Vector3::from(self.wall.spin).cross(&Vector3::from(from_centre)).into()
    }

    /// The radius of a ball about the centre that holds the surface.
    pub fn reach(&self) -> f64 {
        self.shape.reach()
    }

    /// Whether the solid is all that lies outside the shape. Such a body has no periodic images.
    pub fn is_inside_out(&self) -> bool {
        self.wall.inside_out
    }
}
