//! Segments, triangles and tetrahedra, clipped where a linear function is positive.

/// A point of a parent simplex, as the weights of its corners.
pub(super) type Weights = [f64; 4];

/// A linear function on the parent, as its values at the corners.
pub(super) type Level = [f64; 4];

fn value(level: &Level, point: &Weights) -> f64 {
    level.iter().zip(point).map(|(value, weight)| value * weight).sum()
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Simplex {
    corners: [Weights; 4],
    count: usize,
}

impl Simplex {
    /// The one that some of the parent's corners span.
    pub fn spanning(corners: std::ops::Range<usize>) -> Self {
        let unit = |own: usize| std::array::from_fn(|corner| f64::from(corner == corners.start + own));
        Self { corners: std::array::from_fn(unit), count: corners.len() }
    }

    pub fn corners(&self) -> &[Weights] {
        &self.corners[..self.count]
    }

    /// Gives `keep` the pieces on which a function is positive, each with its facet on the zero level if it has one.
    pub fn clip(self, level: &Level, keep: &mut impl FnMut(Self, Option<Self>)) {
        self.split(self.corners.map(|corner| value(level, &corner)), keep);
    }

    /// Halves the simplex at the zero of an edge, until no edge changes sign.
    fn split(self, values: [f64; 4], keep: &mut impl FnMut(Self, Option<Self>)) {
        let Some(above) = (0..self.count).find(|&corner| values[corner] > 0.0) else { return };
        let Some(below) = (0..self.count).find(|&corner| values[corner] < 0.0) else {
            let is_based_on_level = values[..self.count].iter().filter(|&&value| value > 0.0).count() == 1;
            return keep(self, is_based_on_level.then(|| self.without(above)));
        };
        let (rise, [top, bottom]) = (values[above] - values[below], [above, below].map(|end| self.corners[end]));
        let zero = std::array::from_fn(|k| (bottom[k] * values[above] - top[k] * values[below]) / rise);
        for moved in [above, below] {
            let (mut half, mut values) = (self, values);
            (half.corners[moved], values[moved]) = (zero, 0.0);
            half.split(values, keep);
        }
    }

    fn without(mut self, corner: usize) -> Self {
        self.count -= 1;
        self.corners.swap(corner, self.count);
        self
    }
}
