//! The balance between surface reactions and diffusion to the wall, and the wall temperature that closes it.

use super::surface::Surface;
use crate::Real;
use crate::flow::Primitive;
use crate::gas::Gas;
use crate::gas::diffusion::Diffusion;
use crate::linear::{Factors, sparse_order};
use crate::math::{TINY, mean, scaled, sum, zip_with};

const MOST_ITERATIONS: usize = 400;
/// Iterations after which steps are halved, which ends an oscillation.
const UNDAMPED_ITERATIONS: f64 = 30.0;
/// The range in which an energy balance looks for its temperature, in K.
const TEMPERATURES: [f64; 2] = [200.0, 5000.0];

/// A solved surface balance.
#[derive(Clone, Debug)]
pub struct SurfaceState<R> {
    pub fractions: Vec<R>,
    /// Each reaction's rate, in kmol/(m² s).
    pub progress: Vec<R>,
    pub temperature: R,
    /// Positive if an iteration did not settle.
    pub unsettled: R,
}

impl<R: Real> SurfaceState<R> {
    fn flat(&self) -> Vec<R> {
        [&self.fractions[..], &self.progress, &[self.temperature, self.unsettled]].concat()
    }

    fn from_flat(values: &[R], species: usize) -> Self {
        let (fractions, [progress @ .., temperature, unsettled]) = values.split_at(species) else { unreachable!() };
        Self {
            fractions: fractions.to_vec(),
            progress: progress.to_vec(),
            temperature: *temperature,
            unsettled: *unsettled,
        }
    }
}

/// Diffusion over `distance`, its zero-sum correction and the Stefan flow carry off what the surface makes:
///
/// `−J_k + Y_k(Σ J_j + m) − m_k = 0`, with `J_k = ρ D_k (W_k/W)(X_k,outer − X_k)/distance` at the surface state.
///
/// Coverages take a backward Euler step of length `dt` along with it.
pub struct Balance<'a, R> {
    pub gas: &'a Gas,
    pub surface: &'a Surface,
    pub diffusion: Diffusion,
    pub outer: &'a Primitive<R>,
    pub distance: R,
    /// The number of the wall's mechanism; zero for none.
    pub mechanism: R,
    /// At the start of the step.
    pub coverages: &'a [R],
    pub dt: R,
}

/// The parts of the balance that change slowly, and so serve two passes.
struct Frozen<R> {
    /// ρD, per species.
    conductances: Vec<R>,
    /// The outer mass fractions, on the surface's molar mass.
    outer: Vec<R>,
    /// What turns each unknown into an amount.
    amounts: Vec<R>,
}

