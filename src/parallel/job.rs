//! This process's place in a job that `mpirun` or `srun` started, and the job's end.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Ranks;
use crate::{Error, Result};

/// The variables in which Open MPI, MPICH, MVAPICH, Slurm and Flux give a job's size.
const SIZE_VARIABLES: [&str; 5] =
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "FLUX_JOB_SIZE"];

/// Whether a launcher started this process. MPI on its own would take time to start, and swallow standard input.
#[cfg(feature = "mpi")]
fn was_launched() -> bool {
    let others = ["PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE"];
    SIZE_VARIABLES.iter().chain(&others).any(|name| std::env::var_os(name).is_some())
}

/// Refuses to be one of several copies that do not know of each other.
fn require_all_ranks(ranks: &Ranks, wants_ranks: bool) -> Result<()> {
    let launched = SIZE_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse::<usize>().ok()).unwrap_or(1);
    let cure = match (wants_ranks, cfg!(feature = "mpi")) {
        _ if launched <= 1 || ranks.count() > 1 => return Ok(()),
        (false, _) => "only `run` and `bench` use ranks; start this command once",
        (true, false) => "this build has no MPI; build with `--features mpi`, or start one task",
        (true, true) => "MPI sees only one; use the launcher of the MPI library that fluxwall was built with",
    };
    Err(Error::Input(format!("started as one of {launched} tasks, but {cure}")))
}

/// Does this rank's share of some work, and gives the process's exit status.
///
/// An error or panic on any rank is printed once and ends them all. MPI starts only if the work `wants_ranks`.
pub fn run_job(wants_ranks: bool, work: impl FnOnce(&Ranks) -> Result<u8>) -> u8 {
    let guarded = |ranks: &Ranks| {
        let work = AssertUnwindSafe(|| require_all_ranks(ranks, wants_ranks).and_then(|()| work(ranks)));
        catch_unwind(work)
            .unwrap_or_else(|_| Err(Error::Run("a fault in fluxwall itself; please report it".to_owned())))
    };
    #[cfg(feature = "mpi")]
    if wants_ranks && was_launched() {
        return super::mpi::run_job(guarded);
    }
    let outcome = guarded(&Ranks::default()).inspect_err(|error| eprintln!("error: {error}"));
    outcome.unwrap_or_else(|error| error.exit_status())
}
