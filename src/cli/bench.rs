use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::bench::{self, Peak, Timing, matrix};
use fluxwall::parallel::Ranks;
use fluxwall::{CaseSource, Device, Error, Result};

use super::Exit;
use super::arguments::{CaseChanges, Execution, duration};

/// Generous room for a cell of the matrix's largest grids.
const BYTES_PER_CELL: usize = 400;

#[derive(clap::Args)]
pub struct Arguments {
    /// Without any, a matrix of schemes, physics and grids.
    cases: Vec<PathBuf>,
    /// Time only the cases with these names.
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    /// The longest that a case is stepped.
    #[arg(long, value_name = "T", value_parser = duration, default_value = "2s")]
    time: Duration,
    /// Another build's executable, to time in turns with this one.
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    baseline: Option<PathBuf>,
    /// Turns that each build gets.
    #[arg(long, value_name = "N", default_value_t = 5, requires = "baseline", value_parser = clap::value_parser!(u8).range(1..))]
    repeats: u8,
    /// Time each kernel too, which slows small cases.
    #[arg(long, conflicts_with_all = ["json", "baseline"])]
    profile: bool,
    /// Print the timings as JSON.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    changes: CaseChanges,
}

impl Arguments {
    fn sources(&self, device: &Device, ranks: &Ranks) -> Result<Vec<CaseSource>> {
        let built_in =
            || matrix::cases(device.name() != "cpu", device.free_bytes().unwrap_or(1 << 32) / BYTES_PER_CELL);
        let mut sources: Vec<CaseSource> = match self.cases.is_empty() {
            true => built_in().into_iter().map(|source| self.changes.apply(source)).collect::<Result<_>>()?,
            false => {
                self.cases.iter().map(|path| self.changes.read(path, self.backend, ranks)).collect::<Result<_>>()?
            }
        };
        let names: Vec<String> = sources.iter().map(CaseSource::name).collect();
        if let Some(name) = self.only.iter().find(|name| !names.contains(name)) {
            return Err(Error::Input(format!("--only {name}: choose among {}", names.join(", "))));
        }
        sources.retain(|source| self.only.is_empty() || self.only.contains(&source.name()));
        Ok(sources)
    }

    /// Has an executable time the same cases.
    fn time_with(&self, executable: &Path) -> Result<Vec<Timing>> {
        let mut options = vec![format!("--backend={}", self.backend), format!("--time={}", self.time.as_secs_f64())];
        options.extend(self.only.iter().map(|name| format!("--only={name}")));
        options.extend(self.changes.set.iter().map(|assignment| format!("--set={assignment}")));
        options.extend(self.execution.threads.map(|threads| format!("--threads={threads}")));
        options.extend(self.execution.strict.then(|| "--strict".to_owned()));
        options.extend(self.execution.checked.then(|| "--checked".to_owned()));
        let failed =
            |reason: String| Error::Run(format!("{} gave no timings: {}", executable.display(), reason.trim()));
        let mut command = Command::new(Path::new(".").join(executable));
        command.args(["bench", "--json"]).args(options).args(&self.cases).arg("--").args(&self.changes.script);
        let output = command.output().map_err(|error| failed(error.to_string()))?;
        serde_json::from_slice(&output.stdout).map_err(|_| failed(String::from_utf8_lossy(&output.stderr).into()))
    }
}

fn compare_builds(arguments: &Arguments, baseline: &Path) -> Result<()> {
    let own = std::env::current_exe().map_err(|error| Error::Run(format!("cannot find this executable: {error}")))?;
    let turn = |_| Ok([arguments.time_with(baseline)?, arguments.time_with(&own)?]);
    let turns: Vec<[Vec<Timing>; 2]> = (0..arguments.repeats).map(turn).collect::<Result<_>>()?;
    println!("{:<32}{:>12}{:>12}{:>9}  spread", "case", "baseline", "this build", "speed-up");
    for name in turns[0][1].iter().map(|timing| &timing.name) {
        let grind = |timings: &Vec<Timing>| Some(timings.iter().find(|timing| timing.name == *name)?.grind_ns);
        let mut pairs: Vec<(f64, f64)> = turns.iter().filter_map(|[old, new]| grind(old).zip(grind(new))).collect();
        pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let Some(&(old, new)) = pairs.get(pairs.len() / 2) else { continue };
        let [least, most] = [0, pairs.len() - 1].map(|index| pairs[index].0 / pairs[index].1);
        println!("{name:<32}{old:>12.4}{new:>12.4}{:>9.3}  {least:.3} to {most:.3}", old / new);
    }
    Ok(())
}

pub fn execute(arguments: Arguments, ranks: &Ranks) -> Result<Exit> {
    if let Some(baseline) = &arguments.baseline {
        return compare_builds(&arguments, baseline).map(|()| Exit::Success);
    }
    arguments.execution.start_threads(ranks)?;
    let options =
        ranks.place(DeviceOptions { profile: arguments.profile, ..arguments.execution.device(arguments.backend) });
    let device = Device::open(&options)?;
    let (sources, peak) = (arguments.sources(&device, ranks)?, Peak::measure(&options)?);
    let say = |line: String| (ranks.is_first() && !arguments.json).then(|| println!("{line}"));
    let (operations, bytes) = (peak.operations * 1e-9, peak.bytes * 1e-9);
    say(format!("{} ({}): {operations:.0} Gop/s, {bytes:.0} GB/s", device.name(), device.description()));
    say(format!("{:<32}      cells  steps     grind  ns/cell/step  of floor  start s  bytes/cell", "case"));
    let mut timings = Vec::new();
    for source in &sources {
        timings.push(bench::time(source, &options, ranks, &peak, arguments.time)?);
        let Timing {
            name, cells, steps, grind_ns, ns_per_cell_step, floor_share, start_s, array_bytes_per_cell, ..
        } = &timings[timings.len() - 1];
        say(format!(
            "{name:<32}{cells:>11}{steps:>7}{grind_ns:>10.4}{ns_per_cell_step:>14.3}{:>8.0} %{start_s:>9.2}\
             {array_bytes_per_cell:>12.0}",
            100.0 * floor_share
        ));
        timings[timings.len() - 1].profile.lines().for_each(|line| _ = say(format!("    {line}")));
    }
    if arguments.json && ranks.is_first() {
        println!("{:#}", serde_json::json!(timings));
    }
    Ok(Exit::Success)
}