impl<R: Real> Balance<'_, R> {
    fn freeze(&self, temperature: R, fractions: &[R]) -> Frozen<R> {
        let (gas, count) = (self.gas, fractions.len());
        let density = self.outer.pressure / (gas.gas_constant(fractions) * temperature);
        let properties = self.diffusion.properties(gas, density, self.outer.pressure, temperature, fractions);
        let (conductances, outer) = match self.diffusion {
            Diffusion::MixtureAveraged => {
                let weight_ratio = gas.molar_mass(&self.outer.fractions) / gas.molar_mass(fractions);
                (scaled(&properties[1..], density), scaled(&self.outer.fractions, weight_ratio))
            }
            Diffusion::UnityLewis => (vec![properties[1] * density; count], self.outer.fractions.clone()),
        };
        let amounts = [gas.moles(&vec![density; count]), vec![1.0.into(); self.coverages.len()]].concat();
        Frozen { conductances, outer, amounts }
    }

    /// One Newton step for the mass fractions, the coverages and the flow through the wall, which keeps the fractions'
    /// sum at one. The gas's rows are multiplied by the distance, so a point on the wall is harmless.
    fn pass(&self, constants: &[R], temperature: R, frozen: &Frozen<R>, unknowns: &[R]) -> Vec<R> {
        let (gas, surface, count, size) = (self.gas, self.surface, self.gas.species.len(), unknowns.len());
        let (progress, slopes): (Vec<R>, Vec<_>) = surface
            .progress(constants, temperature, &zip_with(unknowns, &frozen.amounts, |x, scale| x * scale))
            .into_iter()
            .unzip();
        let made = scaled(&surface.mass_rates(gas, &progress), self.distance);
        let arriving: Vec<R> = (0..count).map(|k| frozen.conductances[k] * (frozen.outer[k] - unknowns[k])).collect();
        let outflow = sum(&arriving) + sum(&made);
        let mut residuals: Vec<R> = (0..count).map(|k| arriving[k] + made[k] - outflow * unknowns[k]).collect();
        let settling = surface.coverage_rates(gas, &progress);
        residuals
            .extend((count..size).map(|k| self.coverages[k - count] - unknowns[k] + settling[k - count] * self.dt));

        let row_scale = |k: usize| match gas.species.get(k) {
            Some(species) => self.distance * species.molar_mass,
            None => self.dt / surface.adsorbed[k - count].full_layer,
        };
        let (mut matrix, mut entries) = (vec![vec![R::from(0.0); size]; size], Vec::new());
        for (reaction, slopes) in surface.reactions.iter().zip(slopes) {
            for (row, &made) in reaction.yields.iter().enumerate().filter(|(_, made)| **made != 0.0) {
                slopes
                    .iter()
                    .for_each(|&(k, slope)| matrix[row][k] += slope * frozen.amounts[k] * (row_scale(row) * made));
                entries.extend(slopes.iter().map(|&(column, _)| (row, column)));
            }
        }
        let diagonal: Vec<R> =
            (0..size).map(|k| frozen.conductances.get(k).map_or(1.0.into(), |&own| own + outflow.max(0.0))).collect();
        let factors = Factors::new(&diagonal, &matrix, &sparse_order(size, entries.into_iter()));
        let by_outflow = [&unknowns[..count], &vec![R::from(0.0); size - count]].concat();
        let [held, response] = [residuals, by_outflow].map(|side| factors.solve(&side));
        let more_outflow = sum(&held[..count]) / sum(&response[..count]);
        let changes = zip_with(&held, &response, |held, response| held - response * more_outflow);
        let mut updated =
            zip_with(unknowns, &changes, |old, change| (old + change).at_least(0.0).select(old + change, old * 1e-3));
        let total = sum(&updated[..count]).recip();
        updated[..count].iter_mut().for_each(|fraction| *fraction *= total);
        updated[count..].iter_mut().for_each(|coverage| *coverage = coverage.min(1.0));
        updated
    }

    /// Solves at a wall temperature, starting from the outer composition.
    pub fn solve(&self, temperature: R) -> SurfaceState<R> {
        // An unknown has settled when it moves by less than a share of itself, plus a negligible trace. Coverages
        // are differences of very fast rates, and carry more round-off.
        let (tolerance, trace) = if self.coverages.is_empty() { (1e-12, 1e-24) } else { (1e-9, 1e-18) };
        let (count, size) = (self.outer.fractions.len(), self.outer.fractions.len() + self.coverages.len());
        let constants = self.surface.constants(self.gas, temperature, self.mechanism);
        let start: Vec<R> =
            self.outer.fractions.iter().chain(self.coverages).map(|x| x.max(0.0)).chain([0.0.into(); 2]).collect();
        let end = R::iterate(MOST_ITERATIONS, &start, |state| {
            let (old, iteration, frozen) = (&state[..size], state[size], self.freeze(temperature, &state[..count]));
            let improved =
                (0..2).fold(old.to_vec(), |unknowns, _| self.pass(&constants, temperature, &frozen, &unknowns));
            let excess = zip_with(&improved, old, |new, old| (new - old).abs() - (new * tolerance + trace));
            let unsettled = excess.into_iter().reduce(R::max).expect("a gas has species");
            let step = iteration.above(UNDAMPED_ITERATIONS).and(unsettled.above(0.0)).select(0.5, 1.0);
            let new = zip_with(&improved, old, |new, old| new * step + old * (R::from(1.0) - step));
            ([new, vec![iteration + 1.0, unsettled]].concat(), unsettled.above(0.0))
        });
        let amounts = zip_with(&end, &self.freeze(temperature, &end[..count]).amounts, |x, scale| x * scale);
        let progress =
            self.surface.progress(&constants, temperature, &amounts).into_iter().map(|(rate, _)| rate).collect();
        SurfaceState { fractions: end[..count].to_vec(), progress, temperature, unsettled: end[size + 1] }
    }

    /// How much hotter the wall is than its reactions could keep it against conduction, in K.
    fn overheating(&self, state: &SurfaceState<R>, outer_temperature: R) -> R {
        let [inner, outer] = [(state.temperature, &state.fractions), (outer_temperature, &self.outer.fractions)]
            .map(|(temperature, fractions)| self.gas.conductivity(temperature, fractions));
        let heat = self.surface.heat_release(self.gas, state.temperature, &state.progress);
        state.temperature - outer_temperature - heat * self.distance / mean(inner, outer)
    }

    /// Where `balances` is 1, solves for the temperature at which conduction carries off the heat of reaction;
    /// elsewhere at `first`.
    ///
    /// There may be three such temperatures. Walking from the gas's own in the direction of heating, at most 5 % at a
    /// time, finds the nearest stable one. Regula falsi with the Illinois rule then closes in on it.
    pub fn solve_with_energy(&self, first: R, balances: R) -> SurfaceState<R> {
        let (count, zero) = (self.outer.fractions.len(), R::from(0.0));
        let start =
            [vec![first, first, zero, first, zero], vec![zero; count + self.surface.reactions.len() + 2]].concat();
        let end = R::iterate(200, &start, |known| {
            let [trial, last, last_excess, far, far_excess] = std::array::from_fn(|index| known[index]);
            let mut state = self.solve(trial);
            let excess = self.overheating(&state, first) * balances;
            let has_crossed = (excess * last_excess).below(0.0);
            let (far, far_excess) = (has_crossed.select(last, far), has_crossed.select(last_excess, far_excess * 0.5));
            let between = trial - excess * (trial - far) / (excess - far_excess);
            let onward =
                (trial - (excess * 2.0).clamp(trial * -0.05, trial * 0.05)).clamp(TEMPERATURES[0], TEMPERATURES[1]);
            let next = far_excess.abs().above(TINY).select(between, onward);
            let miss = excess.abs() - 1e-7;
            state.unsettled = state.unsettled.max(miss);
            (
                [vec![next, trial, excess, far, far_excess], state.flat()].concat(),
                miss.above(0.0).and((next - trial).abs().above(0.0)),
            )
        });
        SurfaceState::from_flat(&end[5..], count)
    }
}
