//! Weighted essentially non-oscillatory reconstruction of orders 3, 5 and 7.
//!
//! Division is the costly operation, so each set of weights is put over one denominator, which cancels.

pub mod coefficients;

use coefficients::Weighted;

use crate::Real;
use crate::math::{dot, normaliser, power, products_of_others, scaled, sum, zip_with};

/// How smoothness indicators β turn ideal weights d into nonlinear ones. T = |β_first − β_last|.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weights {
    /// `d/β²` (Jiang & Shu 1996).
    JiangShu,
    /// Jiang and Shu's, mapped toward the ideal ones (Henrick, Aslam & Powers 2005).
    Mapped,
    /// `d·(1 + (T/β)^exponent)` (Borges et al. 2008).
    Z { exponent: f64 },
    /// `d`, or zero where the stencil's share of `(1 + T/β)⁶` is below the cut-off (Fu, Hu & Adams 2016).
    Targeted { cutoff: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weno {
    pub order: usize,
    pub weights: Weights,
    /// Added to each β.
    pub epsilon: f64,
    /// Suresh and Huynh's (1997) monotonicity-preserving bounds.
    pub monotone: bool,
}

impl Weno {
    /// The values at the lower and upper face of the middle one of `order` cell averages.
    pub fn faces<R: Real>(&self, averages: &[R], stencils: &[Weighted<R>]) -> [R; 2] {
        let differences = zip_with(&averages[1..], averages, |high, low| high - low);
        let betas: Vec<R> = stencils.iter().map(|stencil| self.smoothness(stencil, &differences)).collect();
        let factors = self.factors(&betas);
        let [lower, upper] = [0, 1].map(|face| {
            let ideal: Vec<R> = stencils.iter().map(|stencil| stencil.ideal[face]).collect();
            let factors = match self.weights {
                Weights::Mapped => mapped(&factors, dot(&factors, &ideal), stencils.iter().map(|s| s.map_terms[face])),
                _ => factors.clone(),
            };
            let changes: Vec<R> = stencils.iter().map(|s| dot(&differences[s.first..], &s.change[face])).collect();
            averages[self.order / 2] + dot(&factors, &changes) / dot(&factors, &ideal)
        });
        if !self.monotone {
            return [lower, upper];
        }
        let mirrored: Vec<R> = averages.iter().rev().copied().collect();
        [monotone_bound(&mirrored, lower), monotone_bound(averages, upper)]
    }

    fn smoothness<R: Real>(&self, stencil: &Weighted<R>, differences: &[R]) -> R {
        stencil.smoothness.iter().enumerate().fold(R::from(self.epsilon), |beta, (m, row)| {
            let own = &differences[stencil.first + m..];
            let combined = own[1..].iter().zip(&row[1..]).fold(own[0], |sum, (&d, &c)| sum + d * c);
            beta + combined * row[0] * combined
        })
    }

    /// Values proportional to 1/β.
    fn inverses<R: Real>(&self, betas: &[R]) -> Vec<R> {
        if self.epsilon.powi(betas.len() as i32) > 1e-250 {
            return products_of_others(betas);
        }
        let least = betas.iter().fold(betas[0], |least, &beta| least.min(beta));
        betas.iter().map(|&beta| least / beta).collect()
    }

    /// What multiplies each ideal weight, up to a common factor. Both faces share these.
    fn factors<R: Real>(&self, betas: &[R]) -> Vec<R> {
        // High powers of β would leave the range of a double.
        let near_one = |values: &[R]| scaled(values, normaliser(sum(values)));
        let inverses = self.inverses(betas);
        let contrast = (betas[0] - betas[betas.len() - 1]).abs();
        let boosted = zip_with(betas, &inverses, |beta, inverse| (beta + contrast) * inverse);
        match self.weights {
            Weights::JiangShu | Weights::Mapped => near_one(&inverses).into_iter().map(R::square).collect(),
            Weights::Z { exponent: 1.0 } => boosted,
            Weights::Z { exponent } => betas.iter().map(|&beta| power(contrast / beta, exponent) + 1.0).collect(),
            Weights::Targeted { cutoff } => {
                let sixth: Vec<R> = near_one(&boosted).into_iter().map(|g| (g * g * g).square()).collect();
                sixth.iter().map(|g| g.below(sum(&sixth) * cutoff).select(0.0, 1.0)).collect()
            }
        }
    }
}

/// The factors after Henrick's map `ω(d + d² − 3dω + ω²)/(d² + ω(1 − 2d))` of `ω = d·q/S`, `S = Σ d·q`.
///
/// With the terms `k = 1/d + 1` and `c = 1/d − 2`, each q becomes `q(q² + S(kS − 3q))/(S + cq)`.
fn mapped<R: Real>(factors: &[R], total: R, terms: impl Iterator<Item = [R; 2]>) -> Vec<R> {
    let quotient =
        |(&q, [k, c]): (&R, [R; 2])| (total.mul_add(k.mul_add(total, q * -3.0), q * q) * q, c.mul_add(q, total));
    let (numerators, denominators): (Vec<R>, Vec<R>) = factors.iter().zip(terms).map(quotient).unzip();
    zip_with(&numerators, &products_of_others(&denominators), |numerator, others| numerator * others)
}

/// The argument nearer zero if both have one sign, otherwise zero.
pub fn minmod<R: Real>(a: R, b: R) -> R {
    a.min(b).max(a.max(b).min(0.0))
}

/// Bounds the upper face value of the middle one of five averages.
fn monotone_bound<R: Real>(v: &[R], value: R) -> R {
    let curvature = |i: usize| v[i + 1] + v[i - 1] - v[i] * 2.0;
    let limited = |a: R, b: R| minmod(minmod(a * 4.0 - b, b * 4.0 - a), minmod(a, b));
    let upper_limit = v[2] + (v[2] - v[1]) * 2.0;
    let median = (v[2] + v[3] - limited(curvature(2), curvature(3))) * 0.5;
    let large_curvature = v[2] + (v[2] - v[1]) * 0.5 + limited(curvature(2), curvature(1)) * (4.0 / 3.0);
    let low = v[2].min(v[3]).min(median).max(v[2].min(upper_limit).min(large_curvature));
    let high = v[2].max(v[3]).max(median).min(v[2].max(upper_limit).max(large_curvature));
    value.clamp(low, high)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The mapped scheme as Henrick et al. write it, for the upper face.
    fn textbook_mapped(v: &[f64], epsilon: f64) -> f64 {
        let beta = |a: f64, b: f64, c: f64, slope: f64| 13.0 / 12.0 * (a - 2.0 * b + c).powi(2) + 0.25 * slope * slope;
        let betas = [
            beta(v[0], v[1], v[2], v[0] - 4.0 * v[1] + 3.0 * v[2]),
            beta(v[1], v[2], v[3], v[3] - v[1]),
            beta(v[2], v[3], v[4], 3.0 * v[2] - 4.0 * v[3] + v[4]),
        ];
        let ideal = [0.1, 0.6, 0.3];
        let plain = zip_with(&ideal, &betas, |d, beta| d / (beta + epsilon).powi(2));
        let weights = zip_with(&ideal, &scaled(&plain, 1.0 / sum(&plain)), |d, w| {
            w * (d + d * d - 3.0 * d * w + w * w) / (d * d + w * (1.0 - 2.0 * d))
        });
        let candidates = [dot(v, &[2.0, -7.0, 11.0]), dot(&v[1..], &[-1.0, 5.0, 2.0]), dot(&v[2..], &[2.0, 5.0, -1.0])];
        dot(&weights, &candidates) / (6.0 * sum(&weights))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn division_free_map_equals_the_textbook_at_any_scale(
            v in prop::collection::vec(-1.0..1.0f64, 5), scale in -12..12, epsilon in -120..-5, flat in 0..5usize,
        ) {
            let (scale, epsilon) = (10f64.powi(scale), 10f64.powi(epsilon));
            let v: Vec<f64> = (0..5).map(|i| if i < flat { 0.0 } else { v[i] * scale }).collect();
            let weno = Weno { order: 5, weights: Weights::Mapped, epsilon, monotone: false };
            let upper = weno.faces(&v, &Weighted::all(&coefficients::stencils(&[1.0; 5], &[1.0; 5])))[1];
            prop_assert!((upper - textbook_mapped(&v, epsilon)).abs() < 1e-13 * scale);
        }
    }
}
