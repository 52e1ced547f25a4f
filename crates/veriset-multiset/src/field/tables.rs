//! The linear maps of a field that are worth a table: the half-trace and runs of squarings.

use super::Field;
use super::moduli::Modulus;
use super::polynomial::Polynomial;
use crate::backend::Multiplier;

/// Fewer squarings than this are faster than a table.
const SHORTEST_RUN: usize = 4;

pub(crate) struct Tables<const N: usize> {
    pub(super) half_trace: LinearMap<N>,
    /// For each step of the modulus's chain, the index in `runs` of the squarings that it takes.
    pub(super) steps: Vec<Option<usize>>,
    pub(super) runs: Vec<LinearMap<N>>,
}

impl<const N: usize> Tables<N> {
    #[cold]
    pub(super) fn new<P: Modulus<N>, M: Multiplier>() -> Self {
        let one = Polynomial::<P, M, N>::ONE;
        let square_times = |value: Polynomial<P, M, N>, count| (0..count).fold(value, |value, _| value.square());
        // Squaring respects products, so the image of z gives the images of all its powers.
        let run = |count| {
            let z = square_times(one.times_z(), count);
            LinearMap::new(std::iter::successors(Some(one), |&power| Some(power * z)).take(P::DEGREE).map(Field::words))
        };

        let mut counts: Vec<_> = P::CHAIN.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let all_counts = counts.clone();
        counts.retain(|&count| count >= SHORTEST_RUN);
        counts.sort_unstable();
        counts.dedup();

        // The half-trace commutes with squaring, so only 1 and the odd powers need the long sum.
        let (mut power, mut half_traces) = (one, Vec::<Polynomial<P, M, N>>::new());
        for i in 0..P::DEGREE {
            half_traces.push(match i {
                2.. if i % 2 == 0 => half_traces[i / 2].square(),
                _ => (0..P::DEGREE / 2).fold(power, |sum, _| square_times(sum, 2) + power),
            });
            power = power.times_z();
        }

        Self {
            half_trace: LinearMap::new(half_traces.into_iter().map(Field::words)),
            steps: all_counts.iter().map(|count| counts.binary_search(count).ok()).collect(),
            runs: counts.into_iter().map(run).collect(),
        }
    }
}

/// `[i][j][n]` is the image of the value whose only bits are `n`, as nibble `j` of word `i`.
pub(super) struct LinearMap<const N: usize>(Box<[[[[u64; N]; 16]; 16]; N]>);

impl<const N: usize> LinearMap<N> {
    fn new(mut images: impl Iterator<Item = [u64; N]>) -> Self {
        let mut tables = vec![[[[0; N]; 16]; 16]; N];
        for table in tables.as_flattened_mut() {
            for bit in [1, 2, 4, 8] {
                let image = images.next().unwrap_or([0; N]);
                for n in 0..bit {
                    table[bit + n] = std::array::from_fn(|i| table[n][i] ^ image[i]);
                }
            }
        }
        Self(tables.try_into().expect("a table for each word"))
    }

    #[inline(always)]
    pub(super) fn apply(&self, words: [u64; N]) -> [u64; N] {
        let mut sum = [0; N];
        for (tables, word) in self.0.iter().zip(words) {
            for (j, table) in tables.iter().enumerate() {
                let image = &table[(word >> (4 * j)) as usize % 16];
                for i in 0..N {
                    sum[i] ^= image[i];
                }
            }
        }
        sum
    }
}
