//! Which shares of which cells form the pools of state redistribution. They vary continuously with the geometry, so
//! no tie can break a symmetry, and they follow from the cells nearby alone, so every block finds the same.

use fluxwall_kernels::wall::sharing::{asked_volumes, claim, granted, length_along, privacy, response};
use rayon::prelude::*;

use super::band::{Band, Node, across};

/// How many times faster than among whole cells the open faces may change a cell. Only pockets and slits that are
/// narrower than a cell reach this.
const MOST_LOAD: f64 = 1.2;

/// Nodes, each with a weight.
type Entries = Vec<(usize, f64)>;

/// Per node of the band.
pub(super) struct Shares<'a> {
    pub band: &'a Band<'a>,
    pub volumes: Vec<f64>,
    /// The volume over that which the cell's faces and walls call for; one in a whole cell.
    fullness: Vec<f64>,
    /// The cells of its pool, if it has one, each with the share of that cell.
    pub members: Vec<Entries>,
    /// The pools that it lies in, each with the share of it, and the share that lies in none.
    pub pools: Vec<Entries>,
    pub unpooled: Vec<f64>,
    pub pool_volumes: Vec<f64>,
}

impl<'a> Shares<'a> {
    pub fn new(band: &'a Band) -> Self {
        let ([volumes, fullness, unpooled, pool_volumes], [members, pools]) = Default::default();
        let mut shares = Self { band, volumes, fullness, members, pools, unpooled, pool_volumes };
        shares.volumes = shares.each(|_, node| band.volume(&band.nodes[node]));
        shares.fullness = shares.each(Self::fullness_of);
        shares.members = shares.each(Self::asked_by);
        shares.settle();
        shares.pool_volumes =
            shares.each(|all, pool| all.members[pool].iter().map(|&(node, share)| share * all.volumes[node]).sum());
        shares
    }

    fn each<T: Send>(&self, of: impl Fn(&Self, usize) -> T + Sync) -> Vec<T> {
        (0..self.band.nodes.len()).into_par_iter().map(|index| of(self, index)).collect()
    }

    /// The volume that gives the faces' fluxes the room that they have in a whole cell.
    fn called_for(&self, node: &Node) -> f64 {
        let swept = |side: usize| self.band.area(node, side) * self.band.grid.axes[side / 2].width(node.cell[side / 2]);
        self.band.sides().map(swept).sum::<f64>() / self.band.sides().len() as f64
    }

    fn fullness_of(&self, index: usize) -> f64 {
        let node = &self.band.nodes[index];
        let Some(cut) = self.band.cells.cut(node.cell).filter(|_| self.band.grid.holds(node.cell)) else { return 1.0 };
        let widths = self.band.grid.widths(node.cell);
        let walls: f64 = cut.patches.iter().map(|patch| patch.area * length_along(&widths, &patch.facing)).sum();
        (self.volumes[index] / (self.called_for(node) + walls / self.band.sides().len() as f64)).min(1.0)
    }

    /// Walks from a cell through open faces, at most one step along each axis, and notes each cell's claim to lend.
    /// A cell that is small itself has little claim, and passes the walk on.
    fn walk(&self, asker: usize, from: usize, strength: f64, used_axes: usize, claims: &mut Entries) {
        let node = &self.band.nodes[from];
        let open: f64 = node.apertures.iter().sum();
        let sides = self
            .band
            .sides()
            .filter(|side| used_axes >> (side / 2) & 1 == 0 && self.band.grid.holds(across(node.cell, *side)));
        for (side, to) in sides.filter_map(|side| Some((side, self.band.beyond(node, side)?))) {
            let (strength, fullness) = (strength * node.apertures[side] / open, self.fullness[to]);
            let claim = claim(strength, self.fullness[asker], fullness, self.band.nodes[to].fluid.share);
            match claims.iter_mut().find(|(known, _)| *known == to) {
                Some((_, earlier)) => *earlier += claim,
                None => claims.push((to, claim)),
            }
            if fullness < 1.0 {
                self.walk(asker, to, strength * (1.0 - fullness), used_axes | 1 << (side / 2), claims);
            }
        }
    }

    /// The shares of its neighbours that a cell asks for.
    fn asked_by(&self, index: usize) -> Entries {
        let (mut claims, fullness) = (Vec::new(), self.fullness[index]);
        if fullness < 1.0 {
            self.walk(index, index, 1.0, 0, &mut claims);
        }
        let (lenders, claims): (Vec<usize>, Vec<f64>) = claims.into_iter().unzip();
        let whole = self.band.grid.volume(self.band.nodes[index].cell);
        let asked = lenders.into_iter().zip(asked_volumes(&claims, fullness, self.volumes[index], whole));
        asked
            .filter(|(_, volume)| *volume > 0.0)
            .map(|(lender, volume)| (lender, volume / self.volumes[lender]))
            .collect()
    }

