//! Finds the state to continue from, and takes a run's folder back to that moment.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder::{self, Series, TEXT};
use super::header::Header;
use super::load::Stored;
use crate::case::Case;
use crate::error::AtPath;
use crate::solver::{Simulation, state_names, statistics_names};
use crate::{Error, Result};

/// The fields that a case takes from a state. Statistics that have not begun need none.
fn needed(case: &Case, header: &Header) -> Vec<String> {
    let (mut names, has_begun) = (state_names(case), case.output.statistics_start < Some(header.clock.time));
    names.truncate(names.len() - if has_begun { 0 } else { statistics_names(case).len() });
    names
}

/// The states that a restart may use, newest first. With a `label` other than zero, only the save that bears it.
fn candidates(folder: &Path, label: u64, case: &Case, skipped: &mut Vec<Error>) -> Vec<Stored> {
    let mut found = Vec::new();
    for series in [Series::Checkpoints, Series::Saves] {
        let is_whole = |header: &Header| {
            !header.single_precision && needed(case, header).iter().all(|n| header.fields.contains(n))
        };
        let entries = series.list(folder);
        let opened = entries.iter().rev().map(|entry| Stored::open(folder, series, entry));
        let readable = opened.filter_map(|stored| stored.map_err(|error| skipped.push(error)).ok());
        found.extend(readable.filter(|stored| label == 0 || stored.header.label == Some(label)).filter(|stored| {
            // A state that lacks fields because the case has changed must be refused, not passed over.
            series == Series::Checkpoints || is_whole(&stored.header) || stored.header.saves == 1
        }));
    }
    found.sort_by_key(|stored| std::cmp::Reverse(stored.header.clock.step));
    found
}

/// Puts the newest sound state in the folder into the simulation, and tells `warn` of each damaged one it passes.
///
/// The result is `None` if the folder holds no state past the initial one.
pub(super) fn resume(folder: &Path, simulation: &mut Simulation, warn: &dyn Fn(String)) -> Result<Option<Stored>> {
    let (case, ranks, mut skipped) = (simulation.case().clone(), simulation.ranks().clone(), Vec::new());
    let label = case.schedule.first_save();
    let candidates = candidates(folder, label, &case, &mut skipped);
    let mut has_damage = !skipped.is_empty();
    skipped.into_iter().for_each(|error| warn(format!("{error}; passing over it")));
    for stored in candidates {
        let conflicts = stored.header.conflicts(&case);
        if !conflicts.is_empty() {
            let (path, conflicts) = (stored.pieces[0].display(), conflicts.join(", and "));
            return Err(Error::Input(format!("cannot continue from {path}: {conflicts}; undo that, or start afresh")));
        }
        if stored.header.clock.step == 0 {
            break;
        }
        let state: Result<Vec<_>> =
            needed(&case, &stored.header).iter().map(|name| stored.field(name, simulation.block().region)).collect();
        let coverages = stored.coverages(case.adsorbed(), simulation.block().region);
        match ranks.all_or_none(state.and_then(|state| Ok((state, coverages?)))) {
            Ok((state, coverages)) => {
                simulation.resume(stored.header.clock, &stored.header.memory, &state, &coverages)?;
                return Ok(Some(stored));
            }
            Err(error) => warn(format!("{error}; passing over it")),
        }
        has_damage = true;
    }
    let folder = folder.display();
    match label {
        0 if has_damage => {
            Err(Error::Input(format!("{folder} has no sound state left; use --overwrite to start afresh")))
        }
        0 => Ok(None),
        _ => Err(Error::Input(format!(
            "{}: `t_step_start` or `n_start` asks for save {label}, but {folder} has no whole double-precision state \
             of that number; name the earlier run with --out, or set it to 0",
            case.path.display()
        ))),
    }
}

/// The number in the name of a text save's file.
fn text_label(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.rsplit(['.', '_']).next()?.parse().ok()
}

/// Moves what was written after a state to a new subfolder, so that the run's own files stay one series.
pub(super) fn rewind(folder: &Path, header: Option<&Header>) -> Result<()> {
    let shelf = folder::shelf(folder);
    let shelved = |path: &Path| {
        let target = shelf.join(path.strip_prefix(folder).expect("a result lies in its folder"));
        folder::make_room(&target).map(|()| target)
    };
    let Some(header) = header else {
        return folder::results(folder).iter().try_for_each(|path| fs::rename(path, shelved(path)?).writing(path));
    };
    let later = |series: Series, first: u64| {
        series.files(folder).into_iter().filter(move |(number, _)| *number >= first).map(|(_, path)| path)
    };
    let mut stale: Vec<PathBuf> = later(Series::Saves, header.saves).chain(later(Series::Failure, 0)).collect();
    stale.extend(later(Series::Checkpoints, header.clock.step + 1));
    for path in folder::results(folder) {
        let is_text = path.parent().is_some_and(|parent| parent.ends_with(TEXT));
        let kept = header.histories.bytes.iter().find(|(name, _)| path.ends_with(name)).map(|(_, &kept)| kept);
        match (text_label(&path), kept) {
            (_, Some(kept)) if fs::metadata(&path).reading(&path)?.len() > kept => {
                fs::copy(&path, shelved(&path)?).writing(&shelf)?;
                fs::File::options().write(true).open(&path).and_then(|file| file.set_len(kept)).writing(&path)?;
            }
            (Some(label), _) if is_text && header.label.is_some_and(|own| label > own) => stale.push(path),
            (None, None) if is_text || path.extension().is_some_and(|extension| extension == "csv") => stale.push(path),
            _ => {}
        }
    }
    stale.iter().try_for_each(|path| fs::rename(path, shelved(path)?).writing(path))
}
