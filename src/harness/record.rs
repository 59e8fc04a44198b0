//! Results kept for comparison on another machine: a folder for each backend, with a file for each case.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::suite::FORMAT_VERSION;
use crate::backend::{Device, DeviceOptions};
use crate::error::AtPath;
use crate::{Error, Result, input, output};

const ABOUT: &str = "record.json";

#[derive(Serialize, Deserialize)]
pub struct Record {
    format_version: u32,
    version: String,
    commit: String,
    pub backend: String,
    /// With its driver.
    device: String,
    pub strict: bool,
    #[serde(skip)]
    folder: PathBuf,
}

impl Record {
    pub fn create(parent: &Path, options: &DeviceOptions) -> Result<Self> {
        let record = Self {
            format_version: FORMAT_VERSION,
            version: crate::VERSION.to_owned(),
            commit: crate::COMMIT.to_owned(),
            backend: options.backend.to_string(),
            device: Device::open(options)?.description().to_owned(),
            strict: options.strict,
            folder: parent.join(options.backend.to_string()),
        };
        if record.folder.join(ABOUT).exists() {
            return Err(Error::Input(format!("{} holds saved results; remove it first", record.folder.display())));
        }
        output::write_json(&record.folder.join(ABOUT), &record).map(|()| record)
    }

    /// All the records in a folder.
    pub fn read_all(parent: &Path) -> Result<Vec<Self>> {
        let mut folders: Vec<PathBuf> =
            std::fs::read_dir(parent).reading(parent)?.flatten().map(|e| e.path()).collect();
        folders.retain(|folder| folder.join(ABOUT).exists());
        folders.sort();
        if folders.is_empty() {
            return Err(Error::Input(format!("{} holds nothing that `test --save` wrote", parent.display())));
        }
        let read = |folder: PathBuf| {
            let path = folder.join(ABOUT);
            Ok(Self { folder, ..serde_json::from_str(&input::read_text(&path)?).reading(&path)? })
        };
        folders.into_iter().map(read).collect()
    }

    pub fn file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.txt.xz"))
    }

    pub fn describe(&self) -> String {
        format!("saved {}: {}, fluxwall {} {}", self.backend, self.device, self.version, self.commit)
    }
}
