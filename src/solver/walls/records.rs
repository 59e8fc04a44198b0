//! The lists through which wall kernels see the geometry: wall faces, and ghost cells with their stencils.

use crate::backend::{Cell, Region};
use crate::case::{Case, GhostCellOptions, Walls};
use crate::geometry::stencil::{self, Stencil};
use crate::geometry::{Markers, Solid, SurfacePoint, Vector, displaced, neighbour};
use crate::parallel::Block;

/// MFC's ghost cells are the solid ones within this many cells of fluid, whatever the scheme.
const GHOST_LAYERS: usize = 3;
/// Cells beyond a block that its ghosts' stencils can reach, and so that are marked.
const MARGIN: usize = 24;
/// A probe of the second-order wall is not used if it is further than this many cells from its ghost on some axis.
const PROBE_REACH: f64 = 7.5;

/// A face between a fluid and a solid cell.
#[derive(Clone, Debug)]
pub struct WallFace {
    pub body: usize,
    /// The fluid cell, in global indices.
    pub cell: Cell,
    pub axis: usize,
    /// Which face of the fluid cell it is: 0 for the lower.
    pub side: usize,
    pub area: f64,
    /// True wall area per face area.
    pub share: f64,
    /// The distance from the wall at which the fluid is sampled, in the coordinate in which steady diffusion is linear.
    pub distance: f64,
    /// The next cell's weight in that sample. A centre nearer the wall than half a cell would make the wall stiffer
    /// than the grid, so the sample then moves out to half a cell.
    pub outer_weight: f64,
    pub normal: Vector,
    /// The face's centre, relative to the body's.
    pub arm: Vector,
}

impl WallFace {
    /// +1 if the fluid lies above the face.
    pub fn direction(&self) -> f64 {
        1.0 - 2.0 * self.side as f64
    }

    pub fn solid_cell(&self) -> Cell {
        neighbour(self.cell, self.axis, 2 * self.side as i64 - 1)
    }

    /// The next cell away from the wall, if the sample needs it.
    pub(super) fn outer_cell(&self) -> Cell {
        neighbour(self.cell, self.axis, if self.outer_weight > 0.0 { 1 - 2 * self.side as i64 } else { 0 })
    }

    /// The cell below the face.
    pub(super) fn lower_cell(&self) -> Cell {
        neighbour(self.cell, self.axis, self.side as i64 - 1)
    }

    fn new(case: &Case, markers: &Markers, solid_cell: Cell, solid: Solid, axis: usize, side: usize) -> Self {
        let (body, line, step) = (&case.bodies[solid.body], &case.grid.axes[axis], 1 - 2 * side as i64);
        let (cell, toward_fluid) =
            (neighbour(solid_cell, axis, step), std::array::from_fn(|a| if a == axis { step as f64 } else { 0.0 }));
        let spacing = line.spacing(cell[axis].min(solid_cell[axis]));
        let length = |along: f64| {
            body.shape.diffusion_length(body.surface(displaced(solid.from_centre, along, toward_fluid)).distance)
        };
        let arm = displaced(solid.from_centre, 0.5 * line.width(solid_cell[axis]), toward_fluid);
        // A centre that all but touches the wall is kept off it, so that its conductance stays finite.
        let distance = length(spacing).max(1e-3 * spacing);
        let share = ((distance - length(0.0).min(0.0)) / spacing).min(2.0);
        let outer = neighbour(cell, axis, step);
        let rise = length(spacing + line.spacing(cell[axis].min(outer[axis]))) - distance;
        let is_usable = case.grid.holds(outer) && !markers.is_solid(outer) && rise > 0.0;
        let outer_weight = if is_usable { (0.5 - distance / rise).max(0.0) } else { 0.0 };
        Self {
            outer_weight,
            body: solid.body,
            cell,
            axis,
            side,
            area: case.grid.face_area(cell, axis, side),
            share,
            distance: distance + outer_weight * rise,
            normal: body.surface(arm).normal,
            arm,
        }
    }
}

