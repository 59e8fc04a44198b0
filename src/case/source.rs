//! Where a case's flat dictionary comes from: a JSON file, or a script that prints one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::{Value, json};

use super::keys;
use crate::error::AtPath;
use crate::{Error, Result, input};

/// A case as it was written, before any check.
#[derive(Clone, Debug)]
pub struct CaseSource {
    /// The file, which messages name and to which the case's paths are relative.
    pub path: PathBuf,
    pub(super) entries: Vec<(String, Value)>,
    /// These replace entries; a null removes one.
    pub(super) overrides: Vec<(String, Value)>,
}

/// What MFC tells a `case.py` about the run.
#[derive(Clone, Debug, Default)]
pub struct ScriptOptions {
    pub arguments: Vec<String>,
    pub ranks: Option<usize>,
    pub gpu: bool,
}

/// Keeps repeated keys, which a map would silently drop.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one flat JSON object of parameters")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl CaseSource {
    /// Reads a `.json` file, or runs a `.py` file as MFC does: in its folder, with `--mfc` and then its arguments.
    pub fn read(path: &Path, script: &ScriptOptions) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::Input(format!("{} is a folder; name the case.json or case.py in it", path.display())));
        }
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py")) {
            return Self::parse(&run_script(path, script)?, path)
                .map_err(|error| Error::Input(format!("{error}; the script must print one JSON object")));
        }
        if !script.arguments.is_empty() {
            return Err(Error::Input(format!(
                "{}: arguments after `--` are for a case.py; use --set with a JSON case",
                path.display()
            )));
        }
        Self::parse(&input::read_text(path)?, path)
    }

    /// A case from JSON text, as if it were the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let entries =
            reader.deserialize_map(Entries).and_then(|entries| reader.end().map(|()| entries)).reading(path)?;
        Ok(Self { path: path.to_owned(), entries, overrides: Vec::new() })
    }

    /// Sets a parameter, by MFC's key or as in `patch_icpp.1.pres`. A null removes it.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.overrides.push((keys::from_dotted(key.trim()), value.into()));
        self
    }

    /// Applies `KEY=VALUE`. An empty value removes the parameter.
    pub fn assign(&mut self, assignment: &str) -> Result<&mut Self> {
        let (key, text) = assignment
            .split_once('=')
            .ok_or_else(|| Error::Input(format!("--set {assignment}: write it as KEY=VALUE")))?;
        let value = if text.trim().is_empty() {
            Value::Null
        } else {
            serde_json::from_str(text).unwrap_or_else(|_| text.into())
        };
        Ok(self.set(key, value))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// The file's stem, or its folder's name if that stem is just `case`.
    pub fn name(&self) -> String {
        let folder = self.folder().canonicalize().unwrap_or_default();
        let name = self.path.file_stem().filter(|stem| *stem != "case").or(folder.file_name());
        name.map_or("case".into(), |name| name.to_string_lossy().into_owned())
    }
}

fn run_script(path: &Path, script: &ScriptOptions) -> Result<String> {
    let file = path.canonicalize().reading(path)?;
    let ranks = script.ranks.unwrap_or(1);
    let settings = json!({"command": "run", "input": file, "nodes": 1, "tasks_per_node": ranks, "mpi": ranks > 1, "gpu": script.gpu, "case_optimization": true});
    let mut python = Command::new("python3");
    python
        .arg(&file)
        .arg("--mfc")
        .arg(settings.to_string())
        .args(&script.arguments)
        .current_dir(file.parent().unwrap_or(&file));
    let output = python.output().map_err(|error| format!("cannot run python3: {error}")).reading(path)?;
    let (printed, complaints) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if !output.status.success() {
        return Err(Error::Input(format!("{} failed ({}):\n{}", path.display(), output.status, complaints.trim_end())));
    }
    eprint!("{complaints}");
    Ok(printed.into_owned())
}
