//! The flux wall against exact solutions and published figures, on the cases in `cases/validation/`.
//!
//! Each `validation_` test is a row of the table in `docs/walls.md`. The others are small versions of them.

use std::f64::consts::PI;

use fluxwall::Simulation;
use fluxwall::solver::Snapshot;
use serde_json::json;

use crate::support::*;

pub fn case(name: &str) -> Setup {
    Setup::read(format!("cases/validation/{name}.json"))
}

/// With other cell counts.
pub fn regridded(name: &str, cells: &[usize]) -> Setup {
    cells.iter().zip(["m", "n", "p"]).fold(case(name), |setup, (cells, key)| setup.with(json!({key: cells - 1})))
}

/// Prints a figure beside its reference, and gives how far past its bound it is.
pub fn miss(what: &str, found: f64, reference: f64, bound: f64) -> f64 {
    let error = found / reference - 1.0;
    println!("{what}: {found:.5e} against {reference:.5e}, {:+.2} % (within {} %)", 100.0 * error, 100.0 * bound);
    error.abs() / bound
}

#[track_caller]
pub fn assert_within_bounds(misses: &[f64]) {
    assert!(misses.iter().all(|&miss| miss <= 1.0), "errors over bounds: {misses:?}");
}

/// Runs to the end, and notes the time and something else after each step.
pub fn history<T>(simulation: &mut Simulation, note: impl Fn(&Simulation) -> T) -> Vec<(f64, T)> {
    let mut rows = Vec::new();
    while !simulation.is_finished() {
        simulation.step().unwrap();
        rows.push((simulation.clock().time, note(simulation)));
    }
    rows
}

/// Where a series rises through zero.
fn rises(series: &[(f64, f64)]) -> Vec<f64> {
    let rising = series.windows(2).filter(|pair| pair[0].1 < 0.0 && pair[1].1 >= 0.0);
    rising.map(|pair| pair[0].0 - pair[0].1 * (pair[1].0 - pair[0].0) / (pair[1].1 - pair[0].1)).collect()
}

fn mean_between(series: &[(f64, f64)], from: f64, to: f64) -> f64 {
    let inside: Vec<f64> = series.iter().filter(|(at, _)| (from..=to).contains(at)).map(|(_, value)| *value).collect();
    inside.iter().sum::<f64>() / inside.len() as f64
}

/// A field along the first row of cells that hold fluid.
fn along_axis(end: &Snapshot, name: &str) -> Vec<(f64, f64)> {
    let cells = end.centroids().into_iter().zip(field(end, name)).zip(&end.occupancy.solid);
    cells
        .take(end.block.region.extent[0])
        .filter(|(_, solid)| !**solid)
        .map(|((at, value), _)| (at[0], value))
        .collect()
}

#[test]
fn a_closed_box_keeps_its_mass_and_energy() {
    let no_slip = json!({"patch_ib.1.slip": false, "viscous": true, "fluid_pp.1.Re.1": 200});
    for setup in [case("closed_box"), case("closed_box").with(no_slip)] {
        let mut simulation = setup.start();
        let (before, after) = (budget(&simulation.snapshot().unwrap()), budget(&finish(&mut simulation)));
        let drifts = [0, 3].map(|quantity| after[quantity] / before[quantity] - 1.0);
        println!("mass and energy: {drifts:?}");
        assert!(largest(&drifts) < 1e-12);
    }
}

/// The references are MFC's fine radial solutions (`examples/nD_ibm_carbon_burn`), at 10 and 20 µs.
fn burn_rate_misses(setup: Setup, copies: f64, references: &[f64], bound: f64) -> Vec<f64> {
    let rates = history(&mut setup.start(), |simulation| copies * simulation.loads()[0].mass_rates.iter().sum::<f64>());
    let at = |time: f64| mean_between(&rates, (time - 0.5) * 1e-6, (time + 0.5) * 1e-6);
    references
        .iter()
        .zip([10.0, 20.0])
        .map(|(&rate, time)| miss(&format!("burn rate at {time} µs"), at(time), rate, bound))
        .collect()
}

