//! Rate constants, from a reaction's entry.

use fluxwall_kernels::gas::{Arrhenius, Broadening, Rate};
use serde::Deserialize;
use serde_json::Value;

use super::Parsed;
use super::equation::Equation;
use super::units::{self, Units};

/// Reads `{A, b, Ea}` or `[A, b, Ea]`. `factor` converts A.
pub(super) fn arrhenius(data: &Value, units: Units, factor: impl Fn(&Value) -> Parsed<f64>) -> Parsed<Arrhenius> {
    let part = |name: &str, place: usize| data.get(name).or(data.get(place)).ok_or("a rate needs A, b and Ea");
    Ok(Arrhenius {
        factor: factor(part("A", 0)?)?,
        exponent: units::pure_number(part("b", 1)?)?,
        activation_temperature: units.activation_temperature(part("Ea", 2)?)?,
    })
}

fn broadening(data: &Value) -> Parsed<Broadening> {
    if let Some(troe) = data.get("Troe") {
        // Cantera reads a T2 of zero as absent.
        let t2 = troe.get("T2").map(units::temperature).transpose()?.filter(|&t2| t2 != 0.0);
        let (t3, t1) = (units::temperature(&troe["T3"])?, units::temperature(&troe["T1"])?);
        return Ok(Broadening::Troe { a: units::pure_number(&troe["A"])?, t3, t1, t2 });
    }
    let Some(sri) = data.get("SRI") else { return Ok(Broadening::Lindemann) };
    let optional = |key: &str, default: f64| sri.get(key).map_or(Ok(default), units::pure_number);
    let (b, c) = (units::temperature(&sri["B"])?, units::temperature(&sri["C"])?);
    Ok(Broadening::Sri { a: units::pure_number(&sri["A"])?, b, c, d: optional("D", 1.0)?, e: optional("E", 0.0)? })
}

fn plog(entries: &Value, units: Units, read: impl Fn(&Value) -> Parsed<Arrhenius>) -> Parsed<Rate> {
    let entries =
        entries.as_array().filter(|entries| !entries.is_empty()).ok_or("`rate-constants` needs a list of rates")?;
    let mut terms =
        entries.iter().map(|entry| Ok((units.pressure(&entry["P"])?, read(entry)?))).collect::<Parsed<Vec<_>>>()?;
    terms.sort_by(|a, b| a.0.total_cmp(&b.0));
    let level = |terms: &[(f64, Arrhenius)]| {
        let is_positive = |temperature: f64| terms.iter().map(|(_, term)| term.at(temperature)).sum::<f64>() > 0.0;
        let problem = format!("the rate at {:e} Pa must be positive, and so must that pressure", terms[0].0);
        let is_sound = terms[0].0 > 0.0 && [300.0, 500.0, 1000.0, 2000.0].into_iter().all(is_positive);
        if is_sound { Ok((terms[0].0, terms.iter().map(|(_, term)| *term).collect())) } else { Err(problem) }
    };
    terms.chunk_by(|a, b| a.0 == b.0).map(level).collect::<Parsed<_>>().map(Rate::Plog)
}

/// `unit` is that of the rate constant.
fn chebyshev(data: &Value, units: Units, unit: f64) -> Parsed<Rate> {
    let range = |key: &str, read: &dyn Fn(&Value) -> Parsed<f64>| {
        let (low, high) = (read(&data[key][0])?, read(&data[key][1])?);
        if 0.0 < low && low < high { Ok([low, high]) } else { Err(format!("`{key}` needs two rising positive values")) }
    };
    let rows = Vec::<Vec<f64>>::deserialize(&data["data"]).ok();
    let rows =
        rows.filter(|rows| !rows.is_empty() && rows.iter().all(|row| !row.is_empty() && row.len() == rows[0].len()));
    let mut coefficients = rows.ok_or("`data` needs rows of numbers, all of one length")?;
    coefficients[0][0] += unit.log10();
    let (temperatures, pressures) =
        (range("temperature-range", &units::temperature)?, range("pressure-range", &|p| units.pressure(p))?);
    Ok(Rate::Chebyshev { temperatures, pressures, coefficients })
}

/// A gas reaction's rate. `order` is the sum of the exponents of its reactants, the third body aside.
pub(super) fn gas_rate(data: &Value, units: Units, equation: &Equation, order: f64) -> Parsed<Rate> {
    let factor = |value: &Value, order: f64| units.rate_factor(value, 3.0 * order - 3.0, 1.0 - order);
    let read = |data: &Value, order: f64| arrhenius(data, units, |value| factor(value, order));
    let with_third_body = order + f64::from(equation.third_body.is_some());
    match data["type"].as_str().unwrap_or(if equation.falls_off { "falloff" } else { "elementary" }) {
        kind @ ("falloff" | "chemically-activated") if equation.falls_off && data.get("Tsang").is_none() => {
            let (is_activated, order) = (kind != "falloff", order - f64::from(kind != "falloff"));
            let (low, high) =
                (read(&data["low-P-rate-constant"], order + 1.0)?, read(&data["high-P-rate-constant"], order)?);
            if low.factor * high.factor <= 0.0 {
                return Err("both limits need an A that is not zero, and of one sign".to_owned());
            }
            Ok(Rate::Falloff { low, high, broadening: broadening(data)?, is_activated })
        }
        "elementary" | "Arrhenius" | "three-body" | "three-body-Arrhenius" if !equation.falls_off => {
            let rate = read(&data["rate-constant"], with_third_body)?;
            if rate.factor < 0.0 && data["negative-A"] != true {
                return Err("A is negative; if that is meant, add `negative-A: true`".to_owned());
            }
            Ok(Rate::Arrhenius(rate))
        }
        "pressure-dependent-Arrhenius" => plog(&data["rate-constants"], units, |entry| read(entry, with_third_body)),
        "Chebyshev" => chebyshev(data, units, factor(&1.into(), with_third_body)?),
        kind => Err(format!(
            "this form of `{kind}` is not supported; elementary, three-body, falloff (Lindemann, Troe or SRI, with `(+M)`), \
             chemically-activated, pressure-dependent-Arrhenius and Chebyshev rates are"
        )),
    }
}
