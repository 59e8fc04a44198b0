//! Diffusion of species and heat in a gas, without Soret or pressure effects.

use super::Gas;
use crate::Real;
use crate::math::{dot, mean, sum, zip_with};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Diffusion {
    /// Hirschfelder and Curtiss's approximation, with a correction velocity that makes the fluxes sum to zero.
    MixtureAveraged,
    /// Every species diffuses like heat.
    UnityLewis,
}

/// The state of one of the two cells that share a face.
pub struct Cell<R> {
    pub density: R,
    pub temperature: R,
    /// The temperature whose difference conducts heat. A ghost cell may set it apart from its own.
    pub conduction_temperature: R,
    pub fractions: Vec<R>,
    /// From [`Diffusion::properties`].
    pub properties: Vec<R>,
}

impl Diffusion {
    /// Length of [`Diffusion::properties`].
    pub fn property_count(self, gas: &Gas) -> usize {
        if self == Self::UnityLewis { 2 } else { 1 + gas.species.len() }
    }

    /// The conductivity, then the diffusivities: one for each species, or one for all.
    pub fn properties<R: Real>(self, gas: &Gas, density: R, pressure: R, temperature: R, fractions: &[R]) -> Vec<R> {
        let conductivity = gas.conductivity(temperature, fractions);
        let diffusivities = match self {
            Self::MixtureAveraged => gas.diffusivities(temperature, pressure, fractions),
            Self::UnityLewis => {
                let cp = gas.caloric(fractions).energy_and_cv(temperature).1 + gas.gas_constant(fractions);
                vec![conductivity / (density * cp)]
            }
        };
        [vec![conductivity], diffusivities].concat()
    }

    /// The fluxes of each species and of energy from `l` toward `r`, whose centres are `1/inverse_distance` apart.
    pub fn flux<R: Real>(self, gas: &Gas, l: &Cell<R>, r: &Cell<R>, inverse_distance: R) -> (Vec<R>, R) {
        let properties = zip_with(&l.properties, &r.properties, |l, r| l + r);
        let conduction = |drop: R| properties[0] * drop * (inverse_distance * 0.5);
        let conductance = (l.density + r.density) * (inverse_distance * 0.25);
        let (h_l, h_r) = (gas.enthalpies(l.temperature), gas.enthalpies(r.temperature));
        if self == Self::UnityLewis {
            let along = |l: R, r: R| conductance * properties[1] * (l - r);
            let mirrored = (l.conduction_temperature - l.temperature) - (r.conduction_temperature - r.temperature);
            let energy = along(dot(&l.fractions, &h_l), dot(&r.fractions, &h_r)) + conduction(mirrored);
            return (zip_with(&l.fractions, &r.fractions, along), energy);
        }
        let (w_l, w_r) = (gas.molar_mass(&l.fractions), gas.molar_mass(&r.fractions));
        let conductance = conductance / mean(w_l, w_r);
        // W_k·X_k = W·Y_k
        let drops = zip_with(&l.fractions, &r.fractions, |l, r| l * w_l - r * w_r);
        let plain = zip_with(&properties[1..], &drops, |diffusivity, drop| diffusivity * drop * conductance);
        let correction = sum(&plain) * 0.5;
        let species =
            zip_with(&plain, &zip_with(&l.fractions, &r.fractions, |l, r| l + r), |flux, y| flux - y * correction);
        let carried = dot(&species, &zip_with(&h_l, &h_r, |l, r| l + r)) * 0.5;
        (species, carried + conduction(l.conduction_temperature - r.conduction_temperature))
    }
}
