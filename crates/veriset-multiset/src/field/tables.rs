//! Inversion and the half-trace in a field of odd degree, by tables that are built at first use.

use std::sync::OnceLock;

use super::traits::Field;
use crate::backend::Multiplier;

/// Fewer squarings than this are faster than a table.
const SHORTEST_RUN: usize = 4;

/// An irreducible polynomial of odd degree, whose field's elements take `N` words.
#[cfg_attr(not(feature = "sec2"), allow(dead_code))]
pub(crate) trait Modulus<const N: usize>: Copy + 'static {
    const DEGREE: usize;
    /// The other exponents, each at least 64 below the degree.
    const TERMS: &[usize];
    /// The `i` for which `z^i` has trace 1.
    const TRACE_TERMS: &[usize];
    /// An addition chain from 1 to `DEGREE - 1`, in which each number is the one before it plus an earlier one.
    const CHAIN: &[usize];

    fn tables() -> &'static OnceLock<Tables<N>>;
}

pub(super) trait TableField<const N: usize>: Field<Words = [u64; N]> {
    type Modulus: Modulus<N>;
    type Multiplier: Multiplier;

    /// The words of some polynomial that equals the element.
    fn unreduced_words(self) -> [u64; N];

    /// The sum of `term(i, j)` for `i < N` and `j < 16`.
    #[inline(always)]
    fn sum(term: impl Fn(usize, usize) -> [u64; N]) -> Self {
        let mut sum = Self::ZERO;
        for i in 0..N {
            for j in 0..16 {
                sum = sum + Self::from_words(term(i, j));
            }
        }
        sum
    }
}

pub(crate) struct Tables<const N: usize> {
    half_trace: LinearMap<N>,
    steps: Vec<Step>,
    runs: Vec<LinearMap<N>>,
}

/// One link of the modulus's addition chain.
struct Step {
    squarings: usize,
    /// The map in `runs` that does them at once.
    run: Option<usize>,
    /// Where `squarings` stands in the chain.
    earlier: usize,
    /// Whether this goes from `2n` to `3n` after a step from `n`. Its squarings then need not wait for that product.
    triples: bool,
}

impl<const N: usize> Tables<N> {
    /// The sum of `value^(4^i)` for `2 * i < DEGREE`: a root of `r^2 + r = value + trace`.
    #[inline(always)]
    pub(super) fn half_trace<F: TableField<N>>(value: F) -> F {
        Self::of::<F>().half_trace.apply(value)
    }

    /// Itoh and Tsujii's method: `value^(2^n - 1)` for each `n` of the chain, and the square of the last.
    pub(super) fn invert<F: TableField<N>>(value: F) -> F {
        let tables = Self::of::<F>();
        F::Multiplier::enable(
            #[inline(always)]
            || {
                let (mut power, mut raised, mut powers) = (value, value, [value; 16]);
                for (i, step) in tables.steps.iter().enumerate() {
                    powers[i] = power;
                    if !step.triples {
                        raised = power;
                        if step.earlier != i {
                            power = powers[step.earlier];
                        }
                    }
                    match step.run {
                        Some(run) => raised = tables.runs[run].apply(raised),
                        None => {
                            for _ in 0..step.squarings {
                                raised = raised.square();
                            }
                        }
                    }
                    power = power * raised;
                }
                power.square()
            },
        )
    }

    #[inline(always)]
    fn of<F: TableField<N>>() -> &'static Self {
        F::Modulus::tables().get_or_init(Self::new::<F>)
    }

    fn new<F: TableField<N>>() -> Self {
        let square_times = |value: F, count| (0..count).fold(value, |value, _| value.square());
        let powers = |base: F| std::iter::successors(Some(F::ONE), move |&power| Some(power * base)).take(64 * N);
        let (chain, z) = (F::Modulus::CHAIN, F::ONE.times_z());

        let counts = || chain.windows(2).map(|pair| pair[1] - pair[0]);
        let mut runs: Vec<_> = counts().filter(|&count| count >= SHORTEST_RUN).collect();
        runs.sort_unstable();
        runs.dedup();
        let step = |(i, squarings): (usize, usize)| Step {
            squarings,
            run: runs.binary_search(&squarings).ok(),
            earlier: chain.binary_search(&squarings).expect("an addition chain"),
            triples: i > 0 && chain[i - 1] == squarings && chain[i] == 2 * squarings,
        };

        // The half-trace commutes with squaring, so only 1 and the odd powers need the long sum.
        let mut half_traces = Vec::<F>::new();
        for (i, power) in powers(z).enumerate() {
            half_traces.push(match i {
                2.. if i % 2 == 0 => half_traces[i / 2].square(),
                _ => (0..F::DEGREE / 2).fold(power, |sum, _| square_times(sum, 2) + power),
            });
        }

        Self {
            half_trace: LinearMap::new(half_traces.into_iter().map(F::words)),
            steps: counts().enumerate().map(step).collect(),
            // Squaring respects products, so the image of z gives the images of all its powers.
            runs: runs.iter().map(|&count| LinearMap::new(powers(square_times(z, count)).map(F::words))).collect(),
        }
    }
}

/// `[i][j][n]` is the image of the value whose only bits are `n`, as nibble `j` of word `i`.
struct LinearMap<const N: usize>(Box<[[[[u64; N]; 16]; 16]; N]>);

impl<const N: usize> LinearMap<N> {
    fn new(mut images: impl Iterator<Item = [u64; N]>) -> Self {
        let mut tables = vec![[[[0; N]; 16]; 16]; N];
        for table in tables.as_flattened_mut() {
            for bit in [1, 2, 4, 8] {
                let image = images.next().expect("an image for each bit");
                for n in 0..bit {
                    table[bit + n] = std::array::from_fn(|i| table[n][i] ^ image[i]);
                }
            }
        }
        Self(tables.try_into().expect("a table for each word"))
    }

    #[inline(always)]
    fn apply<F: TableField<N>>(&self, value: F) -> F {
        let words = value.unreduced_words();
        F::sum(
            #[inline(always)]
            |i, j| self.0[i][j][(words[i] >> (4 * j)) as usize % 16],
        )
    }
}
