//! Reactions at fixed density and energy, by an error-controlled Rosenbrock method that steps in each cell.
//!
//! The method is ROS34PW2 (Rang & Angermann 2005). It is L-stable, and keeps third order with any approximation of
//! the Jacobian. Its steps are linear in the rates, so elements are conserved to round-off.

use super::Gas;
use crate::Real;
use crate::linear::{Factors, sparse_order};
use crate::math::{TINY, dot, exp, ln, sum, zip_with};

const STAGES: usize = 4;
type Row = [f64; STAGES];

const GAMMA: f64 = 0.435866521508459;
#[rustfmt::skip]
const ARGUMENTS: [Row; STAGES] = [
    [0.0; 4], [0.871733043016918, 0.0, 0.0, 0.0], [0.8445706001536942, -0.11299064236484185, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0],
];
#[rustfmt::skip]
const COUPLINGS: [Row; STAGES] = [
    [GAMMA, 0.0, 0.0, 0.0], [-0.871733043016918, GAMMA, 0.0, 0.0], [-0.9033805701304408, 0.054180672388095326, GAMMA, 0.0],
    [0.24212380706095346, -1.2232505839045147, 0.5452602553351021, GAMMA],
];
const WEIGHTS: Row = [0.24212380706095346, -1.2232505839045147, 1.545260255335102, GAMMA];
/// The first two are solved from the order conditions.
const SECOND_ORDER_WEIGHTS: Row = [0.37810903145819375, -0.09604229221242319, 0.5, 0.2179332607542295];
const MOST_STEPS: usize = 20_000;

/// Weights of the stages' slopes k as weights of `U = Γk`, in which form no product with the Jacobian is needed.
fn transformed(weights: Row) -> Row {
    let mut solved = [0.0; STAGES];
    for j in (0..STAGES).rev() {
        solved[j] = (weights[j] - (j + 1..STAGES).map(|i| solved[i] * COUPLINGS[i][j]).sum::<f64>()) / GAMMA;
    }
    solved
}

/// The error allowed in a step is `relative·Y + absolute` for each mass fraction, and `relative·T`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stiff {
    pub relative: f64,
    pub absolute: f64,
}

/// The unknowns are the concentrations, and then the temperature.
struct Reactor<'a> {
    gas: &'a Gas,
    order: Vec<usize>,
}

impl Reactor<'_> {
    /// What each species' molar rate adds to the temperature's: `−u_k/Σ C_j c_v,j`.
    fn heating<R: Real>(&self, state: &[R]) -> Vec<R> {
        let (temperature, species) = (state[state.len() - 1], &self.gas.species);
        let capacities: Vec<R> = species.iter().map(|s| s.thermo.heat_capacity(temperature) - 1.0).collect();
        let inverse = dot(&capacities, state).recip();
        species.iter().map(|s| (temperature - s.thermo.enthalpy(temperature, 1.0)) * inverse).collect()
    }

    fn slopes<R: Real>(&self, state: &[R]) -> Vec<R> {
        let mut slopes = self.gas.molar_rates(state[state.len() - 1], &state[..state.len() - 1]).net;
        slopes.push(dot(&slopes, &self.heating(state)));
        slopes
    }

    fn factors<R: Real>(&self, state: &[R], step: R) -> Factors<R> {
        let mut rows = self.gas.jacobian(state[state.len() - 1], &state[..state.len() - 1]);
        let heating = self.heating(state);
        rows.push(
            (0..state.len()).map(|column| rows.iter().zip(&heating).map(|(row, &h)| row[column] * h).sum()).collect(),
        );
        Factors::new(&vec![(step * GAMMA).recip(); state.len()], &rows, &self.order)
    }

    /// The change over one step, and the estimate of its error. The stages are a loop, to keep the kernel short.
    fn step<R: Real>(&self, state: &[R], step: R) -> [Vec<R>; 2] {
        let (factors, size) = (self.factors(state, step), state.len());
        // The latest stages come last, so a stage's weights move to the end of their row.
        let mix = |stages: &[R], weights: &[R], k: usize| {
            (0..weights.len()).map(|j| stages[j * size + k] * weights[j]).sum::<R>()
        };
        let start = vec![R::from(0.0); STAGES * size + 1];
        let end = R::iterate(STAGES, &start, |known| {
            let (earlier, stage) = (&known[size..STAGES * size], known[STAGES * size]);
            let weights = |row: &dyn Fn(usize) -> Row| -> Vec<R> {
                let of_stage = |i: usize, slot: usize| (slot + i).checked_sub(STAGES - 1).map_or(0.0, |j| row(i)[j]);
                let pick =
                    |slot| (1..STAGES).fold(R::from(0.0), |w, i| stage.at_least(i as f64).select(of_stage(i, slot), w));
                (0..STAGES - 1).map(pick).collect()
            };
            let arguments = weights(&|i| transformed(ARGUMENTS[i]));
            let memory = weights(&|i| transformed(std::array::from_fn(|j| -f64::from(i == j))));
            let slopes = self.slopes(&(0..size).map(|k| state[k] + mix(earlier, &arguments, k)).collect::<Vec<R>>());
            let right: Vec<R> = (0..size).map(|k| slopes[k] + mix(earlier, &memory, k) * step.recip()).collect();
            ([earlier, &factors.solve(&right), &[stage + 1.0]].concat(), stage.below(STAGES as f64))
        });
        let errors = std::array::from_fn(|j| WEIGHTS[j] - SECOND_ORDER_WEIGHTS[j]);
        [WEIGHTS, errors].map(|weights| (0..size).map(|k| mix(&end, &transformed(weights).map(R::from), k)).collect())
    }
}

