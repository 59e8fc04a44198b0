//! What a stored state says about itself, and whether a case may continue from it.

use std::collections::BTreeMap;

use fluxwall_kernels::wall::surface::SurfaceReaction;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::backend::Region;
use crate::case::{Case, parameters};
use crate::geometry::Vector;
use crate::solver::{Clock, Memory, material_names};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub clock: Clock,
    /// MFC's number of this save, if one was due: the step, or the count of `t_save` intervals.
    pub label: Option<u64>,
    /// How many saves the run had written, this one included.
    pub saves: u64,
    /// Each rank's cells.
    pub blocks: Vec<Region>,
    pub fields: Vec<String>,
    pub single_precision: bool,
    /// For a save with the flux wall, each rank's patches of surface. Otherwise it is empty.
    #[serde(default)]
    pub patches: Vec<usize>,
    #[serde(flatten)]
    pub memory: Memory,
    pub histories: HistoryMarks,
    pub case: Map<String, Value>,
    /// The fluids or species, adsorbed ones included.
    pub materials: Vec<String>,
    /// See [`mechanism_samples`].
    pub mechanism: BTreeMap<String, f64>,
}

/// How far the histories had come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HistoryMarks {
    pub bytes: BTreeMap<String, u64>,
    /// The probes' velocities at the last few steps, newest first.
    pub probe_velocities: Vec<Vec<Vector>>,
}

pub(super) fn materials(case: &Case) -> Vec<String> {
    material_names(&case.model).into_iter().chain(case.adsorbed().iter().map(|species| species.name.clone())).collect()
}

/// A mechanism's behaviour at one state, which tells mechanisms apart however their files are written.
pub(super) fn mechanism_samples(case: &Case) -> BTreeMap<String, f64> {
    const TEMPERATURE: f64 = 1500.0;
    let Some(gas) = case.model.gas() else { return BTreeMap::new() };
    let masses = vec![0.01; gas.species.len()];
    let mut samples = vec![("enthalpy", gas.enthalpies(TEMPERATURE))];
    if !gas.reactions.is_empty() {
        samples.push(("rate of creation", gas.rates(TEMPERATURE, &masses).creation));
    }
    let named = samples.into_iter().flat_map(|(quantity, values)| {
        gas.species.iter().zip(values).map(move |(species, value)| (format!("{quantity} of {}", species.name), value))
    });
    let constants = case.chemistry.surface.iter().flat_map(|surface| {
        let of_reaction = move |(index, reaction): (usize, &SurfaceReaction)| {
            let constant = surface.constants(gas, TEMPERATURE, reaction.mechanism as f64)[index];
            (format!("constant of surface step {}", index + 1), constant)
        };
        surface.reactions.iter().enumerate().map(of_reaction)
    });
    named.chain(constants).filter(|(_, value)| value.is_finite()).collect()
}

impl Header {
    /// Why a case cannot continue from this state; empty if it can.
    pub fn conflicts(&self, case: &Case) -> Vec<String> {
        let keys: std::collections::BTreeSet<&String> = self.case.keys().chain(case.resolved.keys()).collect();
        let changed = |key: &String| {
            let [then, now] =
                [&self.case, &case.resolved].map(|given| given.get(key).cloned().unwrap_or(parameters::default(key)));
            let same = then == now || then.as_f64().is_some_and(|then| now.as_f64() == Some(then));
            (!same && parameters::is_fixed_on_restart(key, case.motion.is_some()))
                .then(|| format!("`{key}` was {then} and is now {now}"))
        };
        let mut conflicts: Vec<String> = keys.into_iter().filter_map(changed).collect();
        let was_started = self.case.get("statistics_start").and_then(Value::as_f64);
        if let Some(start) =
            case.output.statistics_start.filter(|&start| start < self.clock.time && was_started != Some(start))
        {
            conflicts.push(format!(
                "it has no statistics from {start:e}; `statistics_start` may be {:e} or later",
                self.clock.time
            ));
        }
        let materials = materials(case);
        if materials != self.materials {
            conflicts.push(format!("it holds {}, not {}", self.materials.join(" "), materials.join(" ")));
        }
        let differs = |(name, now): &(String, f64)| {
            self.mechanism.get(name).is_some_and(|then| (then - now).abs() > 1e-9 * then.abs())
        };
        let sample = mechanism_samples(case).into_iter().find(differs);
        conflicts.extend(sample.map(|(name, _)| format!("the mechanism gives another {name}")));
        conflicts
    }
}
