//! Writes one block's state as an HDF5 file. Every dataset carries a checksum.

use std::path::Path;

use fluxwall_kernels::wall::surface::Adsorbed;
use hdf5::types::VarLenUnicode;
use hdf5::{Dataset, File, Group, H5Type, Location};
use ndarray::{Array2, ArrayView3};

use super::folder;
use super::header::{FORMAT_VERSION, Header};
use super::surface::{self, Values};
use crate::Result;
use crate::error::AtPath;
use crate::solver::{Snapshot, SurfaceRecord};

pub(super) const FACES: [&str; 3] = ["faces_x", "faces_y", "faces_z"];
pub(super) const SOLID: &str = "solid";
pub(super) const FLUID_FRACTION: &str = "fluid_fraction";
pub(super) const WALL_PATCHES: &str = "wall_patches";
const CHUNK_VALUES: usize = 1 << 17;

pub(super) fn write(path: &Path, snapshot: &Snapshot, header: &Header) -> Result<()> {
    folder::replace(path, |partial| write_file(partial, snapshot, header).writing(path))
}

fn write_file(path: &Path, snapshot: &Snapshot, header: &Header) -> hdf5::Result<()> {
    // This version of the file format checksums its own structure too.
    let file = File::with_options().with_fapl(|access| access.libver_v110()).create(path)?;
    attribute(&file, "format_version", FORMAT_VERSION)?;
    attribute(&file, "time", header.clock.time)?;
    attribute(&file, "step", header.clock.step)?;
    list(&file, "header", &serde_json::to_vec(header).expect("a header is plain data"))?;
    write_coordinates(&file, snapshot)?;
    field::<_, u8>(
        &file,
        SOLID,
        snapshot.as_array(&Vec::from_iter(snapshot.occupancy.solid.iter().map(|&s| u8::from(s)))),
    )?;
    let write = if header.single_precision { field::<f64, f32> } else { field::<f64, f64> };
    if !header.patches.is_empty() {
        set_units(&write(&file, FLUID_FRACTION, snapshot.as_array(&snapshot.occupancy.fractions()))?, "1")?;
    }
    if !header.patches.is_empty() && !snapshot.surface.is_empty() && header.clock.step > 0 {
        write_surface(&file.create_group(surface::GROUP)?, &snapshot.surface)?;
    }
    for variable in snapshot.variables().filter(|variable| header.fields.contains(&variable.name)) {
        set_units(&write(&file, &variable.name, snapshot.as_array(&variable.values))?, variable.units)?;
    }
    if !snapshot.coverages.patches.is_empty() {
        list(&file, WALL_PATCHES, &snapshot.coverages.patches)?;
        for (species, values) in snapshot.case.adsorbed().iter().zip(&snapshot.coverages.values) {
            list(&file, &coverage_name(species), values)?;
        }
    }
    file.flush()?;
    file.close()
}

fn write_surface(group: &Group, patches: &[SurfaceRecord]) -> hdf5::Result<()> {
    for (name, units, values) in &surface::QUANTITIES {
        let dataset = match values {
            Values::Scalar(of) => list(group, name, &patches.iter().map(of).collect::<Vec<f64>>())?,
            Values::Vector(of) => {
                let (rows, chunk) =
                    (Array2::from(patches.iter().map(of).collect::<Vec<_>>()), patches.len().min(CHUNK_VALUES));
                group.new_dataset_builder().chunk((chunk, 3)).fletcher32().with_data(&rows).create(*name)?
            }
        };
        set_units(&dataset, units)?;
    }
    Ok(())
}

fn write_coordinates(file: &File, snapshot: &Snapshot) -> hdf5::Result<()> {
    let grid = &snapshot.case.grid;
    for (index, axis) in grid.axes.iter().enumerate() {
        let span = snapshot.block.region.span(index);
        // An unused axis is one cell thick, so that viewers draw a sheet.
        let thin = [0.0, grid.axes[0].least_width];
        let faces = if index < grid.dims { &axis.faces[span.start as usize..=span.end as usize] } else { &thin };
        let centres: Vec<f64> = faces.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect();
        set_units(&list(file, FACES[index], faces)?, "m")?;
        set_units(&list(file, ["x", "y", "z"][index], &centres)?, "m")?;
    }
    Ok(())
}

fn attribute<T: H5Type>(on: &Location, name: &str, value: T) -> hdf5::Result<()> {
    on.new_attr::<T>().create(name)?.write_scalar(&value)
}

fn set_units(dataset: &Dataset, units: &str) -> hdf5::Result<()> {
    attribute(dataset, "units", units.parse::<VarLenUnicode>().expect("units hold no NUL"))
}

fn list<T: H5Type>(file: &Group, name: &str, values: &[T]) -> hdf5::Result<Dataset> {
    file.new_dataset_builder().chunk(values.len().min(CHUNK_VALUES)).fletcher32().with_data(values).create(name)
}

/// Stores values of one type as another, in chunks of whole rows where they fit.
fn field<T: H5Type, Stored: H5Type>(file: &File, name: &str, values: ArrayView3<T>) -> hdf5::Result<Dataset> {
    let (nz, ny, nx) = values.dim();
    let even = |count: usize, most: usize| count.div_ceil(count.div_ceil(most.max(1)));
    let chunk = (even(nz, CHUNK_VALUES / (nx * ny)), even(ny, CHUNK_VALUES / nx), even(nx, CHUNK_VALUES));
    let dataset = file.new_dataset::<Stored>().chunk(chunk).fletcher32().shape((nz, ny, nx));
    let dataset = dataset.create(dataset_name(name).as_str())?;
    dataset.write(values).map(|()| dataset)
}

/// A species' name may hold characters that separate the parts of a path in HDF5 or XDMF.
pub(super) fn dataset_name(field: &str) -> String {
    field.replace('%', "%25").replace('/', "%2F").replace(':', "%3A").replace('\0', "%00")
}

pub(super) fn coverage_name(species: &Adsorbed) -> String {
    dataset_name(&format!("coverage_{}", species.name))
}
