//! Conditions on the sides of the domain, and the states they put in the halo.

use super::Primitive;
use super::characteristic::Characteristic;
use crate::Real;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Periodic,
    Reflective,
    Extrapolated,
    /// As [`Condition::Extrapolated`], and the boundary face's outer state is its inner one.
    RiemannExtrapolated,
    Characteristic(Characteristic),
    SlipWall,
    NoSlipWall,
    /// The adjacent cell's initial state, for all time.
    Fixed,
}

/// The interior cell that a halo cell starts from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// One domain length away.
    Wrapped,
    /// Its mirror image in the side.
    Mirrored,
    /// The cell that touches the side.
    Nearest,
}

impl Condition {
    /// Walls mirror everything, cell widths included: only then are their face states symmetric, and nothing leaks.
    pub fn source(self) -> Source {
        match self {
            Self::Periodic => Source::Wrapped,
            Self::Reflective | Self::SlipWall | Self::NoSlipWall => Source::Mirrored,
            _ => Source::Nearest,
        }
    }

    pub fn is_characteristic(self) -> bool {
        matches!(self, Self::Characteristic(_))
    }

    pub fn is_wall(self) -> bool {
        matches!(self, Self::SlipWall | Self::NoSlipWall)
    }

    /// The halo state, from the state of the [`Source`] cell.
    pub fn halo_state<R: Real>(self, mut state: Primitive<R>, axis: usize, wall_velocity: [f64; 3]) -> Primitive<R> {
        for (component, velocity) in state.velocity.iter_mut().enumerate() {
            if self == Self::NoSlipWall || (component == axis && self.source() == Source::Mirrored) {
                let wall = if self.is_wall() { wall_velocity[component] } else { 0.0 };
                *velocity = -*velocity + 2.0 * wall;
            }
        }
        state
    }
}
