//! Transport properties from kinetic theory, fitted as Cantera fits them, since its users' results rest on the fits.

use std::f64::consts::PI;

use fluxwall_kernels::gas::{GAS_CONSTANT, Species, TransportFits};
use nalgebra::{DMatrix, DVector};
use serde::Deserialize;

use super::collision::Integrals;
use super::units::AVOGADRO;

const BOLTZMANN: f64 = 1.380649e-23;
const VACUUM_PERMITTIVITY: f64 = 8.854187812773345e-12;
const DEBYE: f64 = 1e-21 / 299_792_458.0;
const ANGSTROM: f64 = 1e-10;
const FIT_POINTS: usize = 50;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Geometry {
    Atom,
    Linear,
    Nonlinear,
}

/// A species' `transport` entry. Its units are fixed: Å, K, debye and Å³.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Molecule {
    geometry: Geometry,
    pub diameter: f64,
    pub well_depth: f64,
    #[serde(default)]
    dipole: f64,
    #[serde(default)]
    polarizability: f64,
    #[serde(default)]
    rotational_relaxation: f64,
}

/// `d_a·d_b/(4πε₀·ε·σ³)` for a well depth in K and a diameter in Å.
fn dipole_energy(a: &Molecule, b: &Molecule, well_depth: f64, diameter: f64) -> f64 {
    a.dipole * b.dipole * DEBYE * DEBYE
        / (4.0 * PI * VACUUM_PERMITTIVITY * well_depth * BOLTZMANN * (diameter * ANGSTROM).powi(3))
}

/// The potential between two molecules.
struct Pair {
    /// kg
    reduced_mass: f64,
    /// πσ², in m².
    cross_section: f64,
    well_depth: f64,
    integrals: Integrals,
}

impl Pair {
    fn new((a, mass_a): (&Molecule, f64), (b, mass_b): (&Molecule, f64)) -> Self {
        let (diameter, well_depth) = (0.5 * (a.diameter + b.diameter), (a.well_depth * b.well_depth).sqrt());
        // A polar molecule induces a dipole in a non-polar one.
        let induction = |polar: &Molecule, other: &Molecule| {
            let strength = other.polarizability / other.diameter.powi(3)
                * dipole_energy(polar, polar, polar.well_depth, polar.diameter);
            if other.dipole == 0.0 { 0.25 * strength * (polar.well_depth / other.well_depth).sqrt() } else { 0.0 }
        };
        let induced = 1.0 + induction(a, b) + induction(b, a);
        Self {
            reduced_mass: mass_a * mass_b / (AVOGADRO * (mass_a + mass_b)),
            cross_section: PI * (diameter * ANGSTROM * induced.powf(-1.0 / 6.0)).powi(2),
            well_depth: well_depth * induced * induced,
            integrals: Integrals::new(0.5 * dipole_energy(a, b, well_depth, diameter)),
        }
    }

    /// Of a pure gas, in Pa s.
    fn viscosity(&self, temperature: f64) -> f64 {
        let omega = self.integrals.at(temperature / self.well_depth).1;
        5.0 / 16.0 * (2.0 * PI * self.reduced_mass * BOLTZMANN * temperature).sqrt() / (self.cross_section * omega)
    }

    /// Times the pressure, in Pa m²/s.
    fn diffusivity(&self, temperature: f64) -> f64 {
        let omega = self.integrals.at(temperature / self.well_depth).0;
        3.0 / 16.0 * (2.0 * PI / self.reduced_mass).sqrt() * (BOLTZMANN * temperature).powf(1.5)
            / (self.cross_section * omega)
    }

    /// Of a pure gas, from its translational, rotational and vibrational parts (Warnatz 1982), in W/(m K).
    fn conductivity(&self, species: &Species, molecule: &Molecule, temperature: f64) -> f64 {
        let rotation = match molecule.geometry {
            Geometry::Atom => 0.0,
            Geometry::Linear => 1.0,
            Geometry::Nonlinear => 1.5,
        };
        let parker = |temperature: f64| {
            let reduced = temperature / self.well_depth;
            1.0 + PI.powf(1.5) / reduced.sqrt() * (0.5 + 1.0 / reduced) + (0.25 * PI * PI + 2.0) / reduced
        };
        let viscosity = self.viscosity(temperature);
        let f = species.molar_mass * self.diffusivity(temperature) / (GAS_CONSTANT * temperature * viscosity);
        let collisions = molecule.rotational_relaxation * parker(298.0) / parker(temperature);
        let b = 2.0 / PI * (2.5 - f) / (collisions + 2.0 / PI * (5.0 / 3.0 * rotation + f));
        let vibration = species.thermo.heat_capacity(temperature) - 2.5 - rotation;
        let modes = 3.75 * (1.0 - 2.0 / 3.0 * b * rotation) + f * (1.0 + b) * rotation + f * vibration;
        viscosity * GAS_CONSTANT / species.molar_mass * modes
    }
}

/// Least squares with each residual times `weight(y)`, by QR; the normal equations would lose too many digits.
pub(super) fn fit_polynomial<const TERMS: usize>(x: &[f64], y: &[f64], weight: impl Fn(f64) -> f64) -> [f64; TERMS] {
    let factors = DMatrix::from_fn(x.len(), TERMS, |row, degree| x[row].powi(degree as i32) * weight(y[row])).qr();
    let mut right = DVector::from_fn(x.len(), |row, _| y[row] * weight(y[row]));
    factors.q_tr_mul(&mut right);
    let solution = factors.r().solve_upper_triangular(&right.rows(0, TERMS));
    std::array::from_fn(|degree| solution.as_ref().map_or(f64::NAN, |solution| solution[degree]))
}

/// Fits over the temperatures at which all species have thermodynamic data.
pub(super) fn fit(species: &[Species], molecules: &[Molecule], (coldest, hottest): (f64, f64)) -> TransportFits {
    let temperatures = (0..FIT_POINTS).map(|n| coldest + (hottest - coldest) / (FIT_POINTS - 1) as f64 * n as f64);
    let logarithms: Vec<f64> = temperatures.clone().map(f64::ln).collect();
    let fit = |property: &dyn Fn(f64) -> f64| {
        fit_polynomial(&logarithms, &temperatures.clone().map(property).collect::<Vec<_>>(), f64::recip)
    };
    let pair =
        |j: usize, k: usize| Pair::new((&molecules[j], species[j].molar_mass), (&molecules[k], species[k].molar_mass));
    let mut fits = TransportFits::default();
    for j in 0..species.len() {
        let own = pair(j, j);
        fits.viscosity.push(fit(&|t| (own.viscosity(t) / t.sqrt()).sqrt()));
        fits.conductivity.push(fit(&|t| own.conductivity(&species[j], &molecules[j], t) / t.sqrt()));
        fits.diffusivity
            .push((0..=j).map(|k| pair(j, k)).map(|pair| fit(&|t| pair.diffusivity(t) / t.powf(1.5))).collect());
    }
    fits
}
