//! Gas chemistry against Cantera, whose results `toolchain/make_references.py` has tabulated.

use std::path::{Path, PathBuf};

use fluxwall::backend::{Launch, Layout};
use fluxwall::mechanism::{Needs, read_gas};
use fluxwall_kernels::gas::Gas;
use fluxwall_kernels::math::{scaled, sum};
use fluxwall_kernels::trace::Value;
use serde_json::json;

use crate::support::*;

pub fn table(name: &str) -> serde_json::Value {
    read_json(format!("tests/data/cantera/{name}.json"))
}

/// The folder of Cantera's own mechanism files, which CI names.
pub fn canteras_files() -> Option<PathBuf> {
    let folder = std::env::var_os("FLUXWALL_CANTERA_FILES").map(PathBuf::from);
    assert!(folder.is_some() || std::env::var_os("FLUXWALL_NEEDS_TOOLS").is_none());
    folder.or_else(|| (skip("FLUXWALL_CANTERA_FILES does not name Cantera's data folder"), None).1)
}

/// Runs a formula as a kernel, on a GPU if there is one, for each of some lists of inputs.
pub fn evaluate(inputs: &[Vec<f64>], outputs: usize, formula: impl Fn(&[Value]) -> Vec<Value>) -> Vec<Vec<f64>> {
    let (mut device, layout) =
        (device(Default::default()).unwrap(), |components| Layout::list(inputs.len(), components));
    let given = device.table("given", layout(inputs[0].len()), |[i, ..]| inputs[i as usize].clone()).unwrap();
    let found = device.allocate("found", layout(outputs)).unwrap();
    let launch = Launch::map("formula", layout(0).interior(), |binder| {
        let values = formula(&binder.at(given).load_all(0..inputs[0].len()));
        binder.at(found).store_all(values);
    });
    let program = device.prepare(vec![vec![launch]]).unwrap()[0];
    let columns = device.run(program).and_then(|()| device.snapshot(found, &Vec::from_iter(0..outputs))).unwrap();
    (0..inputs.len()).map(|row| columns.iter().map(|column| column[row]).collect()).collect()
}

fn property(gas: &Gas, name: &str, temperature: Value, masses: &[Value]) -> Vec<Value> {
    let fractions = scaled(masses, Value::from(1.0) / sum(masses));
    match name {
        "caloric" => <[Value; 2]>::from(gas.caloric(&fractions).energy_and_cv(temperature)).into(),
        "enthalpies" => gas.enthalpies(temperature),
        "creation" => gas.rates(temperature, masses).creation,
        "destruction" => gas.rates(temperature, masses).destruction,
        "net" => gas.rates(temperature, masses).net,
        _ => {
            let mixture = vec![gas.viscosity(temperature, &fractions), gas.conductivity(temperature, &fractions)];
            [mixture, gas.diffusivities(temperature, gas.gas_constant(masses) * temperature, &fractions)].concat()
        }
    }
}

/// Each of a state's values, with the size by which its error is divided.
fn expected(state: &serde_json::Value, name: &str) -> Vec<(f64, f64)> {
    if name == "net" {
        let gross = numbers(&state["creation"]).into_iter().zip(numbers(&state["destruction"]));
        return gross.map(|(made, lost)| (made - lost, made.abs() + lost.abs())).collect();
    }
    numbers(&state[name]).into_iter().map(|value| (value, value.abs())).collect()
}

fn assert_agrees(name: &str, folder: &Path) {
    let table = table(name);
    let states = table["states"].as_array().unwrap();
    let has = |name: &str| !states[0][if name == "net" { "creation" } else { name }].is_null();
    let needs = Needs { reactions: true, transport: has("transport") };
    let gas = read_gas(table["file"].as_str().unwrap(), folder, table["phase"].as_str(), needs).unwrap();
    let inputs: Vec<Vec<f64>> =
        states.iter().map(|state| [vec![state["T"].as_f64().unwrap()], numbers(&state["masses"])].concat()).collect();
    for quantity in
        ["caloric", "enthalpies", "creation", "destruction", "net", "transport"].into_iter().filter(|name| has(name))
    {
        let found =
            evaluate(&inputs, expected(&states[0], quantity).len(), |x| property(&gas, quantity, x[0], &x[1..]));
        let pairs = found.iter().zip(states).flat_map(|(found, state)| found.iter().zip(expected(state, quantity)));
        let errors: Vec<f64> = pairs.map(|(found, (value, size))| (found - value) / size.max(1e-200)).collect();
        println!("{name} {quantity}: {:.1e}", largest(&errors));
        assert!(largest(&errors) < 1e-10, "{name} {quantity}");
    }
}

