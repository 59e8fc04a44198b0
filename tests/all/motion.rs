//! Bodies that move: budgets, exact solutions and published figures.
//!
//! Each `validation_` test is a row of the table in `docs/motion.md`. The others are small versions, or quick already.

use std::f64::consts::{PI, TAU};

use fluxwall::Simulation;
use fluxwall::solver::{Pose, Snapshot};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;
use crate::wall_validation::{assert_within_bounds, case, history, miss, regridded};
use crate::walls::burning;

fn merged(mut keys: Value, more: Value) -> Value {
    keys.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    keys
}

fn free_ball(centre: &[f64], radius: f64, density: f64, more: Value) -> Value {
    let geometry = ["circle", "sphere"][centre.len() - 2];
    merged(
        centred(json!({"geometry": geometry, "radius": radius, "moving_ibm": "free", "rho_solid": density}), centre),
        more,
    )
}

fn colliding(restitution: f64, duration: f64, friction: f64) -> Value {
    json!({
        "collision_model": "soft_sphere", "coefficient_of_restitution": restitution, "collision_time": duration,
        "ib_coefficient_of_friction": friction,
    })
}

fn closed(setup: Setup, dims: usize) -> Setup {
    (0..dims).fold(setup, |setup, axis| setup.sides(axis, "slip_wall", "slip_wall"))
}

/// The first and the last state.
fn ends(setup: &Setup) -> [Snapshot; 2] {
    let mut simulation = setup.start();
    [simulation.snapshot().unwrap(), finish(&mut simulation)]
}

fn pose(simulation: &Simulation) -> Pose {
    simulation.memory().poses[0].clone()
}

#[test]
fn a_body_that_moves_with_a_stream_leaves_it_uniform() {
    let turned = json!({"length_x": 0.4, "length_y": 0.3, "angles.3": 0.1});
    let shapes = [
        (vec![32, 32], json!({"geometry": "circle", "radius": 0.25})),
        (vec![40, 40], merged(turned.clone(), json!({"geometry": "rectangle", "length_y": 0.08, "angles.3": 0.7}))),
        (vec![16; 3], json!({"geometry": "sphere", "radius": 0.28})),
        (vec![24; 3], merged(turned, json!({"geometry": "cuboid", "length_z": 0.3, "angles.1": 0.3, "angles.2": 0.2}))),
    ];
    for ((cells, shape), freedom) in shapes.into_iter().zip([1, 2, 2, 1]) {
        let body = merged(centred(shape, &vec![0.5; cells.len()]), json!({"moving_ibm": freedom, "rho_solid": 1.2}));
        let mut setup = with_bodies(Setup::new(&cells), &[body]).viscous(1e-3).until(3.0, 0.7);
        for (axis, speed) in [0.3, 0.17, -0.11].into_iter().enumerate().take(cells.len()) {
            setup = setup.with(
                json!({format!("patch_icpp.1.vel.{}", axis + 1): speed, format!("patch_ib.1.vel.{}", axis + 1): speed}),
            );
        }
        let end = setup.run();
        let worst = [("density", 1.0), ("pressure", 1.0), ("velocity_x", 0.3)]
            .map(|(name, value)| largest(&errors(&end, name, |_| value)));
        println!("{cells:?}: {worst:?}");
        assert!(
            largest(&worst) < 1e-13 && (end.memory.poses[0].position[0] - 0.4).abs() < 1e-12,
            "{cells:?}: {worst:?}"
        );
    }
}

