//! Immersed bodies, and the wall that they use.

use fluxwall_kernels::flow::Model;

use super::dictionary::Dictionary;
use super::{Chemistry, Scheme};
use crate::geometry::{Body, Grid, Shape, WallCondition};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GhostCellOptions {
    /// Triangular-shaped-cloud weights, with the pressure on curved slip walls corrected; otherwise inverse distance.
    pub cloud_weights: bool,
    pub second_order_velocity: bool,
    pub compact_viscosity: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Walls {
    /// There are no bodies.
    None,
    Flux,
    GhostCell(GhostCellOptions),
}

impl Walls {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Flux => "flux wall",
            Self::GhostCell(_) => "ghost-cell wall",
        }
    }
}

fn shape(d: &Dictionary, key: &dyn Fn(&str) -> String, dims: usize) -> Shape {
    let (radius, half) = (|| d.real(&key("radius")), |axis: &str| d.real(&key(&format!("length_{axis}"))) / 2.0);
    let name = d.text(&key("geometry"));
    let (shape, needed) = match name.as_str() {
        "circle" => (Shape::Ball { radius: radius(), dims }, 2),
        "sphere" => (Shape::Ball { radius: radius(), dims }, 3),
        "rectangle" => (Shape::Box { half: [half("x"), half("y"), f64::INFINITY] }, 2),
        "cuboid" => (Shape::Box { half: ["x", "y", "z"].map(half) }, 3),
        "ellipse" => (Shape::Ellipse { half: ["x", "y"].map(half) }, 2),
        "cylinder" => (Shape::Cylinder { radius: radius(), half_length: half("x") }, 3),
        _ => (Shape::Ball { radius: 1.0, dims }, dims),
    };
    d.require(needed == dims, &key("geometry"), format!("a {name} needs a {needed}D grid"));
    shape
}

fn wall(d: &Dictionary, key: &dyn Fn(&str) -> String, model: &Model, chemistry: &Chemistry) -> WallCondition {
    let reference_pressure = d.real(&key("burn_rate_pref"));
    let wall = WallCondition {
        slips: d.flag(&key("slip")),
        temperature: (d.text(&key("thermal_bc")) == "isothermal").then(|| d.real(&key("Twall"))),
        reacts: d.count(&key("surface_reaction")) == 1,
        blow_speed: d.real(&key("v_blow")),
        burn_law: (reference_pressure > 0.0).then(|| (reference_pressure, d.real(&key("burn_rate_exp")))),
        injected_species: d.count(&key("inj_species")).checked_sub(1),
    };
    d.require(
        wall.temperature.is_none() || chemistry.conducts(model),
        &key("thermal_bc"),
        "needs `chem_params%diffusion` or `fluid_pp(i)%k_therm`",
    );
    d.require(
        wall.temperature.is_some() || !d.is_given(&key("Twall")),
        &key("Twall"),
        "has no effect unless `thermal_bc` is 1; set that or remove this",
    );
    d.require(
        !wall.reacts || chemistry.diffusion.is_some(),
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
            !wall.reacts && wall.temperature.is_none(),
            &key("inj_species"),
            "cannot be combined with `thermal_bc` or `surface_reaction`",
        );
    }
    wall
}

pub(super) fn read(
    d: &Dictionary,
    grid: &Grid,
    model: &Model,
    scheme: &Scheme,
    chemistry: &Chemistry,
) -> (Vec<Body>, Walls) {
    let key = |body: usize, name: &str| format!("patch_ib({})%{name}", body + 1);
    let body = |index: usize| {
        let key = &|name: &str| key(index, name);
        let angles = std::array::from_fn(|axis| {
            if grid.dims == 3 || axis == 2 { d.real(&key(&format!("angles({})", axis + 1))) } else { 0.0 }
        });
        Body::new(
            shape(d, key, grid.dims),
            d.vector(&key("@_centroid"), grid.dims),
            angles,
            wall(d, key, model, chemistry),
        )
    };
    let bodies: Vec<Body> = (0..if d.flag("ib") { d.count("num_ibs") } else { 0 }).map(body).collect();
    if bodies.is_empty() {
        return (bodies, Walls::None);
    }
    let options = GhostCellOptions {
        cloud_weights: d.text("ib_ip_interp") == "tsc",
        second_order_velocity: d.count("ib_wall_order") == 2,
        compact_viscosity: d.flag("ib_visc_compact"),
    };
    let is_flux_wall =
        d.get("ib_flux_wall").map_or(bodies.iter().all(|body| !body.wall.slips), |chosen| chosen == true);
    if !is_flux_wall {
        d.require(
            d.needed("ib_mass_relax").as_i64() <= Some(0),
            "ib_mass_relax",
            "is not supported; remove it, or use the flux wall, which makes no mass",
        );
        return (bodies, Walls::GhostCell(options));
    }
    let ghost_only = "needs the ghost-cell wall; set `ib_flux_wall` to \"F\", or remove this";
    d.require(options.cloud_weights, "ib_ip_interp", ghost_only);
    d.require(options.second_order_velocity, "ib_wall_order", ghost_only);
    d.require(options.compact_viscosity || scheme.viscous.is_none(), "ib_visc_compact", ghost_only);
    for (index, body) in bodies.iter().enumerate() {
        d.require(!body.wall.slips, &key(index, "slip"), ghost_only);
        d.require(
            body.wall.injected_species.is_none() || body.wall.blow_speed > 0.0,
            &key(index, "inj_species"),
            "needs a positive `v_blow` on the flux wall",
        );
    }
    (bodies, Walls::Flux)
}
