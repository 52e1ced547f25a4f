//! GF(2^127), the base field of GLS254, with an element in one register.

use std::ops::{Add, Mul};

use super::moduli::F127;
use super::tables::{TableField, Tables};
use super::traits::Field;
use crate::backend::Multiplier;

/// An element of GF(2)\[z\]/(z^127 + z^63 + 1).
///
/// It is reduced only modulo `z^128 + z^64 + z`, which is `z` times the modulus, and so may have 128 bits.
#[derive(Clone, Copy)]
pub(crate) struct Base<M>(M);

impl<M: Multiplier> Base<M> {
    /// `low + middle * z^64 + high * z`, but for the bit that `high * z` carries from one word to the next.
    /// `middle` and `high` have 127 bits.
    #[inline(always)]
    fn reduce(low: M, middle: M, high: M) -> M {
        let ([_, excess], [raised, _]) = (middle.zip(M::ZERO), M::ZERO.zip(middle));
        low ^ raised ^ (middle & M::from_words([0, u64::MAX])) ^ (high ^ excess).shift_left(1)
    }

    /// The top bit of the low word, as the low bit of the high word.
    #[inline(always)]
    fn carry(value: M) -> M {
        M::ZERO.zip(value.shift_right(63))[0]
    }
}

impl<M: Multiplier> TableField<2> for Base<M> {
    type Modulus = F127;
    type Multiplier = M;

    #[inline(always)]
    fn unreduced_words(self) -> [u64; 2] {
        self.0.words()
    }

    /// Adds as a tree, since an inversion waits for five of these sums in a row.
    #[inline(always)]
    fn sum(term: impl Fn(usize, usize) -> [u64; 2]) -> Self {
        let mut sums = [M::ZERO; 4];
        for i in 0..2 {
            for j in 0..16 {
                sums[j % 4] = (sums[j % 4] ^ M::from_words(term(i, j))).opaque();
            }
        }
        Self((sums[0] ^ sums[1]).opaque() ^ (sums[2] ^ sums[3]).opaque())
    }
}

impl<M: Multiplier> Field for Base<M> {
    type Words = [u64; 2];

    const ZERO: Self = Self(M::ZERO);
    const ONE: Self = Self(M::ONE);
    const BYTES: usize = 16;
    const DEGREE: usize = 127;

    #[inline(always)]
    fn from_words(words: [u64; 2]) -> Self {
        Self(M::from_words(words))
    }

    #[inline(always)]
    fn words(self) -> [u64; 2] {
        let [low, high] = self.0.words();
        [low ^ high >> 63 ^ (high & 1 << 63), high & u64::MAX >> 1]
    }

    #[inline(always)]
    fn read(bytes: &[u8]) -> Self {
        let words = bytes.as_chunks().0;
        Self::from_words([u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]) & u64::MAX >> 1])
    }

    #[inline]
    fn write(self, bytes: &mut [u8]) {
        bytes[..16].copy_from_slice(self.words().map(u64::to_le_bytes).as_flattened());
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        let [low, high] = self.words();
        low | high == 0
    }

    #[inline(always)]
    fn low_bit(self) -> u64 {
        self.words()[0] & 1
    }

    #[inline(always)]
    fn trace(self) -> u64 {
        self.low_bit()
    }

    #[inline(always)]
    fn root_bit(self) -> u64 {
        self.low_bit()
    }

    #[inline(always)]
    fn times_bit(self, bit: u64) -> Self {
        Self(self.0 & M::from_words([bit.wrapping_neg(); 2]))
    }

    #[inline(always)]
    fn times_z(self) -> Self {
        // The top bit becomes z^128 = (z^63 + 1) z.
        let top = self.0.shift_right(63);
        let [_, both] = top.zip(top);
        Self((self.0 ^ top.zip(M::ZERO)[1]).shift_left(1) ^ M::ZERO.zip(top ^ both)[0])
    }

    #[inline(always)]
    fn square(self) -> Self {
        M::enable(
            #[inline(always)]
            || {
                // A square has no odd bits, so nothing is carried.
                let high = self.0.zip(self.0)[1].square();
                Self(Self::reduce(self.0.square(), high, high))
            },
        )
    }

    #[inline]
    fn invert(self) -> Self {
        Tables::invert(self)
    }

    #[inline(always)]
    fn solve(self) -> Self {
        Tables::half_trace(self)
    }
}

impl<M: Multiplier> Add for Base<M> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl<M: Multiplier> Mul for Base<M> {
    type Output = Self;

    /// Karatsuba gives `low + (middle + low + high) z^64 + high z^128`, which is `low + (middle + low) z^64 + high z`.
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        M::enable(
            #[inline(always)]
            || {
                let (a, b) = (self.0, other.0);
                let (a_high, b_high) = (a.zip(a)[1], b.zip(b)[1]);
                let (low, high, middle) = (a.multiply(b), a_high.multiply(b_high), (a ^ a_high).multiply(b ^ b_high));
                Self(Self::reduce(low ^ Self::carry(high), middle ^ low, high))
            },
        )
    }
}
