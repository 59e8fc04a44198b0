//! Initial fields from text files, one primitive variable in each: coordinates, then the value, on every line.

use std::io::{BufRead, BufReader};
use std::path::Path;

use fluxwall_kernels::flow::Model;

use super::Overwrite;
use crate::error::AtPath;
use crate::geometry::Grid;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Of the files. A grid with one more repeats them along its last axis, with no velocity there.
    dims: usize,
    /// The files' one velocity is along y.
    turned: bool,
}

impl Layout {
    pub fn of(profile: u64) -> Option<Self> {
        match profile {
            170 | 270 | 273 => Some(Self { dims: 1, turned: profile == 273 }),
            274 | 370 => Some(Self { dims: 2, turned: false }),
            _ => None,
        }
    }
}

/// Each line's x, y and value.
fn rows(path: &Path, dims: usize) -> Result<Vec<[f64; 3]>> {
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(BufReader::new(std::fs::File::open(path).reading(path)?).lines()) {
        let line = line.reading(path)?.replace(['d', 'D'], "e");
        let words = line
            .trim_start_matches('\u{feff}')
            .split(|c: char| c.is_whitespace() || c == ',')
            .filter(|word| !word.is_empty());
        match words
            .map(|word| word.parse().ok().filter(|value: &f64| value.is_finite()))
            .collect::<Option<Vec<f64>>>()
            .as_deref()
        {
            Some([]) => {}
            Some(values) if values.len() == dims + 1 => rows.push([values[0], values[dims - 1], values[dims]]),
            _ => {
                return Err(Error::Input(format!(
                    "{}, line {number}: expected {} numbers, the coordinates and then the value",
                    path.display(),
                    dims + 1
                )));
            }
        }
    }
    Ok(rows)
}

/// Rows map to cells one for one, x outermost, from the row nearest the first cell.
pub(super) fn read(folder: &Path, extension: &str, layout: Layout, grid: &Grid, model: &Model) -> Result<Overwrite> {
    let path = |variable: usize| folder.join(format!("prim.{variable}.00.{extension}.dat"));
    let first = rows(&path(1), layout.dims)?;
    let inner = if layout.dims == 1 { 1 } else { first.iter().take_while(|row| row[0] == first[0][0]).count().max(1) };
    let counts = [first.len() / inner, inner];
    let mut skipped = [0; 2];
    for axis in 0..layout.dims {
        let centres = &grid.axes[axis].patch_centres;
        let distance = first.first().map_or(0.0, |row| (centres[0] - row[axis]).abs());
        skipped[axis] = (distance / (centres[1] - centres[0])).round().min(counts[axis] as f64) as usize;
        if skipped[axis] + centres.len() > counts[axis] {
            let (file, available) = (path(1), counts[axis] - skipped[axis]);
            return Err(Error::Input(format!(
                "{}: it covers {available} of the grid's {} cells along axis {}; sample it on the grid",
                file.display(),
                centres.len(),
                axis + 1
            )));
        }
    }
    // The files count variables as MFC does, with every volume fraction.
    let (fluids, species) = (model.density_count(), model.gas().map_or(0, |gas| gas.species.len()));
    let pressure = fluids + layout.dims + 1;
    let fractions = if species > 0 {
        pressure + 2..pressure + 2 + species
    } else {
        pressure + 1..pressure + 1 + model.volume_fraction_count()
    };
    let column = |variable: usize| {
        let values: Vec<f64> = rows(&path(variable), layout.dims)?.into_iter().map(|row| row[2]).collect();
        if values.len() == first.len() {
            Ok(values)
        } else {
            Err(format!("it has {} rows, but the first file has {}", values.len(), first.len()))
                .reading(&path(variable))
        }
    };
    let columns: Vec<Vec<f64>> = (1..=pressure).chain(fractions).map(column).collect::<Result<_>>()?;
    Ok(Box::new(move |setting, state| {
        let row =
            (setting.cell[0] + skipped[0]) * inner + if layout.dims == 2 { setting.cell[1] + skipped[1] } else { 0 };
        state.velocity.fill(0.0);
        let velocity = &mut state.velocity[usize::from(layout.turned)..][..layout.dims];
        let variables =
            state.densities.iter_mut().chain(velocity).chain([&mut state.pressure]).chain(&mut state.fractions);
        variables.zip(&columns).for_each(|(variable, column)| *variable = column[row]);
    }))
}
