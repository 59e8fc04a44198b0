//! Point probes: the state of a cell after every step.

use fluxwall_kernels::trace::Value;

use super::columns::{Column, Columns};
use super::fields::{Fields, Stage, load_primitive};
use crate::Result;
use crate::backend::{Buffer, Cell, Device, Launch, Layout, Purpose};
use crate::case::Case;
use crate::geometry::{Axis, Vector, neighbour};
use crate::parallel::{Block, Ranks, ordered_sums};

#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub density: f64,
    pub velocity: Vector,
    pub pressure: f64,
    /// Zero if the fluid has none.
    pub temperature: f64,
    /// The mixture's Γ, Π and ρq.
    pub stiffening: [f64; 3],
    pub sound_speed: f64,
    /// u·∇u, in 3D only.
    pub convection: Vector,
}

const VALUES: usize = 10;

/// Each node's place among the sampled cells, and its weight in a derivative.
type Nodes = Vec<(usize, f64)>;

/// A probe reads its own cell, and in 3D those of its differences. Each is read by the rank that holds it.
pub(super) struct Probes {
    /// Per probe and axis.
    differences: Vec<Vec<Nodes>>,
    /// How many cells are sampled. The probes' own come first.
    samples: usize,
    /// Which of them lie in this block.
    own: Vec<usize>,
    list: Buffer,
    cell: Column,
    readings: Buffer,
}

/// Offsets and weights of a first derivative. Near a side it is the two-point difference that stays inside.
fn difference(axis: &Axis, cell: i64, order: usize) -> Vec<(i64, f64)> {
    let nodes: &[(i64, f64)] = match order {
        4 => &[(-2, 1.0), (-1, -8.0), (1, 8.0), (2, -1.0)],
        2 => &[(-1, -1.0), (1, 1.0)],
        _ => &[(0, -1.0), (1, 1.0)],
    };
    let fits = nodes.iter().all(|(offset, _)| (0..axis.cells() as i64).contains(&(cell + offset)));
    let nodes = if fits {
        nodes
    } else if cell == 0 {
        &[(0, -1.0), (1, 1.0)]
    } else {
        &[(-1, -1.0), (0, 1.0)]
    };
    let span: f64 = nodes.iter().map(|(offset, weight)| weight * axis.centre(cell + offset)).sum();
    nodes.iter().map(|(offset, weight)| (*offset, weight / span)).collect()
}

impl Probes {
    pub fn new(case: &Case, block: &Block, fields: &Fields, device: &mut Device) -> Result<Self> {
        let mut cells = case.output.probes.clone();
        let mut nodes = |cell: Cell, axis: usize| {
            let sample = |(offset, weight)| {
                cells.push(neighbour(cell, axis, offset));
                (cells.len() - 1, weight)
            };
            difference(&case.grid.axes[axis], cell[axis], case.output.difference_order)
                .into_iter()
                .map(sample)
                .collect()
        };
        let axes = if case.grid.dims == 3 { 0..3 } else { 0..0 };
        let differences =
            case.output.probes.iter().map(|&cell| axes.clone().map(|a| nodes(cell, a)).collect()).collect();
        let own: Vec<usize> = (0..cells.len()).filter(|&sample| block.region.contains(cells[sample])).collect();
        let mut columns = Columns::new(&own);
        Ok(Self {
            differences,
            samples: cells.len(),
            cell: columns.add(|&sample| fields.primitives[0].layout().index(block.local(cells[sample])) as f64),
            list: columns.into_list("probes", device)?,
            readings: device.allocate_for(Purpose::Report, "readings", Layout::list(own.len(), VALUES))?,
            own,
        })
    }

    /// Reads the primitive variables that the stage left.
    pub fn launch(&self, stage: Stage) -> Launch {
        let (model, zero) = (&stage.case.model, Value::from(0.0));
        Launch::map("probes", self.list.layout().interior(), |binder| {
            let (record, primitive) = (binder.at(self.list), binder.indexed(stage.next_primitive, 0));
            let point = model.point(&load_primitive(stage.case, primitive.indexed(self.cell.load(record))));
            let velocity = (0..3).map(|axis| point.primitive.velocity.get(axis).copied().unwrap_or(zero));
            let temperature = if model.has_temperature() { point.temperature } else { zero };
            let scalars = [
                point.density,
                point.primitive.pressure,
                temperature,
                point.gamma,
                point.pi_inf,
                point.reference_energy,
                point.sound_speed,
            ];
            binder.at(self.readings).store_all(scalars.into_iter().chain(velocity));
        })
    }

    /// All the case's probes, whichever rank holds them.
    pub fn read(&self, ranks: &Ranks, device: &mut Device) -> Result<Vec<Reading>> {
        if self.samples == 0 {
            return Ok(Vec::new());
        }
        let (mut values, pitch) = (Vec::new(), self.readings.layout().pitch());
        device.read_row(self.readings, &mut values)?;
        let all = ordered_sums(ranks, self.samples * VALUES, |adder| {
            for (record, probe) in self.own.iter().enumerate() {
                (0..VALUES).for_each(|part| adder.add(probe * VALUES + part, [values[part * pitch + record]]));
            }
        });
        let reading = |(v, differences): (&[f64], &Vec<Nodes>)| {
            let slope = |component: usize, nodes: &[(usize, f64)]| -> f64 {
                nodes.iter().map(|(sample, weight)| all[sample * VALUES + 7 + component] * weight).sum()
            };
            let three = |first: usize| [v[first], v[first + 1], v[first + 2]];
            Reading {
                density: v[0],
                pressure: v[1],
                temperature: v[2],
                stiffening: three(3),
                sound_speed: v[6],
                velocity: three(7),
                convection: std::array::from_fn(|c| {
                    differences.iter().zip(three(7)).map(|(nodes, u)| u * slope(c, nodes)).sum()
                }),
            }
        };
        Ok(all.chunks(VALUES).zip(&self.differences).map(reading).collect())
    }
}
