//! Reads Cantera YAML mechanisms at run time, with no Cantera installed.

mod collision;
mod equation;
mod file;
mod interface;
mod rates;
mod reactions;
mod species;
mod transport;
mod units;

use std::path::Path;

pub use file::BUILT_IN;
use file::{Entry, File};
use fluxwall_kernels::gas::{Gas, TransportFits};
use fluxwall_kernels::wall::surface::Surface;
use reactions::Catalogue;
use serde::Deserialize;
use transport::Molecule;

use crate::Result;

/// A value, or what is wrong with the entry that should give it.
type Parsed<T> = std::result::Result<T, String>;

/// Kernels unroll all loops over species, so their size grows with the square of this.
pub const MOST_SPECIES: usize = 128;
pub const MOST_REACTIONS: usize = 1500;

/// What a case needs of a mechanism. The rest is not read, and so cannot be refused.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub reactions: bool,
    pub transport: bool,
}

/// Reads a file's named or first phase. The file is looked for in `folder`, on `CANTERA_DATA`, then among [`BUILT_IN`].
pub fn read_gas(name: &str, folder: &Path, phase: Option<&str>, needs: Needs) -> Result<Gas> {
    let file = File::open(name, Some(folder))?;
    let phase = file.phase(phase)?;
    if phase["thermo"] != "ideal-gas" {
        return Err(file.problem(format!(
            "phase {} is {}; choose an ideal-gas phase with `cantera_phase`",
            phase["name"], phase["thermo"]
        )));
    }
    let entries = species::entries(&file, phase)?;
    if !(1..=MOST_SPECIES).contains(&entries.len()) {
        return Err(file.problem(format!("the phase has {} species; it needs from 1 to {MOST_SPECIES}", entries.len())));
    }
    let (species, ranges): (Vec<_>, Vec<_>) = entries.iter().map(species::read).collect::<Result<_>>()?;
    let mut gas = Gas { species, reactions: Vec::new(), transport: TransportFits::default() };
    if needs.reactions {
        let catalogue = Catalogue {
            compositions: entries.iter().map(species::composition).collect::<Result<_>>()?,
            skips_unknown_colliders: phase["skip-undeclared-third-bodies"] == true,
            names: gas.species.iter().map(|species| species.name.clone()).collect(),
        };
        for (entry, equation) in reactions::entries(&file, phase, |name| catalogue.find(name).is_some())? {
            gas.reactions.push(catalogue.gas_reaction(&entry, &equation).map_err(|message| entry.problem(message))?);
        }
    }
    if needs.transport {
        let shared =
            ranges.iter().fold((0.0, f64::INFINITY), |(low, high), range| (range.0.max(low), range.1.min(high)));
        if !(0.0 < shared.0 && shared.0 < shared.1 && shared.1.is_finite()) {
            return Err(file.problem(
                "the species' temperature ranges have no bounded part in common, so transport cannot be fitted",
            ));
        }
        gas.transport =
            transport::fit(&gas.species, &entries.iter().map(molecule).collect::<Result<Vec<_>>>()?, shared);
    }
    Ok(gas)
}

fn molecule(entry: &Entry) -> Result<Molecule> {
    let missing =
        |detail: String| entry.problem(format!("viscosity and diffusion need its `transport` data: {detail}"));
    let molecule = Molecule::deserialize(&entry.data["transport"]).map_err(|error| missing(error.to_string()))?;
    if molecule.diameter > 0.0 && molecule.well_depth > 0.0 {
        Ok(molecule)
    } else {
        Err(missing("a positive diameter and well-depth".to_owned()))
    }
}

/// Adds an interface phase to a surface, as its next mechanism. Gas species are matched to the gas's by name.
/// With `needs_heat`, the solids' enthalpies are read too.
pub fn add_surface(
    surface: &mut Surface,
    name: &str,
    folder: &Path,
    phase: &str,
    gas: &Gas,
    needs_heat: bool,
) -> Result<()> {
    let file = File::open(name, Some(folder))?;
    let phase = file.phase(Some(phase))?;
    if phase["thermo"] != "ideal-surface" {
        return Err(file.problem(format!(
            "phase {} is {}; `surface_phase` must name an ideal-surface phase",
            phase["name"], phase["thermo"]
        )));
    }
    interface::add(surface, &file, phase, gas, needs_heat)
}
