//! An interface phase: its adsorbed species, the solids beside it, and its reactions.

use std::f64::consts::TAU;
use std::rc::Rc;

use fluxwall_kernels::gas::{Arrhenius, GAS_CONSTANT, Gas};
use fluxwall_kernels::wall::surface::{Adsorbed, CoverageEffect, Surface, SurfaceReaction};
use serde_json::Value;

use super::equation::{Equation, Side};
use super::file::{Entry, File, sources};
use super::rates::arrhenius;
use super::reactions::{self, numbers_by_species};
use super::units::{self, Units};
use super::{Parsed, species};
use crate::Result;

struct Interface<'a> {
    file: &'a Rc<File>,
    phase: &'a Value,
    gas: &'a Gas,
    /// The names of the gas's species, then of all adsorbed ones; those of other mechanisms are blank.
    names: Vec<String>,
    /// Per species, the sites that it takes.
    sites: Vec<f64>,
    /// In kmol/m².
    site_density: f64,
    mechanism: usize,
    /// Whether the solids' enthalpies are needed even for irreversible reactions.
    needs_heat: bool,
}

fn solid_phases(file: &File) -> impl Iterator<Item = &Value> {
    file.phases().iter().filter(|bulk| bulk["thermo"] == "fixed-stoichiometry")
}

/// The solids' names. Unless their data are needed, the files that define them need not be there.
fn solid_names(file: &Rc<File>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (section, chosen) in solid_phases(file).flat_map(|bulk| sources(bulk, "species")) {
        match chosen.as_array() {
            Some(listed) => names.extend(listed.iter().filter_map(Value::as_str).map(str::to_owned)),
            None => names.extend(file.section(&section)?.iter().map(Entry::name)),
        }
    }
    Ok(names)
}

/// The coverages of the phase's `state`, scaled to sum to one. By default the first species covers all.
fn first_coverages(phase: &Value, names: &[String]) -> Parsed<Vec<f64>> {
    let given = numbers_by_species(&phase["state"], "coverages")?;
    if !phase["state"]["coverages"].is_null()
        && (given.is_empty() || given.iter().any(|(name, x)| !names.contains(name) || *x < 0.0))
    {
        return Err("write `coverages` as {name: value, …}, with the phase's own species".to_owned());
    }
    let total: f64 = given.iter().map(|(_, coverage)| coverage).sum();
    let coverage = |(index, name): (usize, &String)| match given.iter().find(|(known, _)| known == name) {
        Some((_, coverage)) if total > 0.0 => coverage / total,
        _ => f64::from(total == 0.0 && index == 0),
    };
    Ok(names.iter().enumerate().map(coverage).collect())
}

/// Adds a phase's reactions and adsorbed species to those of other mechanisms.
pub(super) fn add(surface: &mut Surface, file: &Rc<File>, phase: &Value, gas: &Gas, needs_heat: bool) -> Result<()> {
    let in_phase = |message: String| file.problem(format!("phase {}: {message}", phase["name"]));
    let (own, solids) = (species::entries(file, phase)?, solid_names(file)?);
    let own_names: Vec<String> = own.iter().map(Entry::name).collect();
    let is_known =
        |name: &str| gas.species.iter().map(|s| &s.name).chain(&own_names).chain(&solids).any(|known| known == name);
    let entries = reactions::entries(file, phase, is_known)?;
    if entries.is_empty() {
        return Err(in_phase("it has no reactions".to_owned()));
    }
    let mut interface = Interface {
        names: gas
            .species
            .iter()
            .map(|s| s.name.clone())
            .chain(surface.adsorbed.iter().map(|_| String::new()))
            .collect(),
        sites: vec![0.0; gas.species.len() + surface.adsorbed.len()],
        site_density: 1.0,
        mechanism: surface.reactions.last().map_or(1, |last| last.mechanism + 1),
        file,
        phase,
        gas,
        needs_heat,
    };
    // Cantera wants a species on every interface, so many mechanisms list one that no reaction names.
    if entries.iter().flat_map(|(_, equation)| equation.species()).any(|name| own_names.contains(name)) {
        interface.site_density =
            file.units.within(phase).and_then(|units| units.site_density(&phase["site-density"])).map_err(in_phase)?;
        for (entry, first_coverage) in own.iter().zip(first_coverages(phase, &own_names).map_err(in_phase)?) {
            let (name, sites) =
                (entry.name(), entry.data["sites"].as_f64().filter(|sites| *sites > 0.0).unwrap_or(1.0));
            let (full_layer, thermo) = (interface.site_density / sites, species::thermo(entry)?.0);
            let is_taken = surface.adsorbed.iter().any(|other| other.name == name);
            let unique = if is_taken { format!("{name}_{}", interface.mechanism) } else { name.clone() };
            surface.adsorbed.push(Adsorbed { name: unique, full_layer, first_coverage, thermo });
            interface.names.push(name);
            interface.sites.push(sites);
        }
    }
    for (entry, equation) in entries {
        surface
            .reactions
            .extend(interface.directions(&entry, &equation, &solids).map_err(|message| entry.problem(message))?);
    }
    surface.reactions.iter_mut().for_each(|reaction| reaction.yields.resize(interface.names.len(), 0.0));
    Ok(())
}

