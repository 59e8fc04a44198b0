//! STL and OBJ models, clean and dirty.

use fluxwall::geometry::{Repairs, Shape, Triangle};
use rayon::prelude::*;

use super::meshes::*;
use super::*;

const MIDDLE: Vector = [0.5; 3];

fn model_in(cells: &[usize], path: &Path) -> Setup {
    let body = json!({"geometry": if cells.len() == 2 { "flat_model" } else { "model" }, "model_id": 1});
    with_bodies(with_model(Setup::new(cells), path), &[body])
}

fn case_of_file(cells: &[usize], name: &str, bytes: impl AsRef<[u8]>) -> Case {
    model_in(cells, &written(&tempfile::tempdir().unwrap(), name, bytes)).case()
}

fn case_of(triangles: &[Triangle]) -> Case {
    case_of_file(&[16; 3], "part.stl", text_stl(triangles))
}

fn block(low: Vector, high: Vector) -> Value {
    let [x, y, z] = displaced(high, -1.0, low);
    let body = json!({"geometry": "cuboid", "length_x": x, "length_y": y, "length_z": z});
    centred(body, &displaced(low, 0.5, [x, y, z]))
}

fn repairs(case: &Case) -> Repairs {
    let Shape::Model(model) = &case.bodies[0].shape else { panic!("it is a model") };
    model.repairs
}

#[track_caller]
fn assert_has_distance(case: &Case, tolerance: f64, exact: impl Fn(Vector) -> f64) {
    let error = |point: Vector| distance(&case.bodies[0], point) - exact(point);
    let worst = largest(&Vec::from_iter(points(case.grid.dims, 2000).into_iter().map(error)));
    assert!(worst <= tolerance, "{worst:e}");
}

fn from_ball(centre: Vector, radius: f64) -> impl Fn(Vector) -> f64 {
    move |point| norm(displaced(point, -1.0, centre)) - radius
}

#[test]
fn a_rotated_cube_far_from_its_origin_is_the_analytic_cube() {
    let folder = tempfile::tempdir().unwrap();
    let path = written(&folder, "cube.stl", text_stl(&cuboid([7.0, -3.0, 1.0], [7.8, -2.2, 1.8])));
    let placed = |setup: Setup| {
        let pose = json!({"angles.1": 0.3, "angles.2": -0.5, "angles.3": 0.9});
        let flow = setup.with(json!({"patch_icpp.1.vel.1": 0.3, "weno_eps": 1e-6})).viscous(1e-2).steps(2, 4e-3);
        with_bodies(flow, &[centred(pose, &[0.47, 0.52, 0.5])])
    };
    let mut model = placed(model_in(&[16; 3], &path));
    for (axis, shift) in (1..).zip([-7.4, 2.6, -1.4]) {
        model.0.set(&format!("stl_models.1.model_scale.{axis}"), 0.5);
        model.0.set(&format!("stl_models.1.model_translate.{axis}"), shift);
    }
    let cube = placed(with_bodies(Setup::new(&[16; 3]), &[block([0.0; 3], [0.4; 3])]));
    let exact = cube.case();
    assert_eq!(mask(&model.case()), mask(&exact));
    assert_has_distance(&model.case(), 1e-14, |point| distance(&exact.bodies[0], point));
    // The ghost-cell wall's force moves by 10⁻⁵ when the last bit of a cube's size does.
    let tumbling =
        json!({"patch_ib.1.moving_ibm": 1, "patch_ib.1.vel.2": 0.4, "patch_ib.1.angular_vel.1": 2, "t_step_stop": 40});
    for (changes, tolerance) in [(json!({}), 1e-9), (json!({"ib_flux_wall": false}), 1e-4), (tumbling, 1e-9)] {
        let [found, expected] = [&model, &cube].map(|setup| {
            let mut simulation = setup.clone().with(changes.clone()).start();
            finish(&mut simulation);
            displaced(simulation.loads()[0].pressure_force, 1.0, simulation.loads()[0].viscous_force)
        });
        assert!(norm(displaced(found, -1.0, expected)) < tolerance * norm(expected), "{found:?} {expected:?}");
    }
}

