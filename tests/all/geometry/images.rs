//! Voxel images.

use std::f64::consts::PI;
use std::fs::File;

use fluxwall::backend::{Cell, Region};
use tiff::encoder::{Compression, TiffEncoder, colortype};
use tiff::tags::Tag;

use super::*;

/// A `.dat` file in which solid voxels are 1.
pub fn dat(size: [usize; 3], is_solid: impl FnMut(Cell) -> bool) -> Vec<u8> {
    let values = Region::whole(size).cells().map(is_solid).flat_map(|solid| u16::from(solid).to_le_bytes());
    size.into_iter().flat_map(|count| (count as u32).to_le_bytes()).chain(values).collect()
}

/// An image that fills the unit box with a voxel for each cell.
pub fn image_in(cells: &[usize], path: &Path) -> Setup {
    let mut body = json!({"geometry": "voxels", "image_file": path});
    (1..).zip(cells).for_each(|(axis, &count)| body[format!("voxel_size.{axis}")] = (1.0 / count as f64).into());
    with_bodies(Setup::new(cells), &[body])
}

fn case_of(size: [usize; 3], change: impl Fn(Setup) -> Setup, is_solid: impl FnMut(Cell) -> bool) -> Case {
    let (folder, dims) = (tempfile::tempdir().unwrap(), if size[2] == 1 { 2 } else { 3 });
    change(image_in(&size[..dims], &written(&folder, "image.dat", dat(size, is_solid)))).case()
}

fn walled(setup: Setup) -> Setup {
    setup.sides(0, "slip_wall", "extrapolation").sides(1, "no_slip_wall", "slip_wall")
}

#[test]
fn any_image_gives_a_true_distance_and_keeps_its_voxels() {
    let inset =
        |setup: Setup| walled(setup).with(json!({"patch_ib.1.image_origin.1": 0.3, "patch_ib.1.voxel_size.2": 0.1}));
    for (size, dims) in [([7, 6, 5], 3), ([9, 6, 1], 2)] {
        let mut next = random();
        let solids: Vec<Cell> = Region::whole(size).cells().filter(|_| next() < 0.4).collect();
        let cases = [|setup| setup, walled, inset].map(|change| case_of(size, change, |cell| solids.contains(&cell)));
        cases.iter().for_each(|case| assert_is_a_true_distance(&case.bodies[0], dims));
        assert_eq!(mask(&cases[0]), solids);
    }
}

#[test]
fn a_ball_of_voxels_is_the_same_across_a_periodic_corner() {
    let ball = |shift: i64| move |cell: Cell| norm(cell.map(|i| ((i + shift) % 16) as f64 - 7.5)) < 5.0;
    let [middle, corner] = [0, 7].map(|shift| case_of([16; 3], |setup| setup, ball(shift)));
    let moved = |point| distance(&middle.bodies[0], displaced(point, 7.0 / 16.0, [1.0; 3]));
    points(3, 300).into_iter().for_each(|at| assert!((distance(&corner.bodies[0], at) - moved(at)).abs() < 1e-14));
    let (found, expected) = (sizes(&corner), sizes(&middle));
    (0..2).for_each(|k| assert_near(found[k], expected[k], 1e-12));
    // A staircase would have half as much area again.
    assert_near(found[0], 4.0 / 3.0 * PI * (5.0f64 / 16.0).powi(3), 0.05);
    assert_near(found[1], 4.0 * PI * (5.0f64 / 16.0).powi(2), 0.12);
}

#[test]
fn an_image_has_no_wall_on_the_sides_of_the_domain() {
    for (change, walls) in [(walled as fn(Setup) -> Setup, 1.0), (|setup| setup, 2.0)] {
        let [volume, area] = sizes(&case_of([8, 8, 4], change, |[_, j, _]| j < 3));
        assert_near(volume, 0.375, 1e-12);
        assert_near(area, walls, 1e-12);
    }
}

