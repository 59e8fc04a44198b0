//! Gas-phase reaction rates by the law of mass action, and their derivatives.

use std::cell::OnceCell;

use super::{GAS_CONSTANT, Gas, Rate, STANDARD_PRESSURE};
use crate::Real;
use crate::math::{exp, ln, power, sum, zip_with};

/// Rate constants are taken at no less than this, in K. Colder, equilibrium constants leave the range of a double.
const COLDEST: f64 = 160.0;

/// The third body M of a reaction.
#[derive(Clone, Debug)]
pub struct Collider {
    pub default_efficiency: f64,
    pub efficiencies: Vec<(usize, f64)>,
}

/// Species are given by index, each with its coefficient or order.
#[derive(Clone, Debug)]
pub struct Reaction {
    pub reactants: Vec<(usize, f64)>,
    pub products: Vec<(usize, f64)>,
    /// Exponents of the concentrations in the forward rate.
    pub orders: Vec<(usize, f64)>,
    pub reversible: bool,
    pub rate: Rate,
    pub collider: Option<Collider>,
}

/// Gross rates of each species, in kg/(m³ s), and their difference, which is summed from net progress rates.
pub struct Rates<R> {
    pub creation: Vec<R>,
    pub destruction: Vec<R>,
    pub net: Vec<R>,
}

/// `Π C_k^(order_k)`. A power that is not whole counts a species that is used up as absent.
pub(crate) fn mass_action<R: Real>(orders: &[(usize, f64)], concentrations: &[R]) -> R {
    let raised = |&(k, order): &(usize, f64)| {
        let value = power(concentrations[k], order);
        if order.fract() == 0.0 && order >= 0.0 { value } else { concentrations[k].above(0.0).select(value, 0.0) }
    };
    orders.iter().map(raised).fold(R::from(1.0), |product, factor| product * factor)
}

/// The derivative of [`mass_action`] by each of its concentrations.
pub(crate) fn mass_action_slopes<R: Real>(orders: &[(usize, f64)], concentrations: &[R]) -> Vec<(usize, R)> {
    let slope = |&(own, order): &(usize, f64)| {
        let lowered: Vec<_> = orders.iter().map(|&(k, order)| (k, order - f64::from(k == own))).collect();
        (own, mass_action(&lowered, concentrations) * order)
    };
    orders.iter().map(slope).collect()
}

/// What all reactions share at one state.
struct Conditions<'a, R> {
    temperature: R,
    pressure: R,
    concentrations: &'a [R],
    gas: &'a Gas,
    potentials: Vec<OnceCell<[R; 2]>>,
}

impl<R: Real> Conditions<'_, R> {
    /// `exp(±½(g°/RT − ln(p°/RT)))`. Halving keeps their products in range. Each is made when it is first needed, so
    /// that fewer values are alive.
    fn potential(&self, k: usize) -> [R; 2] {
        *self.potentials[k].get_or_init(|| {
            let log_standard = -ln(self.temperature) + (STANDARD_PRESSURE / GAS_CONSTANT).ln();
            let half = exp((self.gas.species[k].thermo.gibbs(self.temperature) - log_standard) * 0.5);
            [half, half.recip()]
        })
    }
}

/// A reaction's rate constants, third body included.
struct Constants<R> {
    forward: R,
    reverse: R,
    /// `d ln k/d ln T` of the forward one.
    steepness: R,
}

impl Reaction {
    /// Moles made, less those used, of each species that changes.
    pub fn yields(&self) -> Vec<(usize, f64)> {
        let mut yields = std::collections::BTreeMap::new();
        for (side, sign) in [(&self.products, 1.0), (&self.reactants, -1.0)] {
            side.iter().for_each(|&(k, count)| *yields.entry(k).or_insert(0.0) += sign * count);
        }
        yields.into_iter().filter(|&(_, made)| made != 0.0).collect()
    }

    /// The exponents of the reverse rate, if there is one.
    fn reverse_orders(&self) -> &[(usize, f64)] {
        if self.reversible { &self.products } else { &[] }
    }

    fn constants<R: Real>(&self, at: &Conditions<R>) -> Constants<R> {
        let third_body = self.collider.as_ref().map_or(1.0.into(), |Collider { default_efficiency, efficiencies }| {
            let excess = |total: R, &(k, own): &(usize, f64)| total + at.concentrations[k] * (own - default_efficiency);
            efficiencies.iter().fold(sum(at.concentrations) * *default_efficiency, excess)
        });
        let (forward, steepness) = self.rate.at(at.temperature, at.pressure, third_body);
        let factors =
            |side: &[(usize, f64)], sign: usize| side.iter().map(|&(k, n)| power(at.potential(k)[sign], n)).collect();
        let (made, used): (Vec<R>, Vec<R>) = (factors(&self.products, 0), factors(&self.reactants, 1));
        let in_turn = (0..made.len().max(used.len())).flat_map(|n| made.get(n).into_iter().chain(used.get(n)));
        let root = in_turn.fold(R::from(1.0), |product, &factor| product * factor);
        Constants { forward, reverse: if self.reversible { forward * root * root } else { 0.0.into() }, steepness }
    }

