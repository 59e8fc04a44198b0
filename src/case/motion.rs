//! How bodies move: as they are told, or under their loads; and how they collide and shrink.

use std::sync::Arc;

use fluxwall_kernels::flow::side::Condition;

use super::Side;
use super::bodies::Owner;
use super::dictionary::Dictionary;
use super::formula::Formula;
use crate::geometry::{Body, Bounds, Grid, Inertia, Shape, Vector};

/// Three velocities, then three angular velocities, as functions of time.
#[derive(Clone, Debug)]
pub struct Path([Formula; 6]);

impl Path {
    pub fn at(&self, time: f64) -> [Vector; 2] {
        [0, 3].map(|first| std::array::from_fn(|axis| self.0[first + axis].at(None, [time; 3])))
    }
}

#[derive(Clone, Debug)]
pub enum Freedom {
    Fixed,
    Prescribed(Arc<Path>),
    /// With its first velocity and angular velocity.
    Free([Vector; 2]),
}

#[derive(Clone, Debug)]
pub struct Motion {
    pub freedom: Freedom,
    /// Of its first size. A body that moves turns about this centroid.
    pub inertia: Option<Inertia>,
    /// At first, in kg; zero unless it is free or shrinks.
    pub mass: f64,
    /// The radius down to which it shrinks as it gives off mass.
    pub least_radius: Option<f64>,
}

/// Soft contacts: a spring and a damper that give a restitution within a duration, and Coulomb friction.
#[derive(Clone, Copy, Debug)]
pub struct Collisions {
    pub restitution: f64,
    pub duration: f64,
    pub friction: f64,
    /// Per axis, whether the low and the high side of the domain are walls.
    pub walls: [[bool; 2]; 3],
}

/// A case's bodies, if any of them moves or shrinks.
#[derive(Clone, Debug)]
pub struct Movement {
    pub bodies: Vec<Motion>,
    pub collisions: Option<Collisions>,
}

impl Motion {
    pub fn is_free(&self) -> bool {
        matches!(self.freedom, Freedom::Free(_))
    }

    pub fn is_still(&self) -> bool {
        matches!(self.freedom, Freedom::Fixed) && self.least_radius.is_none()
    }

    /// The point that a pose places, in the body's own coordinates.
    pub fn pivot(&self) -> Vector {
        self.inertia.map_or([0.0; 3], |inertia| inertia.centroid)
    }
}

/// What a body or a cloud says of its motion.
pub(super) struct Request {
    freedom: Freedom,
    mass: Option<f64>,
    density: Option<f64>,
    least_radius: Option<f64>,
}

fn component(d: &Dictionary, owner: &Owner, name: &str) -> Formula {
    let (key, radius) = (owner.key(name), owner.key("radius"));
    let value = d.needed(&key);
    let Some(text) = value.as_str() else { return Formula::Number(value.as_f64().unwrap_or(0.0)) };
    let constant = |name: &str| match name {
        "r" => d.optional_real(&radius).ok_or(format!("`r` needs `{radius}`")),
        _ => Err(format!("unknown name `{name}`; use t, r or pi")),
    };
    // With no grid, tabulating only folds what is constant.
    Formula::parse(text, &["t"], &constant)
        .map(|formula| formula.tabulated([&[]; 3]))
        .map_err(|problem| d.problem(&key, problem))
        .unwrap_or(Formula::Number(0.0))
}

