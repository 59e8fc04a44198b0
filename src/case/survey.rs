//! What the grid makes of the bodies, and whether the case's flow can get past them.

use std::fmt;

use fluxwall_kernels::flow::characteristic::Characteristic;
use fluxwall_kernels::flow::side::Condition;

use super::{Case, Side};
use crate::backend::Cell;
use crate::geometry::connectivity::{Connectivity, Passage};
use crate::geometry::cut::{CutCells, MOST_PATCHES};
use crate::geometry::thinness::ThinCells;
use crate::geometry::{AXES, Grid};
use crate::parallel::{Block, Ranks};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    pub connectivity: Connectivity,
    pub thin_cells: ThinCells,
}

fn passage(condition: Condition) -> Passage {
    use Characteristic::{SlipWall, SubsonicInflow, SupersonicInflow};
    match condition {
        Condition::Fixed | Condition::Characteristic(SubsonicInflow | SupersonicInflow) => Passage::Inlet,
        Condition::Characteristic(SlipWall) => Passage::Wall,
        Condition::Extrapolated | Condition::RiemannExtrapolated | Condition::Characteristic(_) => Passage::Outlet,
        Condition::Periodic | Condition::Reflective | Condition::SlipWall | Condition::NoSlipWall => Passage::Wall,
    }
}

impl Side {
    /// Whether fluid may pass all of it.
    pub fn is_open(&self) -> bool {
        self.conditions().all(|condition| passage(condition) != Passage::Wall)
    }

    /// Whether all of it stops a body: it is a wall or a mirror, and not the axis. It lies on some `end` of an axis.
    pub fn is_wall(&self, grid: &Grid, axis: usize, end: usize) -> bool {
        let is_axis = grid.axisymmetric && (axis, end) == (1, 0) && grid.axes[1].faces[0] == 0.0;
        !is_axis
            && self
                .conditions()
                .all(|condition| condition != Condition::Periodic && passage(condition) == Passage::Wall)
    }

    pub(super) fn is_partly_open(&self) -> bool {
        !self.is_open() && self.conditions().any(|condition| passage(condition) != Passage::Wall)
    }
}

impl Case {
    /// Surveys the flux wall's geometry, and refuses a flow that is driven where it cannot go. Every rank calls this
    /// and gets the same. `cells` must hold the rank's block and one more layer.
    pub fn survey(&self, cells: &CutCells, block: &Block, ranks: &Ranks) -> Result<Survey> {
        ranks.all_or_none(self.check_cells(cells, block))?;
        let passage_at = |cell: Cell, axis: usize, side: usize| {
            let point = std::array::from_fn(|a| self.grid.axes[a].patch_centres[cell[a] as usize]);
            let side = &self.sides[axis][side];
            side.conditions().nth(side.condition_at(axis, point)).map_or(Passage::Wall, passage)
        };
        let connectivity = Connectivity::new(&self.grid, cells, block, ranks, &passage_at);
        if let Some((key, problem)) = self.blockage(&connectivity) {
            return Err(Error::Input(format!(
                "{}: `{key}`: {problem} ({connectivity}); refine the grid to open narrow throats, or check the bodies' \
                 size, place, `inside_out` and `image_solid`",
                self.path.display()
            )));
        }
        Ok(Survey { connectivity, thin_cells: ThinCells::new(&self.grid, cells, block.region, ranks) })
    }

    fn check_cells(&self, cells: &CutCells, block: &Block) -> Result<()> {
        let crowded = cells.crowded_cell(block.region).map(|cell| {
            (
                cell,
                "num_ibs".to_owned(),
                format!("more than {MOST_PATCHES} bodies have a wall in one cell; refine the grid"),
            )
        });
        let broken = cells.broken_seam(block.region).map(|(cell, axis)| {
            let problem =
                "the walls on the two periodic sides do not meet; align or shorten the body that crosses them";
            (cell, format!("bc_{}%beg", AXES[axis]), problem.to_owned())
        });
        crowded.or(broken).map_or(Ok(()), |(cell, key, problem)| {
            Err(Error::Input(format!(
                "{}: `{key}`: at {:?}, {problem}",
                self.path.display(),
                &self.grid.centre(cell)[..self.grid.dims]
            )))
        })
    }

    /// The keys of the sides that have a kind of passage.
    fn sides_with(&self, kind: Passage) -> Vec<String> {
        let has_it = |side: &Side| side.conditions().any(|condition| passage(condition) == kind);
        let sides = self.sides.iter().zip(AXES).flat_map(|(sides, axis)| {
            sides.iter().zip(["beg", "end"]).map(move |(side, end)| (side, format!("bc_{axis}%{end}")))
        });
        sides.filter(|(side, _)| has_it(side)).map(|(_, key)| key).collect()
    }

    /// The key that drives a flow which cannot pass, and why it cannot. Bodies that move may yet open a way.
    fn blockage(&self, found: &Connectivity) -> Option<(String, String)> {
        if found.porosity == 0.0 {
            return Some(("ib".to_owned(), "the bodies leave no fluid".to_owned()));
        }
        if self.motion.is_some() {
            return None;
        }
        let drives = &self.forcing.drives;
        if let Some(axis) = (0..self.grid.dims).find(|&axis| drives[axis].is_on() && !found.percolates[axis]) {
            let name = if drives[axis].setpoint.is_some() { "mean_mflux" } else { "mean_dpdx" };
            let problem = format!("drives a flow along {}, but no path through the fluid leads round it", AXES[axis]);
            return Some((format!("{name}({})", axis + 1), problem));
        }
        let (inlets, outlets) = (self.sides_with(Passage::Inlet), self.sides_with(Passage::Outlet));
        let is_blocked = (inlets.len() > 1 || !outlets.is_empty()) && !found.has_through_flow;
        let problem = "gas enters here, but no path through the fluid leads to a side where it can leave";
        inlets.into_iter().next().filter(|_| is_blocked).map(|key| (key, problem.to_owned()))
    }
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "fluid: {}", self.connectivity)
    }
}
