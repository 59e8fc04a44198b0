//! Real jobs, under Open MPI's `mpirun`.

use std::ffi::OsStr;
use std::process::Command;

use fluxwall::output::Stored;
use fluxwall::parallel::run_job;
use serde_json::json;

use crate::hip::StandIn;
use crate::support::*;
use crate::walls::burning;

/// A job of several commands, each on some ranks. One that hangs ends with another status than any expected.
fn mpirun(parts: &[(usize, &Command)]) -> Command {
    let mut job = Command::new("mpirun");
    job.args(["--oversubscribe", "--allow-run-as-root", "--timeout", "60"]);
    for (index, (ranks, command)) in parts.iter().enumerate() {
        job.args((index > 0).then_some(":")).args(["-n", &ranks.to_string(), "env"]);
        job.args(command.get_envs().filter_map(|(name, value)| Some([name, value?].join(OsStr::new("=")))));
        job.arg(command.get_program()).args(command.get_args());
    }
    job
}

#[test]
fn any_rank_count_gives_the_same_files() {
    let folder = tempfile::tempdir().unwrap();
    let stretched = json!({"t_save": 1e-7, "stretch_x": true, "a_x": 2, "x_a": -1e-3, "x_b": 1e-3});
    let case = burning(32, 2000.0, 1200.0)
        .sides(0, "subsonic_inflow", "subsonic_outflow")
        .until(2e-7, 0.5)
        .with(stretched)
        .save(folder.path());
    let out = |ranks: usize| folder.path().join(ranks.to_string());
    for ranks in [1, 2, 3, 8] {
        mpirun(&[(ranks, &fluxwall("run {} --text --profile --out {}", &[&case, &out(ranks)]))]).ends(0);
        fluxwall("compare {} {} --tolerance 0", &[&out(1), &out(ranks)]).ends(0);
        let text = |ranks| std::fs::read(out(ranks).join("D/cons.4.00.000002.dat")).unwrap();
        assert!(text(1) == text(ranks) && Stored::saves(&out(ranks)).unwrap()[2].pieces.len() == ranks);
    }
    assert!(out(8).join("profile-7.json").exists());
    let chain = folder.path().join("chain");
    mpirun(&[(3, &fluxwall("run {} --restart --max-wall-time 0 --out {}", &[&case, &chain]))]).ends(75);
    mpirun(&[(2, &fluxwall("run {} --restart --out {}", &[&case, &chain]))]).ends(0);
    fluxwall("compare {} {} --tolerance 0", &[&out(1), &chain]).ends(0);
}

#[track_caller]
fn assert_one_error(text: &str, phrase: &str) {
    assert_eq!(text.lines().filter(|line| line.starts_with("error")).count(), 1, "{text}");
    assert_says(text, &[phrase]);
}

#[test]
fn an_error_on_any_rank_ends_the_job_with_one_message() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str| {
        fluxwall(&format!("run cases/shock_tube.json --overwrite {options} --out {{}}"), &[&folder.path()])
    };
    assert_one_error(&mpirun(&[(2, &run("")), (1, &run("--set weno_order=4"))]).ends(2), "weno_order");
    let unstable = run("--set cfl_adap_dt= --set dt=0.01 --set t_step_stop=9 --set t_step_save=9");
    assert_one_error(&mpirun(&[(3, &unstable)]).ends(1), "in cell [199]");
    let mut small_disk = Command::new("sh");
    small_disk.args(["-c", "trap '' XFSZ; (sleep 1; prlimit --pid $$ --fsize=1000) & exec \"$@\"", "sh", BINARY]);
    let long = run("--set t_stop=1e4 --set t_save=0.2");
    assert_one_error(&mpirun(&[(1, &long), (1, small_disk.args(long.get_args()))]).ends(1), "cannot write");
}

#[test]
fn a_gpu_fault_on_one_rank_ends_the_job() {
    let (stand_in, folder) = (StandIn::build(), tempfile::tempdir().unwrap());
    let run = || stand_in.command("run goldens/cavity/case.json --backend hip --out {}", &[&folder.path()]);
    let job = mpirun(&[(1, &run()), (1, run().env("STAND_IN_FAIL", "hipGraphLaunch:5"))]).ends(1);
    assert_one_error(&job, "error on rank 1: HIP failed");
}

/// Does nothing unless the next test has started it.
#[test]
#[ignore = "a part of a_panic_on_one_rank_ends_the_job"]
fn one_rank_panics() {
    if std::env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        let work = |ranks: &fluxwall::parallel::Ranks| {
            assert_ne!(ranks.rank(), 1);
            Ok(ranks.any([false])[0].into())
        };
        std::process::exit(run_job(true, work).into());
    }
}

#[test]
fn a_panic_on_one_rank_ends_the_job() {
    let mut this = Command::new(std::env::current_exe().unwrap());
    this.args(["--ignored", "--exact", "mpi::one_rank_panics", "--nocapture", "--quiet"]);
    assert_one_error(&mpirun(&[(3, &this)]).ends(1), "error on rank 1: a fault in fluxwall");
}
