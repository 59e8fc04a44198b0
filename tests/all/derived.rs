//! Derived fields, and running means and variances.

use std::f64::consts::TAU;

use serde_json::json;

use crate::support::*;

fn vortices(cells: usize) -> Setup {
    Setup::new(&[cells, cells]).with(json!({
        "patch_icpp.1.vel.1": "sin(2*pi*x)*cos(2*pi*y)", "patch_icpp.1.vel.2": "-cos(2*pi*x)*sin(2*pi*y)",
        "patch_icpp.1.alpha_rho.1": "2 + sin(2*pi*x)", "patch_icpp.1.pres": 9,
        "omega_wrt.3": true, "qm_wrt": true, "schlieren_wrt": true, "c_wrt": true, "mach_wrt": true,
    }))
}

#[test]
fn derived_fields_converge_to_their_formulas() {
    type Formula = fn(f64, f64) -> f64;
    let exact: [(&str, Formula); 5] = [
        ("vorticity_z", |x, y| 2.0 * TAU * x.sin() * y.sin()),
        ("q_criterion", |x, y| TAU * TAU * ((x.sin() * y.sin()).powi(2) - (x.cos() * y.cos()).powi(2))),
        ("density_gradient", |x, _| TAU * x.cos().abs()),
        ("sound_speed", |x, _| (12.6 / (2.0 + x.sin())).sqrt()),
        ("mach_number", |x, y| (x.sin() * y.cos()).hypot(x.cos() * y.sin()) / (12.6 / (2.0 + x.sin())).sqrt()),
    ];
    let [coarse, fine] = [16, 32].map(|cells| vortices(cells).start().snapshot().unwrap());
    for (name, exact) in exact {
        let [coarse, fine] =
            [&coarse, &fine].map(|start| largest(&errors(start, name, |[x, y, _]| exact(TAU * x, TAU * y))));
        assert!(fine < 1e-14 || coarse > 3.6 * fine, "{name}: {coarse} {fine}");
    }
}

#[test]
fn heat_release_warms_the_gas_as_it_says() {
    let reacting = json!({"chem_params.reactions": true, "heat_release_wrt": true});
    let mut simulation =
        Setup::new(&[8]).gas("h2o2.yaml", 1500, "H: 1, O2: 1, N2: 30").with(reacting).steps(1, 1e-13).start();
    let (start, end) = (simulation.snapshot().unwrap(), finish(&mut simulation));
    let gas = start.case.model.gas().unwrap();
    let enthalpy = |state: &fluxwall::solver::Snapshot| {
        gas.enthalpies(1500.0).iter().zip(&state.conserved).map(|(h, mass)| h * mass[0]).sum::<f64>()
    };
    assert_near(field(&start, "heat_release")[0], (enthalpy(&start) - enthalpy(&end)) / 1e-13, 1e-3);
}

#[test]
fn a_passing_wave_leaves_its_mean_and_variance() {
    let wave =
        json!({"patch_icpp.1.alpha_rho.1": "1 + 0.2*sin(2*pi*x)", "patch_icpp.1.vel.1": 1, "statistics_start": 0.25});
    let end = Setup::new(&[48]).with(wave).steps(250, 1.25).run();
    assert!(
        largest(&errors(&end, "mean_density", |_| 1.0)) < 1e-4
            && largest(&errors(&end, "variance_density", |_| 0.02)) < 1e-4
    );
    assert!(largest(&field(&end, "variance_pressure")) < 1e-20);
}

#[test]
fn statistics_may_begin_at_a_restart_and_then_survive_one() {
    let (folder, steps) = (tempfile::tempdir().unwrap(), json!({"t_step_save": 4, "dt": 2e-3, "t_step_stop": 12}));
    let (case, [whole, broken]) =
        (vortices(16).with(steps).save(folder.path()), ["whole", "broken"].map(|name| folder.path().join(name)));
    let run = |out: &std::path::Path, options: &str| {
        fluxwall(&format!("run {{}} --restart --out {{}} {options}"), &[&case, &out])
    };
    run(&whole, "--set statistics_start=0.01").ends(0);
    run(&broken, "--set t_step_stop=4").ends(0);
    assert_says(&run(&broken, "--set statistics_start=0.001").ends(2), &["no statistics from 1e-3"]);
    run(&broken, "--set statistics_start=0.01 --set t_step_stop=8").ends(0);
    run(&broken, "--set statistics_start=0.01").ends(0);
    let last = |folder: &std::path::Path, name: &str| {
        let save = fluxwall::output::Stored::saves(folder).unwrap().pop().unwrap();
        save.field(name, save.region()).unwrap()
    };
    for name in ["mean_velocity_x", "variance_pressure", "vorticity_z"] {
        assert!(last(&whole, name) == last(&broken, name) && largest(&last(&whole, name)) > 0.0);
    }
}
