//! Pictures of runs, as PNG files: profiles, fields and slices, histories, and animations over the saves.

mod canvas;
mod history;
mod lines;
mod map;
mod slice;

use std::path::{Path, PathBuf};

use lines::{Line, LinePlot};
use map::Map;
pub use slice::Plane;
use slice::Slice;

use crate::output::Stored;
use crate::{Error, Result};

/// What to draw of some runs' saves.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// By default the temperature of a reacting gas, and otherwise the density.
    pub field: Option<String>,
    /// The save's number; by default the last.
    pub save: Option<u64>,
    /// All saves in turn.
    pub animated: bool,
    /// Of a 3D grid; by default the middle one across z.
    pub plane: Option<Plane>,
    /// The values at the ends of the scale; by default the least and the greatest.
    pub range: Option<[f64; 2]>,
    /// The part of the grid to show, along the picture's two axes.
    pub window: [Option<[f64; 2]>; 2],
}

fn run_name(folder: &Path) -> String {
    let full = std::path::absolute(folder).unwrap_or_default();
    full.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned()
}

/// The least and the greatest of the finite values.
fn extremes(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| [value; 2]).reduce(|[a, b], [c, d]| [a.min(c), b.max(d)])
}

/// The same, kept apart.
fn span(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let [low, high] = extremes(values).unwrap_or([0.0; 2]);
    let least_gap = if low == 0.0 && high == 0.0 { 1.0 } else { 1e-6 * low.abs().max(high.abs()) };
    let margin = (least_gap - (high - low)).max(0.0) / 2.0;
    [low - margin, high + margin]
}

impl View {
    fn chosen_saves(&self, folder: &Path) -> Result<Vec<Stored>> {
        let mut saves = Stored::saves(folder)?;
        let last = saves[saves.len() - 1].header.saves - 1;
        saves.retain(|save| self.animated || save.header.saves - 1 == self.save.unwrap_or(last));
        let missing =
            || Error::Input(format!("{} has no such save; give --save a number up to {last}", folder.display()));
        Some(saves).filter(|saves| !saves.is_empty()).ok_or_else(missing)
    }

    /// Writes the picture, by default into the first run's folder, and tells where.
    pub fn draw(&self, runs: &[PathBuf], out: Option<PathBuf>) -> Result<PathBuf> {
        let saves = runs.iter().map(|folder| self.chosen_saves(folder)).collect::<Result<Vec<_>>>()?;
        let frames = saves.iter().map(Vec::len).min().unwrap_or(0);
        // Each frame is read twice, so that a long animation never holds more than one.
        let frame =
            |index: usize| saves.iter().map(|run| Slice::read(&run[index], self)).collect::<Result<Vec<Slice>>>();
        let mut ends = Vec::new();
        for index in (0..frames).filter(|_| self.range.is_none()) {
            ends.extend(extremes(frame(index)?.iter().flat_map(Slice::in_fluid)).into_iter().flatten());
        }
        let (first, range) = (frame(0)?, self.range.unwrap_or_else(|| span(ends)));
        if runs.len() > 1 && first.iter().any(|slice| !slice.is_profile()) {
            return Err(Error::Input(
                "several runs share a picture only as 1D profiles or histories; plot one at a time".into(),
            ));
        }
        let path = out.unwrap_or_else(|| runs[0].join(file_name(&first[0].name, self.animated)));
        let size = if first[0].is_profile() { lines::SIZE } else { map::size(&first[0]) };
        canvas::write(&path, size, frames, |index, area| {
            let slices = frame(index)?;
            let title = slices[0].caption(if runs.len() == 1 { run_name(&runs[0]) + ": " } else { String::new() });
            let drawn = match slices[0].is_profile() {
                true => profiles(title, runs, &slices, range).draw(area),
                false => Map { slice: &slices[0], title, range }.draw(area),
            };
            drawn.map_err(canvas::failed)
        })?;
        Ok(path)
    }
}

fn file_name(quantity: &str, is_animated: bool) -> String {
    let stem = quantity.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    format!("{stem}{}.png", if is_animated { "_animation" } else { "" })
}

fn profiles(title: String, runs: &[PathBuf], slices: &[Slice], range: [f64; 2]) -> LinePlot {
    let line = |(folder, slice): (&PathBuf, &Slice)| Line {
        name: run_name(folder),
        points: slice.centres(0).into_iter().zip(slice.values.iter().copied()).collect(),
    };
    LinePlot {
        title,
        labels: [slices[0].axis_label(0), slices[0].label()],
        lines: runs.iter().zip(slices).map(line).collect(),
        range,
    }
}

/// Draws a column of the runs' histories against time, and tells where the picture is.
pub fn draw_history(runs: &[PathBuf], column: &str, range: Option<[f64; 2]>, out: Option<PathBuf>) -> Result<PathBuf> {
    let (path, plot) = (
        out.unwrap_or_else(|| runs[0].join(file_name(&format!("history_{column}"), false))),
        history::plot(runs, column, range)?,
    );
    canvas::write(&path, lines::SIZE, 1, |_, area| plot.draw(area).map_err(canvas::failed)).map(|()| path)
}
