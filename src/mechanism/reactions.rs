//! Gas and surface reactions, from their entries.

use std::collections::BTreeMap;
use std::rc::Rc;

use fluxwall_kernels::gas::{Arrhenius, Collider, Falloff, Reaction, Troe};
use fluxwall_kernels::wall::surface::SurfaceReaction;
use serde_json::Value;

use super::equation::{Equation, Side};
use super::file::{Entry, File, sources};
use super::units::{self, Units};
use crate::Result;

type Parsed<T> = std::result::Result<T, String>;

/// A phase's reactions. `knows` tells which species exist, for the rule `declared-species`.
pub(super) fn entries(file: &Rc<File>, phase: &Value, knows: impl Fn(&str) -> bool) -> Result<Vec<(Entry, Equation)>> {
    let mut reactions = Vec::new();
    let has_none = phase.get("kinetics").is_none_or(|kinetics| kinetics == "none")
        || (phase["reactions"].is_null() && file.root["reactions"].is_null());
    for (section, rule) in sources(phase, "reactions").into_iter().filter(|(_, rule)| !has_none && rule != "none") {
        for entry in file.section(&section)? {
            let mut equation = Equation::parse(&entry.name()).map_err(|message| entry.problem(message))?;
            equation.extract_third_body(phase["thermo"] == "ideal-gas" && entry.data["type"] != "elementary");
            if rule != "declared-species" || equation.species().all(|name| knows(name)) {
                reactions.push((entry, equation));
            }
        }
    }
    Ok(reactions)
}

fn arrhenius(data: &Value, key: &str, units: Units, extent: f64, order: f64) -> Parsed<Arrhenius> {
    let part = |name: &str, place: usize| {
        data[key].get(name).or(data[key].get(place)).ok_or(format!("`{key}` needs A, b and Ea"))
    };
    Ok(Arrhenius {
        factor: units.rate_factor(part("A", 0)?, extent, order)?,
        exponent: units::pure_number(part("b", 1)?)?,
        activation_temperature: units.activation_temperature(part("Ea", 2)?)?,
    })
}

fn numbers_by_species(data: &Value, key: &str) -> Parsed<Side> {
    data[key]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| Ok((name.clone(), units::pure_number(value)?)))
        .collect()
}

/// The reactants' coefficients, overridden by `orders`.
fn orders(data: &Value, equation: &Equation) -> Parsed<Side> {
    let given = numbers_by_species(data, "orders")?;
    let kept = equation.reactants.iter().filter(|(name, _)| !given.iter().any(|(other, _)| other == name));
    Ok(kept.chain(&given).cloned().collect())
}

fn refuse_keys(data: &Value, keys: &[&str]) -> Parsed<()> {
    keys.iter().find(|key| data.get(key).is_some()).map_or(Ok(()), |key| Err(format!("`{key}` is not supported")))
}

/// The gas's species, by name.
pub(super) struct Catalogue {
    pub names: Vec<String>,
    pub compositions: Vec<BTreeMap<String, f64>>,
    pub skips_unknown_colliders: bool,
}

impl Catalogue {
    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    fn resolve(&self, side: &[(String, f64)]) -> Parsed<Vec<(usize, f64)>> {
        let resolve = |(name, count): &(String, f64)| {
            Ok((self.find(name).ok_or(format!("the gas has no species `{name}`"))?, *count))
        };
        side.iter().map(resolve).collect()
    }

    fn check_balance(&self, reaction: &Reaction) -> Parsed<()> {
        let mut surplus = BTreeMap::new();
        for (side, sign) in [(&reaction.products, 1.0), (&reaction.reactants, -1.0)] {
            for &(k, count) in side {
                self.compositions[k]
                    .iter()
                    .for_each(|(element, atoms)| *surplus.entry(element).or_insert(0.0) += sign * count * atoms);
            }
        }
        surplus
            .into_iter()
            .find(|(_, atoms)| atoms.abs() > 1e-4)
            .map_or(Ok(()), |(element, _)| Err(format!("element {element} does not balance")))
    }

