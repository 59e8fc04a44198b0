//! The flux wall: each patch of true surface in a cut cell carries exactly what that surface gives and takes.
//!
//! A patch closes its own balance between the wall and a sample of the fluid on its normal, at the distance ℓ in which
//! steady diffusion is linear.

use super::slopes::Slopes;
use super::{Physics, Wall};
use crate::Real;
use crate::flow::viscous::Gradient;
use crate::flow::{Point, Primitive};
use crate::math::{dot, mean, scaled, sum, zip_with};

/// The least distance of a sample from the wall, in cells, where the neighbours give a gradient to reach it with.
const NEAREST_SAMPLE: f64 = 0.25;
/// The same in a gap that is narrower than the cell.
const NARROWEST_GAP: f64 = 1e-3;

/// How far along its normal a patch is sampled. The fluid's centroid stands at `height` in a cell of some `size`, and
/// its gradient recovers the share `resolved` of a slope along the normal.
pub fn standoff<R: Real>(height: R, size: R, resolved: R) -> R {
    let own = height.max(size * NARROWEST_GAP);
    own + (size * NEAREST_SAMPLE - own).max(0.0) * resolved.clamp(0.0, 1.0)
}

/// ℓ of a sample. A patch is a chord, whose centroid lies `lift` above the true surface. Steady diffusion is linear in
/// `s/(1 + κs/2)`: exactly on a sphere, and to second order on any surface.
pub fn diffusion_length<R: Real>(standoff: R, lift: R, curvature: R) -> R {
    let height = standoff + lift.clamp(standoff * -0.2, standoff * 0.2);
    height / ((curvature * height * 0.5).clamp(-0.5, 1.0) + 1.0)
}

/// A body's surface within one cell. Offsets are from the centroid of the cell's fluid.
#[derive(Clone, Debug)]
pub struct Patch<R> {
    pub wall: Wall<R>,
    /// The mean normal.
    pub facing: Vec<R>,
    pub to_wall: Vec<R>,
    pub to_sample: Vec<R>,
    /// ℓ of the sample, in m.
    pub distance: R,
    /// The surface's velocity, and that rigid motion continued to the sample.
    pub motion: Vec<R>,
    pub sample_motion: Vec<R>,
}

/// What a patch would give its cell, per area, before any limit.
#[derive(Clone, Debug)]
pub struct Offer<R> {
    /// Per surface reaction: its rate in kmol/(m² s), and the energy of the gas it exchanges in J/kmol.
    pub progress: Vec<R>,
    pub reaction_energy: Vec<R>,
    /// The sample's density of each species that reactions may take.
    pub stock: Vec<R>,
    pub blown_masses: Vec<R>,
    pub blown_energy: R,
    /// The velocity of the fluid on the wall.
    pub velocity: Vec<R>,
    pub friction: Vec<R>,
    pub heat: R,
    pub facing: Vec<R>,
    /// The speed at which the wall takes up the fluid's room.
    pub advance: R,
    pub couplings: [R; 2],
    /// The fluid's pressure on the wall, and what stopping its flow against the wall adds to that.
    pub pressure: R,
    pub impact: R,
    /// The speed in m/s with which that flow is stopped, and the diffusivities of momentum and heat in m²/s.
    pub wave_speed: R,
    pub kinematic_viscosity: R,
    pub thermal_diffusivity: R,
    pub temperature: R,
    pub unsettled: R,
}

impl<R: Copy> Offer<R> {
    /// How many entries an offer has at most.
    pub fn count(reactions: usize, masses: usize, dims: usize) -> usize {
        2 * (reactions + masses) + 3 * dims + 12
    }

    /// Converts the entries one by one, in a fixed order.
    pub fn map<U>(&self, mut f: impl FnMut(R) -> U) -> Offer<U> {
        let mut each = |values: &[R]| values.iter().map(|&value| f(value)).collect::<Vec<U>>();
        Offer {
            progress: each(&self.progress),
            reaction_energy: each(&self.reaction_energy),
            stock: each(&self.stock),
            blown_masses: each(&self.blown_masses),
            velocity: each(&self.velocity),
            friction: each(&self.friction),
            facing: each(&self.facing),
            couplings: self.couplings.map(&mut f),
            blown_energy: f(self.blown_energy),
            advance: f(self.advance),
            heat: f(self.heat),
            pressure: f(self.pressure),
            impact: f(self.impact),
            wave_speed: f(self.wave_speed),
            kinematic_viscosity: f(self.kinematic_viscosity),
            thermal_diffusivity: f(self.thermal_diffusivity),
            temperature: f(self.temperature),
            unsettled: f(self.unsettled),
        }
    }
}

/// 1/ℓ for momentum and for heat, or zero where the wall slips or is adiabatic.
pub fn couplings<R: Real>(wall: &Wall<R>, distance: R) -> [R; 2] {
    [wall.slips.at_most(0.0), wall.is_thermal()].map(|holds| holds.select(distance.recip(), 0.0))
}