const CYLINDER_BURN_RATES: [f64; 2] = [1.4312e-4, 1.1045e-4];
const SPHERE_BURN_RATES: [f64; 2] = [1.8906e-8, 1.5750e-8];

/// The half of the grid on the upper side of a mirror.
fn mirrored(setup: Setup, axis: usize) -> Setup {
    setup.with(json!({["m", "n", "p"][axis]: 35, format!("{}_domain.beg", AXES[axis]): 0})).sides(
        axis,
        "reflective",
        "extrapolation",
    )
}

#[test]
fn a_quarter_of_the_carbon_cylinder_and_an_axisymmetric_sphere_burn_at_their_rates() {
    let quarter = (0..2).fold(case("carbon_cylinder"), mirrored).with(json!({"t_stop": 10.5e-6}));
    assert_within_bounds(&burn_rate_misses(quarter.clone(), 4.0, &CYLINDER_BURN_RATES[..1], 0.005));
    let half = quarter.with(json!({"cyl_coord": true}));
    assert_within_bounds(&burn_rate_misses(half, 2.0, &SPHERE_BURN_RATES[..1], 0.01));
}

#[test]
#[ignore = "a long validation"]
fn validation_carbon_cylinder() {
    assert_within_bounds(&burn_rate_misses(case("carbon_cylinder"), 1.0, &CYLINDER_BURN_RATES, 0.005));
}

#[test]
#[ignore = "a long validation"]
fn validation_carbon_sphere() {
    let octant = (0..3).fold(case("carbon_sphere"), mirrored);
    assert_within_bounds(&burn_rate_misses(octant, 8.0, &SPHERE_BURN_RATES, 0.01));
}

#[test]
fn poiseuille_flow_has_its_rate_wherever_the_walls_lie() {
    let at = |offset: f64| {
        let rate = budget(&case("poiseuille").with(json!({"patch_ib.1.y_centroid": offset / 16.0})).run())[1] / 0.375;
        miss(&format!("flow rate, walls {offset} cells off"), rate, 0.02 / (12.0 * 0.05), 0.01)
    };
    assert_within_bounds(&[0.0, 1e-4, 0.1, 0.25, 0.32, 0.5].map(at));
}

/// The root mean square of a field's error over the volume, and over the cut cells.
fn error_norms(end: &Snapshot, name: &str, exact: fn([f64; 3]) -> f64) -> [f64; 2] {
    let errors = end.centroids().into_iter().zip(field(end, name)).map(|(at, value)| value - exact(at));
    let weighted: Vec<(f64, f64)> = errors.zip(end.occupancy.fractions()).collect();
    [2.0, 1.0].map(|fullest| {
        let cells = || weighted.iter().filter(|(_, share)| 0.0 < *share && *share < fullest);
        (cells().map(|(error, share)| error * error * share).sum::<f64>()
            / cells().map(|(_, share)| share).sum::<f64>())
        .sqrt()
    })
}

/// The order of convergence between the first and the last of some resolutions, in cells per inner radius.
fn order(name: &str, field: &str, scale: f64, exact: fn([f64; 3]) -> f64, resolutions: &[usize]) -> f64 {
    let norms = |cells: &usize| {
        error_norms(&regridded(name, &[44 * cells / 10; 2]).run(), field, exact).map(|error| error / scale)
    };
    let errors: Vec<[f64; 2]> = resolutions.iter().map(norms).collect();
    let span = (resolutions[resolutions.len() - 1] as f64 / resolutions[0] as f64).ln();
    let orders = [0, 1].map(|norm| (errors[0][norm] / errors[errors.len() - 1][norm]).ln() / span);
    let listed: Vec<String> = errors.iter().map(|[all, wall]| format!("{all:.2e} ({wall:.2e})")).collect();
    println!(
        "{name} at {resolutions:?}: {}; order {:.2} ({:.2} in cut cells)",
        listed.join(", "),
        orders[0],
        orders[1]
    );
    orders[0]
}

