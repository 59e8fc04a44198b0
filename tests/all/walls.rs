//! Immersed walls: budgets, exact solutions, and inputs that broke other solvers.

use std::f64::consts::PI;

use fluxwall::solver::Snapshot;
use serde_json::{Value, json};

use crate::support::*;

pub fn circle(centre: [f64; 2], radius: f64) -> Value {
    json!({
        "ib": true, "num_ibs": 1, "patch_ib.1.geometry": "circle", "patch_ib.1.radius": radius,
        "patch_ib.1.x_centroid": centre[0], "patch_ib.1.y_centroid": centre[1],
    })
}

/// A carbon cylinder in a periodic millimetre of moving air.
pub fn burning(cells: usize, wall: f64, gas: f64) -> Setup {
    let carbon = json!({
        "x_domain.end": 1e-3, "y_domain.end": 1e-3, "patch_icpp.1.vel.1": 20, "viscous": true,
        "chem_params.diffusion": true, "chem_params.transport_dt": true, "chem_params.reactions": true,
        "chem_params.reaction_substeps": 2, "surface_cantera_file": "carbon_surface.yaml", "surface_phase": "carbon_surface",
        "patch_ib.1.thermal_bc": "isothermal", "patch_ib.1.Twall": wall, "patch_ib.1.surface_reaction": 1,
    });
    let air = Setup::new(&[cells, cells]).gas("carbon_gas.yaml", gas, "O2: 0.2, N2: 0.77, H2O: 0.03");
    air.with(circle([0.5e-3, 0.51e-3], 0.2e-3)).with(carbon).until(4e-6, 0.5)
}

#[test]
fn the_gas_gains_exactly_what_a_burning_wall_gives() {
    let mut simulation = burning(32, 2000.0, 1200.0).start();
    let before = budget(&simulation.snapshot().unwrap());
    let end = finish(&mut simulation);
    let (after, mass) = (budget(&end), |parts: &[f64]| parts[..11].iter().sum::<f64>());
    assert!(mass(&end.memory.wall_totals) > 1e-4 * mass(&before));
    assert!((mass(&after) - mass(&before) - mass(&end.memory.wall_totals)).abs() < 1e-13 * mass(&before));
    assert_near(after[5], before[5], 1e-13);
    [11, 13]
        .into_iter()
        .for_each(|quantity| assert_near(after[quantity] - end.memory.wall_totals[quantity], before[quantity], 1e-12));
}

fn assert_physical(end: &Snapshot) {
    let species: Vec<Vec<f64>> =
        end.variables().filter(|v| v.name.starts_with("Y_")).map(|v| v.values.into_owned()).collect();
    let sums = (0..end.occupancy.solid.len()).map(|cell| species.iter().map(|y| y[cell]).sum::<f64>() - 1.0);
    assert!(largest(&sums.collect::<Vec<_>>()) < 1e-14 && species.iter().flatten().all(|y| (0.0..=1.0).contains(y)));
    assert!(field(end, "temperature").iter().all(|&temperature| temperature > 250.0));
}

#[test]
fn a_greedy_or_cold_wall_keeps_the_gas_physical() {
    for is_flux_wall in [true, false] {
        for (wall, gas) in [(3500.0, 1500.0), (300.0, 2500.0)] {
            assert_physical(&burning(24, wall, gas).with(json!({"ib_flux_wall": is_flux_wall})).run());
        }
    }
}

#[test]
fn channel_flow_between_walls_off_the_grid_lines_tends_to_poiseuilles_at_second_order() {
    // The slab leaves two thirds of the box, and its faces lie a third of a cell from the grid lines.
    let error = |cells: usize| {
        let gap = 2.0 / 3f64;
        let slab = json!({
            "ib": true, "num_ibs": 1, "patch_ib.1.geometry": "rectangle", "patch_ib.1.x_centroid": 0.5, "patch_ib.1.length_x": 3,
            "patch_ib.1.y_centroid": 0.5 + 1.0 / (3 * cells) as f64, "patch_ib.1.length_y": 1.0 - gap, "bf_x": true, "g_x": 0.01,
        });
        let mut simulation = Setup::new(&[6, cells]).with(slab).viscous(0.1).until(5.0, 0.5).start();
        let rate = budget(&finish(&mut simulation))[1];
        assert_near(simulation.loads()[0].force()[0], 0.01 * gap, 1e-3);
        rate / (0.01 * gap.powi(3) / (12.0 * 0.1)) - 1.0
    };
    assert!(error(48).abs() < 0.003 && error(24) / error(48) > 3.8, "{} {}", error(24), error(48));
}

