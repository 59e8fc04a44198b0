//! Inviscid flow against exact solutions.

use std::f64::consts::TAU;

use serde_json::{Value, json};

use crate::support::*;

/// Sod's tube at t = 0.2 (Toro 2009, table 4.3).
fn sod_density(x: f64) -> f64 {
    let (speed, sound) = ((x - 0.5) / 0.2, 1.4f64.sqrt());
    match speed {
        _ if speed < -sound => 1.0,
        ..-0.07027 => (1.0 / 1.2 - speed / (6.0 * sound)).powi(5),
        ..0.92745 => 0.42632,
        ..1.75216 => 0.26557,
        _ => 0.125,
    }
}

#[test]
fn sods_tube_converges_to_the_exact_solution() {
    for solver in ["hllc", "hll", "lax_friedrichs"] {
        let error = |cells: usize| {
            let tube = Setup::read("cases/shock_tube.json").with(json!({"m": cells - 1, "riemann_solver": solver}));
            mean_size(&errors(&tube.run(), "density", |[x, ..]| sod_density(x)))
        };
        let (coarse, fine) = (error(200), error(800));
        assert!(fine < 9e-4 && coarse / fine > 3.0, "{solver}: {coarse:e}, {fine:e}");
    }
}

fn wave(cells: usize) -> Setup {
    Setup::new(&[cells]).with(json!({"patch_icpp.1.alpha_rho.1": "1 + 0.2*sin(2*pi*x)", "patch_icpp.1.vel.1": 1}))
}

/// The equation of a density wave is linear, so point values stand for the averages of a wave of the same shape.
fn wave_error(setup: &Setup, end: f64) -> f64 {
    mean_size(&errors(&setup.run(), "density", |[x, ..]| 1.0 + 0.2 * (TAU * (x - end)).sin()))
}

fn muscl(limiter: &str) -> Value {
    json!({"recon_type": "muscl", "muscl_order": 2, "muscl_lim": limiter, "muscl_eps": 0})
}

#[test]
fn each_reconstruction_has_its_order() {
    let schemes = [
        (json!({"weno_order": 1}), 0.95),
        // Without a large enough epsilon, third-order weights fall to second order at extrema.
        (json!({"weno_order": 3, "weno_eps": 1e-2}), 2.9),
        (json!({"weno_order": 3, "weno_eps": 1e-2, "mapped_weno": true}), 2.9),
        (json!({"weno_order": 3, "weno_eps": 1e-1, "wenoz": true}), 2.9),
        (json!({}), 4.9),
        (json!({"mapped_weno": true}), 4.9),
        (json!({"wenoz": true}), 4.9),
        (json!({"teno": true, "teno_CT": 1e-6}), 4.9),
        (json!({"mapped_weno": true, "mp_weno": true}), 4.9),
        (json!({"weno_order": 7}), 5.9),
        (json!({"weno_order": 7, "mapped_weno": true}), 6.8),
        (json!({"weno_order": 7, "wenoz": true, "wenoz_q": 2}), 6.8),
        (json!({"weno_order": 7, "teno": true, "teno_CT": 1e-9}), 6.8),
        (muscl("unlimited"), 1.95),
        (muscl("minmod"), 1.6),
        (muscl("mc"), 1.7),
        (muscl("van_albada"), 1.7),
        (muscl("van_leer"), 1.7),
        (muscl("superbee"), 1.5),
    ];
    for (scheme, least) in schemes {
        let setup = |cells| wave(cells).with(json!({"mapped_weno": false})).with(scheme.clone()).steps(8000, 0.25);
        let order = (wave_error(&setup(40), 0.25) / wave_error(&setup(80), 0.25)).log2();
        println!("{order:.2} {scheme}");
        assert!(order > least, "{scheme}: order {order}");
    }
}

#[test]
fn each_riemann_solver_keeps_fifth_order() {
    for solver in ["hllc", "hll", "lax_friedrichs"] {
        let error = |cells| wave_error(&wave(cells).with(json!({"riemann_solver": solver})).steps(1000, 0.25), 0.25);
        assert!((error(40) / error(80)).log2() > 4.9, "{solver}");
    }
}

