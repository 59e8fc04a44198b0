//! The bodies as a device sees them in one step: a table of their poses, and for each tile those that are near it.

use fluxwall_kernels::math::{cross, dot, round, scaled, zip_with};
use fluxwall_kernels::trace::{Field, Value};
use fluxwall_kernels::{Real, Test};
use rayon::prelude::*;

use super::super::band::marked_layers;
use super::axes::{TILE, Tiling};
use super::lattices::{self, Lattice};
use crate::Result;
use crate::backend::{Binder, Buffer, Device, Layout};
use crate::case::{Case, Motion};
use crate::geometry::cut::fold;
use crate::geometry::norm;
use crate::parallel::Block;
use crate::solver::Pose;
use crate::solver::columns::{Column, Columns, load_each};
use crate::solver::walls::lists::{WallColumns, per_body, wall_columns, with_room};

/// The most tiles that one thread sums over. Their patches' sums stay exact.
pub(super) const LONGEST_RUN: usize = 4;
/// The gap that a free body keeps to a side of the domain that it can hit, in cell widths.
const SIDE_GAP: f64 = 0.5;

struct LatticeColumns {
    is_used: Column,
    first: Column,
    spacing: Column,
    counts: Vec<Column>,
    /// The pivot, and the lattice's axes over its spacing.
    origin: Vec<Column>,
    axes: Vec<Vec<Column>>,
}

pub(super) struct BodyColumns {
    centre: Vec<Column>,
    radius: Column,
    /// −1 if it is inside out.
    sign: Column,
    pub curvature: Column,
    is_free: Column,
    velocity: Vec<Column>,
    spin: Vec<Column>,
    growth: Column,
    lattice: LatticeColumns,
    pub wall: WallColumns,
    /// Zero once it is spent.
    pub gives: Column,
}

impl BodyColumns {
    fn new(case: &Case, lattices: &[Option<Lattice>], poses: &[&Pose], columns: &mut Columns<usize>) -> Self {
        let (dims, own, motions) = (case.grid.dims, |body: &usize| *body, case.motions());
        let lattice = |body: &usize| {
            lattices[*body].unwrap_or(Lattice { nodes: crate::backend::Region::whole([2; 3]), spacing: 1.0, first: 0 })
        };
        let curvature =
            |&body: &usize| case.bodies[body].curvature([0.0; 3]) * case.bodies[body].reach() / poses[body].radius;
        let axis = |body: &usize, a: usize| {
            (poses[*body].rotation() * nalgebra::Vector3::ith(a, 1.0 / lattice(body).spacing)).into()
        };
        let has_lattices = lattices.iter().any(Option::is_some);
        Self {
            centre: columns.add_vectors(dims, |&body| poses[body].position),
            radius: columns.add(|&body| poses[body].radius),
            sign: per_body(columns, case, own, |body| if body.is_inside_out() { -1.0 } else { 1.0 }),
            curvature: columns.add(|body| if case.bodies[*body].shape.is_ball() { curvature(body) } else { 0.0 }),
            is_free: if motions.iter().any(Motion::is_free) {
                columns.add(|&body| motions[body].is_free().into())
            } else {
                Column::Constant(0.0)
            },
            velocity: columns.add_vectors(dims, |&body| poses[body].velocity),
            spin: columns.add_vectors(3, |&body| poses[body].spin),
            growth: columns.add(|&body| poses[body].growth),
            lattice: LatticeColumns {
                is_used: per_body(columns, case, own, |body| (!body.shape.is_ball()).into()),
                first: columns.add(|body| lattice(body).first as f64),
                spacing: columns.add(|body| lattice(body).spacing),
                counts: columns.add_vectors(dims, |body| lattice(body).nodes.extent.map(|count| count as f64)),
                origin: columns.add_vectors(dims, |body| lattice(body).nodes.start.map(|first| -first as f64)),
                axes: (0..dims)
                    .filter(|_| has_lattices)
                    .map(|a| columns.add_vectors(dims, |body| axis(body, a)))
                    .collect(),
            },
            wall: wall_columns(columns, case, own, |_| [0.0; 3]),
            gives: columns.add(|&body| (!poses[body].is_spent(&motions[body])).into()),
        }
    }
}

