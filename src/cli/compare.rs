use std::path::PathBuf;

use fluxwall::Result;
use fluxwall::harness::{Difference, runs};

use super::Exit;
use super::arguments::tolerance;

#[derive(clap::Args)]
pub struct Arguments {
    run_a: PathBuf,
    run_b: PathBuf,
    /// The difference allowed, as a share of each quantity's largest magnitude. 0 asks for equal values.
    #[arg(long, value_name = "T", default_value = "1e-10", value_parser = tolerance)]
    tolerance: f64,
}

pub fn execute(Arguments { run_a, run_b, tolerance }: Arguments) -> Result<Exit> {
    let differences = runs::compare([&run_a, &run_b])?;
    for (name, Difference { error, place }) in &differences {
        let place = if *error > tolerance { format!("  FAILED at {place}") } else { String::new() };
        println!("{name:<36}{error:>9.1e}{place}");
    }
    let failed = differences.values().filter(|difference| difference.error > tolerance).count();
    println!("{failed} of {} quantities differ by more than {tolerance:e} of their scale", differences.len());
    Ok(Exit::failure_if(failed > 0))
}
