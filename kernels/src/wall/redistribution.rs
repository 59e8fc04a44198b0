//! State redistribution (Berger & Giuliani 2021), which lets a cell of any size take the full step.
//!
//! A small cell and shares of its larger neighbours form a pool. Each member keeps its own departure from the pool's
//! mean, in place of a reconstructed slope, and takes a blend of its own rate and the pool's. So a steady state is
//! left exactly as it is, and the order does not fall. Only where a member would turn unphysical do the departures
//! shrink (Zhang & Shu 2010), at worst to the plain mean.

use crate::Real;
use crate::flow::{Conserved, Model};
use crate::math::{TINY, dot, scaled, sum, zip_with};

/// A member keeps this share of its own density and heat, or of the pool's if that is less.
const LEAST_KEPT: f64 = 0.1;
/// A mass or volume fraction may fall this far below zero unchecked.
const UNDERSHOOT: f64 = 1e-10;

/// A cell's state, and the rate that its own fluxes give it.
#[derive(Clone, Debug)]
pub struct Member<R> {
    pub state: Conserved<R>,
    pub rate: Conserved<R>,
}

/// Per variable, what a pool does to any member.
#[derive(Clone, Debug)]
pub struct Pool<R> {
    /// The share of the departures that is kept; one in smooth flow.
    pub kept: Vec<R>,
    /// The part of the rate that all members get alike.
    pub common: Vec<R>,
    /// The weight of a member's own rate.
    pub privacy: R,
    /// Where several fluids pool, its [`Member::acceleration`].
    pub acceleration: Vec<R>,
}

/// The share of the way from a pool's mean to a member's new value over which a positive quantity stays so.
fn safe_share<R: Real>(mean: R, old: R, new: R, undershoot: R) -> R {
    let floor = mean.min(old).max(0.0) * LEAST_KEPT - undershoot;
    new.below(floor).select((mean - floor).max(0.0) / (mean - new).max(TINY), 1.0).min(1.0)
}

/// What a member's rate gets beside the pool's, so that a light fluid accelerates no faster than a heavy one. It sums
/// to zero over the pool.
fn inertial_rate<R: Real>(acceleration: &[R], state: &Conserved<R>) -> Conserved<R> {
    let mut rate = state.map(|_| 0.0.into());
    if let [density, power, acceleration @ ..] = acceleration {
        let surplus = sum(&state.masses) - *density;
        (rate.momentum, rate.energy) = (scaled(acceleration, surplus), *power * surplus);
    }
    rate
}

impl<R: Real> Member<R> {
    /// Its density, the power per mass that changes its speed, and its acceleration; nothing for one fluid or a gas.
    fn acceleration(&self, model: &Model) -> Vec<R> {
        if model.density_count() == 1 {
            return Vec::new();
        }
        let (density, gain) = (sum(&self.state.masses), sum(&self.rate.masses));
        let velocity = scaled(&self.state.momentum, density.recip());
        let acceleration = zip_with(&self.rate.momentum, &velocity, |rate, u| (rate - u * gain) * density.recip());
        [vec![density, dot(&velocity, &acceleration)], acceleration].concat()
    }

    fn after(&self, dt: R) -> Conserved<R> {
        self.state.zip(&self.rate, |old, rate| old + dt * rate)
    }
}

impl<R: Real> Pool<R> {
    /// How many values a pool has at most.
    pub fn count(model: &Model) -> usize {
        2 * model.conserved_count() + 1 + if model.density_count() > 1 { model.dims + 2 } else { 0 }
    }

    /// The length of [`Pool::safe_shares`].
    pub fn share_count(model: &Model) -> usize {
        1 + model.gas().map_or(0, |gas| gas.species.len())
    }

    /// The share of its departure from the pool's `mean` that a member can keep through an Euler step: of all its
    /// variables, then of each species. Fluids shrink together, which keeps the pressure level across an interface.
    /// A species shrinks alone, so that a trace does not cost the rest their accuracy.
    pub fn safe_shares(model: &Model, mean: &Member<R>, member: &Member<R>, privacy: R, dt: R) -> Vec<R> {
        let pooled = mean.rate.zip(&inertial_rate(&mean.acceleration(model), &member.state), |rate, more| rate + more);
        let rate = member.rate.zip(&pooled, |own, pooled| pooled + privacy * (own - pooled));
        let (mean, old, new) = (mean.after(dt), &member.state, Member { state: member.state.clone(), rate }.after(dt));
        let share = |of: &dyn Fn(&Conserved<R>) -> R, new: &Conserved<R>, undershoot: R| {
            safe_share(of(&mean), of(old), of(new), undershoot)
        };
        let masses =
            (0..new.masses.len()).map(|k| share(&|state| state.masses[k], &new, sum(&mean.masses) * UNDERSHOOT));
        let (species, fluids): (Vec<R>, Vec<R>) = masses.partition(|_| model.gas().is_some());
        let fractions =
            (0..new.volume_fractions.len()).map(|k| share(&|state| state.volume_fractions[k], &new, UNDERSHOOT.into()));
        let first =
            fluids.into_iter().chain(fractions).fold(share(&|state| sum(&state.masses), &new, 0.0.into()), R::min);
        let nearer = mean.zip(&new, |mean, new| mean + first * (new - mean));
        [vec![first * share(&|state| model.thermal_energy(state), &nearer, 0.0.into())], species].concat()
    }

