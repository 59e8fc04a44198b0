//! Reads a stored state, whatever ranks wrote it.

use std::path::{Path, PathBuf};

use fluxwall_kernels::wall::surface::Adsorbed;
use hdf5::File;
use hdf5::types::VarLenUnicode;
use ndarray::{Array3, s};

use super::folder::Series;
use super::header::{FORMAT_VERSION, Header};
use super::save::{FACES, FLUID_FRACTION, SOLID, WALL_PATCHES, coverage_name, dataset_name};
use crate::backend::Region;
use crate::solver::Coverages;
use crate::{Error, Result};

/// A save or checkpoint on disk.
pub struct Stored {
    pub header: Header,
    pub series: Series,
    /// Each rank's file.
    pub pieces: Vec<PathBuf>,
}

fn damaged<T>(path: &Path, result: hdf5::Result<T>) -> Result<T> {
    result.map_err(|error| Error::Input(format!("{} is missing or damaged ({error})", path.display())))
}

fn read_header(path: &Path) -> Result<Header> {
    let file = damaged(path, File::open(path))?;
    let version: u32 = damaged(path, file.attr("format_version").and_then(|version| version.read_scalar()))?;
    if version > FORMAT_VERSION {
        return Err(Error::Input(format!("{} has format {version}; a newer fluxwall reads it", path.display())));
    }
    let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|error| error.to_string().into());
    damaged(path, file.dataset("header").and_then(|header| header.read_raw()).and_then(parse))
}

impl Stored {
    /// `entry` is one of [`Series::list`].
    pub fn open(folder: &Path, series: Series, (number, first): &(u64, PathBuf)) -> Result<Self> {
        let header = read_header(first)?;
        let ranks = header.blocks.len();
        let pieces = (0..ranks).map(|rank| folder.join(series.piece(*number, rank, ranks))).collect();
        Ok(Self { header, series, pieces })
    }

    /// A run's saves, oldest first.
    pub fn saves(folder: &Path) -> Result<Vec<Self>> {
        let saves = Series::Saves.list(folder);
        if saves.is_empty() {
            return Err(Error::Input(format!("{} holds no saves; name the folder of a run", folder.display())));
        }
        saves.iter().map(|entry| Self::open(folder, Series::Saves, entry)).collect()
    }

    /// All of the grid.
    pub fn region(&self) -> Region {
        let end = |axis: usize| self.header.blocks.iter().map(|block| block.span(axis).end).max().unwrap_or(0);
        Region::whole(std::array::from_fn(|axis| end(axis) as usize))
    }

    /// A field over a box of cells, x fastest. Only the chunks that hold those cells are read.
    pub fn field(&self, name: &str, region: Region) -> Result<Vec<f64>> {
        let [nx, ny, nz] = region.extent;
        let mut values = Array3::zeros([nz, ny, nx]);
        for (path, block) in self.pieces.iter().zip(&self.header.blocks) {
            let shared = block.overlap(region);
            let within = |outer: &Region| {
                let span = |axis: usize| {
                    let first = (shared.start[axis] - outer.start[axis]) as usize;
                    first..first + shared.extent[axis]
                };
                s![span(2), span(1), span(0)]
            };
            if shared.count() > 0 {
                let part =
                    File::open(path).and_then(|file| file.dataset(&dataset_name(name))?.read_slice(within(block)));
                let part: Array3<f64> = damaged(path, part)?;
                values.slice_mut(within(&region)).assign(&part);
            }
        }
        Ok(values.into_raw_vec_and_offset().0)
    }

    pub fn units(&self, name: &str) -> Result<String> {
        let read = |file: File| file.dataset(&dataset_name(name))?.attr("units")?.read_scalar::<VarLenUnicode>();
        damaged(&self.pieces[0], File::open(&self.pieces[0]).and_then(read)).map(|units| units.to_string())
    }

    /// The fluid's share of each cell of a box.
    pub fn fluid_fractions(&self, region: Region) -> Result<Vec<f64>> {
        match self.header.patches.is_empty() {
            true => Ok(self.field(SOLID, region)?.into_iter().map(|solid| 1.0 - solid).collect()),
            false => self.field(FLUID_FRACTION, region),
        }
    }

    /// The dimensions that masses, forces and the like are summed over: 3 for the rings of an axisymmetric grid.
    pub fn extensive_dims(&self) -> usize {
        let is_axisymmetric = self.header.case.get("cyl_coord").is_some_and(|flag| flag == true);
        self.region().extent.iter().filter(|&&cells| cells > 1).count() + usize::from(is_axisymmetric)
    }

    /// The coverages on the walls of every piece that comes within two cells of a box, round a periodic side too.
    pub fn coverages(&self, adsorbed: &[Adsorbed], region: Region) -> Result<Coverages> {
        let mut all = Coverages { patches: Vec::new(), values: vec![Vec::new(); adsorbed.len()] };
        let mut add = |file: File| -> hdf5::Result<()> {
            if file.link_exists(WALL_PATCHES) {
                all.patches.extend(file.dataset(WALL_PATCHES)?.read_raw::<u64>()?);
                for (species, values) in adsorbed.iter().zip(&mut all.values) {
                    values.extend(file.dataset(&coverage_name(species))?.read_raw::<f64>()?);
                }
            }
            Ok(())
        };
        let (whole, reach) = (self.region(), region.grown([2; 3]));
        let meets = |block: &Region, a: usize| {
            let shifts = [-1, 0, 1].map(|turns| turns * whole.extent[a] as i64);
            shifts
                .iter()
                .any(|shift| block.start[a] + shift < reach.span(a).end && block.span(a).end + shift > reach.start[a])
        };
        let mut pieces =
            self.pieces.iter().zip(&self.header.blocks).filter(|(_, block)| (0..3).all(|a| meets(block, a)));
        pieces.try_for_each(|(path, _)| damaged(path, File::open(path).and_then(&mut add))).map(|()| all)
    }

    /// The whole grid's faces along an axis.
    pub fn faces(&self, axis: usize) -> Result<Vec<f64>> {
        let mut faces = vec![0.0; self.region().extent[axis] + 1];
        let is_on_edge = |block: &Region| (0..3).all(|other| other == axis || block.start[other] == 0);
        for (path, block) in self.pieces.iter().zip(&self.header.blocks).filter(|(_, block)| is_on_edge(block)) {
            let own: Vec<f64> = damaged(path, File::open(path).and_then(|file| file.dataset(FACES[axis])?.read_raw()))?;
            faces[block.start[axis] as usize..].iter_mut().zip(own).for_each(|(face, own)| *face = own);
        }
        Ok(faces)
    }
}