impl<R: Real> Patch<R> {
    /// Solves the surface from its cell's state.
    pub fn offer(&self, physics: Physics, cell: &Slopes<R>, coverages: &[R], dt: R) -> Offer<R> {
        let (model, zero) = (physics.model, R::from(0.0));
        let sample = model.point(&cell.sample(model, &self.to_sample));
        let fluid = self.wall.fluid(physics, &sample.primitive, self.distance, coverages, dt);
        let blowing = self.wall.blowing(fluid.blow_speed + fluid.stefan_speed);
        let velocity = zip_with(&blowing, &self.motion, |blown, carried| blown + carried);
        let (friction, kinematic_viscosity) = self.friction(physics, cell, &sample, &fluid.point, &blowing);
        let (heat, thermal_diffusivity) = self.conduction(physics, &sample, &fluid.point);
        let touching = cell.limited(model, &self.to_wall);
        let (impact, wave_speed) = self.impact(physics, &sample, &touching, &velocity);

        let kinetic = dot(&velocity, &velocity) * 0.5;
        let static_enthalpy = fluid.point.enthalpy() - fluid.point.density * fluid.point.speed_squared * 0.5;
        Offer {
            reaction_energy: reaction_energies(physics, fluid.point.temperature, kinetic),
            stock: physics.surface.map_or(Vec::new(), |_| sample.conserved.masses.clone()),
            blown_masses: scaled(&fluid.point.conserved.masses, fluid.blow_speed),
            blown_energy: (static_enthalpy + fluid.point.density * kinetic) * fluid.blow_speed,
            velocity,
            facing: self.facing.clone(),
            advance: dot(&self.motion, &self.facing),
            couplings: couplings(&self.wall, self.distance),
            friction,
            heat,
            pressure: touching.pressure,
            impact,
            wave_speed,
            kinematic_viscosity,
            thermal_diffusivity,
            temperature: if model.has_temperature() { fluid.point.temperature } else { zero },
            unsettled: fluid.chemistry.unsettled,
            progress: fluid.chemistry.progress,
        }
    }

    /// The viscous force on the fluid, and the kinematic viscosity. Relative to the body's own motion, which has no
    /// strain, the velocity varies along the normal only. A slip wall has only the fluid's normal stress.
    fn friction(
        &self,
        physics: Physics,
        cell: &Slopes<R>,
        sample: &Point<R>,
        on_wall: &Point<R>,
        blowing: &[R],
    ) -> (Vec<R>, R) {
        let (model, normal) = (physics.model, &self.wall.normal);
        if !physics.viscous {
            return (vec![0.0.into(); model.dims], 0.0.into());
        }
        let [outer, inner] = [sample, on_wall].map(|point| model.viscosity(point, &point.conserved.volume_fractions));
        let (viscosity, carried) = (outer.mean(inner), zip_with(blowing, &self.sample_motion, |a, b| a + b));
        let slip = zip_with(&sample.primitive.velocity, &carried, |fluid, wall| fluid - wall);
        let force = |gradient: Gradient<R>| -> Vec<R> {
            (0..model.dims).map(|axis| -dot(&viscosity.traction(&gradient, axis), normal)).collect()
        };
        let gripping = force(Gradient::from_fn(model.dims, |j, k| slip[j] * self.distance.recip() * normal[k]));
        let sliding = scaled(normal, dot(&force(cell.velocity_gradient(model)), normal));
        let force = self.wall.slips.above(0.0).select_each(&sliding, &gripping);
        (force, (viscosity.shear + viscosity.bulk) / sample.density)
    }

    /// The heat conducted into the fluid, and the thermal diffusivity.
    fn conduction(&self, physics: Physics, sample: &Point<R>, on_wall: &Point<R>) -> (R, R) {
        let model = physics.model;
        if !physics.conducts {
            return (0.0.into(), 0.0.into());
        }
        let conductivity =
            self.wall.is_thermal().select(mean(model.conductivity(sample), model.conductivity(on_wall)), 0.0);
        let heat = conductivity * (on_wall.temperature - sample.temperature) * self.distance.recip();
        (heat, conductivity / model.heat_capacity(sample))
    }

    /// The pressure of the wave that stops the flow through the wall, and that wave's speed. As in a Riemann problem,
    /// it is `ρ(c + v)v` for an approach at v, and it pulls no harder than the fluid's own pressure or tension allows.
    fn impact(&self, physics: Physics, sample: &Point<R>, touching: &Primitive<R>, velocity: &[R]) -> (R, R) {
        let approach = dot(&zip_with(velocity, &touching.velocity, |wall, fluid| wall - fluid), &self.wall.normal);
        let sound =
            if physics.low_mach { sample.sound_speed.min(sample.speed_squared.sqrt()) } else { sample.sound_speed };
        let (speed, tension) = (sound + approach.max(0.0), sample.pi_inf / (sample.gamma + 1.0));
        ((sum(&touching.densities) * speed * approach).max(-touching.pressure - tension), speed)
    }
}

/// `Σ_k ν_jk W_k (h_k + ½v²)` for each surface reaction. The heat of reaction is in the formation enthalpies.
fn reaction_energies<R: Real>(physics: Physics, temperature: R, kinetic: R) -> Vec<R> {
    let Some((surface, gas)) = physics.surface.zip(physics.model.gas()) else { return Vec::new() };
    let enthalpies = gas.enthalpies(temperature);
    let energy = |yields: &[f64]| {
        let masses: Vec<f64> =
            yields.iter().zip(&gas.species).map(|(moles, species)| moles * species.molar_mass).collect();
        dot(&enthalpies, &masses) + kinetic * sum(&masses)
    };
    surface.reactions.iter().map(|reaction| energy(&reaction.yields)).collect()
}
