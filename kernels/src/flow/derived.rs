//! Quantities that people look at, from a velocity gradient.

use super::viscous::Gradient;
use crate::Real;

impl<R: Real> Gradient<R> {
    /// One component of ∇ × u. In 2D only the third exists.
    pub fn vorticity(&self, axis: usize) -> R {
        let [next, last] = [(axis + 1) % 3, (axis + 2) % 3];
        self.rows[last][next] - self.rows[next][last]
    }

    /// `Q = ½(‖Ω‖² − ‖S‖²)`, which is positive in vortices (Hunt, Wray & Moin 1988).
    pub fn q_criterion(&self) -> R {
        let pairs = (0..self.rows.len()).flat_map(|j| (0..self.rows.len()).map(move |k| (j, k)));
        (pairs.map(|(j, k)| self.rows[j][k] * self.rows[k][j]).sum::<R>() + self.hoop.square()) * -0.5
    }
}
