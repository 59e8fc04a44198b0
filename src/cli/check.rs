use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fluxwall::backend::{BackendChoice, DeviceOptions};
use fluxwall::case::{Schedule, Survey};
use fluxwall::geometry::thinness::{CELLS_ACROSS, ThinCells, thinnest};
use fluxwall::geometry::{Axis, Body, Grid, Repairs, Shape, Vector};
use fluxwall::parallel::Ranks;
use fluxwall::solver::Clock;
use fluxwall::{Case, Device, Result, Simulation};
use indicatif::{HumanBytes, HumanDuration};

use super::Exit;
use super::arguments::CaseChanges;

/// A check must suit a login node, so it builds the initial state only if the arrays take no more than this.
const MOST_BYTES: usize = 1 << 30;
/// What finding the walls takes for each cell.
const GEOMETRY_BYTES: usize = 9;
const TRIAL_STEPS: usize = 5;
const TRIAL_TIME: Duration = Duration::from_secs(1);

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

/// Gives the number of steps, as far as the first one tells.
fn report_steps(simulation: &Simulation) -> f64 {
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
            last_step as f64
        }
        Schedule::Cfl { number, end, .. } => {
            let first = Clock::cfl_step(number, limit, stable);
            println!("steps: about {:.0}, the first of {first:.4e} (CFL {number})", end / first);
            end / first
        }
    }
}

/// Takes a few steps, and goes by the fastest.
fn report_time(simulation: &mut Simulation, steps: f64) {
    let (began, mut times) = (Instant::now(), Vec::new());
    while !simulation.is_finished() && times.len() < TRIAL_STEPS && (times.is_empty() || began.elapsed() < TRIAL_TIME) {
        let start = Instant::now();
        if let Err(error) = simulation.step() {
            return eprintln!("warning: the run would fail at {error}");
        }
        times.push(start.elapsed());
    }
    if let Some(whole) =
        times.iter().min().and_then(|step| Duration::try_from_secs_f64(step.as_secs_f64() * steps).ok())
    {
        let whole = HumanDuration(whole.max(Duration::from_secs(1)));
        println!(
            "time: about {whole} on this CPU ({}), if all steps are like the first",
            simulation.device().description()
        );
    }
}

/// What a body that comes from a file is made of.
fn describe(shape: &Shape, dims: usize) -> Option<String> {
    let lengths = |vector: Vector| Vec::from_iter(vector[..dims].iter().map(|x| format!("{x:.4e}"))).join(" × ");
    match shape {
        Shape::Model(model) => {
            let (count, Repairs { flipped_facets, closed_holes }) = (model.facet_count(), model.repairs);
            let repairs = format!("; flipped facets mended: {flipped_facets}, holes closed: {closed_holes}");
            let parts = if dims == 2 { format!("{count} edges") } else { format!("{count} facets{repairs}") };
            Some(format!("a model of {}, with {parts}", lengths(model.bounds.size())))
        }
        Shape::Voxels(image) => Some(format!(
            "{:?} voxels of {}, {:.6} of them fluid; past its sides: {}",
            &image.counts[..dims],
            lengths(image.voxel),
            image.porosity,
            format!("{:?}", &image.beyond[..dims]).to_lowercase()
        )),
        _ => None,
    }
}

/// The longest side of the cell that is nearest a body's centre.
fn width_at(grid: &Grid, body: &Body) -> f64 {
    let width = |(axis, x): (&Axis, f64)| {
        axis.width(axis.locate(x.clamp(axis.faces[0], axis.faces[axis.cells()])).unwrap_or(0) as i64)
    };
    grid.axes.iter().zip(body.centre).take(grid.dims).map(width).fold(0.0, f64::max)
}

fn warn_of_thin_parts(number: usize, body: &Body, width: f64) {
    let mut found = thinnest(&body.shape, CELLS_ACROSS * width);
    if body.is_inside_out() {
        found.reverse();
    }
    for (size, part) in found.into_iter().zip(["plate", "gap"]).filter_map(|(size, part)| Some((size?, part))) {
        let needed = size / CELLS_ACROSS;
        eprintln!("warning: body {number} has a {part} {size:.2e} across; it needs cells of at most {needed:.2e}");
    }
    if let Shape::Voxels(image) = &body.shape
        && let voxel = image.voxel.into_iter().fold(0.0, f64::max)
        && width > 1.01 * voxel
    {
        eprintln!("warning: body {number} may lose throats of one voxel; they need cells of at most {voxel:.2e}");
    }
}

fn report_bodies(simulation: &Simulation) {
    const MOST_LISTED: usize = 10;
    let (case, faces) = (simulation.case(), simulation.wall_faces_per_body());
    for (index, body) in case.bodies.iter().enumerate().take(MOST_LISTED) {
        let width = width_at(&case.grid, body);
        let size = match &body.shape {
            Shape::Airfoil { section, .. } => format!("{:.1} cells thick", section.thickness / width),
            shape => {
                describe(shape, case.grid.dims).unwrap_or(format!("{:.1} cells across", 2.0 * body.reach() / width))
            }
        };
        println!("body {}: {size}, {} pieces of wall", index + 1, faces[index]);
        warn_of_thin_parts(index + 1, body, width);
    }
    if let Some(index) = faces.iter().position(|&count| count == 0) {
        eprintln!(
            "warning: body {} has no wall on this grid, so the flow does not see it; move it, or refine the grid",
            index + 1
        );
    }
}

fn report_survey(survey: &Survey) {
    println!("{survey}");
    let ThinCells { folded, pinched, gap } = survey.thin_cells;
    if folded > 0 {
        println!("thin parts: {folded} cells hold a plate, slit or sharp edge that is thinner than they are");
    }
    if pinched > 0 {
        let needed = gap / CELLS_ACROSS;
        println!(
            "narrow gaps: {pinched} cells hold one between bodies, about {gap:.1e} wide; cells of {needed:.1e} would resolve that"
        );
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
    plan.survey().into_iter().for_each(report_survey);
    if plan.device().peak_bytes() <= MOST_BYTES {
        let mut simulation = Simulation::new(case, device)?;
        let steps = report_steps(&simulation);
        report_time(&mut simulation, steps);
    } else {
        println!(
            "steps: the initial state is checked only up to {}; try it coarser, with --set",
            HumanBytes(MOST_BYTES as u64)
        );
    }
    Ok(Exit::Success)
}
