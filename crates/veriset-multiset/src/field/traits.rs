//! What every field provides.

use std::ops::{Add, Mul};

/// An element of a binary field that contains GF(2)\[z\]/f.
///
/// Everything runs in constant time but `invert` and `solve`, which index tables by their operand. A bit is a `u64`
/// that is 0 or 1, so that it does not invite a branch.
pub(crate) trait Field: Copy + Add<Output = Self> + Mul<Output = Self> + 'static {
    /// The element apart from its back end.
    type Words: Copy + Send + Sync;

    const ZERO: Self;
    const ONE: Self;
    /// The length of the little-endian encoding, whose last bit is always spare.
    const BYTES: usize;
    /// The degree over GF(2).
    const DEGREE: usize;

    fn from_words(words: Self::Words) -> Self;
    fn words(self) -> Self::Words;
    /// Reads the first `BYTES` bytes, ignoring the spare bits.
    fn read(bytes: &[u8]) -> Self;
    /// Fills the first `BYTES` bytes.
    fn write(self, bytes: &mut [u8]);

    fn is_zero(self) -> bool;
    /// The coefficient of 1.
    fn low_bit(self) -> u64;
    fn trace(self) -> u64;
    /// The bit that tells the two roots of a quadratic apart: it is linear, 1 for 1, and 0 for what `solve` returns.
    fn root_bit(self) -> u64;

    fn times_bit(self, bit: u64) -> Self;
    fn times_z(self) -> Self;
    fn square(self) -> Self;
    /// The inverse, or zero for zero.
    fn invert(self) -> Self;
    /// An `r` with `r^2 + r = self`. The trace must be 0.
    fn solve(self) -> Self;

    #[inline(always)]
    fn plus_bit(self, bit: u64) -> Self {
        self + Self::ONE.times_bit(bit)
    }

    /// `one` if the bit is 1, and `zero` otherwise.
    #[inline(always)]
    fn select(bit: u64, one: Self, zero: Self) -> Self {
        // The barrier keeps the compiler from turning the mask into a branch.
        zero + (one + zero).times_bit(std::hint::black_box(bit))
    }
}

/// Replaces each value by its inverse with one call of `invert` (Montgomery's trick). One zero makes them all zero.
///
/// `products` is scratch space of the same length.
#[inline(always)]
pub(crate) fn invert_all<F: Field>(values: &mut [F], products: &mut [F], invert: impl FnOnce(F) -> F) {
    let Some((first, values)) = values.split_first_mut() else { return };
    let mut product = *first;
    for (&value, before) in values.iter().zip(&mut *products) {
        (*before, product) = (product, product * value);
    }
    let mut inverse = invert(product);
    for (value, &before) in values.iter_mut().zip(&*products).rev() {
        (*value, inverse) = (inverse * before, inverse * *value);
    }
    *first = inverse;
}
