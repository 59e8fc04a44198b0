//! Columns that the lists of both walls share.

use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::wall::Wall;

use crate::backend::{Binder, Buffer, Cell};
use crate::case::Case;
use crate::geometry::stencil::Stencil;
use crate::geometry::{Body, Vector};
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns};
use crate::solver::fields::Stage;

/// A list's length, with room for its contents to grow.
pub(super) fn with_room(count: usize) -> usize {
    count + count / 10 + 64
}

/// The index by which kernels find a global cell in an array.
pub(super) fn index_in(buffer: Buffer, block: &Block, cell: Cell) -> f64 {
    buffer.layout().index(block.local(cell)) as f64
}

/// A property of each record's body. It is a constant if all the case's bodies agree, on whichever rank they lie.
pub(super) fn per_body<T: Sync>(
    columns: &mut Columns<T>,
    case: &Case,
    body: impl Fn(&T) -> usize + Sync,
    value: impl Fn(&Body) -> f64 + Sync,
) -> Column {
    let first = value(&case.bodies[0]);
    if case.bodies.iter().all(|body| value(body) == first) {
        Column::Constant(first)
    } else {
        columns.add(|item| value(&case.bodies[body(item)]))
    }
}

/// What each record's body does to the fluid.
pub(super) struct WallColumns {
    pub wall: Wall<Column>,
    pub body: Column,
}

impl WallColumns {
    pub fn load(&self, binder: &mut Binder, stage: Stage, record: Field) -> Wall<Value> {
        let wall = self.wall.map(|column| column.load(record));
        let present = |table| binder.indexed(table, 0).indexed(self.body.load(record)).load(0);
        Wall { temperature: stage.fields.body_temperatures.map_or(wall.temperature, present), ..wall }
    }
}

pub(super) fn wall_columns<T: Sync>(
    columns: &mut Columns<T>,
    case: &Case,
    body: fn(&T) -> usize,
    normal: fn(&T) -> Vector,
) -> WallColumns {
    let index = columns.add(|item| body(item) as f64);
    let normal = columns.add_vectors(case.grid.dims, normal);
    let mut property = |value: &(dyn Fn(&Body) -> f64 + Sync)| per_body(columns, case, body, value);
    let species = 0..case.model.gas().map_or(0, |gas| gas.species.len());
    let wall = Wall {
        normal,
        slips: property(&|body| body.wall.slips.into()),
        temperature: property(&|body| body.wall.temperature.unwrap_or(0.0)),
        balances: property(&|body| body.wall.balances.into()),
        reacts: property(&|body| body.wall.mechanism as f64),
        blow_speed: property(&|body| body.wall.blow_speed),
        blow_pressure: property(&|body| body.wall.burn_law.map_or(1.0, |(pressure, _)| pressure)),
        blow_exponent: property(&|body| body.wall.burn_law.map_or(0.0, |(_, exponent)| exponent)),
        injected: species.map(|k| property(&|body| (body.wall.injected_species == Some(k)).into())).collect(),
    };
    WallColumns { wall, body: index }
}

/// Per node of a stencil, its cell's index and its weight. Short stencils are padded with nodes of no weight.
pub(super) struct StencilColumns(pub Vec<(Column, Column)>);

impl StencilColumns {
    /// `own` is a cell whose values are sound, for padding to read.
    pub fn new<T: Sync>(
        columns: &mut Columns<T>,
        nodes: usize,
        index: impl Fn(Cell) -> f64 + Sync,
        stencil: impl Fn(&T) -> Option<&Stencil> + Sync,
        own: impl Fn(&T) -> Cell + Sync,
    ) -> Self {
        let node = |item: &T, node: usize| {
            stencil(item).and_then(|stencil| stencil.get(node).copied()).unwrap_or((own(item), 0.0))
        };
        Self(
            (0..nodes)
                .map(|n| (columns.add(|item| index(node(item, n).0)), columns.add(|item| node(item, n).1)))
                .collect(),
        )
    }

    /// The weighted sum of a component of an indexed array.
    pub fn sample(&self, record: Field, array: Field, component: usize) -> Value {
        self.0
            .iter()
            .map(|(index, weight)| array.indexed(index.load(record)).load(component) * weight.load(record))
            .sum()
    }
}
