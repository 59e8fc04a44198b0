//! Where the gas can go through the faces that the flux wall leaves open.
//!
//! Each rank labels its own block. Only the regions that cross a block's sides are shared, as a small graph.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Grid;
use super::cut::CutCells;
use super::regions::{Regions, WHOLE_VOLUME};
use crate::backend::Cell;
use crate::parallel::{Block, Ranks};

/// What a face on a side of the domain is to the gas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passage {
    Wall,
    Inlet,
    /// Any other opening.
    Outlet,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Connectivity {
    /// The fluid's share of the domain's volume.
    pub porosity: f64,
    /// The share of the regions that reach an open side or wind round a periodic axis.
    pub connected_porosity: f64,
    /// How many other regions there are.
    pub sealed_pockets: usize,
    /// For each axis in use, whether one region touches both of its sides or, if it is periodic, winds round it.
    pub percolates: Vec<bool>,
    /// Whether one region leads from an inlet to an outlet, or to an inlet on another side.
    pub has_through_flow: bool,
}

/// The sides that a region reaches, six bits for each kind of passage, and then the axes that it winds round.
#[derive(Clone, Copy, Default)]
struct Reach(i64);

impl Reach {
    const WINDING: usize = 18;

    fn side(passage: Passage, axis: usize, side: usize) -> i64 {
        1 << (6 * passage as usize + 2 * axis + side)
    }

    fn sides(self, passage: Passage) -> i64 {
        self.0 >> (6 * passage as usize) & 0b11_1111
    }

    fn percolates(self, axis: usize) -> bool {
        let touched = self.sides(Passage::Wall) | self.sides(Passage::Inlet) | self.sides(Passage::Outlet);
        touched >> (2 * axis) & 0b11 == 0b11 || self.0 >> (Self::WINDING + axis) & 1 == 1
    }

    /// What a whole region adds to the totals; see [`Connectivity::new`].
    fn count(self, volume: i64, totals: &mut [i64; 7]) {
        let (inlets, outlets) = (self.sides(Passage::Inlet), self.sides(Passage::Outlet));
        let is_open = inlets | outlets | self.0 >> Self::WINDING != 0;
        let passes = inlets != 0 && (outlets != 0 || inlets.count_ones() > 1);
        let [x, y, z] = [0, 1, 2].map(|axis| self.percolates(axis).into());
        let own = [volume, volume * i64::from(is_open), (!is_open).into(), passes.into(), x, y, z];
        totals.iter_mut().zip(own).for_each(|(total, own)| *total += own);
    }
}

/// One block's regions, as the other blocks see them.
struct Piece<'a> {
    grid: &'a Grid,
    cells: &'a CutCells<'a>,
    block: &'a Block,
    ranks: &'a Ranks,
    regions: Regions,
}

/// The names of two regions that meet, and the periodic sides that lie between the first and the second.
type Link = [i64; 5];

impl Piece<'_> {
    /// A region's name among all ranks.
    fn name(&self, label: usize) -> i64 {
        (label * self.ranks.count() + self.ranks.rank()) as i64
    }

    /// The cells whose faces on a side of the block are open, with their regions.
    fn open_faces(&self, axis: usize, side: usize) -> impl Iterator<Item = (Cell, usize)> {
        let span = self.block.region.span(axis);
        let layer = if side == 0 { span.start } else { span.end - 1 };
        let cells = self.block.region.along(axis, layer..layer + 1).cells();
        let open = cells.filter(move |&cell| self.cells.aperture(cell, axis, side) > 0.0);
        open.map(|cell| (cell, self.regions.label(cell)))
    }

    fn reaches(&self, passage: &dyn Fn(Cell, usize, usize) -> Passage) -> Vec<Reach> {
        let mut reaches = vec![Reach::default(); self.regions.volumes.len()];
        let bounded = (0..self.grid.dims).filter(|&axis| !self.grid.axes[axis].is_periodic());
        for (axis, side) in bounded.flat_map(|a| [(a, 0), (a, 1)]).filter(|&(a, side)| self.block.touches(a, side)) {
            for (cell, label) in self.open_faces(axis, side) {
                reaches[label].0 |= Reach::side(passage(cell, axis, side), axis, side);
            }
        }
        reaches
    }

    /// The links across the block's upper side. Both blocks find the same faces open, in the same order.
    fn links(&self, axis: usize) -> BTreeSet<Link> {
        let [lower, upper] = [0, 1].map(|side| {
            let is_linked = self.grid.axes[axis].is_periodic() || !self.block.touches(axis, side);
            let faces = self.open_faces(axis, side).take_while(|_| is_linked);
            faces.map(|(_, label)| self.name(label)).collect::<Vec<_>>()
        });
        let [below, above] = [0, 1].map(|side| self.block.neighbour(self.grid, axis, side));
        let beyond = if self.block.is_cut(axis) { self.ranks.pass(&lower, below, above) } else { lower };
        let [x, y, z] = [0, 1, 2].map(|a| i64::from(a == axis && self.block.touches(axis, 1)));
        let mut links: Vec<Link> = upper.into_iter().zip(beyond).map(|(own, next)| [own, next, x, y, z]).collect();
        links.dedup();
        links.into_iter().collect()
    }
}

