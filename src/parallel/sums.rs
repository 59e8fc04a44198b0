//! Sums whose bits do not depend on the order of their terms, or on which rank holds which.

use rayon::prelude::*;

use super::Ranks;

/// Bits kept below the largest term's leading one. With 53 in a double, the sum is better than a rounded one.
const BITS: i32 = 61;
const LIMB_BITS: u32 = 43;

/// `count` sums over all ranks. `terms` is called twice, and passes each of this rank's terms with its sum's index.
///
/// The first pass finds each sum's largest term, and the second adds the terms as integers on that scale
/// (Demmel & Nguyen 2013).
pub fn ordered_sums(ranks: &Ranks, count: usize, terms: impl Fn(&mut Adder)) -> Vec<f64> {
    let (mut scales, mut totals) = (vec![0.0; count], vec![0; count]);
    terms(&mut Adder { scales: &mut scales, totals: &mut totals, is_scaled: false });
    ranks.least(&mut scales);
    let finite: Vec<bool> = scales.iter().map(|largest| largest.is_finite()).collect();
    scales.iter_mut().for_each(|largest| *largest = libm::ldexp(1.0, (BITS - libm::frexp(*largest).1).min(1000)));
    terms(&mut Adder { scales: &mut scales, totals: &mut totals, is_scaled: true });
    // Limbs with room to spare let ranks add their totals as plain 64-bit integers.
    let mask = (1 << LIMB_BITS) - 1;
    let split =
        |total: &i128| [total & mask, (total >> LIMB_BITS) & mask, total >> (2 * LIMB_BITS)].map(|limb| limb as i64);
    let mut limbs: Vec<i64> = totals.iter().flat_map(split).collect();
    ranks.add(&mut limbs);
    let totals =
        limbs.chunks(3).map(|limbs| limbs.iter().rev().fold(0, |total, &limb| (total << LIMB_BITS) + i128::from(limb)));
    totals
        .zip(scales)
        .zip(finite)
        .map(|((total, scale), finite)| if finite { total as f64 / scale } else { f64::NAN })
        .collect()
}

pub struct Adder<'a> {
    /// In the first pass, minus each largest magnitude; in the second, what turns terms into integers.
    scales: &'a mut [f64],
    totals: &'a mut [i128],
    is_scaled: bool,
}

impl Adder<'_> {
    /// Gives `terms` each group of `size` sums, with its number. No thread takes fewer than `least` groups.
    pub fn in_groups(&mut self, size: usize, least: usize, terms: impl Fn(usize, &mut Adder) + Sync) {
        let (groups, is_scaled) =
            (self.scales.par_chunks_mut(size).zip(self.totals.par_chunks_mut(size)), self.is_scaled);
        groups
            .enumerate()
            .with_min_len(least)
            .for_each(|(group, (scales, totals))| terms(group, &mut Adder { scales, totals, is_scaled }));
    }

    #[inline]
    pub fn add(&mut self, sum: usize, terms: impl IntoIterator<Item = f64>) {
        let scale = self.scales[sum];
        match self.totals.get_mut(sum).filter(|_| self.is_scaled) {
            Some(total) => *total += terms.into_iter().map(|term| i128::from((term * scale) as i64)).sum::<i128>(),
            // The bits of magnitudes sort like their values, with NaN above all.
            None => {
                let largest =
                    terms.into_iter().fold(scale.abs().to_bits(), |largest, term| largest.max(term.abs().to_bits()));
                self.scales[sum] = -f64::from_bits(largest.min(f64::INFINITY.to_bits()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sum(terms: &[f64]) -> f64 {
        ordered_sums(&Ranks::default(), 1, |adder| terms.iter().for_each(|&term| adder.add(0, [term])))[0]
    }

    #[test]
    fn small_terms_survive_and_nan_shows() {
        assert_eq!(sum(&[1e16, 1.0, -1e16, 1.0]), 2.0);
        assert_eq!(sum(&[]), 0.0);
        assert!(sum(&[1.0, f64::NAN, 2.0]).is_nan());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn order_does_not_matter(mut terms in prop::collection::vec(-1e9..1e9f64, 1..200)) {
            let (first, plain) = (sum(&terms), terms.iter().sum::<f64>());
            terms.sort_by(f64::total_cmp);
            prop_assert_eq!(first.to_bits(), sum(&terms).to_bits());
            prop_assert!((first - plain).abs() < 1e-3);
        }
    }
}
