//! What crosses each wall face, kept per stage and summed over a step. Loads come from the very fluxes that the
//! fluid received, so they close its budgets.

use std::ops::Range;

use fluxwall_kernels::flow::Conserved;
use fluxwall_kernels::trace::{Field, Value};

use super::records::WallFace;
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout, Purpose};
use crate::case::Case;
use crate::geometry::Vector;
use crate::parallel::{Adder, Ranks, ordered_sums};

/// A body's exchange with the fluid, averaged over a step. In planar 2D it is per unit depth.
#[derive(Clone, Debug, Default)]
pub struct BodyLoad {
    pub area: f64,
    /// On the body, in N. The second holds all but the pressure: friction, and the recoil of what is blown off.
    pub pressure_force: Vector,
    pub viscous_force: Vector,
    /// About the body's centre, in N m.
    pub torque: Vector,
    /// Energy into the body, the enthalpy of exchanged gas included, in W.
    pub heat: f64,
    /// The mean over the area, in K; zero if the fluid has no temperature.
    pub temperature: f64,
    /// Of each fluid or species into the flow, in kg/s.
    pub mass_rates: Vec<f64>,
}

impl BodyLoad {
    pub fn force(&self) -> Vector {
        crate::geometry::displaced(self.pressure_force, 1.0, self.viscous_force)
    }
}

/// Per face and area: the masses, momentum and energy that the fluid gains, the wall's pressure and its temperature,
/// and how fast its coverages grow.
pub(in crate::solver) struct Tally {
    stages: Buffer,
    step: Buffer,
    masses: usize,
    dims: usize,
    /// The host's copy of `step`.
    values: Vec<f64>,
}

impl Tally {
    pub(super) fn new(case: &Case, faces: usize, device: &mut Device) -> Result<Self> {
        let (masses, dims) = (case.model.mass_count(), case.grid.dims);
        let count = masses + dims + 3 + case.adsorbed().len();
        let stages = device.allocate("stage_tallies", Layout::list(faces, count * case.scheme.stages.len()))?;
        Ok(Self {
            stages,
            step: device.allocate_for(Purpose::Report, "tallies", Layout::list(faces, count))?,
            masses,
            dims,
            values: vec![0.0; Layout::list(faces, count).pitch() * count],
        })
    }

    /// A stage's tallies, to be indexed by face.
    pub(super) fn of_stage(&self, binder: &mut Binder, stage: usize) -> Field {
        binder.indexed(self.stages, stage * self.step.layout().components)
    }

    /// `rest` is the temperature, then the coverages' rates.
    pub(super) fn store(face: Field, gained: &Conserved<Value>, pressure: Value, rest: &[Value]) {
        face.store_all([&gained.masses[..], &gained.momentum, &[gained.energy, pressure], rest].concat());
    }

    /// Some parts of the kernel's face, averaged over the step.
    fn means(&self, binder: &mut Binder, case: &Case, parts: Range<usize>) -> Vec<Value> {
        let (stages, count) = (binder.at(self.stages), self.step.layout().components);
        let weighted = |stage: usize, part: usize| stages.load(stage * count + part) * case.scheme.weight(stage);
        parts.map(|part| (0..case.scheme.stages.len()).map(|stage| weighted(stage, part)).sum()).collect()
    }

    pub(super) fn coverage_gains(&self, binder: &mut Binder, case: &Case) -> Vec<Value> {
        self.means(binder, case, self.masses + self.dims + 3..self.step.layout().components)
    }

    pub fn combine_stages(&self, case: &Case) -> Launch {
        Launch::map("wall_totals", self.step.layout().interior(), |binder| {
            let means = self.means(binder, case, 0..self.masses + self.dims + 3);
            binder.at(self.step).store_all(means);
        })
    }

    pub fn download(&mut self, device: &mut Device) -> Result<()> {
        device.read_row(self.step, &mut self.values)
    }

    fn part(&self, part: usize) -> &[f64] {
        &self.values[part * self.step.layout().pitch()..]
    }

    /// A face's wall temperature, and the mass that it gives per face area.
    pub fn surface(&self, face: usize) -> (f64, f64) {
        (self.part(self.masses + self.dims + 2)[face], (0..self.masses).map(|mass| self.part(mass)[face]).sum())
    }

    /// Sums the faces, which are in order of their bodies.
    pub fn loads(&self, case: &Case, faces: &[WallFace], ranks: &Ranks) -> Vec<BodyLoad> {
        let count = 12 + self.masses;
        let sums = ordered_sums(ranks, count * case.bodies.len(), |adder| {
            let mut first = 0;
            for own in faces.chunk_by(|a, b| a.body == b.body) {
                self.add_body(adder, own[0].body * count, own, first);
                first += own.len();
            }
        });
        let load = |sums: &[f64]| {
            // A ring's radial forces cancel round the axis, and so do its torques.
            let vector = |first: usize| {
                std::array::from_fn(|axis| if case.grid.axisymmetric && axis > 0 { 0.0 } else { sums[first + axis] })
            };
            let temperature = if sums[9] > 0.0 { sums[11] / sums[9] } else { 0.0 };
            let torque = if case.grid.axisymmetric { [0.0; 3] } else { vector(6) };
            BodyLoad {
                pressure_force: vector(0),
                viscous_force: vector(3),
                torque,
                area: sums[9],
                heat: sums[10],
                temperature,
                mass_rates: sums[12..].to_vec(),
            }
        };
        sums.chunks(count).map(load).collect()
    }

    fn add_body(&self, adder: &mut Adder, sum: usize, faces: &[WallFace], first: usize) {
        let over =
            |part: usize| faces.iter().zip(&self.part(part)[first..]).map(|(face, value)| (face, value * face.area));
        let (energy, pressure, temperature) =
            (self.masses + self.dims, self.masses + self.dims + 1, self.masses + self.dims + 2);
        for axis in 0..self.dims {
            let pressed = || {
                over(pressure).map(move |(face, force)| if face.axis == axis { -face.direction() * force } else { 0.0 })
            };
            let total = || over(self.masses + axis).map(|(face, gained)| (face, -gained));
            adder.add(sum + axis, pressed());
            adder.add(sum + 3 + axis, total().zip(pressed()).map(|((_, total), pressed)| total - pressed));
            let [next, last] = [(axis + 1) % 3, (axis + 2) % 3];
            adder.add(sum + 6 + next, total().map(|(face, force)| face.arm[last] * force));
            adder.add(sum + 6 + last, total().map(|(face, force)| -face.arm[next] * force));
        }
        adder.add(sum + 9, faces.iter().map(|face| face.area * face.share));
        adder.add(sum + 10, over(energy).map(|(_, gained)| -gained));
        adder.add(sum + 11, over(temperature).map(|(face, weighted)| weighted * face.share));
        (0..self.masses).for_each(|mass| adder.add(sum + 12 + mass, over(mass).map(|(_, gained)| gained)));
    }
}