#[test]
fn a_closed_box_keeps_its_mass_and_gains_the_work_of_a_moving_circle() {
    let [start, end] = ends(&case("moving_box"));
    let (before, after) = (budget(&start), budget(&end));
    println!(
        "mass {:e}, energy {:e}",
        after[0] / before[0] - 1.0,
        (after[3] - end.memory.wall_totals[3]) / before[3] - 1.0
    );
    assert_near(after[0], before[0], 1e-13);
    assert_near(after[3] - end.memory.wall_totals[3], before[3], 1e-13);
    assert!(end.memory.wall_totals[3] > 1e-3 * before[3]);
    let place = end.memory.poses[0].position;
    assert!((place[0] - 6f64.cos()).hypot(place[1] - 6f64.sin()) < 1e-9, "{place:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 6, ..Default::default() })]

    #[test]
    fn a_periodic_box_keeps_the_momentum_of_its_gas_and_colliding_bodies(seed in 1..1000, density in 1.2..4.0, dims in 2..4usize) {
        let mut cloud = json!({
            "ib": true, "num_particle_clouds": 1, "particle_cloud.1.packing_method": "random", "particle_cloud.1.seed": seed,
            "particle_cloud.1.num_particles": 4, "particle_cloud.1.radius": 0.16, "particle_cloud.1.moving_ibm": 2,
            "particle_cloud.1.rho_solid": density, "patch_icpp.1.vel.1": "0.1 + 0.4*sin(2*pi*y)", "patch_icpp.1.vel.2": "0.4*sin(2*pi*x)",
        });
        for axis in &AXES[..dims] {
            cloud = merged(cloud, json!({format!("particle_cloud.1.{axis}_centroid"): 0.5, format!("particle_cloud.1.length_{axis}"): 0.68}));
        }
        let setup = Setup::new(&vec![[48, 24][dims - 2]; dims]).with(cloud).with(colliding(0.9, 0.05, 0.2)).viscous(2e-3);
        let [before, after] = ends(&setup.until([3.0, 0.6][dims - 2], 0.5)).map(|state| {
            let of_bodies: f64 = state.memory.poses.iter().map(|pose| pose.mass * pose.velocity[0]).sum();
            [budget(&state)[0], budget(&state)[1] + of_bodies, of_bodies]
        });
        println!("mass {:e}, momentum {:e}", after[0] / before[0] - 1.0, after[1] / before[1] - 1.0);
        assert_near(after[0], before[0], 1e-13);
        assert_near(after[1], before[1], 1e-12);
        prop_assert!(after[2].abs() > 1e-4);
    }
}

/// A sound wave shakes a circle that is hardly denser than the gas.
#[test]
fn a_free_body_moves_at_second_order_in_time() {
    let wave = json!({"patch_icpp.1.pres": "1 + 1e-4*cos(2*pi*(x - 0.1))", "patch_icpp.1.vel.2": "1e-4*cos(2*pi*x)", "weno_eps": 1});
    let setup =
        with_bodies(Setup::new(&[32, 32]), &[free_ball(&[0.51, 0.48], 0.2, 1.2, json!({}))]).with(wave).viscous(1e-3);
    let poses = [100, 200, 400].map(|steps| setup.clone().steps(steps, 0.4).run().memory.poses.remove(0));
    for part in [|pose: &Pose| pose.position[0], |pose: &Pose| pose.velocity[0]] {
        let order = ((part(&poses[0]) - part(&poses[1])) / (part(&poses[1]) - part(&poses[2]))).log2();
        println!("order {order:.2}");
        assert!(order > 1.9, "{order}");
    }
}

/// Each face meets the impedance ρc, so the velocity falls as `exp(−2ρct/m)`.
#[test]
fn a_free_slab_is_braked_by_the_sound_that_it_makes() {
    let slab = json!({"geometry": "rectangle", "length_x": 0.2, "length_y": 3, "slip": true, "moving_ibm": 2, "mass": 1, "vel.1": 1e-3});
    let setup = with_bodies(Setup::new(&[200, 12]).sides(1, "slip_wall", "slip_wall"), &[centred(slab, &[0.501, 0.5])])
        .steps(150, 0.3);
    let misses = [true, false].map(|flux_wall| {
        let end = setup.clone().with(json!({"ib_flux_wall": flux_wall})).run();
        miss("speed", end.memory.poses[0].velocity[0], 1e-3 * (-0.6 * 1.4f64.sqrt()).exp(), 0.01)
    });
    assert_within_bounds(&misses);
}

/// The mean force and heat over the last part of a run, as the moving body's over the fixed one's; then the most by
/// which either departs from the fixed one's at any step, over its mean.
fn twins(setup: Setup) -> [f64; 4] {
    let fixed =
        setup.clone().with(json!({"patch_ib.1.moving_ibm": 0, "patch_ib.1.vel.1": 0, "patch_icpp.1.vel.1": 0.3}));
    let [moving, fixed] = [setup, fixed].map(|setup| {
        let rows = history(&mut setup.start(), |run| [run.loads()[0].force()[0], run.loads()[0].heat]);
        [0, 1].map(|part| Vec::from_iter(rows[rows.len() / 2..].iter().map(|row| row.1[part])))
    });
    let ripple = |part: usize| {
        largest(&Vec::from_iter(moving[part].iter().zip(&fixed[part]).map(|(a, b)| a - b))) / mean_size(&fixed[part])
    };
    let ratio = |part: usize| moving[part].iter().sum::<f64>() / fixed[part].iter().sum::<f64>();
    println!("ripple of the force {:.1} %, and of the heat {:.1} %", 100.0 * ripple(0), 100.0 * ripple(1));
    [ratio(0), ratio(1), ripple(0), ripple(1)]
}

#[test]
#[ignore = "takes half a minute"]
fn validation_galilean_twin() {
    let [force, heat, ripples @ ..] = twins(case("galilean_twin"));
    assert_within_bounds(&[miss("force", force, 1.0, 0.03), miss("heat", heat, 1.0, 0.03), largest(&ripples) / 0.1]);
}

#[test]
fn a_cold_cylinder_feels_the_same_whether_it_or_the_gas_moves() {
    let [force, heat, ripples @ ..] = twins(regridded("galilean_twin", &[160, 96]).steps(300, 6.0));
    assert_within_bounds(&[miss("force", force, 1.0, 0.03), miss("heat", heat, 1.0, 0.03), largest(&ripples) / 0.25]);
}

#[test]
fn a_sphere_on_the_axis_feels_the_same_whether_it_or_the_gas_moves() {
    let ring = json!({"cyl_coord": true, "y_domain.beg": 0, "n": 47, "patch_ib.1.Twall": 1.5});
    let [force, heat, ..] =
        twins(regridded("galilean_twin", &[160]).sides(1, "reflective", "slip_wall").with(ring).steps(400, 4.0));
    assert_within_bounds(&[miss("force", force, 1.0, 0.03), miss("heat", heat, 1.0, 0.03)]);
}

/// The errors of the cylinder's place over their bound, against Liu et al. (2025).
fn lift_off(cells: usize, changes: Value, bound: f64) -> [f64; 2] {
    let place = regridded("lift_off", &[cells, cells / 5]).with(changes).run().memory.poses[0].position;
    [miss(&format!("x on {cells} cells"), place[0], 0.33987, bound), miss("y", place[1], 0.076657, bound)]
}

#[test]
#[ignore = "takes a minute"]
fn validation_lift_off() {
    let misses = [200, 400, 800, 1600].map(|cells| lift_off(cells, json!({}), 0.02));
    assert_within_bounds(misses.as_flattened());
}

#[test]
fn a_shock_lifts_a_cylinder_to_the_published_place_on_either_wall() {
    assert_within_bounds(&lift_off(200, json!({}), 0.02));
    assert_within_bounds(&lift_off(400, json!({"ib_flux_wall": false}), 0.03));
}

/// In the slowest mode the swirl is `J₁(kr)Y₁(2k) − Y₁(kr)J₁(2k)`, and its shear brakes the cylinder at the rate νk².
#[test]
fn a_spinning_cylinder_slows_at_the_exact_rate() {
    let (viscosity, inertia) = (0.02, 10.0 * PI / 2.0);
    let imbalance = |k: f64| {
        let swirl = |j: fn(f64) -> f64, y: fn(f64) -> f64| j(k) * libm::y1(2.0 * k) - y(k) * libm::j1(2.0 * k);
        let speed = swirl(libm::j1, libm::y1);
        inertia * k * k + TAU * (k * swirl(libm::j0, libm::y0) - 2.0 * speed) / speed
    };
    let halve = |[low, high]: [f64; 2], _| {
        if imbalance((low + high) / 2.0) < 0.0 { [(low + high) / 2.0, high] } else { [low, (low + high) / 2.0] }
    };
    let [k, _] = (0..50).fold([0.1, 2.0], halve);
    let spins = history(&mut case("spin_down").start(), |run| pose(run).spin[2]);
    let [(early, fast), (late, slow)] = [spins[spins.len() / 2], spins[spins.len() - 1]];
    assert_within_bounds(&[miss("rate", (fast / slow).ln() / (late - early), viscosity * k * k, 0.01)]);
}

#[test]
fn collisions_give_the_restitution_asked_for() {
    for (restitution, duration, dims, flux_wall) in [(0.3, 0.05, 2, true), (0.98, 1e-3, 2, false), (0.7, 0.02, 3, true)]
    {
        let ball = |x: f64, density: f64, speed: f64| {
            free_ball(&[x, 0.5, 0.5][..dims], 0.15, density, json!({"vel.1": speed}))
        };
        let setup = closed(Setup::new(&[32, 20, 20][..dims]), dims).with(colliding(restitution, duration, 0.0));
        let run = |bodies: &[Value]| {
            with_bodies(setup.clone(), bodies)
                .with(json!({"ib_flux_wall": flux_wall}))
                .steps(30, 0.25)
                .run()
                .memory
                .poses
        };
        let pair = run(&[ball(0.3, 1e9, 0.5), ball(0.68, 3e9, -0.3)]);
        let fixed = merged(ball(0.65, 1.0, 0.0), json!({"moving_ibm": 0}));
        let speeds = [
            (pair[1].velocity[0] - pair[0].velocity[0]) / 0.8,
            run(&[ball(0.2, 1e9, -0.5)])[0].velocity[0] / 0.5,
            -run(&[ball(0.3, 1e9, 0.5), fixed])[0].velocity[0] / 0.5,
        ];
        assert_within_bounds(&speeds.map(|speed| miss("restitution", speed, restitution, 0.005)));
    }
}

/// It ends up rolling at two thirds of its speed, whatever the friction.
#[test]
fn a_disc_that_slides_on_a_floor_begins_to_roll() {
    let disc = free_ball(&[0.5, 0.2], 0.2, 1e9, json!({"vel.1": 0.3}));
    let gravity = json!({"bf_y": true, "g_y": -0.5, "k_y": 0, "w_y": 0, "p_y": 0});
    let setup = with_bodies(Setup::new(&[24, 24]), &[disc]).sides(1, "slip_wall", "slip_wall").with(gravity);
    let end = setup.with(colliding(0.2, 0.05, 0.4)).steps(100, 1.0).run().memory.poses.remove(0);
    assert_within_bounds(&[miss("speed", end.velocity[0], 0.2, 0.005), miss("spin", -end.spin[2], 1.0, 0.005)]);
}

/// Without a torque, the angular momentum and the energy of a tumbling brick stay as they are.
#[test]
fn a_heavy_brick_tumbles_as_eulers_equations_say() {
    let brick = json!({
        "geometry": "cuboid", "length_x": 0.6, "length_y": 0.45, "length_z": 0.3, "moving_ibm": 2, "mass": 1e12,
        "angular_vel.1": 0.5, "angular_vel.2": 1, "angular_vel.3": 0.4,
    });
    let end =
        with_bodies(Setup::new(&[12; 3]), &[centred(brick, &[0.5; 3])]).steps(200, 4.0).run().memory.poses.remove(0);
    let moments = nalgebra::Vector3::new(0.2925, 0.45, 0.5625);
    let [first, last] = [[0.5, 1.0, 0.4].into(), end.rotation().inverse() * nalgebra::Vector3::from(end.spin)];
    assert!((end.rotation() * last.component_mul(&moments) - first.component_mul(&moments)).norm() < 1e-9);
    assert_near(last.component_mul(&moments).dot(&last), first.component_mul(&moments).dot(&first), 1e-5);
    assert!((last - first).norm() > 0.2);
}

#[test]
fn a_shrinking_particle_loses_what_the_gas_gains() {
    let shrinks = json!({"patch_ib.1.moving_ibm": 2, "patch_ib.1.rho_solid": 0.4, "patch_ib.1.min_radius": 1e-4});
    let blowing = free_ball(&[0.5; 3], 0.3, 2.0, json!({"v_blow": 0.1, "min_radius": 0.25, "vel.1": 0.1}));
    let setups =
        [burning(32, 2500.0, 1500.0).with(shrinks), with_bodies(Setup::new(&[16; 3]), &[blowing]).until(2.0, 0.5)];
    let radii = setups.map(|setup| {
        let [before, after] = ends(&setup).map(|state| {
            let (held, masses, pose) = (budget(&state), state.case.model.mass_count(), &state.memory.poses[0]);
            [held[..masses].iter().sum(), pose.mass, held[masses] + pose.mass * pose.velocity[0], pose.radius]
        });
        println!("gain over loss: {:e}", (after[0] - before[0]) / (before[1] - after[1]) - 1.0);
        assert_near(after[0] - before[0], before[1] - after[1], 1e-12);
        assert_near(after[2], before[2], 1e-12);
        after[3] / before[3]
    });
    assert!(radii[0] < 0.999 && (0.82..=0.25 / 0.3).contains(&radii[1]), "{radii:?}");
}

#[test]
#[ignore = "takes a minute"]
fn validation_carried_carbon_burns_as_it_does_at_rest() {
    let periodic = case("carbon_cylinder").sides(0, "periodic", "periodic").sides(1, "periodic", "periodic");
    let carried = json!({"patch_ib.1.moving_ibm": 1, "patch_ib.1.vel.1": 30, "patch_icpp.1.vel.1": 30, "patch_ib.1.vel.2": 17, "patch_icpp.1.vel.2": 17});
    let [moving, fixed] =
        [carried, json!({})].map(|changes| periodic.clone().with(changes).run().memory.wall_totals[..11].iter().sum());
    assert_within_bounds(&[miss("carbon burnt", moving, fixed, 0.05)]);
}

/// Each element's mass in the gas and in the particles, which are carbon.
fn elements(state: &Snapshot) -> [f64; 4] {
    let species = &state.case.model.gas().unwrap().species;
    [("C", 12.011), ("H", 1.008), ("O", 15.999), ("N", 14.007)].map(|(element, weight)| {
        let atoms = |name: &str| -> f64 {
            name.split(element)
                .skip(1)
                .map(|rest| rest.chars().next().and_then(|digit| digit.to_digit(10)).map_or(1.0, f64::from))
                .sum()
        };
        let in_gas: f64 = species
            .iter()
            .zip(budget(state))
            .map(|(own, mass)| mass * atoms(&own.name) * weight / own.molar_mass)
            .sum();
        in_gas + state.memory.poses.iter().filter(|_| element == "C").map(|pose| pose.mass).sum::<f64>()
    })
}

#[test]
fn burning_particles_keep_every_element() {
    let smaller =
        json!({"m": 19, "n": 19, "p": 19, "particle_cloud.1.num_particles": 3, "particle_cloud.1.rho_solid": 1});
    let [start, end] = ends(&Setup::read("cases/burning_particles.json").with(smaller).steps(30, 6e-7));
    elements(&end).into_iter().zip(elements(&start)).for_each(|(after, before)| assert_near(after, before, 1e-12));
    assert!(end.memory.poses.iter().all(|pose| pose.radius < 0.9999e-4 && pose.velocity[0] > 1.0));
}

/// In a channel, and in a tube.
#[test]
fn a_piston_compresses_the_gas_isentropically() {
    let piston = json!({"geometry": "rectangle", "length_x": 1, "length_y": 3, "slip": true, "moving_ibm": 1, "vel.1": "0.02*sin(pi*t/20)**2"});
    let setup = with_bodies(closed(Setup::new(&[40, 8]), 2), &[centred(piston, &[-0.3, 0.5])]).until(20.0, 0.8);
    let tube = json!({"cyl_coord": true, "bc_y.beg": "reflective"});
    for setup in [setup.clone(), setup.with(tube)] {
        let worst = largest(&errors(&setup.run(), "pressure", |_| (0.8f64 / 0.6).powf(1.4)));
        assert!(worst < 2e-3, "{worst}");
    }
}

#[test]
fn a_plate_that_pitches_fast_is_the_same_on_any_ranks_and_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let plate = json!({"geometry": "rectangle", "length_x": 0.7, "length_y": 4.0 / 48.0, "moving_ibm": 1, "angular_vel.3": "2*sin(8*t)"});
    let setup = with_bodies(Setup::new(&[48, 48]), &[centred(plate, &[0.5, 0.5])]).viscous(1e-3).until(0.4, 0.5);
    let wide = json!({"weno_Re_flux": true, "weno_avg": true});
    for (name, changes) in [("plain", json!({})), ("wide", wide), ("ghost", json!({"ib_flux_wall": false}))] {
        let case = folder.path().join(name);
        std::fs::create_dir(&case).unwrap();
        setup.clone().sides(1, "slip_wall", "extrapolation").with(changes).save(&case);
        std::fs::write(case.join("meta.json"), r#"{"format_version": 1, "label": "", "tolerance": 0}"#).unwrap();
    }
    let text = fluxwall("test --suite {} --generate --ranks 3,8 --restart", &[&folder.path()]).ends(0);
    assert!(text.contains("on 8 ranks") && !text.contains("skipped"), "{text}");
}

/// Ramps, slits and corners that are thinner than a cell, beside a body that stirs the gas.
#[test]
fn slivers_stay_stable_and_keep_their_mass() {
    let slab = |centre: [f64; 2], angle: f64| {
        centred(json!({"geometry": "rectangle", "length_x": 0.8, "length_y": 0.2, "angles.3": angle}), &centre)
    };
    let stirrer =
        centred(json!({"geometry": "circle", "radius": 0.1, "moving_ibm": 1, "vel.1": "0.5*cos(3*t)"}), &[0.5, 0.75]);
    let scenes = [
        vec![slab([0.6, -0.08], 0.1)],
        vec![slab([0.5, 0.149], 0.0), slab([0.5, 0.351], 0.0)],
        vec![slab([0.5, 0.101], 0.0), slab([0.55, 0.31], 0.04)],
    ];
    for (scene, slips) in scenes.iter().flat_map(|scene| [(scene, true), (scene, false)]) {
        let bodies =
            Vec::from_iter(scene.iter().chain([&stirrer]).map(|body| merged(body.clone(), json!({"slip": slips}))));
        let [start, end] = ends(&with_bodies(closed(Setup::new(&[32, 32]), 2), &bodies).viscous(1e-3).until(6.0, 0.8));
        assert_near(budget(&end)[0], budget(&start)[0], 1e-13);
        assert!(largest(&errors(&end, "pressure", |_| 1.0)) < 0.9);
    }
}

/// Its lists and its tiles start empty, and grow.
#[test]
fn a_body_may_enter_through_one_side_and_leave_through_the_other() {
    let body = centred(json!({"geometry": "circle", "radius": 0.3, "moving_ibm": 1, "vel.1": 0.3}), &[-0.6, 0.5]);
    let open =
        Setup::new(&[48, 48]).sides(0, "extrapolation", "extrapolation").with(json!({"patch_icpp.1.vel.1": 0.3}));
    for flux_wall in [true, false] {
        let mut simulation = with_bodies(open.clone(), std::slice::from_ref(&body))
            .with(json!({"ib_flux_wall": flux_wall}))
            .until(7.0, 0.7)
            .start();
        let areas = history(&mut simulation, |run| run.loads()[0].area);
        assert_near(areas[areas.len() / 2].1, TAU * 0.3, 0.02);
        assert_eq!([areas[0].1, areas[areas.len() - 1].1], [0.0; 2]);
        let worst = largest(&errors(&simulation.snapshot().unwrap(), "density", |_| 1.0));
        assert!(worst < 1e-12, "{worst}");
    }
}

#[test]
fn motion_that_cannot_be_honoured_is_refused() {
    let circle = centred(json!({"geometry": "circle", "radius": 0.2}), &[0.5, 0.5]);
    let setup = |keys: Value| with_bodies(Setup::new(&[16, 16]), &[merged(circle.clone(), keys)]);
    for (keys, phrases) in [
        (json!({"vel.1": 1}), ["vel(1)", "moving_ibm"]),
        (json!({"moving_ibm": 2}), ["mass", "rho_solid"]),
        (json!({"moving_ibm": 2, "mass": 1, "vel.1": "t"}), ["vel(1)", "formula"]),
        (json!({"moving_ibm": 1, "vel.2": "x*t"}), ["vel(2)", "use t"]),
        (json!({"moving_ibm": 1, "vel.3": 1}), ["vel(3)", "2D"]),
        (json!({"mass": 1, "min_radius": 0.1}), ["min_radius", "surface_reaction"]),
    ] {
        assert_says(&setup(keys).error(), &phrases);
    }
    let free = || setup(json!({"moving_ibm": 2, "mass": 100, "vel.1": 0.5}));
    assert_says(
        &free().sides(1, "reflective", "slip_wall").with(json!({"patch_ib.1.y_centroid": 0})).error(),
        &["reflective"],
    );
    for (setup, phrase) in [
        (setup(json!({"moving_ibm": 1, "vel.1": 40})), "body 1 would move over half a cell; use a step below"),
        (setup(json!({"moving_ibm": 1, "angular_vel.3": "sqrt(-t)"})), "of body 1 is not a number"),
        (free().sides(0, "slip_wall", "slip_wall").until(2.0, 0.4), "collision_model"),
    ] {
        let mut simulation = setup.start();
        assert_says(&(0..1000).find_map(|_| simulation.step().err()).unwrap().to_string(), &[phrase]);
    }
}

#[test]
fn an_adaptive_step_shortens_for_a_fast_body() {
    let sudden = json!({"geometry": "circle", "radius": 0.2, "moving_ibm": 1, "vel.1": "1.5*tanh(200*t)"});
    let end = with_bodies(Setup::new(&[32, 32]), &[centred(sudden, &[0.3, 0.5])]).until(0.05, 0.7).run();
    assert_near(end.memory.poses[0].position[0], 0.3 + 1.5 * 10f64.cosh().ln() / 200.0, 1e-3);
}

#[test]
fn a_free_body_that_crosses_an_open_side_is_not_sucked_out() {
    for flux_wall in [true, false] {
        let open =
            Setup::new(&[32, 32]).sides(0, "extrapolation", "extrapolation").with(json!({"ib_flux_wall": flux_wall}));
        let end = with_bodies(open, &[free_ball(&[0.05, 0.5], 0.2, 2.0, json!({}))]).until(0.5, 0.5).run();
        assert!(largest(&end.memory.poses[0].velocity) < 1e-12);
    }
}

/// Still water stays still round a cylinder in its surface, and a cylinder that falls in keeps each fluid's mass.
#[test]
fn a_body_may_pierce_the_surface_of_water() {
    let water = json!({
        "num_fluids": 2, "fluid_pp.1.gamma": 1.0 / 3.4, "fluid_pp.1.pi_inf": 7.7647e8, "fluid_pp.2.gamma": 2.5, "weno_eps": 1e-16,
        "patch_icpp.1.pres": 1e5, "patch_icpp.1.alpha.1": "0.5 + sign(0.499999, 0.4 - y)", "patch_icpp.1.alpha.2": "0.5 - sign(0.499999, 0.4 - y)",
        "patch_icpp.1.alpha_rho.1": "500 + sign(499.999, 0.4 - y)", "patch_icpp.1.alpha_rho.2": "0.6 - sign(0.5999988, 0.4 - y)",
    });
    let tank = closed(Setup::new(&[40, 40]), 2).with(water).until(4e-3, 0.5);
    for height in [0.41, 0.56] {
        let still = centred(json!({"geometry": "circle", "radius": 0.12}), &[0.5, height]);
        let worst = largest(&errors(&with_bodies(tank.clone(), &[still]).run(), "velocity_y", |_| 0.0));
        assert!(worst < 1e-6, "{worst}");
    }
    let [start, end] = ends(&with_bodies(tank, &[free_ball(&[0.5, 0.56], 0.12, 2000.0, json!({"vel.2": -40}))]));
    (0..2).for_each(|fluid| assert_near(budget(&end)[fluid], budget(&start)[fluid], 1e-12));
    assert!((-35.0..-10.0).contains(&end.memory.poses[0].velocity[1]), "{:?}", end.memory.poses[0]);
}

/// The first cell is solid, and no patch covers it.
#[test]
fn loads_and_controllers_take_their_scales_from_the_fluid() {
    let pipe = json!({"geometry": "rectangle", "length_x": 3, "length_y": 0.6, "inside_out": true, "slip": true});
    let bodies = [centred(pipe, &[0.5, 0.5]), free_ball(&[0.5, 0.5], 0.15, 2.0, json!({"slip": true}))];
    let speeds = [1.0, 1e4].map(|scale: f64| {
        let keys = json!({"patch_icpp.1.y_centroid": 0.5, "patch_icpp.1.length_y": 0.8, "patch_icpp.1.pres": scale * scale, "mean_mflux.1": 0.1 * scale});
        let setup = with_bodies(Setup::new(&[32, 32]).sides(1, "slip_wall", "slip_wall"), &bodies).with(keys);
        setup.steps(40, 0.4 / scale).run().memory.poses[1].velocity[0] / scale
    });
    assert!(speeds[0] > 0.01);
    assert_near(speeds[1], speeds[0], 1e-6);
}
