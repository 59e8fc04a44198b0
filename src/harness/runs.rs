//! Compares the folders of two runs: their grids, saves and histories.

use std::collections::BTreeMap;
use std::path::Path;

use super::difference::{Difference, largest};
use crate::Result;
use crate::error::AtPath;
use crate::output::{Stored, TABLES};

/// Per quantity, its worst absolute difference and its largest magnitude.
#[derive(Default)]
struct Tally(BTreeMap<String, (Difference, f64)>);

/// A vector's components share a scale, as do the parts of a force, so that one which is all round-off has one.
fn quantity(name: &str) -> String {
    let name = name.replace("pressure_force", "force").replace("viscous_force", "force").replace(" wall_mo", " mo");
    ["_x", "_y", "_z"].iter().find_map(|axis| name.strip_suffix(axis)).unwrap_or(&name).to_owned()
}

impl Tally {
    fn note(&mut self, name: &str, difference: Difference, magnitude: f64) {
        let entry = self.0.entry(quantity(name)).or_default();
        *entry = (entry.0.clone().worse(difference), entry.1.max(magnitude));
    }

    fn add(&mut self, name: &str, [a, b]: [&[f64]; 2], place: impl Fn(usize) -> String) {
        let difference = match a.len() == b.len() {
            true => Difference::between(b.iter().copied(), a, |_| 1.0, |index| format!("{name}, {}", place(index))),
            false => {
                Difference::total(format!("{name} has {} values in one run and {} in the other", a.len(), b.len()))
            }
        };
        self.note(name, difference, largest(a).max(largest(b)));
    }

    fn add_saves(&mut self, number: usize, [a, b]: [&Stored; 2]) -> Result<()> {
        for name in a.header.fields.iter().chain(b.header.fields.iter().filter(|name| !a.header.fields.contains(name)))
        {
            let read = |save: &Stored| match save.header.fields.contains(name) {
                true => save.field(name, save.region()),
                false => Ok(Vec::new()),
            };
            self.add(name, [&read(a)?, &read(b)?], |index| {
                format!("save {number}, cell {:?}", a.region().cell_at(index))
            });
        }
        Ok(())
    }
}

/// A history's columns; none if the run has no such file.
fn columns(path: &Path) -> Result<BTreeMap<String, Vec<f64>>> {
    let mut columns: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    if path.exists() {
        for row in csv::Reader::from_path(path).reading(path)?.deserialize::<BTreeMap<String, f64>>() {
            row.reading(path)?.into_iter().for_each(|(name, value)| columns.entry(name).or_default().push(value));
        }
    }
    Ok(columns)
}

/// Each quantity's worst difference, as a share of its largest magnitude in either run.
pub fn compare(folders: [&Path; 2]) -> Result<BTreeMap<String, Difference>> {
    let ([a, b], mut tally) = ([Stored::saves(folders[0])?, Stored::saves(folders[1])?], Tally::default());
    let [times_a, times_b] = [&a, &b].map(|saves| Vec::from_iter(saves.iter().map(|save| save.header.clock.time)));
    tally.add("time of saves", [&times_a, &times_b], |index| format!("save {index}"));
    for (axis, name) in ["faces_x", "faces_y", "faces_z"].into_iter().enumerate() {
        tally.add(name, [&a[0].faces(axis)?, &b[0].faces(axis)?], |index| format!("face {index}"));
    }
    a.iter().zip(&b).enumerate().try_for_each(|(number, (a, b))| tally.add_saves(number, [a, b]))?;
    for table in TABLES {
        let [a, b] = [columns(&folders[0].join(table))?, columns(&folders[1].join(table))?];
        for name in a.keys().chain(b.keys()) {
            let values = [&a, &b].map(|columns| columns.get(name).map_or(&[][..], Vec::as_slice));
            tally.add(&format!("{table} {name}"), values, |index| format!("row {}", index + 1));
        }
    }
    let relative = |(name, (difference, magnitude)): (String, (Difference, f64))| {
        let error = if difference.error.is_normal() { difference.error / magnitude } else { difference.error };
        (name, Difference { error, ..difference })
    };
    Ok(tally.0.into_iter().map(relative).collect())
}
