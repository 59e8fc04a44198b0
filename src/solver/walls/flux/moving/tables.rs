//! Tables that kernels fill in each step, and the listed cells that they are about.

use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::{Real, Test};

use super::axes::Spot;
use super::census::{self, CLASSES, Census, FIRST_PLACE};
use super::scene::Scene;
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout, Region};
use crate::case::Case;
use crate::solver::columns::Handover;
use crate::solver::control;
use crate::solver::fields::Fields;

/// More columns than any table has.
const MOST_COLUMNS: usize = 1 << 12;

/// A list, with the names of its columns.
pub(super) struct Table<T> {
    pub buffer: Buffer,
    pub columns: T,
}

impl<T> Table<T> {
    pub fn bind(&self, binder: &mut Binder) -> Records<'_, T> {
        Records { columns: &self.columns, field: binder.indexed(self.buffer, 0) }
    }
}

pub(super) struct Records<'a, T> {
    pub columns: &'a T,
    field: Field,
}

impl<T> Records<'_, T> {
    /// A negative number, which stands for none, reads the first record.
    pub fn of(&self, record: Value) -> Field {
        self.field.indexed(record.max(0.0))
    }

    /// Zero where there is no such record.
    pub fn get(&self, record: Value, column: impl Fn(&T) -> crate::solver::columns::Column) -> Value {
        record.at_least(0.0).select(column(self.columns).load(self.of(record)), 0.0)
    }
}

/// Allocates one set of lists, and traces the kernels that fill them.
pub(super) struct Workshop<'a> {
    pub case: &'a Case,
    pub fields: &'a Fields,
    pub scene: &'a Scene,
    pub census: &'a Census,
    /// Room for the cells up to the end of each class.
    pub room: [usize; CLASSES],
    numbers: Buffer,
    cells: Buffer,
    /// For each array of primitive variables that a step may start from.
    pub launches: Vec<Vec<Launch>>,
    pub arrays: Vec<Buffer>,
    pub device: &'a mut Device,
}

impl<'a> Workshop<'a> {
    pub fn new(
        (case, fields): (&'a Case, &'a Fields),
        (scene, census): (&'a Scene, &'a Census),
        room: [usize; CLASSES],
        device: &'a mut Device,
    ) -> Result<Self> {
        let numbers = census::numbers(room[2].max(case.grid.dims * room[1]), device)?;
        let cells = device.allocate("listed_cells", Layout::list(room[2], case.grid.dims))?;
        let launches = vec![vec![census.list(cells)]; fields.primitives.len()];
        Ok(Self { case, fields, scene, census, room, numbers, cells, launches, arrays: vec![numbers, cells], device })
    }

    pub fn allocate(&mut self, name: &'static str, layout: Layout) -> Result<Buffer> {
        self.device.allocate(name, layout).inspect(|&buffer| self.arrays.push(buffer))
    }

    /// A table whose columns are what a kernel hands over. The kernel is traced once to count them.
    pub fn table<T>(
        &mut self,
        name: &'static str,
        records: usize,
        fill: impl Fn(&mut Binder, &Listing<'a>, &mut Handover) -> T,
    ) -> Result<Table<T>> {
        let (case, fields, census, numbers, cells) = (self.case, self.fields, self.census, self.numbers, self.cells);
        let trace = |buffer: Buffer, primitive: Buffer| {
            let mut found = None;
            let launch = Launch::map(name, Region::whole([records, 1, 1]), |binder| {
                let listing = Listing::new(binder, (case, fields, census), [numbers, cells, primitive]);
                let mut handover = Handover::new(binder.at(buffer));
                found = Some((fill(binder, &listing, &mut handover), handover.count()));
            });
            (launch, found.expect("set while tracing"))
        };
        let (_, (columns, count)) =
            trace(Device::dry().allocate(name, Layout::list(records, MOST_COLUMNS))?, fields.primitives[0]);
        let buffer = self.allocate(name, Layout::list(records, count))?;
        self.launches
            .iter_mut()
            .zip(&fields.primitives)
            .for_each(|(own, &primitive)| own.push(trace(buffer, primitive).0));
        Ok(Table { buffer, columns })
    }
}

/// The listed cells, within a kernel. They are named by their numbers.
pub(super) struct Listing<'a> {
    pub case: &'a Case,
    census: &'a Census,
    /// The kernel's own record.
    pub own: Value,
    pub dt: Value,
    /// Those at the start of the step.
    pub primitive: Field,
    ends: Vec<Value>,
    cells: Field,
    places: Field,
    axes: Vec<Field>,
}

impl<'a> Listing<'a> {
    fn new(
        binder: &mut Binder,
        (case, fields, census): (&'a Case, &Fields, &'a Census),
        [numbers, cells, primitive]: [Buffer; 3],
    ) -> Self {
        Self {
            case,
            census,
            own: binder.at(numbers).load(0),
            dt: binder.at(fields.control).load(control::DT),
            primitive: binder.indexed(primitive, 0),
            ends: binder.at(census.ends).load_all(0..CLASSES),
            cells: binder.indexed(cells, 0),
            places: binder.indexed(census.places, 0),
            axes: census.axes.iter().map(|axis| binder.indexed(axis.buffer, 0)).collect(),
        }
    }

    pub fn sides(&self) -> std::ops::Range<usize> {
        0..2 * self.axes.len()
    }

    /// The cell's number if it is cut, and otherwise −1.
    pub fn if_cut(&self, cell: Value) -> Value {
        cell.below(self.ends[0]).select(cell, -1.0)
    }

    pub fn is_fluid(&self, cell: Value) -> Test<Value> {
        cell.below(self.ends[1])
    }

    /// A list has room for more records than there are cells.
    pub fn is_listed(&self, cell: Value) -> Test<Value> {
        cell.below(self.ends[2])
    }

    /// A record with no cell gets the block's first one, whose values are sound.
    pub fn spot(&self, cell: Value) -> Spot<'a> {
        let row = |(a, (axis, table)): (usize, (&'a super::axes::AxisRows, &Field))| {
            let (layout, index) =
                (axis.buffer.layout(), self.is_listed(cell).select(self.cells.indexed(cell).load(a), 0.0));
            (axis, table.indexed(index * layout.strides()[a] as f64 + layout.index([0; 3]) as f64))
        };
        Spot(self.census.axes.iter().zip(&self.axes).enumerate().map(row).collect())
    }

    /// The number of the cell beside a spot; negative if it is not listed.
    pub fn beside(&self, spot: &Spot, side: usize) -> Value {
        self.places.indexed(spot.index(|axis| axis.wide, Some(side))).load(0) - FIRST_PLACE
    }
}
