//! Tables that set-up fills for kernels to read: per cell along an axis, or per record of a list.

use fluxwall_kernels::trace::{Field, Value};
use rayon::prelude::*;

use crate::Result;
use crate::backend::{Buffer, Device, Layout};
use crate::geometry::Vector;

/// The fewest rows that are worth a thread.
const GRAIN: usize = 1 << 12;

/// A quantity of a table. One that cannot vary is a constant of the kernel, and whatever it switches off folds away.
#[derive(Clone, Copy, Debug)]
pub(super) enum Column {
    Constant(f64),
    Stored(usize),
}

impl Column {
    pub fn load(self, table: Field) -> Value {
        match self {
            Self::Constant(value) => value.into(),
            Self::Stored(component) => table.load(component),
        }
    }

    /// From the host's copy of a list.
    pub fn read(self, copy: &[Vec<f64>], record: usize) -> f64 {
        match self {
            Self::Constant(value) => value,
            Self::Stored(component) => copy[component][record],
        }
    }
}

pub(super) fn load_each(columns: &[Column], table: Field) -> Vec<Value> {
    columns.iter().map(|column| column.load(table)).collect()
}

/// Stores what one kernel leaves for another. Constants and repeats take no room.
pub(super) struct Handover {
    record: Field,
    stored: Vec<Value>,
}

impl Handover {
    pub fn new(record: Field) -> Self {
        Self { record, stored: Vec::new() }
    }

    /// The columns that it has stored.
    pub fn count(&self) -> usize {
        self.stored.len()
    }

    pub fn put_each(&mut self, values: &[Value]) -> Vec<Column> {
        values.iter().map(|&value| self.put(value)).collect()
    }

    pub fn put(&mut self, value: Value) -> Column {
        if let Some(constant) = value.known() {
            return Column::Constant(constant);
        }
        Column::Stored(self.stored.iter().position(|&earlier| earlier == value).unwrap_or_else(|| {
            self.record.store(self.stored.len(), value);
            self.stored.push(value);
            self.stored.len() - 1
        }))
    }
}

/// A table being built, with one row for each of some items.
pub(super) struct Columns<'a, T> {
    items: &'a [T],
    stored: Vec<Vec<f64>>,
}

impl<'a, T: Sync> Columns<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        Self { items, stored: Vec::new() }
    }

    pub fn items(&self) -> &'a [T] {
        self.items
    }

    pub fn add(&mut self, value: impl Fn(&T) -> f64 + Sync) -> Column {
        self.add_values(self.items.par_iter().with_min_len(GRAIN).map(&value).collect())
    }

    /// One for each item.
    pub fn add_values(&mut self, values: Vec<f64>) -> Column {
        self.stored.push(values);
        Column::Stored(self.stored.len() - 1)
    }

    pub fn add_each(&mut self, count: usize, value: impl Fn(&T, usize) -> f64 + Sync) -> Vec<Column> {
        (0..count).map(|index| self.add(|item| value(item, index))).collect()
    }

    /// Several columns that are worked out together.
    pub fn add_rows(&mut self, count: usize, fill: impl Fn(&T, &mut [f64]) + Sync) -> Vec<Column> {
        let mut columns = vec![vec![0.0; self.items.len()]; count];
        let mut blocks: Vec<Vec<&mut [f64]>> = self.items.chunks(GRAIN).map(|_| Vec::new()).collect();
        for column in &mut columns {
            blocks.iter_mut().zip(column.chunks_mut(GRAIN)).for_each(|(block, part)| block.push(part));
        }
        blocks.into_par_iter().zip(self.items.par_chunks(GRAIN)).for_each(|(mut block, items)| {
            let mut row = vec![0.0; count];
            for (place, item) in items.iter().enumerate() {
                fill(item, &mut row);
                block.iter_mut().zip(&row).for_each(|(column, &value)| column[place] = value);
            }
        });
        self.stored.extend(columns);
        (self.stored.len() - count..self.stored.len()).map(Column::Stored).collect()
    }

    pub fn add_vectors(&mut self, dims: usize, vector: impl Fn(&T) -> Vector + Sync) -> Vec<Column> {
        self.add_rows(dims, |item, row| row.copy_from_slice(&vector(item)[..dims]))
    }

    pub fn into_list(self, name: &'static str, device: &mut Device) -> Result<Buffer> {
        device.list(name, self.items.len(), self.stored)
    }

    /// Into a list that the same columns of as many items made.
    pub fn overwrite(self, list: Buffer, device: &mut Device) -> Result<()> {
        device.restore(list, 0, &self.stored)
    }

    /// The items are the cells of a layout, halo included, x fastest.
    pub fn into_table(self, name: &'static str, mut layout: Layout, device: &mut Device) -> Result<Buffer> {
        layout.components = self.stored.len();
        let (stored, region) = (&self.stored, layout.stored());
        device.table(name, layout, |cell| stored.iter().map(move |column| column[region.position(cell)]))
    }
}