/// The regions that links join, each with its volume and reach. A region winds round an axis if two ways to one of
/// its parts cross that axis's periodic side a different number of times.
fn join(links: &[Link], parts: &[[i64; 3]]) -> Vec<(i64, Reach)> {
    let mut next = BTreeMap::<i64, Vec<(i64, Cell)>>::new();
    for &[from, to, x, y, z] in links {
        next.entry(from).or_default().push((to, [x, y, z]));
        next.entry(to).or_default().push((from, [-x, -y, -z]));
    }
    let parts: BTreeMap<i64, [i64; 2]> = parts.iter().map(|&[name, volume, reach]| (name, [volume, reach])).collect();
    let (mut turns, mut joined) = (BTreeMap::<i64, Cell>::new(), Vec::new());
    for &first in parts.keys() {
        if turns.contains_key(&first) {
            continue;
        }
        let (mut volume, mut reach, mut pending) = (0, 0, vec![(first, [0; 3])]);
        while let Some((name, crossed)) = pending.pop() {
            if let Some(known) = turns.get(&name) {
                reach |=
                    (0..3).map(|axis| i64::from(known[axis] != crossed[axis]) << (Reach::WINDING + axis)).sum::<i64>();
                continue;
            }
            turns.insert(name, crossed);
            (volume, reach) = (volume + parts[&name][0], reach | parts[&name][1]);
            pending
                .extend(next[&name].iter().map(|(to, step)| (*to, [0, 1, 2].map(|axis| crossed[axis] + step[axis]))));
        }
        joined.push((volume, Reach(reach)));
    }
    joined
}

impl Connectivity {
    /// Every rank calls this and gets the same. `cells` must hold the block and one more layer. `passage` tells what
    /// a cell's face on an axis and side of the domain is.
    pub fn new(
        grid: &Grid,
        cells: &CutCells,
        block: &Block,
        ranks: &Ranks,
        passage: &dyn Fn(Cell, usize, usize) -> Passage,
    ) -> Self {
        let piece = Piece { grid, cells, block, ranks, regions: Regions::new(grid, cells, block.region) };
        let links = ranks.gather(&Vec::from_iter((0..grid.dims).flat_map(|axis| piece.links(axis))));
        let linked: BTreeSet<i64> = links.iter().flat_map(|link| [link[0], link[1]]).collect();
        let (mut totals, mut shared) = ([0; 7], Vec::new());
        for (label, (reach, &volume)) in piece.reaches(passage).into_iter().zip(&piece.regions.volumes).enumerate() {
            match piece.name(label) {
                name if linked.contains(&name) => shared.push([name, volume, reach.0]),
                _ => reach.count(volume, &mut totals),
            }
        }
        ranks.add(&mut totals);
        join(&links, &ranks.gather(&shared)).into_iter().for_each(|(volume, reach)| reach.count(volume, &mut totals));
        let [volume, connected, pockets, passing, percolating @ ..] = totals;
        Self {
            porosity: volume as f64 / WHOLE_VOLUME,
            connected_porosity: connected as f64 / WHOLE_VOLUME,
            sealed_pockets: pockets as usize,
            percolates: percolating[..grid.dims].iter().map(|&count| count > 0).collect(),
            has_through_flow: passing > 0,
        }
    }
}

impl fmt::Display for Connectivity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { porosity, connected_porosity, sealed_pockets, .. } = self;
        let verdict = |(name, &percolates)| format!("{name} {}", if percolates { "yes" } else { "no" });
        let axes: Vec<String> = ["x", "y", "z"].into_iter().zip(&self.percolates).map(verdict).collect();
        write!(f, "porosity {porosity:.6}, connected {connected_porosity:.6}, sealed pockets {sealed_pockets}")?;
        write!(f, "; percolates: {}", axes.join(", "))
    }
}
