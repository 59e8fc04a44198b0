//! Runs a case from its start, or from a stored state, to its end.

mod progress;
mod summary;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use progress::Progress;
pub use summary::{Status, Summary};

use crate::backend::{Device, DeviceOptions};
use crate::case::Case;
use crate::output::{self, Claim, Existing, Output, Series};
use crate::parallel::Ranks;
use crate::solver::Simulation;
use crate::{Error, Result};

#[derive(Clone)]
pub struct RunOptions {
    pub folder: PathBuf,
    pub existing: Existing,
    pub device: DeviceOptions,
    /// Write MFC's text files too.
    pub text: bool,
    pub quiet: bool,
    pub max_wall_time: Option<Duration>,
    pub checkpoint_interval: Duration,
    /// Setting this ends the run after the present step, at a checkpoint.
    pub stop: Arc<AtomicBool>,
    /// When the wall clock started.
    pub began: Instant,
    pub ranks: Ranks,
}

impl RunOptions {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            existing: Existing::default(),
            device: DeviceOptions::default(),
            text: false,
            quiet: true,
            max_wall_time: None,
            checkpoint_interval: Duration::from_secs(1800),
            stop: Arc::default(),
            began: Instant::now(),
            ranks: Ranks::default(),
        }
    }

    fn speaks(&self) -> bool {
        !self.quiet && self.ranks.is_first()
    }
}

struct Run<'a> {
    options: &'a RunOptions,
    simulation: Simulation,
    output: Output,
    steps: u64,
    stepping: Duration,
}

/// Runs a case and writes its results. With several ranks, each calls this.
pub fn run(case: impl Into<Arc<Case>>, options: &RunOptions) -> Result<Summary> {
    let (case, ranks): (Arc<Case>, _) = (case.into(), &options.ranks);
    let existing = if case.schedule.first_save() > 0 { Existing::Continue } else { options.existing };
    ranks.all_or_none(output::check_fields(&case))?;
    let claim = Claim::new(&options.folder, existing, ranks)?;
    let device = ranks.all_or_none(Device::open(&options.device))?;
    if options.speaks() {
        let ranks = if ranks.count() > 1 { format!(" on each of {} ranks", ranks.count()) } else { String::new() };
        eprintln!("{}\nbackend: {} ({}){ranks}", case.describe(), device.name(), device.description());
    }
    let mut simulation = Simulation::on_ranks(case, device, ranks.clone())?;
    if let Some(survey) = simulation.survey().filter(|_| options.speaks()) {
        eprintln!("{survey}");
    }
    let warn = |message: String| _ = ranks.is_first().then(|| eprintln!("warning: {message}"));
    let output = Output::open(claim, options.text, &mut simulation, &warn)?;
    if let Some(path) = output.resumed.as_ref().filter(|_| options.speaks()) {
        eprintln!("continuing from {}, at step {}", path.display(), simulation.clock().step);
    }
    let mut run = Run { options, simulation, output, steps: 0, stepping: Duration::ZERO };
    run.summarise(Ok(Status::Running))?;
    let outcome = run.advance();
    run.report_profile()?;
    run.summarise(outcome)
}

impl Run<'_> {
    fn grind(&self) -> f64 {
        self.simulation.case().grind(self.stepping, self.steps)
    }

    fn advance(&mut self) -> Result<Status> {
        let (options, schedule) = (self.options, self.simulation.case().schedule);
        let mut progress = options.speaks().then(|| Progress::new(self.simulation.clock().time, schedule.end()));
        if self.output.resumed.is_none() {
            self.output.store(&mut self.simulation, &[Series::Saves])?;
        }
        let (mut checkpointed, mut stops) = (Instant::now(), false);
        while !self.simulation.is_finished() && !stops {
            self.step()?;
            let is_late = options.max_wall_time.is_some_and(|most| options.began.elapsed() >= most);
            let [stop, checkpoint, is_writing] = options.ranks.any([
                is_late || options.stop.load(Ordering::Relaxed),
                checkpointed.elapsed() >= options.checkpoint_interval,
                !self.output.has_written(),
            ]);
            stops = stop;
            let save = self.simulation.clock().save_due(schedule).map(|_| Series::Saves);
            let checkpoint = (checkpoint || stops || self.simulation.is_finished()).then_some(Series::Checkpoints);
            if save.or(checkpoint).is_some() {
                self.output.store(&mut self.simulation, &Vec::from_iter(save.into_iter().chain(checkpoint)))?;
                checkpointed = checkpoint.map_or(checkpointed, |_| Instant::now());
            } else if !is_writing {
                self.output.wait()?;
            }
            progress.iter_mut().for_each(|progress| progress.show(self.simulation.clock(), self.grind()));
        }
        self.output.wait()?;
        Ok(if self.simulation.is_finished() { Status::Completed } else { Status::Stopped })
    }

    fn step(&mut self) -> Result<()> {
        let began = Instant::now();
        if let Err(error) = self.simulation.step() {
            if matches!(error, Error::Flow(_)) {
                // The step's error says more than any from storing its state would.
                _ = self.output.store(&mut self.simulation, &[Series::Failure]).and_then(|()| self.output.wait());
            }
            return Err(error);
        }
        self.output.record_step(&mut self.simulation)?;
        (self.steps, self.stepping) = (self.steps + 1, self.stepping + began.elapsed());
        Ok(())
    }

    fn report_profile(&self) -> Result<()> {
        let (Some(profile), ranks) = (self.simulation.device().profile(), &self.options.ranks) else { return Ok(()) };
        if self.options.speaks() {
            print!("{profile}");
        }
        let stem = if ranks.count() > 1 { format!("profile-{}", ranks.rank()) } else { "profile".to_owned() };
        output::write_json(&self.options.folder.join(stem + ".json"), &profile.trace(ranks.rank()))
    }

    /// Records an outcome and passes it on.
    fn summarise(&self, outcome: Result<Status>) -> Result<Summary> {
        let (case, device, ranks) = (self.simulation.case(), self.simulation.device(), &self.options.ranks);
        let mut peak_bytes = [device.footprint() as i64];
        if outcome.is_ok() {
            ranks.add(&mut peak_bytes);
        }
        let summary = Summary {
            format_version: output::FORMAT_VERSION,
            version: crate::VERSION.to_owned(),
            status: *outcome.as_ref().unwrap_or(&Status::Failed),
            error: outcome.as_ref().err().map(ToString::to_string),
            backend: device.name().to_owned(),
            device: device.description().to_owned(),
            ranks: ranks.count(),
            wall: case.walls.name().to_owned(),
            cells: case.grid.region().count(),
            equations: case.equations(),
            steps: self.simulation.clock().step,
            time: self.simulation.clock().time,
            wall_s: self.options.began.elapsed().as_secs_f64(),
            grind_ns: self.grind(),
            peak_bytes: peak_bytes[0] as usize,
            case: case.resolved.clone(),
        };
        let written =
            ranks.is_first().then(|| output::write_json(&self.options.folder.join(output::SUMMARY), &summary));
        outcome.and(written.unwrap_or(Ok(()))).map(|()| summary)
    }
}
