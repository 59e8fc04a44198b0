//! One field of a save, on a line or a plane. Only the cells that are shown are read.

use std::str::FromStr;

use super::View;
use crate::backend::Region;
use crate::geometry::AXES;
use crate::output::Stored;
use crate::{Error, Result};

/// The fields that are worked out from the saved ones: their names and units.
const COMPUTED: [(&str, &str); 3] = [("speed", "m/s"), ("vorticity", "1/s"), ("schlieren", "1")];
/// A schlieren picture is `exp(−k|∇ρ|/max|∇ρ|)`, with this k (Quirk & Karni 1996).
const SCHLIEREN_CONTRAST: f64 = 10.0;

/// A plane across an axis, written as `z=0.5`, or as `z` for the middle one.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub axis: usize,
    pub position: Option<f64>,
}

impl FromStr for Plane {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (name, position) = text.split_once('=').map_or((text, None), |(name, at)| (name, Some(at.trim().parse())));
        let axis = AXES.iter().position(|axis| axis.eq_ignore_ascii_case(name.trim()));
        axis.zip(position.transpose().ok())
            .map(|(axis, position)| Self { axis, position })
            .ok_or("write it as z=0.5, or as z")
    }
}

pub(super) struct Slice {
    pub name: String,
    units: String,
    time: f64,
    /// Where it cuts a 3D grid, in words.
    place: String,
    /// The picture's axes, and the faces along them.
    axes: [usize; 2],
    pub faces: [Vec<f64>; 2],
    /// Per cell, along the first axis fastest.
    pub values: Vec<f64>,
    pub fluid: Vec<f64>,
}

/// The cells whose spans meet a range.
fn cells_within(faces: &[f64], [low, high]: [f64; 2], axis: usize) -> Result<std::ops::Range<i64>> {
    let (first, last) = (faces[0], faces[faces.len() - 1]);
    if !(low <= last && high >= first) {
        return Err(Error::Input(format!(
            "the grid's {} runs from {first:e} to {last:e}; ask for a part of that",
            AXES[axis]
        )));
    }
    let cell = |at: f64| (faces.partition_point(|&face| face < at).clamp(1, faces.len() - 1) - 1) as i64;
    Ok(cell(low)..cell(high) + 1)
}

impl Slice {
    pub fn read(save: &Stored, view: &View) -> Result<Self> {
        let (whole, plane) = (save.region(), view.plane.unwrap_or(Plane { axis: 2, position: None }));
        if view.plane.is_some() && whole.extent[2] == 1 {
            return Err(Error::Input("--slice needs a 3D run; remove it".into()));
        }
        let (axes, across) = ([[1, 2], [0, 2], [0, 1]][plane.axis], save.faces(plane.axis)?);
        let at = plane.position.unwrap_or((across[0] + across[across.len() - 1]) / 2.0);
        let (mut region, mut faces) =
            (whole.along(plane.axis, cells_within(&across, [at; 2], plane.axis)?), [Vec::new(), Vec::new()]);
        for (side, axis) in axes.into_iter().enumerate() {
            let all = save.faces(axis)?;
            region = region.along(axis, cells_within(&all, view.window[side].unwrap_or([f64::MIN, f64::MAX]), axis)?);
            faces[side] = all[region.start[axis] as usize..][..=region.extent[axis]].to_vec();
        }
        let place = if whole.extent[2] > 1 { format!(", {} = {at:.3e} m", AXES[plane.axis]) } else { String::new() };
        let has_species = save.header.fields.iter().any(|name| name.starts_with("Y_"));
        let name = view.field.clone().unwrap_or(if has_species { "temperature" } else { "density" }.to_owned());
        let (time, fluid) = (save.header.clock.time, save.fluid_fractions(region)?);
        Self { name, units: String::new(), time, place, axes, faces, values: Vec::new(), fluid }.filled(save, region)
    }

    fn filled(mut self, save: &Stored, region: Region) -> Result<Self> {
        let known = &save.header.fields;
        let saved = |name: &str| match known.iter().any(|known| known == name) {
            true => save.field(name, region),
            false => {
                let (path, choices) =
                    (save.pieces[0].display(), [known.join(" "), COMPUTED.map(|(name, _)| name).join(" ")].join(" "));
                Err(Error::Input(format!("{path} holds no field `{name}`; choose among: {choices}")))
            }
        };
        let velocity = |axis: usize| saved(&format!("velocity_{}", AXES[axis]));
        let combined =
            |[a, b]: [Vec<f64>; 2], with: fn(f64, f64) -> f64| a.into_iter().zip(b).map(|(a, b)| with(a, b)).collect();
        self.values = match self.name.as_str() {
            "speed" => (0..3)
                .filter(|&axis| axis == 0 || save.region().extent[axis] > 1)
                .try_fold(vec![0.0; region.count()], |sum, axis| {
                    Ok::<_, Error>(combined([sum, velocity(axis)?], f64::hypot))
                })?,
            // It is positive anticlockwise, as the picture shows it.
            "vorticity" => combined(
                [self.slopes(&velocity(self.axes[1])?, 0), self.slopes(&velocity(self.axes[0])?, 1)],
                |a, b| a - b,
            ),
            "schlieren" => {
                let density = saved("density")?;
                let sizes: Vec<f64> = combined([0, 1].map(|side| self.slopes(&density, side)), f64::hypot);
                let steepest = sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
                sizes.into_iter().map(|size| (-SCHLIEREN_CONTRAST * size / steepest).exp()).collect()
            }
            name => saved(name)?,
        };
        let computed = COMPUTED.iter().find(|(name, _)| *name == self.name);
        self.units = computed.map_or_else(|| save.units(&self.name), |(_, units)| Ok((*units).to_owned()))?;
        Ok(self)
    }

    /// Along one of the picture's axes, between the neighbours that hold fluid; zero in bodies.
    fn slopes(&self, values: &[f64], side: usize) -> Vec<f64> {
        let (centres, stride) = (self.centres(side), if side == 0 { 1 } else { self.faces[0].len() - 1 });
        let slope = |cell: usize| {
            let along = cell / stride % centres.len();
            let back = usize::from(along > 0 && self.fluid[cell - stride] > 0.0);
            let ahead = usize::from(along + 1 < centres.len() && self.fluid[cell + stride] > 0.0);
            let rise = values[cell + ahead * stride] - values[cell - back * stride];
            if back + ahead > 0 && self.fluid[cell] > 0.0 {
                rise / (centres[along + ahead] - centres[along - back])
            } else {
                0.0
            }
        };
        (0..values.len()).map(slope).collect()
    }

    pub fn is_profile(&self) -> bool {
        self.faces[1].len() == 2
    }

    pub fn centres(&self, side: usize) -> Vec<f64> {
        self.faces[side].windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect()
    }

    pub fn in_fluid(&self) -> impl Iterator<Item = f64> {
        self.values
            .iter()
            .zip(&self.fluid)
            .filter(|(value, share)| value.is_finite() && **share > 0.0)
            .map(|(value, _)| *value)
    }

    pub fn label(&self) -> String {
        if self.units == "1" {
            self.name.clone()
        } else {
            format!("{} ({})", self.name, self.units.replace("^2", "²").replace("^3", "³"))
        }
    }

    pub fn axis_label(&self, side: usize) -> String {
        format!("{} (m)", AXES[self.axes[side]])
    }

    pub fn caption(&self, prefix: String) -> String {
        format!("{prefix}{} at t = {:.4e} s{}", self.name, self.time, self.place)
    }
}
