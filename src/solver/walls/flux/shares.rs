//! Which shares of which cells form the pools of state redistribution. They vary continuously with the geometry, so
//! no tie can break a symmetry, and they follow from the cells nearby alone, so every block finds the same.

use rayon::prelude::*;

use super::band::{Band, Node, across};
use crate::geometry::{Vector, norm};

/// A cell asks a fuller neighbour for this times the volume that their common face calls for.
const ASKED: f64 = 1.5;
/// The most of itself that a cell lends.
const MOST_LENT: f64 = 0.75;
/// How many times faster than a whole cell's the open faces may change a cell. Only a pocket that is far smaller
/// than a cell, and has no larger neighbour, reaches this.
const MOST_LOAD: f64 = 2.5;

/// A cell's length along a direction.
pub(super) fn length_along(widths: Vector, direction: Vector) -> f64 {
    let crossings = norm(std::array::from_fn(|axis| direction[axis] / widths[axis]));
    if crossings > 0.0 { norm(direction) / crossings } else { widths[0] }
}

/// Per node of the band.
pub(super) struct Shares<'a> {
    pub band: &'a Band<'a>,
    pub volumes: Vec<f64>,
    /// The volume over that which the cell's faces and walls call for; one in a whole cell.
    fullness: Vec<f64>,
    /// Per side, the share of this cell that lies in that neighbour's pool.
    pub lent: Vec<[f64; 6]>,
    /// Zero where the cell has no pool.
    pub pool_volumes: Vec<f64>,
    /// How much a unit gain of this cell changes it after redistribution, in 1/m³.
    pub mobilities: Vec<f64>,
}

impl<'a> Shares<'a> {
    pub fn new(band: &'a Band) -> Self {
        let (volumes, [fullness, pool_volumes, mobilities]) =
            (band.nodes.par_iter().map(|node| band.volume(node)).collect(), Default::default());
        let mut shares = Self { band, volumes, fullness, lent: Vec::new(), pool_volumes, mobilities };
        shares.fullness = shares.each(Self::fullness_of);
        shares.lent = shares.each(Self::lent_by);
        shares.pool_volumes = shares.each(Self::pool_volume);
        shares.mobilities = shares.each(Self::mobility);
        shares
    }

    fn each<T: Send>(&self, of: fn(&Self, usize) -> T) -> Vec<T> {
        (0..self.band.nodes.len()).into_par_iter().map(|index| of(self, index)).collect()
    }

    /// The volume that gives a face's flux the room it has in a whole cell.
    fn called_for(&self, node: &Node, side: usize) -> f64 {
        self.band.area(node, side) * self.band.grid.axes[side / 2].width(node.cell[side / 2])
            / self.band.sides().len() as f64
    }

    fn called_for_by_faces(&self, node: &Node) -> f64 {
        self.band.sides().map(|side| self.called_for(node, side)).sum()
    }

    fn fullness_of(&self, index: usize) -> f64 {
        let node = &self.band.nodes[index];
        let Some(cut) = self.band.cells.cut(node.cell).filter(|_| self.band.grid.holds(node.cell)) else { return 1.0 };
        let widths = self.band.grid.widths(node.cell);
        let walls: f64 = cut.patches.iter().map(|patch| patch.area * length_along(widths, patch.facing)).sum();
        (self.volumes[index] / (self.called_for_by_faces(node) + walls / self.band.sides().len() as f64)).min(1.0)
    }

    /// The node past a face, unless that is a side of the domain.
    pub fn partner(&self, index: usize, side: usize) -> Option<usize> {
        let node = &self.band.nodes[index];
        self.band
            .beyond(node, side)
            .filter(|_| self.band.grid.holds(node.cell) && self.band.grid.holds(across(node.cell, side)))
    }

    fn lent_by(&self, index: usize) -> [f64; 6] {
        let asked: [f64; 6] = std::array::from_fn(|side| {
            let Some(other) = self.partner(index, side) else { return 0.0 };
            let want = (self.fullness[index] - self.fullness[other]).max(0.0);
            2.0 * ASKED * self.called_for(&self.band.nodes[index], side) * want / self.volumes[index]
        });
        let scale = MOST_LENT / asked.iter().sum::<f64>().max(MOST_LENT);
        asked.map(|share| share * scale)
    }

    /// The share of a cell that it lends to no one, and so that lies in its own pool if it has one.
    pub fn retained(&self, index: usize) -> f64 {
        1.0 - self.lent[index].iter().sum::<f64>()
    }

    /// A pool's cells, its own first, each with the volume that it brings.
    pub fn members(&self, index: usize) -> impl Iterator<Item = (usize, f64)> {
        let lenders = self.band.sides().filter_map(move |side| Some((self.partner(index, side)?, side ^ 1)));
        let shares = [(index, self.retained(index))]
            .into_iter()
            .chain(lenders.map(|(other, back)| (other, self.lent[other][back])));
        shares.filter(|&(_, share)| share > 0.0).map(|(member, share)| (member, share * self.volumes[member]))
    }

    fn pool_volume(&self, index: usize) -> f64 {
        if self.members(index).count() > 1 { self.members(index).map(|(_, volume)| volume).sum() } else { 0.0 }
    }

    /// The pools that a cell lies in, each with the share of the cell.
    pub fn pools(&self, index: usize) -> impl Iterator<Item = (usize, f64)> {
        let others =
            self.band.sides().filter_map(move |side| Some((self.partner(index, side)?, self.lent[index][side])));
        [(index, self.retained(index))]
            .into_iter()
            .chain(others)
            .filter(|&(pool, share)| share > 0.0 && self.pool_volumes[pool] > 0.0)
    }

    /// The share of a cell that lies in no pool.
    pub fn unpooled(&self, index: usize) -> f64 {
        if self.pool_volumes[index] > 0.0 { 0.0 } else { self.retained(index) }
    }

    /// The weight of their own rates for a pool's members. It falls with the size of the pool's cell, so that even
    /// the smallest answers to its own faces at half the pace of a whole one.
    pub fn privacy(&self, pool: usize) -> f64 {
        self.fullness[pool] * (1.0 + self.fullness[pool]) / 2.0
    }

    fn mobility(&self, index: usize) -> f64 {
        let through = |(pool, share): (usize, f64)| {
            share
                * (self.privacy(pool) / self.volumes[index]
                    + (1.0 - self.privacy(pool)) * share / self.pool_volumes[pool])
        };
        self.unpooled(index) / self.volumes[index] + self.pools(index).map(through).sum::<f64>()
    }

    /// Per cell, the factor on the fluxes of its faces that keeps it stable.
    pub fn throttles(&self) -> Vec<f64> {
        self.each(Self::throttle)
    }

    fn throttle(&self, index: usize) -> f64 {
        let node = &self.band.nodes[index];
        let load =
            if self.band.grid.holds(node.cell) { self.mobilities[index] * self.called_for_by_faces(node) } else { 0.0 };
        MOST_LOAD / load.max(MOST_LOAD)
    }
}
