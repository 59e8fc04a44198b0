//! Cuts one cell. Each body's signed distance is taken on the 3^d nodes of the cell's halves, and is linear on the 8
//! triangles or 48 tetrahedra round the centre. That division has all of the cell's symmetries, and neighbours agree
//! on their common face.

use std::f64::consts::TAU;

use nalgebra::Vector3;

use super::Image;
use super::simplex::{Level, Simplex};
use crate::backend::Cell;
use crate::geometry::{Grid, Vector, displaced};

/// A node this near a surface, in least cell widths, lies on it. A wall along grid lines then leaves no slivers.
pub const SNAP: f64 = 1e-6;

type Point = Vector3<f64>;

/// The fluid's part of a cell or of a face.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Part {
    /// Of the volume or area; of the whole ring's if the grid is axisymmetric.
    pub share: f64,
    /// From the cell's centre.
    pub centroid: Vector,
}

/// One body's surface within a cell.
#[derive(Clone, Debug)]
pub struct Patch {
    pub body: usize,
    pub area: f64,
    /// The mean normal, toward the fluid. It is shorter than one where the surface bends.
    pub facing: Vector,
    /// From the cell's centre, and from the body's.
    pub centroid: Vector,
    pub arm: Vector,
}

#[derive(Clone, Debug)]
pub struct CutCell {
    pub fluid: Part,
    /// Lower x, upper x, lower y, …
    pub faces: [Part; 6],
    pub patches: Vec<Patch>,
}

pub(super) enum Outcome {
    Fluid,
    Solid,
    Cut(Box<CutCell>),
}

/// Integrals over some simplices.
#[derive(Clone, Copy, Default)]
struct Moments {
    size: f64,
    first: Point,
    /// Of the normal, and of the normal times y.
    facing: Point,
    facing_first: Point,
}

impl Moments {
    fn add(&mut self, simplex: &Simplex, parent: &Parent, normal: Point) {
        let mut corners = [Point::zeros(); 4];
        corners.iter_mut().zip(simplex.corners()).for_each(|(corner, weights)| *corner = parent.at(weights));
        let (count, edge) = (simplex.corners().len(), |corner: usize| corners[corner] - corners[0]);
        let size = match count {
            2 => edge(1).norm(),
            3 => edge(1).cross(&edge(2)).norm() / 2.0,
            _ => edge(1).cross(&edge(2)).dot(&edge(3)).abs() / 6.0,
        };
        let first = corners.iter().sum::<Point>() * (size / count as f64);
        self.size += size;
        self.first += first;
        self.facing += normal * size;
        self.facing_first += normal * first.y;
    }

    fn centroid(&self) -> Vector {
        if self.size > 0.0 { (self.first / self.size).into() } else { [0.0; 3] }
    }

    /// The size and the integral of the normal, swept round the axis if there is one at `radius` from the centre.
    fn swept(&self, radius: Option<f64>) -> (f64, Point) {
        radius.map_or((self.size, self.facing), |radius| {
            (TAU * (radius * self.size + self.first.y).max(0.0), TAU * (radius * self.facing + self.facing_first))
        })
    }
}

/// A path from the centre to a corner of the cell, one axis at a time.
struct Parent {
    axes: &'static [usize],
    /// Per step, its signed length.
    steps: [f64; 3],
    /// The nodes that it visits, by their place among the 27.
    nodes: [usize; 4],
    corners: [Point; 4],
}

impl Parent {
    fn all(dims: usize, half: Vector) -> impl Iterator<Item = Self> {
        const PLANE: &[&[usize]] = &[&[0, 1], &[1, 0]];
        const SPACE: &[&[usize]] = &[&[0, 1, 2], &[0, 2, 1], &[1, 0, 2], &[1, 2, 0], &[2, 0, 1], &[2, 1, 0]];
        let path = move |axes: &'static [usize], corner: usize| {
            let mut parent = Self { axes, steps: [0.0; 3], nodes: [13; 4], corners: [Point::zeros(); 4] };
            for (step, &axis) in axes.iter().enumerate() {
                let (sign, stride) = ((corner >> axis & 1) as isize * 2 - 1, 3isize.pow(axis as u32));
                parent.steps[step] = sign as f64 * half[axis];
                parent.corners[step + 1] = parent.corners[step] + Point::ith(axis, parent.steps[step]);
                parent.nodes[step + 1] = parent.nodes[step].wrapping_add_signed(sign * stride);
            }
            parent
        };
        let orders = if dims == 2 { PLANE } else { SPACE };
        orders.iter().flat_map(move |axes| (0..1 << dims).map(move |corner| path(axes, corner)))
    }

    fn at(&self, weights: &[f64; 4]) -> Point {
        self.corners[1] * weights[1] + self.corners[2] * weights[2] + self.corners[3] * weights[3]
    }

    fn normal(&self, level: &Level) -> Point {
        let mut slope = Point::zeros();
        for (step, &axis) in self.axes.iter().enumerate() {
            slope[axis] = (level[step + 1] - level[step]) / self.steps[step];
        }
        slope.normalize()
    }

    /// The cell's face on which all corners but the first lie.
    fn face(&self) -> usize {
        2 * self.axes[0] + usize::from(self.steps[0] > 0.0)
    }
}

/// What is left of one parent: its volume, its part of the cell's face, and each body's wall.
#[derive(Default)]
struct Pieces {
    volume: Vec<Simplex>,
    face: Vec<Simplex>,
    walls: Vec<(usize, Simplex)>,
}

