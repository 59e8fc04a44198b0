//! The fluxes through the band's open faces, at the centroids of their openings.

use fluxwall_kernels::Real;
use fluxwall_kernels::flow::riemann::Flux;
use fluxwall_kernels::flow::viscous::{Gradient, face_stress};
use fluxwall_kernels::flow::{Conserved, Point};
use fluxwall_kernels::math::{dot, mean, zip_with};
use fluxwall_kernels::trace::Value;
use fluxwall_kernels::wall::slopes::Slopes;
use rayon::prelude::*;

use super::band::{Band, RATES, SLOPES};
use super::shares::Shares;
use super::slopes::SlopeList;
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Launch, Layout};
use crate::case::Case;
use crate::parallel::Block;
use crate::solver::columns::{Column, Columns, load_each};
use crate::solver::fields::{Fields, Stage};
use crate::solver::viscous::{self, Diffusing};
use crate::solver::walls::lists::index_in;

/// Differences across a face are taken over at least this many cell widths, so that none is stiff.
pub(super) const LEAST_SPACING: f64 = 0.5;

/// An open face, by the nodes below and above it.
pub(super) struct BandFace {
    pub nodes: [usize; 2],
    pub axis: usize,
    pub throttle: f64,
}

impl BandFace {
    pub fn all(shares: &Shares) -> Vec<Self> {
        let band = shares.band;
        let face = |lower: usize, axis: usize| {
            let nodes = [lower, band.beyond(&band.nodes[lower], 2 * axis + 1)?];
            let [a, b] = nodes.map(|node| &band.nodes[node]);
            (a.layer.min(b.layer) <= 1 && a.depth.min(b.depth) <= RATES).then(|| Self {
                nodes,
                axis,
                throttle: shares.face_throttle(nodes, axis),
            })
        };
        let of_node = |node: usize| (0..band.grid.dims).filter_map(move |axis| face(node, axis));
        (0..band.within(SLOPES).len()).into_par_iter().flat_map_iter(of_node).collect()
    }
}

/// One of a face's two cells.
pub(super) struct End {
    pub node: Column,
    pub transport: Option<Column>,
    pub to_face: Vec<Column>,
}

pub(super) struct FaceList {
    pub buffer: Buffer,
    pub axis: Column,
    pub ends: [End; 2],
    pub spacing: Column,
    /// 1/y on an axisymmetric grid, and zero on its axis.
    pub curvature: Column,
    pub fluxes: Buffer,
}

/// A face as its kernel sees it. It is solved as if it faced along x, so that one kernel serves all axes.
struct Face<'a> {
    case: &'a Case,
    axis: Value,
    cells: [Slopes<Value>; 2],
    to_face: [Vec<Value>; 2],
    spacing: Value,
}

impl FaceList {
    pub fn new(
        case: &Case,
        block: &Block,
        fields: &Fields,
        band: &Band,
        faces: &[BandFace],
        device: &mut Device,
    ) -> Result<Self> {
        let (mut columns, grid) = (Columns::new(faces), &case.grid);
        let cell = |face: &BandFace, end: usize| band.nodes[face.nodes[end]].cell;
        let spacing = |face: &BandFace| {
            let least = LEAST_SPACING * grid.axes[face.axis].spacing(cell(face, 0)[face.axis]);
            band.to_neighbour(&band.nodes[face.nodes[0]], 2 * face.axis + 1)[face.axis].max(least)
        };
        let curvature = |face: &BandFace| {
            let radius =
                grid.axes[1].centre(cell(face, 1)[1]) + band.cells.opening(cell(face, 1), face.axis, 0).centroid[1];
            if radius > 0.0 { 1.0 / radius } else { 0.0 }
        };
        let ends = [0, 1].map(|end| End {
            node: columns.add(|face| face.nodes[end] as f64),
            transport: fields.transport.map(|buffer| columns.add(|face| index_in(buffer, block, cell(face, end)))),
            to_face: columns
                .add_vectors(grid.dims, |face| band.to_face(&band.nodes[face.nodes[end]], 2 * face.axis + 1 - end)),
        });
        Ok(Self {
            ends,
            axis: columns.add(|face| face.axis as f64),
            spacing: columns.add(spacing),
            curvature: if grid.axisymmetric { columns.add(curvature) } else { Column::Constant(0.0) },
            buffer: columns.into_list("band_faces", device)?,
            fluxes: device.allocate("band_fluxes", Self::fluxes_layout(case, faces.len()))?,
        })
    }

    pub fn fluxes_layout(case: &Case, faces: usize) -> Layout {
        Layout::list(faces, case.model.conserved_count() + case.model.volume_fraction_count())
    }

