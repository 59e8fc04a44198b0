//! The files that grow by rows as a run goes on. A restart cuts them back to where its state was stored.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::folder::{self, TEXT};
use super::header::HistoryMarks;
use super::tables;
use super::text::{self, ProbeText};
use crate::Result;
use crate::case::Case;
use crate::error::AtPath;
use crate::solver::{BodyLoad, Clock, Drive, Memory, Reading};

pub(super) struct Histories {
    folder: PathBuf,
    /// The length at which each file is taken up.
    kept: BTreeMap<String, u64>,
    files: BTreeMap<String, BufWriter<File>>,
    /// Present if MFC's text files are wanted too.
    text: Option<ProbeText>,
}

impl Histories {
    pub fn new(folder: &Path, text: bool, marks: HistoryMarks) -> Self {
        let text = text.then_some(ProbeText { velocities: marks.probe_velocities });
        Self { folder: folder.to_owned(), kept: marks.bytes, files: BTreeMap::new(), text }
    }

    fn append(&mut self, name: &str, columns: impl FnOnce() -> Vec<String>, row: &str) -> Result<()> {
        if !self.files.contains_key(name) {
            let path = self.folder.join(name);
            folder::make_room(&path)?;
            let mut file = File::options().create(true).write(true).truncate(false).open(&path).writing(&path)?;
            let columns = columns();
            if file.seek(SeekFrom::End(0)).writing(&path)? == 0 && !columns.is_empty() {
                let mut table = csv::Writer::from_writer(&file);
                table.write_record(columns).and_then(|()| Ok(table.flush()?)).writing(&path)?;
            }
            self.files.insert(name.to_owned(), BufWriter::new(file));
        }
        let file = self.files.get_mut(name).expect("opened above");
        writeln!(file, "{row}").or_else(|error| Err(error).writing(&self.folder.join(name)))
    }

    /// A row about the body or probe with some index.
    fn append_numbered(
        &mut self,
        name: &str,
        (subject, index): (&str, usize),
        time: f64,
        columns: impl FnOnce() -> Vec<String>,
        values: &[f64],
    ) -> Result<()> {
        let columns = || [vec!["time".to_owned(), subject.to_owned()], columns()].concat();
        self.append(name, columns, &format!("{time:?},{},{}", index + 1, joined(values)))
    }

    pub fn add_budget(&mut self, case: &Case, row: &[f64]) -> Result<()> {
        self.append("budgets.csv", || tables::budget_columns(case), &joined(row))
    }

    pub fn add_drive(&mut self, clock: Clock, drive: &Drive) -> Result<()> {
        self.append("drive.csv", tables::drive_columns, &joined(&tables::drive_row(clock.time - clock.dt, drive)))
    }

    pub fn add_loads(&mut self, case: &Case, time: f64, memory: &Memory, loads: &[BodyLoad]) -> Result<()> {
        for (body, load) in loads.iter().enumerate() {
            let pose = memory.pose(case, body);
            let row = tables::body_row(case, &pose, load);
            self.append_numbered("bodies.csv", ("body", body), time, || tables::body_columns(case), &row)?;
            for (name, row) in
                self.text.as_ref().map(|_| text::body_rows(body, time, &pose, load)).into_iter().flatten()
            {
                self.append(&format!("{TEXT}/{name}"), Vec::new, &row)?;
            }
        }
        Ok(())
    }

    pub fn add_readings(&mut self, time: f64, readings: &[Reading]) -> Result<()> {
        readings.iter().enumerate().try_for_each(|(probe, reading)| {
            self.append_numbered(
                "probes.csv",
                ("probe", probe),
                time,
                tables::probe_columns,
                &tables::probe_row(reading),
            )
        })
    }

    /// MFC's probe files get the readings from before a step, and the clock from after it.
    pub fn add_probe_text(&mut self, case: &Case, clock: Clock, readings: &[Reading]) -> Result<()> {
        let rows = self.text.as_mut().map_or(Vec::new(), |text| text.rows(case, clock, readings));
        rows.iter().enumerate().try_for_each(|(probe, row)| {
            let columns =
                row.iter().enumerate().map(|(column, x)| text::fixed(*x, 24, if column == 0 { 6 } else { 8 }));
            self.append(&text::probe_name(probe), Vec::new, &columns.collect::<String>())
        })
    }

    /// Writes out what is buffered, and says how far each file has come.
    pub fn mark(&mut self) -> Result<HistoryMarks> {
        for (name, file) in &mut self.files {
            self.kept.insert(name.clone(), file.stream_position().writing(&self.folder.join(name))?);
        }
        let probe_velocities = self.text.as_ref().map_or(Vec::new(), |text| text.velocities.clone());
        Ok(HistoryMarks { bytes: self.kept.clone(), probe_velocities })
    }
}

/// Each value in the shortest form that reads back exactly.
fn joined(values: &[f64]) -> String {
    values.iter().map(|value| format!("{value:?}")).collect::<Vec<_>>().join(",")
}
