//! Porosity, pockets and percolation.

use std::collections::HashSet;
use std::f64::consts::PI;

use fluxwall::backend::Cell;
use fluxwall::case::Survey;
use fluxwall::geometry::connectivity::Connectivity;
use fluxwall::geometry::neighbour;
use fluxwall::parallel::{Block, Ranks, on_thread_ranks};

use super::images::{dat, image_in};
use super::*;

fn survey_on(case: &Case, count: usize) -> fluxwall::Result<Connectivity> {
    let work = |ranks: Ranks| {
        let block = Block::split(&case.grid, count)[ranks.rank()];
        let cells = CutCells::new(&case.grid, &case.bodies, block.region.grown(case.grid.layers(1)));
        case.survey(&cells, &block, &ranks)
    };
    let mut all = on_thread_ranks(count, work)?;
    all.dedup();
    assert_eq!(all.len(), 1);
    Ok(all.remove(0).connectivity)
}

/// It must be the same on any number of ranks.
fn survey(setup: &Setup) -> Connectivity {
    let case = setup.case();
    let alone = survey_on(&case, 1).unwrap();
    [2, 6].into_iter().for_each(|count| assert_eq!(survey_on(&case, count).unwrap(), alone));
    alone
}

fn refusal(setup: &Setup) -> String {
    survey_on(&setup.case(), 3).unwrap_err().to_string()
}

fn plane(folder: &tempfile::TempDir, cells: usize, is_fluid: impl Fn(i64, i64) -> bool) -> Setup {
    image_in(&[cells; 2], &written(folder, "plane.dat", dat([cells, cells, 1], |[i, j, _]| !is_fluid(i, j))))
}

#[test]
fn a_long_serpentine_leads_from_inlet_to_outlet_until_it_is_plugged() {
    let folder = tempfile::tempdir().unwrap();
    // Lanes along y, joined at alternate ends: a path of about 4,000 cells.
    let serpentine = |plug: [i64; 2]| {
        let is_fluid = move |i, j| (i % 4 < 2 || j / 2 == [0, 63][(i / 4 % 2) as usize]) && [i / 2, j] != plug;
        plane(&folder, 128, is_fluid).sides(0, "dirichlet", "extrapolation").sides(1, "slip_wall", "slip_wall")
    };
    let open = survey(&serpentine([-1; 2]));
    assert!(open.has_through_flow && open.percolates == [true, true] && open.sealed_pockets == 0);
    assert_near(open.connected_porosity, 0.5 + 1.0 / 128.0, 1e-3);
    assert_says(&refusal(&serpentine([40, 77])), &["test.json", "`bc_x%beg`", "x no", "refine the grid"]);
}

#[test]
fn a_periodic_axis_percolates_only_if_a_path_winds_round_it() {
    let folder = tempfile::tempdir().unwrap();
    // This band touches both x sides, but its ends do not meet there.
    let slanted = plane(&folder, 32, |i, j| (4..8).contains(&(j - i / 2)));
    let found = survey(&slanted);
    assert!(found.percolates == [false, false] && found.sealed_pockets == 1 && found.connected_porosity == 0.0);
    assert_says(&refusal(&slanted.clone().with(json!({"mean_dpdx.1": -1}))), &["`mean_dpdx(1)`", "along x"]);
    assert_says(&refusal(&slanted.with(json!({"mean_mflux.2": 1}))), &["`mean_mflux(2)`", "along y"]);
    // This one closes after two turns round x and one round y.
    let helix = plane(&folder, 32, |i, j| (j - i / 2).rem_euclid(16) < 4).with(json!({"mean_dpdx.1": -1}));
    assert_eq!(survey(&helix).percolates, [true, true]);
    // A channel along x, and one pocket in four pieces at the corners.
    let found = survey(&plane(&folder, 32, |i, j| (12..20).contains(&j) || ((i + 3) % 32 < 6 && (j + 3) % 32 < 6)));
    assert!(found.percolates == [true, false] && found.sealed_pockets == 1);
    assert_near(found.connected_porosity, 0.25, 1e-12);
}

