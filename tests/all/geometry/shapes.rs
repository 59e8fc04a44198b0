//! Analytic shapes and airfoils.

use std::f64::consts::PI;

use super::*;

fn circle() -> Value {
    centred(json!({"geometry": "circle", "radius": 0.3}), &[0.5, 0.5])
}

fn naca(setup: Setup, camber: f64) -> Setup {
    setup.with(json!({"ib_airfoil.1.c": 0.7, "ib_airfoil.1.t": 0.12, "ib_airfoil.1.m": camber, "ib_airfoil.1.p": 0.4}))
}

#[test]
fn every_shape_gives_a_true_distance_also_inside_out() {
    let shapes = [
        (2, "circle", [0.6, 0.3]),
        (2, "rectangle", [0.6, 0.3]),
        (2, "ellipse", [0.8, 0.2]),
        (2, "ellipse", [0.05, 0.7]),
        (2, "airfoil", [0.6, 0.3]),
        (3, "sphere", [0.6, 0.3]),
        (3, "cuboid", [0.6, 0.3]),
        (3, "cylinder", [0.6, 0.3]),
        (3, "wing", [0.6, 0.3]),
    ];
    for ((dims, name, [x, y]), inside_out) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let body = json!({
            "geometry": name, "radius": 0.3, "length_x": x, "length_y": y, "length_z": 0.5, "airfoil_id": 1,
            "angles.1": 0.3, "angles.3": 0.7, "inside_out": inside_out,
        });
        let setup = with_bodies(naca(Setup::new(&[8; 3][..dims]), 0.04), &[centred(body, &[0.4; 3][..dims])]);
        let body = &setup.case().bodies[0];
        assert_is_a_true_distance(body, dims);
        assert_eq!(body.contains([5.0, 0.0, 0.0]), inside_out);
    }
}

#[test]
fn an_ellipse_has_its_distance_on_its_axes() {
    let ellipse = json!({"geometry": "ellipse", "length_x": 10, "length_y": 6});
    let body = &with_bodies(Setup::new(&[8, 8]), &[ellipse]).case().bodies[0];
    // Within the evolute the nearest point is off the axis, at b·√(1 − x²/(a² − b²)).
    for (x, y, exact) in [(0.0, 0.0, -3.0), (2.0, 0.0, -1.5 * 3f64.sqrt()), (4.0, 0.0, -1.0), (0.0, 7.0, 4.0)] {
        assert_near(body.distance([x, y, 0.0]), exact, 1e-14);
    }
}

#[test]
fn an_airfoil_has_its_area_and_its_camber() {
    let airfoil = centred(json!({"geometry": "airfoil", "airfoil_id": 1}), &[0.1, 0.5]);
    let setup = |camber| with_bodies(naca(Setup::new(&[200, 200]), camber), std::slice::from_ref(&airfoil));
    // The integral of the thickness polynomial.
    assert_near(sizes(&setup(0.0).case())[0], 0.685083 * 0.12 * 0.49, 1e-3);
    for flux_wall in [true, false] {
        let body = &setup(0.09).with(json!({"ib_flux_wall": flux_wall})).case().bodies[0];
        // At the crest the section is 0.05803 chords thick on each side of the camber line, which is above the chord.
        assert_near(body.distance([0.28, 0.7 * 0.09, 0.0]), -0.7 * 0.05803, 2e-3);
        assert!(!body.contains([0.28, 0.01, 0.0]));
    }
}

#[test]
fn an_inside_out_body_is_a_vessel_with_no_periodic_copies() {
    let pipe = json!({"geometry": "cylinder", "radius": 0.4, "length_x": 3, "inside_out": true});
    let case = with_bodies(Setup::new(&[4, 24, 24]), &[centred(pipe, &[0.5; 3])]).case();
    assert_near(1.0 - sizes(&case)[0], PI * 0.16, 3e-3);
    assert_near(1.0 - mask(&case).len() as f64 / (4.0 * 576.0), PI * 0.16, 5e-2);
    let (body, at) = (&case.bodies[0], [0.0, 0.45, 0.0]);
    assert_eq!((body.curvature(at), body.surface(at).normal), (-2.5, [0.0, -1.0, 0.0]));
}

#[test]
fn only_a_ball_with_the_flux_wall_spins() {
    let spinning = with_bodies(Setup::new(&[8, 8]), &[circle()]).with(json!({"patch_ib.1.angular_vel.3": 2}));
    assert_eq!(spinning.case().bodies[0].velocity([0.3, 0.0, 0.0]), [0.0, 0.6, 0.0]);
    let square = json!({"patch_ib.1.geometry": "rectangle", "patch_ib.1.length_x": 0.2, "patch_ib.1.length_y": 0.2});
    let mistakes = [
        (square, "only a circle or a sphere"),
        (json!({"patch_ib.1.slip": true}), "slips"),
        (json!({"ib_flux_wall": false}), "needs the flux wall"),
        (json!({"patch_ib.1.angular_vel.1": 1}), "turns by `angular_vel(3)`"),
        (json!({"patch_ib.1.angular_vel.3": "2*t"}), "a formula needs `moving_ibm`"),
        (json!({"cyl_coord": true, "bc_y.beg": "reflective", "bc_y.end": "slip_wall"}), "only moves along x"),
    ];
    for (change, cure) in mistakes {
        assert_is_refused(spinning.clone().with(change), &["angular_vel", cure]);
    }
}