fn annulus_orders(resolutions: &[usize]) -> [f64; 3] {
    [
        order(
            "taylor_couette",
            "velocity_y",
            0.05,
            |[x, y, _]| 0.05 * x * (4.0 / (x * x + y * y) - 1.0) / 3.0,
            resolutions,
        ),
        order("conduction_annulus", "temperature", 0.1, |[x, y, _]| 1.05 - 0.1 * x.hypot(y).log2(), resolutions),
        order("vortex", "pressure", 0.045, |[x, y, _]| (1.0 - 0.018 / (x * x + y * y)).powf(3.5) / 1.4, resolutions),
    ]
}

#[test]
fn swirl_and_heat_between_circles_converge_at_second_order() {
    assert!(annulus_orders(&[5, 10]).iter().all(|&order| order > 1.8));
    let mut simulation = case("taylor_couette").start();
    finish(&mut simulation);
    let torque = 4.0 * PI * 0.005 * 0.05 * 4.0 / 3.0;
    assert_within_bounds(
        &[0, 1].map(|body| miss("torque", simulation.loads()[body].torque[2], [-torque, torque][body], 0.01)),
    );
}

#[test]
#[ignore = "a long validation"]
fn validation_annulus() {
    assert!(annulus_orders(&[10, 20, 40]).iter().all(|&order| order > 1.8));
}

/// Against Fornberg (1980).
fn steady_wake_misses(setup: Setup, speed: f64, bounds: [f64; 2]) -> [f64; 2] {
    let mut simulation = setup.start();
    let length = rises(&along_axis(&finish(&mut simulation), "velocity_x")).last().unwrap() - 0.5;
    let drag = 2.0 * simulation.loads()[0].force()[0] / (0.5 * speed * speed);
    [miss("drag", drag, 1.50, bounds[0]), miss("wake length", length, 2.24, bounds[1])]
}

#[test]
fn a_coarse_cylinder_has_its_drag_and_wake() {
    let quick = json!({"patch_icpp.1.vel.1": 0.2, "fluid_pp.1.Re.1": 200, "t_stop": 150});
    assert_within_bounds(&steady_wake_misses(regridded("cylinder_re40", &[96, 36]).with(quick), 0.2, [0.06, 0.1]));
}

#[test]
#[ignore = "a long validation"]
fn validation_cylinder_re40() {
    assert_within_bounds(&steady_wake_misses(case("cylinder_re40"), 0.1, [0.02, 0.04]));
}

/// Over the last four periods: the Strouhal number, the lift's amplitude, and the mean heat into the body.
fn shedding(setup: Setup) -> [f64; 3] {
    let rows = history(&mut setup.start(), |simulation| simulation.loads()[0].clone());
    let lift: Vec<(f64, f64)> = rows.iter().map(|(time, load)| (*time, load.force()[1] / 0.02)).collect();
    let heat: Vec<(f64, f64)> = rows.iter().map(|(time, load)| (*time, load.heat)).collect();
    let [.., from, _, _, _, to] = rises(&lift)[..] else { panic!("the wake does not shed") };
    let amplitude = largest(&lift.iter().filter(|(time, _)| *time > from).map(|(_, lift)| *lift).collect::<Vec<_>>());
    [4.0 / (to - from) / 0.2, amplitude, mean_between(&heat, from, to)]
}

#[test]
fn a_coarse_cylinder_sheds_at_its_frequency() {
    let [strouhal, ..] = shedding(regridded("cylinder_re100", &[80, 48]).with(json!({"t_stop": 350})));
    assert_within_bounds(&[miss("Strouhal number", strouhal, 0.1643, 0.06)]);
}

/// Against Williamson (1989), Park et al. (1998) and Lange et al. (1998). A twin with its wall at the stream's
/// temperature gives the heat of friction, which those incompressible figures lack.
#[test]
#[ignore = "a long validation"]
fn validation_cylinder_re100() {
    let [[strouhal, lift, friction], [_, _, heat]] =
        [1.0, 1.01].map(|wall| shedding(case("cylinder_re100").with(json!({"patch_ib.1.Twall": wall}))));
    let nusselt = (friction - heat) / (PI * 0.002 * 2.5 / 0.7 * 0.01);
    assert_within_bounds(&[
        miss("Strouhal number", strouhal, 0.1643, 0.015),
        miss("lift amplitude", lift, 0.332, 0.06),
        miss("Nusselt number", nusselt, 5.128, 0.02),
    ]);
}

