//! The flux wall: cut cells, with fluxes on the true surface and state redistribution.
//!
//! Sweeps carry nothing through the faces of a [`Band`] along the walls. These kernels find the band's rates from the
//! stage's primitive variables alone, so a GPU runs them beside the sweeps.

mod band;
mod faces;
mod moving;
mod pools;
mod rates;
mod shares;
mod slopes;
mod surface;

pub(in crate::solver) use band::Band;
use faces::{BandFace, FaceList};
pub(super) use moving::{LISTED, MovingWall};
use pools::PoolList;
use rates::RateList;
use shares::Shares;
use slopes::SlopeList;
use surface::{Site, SurfaceList};

use super::tally::{Piece, Tally};
use crate::Result;
use crate::backend::{Device, Launch};
use crate::case::Case;
use crate::parallel::{Block, Ranks};
use crate::solver::Coverages;
use crate::solver::fields::{Fields, Stage};

pub(super) struct FluxWall {
    slopes: SlopeList,
    faces: FaceList,
    surface: SurfaceList,
    rates: RateList,
    pools: PoolList,
}

impl FluxWall {
    pub fn new(
        case: &Case,
        block: &Block,
        fields: &Fields,
        band: &Band,
        ranks: &Ranks,
        device: &mut Device,
    ) -> Result<(Self, Tally)> {
        let shares = Shares::new(band);
        let faces = BandFace::all(&shares);
        let sites = Site::all(case, &shares, &faces);
        let wall = Self {
            slopes: SlopeList::new(case, block, fields, band, device)?,
            faces: FaceList::new(case, block, fields, band, &faces, device)?,
            surface: SurfaceList::new(case, &shares, &sites, device)?,
            rates: RateList::new(case, &shares, &faces, &sites, ranks, device)?,
            pools: PoolList::new(case, block, fields, &shares, device)?,
        };
        let own: Vec<Piece> =
            sites.iter().take_while(|site| band.nodes[site.node].depth == 0).map(|site| site.piece(band)).collect();
        Ok((wall, Tally::new(case, own, sites.len(), device)?))
    }

    /// A stage's kernels, in order.
    pub fn stage(&self, stage: Stage, tally: &Tally) -> Vec<Launch> {
        let (solve, offers) = self.surface.solve(stage, &self.slopes);
        let gather = [
            self.slopes.launch(stage),
            solve,
            self.faces.launch(stage, &self.slopes),
            self.prepare(stage, tally, &offers),
        ];
        gather.into_iter().chain(self.pools.launches(stage, &self.rates)).collect()
    }

    pub fn advance_coverages(&self, stage: Stage, tally: &Tally) -> Launch {
        self.surface.advance_coverages(stage, tally)
    }

    pub fn coverages(&self, tally: &Tally, device: &mut Device) -> Result<Coverages> {
        self.surface.coverages(tally.pieces.len(), device)
    }

    pub fn restore_coverages(&self, stored: &Coverages, device: &mut Device) -> Result<()> {
        self.surface.restore_coverages(stored, device)
    }
}
