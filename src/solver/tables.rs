//! What kernels know of the grid: one table along each axis, halo included.

use fluxwall_kernels::flow::side::Condition;
use fluxwall_kernels::flow::weno::Weights;
use fluxwall_kernels::flow::weno::coefficients::{Stencil, Weighted, stencils, teno7_stencils};
use rayon::prelude::*;

use super::columns::{Column, Columns};
use crate::Result;
use crate::backend::{Buffer, Device, Layout};
use crate::case::{Case, Reconstruction, Stirring};
use crate::geometry::Axis;
use crate::parallel::Block;

pub(super) struct AxisTable {
    pub buffer: Buffer,
    pub inverse_width: Column,
    /// Of the distance to the next cell's centre.
    pub inverse_spacing: Column,
    /// How many faces the cell's upper face is from the domain's low and from its high side.
    pub faces_from_side: [Column; 2],
    /// The cell's part in its global position, x fastest.
    pub position: Column,
    /// On the radius of an axisymmetric grid, 1/y at the centre and at the upper face (zero on the axis).
    pub curvature: [Column; 2],
    pub stencils: Vec<Weighted<Column>>,
    /// Per stirring wave, the envelope times its sine and cosine, then the slopes of both.
    pub waves: Vec<Vec<Column>>,
}

/// MFC uses uniform smoothness indicators at fifth order if all cells but the first are equal to within 2⁻²⁶.
fn is_nearly_uniform(axis: &Axis) -> bool {
    let mean = (axis.faces[axis.cells()] - axis.faces[1]) / (axis.cells() - 1) as f64;
    (1..axis.cells() as i64).all(|i| (axis.width(i) - mean).abs() <= 2f64.powi(-26) * mean)
}

/// Takes the weight from stencils that leave the domain through a Riemann-extrapolated side.
fn drop_outside(stencils: &mut [Stencil], cell: i64, cells: i64, dropped: [bool; 2]) {
    let radius = stencils.len() as i64 - 1;
    let leaves = |stencil: &Stencil| {
        let first = cell - radius + stencil.first as i64;
        (0..cells).contains(&cell) && ((dropped[0] && first < 0) || (dropped[1] && first + radius >= cells))
    };
    for face in 0..2 {
        let kept: f64 = stencils.iter().filter(|stencil| !leaves(stencil)).map(|stencil| stencil.ideal[face]).sum();
        stencils.iter_mut().for_each(|stencil| stencil.ideal[face] *= if leaves(stencil) { 0.0 } else { 1.0 / kept });
    }
}

fn weno_stencils(case: &Case, index: usize, columns: &mut Columns<i64>) -> Vec<Weighted<Column>> {
    let Reconstruction::Weno(weno) = case.scheme.reconstruction else { return Vec::new() };
    let (axis, radius, unit) = (&case.grid.axes[index], weno.order as i64 / 2, vec![1.0; weno.order]);
    let is_teno7 = weno.order == 7 && matches!(weno.weights, Weights::Targeted { .. });
    let uniform = Weighted::all(&if is_teno7 { teno7_stencils() } else { stencils(&unit, &unit) });
    let dropped = case.sides[index]
        .each_ref()
        .map(|side| case.scheme.null_weights && side.condition == Condition::RiemannExtrapolated);
    if is_teno7 || (axis.is_uniform && dropped == [false; 2]) {
        return uniform.iter().map(|stencil| stencil.map(Column::Constant)).collect();
    }
    let smooth_as_uniform = weno.order == 5 && is_nearly_uniform(axis);
    let at_cell = |&cell: &i64| {
        let widths: Vec<f64> = (cell - radius..=cell + radius).map(|i| axis.width(i)).collect();
        let mut stencils = stencils(&widths, if smooth_as_uniform { &unit } else { &widths });
        if dropped.contains(&true) {
            drop_outside(&mut stencils, cell, axis.cells() as i64, dropped);
        }
        let mut flat = Vec::new();
        Weighted::all(&stencils).iter().for_each(|stencil| _ = stencil.map(|value| flat.push(value)));
        flat
    };
    let (rows, first): (Vec<Vec<f64>>, i64) = (columns.items().par_iter().map(at_cell).collect(), columns.items()[0]);
    let mut place = 0..;
    let mut column =
        |_| place.next().map(|place| columns.add(|&cell| rows[(cell - first) as usize][place])).expect("endless");
    let mut stored: Vec<Weighted<Column>> = uniform.iter().map(|stencil| stencil.map(&mut column)).collect();
    for (stencil, uniform) in stored.iter_mut().zip(&uniform).filter(|_| smooth_as_uniform) {
        stencil.smoothness = uniform.map(Column::Constant).smoothness;
    }
    stored
}

fn stirring_waves(stirring: &Stirring, axis: &Axis, index: usize, columns: &mut Columns<i64>) -> Vec<Vec<Column>> {
    let amplitude = if index == 0 { stirring.amplitude } else { 1.0 };
    let wave = |&(wavenumber, phase): &(f64, f64)| {
        columns.add_each(4, |&cell, part| {
            let x = axis.centre(cell) - stirring.centre[index];
            let (envelope, (sin, cos)) =
                (amplitude * libm::exp(-stirring.decay * x * x), libm::sincos(wavenumber * x + phase));
            let decay = -2.0 * stirring.decay * x;
            envelope * [sin, cos, decay * sin + wavenumber * cos, decay * cos - wavenumber * sin][part]
        })
    };
    stirring.waves.iter().map(wave).collect()
}

impl AxisTable {
    pub fn new(case: &Case, block: &Block, field: Layout, index: usize, device: &mut Device) -> Result<Self> {
        let (axis, layout) = (&case.grid.axes[index], field.only(index));
        let cells: Vec<i64> = layout.stored().span(index).map(|i| i + block.region.start[index]).collect();
        let stride: usize = case.grid.cells()[..index].iter().product();
        let mut columns = Columns::new(&cells);
        let radius = |i: i64, side: usize| {
            if side == 0 { axis.centre(i) } else { axis.faces[(i + 1).clamp(0, axis.cells() as i64) as usize] }
        };
        let mut curvature = |side: usize| match case.grid.axisymmetric && index == 1 {
            true => columns.add(|&i| if radius(i, side) == 0.0 { 0.0 } else { 1.0 / radius(i, side) }),
            false => Column::Constant(0.0),
        };
        Ok(Self {
            curvature: [curvature(0), curvature(1)],
            inverse_width: columns.add(|&i| 1.0 / axis.width(i)),
            inverse_spacing: columns.add(|&i| 1.0 / axis.spacing(i)),
            faces_from_side: [columns.add(|&i| (i + 1) as f64), columns.add(|&i| (axis.cells() as i64 - 1 - i) as f64)],
            position: columns.add(|&i| (i * stride as i64) as f64),
            stencils: weno_stencils(case, index, &mut columns),
            waves: case
                .forcing
                .stirring
                .as_ref()
                .map_or(Vec::new(), |stirring| stirring_waves(stirring, axis, index, &mut columns)),
            buffer: columns.into_table(["along_x", "along_y", "along_z"][index], layout, device)?,
        })
    }
}