#[derive(Clone, Debug)]
pub struct GhostCell {
    pub body: usize,
    pub cell: Cell,
    pub depth: f64,
    pub normal: Vector,
    /// Its image point saw no fluid, so it samples the nearest fluid cells and takes no part in surface reactions.
    pub buried: bool,
    pub(super) sample: Stencil,
    /// Flux wall: the depth over the sample's distance from the wall. Ghost-cell wall: the depth in probe steps.
    pub(super) depth_ratio: f64,
    pub(super) probes: Vec<Stencil>,
    /// Fluid face neighbours that bound the mirrored temperature, each with the depth over its own distance.
    pub(super) neighbours: Stencil,
}

/// The walls of one block.
pub(in crate::solver) struct Geometry {
    pub markers: Markers,
    pub faces: Vec<WallFace>,
    pub ghosts: Vec<GhostCell>,
}

impl Geometry {
    pub fn new(case: &Case, block: &Block) -> Self {
        let (grid, is_flux_wall) = (&case.grid, case.walls == Walls::Flux);
        let markers = Markers::new(grid, &case.bodies, block.region.grown(grid.layers(MARGIN)), !is_flux_wall);
        let mut faces = Vec::new();
        for (&cell, solid) in markers.solids().iter().filter_map(|cell| Some((cell, markers.solid(*cell)?))) {
            for (axis, side) in (0..grid.dims).flat_map(|axis| [(axis, 0), (axis, 1)]) {
                let fluid = neighbour(cell, axis, 1 - 2 * side as i64);
                // The flux wall's kernels work on the fluid cell; a sweep tallies the face above its own cell.
                let owner = if is_flux_wall || side == 1 { fluid } else { cell };
                if block.region.contains(owner) && !markers.is_solid(fluid) && grid.holds(cell) && grid.holds(fluid) {
                    faces.push(WallFace::new(case, &markers, cell, solid, axis, side));
                }
            }
        }
        faces.sort_by_key(|face| (face.body, [face.cell[2], face.cell[1], face.cell[0]], face.axis, face.side));
        let layers = if is_flux_wall { case.scheme.reconstruction.radius() + 1 } else { GHOST_LAYERS };
        let cells = markers.within(grid.layers(layers), false).into_iter().filter(|&cell| block.region.contains(cell));
        let ghosts = cells.filter_map(|cell| GhostCell::new(case, &markers, cell, layers)).collect();
        Self { markers, faces, ghosts }
    }

    /// The most layers by which the ghosts' stencils leave a region.
    pub fn overhang(&self, region: Region) -> usize {
        let stencils =
            self.ghosts.iter().flat_map(|ghost| [&ghost.sample, &ghost.neighbours].into_iter().chain(&ghost.probes));
        let outside = |cell: Cell| {
            (0..3).map(move |axis| (region.start[axis] - cell[axis]).max(cell[axis] + 1 - region.span(axis).end).max(0))
        };
        stencils.flatten().flat_map(|&(cell, _)| outside(cell)).max().unwrap_or(0) as usize
    }
}

