//! A suite: one folder for each case, with `case.json`, `meta.json` and `golden.txt.xz`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::AtPath;
use crate::{Error, Result, input};

pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize)]
pub struct Meta {
    pub label: String,
    #[serde(default = "one")]
    pub ranks: usize,
    pub tolerance: f64,
    #[serde(default)]
    pub features: Vec<String>,
    /// Present in fluxwall's own goldens, and absent in MFC's.
    pub format_version: Option<u32>,
}

fn one() -> usize {
    1
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: String,
    pub folder: PathBuf,
    pub meta: Meta,
}

impl Entry {
    fn read(folder: PathBuf) -> Result<Self> {
        let path = folder.join("meta.json");
        let meta: Meta = serde_json::from_str(&input::read_text(&path)?).reading(&path)?;
        let problem = match meta {
            _ if meta.format_version > Some(FORMAT_VERSION) => "`format_version` is one that a newer fluxwall reads",
            _ if !(0.0..1.0).contains(&meta.tolerance) => "`tolerance` must be from 0 to below 1",
            _ if !(1..=64).contains(&meta.ranks) => "`ranks` must be from 1 to 64",
            _ => return Ok(Self { id: folder.file_name().unwrap_or_default().to_string_lossy().into(), folder, meta }),
        };
        Err(problem).reading(&path)
    }

    pub fn is_from_mfc(&self) -> bool {
        self.meta.format_version.is_none()
    }

    /// Whether some text is the id, a feature or a part of the label. Letter case does not count.
    fn matches(&self, text: &str) -> bool {
        let mut names = self.meta.features.iter().chain([&self.id]);
        names.any(|name| name.eq_ignore_ascii_case(text))
            || self.meta.label.to_lowercase().contains(&text.to_lowercase())
    }
}

/// The cases that match any of some texts, or all if there are none, in order of their ids.
pub fn select(suite: &Path, only: &[String]) -> Result<Vec<Entry>> {
    let folders =
        std::fs::read_dir(suite).map_err(|error| format!("{error}; name a suite with --suite")).reading(suite)?;
    let mut folders: Vec<PathBuf> = folders.flatten().map(|entry| entry.path()).collect();
    folders.retain(|folder| ["case.json", "meta.json"].iter().any(|name| folder.join(name).exists()));
    folders.sort();
    let mut entries: Vec<Entry> = folders.into_iter().map(Entry::read).collect::<Result<_>>()?;
    if let Some(text) = only.iter().find(|text| !entries.iter().any(|entry| entry.matches(text))) {
        return Err(Error::Input(format!("{}: no id, label or feature matches `{text}`", suite.display())));
    }
    entries.retain(|entry| only.is_empty() || only.iter().any(|text| entry.matches(text)));
    if entries.is_empty() {
        return Err(Error::Input(format!("{}: no folder in it holds a case.json", suite.display())));
    }
    Ok(entries)
}
