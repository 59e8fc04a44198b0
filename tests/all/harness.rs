//! The harness must fail when it should.

use std::path::{Path, PathBuf};

use fluxwall::harness::{DEVIATIONS, golden};

use crate::support::*;

/// A suite of one golden, changed by `edit`.
fn suite(id: &str, edit: impl FnOnce(&mut golden::Golden)) -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(id).join("golden.txt.xz");
    copy_folder(&Path::new("goldens").join(id), &folder.path().join(id));
    let mut lines = golden::read(&file).unwrap();
    edit(&mut lines);
    golden::write(&file, lines.iter()).unwrap();
    (folder, file)
}

fn failure(id: &str, edit: impl FnOnce(&mut golden::Golden)) -> String {
    fluxwall("test --suite {}", &[&suite(id, edit).0.path()]).ends(1)
}

fn line<'a>(lines: &'a mut golden::Golden, name: &str) -> &'a mut Vec<f64> {
    lines.get_mut(name).unwrap()
}

const DENSITY: &str = "D/cons.1.00.000008.dat";

#[test]
fn a_wrong_value_is_named_with_its_cell_and_tolerance() {
    let text = failure("cavity", |lines| line(lines, DENSITY)[2 * 16 + 5] += 1e-8);
    assert_says(&text, &[DENSITY, "cell [2, 5, 0]", "found", "expected", "tolerance 1e-10", "0 passed, 1 failed"]);
}

#[test]
fn zeros_traces_forces_and_budgets_all_count() {
    failure("cavity", |lines| line(lines, DENSITY)[3] = 0.0);
    assert_says(&failure("reactor", |lines| line(lines, "D/cons.12.00.000010.dat")[3] *= 1.0 + 1e-6), &["cons.12"]);
    assert_says(&failure("flux_heated", |lines| line(lines, "bodies/force")[0] *= 1.0 + 1e-6), &["bodies/force"]);
    assert_says(&failure("flux_heated", |lines| line(lines, "budgets/energy")[1] += 1e-6), &["budgets/energy"]);
}

#[test]
fn nan_a_missing_line_and_a_wrong_length_fail() {
    assert_says(&failure("cavity", |lines| line(lines, DENSITY)[0] = f64::NAN), &["NaN"]);
    assert_says(&failure("cavity", |lines| _ = lines.remove(DENSITY)), &["the reference has no line"]);
    assert_says(
        &failure("cavity", |lines| _ = lines.insert("extra".into(), vec![1.0])),
        &["the run has no line extra"],
    );
    assert_says(&failure("cavity", |lines| _ = line(lines, DENSITY).pop()), &["304 values, not 303"]);
}

#[test]
fn goldens_are_rewritten_only_when_asked() {
    let (folder, file) = suite("cavity", |lines| line(lines, DENSITY)[0] += 1e-3);
    let before = std::fs::read(&file).unwrap();
    fluxwall("test --suite {}", &[&folder.path()]).ends(1);
    assert_eq!(std::fs::read(&file).unwrap(), before);
    assert_says(&fluxwall("test --suite {} --generate", &[&folder.path()]).ends(0), &["golden moved by", DENSITY]);
    fluxwall("test --suite {}", &[&folder.path()]).ends(0);
}

#[test]
fn verdicts_are_counted_apart_in_each_report() {
    let (folder, _) = suite("cavity", |lines| line(lines, DENSITY)[0] += 1.0);
    let [passing, lacking, junit, json] =
        ["teno5", "lacking", "report.xml", "report.json"].map(|name| folder.path().join(name));
    [&passing, &lacking].into_iter().for_each(|to| copy_folder("goldens/teno5".as_ref(), to));
    std::fs::write(lacking.join("case.json"), r#"{"mhd": "T"}"#).unwrap();
    std::fs::write(lacking.join("meta.json"), r#"{"label": "<a & \"b\">", "tolerance": 0}"#).unwrap();
    let text = fluxwall("test --suite {} --junit {} --json {}", &[&folder.path(), &junit, &json]).ends(1);
    assert_says(&text, &["1 passed, 1 failed, 0 known deviation, 0 round-off, 1 unsupported", "MHD"]);
    assert_eq!(read_json(json)["counts"]["unsupported"], 1);
    assert_says(
        &std::fs::read_to_string(junit).unwrap(),
        &[r#"failures="1" skipped="1""#, "&lt;a &amp; &quot;b&quot;&gt;"],
    );
}

#[test]
fn cases_are_chosen_by_id_label_or_feature() {
    assert_says(&fluxwall("test --only cavity --only TENO", &[]).ends(0), &["3 passed"]);
    assert_says(&fluxwall("test --only lax_friedrichs", &[]).ends(0), &["1 passed"]);
    assert_says(&fluxwall("test --only nothing", &[]).ends(2), &["matches `nothing`"]);
}

#[test]
fn saved_results_are_compared_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    fluxwall("test --only cavity --backend portable --strict --save {}", &[&folder.path()]).ends(0);
    let mut against = fluxwall("test --only cavity --strict --against {}", &[&folder.path()]);
    assert_says(&against.ends(0), &["saved portable: portable kernels", "auto vs saved portable"]);
    let file = folder.path().join("portable/cavity.txt.xz");
    let mut lines = golden::read(&file).unwrap();
    line(&mut lines, DENSITY)[0] = lines[DENSITY][0].next_up();
    golden::write(&file, lines.iter()).unwrap();
    against.ends(1);
}

#[test]
fn compare_names_where_two_runs_differ() {
    let folder = tempfile::tempdir().unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| folder.path().join(name));
    for (out, change) in [(&a, "m=399"), (&b, "patch_icpp.2.pres=0.1000001"), (&c, "m=199")] {
        fluxwall(&format!("run cases/shock_tube.json --set {change} --out {{}}"), &[out]).ends(0);
    }
    assert_says(&fluxwall("compare {} {}", &[&a, &b]).ends(1), &["FAILED at pressure, save", "cell ["]);
    fluxwall("compare {} {} --tolerance 1e-3", &[&a, &b]).ends(0);
    assert_says(&fluxwall("compare {} {} --tolerance 1", &[&a, &c]).ends(1), &["401 values in one run and 201"]);
    assert_says(&fluxwall("compare {} {}", &[&a, &folder.path()]).ends(2), &["holds no saves"]);
}

#[test]
fn each_known_deviation_names_a_test_that_exists() {
    for test in DEVIATIONS.iter().filter_map(|deviation| deviation.test.as_ref()) {
        let (module, name) = test.split_once("::").unwrap();
        assert_says(&std::fs::read_to_string(format!("tests/all/{module}.rs")).unwrap(), &[&format!("fn {name}()")]);
    }
}