#[test]
fn porosity_is_a_share_of_the_volume_on_any_grid() {
    let ball = |name: &str, centre: &[f64]| [centred(json!({"geometry": name, "radius": 0.3}), centre)];
    let ring = Setup::new(&[32, 32]).sides(1, "reflective", "slip_wall").with(json!({"cyl_coord": true}));
    let stretched = json!({"stretch_x": true, "a_x": 2, "x_a": 0.2, "x_b": 0.8});
    let long = Setup::new(&[24; 3]).sides(0, "extrapolation", "extrapolation").with(stretched);
    let length = long.case().grid.axes[0].length();
    let setups = [
        (with_bodies(ring, &ball("circle", &[0.5, 0.0])), PI),
        (with_bodies(long, &ball("sphere", &[0.5; 3])), length),
    ];
    for (setup, whole) in setups {
        let found = survey(&setup);
        assert_near((1.0 - found.porosity) * whole, 4.0 / 3.0 * PI * 0.027, 1e-2);
        assert!(found.connected_porosity == found.porosity && !found.percolates.contains(&false));
    }
}

#[test]
fn random_media_agree_with_a_flood_from_cell_to_cell() {
    let (folder, mut next, size) = (tempfile::tempdir().unwrap(), random(), [10, 8, 6]);
    for solid_share in [0.6, 0.7, 0.8] {
        let setup = image_in(&size, &written(&folder, "noise.dat", dat(size, |_| next() < solid_share)));
        let setup = (1..3).fold(setup, |setup, axis| setup.sides(axis, "slip_wall", "slip_wall"));
        let setup = setup.sides(0, "extrapolation", "slip_wall").with(json!({"m": 12}));
        let (case, found) = (setup.case(), survey(&setup));
        let all = case.grid.region();
        let cells = CutCells::new(&case.grid, &case.bodies, all.grown([1; 3]));
        let (mut seen, mut connected, mut pockets) = (HashSet::new(), 0.0, 0);
        for seed in all.cells().filter(|&cell| !cells.is_solid(cell)) {
            let (mut pending, mut volume, mut is_open): (Vec<Cell>, _, _) = (vec![seed], 0.0, false);
            while let Some(cell) = pending.pop() {
                if all.contains(cell) && seen.insert(cell) {
                    volume += cells.fraction(cell) * case.grid.volume(cell);
                    is_open |= cell[0] == 0 && cells.aperture(cell, 0, 0) > 0.0;
                    let open = (0..6).filter(|face| cells.aperture(cell, face / 2, face % 2) > 0.0);
                    pending.extend(open.map(|face| neighbour(cell, face / 2, 2 * (face % 2) as i64 - 1)));
                }
            }
            connected += volume * f64::from(is_open);
            pockets += usize::from(volume > 0.0 && !is_open);
        }
        assert!(pockets > 0 && found.sealed_pockets == pockets, "{found} {pockets}");
        assert_near(found.connected_porosity, connected, 1e-12);
    }
}

#[test]
fn check_reports_the_fluid_and_a_blocked_run_is_refused() {
    let text = fluxwall("check cases/porous_image.json", &[]).ends(0);
    assert_says(&text, &["porosity 0.636", "sealed pockets 1; percolates: x yes, y yes"]);
    let (folder, pores) = (tempfile::tempdir().unwrap(), "--set patch_ib.1.image_solid=below");
    let text = fluxwall(&format!("run cases/porous_image.json {pores} --out {{}}"), &[&folder.path()]).ends(2);
    assert_says(&text, &["porous_image.json: `mean_dpdx(1)`", "sealed pockets 14"]);
}

#[test]
fn a_gap_between_two_bodies_stays_open_and_is_reported() {
    let slab = |y: f64| centred(json!({"geometry": "rectangle", "length_x": 2, "length_y": 0.52}), &[0.5, y]);
    let setup = with_bodies(Setup::new(&[16, 16]).sides(1, "slip_wall", "slip_wall"), &[slab(0.25), slab(0.78)]);
    let simulation = setup.start();
    let Survey { connectivity, thin_cells } = simulation.survey().unwrap();
    assert_eq!((&connectivity.percolates[..], thin_cells.pinched), (&[true, false][..], 16));
    assert_near(thin_cells.gap, 0.01, 1e-4);
}
