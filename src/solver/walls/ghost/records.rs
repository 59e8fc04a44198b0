//! The lists through which the ghost-cell wall sees the geometry: its faces, and ghost cells with their stencils.

use crate::Result;
use crate::backend::{Buffer, Cell, Device, Region};
use crate::case::{Case, GhostCellOptions};
use crate::geometry::stencil::{self, Stencil};
use crate::geometry::{Body, Markers, Solid, SurfacePoint, Vector, displaced, neighbour};
use crate::parallel::Block;
use crate::solver::Pose;
use crate::solver::fields::{NEAR_BODY, SOLID};
use crate::solver::walls::tally::Piece;

/// MFC's ghost cells are the solid ones within this many cells of fluid, whatever the scheme.
const GHOST_LAYERS: usize = 3;
/// Cells beyond a block that its ghosts' stencils can reach, and so that are marked.
const MARGIN: usize = 24;
/// A probe of the second-order wall is not used if it is further than this many cells from its ghost on some axis.
const PROBE_REACH: f64 = 7.5;

/// Wide viscous stencils give way to compact ones within this many cells of a body.
const COMPACT_LAYERS: usize = 2;

/// A face between a fluid and a solid cell. The sweep of the cell below it tallies it.
pub(in crate::solver) struct WallFace {
    lower: Cell,
    axis: usize,
    /// The body's, along that axis.
    speed: f64,
    pub(in crate::solver::walls) piece: Piece,
}