impl GhostCell {
    fn new(case: &Case, markers: &Markers, cell: Cell, layers: usize) -> Option<Self> {
        let (grid, solid) = (&case.grid, markers.solid(cell)?);
        let SurfacePoint { distance, normal } = case.bodies[solid.body].surface(solid.from_centre);
        let (sample, probes, neighbours) = (Vec::new(), Vec::new(), Vec::new());
        let mut ghost = Self {
            body: solid.body,
            cell,
            depth: distance.abs(),
            normal,
            buried: false,
            sample,
            depth_ratio: 0.0,
            probes,
            neighbours,
        };
        let is_fluid = |near: Cell| !markers.is_solid(near) && (case.walls != Walls::Flux || grid.holds(near));
        // A cell can lie deep in its own body and still be near fluid, past a thin part or on a stretched grid.
        let reach = if case.walls == Walls::Flux { 2 * layers } else { MARGIN / 2 };
        let is_within_reach = |stencil: &Stencil| {
            stencil.iter().all(|(near, _)| (0..3).all(|a| (near[a] - cell[a]).unsigned_abs() as usize <= reach))
        };
        let sample = match case.walls {
            Walls::GhostCell(options) => ghost.image_stencil(case, options, &is_fluid),
            _ => stencil::restricted(
                &stencil::multilinear(grid, cell, ghost.outward(case, ghost.depth.max(grid.size(cell)))),
                is_fluid,
            ),
        };
        let sample = sample.filter(is_within_reach);
        ghost.buried = sample.is_none();
        ghost.sample = sample.or_else(|| {
            let mut nearest = stencil::nearest_box(grid, cell, layers, is_fluid)?;
            let gap = |(near, _): &(Cell, f64)| (0..3).map(|a| (near[a] - cell[a]).pow(2)).sum::<i64>();
            nearest.sort_by_key(gap);
            // Cells that tie stay or go together, so that a symmetric body gets symmetric ghosts.
            let too_far = nearest.get(1 << grid.dims).map(gap).filter(|&too_far| too_far > gap(&nearest[0]));
            nearest.retain(|near| too_far.is_none_or(|too_far| gap(near) < too_far));
            nearest.truncate(1 << grid.dims);
            stencil::restricted(&nearest, |_| true)
        })?;
        match case.walls {
            Walls::GhostCell(options) => ghost.add_probes(case, options, &is_fluid),
            _ => {
                let from_body = |near: Cell| {
                    displaced(displaced(solid.from_centre, 1.0, grid.centre(near)), -1.0, grid.centre(cell))
                };
                let distance: f64 = ghost
                    .sample
                    .iter()
                    .map(|&(near, weight)| weight * case.bodies[solid.body].surface(from_body(near)).distance)
                    .sum();
                ghost.depth_ratio = if distance > ghost.depth { ghost.depth / distance } else { 1.0 };
            }
        }
        Some(ghost)
    }

    /// The point at a distance outside the wall.
    fn outward(&self, case: &Case, distance: f64) -> Vector {
        displaced(case.grid.centre(self.cell), self.depth + distance, self.normal)
    }

    fn image_stencil(
        &self,
        case: &Case,
        options: GhostCellOptions,
        is_fluid: &dyn Fn(Cell) -> bool,
    ) -> Option<Stencil> {
        let image = self.outward(case, self.depth);
        if !options.cloud_weights {
            return stencil::restricted(
                &stencil::inverse_distance(&case.grid, self.cell, self.normal, image),
                is_fluid,
            );
        }
        let cloud = stencil::cloud(&case.grid, self.cell, image);
        stencil::restricted(&cloud, is_fluid).map(|_| cloud)
    }

    fn add_probes(&mut self, case: &Case, options: GhostCellOptions, is_fluid: &dyn Fn(Cell) -> bool) {
        let (grid, step) = (&case.grid, self.depth.max(case.grid.size(self.cell)));
        let probe = |steps: f64| {
            let is_close = (0..grid.dims).all(|a| {
                ((self.depth + steps * step) * self.normal[a]).abs() <= PROBE_REACH * grid.axes[a].width(self.cell[a])
            });
            let cloud = is_close.then(|| stencil::cloud(grid, self.cell, self.outward(case, steps * step)))?;
            (cloud.iter().filter(|(near, _)| is_fluid(*near)).map(|(_, weight)| weight).sum::<f64>() >= 0.5)
                .then_some(cloud)
        };
        self.probes = [1.0, 2.0].into_iter().map_while(probe).filter(|_| options.second_order_velocity).collect();
        self.depth_ratio = self.depth / step;
        let bound = |(axis, step): (usize, i64)| {
            let (near, spacing) =
                (neighbour(self.cell, axis, step), grid.axes[axis].spacing(self.cell[axis] + step.min(0)));
            let distance = spacing * step as f64 * self.normal[axis] - self.depth;
            (is_fluid(near) && distance >= 0.25 * spacing)
                .then(|| (near, (self.depth / distance).max(f64::MIN_POSITIVE)))
        };
        self.neighbours = (0..grid.dims).flat_map(|axis| [(axis, -1), (axis, 1)]).filter_map(bound).collect();
    }
}
