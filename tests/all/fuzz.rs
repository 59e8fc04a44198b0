//! Seeded mutations of good files: each is read or refused, and none panics. Oversized ones are refused cheaply.

use std::path::Path;

use fluxwall::{Case, CaseSource};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", "0", "-1", "1e308", "1e-320", "nan", "99999999999", ".", "-", "(", ")", "[", "]", "{", "}", ",", ":", "\"", " ",
    "\n", "\r", "#", "%", "*", "**", "/", "+", "<=>", "(+M)", "é", "\0", "null", "true", "x",
];

type Edits = Vec<(prop::sample::Index, usize, &'static str)>;

fn edits() -> impl Strategy<Value = Edits> {
    prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, prop::sample::select(PIECES)), 1..4)
}

fn mutated(clean: impl Into<Vec<u8>>, edits: &Edits) -> Vec<u8> {
    edits.iter().fold(clean.into(), |mut bytes, (place, removed, piece)| {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..(start + removed).min(bytes.len()), piece.bytes());
        bytes
    })
}

/// Reads a case with one of its files replaced.
fn try_with(setup: Setup, key: &str, name: &str, bytes: Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    let outcome = Case::new(&setup.with(json!({key: folder.path().join(name)})).0);
    assert!(outcome.err().is_none_or(|error| error.exit_status() == 2));
}

fn file(path: &str) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_case_or_formula(edits in edits(), name in prop::sample::select(&["shock_bubble", "packed_bed", "validation/vortex"][..])) {
        let text = String::from_utf8_lossy(&mutated(file(&format!("cases/{name}.json")), &edits)).into_owned();
        let outcome = CaseSource::parse(&text, Path::new("damaged.json")).and_then(|source| Case::new(&source));
        prop_assert!(outcome.err().is_none_or(|error| error.to_string().contains("damaged.json")));
    }

    #[test]
    fn a_damaged_mechanism(edits in edits()) {
        let reacting = Setup::new(&[8]).gas("", 300, "H2: 1").with(json!({"chem_params.reactions": true}));
        try_with(reacting, "cantera_file", "gas.yaml", mutated(file("tests/data/rate_forms.yaml"), &edits));
    }

    #[test]
    fn a_damaged_model(edits in edits()) {
        const OBJ: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1/1 2/1 4/1\nf 2 3 4\nf -4 -1 -2\n";
        for (name, clean) in [("a.stl", file("cases/geometry/dart.stl")), ("a.obj", OBJ.into())] {
            try_with(Setup::read("cases/dart_model.json"), "stl_models.1.model_filepath", name, mutated(clean, &edits));
        }
    }

    #[test]
    fn a_damaged_image(edits in edits()) {
        let dat = [[3i32, 2, 1].map(i32::to_le_bytes).concat(), [0u16, 1, 0, 0, 1, 1].map(u16::to_le_bytes).concat()].concat();
        for (name, clean) in [("a.tif", file("cases/geometry/grains.tif")), ("a.dat", dat)] {
            try_with(Setup::read("cases/porous_image.json"), "patch_ib.1.image_file", name, mutated(clean, &edits));
        }
    }

    #[test]
    fn a_damaged_list(edits in edits()) {
        let cloud = Setup::new(&[8, 8]).with(json!({"ib": true, "num_particle_clouds": 1}));
        try_with(cloud, "particle_cloud.1.list_file", "a.csv", mutated("x,y,radius\n0.2,0.3,0.1\n0.7,0.6,0.15\n", &edits));
    }
}

#[test]
fn oversized_and_overnested_files_are_refused_within_a_gigabyte() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8], length: u64| {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        std::fs::File::options().write(true).open(&path).unwrap().set_len(length.max(bytes.len() as u64)).unwrap();
        path.display().to_string()
    };
    let laughs: String =
        (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    let gas = |path: String| format!("cases/ignition_hydrogen.json --set cantera_file={path}");
    let model = |path: String| format!("cases/dart_model.json --set stl_models.1.model_filepath={path}");
    let image = |path: String| format!("cases/porous_image.json --set patch_ib.1.image_file={path}");
    let lines = [
        write("large.json", b"{", 1 << 33),
        write("deep.json", format!("{{\"m\": {}", "[".repeat(1 << 20)).as_bytes(), 0),
        gas(write("large.yaml", b"a: 1", 1 << 33)),
        gas(write("deep.yaml", "[".repeat(1 << 20).as_bytes(), 0)),
        gas(write("laughs.yaml", format!("a0: &a0 [1]\n{laughs}").as_bytes(), 0)),
        model(write("large.stl", b"solid", 1 << 33)),
        model(write("boastful.stl", &[0xff; 134], 0)),
        image(write("boastful.dat", &[0x7f; 40], 0)),
        "cases/packed_bed.json --set m=99999 --set n=99999 --set p=99999".to_owned(),
    ];
    for line in lines {
        let mut capped = std::process::Command::new("sh");
        capped.args(["-c", "ulimit -v 1048576 && exec \"$@\"", "sh", BINARY, "check"]).args(line.split(' '));
        assert_says(&capped.env("RAYON_NUM_THREADS", "2").ends(2), &["error: "]);
    }
}