#[test]
fn each_time_stepper_has_its_order() {
    for (stepper, order) in [("rk1", 1.0), ("rk2", 2.0), ("rk3", 3.0)] {
        let density =
            |steps| field(&wave(20).with(json!({"time_stepper": stepper})).steps(steps, 0.1).run(), "density");
        let [coarse, middle, fine] = [20, 40, 80].map(density);
        let gap = |a: &[f64], b: &[f64]| mean_size(&Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b)));
        assert_near((gap(&coarse, &middle) / gap(&middle, &fine)).log2(), order, 0.03);
    }
}

#[test]
fn a_stretched_grid_converges() {
    let error = |cells| {
        let pulse = json!({
            "patch_icpp.1.alpha_rho.1": "1 + 0.2*exp(-60*(x - 0.6)**2)", "stretch_x": true, "a_x": 2, "x_a": -0.5, "x_b": 0.5,
        });
        let end = wave(cells).with(pulse).sides(0, "extrapolation", "extrapolation").steps(400, 0.1).run();
        mean_size(&errors(&end, "density", |[x, ..]| 1.0 + 0.2 * (-60.0 * (x - 0.7).powi(2)).exp()))
    };
    // Point values differ from averages at second order, and unevenly on such a grid.
    assert!(error(200) < 2e-6 && error(100) / error(200) > 3.8, "{:e} {:e}", error(100), error(200));
}

#[test]
fn superbee_treats_falling_and_rising_slopes_alike() {
    let end = wave(64).with(json!({"mapped_weno": false})).with(muscl("superbee")).steps(400, 1.0);
    let density = field(&end.run(), "density");
    assert!((0..32).all(|i| (density[i] + density[i + 32] - 2.0).abs() < 1e-10));
    assert!(wave_error(&end, 1.0) < 3e-3);
}

#[test]
fn an_interface_moves_with_the_flow_and_leaves_the_pressure_alone() {
    for solver in ["hllc", "hll", "lax_friedrichs"] {
        let alpha = "(0.5 + 0.4*sin(2*pi*x))";
        let two_fluids = json!({
            "num_fluids": 2, "fluid_pp.2.gamma": 0.4, "fluid_pp.2.pi_inf": 3, "riemann_solver": solver,
            "patch_icpp.1.alpha.1": alpha, "patch_icpp.1.alpha.2": format!("1 - {alpha}"),
            "patch_icpp.1.alpha_rho.1": alpha, "patch_icpp.1.alpha_rho.2": format!("5*(1 - {alpha})"),
        });
        let end = wave(64).with(two_fluids).steps(200, 0.25).run();
        assert!(largest(&errors(&end, "alpha_1", |[x, ..]| 0.5 + 0.4 * (TAU * (x - 0.25)).sin())) < 1e-5, "{solver}");
        assert!(largest(&errors(&end, "pressure", |_| 1.0)) < 1e-5, "{solver}");
    }
}

#[test]
fn wall_sides_keep_mass_and_energy() {
    for wall in ["slip_wall", "no_slip_wall", "reflective"] {
        let blast =
            json!({"patch_icpp.1.pres": "1 + x*y", "patch_icpp.1.vel.1": "0.3*y", "patch_icpp.1.alpha_rho.1": "1 + x"});
        let mut simulation = Setup::new(&[20, 16])
            .with(blast)
            .sides(0, wall, wall)
            .sides(1, wall, wall)
            .viscous(1e-3)
            .until(0.5, 0.4)
            .start();
        let (before, after) = (budget(&simulation.snapshot().unwrap()), budget(&finish(&mut simulation)));
        [0, 3].into_iter().for_each(|quantity| assert_near(after[quantity], before[quantity], 1e-13));
    }
}

#[test]
fn a_pulse_leaves_through_non_reflecting_sides() {
    let pulse = "(1 + 1e-3*exp(-200*(x - 0.5)**2))";
    let sound = json!({"patch_icpp.1.pres": pulse, "patch_icpp.1.alpha_rho.1": format!("{pulse}**(1/1.4)")});
    let end = Setup::new(&[200]).with(sound).sides(0, "non_reflecting", "non_reflecting").until(0.7, 0.5).run();
    assert!(largest(&errors(&end, "pressure", |_| 1.0)) < 1e-6);
}

#[test]
fn a_body_force_gives_its_impulse() {
    let end = Setup::new(&[8, 8]).with(json!({"bf_y": true, "g_y": 3})).steps(10, 0.1).run();
    assert!(largest(&errors(&end, "velocity_y", |_| 0.3)) < 1e-14);
}
