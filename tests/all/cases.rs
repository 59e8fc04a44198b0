//! The cases that come with fluxwall keep working.

use serde_json::json;

use crate::support::*;

#[test]
fn every_example_takes_steps() {
    let files = ["cases", "cases/validation", "cases/benchmarks"]
        .into_iter()
        .flat_map(entries)
        .filter(|path| path.extension().is_some_and(|own| own == "json"));
    for path in files {
        let (setup, smaller) = (
            Setup::read(&path),
            json!({"m": 63, "n": 63, "p": 63, "particle_cloud.1.num_particles": 4, "particle_cloud.1.radius": 2}),
        );
        let mut simulation = if path.starts_with("cases/benchmarks") { setup.with(smaller) } else { setup }.start();
        (0..2).for_each(|_| simulation.step().unwrap_or_else(|error| panic!("{}: {error}", path.display())));
    }
}

#[test]
fn every_row_of_the_benchmark_matrix_takes_steps() {
    for source in fluxwall::bench::matrix::cases(false, 1_000_000) {
        let mut simulation = Setup(source).start();
        simulation.step().unwrap_or_else(|error| panic!("{}: {error}", simulation.case().name));
    }
}
