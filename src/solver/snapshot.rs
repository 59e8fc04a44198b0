//! A copy of a block's state on the host.

use std::borrow::Cow;
use std::sync::Arc;

use fluxwall_kernels::flow::Model;
use ndarray::ArrayView3;

use super::fields::{temperature_component, wall_state};
use super::{Clock, Coverages, Memory, Occupancy, PartCell, SurfaceRecord};
use crate::case::Case;
use crate::geometry::{AXES, Vector, displaced};
use crate::parallel::{Block, Ranks, ordered_sums};

/// A named field, x fastest.
pub struct Variable<'a> {
    pub name: String,
    pub units: &'static str,
    pub values: Cow<'a, [f64]>,
}

pub struct Snapshot {
    pub case: Arc<Case>,
    pub block: Block,
    pub clock: Clock,
    /// In the order of [`conserved_names`].
    pub conserved: Vec<Vec<f64>>,
    /// The stored primitive components, or nothing where `conserved` has the same.
    pub(super) primitive: Vec<Option<Vec<f64>>>,
    /// The statistics, then the derived fields.
    pub(super) extras: Vec<Vec<f64>>,
    pub occupancy: Arc<Occupancy>,
    pub surface: Vec<SurfaceRecord>,
    pub memory: Memory,
    pub coverages: Coverages,
}

/// Each species' name, or each fluid's number.
pub fn material_names(model: &Model) -> Vec<String> {
    match model.gas() {
        Some(gas) => gas.species.iter().map(|species| species.name.clone()).collect(),
        None => (1..=model.mass_count()).map(|fluid| fluid.to_string()).collect(),
    }
}

/// Names and units of the conserved variables.
pub fn conserved_names(model: &Model) -> Vec<(String, &'static str)> {
    let (materials, mass) = (material_names(model), if model.gas().is_some() { "rho_Y" } else { "alpha_rho" });
    let masses = materials.iter().map(|name| (format!("{mass}_{name}"), "kg/m^3"));
    let momentum = AXES[..model.dims].iter().map(|axis| (format!("momentum_{axis}"), "kg/(m^2 s)"));
    let fractions = materials[..model.volume_fraction_count()].iter().map(|name| (format!("alpha_{name}"), "1"));
    masses.chain(momentum).chain([("energy".to_owned(), "J/m^3")]).chain(fractions).collect()
}

/// What a budget holds: each material's mass, the momentum and the energy.
pub fn budget_names(model: &Model) -> Vec<String> {
    let masses = material_names(model).into_iter().map(|name| format!("mass_{name}"));
    masses
        .chain(AXES[..model.dims].iter().map(|axis| format!("momentum_{axis}")))
        .chain(["energy".to_owned()])
        .collect()
}

/// The fields from which a run can continue.
pub fn state_names(case: &Case) -> Vec<String> {
    let of_wall = wall_state(case).map(|(name, ..)| name.to_owned());
    conserved_names(&case.model)
        .into_iter()
        .map(|(name, _)| name)
        .chain(of_wall)
        .chain(statistics_names(case))
        .collect()
}

/// The running means, then the variances, with their units.
fn statistics(case: &Case) -> Vec<(String, &'static str)> {
    let squared = |units: &str| match units {
        "kg/m^3" => "kg^2/m^6",
        "m/s" => "m^2/s^2",
        "Pa" => "Pa^2",
        "K" => "K^2",
        _ => "1",
    };
    let kept = || viewed(case).into_iter().filter(|_| case.output.statistics_start.is_some());
    let variances = kept().map(|(name, units, _)| (format!("variance_{name}"), squared(units)));
    kept().map(|(name, units, _)| (format!("mean_{name}"), units)).chain(variances).collect()
}

pub fn statistics_names(case: &Case) -> Vec<String> {
    statistics(case).into_iter().map(|(name, _)| name).collect()
}

enum Origin {
    Density,
    Primitive(usize),
    Conserved(usize),
    Extra(usize),
}

/// The name, units and origin of each field that people look at.
fn viewed(case: &Case) -> Vec<(String, &'static str, Origin)> {
    let model = &case.model;
    let (velocity, pressure) = (model.density_count(), model.density_count() + model.dims);
    let mut all = vec![("density".to_owned(), "kg/m^3", Origin::Density)];
    all.extend((0..model.dims).map(|a| (format!("velocity_{}", AXES[a]), "m/s", Origin::Primitive(velocity + a))));
    all.push(("pressure".to_owned(), "Pa", Origin::Primitive(pressure)));
    all.extend(temperature_component(case).map(|k| ("temperature".to_owned(), "K", Origin::Primitive(k))));
    let species = material_names(model).into_iter().filter(|_| model.gas().is_some());
    all.extend(species.zip(pressure + 1..).map(|(name, k)| (format!("Y_{name}"), "1", Origin::Primitive(k))));
    all
}

