//! Fits a gradient to each cell of the band.

use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::slopes::Slopes;

use super::band::{Band, Node, SLOPES, across};
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns, load_each};
use crate::solver::fields::{Fields, Stage, flow_components};
use crate::solver::walls::lists::index_in;

pub(super) struct SlopeList {
    pub buffer: Buffer,
    pub cell: Column,
    /// Per side, the neighbour (the cell itself if the face is closed) and its gradient weights.
    pub neighbours: Vec<(Column, Vec<Column>)>,
    /// Per node: the values, the slack, then each gradient.
    pub results: Buffer,
}

impl SlopeList {
    pub fn new(case: &Case, block: &Block, fields: &Fields, band: &Band, device: &mut Device) -> Result<Self> {
        let (nodes, dims) = (band.within(SLOPES), case.grid.dims);
        let (mut columns, index) = (Columns::new(nodes), |cell| index_in(fields.primitives[0], block, cell));
        let weights = columns.add_rows(2 * dims * dims, |node, row| {
            row.chunks_mut(dims)
                .zip(band.gradient_weights(node))
                .for_each(|(side, weights)| side.copy_from_slice(&weights[..dims]));
        });
        let beside =
            |node: &Node, side: usize| if node.apertures[side] > 0.0 { across(node.cell, side) } else { node.cell };
        let mut neighbour =
            |side: usize| (columns.add(|node| index(beside(node, side))), weights[side * dims..][..dims].to_vec());
        Ok(Self {
            neighbours: band.sides().map(&mut neighbour).collect(),
            cell: columns.add(|node| index(node.cell)),
            buffer: columns.into_list("band", device)?,
            results: device.allocate("slopes", Self::results_layout(case, nodes.len()))?,
        })
    }

    pub fn results_layout(case: &Case, nodes: usize) -> Layout {
        Layout::list(nodes, (1 + case.grid.dims) * flow_components(case) + case.model.primitive_count())
    }

    pub fn launch(&self, stage: Stage) -> Launch {
        Launch::map("flux_wall_slopes", self.buffer.layout().interior(), |binder| {
            let (record, fluid) = (binder.at(self.buffer), binder.indexed(stage.primitive, 0));
            let values = |cell: Column| fluid.indexed(cell.load(record)).load_all(0..flow_components(stage.case));
            let neighbours: Vec<_> =
                self.neighbours.iter().map(|(cell, weights)| (values(*cell), load_each(weights, record))).collect();
            let Slopes { values, gradients, slack } = Slopes::fit(&stage.case.model, values(self.cell), &neighbours);
            let (results, count, dims) = (binder.at(self.results), values.len(), stage.case.grid.dims);
            // One variable at a time, so that few values are live.
            for (k, gradient) in gradients.into_iter().enumerate() {
                results.store(k, values[k]);
                slack.get(k).into_iter().for_each(|&slack| results.store(count + k, slack));
                gradient
                    .into_iter()
                    .zip(count + slack.len() + k * dims..)
                    .for_each(|(part, place)| results.store(place, part));
            }
        })
    }

    fn load(stage: Stage, results: Field) -> Slopes<Value> {
        let (count, dims) = (flow_components(stage.case), stage.case.grid.dims);
        let first = count + stage.case.model.primitive_count();
        Slopes {
            values: results.load_all(0..count),
            slack: results.load_all(count..first),
            gradients: results.load_all(first..first + count * dims).chunks(dims).map(<[Value]>::to_vec).collect(),
        }
    }

    /// Within a kernel over the first nodes, its own.
    pub fn own(&self, binder: &mut Binder, stage: Stage) -> Slopes<Value> {
        Self::load(stage, binder.at(self.results))
    }

    pub fn of(&self, binder: &mut Binder, stage: Stage, node: Value) -> Slopes<Value> {
        Self::load(stage, binder.indexed(self.results, 0).indexed(node))
    }
}
