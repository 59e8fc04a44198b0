//! WENO coefficients on any grid, derived from the scheme's definition (Shu 1998).
//!
//! Everything is expressed in the differences of neighbouring cell averages, so constants are reproduced exactly.

/// One candidate polynomial for the middle cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Stencil {
    /// Where its differences start among those of the whole stencil.
    pub first: usize,
    /// Per face (lower, upper): the weights of its differences in `face value − cell average`.
    pub candidate: [Vec<f64>; 2],
    /// Per face: its ideal weight.
    pub ideal: [f64; 2],
    /// β = Σ_m row_m[0]·(Δ_m + Σ_{n≥1} row_m[n]·Δ_{m+n})². As a sum of squares it cannot round below zero.
    pub smoothness: Vec<Vec<f64>>,
}

/// A [`Stencil`] as kernels use it, with all work that does not depend on the flow done.
#[derive(Clone, Debug, PartialEq)]
pub struct Weighted<T> {
    pub first: usize,
    /// The candidate times the ideal weight d.
    pub change: [Vec<T>; 2],
    pub ideal: [T; 2],
    /// Per face: `1/d + 1` and `1/d − 2`.
    pub map_terms: [[T; 2]; 2],
    pub smoothness: Vec<Vec<T>>,
}

impl Weighted<f64> {
    pub fn all(stencils: &[Stencil]) -> Vec<Self> {
        let weighted = |Stencil { first, candidate, ideal, smoothness }: &Stencil| Self {
            first: *first,
            change: [0, 1].map(|face| candidate[face].iter().map(|weight| weight * ideal[face]).collect()),
            ideal: *ideal,
            map_terms: ideal.map(|d| if d == 0.0 { [0.0; 2] } else { [1.0 / d + 1.0, 1.0 / d - 2.0] }),
            smoothness: smoothness.clone(),
        };
        stencils.iter().map(weighted).collect()
    }
}

impl<T: Copy> Weighted<T> {
    /// Converts the coefficients one by one, in a fixed order.
    pub fn map<U>(&self, mut f: impl FnMut(T) -> U) -> Weighted<U> {
        let mut each = |values: &Vec<T>| values.iter().map(|&value| f(value)).collect::<Vec<U>>();
        let change = self.change.each_ref().map(&mut each);
        let smoothness = self.smoothness.iter().map(each).collect();
        let map_terms = self.map_terms.map(|terms| terms.map(&mut f));
        Weighted { first: self.first, change, smoothness, map_terms, ideal: self.ideal.map(f) }
    }
}

/// The polynomial, in the cell coordinate ξ ∈ [−½, ½] of cell `own`, whose cell averages are zero in that cell and
/// step up by one after cell `step`. It is the derivative of the interpolant of their running integral.
fn step_response(widths: &[f64], own: usize, step: usize) -> Vec<f64> {
    let widths: Vec<f64> = widths.iter().map(|width| width / widths[own]).collect();
    let mut faces = vec![-0.5 - widths[..own].iter().sum::<f64>()];
    widths.iter().for_each(|width| faces.push(faces[faces.len() - 1] + width));
    // Divided differences of the running integral; those of first order are the averages themselves.
    let mut table: Vec<f64> = (0..widths.len()).map(|cell| f64::from(cell > step) - f64::from(own > step)).collect();
    for order in 1..table.len() {
        for i in (order..table.len()).rev() {
            table[i] = (table[i] - table[i - 1]) / (faces[i + 1] - faces[i - order]);
        }
    }
    let mut integral = vec![0.0; table.len() + 1];
    for (&difference, &face) in table.iter().zip(&faces).rev() {
        integral[0] += difference;
        for degree in (0..integral.len()).rev() {
            integral[degree] = degree.checked_sub(1).map_or(0.0, |lower| integral[lower]) - face * integral[degree];
        }
    }
    derivative(&integral)
}

fn derivative(polynomial: &[f64]) -> Vec<f64> {
    polynomial.iter().enumerate().skip(1).map(|(degree, c)| c * degree as f64).collect()
}

/// Weights of the differences in `face value − average` of cell `own`, for the polynomial through all the cells.
pub fn face_weights(widths: &[f64], own: usize, upper: bool) -> Vec<f64> {
    if !upper {
        // Mirroring makes the two faces of a symmetric grid agree to the bit.
        let mirrored: Vec<f64> = widths.iter().rev().copied().collect();
        return face_weights(&mirrored, widths.len() - 1 - own, true).iter().rev().map(|weight| -weight).collect();
    }
    // The slope, at the face, of the Lagrange interpolant of the running integral.
    let faces: Vec<f64> = (0..=widths.len()).map(|face| widths[..face].iter().sum()).collect();
    let gaps = |from: usize, skip: usize| {
        (0..faces.len()).filter(|&q| q != from && q != skip).map(|q| faces[from] - faces[q]).product::<f64>()
    };
    let weight = |step: usize| {
        let beyond = if step < own { 0..step + 1 } else { step + 2..faces.len() };
        beyond.map(|m| (faces[m] - faces[step + 1]).abs() * gaps(own + 1, m) / gaps(m, m)).sum()
    };
    (0..widths.len() - 1).map(weight).collect()
}

