//! Voxel images, and how they lie on the grid.

use std::error::Error;
use std::path::Path;

use super::dictionary::Dictionary;
use crate::geometry::AXES;
use crate::geometry::{Axis, Beyond, Grid, Mask, Sample, Threshold, Vector, Voxels};
use crate::input;

/// An image whose ends are within this many voxels of a periodic axis's is stretched to fit exactly.
const FIT: f64 = 0.01;

fn read_mask(d: &Dictionary, key: &dyn Fn(&str) -> String, dims: usize, path: &Path) -> Result<Mask, Box<dyn Error>> {
    let threshold =
        Threshold { value: d.real(&key("image_threshold")), solid_above: d.text(&key("image_solid")) == "above" };
    let count_key = |axis: usize| key(&format!("image_size({})", axis + 1));
    if input::extension(path) != "raw" {
        for name in [count_key(0), count_key(1), count_key(2), key("image_type")] {
            d.require(!d.is_given(&name), &name, "only a .raw file needs this; remove it");
        }
        return Mask::read(path, threshold);
    }
    let sample = match d.text(&key("image_type")).as_str() {
        "uint16" => Sample::U16,
        "int16" => Sample::I16,
        "int32" => Sample::I32,
        "float32" => Sample::F32,
        "float64" => Sample::F64,
        _ => Sample::U8,
    };
    let size =
        [0, 1, 2].map(|axis| if axis < dims || d.is_given(&count_key(axis)) { d.count(&count_key(axis)) } else { 1 });
    Mask::read_raw(path, size, sample, threshold)
}

fn check_mask(mask: Mask, dims: usize) -> Result<Mask, Box<dyn Error>> {
    let problem = match mask.size[2] {
        1 if dims == 3 => "it has one slice, but a 3D grid needs a stack".to_owned(),
        slices @ 2.. if dims == 2 => format!("it has {slices} slices, but a 2D grid needs one"),
        _ if !mask.solid.contains(&0) => "every voxel is solid; check `image_threshold` and `image_solid`".to_owned(),
        _ if !mask.solid.contains(&1) => "no voxel is solid; check `image_threshold` and `image_solid`".to_owned(),
        _ => return Ok(mask),
    };
    Err(problem.into())
}

/// The image's ends on an axis, and what lies beyond them. Nothing if it would all but meet or overlap its own copy.
fn fit(axis: &Axis, ends: [f64; 2], voxel: f64) -> Option<([f64; 2], [Beyond; 2])> {
    let sides = [axis.faces[0], axis.faces[axis.cells()]];
    let gaps = [ends[0] - sides[0], sides[1] - ends[1]].map(|gap| gap / voxel);
    match axis.is_periodic() {
        false => Some((ends, gaps.map(|gap| if gap < 0.5 { Beyond::Continued } else { Beyond::Fluid }))),
        true if gaps.iter().all(|gap| gap.abs() <= FIT) => Some((sides, [Beyond::Repeated; 2])),
        true => (gaps[0] + gaps[1] >= 1.0 - FIT).then_some((ends, [Beyond::Fluid; 2])),
    }
}

/// A body's image, and its centre.
pub(super) fn read(d: &Dictionary, key: &dyn Fn(&str) -> String, grid: &Grid) -> Option<(Voxels, Vector)> {
    for name in ["x_centroid", "y_centroid", "z_centroid", "angles(1)", "angles(2)", "angles(3)"].map(key) {
        d.require(d.real(&name) == 0.0, &name, "an image lies along the grid, from its `image_origin`; remove this");
    }
    let mask = d.read_file(&key("image_file"), |path| check_mask(read_mask(d, key, grid.dims, path)?, grid.dims))?;
    d.check_sum(&key("image_checksum"), crc32fast::hash(&mask.solid));
    let (mut voxel, mut centre, mut beyond) = ([0.0; 3], [0.0; 3], [[Beyond::Continued; 2]; 3]);
    for (a, axis) in grid.axes.iter().enumerate().take(grid.dims) {
        let own = |name: &str| d.optional_real(&key(&format!("{name}({})", a + 1)));
        let (size, count) = (own("voxel_size").unwrap_or_else(|| d.real(&key("voxel_size"))), mask.size[a] as f64);
        let origin = own("image_origin").unwrap_or(axis.faces[0]);
        let Some(([low, high], past)) = fit(axis, [origin, origin + count * size], size) else {
            let (name, end, fitting) = (AXES[a], origin + count * size, axis.length() / count);
            let message = format!(
                "along periodic {name} the image runs from {origin:e} to {end:e}; it must match the domain, as voxels \
                 of {fitting:e} from its low side do, or be at least one voxel shorter"
            );
            d.problem(&key("voxel_size"), message);
            return None;
        };
        (voxel[a], centre[a], beyond[a]) = ((high - low) / count, 0.5 * (low + high), past);
        d.require(voxel[a] > 0.0 && high < 1e30, &key("voxel_size"), "is out of all proportion to `image_origin`");
    }
    if grid.dims == 2 {
        voxel[2] = voxel[0];
    }
    Some((Voxels::new(&mask, voxel, beyond, grid.dims), centre))
}