#[test]
fn every_format_gives_the_same_solid() {
    const SIZE: [usize; 3] = [6, 7, 12];
    let (folder, mut next) = (tempfile::tempdir().unwrap(), random());
    let grey: Vec<u16> = (0..6 * 7 * 12).map(|_| (200.0 * next()) as u16).collect();
    let solids: Vec<Cell> = Region::whole(SIZE).cells().zip(&grey).filter(|v| *v.1 >= 120).map(|v| v.0).collect();
    let encoder = |name: &str| TiffEncoder::new(File::create(folder.path().join(name)).unwrap()).unwrap();
    let (mut stack, mut inverted) = (encoder("stack.TIF").with_compression(Compression::Lzw), encoder("white.tiff"));
    std::fs::create_dir(folder.path().join("slices")).unwrap();
    written(&folder, "slices/._scan2_0.tif", "not an image");
    for (k, slice) in grey.chunks(42).enumerate() {
        stack.write_image::<colortype::Gray16>(6, 7, slice).unwrap();
        let mut page = inverted.new_image::<colortype::Gray8>(6, 7).unwrap();
        page.encoder().write_tag(Tag::PhotometricInterpretation, 0u16).unwrap();
        page.write_data(&Vec::from_iter(slice.iter().map(|&value| value as u8))).unwrap();
        let floats: Vec<f32> = slice.iter().map(|&value| value.into()).collect();
        let file = encoder(&format!("slices/scan2_{k}.tif"));
        file.with_compression(Compression::Deflate(Default::default()))
            .write_image::<colortype::Gray32Float>(6, 7, &floats)
            .unwrap();
    }
    let words: Vec<u8> = grey.iter().flat_map(|value| value.to_le_bytes()).collect();
    written(&folder, "grey.dat", [&dat(SIZE, |_| true)[..12], &words].concat());
    written(&folder, "uint16.raw", words);
    written(&folder, "float64.RAW", Vec::from_iter(grey.iter().flat_map(|&value| f64::from(value).to_le_bytes())));
    let setup =
        |name: &str| image_in(&SIZE, &folder.path().join(name)).with(json!({"patch_ib.1.image_threshold": 120}));
    for name in ["stack.TIF", "white.tiff", "slices", "slices/scan2_*.tif", "grey.dat"] {
        assert_eq!(mask(&setup(name).case()), solids, "{name}");
    }
    for name in ["uint16.raw", "float64.RAW"] {
        let keys =
            json!({"image_size.1": 6, "image_size.2": 7, "image_size.3": 12, "image_type": name.split('.').next()});
        assert_eq!(mask(&with_bodies(setup(name), &[keys]).case()), solids, "{name}");
    }
    let pores = mask(&setup("grey.dat").with(json!({"patch_ib.1.image_solid": "below"})).case());
    assert!(pores.len() + solids.len() == grey.len() && !pores.contains(&solids[0]));
    std::fs::remove_file(folder.path().join("slices/scan2_4.tif")).unwrap();
    assert_is_refused(setup("slices"), &["scan2_3.tif", "missing"]);
}

#[test]
fn a_broken_image_is_refused_with_its_defect() {
    let (folder, good) = (tempfile::tempdir().unwrap(), dat([8; 3], |[i, ..]| i < 3));
    let raw = json!({"image_size.1": 8, "image_size.2": 8, "image_size.3": 8});
    let files: [(&str, &[u8], Value, &str); 11] = [
        ("a.dat", &good[..500], json!({}), "take 1024 bytes, but the file has 488"),
        ("a.dat", &[255; 100], json!({}), "but the file has 88"),
        ("a.dat", &good[..5], json!({}), "three int32 sizes"),
        ("a.dat", &dat([8, 8, 1], |[i, ..]| i < 3), json!({}), "a 3D grid needs a stack"),
        ("a.dat", &good, json!({"image_threshold": 7}), "no voxel is solid"),
        ("a.dat", &good, json!({"voxel_size.2": 0.13}), "along periodic y"),
        ("a.dat", &good, json!({"x_centroid": 0.5}), "image_origin"),
        ("a.dat", &good, raw.clone(), "only a .raw file"),
        ("a.raw", &good[12..], raw, "check `image_size` and `image_type`"),
        ("a.tif", &good, json!({}), "greyscale TIFF"),
        ("a.png", &good, json!({}), "must end in .tif"),
    ];
    for (name, bytes, keys, defect) in files {
        let setup = image_in(&[8; 3], &written(&folder, name, bytes));
        assert_is_refused(with_bodies(setup, &[keys]), &["patch_ib(1)%", defect]);
    }
}
