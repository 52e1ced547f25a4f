//! The group law, in lambda coordinates, and the bytes of a point.

use super::blinding::Blinding;
use super::curve::{Constants, Curve};
use crate::backend::Multiplier;
use crate::error::Error;
use crate::field::Field;

/// The point with `x = self.x / self.z` and `x + y / x = self.lambda / self.z`.
///
/// The identity has `z = 0`. The point of order 2, the only one with `x = 0`, has any `lambda`.
#[derive(Clone, Copy)]
pub(super) struct Point<C: Curve, M: Multiplier> {
    x: C::Field<M>,
    lambda: C::Field<M>,
    z: C::Field<M>,
}

impl<C: Curve, M: Multiplier> Point<C, M> {
    pub(super) const IDENTITY: Self = Self { x: Field::ONE, lambda: Field::ONE, z: Field::ZERO };
    const ORDER_TWO: Self = Self { x: Field::ZERO, lambda: Field::ZERO, z: Field::ONE };

    pub(super) fn from_words([x, lambda, z]: [C::Words; 3]) -> Self {
        Self { x: Field::from_words(x), lambda: Field::from_words(lambda), z: Field::from_words(z) }
    }

    pub(super) fn words(self) -> [C::Words; 3] {
        [self.x.words(), self.lambda.words(), self.z.words()]
    }

    pub(super) fn from_lambda(x: C::Field<M>, lambda: C::Field<M>) -> Self {
        Self { x, lambda, z: Field::ONE }
    }

    #[inline(always)]
    pub(super) fn from_xy(x: C::Field<M>, y: C::Field<M>) -> Self {
        let square = x.square();
        if x.is_zero() { Self::ORDER_TWO } else { Self { x: square, lambda: square + y, z: x } }
    }

    pub(super) fn negate(self) -> Self {
        Self { lambda: self.lambda + self.z, ..self }
    }

    /// Branches on whether the points are equal, opposite, or of order 1 or 2.
    pub(super) fn add(self, other: Self) -> Self {
        M::enable(
            #[inline(always)]
            || self.add_inline(other),
        )
    }

    #[inline(always)]
    fn add_inline(self, other: Self) -> Self {
        if self.z.is_zero() {
            return other;
        } else if other.z.is_zero() {
            return self;
        } else if self.x.is_zero() {
            return other.add_order_two();
        } else if other.x.is_zero() {
            return self.add_order_two();
        }
        // Points fresh from the encoding have z = 1, which saves three products.
        let affine = (other.z + Field::ONE).is_zero();
        let (u, lambda) = if affine { (self.x, self.lambda) } else { (self.x * other.z, self.lambda * other.z) };
        let v = other.x * self.z;
        let (a, b) = (lambda + other.lambda * self.z, (u + v).square());
        match (a.is_zero(), b.is_zero()) {
            (true, true) => self.double(),
            (true, false) => Self::ORDER_TWO,
            (false, true) => Self::IDENTITY,
            (false, false) => {
                let (au, c) = (a * u, a * (b * self.z));
                let z = if affine { c } else { c * other.z };
                Self { x: au * (a * v), lambda: (au + b).square() + c * (other.lambda + other.z), z }
            }
        }
    }

    /// `self` must not be the identity.
    #[cold]
    fn add_order_two(self) -> Self {
        let Self { x, lambda, z } = self;
        Self { x: Constants::<C::Field<M>>::of::<C>().root_b * z.square(), lambda: x * (lambda + z), z: x * z }
    }

    fn double(self) -> Self {
        if self.z.is_zero() || self.x.is_zero() {
            return Self::IDENTITY;
        }
        let (lambda_z, z_squared) = (self.lambda * self.z, self.z.square());
        let d = self.lambda.square() + lambda_z + z_squared * Field::from_words(C::A);
        if d.is_zero() {
            return Self::ORDER_TWO;
        }
        let (x, z) = (d.square(), d * z_squared);
        Self { x, lambda: (self.x * self.z).square() + x + d * lambda_z + z, z }
    }

    /// Branches on `factor`.
    pub(super) fn times(self, factor: i64) -> Self {
        let (point, count) = (if factor < 0 { self.negate() } else { self }, factor.unsigned_abs());
        let Some(top) = count.checked_ilog2() else { return Self::IDENTITY };
        (0..top)
            .rev()
            .fold(point, |sum, bit| if count >> bit & 1 == 1 { sum.double().add(point) } else { sum.double() })
    }

    /// Fills the field's `BYTES` with `x`, and puts the low bit of `x + y / x` in the last bit. The identity is all
    /// zeros, and the point of order 2 is the last bit alone.
    pub(super) fn compress(self, blinding: Blinding, bytes: &mut [u8]) {
        let inverse = blinding.invert(self.z);
        let flag = if self.x.is_zero() { u64::from(!self.z.is_zero()) } else { (self.lambda * inverse).low_bit() };
        (self.x * inverse).write(bytes);
        bytes[C::Field::<M>::BYTES - 1] |= (flag as u8) << 7;
    }

    /// Accepts exactly what `compress` writes.
    pub(super) fn decompress(bytes: &[u8]) -> Result<Self, Error> {
        let length = C::Field::<M>::BYTES;
        if bytes.len() != length {
            return Err(Error::Length { algorithm: C::NAME, expected: length, found: bytes.len() });
        }
        let (x, flag) = (C::Field::<M>::read(bytes), bytes[length - 1] >> 7);
        let mut canonical = vec![0; length];
        x.write(&mut canonical);
        canonical[length - 1] |= flag << 7;
        if canonical != bytes {
            return Err(Error::Invalid { algorithm: C::NAME, cause: "a spare bit is set" });
        } else if x.is_zero() {
            return Ok(if flag == 0 { Self::IDENTITY } else { Self::ORDER_TWO });
        }
        let side = (x + Constants::<C::Field<M>>::of::<C>().root_b * x.invert()).square() + Field::from_words(C::A);
        if side.trace() == 1 {
            return Err(Error::Invalid { algorithm: C::NAME, cause: "it is not a point of the curve" });
        }
        let lambda = side.solve();
        Ok(Self::from_lambda(x, lambda.plus_bit(lambda.low_bit() ^ u64::from(flag))))
    }
}