/// `Σ_l ∫ a⁽ˡ⁾ b⁽ˡ⁾ dξ` over the cell, for all derivatives l ≥ 1 (Jiang & Shu 1996).
fn roughness(a: &[f64], b: &[f64]) -> f64 {
    if a.len() == 1 {
        return 0.0;
    }
    let (a, b) = (derivative(a), derivative(b));
    let moment = |degree: usize| if degree % 2 == 1 { 0.0 } else { 0.5f64.powi(degree as i32) / (degree + 1) as f64 };
    let pairs = (0..a.len()).flat_map(|m| (0..b.len()).map(move |n| (m, n)));
    pairs.map(|(m, n)| a[m] * b[n] * moment(m + n)).sum::<f64>() + roughness(&a, &b)
}

/// The LDLᵀ factors of the smoothness indicator, in the form of [`Stencil::smoothness`].
fn smoothness(widths: &[f64], own: usize) -> Vec<Vec<f64>> {
    let responses: Vec<Vec<f64>> = (0..widths.len() - 1).map(|step| step_response(widths, own, step)).collect();
    let mut form: Vec<Vec<f64>> =
        responses.iter().map(|a| responses.iter().map(|b| roughness(a, b)).collect()).collect();
    let mut rows = Vec::new();
    for m in 0..form.len() {
        let pivot = form[m].clone();
        for (row, factor) in form.iter_mut().zip(&pivot).skip(m + 1) {
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= factor * above / pivot[m]);
        }
        rows.push([pivot[m]].into_iter().chain(pivot[m + 1..].iter().map(|entry| entry / pivot[m])).collect());
    }
    rows
}

/// The stencil of `cells` cells that starts `first` cells into `widths`, without its ideal weights.
fn stencil(widths: &[f64], smoothness_widths: &[f64], first: usize, cells: usize) -> Stencil {
    let (span, own) = (first..first + cells, widths.len() / 2 - first);
    Stencil {
        first,
        candidate: [false, true].map(|upper| face_weights(&widths[span.clone()], own, upper)),
        ideal: [0.0; 2],
        smoothness: smoothness(&smoothness_widths[span], own),
    }
}

/// Ideal weights of the left half of the stencils. Difference s is the first that stencil s uses, so they follow one
/// by one; going further than half way would gather round-off.
fn left_ideal_weights(widths: &[f64], upper: bool) -> Vec<f64> {
    let r = widths.len() / 2;
    let mut remainder = face_weights(widths, r, upper);
    let next = |first: usize| {
        let candidate = face_weights(&widths[first..=first + r], r - first, upper);
        let ideal = remainder[first] / candidate[0];
        remainder[first..].iter_mut().zip(&candidate).for_each(|(rest, weight)| *rest -= ideal * weight);
        ideal
    };
    (0..r.div_ceil(2)).map(next).collect()
}

/// The r + 1 stencils of the middle one of 2r + 1 cells, from left to right.
pub fn stencils(widths: &[f64], smoothness_widths: &[f64]) -> Vec<Stencil> {
    let r = widths.len() / 2;
    let mirrored: Vec<f64> = widths.iter().rev().copied().collect();
    let ideal = [false, true].map(|upper| {
        let (left, right) = (left_ideal_weights(widths, upper), left_ideal_weights(&mirrored, !upper));
        let middle = r.is_multiple_of(2).then(|| 1.0 - (left.iter().sum::<f64>() + right.iter().sum::<f64>()));
        left.into_iter().chain(middle).chain(right.into_iter().rev()).collect::<Vec<f64>>()
    });
    let complete = |first: usize| Stencil {
        ideal: [ideal[0][first], ideal[1][first]],
        ..stencil(widths, smoothness_widths, first, r + 1)
    };
    (0..=r).map(complete).collect()
}

/// The five stencils of seventh-order TENO (Fu, Hu & Adams 2016), on a uniform grid.
pub fn teno7_stencils() -> Vec<Stencil> {
    let widths = [1.0; 7];
    let shapes = [(0, 4), (1, 3), (2, 3), (3, 3), (3, 4)];
    let upper = [1.0, 3.0, 18.0, 9.0, 4.0].map(|weight| weight / 35.0);
    let with_ideal = |(s, &(first, cells)): (usize, &(usize, usize))| Stencil {
        ideal: [upper[4 - s], upper[s]],
        ..stencil(&widths, &widths, first, cells)
    };
    shapes.iter().enumerate().map(with_ideal).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::math::dot;

    #[test]
    fn uniform_ideal_weights_are_the_textbook_ones() {
        for expected in [&[1.0, 2.0][..], &[1.0, 6.0, 3.0], &[1.0, 12.0, 18.0, 4.0]] {
            let widths = vec![1.0; 2 * expected.len() - 1];
            for (stencil, weight) in stencils(&widths, &widths).iter().zip(expected) {
                assert!((stencil.ideal[1] - weight / expected.iter().sum::<f64>()).abs() < 2e-15);
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ideal_combination_is_exact_for_quartics_on_any_grid(widths in prop::collection::vec(0.5..2.0f64, 5)) {
            let faces: Vec<f64> = (0..6).map(|n| widths[..n].iter().sum::<f64>() - 2.0).collect();
            let averages: Vec<f64> = faces.windows(2).map(|x| (x[1].powi(5) - x[0].powi(5)) / (5.0 * (x[1] - x[0]))).collect();
            let differences: Vec<f64> = averages.windows(2).map(|v| v[1] - v[0]).collect();
            for face in 0..2 {
                let change = |s: &Stencil| s.ideal[face] * dot(&differences[s.first..], &s.candidate[face]);
                let value = averages[2] + stencils(&widths, &widths).iter().map(change).sum::<f64>();
                prop_assert!((value - faces[2 + face].powi(4)).abs() < 1e-10);
            }
        }
    }
}