impl Interface<'_> {
    fn find(&self, name: &str) -> Parsed<usize> {
        self.names
            .iter()
            .position(|known| known == name)
            .ok_or(format!("neither the gas nor the surface has a species `{name}`"))
    }

    fn is_gas(&self, species: usize) -> bool {
        species < self.gas.species.len()
    }

    /// The rate of a reaction whose gas species sticks with probability γ: `γ·√(RT/2πW)·Π (σ_k/Γ)^order`.
    fn sticking_rate(&self, data: &Value, sticking: Arrhenius, orders: &[(usize, f64)]) -> Parsed<Arrhenius> {
        let gaseous: Vec<usize> = orders.iter().map(|&(k, _)| k).filter(|&k| self.is_gas(k)).collect();
        let species = match (data["sticking-species"].as_str(), &gaseous[..]) {
            (None, &[only]) => only,
            (Some(name), _) if gaseous.contains(&self.find(name)?) => self.find(name)?,
            _ => return Err("name the one gas reactant that sticks, with `sticking-species`".to_owned()),
        };
        let on_sites =
            orders.iter().filter(|(k, _)| !self.is_gas(*k)).map(|&(k, n)| (self.sites[k] / self.site_density).powf(n));
        let factor = sticking.factor
            * (GAS_CONSTANT / (TAU * self.gas.species[species].molar_mass)).sqrt()
            * on_sites.product::<f64>();
        Ok(Arrhenius { factor, exponent: sticking.exponent + 0.5, ..sticking })
    }

    fn coverage_effects(&self, data: &Value, units: Units) -> Parsed<Vec<CoverageEffect>> {
        let effect = |(name, terms): (&String, &Value)| {
            let part = |key: &str, place: usize| {
                terms.get(key).or(terms.get(place)).ok_or("a coverage dependency needs a, m and E")
            };
            let species =
                Some(self.find(name)?).filter(|&k| !self.is_gas(k)).ok_or(format!("`{name}` is not adsorbed"))?;
            let (a, m) = (units::pure_number(part("a", 0)?)?, units::pure_number(part("m", 1)?)?);
            Ok(CoverageEffect { species, a, m, activation_temperature: units.activation_temperature(part("E", 2)?)? })
        };
        data["coverage-dependencies"].as_object().into_iter().flatten().map(effect).collect()
    }

    fn solid_data(&self, yields: Side) -> Parsed<Vec<(fluxwall_kernels::gas::Thermo, f64)>> {
        let read = |(name, made): (String, f64)| -> Result<_> {
            let all: Vec<Vec<Entry>> =
                solid_phases(self.file).map(|bulk| species::entries(self.file, bulk)).collect::<Result<_>>()?;
            let entry =
                all.iter().flatten().find(|entry| entry.name() == name).expect("its name came from these phases");
            Ok((species::thermo(entry)?.0, made))
        };
        yields
            .into_iter()
            .map(read)
            .collect::<Result<_>>()
            .map_err(|error| format!("the solids' data are needed: {error}"))
    }

    /// The forward reaction, and the reverse one if there is one.
    fn directions(&self, entry: &Entry, equation: &Equation, solids: &[String]) -> Parsed<Vec<SurfaceReaction>> {
        let (data, units) = (&entry.data, entry.file.units.within(&entry.data)?);
        let is_plain = |kind: &str| ["interface", "interface-Arrhenius", "sticking-Arrhenius"].contains(&kind);
        if equation.third_body.is_some() || data.get("beta").is_some() || !data["type"].as_str().is_none_or(is_plain) {
            return Err(
                "surface rates must be Arrhenius rates or sticking coefficients, without charge transfer".to_owned()
            );
        }
        let resolve = |side: &Side| -> Parsed<Vec<(usize, f64)>> {
            side.iter().filter(|(name, _)| !solids.contains(name)).map(|(name, n)| Ok((self.find(name)?, *n))).collect()
        };
        let mut changes: Side = equation.reactants.iter().map(|(name, count)| (name.clone(), -count)).collect();
        changes.extend(equation.products.clone());
        let (orders, mut yields) = (resolve(&reactions::orders(data, equation)?)?, vec![0.0; self.names.len()]);
        resolve(&changes)?.into_iter().for_each(|(k, made)| yields[k] += made);
        if fluxwall_kernels::math::dot(&yields, &self.sites).abs() > 1e-9 {
            return Err("the sites do not balance".to_owned());
        }
        changes.retain(|(name, _)| solids.contains(name) && (self.needs_heat || equation.reversible));

        let sticking =
            data.get("sticking-coefficient").map(|data| arrhenius(data, units, units::pure_number)).transpose()?;
        let length: f64 = orders.iter().map(|&(k, order)| order * if self.is_gas(k) { 3.0 } else { 2.0 }).sum();
        let factor =
            |value: &Value| units.rate_factor(value, length - 2.0, 1.0 - orders.iter().map(|(_, n)| n).sum::<f64>());
        let rate = sticking.map_or_else(
            || arrhenius(&data["rate-constant"], units, factor),
            |own| self.sticking_rate(data, own, &orders),
        )?;
        if rate.factor < 0.0 {
            return Err("A must not be negative on a surface".to_owned());
        }
        let forward = SurfaceReaction {
            mechanism: self.mechanism,
            motz_wise: sticking.filter(|_| *data.get("Motz-Wise").unwrap_or(&self.phase["Motz-Wise"]) == true),
            coverage_effects: self.coverage_effects(data, units)?,
            is_reverse: false,
            solids: self.solid_data(changes)?,
            rate,
            orders,
            yields,
        };
        let reverse = SurfaceReaction {
            is_reverse: true,
            orders: resolve(&equation.products)?,
            yields: forward.yields.iter().map(|made| -made).collect(),
            solids: forward.solids.iter().map(|(thermo, made)| (thermo.clone(), -made)).collect(),
            ..forward.clone()
        };
        Ok([forward].into_iter().chain(equation.reversible.then_some(reverse)).collect())
    }
}
