//! A run's folder: what lives where, and who may write there.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::AtPath;
use crate::{Error, Result};

pub(super) const INDEX: &str = "run.xdmf";
pub(super) const SURFACE_INDEX: &str = "surface.xdmf";
pub(super) const TEXT: &str = "D";
pub const SUMMARY: &str = "summary.json";
pub const TABLES: [&str; 4] = ["budgets.csv", "bodies.csv", "probes.csv", "drive.csv"];

/// The kinds of stored state. Each has a subfolder of numbered files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Series {
    /// Numbered in order.
    Saves,
    /// Numbered by step.
    Checkpoints,
    /// The state in which a run went wrong, numbered by step.
    Failure,
}

impl Series {
    pub(super) const ALL: [Self; 3] = [Self::Saves, Self::Checkpoints, Self::Failure];

    fn name(self) -> &'static str {
        match self {
            Self::Saves => "saves",
            Self::Checkpoints => "checkpoints",
            Self::Failure => "failure",
        }
    }

    /// One rank's file, relative to the run's folder.
    pub fn piece(self, number: u64, rank: usize, ranks: usize) -> String {
        let suffix = if ranks == 1 { String::new() } else { format!("-{rank}") };
        format!("{}/{number:06}{suffix}.h5", self.name())
    }

    /// The series' files, half-written ones included, in order of their numbers.
    pub(super) fn files(self, folder: &Path) -> Vec<(u64, PathBuf)> {
        let numbered = |path: PathBuf| {
            let name = path.file_name()?.to_str().filter(|name| name.contains(".h5"))?;
            Some((name.split(['-', '.']).next()?.parse().ok()?, path))
        };
        let mut files: Vec<_> = entries(&folder.join(self.name())).filter_map(numbered).collect();
        files.sort();
        files
    }

    /// Each state's number and first file, oldest first.
    pub fn list(self, folder: &Path) -> Vec<(u64, PathBuf)> {
        let is_first =
            |(number, path): &(u64, PathBuf)| [1, 2].iter().any(|&ranks| path.ends_with(self.piece(*number, 0, ranks)));
        self.files(folder).into_iter().filter(is_first).collect()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Every file of the kinds that a run writes.
pub(super) fn results(folder: &Path) -> Vec<PathBuf> {
    let named = TABLES
        .iter()
        .chain(&[INDEX, SURFACE_INDEX, SUMMARY])
        .map(|name| folder.join(name))
        .filter(|path| path.exists());
    let states = Series::ALL.into_iter().flat_map(|series| series.files(folder)).map(|(_, path)| path);
    let text = entries(&folder.join(TEXT)).filter(|path| path.extension().is_some_and(|extension| extension == "dat"));
    named.chain(states).chain(text).collect()
}

/// Makes the folder and keeps other runs out of it until the returned file is closed.
pub(super) fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).writing(folder)?;
    let path = folder.join(".lock");
    let file = File::create(&path).writing(&path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::Input(format!(
            "{} is in use by another run; wait for it, or choose another --out",
            folder.display()
        ))),
        // Some cluster file systems have no locks. There, only the check for results protects a folder.
        Err(TryLockError::Error(_)) | Ok(()) => Ok(file),
    }
}

/// A new subfolder for the results that a restart leaves behind.
pub(super) fn shelf(folder: &Path) -> PathBuf {
    (1..).map(|count| folder.join(format!("superseded_{count}"))).find(|path| !path.exists()).expect("endless")
}

/// Makes the folder that is to hold a file.
pub(super) fn make_room(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).writing(path)
}

/// Lets `write` fill a temporary file, which then replaces `path` at once. A failure leaves `path` as it was.
pub fn replace(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let partial = PathBuf::from(format!("{}.partial", path.display()));
    make_room(path)?;
    let commit = || File::open(&partial)?.sync_all().and_then(|()| fs::rename(&partial, path));
    write(&partial).and_then(|()| commit().writing(path)).inspect_err(|_| _ = fs::remove_file(&partial))
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).writing(path)?;
    replace(path, |partial| File::create(partial).and_then(|mut file| writeln!(file, "{text}")).writing(path))
}
