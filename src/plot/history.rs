//! A column of the histories against time: a curve for each run, and for each body or probe.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::lines::{Line, LinePlot};
use super::{run_name, span};
use crate::error::AtPath;
use crate::output::{TABLES, tables};
use crate::{Error, Result};

/// Each column of a run's tables, as `table.column`, with its file and its place.
fn columns(folder: &Path) -> Result<Vec<(String, PathBuf, usize)>> {
    let mut found = Vec::new();
    for (table, path) in TABLES
        .iter()
        .map(|table| (table.trim_end_matches(".csv"), folder.join(table)))
        .filter(|(_, path)| path.exists())
    {
        let names = csv::Reader::from_path(&path).and_then(|mut table| table.headers().cloned()).reading(&path)?;
        let plotted = names.iter().enumerate().filter(|(_, name)| !["time", "body", "probe"].contains(name));
        found.extend(plotted.map(|(place, name)| (format!("{table}.{name}"), path.clone(), place)));
    }
    Ok(found)
}

fn lines(folder: &Path, column: &str, prefix: &str) -> Result<Vec<Line>> {
    let all = columns(folder)?;
    let is_meant = |name: &str| name == column || name.split_once('.').is_some_and(|(_, short)| short == column);
    let meant: Vec<_> = all.iter().filter(|(name, ..)| is_meant(name)).collect();
    let [(_, path, place)] = meant[..] else {
        let choices: Vec<&str> =
            all.iter().map(|(name, ..)| name.as_str()).filter(|name| meant.is_empty() || is_meant(name)).collect();
        let (folder, choices) = (folder.display(), choices.join(" "));
        return Err(Error::Input(format!("{folder}: `{column}` does not name one history; choose among: {choices}")));
    };
    // A run that is still going may end in half a row.
    let mut table = csv::ReaderBuilder::new().flexible(true).from_path(path).reading(path)?;
    let names = table.headers().reading(path)?.clone();
    let (owner, mut curves) =
        (names.get(1).filter(|name| ["body", "probe"].contains(name)), BTreeMap::<u64, Vec<_>>::new());
    for row in table.deserialize::<Vec<f64>>().flatten().filter(|row| row.len() == names.len()) {
        curves.entry(owner.map_or(0, |_| row[1] as u64)).or_default().push((row[0], row[*place]));
    }
    let owner = owner.filter(|_| curves.len() > 1);
    let name =
        |number: u64| owner.map_or(prefix.to_owned(), |owner| format!("{prefix} {owner} {number}").trim().to_owned());
    Ok(curves.into_iter().map(|(number, points)| Line { name: name(number), points }).collect())
}

pub(super) fn plot(runs: &[PathBuf], column: &str, range: Option<[f64; 2]>) -> Result<LinePlot> {
    let of_run =
        |folder: &PathBuf| lines(folder, column, &if runs.len() > 1 { run_name(folder) } else { String::new() });
    let lines: Vec<Line> = runs.iter().map(of_run).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let short = column.rsplit('.').next().unwrap_or(column);
    let dims = crate::output::Stored::saves(&runs[0]).map_or(3, |saves| saves[0].extensive_dims());
    Ok(LinePlot {
        title: if let [only] = runs { format!("{}: {short}", run_name(only)) } else { short.to_owned() },
        labels: ["time (s)".to_owned(), format!("{short} ({})", tables::units(short, dims))],
        range: range.unwrap_or_else(|| span(lines.iter().flat_map(|line| &line.points).map(|point| point.1))),
        lines,
    })
}
