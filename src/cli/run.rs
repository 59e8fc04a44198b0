use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::output::Existing;
use fluxwall::parallel::Ranks;
use fluxwall::run::{RunOptions, Status, Summary, run};
use fluxwall::{Case, Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1};

use super::Exit;
use super::arguments::{CaseChanges, Execution, duration};

#[derive(clap::Args)]
pub struct Arguments {
    /// A .json file, or a case.py that prints one.
    case: PathBuf,
    /// The run's folder [default: runs/<case name>].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    backend: BackendChoice,
    /// Write MFC's text files too, under D/.
    #[arg(long)]
    text: bool,
    /// Time every kernel, and write a trace for Perfetto.
    #[arg(long)]
    profile: bool,
    /// Continue from the folder's newest checkpoint or save, or start afresh if it has none.
    #[arg(long)]
    restart: bool,
    /// Replace the results that the folder holds.
    #[arg(long, conflicts_with = "restart")]
    overwrite: bool,
    /// Stop at a checkpoint after this long, with status 75. As in 90, 30m, 12h or 11:45:00.
    #[arg(long, value_name = "T", value_parser = duration)]
    max_wall_time: Option<Duration>,
    /// Wall-clock time between checkpoints.
    #[arg(long, value_name = "T", value_parser = duration, default_value = "30m")]
    checkpoint_every: Duration,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    changes: CaseChanges,
}

/// A signal ends the run at a checkpoint. A second interrupt ends it at once.
fn stop_on_signals(options: &RunOptions) -> std::io::Result<()> {
    signal_hook::flag::register_conditional_default(SIGINT, options.stop.clone())?;
    [SIGINT, SIGTERM, SIGUSR1]
        .into_iter()
        .try_for_each(|s| signal_hook::flag::register(s, options.stop.clone()).map(drop))
}

pub fn execute(arguments: Arguments, ranks: &Ranks) -> Result<Exit> {
    let began = Instant::now();
    arguments.execution.start_threads(ranks)?;
    let source = arguments.changes.read(&arguments.case, arguments.backend, ranks);
    let case = ranks.all_or_none(source.and_then(|source| Case::new(&source)))?;
    let options = RunOptions {
        existing: match (arguments.restart, arguments.overwrite) {
            (true, _) => Existing::Continue,
            (_, true) => Existing::Overwrite,
            _ => Existing::Refuse,
        },
        device: ranks
            .place(DeviceOptions { profile: arguments.profile, ..arguments.execution.device(arguments.backend) }),
        text: arguments.text,
        quiet: false,
        max_wall_time: arguments.max_wall_time,
        checkpoint_interval: arguments.checkpoint_every,
        began,
        ranks: ranks.clone(),
        ..RunOptions::new(arguments.out.unwrap_or_else(|| Path::new("runs").join(&case.name)))
    };
    stop_on_signals(&options).map_err(|error| Error::Run(format!("cannot watch for signals: {error}")))?;
    let Summary { status, steps, time, wall_s, grind_ns, .. } = run(case, &options)?;
    let (exit, verb, hint) = match status {
        Status::Stopped => (Exit::Stopped, "stopped", "; continue with --restart"),
        _ => (Exit::Success, "completed", ""),
    };
    if ranks.is_first() {
        println!("{verb} at step {steps}, t = {time:.6e}, in {wall_s:.2} s (grind {grind_ns:.3} ns){hint}");
        println!("results: {}", options.folder.display());
    }
    Ok(exit)
}
