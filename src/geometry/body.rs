//! Immersed bodies. Each answers one question about a point: its signed distance from the surface, and the normal.

use fluxwall_kernels::wall::lumped::LumpedSolid;

use nalgebra::{Rotation3, Vector3};

use super::{Bounds, Shape, SurfacePoint, Vector};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WallCondition {
    pub slips: bool,
    /// The gas is within the shape, and the solid all round it.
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
    pub wall: WallCondition,
    /// From the body's coordinates to the grid's.
    rotation: Rotation3<f64>,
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
        Self { shape, centre, wall, rotation: about(0) * about(1) * about(2) }
    }

    /// The same body in another place.
    pub fn moved(&self, centre: Vector, rotation: Rotation3<f64>) -> Self {
        Self { centre, rotation, ..self.clone() }
    }

    /// The box that holds it as it is turned, from some point of its own.
    pub fn bounds_from(&self, point: Vector, dims: usize) -> Bounds {
        let Bounds { low, high } = self.shape.bounds();
        let corner = |corner: usize| {
            let end = |a: usize| if a < dims { [low, high][corner >> a & 1][a] - point[a] } else { 0.0 };
            (self.rotation * Vector3::from_fn(|a, _| end(a))).into()
        };
        if self.shape.is_ball() { Bounds { low, high } } else { Bounds::of((0..8).map(corner)) }
    }

    /// The direction in which [`Body::distance`] grows.
    pub fn normal(&self, from_centre: Vector) -> Vector {
        let at = |axis: usize, step: f64| self.distance((Vector3::from(from_centre) + Vector3::ith(axis, step)).into());
        super::direction(std::array::from_fn(|axis| at(axis, 1e-6 * self.reach()) - at(axis, -1e-6 * self.reach())))
    }

    pub fn rotation(&self) -> Rotation3<f64> {
        self.rotation
    }

    fn own(&self, from_centre: Vector) -> Vector {
        self.rotation.inverse_transform_vector(&from_centre.into()).into()
    }

    fn sign(&self) -> f64 {
        if self.is_inside_out() { -1.0 } else { 1.0 }
    }

    /// Points are given relative to the centre of the body, or of one of its periodic images.
    pub fn contains(&self, from_centre: Vector) -> bool {
        self.shape.contains(self.own(from_centre)) != self.is_inside_out()
    }

    pub fn surface(&self, from_centre: Vector) -> SurfacePoint {
        let point = self.shape.surface(self.own(from_centre));
        let normal = self.rotation * Vector3::from(point.normal) * self.sign();
        SurfacePoint { distance: self.sign() * point.distance, normal: normal.into() }
    }

    /// The signed distance that cuts cells. It is continuous, and its size never exceeds the true distance.
    pub fn distance(&self, from_centre: Vector) -> f64 {
        self.sign() * self.shape.distance(self.own(from_centre))
    }

    /// The sum of the surface's principal curvatures near a point, positive where the solid is convex; zero if unknown.
    pub fn curvature(&self, from_centre: Vector) -> f64 {
        self.sign() * self.shape.curvature(self.own(from_centre))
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

    /// Whether it needs copies one domain length away, if an axis is periodic. An image that fills the axis does not.
    pub fn has_copies(&self, axis: usize) -> bool {
        !self.is_inside_out() && !matches!(&self.shape, Shape::Voxels(voxels) if voxels.repeats(axis))
    }
}
