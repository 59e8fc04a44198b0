//! Immersed bodies: their shapes, and what their surfaces do.

use std::f64::consts::PI;
use std::sync::Arc;

use fluxwall_kernels::flow::Model;
use fluxwall_kernels::wall::lumped::LumpedSolid;

use super::dictionary::Dictionary;
use super::{Chemistry, images, models};
use crate::geometry::{Body, Grid, Shape, Vector, WallCondition};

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

/// The angular velocity of a surface that slides along itself.
fn spin(d: &Dictionary, key: &dyn Fn(&str) -> String, shape: &Shape, grid: &Grid) -> Vector {
    d.refuse_beyond(&key("angular_vel"), 3, "axes");
    std::array::from_fn(|axis| {
        let name = key(&format!("angular_vel({})", axis + 1));
        let rate = d.optional_real(&name).unwrap_or(0.0);
        let needs = |holds: bool, message: &str| d.require(rate == 0.0 || holds, &name, message);
        needs(matches!(shape, Shape::Ball { .. }), "only a circle or a sphere can spin in place; remove this");
        needs(!grid.axisymmetric, "an axisymmetric grid has no swirl; remove this, or use a 3D grid");
        needs(grid.dims == 3 || axis == 2, "a circle spins about z; use `angular_vel(3)`");
        needs(!d.flag(&key("slip")), "has no effect on a wall that slips; remove this or `slip`");
        needs(!d.is_off("ib_flux_wall"), "needs the flux wall; remove this or `ib_flux_wall`");
        rate
    })
}

fn lumped_solid(d: &Dictionary, key: &dyn Fn(&str) -> String, shape: &Shape, grid: &Grid) -> LumpedSolid {
    let volume = match *shape {
        Shape::Ball { radius, dims: 2 } if !grid.axisymmetric => PI * radius.powi(2),
        Shape::Ball { radius, dims } if dims == 3 || d.real(&key("y_centroid")) == 0.0 => {
            4.0 / 3.0 * PI * radius.powi(3)
        }
        Shape::Cylinder { radius, half_length } => 2.0 * PI * radius.powi(2) * half_length,
        _ => 0.0,
    };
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
    let can_have_layer = wall.temperature.is_some() && matches!(shape, Shape::Ball { .. }) && !wall.inside_out;
    d.require(
        wall.thermal_layer == 0.0 || can_have_layer,
        &key("thermal_layer"),
        "needs a circle or sphere with a `Twall`, not `inside_out`",
    );
}

fn wall(
    d: &Dictionary,
    body: usize,
    shape: &Shape,
    grid: &Grid,
    model: &Model,
    chemistry: &Chemistry,
) -> WallCondition {
    let key = &|name: &str| format!("patch_ib({})%{name}", body + 1);
    let (reference_pressure, thermal) = (d.real(&key("burn_rate_pref")), d.text(&key("thermal_bc")));
    let wall = WallCondition {
        slips: d.flag(&key("slip")),
        inside_out: d.flag(&key("inside_out")),
        spin: spin(d, key, shape, grid),
        temperature: matches!(thermal.as_str(), "isothermal" | "lumped").then(|| d.real(&key("Twall"))),
        balances: thermal == "energy_balance",
        lumped: (thermal == "lumped").then(|| lumped_solid(d, key, shape, grid)),
        thermal_layer: d.real(&key("thermal_layer")),
        mechanism: chemistry.mechanisms.get(body).copied().unwrap_or(0),
        blow_speed: d.real(&key("v_blow")),
        burn_law: (reference_pressure > 0.0).then(|| (reference_pressure, d.real(&key("burn_rate_exp")))),
        injected_species: d.count(&key("inj_species")).checked_sub(1),
    };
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
    }
    wall
}

pub(super) fn read(d: &Dictionary, grid: &Grid, model: &Model, chemistry: &Chemistry) -> Vec<Body> {
    let key = |body: usize, name: &str| format!("patch_ib({})%{name}", body + 1);
    let body = |index: usize| {
        let key = &|name: &str| key(index, name);
        let angles = std::array::from_fn(|axis| {
            if grid.dims == 3 || axis == 2 { d.real(&key(&format!("angles({})", axis + 1))) } else { 0.0 }
        });
        let stand_in = (Shape::Ball { radius: 1.0, dims: grid.dims }, [0.0; 3]);
        let (shape, centre) = placed_shape(d, key, grid).unwrap_or(stand_in);
        let wall = wall(d, index, &shape, grid, model, chemistry);
        Body::new(shape, centre, angles, wall)
    };
    (0..if d.flag("ib") { d.count("num_ibs") } else { 0 }).map(body).collect()
}
