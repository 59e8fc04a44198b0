//! Small linear systems, solved without pivoting. Entries that are constant zeros cost a kernel nothing, so the
//! factors are as sparse as the order of elimination allows.

use crate::Real;

/// An order of elimination with little fill (Markowitz 1957), for a matrix with entries at some places.
pub fn sparse_order(size: usize, entries: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
    let mut pattern = vec![vec![false; size]; size];
    entries.for_each(|(row, column)| pattern[row][column] = true);
    let (mut left, mut order): (Vec<usize>, _) = ((0..size).collect(), Vec::new());
    while !left.is_empty() {
        let others = |pivot: usize| left.iter().copied().filter(move |&other| other != pivot);
        let work =
            |k: usize| others(k).filter(|&i| pattern[i][k]).count() * others(k).filter(|&j| pattern[k][j]).count();
        let pivot = left.iter().copied().min_by_key(|&k| work(k)).expect("some are left");
        left.retain(|&other| other != pivot);
        for (&i, &j) in left.iter().flat_map(|i| left.iter().map(move |j| (i, j))) {
            pattern[i][j] |= pattern[i][pivot] && pattern[pivot][j];
        }
        order.push(pivot);
    }
    order
}

/// L and U in one matrix, in the order of elimination, with the reciprocals of the pivots on the diagonal.
pub struct Factors<R> {
    rows: Vec<Vec<R>>,
    order: Vec<usize>,
}

impl<R: Real> Factors<R> {
    /// Of `diagonal − matrix`. A vanishing pivot gives a solution that is huge or not finite.
    pub fn new(diagonal: &[R], matrix: &[Vec<R>], order: &[usize]) -> Self {
        let mut rows: Vec<Vec<R>> = Vec::new();
        for (own, &i) in order.iter().enumerate() {
            let mut row: Vec<R> = order.iter().map(|&j| -matrix[i][j]).collect();
            row[own] += diagonal[i];
            for (k, pivot) in rows.iter().enumerate() {
                row[k] *= pivot[k];
                (k + 1..order.len()).for_each(|j| row[j] = row[j] - row[k] * pivot[j]);
            }
            row[own] = row[own].recip();
            rows.push(row);
        }
        Self { rows, order: order.to_vec() }
    }

    pub fn solve(&self, right: &[R]) -> Vec<R> {
        let mut x: Vec<R> = self.order.iter().map(|&i| right[i]).collect();
        for (i, row) in self.rows.iter().enumerate() {
            x[i] = (0..i).fold(x[i], |rest, j| rest - row[j] * x[j]);
        }
        for (i, row) in self.rows.iter().enumerate().rev() {
            x[i] = (i + 1..x.len()).rev().fold(x[i], |rest, j| rest - row[j] * x[j]) * row[i];
        }
        let mut solution = right.to_vec();
        self.order.iter().zip(x).for_each(|(&i, value)| solution[i] = value);
        solution
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::math::dot;

    #[test]
    fn the_hub_of_an_arrow_goes_late() {
        assert!(sparse_order(5, (0..5).flat_map(|k| [(0, k), (k, 0)]))[3..].contains(&0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_dominant_system_is_solved_in_any_order(
            entries in prop::collection::vec(-1.0..1.0f64, 42), order in Just(Vec::from_iter(0..6usize)).prop_shuffle(),
        ) {
            let rows: Vec<Vec<f64>> = entries.chunks(6).map(<[f64]>::to_vec).collect();
            let x = Factors::new(&[7.0; 6], &rows[..6], &order).solve(&rows[6]);
            prop_assert!((0..6).all(|i| (7.0 * x[i] - dot(&rows[i], &x) - rows[6][i]).abs() < 1e-14));
        }
    }
}
