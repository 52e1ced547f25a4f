//! Carry-less multiplication from integer multiplication.

use std::ops::{BitAnd, BitXor};

use super::traits::Multiplier;

#[derive(Clone, Copy)]
pub(crate) struct Portable(u128);

impl Multiplier for Portable {
    const ZERO: Self = Self(0);
    const ONE: Self = Self(1);

    #[inline]
    fn enable<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn from_words([low, high]: [u64; 2]) -> Self {
        Self(u128::from(high) << 64 | u128::from(low))
    }

    #[inline(always)]
    fn words(self) -> [u64; 2] {
        [self.0 as u64, (self.0 >> 64) as u64]
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        let (a, b) = (self.words(), other.words());
        [Self::from_words([a[0], b[0]]), Self::from_words([a[1], b[1]])]
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        let [low, high] = self.words();
        Self::from_words([low << bits, high << bits])
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        let [low, high] = self.words();
        Self::from_words([low >> bits, high >> bits])
    }

    /// Multiplies every fifth bit by every fifth bit. A column then sums at most 13 ones, so that its carries die out
    /// before the next column.
    #[inline(never)]
    fn multiply(self, other: Self) -> Self {
        const FIFTHS: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
        let part = |word: u128, i: usize| u128::from((word & FIFTHS << i) as u64);
        let mut product = 0;
        for column in 0..5 {
            let mut sum = 0;
            for i in 0..5 {
                sum ^= part(self.0, i).wrapping_mul(part(other.0, (column + 5 - i) % 5));
            }
            product |= sum & FIFTHS << column;
        }
        Self(product)
    }

    #[inline]
    fn square(self) -> Self {
        let spread = |half: u32| {
            let mut word = u64::from(half);
            for shift in [16, 8, 4, 2, 1] {
                word = (word | word << shift) & (u64::MAX / ((1 << shift) + 1));
            }
            word
        };
        Self::from_words([spread(self.0 as u32), spread((self.0 >> 32) as u32)])
    }
}

impl BitAnd for Portable {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitXor for Portable {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}
