use std::path::PathBuf;
use std::sync::Arc;

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::case::Schedule;
use fluxwall::parallel::Ranks;
use fluxwall::{Case, Device, Result, Simulation};
use indicatif::HumanBytes;

use super::Exit;
use super::arguments::CaseChanges;

/// A check must suit a login node, so it builds the initial state only if the arrays take no more than this.
const MOST_BYTES: usize = 1 << 30;
/// What finding the walls takes for each cell.
const GEOMETRY_BYTES: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .json file, or a case.py that prints one.
    case: PathBuf,
    #[command(flatten)]
    changes: CaseChanges,
}

fn report_grid(case: &Case) {
    for (axis, name) in case.grid.axes.iter().zip(["x", "y", "z"]).take(case.grid.dims) {
        let widths = || (0..axis.cells() as i64).map(|i| axis.width(i));
        let (least, most) = (widths().fold(f64::INFINITY, f64::min), widths().fold(0.0, f64::max));
        let (begin, end) = (axis.faces[0], axis.faces[axis.cells()]);
        println!("{name}: {begin:.6e} to {end:.6e}, cells {least:.4e} to {most:.4e} wide");
    }
}

fn report_steps(simulation: &Simulation) {
    let (case, limit, stable) = (simulation.case(), simulation.step_limit(), simulation.diffusion_limit());
    if stable.is_finite() {
        println!("diffusion: at first stable up to a step of {stable:.4e}");
    }
    match case.schedule {
        Schedule::Fixed { dt, last_step, .. } => {
            println!(
                "steps: {last_step} of {dt:.4e}; at first the CFL number is {:.3}, and 1 at {limit:.4e}",
                dt / limit
            );
            if dt > limit.min(stable) {
                eprintln!("warning: the step is past a limit of stability; lower `dt`");
            }
        }
        Schedule::Cfl { number, end, .. } => {
            println!("steps: about {:.0}, the first of {:.4e} (CFL {number})", end / (number * limit), number * limit)
        }
    }
}

fn report_bodies(simulation: &Simulation) {
    const MOST_LISTED: usize = 10;
    let (case, faces) = (simulation.case(), simulation.wall_faces_per_body());
    for (index, body) in case.bodies.iter().enumerate().take(MOST_LISTED) {
        let cell = std::array::from_fn(|axis| case.grid.axes[axis].locate(body.centre[axis]).unwrap_or(0) as i64);
        let across = 2.0 * body.shape.reach() / case.grid.size(cell);
        println!("body {}: {across:.1} cells across, {} wall faces", index + 1, faces[index]);
    }
    if let Some(index) = faces.iter().position(|&count| count == 0) {
        eprintln!("warning: body {} has no wall on this grid, so the flow does not see it; refine the grid", index + 1);
    }
}

pub fn execute(arguments: Arguments) -> Result<Exit> {
    let case = Case::new(&arguments.changes.read(&arguments.case, BackendChoice::Cpu, &Ranks::default())?)?;
    fluxwall::output::check_fields(&case)?;
    println!("{}", case.describe());
    report_grid(&case);
    let (case, cpu) = (
        Arc::new(Case { watch_cfl: true, ..case }),
        DeviceOptions { backend: BackendChoice::Cpu, ..Default::default() },
    );
    let (cells, device) = (case.grid.region().count(), Device::open(&cpu)?);
    device.reserve(if case.bodies.is_empty() { 0 } else { cells * GEOMETRY_BYTES })?;
    let plan = Simulation::new(case.clone(), Device::dry())?;
    println!("memory: {} of arrays on a GPU, and no more on the CPU", HumanBytes(plan.device().peak_bytes() as u64));
    report_bodies(&plan);
    if plan.device().peak_bytes() <= MOST_BYTES {
        report_steps(&Simulation::new(case, device)?);
    } else {
        println!(
            "steps: the initial state is checked only up to {}; try it coarser, with --set",
            HumanBytes(MOST_BYTES as u64)
        );
    }
    Ok(Exit::Success)
}