pub(super) struct Scene {
    tiling: Tiling,
    lattices: Vec<Option<Lattice>>,
    distances: Buffer,
    pub bodies: Buffer,
    pub columns: BodyColumns,
    /// Per axis and tile, the middle and the half length of each stretch of the domain that its cells repeat.
    stretches: [Vec<Vec<[f64; 2]>>; 3],
    /// How far from a body its distance is needed, in cell diagonals.
    pub sight: f64,
    /// The same in m, for the largest cell.
    margin: f64,
    /// Per tile, its first entry.
    starts: Buffer,
    /// Per entry, a body that is near the tile.
    entries: Buffer,
    /// Per run of tiles that follow each other and are near a body: that body, and the run's first slot and end.
    pub runs: Buffer,
    /// The host's copy of each run's body.
    pub run_bodies: Vec<usize>,
}

fn stretches(case: &Case, block: &Block, tiling: Tiling, a: usize) -> Vec<Vec<[f64; 2]>> {
    let axis = &case.grid.axes[a];
    let sources: Vec<i64> = tiling.layout.stored().span(a).map(|i| fold(axis, i + block.region.start[a]).0).collect();
    let stretch = |run: &[i64]| {
        let [low, high] = [run.iter().min(), run.iter().max()].map(|end| *end.expect("a run has a cell") as usize);
        [(axis.faces[low] + axis.faces[high + 1]) / 2.0, (axis.faces[high + 1] - axis.faces[low]) / 2.0]
    };
    sources.chunks(TILE).map(|tile| tile.chunk_by(|a, b| a.abs_diff(*b) <= 1).map(stretch).collect()).collect()
}

/// From each body's tiles: each tile's first entry, then the end; and the entries' bodies, in order within a tile.
fn by_tile(near: &[Vec<usize>], tiles: usize) -> (Vec<f64>, Vec<f64>) {
    let mut ends = vec![0; tiles + 1];
    near.iter().flatten().for_each(|&tile| ends[tile] += 1);
    (1..ends.len()).for_each(|tile| ends[tile] += ends[tile - 1]);
    let mut entries = vec![0.0; ends[tiles]];
    for (body, tile) in near.iter().enumerate().rev().flat_map(|(body, own)| own.iter().map(move |&tile| (body, tile)))
    {
        ends[tile] -= 1;
        entries[ends[tile]] = body as f64;
    }
    (ends.into_iter().map(|start| start as f64).collect(), entries)
}

/// Overwrites a list, which goes on with zeros. It tells whether the list had to move to a larger array.
fn send(list: &mut Buffer, name: &'static str, mut columns: Vec<Vec<f64>>, device: &mut Device) -> Result<bool> {
    let outgrows = columns[0].len() >= list.layout().interior().count();
    if outgrows {
        device.release(*list);
        *list = device.allocate(name, Layout::list(with_room(columns[0].len()), columns.len()))?;
    }
    columns.iter_mut().for_each(|column| column.resize(list.layout().interior().count(), 0.0));
    device.restore(*list, 0, &columns).map(|()| outgrows)
}

