//! Point probes: the state of a cell after every step.

use fluxwall_kernels::math::dot;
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
    /// u·∇u
    pub convection: Vector,
}

const VALUES: usize = 13;
/// A difference stencil has at most this many nodes.
const NODES: usize = 4;

pub(super) struct Probes {
    /// Which of the case's probes lie in this block.
    own: Vec<usize>,
    list: Buffer,
    cell: Column,
    /// Per axis and node, its cell's index and its weight in the derivative.
    differences: Vec<Vec<(Column, Column)>>,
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
        let own: Vec<usize> =
            (0..case.output.probes.len()).filter(|&probe| block.region.contains(case.output.probes[probe])).collect();
        let cells: Vec<Cell> = own.iter().map(|&probe| case.output.probes[probe]).collect();
        let (mut columns, index) =
            (Columns::new(&cells), |cell: Cell| fields.primitives[0].layout().index(block.local(cell)) as f64);
        let mut node = |axis: usize, node: usize| {
            let at = |cell: &Cell| {
                difference(&case.grid.axes[axis], cell[axis], case.output.difference_order)
                    .get(node)
                    .copied()
                    .unwrap_or((0, 0.0))
            };
            (columns.add(|cell| index(neighbour(*cell, axis, at(cell).0))), columns.add(|cell| at(cell).1))
        };
        Ok(Self {
            differences: (0..case.grid.dims).map(|axis| (0..NODES).map(|n| node(axis, n)).collect()).collect(),
            cell: columns.add(|&cell| index(cell)),
            list: columns.into_list("probes", device)?,
            readings: device.allocate_for(Purpose::Report, "readings", Layout::list(cells.len(), VALUES))?,
            own,
        })
    }

    /// Reads the primitive variables that the stage left.
    pub fn launch(&self, stage: Stage) -> Launch {
        let (model, zero) = (&stage.case.model, Value::from(0.0));
        Launch::map("probes", self.list.layout().interior(), |binder| {
            let (record, primitive) = (binder.at(self.list), binder.indexed(stage.next_primitive, 0));
            let point = model.point(&load_primitive(stage.case, primitive.indexed(self.cell.load(record))));
            let slope = |component: usize, nodes: &Vec<(Column, Column)>| -> Value {
                nodes
                    .iter()
                    .map(|(index, weight)| {
                        primitive.indexed(index.load(record)).load(model.density_count() + component)
                            * weight.load(record)
                    })
                    .sum()
            };
            let convection = |component: usize| {
                dot(
                    &point.primitive.velocity,
                    &self.differences.iter().map(|nodes| slope(component, nodes)).collect::<Vec<_>>(),
                )
            };
            let padded = |part: &dyn Fn(usize) -> Value| {
                (0..3).map(|axis| if axis < model.dims { part(axis) } else { zero }).collect::<Vec<_>>()
            };
            let temperature = if model.has_temperature() { point.temperature } else { zero };
            let scalars = vec![
                point.density,
                point.primitive.pressure,
                temperature,
                point.gamma,
                point.pi_inf,
                point.reference_energy,
                point.sound_speed,
            ];
            binder
                .at(self.readings)
                .store_all([scalars, padded(&|axis| point.primitive.velocity[axis]), padded(&convection)].concat());
        })
    }

    /// All the case's probes, whichever rank holds them.
    pub fn read(&self, case: &Case, ranks: &Ranks, device: &mut Device) -> Result<Vec<Reading>> {
        if case.output.probes.is_empty() {
            return Ok(Vec::new());
        }
        let (mut values, pitch) = (Vec::new(), self.readings.layout().pitch());
        device.read_row(self.readings, &mut values)?;
        let all = ordered_sums(ranks, case.output.probes.len() * VALUES, |adder| {
            for (record, probe) in self.own.iter().enumerate() {
                (0..VALUES).for_each(|part| adder.add(probe * VALUES + part, [values[part * pitch + record]]));
            }
        });
        let reading = |v: &[f64]| {
            let three = |first: usize| [v[first], v[first + 1], v[first + 2]];
            Reading {
                density: v[0],
                pressure: v[1],
                temperature: v[2],
                stiffening: three(3),
                sound_speed: v[6],
                velocity: three(7),
                convection: three(10),
            }
        };
        Ok(all.chunks(VALUES).map(reading).collect())
    }
}
