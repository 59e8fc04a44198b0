//! Particle clouds and lists of bodies.

use fluxwall::geometry::{displaced, norm};
use serde_json::{Value, json};

use crate::support::*;
use crate::walls::burning;

/// In a periodic unit box, with the cloud's keys given bare.
fn cloud(base: Setup, keys: Value) -> Setup {
    let keys = keys.as_object().unwrap().iter().map(|(key, value)| (format!("particle_cloud.1.{key}"), value.clone()));
    base.with(json!({"ib": true, "num_particle_clouds": 1})).with(Value::Object(keys.collect()))
}

fn packed(dims: usize, method: &str, count: usize, radius: f64) -> Setup {
    let keys = json!({
        "packing_method": method, "num_particles": count, "radius": radius, "min_spacing": 0.01, "seed": 42,
        "x_centroid": 0.5, "y_centroid": 0.5, "z_centroid": 0.5, "length_x": 0.8, "length_y": 0.8, "length_z": 0.8,
    });
    cloud(Setup::new(&vec![16; dims]), keys)
}

fn least_distance(setup: &Setup) -> f64 {
    let bodies = setup.case().bodies;
    let pairs = (0..bodies.len()).flat_map(|a| (0..a).map(move |b| [a, b]));
    pairs.map(|[a, b]| norm(displaced(bodies[a].centre, -1.0, bodies[b].centre))).fold(f64::INFINITY, f64::min)
}

#[test]
fn a_random_cloud_follows_its_seed_and_keeps_its_spacing() {
    // From 42, Marsaglia's shifts of 13, 17 and 5 give these two words.
    let first =
        [11_355_432, 2_836_018_348u32].map(|word| 0.1 + 0.8 * f64::from(word.cast_signed().abs()) / 2_147_483_647.0);
    for (dims, count) in [(2, 50), (3, 300)] {
        let setup = packed(dims, "random", count, 0.04);
        let bodies = setup.case().bodies;
        (0..2).for_each(|axis| assert_near(bodies[0].centre[axis], first[axis], 1e-14));
        assert!(bodies.len() == count && (0.09..0.091).contains(&least_distance(&setup)));
    }
    assert_says(&packed(2, "random", 120, 0.04).error(), &["particle_cloud(1)%num_particles", "fit at random"]);
}

#[test]
fn a_lattice_has_the_pitch_that_fills_its_box() {
    assert_near(least_distance(&packed(2, "lattice", 40, 0.04)), (2.0 * 0.64 / 40.0 / 3f64.sqrt()).sqrt(), 1e-12);
    assert_near(least_distance(&packed(3, "lattice", 100, 0.04)), (2f64.sqrt() * 0.512 / 100.0).cbrt(), 1e-12);
    assert_says(&packed(2, "lattice", 200, 0.04).error(), &["pitch of only"]);
}

fn listed(base: Setup, text: &str, folder: &tempfile::TempDir) -> Setup {
    let path = folder.path().join("particles.csv");
    std::fs::write(&path, text).unwrap();
    cloud(base, json!({"list_file": path}))
}

#[test]
fn a_list_reads_the_same_however_it_was_saved_and_its_faults_are_named() {
    let (folder, plain) = (tempfile::tempdir().unwrap(), || Setup::new(&[16, 16]));
    let texts = [
        "x,y,radius\n0.2,0.3,0.1\n0.7,0.6,0.15\n",
        "\u{feff}Radius , X,\"Y\"\r\n , ,\r\n 1e-1, .2 ,0.3\r\n\r\n0.15,+0.7,\"0.6\"",
        "id;x;y;radius;\n1;0.2;0.3;0.1;\n  \n2;0.7;0.6;0.15;\n",
        "x\ty\tradius\n0.2\t0.3\t0.1\n0.7\t0.6\t0.15\n",
        "x,y,radius\r0.2,0.3,0.1\r0.7,0.6,0.15\r",
    ];
    for text in texts {
        let bodies = listed(plain(), text, &folder).case().bodies;
        let found: Vec<_> = bodies.iter().map(|body| (body.centre, body.reach())).collect();
        assert_eq!(found, [([0.2, 0.3, 0.0], 0.1), ([0.7, 0.6, 0.0], 0.15)]);
    }
    let faults = [
        ("x;y;radius\n0,2;0,3;0,1", "with decimal points"),
        ("x,y,radius\n0,2,0,3,0,1", "line 2"),
        ("x,y,radius\n#N/A,0,0.1\n0,0,0.1", "line 2"),
        ("x,y,radius,u\n0,0,1,2", "no others"),
        ("x,y,radius\n0,0,0.1\n0,nan,0.1", "line 3"),
        ("x,y,radius\n", "from 1 to"),
    ];
    for (text, cure) in faults {
        assert_says(&listed(plain(), text, &folder).error(), &["list_file", "particles.csv", cure]);
    }
}

#[test]
fn a_list_may_give_free_particles_their_velocities() {
    let folder = tempfile::tempdir().unwrap();
    let text = "Velocity_Y,x,y,radius,velocity_x\n0.2,0.2,0.3,0.1,-0.1\n0,0.7,0.6,0.2,0.3\n";
    let fixed = listed(Setup::new(&[16, 16]), text, &folder);
    assert_says(&fixed.error(), &["list_file", "moving_ibm"]);
    let poses = cloud(fixed, json!({"moving_ibm": "free", "rho_solid": 2})).start().memory().poses.clone();
    assert_eq!([poses[0].velocity, poses[1].velocity], [[-0.1, 0.2, 0.0], [0.3, 0.0, 0.0]]);
    assert_near(poses[1].mass, 0.08 * std::f64::consts::PI, 1e-14);
}

#[test]
fn a_listed_particle_burns_and_warms_like_the_same_body() {
    let (folder, solid) =
        (tempfile::tempdir().unwrap(), json!({"thermal_bc": "lumped", "rho_solid": 3, "cp_solid": 800}));
    let own = solid.as_object().unwrap().iter().map(|(key, value)| (format!("patch_ib.1.{key}"), value.clone()));
    let body = burning(20, 1800.0, 900.0).with(Value::Object(own.collect())).with(json!({"t_stop": 1e-6}));
    let particle = listed(body.clone().with(json!({"num_ibs": 0})), "x,y,radius\n0.5e-3,0.51e-3,0.2e-3", &folder);
    let [body, particle] =
        [body, cloud(cloud(particle, solid), json!({"Twall": 1800, "surface_reaction": 1}))].map(|setup| setup.run());
    assert!(body.memory.body_temperatures[0] < 1799.0);
    assert_near(particle.memory.body_temperatures[0], body.memory.body_temperatures[0], 1e-13);
    assert_near(particle.memory.wall_totals[0], body.memory.wall_totals[0], 1e-12);
}
