//! Immersed walls: surface chemistry, the flux wall and the ghost-cell wall. Normals point into the fluid.

pub mod balance;
pub mod corners;
pub mod flux_wall;
pub mod ghost_cell;
pub mod limits;
pub mod lumped;
pub mod redistribution;
pub mod sharing;
pub mod slopes;
pub mod surface;

use balance::{Balance, SurfaceState};
use surface::Surface;

use crate::flow::{Model, Point, Primitive};
use crate::gas::diffusion::Diffusion;
use crate::math::{TINY, exp, ln, scaled, sum};
use crate::{Real, Test};

/// What a body does to the fluid at one wall point. Switches are 0 or 1, so that one kernel serves all bodies.
#[derive(Clone, Debug)]
pub struct Wall<R> {
    pub normal: Vec<R>,
    pub slips: R,
    /// The held temperature in K, or zero if it is not held.
    pub temperature: R,
    /// The temperature follows from the surface's energy balance. If it is neither held nor that, no heat flows.
    pub balances: R,
    /// The number of its surface mechanism; zero for none.
    pub reacts: R,
    /// The fluid is blown out at `blow_speed·(p/blow_pressure)^blow_exponent`.
    pub blow_speed: R,
    pub blow_pressure: R,
    pub blow_exponent: R,
    /// Mass fractions of the injected gas; all zero to blow the gas that is there.
    pub injected: Vec<R>,
}

impl<R: Copy> Wall<R> {
    pub fn map<U>(&self, f: impl Fn(R) -> U) -> Wall<U> {
        let each = |values: &[R]| values.iter().map(|&value| f(value)).collect();
        Wall {
            normal: each(&self.normal),
            slips: f(self.slips),
            temperature: f(self.temperature),
            balances: f(self.balances),
            reacts: f(self.reacts),
            blow_speed: f(self.blow_speed),
            blow_pressure: f(self.blow_pressure),
            blow_exponent: f(self.blow_exponent),
            injected: each(&self.injected),
        }
    }
}

/// The physics that all walls of a case share.
#[derive(Clone, Copy)]
pub struct Physics<'a> {
    pub model: &'a Model,
    pub viscous: bool,
    pub conducts: bool,
    /// Whether the scheme scales its acoustic dissipation with the Mach number.
    pub low_mach: bool,
    pub diffusion: Option<Diffusion>,
    pub surface: Option<&'a Surface>,
    /// Whether any wall [`Wall::balances`].
    pub has_energy_balance: bool,
}

/// The fluid on the wall itself.
pub struct WallFluid<R> {
    pub point: Point<R>,
    /// The prescribed part of the outward speed.
    pub blow_speed: R,
    /// The outward speed at which the gas leaves the surface reactions.
    pub stefan_speed: R,
    pub chemistry: SurfaceState<R>,
}

impl<R: Real> Wall<R> {
    /// Whether heat flows between the wall and the fluid.
    pub fn is_thermal(&self) -> Test<R> {
        (self.temperature + self.balances).above(0.0)
    }

    /// The fluid on the wall, given the fluid `distance` away along the normal, and the coverages at the start of a
    /// step of length `dt`.
    pub fn fluid(&self, physics: Physics, outer: &Primitive<R>, distance: R, coverages: &[R], dt: R) -> WallFluid<R> {
        let model = physics.model;
        let temperature = self.temperature.above(0.0).select(self.temperature, model.point(outer).temperature);
        let mut state = outer.clone();
        let mut chemistry = SurfaceState {
            fractions: outer.fractions.clone(),
            progress: Vec::new(),
            temperature,
            unsettled: 0.0.into(),
        };
        let mut changed = self.temperature;
        if let Some(gas) = model.gas() {
            if let (Some(surface), Some(diffusion)) = (physics.surface, physics.diffusion) {
                let balance =
                    Balance { gas, surface, diffusion, outer, distance, mechanism: self.reacts, coverages, dt };
                chemistry = match physics.has_energy_balance {
                    true => balance.solve_with_energy(temperature, self.balances),
                    false => balance.solve(temperature),
                };
            }
            state.fractions = sum(&self.injected).above(0.0).select_each(&self.injected, &chemistry.fractions);
            changed += self.reacts + sum(&self.injected);
        }
        let temperature = chemistry.temperature;
        state.densities =
            changed.above(0.0).select_each(&model.at_temperature(&state, temperature).densities, &state.densities);
        let mut point = model.point(&state);
        point.temperature = temperature;
        let released =
            physics.surface.zip(model.gas()).map(|(surface, gas)| sum(&surface.mass_rates(gas, &chemistry.progress)));
        let pressure_ratio = (outer.pressure / self.blow_pressure).max(TINY);
        let blow_speed = self.blow_speed * exp(ln(pressure_ratio) * self.blow_exponent);
        WallFluid { stefan_speed: released.unwrap_or(0.0.into()) / point.density, point, blow_speed, chemistry }
    }

    /// The velocity of the fluid on a no-slip wall that blows at `speed`.
    pub fn blowing(&self, speed: R) -> Vec<R> {
        scaled(&self.normal, speed)
    }
}
