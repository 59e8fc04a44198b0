//! Results do not depend on how the work is cut.

use fluxwall::geometry::Grid;
use fluxwall::parallel::{Block, on_thread_ranks};
use fluxwall::{Device, Simulation};
use serde_json::json;

use crate::support::*;
use crate::walls::burning;

#[test]
fn goldens_hold_with_the_same_bits_on_any_ranks_and_across_a_restart() {
    let text = fluxwall("test --ranks 2,3,8 --restart", &[]).ends(0);
    assert_says(&text, &["on 8 ranks", "restarted", " 0 failed, 0 known deviation, 0 round-off, 0 unsupported"]);
}

#[test]
fn any_thread_count_gives_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let cube = Setup::new(&[37, 52, 50]).with(json!({"patch_icpp.1.pres": "1 + x*y*z"})).viscous(1e-3).steps(2, 1e-3);
    for (index, setup) in [burning(72, 2000.0, 1200.0).until(1e-7, 0.5), cube].into_iter().enumerate() {
        let (case, out) =
            (setup.save(folder.path()), |threads: usize| folder.path().join(format!("{index}_{threads}")));
        for threads in [1, 2, 7] {
            fluxwall(&format!("run {{}} --backend cpu --threads {threads} --out {{}}"), &[&case, &out(threads)])
                .ends(0);
            fluxwall("compare {} {} --tolerance 0", &[&out(1), &out(threads)]).ends(0);
        }
    }
}

#[test]
fn blocks_tile_the_grid_for_any_rank_count() {
    let grid: Grid = Setup::new(&[48, 20, 12]).case().grid;
    for ranks in 1..=40 {
        let mut owners = vec![0; grid.region().count()];
        let blocks = Block::split(&grid, ranks);
        blocks.iter().flat_map(|block| block.region.cells()).for_each(|cell| owners[grid.region().position(cell)] += 1);
        assert!(blocks.len() == ranks && owners.iter().all(|&count| count == 1));
    }
}

/// With eight ranks a block is thinner than the sphere.
#[test]
fn a_sphere_on_a_stretched_grid_feels_the_same_force_on_any_ranks() {
    let sphere = json!({
        "ib": true, "num_ibs": 1, "patch_ib.1.geometry": "sphere", "patch_ib.1.radius": 0.3, "patch_ib.1.x_centroid": 0.5,
        "patch_ib.1.y_centroid": 0.5, "patch_ib.1.z_centroid": 0.5, "patch_icpp.1.vel.1": 0.3,
        "stretch_x": true, "a_x": 3, "x_a": -0.8, "x_b": 0.8,
    });
    let setup = Setup::new(&[48, 20, 12])
        .sides(0, "subsonic_inflow", "non_reflecting")
        .with(sphere)
        .viscous(0.01)
        .until(0.03, 0.4);
    let force = |ranks: usize| {
        let on_rank = |ranks| {
            let mut simulation = Simulation::on_ranks(setup.case().into(), Device::open(&Default::default())?, ranks)?;
            finish(&mut simulation);
            Ok(simulation.loads()[0].force())
        };
        on_thread_ranks(ranks, on_rank).unwrap()[0]
    };
    let alone = force(1);
    assert!(alone[0] > 0.01 && alone[1].abs().max(alone[2].abs()) < 1e-11 * alone[0], "{alone:?}");
    [2, 3, 6, 8].into_iter().for_each(|ranks| assert_eq!(force(ranks), alone));
}

#[test]
fn a_reacting_body_across_rank_edges_gives_the_same_bits() {
    let folder = tempfile::tempdir().unwrap();
    let options =
        json!({"weno_Re_flux": true, "weno_avg": true, "stretch_y": true, "a_y": 2, "y_a": -1e-3, "y_b": 1e-3});
    for is_flux_wall in [true, false] {
        let setup = burning(36, 2000.0, 1200.0).sides(1, "slip_wall", "extrapolation").with(options.clone());
        let case = folder.path().join(format!("flux_wall_{is_flux_wall}"));
        std::fs::create_dir(&case).unwrap();
        setup.with(json!({"ib_flux_wall": is_flux_wall})).until(1e-7, 0.5).save(&case);
        std::fs::write(case.join("meta.json"), r#"{"format_version": 1, "label": "", "tolerance": 0}"#).unwrap();
    }
    let text = fluxwall("test --suite {} --generate --ranks 2,3,8 --restart", &[&folder.path()]).ends(0);
    assert!(text.contains("on 8 ranks") && !text.contains("skipped"), "{text}");
}

#[test]
fn several_copies_that_cannot_talk_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let mut run = fluxwall("run cases/shock_tube.json --out {}", &[&folder.path()]);
    assert_says(&run.env("FLUX_JOB_SIZE", "4").ends(2), &["one of 4 tasks"]);
    assert!(entries(folder.path()).is_empty());
}
