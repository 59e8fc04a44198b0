//! A case's entries, checked against their declarations, and read by the builders of its parts.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::parameters::{self, Asks, INERT, Kind, LACKING, Parameter};
use super::{CaseSource, keys};
use crate::geometry::{AXES, SurfaceModel};
use crate::{Error, Result};

/// The most problems that one message lists.
const MOST_LISTED: usize = 20;

/// Getters note what is missing and return a stand-in, so that one pass finds all of a case's problems.
pub(super) struct Dictionary<'a> {
    pub source: &'a CaseSource,
    values: BTreeMap<String, Value>,
    problems: RefCell<BTreeMap<String, String>>,
    lacking: RefCell<Vec<String>>,
    /// The parameters that were read, with their values.
    used: RefCell<BTreeMap<String, Value>>,
    /// Defaults that follow from other parameters.
    assumed: RefCell<BTreeMap<String, Value>>,
    /// The surface models that were read, or could not be, by their numbers.
    pub models: RefCell<BTreeMap<usize, Option<Arc<SurfaceModel>>>>,
}

fn declaration(key: &str) -> Option<&'static Parameter> {
    parameters::all().find(|parameter| keys::canonical(parameter.key, key).is_some())
}

fn patterns() -> impl Iterator<Item = &'static str> {
    parameters::all()
        .map(|parameter| parameter.key)
        .chain(LACKING.iter().map(|lack| lack.0))
        .chain(INERT.iter().copied())
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| number.is_finite())
}

fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match value.as_str()?.trim().trim_matches('.').to_lowercase().as_str() {
        "t" | "true" => Some(true),
        "f" | "false" => Some(false),
        _ => None,
    })
}

/// The value in its plain form, if it is of the kind.
fn conform(kind: Kind, value: &Value) -> Option<Value> {
    let integer = || number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64);
    match kind {
        Kind::Flag => flag(value).map(Value::from),
        Kind::Integer(least, most) => integer().filter(|integer| (least..=most).contains(integer)).map(Value::from),
        Kind::Real => number(value).map(Value::from),
        Kind::Positive => number(value).filter(|number| *number > 0.0).map(Value::from),
        Kind::NotNegative => number(value).filter(|number| *number >= 0.0).map(Value::from),
        Kind::Field => number(value).map(Value::from).or(value.as_str().map(Value::from)),
        Kind::Text => value.as_str().map(Value::from).or(value.as_i64().map(|integer| integer.to_string().into())),
        Kind::Choice(choices) => {
            let is_named = |name: &str| value.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case(name));
            choices
                .iter()
                .find(|(name, code)| is_named(name) || integer() == Some(*code))
                .map(|(name, _)| Value::from(*name))
        }
    }
}

/// MFC marks an unset real by −1e6 and an unset integer by −100.
fn means_unset(key: &str, value: &Value) -> bool {
    let is_integer =
        || declaration(key).is_some_and(|parameter| matches!(parameter.kind, Kind::Integer(..) | Kind::Choice(_)));
    value.is_null() || number(value) == Some(-1e6) || (number(value) == Some(-100.0) && is_integer())
}

impl<'a> Dictionary<'a> {
    pub fn new(source: &'a CaseSource) -> Result<Self> {
        let mut dictionary = Self {
            source,
            values: BTreeMap::new(),
            problems: Default::default(),
            lacking: Default::default(),
            used: Default::default(),
            assumed: Default::default(),
            models: Default::default(),
        };
        for (entries, replaces) in [(&source.entries, false), (&source.overrides, true)] {
            entries.iter().for_each(|(key, value)| dictionary.insert(key, value, replaces));
        }
        dictionary.values.retain(|key, value| !means_unset(key, value));
        dictionary.find_lacking_features();
        dictionary.verdict().map(|()| dictionary)
    }

    fn insert(&mut self, key: &str, value: &Value, replaces: bool) {
        let Some(known) = patterns().find_map(|pattern| keys::canonical(pattern, key)) else {
            let hint =
                (self.problems.borrow().len() < MOST_LISTED).then(|| keys::suggestion(key, patterns())).flatten();
            let hint = hint.map_or("see docs/parameters.md".to_owned(), |known| format!("did you mean `{known}`?"));
            return self.problem(key, format!("unknown parameter; {hint}"));
        };
        if let Some(earlier) =
            self.values.insert(known.clone(), value.clone()).filter(|earlier| !replaces && earlier != value)
        {
            self.problem(&known, format!("given twice, as {earlier} and {value}; keep one"));
        }
    }

