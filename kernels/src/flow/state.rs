//! The variables of one point. Arrays store them in the order of the fields.

use crate::Real;
use crate::math::{dot, sum, zip_with};

/// What is reconstructed.
#[derive(Clone, Debug, PartialEq)]
pub struct Primitive<R> {
    /// Each fluid's α·ρ, or a reacting gas's one density.
    pub densities: Vec<R>,
    pub velocity: Vec<R>,
    pub pressure: R,
    /// The fluids' volume fractions (none for a pure fluid), or a reacting gas's mass fractions.
    pub fractions: Vec<R>,
}

/// What is advanced in time, per volume. Fluxes and rates have the same shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Conserved<R> {
    /// Each fluid's α·ρ, or each species' ρ·Y.
    pub masses: Vec<R>,
    pub momentum: Vec<R>,
    pub energy: R,
    pub volume_fractions: Vec<R>,
}

impl<R: Real> Conserved<R> {
    pub fn internal_energy(&self) -> R {
        self.energy - dot(&self.momentum, &self.momentum) / sum(&self.masses) * 0.5
    }
}

macro_rules! flat_views {
    ($state:ident: $first:ident, $vector:ident, $scalar:ident, $last:ident) => {
        impl<R: Real> $state<R> {
            /// Cuts a flat list that starts with `leading` densities and `dims` vector components.
            pub fn from_flat(values: &[R], leading: usize, dims: usize) -> Self {
                Self {
                    $first: values[..leading].to_vec(),
                    $vector: values[leading..leading + dims].to_vec(),
                    $scalar: values[leading + dims],
                    $last: values[leading + dims + 1..].to_vec(),
                }
            }

            pub fn flat(&self) -> Vec<R> {
                [&self.$first[..], &self.$vector, &[self.$scalar], &self.$last].concat()
            }

            /// A state of the same shape, holding `values`.
            pub fn with(&self, values: &[R]) -> Self {
                Self::from_flat(values, self.$first.len(), self.$vector.len())
            }

            pub fn map(&self, f: impl FnMut(R) -> R) -> Self {
                self.with(&self.flat().into_iter().map(f).collect::<Vec<R>>())
            }

            pub fn zip(&self, other: &Self, f: impl Fn(R, R) -> R) -> Self {
                self.with(&zip_with(&self.flat(), &other.flat(), f))
            }
        }
    };
}

flat_views!(Primitive: densities, velocity, pressure, fractions);
flat_views!(Conserved: masses, momentum, energy, volume_fractions);
