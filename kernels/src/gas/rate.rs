//! The forms of a rate constant, with Cantera's definitions.

use std::f64::consts::LN_10;

use crate::Real;
use crate::math::{TINY, dot, exp, ln, power};

/// `k = A·T^b·exp(−T_a/T)`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrhenius {
    pub factor: f64,
    pub exponent: f64,
    /// E_a/R, in K.
    pub activation_temperature: f64,
}

impl Arrhenius {
    /// `ln(k/A)`
    fn growth<R: Real>(&self, temperature: R) -> R {
        ln(temperature) * self.exponent + temperature.recip() * -self.activation_temperature
    }

    pub fn at<R: Real>(&self, temperature: R) -> R {
        exp(self.growth(temperature)) * self.factor
    }

    /// `d ln k/d ln T`
    fn steepness<R: Real>(&self, temperature: R) -> R {
        temperature.recip() * self.activation_temperature + self.exponent
    }

    fn over(&self, other: &Self) -> Self {
        Self {
            factor: self.factor / other.factor,
            exponent: self.exponent - other.exponent,
            activation_temperature: self.activation_temperature - other.activation_temperature,
        }
    }
}

/// The shape of the falloff between the two limits. Temperatures are in K.
#[derive(Clone, Copy, Debug)]
pub enum Broadening {
    Lindemann,
    /// Gilbert, Luther & Troe 1983.
    Troe {
        a: f64,
        t3: f64,
        t1: f64,
        t2: Option<f64>,
    },
    /// Stewart, Larson & Golden 1989.
    Sri {
        a: f64,
        b: f64,
        c: f64,
        d: f64,
        e: f64,
    },
}

impl Broadening {
    fn at<R: Real>(self, temperature: R, reduced_pressure: R) -> R {
        let decay = |scale: f64| if scale == 0.0 { 0.0.into() } else { exp(temperature * (-1.0 / scale)) };
        let log_pressure = ln(reduced_pressure.max(TINY)) / LN_10;
        match self {
            Self::Lindemann => 1.0.into(),
            Self::Troe { a, t3, t1, t2 } => {
                let third = t2.map_or(0.0.into(), |t2| exp(temperature.recip() * -t2));
                let log_centre = ln((third + decay(t3) * (1.0 - a) + decay(t1) * a).max(TINY));
                let f = log_centre / LN_10;
                let x = log_pressure + (f * -0.67 - 0.4);
                let width = (f * -1.27 + 0.75 + x * -0.14).square();
                exp(log_centre * width / (width + x * x))
            }
            Self::Sri { a, b, c, d, e } => {
                let centre = (exp(temperature.recip() * -b) * a + decay(c)).max(TINY);
                exp(ln(centre) / (log_pressure.square() + 1.0)) * power(temperature, e) * d
            }
        }
    }
}

#[derive(Clone, Debug)]
pub enum Rate {
    /// Times \[M\], if the reaction has a third body.
    Arrhenius(Arrhenius),
    /// With `P = k_low·[M]/k_high`: `k_high·F·P/(1 + P)`, or if chemically activated `k_low·F/(1 + P)`.
    Falloff { low: Arrhenius, high: Arrhenius, broadening: Broadening, is_activated: bool },
    /// Rising pressures in Pa, each with the terms of its rate. ln k is linear in ln p between them, and level beyond.
    Plog(Vec<(f64, Vec<Arrhenius>)>),
    /// log₁₀ k as a series in 1/T (rows) and log p (columns), each mapped from its range to [−1, 1].
    Chebyshev { temperatures: [f64; 2], pressures: [f64; 2], coefficients: Vec<Vec<f64>> },
}

/// The first few Chebyshev polynomials of a value within a range.
fn chebyshev<R: Real>(value: R, [low, high]: [f64; 2], count: usize) -> Vec<R> {
    let x = (value * 2.0 - (low + high)) / (high - low);
    let mut terms = vec![R::from(1.0), x];
    (2..count).for_each(|n| terms.push(x * 2.0 * terms[n - 1] - terms[n - 2]));
    terms
}

/// How much each of some pressures counts at another.
fn plog_weights<R: Real>(table: &[(f64, Vec<Arrhenius>)], pressure: R) -> Vec<R> {
    let log_pressure = ln(pressure.max(TINY));
    let passed =
        table.windows(2).map(|pair| ((log_pressure - pair[0].0.ln()) / (pair[1].0 / pair[0].0).ln()).clamp(0.0, 1.0));
    let passed: Vec<R> = [R::from(1.0)].into_iter().chain(passed).chain([R::from(0.0)]).collect();
    passed.windows(2).map(|pair| pair[0] - pair[1]).collect()
}

impl Rate {
    /// The rate constant, and roughly its `d ln k/d ln T`: broadening and Chebyshev fits are left out of that.
    pub fn at<R: Real>(&self, temperature: R, pressure: R, third_body: R) -> (R, R) {
        match self {
            Self::Arrhenius(rate) => (rate.at(temperature) * third_body, rate.steepness(temperature)),
            Self::Falloff { low, high, broadening, is_activated } => {
                let ratio = low.over(high);
                let reduced = ratio.at(temperature) * third_body;
                let share = (reduced + 1.0).recip();
                let limit = if *is_activated { low.at(temperature) } else { high.at(temperature) * reduced };
                let steepness = high.steepness(temperature) + ratio.steepness(temperature) * share;
                (limit * share * broadening.at(temperature, reduced), steepness)
            }
            Self::Plog(table) => {
                let logarithm = |terms: &[Arrhenius]| match terms {
                    [only] => only.growth(temperature) + only.factor.ln(),
                    _ => ln(terms.iter().map(|term| term.at(temperature)).sum::<R>().max(1e-300)),
                };
                let (logarithms, steepness): (Vec<R>, Vec<R>) =
                    table.iter().map(|(_, terms)| (logarithm(terms), terms[0].steepness(temperature))).unzip();
                let weights = plog_weights(table, pressure);
                (exp(dot(&weights, &logarithms)) * third_body, dot(&weights, &steepness))
            }
            Self::Chebyshev { temperatures, pressures, coefficients } => {
                let columns = chebyshev(ln(pressure.max(TINY)), pressures.map(f64::ln), coefficients[0].len());
                let rows = chebyshev(temperature.recip(), temperatures.map(f64::recip), coefficients.len());
                let series: Vec<R> = coefficients.iter().map(|row| dot(&columns, row)).collect();
                (exp(dot(&series, &rows) * LN_10) * third_body, 0.0.into())
            }
        }
    }
}
