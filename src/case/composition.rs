//! A patch's gas by species name, as in `"O2: 0.21, N2: 0.79"`.

use fluxwall_kernels::gas::Gas;

use super::dictionary::Dictionary;

/// Amounts in the mechanism's order. Names match exactly, or else in any letter case if only one species does.
fn amounts(text: &str, gas: &Gas) -> Result<Vec<f64>, String> {
    let (mut amounts, mut rest) = (vec![None; gas.species.len()], text.trim());
    while !rest.is_empty() {
        let (name, after) = rest.split_once(':').ok_or("write it as \"O2: 0.21, N2: 0.79\"")?;
        let (name, after) = (name.trim(), after.trim_start());
        let (number, after) = after.split_once([',', ' ', '\t', '\n']).unwrap_or((after, ""));
        let named = |is_equal: fn(&str, &str) -> bool| {
            Vec::from_iter((0..amounts.len()).filter(|&k| is_equal(&gas.species[k].name, name)))
        };
        let ((&[species], _) | (_, &[species])) = (&named(|a, b| a == b)[..], &named(str::eq_ignore_ascii_case)[..])
        else {
            let names: Vec<&str> = gas.species.iter().map(|species| species.name.as_str()).collect();
            return Err(format!("the mechanism has no species `{name}`; it has {}", names.join(" ")));
        };
        let amount = number.trim().parse().ok().filter(|amount| (0.0..f64::INFINITY).contains(amount));
        if amounts[species].replace(amount.ok_or_else(|| format!("`{name}` needs a number from 0"))?).is_some() {
            return Err(format!("`{name}` is given twice"));
        }
        rest = after.trim_start_matches([',', ' ', '\t', '\r', '\n']);
    }
    Ok(amounts.into_iter().map(Option::unwrap_or_default).collect())
}

/// Mass fractions that sum to one, if the patch names its species.
pub(super) fn read(d: &Dictionary, key: &dyn Fn(&str) -> String, gas: &Gas) -> Option<Vec<f64>> {
    let [by_mass, by_moles] = ["mass_fractions", "mole_fractions"].map(key);
    let given = [&by_mass, &by_moles].into_iter().find(|key| d.is_given(key))?;
    let is_alone = !(d.is_given(&by_mass) && d.is_given(&by_moles)) && d.given_under(&key("Y(")).next().is_none();
    d.require(is_alone, given, "give only one of `mass_fractions`, `mole_fractions` and `Y`");
    let mut masses = amounts(&d.text(given), gas)
        .map_err(|message| d.problem(given, message))
        .unwrap_or(vec![1.0; gas.species.len()]);
    if *given == by_moles {
        masses.iter_mut().zip(&gas.species).for_each(|(amount, species)| *amount *= species.molar_mass);
    }
    let total: f64 = masses.iter().sum();
    d.require(total.is_normal(), given, "needs a species with a positive amount");
    Some(masses.into_iter().map(|mass| mass / total).collect())
}