    fn collider(&self, data: &Value, name: &str, falloff: Option<Falloff>) -> Parsed<Collider> {
        let mut listed = numbers_by_species(data, "efficiencies")?;
        listed.retain(|(name, _)| !self.skips_unknown_colliders || self.find(name).is_some());
        if name != "M" && listed.is_empty() {
            listed.push((name.to_owned(), 1.0));
        }
        let default_efficiency =
            data.get("default-efficiency").map_or(Ok(f64::from(name == "M")), units::pure_number)?;
        Ok(Collider { default_efficiency, efficiencies: self.resolve(&listed)?, falloff })
    }

    pub fn gas_reaction(&self, entry: &Entry, equation: &Equation) -> Parsed<Reaction> {
        let (data, units) = (&entry.data, entry.file.units.within(&entry.data)?);
        let kind = data["type"].as_str().unwrap_or("elementary");
        if !["elementary", "Arrhenius", "three-body", "three-body-Arrhenius", "falloff"].contains(&kind) {
            return Err(format!(
                "reactions of type `{kind}` are not supported; elementary, three-body, Lindemann and Troe ones are"
            ));
        }
        refuse_keys(data, &["SRI", "Tsang"])?;
        let orders = self.resolve(&orders(data, equation)?)?;
        let order: f64 = orders.iter().map(|(_, order)| order).sum();
        let (rate, falloff) = if equation.falls_off {
            let low_pressure = arrhenius(data, "low-P-rate-constant", units, 3.0, order + 1.0)?;
            let falloff = Falloff { low_pressure, troe: data.get("Troe").map(troe).transpose()? };
            (arrhenius(data, "high-P-rate-constant", units, 3.0, order)?, Some(falloff))
        } else {
            (arrhenius(data, "rate-constant", units, 3.0, order + f64::from(equation.third_body.is_some()))?, None)
        };
        if falloff.is_some() && rate.factor == 0.0 {
            return Err("the high-pressure A must not be zero; remove the reaction instead".to_owned());
        }
        let reaction = Reaction {
            reactants: self.resolve(&equation.reactants)?,
            products: self.resolve(&equation.products)?,
            orders,
            reversible: equation.reversible,
            rate,
            collider: equation.third_body.as_ref().map(|name| self.collider(data, name, falloff)).transpose()?,
        };
        self.check_balance(&reaction).map(|()| reaction)
    }

    /// `solids` names the species of unit activity.
    pub fn surface_reaction(&self, entry: &Entry, equation: &Equation, solids: &[String]) -> Parsed<SurfaceReaction> {
        let data = &entry.data;
        refuse_keys(data, &["sticking-coefficient", "coverage-dependencies", "beta"])?;
        if equation.reversible
            || equation.third_body.is_some()
            || data["type"].as_str().is_some_and(|kind| kind != "interface-Arrhenius")
        {
            return Err("surface reactions must be irreversible (`=>`), with Arrhenius rates".to_owned());
        }
        let gaseous = |side: &[(String, f64)]| {
            let side: Side = side.iter().filter(|(name, _)| !solids.contains(name)).cloned().collect();
            self.resolve(&side).map_err(|message| message + ", and adsorbed species are not supported")
        };
        let (orders, mut yields) = (gaseous(&orders(data, equation)?)?, vec![0.0; self.names.len()]);
        for (side, sign) in [(&equation.products, 1.0), (&equation.reactants, -1.0)] {
            gaseous(side)?.into_iter().for_each(|(k, count)| yields[k] += sign * count);
        }
        let rate = arrhenius(
            data,
            "rate-constant",
            entry.file.units.within(data)?,
            2.0,
            orders.iter().map(|(_, order)| order).sum(),
        )?;
        if rate.factor < 0.0 {
            Err("A must not be negative".to_owned())
        } else {
            Ok(SurfaceReaction { rate, orders, yields })
        }
    }
}

fn troe(data: &Value) -> Parsed<Troe> {
    // Cantera reads a T2 of zero as absent.
    let t2 = data.get("T2").map(units::temperature).transpose()?.filter(|&t2| t2 != 0.0);
    Ok(Troe {
        a: units::pure_number(&data["A"])?,
        t3: units::temperature(&data["T3"])?,
        t1: units::temperature(&data["T1"])?,
        t2,
    })
}
