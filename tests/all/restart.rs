//! Stopping, killing and continuing runs.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use fluxwall::output::{Existing, Series, Stored};
use fluxwall::parallel::on_thread_ranks;
use fluxwall::run::{RunOptions, run};
use serde_json::json;

use crate::support::*;
use crate::walls::{burning, circle};

/// A case file, and the folders of an unbroken and of a broken run.
struct Pair {
    case: PathBuf,
    whole: PathBuf,
    broken: PathBuf,
    _folder: tempfile::TempDir,
}

impl Pair {
    fn new(setup: &Setup) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [whole, broken] = ["whole", "broken"].map(|name| folder.path().join(name));
        let pair = Self { case: setup.save(folder.path()), whole, broken, _folder: folder };
        fluxwall("run {} --text --backend cpu --threads 1 --out {}", &[&pair.case, &pair.whole]).ends(0);
        pair
    }

    fn run(&self, options: &str) -> Command {
        fluxwall(
            &format!("run {{}} --text --backend cpu --threads 1 {options} --out {{}}"),
            &[&self.case, &self.broken],
        )
    }

    fn start(&self, options: &str) -> Child {
        self.run(options).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    fn assert_equal(&self) {
        fluxwall("compare {} {} --tolerance 0", &[&self.whole, &self.broken]).ends(0);
        let [whole, broken] = [&self.whole, &self.broken]
            .map(|run| Vec::from_iter(entries(run.join("D")).iter().map(|path| std::fs::read(path).unwrap())));
        assert!(whole == broken, "the text files differ");
    }

    fn wait_for(&self, name: &str) {
        while !self.broken.join(name).exists() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// A heated cylinder with a probe, so that every kind of history is written.
fn cylinder(steps: usize, save_every: usize) -> Setup {
    let options = json!({
        "t_step_save": save_every, "patch_icpp.1.vel.1": 0.3, "fluid_pp.1.k_therm": 0.01, "fluid_pp.1.cv": 2.5,
        "patch_ib.1.thermal_bc": 1, "patch_ib.1.Twall": 1.2, "probe_wrt": true, "num_probes": 1, "probe.1.x": 0.1, "probe.1.y": 0.4,
    });
    Setup::new(&[24, 24]).with(circle([0.5, 0.48], 0.2)).viscous(0.01).steps(steps, steps as f64 / 512.0).with(options)
}

#[test]
fn fifty_steps_and_fifty_more_equal_a_hundred() {
    let reacting = burning(24, 2000.0, 1200.0).with(json!({"chem_params.transport_dt": false})).steps(100, 1e-6);
    let moving = Setup::read("goldens/moving_collisions/case.json").steps(100, 0.8);
    for setup in [cylinder(100, 25), moving, reacting.clone(), reacting.with(json!({"ib_flux_wall": false}))] {
        let pair = Pair::new(&setup.with(json!({"t_step_save": 25})));
        pair.run("--restart --set t_step_stop=50").ends(0);
        assert_says(&pair.run("--restart").ends(0), &["continuing from", "at step 50"]);
        pair.assert_equal();
        pair.run("--restart").ends(0);
        pair.assert_equal();
    }
}

#[test]
fn a_run_continues_on_another_rank_count() {
    continue_on_other_ranks(&cylinder(1, 1).until(0.3, 0.4).with(json!({"t_save": 0.1})));
}

#[test]
fn a_tumbling_model_continues_on_another_rank_count_and_halfway() {
    let setup = Setup::read("goldens/moving_model/case.json").with(json!({"t_stop": 2.6, "t_save": 1.3}));
    let pair = continue_on_other_ranks(&setup);
    assert!(read_json(pair.whole.join("summary.json"))["steps"].as_u64() >= Some(100));
    assert_says(&pair.run("--set n_start=1").ends(0), &["saves/000001"]);
    pair.assert_equal();
    assert_says(&pair.run("--restart --set patch_ib.1.rho_solid=5").ends(2), &["`patch_ib(1)%rho_solid` was 4"]);
}

fn continue_on_other_ranks(setup: &Setup) -> Pair {
    let pair = Pair::new(setup);
    for (ranks, stops) in [(3, true), (4, true), (1, true), (2, false)] {
        let on_rank = |ranks| {
            let mut options =
                RunOptions { existing: Existing::Continue, text: true, ranks, ..RunOptions::new(&pair.broken) };
            (options.device.backend, options.max_wall_time) =
                (fluxwall::backend::BackendChoice::Cpu, stops.then_some(Duration::ZERO));
            run(setup.case(), &options)
        };
        on_thread_ranks(ranks, on_rank).unwrap();
    }
    pair.assert_equal();
    assert_eq!(Series::Checkpoints.list(&pair.broken).len(), 2);
    pair
}

#[test]
fn a_restart_from_the_middle_shelves_what_came_later() {
    let pair = Pair::new(&cylinder(100, 25));
    pair.run("").ends(0);
    assert_says(&pair.run("--set t_step_start=30").ends(2), &["asks for save 30"]);
    assert_says(&pair.run("--set t_step_start=50").ends(0), &["saves/000002.h5"]);
    pair.assert_equal();
    assert_eq!(entries(pair.broken.join("superseded_1/saves")).len(), 2);
    assert_eq!(column(pair.broken.join("superseded_1/bodies.csv"), "time").len(), 100);
}

#[test]
fn the_step_may_change_but_not_the_grid_or_the_mechanism() {
    let pair = Pair::new(&cylinder(10, 10));
    pair.run("").ends(0);
    assert_says(&pair.run("--restart --set m=31").ends(2), &["`m` was 23 and is now 31"]);
    assert_says(&pair.run("--restart --set patch_ib.1.radius=0.21").ends(2), &["`patch_ib(1)%radius` was 0.2"]);
    pair.run("--restart --set dt=1e-3 --set t_step_stop=20").ends(0);
    assert_near(read_json(pair.broken.join("summary.json"))["time"].as_f64().unwrap(), 10.0 / 512.0 + 0.01, 1e-15);

    let pair = Pair::new(
        &Setup::new(&[8]).gas("h2o2.yaml", 1000, "N2: 1").with(json!({"chem_params.reactions": true})).steps(1, 1e-9),
    );
    pair.run("").ends(0);
    assert_says(&pair.run("--restart --set cantera_file=carbon_gas.yaml").ends(2), &["it holds H2 H O", "not CO CO2"]);
    let slower = std::fs::read_to_string("cases/mechanisms/h2o2.yaml")
        .unwrap()
        .replace("declared-species", "declared-species\n  - reactions: all");
    let extra = "\nreactions:\n- {equation: H2 + O2 => 2 OH, rate-constant: {A: 1e12, b: 0, Ea: 0}}\n";
    std::fs::write(pair.case.with_file_name("h2o2.yaml"), slower + extra).unwrap();
    assert_says(&pair.run("--restart").ends(2), &["the mechanism gives another rate"]);
}

#[test]
fn signals_and_the_wall_clock_stop_a_run_at_a_checkpoint() {
    let pair = Pair::new(&cylinder(200, 100));
    for signal in ["TERM", "INT", "USR1"] {
        _ = std::fs::remove_dir_all(&pair.broken);
        let mut child = pair.start("--set t_step_stop=100000000 --set t_step_save=100000000");
        pair.wait_for("saves/000000.h5");
        assert_says(&pair.run("--restart").ends(2), &["in use by another run"]);
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).ends(0);
        assert_eq!(child.wait().unwrap().code(), Some(75));
        let summary = read_json(pair.broken.join("summary.json"));
        assert_eq!(
            (&summary["status"], summary["steps"].as_u64()),
            (&json!("stopped"), Some(Series::Checkpoints.list(&pair.broken)[0].0))
        );
    }
    pair.run("--overwrite --max-wall-time 0").ends(75);
    pair.run("--restart --max-wall-time 1:00:00").ends(0);
    pair.assert_equal();
}

#[test]
fn a_hundred_kills_at_random_moments_lose_nothing() {
    let pair = Pair::new(&cylinder(400, 8));
    let mut seed = 1u64;
    for _ in 0..100 {
        if std::fs::read_to_string(pair.broken.join("summary.json")).is_ok_and(|text| text.contains("completed")) {
            pair.assert_equal();
            std::fs::remove_dir_all(&pair.broken).unwrap();
        }
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let mut child = pair.start("--restart --checkpoint-every 0.002");
        std::thread::sleep(Duration::from_micros((seed >> 33) % 90_000));
        child.kill().unwrap();
        assert!(child.wait().unwrap().code().is_none_or(|status| status == 0));
        if let Some(last) = Series::Saves.list(&pair.broken).last() {
            let save = Stored::open(&pair.broken, Series::Saves, last).unwrap();
            save.field("energy", save.region()).unwrap();
        }
    }
    pair.run("--restart").ends(0);
    pair.assert_equal();
}

/// A limit on the size of files fails writes partway, as a full disk does.
#[test]
fn a_run_whose_disk_fills_continues_from_its_last_save() {
    let pair = Pair::new(&cylinder(400, 25));
    pair.run("--set t_step_stop=50").ends(0);
    for blocks in [40, 250] {
        let run = pair.run("--restart");
        let mut limited = Command::new("sh");
        limited
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh", BINARY])
            .args(run.get_args());
        assert_says(&limited.ends(1), &["cannot write"]);
    }
    pair.run("--restart").ends(0);
    pair.assert_equal();
}

/// Flips a byte in the middle of a dataset.
fn damage(path: &Path, name: &str) {
    let place = hdf5::File::open(path).unwrap().dataset(name).unwrap().chunk_info(0).unwrap().addr as usize + 100;
    let mut bytes = std::fs::read(path).unwrap();
    bytes[place] ^= 1;
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn a_damaged_state_is_named_and_never_used() {
    let pair = Pair::new(&cylinder(100, 25));
    pair.run("--set t_step_stop=50").ends(0);
    damage(&pair.broken.join("checkpoints/000050.h5"), "energy");
    damage(&pair.broken.join("saves/000002.h5"), "header");
    let text = pair.run("--restart").ends(0);
    assert_says(
        &text,
        &["checkpoints/000050.h5 is missing or damaged", "saves/000002.h5 is missing or damaged", "at step 25"],
    );
    pair.assert_equal();

    pair.run("--overwrite --set t_step_stop=20").ends(0);
    ["checkpoints/000020.h5", "saves/000001.h5"]
        .iter()
        .for_each(|name| std::fs::write(pair.broken.join(name), "cut").unwrap());
    assert_says(&pair.run("--restart").ends(2), &["no sound state left"]);
}

/// These files were written by format version 1, and are never made again.
#[test]
fn a_version_1_run_still_opens_and_continues() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
    fluxwall("run tests/data/version_1/case.json --set t_step_stop=8 --out {}", &[&new]).ends(0);
    for source in ["checkpoints/000004.h5", "saves/000001.h5"] {
        copy_folder("tests/data/version_1".as_ref(), &old);
        if source.starts_with("saves") {
            std::fs::remove_dir_all(old.join("checkpoints")).unwrap();
        }
        let text =
            fluxwall("run tests/data/version_1/case.json --set t_step_stop=8 --restart --out {}", &[&old]).ends(0);
        assert_says(&text, &[source]);
        fluxwall("compare {} {} --tolerance 1e-9", &[&old, &new]).ends(0);
        std::fs::remove_dir_all(&old).unwrap();
    }
}