#[test]
fn the_built_in_mechanisms_and_every_rate_form_agree_with_cantera() {
    ["h2o2", "gri30", "rate_forms"].into_iter().for_each(|name| assert_agrees(name, ".".as_ref()));
}

#[test]
fn canteras_own_files_agree_with_cantera() {
    let Some(folder) = canteras_files() else { return };
    ["h2o2", "gri30", "air", "airNASA9", "ohn", "alzueta", "dodecane"]
        .into_iter()
        .for_each(|name| assert_agrees(name, &folder));
}

/// When a series first reaches a level.
fn arrival(series: &[(f64, f64)], level: f64) -> f64 {
    let pair = series.windows(2).find(|pair| pair[1].1 >= level).expect("the level is reached");
    let ((early, low), (late, high)) = (pair[0], pair[1]);
    early + (late - early) * (level - low) / (high - low)
}

/// Runs a case, and gives each probe's temperature over time.
fn probe_temperatures(setup: &Setup) -> Vec<Vec<(f64, f64)>> {
    let mut simulation = setup.start();
    let mut series = vec![Vec::new(); simulation.case().output.probes.len()];
    while !simulation.is_finished() {
        simulation.step().unwrap();
        series
            .iter_mut()
            .zip(simulation.probes().unwrap())
            .for_each(|(series, now)| series.push((simulation.clock().time, now.temperature)));
    }
    series
}

#[test]
fn ignition_delays_agree_with_cantera_at_short_and_long_steps() {
    for case in table("ignition").as_array().unwrap() {
        let [start, delay, slope, fastest] =
            ["T", "delay", "slope", "fastest"].map(|name| case[name].as_f64().unwrap());
        let file =
            if case["file"] == "h2o2.yaml" { "cases/ignition_hydrogen.json" } else { "cases/ignition_methane.json" };
        for steps in [2000, (delay / (100.0 * fastest)).min(200.0) as usize, 3] {
            let vessel = Setup::read(file).with(json!({"patch_icpp.1.temperature": start})).steps(steps, delay);
            let found = delay + (start + 400.0 - field(&vessel.run(), "temperature")[0]) / slope;
            let times = delay / steps as f64 / fastest;
            println!(
                "{file} from {start} K, at {times:.0} times the fastest time: {:+.4} %",
                100.0 * (found / delay - 1.0)
            );
            assert_near(found, delay, 1e-3);
        }
    }
}

#[test]
fn one_long_step_conserves_elements_through_ignition() {
    let mut simulation = Setup::read("cases/ignition_hydrogen.json")
        .with(json!({"x_domain.end": 1e3, "patch_icpp.1.length_x": 1e4}))
        .steps(1, 0.01)
        .start();
    let atoms = |masses: Vec<f64>, counts: [f64; 8]| {
        let weights = counts.iter().zip([2.016, 1.008, 15.999, 31.998, 17.007, 18.015, 33.006, 34.014]);
        masses.iter().zip(weights).map(|(mass, (count, weight))| mass * count / weight).sum::<f64>()
    };
    let (start, end) = (simulation.snapshot().unwrap(), finish(&mut simulation));
    assert!(field(&end, "temperature")[0] > 2800.0);
    for counts in [[2.0, 1.0, 0.0, 0.0, 1.0, 2.0, 1.0, 2.0], [0.0, 0.0, 1.0, 2.0, 1.0, 1.0, 2.0, 2.0]] {
        assert_near(atoms(budget(&end), counts), atoms(budget(&start), counts), 1e-13);
    }
}

