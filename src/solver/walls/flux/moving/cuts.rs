//! The geometry of each cut cell halfway through a step, and the motion of its patch of wall.

use std::f64::consts::TAU;

use fluxwall_kernels::Real;
use fluxwall_kernels::math::{TINY, cross, dot, scaled, sum, zip_with};
use fluxwall_kernels::trace::Value;
use fluxwall_kernels::wall::corners::Cone;

use super::axes::Spot;
use super::tables::{Listing, Records, Table, Workshop};
use crate::Result;
use crate::case::Case;
use crate::solver::columns::{Column, load_each};

/// The share of its neighbours' fluid that a small cell can count on for its pool.
const LENT: f64 = 0.5;

/// A value on each corner of a cell, x fastest.
pub(super) fn corners(dims: usize, cell: [i32; 3], value: &dyn Fn([i32; 3]) -> Value) -> Vec<Value> {
    (0..1 << dims).map(|corner| value(std::array::from_fn(|a| cell[a] + (corner >> a & 1)))).collect()
}

/// A cell's measures. On an axisymmetric grid they are those of its ring.
pub(super) struct Sizes {
    pub widths: Vec<Value>,
    pub radius: Option<Value>,
}

impl Sizes {
    pub fn new(case: &Case, spot: &Spot) -> Self {
        Self {
            widths: spot.each(|axis| axis.width),
            radius: case.grid.axisymmetric.then(|| spot.along(1, |axis| axis.radius)),
        }
    }

    /// The length of the ring through a point, which is given from the centre.
    fn ring(&self, point: &[Value]) -> Value {
        self.radius.map_or(1.0.into(), |radius| (radius + point[1]) * TAU)
    }

    fn across(&self, axis: Option<usize>) -> Value {
        (0..self.widths.len())
            .filter(|&a| Some(a) != axis)
            .fold(1.0.into(), |product: Value, a| product * self.widths[a])
    }

    pub fn volume(&self) -> Value {
        self.across(None) * self.ring(&[0.0.into(); 2])
    }

    fn stretched(&self, point: &[Value]) -> Vec<Value> {
        zip_with(point, &self.widths, |part, width| part * width)
    }

    /// The share of the volume that a cut cell counts as having. `level` gives that of a corner, from the lowest one.
    ///
    /// A sliver whose neighbours have too little to lend, as in a slit or against a side, counts as larger than it is.
    pub fn share(&self, spot: &Spot, level: &dyn Fn([i32; 3]) -> Value) -> Value {
        let (dims, own) = (self.widths.len(), corners(self.widths.len(), [0; 3], level));
        let (cone, apertures) =
            (Cone::of_cell(&own), Vec::from_iter((0..2 * dims).map(|side| Cone::of_face(&own, side).share)));
        let widest = apertures.iter().fold(Value::from(TINY), |widest, &aperture| widest.max(aperture));
        let lent = |side: usize| {
            let (axis, step) = (side / 2, 2 * (side % 2) as i32 - 1);
            let levels = corners(dims, std::array::from_fn(|a| if a == axis { step } else { 0 }), level);
            let wet: Value = levels.iter().map(|level| level.max(0.0)).sum();
            let share = wet / levels.iter().map(|level| level.abs()).sum::<Value>().max(TINY);
            spot.along(axis, |axis| axis.beyond[2 * (side % 2)]).above(0.0).select(0.0, share * apertures[side])
        };
        let least = sum(&apertures) / (2 * dims) as f64 - (0..2 * dims).map(lent).sum::<Value>() * LENT / widest;
        let spread = self.radius.map_or(1.0.into(), |radius| self.stretched(&cone.centroid())[1] / radius + 1.0);
        (cone.share * spread).max(least)
    }

    /// A face of which some share is open round a centroid, which is given in widths.
    fn face(&self, side: usize, aperture: Value, mut centroid: Vec<Value>) -> Face {
        centroid[side / 2] = ((side % 2) as f64 - 0.5).into();
        let centroid = self.stretched(&centroid);
        Face { aperture, area: aperture * self.across(Some(side / 2)) * self.ring(&centroid), centroid }
    }
}

/// The open part of a face, with its centroid from the cell's centre.
pub(super) struct Face {
    pub aperture: Value,
    pub area: Value,
    pub centroid: Vec<Value>,
}

/// Points are given from the cell's centre.
pub(super) struct Cuts {
    pub share: Column,
    pub centroid: Vec<Column>,
    /// Per side, the open share of the face and its centroid in widths.
    faces: Vec<(Column, Vec<Column>)>,
    /// The patch's middle, and the same from its body's pivot and from the origin.
    pub wall: Vec<Column>,
    pub arm: Vec<Column>,
    pub position: Vec<Column>,
    pub normal: Vec<Column>,
    pub area: Column,
    /// `∫ (x − middle) × n dA`, with which a uniform pressure gives a body no torque.
    pub twist: Vec<Column>,
    pub body: Column,
    pub motion: Vec<Column>,
    /// The change of that with the height above the patch.
    pub turning: Vec<Column>,
    /// How far the middle lies above the true surface.
    pub lift: Column,
}

