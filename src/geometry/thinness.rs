//! Plates and gaps that a grid may be too coarse for.

use super::cut::CutCells;
use super::{Grid, Shape, SurfaceModel, SurfacePoint, Vector, displaced, dot, norm};
use crate::backend::Region;
use crate::parallel::Ranks;

/// The flux wall holds gas apart across a plate, and resolves a gap, if it is this many cells across.
pub const CELLS_ACROSS: f64 = 2.0;
/// Points at which a model is measured.
const SAMPLES: usize = 1000;

/// The cells in which walls face two ways.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ThinCells {
    /// They hold a plate, a slit or a sharp edge of one body.
    pub folded: usize,
    /// They hold a gap between two bodies.
    pub pinched: usize,
    /// The mean width of those gaps, as twice their volume over their walls' area.
    pub gap: f64,
}

impl ThinCells {
    /// Every rank calls this with its block, and gets the same.
    pub fn new(grid: &Grid, cells: &CutCells, block: Region, ranks: &Ranks) -> Self {
        // Widths are added as whole numbers of this, so that their sum has no order.
        let (unit, mut sums) = (1e-6 * grid.least_width(), [0; 3]);
        let own = cells.cut_cells().into_iter().filter(|&cell| block.contains(cell));
        for (cell, cut) in own.filter_map(|cell| Some((cell, cells.cut(cell)?))) {
            sums[0] += i64::from(cut.is_folded());
            if cut.is_pinched() {
                let area: f64 = cut.patches.iter().map(|patch| patch.area).sum();
                sums[1] += 1;
                sums[2] += ((2.0 * cut.fluid.share * grid.volume(cell) / area).min(grid.size(cell)) / unit) as i64;
            }
        }
        ranks.add(&mut sums);
        let [folded, pinched, widths] = sums;
        Self { folded: folded as usize, pinched: pinched as usize, gap: unit * widths as f64 / pinched.max(1) as f64 }
    }
}

/// How far a ray from the surface goes into the solid (`sign` −1) or the fluid (1), if it then meets a parallel wall.
fn span(model: &SurfaceModel, start: Vector, outward: Vector, sign: f64, most: f64) -> Option<f64> {
    let mut along = 1e-4 * most;
    while along < most {
        let SurfacePoint { distance, normal } = model.surface(displaced(start, sign * along, outward));
        if sign * distance <= 0.0 {
            let length = along - distance.abs();
            // A facet that is buried in another shell starts no span.
            return (dot(normal, outward) < -0.95 && length > 1e-4 * most).then_some(length);
        }
        along += distance.abs().max(1e-2 * most);
    }
    None
}

/// A shape's thinnest plate and narrowest gap, where they are below `most`. This needs no grid, so it also finds a
/// plate that slips between the points at which cells are cut. A model is measured at points spread over its area.
pub fn thinnest(shape: &Shape, most: f64) -> [Option<f64>; 2] {
    let least = |sizes: &[f64]| sizes.iter().copied().filter(|&size| size < most).min_by(f64::total_cmp);
    let plate = match shape {
        Shape::Ball { radius, .. } => least(&[2.0 * radius]),
        Shape::Box { half } => least(&half.map(|half| 2.0 * half)),
        Shape::Ellipse { half } => least(&half.map(|half| 2.0 * half)),
        Shape::Cylinder { radius, half_length } => least(&[2.0 * radius, 2.0 * half_length]),
        Shape::Airfoil { section, half_span } => least(&[section.thickness, 2.0 * half_span]),
        Shape::Voxels(_) => None,
        Shape::Model(model) => {
            let (samples, most) = (model.samples(SAMPLES), most.min(norm(model.bounds.size())));
            let spans = |sign| samples.iter().filter_map(move |&(at, outward)| span(model, at, outward, sign, most));
            return [-1.0, 1.0].map(|sign| least(&Vec::from_iter(spans(sign))));
        }
    };
    [plate, None]
}
