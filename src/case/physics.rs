//! What flows: stiffened gases, or a reacting gas with its mechanisms.

use std::sync::Arc;

use fluxwall_kernels::flow::{Fluid, Fluids, Medium, Model};
use fluxwall_kernels::gas::diffusion::Diffusion;
use fluxwall_kernels::gas::split::Substeps;
use fluxwall_kernels::gas::stiff::Stiff;
use fluxwall_kernels::wall::surface::Surface;

use super::bodies::Owner;
use super::dictionary::Dictionary;
use crate::Result;
use crate::mechanism::{self, Needs};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reactions {
    #[default]
    Off,
    /// With the integrator for cells whose reactions are too fast for that.
    InStages(Stiff),
    Split(Substeps),
    /// For half a step before the flow's, and half a step after it.
    Stiff(Stiff),
}

#[derive(Clone, Debug, Default)]
pub struct Chemistry {
    pub diffusion: Option<Diffusion>,
    pub reactions: Reactions,
    /// Present if some body reacts.
    pub surface: Option<Surface>,
    /// Per body, the number of its mechanism there; zero for none.
    pub(super) mechanisms: Vec<usize>,
    /// The viscosity that limits the step of a reacting gas, in Pa s.
    pub nominal_viscosity: f64,
    /// The local transport properties limit it too.
    pub transport_limits_step: bool,
}

impl Chemistry {
    pub(super) fn conducts(&self, model: &Model) -> bool {
        self.diffusion.is_some() || model.fluids().is_some_and(Fluids::conducts)
    }
}

fn viscosity(d: &Dictionary, fluid: usize, kind: usize) -> f64 {
    let key = format!("fluid_pp({fluid})%Re({kind})");
    d.require(
        !d.is_given(&key) || d.flag("viscous"),
        &key,
        "has no effect unless `viscous` is \"T\"; set that or remove this",
    );
    d.optional_real(&key).map_or(0.0, f64::recip)
}

fn fluid(d: &Dictionary, index: usize) -> Fluid {
    let value = |name: &str| d.real(&format!("fluid_pp({index})%{name}"));
    d.needed(&format!("fluid_pp({index})%eos"));
    Fluid {
        gamma: value("gamma"),
        pi_inf: value("pi_inf"),
        qv: value("qv"),
        cv: value("cv"),
        shear_viscosity: viscosity(d, index, 1),
        bulk_viscosity: viscosity(d, index, 2),
        conductivity: value("k_therm"),
    }
}

fn fluids(d: &Dictionary) -> Fluids {
    let fluids: Vec<Fluid> = (1..=d.count("num_fluids").max(1)).map(|index| fluid(d, index)).collect();
    let is_viscous = fluids.iter().any(|fluid| fluid.shear_viscosity + fluid.bulk_viscosity > 0.0);
    d.require(is_viscous || !d.flag("viscous"), "viscous", "needs `fluid_pp(i)%Re(1)` or `%Re(2)` for some fluid");
    let mixture = Fluids {
        pure: false,
        limit_fractions: d.flag("mpp_lim"),
        wood_sound_speed: d.flag("alt_soundspeed"),
        // A gas has no tensile strength to lose, so for gases a negative c² is always a failure.
        guard_sound_speed: d.flag("mixture_err") && fluids.iter().any(|fluid| fluid.pi_inf > 0.0),
        fluids,
    };
    d.require(
        !mixture.wood_sound_speed || (2..=3).contains(&mixture.fluids.len()),
        "alt_soundspeed",
        "needs two or three fluids",
    );
    for (index, _) in (1..).zip(&mixture.fluids).filter(|(_, fluid)| mixture.conducts() && fluid.cv == 0.0) {
        d.problem(&format!("fluid_pp({index})%cv"), "must be positive, since heat conduction needs a temperature");
    }
    mixture
}

