//! What every backend promises: the same bits, 64-bit counts, checked indices and clear failures.

use fluxwall::backend::BackendChoice::{self, Avx2, Avx512, Cpu, Cuda, Hip, Portable};
use fluxwall::backend::{DeviceOptions, Launch, Layout, Region};
use fluxwall::{Device, Simulation};
use fluxwall_kernels::trace::Reduction;
use serde_json::json;

use crate::support::*;

fn list(backends: &[BackendChoice]) -> String {
    available(backends).iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

#[test]
fn strict_backends_give_the_same_bits_on_every_golden() {
    fluxwall(&format!("test --strict --backend {}", list(&[Portable, Avx2, Avx512, Cuda, Hip])), &[]).ends(0);
}

/// Pairs from the whole range of exponents: special values, and quotients on or beside the middle between two doubles.
fn hard_divisions() -> Vec<[f64; 2]> {
    let special = [0.0, 5e-324, 1.5e-323, f64::MIN_POSITIVE, 1.0, 2f64.next_down(), 6.0, f64::MAX, f64::INFINITY];
    let special: Vec<f64> = special.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]).collect();
    let mut pairs: Vec<[f64; 2]> = special.iter().flat_map(|&a| special.iter().map(move |&b| [a, b])).collect();
    for n in 1..20_000u64 {
        let [a, b] = [0x9e37_79b9_7f4a_7c15u64, 0xd1b5_4a32_d192_ed03].map(|odd| f64::from_bits(n.wrapping_mul(odd)));
        let (all_ones, unit) = (f64::from_bits(b.to_bits() | ((1 << 52) - 1)), f64::from_bits(a.to_bits() >> 52 << 52));
        let middle = b.mul_add(a, b * (a.next_up() - a) / 2.0);
        pairs.extend([[a, b], [middle, b], [unit, all_ones], [1.0, all_ones], [0.0, b], [-0.0, b], [a, 6.0]]);
    }
    pairs
}

#[test]
fn strict_division_is_ieee_for_any_operands() {
    let pairs = hard_divisions();
    for backend in available(&[Cpu, Cuda, Hip]) {
        let mut device = Device::open(&DeviceOptions { backend, strict: true, ..Default::default() }).unwrap();
        let array = device.table("pairs", Layout::list(pairs.len(), 2), |[i, ..]| pairs[i as usize]).unwrap();
        let divide = Launch::map("quotients", array.layout().interior(), |binder| {
            let pair = binder.at(array);
            pair.store(0, pair.load(0) / pair.load(1));
        });
        let program = device.prepare(vec![vec![divide]]).unwrap()[0];
        device.run(program).unwrap();
        for (&[a, b], found) in pairs.iter().zip(&device.snapshot(array, &[0]).unwrap()[0]) {
            let is_right = found.to_bits() == (a / b).to_bits() || (found.is_nan() && (a / b).is_nan());
            assert!(is_right, "{backend}: {a:e} / {b:e} gave {found:e}");
        }
    }
}

#[test]
fn checked_mode_finds_nothing_in_any_golden_or_block_of_one() {
    fluxwall(&format!("test --checked --ranks 3 --backend {}", list(&[Cpu, Cuda, Hip])), &[]).ends(0);
}

#[test]
fn checked_mode_names_a_bad_index() {
    for backend in available(&[Cpu, Cuda, Hip]) {
        let mut device = Device::open(&DeviceOptions { backend, checked: true, ..Default::default() }).unwrap();
        let indices =
            device.table("indices", Layout::list(5, 1), |[i, ..]| [if i == 3 { 4096.0 } else { 1.0 }]).unwrap();
        let target = device.allocate("target", Layout::list(5, 1)).unwrap();
        let stray = Launch::map("stray", Region::whole([5, 1, 1]), |binder| {
            let index = binder.at(indices).load(0);
            binder.indexed(target, 0).indexed(index).store(0, index);
        });
        let program = device.prepare(vec![vec![stray]]).unwrap()[0];
        assert_says(&device.run(program).unwrap_err().to_string(), &["kernel stray used index 4096 of array target"]);
    }
}

#[test]
#[should_panic(expected = "kernel overreach leaves array field")]
fn a_stencil_past_the_halo_never_launches() {
    let field = Device::dry().allocate("field", Layout::field([7, 5, 3], [1; 3], 2)).unwrap();
    Launch::map("overreach", field.layout().interior(), |binder| {
        let cell = binder.at(field);
        cell.store(1, cell.shifted(2, 2).load(0));
    });
}

#[test]
fn a_reduction_counts_more_than_two_to_the_32_points() {
    let region = Region::whole([4099, 1031, 1021]);
    assert!(region.count() > 1 << 32);
    for backend in available(&[Cpu, Cuda, Hip]) {
        let (mut device, mut found) = (device(backend).unwrap(), Vec::new());
        let total = device.allocate("total", Layout::scalars(1)).unwrap();
        let count = Launch::map("count", region, |binder| binder.at(total).reduce(Reduction::Count, 0, 1.0.into()));
        let program = device.prepare(vec![vec![count]]).unwrap()[0];
        device.run(program).and_then(|()| device.read_row(total, &mut found)).unwrap();
        assert_eq!(found, [region.count() as f64]);
    }
}

#[test]
#[ignore = "needs a GPU with 72 GiB, and 40 GiB on the host"]
fn a_state_of_more_than_two_to_the_31_values_matches_the_case_that_it_tiles() {
    let tiled = |tiles: usize| {
        let wave = json!({
            "x_domain.end": tiles, "y_domain.end": tiles, "z_domain.end": tiles, "patch_icpp.1.vel.3": "0.2*cos(2*pi*y)",
            "patch_icpp.1.pres": "1 + 0.1*sin(2*pi*x) + 0.1*sin(2*pi*z)", "weno_eps": 1e-6,
        });
        Setup::new(&[20 * tiles; 3]).with(wave).steps(2, 0.01).run()
    };
    let (small, large) = (tiled(1), tiled(38));
    assert!(large.conserved.len() * large.occupancy.solid.len() > 1 << 31);
    for (small_values, large_values) in small.conserved.iter().zip(&large.conserved) {
        let in_tile = |cell: [i64; 3]| small_values[small.block.region.position(cell.map(|index| index % 20))];
        assert!(
            large.block.region.cells().zip(large_values).all(|(cell, value)| (value - in_tile(cell)).abs() < 1e-12)
        );
    }
}

#[test]
fn too_little_memory_is_known_before_allocating() {
    for backend in available(&[Cpu, Cuda, Hip]) {
        let error = Simulation::new(Setup::new(&[9000; 3]).case(), device(backend).unwrap()).err().unwrap();
        assert_says(&error.to_string(), &["the case needs", "GiB free", "more ranks"]);
    }
}

#[test]
fn an_explicit_backend_never_falls_back() {
    let folder = tempfile::tempdir().unwrap();
    for (backend, hidden) in [("cuda", "CUDA_VISIBLE_DEVICES"), ("hip", "HIP_VISIBLE_DEVICES")] {
        let mut run = fluxwall(&format!("run cases/shock_tube.json --backend {backend} --out {{}}"), &[&folder.path()]);
        let text = run.env(hidden, "-1").ends(1);
        assert!(text.starts_with("error: ") && text.lines().count() == 1, "{text}");
    }
}