/// Those fields, then the state, the statistics and the derived fields.
fn catalogue(case: &Case) -> Vec<(String, &'static str, Origin)> {
    let (model, mut all) = (&case.model, viewed(case));
    all.extend(
        conserved_names(model).into_iter().zip(0..).map(|((name, units), k)| (name, units, Origin::Conserved(k))),
    );
    all.extend(wall_state(case).map(|(name, units, k)| (name.to_owned(), units, Origin::Primitive(k))));
    let derived =
        case.output.derived.iter().map(|field| field.name_and_units()).map(|(name, units)| (name.to_owned(), units));
    all.extend(
        statistics(case).into_iter().chain(derived).zip(0..).map(|((name, units), k)| (name, units, Origin::Extra(k))),
    );
    all
}

/// The names of [`Snapshot::variables`].
pub fn variable_names(case: &Case) -> Vec<String> {
    catalogue(case).into_iter().map(|(name, ..)| name).collect()
}

impl Snapshot {
    /// A component of the primitive variables, which the temperature follows where there is one.
    pub fn primitive(&self, component: usize) -> &[f64] {
        self.primitive[component].as_deref().unwrap_or_else(|| &self.conserved[component])
    }

    /// The sum of the partial densities.
    pub fn density(&self) -> Cow<'_, [f64]> {
        match &self.conserved[..self.case.model.mass_count()] {
            [only] => only.into(),
            parts => (0..parts[0].len()).map(|cell| parts.iter().map(|part| part[cell]).sum()).collect(),
        }
    }

    /// The fields that people look at, then the conserved ones. Each is computed when its turn comes.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        catalogue(&self.case).into_iter().map(|(name, units, origin)| {
            let values = match origin {
                Origin::Density => self.density(),
                Origin::Primitive(component) => self.primitive(component).into(),
                Origin::Extra(index) => self.extras[index][..].into(),
                Origin::Conserved(component) => self.conserved[component][..].into(),
            };
            Variable { name, units, values }
        })
    }

    /// One of [`Snapshot::variables`], x fastest.
    pub fn values(&self, name: &str) -> Option<Cow<'_, [f64]>> {
        self.variables().find(|variable| variable.name == name).map(|variable| variable.values)
    }

    /// Values of this block as an array indexed by `[k, j, i]`.
    pub fn as_array<'a, T>(&self, values: &'a [T]) -> ArrayView3<'a, T> {
        let [nx, ny, nz] = self.block.region.extent;
        ArrayView3::from_shape([nz, ny, nx], values).expect("one value for each cell")
    }

    /// Per cell, the centroid of its fluid, where its values hold.
    pub fn centroids(&self) -> Vec<Vector> {
        let mut points: Vec<Vector> = self.block.region.cells().map(|cell| self.case.grid.centre(cell)).collect();
        self.occupancy
            .cut
            .iter()
            .for_each(|part| points[part.position] = displaced(points[part.position], 1.0, part.fluid.centroid));
        points
    }

    /// The integrals over all ranks' fluid cells, in the order of [`budget_names`].
    pub fn budget(&self, ranks: &Ranks) -> Vec<f64> {
        let (grid, region, count) =
            (&self.case.grid, self.block.region, self.case.model.mass_count() + self.case.grid.dims + 1);
        let widths: Vec<f64> = region.span(0).map(|i| grid.axes[0].width(i)).collect();
        ordered_sums(ranks, count, |adder| {
            for (row, first) in region.along(0, 0..1).cells().enumerate() {
                let (area, span) = (grid.face_area(first, 0, 0), row * widths.len()..(row + 1) * widths.len());
                for (sum, values) in self.conserved[..count].iter().enumerate() {
                    let cells = values[span.clone()].iter().zip(&widths).zip(&self.occupancy.solid[span.clone()]);
                    adder.add(
                        sum,
                        cells.map(|((value, width), &solid)| if solid { 0.0 } else { value * (width * area) }),
                    );
                }
            }
            for (sum, values) in self.conserved[..count].iter().enumerate() {
                let covered = |part: &PartCell| (1.0 - part.fluid.share) * grid.volume(region.cell_at(part.position));
                adder.add(sum, self.occupancy.cut.iter().map(|part| -values[part.position] * covered(part)));
            }
        })
    }
}
