//! A cell near a wall, as a linear function of position. Offsets are from the centroid of its fluid.

use crate::Real;
use crate::flow::viscous::Gradient;
use crate::flow::{Model, Primitive};
use crate::math::{TINY, cross, dot, scaled, sum, zip_with};

/// A variable may always move by this share of its own scale, so that smooth flow is never limited, not even where
/// it peaks on the wall.
const UNLIMITED: f64 = 0.2;
/// How far a face value leans toward the cell across it. A third is third order on whole cells (Burg 2005).
const LEAN: f64 = 1.0 / 3.0;
/// Between fluids whose densities differ by more than this factor, a neighbour's pressure and velocity count for less.
/// Else the heavy one's pressure would act on the light one's face, far faster than the step allows.
const MOST_CONTRAST: f64 = 4.0;
/// A sample keeps at least this share of its cell's temperature.
const COLDEST_SAMPLE: f64 = 0.1;

/// A direction along which the neighbours spread less than this gives a gradient no weight; a whole cell has 1.6.
pub const LEAST_SPREAD: f64 = 0.1;

/// A neighbour's weight in the fit, at an offset in widths of the cell. It fades as its face closes beside the widest.
pub fn say<R: Real>(offset: &[R], openness: R) -> R {
    openness.sqrt() / (dot(offset, offset) + 0.25)
}

/// Per neighbour, the vector that turns its difference into a part of the least-squares gradient. The spread S is
/// inverted as `S(S² + μ)⁻¹`, with μ just large enough to fade the directions that have too little of it.
pub fn gradient_weights<R: Real>(offsets: &[Vec<R>], says: &[R]) -> Vec<Vec<R>> {
    let dims = offsets[0].len();
    let entry = |j: usize, k: usize| match j.max(k) < dims {
        true => dot(&offsets.iter().map(|offset| offset[j] * offset[k]).collect::<Vec<R>>(), says),
        false => f64::from(j == k).into(),
    };
    let spread: Vec<Vec<R>> = (0..3).map(|j| (0..3).map(|k| entry(j, k)).collect()).collect();
    let adjugate = |shift: R| {
        let entry = |j: usize, k: usize| dot(&spread[j], &spread[k]) + shift * f64::from(j == k);
        let rows: Vec<Vec<R>> = (0..3).map(|j| (0..3).map(|k| entry(j, k)).collect()).collect();
        let minors: Vec<Vec<R>> = (0..3).map(|j| cross(&rows[(j + 1) % 3], &rows[(j + 2) % 3])).collect();
        (dot(&rows[0], &minors[0]), minors)
    };
    let (determinant, minors) = adjugate(0.0.into());
    let least = determinant / sum(&[0, 1, 2].map(|j| minors[j][j])).max(1e-12);
    let (determinant, minors) = adjugate((-least + LEAST_SPREAD.powi(2)).max(0.0));
    let times = |matrix: &[Vec<R>], vector: &[R]| matrix[..dims].iter().map(|row| dot(row, vector)).collect::<Vec<R>>();
    let weights = |(offset, &say): (&Vec<R>, &R)| {
        scaled(&times(&minors, &times(&spread, offset)), say * determinant.max(TINY).recip())
    };
    offsets.iter().zip(says).map(weights).collect()
}

#[derive(Clone, Debug)]
pub struct Slopes<R> {
    /// The primitive variables, then the temperature if there is one.
    pub values: Vec<R>,
    pub gradients: Vec<Vec<R>>,
    /// How far each primitive variable may move from its value and stay physical.
    pub slack: Vec<R>,
}

/// The size of each variable, below which a change is no jump.
fn scales<R: Real>(model: &Model, values: &[R]) -> Vec<R> {
    let (state, point) = (model.primitive_from(values), model.point(&model.primitive_from(values)));
    let scales = Primitive {
        densities: state.densities.iter().map(|density| density.max(0.0)).collect(),
        velocity: vec![point.sound_speed; model.dims],
        pressure: point.modulus * 0.5,
        fractions: state.fractions.iter().map(|&share| share.min(R::from(1.0) - share).max(0.0)).collect(),
    };
    scales.flat()
}

