//! MFC's text files, which its users' scripts and its goldens read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use fluxwall_kernels::math::dot;

use super::folder::{self, TEXT};
use crate::Result;
use crate::case::Case;
use crate::error::AtPath;
use crate::geometry::Vector;
use crate::solver::{BodyLoad, Clock, Pose, Reading, Snapshot};

const WIDTH: usize = 40;
pub const FIELD_DECIMALS: usize = 14;

/// One variable of one save.
pub struct TextField<'a> {
    /// The file, relative to the run's folder.
    pub name: String,
    /// What it measures. A vector's components share this.
    pub quantity: String,
    /// x fastest.
    pub values: Cow<'a, [f64]>,
}

/// A save's variables in MFC's order: densities, momentum, energy, volume fractions, species.
pub fn fields(snapshot: &Snapshot, label: u64) -> Vec<TextField<'_>> {
    let (case, model) = (&snapshot.case, &snapshot.case.model);
    let (densities, masses, dims) = (model.density_count(), model.mass_count(), model.dims);
    let ones = (model.volume_fraction_count() == 0).then(|| Cow::from(vec![1.0; snapshot.occupancy.solid.len()]));
    let mut conserved: Vec<Cow<[f64]>> = snapshot.conserved.iter().map(|values| values.into()).collect();
    conserved.extend(ones.clone());
    if model.gas().is_some() {
        conserved.rotate_left(masses);
        conserved.insert(0, snapshot.density());
    }
    let mut primitive: Vec<Cow<[f64]>> = (0..model.primitive_count()).map(|k| snapshot.primitive(k).into()).collect();
    primitive.splice(densities + dims + 1..densities + dims + 1, ones);
    primitive.retain(|_| dims == 1 || case.output.primitive_text);

    let kinds = [("cons", conserved), ("prim", primitive)].into_iter();
    let numbered = kinds.flat_map(|(kind, all)| all.into_iter().enumerate().map(move |entry| (kind, entry)));
    let field = |(kind, (index, values)): (&str, (usize, _))| {
        let leader = if (densities..densities + dims).contains(&index) { densities } else { index };
        let name = format!("{TEXT}/{kind}.{}.00.{label:06}.dat", index + 1);
        TextField { name, quantity: format!("{kind}.{}", leader + 1), values }
    };
    numbered.map(field).collect()
}

/// A number in a column of its own. One that would not fit gets an exponent.
pub(super) fn fixed(value: f64, width: usize, decimals: usize) -> String {
    let plain = format!("{value:width$.decimals$}");
    if plain.starts_with(' ') { plain } else { format!("{value:width$.decimals$e}") }
}

/// Lines have one length, so each rank writes its own cells at their places in the whole grid's file.
fn write_field(path: &Path, snapshot: &Snapshot, values: &[f64]) -> std::io::Result<()> {
    let (grid, region) = (&snapshot.case.grid, snapshot.block.region);
    let face_texts =
        |axis: usize| grid.axes[axis].faces[1..].iter().map(|&x| fixed(x, WIDTH, FIELD_DECIMALS)).collect();
    let faces: Vec<Vec<String>> = (0..grid.dims).map(face_texts).collect();
    let ([_, ny, nz], line) = (grid.cells(), (grid.dims + 1) * WIDTH + 1);
    let mut file = BufWriter::new(File::options().create(true).write(true).truncate(false).open(path)?);
    let mut end = 0;
    for cell in region.cells_x_slowest() {
        let [i, j, k] = cell.map(|index| index as usize);
        let start = ((i * ny + j) * nz + k) * line;
        if std::mem::replace(&mut end, start + line) != start {
            file.seek(SeekFrom::Start(start as u64))?;
        }
        faces.iter().zip([i, j, k]).try_for_each(|(faces, index)| file.write_all(faces[index].as_bytes()))?;
        writeln!(file, "{}", fixed(values[region.position(cell)], WIDTH, FIELD_DECIMALS))?;
    }
    file.flush()
}

