//! Reads Cantera YAML mechanisms at run time, with no Cantera installed.

mod collision;
mod equation;
mod file;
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
use serde_json::Value;
use transport::Molecule;

use crate::Result;

/// Kernels unroll all loops over species, so their size grows with the square of this.
pub const MOST_SPECIES: usize = 200;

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
            ..catalogue(&gas)
        };
        for (entry, equation) in reactions::entries(&file, phase, |name| catalogue.find(name).is_some())? {
            gas.reactions.push(catalogue.gas_reaction(&entry, &equation).map_err(|message| entry.problem(message))?);
        }
    }
    if needs.transport {
        let shared =
            ranges.iter().fold((0.0, f64::INFINITY), |(low, high), range| (range.0.max(low), range.1.min(high)));
        if !(0.0 < shared.0 && shared.0 < shared.1) {
            return Err(
                file.problem("the species' temperature ranges have no part in common, so transport cannot be fitted")
            );
        }
        gas.transport =
            transport::fit(&gas.species, &entries.iter().map(molecule).collect::<Result<Vec<_>>>()?, shared);
    }
    Ok(gas)
}

fn catalogue(gas: &Gas) -> Catalogue {
    Catalogue {
        names: gas.species.iter().map(|species| species.name.clone()).collect(),
        compositions: Vec::new(),
        skips_unknown_colliders: false,
    }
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

/// Reads the reactions of an interface phase. Their gas species are matched to the gas's by name.
pub fn read_surface(name: &str, folder: &Path, phase: &str, gas: &Gas) -> Result<Surface> {
    let (file, catalogue) = (File::open(name, Some(folder))?, catalogue(gas));
    let phase = file.phase(Some(phase))?;
    if phase["thermo"] != "ideal-surface" {
        return Err(file.problem(format!(
            "phase {} is {}; `surface_phase` must name an ideal-surface phase",
            phase["name"], phase["thermo"]
        )));
    }
    // Only the solids' names matter, so the files that define them need not be there.
    let mut solids = Vec::new();
    for bulk in file.phases().iter().filter(|bulk| bulk["thermo"] == "fixed-stoichiometry") {
        for (section, chosen) in file::sources(bulk, "species") {
            match chosen.as_array() {
                Some(names) => solids.extend(names.iter().filter_map(Value::as_str).map(str::to_owned)),
                None => solids.extend(file.section(&section)?.iter().map(Entry::name)),
            }
        }
    }
    let knows = |name: &str| catalogue.find(name).is_some() || solids.iter().any(|solid| solid == name);
    let read = |(entry, equation): (Entry, _)| {
        catalogue.surface_reaction(&entry, &equation, &solids).map_err(|message| entry.problem(message))
    };
    let reactions: Vec<_> = reactions::entries(&file, phase, knows)?.into_iter().map(read).collect::<Result<_>>()?;
    if reactions.is_empty() {
        Err(file.problem(format!("phase {} has no reactions", phase["name"])))
    } else {
        Ok(Surface { reactions })
    }
}
