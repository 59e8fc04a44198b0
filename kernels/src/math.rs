//! Elementary functions and small vector helpers, built from [`Real`]'s primitives so that all backends agree.

use std::f64::consts::{LOG2_E, SQRT_2};

use crate::{Binary, Real, Unary};

/// ln 2 in two parts; the first times any exponent is exact.
const LN_2_HIGH: f64 = 0.6931471803691238;
const LN_2_LOW: f64 = 1.9082149292705877e-10;
const TWO_TO_52: f64 = (1u64 << 52) as f64;
const EXPONENT_BIAS: f64 = 1023.0;

/// A floor for divisors and logarithms that is negligible beside any physical value, yet safe to invert.
pub const TINY: f64 = 1e-200;

/// `c[0] + c[1]·x + c[2]·x² + …`
pub fn polynomial<R: Real>(x: R, coefficients: &[impl Into<R> + Copy]) -> R {
    coefficients.iter().rev().fold(R::from(0.0), |sum, &c| sum * x + c.into())
}

/// `Σ a_i·b_i`
pub fn dot<R: Real>(a: &[R], b: &[impl Into<R> + Copy]) -> R {
    a.iter().zip(b).map(|(&a, &b)| a * b.into()).sum()
}

pub fn sum<R: Real>(terms: &[R]) -> R {
    terms.iter().copied().sum()
}

pub fn scaled<R: Real>(values: &[R], factor: R) -> Vec<R> {
    values.iter().map(|&value| value * factor).collect()
}

/// `f(a_i, b_i)` for each `i`.
pub fn zip_with<A: Copy, B: Copy, C>(a: &[A], b: &[B], f: impl Fn(A, B) -> C) -> Vec<C> {
    a.iter().zip(b).map(|(&a, &b)| f(a, b)).collect()
}

/// `a × b` in three parts. A vector of two lies in the x-y plane.
pub fn cross<R: Real>(a: &[R], b: &[R]) -> Vec<R> {
    let part = |vector: &[R], axis: usize| vector.get(axis % 3).copied().unwrap_or(0.0.into());
    (0..3).map(|axis| part(a, axis + 1) * part(b, axis + 2) - part(a, axis + 2) * part(b, axis + 1)).collect()
}

pub fn mean<R: Real>(a: R, b: R) -> R {
    (a + b) * 0.5
}

/// The nearest whole number, for magnitudes below 2⁵¹.
pub fn round<R: Real>(x: R) -> R {
    (x + 1.5 * TWO_TO_52) - 1.5 * TWO_TO_52
}

/// The power of two that brings a positive normal `x` into [2, 4). Scaling by it is exact.
pub fn normaliser<R: Real>(x: R) -> R {
    let exponent_field = R::from(f64::INFINITY);
    R::binary(Binary::Xor, R::binary(Binary::And, x, exponent_field), exponent_field)
}

/// eˣ to about one unit in the last place. The argument is clamped to ±700.
pub fn exp<R: Real>(x: R) -> R {
    // Chebyshev fit of (eʳ − 1 − r)/r² on |r| ≤ ln(2)/2; it adds an error of 1e-17.
    const TAIL: [f64; 10] = [
        0.5000000000000001,
        0.16666666666666669,
        0.04166666666662413,
        0.008333333333330062,
        0.0013888888917213717,
        0.00019841269863053618,
        2.4801521295954376e-05,
        2.7557268459997064e-06,
        2.7620088445409746e-07,
        2.510038549551032e-08,
    ];
    // Adding this rounds to an integer and leaves the biased exponent in the lowest bits.
    const ROUNDER: f64 = 1.5 * TWO_TO_52 + EXPONENT_BIAS;
    let x = x.clamp(-700.0, 700.0);
    let rounded = x.mul_add(LOG2_E.into(), ROUNDER.into());
    let n = rounded - ROUNDER;
    let r = n.mul_add((-LN_2_LOW).into(), n.mul_add((-LN_2_HIGH).into(), x));
    ((polynomial(r, &TAIL) * r + 1.0) * r + 1.0) * R::unary(Unary::ToExponent, rounded)
}

/// ln x to about two units in the last place, for positive normal `x`.
pub fn ln<R: Real>(x: R) -> R {
    // Chebyshev fit of (2·artanh(s)/s − 2)/s² as a polynomial in s², for |s| ≤ (√2 − 1)/(√2 + 1).
    const TAIL: [f64; 7] = [
        0.666666666666667,
        0.39999999999899444,
        0.2857142862600327,
        0.22222211130259878,
        0.18182889455674947,
        0.15331710618210773,
        0.14616585424888623,
    ];
    let centred = x * SQRT_2;
    let n =
        R::binary(Binary::Or, R::unary(Unary::FromExponent, centred), TWO_TO_52.into()) - (TWO_TO_52 + EXPONENT_BIAS);
    let twice_mantissa = x * normaliser(centred);
    let s = (twice_mantissa - 2.0) / (twice_mantissa + 2.0);
    n * LN_2_HIGH + (n * LN_2_LOW + s * (polynomial(s * s, &TAIL) * (s * s) + 2.0))
}

/// xᵖ for `x ≥ 0`. Small whole powers are products, and hold for negative `x` too.
pub fn power<R: Real>(x: R, p: f64) -> R {
    if p.fract() == 0.0 && (0.0..=8.0).contains(&p) {
        (0..p as usize).fold(R::from(1.0), |product, _| product * x)
    } else {
        exp(ln(x.max(TINY)) * p)
    }
}

/// `1/x` for each value, with one division for every three. The product of any three must stay in range.
pub fn reciprocals<R: Real>(values: &[R]) -> Vec<R> {
    let inverted = |group: &[R]| match *group {
        [a, b, c] => {
            let all = (a * b * c).recip();
            vec![all * c * b, all * c * a, all * (a * b)]
        }
        [a, b] => scaled(&[b, a], (a * b).recip()),
        _ => vec![group[0].recip()],
    };
    values.chunks(3).flat_map(inverted).collect()
}

/// For each value, the product of all the others.
pub fn products_of_others<R: Real>(values: &[R]) -> Vec<R> {
    let others = |skipped: usize| values.iter().enumerate().filter(move |(i, _)| *i != skipped);
    (0..values.len()).map(|i| others(i).fold(R::from(1.0), |product, (_, &value)| product * value)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 20_000, ..Default::default() })]

        #[test]
        fn exp_matches_the_standard_library(x in -700.0..700.0f64) {
            prop_assert!((super::exp(x) / x.exp() - 1.0).abs() < 4.5e-16);
        }

        #[test]
        fn ln_matches_the_standard_library(exponent in -690.0..690.0f64, near_one in 0.5..2.0f64) {
            for x in [exponent.exp(), near_one] {
                prop_assert!((super::ln(x) - x.ln()).abs() <= 4.5e-16 * x.ln().abs());
            }
        }
    }
}
