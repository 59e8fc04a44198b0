//! A phase's species: their masses and thermodynamic data.

use std::collections::BTreeMap;
use std::rc::Rc;

use fluxwall_kernels::gas::{GAS_CONSTANT, STANDARD_PRESSURE, Species, Thermo};
use serde::Deserialize;
use serde_json::Value;

use super::Parsed;
use super::file::{Entry, File, sources};
use super::units::{self, Units};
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
    data: Vec<Vec<f64>>,
}

/// `elements` is a list of symbols, or of sections with such lists. Without it, any element counts as declared.
fn has_declared_elements(entry: &Entry, phase: &Value) -> bool {
    fn lists(value: &Value, symbol: &str) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| lists(item, symbol)),
            Value::Object(sections) => sections.values().any(|section| lists(section, symbol)),
            _ => value.as_str().is_none_or(|own| own.eq_ignore_ascii_case(symbol)),
        }
    }
    entry.data["composition"].as_object().into_iter().flatten().all(|(symbol, _)| lists(&phase["elements"], symbol))
}

/// The entries of a phase's species, in the phase's order.
pub(super) fn entries(file: &Rc<File>, phase: &Value) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (section, chosen) in sources(phase, "species") {
        let mut available = file.section(&section)?;
        let Some(names) = chosen.as_array() else {
            available.retain(|entry| phase["skip-undeclared-elements"] != true || has_declared_elements(entry, phase));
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

/// The lowest and highest temperature at which data hold.
type Validity = (f64, f64);

fn polynomials(data: &Value, length: usize) -> Parsed<(Thermo, Validity)> {
    let Polynomials { temperature_ranges: limits, data } =
        Polynomials::deserialize(data).map_err(|error| error.to_string())?;
    if data.is_empty()
        || data.iter().any(|row| row.len() != length)
        || limits.len() != data.len() + 1
        || !limits.is_sorted()
    {
        return Err(format!(
            "it needs rows of {length} numbers under `data`, and one more rising temperature than rows"
        ));
    }
    // On a bound itself, Cantera takes the lower range of seven-coefficient data and the upper one of the others.
    let bounds =
        limits[1..data.len()].iter().map(|bound| if length == 7 { *bound } else { bound.next_down() }).collect();
    let padded =
        |row: &Vec<f64>| std::array::from_fn(|place| (place + length).checked_sub(9).map_or(0.0, |own| row[own]));
    Ok((Thermo { bounds, ranges: data.iter().map(padded).collect() }, (limits[0], limits[data.len()])))
}

fn constant_cp(data: &Value, units: Units) -> Parsed<(Thermo, Validity)> {
    let temperature = |key: &str, default: f64| data.get(key).map_or(Ok(default), units::temperature);
    let per_r = |key: &str| {
        data.get(key).map_or(Ok(0.0), |value| units.molar_energy(value, key != "h0")).map(|x| x / GAS_CONSTANT)
    };
    let (reference, cp) = (temperature("T0", 298.15)?, per_r("cp0")?);
    let range = [0.0, 0.0, cp, 0.0, 0.0, 0.0, 0.0, per_r("h0")? - cp * reference, per_r("s0")? - cp * reference.ln()];
    Ok((
        Thermo { bounds: Vec::new(), ranges: vec![range] },
        (temperature("T-min", 0.0)?, temperature("T-max", f64::INFINITY)?),
    ))
}

/// A species' data, for a standard state of one atmosphere.
pub(super) fn thermo(entry: &Entry) -> Result<(Thermo, Validity)> {
    let read = |data: &Value| {
        let units = entry.file.units.within(&entry.data)?.within(data)?;
        let (mut thermo, validity) = match data["model"].as_str() {
            Some("NASA7") => polynomials(data, 7)?,
            Some("NASA9") => polynomials(data, 9)?,
            Some("constant-cp") => constant_cp(data, units)?,
            _ => return Err(format!("the model {} is not supported; NASA7, NASA9 and constant-cp are", data["model"])),
        };
        let pressure = data.get("reference-pressure").map_or(Ok(STANDARD_PRESSURE), |value| units.pressure(value))?;
        thermo.ranges.iter_mut().for_each(|range| range[8] += (pressure / STANDARD_PRESSURE).ln());
        let is_finite = thermo.ranges.iter().flatten().all(|value| value.is_finite());
        if is_finite {
            Ok((thermo, validity))
        } else {
            Err("its temperatures and pressure must be positive".to_owned())
        }
    };
    read(&entry.data["thermo"]).map_err(|message: String| entry.problem(format!("thermo: {message}")))
}

pub(super) fn read(entry: &Entry) -> Result<(Species, Validity)> {
    let (thermo, validity) = thermo(entry)?;
    Ok((Species { name: entry.name(), molar_mass: molar_mass(entry)?, thermo }, validity))
}
