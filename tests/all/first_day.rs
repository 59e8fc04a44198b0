//! What a new user does, away from the checkout: starters, the tutorial, pictures and an editor's schema.

use std::path::Path;

use crate::support::*;

/// Runs a line in a folder.
fn at(folder: &Path, line: &str, status: i32) -> String {
    fluxwall(line, &[]).current_dir(folder).ends(status)
}

/// A PNG's first frame as rows of pixels, and its number of frames.
fn picture(path: impl AsRef<Path>) -> (Vec<Vec<[u8; 3]>>, u32) {
    let mut file = png::Decoder::new(std::io::BufReader::new(std::fs::File::open(path).unwrap())).read_info().unwrap();
    let (mut bytes, frames) =
        (vec![0; file.output_buffer_size().unwrap()], file.info().animation_control.map_or(1, |own| own.num_frames));
    let row = file.next_frame(&mut bytes).unwrap().line_size;
    (bytes.chunks(row).map(|row| row.as_chunks().0.to_vec()).collect(), frames)
}

#[test]
fn every_starter_passes_its_check_and_nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["burning_cylinder", "shock_tube", "shock_bubble", "stl_body", "packed_bed"] {
        at(folder.path(), &format!("new {name}"), 0);
        assert_says(&at(folder.path(), &format!("check {name}/case.json"), 0), &["steps:", "time: about"]);
        assert_says(&at(folder.path(), &format!("new {name}"), 2), &["exists", "--out"]);
    }
    assert_says(&at(folder.path(), "new rocket", 2), &["packed_bed"]);
    assert_says(&at(folder.path(), "completions bash", 0), &["--max-wall-time"]);
}

#[test]
fn the_tutorial_works_as_written() {
    let (folder, page) = (tempfile::tempdir().unwrap(), std::fs::read_to_string("docs/tutorial.md").unwrap());
    let lines: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("fluxwall ")).collect();
    assert!(lines.len() > 10);
    lines.into_iter().for_each(|line| _ = at(folder.path(), line.split('#').next().unwrap(), 0));
}

#[test]
fn a_picture_shows_the_field_and_the_body_where_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let ramp = serde_json::json!({"patch_icpp.1.alpha_rho.1": "1 + y", "t_step_save": 1});
    Setup::new(&[40, 40]).with(crate::walls::circle([0.25, 0.7], 0.2)).steps(2, 1e-6).with(ramp).save(folder.path());
    at(folder.path(), "run case.json --out run", 0);
    at(folder.path(), "plot run --animate --range 1,2", 0);
    let (rows, frames) = picture(folder.path().join("run/density_animation.png"));
    // The field is 720 pixels square, and begins 100 from the left and 50 from the top.
    let pixel = |x: f64, y: f64| rows[50 + (720.0 * (1.0 - y)) as usize][100 + (720.0 * x) as usize];
    for y in [0.1, 0.5, 0.9] {
        let expected = colorous::VIRIDIS.eval_continuous(y).into_array();
        assert!((0..3).all(|part| pixel(0.7, y)[part].abs_diff(expected[part]) < 4), "{:?}", pixel(0.7, y));
    }
    let grey = rows[50..770].iter().flat_map(|row| &row[100..820]).filter(|pixel| **pixel == [128; 3]).count();
    assert_near(grey as f64 / 720.0 / 720.0, std::f64::consts::PI * 0.04, 0.02);
    assert_eq!((pixel(0.25, 0.7), frames), ([128; 3], 3));

    let mistakes = [
        ("plot run --field rho", "choose among: density"),
        ("plot run --save 9", "up to 2"),
        ("plot run --slice y", "needs a 3D run"),
        ("plot run --across 3,4", "runs from 0e0 to 1e0"),
        ("plot run --history drag", "bodies.pressure_force_x"),
        ("plot run run", "one at a time"),
        ("plot run --out a.pdf", ".png"),
        ("plot nowhere", "holds no saves"),
    ];
    mistakes.into_iter().for_each(|(line, cure)| assert_says(&at(folder.path(), line, 2), &[cure]));
}
