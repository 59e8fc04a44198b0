//! Characteristic sides: a small kernel finds the inviscid fluxes of the outermost faces, and the sweep takes them.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::characteristic::{BoundaryCell, Characteristic, slope_weights};
use fluxwall_kernels::flow::riemann::Flux;
use fluxwall_kernels::flow::side::Condition;
use fluxwall_kernels::flow::weno::coefficients::face_weights;
use fluxwall_kernels::math::{dot, zip_with};
use fluxwall_kernels::trace::Value;

use super::columns::{Column, Columns, load_each};
use super::fields::{Neighbour, Stage};
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Block;

pub(super) struct CharacteristicSide {
    pub axis: usize,
    pub side: usize,
    kind: Characteristic,
    /// The flux through each replaced face, from the boundary inward.
    fluxes: Buffer,
    constants: Buffer,
    slope_weights: Vec<Column>,
    /// Per replaced inner face, the weights of the differences of the first cells' own fluxes.
    face_weights: Vec<Vec<Column>>,
    inverse_length: Column,
    width: Column,
}

fn flux_len(case: &Case) -> usize {
    case.model.conserved_count() + case.model.volume_fraction_count()
}

impl CharacteristicSide {
    /// The domain's characteristic sides. A block has even those it does not touch, so that all ranks' sweeps are the
    /// same code and round alike.
    pub fn all(case: &Case, block: &Block, device: &mut Device) -> Result<Vec<Self>> {
        let sides = (0..case.grid.dims).flat_map(|axis| [(axis, 0), (axis, 1)]);
        let build = |(axis, side): (usize, usize)| match case.sides[axis][side].condition {
            Condition::Characteristic(kind) => Some(Self::new(case, block, (axis, side), kind, device)),
            _ => None,
        };
        sides.filter_map(build).collect()
    }

    fn new(
        case: &Case,
        block: &Block,
        (axis, side): (usize, usize),
        kind: Characteristic,
        device: &mut Device,
    ) -> Result<Self> {
        let (line, order) = (&case.grid.axes[axis], case.scheme.reconstruction.order());
        let widths: Vec<f64> =
            (0..5).map(|i| line.width(if side == 0 { i } else { line.cells() as i64 - 1 - i })).collect();
        let inner_faces = if matches!(order, 3 | 5) { order / 2 } else { 0 };
        let widest = (0..line.cells() as i64).map(|i| line.width(i)).fold(0.0, f64::max);
        let mut columns = Columns::new(&[()]);
        let mut stored = |values: Vec<f64>| columns.add_each(values.len(), |(), index| values[index]);
        Ok(Self {
            axis,
            side,
            kind,
            slope_weights: stored(slope_weights(order, &widths)),
            face_weights: (0..inner_faces)
                .map(|face| stored(face_weights(&widths[..2 * inner_faces], face, true)))
                .collect(),
            inverse_length: stored(vec![1.0 / widest])[0],
            width: stored(vec![widths[0]])[0],
            constants: columns.into_table("side_constants", Layout::scalars(0), device)?,
            fluxes: device.allocate(
                "side_fluxes",
                Layout::field(block.region.extent, [0; 3], (1 + inner_faces) * flux_len(case)).without(axis),
            )?,
        })
    }

    pub fn launch(&self, stage: Stage) -> Launch {
        let (case, axis, inward) = (stage.case, self.axis, 1 - 2 * self.side as i32);
        let edge = (self.side * (stage.block.region.extent[axis] - 1)) as i64;
        let name = format!("characteristic_{}_{}", ["x", "y", "z"][axis], ["low", "high"][self.side]);
        Launch::map(&name, stage.block.interior().along(axis, edge..edge + 1), |binder| {
            let (first, constants) = (stage.cell(binder), binder.at(self.constants));
            let cell = |depth: usize| first.shifted(axis, inward * depth as i32);
            let own_flux = |depth: usize| case.scheme.riemann.flux_of(&cell(depth).point(), axis).flat();
            let interpolated = |(face, weights): (usize, &Vec<Column>)| {
                from_differences(own_flux(face), own_flux, &load_each(weights, constants))
            };
            let inner: Vec<Vec<Value>> = self.face_weights.iter().enumerate().map(interpolated).collect();

            // Summing the weights turns them into weights of differences, in which a constant has no slope at all.
            let weights = load_each(&self.slope_weights, constants);
            let tails: Vec<Value> = (1..weights.len()).map(|from| weights[from..].iter().copied().sum()).collect();
            let zeros = vec![0.0.into(); case.model.primitive_count()];
            let slope = case.model.primitive_from(&from_differences(zeros, |depth| cell(depth).state().flat(), &tails));
            let boundary = BoundaryCell {
                point: &first.point(),
                slope: &slope,
                axis,
                inward: inward.into(),
                inverse_length: self.inverse_length.load(constants),
                curvature: first.along(axis, |table| table.curvature[0]) * self.side as f64,
            };
            let rates = boundary.rates(&case.model, self.kind, case.sides[axis][self.side].target.as_ref());

            // The boundary flux is whatever gives the cell those rates.
            let mut outermost = inner.first().cloned().unwrap_or_else(|| riemann_flux(cell(self.side), axis).flat());
            let width = self.width.load(constants) * f64::from(inward);
            outermost.iter_mut().zip(rates.flat()).for_each(|(flux, rate)| *flux += width * rate);
            binder.at(self.fluxes).store_all(outermost.into_iter().chain(inner.concat()));
        })
    }

    /// Within a sweep, the flux through a cell's upper face, replaced if that is one of this side's.
    pub fn replace(&self, binder: &mut Binder, cell: Neighbour, axis: usize, flux: Flux<Value>) -> Flux<Value> {
        if axis != self.axis {
            return flux;
        }
        let (fluxes, depth, length) =
            (binder.at(self.fluxes), cell.along(axis, |table| table.faces_from_side[self.side]), flux_len(cell.case));
        let face = |face: usize| fluxes.load_all(face * length..(face + 1) * length);
        let replaced = || {
            (1..=self.face_weights.len())
                .fold(face(0), |outer, next| depth.at_least(next as f64).select_each(&face(next), &outer))
        };
        flux.with(&Value::when(depth.at_most(self.face_weights.len() as f64), &flux.flat(), replaced))
    }
}

/// `base + Σ_m weights[m]·(values(m + 1) − values(m))`, entry by entry.
fn from_differences(base: Vec<Value>, values: impl Fn(usize) -> Vec<Value>, weights: &[Value]) -> Vec<Value> {
    let differences: Vec<Vec<Value>> =
        (0..weights.len()).map(|m| zip_with(&values(m + 1), &values(m), |next, own| next - own)).collect();
    let change = |entry: usize| dot(weights, &differences.iter().map(|row| row[entry]).collect::<Vec<_>>());
    base.into_iter().enumerate().map(|(entry, base)| base + change(entry)).collect()
}

/// The ordinary flux through a cell's upper face, outside a sweep.
fn riemann_flux(cell: Neighbour, axis: usize) -> Flux<Value> {
    let (model, [_, left], [right, _]) =
        (&cell.case.model, cell.face_states(axis), cell.shifted(axis, 1).face_states(axis));
    cell.case.scheme.riemann.solve(model, &model.point(&left), &model.point(&right), axis).flux
}
