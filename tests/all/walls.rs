//! Immersed walls: budgets, exact solutions, and inputs that broke other solvers.

use std::f64::consts::PI;

use fluxwall::solver::Snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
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
    let bodies = [circle([0.5, 0.47], 0.2), slab([0.5, 0.47], [3.0, 0.2], 0.0)];
    for (low_mach, body) in [0, 1, 2].into_iter().flat_map(|low_mach| bodies.clone().map(|body| (low_mach, body))) {
        let water = json!({
            "fluid_pp.1.gamma": 0.294, "fluid_pp.1.pi_inf": 7.8e8, "patch_icpp.1.alpha_rho.1": 1000, "patch_icpp.1.pres": 1e5,
            "low_Mach": low_mach, "weno_eps": 1e-16,
        });
        let end = Setup::new(&[24, 24]).with(body).with(water).viscous(1e-3).steps(200, 2e-3).run();
        assert!(largest(&field(&end, "velocity_x")) < 1e-9);
    }
}

#[test]
fn absurd_values_inside_overlapping_spheres_change_nothing() {
    let centres = [[0.4, 0.5, 0.5], [0.62, 0.55, 0.47]];
    let stream = Setup::new(&[16; 3]).with(json!({"patch_icpp.1.vel.1": 0.2})).until(0.1, 0.5);
    let plain = (1..).zip(centres).fold(stream, |setup, (body, centre)| setup.with(ball(body, 3, centre, 0.2, false)));
    let inside = |(patch, [x, y, z]): (usize, [f64; 3])| {
        let values = json!({
            "geometry": "sphere", "x_centroid": x, "y_centroid": y, "z_centroid": z, "radius": 0.2, "alter_patch.1": true,
            "alpha_rho.1": 1e-9, "pres": 1e9, "vel.1": 1e6, "vel.2": 0, "vel.3": 0,
        });
        Value::Object(
            values
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| (format!("patch_icpp.{patch}.{key}"), value.clone()))
                .collect(),
        )
    };
    let absurd = (2..).zip(centres).map(inside).fold(plain.clone().with(json!({"num_patches": 3})), Setup::with);
    let [plain, absurd] = [plain, absurd].map(|setup| setup.run());
    assert_eq!((plain.clock, budget(&plain)), (absurd.clock, budget(&absurd)));
}

fn ball(body: usize, dims: usize, centre: [f64; 3], radius: f64, slips: bool) -> Value {
    let key = |name: &str| format!("patch_ib.{body}.{name}");
    json!({
        "ib": true, "num_ibs": body, key("geometry"): (["circle", "sphere"][dims - 2]), key("radius"): radius, key("slip"): slips,
        key("x_centroid"): centre[0], key("y_centroid"): centre[1], key("z_centroid"): (dims == 3).then_some(centre[2]),
    })
}

fn slab(centre: [f64; 2], size: [f64; 2], angle: f64) -> Value {
    json!({
        "ib": true, "num_ibs": 1, "patch_ib.1.geometry": "rectangle", "patch_ib.1.angles.3": angle,
        "patch_ib.1.x_centroid": centre[0], "patch_ib.1.y_centroid": centre[1],
        "patch_ib.1.length_x": size[0], "patch_ib.1.length_y": size[1],
    })
}

/// The drift of the total mass and energy, if the run ends at all.
fn drift(setup: Setup) -> f64 {
    let mut simulation = setup.start();
    let (before, after) = (budget(&simulation.snapshot().unwrap()), budget(&finish(&mut simulation)));
    largest(&[0, before.len() - 1].map(|quantity| after[quantity] / before[quantity] - 1.0))
}

