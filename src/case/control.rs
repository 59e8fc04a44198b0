//! Time control, body forces and output options.

use super::dictionary::{Dictionary, on_axis};
use crate::backend::Cell;
use crate::geometry::{Grid, Vector};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    Fixed { dt: f64, first_step: u64, last_step: u64, save_every: u64 },
    Cfl { number: f64, adaptive: bool, first_save: u64, end: f64, save_interval: f64 },
}

impl Schedule {
    pub fn end(self) -> f64 {
        match self {
            Self::Fixed { dt, last_step, .. } => last_step as f64 * dt,
            Self::Cfl { end, .. } => end,
        }
    }

    /// The number of the save to start from; 0 is the initial state.
    pub fn first_save(self) -> u64 {
        match self {
            Self::Fixed { first_step, .. } => first_step,
            Self::Cfl { first_save, .. } => first_save,
        }
    }
}

pub(super) fn schedule(d: &Dictionary) -> Schedule {
    let (adaptive, constant) = (d.flag("cfl_adap_dt"), d.flag("cfl_const_dt"));
    let count = |key: &str| d.count(key) as u64;
    if adaptive || constant {
        d.require(!(adaptive && constant), "cfl_const_dt", "cannot be combined with `cfl_adap_dt`; choose one");
        d.require(d.real("cfl_target") <= 1.0, "cfl_target", "must be at most 1");
        return Schedule::Cfl {
            number: d.real("cfl_target"),
            adaptive,
            first_save: count("n_start"),
            end: d.real("t_stop"),
            save_interval: d.real("t_save"),
        };
    }
    d.require(count("t_step_stop") >= count("t_step_start"), "t_step_stop", "must not be below `t_step_start`");
    Schedule::Fixed {
        dt: d.real("dt"),
        first_step: count("t_step_start"),
        last_step: count("t_step_stop"),
        save_every: count("t_step_save"),
    }
}

/// A force per volume `(∂ψ/∂y, −∂ψ/∂x)`, with X and Y measured from `centre`:
/// `ψ = amplitude·exp(−decay·(X² + Y²))·Σ sin(k(X − speed·t) + φ)·sin(kY + φ)`.
#[derive(Clone, Debug)]
pub struct Stirring {
    pub amplitude: f64,
    pub centre: Vector,
    pub decay: f64,
    pub speed: f64,
    /// Each wave's k and φ.
    pub waves: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Setpoint {
    pub target: f64,
    pub gain: f64,
}

/// A uniform source in the fluid. With a setpoint, a controller changes its strength from this first one.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub strength: f64,
    pub setpoint: Option<Setpoint>,
}

