//! One rank's part of the grid.

use crate::backend::{Cell, Region};
use crate::geometry::Grid;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    /// Its cells, in global indices.
    pub region: Region,
    whole: [usize; 3],
}

impl Block {
    pub fn whole(grid: &Grid) -> Self {
        Self { region: grid.region(), whole: grid.cells() }
    }

    /// Its cells, in its own indices.
    pub fn interior(&self) -> Region {
        Region::whole(self.region.extent)
    }

    pub fn global(&self, local: Cell) -> Cell {
        std::array::from_fn(|axis| local[axis] + self.region.start[axis])
    }

    pub fn local(&self, global: Cell) -> Cell {
        std::array::from_fn(|axis| global[axis] - self.region.start[axis])
    }

    /// Whether it reaches the domain's low (`side` 0) or high side.
    pub fn touches(&self, axis: usize, side: usize) -> bool {
        if side == 0 { self.region.start[axis] == 0 } else { self.region.span(axis).end == self.whole[axis] as i64 }
    }
}