fn reals(values: impl IntoIterator<Item = f64>) -> String {
    values.into_iter().map(|value| format!("{value:18.9E}")).collect()
}

fn write_surface(path: &Path, snapshot: &Snapshot) -> std::io::Result<()> {
    let mut records: Vec<_> = snapshot.surface.iter().collect();
    records.sort_by_key(|record| record.cell);
    let row = |record: &crate::solver::SurfaceRecord| {
        let rest = record.normal.into_iter().chain([record.area, record.temperature, record.mass_flux]);
        format!("{}{:10}{}\n", reals(snapshot.case.grid.centre(record.cell)), record.body + 1, reals(rest))
    };
    std::fs::write(path, records.into_iter().map(row).collect::<String>())
}

pub(super) fn write_save(folder: &Path, snapshot: &Snapshot, label: u64, rank: usize) -> Result<()> {
    let surface = folder.join(format!("{TEXT}/ib_surface_{rank}_{label}.dat"));
    folder::make_room(&surface)?;
    if snapshot.case.output.surface_text && snapshot.clock.step > 0 {
        write_surface(&surface, snapshot).writing(&surface)?;
    }
    fields(snapshot, label).iter().try_for_each(|field| {
        let path = folder.join(&field.name);
        write_field(&path, snapshot, &field.values).writing(&path)
    })
}

/// A body's row in each of MFC's two files.
pub(super) fn body_rows(index: usize, time: f64, pose: &Pose, load: &BodyLoad) -> [(&'static str, String); 2] {
    let mass_rate: f64 = load.mass_rates.iter().sum();
    let row = |values: &[f64]| format!("{:10}{}{}", index + 1, reals([time]), reals(values.iter().copied()));
    [
        ("ib_heat.dat", row(&[mass_rate, mass_rate, load.heat, load.temperature])),
        (
            "ib_forces.dat",
            row(&[load.force(), load.torque, pose.velocity, pose.spin, pose.angles(), pose.position].concat()),
        ),
    ]
}

pub fn probe_name(probe: usize) -> String {
    format!("{TEXT}/probe{}_prim.dat", probe + 1)
}

/// Makes the rows of MFC's probe files.
#[derive(Default)]
pub struct ProbeText {
    /// At the last few steps, newest first.
    pub(super) velocities: Vec<Vec<Vector>>,
}

impl ProbeText {
    /// Per probe, the row for the step that `clock` has just ended, from the readings before it.
    pub fn rows(&mut self, case: &Case, clock: Clock, readings: &[Reading]) -> Vec<Vec<f64>> {
        // The third-order backward difference.
        const WEIGHTS: [f64; 4] = [11.0 / 6.0, -3.0, 1.5, -1.0 / 3.0];
        let present: Vec<Vector> = readings.iter().map(|reading| reading.velocity).collect();
        self.velocities.retain(|earlier| earlier.len() == present.len());
        self.velocities.insert(0, present);
        self.velocities.resize(WEIGHTS.len(), self.velocities[self.velocities.len() - 1].clone());
        let row = |(probe, reading): (usize, &Reading)| {
            let time = (clock.step - 1) as f64 * clock.dt;
            if case.grid.dims < 3 {
                return vec![time, reading.density, reading.velocity[0], reading.pressure];
            }
            let acceleration: Vector = std::array::from_fn(|axis| {
                let past: Vec<f64> = self.velocities.iter().map(|velocities| velocities[probe][axis]).collect();
                dot(&past, &WEIGHTS) / clock.dt + reading.convection[axis]
            });
            let last = [reading.sound_speed, dot(&acceleration, &acceleration).sqrt()];
            [&[time, reading.density][..], &reading.velocity, &[reading.pressure], &reading.stiffening, &last].concat()
        };
        readings.iter().enumerate().map(row).collect()
    }
}
