//! A rectilinear grid. Its expressions are MFC's to the bit, since cell centres often tie with the edges of shapes.

use std::f64::consts::{LN_2, TAU};

use fluxwall_kernels::flow::side::Source;

use super::Vector;
use crate::backend::{Cell, Region};

/// Cells keep their width between `from` and `to`, and grow outside.
#[derive(Clone, Copy, Debug)]
pub struct Stretching {
    pub strength: f64,
    pub from: f64,
    pub to: f64,
    pub loops: usize,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub faces: Vec<f64>,
    /// Where initial and boundary patches are sampled. They differ from [`Axis::centre`] in the last bit.
    pub patch_centres: Vec<f64>,
    /// The length by which smoothed patches measure their blend.
    pub least_width: f64,
    pub is_uniform: bool,
    /// How the low and high halo repeat the interior.
    pub sources: [Source; 2],
}

impl Axis {
    pub fn uniform(begin: f64, end: f64, cells: usize) -> Self {
        let width = (end - begin) / cells as f64;
        Self {
            faces: (0..cells).map(|i| begin + width * i as f64).chain([end]).collect(),
            patch_centres: (0..cells).map(|i| begin + 0.5 * width * (2 * i + 1) as f64).collect(),
            least_width: width,
            is_uniform: true,
            sources: [Source::Nearest; 2],
        }
    }

    /// A radius from the axis of symmetry. Its first cell has half the width.
    pub fn radial(end: f64, cells: usize) -> Self {
        let half = end / (2 * cells - 1) as f64;
        Self {
            faces: (0..cells).map(|i| half * (2 * i).saturating_sub(1) as f64).chain([end]).collect(),
            patch_centres: (0..cells).map(|i| if i == 0 { 0.5 * half } else { 2.0 * half * i as f64 }).collect(),
            least_width: half,
            is_uniform: false,
            sources: [Source::Nearest; 2],
        }
    }

    pub fn stretched(self, Stretching { strength: a, from, to, loops }: Stretching) -> Self {
        let length = self.length().abs();
        let (from, to) = (from / length, to / length);
        // Past 20, cosh is an exponential to round-off, and may overflow.
        let log_cosh = |x: f64| if x.abs() < 20.0 { x.cosh().ln() } else { x.abs() - LN_2 };
        let map = |x: f64| {
            x / a * (a + log_cosh(a * (x - from)) + log_cosh(a * (x - to)) - 2.0 * log_cosh(a * (to - from) / 2.0))
        };
        let faces: Vec<f64> =
            self.faces.iter().map(|face| (0..loops).fold(face / length, |x, _| map(x)) * length).collect();
        Self {
            patch_centres: faces.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect(),
            least_width: faces.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min),
            faces,
            is_uniform: false,
            ..self
        }
    }

    pub fn cells(&self) -> usize {
        self.faces.len() - 1
    }

    pub fn length(&self) -> f64 {
        self.faces[self.cells()] - self.faces[0]
    }

    pub fn is_periodic(&self) -> bool {
        self.sources[0] == Source::Wrapped
    }

    pub fn nearest_image(&self, way: f64) -> f64 {
        if self.is_periodic() { way - self.length() * (way / self.length()).round() } else { way }
    }

    /// The interior cell that a cell repeats, or itself.
    #[inline]
    pub fn source(&self, i: i64) -> usize {
        let count = self.cells() as i64;
        if (0..count).contains(&i) {
            return i as usize;
        }
        let source = match self.sources[usize::from(i >= 0)] {
            Source::Wrapped => i.rem_euclid(count),
            Source::Mirrored if i < 0 => -1 - i,
            Source::Mirrored => 2 * count - 1 - i,
            Source::Nearest => i,
        };
        source.clamp(0, count - 1) as usize
    }

    #[inline]
    pub fn width(&self, i: i64) -> f64 {
        let source = self.source(i);
        self.faces[source + 1] - self.faces[source]
    }

    /// The distance from a cell's centre to the next one's. Both ends of a periodic axis get the same bits.
    pub fn spacing(&self, i: i64) -> f64 {
        (self.width(i) + self.width(i + 1)) / 2.0
    }

    pub fn centre(&self, i: i64) -> f64 {
        match usize::try_from(i) {
            Err(_) => self.centre(i + 1) - self.spacing(i),
            Ok(inside) if inside < self.cells() => self.faces[inside] + self.width(i) / 2.0,
            Ok(_) => self.centre(i - 1) + self.spacing(i - 1),
        }
    }

    /// The cell that holds a position. A face belongs to the cell below it.
    pub fn locate(&self, x: f64) -> Option<usize> {
        (self.faces[0]..=self.faces[self.cells()])
            .contains(&x)
            .then(|| self.faces.partition_point(|&face| face < x).max(1) - 1)
    }
}

