//! GF(2^254), as a quadratic extension of GF(2^127).

use std::ops::{Add, Mul};

use super::base::Base;
use super::traits::Field;
use crate::backend::Multiplier;

/// `self.0 + self.1 * u`, where `u^2 = u + 1`.
#[derive(Clone, Copy)]
pub(crate) struct Quadratic<M>(pub(crate) Base<M>, pub(crate) Base<M>);

impl<M: Multiplier> Field for Quadratic<M> {
    type Words = [u64; 4];

    const ZERO: Self = Self(Base::ZERO, Base::ZERO);
    const ONE: Self = Self(Base::ONE, Base::ZERO);
    const BYTES: usize = 32;
    const DEGREE: usize = 254;

    #[inline(always)]
    fn from_words([a, b, c, d]: [u64; 4]) -> Self {
        Self(Base::from_words([a, b]), Base::from_words([c, d]))
    }

    #[inline(always)]
    fn words(self) -> [u64; 4] {
        let ([a, b], [c, d]) = (self.0.words(), self.1.words());
        [a, b, c, d]
    }

    #[inline(always)]
    fn read(bytes: &[u8]) -> Self {
        Self(Base::read(bytes), Base::read(&bytes[16..]))
    }

    fn write(self, bytes: &mut [u8]) {
        self.0.write(bytes);
        self.1.write(&mut bytes[16..]);
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.0.is_zero() & self.1.is_zero()
    }

    #[inline(always)]
    fn low_bit(self) -> u64 {
        self.0.low_bit()
    }

    #[inline(always)]
    fn trace(self) -> u64 {
        self.1.trace()
    }

    #[inline(always)]
    fn root_bit(self) -> u64 {
        self.low_bit()
    }

    #[inline(always)]
    fn times_bit(self, bit: u64) -> Self {
        Self(self.0.times_bit(bit), self.1.times_bit(bit))
    }

    #[inline(always)]
    fn times_z(self) -> Self {
        Self(self.0.times_z(), self.1.times_z())
    }

    #[inline(always)]
    fn square(self) -> Self {
        Self((self.0 + self.1).square(), self.1.square())
    }

    /// The conjugate over the norm.
    #[inline(always)]
    fn invert(self) -> Self {
        let sum = self.0 + self.1;
        let inverse = (self.0 * self.1 + sum.square()).invert();
        Self(sum * inverse, self.1 * inverse)
    }

    /// The base field's `solve` is the half-trace of any element. That has trace 0, so the low bit of the root is clear.
    #[inline(always)]
    fn solve(self) -> Self {
        let high = self.1.solve();
        Self((high + self.0 + self.1).solve(), high.plus_bit(self.0.trace()))
    }
}

impl<M: Multiplier> Add for Quadratic<M> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<M: Multiplier> Mul for Quadratic<M> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let low = self.0 * other.0;
        Self(low + self.1 * other.1, low + (self.0 + self.1) * (other.0 + other.1))
    }
}
