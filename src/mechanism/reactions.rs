//! A phase's reactions, and those of a gas in full.

use std::collections::BTreeMap;
use std::rc::Rc;

use fluxwall_kernels::gas::{Collider, Reaction};
use serde_json::Value;

use super::equation::{Equation, Side};
use super::file::{Entry, File, sources};
use super::{Parsed, rates, units};
use crate::Result;

/// A phase's reactions. `knows` tells which species exist, for the rule `declared-species`.
pub(super) fn entries(file: &Rc<File>, phase: &Value, knows: impl Fn(&str) -> bool) -> Result<Vec<(Entry, Equation)>> {
    let mut reactions = Vec::new();
    let has_none = phase.get("kinetics").is_none_or(|kinetics| kinetics == "none")
        || (phase["reactions"].is_null() && file.root["reactions"].is_null());
    for (section, rule) in sources(phase, "reactions").into_iter().filter(|(_, rule)| !has_none && rule != "none") {
        for entry in file.section(&section)? {
            let mut equation = Equation::parse(&entry.name()).map_err(|message| entry.problem(message))?;
            let kind = entry.data["type"].as_str();
            equation.extract_third_body(phase["thermo"] == "ideal-gas" && kind != Some("elementary"));
            if kind == Some("Chebyshev") && equation.falls_off {
                // Chemkin writes such a rate with `(+M)`, which means nothing there.
                (equation.third_body, equation.falls_off) = (None, false);
            }
            if rule != "declared-species" || equation.species().all(|name| knows(name)) {
                reactions.push((entry, equation));
            }
        }
    }
    if reactions.len() > super::MOST_REACTIONS {
        return Err(file.problem(format!(
            "the phase has {} reactions; the limit is {}",
            reactions.len(),
            super::MOST_REACTIONS
        )));
    }
    Ok(reactions)
}

pub(super) fn numbers_by_species(data: &Value, key: &str) -> Parsed<Side> {
    data[key]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| Ok((name.clone(), units::pure_number(value)?)))
        .collect()
}

/// The reactants' coefficients, overridden by `orders`.
pub(super) fn orders(data: &Value, equation: &Equation) -> Parsed<Side> {
    let given = numbers_by_species(data, "orders")?;
    if equation.reversible && !given.is_empty() {
        return Err("`orders` needs an irreversible reaction (`=>`)".to_owned());
    }
    let kept = equation.reactants.iter().filter(|(name, _)| !given.iter().any(|(other, _)| other == name));
    Ok(kept.chain(&given).cloned().collect())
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

    fn collider(&self, data: &Value, name: &str) -> Parsed<Collider> {
        let mut listed = numbers_by_species(data, "efficiencies")?;
        listed.retain(|(name, _)| !self.skips_unknown_colliders || self.find(name).is_some());
        if name != "M" && listed.is_empty() {
            listed.push((name.to_owned(), 1.0));
        }
        let default_efficiency =
            data.get("default-efficiency").map_or(Ok(f64::from(name == "M")), units::pure_number)?;
        Ok(Collider { default_efficiency, efficiencies: self.resolve(&listed)? })
    }

    pub fn gas_reaction(&self, entry: &Entry, equation: &Equation) -> Parsed<Reaction> {
        let (data, orders) = (&entry.data, self.resolve(&orders(&entry.data, equation)?)?);
        let order = orders.iter().map(|(_, order)| order).sum();
        let reaction = Reaction {
            reactants: self.resolve(&equation.reactants)?,
            products: self.resolve(&equation.products)?,
            orders,
            reversible: equation.reversible,
            rate: rates::gas_rate(data, entry.file.units.within(data)?, equation, order)?,
            collider: equation.third_body.as_ref().map(|name| self.collider(data, name)).transpose()?,
        };
        self.check_balance(&reaction).map(|()| reaction)
    }
}