impl WallFace {
    /// `step` leads from the solid cell to the fluid one.
    fn new(case: &Case, body: &Body, cell: Cell, solid: Solid, axis: usize, step: i64) -> Self {
        let facing = std::array::from_fn(|a| if a == axis { step as f64 } else { 0.0 });
        let [arm, position] = [solid.from_centre, case.grid.centre(cell)]
            .map(|centre| displaced(centre, 0.5 * case.grid.axes[axis].width(cell[axis]), facing));
        let (area, share) =
            (case.grid.face_area(cell, axis, usize::from(step > 0)), body.surface(arm).normal[axis].abs());
        Self {
            lower: neighbour(cell, axis, step.min(0)),
            axis,
            speed: 0.0,
            piece: Piece { body: solid.body, cell, position, area, share, facing, arm },
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct GhostCell {
    pub body: usize,
    pub cell: Cell,
    pub depth: f64,
    pub normal: Vector,
    /// The body's velocity.
    pub motion: Vector,
    /// Its image point saw no fluid, so it samples the nearest fluid cells and takes no part in surface reactions.
    pub buried: bool,
    pub sample: Stencil,
    /// The depth in probe steps.
    pub depth_ratio: f64,
    pub probes: Vec<Stencil>,
    /// Fluid face neighbours that bound the mirrored temperature, each with the depth over its own distance.
    pub neighbours: Stencil,
}

/// The ghost-cell wall of one block.
pub(in crate::solver) struct Ghosts {
    pub markers: Markers,
    /// In order of their bodies.
    pub faces: Vec<WallFace>,
    pub(super) ghosts: Vec<GhostCell>,
    pub(super) options: GhostCellOptions,
    /// Per body, if any moves.
    velocities: Vec<Vector>,
}

impl Ghosts {
    /// There are no `poses` unless bodies move.
    pub fn new(case: &Case, block: &Block, options: GhostCellOptions, poses: &[&Pose]) -> Self {
        let placed: Vec<Body> = (0..poses.len()).map(|k| poses[k].place(&case.bodies[k], &case.motions()[k])).collect();
        let (grid, bodies) = (&case.grid, if poses.is_empty() { &case.bodies } else { &placed });
        let markers = Markers::new(grid, bodies, block.region.grown(grid.layers(MARGIN)));
        let mut faces = Vec::new();
        for (&cell, solid) in markers.solids().iter().filter_map(|cell| Some((cell, markers.solid(*cell)?))) {
            for (axis, step) in (0..grid.dims).flat_map(|axis| [(axis, 1), (axis, -1)]) {
                let (fluid, lower) = (neighbour(cell, axis, step), neighbour(cell, axis, step.min(0)));
                if block.region.contains(lower) && !markers.is_solid(fluid) && grid.holds(cell) && grid.holds(fluid) {
                    faces.push(WallFace::new(case, &bodies[solid.body], cell, solid, axis, step));
                }
            }
        }
        faces.sort_by_key(|face| face.piece.body);
        let cells =
            markers.within(grid.layers(GHOST_LAYERS), false).into_iter().filter(|&cell| block.region.contains(cell));
        let ghosts = cells.filter_map(|cell| GhostCell::new(case, bodies, options, &markers, cell)).collect();
        let mut all =
            Self { markers, faces, ghosts, options, velocities: poses.iter().map(|pose| pose.velocity).collect() };
        if !poses.is_empty() {
            all.set_moving(bodies, poses);
        }
        all
    }

    /// Takes arms from the pivots, and gives each ghost the velocity at its centre, or at the surface if it has probes.
    fn set_moving(&mut self, bodies: &[Body], poses: &[&Pose]) {
        let from_pivot =
            |body: usize, arm: Vector| displaced(displaced(bodies[body].centre, -1.0, poses[body].position), 1.0, arm);
        for WallFace { piece, axis, speed, .. } in &mut self.faces {
            piece.arm = from_pivot(piece.body, piece.arm);
            *speed = poses[piece.body].velocity_at(piece.arm)[*axis];
        }
        for ghost in &mut self.ghosts {
            let centre = self.markers.solid(ghost.cell).expect("a ghost is solid").from_centre;
            let point = displaced(centre, if ghost.probes.is_empty() { 0.0 } else { ghost.depth }, ghost.normal);
            ghost.motion = poses[ghost.body].velocity_at(from_pivot(ghost.body, point));
        }
    }

    /// Writes each cell's marker, then per axis the index of the wall face above it. Where bodies move, the cells
    /// that were solid `before` and the velocities follow.
    pub fn fill_markers(
        &self,
        case: &Case,
        block: &Block,
        before: &[Cell],
        buffer: Buffer,
        device: &mut Device,
    ) -> Result<()> {
        let near = if case.scheme.has_wide_viscous_stencils() {
            self.markers.within(case.grid.layers(COMPACT_LAYERS), true)
        } else {
            Vec::new()
        };
        let mut entries: Vec<(Cell, usize, f64)> = self.markers.solids().iter().map(|&cell| (cell, 0, SOLID)).collect();
        entries.extend(near.into_iter().map(|cell| (cell, 0, NEAR_BODY)));
        entries.extend(self.faces.iter().enumerate().map(|(index, face)| (face.lower, 1 + face.axis, index as f64)));
        let dims = case.grid.dims;
        entries.extend(before.iter().map(|&cell| (cell, 1 + dims, SOLID)));
        for &cell in self.markers.solids().iter().filter(|_| !self.velocities.is_empty()) {
            let velocity = self.velocities[self.markers.solid(cell).expect("it is solid").body];
            entries.extend((0..dims).map(|axis| (cell, 2 + dims + axis, velocity[axis])));
        }
        let moving = self.faces.iter().filter(|_| !self.velocities.is_empty());
        entries.extend(moving.map(|face| (face.lower, 2 + 2 * dims + face.axis, face.speed)));
        let row_of = |cell: Cell| (cell[2], cell[1]);
        entries.sort_by_key(|entry| row_of(entry.0));
        device.fill(buffer, |row| {
            let (start, span) = (block.global(row.start), row.start[0]..row.start[0] + row.length as i64);
            span.clone().for_each(|i| row.set(i, [0.0, -1.0, -1.0, -1.0].into_iter().take(1 + dims)));
            let own = entries[entries.partition_point(|entry| row_of(entry.0) < row_of(start))..]
                .iter()
                .take_while(|entry| row_of(entry.0) == row_of(start));
            for &(cell, component, value) in own.filter(|entry| span.contains(&block.local(entry.0)[0])) {
                row.set_one(block.local(cell)[0], component, value);
            }
        })
    }

    /// The most layers by which the ghosts' stencils leave a region.
    pub fn overhang(&self, region: Region) -> usize {
        if !self.velocities.is_empty() {
            return MARGIN / 2;
        }
        let stencils =
            self.ghosts.iter().flat_map(|ghost| [&ghost.sample, &ghost.neighbours].into_iter().chain(&ghost.probes));
        stencils.flatten().flat_map(|&(cell, _)| region.outside(cell)).max().unwrap_or(0) as usize
    }
}

impl GhostCell {
    fn new(case: &Case, bodies: &[Body], options: GhostCellOptions, markers: &Markers, cell: Cell) -> Option<Self> {
        let (grid, solid) = (&case.grid, markers.solid(cell)?);
        let SurfacePoint { distance, normal } = bodies[solid.body].surface(solid.from_centre);
        let (sample, probes, neighbours) = (Vec::new(), Vec::new(), Vec::new());
        let mut ghost = Self {
            body: solid.body,
            cell,
            depth: distance.abs(),
            normal,
            motion: [0.0; 3],
            buried: false,
            sample,
            depth_ratio: 0.0,
            probes,
            neighbours,
        };
        let is_fluid = |near: Cell| !markers.is_solid(near);
        // A cell can lie deep in its own body and still be near fluid, past a thin part or on a stretched grid.
        let is_within_reach = |stencil: &Stencil| {
            stencil.iter().all(|(near, _)| (0..3).all(|a| (near[a] - cell[a]).unsigned_abs() as usize <= MARGIN / 2))
        };
        let sample = ghost.image_stencil(case, options, &is_fluid).filter(is_within_reach);
        ghost.buried = sample.is_none();
        ghost.sample = sample.or_else(|| {
            let mut nearest = stencil::nearest_box(grid, cell, GHOST_LAYERS, is_fluid)?;
            let gap = |(near, _): &(Cell, f64)| (0..3).map(|a| (near[a] - cell[a]).pow(2)).sum::<i64>();
            nearest.sort_by_key(gap);
            // Cells that tie stay or go together, so that a symmetric body gets symmetric ghosts.
            let too_far = nearest.get(1 << grid.dims).map(gap).filter(|&too_far| too_far > gap(&nearest[0]));
            nearest.retain(|near| too_far.is_none_or(|too_far| gap(near) < too_far));
            nearest.truncate(1 << grid.dims);
            stencil::restricted(&nearest, |_| true)
        })?;
        ghost.add_probes(case, options, &is_fluid);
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
