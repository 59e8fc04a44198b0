//! Solids that are given by triangles. A point is solid if the repaired shells wind round it, so shells may cross.

mod boxes;
pub(super) mod facet;
mod files;
mod mesh;
mod outline;
mod polygon;
mod shells;
pub(super) mod tree;

pub use facet::Triangle;
use facet::{Facet, area_vector};
pub use files::read_triangles;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
pub use shells::Repairs;
use shells::Shells;
use tree::{Nearest, Tree};

use super::{Bounds, SurfacePoint, Vector, direction, displaced, norm};

/// A point within this share of the model's reach is on its surface, which belongs to the solid.
const SKIN: f64 = 1e-12;

pub struct SurfaceModel {
    tree: Tree,
    /// The shells that enclose fluid.
    cavities: FxHashSet<usize>,
    /// The thickness of the surface.
    skin: f64,
    pub bounds: Bounds,
    pub repairs: Repairs,
}

impl std::fmt::Debug for SurfaceModel {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} facets in {:?}", self.facet_count(), self.bounds)
    }
}

impl SurfaceModel {
    /// The solid that triangles enclose in 3D, or cover in 2D. An error names the defect that could not be repaired.
    pub fn new(triangles: &[Triangle], dims: usize) -> Result<Self, String> {
        if dims == 2 {
            return Ok(Self::flat(&outline::of_triangles(triangles)?));
        }
        let Shells { facets, volumes, repairs } = Shells::new(triangles)?;
        let mut model = Self { repairs, ..Self::of_facets(&facets) };
        model.cavities = model.find_cavities(&volumes);
        Ok(model)
    }

    /// The 2D solid within corners that run anticlockwise.
    pub fn polygon(corners: &[Vector]) -> Self {
        let edges = corners.iter().zip(corners.iter().cycle().skip(1));
        Self::flat(&Vec::from_iter(edges.map(|(&start, &end)| outline::upright(start, end, 0))))
    }

    fn of_facets(facets: &[Facet]) -> Self {
        let tree = Tree::new(facets);
        let (bounds, skin) = (tree.bounds, SKIN * tree.bounds.reach());
        Self { tree, cavities: Default::default(), skin, bounds, repairs: Repairs::default() }
    }

    fn flat(uprights: &[Facet]) -> Self {
        let mut model = Self::of_facets(uprights);
        model.bounds.high[2] = 0.0;
        model
    }

    /// A cavity faces the other way from the model as a whole, and lies within other shells.
    fn find_cavities(&self, volumes: &[f64]) -> FxHashSet<usize> {
        let whole: f64 = volumes.iter().sum();
        let faces_inward = |shell: &usize| volumes[*shell] * whole < 0.0;
        let protrudes = |facet: &&Facet| {
            let is_enclosed = |corner| self.tree.shells_round(corner).iter().any(|(shell, _)| *shell != facet.shell);
            faces_inward(&facet.shell) && !facet.corners.into_iter().all(is_enclosed)
        };
        let solids: FxHashSet<usize> = self.tree.facets.par_iter().filter(protrudes).map(|facet| facet.shell).collect();
        (0..volumes.len()).filter(|shell| faces_inward(shell) && !solids.contains(shell)).collect()
    }

    fn is_solid(&self, shells_round: &[(usize, i32)]) -> bool {
        let signed = |&(shell, turns): &(usize, i32)| if self.cavities.contains(&shell) { -turns } else { turns };
        shells_round.iter().map(signed).sum::<i32>() > 0
    }

    /// Whether a point is inside, and the wall nearest to it. Where shells cross, that is the wall of the one that the
    /// point is deepest in, so the parts of shells that are buried in others do not count.
    fn locate(&self, point: Vector) -> (bool, Nearest<'_>) {
        let (round, nearest) = (self.tree.shells_round(point), self.tree.nearest(point, f64::INFINITY, |_| true));
        let is_inside = self.is_solid(&round);
        if !is_inside || round.iter().any(|(shell, turns)| *turns < 0 || self.cavities.contains(shell)) {
            return (is_inside, nearest);
        }
        let walls = round.iter().map(|&(shell, _)| self.wall_of(shell, point, nearest));
        (true, walls.max_by(|a, b| a.squared.total_cmp(&b.squared)).expect("a shell holds it"))
    }

    /// The nearest facet of one shell or of a cavity, given the nearest of all. The search widens step by step, since
    /// one with no bound would visit the other shells' facets too.
    fn wall_of<'a>(&'a self, shell: usize, point: Vector, mut nearest: Nearest<'a>) -> Nearest<'a> {
        let counts = |facet: &Facet| facet.shell == shell || self.cavities.contains(&facet.shell);
        while !nearest.facet.is_some_and(counts) {
            let within = (2.0 * nearest.squared.sqrt()).max(1e-3 * norm(self.bounds.size()));
            nearest = self.tree.nearest(point, within, counts);
        }
        nearest
    }

    pub fn contains(&self, point: Vector) -> bool {
        self.is_solid(&self.tree.shells_round(point)) || self.tree.nearest(point, self.skin, |_| true).facet.is_some()
    }

    pub fn distance(&self, point: Vector) -> f64 {
        let (is_inside, nearest) = self.locate(point);
        nearest.signed(is_inside, self.skin)
    }

    pub fn surface(&self, point: Vector) -> SurfacePoint {
        let (is_inside, nearest) = self.locate(point);
        nearest.surface(is_inside, self.skin)
    }

    /// The middles and outward normals of at most `count` facets, chosen evenly by area; in 2D, by length.
    pub(super) fn samples(&self, count: usize) -> Vec<(Vector, Vector)> {
        let is_flat = self.bounds.size()[2] == 0.0;
        let size = |facet: &Facet| if is_flat { facet.corners[2][2] } else { norm(area_vector(facet.corners)) };
        let (step, mut passed) = (self.tree.facets.iter().map(size).sum::<f64>() / count as f64, 0.0f64);
        let is_due = |facet: &&Facet| {
            let before = passed.floor();
            passed += size(facet) / step;
            passed.floor() > before
        };
        let sample = |facet: &Facet| {
            let corners = &facet.corners[..if is_flat { 2 } else { 3 }];
            let middle = corners.iter().fold([0.0; 3], |sum, &at| displaced(sum, 1.0 / corners.len() as f64, at));
            (middle, direction(area_vector(facet.corners)))
        };
        self.tree.facets.iter().filter(is_due).map(sample).collect()
    }

    /// After repair; in 2D, the edges of the outline.
    pub fn facet_count(&self) -> usize {
        self.tree.facets.len()
    }
}