/// From the nose to where the pressure is halfway up a normal shock, against MFC's body-fitted solution.
fn standoff_miss(setup: Setup, bound: f64) -> f64 {
    let excess = along_axis(&setup.run(), "pressure").into_iter().map(|(x, pressure)| (x, pressure - 2.75 / 1.4));
    miss("stand-off", (-0.5 - rises(&excess.collect::<Vec<_>>())[0]) / 0.5, 0.3498, bound)
}

#[test]
fn an_axisymmetric_bow_shock_stands_where_it_should() {
    let flat =
        json!({"p": 0, "cyl_coord": true, "patch_ib.1.geometry": "circle", "patch_icpp.1.geometry": "rectangle"});
    assert_within_bounds(&[standoff_miss(case("supersonic_sphere").with(flat), 0.03)]);
}

#[test]
#[ignore = "a long validation"]
fn validation_supersonic_sphere() {
    assert_within_bounds(&[standoff_miss(case("supersonic_sphere"), 0.03)]);
}

/// The bed with its spheres placed one by one at random.
fn bed(seed: u64, cells: usize) -> Setup {
    const SIDE: f64 = 3.741;
    let (mut state, mut centres) = (seed, Vec::<[f64; 3]>::new());
    while centres.len() < 20 {
        let centre = [(); 3].map(|()| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            SIDE * (state >> 11) as f64 / (1u64 << 53) as f64
        });
        let gap = |other: &[f64; 3], a: usize| (other[a] - centre[a]).abs().min(SIDE - (other[a] - centre[a]).abs());
        if centres.iter().all(|other| (0..3).map(|a| gap(other, a).powi(2)).sum::<f64>() > 1.0) {
            centres.push(centre);
        }
    }
    let keys = (1..)
        .zip(centres)
        .flat_map(|(body, at)| (0..3).map(move |a| (format!("patch_ib.{body}.{}_centroid", AXES[a]), json!(at[a]))));
    regridded("random_spheres", &[cells; 3]).with(serde_json::Value::Object(keys.collect()))
}

/// Tenneti's F, after checking that the drive, the drag and the gain of momentum balance over the last step.
fn bed_drag(setup: Setup, steps: usize, end: f64) -> f64 {
    let mut simulation = setup.steps(steps, end).start();
    (1..steps).for_each(|_| simulation.step().unwrap());
    let (before, end_state) = (budget(&simulation.snapshot().unwrap()), finish(&mut simulation));
    let gas = end_state.occupancy.fractions().iter().sum::<f64>() * end_state.case.grid.volume([0; 3]);
    let (drag, gain) =
        (simulation.loads().iter().map(|load| load.force()[0]).sum::<f64>(), budget(&end_state)[1] - before[1]);
    let defect = (end_state.memory.drive.strengths[0] * gas - gain * steps as f64 / end) / drag - 1.0;
    let force = drag / 20.0 / 0.8 / (3.0 * PI * 0.006 * 0.8 * 0.15);
    println!("F = {force:.3}, momentum balance {defect:.1e}");
    assert!(defect.abs() < 1e-6);
    force
}

#[test]
fn a_coarse_bed_balances_its_momentum() {
    assert_within_bounds(&[miss("drag", bed_drag(bed(1, 22), 200, 14.0), 7.37, 0.25)]);
}

/// Against Tenneti, Garg and Subramaniam (2011).
#[test]
#[ignore = "a long validation"]
fn validation_random_spheres() {
    let forces: Vec<f64> = (1..=5).map(|seed| bed_drag(bed(seed, 60), 1000, 25.0)).collect();
    assert_within_bounds(&[miss("mean drag", mean_size(&forces), 7.37, 0.05)]);
}
