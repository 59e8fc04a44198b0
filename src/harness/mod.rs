//! Checks cases against golden files, and backends, rank counts and restarts against each other.

mod deviations;
mod difference;
pub mod golden;
mod record;
pub mod report;
mod results;
pub mod runs;
pub mod suite;

use std::sync::Arc;
use std::time::Instant;

pub use deviations::DEVIATIONS;
pub use difference::Difference;
use difference::{Scale, as_reference, measure};
pub use record::Record;
use results::{Manner, Results};
use serde::Serialize;
use suite::Entry;

use crate::backend::DeviceOptions;
use crate::case::{Case, CaseSource};
use crate::{Error, Result};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// Past the tolerance by no more than a change in an input's last bit causes.
    RoundOff,
    KnownDeviation,
    Unsupported,
    Failed,
}

/// One comparison, such as a backend with the golden.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: String,
    #[serde(flatten)]
    pub difference: Difference,
    pub tolerance: f64,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub id: String,
    pub label: String,
    pub verdict: Verdict,
    /// Why it did not simply pass, or what became of its golden.
    pub notes: Vec<String>,
    pub checks: Vec<Check>,
    pub seconds: f64,
}

#[derive(Default)]
pub struct Harness {
    pub backends: Vec<DeviceOptions>,
    /// Rank counts that must give the same bits.
    pub ranks: Vec<usize>,
    /// Check a restart in every case, not only in those with the feature `restart`.
    pub restart: bool,
    /// Rewrite the goldens from the first backend.
    pub generate: bool,
    /// One for each backend, or none.
    pub save: Vec<Record>,
    pub against: Vec<Record>,
}

struct Trial<'a> {
    harness: &'a Harness,
    entry: &'a Entry,
    notes: Vec<String>,
    checks: Vec<Check>,
}

impl Harness {
    pub fn test(&self, entry: &Entry) -> Outcome {
        let (began, mut trial) =
            (Instant::now(), Trial { harness: self, entry, notes: Vec::new(), checks: Vec::new() });
        let verdict = match trial.run().inspect_err(|error| trial.notes.push(error.to_string())) {
            Ok(()) => trial.checks.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Passed),
            Err(Error::Unsupported { .. }) => Verdict::Unsupported,
            Err(_) => Verdict::Failed,
        };
        let (id, label, seconds) = (entry.id.clone(), entry.meta.label.clone(), began.elapsed().as_secs_f64());
        Outcome { id, label, verdict, notes: trial.notes, checks: trial.checks, seconds }
    }
}

