//! What a run leaves in its folder, and how it ends.

use fluxwall::output::Stored;
use serde_json::json;

use crate::support::*;
use crate::walls::burning;

#[test]
fn a_run_writes_saves_an_index_histories_and_a_summary() {
    let folder = tempfile::tempdir().unwrap();
    let probed = json!({"t_save": 1e-7, "probe_wrt": true, "num_probes": 1, "probe.1.x": 1e-4, "probe.1.y": 5e-4});
    let (case, out) =
        (burning(24, 2000.0, 1200.0).until(2e-7, 0.5).with(probed).save(folder.path()), folder.path().join("out"));
    assert_says(&fluxwall("run {} --out {} --text", &[&case, &out]).ends(0), &["flux wall", "backend: ", "grind"]);

    let summary = read_json(out.join("summary.json"));
    assert_eq!(
        [&summary["status"], &summary["cells"], &summary["equations"], &summary["time"]],
        [&json!("completed"), &json!(576), &json!(16), &json!(2e-7)]
    );
    let steps = summary["steps"].as_u64().unwrap() as usize;
    assert_eq!(
        [column(out.join("bodies.csv"), "mass_rate_CO").len(), column(out.join("probes.csv"), "pressure").len()],
        [steps, steps + 1]
    );
    let [times, mass, gained] = ["time", "mass", "wall_mass"].map(|name| column(out.join("budgets.csv"), name));
    assert_near(mass[2] - gained[2], mass[0], 1e-14);

    let saves = Stored::saves(&out).unwrap();
    assert_eq!(Vec::from_iter(saves.iter().map(|save| save.header.clock.time)), times);
    let file = hdf5::File::open(&saves[2].pieces[0]).unwrap();
    let units: hdf5::types::VarLenUnicode =
        file.dataset("temperature").unwrap().attr("units").unwrap().read_scalar().unwrap();
    assert_eq!((units.as_str(), file.dataset("Y_CO").unwrap().shape()), ("K", vec![1, 24, 24]));
    assert_near(
        saves[2].field("fluid_fraction", saves[2].region()).unwrap().iter().map(|share| 1.0 - share).sum(),
        std::f64::consts::PI * 4.8 * 4.8,
        0.05,
    );
    let index = std::fs::read_to_string(out.join("run.xdmf")).unwrap();
    assert!(index.matches("<Time ").count() == 3 && index.ends_with("</Xdmf>\n"));

    let text = std::fs::read_to_string(out.join("D/cons.1.00.000002.dat")).unwrap();
    let second: Vec<f64> = text.lines().nth(1).unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect();
    let density = saves[2].field("density", saves[2].region()).unwrap();
    second
        .iter()
        .zip([1e-3 / 24.0, 2e-3 / 24.0, density[24]])
        .for_each(|(&found, expected)| assert_near(found, expected, 1e-9));
    assert_eq!(std::fs::read_to_string(out.join("D/ib_heat.dat")).unwrap().lines().count(), steps);
}

#[test]
fn the_summary_holds_a_case_that_gives_the_same_run() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, case] = ["first", "second", "again.json"].map(|name| folder.path().join(name));
    fluxwall("run goldens/flux_burning/case.json --set patch_ib.1.Twall=1700 --out {}", &[&first]).ends(0);
    std::fs::write(&case, read_json(first.join("summary.json"))["case"].to_string()).unwrap();
    fluxwall("run {} --out {}", &[&case, &second]).ends(0);
    fluxwall("compare {} {} --tolerance 0", &[&first, &second]).ends(0);
}

#[test]
fn saves_may_be_single_precision_and_hold_chosen_fields() {
    let folder = tempfile::tempdir().unwrap();
    let run = |fields: &str| {
        fluxwall("run cases/shock_tube.json --set precision=single --set {} --out {}", &[&fields, &folder.path()])
    };
    assert_says(&run("save_fields=presure").ends(2), &["no field `presure`", "pressure"]);
    run("save_fields=density pressure").ends(0);
    let file = hdf5::File::open(folder.path().join("saves/000004.h5")).unwrap();
    assert!(file.dataset("pressure").unwrap().dtype().unwrap().is::<f32>() && file.dataset("energy").is_err());
    let checkpoint = hdf5::File::open(&entries(folder.path().join("checkpoints"))[0]).unwrap();
    assert!(checkpoint.dataset("energy").unwrap().dtype().unwrap().is::<f64>());
}