/// A neighbour's values less those that a cell expects there, as far as they may shape the cell's slopes.
fn differences<R: Real>(model: &Model, own: &[R], other: &[R], expected: &[R]) -> Vec<R> {
    let (mut differences, count) =
        (zip_with(other, expected, |other, expected| other - expected), model.density_count());
    if count > 1 {
        let [own, other] = [own, other].map(|values| sum(&values[..count]));
        let share = (own.min(other) * MOST_CONTRAST / own.max(other).max(TINY)).min(1.0);
        differences[count..=count + model.dims].iter_mut().for_each(|difference| *difference *= share);
    }
    differences
}

impl<R: Real> Slopes<R> {
    /// Each neighbour comes as its values, and as the vector that turns its difference into a part of the gradient.
    pub fn fit(model: &Model, values: Vec<R>, neighbours: &[(Vec<R>, Vec<R>)]) -> Self {
        let all: Vec<Vec<R>> =
            neighbours.iter().map(|(other, _)| differences(model, &values, other, &values)).collect();
        let rises = |k: usize| all.iter().map(|own| own[k]).collect::<Vec<R>>();
        let weights = |axis: usize| neighbours.iter().map(|(_, weights)| weights[axis]).collect::<Vec<R>>();
        let gradient = |k: usize| (0..model.dims).map(|axis| dot(&rises(k), &weights(axis))).collect();
        // A heavy cell's face must not turn as light as the fluid beyond it, which its pressure would then shake.
        let reach = if model.density_count() > 1 { 0.5 } else { 1.0 };
        let slack = |(k, scale): (usize, R)| {
            let [up, down] = [R::max, R::min].map(|furthest| rises(k).into_iter().reduce(furthest).expect("two sides"));
            (up.min(-down) * reach).max(scale * UNLIMITED)
        };
        Self {
            gradients: (0..values.len()).map(gradient).collect(),
            slack: scales(model, &values).into_iter().enumerate().map(slack).collect(),
            values,
        }
    }

    fn rises(&self, offset: &[R]) -> Vec<R> {
        self.gradients.iter().map(|gradient| dot(gradient, offset)).collect()
    }

    /// The values at an offset, with no limit.
    pub fn at(&self, offset: &[R]) -> Vec<R> {
        zip_with(&self.values, &self.rises(offset), |value, rise| value + rise)
    }

    fn raised(&self, model: &Model, rises: &[R]) -> Primitive<R> {
        let rises = zip_with(rises, &self.slack, |rise, slack| rise.clamp(-slack, slack));
        model.bounded(model.primitive_from(&zip_with(&self.values, &rises, |value, rise| value + rise)))
    }

    /// A physical state at an offset.
    pub fn limited(&self, model: &Model, offset: &[R]) -> Primitive<R> {
        self.raised(model, &self.rises(offset))
    }

    /// The state on a face at `offset`, which lies `share` of the way to another cell's centroid at `across`.
    pub fn on_face(&self, model: &Model, offset: &[R], other: &[R], across: &[R], share: R) -> Primitive<R> {
        let misses = differences(model, &self.values, other, &self.at(across));
        self.raised(model, &zip_with(&self.rises(offset), &misses, |rise, miss| rise + miss * (share * LEAN)))
    }

    /// The state that a wall exchanges with. What diffuses is not limited, since its steepest layers lie right here.
    pub fn sample(&self, model: &Model, offset: &[R]) -> Primitive<R> {
        let (mut state, values) = (self.limited(model, offset), self.at(offset));
        let mut free = model.primitive_from(&values);
        if model.gas().is_some() {
            free.fractions.iter_mut().for_each(|fraction| *fraction = fraction.max(0.0));
            state.fractions = model.bounded(free.clone()).fractions;
        }
        state.velocity = free.velocity;
        match values.get(model.primitive_count()) {
            Some(free) => model.at_temperature(&state, free.max(self.values[model.primitive_count()] * COLDEST_SAMPLE)),
            None => state,
        }
    }

    pub fn velocity_gradient(&self, model: &Model) -> Gradient<R> {
        Gradient::from_fn(model.dims, |j, k| self.gradients[model.density_count() + j][k])
    }
}
