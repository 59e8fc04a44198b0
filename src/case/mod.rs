//! From MFC's flat dictionary to a checked, typed [`Case`]. MFC's key names and integer codes end here.

mod bodies;
mod clouds;
mod composition;
mod control;
mod dictionary;
mod domain;
mod formula;
mod images;
mod initial;
mod keys;
mod models;
mod motion;
pub mod parameters;
mod patches;
mod physics;
mod profiles;
mod schema;
mod scheme;
mod source;
mod survey;
mod walls;

use std::path::PathBuf;
use std::time::Duration;

pub use control::{Derived, Forcing, OutputOptions, Schedule, Setpoint, Stirring};
use dictionary::Dictionary;
pub use domain::Side;
use fluxwall_kernels::flow::riemann::LowMach;
use fluxwall_kernels::flow::{Model, Point};
use fluxwall_kernels::wall::Physics;
use fluxwall_kernels::wall::surface::Adsorbed;
pub use initial::InitialState;
pub use motion::{Collisions, Freedom, Motion, Movement};
pub use physics::{Chemistry, Reactions};
pub use schema::schema;
pub use scheme::{Gradients, Reconstruction, Scheme};
use serde_json::{Map, Value};
pub use source::{CaseSource, ScriptOptions};
pub use survey::Survey;
pub use walls::{GhostCellOptions, Walls};

use crate::Result;
use crate::geometry::{Body, Grid};

pub struct Case {
    pub name: String,
    pub path: PathBuf,
    pub grid: Grid,
    /// Per axis in use, the low and the high side.
    pub sides: Vec<[Side; 2]>,
    pub model: Model,
    pub chemistry: Chemistry,
    pub scheme: Scheme,
    pub initial: InitialState,
    /// The stiffest and fastest of a sample of the initial state, which gives sums their scales.
    pub typical: Point<f64>,
    pub forcing: Forcing,
    pub bodies: Vec<Body>,
    pub motion: Option<Movement>,
    pub walls: Walls,
    pub schedule: Schedule,
    /// Stop if a step's CFL number exceeds one.
    pub watch_cfl: bool,
    pub output: OutputOptions,
    /// The parameters that took effect, in plain form. They make a case file that gives the same run.
    pub resolved: Map<String, Value>,
}

impl Case {
    /// Checks a case and reads the files that it names. Each round of checks reports all of its problems at once.
    pub fn new(source: &CaseSource) -> Result<Self> {
        let d = &Dictionary::new(source)?;
        let mut grid = domain::grid(d);
        let (mut model, chemistry) = physics::read(d, grid.dims)?;
        let scheme = scheme::read(d, &model);
        let schedule = control::schedule(d);
        d.verdict()?;

        let sides = domain::sides(d, &mut grid, &model, &scheme, &chemistry);
        let initial = InitialState::read(d, &grid, &mut model)?;
        let (bodies, motions) = bodies::read(d, &grid, &model, &chemistry);
        let motion = Movement::read(d, &bodies, motions, &grid, &sides);
        let walls = walls::read(d, &bodies, motion.is_some(), &scheme, &chemistry);
        let (forcing, output, watch_cfl) =
            (control::forcing(d, &grid), control::output(d, &grid), d.flag("run_time_info"));
        d.check_unread();
        d.verdict()?;
        let (name, path, resolved) = (source.name(), source.path.clone(), d.resolved());
        Ok(Self {
            typical: initial.typical(&grid, &model),
            name,
            path,
            grid,
            sides,
            model,
            chemistry,
            scheme,
            initial,
            forcing,
            bodies,
            motion,
            walls,
            schedule,
            watch_cfl,
            output,
            resolved,
        })
    }

    /// As MFC counts them, whatever is stored: grind times are per equation.
    pub fn equations(&self) -> usize {
        2 * self.model.density_count() + self.grid.dims + 1 + self.model.gas().map_or(0, |gas| gas.species.len())
    }

    /// The time that some steps took, in nanoseconds per cell, equation and stage.
    pub fn grind(&self, elapsed: Duration, steps: u64) -> f64 {
        let work = (self.grid.region().count() * self.equations() * self.scheme.stages.len()) as f64;
        elapsed.as_secs_f64() * 1e9 / (work * steps.max(1) as f64)
    }

    /// The case in one line.
    pub fn describe(&self) -> String {
        let cells: Vec<String> = self.grid.cells()[..self.grid.dims].iter().map(usize::to_string).collect();
        let bodies = match self.bodies.len() {
            0 => String::new(),
            1 => format!(", 1 body with the {}", self.walls.name()),
            count => format!(", {count} bodies with the {}", self.walls.name()),
        };
        format!("{}: {} cells, {} equations{bodies}", self.name, cells.join("×"), self.equations())
    }

    pub fn wall_physics(&self) -> Physics<'_> {
        let (diffusion, surface) = (self.chemistry.diffusion, self.chemistry.surface.as_ref());
        let has_energy_balance = self.bodies.iter().any(|body| body.wall.balances);
        let (viscous, low_mach) = (self.scheme.viscous.is_some(), self.scheme.riemann.low_mach != LowMach::Off);
        Physics {
            model: &self.model,
            viscous,
            conducts: self.conducts(),
            low_mach,
            diffusion,
            surface,
            has_energy_balance,
        }
    }

    /// Per body; empty if none moves.
    pub fn motions(&self) -> &[Motion] {
        self.motion.as_ref().map_or(&[], |movement| &movement.bodies)
    }

    pub fn has_lumped_bodies(&self) -> bool {
        self.bodies.iter().any(|body| body.wall.lumped.is_some())
    }

    /// Those of all the surface mechanisms.
    pub fn adsorbed(&self) -> &[Adsorbed] {
        self.chemistry.surface.as_ref().map_or(&[], |surface| &surface.adsorbed)
    }

    pub fn conducts(&self) -> bool {
        self.chemistry.conducts(&self.model)
    }
}
