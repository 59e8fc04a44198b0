//! Finding and opening Cantera YAML files, and following a phase's references into them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::units::Units;
use crate::error::AtPath;
use crate::{Error, Result, input};

pub const BUILT_IN: [(&str, &str); 4] = [
    ("gri30.yaml", include_str!("../../cases/mechanisms/gri30.yaml")),
    ("h2o2.yaml", include_str!("../../cases/mechanisms/h2o2.yaml")),
    ("carbon_gas.yaml", include_str!("../../cases/mechanisms/carbon_gas.yaml")),
    ("carbon_surface.yaml", include_str!("../../cases/mechanisms/carbon_surface.yaml")),
];

pub(super) struct File {
    pub path: PathBuf,
    /// Where its imports are looked for first. A built-in file imports only built-in ones.
    folder: Option<PathBuf>,
    text: String,
    pub root: Value,
    pub units: Units,
    imports: RefCell<HashMap<String, Rc<File>>>,
}

/// A species or reaction, with the file that it stands in.
pub(super) struct Entry {
    pub file: Rc<File>,
    pub data: Value,
}

impl Entry {
    pub fn name(&self) -> String {
        let name = self.data.get("name").or(self.data.get("equation")).unwrap_or(&Value::Null);
        name.as_str().map_or_else(|| name.to_string(), str::to_owned)
    }

    /// An error that names the entry and its line.
    pub fn problem(&self, message: impl std::fmt::Display) -> Error {
        let (name, kind) = (self.name(), if self.data.get("name").is_some() { "name" } else { "equation" });
        let names_it = |line: &str| {
            let value = line.split_once(kind).map(|(_, rest)| rest.trim_start_matches(['"', '\'', ':', ' ']));
            value
                .and_then(|value| value.strip_prefix(&name))
                .is_some_and(|rest| !rest.trim_start().starts_with(|c: char| c.is_alphanumeric() || "+(".contains(c)))
        };
        let line =
            self.file.text.lines().position(names_it).map_or(String::new(), |line| format!(", line {}", line + 1));
        Error::Input(format!("{}{line}, `{name}`: {message}", self.file.path.display()))
    }
}

impl File {
    /// Looks in `folder`, then along `CANTERA_DATA`, then among the built-in files.
    pub fn open(name: &str, folder: Option<&Path>) -> Result<Rc<Self>> {
        let data = std::env::var_os("CANTERA_DATA").unwrap_or_default();
        let folders =
            folder.into_iter().flat_map(|folder| [folder.to_owned()].into_iter().chain(std::env::split_paths(&data)));
        if let Some(path) = folders.map(|folder| folder.join(name)).find(|path| path.is_file()) {
            return Self::parse(input::read_text(&path)?, path.parent().map(Path::to_owned), path);
        }
        let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) else {
            let (tried, known) =
                (folder.unwrap_or(Path::new("")).join(name), BUILT_IN.map(|(name, _)| name).join(", "));
            return Err(Error::Input(format!(
                "cannot find the mechanism {}; put it there or on CANTERA_DATA, or name a built-in one ({known})",
                tried.display()
            )));
        };
        Self::parse((*text).to_owned(), None, PathBuf::from(name))
    }

    fn parse(text: String, folder: Option<PathBuf>, path: PathBuf) -> Result<Rc<Self>> {
        if text.lines().any(|line| line.to_uppercase().starts_with("ELEM") && !line.contains(':')) {
            let name = path.display();
            return Err(Error::Input(format!(
                "{name} is a Chemkin file; convert it with `ck2yaml --input={name} --thermo=… --transport=…`"
            )));
        }
        // A species called NO or N must stay a name.
        let options = serde_saphyr::options! { strict_booleans: true, budget: serde_saphyr::budget! { max_nodes: 4_000_000, max_events: 16_000_000 } };
        let root: Value = serde_saphyr::from_str_with_options(&text, options).reading(&path)?;
        let units = Units::SI.within(&root).reading(&path)?;
        Ok(Rc::new(Self { path, folder, text, root, units, imports: RefCell::default() }))
    }

    pub fn problem(&self, message: impl std::fmt::Display) -> Error {
        Error::Input(format!("{}: {message}", self.path.display()))
    }

    pub fn phases(&self) -> &[Value] {
        self.root["phases"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The phase of that name, or the first.
    pub fn phase(&self, name: Option<&str>) -> Result<&Value> {
        self.phases().iter().find(|phase| name.is_none_or(|name| phase["name"] == name)).ok_or_else(|| {
            let known: Vec<&str> = self.phases().iter().filter_map(|phase| phase["name"].as_str()).collect();
            self.problem(format!("no phase `{}` under `phases`; it has [{}]", name.unwrap_or("…"), known.join(", ")))
        })
    }

    /// The entries of `section` or `other.yaml/section`.
    pub fn section(self: &Rc<Self>, reference: &str) -> Result<Vec<Entry>> {
        let (file, section) = match reference.rsplit_once('/') {
            Some((name, section)) => (self.import(name)?, section),
            None => (self.clone(), reference),
        };
        let entries =
            file.root[section].as_array().ok_or_else(|| file.problem(format!("there is no list `{section}`")))?;
        Ok(entries.iter().map(|data| Entry { file: file.clone(), data: data.clone() }).collect())
    }

    fn import(&self, name: &str) -> Result<Rc<Self>> {
        if let Some(file) = self.imports.borrow().get(name) {
            return Ok(file.clone());
        }
        let file = Self::open(name, self.folder.as_deref())?;
        self.imports.borrow_mut().insert(name.to_owned(), file.clone());
        Ok(file)
    }
}

/// Where a phase's `species` or `reactions` come from: sections, each with its list of names or its rule.
pub(super) fn sources(phase: &Value, key: &str) -> Vec<(String, Value)> {
    let all = || Value::from("all");
    match &phase[key] {
        Value::Null => vec![(key.to_owned(), all())],
        Value::Array(names) if key == "species" && !names.iter().any(Value::is_object) => {
            vec![(key.to_owned(), phase[key].clone())]
        }
        Value::Array(items) => {
            let source = |item: &Value| match item.as_object().and_then(|item| item.iter().next()) {
                Some((section, chosen)) => (section.clone(), chosen.clone()),
                None => (item.as_str().unwrap_or_default().to_owned(), all()),
            };
            items.iter().map(source).collect()
        }
        rule => vec![(key.to_owned(), rule.clone())],
    }
}
