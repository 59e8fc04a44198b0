//! Cuts a cell by a level that is known on its corners, with no branch, so that a device can follow a moving wall.
//!
//! The level is linear on each edge. The fluid's part of a face, and then of the cell, is the cone over its sides'
//! parts from the middle of its wall. Lengths are in widths of the cell, from its centre.

use crate::Real;
use crate::math::{TINY, dot, scaled, zip_with};

/// The fluid's part of a corner, an edge, a face or the cell.
#[derive(Clone, Debug)]
pub struct Cone<R> {
    pub share: R,
    moment: Vec<R>,
    /// The middle of its wall, and the size of that wall.
    pub apex: Vec<R>,
    wall: R,
}

impl<R: Real> Cone<R> {
    /// `levels` are positive in the fluid, with x fastest.
    pub fn of_cell(levels: &[R]) -> Self {
        Self::new(levels, levels.len() - 1, 0)
    }

    /// The sides are lower x, upper x, lower y, …
    pub fn of_face(levels: &[R], side: usize) -> Self {
        Self::new(levels, (levels.len() - 1) ^ (1 << (side / 2)), (side % 2) << (side / 2))
    }

    /// What reaches from a corner along a set of axes. Both are bit sets.
    fn new(levels: &[R], along: usize, corner: usize) -> Self {
        let all = 0..levels.len().ilog2() as usize;
        let axes: Vec<usize> = all.clone().filter(|axis| along >> axis & 1 == 1).collect();
        let coordinate = |axis: usize| if axes.contains(&axis) { 0.0 } else { (corner >> axis & 1) as f64 - 0.5 };
        let mut apex: Vec<R> = all.map(|axis| coordinate(axis).into()).collect();
        if axes.is_empty() {
            let share = levels[corner].above(0.0).select(1.0, 0.0);
            return Self { share, moment: scaled(&apex, share), apex, wall: 0.0.into() };
        }
        let ends = |&axis: &usize| [0, 1].map(|end| Self::new(levels, along ^ (1 << axis), corner | end << axis));
        let sides: Vec<[Self; 2]> = axes.iter().map(ends).collect();
        let closure: Vec<R> = sides.iter().map(|[low, high]| high.share - low.share).collect();
        let walls: Vec<R> = sides.iter().flatten().map(|side| side.wall).collect();
        let wall = if let [axis] = axes[..] {
            let [low, high] = [corner, corner | along].map(|end| levels[end].abs());
            apex[axis] = low / (low + high).max(TINY) - 0.5;
            closure[0].abs()
        } else {
            let weights = scaled(&walls, walls.iter().copied().sum::<R>().max(TINY).recip());
            for &axis in &axes {
                apex[axis] = dot(&sides.iter().flatten().map(|side| side.apex[axis]).collect::<Vec<R>>(), &weights);
            }
            dot(&closure, &closure).sqrt()
        };
        let (order, mut share, mut moment) = (axes.len() as f64, R::from(0.0), vec![R::from(0.0); apex.len()]);
        for (&axis, [low, high]) in axes.iter().zip(&sides) {
            for (side, height) in [(low, apex[axis] + 0.5), (high, -apex[axis] + 0.5)] {
                share += side.share * (height / order);
                moment = zip_with(&moment, &side.moment, |sum, base| sum + base * height);
            }
        }
        let moment = zip_with(&moment, &apex, |bases, apex| (bases + apex * share) / (order + 1.0));
        Self { share, moment, apex, wall }
    }

    pub fn centroid(&self) -> Vec<R> {
        scaled(&self.moment, self.share.max(TINY).recip())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]

        #[test]
        fn a_plane_cuts_what_a_fine_count_finds(normal in [-1.0..1.0f64, -1.0..1.0f64, 0.1..1.0f64], offset in -0.4..0.4f64) {
            let level = |point: [f64; 3]| dot(&normal, &point) + offset;
            let corner = |corner: usize| level([0, 1, 2].map(|axis| (corner >> axis & 1) as f64 - 0.5));
            let cone = Cone::of_cell(&(0..8).map(corner).collect::<Vec<_>>());
            let points = (0..64usize.pow(3)).map(|n| [0, 6, 12].map(|shift| ((n >> shift & 63) as f64 + 0.5) / 64.0 - 0.5));
            let wet: Vec<[f64; 3]> = points.filter(|&point| level(point) > 0.0).collect();
            prop_assert!((cone.share - wet.len() as f64 / 262_144.0).abs() < 2e-3);
            for axis in 0..3 {
                prop_assert!((cone.moment[axis] - wet.iter().map(|point| point[axis]).sum::<f64>() / 262_144.0).abs() < 1e-3);
            }
        }
    }
}
