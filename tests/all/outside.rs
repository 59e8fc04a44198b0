//! Suites that are not part of the repository. `.ci/run` runs these if it finds them in `../shared`.

use fluxwall::harness::{Harness, Verdict, report, suite};
use fluxwall::mechanism::{Needs, add_surface, read_gas};
use fluxwall::{Case, Error};
use fluxwall_kernels::flow::Primitive;
use fluxwall_kernels::gas::diffusion::Diffusion;
use fluxwall_kernels::wall::balance::Balance;
use rayon::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs ../shared"]
fn mfcs_suite_passes_or_is_refused_by_name() {
    let harness = Harness { backends: vec![Default::default()], ..Harness::default() };
    let entries = suite::select("../shared/mfc-suite".as_ref(), &[]).unwrap();
    let outcomes: Vec<_> = entries.par_iter().map(|entry| harness.test(entry)).collect();
    println!("{}", report::summary(&outcomes));
    for (entry, outcome) in entries.iter().zip(&outcomes) {
        let is_lacking = entry.meta.features.iter().any(|feature| feature == "later");
        let is_right =
            if is_lacking { outcome.verdict == Verdict::Unsupported } else { outcome.verdict < Verdict::Unsupported };
        assert!(is_right, "{}", report::case_lines(outcome));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn mfcs_examples_pass_check_and_run_when_shrunk_or_are_refused_by_name() {
    let cases = entries("../shared/mfc-examples").into_iter().map(|folder| folder.join("case.json"));
    let mut failures = Vec::new();
    for path in cases.filter(|path| path.exists()) {
        let mut setup = Setup::read(&path);
        let case = match Case::new(&setup.0) {
            Err(error @ Error::Unsupported { .. }) => {
                println!("{error}");
                continue;
            }
            other => other,
        };
        let run = |case: Case| {
            fluxwall("check {}", &[&path]).ends(0);
            // A field from files fits only its own grid.
            for axis in (0..case.grid.dims).filter(|_| !case.resolved.contains_key("files_dir")) {
                setup.0.set(["m", "n", "p"][axis], case.grid.cells()[axis].min([626, 48, 26][case.grid.dims - 1]) - 1);
            }
            let mut simulation = fluxwall::Simulation::new(Case::new(&setup.0)?, device(Default::default())?)?;
            (0..20).try_for_each(|_| if simulation.is_finished() { Ok(()) } else { simulation.step() })
        };
        failures.extend(case.and_then(run).err().map(|error| format!("{}: {error}", path.display())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_surface_solve_matches_the_reference_vectors() {
    let folder = "../shared/reacting".as_ref();
    let gas =
        &read_gas("carbon_gasphase_reduced_gri11.yaml", folder, None, Needs { reactions: false, transport: true })
            .unwrap();
    let mut surface = Default::default();
    add_surface(&mut surface, "carbon_surface_bradley_11species.yaml", folder, "carbon_surface", gas, false).unwrap();
    let surface = &surface;
    for case in read_json(folder.join("surface_solve_vectors.json"))["cases"].as_array().unwrap() {
        let (input, given) = (&case["input"], |name: &str| case["input"][name].as_f64().unwrap());
        let outer = &Primitive {
            densities: vec![1.0],
            velocity: vec![],
            pressure: given("p"),
            fractions: numbers(&input["Y_I"]),
        };
        let (diffusion, temperature, distance) = (Diffusion::MixtureAveraged, given("T_s"), given("d"));
        let state = Balance { gas, surface, diffusion, outer, distance, mechanism: 1.0, coverages: &[], dt: 0.0 }
            .solve(temperature);
        for (found, name) in [(&state.fractions, "Y_s"), (&surface.mass_rates(gas, &state.progress), "m_k")] {
            // The vectors have ten digits.
            let pairs = found.iter().zip(numbers(&case["expected"][name]));
            pairs.for_each(|(found, expected)| {
                assert!((found - expected).abs() <= 1e-9 * expected.abs() + 1e-20, "{name}: {found} {expected}")
            });
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_mass_budget_case_closes() {
    let mut simulation = Setup::read("../shared/reacting/cases/wall_mass_budget_flux_wall.json").start();
    let before = budget(&simulation.snapshot().unwrap());
    let end = finish(&mut simulation);
    let (after, mass) = (budget(&end), |parts: &[f64]| parts[..11].iter().sum::<f64>());
    let defects = [after[5] - before[5], mass(&after) - mass(&before) - mass(&end.memory.wall_totals)]
        .map(|gap| gap / mass(&before));
    println!("nitrogen and mass: {defects:?}");
    assert!(largest(&defects) < 1e-12 && mass(&end.memory.wall_totals) > 2e-9);
}

#[test]
#[ignore = "needs ../shared"]
fn the_carbon_cylinder_burns_at_the_reference_rate() {
    let mut simulation =
        Setup::read("../shared/reacting/cases/carbon_burn_cylinder_12.json").with(json!({"t_stop": 20.5e-6})).start();
    let mut rates: Vec<(f64, f64)> = Vec::new();
    while !simulation.is_finished() {
        simulation.step().unwrap();
        rates.push((simulation.clock().time * 1e6, simulation.loads()[0].mass_rates.iter().sum()));
    }
    let table = std::fs::read_to_string("../shared/reacting/ref_cylinder.txt").unwrap();
    let rows: Vec<Vec<f64>> =
        table.lines().map(|line| line.split(' ').map_while(|word| word.parse().ok()).collect()).collect();
    for time in [10.0, 20.0] {
        let near: Vec<f64> = rates.iter().filter(|(t, _)| (t - time).abs() <= 0.5).map(|(_, rate)| *rate).collect();
        let reference = rows.iter().find(|row| row.first() == Some(&time)).unwrap()[1];
        println!("{time} µs: {:+.3} %", 100.0 * (mean_size(&near) / reference - 1.0));
        assert_near(mean_size(&near), reference, 0.01);
    }
}