#[test]
fn a_blow_up_names_the_cell_and_leaves_the_last_save_and_the_failure() {
    let folder = tempfile::tempdir().unwrap();
    let water_and_air = json!({
        "num_fluids": 2, "fluid_pp.2.gamma": 0.294, "fluid_pp.2.pi_inf": 7.8e8, "weno_eps": 1e-16,
        "patch_icpp.1.alpha.1": "0.5 + 0.4999*tanh(200*(x - 0.7))", "patch_icpp.1.alpha.2": "0.5 - 0.4999*tanh(200*(x - 0.7))",
        "patch_icpp.1.alpha_rho.1": "25 + 24.9*tanh(200*(x - 0.7))", "patch_icpp.1.alpha_rho.2": "500 - 499.9*tanh(200*(x - 0.7))",
        "patch_icpp.1.pres": "5.0005e8 - 4.9995e8*tanh(200*(x - 0.7))",
    });
    let (case, out) =
        (Setup::new(&[100]).with(water_and_air).steps(100, 2e-3).save(folder.path()), folder.path().join("out"));
    assert_says(&fluxwall("run {} --out {}", &[&case, &out]).ends(1), &["step 1", "t = ", "in cell [", "shorter step"]);
    assert_eq!(read_json(out.join("summary.json"))["status"], "failed");
    assert_eq!([Stored::saves(&out).unwrap().len(), entries(out.join("failure")).len()], [1, 1]);
}

#[test]
fn results_are_never_overwritten_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str| fluxwall(&format!("run cases/shock_tube.json {options} --out {{}}"), &[&folder.path()]);
    std::fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    run("").ends(0);
    assert_says(&run("").ends(2), &["--restart", "--overwrite"]);
    run("--overwrite --set patch_icpp.1.pres=-1").ends(2);
    assert_eq!(Stored::saves(folder.path()).unwrap().len(), 5);
    run("--overwrite --set t_save=0.2").ends(0);
    assert!(Stored::saves(folder.path()).unwrap().len() == 2 && folder.path().join("notes.txt").exists());
}

#[test]
fn a_profile_lists_kernels_and_writes_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let text = fluxwall("run goldens/flux_burning/case.json --profile --out {}", &[&folder.path()]).ends(0);
    assert_says(&text, &["µs/call", "sweep_x", "flux_wall_setup", "flux_wall_prepare", "surface_solve"]);
    let trace = read_json(folder.path().join("profile.json"));
    assert_eq!(trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "sweep_y").count(), 15);
}

#[test]
fn check_reports_the_grid_memory_steps_and_bodies() {
    let text = fluxwall("check cases/burning_cylinder.json", &[]).ends(0);
    assert_says(&text, &["120×75 cells", "flux wall", "memory: ", "steps: about", "15.0 cells across"]);
    let huge = "--set m=99999 --set n=99999 --set ib=false";
    assert_says(&fluxwall(&format!("check cases/burning_cylinder.json {huge}"), &[]).ends(0), &["TiB"]);
}

#[test]
fn bench_times_cases_and_compares_builds() {
    let options = "cases/shock_tube.json --time 0.05 --threads 1";
    let output = fluxwall(&format!("bench {options} --json"), &[]).output().unwrap();
    let timings: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_near(
        timings[0]["ns_per_cell_step"].as_f64().unwrap(),
        12.0 * timings[0]["grind_ns"].as_f64().unwrap(),
        1e-12,
    );
    assert_says(
        &fluxwall(&format!("bench {options} --repeats 1 --baseline {{}}"), &[&BINARY]).ends(0),
        &["speed-up", "shock_tube"],
    );
}
