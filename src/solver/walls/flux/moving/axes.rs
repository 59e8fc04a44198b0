//! What the moving wall's kernels know of the grid: a table along each axis, which reaches past the block's halo.

use fluxwall_kernels::trace::{Field, Value};

use crate::Result;
use crate::backend::{Binder, Device, Layout};
use crate::case::Case;
use crate::geometry::Axis;
use crate::geometry::cut::fold;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns};
use crate::solver::fields::Fields;

/// Cells along each side of a tile, for which the host lists the bodies nearby.
pub(super) const TILE: usize = 8;

/// An axis's part in the index of a cell within some array, and the step to the next cell.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub part: Column,
    pub stride: Column,
}

pub(super) struct AxisRows {
    pub buffer: crate::backend::Buffer,
    /// Where the cell's lower corner and its centre lie, brought into the domain; and the wider cell at that corner.
    pub corner: Column,
    pub centre: Column,
    pub corner_width: Column,
    /// The centre as it is, which on an axisymmetric grid is the radius.
    pub radius: Column,
    pub width: Column,
    /// To the centres below and above.
    pub spacings: [Column; 2],
    /// How many cells outside the block it lies.
    pub depth: Column,
    /// One if the cell below, the cell itself and the cell above lie past a side that is not periodic.
    pub beyond: [Column; 3],
    /// Its part in the cell's global position, in its tile's number, and in the number of its row within the tiles.
    pub position: Column,
    pub tile: Column,
    pub slot: Column,
    /// Its index within the block.
    pub row: Column,
    pub wide: Address,
    pub primitive: Address,
    pub accumulator: Address,
    pub marker: Address,
    pub transport: Option<Address>,
}

/// The layout of the arrays that reach past the halo, and its tiles.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub layout: Layout,
    pub dims: usize,
}

impl Tiling {
    /// A cell's marker depends on corners three further on. A row of a tile may overrun the stored row, into cells
    /// that must never be listed.
    pub fn new(case: &Case, block: &Block, fields: &Fields) -> Self {
        let mut halo = case.grid.layers(fields.halo() + 3);
        halo[0] = halo[0].max(super::LISTED + TILE);
        Self { layout: Layout::field(block.region.extent, halo, 1), dims: case.grid.dims }
    }

    pub fn counts(&self) -> [usize; 3] {
        self.layout.stored().extent.map(|cells| cells.div_ceil(TILE))
    }

    /// The rows along x within a tile.
    pub fn rows(&self) -> usize {
        TILE.pow(self.dims as u32 - 1)
    }

    /// The rows of all tiles.
    pub fn slots(&self) -> usize {
        self.counts().iter().product::<usize>() * self.rows()
    }
}

fn corner(axis: &Axis, i: i64) -> f64 {
    let (source, is_mirrored) = fold(axis, i);
    axis.faces[source as usize + usize::from(is_mirrored)]
}

impl AxisRows {
    pub fn new(
        case: &Case,
        block: &Block,
        fields: &Fields,
        tiling: Tiling,
        a: usize,
        device: &mut Device,
    ) -> Result<Self> {
        let (axis, layout, first) = (&case.grid.axes[a], tiling.layout.only(a), block.region.start[a]);
        let (cells, span) = (Vec::from_iter(layout.stored().span(a).map(|i| i + first)), block.region.span(a));
        let mut columns = Columns::new(&cells);
        let mut address = |layout: Layout| {
            let stride = layout.strides()[a] as f64;
            Address {
                part: columns
                    .add(|i| (i - first) as f64 * stride + if a == 0 { layout.index([0; 3]) as f64 } else { 0.0 }),
                stride: if a == 0 { Column::Constant(1.0) } else { columns.add(|_| stride) },
            }
        };
        let markers = fields.markers.expect("there are bodies");
        let [wide, primitive, accumulator, marker] =
            [tiling.layout, fields.primitives[0].layout(), fields.accumulator.layout(), markers.layout()]
                .map(&mut address);
        let transport = fields.transport.map(|buffer| address(buffer.layout()));
        let tile = |i: &i64| (i - cells[0]) as usize / TILE * tiling.counts()[..a].iter().product::<usize>();
        let within = |i: &i64| (i - cells[0]) as usize % TILE * [0, 1, TILE][a];
        let (source, stride) = (|i: i64| fold(axis, i).0, case.grid.cells()[..a].iter().product::<usize>() as f64);
        Ok(Self {
            corner: columns.add(|&i| corner(axis, i)),
            centre: columns.add(|&i| axis.centre(source(i))),
            corner_width: columns.add(|&i| axis.width(source(i - 1)).max(axis.width(source(i)))),
            radius: columns.add(|&i| axis.centre(i)),
            width: columns.add(|&i| axis.width(i)),
            spacings: [-1, 0].map(|step| columns.add(|&i| axis.spacing(i + step))),
            depth: columns.add(|&i| (span.start - i).max(i + 1 - span.end).max(0) as f64),
            beyond: [-1, 0, 1]
                .map(|step| columns.add(|&i| f64::from(!axis.is_periodic() && source(i + step) != i + step))),
            position: columns.add(|&i| source(i) as f64 * stride),
            tile: columns.add(|i| tile(i) as f64),
            slot: columns.add(|i| (tile(i) * tiling.rows() + within(i)) as f64),
            row: columns.add(|i| (i - first) as f64),
            wide,
            primitive,
            accumulator,
            marker,
            transport,
            buffer: columns.into_table(["wide_x", "wide_y", "wide_z"][a], layout, device)?,
        })
    }
}

/// A cell, through its row of each axis's table.
#[derive(Clone)]
pub(super) struct Spot<'a>(pub Vec<(&'a AxisRows, Field)>);

impl<'a> Spot<'a> {
    /// The kernel's own.
    pub fn here(binder: &mut Binder, axes: &'a [AxisRows]) -> Self {
        Self(axes.iter().map(|axis| (axis, binder.at(axis.buffer))).collect())
    }

    pub fn along(&self, axis: usize, column: impl Fn(&AxisRows) -> Column) -> Value {
        column(self.0[axis].0).load(self.0[axis].1)
    }

    pub fn each(&self, column: impl Fn(&AxisRows) -> Column) -> Vec<Value> {
        (0..self.0.len()).map(|axis| self.along(axis, &column)).collect()
    }

    pub fn sum(&self, column: impl Fn(&AxisRows) -> Column) -> Value {
        self.each(column).into_iter().sum()
    }

    pub fn depth(&self) -> Value {
        self.each(|axis| axis.depth).into_iter().reduce(fluxwall_kernels::Real::max).expect("there is an axis")
    }

    /// Its index in an array, or that of its neighbour on a side (lower x, upper x, lower y, …).
    pub fn index(&self, array: fn(&AxisRows) -> Address, side: Option<usize>) -> Value {
        let step = side.map(|side| self.along(side / 2, |axis| array(axis).stride) * (2.0 * (side % 2) as f64 - 1.0));
        self.sum(|axis| array(axis).part) + step.unwrap_or(0.0.into())
    }
}