#[test]
fn a_scene_has_the_same_mask_at_any_scale() {
    let folder = tempfile::tempdir().unwrap();
    // The cube's faces pass through cell centres.
    let scene = [sphere([0.3; 3], 0.22, 12), cuboid([0.525; 3], [0.875; 3])].concat();
    let [small, plain, large] = [1e-6, 1.0, 1e3].map(|scale| {
        let scaled = scene.iter().map(|triangle| triangle.map(|point| point.map(|x| x * scale)));
        let setup = model_in(&[20; 3], &written(&folder, "scene.stl", text_stl(&Vec::from_iter(scaled))));
        mask(&setup.with(json!({"x_domain.end": scale, "y_domain.end": scale, "z_domain.end": scale})).case())
    });
    assert_eq!(plain.iter().filter(|cell| cell.iter().all(|&i| i >= 10)).count(), 8 * 8 * 8);
    assert!(plain.len() > 800 && small == plain && large == plain);
}

#[test]
fn a_shuffled_cube_with_its_faces_on_cell_centres_is_the_analytic_cube() {
    let (low, high) = ([3.5 / 16.0; 3], [11.5 / 16.0; 3]);
    let exact = with_bodies(Setup::new(&[16; 3]), &[block(low, high)]).case();
    for case in [cuboid(low, high), shuffled(cuboid(low, high))].map(|triangles| case_of(&triangles)) {
        assert_eq!(mask(&case), mask(&exact));
        assert_near(sizes(&case)[0], sizes(&exact)[0], 1e-14);
        assert_near(sizes(&case)[0], 0.125, 1e-2);
    }
}

#[test]
fn a_model_reads_the_same_however_it_was_saved() {
    let cube = cuboid([0.25; 3], [0.75; 3]);
    let (text, exact) = (text_stl(&cube), with_bodies(Setup::new(&[8; 3]), &[block([0.25; 3], [0.75; 3])]).case());
    let corners: String =
        (0..8).map(|i| format!("v 0.{}5 0.{}5 0.{}5\n", 2 + i % 2 * 5, 2 + i / 2 % 2 * 5, 2 + i / 4 * 5)).collect();
    let quads = "vn 0 0 1\nusemtl a\nf 1 3 4 2 # low\nf 5//1 6//1 8//1 7//1\ng top\nf 1 2 6 5\nf 3 7 8 4\nf 1 5 7 3\nf -7 -5 -1 -3\n";
    let files = [
        ("cube.stl", binary_stl(&cube)),
        ("CUBE.STL", text.to_uppercase().into_bytes()),
        ("cube.stl", format!("\u{feff}\n{}\n\n", text.replace('\n', "\r\n").replace(' ', " \t")).into_bytes()),
        ("cube.stl", text.replace('\n', "\r").replace(" part", "").into_bytes()),
        ("cube.stl", [b"solid pi\xe8ce", &text.as_bytes()[10..]].concat()),
        ("cube.stl", [text_stl(&cube[..5]), text_stl(&cube[5..])].concat().into_bytes()),
        ("cube.OBJ", format!("\u{feff}{corners}mtllib lost.mtl\n{quads}").replace('\n', "\r\n").into_bytes()),
    ];
    for (name, bytes) in files {
        assert_has_distance(&case_of_file(&[8; 3], name, bytes), 1e-15, |point| distance(&exact.bodies[0], point));
    }
}

