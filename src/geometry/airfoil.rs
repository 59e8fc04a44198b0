//! NACA four-digit airfoils. The leading edge is the origin, the chord lies along x and the span along z.

use std::f64::consts::PI;

use super::{Bounds, SurfaceModel, SurfacePoint, Vector, between, direction, norm};

/// Edges on each side of a smooth outline. They stray from the true curve by about 10⁻⁷ of the chord.
const SMOOTH_EDGES: usize = 1024;
const MOST_TABLE_STEPS: usize = 1 << 20;

/// All but the chord are fractions of the chord.
#[derive(Clone, Copy, Debug)]
pub struct Section {
    pub chord: f64,
    pub thickness: f64,
    pub camber: f64,
    /// Where the camber is greatest.
    pub crest: f64,
}

impl Section {
    /// The upper (`side` 1) or lower (−1) surface at a fraction of the chord. Its trailing edge is closed.
    fn point(self, s: f64, side: f64) -> Vector {
        let Self { chord, thickness, camber, crest } = self;
        if s <= 0.0 || s >= 1.0 {
            return [chord * s, 0.0, 0.0];
        }
        let bend = camber / (if s < crest { crest } else { 1.0 - crest }).powi(2);
        let (height, slope) = (camber - bend * (s - crest).powi(2), 2.0 * bend * (crest - s));
        let half = 5.0 * thickness * (0.2969 * s.sqrt() - s * (0.126 + s * (0.3516 - s * (0.2843 - 0.1015 * s))));
        let rise = side * half / (1.0 + slope * slope).sqrt();
        [chord * (s - rise * slope), chord * (height + rise), 0.0]
    }

    /// MFC's fractions of the chord: twenty to a cell, in equal steps up to the crest and from it.
    fn table_stations(self, cell_width: f64) -> Vec<f64> {
        let steps = |length: f64| ((length / cell_width * 20.0) as usize).clamp(2, MOST_TABLE_STEPS);
        let (fore, aft) = (steps(self.crest * self.chord), steps(self.chord - self.crest * self.chord));
        let nose = (0..fore).map(|i| self.crest * i as f64 / fore as f64).filter(|&s| s < self.crest);
        nose.chain((0..aft).map(|i| self.crest + (1.0 - self.crest) * i as f64 / aft as f64)).chain([1.0]).collect()
    }
}

#[derive(Debug)]
pub struct Airfoil {
    outline: SurfaceModel,
    /// As a length.
    pub thickness: f64,
    /// The upper and lower points from which MFC's ghost-cell wall measures.
    tables: Option<[Vec<Vector>; 2]>,
}

impl Airfoil {
    /// With the width of a cell, it is the polygon that MFC makes for such a grid. Without, it is smooth.
    pub fn new(section: Section, cell_width: Option<f64>) -> Self {
        let crowded_at_ends = (0..=SMOOTH_EDGES).map(|i| 0.5 - 0.5 * libm::cos(PI * i as f64 / SMOOTH_EDGES as f64));
        let stations = cell_width.map_or_else(|| crowded_at_ends.collect(), |width| section.table_stations(width));
        let [upper, lower] = [1.0, -1.0].map(|side| Vec::from_iter(stations.iter().map(|&s| section.point(s, side))));
        let corners: Vec<Vector> = lower[1..].iter().chain(upper.iter().rev().skip(1)).copied().collect();
        let thickness = section.thickness * section.chord;
        Self { thickness, outline: SurfaceModel::polygon(&corners), tables: cell_width.map(|_| [upper, lower]) }
    }

    pub(super) fn bounds(&self) -> Bounds {
        self.outline.bounds
    }

    pub(super) fn contains(&self, [x, y, _]: Vector) -> bool {
        self.outline.contains([x, y, 0.0])
    }

    pub(super) fn distance(&self, [x, y, _]: Vector) -> f64 {
        self.outline.distance([x, y, 0.0])
    }

    pub(super) fn surface(&self, [x, y, _]: Vector) -> SurfacePoint {
        let point = [x, y, 0.0];
        let Some(tables) = self.tables.as_ref().filter(|_| self.contains(point)) else {
            return self.outline.surface(point);
        };
        let offsets = tables[usize::from(y < 0.0)].iter().map(|&entry| between(point, entry));
        let offset = offsets.min_by(|&a, &b| norm(a).total_cmp(&norm(b))).expect("a table has its ends");
        SurfacePoint { distance: -norm(offset), normal: direction(offset) }
    }
}