/// The area times the normal of the wall that closes a cell's faces.
fn closure(sizes: &Sizes, fluid: &Cone<Value>, faces: &[Face]) -> Vec<Value> {
    let mut closure: Vec<Value> = faces.chunks(2).map(|pair| pair[1].area - pair[0].area).collect();
    if sizes.radius.is_some() {
        closure[1] -= fluid.share * sizes.across(None) * TAU;
    }
    closure
}

fn twist(faces: &[Face], wall: &[Value]) -> Vec<Value> {
    faces.iter().enumerate().fold(vec![0.0.into(); 3], |total, (side, face)| {
        let outward = |a: usize| if a == side / 2 { face.area * (2.0 * (side % 2) as f64 - 1.0) } else { 0.0.into() };
        let moment = cross(&zip_with(&face.centroid, wall, |x, middle| x - middle), &[0, 1, 2].map(outward));
        zip_with(&total, &moment, |total, moment| total + moment)
    })
}

impl Cuts {
    pub fn table(shop: &mut Workshop) -> Result<Table<Self>> {
        let (case, scene, levels) = (shop.case, shop.scene, shop.census.levels);
        shop.table("flux_wall_cuts", shop.room[0], |binder, cells, out| {
            let (spot, levels, sight) = (cells.spot(cells.own), binder.indexed(levels, 0), scene.bind(binder, case));
            let (sizes, strides) = (Sizes::new(case, &spot), spot.each(|axis| axis.wide.stride));
            let level = |corner: [i32; 3]| {
                levels.indexed(spot.index(|axis| axis.wide, None) + dot(&strides, &corner.map(f64::from))).load(0)
            };
            let levels = corners(strides.len(), [0; 3], &level);
            let cones: Vec<Cone<Value>> = cells.sides().map(|side| Cone::of_face(&levels, side)).collect();
            let stored = cones.iter().enumerate().map(|(side, cone)| {
                let mut centroid = cone.centroid();
                centroid[side / 2] = 0.0.into();
                (out.put(cone.share), out.put_each(&centroid))
            });
            let stored = stored.collect();
            let faces: Vec<Face> =
                cells.sides().map(|side| sizes.face(side, cones[side].share, cones[side].centroid())).collect();
            let (share, fluid) = (sizes.share(&spot, &level), Cone::of_cell(&levels));
            let (wall, closure) = (sizes.stretched(&fluid.apex), closure(&sizes, &fluid, &faces));
            let area = dot(&closure, &closure).sqrt();
            let mut normal = scaled(&closure, area.max(TINY).recip());
            normal[0] = area.above(0.0).select(normal[0], 1.0);
            let position = zip_with(&spot.each(|axis| axis.centre), &wall, |centre, wall| centre + wall);
            let nearest = sight.nearest(spot.sum(|axis| axis.tile), &position, &sizes.widths);
            let [motion, turning] = sight.motion(&nearest, &position, &normal);
            Self {
                faces: stored,
                share: out.put(share),
                centroid: out.put_each(&sizes.stretched(&fluid.centroid())),
                wall: out.put_each(&wall),
                twist: out.put_each(&if wall.len() == 3 { twist(&faces, &wall) } else { vec![0.0.into(); 3] }),
                normal: out.put_each(&normal),
                area: out.put(area),
                arm: out.put_each(&sight.arm(nearest.body, &position)),
                position: out.put_each(&position),
                body: out.put(nearest.body),
                motion: out.put_each(&motion),
                turning: out.put_each(&turning),
                lift: out.put(nearest.level),
            }
        })
    }
}

/// The geometry of any listed cell, cut or not.
impl Records<'_, Cuts> {
    pub fn centroid(&self, cells: &Listing, cell: Value) -> Vec<Value> {
        (0..self.columns.centroid.len()).map(|a| self.get(cells.if_cut(cell), |cuts| cuts.centroid[a])).collect()
    }

    pub fn face(&self, cells: &Listing, sizes: &Sizes, cell: Value, side: usize) -> Face {
        let ((aperture, centroid), cut) = (&self.columns.faces[side], cells.if_cut(cell));
        let aperture = cut.at_least(0.0).select(aperture.load(self.of(cut)), cells.is_fluid(cell).select(1.0, 0.0));
        sizes.face(side, aperture, centroid.iter().map(|&part| self.get(cut, |_| part)).collect())
    }

    /// A vector of a cut cell's patch.
    pub fn vector(&self, cell: Value, columns: impl Fn(&Cuts) -> &Vec<Column>) -> Vec<Value> {
        load_each(columns(self.columns), self.of(cell))
    }
}
