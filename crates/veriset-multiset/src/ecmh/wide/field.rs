//! GLS254's fields with one element in each 64-bit lane.

// Addition in these fields is exclusive or.
#![allow(clippy::suspicious_arithmetic_impl)]

use std::ops::{Add, Mul};
use std::sync::OnceLock;

use crate::backend::{BitMatrix, MAX_LANES, Vector};
use crate::field::{Base, Field, Quadratic};

/// The most elements that a vector holds.
pub(super) const WIDEST: usize = 2 * MAX_LANES;

/// Elements of the base field, as their low words and their high words.
///
/// They are reduced only modulo `z^128 + z^64 + z`, which is `z` times the modulus, and so may have 128 bits.
#[derive(Clone, Copy)]
pub(super) struct Bases<V>(pub(super) [V; 2]);

impl<V: Vector> Bases<V> {
    /// How many elements there are.
    pub(super) const WIDTH: usize = 2 * V::LANES;

    #[inline(always)]
    pub(super) fn splat(value: Base<V::Multiplier>) -> Self {
        let [low, high] = value.words();
        Self([V::splat64(low), V::splat64(high)])
    }

    /// Takes all 128 bits of each element's little-endian bytes.
    #[inline(always)]
    pub(super) fn gather<'a>(element: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        Self(V::gather(|lane| element(2 * lane)).zip64(V::gather(|lane| element(2 * lane + 1))))
    }

    /// Clears bit 127.
    #[inline(always)]
    pub(super) fn truncate(self) -> Self {
        Self([self.0[0], self.0[1] & V::splat64(u64::MAX >> 1)])
    }

    /// The elements, followed by zeros.
    #[inline(always)]
    pub(super) fn scalars(self) -> [Base<V::Multiplier>; WIDEST] {
        let [low, high] = self.reduce().0;
        let [even, odd] = low.zip64(high);
        let lanes = [even.lanes(), odd.lanes()];
        std::array::from_fn(|i| Base::read(&lanes[i % 2][i / 2]))
    }

    /// All ones in the lanes that are zero.
    #[inline(always)]
    pub(super) fn is_zero(self) -> V {
        let [low, high] = self.reduce().0;
        low.is_zero64() & high.is_zero64()
    }

    /// The trace, which is also the low bit once reduced, as an element.
    #[inline(always)]
    pub(super) fn trace(self) -> Self {
        Self([(self.0[0] & V::splat64(1)) ^ self.0[1].shift_right64(63), V::splat64(0)])
    }

    /// All ones in the lanes whose trace is 1.
    #[inline(always)]
    pub(super) fn has_trace(self) -> V {
        (self.0[0].shift_left64(63) ^ self.0[1]).is_negative64()
    }

    #[inline(always)]
    pub(super) fn select(mask: V, ones: Self, zeros: Self) -> Self {
        Self([mask.select(ones.0[0], zeros.0[0]), mask.select(ones.0[1], zeros.0[1])])
    }

    #[inline(always)]
    pub(super) fn times_z(self) -> Self {
        let [low, high] = self.0;
        Self([(low ^ high.shift_right64(63)).shift_left64(1), high.shift_left64(1) ^ (low ^ high).shift_right64(63)])
    }

    #[inline(always)]
    pub(super) fn square(self) -> Self {
        // As in `mul`, with no middle product, and with no odd bit to cross from one word to the next.
        let (low, high) = (by_words(self.0[0].square64()), by_words(self.0[1].square64()));
        let sum = high[0] ^ high[1];
        Self([low[0] ^ sum.shift_left64(1), low[1] ^ sum ^ high[1].shift_left64(1)])
    }

    /// The matrix of the half-trace, for [`Vector::transform`].
    pub(super) fn half_trace() -> &'static BitMatrix {
        static MATRIX: OnceLock<Box<BitMatrix>> = OnceLock::new();
        MATRIX.get_or_init(|| {
            let mut power = Base::<V::Multiplier>::ONE;
            Box::new(BitMatrix::new(&std::array::from_fn(|_| {
                let [low, high] = power.solve().words();
                power = power.times_z();
                u128::from(high) << 64 | u128::from(low)
            })))
        })
    }

    /// The same elements in 127 bits.
    #[inline(always)]
    fn reduce(self) -> Self {
        let top = self.0[1].is_negative64();
        Self([self.0[0] ^ (top & V::splat64(1 << 63 | 1)), self.truncate().0[1]])
    }
}

impl<V: Vector> Add for Bases<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

impl<V: Vector> Mul for Bases<V> {
    type Output = Self;

    /// Karatsuba gives `low + (middle + low + high) z^64 + high z^128`, and `z^128 = z^64 + z` turns that into
    /// `low + (middle + low) z^64 + high z`.
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let ([a0, a1], [b0, b1]) = (self.0, other.0);
        let middle = by_words((a0 ^ a1).multiply64(b0 ^ b1));
        let (low, high) = (by_words(a0.multiply64(b0)), by_words(a1.multiply64(b1)));
        // The high word of `middle + low` has 63 bits, and lands on z^128 in its turn.
        let excess = middle[1] ^ low[1];
        Self([
            low[0] ^ (excess ^ high[0]).shift_left64(1),
            (middle[0] ^ middle[1] ^ low[0]) ^ high[1].shift_left64(1) ^ high[0].shift_right64(63),
        ])
    }
}

/// From the 128-bit products of the even and of the odd elements, to the low and the high words of all.
#[inline(always)]
fn by_words<V: Vector>([even, odd]: [V; 2]) -> [V; 2] {
    even.zip64(odd)
}

/// Elements `self.0 + self.1 * u` of the quadratic extension.
#[derive(Clone, Copy)]
pub(super) struct Quadratics<V>(pub(super) Bases<V>, pub(super) Bases<V>);

impl<V: Vector> Quadratics<V> {
    /// The elements, followed by zeros.
    #[inline(always)]
    pub(super) fn scalars(self) -> [Quadratic<V::Multiplier>; WIDEST] {
        let (low, high) = (self.0.scalars(), self.1.scalars());
        std::array::from_fn(|i| Quadratic(low[i], high[i]))
    }

    /// Adds `u`, which is the curve's `a`.
    #[inline(always)]
    pub(super) fn plus_a(self) -> Self {
        Self(self.0, self.1 + Bases::splat(Base::ONE))
    }

    #[inline(always)]
    pub(super) fn select(mask: V, ones: Self, zeros: Self) -> Self {
        Self(Bases::select(mask, ones.0, zeros.0), Bases::select(mask, ones.1, zeros.1))
    }

    #[inline(always)]
    pub(super) fn times_z(self) -> Self {
        Self(self.0.times_z(), self.1.times_z())
    }

    #[inline(always)]
    pub(super) fn scale(self, factor: Bases<V>) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    #[inline(always)]
    pub(super) fn square(self) -> Self {
        Self((self.0 + self.1).square(), self.1.square())
    }

    #[inline(always)]
    pub(super) fn conjugate(self) -> Self {
        Self(self.0 + self.1, self.1)
    }

    /// The product with the conjugate.
    #[inline(always)]
    pub(super) fn norm(self) -> Bases<V> {
        self.0 * self.1 + (self.0 + self.1).square()
    }
}

impl<V: Vector> Add for Quadratics<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<V: Vector> Mul for Quadratics<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let low = self.0 * other.0;
        Self(low + self.1 * other.1, low + (self.0 + self.1) * (other.0 + other.1))
    }
}
