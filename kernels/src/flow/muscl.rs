//! Piecewise-linear reconstruction with a slope limiter (van Leer 1979). Cell widths are ignored.

use crate::Real;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limiter {
    Unlimited,
    Minmod,
    MonotonisedCentral,
    VanAlbada,
    VanLeer,
    Superbee,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Muscl {
    pub limiter: Limiter,
    /// A limited slope is zero unless the product of the two differences exceeds this.
    pub dead_band: f64,
}

impl Muscl {
    /// The values at the lower and upper face of the middle one of three cell averages.
    pub fn faces<R: Real>(&self, averages: &[R]) -> [R; 2] {
        let slope = self.slope(averages[2] - averages[1], averages[1] - averages[0]);
        [averages[1] - slope * 0.5, averages[1] + slope * 0.5]
    }

    fn slope<R: Real>(&self, a: R, b: R) -> R {
        let signed = |size: R| a.below(0.0).select(-size, size);
        let (small, large) = (a.abs().min(b.abs()), a.abs().max(b.abs()));
        let limited = match self.limiter {
            Limiter::Unlimited => return (a + b) * 0.5,
            Limiter::Minmod => signed(small),
            Limiter::MonotonisedCentral => signed((small * 2.0).min((a + b).abs() * 0.5)),
            Limiter::VanAlbada => a * b * (a + b) / (a * a + b * b),
            Limiter::VanLeer => a * b * 2.0 / (a + b),
            Limiter::Superbee => signed((small * 2.0).min(large)),
        };
        // Squares of smaller differences would underflow.
        (a * b).above(self.dead_band.max(crate::math::TINY)).select(limited, 0.0)
    }
}
