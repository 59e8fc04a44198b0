//! Cantera's units: defaults from a `units` block, and units written beside a value.

use fluxwall_kernels::gas::GAS_CONSTANT;
use serde_json::Value;

/// Powers of mass, length, time, quantity and temperature.
type Dimension = [f64; 5];

const ENERGY: Dimension = [1.0, 2.0, -2.0, 0.0, 0.0];
const MOLAR_ENERGY: Dimension = [1.0, 2.0, -2.0, -1.0, 0.0];
const MASS: Dimension = [1.0, 0.0, 0.0, 0.0, 0.0];
const FORCE: Dimension = [1.0, 1.0, -2.0, 0.0, 0.0];
const PRESSURE: Dimension = [1.0, -1.0, -2.0, 0.0, 0.0];
const LENGTH: Dimension = [0.0, 1.0, 0.0, 0.0, 0.0];
const TIME: Dimension = [0.0, 0.0, 1.0, 0.0, 0.0];
const QUANTITY: Dimension = [0.0, 0.0, 0.0, 1.0, 0.0];
const TEMPERATURE: Dimension = [0.0, 0.0, 0.0, 0.0, 1.0];
/// Per kmol.
pub(super) const AVOGADRO: f64 = 6.02214076e26;

/// Each unit in kg, m, s, kmol and K.
const UNITS: [(&str, f64, Dimension); 19] = [
    ("g", 1e-3, MASS),
    ("Pa", 1.0, PRESSURE),
    ("bar", 1e5, PRESSURE),
    ("atm", 101_325.0, PRESSURE),
    ("N", 1.0, FORCE),
    ("dyn", 1e-5, FORCE),
    ("m", 1.0, LENGTH),
    ("s", 1.0, TIME),
    ("min", 60.0, TIME),
    ("hr", 3600.0, TIME),
    ("mol", 1e-3, QUANTITY),
    ("gmol", 1e-3, QUANTITY),
    ("mole", 1e-3, QUANTITY),
    ("molec", 1.0 / AVOGADRO, QUANTITY),
    ("K", 1.0, TEMPERATURE),
    ("J", 1.0, ENERGY),
    ("cal", 4.184, ENERGY),
    ("erg", 1e-7, ENERGY),
    ("eV", 1.602176634e-19, ENERGY),
];
const PREFIXES: [(&str, f64); 8] =
    [("", 1.0), ("M", 1e6), ("k", 1e3), ("d", 0.1), ("c", 1e-2), ("m", 1e-3), ("u", 1e-6), ("n", 1e-9)];

/// The size and dimension of a unit such as `cm^3/mol/s`.
fn parse(unit: &str) -> Result<(f64, Dimension), String> {
    let (mut size, mut dimension) = (1.0, [0.0; 5]);
    for term in unit.replace('/', "*/").split('*').map(str::trim).filter(|term| !matches!(*term, "" | "1")) {
        let (sign, term) = term.strip_prefix('/').map_or((1.0, term), |rest| (-1.0, rest.trim()));
        let (name, power) = term.split_once('^').unwrap_or((term, "1"));
        let known = PREFIXES.iter().find_map(|(prefix, scale)| {
            UNITS.iter().find(|unit| name.strip_prefix(prefix) == Some(unit.0)).map(|unit| (scale * unit.1, unit.2))
        });
        let ((factor, powers), power) = known.zip(power.parse::<f64>().ok()).ok_or(format!("unknown unit `{term}`"))?;
        size *= factor.powf(sign * power);
        dimension = std::array::from_fn(|base| dimension[base] + powers[base] * sign * power);
    }
    Ok((size, dimension))
}

fn size_as(unit: &str, wanted: Dimension) -> Result<f64, String> {
    let (size, dimension) = parse(unit)?;
    let fits = dimension.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-9);
    if fits { Ok(size) } else { Err(format!("the unit `{unit}` has the wrong dimension here")) }
}

