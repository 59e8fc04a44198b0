//! Approximate Riemann solvers: two states and an axis in, a flux out.

mod hll;
mod hllc;
mod speeds;

pub use speeds::{Average, WaveSpeeds};

use super::{Conserved, Model, Point};
use crate::Real;
use crate::math::zip_with;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Hll,
    Hllc,
    LaxFriedrichs,
}

/// Ways to keep dissipation in proportion at low Mach numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LowMach {
    Off,
    /// An anti-diffusive pressure term (Chen et al. 2022).
    Pressure,
    /// A reduced jump in normal velocity (Thornber et al. 2008); HLLC only.
    Velocity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Riemann {
    pub solver: Solver,
    pub wave_speeds: WaveSpeeds,
    pub low_mach: LowMach,
}

/// The inviscid flux through a face.
#[derive(Clone, Debug)]
pub struct Flux<R> {
    pub conserved: Conserved<R>,
    /// Per volume fraction, the face value whose difference drives its source: see [`Riemann::fraction_source`].
    pub transported: Vec<R>,
}

impl<R: Real> Flux<R> {
    pub fn flat(&self) -> Vec<R> {
        [self.conserved.flat(), self.transported.clone()].concat()
    }

    /// A flux of the same shape, holding `values`.
    pub fn with(&self, values: &[R]) -> Self {
        let (conserved, transported) = values.split_at(values.len() - self.transported.len());
        Self { conserved: self.conserved.with(conserved), transported: transported.to_vec() }
    }
}

/// A solved Riemann problem.
#[derive(Clone, Debug)]
pub struct Solution<R> {
    pub flux: Flux<R>,
    /// The flux of normal momentum without its pressure part.
    pub advected_momentum: R,
    /// The velocity at which viscous stress does work on the face.
    pub velocity: Vec<R>,
}

impl Riemann {
    pub fn solve<R: Real>(&self, model: &Model, left: &Point<R>, right: &Point<R>, axis: usize) -> Solution<R> {
        match self.solver {
            Solver::Hllc => hllc::solve(self, model, left, right, axis),
            Solver::Hll => {
                let waves = self.wave_speeds.estimate(
                    model,
                    [left, right],
                    [left, right].map(|side| side.primitive.velocity[axis]),
                );
                hll::solve(self, left, right, axis, waves.left, waves.right)
            }
            Solver::LaxFriedrichs => {
                let fastest =
                    left.speed_squared.max(right.speed_squared).sqrt() + left.sound_speed.max(right.sound_speed);
                hll::solve(self, left, right, axis, -fastest, fastest)
            }
        }
    }

    /// What [`Riemann::solve`] gives for two equal states.
    pub fn flux_of<R: Real>(&self, point: &Point<R>, axis: usize) -> Flux<R> {
        let mut conserved = point.flux(axis);
        let count = conserved.volume_fractions.len();
        if !self.carries_fractions_as_dissipation() {
            return Flux { conserved, transported: vec![point.primitive.velocity[axis]; count] };
        }
        conserved.volume_fractions.fill(0.0.into());
        Flux { conserved, transported: point.primitive.fractions[..count].to_vec() }
    }

    /// Whether the flux of a volume fraction is dissipation alone, its advection being all in the source.
    pub fn carries_fractions_as_dissipation(&self) -> bool {
        self.solver != Solver::Hllc
    }

    /// What each volume fraction of a cell gains, times the cell's width, beside its flux difference.
    ///
    /// `jumps` are the changes of [`Flux::transported`] across the cell. HLLC transports the face velocity and adds
    /// `α ∇·u` to a conservative flux (Johnsen & Colonius 2006). HLL transports α and adds `−u·∇α` to a dissipation.
    /// Wood's mixture also compacts, with `expansions`: the jumps with an axisymmetric grid's spreading.
    pub fn fraction_source<R: Real>(
        &self,
        model: &Model,
        cell: &Point<R>,
        axis: usize,
        jumps: &[R],
        expansions: &[R],
    ) -> Vec<R> {
        let weight =
            |alpha: R| if self.carries_fractions_as_dissipation() { -cell.primitive.velocity[axis] } else { alpha };
        let mut sources = zip_with(jumps, &cell.primitive.fractions, |jump, alpha| weight(alpha) * jump);
        if let Some(mixture) = model.fluids().filter(|mixture| mixture.wood_sound_speed) {
            let compaction = mixture.compaction(&cell.primitive.fractions, cell.primitive.pressure) * expansions[0];
            sources[0] += compaction;
            sources[jumps.len() - 1] -= compaction;
        }
        sources
    }
}

/// The larger Mach number of the two states, at most one.
fn local_mach<R: Real>(left: &Point<R>, right: &Point<R>) -> R {
    let mach = |side: &Point<R>| side.speed_squared.sqrt() / side.sound_speed;
    mach(left).max(mach(right)).min(1.0)
}

/// `value` where the face lies inside the wave fan, otherwise zero.
fn if_subsonic<R: Real>(slowest: R, fastest: R, value: R) -> R {
    slowest.below(0.0).and(fastest.above(0.0)).select(value, 0.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::flow::{Fluid, Fluids, Medium, Primitive};

    fn water_and_air() -> Model {
        let fluid = |gamma, pi_inf| Fluid { gamma, pi_inf, ..Default::default() };
        let fluids = Fluids { fluids: vec![fluid(0.3, 7.0), fluid(2.5, 0.0)], ..Default::default() };
        Model { dims: 2, medium: Medium::Fluids(fluids) }
    }

    fn state() -> impl Strategy<Value = Primitive<f64>> {
        (0.1..5.0, 0.1..5.0, -3.0..3.0, -3.0..3.0, 0.5..5.0, 0.01..0.99f64).prop_map(|(a, b, u, v, pressure, alpha)| {
            Primitive { densities: vec![a, b], velocity: vec![u, v], pressure, fractions: vec![alpha, 1.0 - alpha] }
        })
    }

    fn schemes() -> impl Iterator<Item = Riemann> {
        let speeds = [WaveSpeeds::Direct, WaveSpeeds::Pressure(Average::Arithmetic)];
        let options = speeds.into_iter().flat_map(|speeds| [LowMach::Off, LowMach::Pressure].map(|low| (speeds, low)));
        options.flat_map(|(wave_speeds, low_mach)| {
            [Solver::Hll, Solver::Hllc, Solver::LaxFriedrichs].map(|solver| Riemann { solver, wave_speeds, low_mach })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn equal_states_give_the_physical_flux(state in state(), axis in 0..2usize) {
            let model = water_and_air();
            let point = model.point(&state);
            for scheme in schemes() {
                let found = scheme.solve(&model, &point, &point, axis).flux.flat();
                for (found, exact) in found.iter().zip(scheme.flux_of(&point, axis).flat()) {
                    prop_assert!((found - exact).abs() < 1e-12 * (1.0 + exact.abs()), "{scheme:?}");
                }
            }
        }

        #[test]
        fn mirrored_states_carry_no_mass_or_energy(state in state()) {
            let model = water_and_air();
            let mut mirrored = state.clone();
            mirrored.velocity[0] *= -1.0;
            for scheme in schemes().filter(|scheme| scheme.wave_speeds == WaveSpeeds::Direct) {
                let flux = scheme.solve(&model, &model.point(&state), &model.point(&mirrored), 0).flux.conserved;
                prop_assert!(flux.masses.iter().chain([&flux.energy]).all(|flux| flux.abs() < 1e-12), "{scheme:?}");
            }
        }
    }
}
