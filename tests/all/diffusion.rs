//! Viscosity and heat conduction against exact solutions.

use std::f64::consts::TAU;

use serde_json::json;

use crate::support::*;

#[test]
fn a_shear_wave_decays_at_second_order_in_each_viscous_form() {
    for form in [json!({}), json!({"weno_Re_flux": true}), json!({"weno_Re_flux": true, "weno_avg": true})] {
        let error = |cells| {
            let shear =
                Setup::new(&[cells, 6]).with(json!({"patch_icpp.1.vel.2": "1e-4*sin(2*pi*x)"})).with(form.clone());
            let exact = |[x, ..]: [f64; 3]| 1e-4 * (TAU * x).sin() * (-0.01 * TAU * TAU).exp();
            largest(&errors(&shear.viscous(0.01).steps(400, 1.0).run(), "velocity_y", exact)) / 1e-4
        };
        assert!(error(64) < 1e-3 && error(32) / error(64) > 3.8, "{form}: {:e} {:e}", error(32), error(64));
    }
}

/// Friction heats a shear wave where its gradient is steep. Without viscous work the heat would appear at its crests.
#[test]
fn friction_heats_the_fluid_where_it_shears() {
    for solver in ["hllc", "hll", "lax_friedrichs"] {
        let shear = json!({"patch_icpp.1.vel.2": "0.1*sin(2*pi*x)", "riemann_solver": solver});
        let end = Setup::new(&[64, 6]).with(shear).viscous(0.01).steps(20, 0.005).run();
        let peak = 0.4 * 0.01 * (0.1 * TAU).powi(2) * 0.005;
        let misses = errors(&end, "pressure", |[x, ..]| 1.0 + peak * (TAU * x).cos().powi(2));
        assert!(largest(&misses) < 0.02 * peak, "{solver}: {:e}", largest(&misses) / peak);
    }
}

fn pipe(cells: usize) -> Setup {
    Setup::new(&[6, cells]).with(json!({"cyl_coord": true})).sides(1, "reflective", "no_slip_wall")
}

#[test]
fn pipe_flow_settles_to_poiseuilles_profile() {
    let end = pipe(24).viscous(0.1).with(json!({"bf_x": true, "g_x": 4e-3})).steps(20_000, 16.0).run();
    assert!(largest(&errors(&end, "velocity_x", |[_, y, _]| 0.01 * (1.0 - y * y))) < 4e-5);
}

/// A uniform expansion v = a·y has uniform stress, whose radial and hoop parts cancel.
#[test]
fn hoop_stress_balances_a_uniform_expansion() {
    let expansion =
        pipe(40).sides(1, "reflective", "extrapolation").with(json!({"patch_icpp.1.vel.2": "1e-3*y"})).steps(1, 1e-5);
    let [inviscid, viscous] =
        [expansion.clone(), expansion.viscous(1.0)].map(|setup| field(&setup.run(), "velocity_y"));
    // Without the hoop stress, the change would be about μ·a·dt/y.
    let changes: Vec<f64> = (6 * 4..6 * 30).map(|cell| viscous[cell] - inviscid[cell]).collect();
    assert!(largest(&changes) < 1e-3 * 1e-8, "{:e}", largest(&changes));
}

#[test]
fn heat_settles_to_a_line_between_isothermal_walls() {
    let walls = json!({
        "fluid_pp.1.k_therm": 0.5, "fluid_pp.1.cv": 2.5, "bc_x.isothermal_in": true, "bc_x.Twall_in": 0.9,
        "bc_x.isothermal_out": true, "bc_x.Twall_out": 1.2,
    });
    let end =
        Setup::new(&[16]).sides(0, "no_slip_wall", "no_slip_wall").with(walls).viscous(0.1).until(12.0, 0.5).run();
    assert!(largest(&errors(&end, "temperature", |[x, ..]| 0.9 + 0.3 * x)) < 1e-4);
    assert!(largest(&field(&end, "velocity_x")) < 1e-4);
}

#[test]
fn a_cold_side_neither_leaks_gas_nor_makes_it() {
    let cold =
        json!({"x_domain.end": 1e-3, "chem_params.diffusion": true, "bc_x.isothermal_in": true, "bc_x.Twall_in": 300});
    let closed = Setup::new(&[32]).gas("h2o2.yaml", 2500, "H2: 0.3, N2: 0.7").sides(0, "no_slip_wall", "no_slip_wall");
    let mut simulation = closed.with(cold).steps(400, 1e-6).start();
    let (before, after) = (budget(&simulation.snapshot().unwrap()), budget(&finish(&mut simulation)));
    [0, 9].into_iter().for_each(|species| assert_near(after[species], before[species], 1e-13));
    assert!(after[11] < before[11]);
}