#[test]
fn slip_cylinders_a_cell_apart_or_touching_keep_their_mass_at_half_the_speed_of_sound() {
    for gap in [1.0, 0.2, 0.0, -1.0] {
        let pair =
            [1, 2].map(|body| ball(body, 2, [0.5, 0.51 + (body as f64 - 1.5) * (0.3 + gap / 48.0), 0.0], 0.15, true));
        let stream = Setup::new(&[48, 48]).with(json!({"patch_icpp.1.vel.1": 0.59})).until(2.0, 0.7);
        assert!(drift(pair.into_iter().fold(stream, Setup::with)) < 1e-13);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 12, max_shrink_iters: 0, ..Default::default() })]

    /// The balls overlap, pinch the flow, seal pockets, cross the sides and may be smaller than a cell.
    #[test]
    fn any_heap_of_balls_takes_the_full_step_and_conserves(
        dims in 2..4usize,
        balls in prop::collection::vec(([0.0..1.0, 0.0..1.0, 0.0..1.0], 0.02..0.25, any::<bool>()), 4..12),
        side in prop::sample::select(vec!["periodic", "slip_wall", "no_slip_wall"]),
    ) {
        let (cells, cfl) = [(40, 0.9), (16, 0.6)][dims - 2];
        let stream = Setup::new(&vec![cells; dims]).with(json!({"patch_icpp.1.vel.1": 0.3, "patch_icpp.1.vel.2": -0.2}));
        let bodies = (1..).zip(balls).map(|(body, (centre, radius, slips))| ball(body, dims, centre, radius, slips));
        prop_assert!(drift(bodies.fold(stream.sides(1, side, side).viscous(1e-3).until(0.7, cfl), Setup::with)) < 1e-13);
    }
}

#[test]
fn a_thin_plate_feels_what_a_control_volume_loses() {
    for thickness in [2.0, 3.0, 4.0] {
        let stream = json!({"patch_icpp.1.vel.1": 0.237});
        let plate = Setup::new(&[64, 64]).with(slab([0.5, 0.5], [0.3, thickness / 64.0], PI / 4.0)).with(stream);
        let mut simulation = plate.viscous(0.237 * 0.3 / 300.0).steps(300, 2.0).start();
        let (before, mut impulse) = (budget(&simulation.snapshot().unwrap()), [0.0; 2]);
        while !simulation.is_finished() {
            simulation.step().unwrap();
            (0..2).for_each(|axis| impulse[axis] += simulation.loads()[0].force()[axis] * 2.0 / 300.0);
        }
        let after = budget(&simulation.snapshot().unwrap());
        (0..2).for_each(|axis| assert_near(before[1 + axis] - after[1 + axis], impulse[axis], 1e-10));
        assert!(impulse[0] > 0.0 && impulse[1] < -0.5 * impulse[0], "the force is across the plate: {impulse:?}");
    }
}

#[test]
fn a_plate_two_cells_thick_holds_a_pressure_at_any_angle() {
    for angle in [0.0, 0.2, PI / 4.0] {
        let (sine, cosine) = f64::sin_cos(angle);
        let pressure = format!("1.5 + 0.5*tanh(1e4*((y - 0.503)*{cosine} - (x - 0.5)*{sine}))");
        let closed = Setup::new(&[24, 24]).sides(0, "slip_wall", "slip_wall").sides(1, "slip_wall", "slip_wall");
        let end = closed
            .with(slab([0.5, 0.503], [3.0, 2.0 / 24.0], angle))
            .with(json!({"patch_icpp.1.pres": pressure}))
            .until(1.0, 0.7)
            .run();
        assert!(largest(&field(&end, "velocity_y")) < 1e-13);
    }
}

