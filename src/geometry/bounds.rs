//! Boxes along the axes.

use super::{Vector, between, norm};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: Vector,
    pub high: Vector,
}

impl Bounds {
    pub const EMPTY: Self = Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3] };

    pub fn of(points: impl IntoIterator<Item = Vector>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.joined(Self { low: point, high: point }))
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| self.low[axis].min(other.low[axis])),
            high: std::array::from_fn(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    pub fn size(&self) -> Vector {
        between(self.low, self.high)
    }

    pub fn centre(&self) -> Vector {
        std::array::from_fn(|axis| 0.5 * (self.low[axis] + self.high[axis]))
    }

    /// The radius of a ball about the origin that holds the box.
    pub fn reach(&self) -> f64 {
        norm(std::array::from_fn(|axis| self.low[axis].abs().max(self.high[axis].abs())))
    }
}
