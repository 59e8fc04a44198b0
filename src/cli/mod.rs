//! The command line. Each larger command has a file, with its arguments and an `execute`.

mod arguments;
mod bench;
mod check;
mod compare;
mod devices;
mod kernels;
mod new;
mod plot;
mod run;
mod test;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};
use fluxwall::Result;
use fluxwall::parallel::{Ranks, run_job};

/// How a command that met no error ended.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Success = 0,
    /// A comparison failed.
    Failure = 1,
    /// A run stopped early and can continue; `EX_TEMPFAIL` in `sysexits.h`.
    Stopped = 75,
}

impl Exit {
    fn failure_if(has_failed: bool) -> Self {
        if has_failed { Self::Failure } else { Self::Success }
    }
}

/// Compressible flow with immersed boundaries and reacting surfaces, on CPUs and GPUs.
#[derive(Parser)]
#[command(name = "fluxwall", version)]
enum Command {
    /// Write a starter case, with the files that it needs.
    New(new::Arguments),
    /// Run a case.
    Run(run::Arguments),
    /// Check a case, and report its grid, memory, step limits and geometry.
    Check(check::Arguments),
    /// Draw a run's fields or histories as a PNG picture.
    Plot(plot::Arguments),
    /// Run a suite of cases against its golden files.
    Test(test::Arguments),
    /// Compare the folders of two runs.
    Compare(compare::Arguments),
    /// Time cases, or a built-in matrix of them.
    Bench(bench::Arguments),
    /// Write a case's GPU source, and report each kernel's registers and memory. It needs no GPU.
    Kernels(kernels::Arguments),
    /// Say which backends work here, and why the others do not.
    Devices,
    /// Print the JSON Schema of case files, for editors.
    Schema,
    /// Print a shell's completions.
    Completions { shell: clap_complete::Shell },
}

fn execute(command: Command, ranks: &Ranks) -> Result<Exit> {
    match command {
        Command::Run(arguments) => run::execute(arguments, ranks),
        Command::Check(arguments) => check::execute(arguments),
        Command::Test(arguments) => test::execute(arguments),
        Command::Compare(arguments) => compare::execute(arguments),
        Command::Bench(arguments) => bench::execute(arguments, ranks),
        Command::Kernels(arguments) => kernels::execute(arguments),
        Command::Devices => Ok(devices::execute()),
        Command::New(arguments) => new::execute(arguments),
        Command::Plot(arguments) => plot::execute(arguments),
        Command::Schema => {
            println!("{:#}", fluxwall::case::schema());
            Ok(Exit::Success)
        }
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Command::command(), "fluxwall", &mut std::io::stdout());
            Ok(Exit::Success)
        }
    }
}

pub fn main() -> ExitCode {
    // Rust ignores this signal, and would then panic on printing to a pipe whose reader has gone.
    let _best_effort =
        signal_hook::flag::register_conditional_default(signal_hook::consts::SIGPIPE, Arc::new(true.into()));
    let command = Command::parse();
    let wants_ranks = matches!(command, Command::Run(_) | Command::Bench(_));
    run_job(wants_ranks, |ranks| execute(command, ranks).map(|exit| exit as u8)).into()
}