fn freedom(d: &Dictionary, owner: &Owner, grid: &Grid) -> Freedom {
    let kind = d.text(&owner.key("moving_ibm"));
    ["vel", "angular_vel"].iter().for_each(|name| d.refuse_beyond(&owner.key(name), 3, "axes"));
    let path = Path(std::array::from_fn(|part| {
        let (spins, axis) = (part >= 3, part % 3);
        let name = format!("{}({})", if spins { "angular_vel" } else { "vel" }, axis + 1);
        let formula = component(d, owner, &name);
        let needs = |holds: bool, message: &str| {
            d.require(holds || matches!(formula, Formula::Number(0.0)), &owner.key(&name), message);
        };
        needs(formula.at(None, [0.0; 3]).is_finite(), "is not a number at t = 0");
        needs(kind == "prescribed" || matches!(formula, Formula::Number(_)), "a formula needs `moving_ibm` = 1");
        needs(spins || kind != "fixed", "a fixed body has no velocity; set `moving_ibm`, or remove this");
        needs(
            grid.dims == 3 || spins == (axis == 2),
            "in 2D a body moves along x and y, and turns by `angular_vel(3)`",
        );
        needs(!grid.axisymmetric || part == 0, "on an axisymmetric grid a body only moves along x; use a 3D grid");
        formula
    }));
    match kind.as_str() {
        "prescribed" => Freedom::Prescribed(path.into()),
        "free" => Freedom::Free(path.at(0.0)),
        _ => Freedom::Fixed,
    }
}

impl Request {
    pub fn read(d: &Dictionary, owner: &Owner, grid: &Grid) -> Self {
        let [mass, density, least_radius] = ["mass", "rho_solid", "min_radius"].map(|name| owner.key(name));
        let (freedom, least_radius) = (freedom(d, owner, grid), d.optional_real(&least_radius));
        if !matches!(freedom, Freedom::Free(_)) && least_radius.is_none() {
            return Self { freedom, mass: None, density: None, least_radius };
        }
        let cure = "a free or shrinking body takes either this or `rho_solid`, and a lumped one only that";
        d.require(d.is_given(&mass) != d.is_given(&density), &mass, cure);
        Self { freedom, mass: d.optional_real(&mass), density: d.optional_real(&density), least_radius }
    }

    /// The angular velocity of a fixed body's surface.
    pub fn spin_in_place(&self, d: &Dictionary, owner: &Owner) -> Vector {
        let rate = |axis: usize| d.optional_real(&owner.key(&format!("angular_vel({})", axis + 1))).unwrap_or(0.0);
        if matches!(self.freedom, Freedom::Fixed) { std::array::from_fn(rate) } else { [0.0; 3] }
    }

    /// One body's motion. A list may give it a `velocity` of its own.
    pub fn motion(&self, d: &Dictionary, owner: &Owner, body: &Body, grid: &Grid, velocity: Option<Vector>) -> Motion {
        let needs = |holds: bool, name: &str, message: &str| {
            if !holds {
                d.problem(&owner.key(name), message);
            }
        };
        let freedom = match (&self.freedom, velocity) {
            (Freedom::Free([_, spin]), Some(velocity)) => Freedom::Free([velocity, *spin]),
            (freedom, _) => freedom.clone(),
        };
        let mut motion = Motion { freedom, inertia: None, mass: 0.0, least_radius: self.least_radius };
        needs(velocity.is_none() || motion.is_free(), "list_file", "velocities in it need `moving_ibm` = 2");
        let is_given_twice = velocity.is_some() && d.given_under(&owner.key("vel(")).next().is_some();
        needs(!is_given_twice, "list_file", "it has velocities, and so has the cloud; remove one of them");
        needs(
            !grid.axisymmetric || velocity.is_none_or(|own| own[1] == 0.0),
            "list_file",
            "on an axisymmetric grid `velocity_y` must be 0",
        );
        if motion.is_still() {
            return motion;
        }
        needs(!(body.is_inside_out() && motion.is_free()), "moving_ibm", "an `inside_out` body cannot be free");
        if let Some(least) = self.least_radius {
            let is_ball = body.shape.is_ball() && !body.is_inside_out();
            needs(is_ball && least < body.reach(), "min_radius", "needs a circle or sphere that is larger than this");
            needs(
                least >= grid.least_width(),
                "min_radius",
                "must be at least a cell's width, or the grid would lose the body",
            );
            let gives_mass = body.wall.reacts() || body.wall.blow_speed > 0.0;
            needs(gives_mass, "min_radius", "needs `surface_reaction` or `v_blow`");
            needs(!d.is_off("ib_flux_wall"), "min_radius", "needs the flux wall; remove this or `ib_flux_wall`");
        }
        let (inertia, has_mass) =
            (Inertia::on_grid(&body.shape, body.centre, grid), motion.is_free() || self.least_radius.is_some());
        needs(
            inertia.is_some() || !has_mass,
            "moving_ibm",
            "on an axisymmetric grid only a sphere can be free or shrink",
        );
        let size = body.bounds_from([0.0; 3], grid.dims).size();
        let fits = (0..grid.dims).all(|a| size[a] <= grid.axes[a].length());
        needs(
            self.density.is_none() || fits,
            "rho_solid",
            "the body is longer than the domain; give the `mass` of the part within it",
        );
        motion.mass =
            self.mass.or(self.density.zip(inertia).map(|(density, inertia)| density * inertia.volume)).unwrap_or(0.0);
        Motion { inertia, ..motion }
    }
}