#[derive(Clone, Debug)]
pub struct Grid {
    /// An unused axis has one cell of unit width, centred on zero.
    pub axes: [Axis; 3],
    pub dims: usize,
    /// The flow is symmetric about the x axis, and y is the radius.
    pub axisymmetric: bool,
}

impl Grid {
    pub fn cells(&self) -> [usize; 3] {
        self.axes.each_ref().map(Axis::cells)
    }

    pub fn region(&self) -> Region {
        Region::whole(self.cells())
    }

    /// Those of the space that it stands for: 3 if it is axisymmetric.
    pub fn space_dims(&self) -> usize {
        self.dims + usize::from(self.axisymmetric)
    }

    /// `layers` on each axis in use.
    pub fn layers(&self, layers: usize) -> [usize; 3] {
        std::array::from_fn(|axis| if axis < self.dims { layers } else { 0 })
    }

    pub fn centre(&self, cell: Cell) -> Vector {
        std::array::from_fn(|axis| self.axes[axis].centre(cell[axis]))
    }

    /// Per unit depth in planar 2D, per unit area in 1D, and of the whole ring if axisymmetric.
    pub fn volume(&self, cell: Cell) -> f64 {
        self.face_area(cell, 0, 0) * self.axes[0].width(cell[0])
    }

    /// Of a cell's lower (`side` 0) or upper face on an axis, in the sense of [`Grid::volume`].
    pub fn face_area(&self, cell: Cell, axis: usize, side: usize) -> f64 {
        let planar: f64 =
            (0..3).filter(|&other| other != axis).map(|other| self.axes[other].width(cell[other])).product();
        let outward = if axis == 1 { side as f64 - 0.5 } else { 0.0 };
        if self.axisymmetric {
            planar * TAU * (self.axes[1].centre(cell[1]) + outward * self.axes[1].width(cell[1]))
        } else {
            planar
        }
    }

    pub fn widths(&self, cell: Cell) -> Vector {
        std::array::from_fn(|axis| self.axes[axis].width(cell[axis]))
    }

    pub fn least_width(&self) -> f64 {
        self.axes[..self.dims].iter().map(|axis| axis.least_width).fold(f64::INFINITY, f64::min)
    }

    /// The side of a square or cube of the cell's size.
    pub fn size(&self, cell: Cell) -> f64 {
        (0..self.dims).map(|axis| self.axes[axis].width(cell[axis])).product::<f64>().powf(1.0 / self.dims as f64)
    }

    /// The shortest way that differs from this one by whole lengths of the periodic axes.
    pub fn nearest_image(&self, way: Vector) -> Vector {
        std::array::from_fn(|axis| self.axes[axis].nearest_image(way[axis]))
    }

    /// Whether a cell is in the domain, or in a periodic image of it.
    pub fn holds(&self, cell: Cell) -> bool {
        self.axes.iter().zip(cell).all(|(axis, i)| axis.is_periodic() || (0..axis.cells() as i64).contains(&i))
    }
}
