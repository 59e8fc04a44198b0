//! Initial profiles that a patch names by number (`hcid`): MFC's built-in ones, and fields from files.

mod built_in;
mod files;

use fluxwall_kernels::flow::{Model, Primitive};

use super::dictionary::Dictionary;
use crate::Result;
use crate::geometry::{Grid, Vector};

/// What a profile may know of a cell.
pub(super) struct Setting<'a> {
    pub cell: [usize; 3],
    pub point: Vector,
    /// The centre and the values of the profile's own patch, and the values of the first patch.
    pub centre: Vector,
    pub own: &'a Primitive<f64>,
    pub first: &'a Primitive<f64>,
}

type Overwrite = Box<dyn Fn(&Setting, &mut Primitive<f64>) + Send + Sync>;

/// Overwrites some of a cell's variables.
pub(super) struct Profile(Overwrite);

impl Profile {
    pub fn read(d: &Dictionary, patch: usize, grid: &Grid, model: &Model) -> Result<Option<Self>> {
        let key = |name: &str| format!("patch_icpp({patch})%{name}");
        if d.get(&key("geometry")).is_some_and(|shape| shape == "taylor_green") {
            return Ok(Some(Self(Box::new(built_in::taylor_green))));
        }
        let Some(number) = d.get(&key("hcid")).and_then(|number| number.as_u64()) else { return Ok(None) };
        // The hundreds digit is the dimension.
        if number / 100 != grid.dims as u64 {
            d.problem(&key("hcid"), format!("profile {number} is not for a {}D grid", grid.dims));
            return Ok(None);
        }
        if let Some(layout) = files::Layout::of(number) {
            let (folder, extension) = (d.text("files_dir"), d.text("file_extension"));
            d.verdict()?;
            return files::read(&d.source.folder().join(folder), &extension, layout, grid, model)
                .map(|overwrite| Some(Self(overwrite)));
        }
        Ok(built_in::read(d, number, patch, grid, model).map(Self))
    }

    pub fn apply(&self, setting: &Setting, state: &mut Primitive<f64>) {
        self.0(setting, state);
    }
}
