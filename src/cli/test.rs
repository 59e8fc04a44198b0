use std::path::PathBuf;

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::harness::{Harness, Outcome, Record, Verdict, report, suite};
use fluxwall::{Device, Error, Result};
use rayon::prelude::*;

use super::Exit;
use super::arguments::Execution;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of cases, each with case.json, meta.json and golden.txt.xz.
    #[arg(long, value_name = "DIR", default_value = "goldens")]
    suite: PathBuf,
    /// Run the cases with this id or feature, or with this in their label. May be repeated.
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Check each of these against the golden and against the first.
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',', default_value = "auto")]
    backend: Vec<BackendChoice>,
    /// Check that these rank counts give the same bits. The ranks are threads, so any build can.
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = clap::value_parser!(u8).range(1..=64))]
    ranks: Vec<u8>,
    /// Check that a restart halfway gives the same bits.
    #[arg(long)]
    restart: bool,
    /// Rewrite the goldens from the first backend, and say which moved.
    #[arg(long)]
    generate: bool,
    /// Keep the results here, with the commit, device and driver.
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Compare with results that --save kept.
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
    /// Write a JUnit XML report.
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a JSON report.
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    execution: Execution,
}

fn harness(arguments: &Arguments, backends: Vec<DeviceOptions>) -> Result<Harness> {
    let against = arguments.against.as_deref().map_or(Ok(Vec::new()), Record::read_all)?;
    against.iter().for_each(|record| println!("{}", record.describe()));
    let records =
        arguments.save.iter().flat_map(|folder| backends.iter().map(|backend| Record::create(folder, backend)));
    Ok(Harness {
        save: records.collect::<Result<_>>()?,
        ranks: arguments.ranks.iter().map(|&ranks| ranks.into()).collect(),
        restart: arguments.restart,
        generate: arguments.generate,
        backends,
        against,
    })
}

pub fn execute(arguments: Arguments) -> Result<Exit> {
    arguments.execution.start_threads(&Default::default())?;
    let entries = suite::select(&arguments.suite, &arguments.only)?;
    let backends: Vec<DeviceOptions> =
        arguments.backend.iter().map(|&choice| arguments.execution.device(choice)).collect();
    let devices: Vec<Device> = backends.iter().map(Device::open).collect::<Result<_>>()?;
    backends
        .iter()
        .zip(&devices)
        .for_each(|(options, device)| println!("{}: {}", options.backend, device.description()));
    let harness = harness(&arguments, backends)?;
    let tested = entries.par_iter().with_max_len(1).map(|entry| harness.test(entry));
    let outcomes: Vec<Outcome> = tested.inspect(|outcome| println!("{}", report::case_lines(outcome))).collect();
    println!("\n{}", report::summary(&outcomes));
    for (path, text) in
        [(arguments.junit, report::junit(&outcomes)), (arguments.json, format!("{:#}", report::json(&outcomes)))]
    {
        let Some(path) = path else { continue };
        std::fs::write(&path, text).map_err(|error| Error::Run(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok(Exit::failure_if(report::count(&outcomes, Verdict::Failed) > 0))
}