    /// `shares` are the least of the members' [`Pool::safe_shares`].
    pub fn new(model: &Model, mean: &Member<R>, shares: &[R], privacy: R, dt: R) -> Self {
        let mut kept = vec![shares[0]; model.conserved_count()];
        kept.iter_mut().zip(&shares[1..]).for_each(|(kept, &species)| *kept = kept.min(species));
        let (rate, after) = (mean.rate.flat(), mean.after(dt).flat());
        let common =
            |k: usize| kept[k] * (R::from(1.0) - privacy) * rate[k] + (R::from(1.0) - kept[k]) * dt.recip() * after[k];
        Self { common: (0..kept.len()).map(common).collect(), kept, privacy, acceleration: mean.acceleration(model) }
    }

    /// The rate of the share of a member that lies in this pool.
    pub fn rate_of(&self, member: &Member<R>, dt: R) -> Vec<R> {
        let (state, rate) = (member.state.flat(), member.rate.flat());
        let inertial = scaled(&inertial_rate(&self.acceleration, &member.state).flat(), R::from(1.0) - self.privacy);
        let own = |k: usize| {
            self.kept[k] * self.privacy * rate[k] - (R::from(1.0) - self.kept[k]) * dt.recip() * state[k]
                + self.kept[k] * inertial[k]
        };
        zip_with(&self.common, &(0..state.len()).map(own).collect::<Vec<R>>(), |common, own| common + own)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::flow::{Fluid, Fluids, Medium};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_pool_conserves_and_keeps_its_members_physical(
            cells in prop::collection::vec((0.01..5.0, 1.0..50.0, [-9.0..9.0, -9.0..9.0, -99.0..99.0], 0.01..1.0f64), 2..6),
            privacy in 0.0..1.0,
        ) {
            let air = Fluids { fluids: vec![Fluid { gamma: 2.5, ..Default::default() }], pure: true, ..Default::default() };
            let (model, dt) = (Model { dims: 1, medium: Medium::Fluids(air) }, 0.1);
            let member = |(density, energy, rate, _): &(f64, f64, [f64; 3], f64)| Member {
                state: model.conserved_from(&[*density, 0.0, *energy]),
                rate: model.conserved_from(rate),
            };
            let members: Vec<Member<f64>> = cells.iter().map(member).collect();
            let weights: Vec<f64> = cells.iter().map(|cell| cell.3 / cells.iter().map(|cell| cell.3).sum::<f64>()).collect();
            let total = |all: &[Vec<f64>]| [0, 1, 2].map(|k| all.iter().zip(&weights).map(|(state, w)| state[k] * w).sum::<f64>());
            let mean = |part: fn(&Member<f64>) -> Vec<f64>| model.conserved_from(&total(&members.iter().map(part).collect::<Vec<_>>()));
            let mean = Member { state: mean(|member| member.state.flat()), rate: mean(|member| member.rate.flat()) };
            let share = members.iter().map(|member| Pool::safe_shares(&model, &mean, member, privacy, dt)[0]).fold(1.0, f64::min);
            let pool = Pool::new(&model, &mean, &[share], privacy, dt);
            let after = |member: &Member<f64>, rate: &[f64]| zip_with(&member.state.flat(), rate, |old, rate| old + dt * rate);
            let pooled: Vec<Vec<f64>> = members.iter().map(|member| after(member, &pool.rate_of(member, dt))).collect();
            let plain: Vec<Vec<f64>> = members.iter().map(|member| after(member, &member.rate.flat())).collect();
            prop_assert!(total(&pooled).iter().zip(total(&plain)).all(|(a, b)| (a - b).abs() < 1e-12));
            let is_physical = |state: &[f64]| state[0] > 0.0 && model.thermal_energy(&model.conserved_from(state)) > 0.0;
            prop_assert!(!is_physical(&total(&plain)) || pooled.iter().all(|state| is_physical(state)));
        }
    }
}
