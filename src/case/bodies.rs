//! Immersed bodies: their shapes, and what their surfaces do.

use std::sync::Arc;

use fluxwall_kernels::flow::Model;
use fluxwall_kernels::wall::lumped::LumpedSolid;

use super::clouds::{self, Particle};
use super::dictionary::Dictionary;
use super::motion::{Motion, Request};
use super::{Chemistry, images, models};
use crate::geometry::{Body, Grid, Inertia, Shape, Vector, WallCondition};

/// What a case describes a surface for, by its number.
pub(super) enum Owner {
    Listed(usize),
    Cloud(usize),
}

impl Owner {
    pub fn all(d: &Dictionary) -> Vec<Self> {
        if !d.flag("ib") {
            d.require(d.count("num_particle_clouds") == 0, "num_particle_clouds", "needs `ib`");
            return Vec::new();
        }
        let clouds = d.count("num_particle_clouds");
        let listed = if clouds > 0 && !d.is_given("num_ibs") { 0 } else { d.count("num_ibs") };
        (1..=listed).map(Self::Listed).chain((1..=clouds).map(Self::Cloud)).collect()
    }

    pub fn key(&self, name: &str) -> String {
        match self {
            Self::Listed(number) => format!("patch_ib({number})%{name}"),
            Self::Cloud(number) => format!("particle_cloud({number})%{name}"),
        }
    }
}

/// A body's shape and centre; nothing if a problem was noted.
fn placed_shape(d: &Dictionary, key: &dyn Fn(&str) -> String, grid: &Grid) -> Option<(Shape, Vector)> {
    let (radius, half) = (|| d.real(&key("radius")), |axis: &str| d.real(&key(&format!("length_{axis}"))) / 2.0);
    let (name, dims) = (d.text(&key("geometry")), grid.dims);
    let needed = match name.as_str() {
        "sphere" | "cuboid" | "cylinder" | "wing" | "model" => 3,
        "voxels" => dims.max(2),
        _ => 2,
    };
    d.require(needed == dims, &key("geometry"), format!("the shape `{name}` needs a {needed}D grid"));
    let depth = || if dims == 3 { half("z") } else { f64::INFINITY };
    let shape = match name.as_str() {
        _ if needed != dims => return None,
        "circle" | "sphere" => Shape::Ball { radius: radius(), dims },
        "rectangle" | "cuboid" => Shape::Box { half: [half("x"), half("y"), depth()] },
        "ellipse" => Shape::Ellipse { half: ["x", "y"].map(half) },
        "cylinder" => Shape::Cylinder { radius: radius(), half_length: half("x") },
        "airfoil" | "wing" => {
            Shape::Airfoil { half_span: depth(), section: models::airfoil(d, &key("airfoil_id"), grid)? }
        }
        "flat_model" | "model" => Shape::Model(models::model(d, &key("model_id"), dims)?),
        "voxels" => {
            return images::read(d, key, grid).map(|(voxels, centre)| (Shape::Voxels(Arc::new(voxels)), centre));
        }
        _ => return None,
    };
    Some((shape, d.vector(&key("@_centroid"), dims)))
}

/// Checks the angular velocity of a surface that slides along itself.
fn check_spin(d: &Dictionary, key: &dyn Fn(&str) -> String, shape: &Shape, spin: Vector) {
    for axis in (0..3).filter(|&axis| spin[axis] != 0.0) {
        let needs = |holds: bool, message: &str| d.require(holds, &key(&format!("angular_vel({})", axis + 1)), message);
        needs(shape.is_ball(), "only a circle or a sphere can spin in place; set `moving_ibm`");
        needs(!d.flag(&key("slip")), "has no effect on a wall that slips; remove this or `slip`");
        needs(!d.is_off("ib_flux_wall"), "needs the flux wall; remove this or `ib_flux_wall`");
    }
}

fn lumped_solid(d: &Dictionary, key: &dyn Fn(&str) -> String, shape: &Shape, grid: &Grid) -> LumpedSolid {
    let height = if key("").starts_with("patch_ib") { d.real(&key("y_centroid")) } else { f64::NAN };
    let inertia = matches!(shape, Shape::Ball { .. } | Shape::Cylinder { .. })
        .then(|| Inertia::on_grid(shape, [0.0, height, 0.0], grid));
    let volume = inertia.flatten().map_or(0.0, |inertia| inertia.volume);
    d.require(volume > 0.0, &key("thermal_bc"), "a lumped body must be a circle, a sphere or a cylinder");
    let emissivity = d.real(&key("emissivity"));
    d.require(emissivity <= 1.0, &key("emissivity"), "must be at most 1");
    LumpedSolid {
        mass: volume * d.real(&key("rho_solid")),
        specific_heat: d.real(&key("cp_solid")),
        emissivity,
        surroundings: if emissivity > 0.0 { d.real(&key("T_rad")) } else { 0.0 },
        power: d.real(&key("heat_power")),
    }
}