#[test]
fn a_broken_model_is_refused_with_its_defect() {
    let (folder, cube) = (tempfile::tempdir().unwrap(), cuboid([0.25; 3], [0.75; 3]));
    let (text, binary) = (text_stl(&cube), binary_stl(&cube));
    let files: [(&str, &[u8], &str); 11] = [
        ("a.stl", &binary[..binary.len() - 30], "counts 12 triangles but it holds 11, so it is truncated"),
        ("a.stl", &[&binary[..80], &[255; 4], &binary[84..]].concat(), "counts 4294967295 triangles"),
        ("a.stl", &text.as_bytes()[..text.len() - 14], "truncated"),
        ("a.stl", b"", "no triangles"),
        ("a.stl", &text.replace('.', ",").into_bytes(), "line 4"),
        ("a.stl", &text.replace("7.5e-1", "nan").into_bytes(), "not finite"),
        ("a.stl", &text_stl(&cube[..2]).into_bytes(), "open along 4 edges"),
        ("a.stl", b"solid\nendsolid", "no triangles"),
        ("a.obj", b"v 0 0 0\nf 1 2 3", "damaged"),
        ("a.obj", b"v 0 0 0\nf 1 1 1", "no volume"),
        ("a.step", b"", ".stl or .obj"),
    ];
    for (name, bytes, defect) in files {
        assert_is_refused(model_in(&[8; 3], &written(&folder, name, bytes)), &["model_filepath", name, defect]);
    }
    let path = written(&folder, "cube.stl", text);
    assert_is_refused(model_in(&[8, 8], &path), &["needs a flat model"]);
    assert_is_refused(model_in(&[8; 3], &path).with(json!({"patch_ib.1.model_id": 2})), &["num_stl_models"]);
    assert_is_refused(model_in(&[8; 3], &path).with(json!({"stl_models.1.model_scale.2": 0})), &["model_scale(2)"]);
}

#[test]
fn any_damage_to_a_file_gives_a_solid_or_an_error() {
    let (folder, mut next, clean) = (tempfile::tempdir().unwrap(), random(), binary_stl(&sphere(MIDDLE, 0.3, 4)));
    let mut solids = 0;
    for _ in 0..200 {
        let mut bytes = clean.clone();
        (0..3).for_each(|_| bytes[(next() * 0.999 * clean.len() as f64) as usize] = (256.0 * next()) as u8);
        if let Ok(case) = Case::new(&model_in(&[8; 3], &written(&folder, "ball.stl", bytes)).0) {
            assert!(distance(&case.bodies[0], MIDDLE) < 0.0);
            solids += 1;
        }
    }
    assert!(solids > 100, "{solids}");
}

#[test]
fn a_sphere_with_holes_and_flipped_facets_is_mended() {
    let (clean, mut next) = (sphere(MIDDLE, 0.3, 40), random());
    let whole = case_of(&clean);
    assert_has_distance(&whole, 5e-4, from_ball(MIDDLE, 0.3));
    assert_is_a_true_distance(&whole.bodies[0], 3);
    assert_eq!(repairs(&whole), Repairs::default());
    for flipped_share in [0.3, 1.0] {
        let holed = clean.iter().filter(|triangle| triangle[0][0] < 0.797 && triangle[0][1] > 0.203);
        let mut dirty: Vec<_> = holed.map(|&t| if next() <= flipped_share { flipped(t) } else { t }).collect();
        dirty.extend_from_within(1000..1010);
        let case = case_of(&shuffled(dirty));
        assert_has_distance(&case, 6e-3, from_ball(MIDDLE, 0.3));
        assert_eq!((repairs(&case).closed_holes, mask(&case)), (2, mask(&whole)));
    }
}

#[test]
fn cracks_and_t_junctions_are_closed() {
    let (cube, mut next) = (cuboid([0.25; 3], [0.75; 3]), random());
    let exact = case_of(&cube);
    let cracked = cube.iter().map(|triangle| triangle.map(|point| point.map(|x| x + 1e-7 * next())));
    let ([a, b, c], rest) = (cube[0], &cube[1..]);
    let middle = displaced(a, 0.5, displaced(b, -1.0, a));
    for triangles in [cracked.collect(), [&[[a, middle, c], [middle, b, c]], rest].concat()] {
        assert_has_distance(&case_of(&triangles), 3e-7, |point| distance(&exact.bodies[0], point));
    }
}

