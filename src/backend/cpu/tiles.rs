//! Cuts a launch into the pieces that threads take. Results do not depend on the cut.

use super::{ROW, row_axis};
use crate::backend::layout::LINE;
use crate::backend::{Launch, Region};

/// Enough tiles for each thread that uneven ones even out.
const TILES_PER_THREAD: usize = 8;
/// Cuts between sheets of rows repeat no work, so there may be more.
const SHEETS_PER_THREAD: usize = 32;
/// Operations on whole vectors below which a tile is not worth handing to another thread.
const LEAST_WORK: usize = 40_000;
/// A sweep repeats its lead-in for each cut across its axis, so pieces stay at least this long.
const LEAST_SWEEP: usize = 24;

pub(super) fn cut(launch: &Launch, threads: usize) -> Vec<Region> {
    let (region, along) = (launch.region, row_axis(launch));
    let vectors = region.extent[0].div_ceil(LINE);
    let work = vectors * region.extent[1] * region.extent[2] * launch.kernel.ops.len();
    let wanted = |each: usize| if threads == 1 { 1 } else { (work / LEAST_WORK).clamp(1, threads * each) };

    let shortest = if launch.kernel.sweep_axis == Some(along) { LEAST_SWEEP } else { 1 };
    let mut pieces = [vectors.div_ceil(ROW / LINE - 1), 1, 1];
    for (axis, most, each) in [
        (3 - along, region.extent[3 - along], SHEETS_PER_THREAD),
        (along, region.extent[along] / shortest, TILES_PER_THREAD),
        (0, vectors / 2, TILES_PER_THREAD),
    ] {
        let missing = wanted(each).div_ceil(pieces.iter().product());
        pieces[axis] = pieces[axis].max((pieces[axis] * missing).min(most));
    }
    let edge = |axis: usize, piece: i64| {
        let (units, unit) = if axis == 0 { (vectors, LINE) } else { (region.extent[axis], 1) };
        region.start[axis] + (units * piece as usize / pieces[axis] * unit).min(region.extent[axis]) as i64
    };
    let tile = |piece: [i64; 3]| {
        (0..3).fold(region, |tile, axis| tile.along(axis, edge(axis, piece[axis])..edge(axis, piece[axis] + 1)))
    };
    Region::whole(pieces).cells().map(tile).collect()
}