fn check_thermal(d: &Dictionary, key: &dyn Fn(&str) -> String, wall: &WallCondition, shape: &Shape, model: &Model) {
    d.require(!wall.balances || wall.reacts(), &key("thermal_bc"), "an energy balance needs `surface_reaction` = 1");
    d.require(wall.lumped.is_none() || model.gas().is_some(), &key("thermal_bc"), "a lumped body needs `chemistry`");
    for name in ["emissivity", "heat_power"].map(key) {
        d.require(wall.lumped.is_some() || d.real(&name) == 0.0, &name, "has no effect unless `thermal_bc` is 3");
    }
    d.require(wall.lumped.is_none() || !wall.inside_out, &key("thermal_bc"), "a lumped body cannot be `inside_out`");
    let can_have_layer = wall.temperature.is_some() && shape.is_ball() && !wall.inside_out;
    d.require(
        wall.thermal_layer == 0.0 || can_have_layer,
        &key("thermal_layer"),
        "needs a circle or sphere with a `Twall`, not `inside_out`",
    );
}

fn wall(
    d: &Dictionary,
    (place, owner): (usize, &Owner),
    (shape, spin): (&Shape, Vector),
    grid: &Grid,
    model: &Model,
    chemistry: &Chemistry,
) -> WallCondition {
    let key = &|name: &str| owner.key(name);
    let (reference_pressure, thermal) = (d.real(&key("burn_rate_pref")), d.text(&key("thermal_bc")));
    let wall = WallCondition {
        slips: d.flag(&key("slip")),
        inside_out: matches!(owner, Owner::Listed(_)) && d.flag(&key("inside_out")),
        spin,
        temperature: matches!(thermal.as_str(), "isothermal" | "lumped").then(|| d.real(&key("Twall"))),
        balances: thermal == "energy_balance",
        lumped: (thermal == "lumped").then(|| lumped_solid(d, key, shape, grid)),
        thermal_layer: d.real(&key("thermal_layer")),
        mechanism: chemistry.mechanisms.get(place).copied().unwrap_or(0),
        blow_speed: d.real(&key("v_blow")),
        burn_law: (reference_pressure > 0.0).then(|| (reference_pressure, d.real(&key("burn_rate_exp")))),
        injected_species: d.count(&key("inj_species")).checked_sub(1),
    };
    check_spin(d, key, shape, spin);
    check_thermal(d, key, &wall, shape, model);
    d.require(
        wall.temperature.is_none() || chemistry.conducts(model),
        &key("thermal_bc"),
        "needs `chem_params%diffusion` or `fluid_pp(i)%k_therm`",
    );
    d.require(
        wall.temperature.is_some() || !d.is_given(&key("Twall")),
        &key("Twall"),
        "has no effect unless `thermal_bc` is 1 or 3; set that or remove this",
    );
    d.require(
        d.count(&key("surface_reaction")) == 0 || chemistry.diffusion.is_some(),
        &key("surface_reaction"),
        "needs `chemistry` and `chem_params%diffusion`",
    );
    if let Some((temperature, _)) = wall.temperature.zip(model.gas()) {
        d.require(
            (200.0..=5000.0).contains(&temperature),
            &key("Twall"),
            "must be from 200 to 5000 K, where the gas's data hold",
        );
    }
    if let Some(species) = wall.injected_species {
        let count = model.gas().map_or(0, |gas| gas.species.len());
        d.require(species < count, &key("inj_species"), format!("the case has {count} species"));
        d.require(
            !wall.reacts() && wall.temperature.is_none(),
            &key("inj_species"),
            "cannot be combined with `thermal_bc` or `surface_reaction`",
        );
        let is_blown = wall.blow_speed > 0.0 || d.is_off("ib_flux_wall");
        d.require(is_blown, &key("inj_species"), "needs a positive `v_blow` on the flux wall");
    }
    wall
}

pub(super) fn read(d: &Dictionary, grid: &Grid, model: &Model, chemistry: &Chemistry) -> (Vec<Body>, Vec<Motion>) {
    let mut bodies = Vec::new();
    for (place, owner) in Owner::all(d).iter().enumerate() {
        let (key, request) = (&|name: &str| owner.key(name), Request::read(d, owner, grid));
        let wall =
            |shape: &Shape| wall(d, (place, owner), (shape, request.spin_in_place(d, owner)), grid, model, chemistry);
        let with_motion = |body: Body, velocity: Option<Vector>| {
            let motion = request.motion(d, owner, &body, grid, velocity);
            (body, motion)
        };
        let ball = |radius: f64| Shape::Ball { radius, dims: grid.dims };
        if let Owner::Cloud(number) = *owner {
            // Only a lumped body's mass depends on its size.
            let (particles, unit) = (clouds::read(d, number, grid.dims), wall(&ball(1.0)));
            let sized = |radius: f64| {
                unit.lumped.map(|solid| LumpedSolid { mass: solid.mass * radius.powi(grid.dims as i32), ..solid })
            };
            let body = |Particle { centre, radius, velocity }| {
                with_motion(
                    Body::new(ball(radius), centre, [0.0; 3], WallCondition { lumped: sized(radius), ..unit }),
                    velocity,
                )
            };
            bodies.extend(particles.into_iter().map(body));
        } else {
            let angles = std::array::from_fn(|axis| {
                if grid.dims == 3 || axis == 2 { d.real(&key(&format!("angles({})", axis + 1))) } else { 0.0 }
            });
            let (shape, centre) = placed_shape(d, key, grid).unwrap_or((ball(1.0), [0.0; 3]));
            let wall = wall(&shape);
            bodies.push(with_motion(Body::new(shape, centre, angles, wall), None));
        }
        if bodies.len() > clouds::MOST_PARTICLES {
            d.problem("num_particle_clouds", format!("a case may have at most {} bodies", clouds::MOST_PARTICLES));
            break;
        }
    }
    bodies.into_iter().unzip()
}