fn first_error(setup: Setup) -> String {
    let mut simulation = setup.start();
    std::iter::from_fn(|| (!simulation.is_finished()).then(|| simulation.step()))
        .find_map(Result::err)
        .unwrap()
        .to_string()
}

#[test]
fn a_small_mechanism_that_is_too_fast_for_the_stages_is_integrated_instead() {
    // Once it has burnt, the peroxide decays in under a tenth of this step.
    let vessel =
        || Setup::read("cases/ignition_hydrogen.json").with(json!({"time_stepper": "rk3"})).steps(20_000, 4e-4);
    let (staged, stiff) = (vessel().with(json!({"chem_params.integrator": null})).run(), vessel().run());
    assert_near(field(&staged, "temperature")[0], field(&stiff, "temperature")[0], 1e-4);
    assert!(budget(&staged)[..10].iter().all(|&mass| mass > -1e-6 * sum(&budget(&staged)[..10])));
}

#[test]
fn unstable_chemistry_and_diffusion_are_reported() {
    let explicit = Setup::read("cases/ignition_methane.json").with(json!({"chem_params.integrator": null}));
    assert_says(&first_error(explicit), &["reactions are too fast for the step", "stiff"]);
    let fine = Setup::new(&[100])
        .gas("h2o2.yaml", 1500, "H2: 1, N2: 1")
        .with(json!({"x_domain.end": 1e-5, "chem_params.diffusion": true}));
    assert_says(&first_error(fine.steps(5, 2e-10)), &["diffusion is unstable"]);
}

#[test]
fn what_is_not_supported_is_refused_by_reaction_and_line() {
    let (folder, forms) =
        (tempfile::tempdir().unwrap(), std::fs::read_to_string("tests/data/rate_forms.yaml").unwrap());
    let read = |text: String| {
        std::fs::write(folder.path().join("own.yaml"), text).unwrap();
        read_gas("own.yaml", folder.path(), Some("forms"), Needs { reactions: true, transport: false })
    };
    let refusal = |text: String| read(text).unwrap_err().to_string();
    assert_eq!(read(format!("\u{feff}{}", forms.replace('\n', "\r\n"))).unwrap().species[10].name, "NO");
    let line = forms.lines().position(|line| line.contains("O + H2 <=> H + OH")).unwrap() + 1;
    assert_says(
        &refusal(forms.replace("Chebyshev\n", "Blowers-Masel\n")),
        &[&format!("own.yaml, line {line}, `O + H2 <=> H + OH`"), "Blowers-Masel"],
    );
    assert_says(&refusal(forms.replace("N2 + O,", "N2 + OH,")), &["element H does not balance"]);
    assert_says(&refusal(forms.replace("negative-A: true, ", "")), &["negative-A"]);
    assert_says(&refusal("ELEMENTS\nH O\nEND\n".to_owned()), &["ck2yaml --input="]);
    assert_says(
        &refusal(forms + &"- {equation: H2 => 2 H, rate-constant: [1, 0, 0]}\n".repeat(1500)),
        &["the limit is 1500"],
    );
}

/// The speed at which a front passes a case's two probes.
fn front_speed(file: &str, temperature: f64) -> f64 {
    let setup = Setup::read(file);
    let (case, series) = (setup.case(), probe_temperatures(&setup));
    let [first, second] =
        [0, 1].map(|probe| (case.grid.centre(case.output.probes[probe])[0], arrival(&series[probe], temperature)));
    (second.0 - first.0) / (second.1 - first.1)
}

#[test]
#[ignore = "a long validation"]
fn validation_a_hydrogen_flame_moves_at_canteras_speed() {
    let speed = front_speed("cases/flame_hydrogen.json", 600.0);
    println!("{speed:.4} m/s");
    assert_near(speed, 2.3317, 0.01);
}

#[test]
#[ignore = "a long validation"]
fn validation_a_detonation_moves_at_the_chapman_jouguet_speed() {
    let speed = front_speed("cases/detonation_hydrogen.json", 1000.0);
    println!("{speed:.1} m/s");
    assert_near(speed, 1692.225, 0.01);
}