fn reactions(d: &Dictionary) -> Reactions {
    if !d.flag("chem_params%reactions") {
        return Reactions::Off;
    }
    let (least, adaptive) = (d.count("chem_params%reaction_substeps"), d.flag("chem_params%adap_substeps"));
    let [relative, absolute] = ["relative", "absolute"].map(|kind| d.real(&format!("chem_params%{kind}_tolerance")));
    d.require((1e-12..=0.1).contains(&relative), "chem_params%relative_tolerance", "must be from 1e-12 to 0.1");
    if d.text("chem_params%integrator") == "stiff" {
        d.require(
            least == 0 && !adaptive,
            "chem_params%reaction_substeps",
            "the stiff integrator chooses its own steps; remove this",
        );
        return Reactions::Stiff(Stiff { relative, absolute });
    }
    for key in ["chem_params%relative_tolerance", "chem_params%absolute_tolerance"] {
        d.require(!d.is_given(key), key, "needs `chem_params%integrator` = \"stiff\"");
    }
    let most = if adaptive { d.count("chem_params%reaction_substeps_max") } else { least };
    d.require(
        !adaptive || (1..=most).contains(&least),
        "chem_params%adap_substeps",
        "needs 1 ≤ `reaction_substeps` ≤ `reaction_substeps_max`",
    );
    if least == 0 {
        Reactions::InStages(Stiff { relative, absolute })
    } else {
        Reactions::Split(Substeps { least, most })
    }
}

/// The place, from 1, of a body's file and phase among those known, which it joins if it is new; zero if it is inert.
fn surface_number(d: &Dictionary, owner: &Owner, known: &mut Vec<[String; 2]>) -> usize {
    let own = |name: &str| owner.key(name);
    let names = ["surface_cantera_file", "surface_phase"];
    if d.count(&own("surface_reaction")) == 0 {
        names.map(own).iter().for_each(|key| d.require(!d.is_given(key), key, "needs `surface_reaction` = 1"));
        return 0;
    }
    let [file, phase] = names.map(|name| if d.is_given(&own(name)) { own(name) } else { name.to_owned() });
    let wanted = [d.mechanism(&file), d.text(&phase)];
    if !known.contains(&wanted) {
        known.push(wanted.clone());
    }
    1 + known.iter().take_while(|other| **other != wanted).count()
}

pub(super) fn read(d: &Dictionary, dims: usize) -> Result<(Model, Chemistry)> {
    d.needed("model_eqns");
    if !d.flag("chemistry") {
        for key in ["chem_params%diffusion", "chem_params%reactions"] {
            d.require(!d.flag(key), key, "needs `chemistry` = \"T\"");
        }
        return Ok((Model { dims, medium: Medium::Fluids(fluids(d)) }, Chemistry::default()));
    }
    d.require(d.count("num_fluids") == 1, "num_fluids", "must be 1 with chemistry");
    d.require(!d.flag("alt_soundspeed"), "alt_soundspeed", "is for mixtures of fluids, not for chemistry");
    for key in ["fluid_pp(1)%pi_inf", "fluid_pp(1)%k_therm"] {
        d.require(d.real(key) == 0.0, key, "must be 0 with chemistry, where the mechanism gives all properties");
    }
    let model = if d.text("chem_params%transport_model") == "unity_lewis" {
        Diffusion::UnityLewis
    } else {
        Diffusion::MixtureAveraged
    };
    let bulk_viscosity = viscosity(d, 1, 2);
    let mut chemistry = Chemistry {
        diffusion: d.flag("chem_params%diffusion").then_some(model),
        reactions: reactions(d),
        surface: None,
        mechanisms: Vec::new(),
        nominal_viscosity: viscosity(d, 1, 1).max(bulk_viscosity),
        transport_limits_step: d.flag("chem_params%transport_dt"),
    };
    let needs = Needs {
        reactions: chemistry.reactions != Reactions::Off,
        transport: chemistry.diffusion.is_some() || d.flag("viscous"),
    };
    let has_cfl_step = d.flag("cfl_adap_dt") || d.flag("cfl_const_dt");
    d.require(
        !chemistry.transport_limits_step || (has_cfl_step && needs.transport),
        "chem_params%transport_dt",
        "needs a CFL step, and viscosity or diffusion",
    );
    let (file, phase) = (d.mechanism("cantera_file"), d.get("cantera_phase"));
    let owners = Owner::all(d);
    let needs_heat = owners.iter().any(|owner| d.text(&owner.key("thermal_bc")) == "energy_balance");
    let mut surfaces = Vec::new();
    chemistry.mechanisms = owners.iter().map(|owner| surface_number(d, owner, &mut surfaces)).collect();
    d.verdict()?;

    let gas = mechanism::read_gas(&file, d.source.folder(), phase.as_ref().and_then(|phase| phase.as_str()), needs)?;
    for [file, phase] in surfaces {
        mechanism::add_surface(
            chemistry.surface.get_or_insert_default(),
            &file,
            d.source.folder(),
            &phase,
            &gas,
            needs_heat,
        )?;
    }
    Ok((Model { dims, medium: Medium::Gas { gas: Arc::new(gas), bulk_viscosity } }, chemistry))
}
