//! The number trait that all physics is written over.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

/// Width of a double's stored mantissa, by which the shift operations move its bits.
const MANTISSA_BITS: u32 = 52;

/// Primitive operations on one value. [`Unary::apply`] defines what every backend must compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    /// Shifts the lowest bits into the exponent field.
    ToExponent,
    /// Shifts the sign and exponent fields into the lowest bits.
    FromExponent,
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, a: f64) -> f64 {
        match self {
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::ToExponent => f64::from_bits(a.to_bits() << MANTISSA_BITS),
            Self::FromExponent => f64::from_bits(a.to_bits() >> MANTISSA_BITS),
        }
    }
}

/// Primitive operations on two values. [`Binary::apply`] defines what every backend must compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// `a < b ? a : b`, so a NaN in `b` survives.
    Min,
    /// `a > b ? a : b`, so a NaN in `b` survives.
    Max,
    And,
    Or,
    Xor,
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Min if a < b => a,
            Self::Max if a > b => a,
            Self::Min | Self::Max => b,
            Self::And => f64::from_bits(a.to_bits() & b.to_bits()),
            Self::Or => f64::from_bits(a.to_bits() | b.to_bits()),
            Self::Xor => f64::from_bits(a.to_bits() ^ b.to_bits()),
        }
    }
}

/// The comparison `low < high` or `low <= high`. It is false when either side is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test<T> {
    pub low: T,
    pub high: T,
    pub or_equal: bool,
}

impl<T> Test<T> {
    pub fn map<U>(self, mut f: impl FnMut(T) -> U) -> Test<U> {
        Test { low: f(self.low), high: f(self.high), or_equal: self.or_equal }
    }
}

impl Test<f64> {
    #[inline(always)]
    pub fn holds(self) -> bool {
        if self.or_equal { self.low <= self.high } else { self.low < self.high }
    }
}

impl<R: Real> Test<R> {
    /// `yes` where the test holds, otherwise `no`. Both are evaluated; a NaN in the other one does no harm.
    pub fn select(self, yes: impl Into<R>, no: impl Into<R>) -> R {
        R::select(self, yes.into(), no.into())
    }

    /// [`Test::select`], entry by entry.
    pub fn select_each(self, yes: &[R], no: &[R]) -> Vec<R> {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(yes, no)).collect()
    }

    pub fn and(self, other: Self) -> Self {
        self.select(other.select(1.0, 0.0), 0.0).above(0.0)
    }
}

/// A double-precision number, or a stand-in that records what is done to it.
///
/// Data-dependent choices go through [`Test::select`], [`Real::when`] and [`Real::iterate`]. Divisors must be
/// finite and non-zero wherever the quotient is used: a GPU's fast division gives NaN, not infinity, for zero.
pub trait Real:
    Copy
    + From<f64>
    + Sum
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    fn unary(op: Unary, a: Self) -> Self;

    fn binary(op: Binary, a: Self, b: Self) -> Self;

    /// `self * b + c`, rounded once.
    fn mul_add(self, b: Self, c: Self) -> Self;

    fn select(test: Test<Self>, yes: Self, no: Self) -> Self;

    /// `body()` where the test holds, otherwise `otherwise`. The body costs nothing where no lane needs it.
    fn when(test: Test<Self>, otherwise: &[Self], body: impl FnOnce() -> Vec<Self>) -> Vec<Self>;

    /// Replaces `state` by `step(state)` until the test that `step` returns fails, or `most` times.
    /// Lanes that have finished are frozen, so a result never depends on its neighbours.
    fn iterate(most: usize, state: &[Self], step: impl Fn(&[Self]) -> (Vec<Self>, Test<Self>)) -> Vec<Self>;

    fn abs(self) -> Self {
        Self::unary(Unary::Abs, self)
    }

    fn sqrt(self) -> Self {
        Self::unary(Unary::Sqrt, self)
    }

    fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    fn square(self) -> Self {
        self * self
    }

    /// The smaller value. A NaN in `self` survives.
    fn min(self, other: impl Into<Self>) -> Self {
        Self::binary(Binary::Min, other.into(), self)
    }

    /// The larger value. A NaN in `self` survives.
    fn max(self, other: impl Into<Self>) -> Self {
        Self::binary(Binary::Max, other.into(), self)
    }

    fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.max(low).min(high)
    }

    fn below(self, other: impl Into<Self>) -> Test<Self> {
        Test { low: self, high: other.into(), or_equal: false }
    }

    fn above(self, other: impl Into<Self>) -> Test<Self> {
        other.into().below(self)
    }

    fn at_most(self, other: impl Into<Self>) -> Test<Self> {
        Test { low: self, high: other.into(), or_equal: true }
    }

    fn at_least(self, other: impl Into<Self>) -> Test<Self> {
        other.into().at_most(self)
    }
}

impl Real for f64 {
    fn unary(op: Unary, a: f64) -> f64 {
        op.apply(a)
    }

    fn binary(op: Binary, a: f64, b: f64) -> f64 {
        op.apply(a, b)
    }

    fn mul_add(self, b: f64, c: f64) -> f64 {
        f64::mul_add(self, b, c)
    }

    fn select(test: Test<f64>, yes: f64, no: f64) -> f64 {
        if test.holds() { yes } else { no }
    }

    fn when(test: Test<f64>, otherwise: &[f64], body: impl FnOnce() -> Vec<f64>) -> Vec<f64> {
        if test.holds() { body() } else { otherwise.to_vec() }
    }

    fn iterate(most: usize, state: &[f64], step: impl Fn(&[f64]) -> (Vec<f64>, Test<f64>)) -> Vec<f64> {
        let mut state = state.to_vec();
        for _ in 0..most {
            let (next, again) = step(&state);
            state = next;
            if !again.holds() {
                break;
            }
        }
        state
    }
}
