//! What crosses each piece of wall, kept per stage and summed over a step. Loads come from the very fluxes that the
//! fluid received, so they close its budgets.

use std::ops::Range;

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::Conserved;
use fluxwall_kernels::math::{cross, scaled};
use fluxwall_kernels::trace::{Field, Value};

use crate::Result;
use crate::backend::{Binder, Buffer, Cell, Device, Launch, Layout, Purpose};
use crate::case::Case;
use crate::geometry::{Vector, norm};
use crate::parallel::{Adder, Ranks, ordered_sums};

/// The fewest pieces that are worth a thread.
const GRAIN: usize = 1 << 11;

/// A body's exchange with the fluid, averaged over a step. In planar 2D it is per unit depth.
#[derive(Clone, Debug, Default)]
pub struct BodyLoad {
    pub area: f64,
    /// On the body, in N. The second holds all but the pressure: friction, and the recoil of what is blown off.
    pub pressure_force: Vector,
    pub viscous_force: Vector,
    /// About the body's centre, or its centroid if it moves, in N m.
    pub torque: Vector,
    /// Energy into the body, the enthalpy of exchanged gas included, in W.
    pub heat: f64,
    /// The power of the fluid on a body that moves, which is not part of the heat, in W.
    pub work: f64,
    /// The mean over the area, in K; zero if the fluid has no temperature.
    pub temperature: f64,
    /// Of each fluid or species into the flow, in kg/s.
    pub mass_rates: Vec<f64>,
    /// Where bodies move: the force and the torque of the body's mean pressure on what of it lies past a side or
    /// touches another body. A free body feels these too, or it would be sucked that way.
    pub unwetted: [Vector; 2],
}

pub(super) const OPENING_TERMS: usize = 8;

/// A piece's part in a body's area, in the integral of the pressure, and in those of the normal and its moment.
pub(super) fn opening_terms<R: Real>(area: R, pressure: R, facing: &[R], arm: &[R]) -> Vec<R> {
    let facing = [facing, &[0.0.into(); 3][facing.len()..]].concat();
    scaled(&[&[1.0.into(), pressure][..], &facing, &cross(arm, &facing)].concat(), area)
}

impl BodyLoad {
    /// The sums are the two forces, the torque, the area, the heat, the area times the temperature, the work and the
    /// mass rates.
    pub(super) fn from_sums(case: &Case, sums: &[f64]) -> Self {
        // A ring's radial forces cancel round the axis, and so do its torques.
        let vector = |first: usize| {
            std::array::from_fn(|axis| if case.grid.axisymmetric && axis > 0 { 0.0 } else { sums[first + axis] })
        };
        Self {
            pressure_force: vector(0),
            viscous_force: vector(3),
            torque: if case.grid.axisymmetric { [0.0; 3] } else { vector(6) },
            area: sums[9],
            heat: sums[10],
            temperature: if sums[9] > 0.0 { sums[11] / sums[9] } else { 0.0 },
            work: sums[12],
            mass_rates: sums[13..].to_vec(),
            unwetted: Default::default(),
        }
    }

    /// With the sums of the [`opening_terms`].
    pub(super) fn closed(self, case: &Case, sums: &[f64]) -> Self {
        let pressure = if sums[0] > 0.0 { sums[1] / sums[0] } else { 0.0 };
        let part = |term: usize| if case.grid.axisymmetric && term > 2 { 0.0 } else { pressure * sums[term] };
        Self { unwetted: [2, 5].map(|first| std::array::from_fn(|axis| part(first + axis))), ..self }
    }

    pub fn force(&self) -> Vector {
        crate::geometry::displaced(self.pressure_force, 1.0, self.viscous_force)
    }
}

/// A patch of the flux wall, or a face of the ghost-cell wall.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub body: usize,
    pub cell: Cell,
    pub position: Vector,
    pub area: f64,
    /// The true wall's area over that.
    pub share: f64,
    /// The mean normal, toward the fluid.
    pub facing: Vector,
    /// From the point that the torque is taken about.
    pub arm: Vector,
}

