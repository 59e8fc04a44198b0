//! Which wall the bodies use.

use super::dictionary::Dictionary;
use super::{Chemistry, Scheme};
use crate::geometry::Body;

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

pub(super) fn read(d: &Dictionary, bodies: &[Body], moves: bool, scheme: &Scheme, chemistry: &Chemistry) -> Walls {
    if bodies.is_empty() {
        return Walls::None;
    }
    let options = GhostCellOptions {
        cloud_weights: d.text("ib_ip_interp") == "tsc",
        second_order_velocity: d.count("ib_wall_order") == 2,
        compact_viscosity: d.flag("ib_visc_compact"),
    };
    let is_flux_wall = d.get("ib_flux_wall").is_none_or(|chosen| chosen == true);
    let has_coverages = chemistry.surface.as_ref().is_some_and(|surface| !surface.adsorbed.is_empty());
    d.require(!(has_coverages && moves), "ib", "adsorbed species cannot be used where bodies move or shrink");
    if !is_flux_wall {
        d.require(!has_coverages, "ib_flux_wall", "adsorbed species need the flux wall; remove this");
        d.require(
            d.needed("ib_mass_relax").as_i64() <= Some(0),
            "ib_mass_relax",
            "is not supported; remove it, or use the flux wall, which makes no mass",
        );
        return Walls::GhostCell(options);
    }
    let ghost_only = "needs the ghost-cell wall; set `ib_flux_wall` to \"F\", or remove this";
    d.require(options.cloud_weights, "ib_ip_interp", ghost_only);
    d.require(options.second_order_velocity, "ib_wall_order", ghost_only);
    d.require(options.compact_viscosity || scheme.viscous.is_none(), "ib_visc_compact", ghost_only);
    Walls::Flux
}
