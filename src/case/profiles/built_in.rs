//! The profiles that MFC has built in, with its constants, evaluated in double precision.

use std::f64::consts::{FRAC_PI_2, LN_2, PI, TAU};

use fluxwall_kernels::flow::{Model, Primitive};

use super::{Overwrite, Setting};
use crate::case::dictionary::Dictionary;
use crate::geometry::Grid;

type State = Primitive<f64>;

const GAMMA: f64 = 1.4;
const ATMOSPHERE: f64 = 101_325.0;
/// The least volume fraction of the two-fluid profiles.
const TRACE: f64 = 1e-9;

pub(super) fn read(d: &Dictionary, number: u64, patch: usize, grid: &Grid, model: &Model) -> Option<Overwrite> {
    let key = format!("patch_icpp({patch})%hcid");
    let parameter = |index: usize| d.real(&format!("patch_icpp({patch})%a({index})"));
    let species = model.gas().map_or(0, |gas| gas.species.len());
    match number {
        200 | 204 | 208 | 300 => d.require(model.density_count() == 2, &key, "this profile needs two fluids"),
        182 | 191 | 291 => d.require(species >= 4, &key, "this profile needs chemistry with at least four species"),
        _ => {}
    }
    let plain = |profile: fn(&Setting, &mut State)| -> Overwrite { Box::new(profile) };
    Some(match (number, patch) {
        (180, 2) => plain(|at, state| state.densities[0] = 1.0 + 0.2 * (5.0 * at.point[0]).sin()),
        (181, _) => plain(|at, state| state.densities[0] = 1.0 + 0.1 * (20.0 * PI * at.point[0]).sin()),
        (182, _) => plain(diffusing_pulse),
        (191, _) => plain(hydrogen_ramp),
        (200, _) => plain(cubic_drop),
        (202 | 203, _) => Box::new(move |at, state| gresho_vortex(at, state, number == 203)),
        (204, _) => plain(|at, state| rayleigh_taylor(at, state, 0.05 * ripple(at.point[0]))),
        (300, _) => plain(|at, state| rayleigh_taylor(at, state, 0.025 * (ripple(at.point[0]) + ripple(at.point[2])))),
        (205 | 206, _) => {
            let (height, across) = (parameter(2), usize::from(number == 205));
            Box::new(move |at, state| {
                if at.point[across] > height * (TAU * at.point[1 - across] - FRAC_PI_2).sin() {
                    take_material(at.first, state);
                }
            })
        }
        (207, _) => plain(kelvin_helmholtz),
        (208, _) => {
            let thickness = 5.0 * (grid.axes[0].least_width * grid.axes[1].least_width).sqrt();
            Box::new(move |at, state| richtmyer_meshkov(at, state, thickness))
        }
        (275, _) => {
            let (position, height, wavenumber) =
                (parameter(2), parameter(3), TAU * parameter(4) / grid.axes[1].length());
            Box::new(move |at, state| {
                if at.point[0] > position + height * (wavenumber * at.point[1]).sin() {
                    take_material(at.first, state);
                    state.velocity.copy_from_slice(&at.first.velocity);
                }
            })
        }
        (280, 1) => plain(isentropic_vortex),
        (281, 2) => plain(|at, state| _ = acoustic_dip(at, state, 0.4)),
        (282, 2) => plain(zero_circulation_vortex),
        (291, _) => plain(thermal_boundary_layer),
        (380, 1) => plain(taylor_green_3d),
        (180 | 280 | 281 | 282 | 380, _) => return None,
        _ => {
            d.lacks(&format!("the built-in profile hcid {number}"), &key);
            return None;
        }
    })
}

fn take_material(from: &State, state: &mut State) {
    state.densities.copy_from_slice(&from.densities);
    state.fractions.copy_from_slice(&from.fractions);
    state.pressure = from.pressure;
}

fn two_fluids(state: &mut State, first_share: f64, densities: [f64; 2]) {
    state.fractions.copy_from_slice(&[first_share, 1.0 - first_share]);
    state.densities.copy_from_slice(&[densities[0] * first_share, densities[1] * (1.0 - first_share)]);
}

/// Still gas at one atmosphere, from its temperature times its gas constant.
fn still_gas(state: &mut State, pressure_per_density: f64) {
    state.velocity.fill(0.0);
    (state.pressure, state.densities[0]) = (ATMOSPHERE, ATMOSPHERE / pressure_per_density);
}

/// The patch's two velocities are the speed and the length of the vortices.
pub(super) fn taylor_green(at: &Setting, state: &mut State) {
    let ([x, y, _], speed, length) = (at.point, at.own.velocity[0], at.own.velocity[1]);
    state.velocity.copy_from_slice(&[
        speed * (x / length).sin() * (y / length).cos(),
        -speed * (x / length).cos() * (y / length).sin(),
    ]);
    state.pressure = at.own.pressure
        + ((2.0 * x / length).cos() + (2.0 * y / length).cos()) * state.densities[0] * speed * speed / 16.0;
}

fn taylor_green_3d(at: &Setting, state: &mut State) {
    let ([x, y, z], speed) = (at.point, 37.6636429464809);
    (state.velocity[0], state.velocity[1]) =
        (speed * x.sin() * y.cos() * z.sin(), -speed * x.cos() * y.sin() * z.sin());
    state.pressure = ATMOSPHERE + speed * speed * ((2.0 * x).cos() + (2.0 * y).cos()) * ((2.0 * z).cos() + 2.0) / 16.0;
}

