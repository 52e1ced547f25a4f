//! GF(2)\[z\]/f for any f of odd degree.

use std::marker::PhantomData;
use std::ops::{Add, Mul};

use super::tables::{Modulus, TableField, Tables};
use super::traits::Field;
use crate::backend::Multiplier;

/// A polynomial of lower degree than the modulus `P`. Bit `i` of the words is the coefficient of `z^i`.
#[derive(Clone, Copy)]
pub(crate) struct Polynomial<P, M, const N: usize>([u64; N], PhantomData<(P, M)>);

impl<P: Modulus<N>, M: Multiplier, const N: usize> Polynomial<P, M, N> {
    /// The bits in use in the last word.
    const TOP: usize = P::DEGREE % 64;

    /// Reduces a polynomial of `2 * N` words.
    #[inline(always)]
    fn reduce(mut halves: [[u64; N]; 2]) -> Self {
        let words = halves.as_flattened_mut();
        for i in (N..(2 * P::DEGREE).div_ceil(64)).rev() {
            Self::fold(words, words[i], 64 * i - P::DEGREE);
        }
        Self::reduce_last_word(halves[0])
    }

    #[inline(always)]
    fn reduce_last_word(mut words: [u64; N]) -> Self {
        let excess = words[N - 1] >> Self::TOP;
        words[N - 1] &= (1 << Self::TOP) - 1;
        Self::fold(&mut words, excess, 0);
        Self::from_words(words)
    }

    /// Adds `word * z^(DEGREE + shift)`, in terms of lower powers.
    #[inline(always)]
    fn fold(words: &mut [u64], word: u64, shift: usize) {
        for term in P::TERMS {
            let (index, bits) = ((shift + term) / 64, (shift + term) % 64);
            words[index] ^= word << bits;
            words[index + 1] ^= word >> 1 >> (63 - bits);
        }
    }

    /// Karatsuba's trick on every pair of words.
    #[inline(always)]
    fn multiply_inline(self, other: Self) -> Self {
        let zero = M::ZERO;
        let (mut a, mut b, mut columns) = ([zero; N], [zero; N], [[zero; N]; 2]);
        let columns = columns.as_flattened_mut();
        for i in 0..N {
            (a[i], b[i]) = (M::from_words([self.0[i], 0]), M::from_words([other.0[i], 0]));
        }
        for i in 0..N {
            let diagonal = a[i].multiply(b[i]);
            for j in 0..N {
                columns[i + j] = columns[i + j] ^ diagonal;
                if j < i {
                    columns[i + j] = columns[i + j] ^ (a[i] ^ a[j]).multiply(b[i] ^ b[j]);
                }
            }
        }
        let (mut product, mut carry) = ([[0; N]; 2], 0);
        for (word, column) in product.as_flattened_mut().iter_mut().zip(columns) {
            let [low, high] = column.words();
            (*word, carry) = (low ^ carry, high);
        }
        Self::reduce(product)
    }

    #[inline(always)]
    fn square_inline(self) -> Self {
        let mut square = [[0; N]; 2];
        for (pair, word) in square.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(self.0) {
            *pair = M::from_words([word, 0]).square().words();
        }
        Self::reduce(square)
    }
}

impl<P: Modulus<N>, M: Multiplier, const N: usize> TableField<N> for Polynomial<P, M, N> {
    type Modulus = P;
    type Multiplier = M;

    #[inline(always)]
    fn unreduced_words(self) -> [u64; N] {
        self.0
    }
}

impl<P: Modulus<N>, M: Multiplier, const N: usize> Field for Polynomial<P, M, N> {
    type Words = [u64; N];

    const ZERO: Self = Self([0; N], PhantomData);
    const ONE: Self = {
        let mut one = Self::ZERO;
        one.0[0] = 1;
        one
    };
    const BYTES: usize = P::DEGREE.div_ceil(8);
    const DEGREE: usize = P::DEGREE;

    #[inline(always)]
    fn from_words(words: [u64; N]) -> Self {
        Self(words, PhantomData)
    }

    #[inline(always)]
    fn words(self) -> [u64; N] {
        self.0
    }

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        let mut padded = [[0; 8]; N];
        padded.as_flattened_mut()[..Self::BYTES].copy_from_slice(&bytes[..Self::BYTES]);
        let mut words = padded.map(u64::from_le_bytes);
        words[N - 1] &= (1 << Self::TOP) - 1;
        Self::from_words(words)
    }

    fn write(self, bytes: &mut [u8]) {
        bytes[..Self::BYTES].copy_from_slice(&self.0.map(u64::to_le_bytes).as_flattened()[..Self::BYTES]);
    }

    #[inline]
    fn is_zero(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    fn low_bit(self) -> u64 {
        self.0[0] & 1
    }

    #[inline]
    fn trace(self) -> u64 {
        P::TRACE_TERMS.iter().fold(0, |sum, i| sum ^ self.0[i / 64] >> (i % 64)) & 1
    }

    #[inline]
    fn root_bit(self) -> u64 {
        self.trace()
    }

    #[inline]
    fn times_bit(self, bit: u64) -> Self {
        Self::from_words(self.0.map(|word| word & bit.wrapping_neg()))
    }

    #[inline]
    fn times_z(self) -> Self {
        Self::reduce_last_word(std::array::from_fn(|i| self.0[i] << 1 | if i > 0 { self.0[i - 1] >> 63 } else { 0 }))
    }

    #[inline]
    fn square(self) -> Self {
        M::enable(
            #[inline(always)]
            || self.square_inline(),
        )
    }

    fn invert(self) -> Self {
        Tables::invert(self)
    }

    #[inline]
    fn solve(self) -> Self {
        Tables::half_trace(self)
    }
}

impl<P, M, const N: usize> Add for Polynomial<P, M, N> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        for i in 0..N {
            self.0[i] ^= other.0[i];
        }
        self
    }
}

impl<P: Modulus<N>, M: Multiplier, const N: usize> Mul for Polynomial<P, M, N> {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        M::enable(
            #[inline(always)]
            || self.multiply_inline(other),
        )
    }
}