impl Pieces {
    /// Takes a body away. Clipping by each in turn keeps a gap between two open, however narrow.
    fn clip(&self, body: usize, level: &Level, left: &mut Self) {
        left.clear();
        for &(owner, wall) in &self.walls {
            wall.clip(level, &mut |piece, _| left.walls.push((owner, piece)));
        }
        self.face.iter().for_each(|face| face.clip(level, &mut |piece, _| left.face.push(piece)));
        for volume in &self.volume {
            volume.clip(level, &mut |piece, wall| {
                left.volume.push(piece);
                left.walls.extend(wall.map(|wall| (body, wall)));
            });
        }
    }

    fn clear(&mut self) {
        self.volume.clear();
        self.face.clear();
        self.walls.clear();
    }
}

/// A body's snapped distance on the nodes, x fastest.
fn distances(grid: &Grid, cell: Cell, image: &Image) -> [f64; 27] {
    let snap = SNAP * grid.least_width();
    let coordinate = |axis: usize, node: usize| match node / 3usize.pow(axis as u32) % 3 {
        1 => Some(grid.axes[axis].centre(cell[axis])),
        end => (axis < grid.dims).then(|| grid.axes[axis].faces[cell[axis] as usize + end / 2]),
    };
    std::array::from_fn(|node| match [0, 1, 2].map(|axis| coordinate(axis, node)) {
        [Some(x), Some(y), Some(z)] => Some(image.distance([x, y, z])).filter(|d| d.abs() > snap).unwrap_or(0.0),
        _ => f64::INFINITY,
    })
}

/// The integrals over the fluid, over each face's open part, and over each body's wall.
fn integrate(dims: usize, half: Vector, bodies: &[[f64; 27]]) -> (Moments, [Moments; 6], Vec<Moments>) {
    let (mut fluid, mut faces, mut walls) =
        (Moments::default(), [Moments::default(); 6], vec![Moments::default(); bodies.len()]);
    let (mut pieces, mut spare) = (Pieces::default(), Pieces::default());
    for parent in Parent::all(dims, half) {
        let level = |body: usize| parent.nodes.map(|node| bodies[body][node]);
        let signs = |body: usize| level(body).into_iter().take(dims + 1).map(|distance| distance > 0.0);
        if (0..bodies.len()).any(|body| !signs(body).any(|is_fluid| is_fluid)) {
            continue;
        }
        pieces.clear();
        pieces.volume.push(Simplex::spanning(0..dims + 1));
        pieces.face.push(Simplex::spanning(1..dims + 1));
        for body in (0..bodies.len()).filter(|&body| !signs(body).all(|is_fluid| is_fluid)) {
            pieces.clip(body, &level(body), &mut spare);
            std::mem::swap(&mut pieces, &mut spare);
        }
        pieces.volume.iter().for_each(|piece| fluid.add(piece, &parent, Point::zeros()));
        pieces.face.iter().for_each(|piece| faces[parent.face()].add(piece, &parent, Point::zeros()));
        pieces.walls.iter().for_each(|(body, piece)| walls[*body].add(piece, &parent, parent.normal(&level(*body))));
    }
    (fluid, faces, walls)
}

pub(super) fn cut(grid: &Grid, cell: Cell, near: &[&Image]) -> Outcome {
    let (images, bodies): (Vec<&Image>, Vec<[f64; 27]>) = near
        .iter()
        .map(|&image| (image, distances(grid, cell, image)))
        .filter(|(_, nodes)| nodes.iter().any(|&distance| distance <= 0.0))
        .unzip();
    if bodies.iter().any(|nodes| nodes.iter().all(|&distance| distance <= 0.0 || distance.is_infinite())) {
        return Outcome::Solid;
    }
    if bodies.is_empty() {
        return Outcome::Fluid;
    }
    let (centre, half) = (grid.centre(cell), grid.widths(cell).map(|width| width / 2.0));
    let ((fluid, faces, walls), radius) = (integrate(grid.dims, half, &bodies), grid.axisymmetric.then_some(centre[1]));
    let patch = |(wall, image): (&Moments, &&Image)| {
        let ((area, facing), centroid) = (wall.swept(radius), wall.centroid());
        let arm = displaced(displaced(centre, -1.0, image.centre), 1.0, centroid);
        (area > 0.0).then(|| Patch { body: image.index, area, facing: (facing / area).into(), centroid, arm })
    };
    let face = |side: usize| {
        // Across the radius a face's ring is the same all over, and on the axis it has no size.
        let (radius, whole) = match side / 2 {
            1 => (None, 4.0 * half[0] * half[2]),
            axis => (radius, grid.face_area(cell, axis, side % 2)),
        };
        Part { share: faces[side].swept(radius).0 / whole, centroid: faces[side].centroid() }
    };
    let fluid = Part { share: (fluid.swept(radius).0 / grid.volume(cell)).min(1.0), centroid: fluid.centroid() };
    let patches: Vec<Patch> = walls.iter().zip(&images).filter_map(patch).collect();
    match (fluid.share, patches.is_empty()) {
        (0.0, _) | (..0.5, true) => Outcome::Solid,
        (_, true) => Outcome::Fluid,
        _ => Outcome::Cut(CutCell { fluid, faces: std::array::from_fn(face), patches }.into()),
    }
}