/// A part of a body's surface, averaged over a step. The ghost-cell wall gives no pressure, shear or heat flux.
#[derive(Clone, Debug, Default)]
pub struct SurfaceRecord {
    /// The cut cell, or the ghost behind the surface.
    pub cell: Cell,
    pub body: usize,
    pub position: Vector,
    /// Toward the fluid.
    pub normal: Vector,
    pub area: f64,
    pub temperature: f64,
    /// Into the flow, in kg/(m² s).
    pub mass_flux: f64,
    pub pressure: f64,
    /// The rest of the stress on the body, in Pa.
    pub shear: Vector,
    /// Into the body, the enthalpy of exchanged gas included, in W/m².
    pub heat_flux: f64,
}

/// Per piece and area: the masses, momentum and energy that the fluid gains, the wall's pressure and its temperature,
/// and how fast its coverages grow.
pub(in crate::solver) struct Tally {
    /// The block's own, in order of their bodies. The arrays hold those that it repeats for its neighbours too.
    pub(super) pieces: Vec<Piece>,
    stages: Buffer,
    step: Buffer,
    masses: usize,
    dims: usize,
    /// The values of one stage.
    count: usize,
    /// The host's copy of `step`.
    values: Vec<f64>,
}

impl Tally {
    pub(super) fn new(case: &Case, pieces: Vec<Piece>, solved: usize, device: &mut Device) -> Result<Self> {
        let blank = Self::with_room(case, [pieces.len(), solved], Purpose::Report, device)?;
        Ok(Self { pieces, ..blank })
    }

    /// For pieces that the device sums, and that the host reads only for a save.
    pub(super) fn on_device(case: &Case, room: usize, device: &mut Device) -> Result<Self> {
        Self::with_room(case, [room; 2], Purpose::Work, device)
    }

    /// Room for some of the block's own pieces, and for all that it solves.
    pub(super) fn with_room(
        case: &Case,
        [own, solved]: [usize; 2],
        purpose: Purpose,
        device: &mut Device,
    ) -> Result<Self> {
        let (masses, dims) = (case.model.mass_count(), case.grid.dims);
        let (count, step) = (masses + dims + 3 + case.adsorbed().len(), Layout::list(own, masses + dims + 3));
        Ok(Self {
            pieces: Vec::new(),
            stages: device.allocate("stage_tallies", Layout::list(solved, count * case.scheme.stages.len()))?,
            step: device.allocate_for(purpose, "tallies", step)?,
            masses,
            dims,
            count,
            values: vec![0.0; step.pitch() * step.components],
        })
    }

    pub(super) fn arrays(&self) -> [Buffer; 2] {
        [self.stages, self.step]
    }

    /// The step's means, to be indexed by piece, and how many a piece has.
    pub(super) fn of_step(&self, binder: &mut Binder) -> (Field, usize) {
        (binder.indexed(self.step, 0), self.step.layout().components)
    }

    /// A stage's tallies, to be indexed by piece.
    pub(super) fn of_stage(&self, binder: &mut Binder, stage: usize) -> Field {
        binder.indexed(self.stages, stage * self.count)
    }

    /// `rest` is the temperature, then the coverages' rates.
    pub(super) fn store(piece: Field, gained: &Conserved<Value>, pressure: Value, rest: &[Value]) {
        piece.store_all([&gained.masses[..], &gained.momentum, &[gained.energy, pressure], rest].concat());
    }

    /// Some parts of the kernel's piece, averaged over the step.
    fn means(&self, binder: &mut Binder, case: &Case, parts: Range<usize>) -> Vec<Value> {
        let (stages, count) = (binder.at(self.stages), self.count);
        let weighted = |stage: usize, part: usize| stages.load(stage * count + part) * case.scheme.weight(stage);
        parts.map(|part| (0..case.scheme.stages.len()).map(|stage| weighted(stage, part)).sum()).collect()
    }

