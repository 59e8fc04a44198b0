//! A phase's species: their masses and thermodynamic data.

use std::collections::BTreeMap;
use std::rc::Rc;

use fluxwall_kernels::gas::{Nasa7, Species};
use serde::Deserialize;
use serde_json::Value;

use super::file::{Entry, File, sources};
use crate::Result;

/// IUPAC's abridged standard atomic weights, as Cantera 3 has them, in kg/kmol.
#[rustfmt::skip]
const ATOMIC_WEIGHTS: [(&str, f64); 36] = [
    ("H", 1.008), ("D", 2.0141017781), ("He", 4.002602), ("Li", 6.94), ("Be", 9.0121831), ("B", 10.81), ("C", 12.011),
    ("N", 14.007), ("O", 15.999), ("F", 18.998403163), ("Ne", 20.1797), ("Na", 22.98976928), ("Mg", 24.305),
    ("Al", 26.9815384), ("Si", 28.085), ("P", 30.973761998), ("S", 32.06), ("Cl", 35.45), ("Ar", 39.95), ("K", 39.0983),
    ("Ca", 40.078), ("Ti", 47.867), ("Cr", 51.9961), ("Fe", 55.845), ("Ni", 58.6934), ("Cu", 63.546), ("Zn", 65.38),
    ("Br", 79.904), ("Kr", 83.798), ("Zr", 91.224), ("Rh", 102.90549), ("Pd", 106.42), ("I", 126.90447),
    ("Xe", 131.293), ("Pt", 195.084), ("E", 0.0005485799088728283),
];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Polynomials {
    temperature_ranges: Vec<f64>,
    data: Vec<[f64; 7]>,
}

/// The entries of a phase's species, in the phase's order.
pub(super) fn entries(file: &Rc<File>, phase: &Value) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (section, chosen) in sources(phase, "species") {
        let mut available = file.section(&section)?;
        let Some(names) = chosen.as_array() else {
            entries.append(&mut available);
            continue;
        };
        for name in names {
            let place = available.iter().position(|entry| entry.data["name"] == *name);
            let place = place.ok_or_else(|| {
                file.problem(format!("species {name} is listed twice, or is not defined in `{section}`"))
            })?;
            entries.push(available.swap_remove(place));
        }
    }
    Ok(entries)
}

/// Atoms of each element, by its symbol in capitals.
pub(super) fn composition(entry: &Entry) -> Result<BTreeMap<String, f64>> {
    let atoms = BTreeMap::<String, f64>::deserialize(&entry.data["composition"])
        .map_err(|error| entry.problem(format!("composition: {error}")))?;
    Ok(atoms.into_iter().map(|(symbol, count)| (symbol.to_uppercase(), count)).collect())
}

fn molar_mass(entry: &Entry) -> Result<f64> {
    let own = entry.file.root["elements"].as_array().into_iter().flatten();
    let own = own.filter_map(|element| element["symbol"].as_str().zip(element["atomic-weight"].as_f64()));
    let weight = |(symbol, count): (String, f64)| {
        let known = own.clone().chain(ATOMIC_WEIGHTS).find(|(known, _)| known.eq_ignore_ascii_case(&symbol));
        known
            .map(|(_, weight)| weight * count)
            .ok_or_else(|| entry.problem(format!("give element {symbol} an `atomic-weight` under `elements`")))
    };
    let mass: f64 = composition(entry)?.into_iter().map(weight).sum::<Result<f64>>()?;
    if mass > 0.0 { Ok(mass) } else { Err(entry.problem("its composition has no mass")) }
}

/// A species, and the temperatures between which its data hold.
pub(super) fn read(entry: &Entry) -> Result<(Species, (f64, f64))> {
    let thermo = &entry.data["thermo"];
    if thermo["model"] != "NASA7" {
        return Err(
            entry.problem(format!("the thermo model {} is not supported; give NASA7 polynomials", thermo["model"]))
        );
    }
    if thermo
        .get("reference-pressure")
        .is_some_and(|pressure| pressure != "1 atm" && pressure.as_f64() != Some(101_325.0))
    {
        return Err(entry.problem("the reference-pressure must be 1 atm"));
    }
    let Polynomials { temperature_ranges: ranges, data } =
        Polynomials::deserialize(thermo).map_err(|error| entry.problem(format!("thermo: {error}")))?;
    if !(1..=2).contains(&data.len()) || ranges.len() != data.len() + 1 {
        return Err(entry.problem("thermo needs one or two rows of `data`, and one more temperature than rows"));
    }
    let thermo = Nasa7 { mid: ranges[1], low: data[0], high: data[data.len() - 1] };
    Ok((Species { name: entry.name(), molar_mass: molar_mass(entry)?, thermo }, (ranges[0], ranges[data.len()])))
}
