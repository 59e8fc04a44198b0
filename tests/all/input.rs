//! Case files as people write them, and what is refused.

use std::path::Path;

use fluxwall::{Case, CaseSource};
use serde_json::json;

use crate::support::*;

fn tube() -> Setup {
    Setup::read("cases/shock_tube.json")
}

#[test]
fn mistakes_are_named_with_their_file_key_and_cure() {
    let mistakes = [
        (json!({"weno_ordre": 5}), "did you mean `weno_order`"),
        (json!({"weno_order": 4}), "must be 1, 3, 5 or 7"),
        (json!({"cfl_target": null}), "`cfl_target`: missing"),
        (json!({"bc_x.beg": "outlet"}), "`extrapolation` (-3)"),
        (json!({"bc_x.beg": "periodic"}), "periodic"),
        (json!({"patch_icpp.1.pres": "1 + q"}), "unknown name `q`"),
        (json!({"patch_icpp.1.pres": -1}), "the pressure is negative"),
        (json!({"patch_icpp.2.length_x": 0.1}), "no `patch_icpp` covers cell [200]"),
        (json!({"fluid_pp.1.Re.1": 100}), "has no effect unless `viscous`"),
        (json!({"bubbles_euler": "T"}), "needs Euler-Euler bubbles"),
        (json!({"m": 2_000_000_000}), "past the limits"),
        (json!({"patch_icpp.1.temperature": 300}), "needs `chemistry`"),
    ];
    for (change, cure) in mistakes {
        assert_says(&tube().with(change).error(), &["cases/shock_tube.json", cure]);
    }
    assert_says(&tube().with(json!({"weno_eps": -1, "time_stepper": 9})).error(), &["`weno_eps`", "`time_stepper`"]);
}

#[test]
fn a_reacting_gas_with_a_liquid_is_refused_before_the_first_step() {
    let drop = Setup::new(&[8]).gas("h2o2.yaml", 300, "N2: 1").with(json!({"num_fluids": 2, "fluid_pp.2.gamma": 0.3}));
    assert_says(&drop.error(), &["`num_fluids`: must be 1 with chemistry"]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (folder, clean) = (tempfile::tempdir().unwrap(), std::fs::read_to_string("cases/shock_tube.json").unwrap());
    let variants = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace("weno_order", "WENO_Order").replace("hllc", "HLLC").replace("(1)%", " ( 1 ) % "),
        clean.replace("true", "\"T\"").replace("\"hllc\"", "2").replace("399", "\"399\""),
    ];
    for text in variants {
        let path = folder.path().join("CASE.JSON");
        std::fs::write(&path, text).unwrap();
        assert_eq!(Setup::read(path).case().resolved, tube().case().resolved);
    }
}

#[test]
fn broken_files_get_an_error() {
    let deep = format!("{{\"m\": {}", "[".repeat(100_000));
    let long_formula = format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000));
    for text in ["", "[]", "{\"m\": 1,}", "{\"m\": 1, \"m\": 2}", &deep] {
        assert!(CaseSource::parse(text, Path::new("case.json")).and_then(|source| Case::new(&source)).is_err());
    }
    assert_says(&tube().with(json!({"patch_icpp.1.pres": long_formula})).error(), &["patch_icpp(1)%pres"]);
}

#[test]
fn a_script_gets_its_arguments_and_its_errors_are_shown() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("case.py");
    std::fs::copy("cases/shock_tube.json", folder.path().join("base.json")).unwrap();
    let text = "import argparse, json\nparser = argparse.ArgumentParser()\nparser.add_argument('--mfc', type=json.loads)\n\
                parser.add_argument('--cells', type=int)\nargs = parser.parse_args()\n\
                print(json.dumps({**json.load(open('base.json')), 'm': args.cells * args.mfc['tasks_per_node'] - 1}))\n";
    std::fs::write(&script, text).unwrap();
    assert_says(&fluxwall("check {} -- --cells 123", &[&script]).ends(0), &["123 cells"]);
    assert_says(&fluxwall("check {}", &[&script]).ends(2), &["case.py failed", "TypeError"]);
}

#[test]
fn a_gas_may_be_given_by_name_and_temperature() {
    let start = |setup: Setup| setup.start().snapshot().unwrap();
    let by_moles = start(Setup::new(&[8]).gas("h2o2.yaml", "300 + 800*x", "h2:2 O2 : 1,Ar:7"));
    assert!(largest(&errors(&by_moles, "temperature", |[x, ..]| 300.0 + 800.0 * x)) < 1e-9);
    assert_near(field(&by_moles, "Y_H2")[0], 4.032 / (4.032 + 31.998 + 7.0 * 39.95), 1e-14);
    for (moles, cure) in
        [("CH4: 1", "no species `CH4`"), ("H2", "write it as"), ("H2: 1, H2: 2", "twice"), ("H2: 0", "positive")]
    {
        assert_says(&Setup::new(&[8]).gas("h2o2.yaml", 300, moles).error(), &["mole_fractions", cure]);
    }
}

#[test]
fn the_parameter_reference_is_current() {
    let (page, tables) =
        (std::fs::read_to_string("docs/parameters.md").unwrap(), fluxwall::case::parameters::reference());
    let current = format!("{}{tables}", page.split("\n## ").next().unwrap());
    if std::env::var_os("FLUXWALL_WRITE_DOCS").is_some() {
        return std::fs::write("docs/parameters.md", current).unwrap();
    }
    assert!(page == current, "run the tests with FLUXWALL_WRITE_DOCS=1 to bring docs/parameters.md up to date");
}
