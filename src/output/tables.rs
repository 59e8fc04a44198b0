//! The rows of the histories, under their columns' names.

use crate::case::Case;
use crate::solver::{BodyLoad, Drive, Pose, Reading, budget_names, material_names};

fn names(list: &str) -> impl Iterator<Item = String> {
    list.split(' ').flat_map(|name| match name.strip_suffix('@') {
        Some(stem) => ["x", "y", "z"].map(|axis| format!("{stem}{axis}")).to_vec(),
        None => vec![name.to_owned()],
    })
}

pub fn budget_columns(case: &Case) -> Vec<String> {
    let held: Vec<String> = names("mass").chain(budget_names(&case.model)).collect();
    names("time").chain(held.iter().cloned()).chain(held.iter().map(|name| format!("wall_{name}"))).collect()
}

/// What the fluid holds, and what it has gained from walls. Both are in the order of [`budget_names`].
pub fn budget_row(case: &Case, time: f64, held: &[f64], gained: &[f64]) -> Vec<f64> {
    let mass = |parts: &[f64]| parts[..case.model.mass_count()].iter().sum();
    [&[time, mass(held)], held, &[mass(gained)], gained].concat()
}

/// The columns that follow `time` and `body`.
pub fn body_columns(case: &Case) -> Vec<String> {
    let rates = material_names(&case.model).into_iter().map(|name| format!("mass_rate_{name}"));
    let motion = names("angular_velocity_@ angle_@ mass").filter(|_| case.motion.is_some());
    names("@ velocity_@ size area pressure_force_@ viscous_force_@ torque_@ heat wall_temperature mass_rate")
        .chain(rates)
        .chain(motion)
        .collect()
}

pub fn body_row(case: &Case, pose: &Pose, load: &BodyLoad) -> Vec<f64> {
    let motion = case.motion.as_ref().map_or(Vec::new(), |_| [&pose.spin[..], &pose.angles(), &[pose.mass]].concat());
    let parts: [&[f64]; 9] = [
        &pose.position,
        &pose.velocity,
        &[2.0 * pose.radius, load.area],
        &load.pressure_force,
        &load.viscous_force,
        &load.torque,
        &[load.heat, load.temperature, load.mass_rates.iter().sum()],
        &load.mass_rates,
        &motion,
    ];
    parts.concat()
}

/// The columns that follow `time` and `probe`.
pub fn probe_columns() -> Vec<String> {
    names("density velocity_@ pressure temperature sound_speed").collect()
}

pub fn probe_row(reading: &Reading) -> Vec<f64> {
    [&[reading.density][..], &reading.velocity, &[reading.pressure, reading.temperature, reading.sound_speed]].concat()
}

pub fn drive_columns() -> Vec<String> {
    names("time mass_flux_@ temperature pressure_gradient_@ heat_source").collect()
}

/// The means at the start of a step, and the drive during it.
pub fn drive_row(time: f64, drive: &Drive) -> Vec<f64> {
    let [x, y, z, heat] = drive.strengths;
    [&[time][..], &drive.measured.unwrap_or_default(), &[-x, -y, -z, heat]].concat()
}

/// A column's units. An extensive one is per length of each axis that is not among the `dims` summed over.
pub fn units(column: &str, dims: usize) -> String {
    #[rustfmt::skip]
    const BY_PREFIX: [(&str, &str, bool); 20] = [
        ("angular_velocity", "rad/s", false), ("angle", "rad", false),
        ("mass_rate", "kg/s", true), ("mass_flux", "kg/(m² s)", false), ("mass", "kg", true),
        ("momentum", "kg m/s", true), ("energy", "J", true), ("velocity", "m/s", false), ("area", "m²", true),
        ("pressure_force", "N", true), ("viscous_force", "N", true), ("pressure_gradient", "Pa/m", false),
        ("pressure", "Pa", false), ("torque", "N m", true), ("heat_source", "W/m³", false), ("heat", "W", true),
        ("temperature", "K", false), ("density", "kg/m³", false), ("sound_speed", "m/s", false), ("", "m", false),
    ];
    let name = column.trim_start_matches("wall_");
    let (_, units, is_extensive) =
        BY_PREFIX.iter().find(|(prefix, ..)| name.starts_with(prefix)).expect("the last is empty");
    format!("{units}{}", if *is_extensive { [" per m²", " per m", ""][dims.clamp(1, 3) - 1] } else { "" })
}
