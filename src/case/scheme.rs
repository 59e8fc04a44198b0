//! The numerical scheme.

use fluxwall_kernels::flow::Model;
use fluxwall_kernels::flow::muscl::{Limiter, Muscl};
use fluxwall_kernels::flow::riemann::{Average, LowMach, Riemann, Solver, WaveSpeeds};
use fluxwall_kernels::flow::weno::{Weights, Weno};

use super::dictionary::Dictionary;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reconstruction {
    Constant,
    Muscl(Muscl),
    Weno(Weno),
}

/// Where the velocity gradients on a face come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gradients {
    /// Differences of the neighbouring cells.
    Compact,
    /// Cell gradients from the reconstructed velocities, reconstructed in turn. `averaged` uses both sides of a face.
    Reconstructed { averaged: bool },
}

#[derive(Clone, Debug)]
pub struct Scheme {
    pub reconstruction: Reconstruction,
    /// At Riemann-extrapolated sides, stencils that leave the domain get no weight.
    pub null_weights: bool,
    pub riemann: Riemann,
    pub viscous: Option<Gradients>,
    /// Per stage, `b` in `Q ← Qⁿ + b·(Q − Qⁿ + dt·R(Q))` (Shu & Osher 1988).
    pub stages: &'static [f64],
}

impl Reconstruction {
    pub fn order(self) -> usize {
        match self {
            Self::Constant => 1,
            Self::Muscl(_) => 2,
            Self::Weno(weno) => weno.order,
        }
    }

    /// Cells on each side that a cell's reconstruction reads.
    pub fn radius(self) -> usize {
        self.order() / 2
    }
}

impl Scheme {
    /// Halo layers that a stage reads. A sweep's lead-in takes two, even at first order.
    pub fn reach(&self) -> usize {
        let face = self.reconstruction.radius() + 1;
        if matches!(self.viscous, Some(Gradients::Reconstructed { .. })) { (2 * face).max(3) } else { face.max(2) }
    }

    /// The largest decay rate, times the step, that the time stepper keeps stable.
    pub fn stable_decay(&self) -> f64 {
        if self.stages.len() == 3 { 2.51 } else { 2.0 }
    }

    pub fn has_wide_viscous_stencils(&self) -> bool {
        matches!(self.viscous, Some(Gradients::Reconstructed { .. }))
    }

    /// A stage's share in the totals of a step.
    pub fn weight(&self, stage: usize) -> f64 {
        self.stages[stage..].iter().product()
    }
}

fn muscl(d: &Dictionary) -> Reconstruction {
    for key in ["mapped_weno", "wenoz", "teno", "mp_weno"] {
        d.require(!d.flag(key), key, "is for WENO, but `recon_type` is MUSCL");
    }
    if d.text("muscl_order") == "first_order" {
        return Reconstruction::Constant;
    }
    let (limiter, dead_band) = match d.text("muscl_lim").as_str() {
        "minmod" => (Limiter::Minmod, 1e-9),
        "mc" => (Limiter::MonotonisedCentral, 1e-9),
        "van_albada" => (Limiter::VanAlbada, 1e-6),
        "van_leer" => (Limiter::VanLeer, 1e-6),
        "superbee" => (Limiter::Superbee, 1e-6),
        _ => (Limiter::Unlimited, 0.0),
    };
    Reconstruction::Muscl(Muscl { limiter, dead_band: d.optional_real("muscl_eps").unwrap_or(dead_band) })
}

fn weno(d: &Dictionary) -> Reconstruction {
    let (order, monotone) = (d.count("weno_order"), d.flag("mp_weno"));
    let variants: Vec<&str> = ["mapped_weno", "wenoz", "teno"].into_iter().filter(|key| d.flag(key)).collect();
    d.require(order % 2 == 1, "weno_order", "must be 1, 3, 5 or 7");
    d.require(!monotone || order == 5, "mp_weno", "needs `weno_order` = 5");
    if let [first, second, ..] = variants[..] {
        d.problem(second, format!("cannot be combined with `{first}`; choose one"));
    }
    let (weights, least_order) = match variants.first().copied() {
        Some("mapped_weno") => (Weights::Mapped, 3),
        Some("wenoz") => (Weights::Z { exponent: if order == 7 { d.real("wenoz_q") } else { 1.0 } }, 3),
        Some(_) => (Weights::Targeted { cutoff: d.real("teno_CT") }, 5),
        None => (Weights::JiangShu, 1),
    };
    if let Some(variant) = variants.first() {
        d.require(order >= least_order, variant, format!("needs `weno_order` of {least_order} or more"));
    }
    if order < 3 {
        Reconstruction::Constant
    } else {
        Reconstruction::Weno(Weno { order, weights, epsilon: d.real("weno_eps"), monotone })
    }
}

fn riemann(d: &Dictionary, model: &Model) -> Riemann {
    let solver = match d.text("riemann_solver").as_str() {
        "hll" => Solver::Hll,
        "lax_friedrichs" => Solver::LaxFriedrichs,
        _ => Solver::Hllc,
    };
    let average = || if d.text("avg_state") == "roe" { Average::Roe } else { Average::Arithmetic };
    let by_pressure = solver != Solver::LaxFriedrichs && d.text("wave_speeds") == "pressure";
    let low_mach = [LowMach::Off, LowMach::Pressure, LowMach::Velocity][d.count("low_Mach")];
    d.require(
        low_mach != LowMach::Velocity || solver == Solver::Hllc,
        "low_Mach",
        "2 needs the HLLC solver; use 1, or HLLC",
    );
    let is_wood = model.fluids().is_some_and(|mixture| mixture.wood_sound_speed);
    d.require(!is_wood || solver == Solver::Hllc, "alt_soundspeed", "needs the HLLC solver");
    Riemann {
        solver,
        wave_speeds: if by_pressure { WaveSpeeds::Pressure(average()) } else { WaveSpeeds::Direct },
        low_mach,
    }
}

pub(super) fn read(d: &Dictionary, model: &Model) -> Scheme {
    let reconstruction = if d.text("recon_type") == "muscl" { muscl(d) } else { weno(d) };
    let viscous = d.flag("viscous").then(|| match d.flag("weno_Re_flux") {
        true => Gradients::Reconstructed { averaged: d.flag("weno_avg") },
        false => Gradients::Compact,
    });
    let has_no_gradient =
        reconstruction == Reconstruction::Constant && viscous == Some(Gradients::Reconstructed { averaged: false });
    d.require(!has_no_gradient, "weno_avg", "must be \"T\" for `weno_Re_flux` at first order, or the gradients vanish");
    let stages: &[f64] = match d.text("time_stepper").as_str() {
        "rk1" => &[1.0],
        "rk2" => &[1.0, 0.5],
        _ => &[1.0, 0.25, 2.0 / 3.0],
    };
    let null_weights = d.flag("null_weights") && matches!(reconstruction.order(), 3 | 5);
    Scheme { reconstruction, null_weights, riemann: riemann(d, model), viscous, stages }
}
