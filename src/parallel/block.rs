//! One rank's part of the grid.

use crate::backend::{Cell, Region};
use crate::geometry::Grid;

/// Cutting across x shortens the rows that SIMD lanes and warps run along, so it counts as this much more surface.
const COST_OF_CUTTING_ROWS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Block {
    /// Its cells, in global indices.
    pub region: Region,
    whole: [usize; 3],
    /// Its place among the blocks, which are numbered by rank with x fastest.
    place: Cell,
    blocks: Region,
}

impl Block {
    /// One block for each rank, with the least surface between them. Blocks stay eight cells thick if they can.
    pub fn split(grid: &Grid, ranks: usize) -> Vec<Self> {
        let whole = grid.cells();
        let divisors = |count: usize| (1..=count).filter(move |&divisor| count.is_multiple_of(divisor));
        let choices = divisors(ranks).flat_map(|x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]));
        let cost = |cuts: &[usize; 3]| {
            let thinnest = (0..3).filter(|&axis| cuts[axis] > 1).map(|axis| whole[axis] / cuts[axis]).min();
            let weight = |axis: usize| if axis == 0 { COST_OF_CUTTING_ROWS } else { 1 };
            let surface = (0..3).map(|axis| (cuts[axis] - 1) * weight(axis) * (grid.region().count() / whole[axis]));
            // The sweep along z is taken apart at the halo, which costs less in blocks that are long that way.
            (8usize.saturating_sub(thinnest.unwrap_or(8)), surface.sum::<usize>(), cuts[2])
        };
        let blocks = Region::whole(choices.min_by_key(cost).expect("there is a rank"));
        let edge = |axis: usize, place: i64| (whole[axis] * place as usize / blocks.extent[axis]) as i64;
        let region = |place: Cell| {
            let cut = |region: Region, a: usize| region.along(a, edge(a, place[a])..edge(a, place[a] + 1));
            (0..3).fold(grid.region(), cut)
        };
        blocks.cells().map(|place| Self { region: region(place), whole, place, blocks }).collect()
    }

    /// The fewest cells that any block has along an axis.
    pub fn thinnest(&self, axis: usize) -> usize {
        self.whole[axis] / self.blocks.extent[axis]
    }

    /// Whether there are several blocks along an axis.
    pub fn is_cut(&self, axis: usize) -> bool {
        self.blocks.extent[axis] > 1
    }

    /// The rank whose cells fill the halo on a side, unless this block fills it itself.
    pub fn neighbour(&self, grid: &Grid, axis: usize, side: usize) -> Option<usize> {
        let mut place = self.place;
        place[axis] = (place[axis] + 2 * side as i64 - 1).rem_euclid(self.blocks.extent[axis] as i64);
        let exists = self.is_cut(axis) && (!self.touches(axis, side) || grid.axes[axis].is_periodic());
        exists.then(|| self.blocks.position(place))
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
