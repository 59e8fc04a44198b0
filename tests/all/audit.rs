//! Every kernel of every golden compiles for each vendor, within its budget of scratch memory. No GPU is needed.

use fluxwall::Case;
use fluxwall::backend::gpu::resources;
use fluxwall::case::Reconstruction;
use rayon::prelude::*;
use serde_json::json;

use crate::support::*;

const LOCAL_ARRAY: &str = "extern \"C\" __global__ void indexed(double* values, int place) {
    double local[600];
    for (int i = 0; i < 600; ++i) local[i] = values[i] * values[i + 1];
    values[0] = local[place];
}";

/// The targets whose compilers are here. CI sets `FLUXWALL_NEEDS_TOOLS`, so that none can be missing there.
fn targets() -> Vec<&'static str> {
    let compiles = |target: &&str| {
        let outcome = resources(LOCAL_ARRAY, target).map_err(|error| skip(format!("{target}: {error}")));
        assert!(outcome.is_ok() || std::env::var_os("FLUXWALL_NEEDS_TOOLS").is_none());
        outcome.is_ok()
    };
    ["sm_90", "gfx90a", "gfx942"].into_iter().filter(compiles).collect()
}

#[test]
fn the_audit_catches_a_local_array() {
    for target in targets() {
        assert!(resources(LOCAL_ARRAY, target).unwrap().scratch_bytes >= 600 * 8, "{target}");
    }
}

/// In bytes per thread; `docs/gpus.md` states the same.
fn budget(case: &Case, kernel: &str) -> u64 {
    let is_weno5 = matches!(case.scheme.reconstruction, Reconstruction::Weno(weno) if weno.order == 5);
    match kernel.split('.').next().unwrap() {
        name if name.starts_with("flux_wall") => 0,
        _ if case.model.gas().is_none() && is_weno5 && case.model.density_count() <= 2 => 0,
        "split_reactions" | "ghost_cells" => 2048,
        "reactions" | "stiff_reactions" => 6144,
        "surface_solve" => 4096,
        _ => 512,
    }
}

#[test]
fn no_kernel_exceeds_its_scratch_budget() {
    let mut setups: Vec<Setup> =
        entries("goldens").iter().map(|folder| Setup::read(folder.join("case.json"))).collect();
    // Large grids march, and have their strides compiled in.
    let large = json!({"m": 199, "n": 199, "p": 199});
    setups.push(Setup::read("goldens/two_fluids_3d/case.json").with(large.clone()));
    let viscous = json!({"mapped_weno": true, "weno_Re_flux": true, "weno_avg": true});
    setups.push(Setup::read("goldens/flux_sphere/case.json").with(large).with(viscous));
    // Each job is a process, since hipRTC compiles one kernel at a time in any one.
    let excesses_of = |(setup, target): (&Setup, &str)| {
        let (folder, case) = (tempfile::tempdir().unwrap(), setup.case());
        let line = format!("kernels {{}} --json --target {target} --out {{}}");
        let report = fluxwall(&line, &[&setup.save(folder.path()), &folder.path().join("source")]).ends(0);
        let kernels: Vec<serde_json::Value> = serde_json::from_str(&report).unwrap();
        assert!(kernels.iter().any(|kernel| kernel["name"] == "sweep_x"));
        let over = |kernel: &serde_json::Value| {
            kernel["scratch_bytes"].as_u64().unwrap() > budget(&case, kernel["name"].as_str().unwrap())
        };
        kernels
            .into_iter()
            .filter(over)
            .map(|kernel| format!("{} on {target}: {kernel}", setup.case().describe()))
            .collect::<Vec<_>>()
    };
    let jobs = targets().into_iter().flat_map(|target| setups.iter().map(move |setup| (setup, target)));
    // A pool of its own keeps the waiting from holding up other tests' kernels.
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    let excesses: Vec<String> = pool.install(|| jobs.par_bridge().flat_map_iter(excesses_of).collect());
    assert!(excesses.is_empty(), "{}", excesses.join("\n"));
}

#[test]
fn the_kernels_command_writes_source_and_reports_it() {
    let folder = tempfile::tempdir().unwrap();
    for target in targets() {
        let mut command = fluxwall(
            &format!("kernels goldens/flux_heated/case.json --strict --json --target {target} --out {{}}"),
            &[&folder.path()],
        );
        let report: serde_json::Value = serde_json::from_str(&command.ends(0)).unwrap();
        let prepare = report.as_array().unwrap().iter().find(|kernel| kernel["name"] == "flux_wall_prepare").unwrap();
        assert!(
            prepare["registers"].as_u64() > Some(16) && prepare["scratch_bytes"] == 0 && prepare["shared_bytes"] == 0
        );
        assert!(entries(folder.path()).iter().any(|path| path.file_stem().is_some_and(|stem| stem == "sweep_x")));
    }
    assert_says(&fluxwall("kernels cases/shock_tube.json --target ../x", &[]).ends(2), &["sm_90"]);
}