    /// Whether a key belongs to a patch, body or fluid that the case counts.
    fn is_in_use(&self, key: &str) -> bool {
        #[rustfmt::skip]
        const COUNTERS: [(&str, &str); 4] = [
            ("patch_icpp(", "num_patches"), ("fluid_pp(", "num_fluids"),
            ("patch_ib(", "num_ibs"), ("particle_cloud(", "num_particle_clouds"),
        ];
        let Some(kind) = COUNTERS.iter().position(|(prefix, _)| key.starts_with(prefix)) else { return true };
        let count = self.values.get(COUNTERS[kind].1).and_then(number).unwrap_or(1.0);
        let has_bodies = self.values.get("ib").and_then(flag) == Some(true);
        keys::indices(key).next().is_some_and(|index| index as f64 <= count) && (kind < 2 || has_bodies)
    }

    fn find_lacking_features(&self) {
        for (key, value) in &self.values {
            let asks = |when: Asks| match when {
                Asks::IfSet => flag(value) != Some(false) && number(value) != Some(0.0) && value != "off",
                Asks::IfAnyOf(codes) => codes.iter().any(|&code| number(value) == Some(code as f64)),
                Asks::IfNamed(names) => names.iter().any(|name| value == name),
            };
            let features =
                LACKING.iter().filter(|(pattern, when, _)| keys::canonical(pattern, key).is_some() && asks(*when));
            features.filter(|_| self.is_in_use(key)).for_each(|(_, _, feature)| self.lacks(feature, key));
        }
    }

    /// Notes that a key asks for a feature that fluxwall lacks.
    pub fn lacks(&self, feature: &str, key: &str) {
        let mut lacking = self.lacking.borrow_mut();
        if !lacking.iter().any(|known| known.starts_with(feature)) {
            lacking.push(format!("{feature} (`{key}`)"));
        }
    }

    /// Notes a key's first problem.
    pub fn problem(&self, key: &str, message: impl Display) {
        self.problems.borrow_mut().entry(key.to_owned()).or_insert_with(|| message.to_string());
    }

    pub fn require(&self, holds: bool, key: &str, message: impl Display) {
        if !holds {
            self.problem(key, message);
        }
    }

    /// Fails if anything has been noted. A lacking feature comes first, since no edit would cure the case.
    pub fn verdict(&self) -> Result<()> {
        let (source_name, problems) = (self.source.path.display().to_string(), self.problems.borrow());
        if !self.lacking.borrow().is_empty() {
            return Err(Error::Unsupported { source_name, features: self.lacking.take() });
        }
        let mut lines: Vec<String> = problems
            .iter()
            .take(MOST_LISTED)
            .map(|(key, message)| format!("{source_name}: `{key}`: {message}"))
            .collect();
        if problems.len() > MOST_LISTED {
            lines.push(format!("… and {} more", problems.len() - MOST_LISTED));
        }
        if lines.is_empty() { Ok(()) } else { Err(Error::Input(lines.join("\n"))) }
    }

    /// The checked value or the default, if there is either.
    pub fn get(&self, key: &str) -> Option<Value> {
        let parameter = declaration(key).unwrap_or_else(|| panic!("`{key}` is read but not declared"));
        let default =
            || self.assumed.borrow().get(key).cloned().or_else(|| serde_json::from_str(parameter.default).ok());
        let given = self.values.get(key).cloned().or_else(default)?;
        let value = conform(parameter.kind, &given);
        match &value {
            Some(value) if self.is_given(key) => _ = self.used.borrow_mut().insert(key.to_owned(), value.clone()),
            Some(_) => {}
            None => self.problem(key, format!("{given} will not do; it takes {}", parameter.kind.describe())),
        }
        value
    }

    /// Gives a key a default for this case.
    pub fn assume(&self, key: &str, value: impl Into<Value>) {
        self.assumed.borrow_mut().insert(key.to_owned(), value.into());
    }

    fn record_path(&self, key: &str, path: &Path) {
        if let Some(full) = std::path::absolute(path).ok().as_deref().and_then(Path::to_str) {
            self.used.borrow_mut().insert(key.to_owned(), full.into());
        }
    }