#[test]
fn heat_crosses_a_gap_at_fouriers_rate() {
    let slab = |body: usize, centre: f64, temperature: f64| {
        let keys = ["geometry", "x_centroid", "length_x", "y_centroid", "length_y", "thermal_bc", "Twall"];
        let values =
            [json!("rectangle"), json!(0.5), json!(3), json!(centre), json!(0.21), json!(1), json!(temperature)];
        Value::Object(keys.iter().map(|key| format!("patch_ib.{body}.{key}")).zip(values).collect())
    };
    let conducting = json!({"ib": true, "num_ibs": 2, "fluid_pp.1.k_therm": 0.3, "fluid_pp.1.cv": 2.5});
    let gaps = Setup::new(&[6, 32]).with(conducting).with(slab(1, 0.26, 0.95)).with(slab(2, 0.76, 1.05));
    let mut simulation = gaps.viscous(0.05).until(1.5, 0.5).start();
    finish(&mut simulation);
    assert_near(simulation.loads()[0].heat, 2.0 * 0.3 * 0.1 / 0.29, 1e-3);
}

#[test]
fn a_body_feels_the_same_wherever_it_lies_in_a_periodic_box() {
    for is_flux_wall in [true, false] {
        let load = |centre: f64| {
            let stream = json!({"patch_icpp.1.vel.1": 0.3, "patch_icpp.1.vel.2": 0.1, "ib_flux_wall": is_flux_wall});
            let mut simulation =
                Setup::new(&[32, 32]).with(circle([centre; 2], 0.2)).with(stream).viscous(0.01).steps(40, 0.2).start();
            finish(&mut simulation);
            simulation.loads()[0].clone()
        };
        let (middle, corner) = (load(0.5), load(0.0));
        (0..2).for_each(|axis| assert_near(corner.force()[axis], middle.force()[axis], 1e-9));
        if is_flux_wall {
            assert_near(corner.area, 2.0 * PI * 0.2, 0.01);
        }
    }
}

#[test]
fn still_water_stays_still_round_a_body() {
    for low_mach in [0, 1, 2] {
        let water = json!({
            "fluid_pp.1.gamma": 0.294, "fluid_pp.1.pi_inf": 7.8e8, "patch_icpp.1.alpha_rho.1": 1000, "patch_icpp.1.pres": 1e5,
            "low_Mach": low_mach, "weno_eps": 1e-16,
        });
        let end = Setup::new(&[24, 24]).with(circle([0.5, 0.47], 0.2)).with(water).viscous(1e-3).steps(200, 2e-3).run();
        assert!(largest(&field(&end, "velocity_x")) < 1e-9);
    }
}

#[test]
fn absurd_values_inside_a_body_do_not_set_the_step() {
    let inside = json!({
        "num_patches": 2, "patch_icpp.2.geometry": "circle", "patch_icpp.2.x_centroid": 0.5, "patch_icpp.2.y_centroid": 0.5,
        "patch_icpp.2.radius": 0.15, "patch_icpp.2.alter_patch.1": true, "patch_icpp.2.alpha_rho.1": 1e-9,
        "patch_icpp.2.pres": 1e9, "patch_icpp.2.vel.1": 1e6, "patch_icpp.2.vel.2": 0, "patch_icpp.1.vel.1": 0.2,
    });
    let plain =
        Setup::new(&[24, 24]).with(circle([0.5, 0.5], 0.25)).with(json!({"patch_icpp.1.vel.1": 0.2})).until(0.1, 0.5);
    let [plain, absurd] = [plain.clone(), plain.with(inside)].map(|setup| setup.run());
    assert_eq!((plain.clock, budget(&plain)), (absurd.clock, budget(&absurd)));
}