/// What turns an activation energy into E/R, in K.
fn activation_size(unit: &str) -> Result<f64, String> {
    let molar = size_as(unit, MOLAR_ENERGY).or(size_as(unit, ENERGY).map(|size| size * AVOGADRO));
    size_as(unit, TEMPERATURE).or(molar.map(|size| size / GAS_CONSTANT))
}

/// A number, times `default` if it is bare, or times the size of the unit that follows it.
fn measure(value: &Value, default: f64, size: impl Fn(&str) -> Result<f64, String>) -> Result<f64, String> {
    let (number, unit) = match value {
        Value::String(text) => text
            .trim()
            .split_once(' ')
            .map_or((text.trim().parse().ok(), None), |(number, unit)| (number.parse().ok(), Some(unit))),
        _ => (value.as_f64(), None),
    };
    let number: f64 =
        number.filter(|number: &f64| number.is_finite()).ok_or(format!("expected a number, not {value}"))?;
    Ok(number * unit.map_or(Ok(default), size)?)
}

#[derive(Clone, Copy)]
pub(super) struct Units {
    length: f64,
    time: f64,
    quantity: f64,
    energy: f64,
    pressure: f64,
    activation: Option<f64>,
}

impl Units {
    pub const SI: Self = Self { length: 1.0, time: 1.0, quantity: 1.0, energy: 1.0, pressure: 1.0, activation: None };

    /// These units, overridden by an entry's `units` block if it has one.
    pub fn within(self, entry: &Value) -> Result<Self, String> {
        let block = &entry["units"];
        let size = |key: &str, dimension, inherited| {
            block[key].as_str().map_or(Ok(inherited), |unit| size_as(unit, dimension))
        };
        Ok(Self {
            length: size("length", LENGTH, self.length)?,
            time: size("time", TIME, self.time)?,
            quantity: size("quantity", QUANTITY, self.quantity)?,
            energy: size("energy", ENERGY, self.energy)?,
            pressure: size("pressure", PRESSURE, self.pressure)?,
            activation: block["activation-energy"].as_str().map(activation_size).transpose()?.or(self.activation),
        })
    }

    pub fn pressure(self, value: &Value) -> Result<f64, String> {
        measure(value, self.pressure, |unit| size_as(unit, PRESSURE))
    }

    /// In J/kmol, or in J/(kmol K) if `per_kelvin`.
    pub fn molar_energy(self, value: &Value, per_kelvin: bool) -> Result<f64, String> {
        measure(value, self.energy / self.quantity, |unit| {
            size_as(unit, [1.0, 2.0, -2.0, -1.0, -f64::from(per_kelvin)])
        })
    }

    /// In kmol/m².
    pub fn site_density(self, value: &Value) -> Result<f64, String> {
        let density =
            measure(value, self.quantity / self.length.powi(2), |unit| size_as(unit, [0.0, -2.0, 0.0, 1.0, 0.0]));
        density.ok().filter(|density| *density > 0.0).ok_or("it needs a positive `site-density`".to_owned())
    }

    /// The factor A of a rate, per second and with some powers of length and quantity.
    pub fn rate_factor(self, value: &Value, length: f64, quantity: f64) -> Result<f64, String> {
        let default = self.length.powf(length) * self.quantity.powf(quantity) / self.time;
        measure(value, default, |unit| size_as(unit, [0.0, length, -1.0, quantity, 0.0]))
    }

    /// E/R, in K.
    pub fn activation_temperature(self, value: &Value) -> Result<f64, String> {
        measure(value, self.activation.unwrap_or(self.energy / self.quantity / GAS_CONSTANT), activation_size)
    }
}

pub(super) fn temperature(value: &Value) -> Result<f64, String> {
    measure(value, 1.0, |unit| size_as(unit, TEMPERATURE))
}

pub(super) fn pure_number(value: &Value) -> Result<f64, String> {
    measure(value, 1.0, |unit| size_as(unit, [0.0; 5]))
}