fn collisions(d: &Dictionary, grid: &Grid, sides: &[[Side; 2]]) -> Collisions {
    let restitution = d.real("coefficient_of_restitution");
    d.require(restitution <= 1.0, "coefficient_of_restitution", "must be at most 1");
    let is_mixed = sides.iter().flatten().any(Side::is_partly_open);
    d.require(!is_mixed, "collision_model", "a side that is partly open cannot be hit; build its wall from a body");
    let is_wall = |axis: usize, end: usize| sides.get(axis).is_some_and(|sides| sides[end].is_wall(grid, axis, end));
    Collisions {
        restitution,
        duration: d.real("collision_time"),
        friction: d.real("ib_coefficient_of_friction"),
        walls: std::array::from_fn(|axis| [0, 1].map(|end| is_wall(axis, end))),
    }
}

/// Why a body cannot stand so against an axis's sides, if it cannot.
fn misfit(body: &Body, motion: &Motion, grid: &Grid, a: usize, sides: &[Side; 2]) -> Option<&'static str> {
    let (axis, placed) = (&grid.axes[a], body.bounds_from([0.0; 3], grid.dims));
    let crosses = |end: usize| {
        let is_mirror = sides[end].condition == Condition::Reflective && sides[end].is_wall(grid, a, end);
        is_mirror && (placed.low[a]..placed.high[a]).contains(&(axis.faces[end * axis.cells()] - body.centre[a]))
    };
    // The flux wall sees only its nearest periodic image.
    let (Bounds { low, high }, half) = (body.bounds_from(motion.pivot(), grid.dims), axis.length() / 2.0);
    if axis.is_periodic() && body.has_copies(a) && (low[a] <= -half) != (high[a] >= half) {
        return Some("reaches over half a periodic axis to one side only; lengthen the domain");
    }
    (motion.is_free() && (crosses(0) || crosses(1)))
        .then_some("is free, and crosses a reflective side; simulate all of it")
}

impl Movement {
    pub(super) fn read(
        d: &Dictionary,
        bodies: &[Body],
        motions: Vec<Motion>,
        grid: &Grid,
        sides: &[[Side; 2]],
    ) -> Option<Self> {
        if motions.iter().all(Motion::is_still) {
            return None;
        }
        let collisions = (d.text("collision_model") == "soft_sphere").then(|| collisions(d, grid, sides));
        let problem = |(body, motion): (&Body, &Motion)| match body.shape {
            Shape::Voxels(_) => Some("is a voxel image, which cannot be used where bodies move"),
            _ if collisions.is_some() && motion.is_free() && !body.shape.is_ball() => {
                Some("is free, but only circles and spheres collide; remove `collision_model`")
            }
            _ => sides.iter().enumerate().find_map(|(axis, sides)| misfit(body, motion, grid, axis, sides)),
        };
        if let Some((number, problem)) =
            (1..).zip(bodies.iter().zip(&motions)).find_map(|(number, own)| Some((number, problem(own)?)))
        {
            d.problem("ib", format!("body {number} {problem}"));
        }
        Some(Self { bodies: motions, collisions })
    }
}