impl Trial<'_> {
    fn run(&mut self) -> Result<()> {
        let Self { harness, entry, .. } = *self;
        let case = Arc::new(Case::new(&CaseSource::read(&entry.folder.join("case.json"), &Default::default())?)?);
        let usual = Manner { ranks: entry.meta.ranks, restarts: false };
        let mut first: Option<Results> = None;
        for (index, device) in harness.backends.iter().enumerate() {
            let (results, backend) = (results::gather(&case, device, usual)?, device.backend);
            if harness.generate && index == 0 {
                self.generate(&results)?;
            }
            self.check_golden(&case, &backend.to_string(), &results)?;
            self.check_manners(&case, device, usual, &results)?;
            if let Some(first) = &first {
                let name = format!("{backend} vs {}", harness.backends[0].backend);
                self.check_peer(name, &results, as_reference(first), device.strict);
            }
            for record in &harness.against {
                let name = format!("{backend} vs saved {}", record.backend);
                self.check_peer(name, &results, golden::read(&record.file(&entry.id))?, device.strict && record.strict);
            }
            if let Some(record) = harness.save.get(index) {
                golden::write(&record.file(&entry.id), results.iter().map(|(name, line)| (name, &line.values)))?;
            }
            first.get_or_insert(results);
        }
        Ok(())
    }

    fn golden_path(&self) -> std::path::PathBuf {
        self.entry.folder.join("golden.txt.xz")
    }

    fn generate(&mut self, results: &Results) -> Result<()> {
        if self.entry.is_from_mfc() {
            let (path, version) = (self.entry.folder.display(), suite::FORMAT_VERSION);
            return Err(Error::Input(format!(
                "{path} holds one of MFC's goldens; to replace it, add \"format_version\": {version} to its meta.json"
            )));
        }
        let moved = golden::read(&self.golden_path()).ok().map(|old| measure(results, &old, Scale::Quantity));
        match moved {
            Some(Difference { error: 0.0, .. }) => return Ok(()),
            Some(Difference { error, place }) => self.notes.push(format!("golden moved by {error:.1e} at {place}")),
            None => self.notes.push("golden written".to_owned()),
        }
        golden::write(&self.golden_path(), results.iter().map(|(name, line)| (name, &line.values)))
    }

    fn add(&mut self, name: String, difference: Difference, tolerance: f64, if_within: Verdict) {
        let verdict = if difference.error <= tolerance { if_within } else { Verdict::Failed };
        if verdict == Verdict::Failed {
            let Difference { error, place } = &difference;
            self.notes.push(format!("{name}: {place}; error {error:.2e}, tolerance {tolerance:.0e}"));
        }
        self.checks.push(Check { name, difference, tolerance, verdict });
    }

    fn deviation(&self) -> Option<(&'static deviations::Deviation, f64)> {
        deviations::find(&self.entry.id).filter(|_| self.entry.is_from_mfc())
    }

    fn check_golden(&mut self, case: &Case, backend: &str, results: &Results) -> Result<()> {
        let (meta, mut reference) = (&self.entry.meta, golden::read(&self.golden_path())?);
        if self.entry.is_from_mfc() && meta.ranks > 1 {
            golden::join_ranks(&mut reference, meta.ranks, case.grid.region());
        }
        let scale = if self.entry.is_from_mfc() { Scale::PrintedValue } else { Scale::Quantity };
        let (name, difference) = (format!("{backend} vs golden"), measure(results, &reference, scale));
        match self.deviation().filter(|_| difference.error > meta.tolerance) {
            Some((deviation, bound)) => {
                self.notes
                    .push(format!("{name}: {:.1e}, bounded by {bound:.0e}: {}", difference.error, deviation.flaw));
                let verdict = if deviation.test.is_some() { Verdict::KnownDeviation } else { Verdict::RoundOff };
                self.add(name, difference, bound, verdict);
            }
            None => self.add(name, difference, meta.tolerance, Verdict::Passed),
        }
        Ok(())
    }

    /// Backends agree to the case's tolerance, and exactly if both are strict. A flaw of MFC's excuses nothing here.
    fn check_peer(&mut self, name: String, results: &Results, mut reference: golden::Golden, is_strict: bool) {
        if is_strict {
            return self.add(name, measure(results, &reference, Scale::Quantity), 0.0, Verdict::Passed);
        }
        let scale = if self.entry.is_from_mfc() { Scale::Value } else { Scale::Quantity };
        reference.retain(|name, _| scale == Scale::Quantity || name.starts_with("D/"));
        let (difference, tolerance) = (measure(results, &reference, scale), self.entry.meta.tolerance);
        match self.deviation().filter(|(deviation, _)| deviation.test.is_none() && difference.error > tolerance) {
            Some((_, bound)) => self.add(name, difference, bound, Verdict::RoundOff),
            None => self.add(name, difference, tolerance, Verdict::Passed),
        }
    }

    fn check_manners(
        &mut self,
        case: &Arc<Case>,
        device: &DeviceOptions,
        usual: Manner,
        results: &Results,
    ) -> Result<()> {
        let restarts = self.harness.restart || self.entry.meta.features.iter().any(|feature| feature == "restart");
        let on_ranks = self.harness.ranks.iter().map(|&ranks| (format!("on {ranks} ranks"), Manner { ranks, ..usual }));
        for (name, manner) in on_ranks.chain(restarts.then(|| ("restarted".to_owned(), Manner { restarts, ..usual }))) {
            let name = format!("{} {name}", device.backend);
            match results::gather(case, device, manner) {
                Err(Error::Input(reason)) if manner.ranks > usual.ranks => {
                    self.notes.push(format!("{name}: skipped: {reason}"))
                }
                other => {
                    self.add(name, measure(&other?, &as_reference(results), Scale::Quantity), 0.0, Verdict::Passed)
                }
            }
        }
        Ok(())
    }
}