impl Source {
    pub fn is_on(self) -> bool {
        self.strength != 0.0 || self.setpoint.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Forcing {
    /// The force per volume along each axis, then the heat per volume.
    pub drives: [Source; 4],
    /// Per axis: g, k, w and p in `g + k·sin(w·t − p)`.
    pub accelerations: [Option<[f64; 4]>; 3],
    pub stirring: Option<Stirring>,
}

impl Forcing {
    pub fn is_driven(&self) -> bool {
        self.drives.into_iter().any(Source::is_on)
    }

    pub fn acceleration(&self, time: f64) -> Vector {
        self.accelerations.map(|axis| axis.map_or(0.0, |[g, k, w, p]| g + k * libm::sin(w * time - p)))
    }
}

/// The force along an axis, or for `index` 3 the heat source.
fn drive(d: &Dictionary, grid: &Grid, index: usize) -> Source {
    let [strength, target, gain] = match index {
        3 => ["mean_qdot", "mean_temp", "mean_temp_gain"].map(str::to_owned),
        _ => [format!("mean_dpdx({})", index + 1), format!("mean_mflux({})", index + 1), "mean_dpdx_gain".to_owned()],
    };
    let setpoint = d.optional_real(&target).map(|target| Setpoint { target, gain: d.real(&gain) });
    let source = Source { strength: d.real(&strength) * if index == 3 { 1.0 } else { -1.0 }, setpoint };
    let key = if setpoint.is_some() { &target } else { &strength };
    let (fits, need) = match index {
        3 => (d.flag("chemistry"), "needs `chemistry`"),
        _ => (index < grid.dims && grid.axes[index].is_periodic(), "needs that axis to be periodic"),
    };
    d.require(!source.is_on() || fits, key, need);
    d.require(
        setpoint.is_none() || !(d.flag("cfl_adap_dt") || grid.axisymmetric),
        key,
        "needs a fixed step and a Cartesian grid",
    );
    d.require(setpoint.is_none_or(|setpoint| setpoint.gain < 4.0 / 3.0), &gain, "must be below 4/3");
    source
}

pub(super) fn forcing(d: &Dictionary, grid: &Grid) -> Forcing {
    ["mean_dpdx", "mean_mflux"].into_iter().for_each(|key| d.refuse_beyond(key, 3, "axes"));
    let accelerations = std::array::from_fn(|axis| {
        let is_on = d.flag(&on_axis("bf_@", axis));
        d.require(!is_on || axis < grid.dims, &on_axis("bf_@", axis), "the grid has no such axis");
        is_on.then(|| ["g_@", "k_@", "w_@", "p_@"].map(|key| d.real(&on_axis(key, axis))))
    });
    let stirring = d.flag("bf_spatial_support").then(|| {
        d.require(grid.dims == 2, "bf_spatial_support", "needs a 2D grid");
        d.refuse_beyond("spatial_bf%freq", 8, "waves");
        let speed = d.real("spatial_bf%conv_vel");
        let waves = d
            .reals("spatial_bf%freq", 8)
            .into_iter()
            .map(|frequency| frequency / speed)
            .zip(d.reals("spatial_bf%phase", 8));
        let (amplitude, centre, decay) =
            (d.real("spatial_bf%amp"), d.vector("spatial_bf%@_centroid", 2), d.real("spatial_bf%sigma"));
        Stirring { amplitude, centre, decay, speed, waves: waves.collect() }
    });
    Forcing {
        drives: std::array::from_fn(|index| drive(d, grid, index)),
        accelerations,
        stirring: stirring.filter(|stirring| stirring.speed.abs() >= 1e-12),
    }
}

/// A field that is worked out for the saves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Derived {
    SoundSpeed,
    MachNumber,
    /// About an axis.
    Vorticity(usize),
    QCriterion,
    DensityGradient,
    HeatRelease,
}

impl Derived {
    pub fn name_and_units(self) -> (&'static str, &'static str) {
        match self {
            Self::SoundSpeed => ("sound_speed", "m/s"),
            Self::MachNumber => ("mach_number", "1"),
            Self::Vorticity(axis) => (["vorticity_x", "vorticity_y", "vorticity_z"][axis], "1/s"),
            Self::QCriterion => ("q_criterion", "1/s^2"),
            Self::DensityGradient => ("density_gradient", "kg/m^4"),
            Self::HeatRelease => ("heat_release", "W/m^3"),
        }
    }
}

fn derived(d: &Dictionary, grid: &Grid) -> Vec<Derived> {
    use Derived::*;
    d.require(
        !d.flag("heat_release_wrt") || d.flag("chem_params%reactions"),
        "heat_release_wrt",
        "needs `chem_params%reactions`",
    );
    #[rustfmt::skip]
    let keys = [
        ("c_wrt", SoundSpeed, 1), ("mach_wrt", MachNumber, 1), ("omega_wrt(1)", Vorticity(0), 3),
        ("omega_wrt(2)", Vorticity(1), 3), ("omega_wrt(3)", Vorticity(2), 2), ("qm_wrt", QCriterion, 1),
        ("schlieren_wrt", DensityGradient, 1), ("heat_release_wrt", HeatRelease, 1),
    ];
    keys.into_iter().filter(|&(key, _, dims)| grid.dims >= dims && d.flag(key)).map(|(_, field, _)| field).collect()
}

#[derive(Clone, Debug)]
pub struct OutputOptions {
    pub derived: Vec<Derived>,
    /// The time from which running means and variances are kept.
    pub statistics_start: Option<f64>,
    /// Steps between rows of the bodies' histories.
    pub body_stride: u64,
    pub surface_text: bool,
    pub primitive_text: bool,
    pub single_precision: bool,
    /// What the saves hold, if not everything.
    pub fields: Option<Vec<String>>,
    pub probes: Vec<Cell>,
    /// Order of the differences in a probe's acceleration.
    pub difference_order: usize,
}

pub(super) fn output(d: &Dictionary, grid: &Grid) -> OutputOptions {
    let probe = |index: usize| {
        let key = format!("probe({index})%@");
        let position = d.vector(&key, grid.dims);
        std::array::from_fn(|axis| {
            let cell = grid.axes[axis].locate(position[axis]);
            d.require(cell.is_some(), &on_axis(&key, axis), "lies outside the domain");
            cell.unwrap_or(0) as i64
        })
    };
    d.require(d.count("fd_order") != 3, "fd_order", "must be 1, 2 or 4");
    OutputOptions {
        derived: derived(d, grid),
        statistics_start: d.optional_real("statistics_start"),
        body_stride: d.count("ib_force_stride").max(1) as u64,
        surface_text: d.flag("ib_surface_wrt"),
        primitive_text: d.flag("prim_vars_wrt"),
        single_precision: d.text("precision") == "single",
        fields: d
            .is_given("save_fields")
            .then(|| d.text("save_fields").split_whitespace().map(str::to_owned).collect()),
        probes: (1..=if d.flag("probe_wrt") { d.count("num_probes") } else { 0 }).map(probe).collect(),
        difference_order: d.count("fd_order"),
    }
}