impl Scene {
    pub fn new(case: &Case, block: &Block, tiling: Tiling, poses: &[&Pose], device: &mut Device) -> Result<Self> {
        let ((lattices, distances), all) =
            (Lattice::all(case, case.motions(), device)?, Vec::from_iter(0..poses.len()));
        let (mut columns, sight) = (Columns::new(&all), f64::from(marked_layers(case)));
        let widest = |a: usize| case.grid.axes[a].faces.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f64::max);
        Ok(Self {
            margin: sight * norm([0, 1, 2].map(|a| if a < case.grid.dims { widest(a) } else { 0.0 })),
            columns: BodyColumns::new(case, &lattices, poses, &mut columns),
            bodies: columns.into_list("bodies", device)?,
            stretches: [0, 1, 2].map(|a| stretches(case, block, tiling, a)),
            sight,
            starts: device.allocate("tile_starts", Layout::list(tiling.counts().iter().product::<usize>() + 1, 1))?,
            entries: device.allocate("tile_entries", Layout::list(0, 1))?,
            runs: device.allocate("tile_runs", Layout::list(0, 3))?,
            run_bodies: Vec::new(),
            tiling,
            lattices,
            distances,
        })
    }

    /// The tiles within sight of a body, in order.
    fn tiles_near(&self, case: &Case, body: usize, pose: &Pose) -> Vec<usize> {
        let reach = if case.bodies[body].is_inside_out() { f64::INFINITY } else { pose.radius + self.margin };
        let [xs, ys, zs] = [0, 1, 2].map(|a| {
            let gap = |&[middle, half]: &[f64; 2]| {
                (case.grid.axes[a].nearest_image(pose.position[a] - middle).abs() - half).max(0.0)
            };
            let gaps = self.stretches[a].iter().map(|tile| tile.iter().map(gap).fold(f64::INFINITY, f64::min));
            Vec::from_iter(gaps.enumerate().filter(|(_, gap)| *gap <= reach))
        });
        let ([nx, ny, _], mut tiles) = (self.tiling.counts(), Vec::new());
        for (&(k, z), &(j, y)) in zs.iter().flat_map(|z| ys.iter().map(move |y| (z, y))) {
            tiles.extend(
                xs.iter().filter(|(_, x)| x * x + y * y + z * z <= reach * reach).map(|(i, _)| (k * ny + j) * nx + i),
            );
        }
        tiles
    }

    /// Sends the poses to the device. It tells whether a list had to move to a larger array.
    pub fn place(&mut self, case: &Case, poses: &[&Pose], device: &mut Device) -> Result<bool> {
        let bodies = (0..poses.len()).into_par_iter().with_min_len(64);
        let near: Vec<Vec<usize>> = bodies.map(|body| self.tiles_near(case, body, poses[body])).collect();
        let (starts, entries) = by_tile(&near, self.tiling.counts().iter().product());
        let mut runs = vec![Vec::new(); 3];
        self.run_bodies.clear();
        for (body, tiles) in near.iter().enumerate() {
            for run in tiles.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(LONGEST_RUN)) {
                let row = [body, run[0] * self.tiling.rows(), (run[0] + run.len()) * self.tiling.rows()];
                runs.iter_mut().zip(row).for_each(|(column, value)| column.push(value as f64));
                self.run_bodies.push(body);
            }
        }
        let outgrows = send(&mut self.entries, "tile_entries", vec![entries], device)?
            | send(&mut self.runs, "tile_runs", runs, device)?;
        device.restore(self.starts, 0, &[starts])?;
        let all = Vec::from_iter(0..poses.len());
        let mut columns = Columns::new(&all);
        BodyColumns::new(case, &self.lattices, poses, &mut columns);
        columns.overwrite(self.bodies, device).map(|()| outgrows)
    }

    pub fn bind<'a>(&'a self, binder: &mut Binder, case: &'a Case) -> Sight<'a> {
        let [bodies, distances, starts, entries] =
            [self.bodies, self.distances, self.starts, self.entries].map(|buffer| binder.indexed(buffer, 0));
        Sight { case, scene: self, bodies, distances, starts, entries }
    }
}

/// The scene within a kernel.
pub(super) struct Sight<'a> {
    case: &'a Case,
    scene: &'a Scene,
    pub bodies: Field,
    distances: Field,
    starts: Field,
    entries: Field,
}

/// The wall that is nearest a point.
pub(super) struct Nearest {
    /// The distance from it, positive in the fluid.
    pub level: Value,
    pub body: Value,
    other: Value,
    /// Where it is flattened against the other body, and where against a side.
    flats: [Test<Value>; 2],
}

