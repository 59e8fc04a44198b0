//! Shapes, surface models, voxel images and connectivity.

mod connectivity;
mod images;
mod meshes;
mod models;
mod shapes;

use std::path::Path;

use fluxwall::Case;
use fluxwall::geometry::cut::CutCells;
use fluxwall::geometry::{Body, Markers, Vector, displaced, norm};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::*;

fn written(folder: &tempfile::TempDir, name: &str, bytes: impl AsRef<[u8]>) -> std::path::PathBuf {
    std::fs::write(folder.path().join(name), bytes).unwrap();
    folder.path().join(name)
}

fn with_model(setup: Setup, path: &Path) -> Setup {
    setup.with(json!({"num_stl_models": 1, "stl_models.1.model_filepath": path}))
}

/// Always the same numbers from 0 to 1.
fn random() -> impl FnMut() -> f64 {
    let mut generator = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    move || f64::from(generator.next_u32()) / f64::from(u32::MAX)
}

/// Points spread over the unit square or cube.
fn points(dims: usize, count: usize) -> Vec<Vector> {
    let mut next = random();
    (0..count).map(|_| std::array::from_fn(|axis| if axis < dims { next() } else { 0.0 })).collect()
}

fn distance(body: &Body, point: Vector) -> f64 {
    body.distance(displaced(point, -1.0, body.centre))
}

/// The cells whose centres are solid.
fn mask(case: &Case) -> Vec<[i64; 3]> {
    Markers::new(&case.grid, &case.bodies, case.grid.region()).solids().to_vec()
}

/// The solid's volume and the wall's area, as the flux wall sees them.
fn sizes(case: &Case) -> [f64; 2] {
    let (grid, all) = (&case.grid, case.grid.region());
    let cells = CutCells::new(grid, &case.bodies, all);
    let patches = all.cells().filter_map(|cell| cells.cut(cell)).flat_map(|cut| &cut.patches);
    [all.cells().map(|cell| (1.0 - cells.fraction(cell)) * grid.volume(cell)).sum(), patches.map(|p| p.area).sum()]
}

/// A function is the distance from its own zeros if it changes no faster than the point moves, and if a step of its
/// size down its slope ends on a zero.
#[track_caller]
fn assert_is_a_true_distance(body: &Body, dims: usize) {
    for pair in points(dims, 600).chunks(2) {
        let (point, size) = (pair[0], distance(body, pair[0]));
        let near = displaced(point, 0.05, displaced(pair[1], -1.0, point));
        assert!((size - distance(body, near)).abs() <= norm(displaced(point, -1.0, near)) + 1e-12, "{point:?}");
        let slope = std::array::from_fn(|axis| {
            let moved = |step| displaced(point, step, std::array::from_fn(|a| f64::from(a == axis && a < dims)));
            (distance(body, moved(1e-8)) - distance(body, moved(-1e-8))) / 2e-8
        });
        assert!(distance(body, displaced(point, -size, slope)).abs() < 1e-7, "{point:?} {size} {slope:?}");
        assert_eq!(body.contains(displaced(point, -1.0, body.centre)), size < 0.0, "{point:?}");
    }
}

#[track_caller]
fn assert_is_refused(setup: Setup, phrases: &[&str]) {
    let message = Case::new(&setup.0).err().expect("the case is refused").to_string();
    assert_says(&message, &[&["test.json"], phrases].concat());
}