    /// Forward and reverse progress rates, in kmol/(m³ s).
    fn progress<R: Real>(&self, constants: &Constants<R>, concentrations: &[R]) -> (R, R) {
        let reverse = constants.reverse * mass_action(self.reverse_orders(), concentrations);
        (constants.forward * mass_action(&self.orders, concentrations), reverse)
    }
}

impl Gas {
    fn conditions<'a, R: Real>(&'a self, temperature: R, concentrations: &'a [R]) -> Conditions<'a, R> {
        let (pressure, temperature) = (sum(concentrations) * temperature * GAS_CONSTANT, temperature.max(COLDEST));
        Conditions {
            temperature,
            pressure,
            concentrations,
            gas: self,
            potentials: vec![OnceCell::new(); self.species.len()],
        }
    }

    /// Whether any reaction makes or uses a species.
    pub fn reacting(&self) -> Vec<bool> {
        let mut reacts = vec![false; self.species.len()];
        self.reactions.iter().flat_map(Reaction::yields).for_each(|(k, _)| reacts[k] = true);
        reacts
    }

    /// As [`Gas::rates`], in moles.
    pub(super) fn molar_rates<R: Real>(&self, temperature: R, concentrations: &[R]) -> Rates<R> {
        let at = self.conditions(temperature, concentrations);
        let [mut creation, mut destruction, mut net] = [(); 3].map(|()| vec![R::from(0.0); self.species.len()]);
        for reaction in &self.reactions {
            let (forward, reverse) = reaction.progress(&reaction.constants(&at), concentrations);
            for (side, made, lost) in [(&reaction.products, forward, reverse), (&reaction.reactants, reverse, forward)]
            {
                for &(k, count) in side {
                    creation[k] += made * count;
                    destruction[k] += lost * count;
                }
            }
            reaction.yields().into_iter().for_each(|(k, made)| net[k] += (forward - reverse) * made);
        }
        Rates { creation, destruction, net }
    }

    /// Reaction rates at partial densities ρY_k, in kg/m³.
    pub fn rates<R: Real>(&self, temperature: R, partial_densities: &[R]) -> Rates<R> {
        let Rates { creation, destruction, net } = self.molar_rates(temperature, &self.moles(partial_densities));
        let masses: Vec<f64> = self.species.iter().map(|species| species.molar_mass).collect();
        let by_mass = |rates: Vec<R>| zip_with(&rates, &masses, |rate, mass| rate * mass);
        Rates { creation: by_mass(creation), destruction: by_mass(destruction), net: by_mass(net) }
    }

    /// The rows and columns at which [`Gas::jacobian`] has entries for concentrations.
    pub(super) fn couplings(&self) -> impl Iterator<Item = (usize, usize)> {
        self.reactions.iter().flat_map(|reaction| {
            let columns = reaction.orders.iter().chain(reaction.reverse_orders());
            columns.flat_map(|&(column, _)| reaction.yields().into_iter().map(move |(row, _)| (row, column)))
        })
    }

    /// Per species, the derivatives of its net molar rate by each concentration, and then by the temperature.
    ///
    /// What third bodies and pressure add is left out. It multiplies a net rate, so it is never stiff, and it would
    /// fill the matrix. Each reaction's part conserves elements all the same.
    pub(super) fn jacobian<R: Real>(&self, temperature: R, concentrations: &[R]) -> Vec<Vec<R>> {
        let (at, count) = (self.conditions(temperature, concentrations), self.species.len());
        // d ln K_c/d ln T = Σ ν·u/RT
        let energies: Vec<R> = self
            .species
            .iter()
            .map(|s| s.thermo.enthalpy(at.temperature, 1.0) * at.temperature.recip() - 1.0)
            .collect();
        let mut rows = vec![vec![R::from(0.0); count + 1]; count];
        for reaction in &self.reactions {
            let (constants, yields) = (reaction.constants(&at), reaction.yields());
            let (forward, reverse) = reaction.progress(&constants, concentrations);
            let shift: R = yields.iter().map(|&(k, made)| energies[k] * made).sum();
            let mut slopes =
                vec![(count, ((forward - reverse) * constants.steepness + reverse * shift) * at.temperature.recip())];
            for (orders, constant) in
                [(&reaction.orders[..], constants.forward), (reaction.reverse_orders(), -constants.reverse)]
            {
                slopes.extend(
                    mass_action_slopes(orders, concentrations).into_iter().map(|(k, slope)| (k, slope * constant)),
                );
            }
            for (column, slope) in slopes {
                yields.iter().for_each(|&(row, made)| rows[row][column] += slope * made);
            }
        }
        rows
    }
}