    pub fn launch(&self, stage: Stage, slopes: &SlopeList) -> Launch {
        Launch::map("flux_wall_faces", self.buffer.layout().interior(), |binder| {
            let (record, case) = (binder.at(self.buffer), stage.case);
            let face = |binder: &mut Binder| Face {
                case,
                axis: self.axis.load(record),
                cells: self.ends.each_ref().map(|end| slopes.of(binder, stage, end.node.load(record))),
                to_face: self.ends.each_ref().map(|end| load_each(&end.to_face, record)),
                spacing: self.spacing.load(record),
            };
            let mut flux = face(binder).flow(self.curvature.load(record));
            let properties = self.ends.each_ref().map(|end| {
                let read = |(buffer, cell): (Buffer, Column)| {
                    binder.indexed(buffer, 0).indexed(cell.load(record)).load_all(0..buffer.layout().components)
                };
                stage.fields.transport.zip(end.transport).map_or(Vec::new(), read)
            });
            // A gas's slopes are read again, since they would fill the registers meanwhile.
            face(binder).add_diffusion(properties, &mut flux.conserved);
            binder.at(self.fluxes).store_all(flux.flat());
        })
    }
}

impl Face<'_> {
    /// A vector with its parts along x and along the face's axis exchanged, which a second call undoes.
    fn turned(&self, vector: &[Value]) -> Vec<Value> {
        let is_axis = |axis: usize| (self.axis - axis as f64).abs().below(0.5);
        let first = (1..vector.len()).fold(vector[0], |first, axis| is_axis(axis).select(vector[axis], first));
        [first].into_iter().chain((1..vector.len()).map(|axis| is_axis(axis).select(vector[0], vector[axis]))).collect()
    }

    /// From the lower centroid to the upper.
    fn across(&self) -> Vec<Value> {
        zip_with(&self.to_face[0], &self.to_face[1], |lower, upper| lower - upper)
    }

    fn point(&self, end: usize) -> Point<Value> {
        let across: Vec<Value> = self.across().into_iter().map(|part| part * (1.0 - 2.0 * end as f64)).collect();
        let share = self.turned(&self.to_face[end])[0] / self.turned(&across)[0];
        let mut state =
            self.cells[end].on_face(&self.case.model, &self.to_face[end], &self.cells[1 - end].values, &across, share);
        state.velocity = self.turned(&state.velocity);
        self.case.model.point(&state)
    }

    /// The two cells' values on the line through the opening's centroid, `spacing` apart.
    fn on_line(&self) -> [Vec<Value>; 2] {
        let setback = (self.spacing - self.turned(&self.across())[0]) * 0.5;
        [0, 1].map(|end| {
            let mut offset = self.turned(&self.to_face[end]);
            offset[0] = setback * (2.0 * end as f64 - 1.0);
            self.cells[end].at(&self.turned(&offset))
        })
    }

    fn velocity_gradient(&self) -> Gradient<Value> {
        let (model, [lower, upper]) = (&self.case.model, self.on_line());
        let rise = self.turned(&model.primitive_from(&zip_with(&upper, &lower, |upper, lower| upper - lower)).velocity);
        let mean = self.cells[0].velocity_gradient(model).zip(&self.cells[1].velocity_gradient(model), mean);
        let rows: Vec<Vec<Value>> = mean.rows.iter().map(|row| self.turned(row)).collect();
        let column = |k: usize| self.turned(&rows.iter().map(|row| row[k]).collect::<Vec<_>>());
        Gradient::from_fn(model.dims, |j, k| if k == 0 { rise[j] * self.spacing.recip() } else { column(k)[j] })
    }

    /// The inviscid and viscous flux.
    fn flow(&self, curvature: Value) -> Flux<Value> {
        let (case, points) = (self.case, [0, 1].map(|end| self.point(end)));
        let mut flux = case.scheme.riemann.solve(&case.model, &points[0], &points[1], 0).flux;
        if case.scheme.viscous.is_some() {
            let velocity = zip_with(&points[0].primitive.velocity, &points[1].primitive.velocity, mean);
            let gradient = Gradient { hoop: self.turned(&velocity)[1] * curvature, ..self.velocity_gradient() };
            let sides = [0, 1].map(|end| (&points[end], &gradient));
            let traction = face_stress(&case.model, case.scheme.riemann.solver, sides, &velocity, 0).traction;
            flux.conserved.momentum = zip_with(&flux.conserved.momentum, &traction, |flux, traction| flux - traction);
            flux.conserved.energy -= dot(&traction, &velocity);
        }
        flux.conserved.momentum = self.turned(&flux.conserved.momentum);
        flux
    }

    fn add_diffusion(&self, properties: [Vec<Value>; 2], flux: &mut Conserved<Value>) {
        let (model, on_line) = (&self.case.model, self.on_line());
        let temperature = |values: &[Value]| values.get(model.primitive_count()).copied().unwrap_or(0.0.into());
        let cells = [0, 1].map(|end| Diffusing {
            state: model.primitive_from(&self.cells[end].values),
            temperature: temperature(&self.cells[end].values),
            fractions: model.primitive_from(&on_line[end]).fractions,
            conduction_temperature: temperature(&on_line[end]),
            properties: properties[end].clone(),
        });
        viscous::add_diffusion(self.case, cells, self.spacing.recip(), flux);
    }
}