    /// Cuts down the shares of cells that are asked for too much, and puts the rest of each cell in its own pool.
    fn settle(&mut self) {
        self.pools = vec![Vec::new(); self.members.len()];
        for (pool, asked) in self.members.iter().enumerate() {
            asked.iter().for_each(|&(lender, share)| self.pools[lender].push((pool, share)));
        }
        let settle = |(index, pools): (usize, &mut Entries)| {
            // In the order of the grid, which is the same in every block.
            pools.sort_unstable_by_key(|&(pool, _)| self.band.nodes[pool].cell);
            let asked: f64 = pools.iter().map(|(_, share)| share).sum();
            let scale = granted(asked);
            pools.iter_mut().for_each(|(_, share)| *share *= scale);
            let (retained, has_pool) = (1.0 - asked * scale, !self.members[index].is_empty());
            pools.extend(has_pool.then_some((index, retained)));
            (scale, retained)
        };
        let (scales, retained): (Vec<f64>, Vec<f64>) = self.pools.par_iter_mut().enumerate().map(settle).unzip();
        self.unpooled = self.each(|all, index| if all.members[index].is_empty() { retained[index] } else { 0.0 });
        for (pool, members) in self.members.iter_mut().enumerate().filter(|(_, members)| !members.is_empty()) {
            members.iter_mut().for_each(|(lender, share)| *share *= scales[*lender]);
            members.push((pool, retained[pool]));
        }
    }

    pub fn privacy(&self, pool: usize) -> f64 {
        privacy(self.fullness[pool])
    }

    /// How much a unit gain of one cell changes another after redistribution, in 1/m³.
    fn mobility(&self, from: usize, to: usize) -> f64 {
        let own = if from == to { 1.0 / self.volumes[from] } else { 0.0 };
        let through = |&(pool, share): &(usize, f64)| {
            let received = self.pools[to].iter().find(|(other, _)| *other == pool).map_or(0.0, |(_, share)| *share);
            share * (self.privacy(pool) * own + (1.0 - self.privacy(pool)) * received / self.pool_volumes[pool])
        };
        self.unpooled[from] * own + self.pools[from].iter().map(through).sum::<f64>()
    }

    pub fn wall_area(&self, index: usize) -> f64 {
        self.band
            .cells
            .cut(self.band.nodes[index].cell)
            .map_or(0.0, |cut| cut.patches.iter().map(|patch| patch.area).sum())
    }

    /// How much a cell changes after redistribution, if all walls exchange alike, over what its own would do alone.
    pub fn wall_response(&self, index: usize) -> f64 {
        let own = self.wall_area(index) / self.volumes[index];
        let through = |&(pool, share): &(usize, f64)| {
            let walls: f64 = self.members[pool].iter().map(|&(member, share)| share * self.wall_area(member)).sum();
            share * response(self.privacy(pool), walls / self.pool_volumes[pool], own)
        };
        if own > 0.0 { self.unpooled[index] + self.pools[index].iter().map(through).sum::<f64>() } else { 0.0 }
    }

    /// The factor on the fluxes through all its faces that keeps a cell stable.
    pub fn cell_throttle(&self, index: usize) -> f64 {
        MOST_LOAD / (self.mobility(index, index) * self.called_for(&self.band.nodes[index])).max(MOST_LOAD)
    }

    /// The factor on the flux through a face that keeps both its cells stable, and their difference too. What it blocks
    /// is wall, so only faces between two cut cells have one.
    pub fn face_throttle(&self, nodes: [usize; 2], axis: usize) -> f64 {
        if nodes.iter().any(|&node| self.band.nodes[node].layer > 0) {
            return 1.0;
        }
        let (grid, aperture) = (self.band.grid, self.band.nodes[nodes[0]].apertures[2 * axis + 1]);
        let inside = || nodes.into_iter().filter(|&node| grid.holds(self.band.nodes[node].cell));
        let closing =
            inside().map(|node| self.mobility(node, node)).sum::<f64>() - 2.0 * self.mobility(nodes[0], nodes[1]);
        let load = aperture * closing / inside().map(|node| 1.0 / grid.volume(self.band.nodes[node].cell)).sum::<f64>();
        inside().map(|node| self.cell_throttle(node)).fold(MOST_LOAD / load.max(MOST_LOAD), f64::min)
    }
}
