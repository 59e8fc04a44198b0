//! Tables that set-up fills for kernels to read: per cell along an axis, or per record of a list.

use fluxwall_kernels::trace::{Field, Value};

use crate::Result;
use crate::backend::{Buffer, Device, Layout};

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
}

pub(super) fn load_each(columns: &[Column], table: Field) -> Vec<Value> {
    columns.iter().map(|column| column.load(table)).collect()
}

/// A table being built, with one row for each of some items.
pub(super) struct Columns<'a, T> {
    items: &'a [T],
    stored: Vec<Vec<f64>>,
}

impl<'a, T> Columns<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        Self { items, stored: Vec::new() }
    }

    pub fn items(&self) -> &'a [T] {
        self.items
    }

    pub fn add(&mut self, value: impl Fn(&T) -> f64) -> Column {
        self.stored.push(self.items.iter().map(value).collect());
        Column::Stored(self.stored.len() - 1)
    }

    pub fn add_each(&mut self, count: usize, value: impl Fn(&T, usize) -> f64) -> Vec<Column> {
        (0..count).map(|index| self.add(|item| value(item, index))).collect()
    }

    pub fn into_list(self, name: &'static str, device: &mut Device) -> Result<Buffer> {
        let layout = Layout::list(self.items.len(), 0);
        self.into_table(name, layout, device)
    }

    /// The items are the cells of a layout, halo included, x fastest.
    pub fn into_table(self, name: &'static str, mut layout: Layout, device: &mut Device) -> Result<Buffer> {
        layout.components = self.stored.len();
        let (stored, region) = (&self.stored, layout.stored());
        device.table(name, layout, |cell| stored.iter().map(move |column| column[region.position(cell)]))
    }
}
