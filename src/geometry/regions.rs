//! Labels the regions of fluid within one block. The work follows the number of rows and cut cells.

use std::ops::Range;

use super::Grid;
use super::cut::CutCells;
use super::sets::Sets;
use crate::backend::{Cell, Region};

/// The domain's volume. Volumes are whole numbers, so their sums do not depend on how the grid is shared out.
pub(super) const WHOLE_VOLUME: f64 = (1u64 << 60) as f64;

/// One cut cell, or the fluid cells between two along x.
struct Run {
    span: Range<i64>,
    label: usize,
}

pub(super) struct Regions {
    /// The first cell of each row.
    rows: Region,
    /// Where each row's runs begin, and then where the last one's end.
    starts: Vec<usize>,
    runs: Vec<Run>,
    /// The fluid's volume in each region.
    pub volumes: Vec<i64>,
}

/// Of the whole cells in a span of a row.
fn volume(grid: &Grid, row: Cell, span: &Range<i64>) -> i64 {
    let [x, y, z] = &grid.axes;
    let ring = if grid.axisymmetric { std::f64::consts::PI * (y.faces[0] + y.faces[y.cells()]) } else { 1.0 };
    let share = grid.face_area(row, 0, 0) / (ring * y.length() * z.length());
    let up_to = |i: i64| (WHOLE_VOLUME * share * ((x.faces[i as usize] - x.faces[0]) / x.length())) as i64;
    up_to(span.end) - up_to(span.start)
}

impl Regions {
    /// `cells` must hold the block.
    pub fn new(grid: &Grid, cells: &CutCells, block: Region) -> Self {
        let rows = block.along(0, block.start[0]..block.start[0] + 1);
        let mut regions = Self { rows, starts: vec![0], runs: Vec::new(), volumes: Vec::new() };
        regions.find_runs(cells, block);
        let mut sets = regions.join_runs(cells);
        for (row, first) in rows.cells().enumerate() {
            for index in regions.starts[row]..regions.starts[row + 1] {
                // A set's root is its first run, which already has its label.
                let root = sets.root(index);
                regions.volumes.extend((root == index).then_some(0));
                let label = if root == index { regions.volumes.len() - 1 } else { regions.runs[root].label };
                let run = &mut regions.runs[index];
                let (whole, solid) =
                    (volume(grid, first, &run.span), 1.0 - cells.fraction([run.span.start, first[1], first[2]]));
                regions.volumes[label] += whole - (whole as f64 * solid) as i64;
                run.label = label;
            }
        }
        regions
    }

    /// Fluid and solid meet only in cut cells, so the cells between two of those are all alike.
    fn find_runs(&mut self, cells: &CutCells, block: Region) {
        let inside = cells.cut_cells().into_iter().filter(|&cell| block.contains(cell));
        let mut cut: Vec<[i64; 3]> = inside.map(|[i, j, k]| [k, j, i]).collect();
        cut.sort_unstable();
        let mut cut = cut.into_iter().peekable();
        for [mut start, j, k] in self.rows.cells() {
            let own = std::iter::from_fn(|| cut.next_if(|cell| cell[..2] == [k, j]));
            for end in own.flat_map(|[.., i]| [i, i + 1]).chain([block.span(0).end]) {
                if start < end && !cells.is_solid([start, j, k]) {
                    self.runs.push(Run { span: start..end, label: 0 });
                }
                start = end;
            }
            self.starts.push(self.runs.len());
        }
    }

    /// The runs in the row of a cell.
    fn row(&self, [_, j, k]: Cell) -> Range<usize> {
        let first = [self.rows.start[0], j, k];
        if !self.rows.contains(first) {
            return 0..0;
        }
        self.starts[self.rows.position(first)]..self.starts[self.rows.position(first) + 1]
    }

    fn join_runs(&self, cells: &CutCells) -> Sets {
        let mut sets = Sets::new(self.runs.len());
        for first @ [_, j, k] in self.rows.cells() {
            for next in self.row(first).skip(1) {
                let i = self.runs[next].span.start;
                if self.runs[next - 1].span.end == i && cells.aperture([i, j, k], 0, 0) > 0.0 {
                    sets.join(next - 1, next);
                }
            }
            for axis in [1, 2] {
                let (mut own, mut above) = (self.row(first), self.row(super::neighbour(first, axis, 1)));
                while !own.is_empty() && !above.is_empty() {
                    let [a, b] = [own.start, above.start].map(|index| &self.runs[index].span);
                    let i = a.start.max(b.start);
                    if i < a.end.min(b.end) && cells.aperture([i, j, k], axis, 1) > 0.0 {
                        sets.join(own.start, above.start);
                    }
                    if a.end < b.end {
                        own.next()
                    } else {
                        above.next()
                    };
                }
            }
        }
        sets
    }

    /// The region of a cell of the block that is not solid.
    pub fn label(&self, cell: Cell) -> usize {
        let runs = &self.runs[self.row(cell)];
        runs[runs.partition_point(|run| run.span.end <= cell[0])].label
    }
}