#[test]
fn crossing_shells_are_their_union_with_no_wall_inside() {
    let boxes = [([0.2; 3], [0.6; 3]), ([0.4, 0.3, 0.35], [0.85, 0.7, 0.8]), ([0.25; 3], [0.3; 3])];
    let exact = with_bodies(Setup::new(&[16; 3]), &boxes.map(|(low, high)| block(low, high))).case();
    let [first, second, buried] = boxes.map(|(low, high)| cuboid(low, high));
    let inverted: Vec<Triangle> = first.iter().copied().map(flipped).collect();
    for first in [first, inverted] {
        let union = |point| exact.bodies.iter().map(|body| distance(body, point)).fold(f64::INFINITY, f64::min);
        assert_has_distance(&case_of(&shuffled([&first[..], &second, &buried].concat())), 1e-15, union);
    }
}

#[test]
fn blocks_that_share_a_face_on_a_grid_plane_have_no_wall_there() {
    let whole = sizes(&case_of(&cuboid([0.25; 3], [0.75; 3])));
    let (left, right) = (cuboid([0.25; 3], [0.5, 0.75, 0.75]), cuboid([0.5, 0.25, 0.25], [0.75; 3]));
    let mirrored = right.iter().map(|triangle| flipped(triangle.map(|[x, y, z]| [x, 1.0 - y, z]))).collect();
    for right in [right, mirrored] {
        let found = sizes(&case_of(&[&left[..], &right].concat()));
        (0..2).for_each(|k| assert_near(found[k], whole[k], 1e-2));
    }
}

#[test]
fn a_shell_that_faces_inward_within_another_is_a_cavity() {
    let cavity: Vec<Triangle> = sphere(MIDDLE, 0.3, 24).into_iter().map(flipped).collect();
    let hollow = [sphere(MIDDLE, 0.45, 24), cavity, sphere(MIDDLE, 0.15, 24)].concat();
    let [outer, inner, core] = [0.45, 0.3, 0.15].map(|radius| from_ball(MIDDLE, radius));
    for triangles in [hollow.iter().copied().map(flipped).collect(), hollow] {
        assert_has_distance(&case_of(&triangles), 2e-3, |point| outer(point).max(-inner(point)).min(core(point)));
    }
}

#[test]
fn a_flat_model_may_be_concave_and_clockwise() {
    let text = "v .25 .25 0\nv .25 .75 0\nv .375 .75 0\nv .375 .375 0\nv .75 .375 0\nv .75 .25 0\nf 2 3 4 5 6 1\n";
    let case = case_of_file(&[32, 32], "angle.obj", text);
    assert_is_a_true_distance(&case.bodies[0], 2);
    assert_eq!(mask(&case).len(), 16 * 16 - 12 * 12);
    assert_near(case.bodies[0].distance([0.5, 0.6, 0.0]), 0.125, 1e-15);
    assert_eq!(case.bodies[0].surface([0.26, 0.5123, 0.0]).normal, [-1.0, 0.0, 0.0]);
}

#[test]
fn a_model_is_an_initial_patch() {
    let folder = tempfile::tempdir().unwrap();
    let path = written(&folder, "cube.stl", binary_stl(&cuboid([0.25; 3], [0.75; 3])));
    let setup = with_model(Setup::new(&[8; 3]), &path).with(json!({
        "num_patches": 2, "patch_icpp.2.geometry": 21, "patch_icpp.2.model_id": 1, "patch_icpp.2.alpha_rho.1": 1,
        "patch_icpp.2.pres": 9, "patch_icpp.2.vel.1": 0, "patch_icpp.2.vel.2": 0, "patch_icpp.2.vel.3": 0,
    }));
    assert_near(mean_size(&field(&setup.start().snapshot().unwrap(), "pressure")), 2.0, 1e-14);
    assert_is_refused(setup.with(json!({"patch_icpp.2.x_centroid": 0.1})), &["model_translate"]);
}