impl Sight<'_> {
    /// From a body's pivot, or from that of its nearest periodic image.
    pub fn arm(&self, body: Value, point: &[Value]) -> Vec<Value> {
        let (own, record) = (&self.scene.columns, self.bodies.indexed(body));
        let part = |(a, axis): (usize, &crate::geometry::Axis)| {
            let way = point[a] - own.centre[a].load(record);
            if axis.is_periodic() {
                way - round(way / axis.length()) * own.sign.load(record).max(0.0) * axis.length()
            } else {
                way
            }
        };
        self.case.grid.axes[..point.len()].iter().enumerate().map(part).collect()
    }

    fn distance(&self, body: Value, point: &[Value]) -> Value {
        let (own, record, arm) = (&self.scene.columns, self.bodies.indexed(body), self.arm(body, point));
        let (lattice, as_ball) = (&own.lattice, dot(&arm, &arm).sqrt() - own.radius.load(record));
        let distance = Value::when(lattice.is_used.load(record).above(0.0), &[as_ball], || {
            let along =
                |(axis, origin): (&Vec<Column>, &Column)| dot(&load_each(axis, record), &arm) + origin.load(record);
            let point: Vec<Value> = lattice.axes.iter().zip(&lattice.origin).map(along).collect();
            let (first, counts) = (lattice.first.load(record), load_each(&lattice.counts, record));
            vec![lattices::distance(self.distances, first, &counts, &point, lattice.spacing.load(record))]
        });
        distance[0] * own.sign.load(record)
    }

    /// The two least distances from the bodies near a tile, up to `far`, each followed by its body.
    fn two_nearest(&self, tile: Value, point: &[Value], far: Value) -> Vec<Value> {
        let [first, end] = [tile, tile + 1.0].map(|tile| self.starts.indexed(tile).load(0));
        let none = [far, 0.0.into(), far, 0.0.into()];
        Value::when(first.below(end), &none, || {
            let found = Value::iterate(self.case.bodies.len(), &[&none[..], &[first]].concat(), |known| {
                let (body, next) = (self.entries.indexed(known[4]).load(0), known[4] + 1.0);
                let distance = self.distance(body, point);
                let second = distance.below(known[2]).select_each(&[distance, body], &known[2..4]);
                let sorted = distance
                    .below(known[0])
                    .select_each(&[distance, body, known[0], known[1]], &[&known[..2], &second].concat());
                ([sorted, vec![next]].concat(), next.below(end))
            });
            found[..4].to_vec()
        })
    }

    /// A free body is flattened where it comes within a cell's diagonal of another, and so is the other. No cell then
    /// holds two walls, no gas is squeezed to nothing, and every wall stays wet.
    pub fn nearest(&self, tile: Value, point: &[Value], widths: &[Value]) -> Nearest {
        let gap = dot(widths, widths).sqrt();
        let [own, body, second, other] = self.two_nearest(tile, point, gap * self.scene.sight)[..] else {
            unreachable!()
        };
        let is_free = |body: Value| self.scene.columns.is_free.load(self.bodies.indexed(body));
        let between = (is_free(body) + is_free(other)).above(0.0).select((own - second + gap) * 0.5, own);
        let walls =
            self.case.motion.as_ref().and_then(|motion| motion.collisions).map_or([[false; 2]; 3], |law| law.walls);
        let clearance = |side: usize| {
            let (axis, inward) = (&self.case.grid.axes[side / 2], 1.0 - 2.0 * (side % 2) as f64);
            widths[side / 2] * SIDE_GAP - (point[side / 2] - axis.faces[side % 2 * axis.cells()]) * inward
        };
        let beside = (0..6).filter(|side| walls[side / 2][side % 2]).map(clearance).reduce(Value::max);
        let beside = beside.map_or(own, |beside| is_free(body).above(0.0).select(beside, own));
        Nearest {
            level: own.max(between).max(beside),
            body,
            other,
            flats: [between.above(own), beside.above(own.max(between))],
        }
    }

    /// The velocity of the wall at a point, and its change with the height above it.
    pub fn motion(&self, wall: &Nearest, point: &[Value], normal: &[Value]) -> [Vec<Value>; 2] {
        let (own, dims) = (&self.scene.columns, point.len());
        let spin = |body: Value| load_each(&own.spin, self.bodies.indexed(body));
        // A ball's spin takes up no room, although its patches are not quite square to their arms.
        let of_body = |body: Value| {
            let (record, turning) = (self.bodies.indexed(body), cross(&spin(body), &self.arm(body, point)));
            let crossing = own.lattice.is_used.load(record).above(0.0).select(0.0, dot(&turning[..dims], normal));
            let carried = zip_with(&load_each(&own.velocity, record), &turning, |velocity, turning| velocity + turning);
            zip_with(&carried, normal, |carried, normal| carried - crossing * normal)
        };
        let [rigid, other] = [wall.body, wall.other].map(of_body);
        let [speed, other_speed] = [&rigid, &other].map(|velocity| dot(velocity, normal));
        let change = wall.flats[0].select((other_speed - speed) * 0.5, own.growth.load(self.bodies.indexed(wall.body)));
        let motion =
            zip_with(&rigid, &scaled(normal, wall.flats[1].select(-speed, change)), |rigid, change| rigid + change);
        [motion, cross(&spin(wall.body), normal)[..dims].to_vec()]
    }
}
