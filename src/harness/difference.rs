//! How far results are from a reference. Zeros count like any other value.

use std::collections::BTreeMap;

use serde::Serialize;

use super::golden::Golden;
use super::results::{Line, Results};

/// What a difference is divided by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// The larger of one and the reference value, as in MFC.
    Value,
    /// The same, after rounding to the decimals that MFC prints; lines that it lacks are left out.
    PrintedValue,
    /// The quantity's largest magnitude in the reference, so that trace species count.
    Quantity,
}

/// The worst difference. It is infinite for NaN, a missing line or a wrong length.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Difference {
    pub error: f64,
    pub place: String,
}

impl Difference {
    pub(super) fn total(place: String) -> Self {
        Self { error: f64::INFINITY, place }
    }

    pub(super) fn worse(self, other: Self) -> Self {
        if other.error > self.error { other } else { self }
    }

    /// Between two lists of one length. `scale` takes the reference value, and `name` a position.
    pub(super) fn between(
        found: impl Iterator<Item = f64>,
        expected: &[f64],
        scale: impl Fn(f64) -> f64,
        name: impl Fn(usize) -> String,
    ) -> Self {
        let error = |found: f64, expected: f64| match (found - expected).abs() {
            0.0 => 0.0,
            gap if gap.is_finite() => gap / scale(expected),
            _ => f64::INFINITY,
        };
        let errors = found.zip(expected).enumerate().map(|(index, (found, &e))| (error(found, e), index, found));
        errors.reduce(|worst, next| if next.0 > worst.0 { next } else { worst }).map_or(Self::default(), |worst| {
            let (error, index, found) = worst;
            Self { error, place: format!("{}: found {found:?}, expected {:?}", name(index), expected[index]) }
        })
    }
}

pub(super) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

fn printed(value: f64, decimals: i32) -> f64 {
    let factor = 10f64.powi(decimals);
    if (value * factor).abs() < 2f64.powi(52) { (value * factor).round() / factor } else { value }
}

fn position(name: &str, line: &Line, index: usize) -> String {
    let cell = line.cells.and_then(|cells| cells.cells_x_slowest().nth(index));
    cell.map_or(format!("{name}, value {index}"), |cell| format!("{name}, cell {cell:?}"))
}

pub fn measure(results: &Results, reference: &Golden, scale: Scale) -> Difference {
    if let Some(name) = reference.keys().find(|name| !results.contains_key(*name)) {
        return Difference::total(format!("the run has no line {name}"));
    }
    let mut magnitudes: BTreeMap<&str, f64> = BTreeMap::new();
    for (name, values) in reference {
        let magnitude = magnitudes.entry(&results[name].quantity).or_default();
        *magnitude = magnitude.max(largest(values));
    }
    let of_line = |(name, line): (&String, &Line)| {
        let Some(expected) = reference.get(name) else {
            return Difference::total(format!("the reference has no line {name}"));
        };
        if expected.len() != line.values.len() {
            return Difference::total(format!("{name} has {} values, not {}", line.values.len(), expected.len()));
        }
        let decimals = line.decimals.filter(|_| scale == Scale::PrintedValue);
        let found = line.values.iter().map(|&value| decimals.map_or(value, |decimals| printed(value, decimals)));
        let magnitude = magnitudes[line.quantity.as_str()];
        let divisor = |expected: f64| if scale == Scale::Quantity { magnitude } else { expected.abs().max(1.0) };
        Difference::between(found, expected, divisor, |index| position(name, line, index))
    };
    let compared = results.iter().filter(|(_, line)| scale == Scale::Quantity || line.decimals.is_some());
    compared.map(of_line).fold(Difference::default(), Difference::worse)
}

/// Results as the reference for others, with the lines that a scale compares.
pub fn as_reference(results: &Results) -> Golden {
    results.iter().map(|(name, line)| (name.clone(), line.values.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(found: &[f64], expected: &[f64], scale: Scale) -> f64 {
        let line = Line { values: found.to_vec(), decimals: Some(14), ..Line::default() };
        measure(&[("a".to_owned(), line)].into(), &[("a".to_owned(), expected.to_vec())].into(), scale).error
    }

    #[test]
    fn a_golden_zero_is_compared() {
        assert_eq!(error(&[1e6], &[0.0], Scale::PrintedValue), 1e6);
        assert_eq!(error(&[1e-30], &[0.0], Scale::Quantity), f64::INFINITY);
        assert_eq!(error(&[4e-15], &[0.0], Scale::PrintedValue), 0.0);
    }

    #[test]
    fn a_trace_is_judged_on_its_own_scale() {
        assert_eq!(error(&[0.0, 3e-20], &[0.0, 2e-20], Scale::PrintedValue), 2e-20);
        assert!((error(&[0.0, 3e-20], &[0.0, 2e-20], Scale::Quantity) - 0.5).abs() < 1e-15);
    }

    #[test]
    fn nan_and_wrong_lengths_never_pass() {
        for scale in [Scale::Value, Scale::PrintedValue, Scale::Quantity] {
            assert_eq!(error(&[f64::NAN, 1.0], &[1.0, 1.0], scale), f64::INFINITY);
            assert_eq!(error(&[1.0, 1.0], &[1.0, f64::NAN], scale), f64::INFINITY);
            assert_eq!(error(&[f64::INFINITY], &[f64::INFINITY], scale), f64::INFINITY);
            assert_eq!(error(&[1.0], &[1.0, 1.0], scale), f64::INFINITY);
        }
    }
}