#[test]
fn a_run_remembers_its_model() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let path = written(&folder, "cube.stl", binary_stl(&cuboid([0.25; 3], [0.75; 3])));
    let mut keys = model_in(&[8; 3], &path).case().resolved;
    keys.remove("stl_models(1)%model_checksum").unwrap();
    keys["stl_models(1)%model_filepath"] = "cube.stl".into();
    let (case, out) = (written(&folder, "case.json", Value::from(keys).to_string()), folder.path().join("run"));
    fluxwall("run {} --out {}", &[&case, &out]).ends(0);
    let resolved = written(&elsewhere, "case.json", read_json(out.join("summary.json"))["case"].to_string());
    assert_says(&fluxwall("check {}", &[&resolved]).ends(0), &["12 facets"]);
    written(&folder, "cube.stl", binary_stl(&cuboid([0.25; 3], [0.7; 3])));
    assert_says(&fluxwall("check {}", &[&resolved]).ends(2), &["the file has changed"]);
    assert_says(&fluxwall("run {} --out {} --restart", &[&case, &out]).ends(2), &["model_checksum"]);
}

#[test]
fn check_says_what_cells_a_plate_and_a_gap_need() {
    let folder = tempfile::tempdir().unwrap();
    // The fin slips between the points at which cells are cut.
    let parts = [([0.1; 3], [0.4; 3]), ([0.2, 0.2, 0.26], [0.9, 0.3, 0.27]), ([0.1, 0.44, 0.1], [0.4, 0.8, 0.4])];
    let path = written(&folder, "fin.stl", text_stl(&parts.map(|(low, high)| cuboid(low, high)).concat()));
    let check = |cells: usize| fluxwall("check {}", &[&model_in(&[cells; 3], &path).save(folder.path())]).ends(0);
    let needs = ["plate 1.00e-2 across; it needs cells of at most 5.00e-3", "gap 4.00e-2 across"];
    assert_says(&check(16), &needs);
    written(&folder, "fin.stl", text_stl(&sphere(MIDDLE, 0.3, 12)));
    assert!(!check(16).contains("warning"));
}

/// CAD programs cut round parts like this.
#[test]
fn a_slanted_cylinder_of_slivers_has_its_volume() {
    let rim = |step: usize, height: f64| {
        let (sine, cosine) = (std::f64::consts::TAU * (step % 20_000) as f64 / 20_000.0).sin_cos();
        displaced(displaced(axis(height), 0.2 * cosine, [0.8, -0.6, 0.0]), 0.2 * sine, [0.36, 0.48, -0.8])
    };
    fn axis(height: f64) -> Vector {
        displaced(MIDDLE, height, [0.48, 0.64, 0.6])
    }
    let sector = |step: usize| {
        let [a, b, c, d] = [rim(step, -0.3), rim(step + 1, -0.3), rim(step + 1, 0.3), rim(step, 0.3)];
        [[a, b, c], [a, c, d], [axis(-0.3), b, a], [axis(0.3), d, c]]
    };
    let case = case_of_file(&[24; 3], "rod.stl", binary_stl(&Vec::from_iter((0..20_000).flat_map(sector))));
    assert_near(sizes(&case)[0], std::f64::consts::PI * 0.04 * 0.6, 1e-2);
}

/// A measurement: `cargo test --release -- --ignored --nocapture million`.
#[test]
#[ignore = "a timing"]
fn a_million_triangles_cut_a_large_grid() {
    let folder = tempfile::tempdir().unwrap();
    let path = written(&folder, "ball.stl", binary_stl(&sphere(MIDDLE, 0.35, 500)));
    let began = std::time::Instant::now();
    let case = model_in(&[256; 3], &path).case();
    println!("read and built in {:.2?}", began.elapsed());
    let cells = CutCells::new(&case.grid, &case.bodies, case.grid.region());
    println!("{} cells cut after {:.2?}", cells.cut_cells().len(), began.elapsed());
    let solid = |k| case.grid.region().along(2, k..k + 1).cells().map(|cell| 1.0 - cells.fraction(cell)).sum::<f64>();
    let volume = (0..256).into_par_iter().map(solid).sum::<f64>() / 256f64.powi(3);
    assert_near(volume, 4.0 / 3.0 * std::f64::consts::PI * 0.35f64.powi(3), 1e-4);
}