fn diffusing_pulse(at: &Setting, state: &mut State) {
    let g = 1.0 - 0.5 * (-((at.point[0] - 0.025) / 0.0025).powi(2)).exp();
    state.fractions[..4].copy_from_slice(&[0.142 + 0.053 * g, 0.1 - 0.1 * g, 0.214 * g, 0.758 - 0.167 * g]);
    let moles: f64 = state.fractions.iter().zip([31.998, 18.01508, 16.04256, 28.0134]).map(|(y, mass)| y / mass).sum();
    still_gas(state, 8314.4626 * moles * (1350.0 - 1030.0 * g));
}

fn hydrogen_ramp(at: &Setting, state: &mut State) {
    let x = at.point[0];
    state.fractions[0] = 1.0;
    still_gas(
        state,
        8314.4626 / 2.01588 * if x <= 0.025 { 700.0 + 12_000.0 * x } else { 1200.0 - 4000.0 * (x - 0.025) },
    );
}

fn thermal_boundary_layer(at: &Setting, state: &mut State) {
    let (y, last) = (at.point[1], state.fractions.len() - 1);
    (state.fractions[0], state.fractions[last]) = (0.233, 0.767);
    still_gas(state, 8.314462618 * (0.767 / 0.0280134 + 0.233 / 0.031999) * (600.0 + 525.0 * (y / 0.0003).tanh()));
    state.velocity[0] = 50.0 * (y / 0.008).tanh();
}

fn cubic_drop(at: &Setting, state: &mut State) {
    if at.point[1] <= (1.0 - at.point[0].powi(3)).powf(1.0 / 3.0) {
        two_fluids(state, TRACE, [1000.0, 1.0]);
        state.pressure = 1000.0;
    }
}

/// The patch's second velocity is the Mach number.
fn gresho_vortex(at: &Setting, state: &mut State, isentropic: bool) {
    let (x, y, mach) = (at.point[0] - 0.5, at.point[1] - 0.5, at.own.velocity[1]);
    let (s, peak) = (x.hypot(y) / 0.2, 0.4 * PI * mach);
    let (spin, rise) = match s {
        ..1.0 => (1.0, s * s / 2.0),
        ..2.0 => (2.0 / s - 1.0, s * s / 2.0 + 4.0 * (1.0 - s + s.ln())),
        _ => (0.0, 4.0 * LN_2 - 2.0),
    };
    state.velocity.copy_from_slice(&[-y, x].map(|arm| peak * spin * arm / 0.2));
    state.pressure = peak * peak * (1.0 / (GAMMA * mach * mach) - 0.5 + rise);
    if isentropic {
        state.densities[0] = state.pressure.powf(1.0 / GAMMA);
    }
}

fn ripple(x: f64) -> f64 {
    (10.0 * PI * x - FRAC_PI_2).sin() / (10.0 * PI)
}

fn rayleigh_taylor(at: &Setting, state: &mut State, displacement: f64) {
    let (y, interface) = (at.point[1], 0.7 + displacement);
    two_fluids(state, (0.5 * (1.0 + ((y - interface) / 0.0025).tanh())).clamp(TRACE, 1.0 - TRACE), [3.0, 1.0]);
    state.pressure = 1e5 + 9.81 * (3.0 * (1.2 - y.max(interface)) + (interface - y).max(0.0));
}

fn kelvin_helmholtz(at: &Setting, state: &mut State) {
    let layer = |height: f64| (-((at.point[1] - height) / 0.05).powi(2)).exp();
    state.velocity[1] = 0.1 * (2.0 * TAU * at.point[0]).sin() * (layer(0.75) + layer(0.25));
}

fn richtmyer_meshkov(at: &Setting, state: &mut State, thickness: f64) {
    let [x, y, _] = at.point;
    if x <= 0.7 {
        let light =
            1e-6 + (1.0 - 2e-6) * 0.5 * (1.0 + libm::erf((x - 0.4 + 0.1 * (TAU * (y + 0.25)).sin()) / thickness));
        two_fluids(state, 1.0 - light, [5.04, 1.0]);
    }
}

fn isentropic_vortex(at: &Setting, state: &mut State) {
    let (x, y) = (at.point[0] - at.centre[0], at.point[1] - at.centre[1]);
    let swirl = 5.0 / TAU * (1.0 - x * x - y * y).exp();
    let base = 1.0 - swirl * swirl / (4.0 * (GAMMA + 1.0));
    (state.densities[0], state.pressure) = (base.powf(GAMMA), base.powf(GAMMA + 1.0));
    state.velocity.copy_from_slice(&[at.own.velocity[0] + swirl * y, at.own.velocity[1] - swirl * x]);
}

/// It returns the dip's shape.
fn acoustic_dip(at: &Setting, state: &mut State, strength: f64) -> f64 {
    let shape = (0.5 * (1.0 - at.point[0].hypot(at.point[1]))).exp();
    let base = 1.0 - 0.5 * (GAMMA - 1.0) * strength * strength * shape;
    (state.densities[0], state.pressure) =
        (base.powf(1.0 / (GAMMA - 1.0)), ATMOSPHERE * base.powf(GAMMA / (GAMMA - 1.0)));
    shape
}

fn zero_circulation_vortex(at: &Setting, state: &mut State) {
    let swirl = 112.99092883944267 * acoustic_dip(at, state, 1.0 / 3.0) / 3.0;
    state.velocity.copy_from_slice(&[2.0 * swirl * at.point[1], swirl * at.point[0]]);
}