    /// The name of a mechanism. If that is a file beside the case, the resolved case gets its full path.
    pub fn mechanism(&self, key: &str) -> String {
        let name = self.text(key);
        Some(self.source.folder().join(&name))
            .filter(|path| path.is_file())
            .inspect(|path| self.record_path(key, path));
        name
    }

    /// Reads the file that a key names. The resolved case gets its full path, and so runs from any folder.
    pub fn read_file<T, E: Display>(
        &self,
        key: &str,
        read: impl FnOnce(&Path) -> std::result::Result<T, E>,
    ) -> Option<T> {
        let path = self.source.folder().join(self.needed(key).as_str()?.trim());
        self.record_path(key, &path);
        read(&path).map_err(|error| self.problem(key, format!("{}: {error}", path.display()))).ok()
    }

    /// Puts the checksum of a file's contents in the resolved case, where a restart or a second run checks it.
    pub fn check_sum(&self, key: &str, sum: u32) {
        let is_same = self.get(key).is_none_or(|given| given == sum);
        self.require(is_same, key, "the file has changed since this was recorded; restore it, or remove this");
        self.used.borrow_mut().insert(key.to_owned(), sum.into());
    }

    pub fn is_given(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// The given keys that start with a prefix.
    pub fn given_under<'b>(&'b self, prefix: &'b str) -> impl Iterator<Item = &'b String> {
        self.values.range(prefix.to_owned()..).map(|(key, _)| key).take_while(move |key| key.starts_with(prefix))
    }

    pub fn needed(&self, key: &str) -> Value {
        self.get(key).unwrap_or_else(|| {
            let parameter = declaration(key).expect("`get` checked it");
            self.problem(
                key,
                format!(
                    "missing; it takes {} ({})",
                    parameter.kind.describe(),
                    parameter.meaning.trim_end_matches('.')
                ),
            );
            Value::Null
        })
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value == true)
    }

    /// Whether a flag is given as false.
    pub fn is_off(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value == false)
    }

    pub fn real(&self, key: &str) -> f64 {
        self.needed(key).as_f64().unwrap_or(1.0)
    }

    pub fn optional_real(&self, key: &str) -> Option<f64> {
        self.get(key)?.as_f64()
    }

    pub fn count(&self, key: &str) -> usize {
        self.needed(key).as_u64().unwrap_or(0) as usize
    }

    /// Text, or the name of a choice.
    pub fn text(&self, key: &str) -> String {
        self.needed(key).as_str().unwrap_or_default().to_owned()
    }

    /// `key(1)` … `key(count)`.
    pub fn reals(&self, key: &str, count: usize) -> Vec<f64> {
        (1..=count).map(|index| self.real(&format!("{key}({index})"))).collect()
    }

    /// A key with `@` for each of the first `dims` axes, and zero for the rest.
    pub fn vector(&self, key: &str, dims: usize) -> [f64; 3] {
        std::array::from_fn(|axis| if axis < dims { self.real(&on_axis(key, axis)) } else { 0.0 })
    }

    /// Refuses `key(i)` outside `1..=count`, unless it is zero: such a value would otherwise be lost.
    pub fn refuse_beyond(&self, key: &str, count: usize, what: &str) {
        let outside =
            |given: &&String| keys::indices(given).last().is_some_and(|index| !(1..=count as i64).contains(&index));
        for given in self.given_under(&format!("{key}(")).filter(outside) {
            self.require(number(&self.values[given]) == Some(0.0), given, format!("the case has only {count} {what}"));
        }
    }

    /// The parameters that the case gave and the solver used, in plain form.
    pub fn resolved(&self) -> Map<String, Value> {
        self.used.borrow().clone().into_iter().collect()
    }

    /// Checks the type of each given parameter that nothing read, so that a typing mistake never hides there.
    pub fn check_unread(&self) {
        let read: BTreeSet<String> = self.used.borrow().keys().cloned().collect();
        for (key, value) in self.values.iter().filter(|(key, _)| !read.contains(*key) && self.is_in_use(key)) {
            let is_plain = |kind: Kind| match kind {
                Kind::Flag => flag(value).is_some(),
                Kind::Text | Kind::Field | Kind::Choice(_) => !value.is_array() && !value.is_object(),
                _ => number(value).is_some(),
            };
            if declaration(key).is_some_and(|parameter| !is_plain(parameter.kind)) {
                self.get(key);
            }
        }
    }
}

pub(super) fn on_axis(key: &str, axis: usize) -> String {
    key.replace('@', AXES[axis])
}
