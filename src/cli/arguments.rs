//! Arguments that several commands share.

use std::path::Path;
use std::time::Duration;

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::case::ScriptOptions;
use fluxwall::parallel::Ranks;
use fluxwall::{CaseSource, Error, Result};

#[derive(clap::Args)]
pub struct CaseChanges {
    /// Set a parameter, as in `m=399` or `patch_icpp.1.pres=2e5`. An empty value removes it.
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Arguments for a case.py.
    #[arg(last = true, value_name = "ARGS")]
    pub script: Vec<String>,
}

impl CaseChanges {
    pub fn read(&self, path: &Path, backend: BackendChoice, ranks: &Ranks) -> Result<CaseSource> {
        let script =
            ScriptOptions { arguments: self.script.clone(), ranks: Some(ranks.count()), gpu: backend.is_gpu() };
        self.apply(CaseSource::read(path, &script)?)
    }

    pub fn apply(&self, mut source: CaseSource) -> Result<CaseSource> {
        self.set.iter().try_for_each(|assignment| source.assign(assignment).map(drop)).map(|()| source)
    }
}

#[derive(clap::Args)]
pub struct Execution {
    /// CPU threads; by default one for each core that the process may use.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// Use IEEE division, square root and subnormal numbers, so that every backend gives the same bits.
    #[arg(long)]
    pub strict: bool,
    /// Check every computed index against its array's bounds. It is slow.
    #[arg(long)]
    pub checked: bool,
}

impl Execution {
    /// Starts the threads. This one is the first of them.
    pub fn start_threads(&self, ranks: &Ranks) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(ranks.cores(), usize::from))
            .use_current_thread();
        pool.build_global().map_err(|error| Error::Run(format!("cannot start threads: {error}; lower --threads")))
    }

    pub fn device(&self, backend: BackendChoice) -> DeviceOptions {
        DeviceOptions { backend, strict: self.strict, checked: self.checked, ..DeviceOptions::default() }
    }
}

/// Seconds, a number with `s`, `m`, `h` or `d`, or `hours:minutes:seconds`.
pub fn duration(text: &str) -> std::result::Result<Duration, String> {
    let (text, number) = (text.trim(), |part: &str| part.trim().parse::<f64>().ok().filter(|number| *number >= 0.0));
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let seconds = match text.split(':').collect::<Vec<_>>()[..] {
        [hours, minutes, seconds] => {
            [hours, minutes, seconds].into_iter().try_fold(0.0, |sum, part| Some(60.0 * sum + number(part)?))
        }
        _ => units.into_iter().find_map(|(unit, size)| Some(number(text.strip_suffix(unit)?)? * size)).or(number(text)),
    };
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("write it as 90, 30m, 12h or 11:45:00".into())
}

pub fn tolerance(text: &str) -> std::result::Result<f64, String> {
    text.parse().ok().filter(|value| (0.0..f64::INFINITY).contains(value)).ok_or("it takes a number from 0".into())
}