#[test]
fn an_interface_passes_along_a_wall_and_leaves_the_pressure_alone() {
    let water = "(0.5 + 0.499999*tanh(40*sin(2*pi*x)))";
    for solver in ["hllc", "hll"] {
        let two_fluids = json!({
            "num_fluids": 2, "fluid_pp.2.gamma": 0.294, "fluid_pp.2.pi_inf": 78, "riemann_solver": solver, "patch_ib.1.slip": true,
            "patch_icpp.1.alpha.1": format!("1 - {water}"), "patch_icpp.1.alpha_rho.1": format!("1 - {water}"),
            "patch_icpp.1.alpha.2": water, "patch_icpp.1.alpha_rho.2": format!("800*{water}"),
            "patch_icpp.1.vel.1": 0.4, "patch_icpp.1.vel.2": 0.1,
        });
        // The wall climbs one box in four, and so meets its own periodic image.
        let wall = slab([0.5, 0.13], [9.0, 0.1], 0.25f64.atan());
        let end =
            Setup::new(&[48, 12]).with(json!({"y_domain.end": 0.25})).with(wall).with(two_fluids).until(0.3, 0.5).run();
        assert!(
            largest(&errors(&end, "pressure", |_| 1.0)) < 1e-9 && largest(&errors(&end, "velocity_y", |_| 0.1)) < 1e-9
        );
    }
}

#[test]
fn a_sphere_feels_the_same_force_and_torque_on_the_corner_of_a_periodic_box() {
    let load = |centre: f64| {
        let spinning = json!({"patch_icpp.1.vel.1": 0.3, "patch_ib.1.angular_vel.3": 0.5});
        let setup = Setup::new(&[16; 3]).with(ball(1, 3, [centre; 3], 0.25, false)).with(spinning);
        let mut simulation = setup.viscous(0.01).steps(10, 0.15).start();
        finish(&mut simulation);
        simulation.loads()[0].clone()
    };
    let (middle, corner) = (load(0.5), load(0.0));
    (0..2).for_each(|axis| assert_near(corner.force()[axis], middle.force()[axis], 1e-9));
    assert_near(corner.torque[2], middle.torque[2], 1e-9);
    assert!(middle.torque[2] < 0.0 && middle.force()[2].abs() < 1e-14);
}

#[test]
fn a_wall_blows_the_mass_that_it_is_asked_to() {
    let blowing = Setup::new(&[32, 32]).with(circle([0.5, 0.5], 0.2)).with(json!({"patch_ib.1.v_blow": 1e-3}));
    let mut simulation = blowing.until(0.5, 0.7).start();
    let (before, after) = (budget(&simulation.snapshot().unwrap()), budget(&finish(&mut simulation)));
    assert_near(after[0] - before[0], 2.0 * PI * 0.2 * 1e-3 * 0.5, 3e-3);
}

#[test]
fn a_dozen_bodies_may_share_a_cell_and_more_are_refused() {
    let dust = |count: usize| {
        let turn = |body: usize| f64::sin_cos(body as f64);
        let balls = (1..=count)
            .map(|body| ball(body, 2, [0.53 + 0.1 * turn(body).0, 0.53 + 0.1 * turn(body).1, 0.0], 0.09, true));
        balls.fold(
            Setup::new(&[16, 16]).with(json!({"patch_icpp.1.vel.1": 0.2})).viscous(0.01).until(0.3, 0.7),
            Setup::with,
        )
    };
    assert!(drift(dust(12)) < 1e-13);
    assert_says(&dust(40).error(), &["`num_ibs`", "more than 16 bodies", "refine"]);
}

#[test]
fn a_wall_that_does_not_meet_itself_across_a_periodic_side_is_refused() {
    let pipe = |angle: f64| {
        Setup::new(&[16, 16]).with(slab([0.5, 0.5], [3.0, 0.5], angle)).with(json!({"patch_ib.1.inside_out": true}))
    };
    assert!(drift(pipe(0.0)) < 1e-13);
    assert_says(&pipe(0.2).error(), &["`bc_x%beg`", "do not meet"]);
}

#[test]
fn a_steep_valley_of_pressure_has_no_negative_face() {
    // Two cells are all but empty, so every stencil's parabola dips below zero between them.
    let valley = json!({"patch_icpp.1.pres": "0.5005 + 0.4995*tanh(1e3*(abs(x - 0.25) - 0.03125))"});
    let end = Setup::new(&[32, 16]).with(circle([0.7, 0.5], 0.1)).with(valley).until(0.05, 0.3).run();
    assert!(field(&end, "pressure").iter().all(|&pressure| pressure > 0.1));
}