impl Stiff {
    /// The partial densities after reacting for a time, at an internal energy per volume, and then the part of
    /// that time that was not reached. No step size is kept from one call to the next.
    pub fn react<R: Real>(self, gas: &Gas, masses: &[R], energy: R, time: R) -> Vec<R> {
        let count = masses.len();
        let reactor = Reactor { gas, order: [sparse_order(count, gas.couplings()), vec![count]].concat() };
        // A species that the flow has pushed below zero takes no part, and keeps its debt.
        let mut first = gas.moles(&masses.iter().map(|mass| mass.max(0.0)).collect::<Vec<R>>());
        first.push(gas.caloric(masses).temperature(energy, None));
        let floors = [gas.moles(&vec![sum(masses) * self.absolute; count]), vec![0.0.into()]].concat();
        let start = [vec![R::from(0.0); count + 1], vec![time, time]].concat();
        let end = R::iterate(MOST_STEPS, &start, |known| {
            let (gained, left) = (&known[..=count], known[count + 1]);
            let (state, step) = (zip_with(&first, gained, |first, gained| first + gained), known[count + 2].min(left));
            let [change, errors] = reactor.step(&state, step);
            let allowed = |k: usize| state[k].abs().max((state[k] + change[k]).abs()) * self.relative + floors[k];
            let squared = (0..=count).map(|k| (errors[k] / allowed(k)).square()).sum::<R>() / (count + 1) as f64;
            // NaN, from a bad pivot or a wild stage, fails both tests.
            let (is_accepted, is_finite) = (squared.at_most(1.0), squared.below(1e12));
            let growth = is_finite.select((exp(ln(squared.max(TINY)) / -6.0) * 0.85).min(6.0), 0.01);
            let gained = zip_with(gained, &change, |gained, change| is_accepted.select(gained + change, gained));
            let left = is_accepted.select(left - step, left);
            ([gained, vec![left, step * growth]].concat(), left.above(0.0).and(step.above(time * 1e-18)))
        });
        let reacted =
            masses.iter().zip(&end).zip(&gas.species).map(|((&mass, &gained), s)| mass + gained * s.molar_mass);
        reacted.chain([end[count + 1]]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hairer and Wanner's (1996, §IV.7) conditions for third order with any matrix in place of the Jacobian.
    #[test]
    fn the_coefficients_meet_the_order_conditions() {
        let times = |matrix: &[Row; STAGES], vector: Row| matrix.map(|row| dot(&row, &vector));
        let [a, g] = [ARGUMENTS, COUPLINGS].map(|matrix| times(&matrix, [1.0; STAGES]));
        let conditions = [
            ([1.0; STAGES], 1.0),
            (a, 0.5),
            (g, 0.0),
            (a.map(|a| a * a), 1.0 / 3.0),
            (times(&ARGUMENTS, a), 1.0 / 6.0),
            (times(&ARGUMENTS, g), 0.0),
            (times(&COUPLINGS, a), 0.0),
            (times(&COUPLINGS, g), 0.0),
        ];
        assert!(conditions.iter().all(|(terms, exact)| (dot(&WEIGHTS, terms) - exact).abs() < 1e-14));
        assert!(conditions[..3].iter().all(|(terms, exact)| (dot(&SECOND_ORDER_WEIGHTS, terms) - exact).abs() < 1e-14));
    }
}
