//! Newtonian stress: `τ = μ(G + Gᵀ − ⅔ ∇·u I) + μ_b ∇·u I`.

use super::riemann::Solver;
use super::{Model, Point};
use crate::Real;
use crate::math::{dot, mean, zip_with};

/// Dynamic viscosities, in Pa s.
#[derive(Clone, Copy, Debug)]
pub struct Viscosity<R> {
    pub shear: R,
    pub bulk: R,
}

/// A velocity gradient.
#[derive(Clone, Debug)]
pub struct Gradient<R> {
    /// `rows[j][k]` is ∂u_j/∂x_k.
    pub rows: Vec<Vec<R>>,
    /// The hoop strain rate v/y of axisymmetric flow, otherwise zero.
    pub hoop: R,
}

impl<R: Real> Gradient<R> {
    pub fn from_fn(dims: usize, entry: impl Fn(usize, usize) -> R) -> Self {
        Self { rows: (0..dims).map(|j| (0..dims).map(|k| entry(j, k)).collect()).collect(), hoop: 0.0.into() }
    }

    pub fn zip(&self, other: &Self, f: impl Fn(R, R) -> R) -> Self {
        let planar = Self::from_fn(self.rows.len(), |j, k| f(self.rows[j][k], other.rows[j][k]));
        Self { hoop: f(self.hoop, other.hoop), ..planar }
    }
}

impl<R: Real> Viscosity<R> {
    pub fn mean(self, other: Self) -> Self {
        Self { shear: mean(self.shear, other.shear), bulk: mean(self.bulk, other.bulk) }
    }

    fn isotropic(self, gradient: &Gradient<R>) -> R {
        let divergence = gradient.rows.iter().enumerate().map(|(j, row)| row[j]).sum::<R>() + gradient.hoop;
        (self.bulk - self.shear * (2.0 / 3.0)) * divergence
    }

    /// τ·e_axis
    pub fn traction(self, gradient: &Gradient<R>, axis: usize) -> Vec<R> {
        let rows = &gradient.rows;
        let mut traction: Vec<R> = (0..rows.len()).map(|j| self.shear * (rows[j][axis] + rows[axis][j])).collect();
        traction[axis] += self.isotropic(gradient);
        traction
    }

    /// τ_θθ
    pub fn hoop_stress(self, gradient: &Gradient<R>) -> R {
        self.shear * gradient.hoop * 2.0 + self.isotropic(gradient)
    }
}

/// What viscosity does on a face. The momentum and energy fluxes lose `traction` and `work`.
#[derive(Clone, Debug)]
pub struct FaceStress<R> {
    pub traction: Vec<R>,
    pub work: R,
    pub hoop_stress: R,
}

/// The stress between two face states and their gradients. `velocity` is the Riemann solver's.
///
/// Lax-Friedrichs averages the two sides' stresses; the others form one stress from averaged parts.
pub fn face_stress<R: Real>(
    model: &Model,
    solver: Solver,
    sides: [(&Point<R>, &Gradient<R>); 2],
    velocity: &[R],
    axis: usize,
) -> FaceStress<R> {
    let stress = |viscosity: Viscosity<R>, gradient: &Gradient<R>, velocity: &[R]| {
        let traction = viscosity.traction(gradient, axis);
        FaceStress { work: dot(&traction, velocity), traction, hoop_stress: viscosity.hoop_stress(gradient) }
    };
    let viscosity = sides.map(|(point, _)| {
        let limited = solver != Solver::Hllc;
        model.viscosity(point, if limited { &point.conserved.volume_fractions } else { &point.primitive.fractions })
    });
    if solver != Solver::LaxFriedrichs {
        return stress(viscosity[0].mean(viscosity[1]), &sides[0].1.zip(sides[1].1, mean), velocity);
    }
    let [left, right] = [0, 1].map(|k| stress(viscosity[k], sides[k].1, &sides[k].0.primitive.velocity));
    FaceStress {
        traction: zip_with(&left.traction, &right.traction, mean),
        work: mean(left.work, right.work),
        hoop_stress: mean(left.hoop_stress, right.hoop_stress),
    }
}
