//! The ghost-cell wall where bodies move. The host lists its ghosts anew for the end of each step.

use super::super::lists::with_room;
use super::super::tally::Tally;
use super::{GhostCellWall, Ghosts};
use crate::Result;
use crate::backend::{Cell, Device, Purpose};
use crate::case::{Case, GhostCellOptions};
use crate::parallel::Block;
use crate::solver::fields::Fields;
use crate::solver::{Pose, SurfaceRecord};

pub(in crate::solver) struct MovingGhosts {
    pub(in crate::solver::walls) wall: GhostCellWall,
    options: GhostCellOptions,
    pub solids: Vec<Cell>,
    /// The wall's list goes on with copies of its first ghost.
    ghosts: usize,
    /// The faces that the tally has room for.
    faces: usize,
}

impl MovingGhosts {
    pub fn new(setting: (&Case, &Block, &Fields), ghosts: Ghosts, device: &mut Device) -> Result<(Self, Tally)> {
        let (options, solids) = (ghosts.options, ghosts.markers.solids().to_vec());
        let wall = GhostCellWall::new(setting, (Vec::new(), options), None, device)?;
        let (mut own, mut tally) =
            (Self { wall, options, solids, ghosts: 0, faces: 0 }, Tally::new(setting.0, Vec::new(), 0, device)?);
        own.take(setting, ghosts, &mut tally, device).map(|_| (own, tally))
    }

    /// Moves the wall, and tells whether arrays have moved, so that the kernels must be traced again.
    pub fn place(
        &mut self,
        setting: (&Case, &Block, &Fields),
        poses: &[&Pose],
        tally: &mut Tally,
        device: &mut Device,
    ) -> Result<bool> {
        self.take(setting, Ghosts::new(setting.0, setting.1, self.options, poses), tally, device)
    }

    fn take(
        &mut self,
        setting: (&Case, &Block, &Fields),
        mut new: Ghosts,
        tally: &mut Tally,
        device: &mut Device,
    ) -> Result<bool> {
        let (case, block, fields) = setting;
        new.fill_markers(case, block, &self.solids, fields.markers.expect("there are bodies"), device)?;
        (self.solids, self.ghosts) = (new.markers.solids().to_vec(), new.ghosts.len());
        let (room, has_more_faces) = (self.wall.ghosts.len(), new.faces.len() > self.faces);
        let fits = if self.ghosts == 0 { room == 0 } else { self.ghosts <= room };
        if let Some(first) = new.ghosts.first().cloned() {
            new.ghosts.resize(if fits { room } else { with_room(self.ghosts) }, first);
        }
        if !fits {
            [self.wall.buffer, self.wall.surface].into_iter().for_each(|buffer| device.release(buffer));
        }
        self.wall = GhostCellWall::new(setting, (new.ghosts, self.options), fits.then_some(&self.wall), device)?;
        if has_more_faces {
            self.faces = with_room(new.faces.len());
            tally.arrays().into_iter().for_each(|buffer| device.release(buffer));
            *tally = Tally::with_room(case, [self.faces; 2], Purpose::Report, device)?;
        }
        tally.pieces = new.faces.into_iter().map(|face| face.piece).collect();
        Ok(!fits || has_more_faces)
    }

    pub fn surface(&self, case: &Case, device: &mut Device) -> Result<Vec<SurfaceRecord>> {
        self.wall.surface(case, self.ghosts, device)
    }
}