    pub(super) fn coverage_gains(&self, binder: &mut Binder, case: &Case) -> Vec<Value> {
        self.means(binder, case, self.masses + self.dims + 3..self.count)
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

    pub(super) fn surface(&self) -> Vec<SurfaceRecord> {
        self.pieces.iter().enumerate().map(|(index, piece)| self.record(index, piece, [0.0; 3])).collect()
    }

    /// The work on a piece that moves at some velocity is left out of its heat.
    pub(super) fn record(&self, index: usize, piece: &Piece, velocity: Vector) -> SurfaceRecord {
        let part = |part: usize| self.part(part)[index];
        let [energy, pressure, temperature] = [0, 1, 2].map(|offset| part(self.masses + self.dims + offset));
        let shear = |axis: usize| {
            if axis < self.dims { pressure * piece.facing[axis] - part(self.masses + axis) } else { 0.0 }
        };
        SurfaceRecord {
            cell: piece.cell,
            body: piece.body,
            position: piece.position,
            normal: piece.facing.map(|part| part / norm(piece.facing).max(f64::MIN_POSITIVE)),
            area: piece.area,
            temperature,
            mass_flux: (0..self.masses).map(part).sum(),
            pressure,
            shear: std::array::from_fn(shear),
            heat_flux: (0..self.dims).map(|axis| velocity[axis] * part(self.masses + axis)).sum::<f64>() - energy,
        }
    }

    pub fn loads(&self, case: &Case, ranks: &Ranks) -> Vec<BodyLoad> {
        let count = 13 + self.masses;
        let sums = ordered_sums(ranks, count * case.bodies.len(), |adder| {
            adder.in_groups(count, GRAIN * case.bodies.len() / self.pieces.len().max(1), |body, adder| {
                self.add_body(adder, body)
            });
        });
        sums.chunks(count).map(|sums| BodyLoad::from_sums(case, sums)).collect()
    }

    /// The same, each with its [`BodyLoad::unwetted`] part.
    pub fn closed_loads(&self, case: &Case, ranks: &Ranks) -> Vec<BodyLoad> {
        let sums = ordered_sums(ranks, OPENING_TERMS * case.bodies.len(), |adder| {
            for (piece, &pressure) in self.pieces.iter().zip(self.part(self.masses + self.dims + 1)) {
                let terms = opening_terms(piece.area, pressure, &piece.facing, &piece.arm).into_iter();
                terms.enumerate().for_each(|(sum, term)| adder.add(OPENING_TERMS * piece.body + sum, [term]));
            }
        });
        self.loads(case, ranks)
            .into_iter()
            .zip(sums.chunks(OPENING_TERMS))
            .map(|(load, sums)| load.closed(case, sums))
            .collect()
    }

    fn add_body(&self, adder: &mut Adder, body: usize) {
        let [first, end] = [body, body + 1].map(|body| self.pieces.partition_point(|piece| piece.body < body));
        let pieces = &self.pieces[first..end];
        let over = |part: usize| {
            pieces.iter().zip(&self.part(part)[first..]).map(|(piece, value)| (piece, value * piece.area))
        };
        let (energy, pressure, temperature) =
            (self.masses + self.dims, self.masses + self.dims + 1, self.masses + self.dims + 2);
        for axis in 0..self.dims {
            let pressed = || over(pressure).map(move |(piece, force)| -piece.facing[axis] * force);
            let total = || over(self.masses + axis).map(|(piece, gained)| (piece, -gained));
            adder.add(axis, pressed());
            adder.add(3 + axis, total().zip(pressed()).map(|((_, total), pressed)| total - pressed));
            let [next, last] = [(axis + 1) % 3, (axis + 2) % 3];
            adder.add(6 + next, total().map(|(piece, force)| piece.arm[last] * force));
            adder.add(6 + last, total().map(|(piece, force)| -piece.arm[next] * force));
        }
        adder.add(9, pieces.iter().map(|piece| piece.area * piece.share));
        adder.add(10, over(energy).map(|(_, gained)| -gained));
        adder.add(11, over(temperature).map(|(piece, weighted)| weighted * piece.share));
        (0..self.masses).for_each(|mass| adder.add(13 + mass, over(mass).map(|(_, gained)| gained)));
    }
}
