//! Reactions split from the flow: α-QSS substeps (Mott, Oran & van Leer 2000) at fixed density and energy.

use super::Gas;
use crate::Real;
use crate::math::{TINY, polynomial, round, scaled, sum, zip_with};

/// The floor on a mass fraction that divides a loss rate.
const TRACE: f64 = 1e-16;

/// Each cell takes `ceil(2σ)` substeps within these bounds, σ being its largest relative change over the step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Substeps {
    pub least: usize,
    pub most: usize,
}

impl Substeps {
    fn count<R: Real>(self, gas: &Gas, masses: &[R], energy: R, dt: R) -> R {
        if self.least == self.most {
            return (self.least as f64).into();
        }
        let net = gas.rates(gas.caloric(masses).temperature(energy, None), masses).net;
        let floor = sum(masses) * TRACE;
        let fastest =
            zip_with(&net, masses, |rate, mass| rate.abs() / mass.max(floor)).into_iter().fold(R::from(0.0), R::max);
        let wanted = (fastest * dt * 2.0).clamp(self.least as f64, self.most as f64);
        let nearest = round(wanted);
        nearest.below(wanted).select(nearest + 1.0, nearest)
    }

    /// The partial densities after reacting for `dt`, at an internal energy per volume.
    pub fn react<R: Real>(self, gas: &Gas, masses: &[R], energy: R, dt: R) -> Vec<R> {
        let count = self.count(gas, masses, energy, dt);
        let start = [masses, &[1200.0.into(), count]].concat();
        let mut end = R::iterate(self.most, &start, |state| {
            let (masses, guess, left) = (&state[..masses.len()], state[masses.len()], state[masses.len() + 1] - 1.0);
            let (masses, temperature) = substep(gas, masses, energy, guess, dt / count);
            ([masses, vec![temperature, left]].concat(), left.above(0.5))
        });
        end.truncate(masses.len());
        end
    }
}

/// One predictor and corrector. It also returns the predicted temperature, as the next guess.
fn substep<R: Real>(gas: &Gas, masses: &[R], energy: R, guess: R, dt: R) -> (Vec<R>, R) {
    let density = sum(masses);
    // Per species: the mass made over the substep, the mass lost, and the share lost.
    let changes = |masses: &[R], guess: R| {
        let temperature = gas.caloric(masses).temperature(energy, Some(guess));
        let rates = gas.rates(temperature, masses);
        let (made, lost) = (scaled(&rates.creation, dt), scaled(&rates.destruction, dt));
        let share = zip_with(&lost, masses, |lost, mass| lost / mass.max(density * TRACE));
        (made, lost, share, temperature)
    };
    let (made, lost, share, temperature) = changes(masses, guess);
    let alpha: Vec<R> = share
        .iter()
        .map(|&r| polynomial(r, &[180.0, 60.0, 11.0, 1.0]) / polynomial(r, &[360.0, 60.0, 12.0, 1.0]))
        .collect();
    let advance = |k: usize, change: R, share: R| (masses[k] + change / (alpha[k] * share + 1.0)).max(0.0);
    let predicted: Vec<R> = (0..masses.len()).map(|k| advance(k, made[k] - lost[k], share[k])).collect();
    let (made_late, _, share_late, temperature) = changes(&predicted, temperature);
    let correct = |k: usize| {
        let share = (share[k] + share_late[k]) * 0.5;
        advance(k, made[k] + alpha[k] * (made_late[k] - made[k]) - share * masses[k], share)
    };
    let corrected: Vec<R> = (0..masses.len()).map(correct).collect();
    (rescaled(gas, masses, &corrected), temperature)
}

/// The scheme does not conserve mass, so the species that react are scaled to restore it. Inert ones keep their bits.
fn rescaled<R: Real>(gas: &Gas, old: &[R], new: &[R]) -> Vec<R> {
    let reacting = gas.reacting();
    let reacts = |k: &usize| reacting[*k];
    let (gained, held): (Vec<R>, Vec<R>) = (0..old.len()).filter(reacts).map(|k| (new[k] - old[k], new[k])).unzip();
    // Scaling by the surplus, not by the ratio, leaves a cell in which nothing happened exactly as it was.
    let surplus = (sum(&gained) / sum(&held).max(TINY)).min(1.0);
    (0..old.len()).map(|k| if reacts(&k) { new[k] - new[k] * surplus } else { old[k] }).collect()
}
