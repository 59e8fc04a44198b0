//! All index arithmetic of arrays.

use std::ops::Range;

/// Values in a cache line, and in the widest SIMD vector.
pub(super) const LINE: usize = 8;
const SHORT_ROW: usize = 4 * LINE;

/// A cell's indices. Those of halo cells are negative, or past the count.
pub type Cell = [i64; 3];

/// A box of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Region {
    pub start: Cell,
    pub extent: [usize; 3],
}

impl Region {
    pub fn whole(extent: [usize; 3]) -> Self {
        Self { start: [0; 3], extent }
    }

    /// The box with `layers` more on both sides of each axis.
    pub fn grown(self, layers: [usize; 3]) -> Self {
        Self {
            start: std::array::from_fn(|axis| self.start[axis] - layers[axis] as i64),
            extent: std::array::from_fn(|axis| self.extent[axis] + 2 * layers[axis]),
        }
    }

    /// The box with another span along one axis.
    pub fn along(mut self, axis: usize, span: Range<i64>) -> Self {
        (self.start[axis], self.extent[axis]) = (span.start, (span.end - span.start).max(0) as usize);
        self
    }

    pub fn span(&self, axis: usize) -> Range<i64> {
        self.start[axis]..self.start[axis] + self.extent[axis] as i64
    }

    pub fn count(&self) -> usize {
        self.extent.iter().product()
    }

    pub fn contains(&self, cell: Cell) -> bool {
        (0..3).all(|axis| self.span(axis).contains(&cell[axis]))
    }

    /// Per axis, how many cells outside the box a cell lies.
    pub fn outside(&self, cell: Cell) -> [i64; 3] {
        std::array::from_fn(|axis| (self.start[axis] - cell[axis]).max(cell[axis] + 1 - self.span(axis).end).max(0))
    }

    /// The cells that both boxes hold.
    pub fn overlap(self, other: Self) -> Self {
        let shared = |a: usize| self.start[a].max(other.start[a])..self.span(a).end.min(other.span(a).end);
        (0..3).fold(self, |region, axis| region.along(axis, shared(axis)))
    }

    /// The cells in the order of MFC's text files.
    pub fn cells_x_slowest(self) -> impl Iterator<Item = Cell> {
        self.span(0).flat_map(move |i| self.span(1).flat_map(move |j| self.span(2).map(move |k| [i, j, k])))
    }

    /// The cells, x fastest.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        self.span(2).flat_map(move |k| self.span(1).flat_map(move |j| self.span(0).map(move |i| [i, j, k])))
    }

    /// A cell's place in [`Region::cells`].
    pub fn position(&self, cell: Cell) -> usize {
        (0..3).rev().fold(0, |position, axis| position * self.extent[axis] + (cell[axis] - self.start[axis]) as usize)
    }

    /// The cell at a place in [`Region::cells`].
    pub fn cell_at(&self, position: usize) -> Cell {
        let [nx, ny, _] = self.extent;
        let steps = [position % nx, position / nx % ny, position / (nx * ny)];
        std::array::from_fn(|axis| self.start[axis] + steps[axis] as i64)
    }
}

/// The shape of an array of doubles.
///
/// Storage runs along x, then over components, then y and z. So all that a stencil reads lies in a few nearby
/// stretches of memory, at offsets that are the same for every cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Per axis the cell count, or `None` if one value serves the whole axis.
    cells: [Option<usize>; 3],
    halo: [usize; 3],
    pub components: usize,
}

impl Layout {
    pub fn field(cells: [usize; 3], halo: [usize; 3], components: usize) -> Self {
        Self { cells: cells.map(Some), halo, components }
    }

    /// Records, one after another along x.
    pub fn list(records: usize, components: usize) -> Self {
        Self { cells: [Some(records), None, None], halo: [0; 3], components }
    }

    /// Values that all points share.
    pub fn scalars(components: usize) -> Self {
        Self { cells: [None; 3], halo: [0; 3], components }
    }

    /// The same layout with one value for a whole axis.
    pub fn without(mut self, axis: usize) -> Self {
        (self.cells[axis], self.halo[axis]) = (None, 0);
        self
    }

    /// The same layout, varying along one axis only.
    pub fn only(self, axis: usize) -> Self {
        self.without((axis + 1) % 3).without((axis + 2) % 3)
    }

    pub fn interior(&self) -> Region {
        Region::whole(self.cells.map(|cells| cells.unwrap_or(1)))
    }

    /// The interior and its halo.
    pub fn stored(&self) -> Region {
        self.interior().grown(self.halo)
    }

    /// The distance between components: an odd number of cache lines, so that rows spread over the cache's sets.
    /// A grid's short rows are packed instead, since padding would take much of the bandwidth.
    pub fn pitch(&self) -> usize {
        match (self.cells[0], self.stored().extent[0]) {
            (None, _) => 1,
            (_, length) if self.halo[0] > 0 && length <= SHORT_ROW => length,
            (_, length) => (length.div_ceil(LINE) | 1) * LINE,
        }
    }

    /// The values of all components in one row along x.
    pub(super) fn row_len(&self) -> usize {
        self.pitch() * self.components
    }

    pub(super) fn row_count(&self) -> usize {
        self.stored().extent[1] * self.stored().extent[2]
    }

    /// Where the first row begins, so that each padded row's interior starts a cache line.
    pub(super) fn lead(&self) -> usize {
        self.halo[0].next_multiple_of(LINE) - self.halo[0]
    }

    pub fn strides(&self) -> [usize; 3] {
        let full = [1, self.row_len(), self.row_len() * self.stored().extent[1]];
        std::array::from_fn(|axis| if self.cells[axis].is_some() { full[axis] } else { 0 })
    }

    /// The place of a cell's first component. Kernels gather and scatter by it.
    pub fn index(&self, cell: Cell) -> usize {
        let strides = self.strides();
        self.lead()
            + (0..3).map(|axis| (cell[axis] + self.halo[axis] as i64) * strides[axis] as i64).sum::<i64>() as usize
    }

    /// Indices below this keep all their components inside the array.
    pub(super) fn index_limit(&self) -> usize {
        self.len() - (self.components.max(1) - 1) * self.pitch()
    }

    /// Values stored, with room for a vector that starts in the last cell.
    pub(super) fn len(&self) -> usize {
        self.lead() + self.row_len() * self.row_count() + LINE
    }

    pub fn bytes(&self) -> usize {
        self.len() * size_of::<f64>()
    }
}
