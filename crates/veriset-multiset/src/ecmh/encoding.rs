//! The Shallue-van de Woestijne encoding, from a field element `w` to a point.
//!
//! With `c = w^2 + w + a` and `g = c / (z^2 + z + 1)`, at least one of `zg`, `(z + 1)g` and `(z^2 + z)g` is the `x` of
//! a point, and the first is taken. All three are worked out, and masks choose.

use super::blinding::Blinding;
use super::curve::{Constants, Curve};
use super::point::Point;
use crate::backend::Multiplier;
use crate::field::Field;

/// The encoding of one `w`, stopped at its one inversion so that a batch can share it.
pub(super) struct Encoding<C: Curve, M: Multiplier> {
    /// `g`, or 1 if that is 0.
    g: C::Field<M>,
    /// 1 if `c = 0`, which gives the point of order 2.
    exceptional: u64,
    /// The low bit of `w`. It tells `w` from `w + 1`, which give opposite points.
    sign: u64,
}

impl<C: Curve, M: Multiplier> Encoding<C, M> {
    #[inline(always)]
    pub(super) fn start(hash: &[u8]) -> Self {
        let w = C::Field::<M>::read(hash);
        let c = w.square() + w + Field::from_words(C::A);
        let exceptional = u64::from(c.is_zero());
        Self { g: (c * Constants::of::<C>().inverse_d).plus_bit(exceptional), exceptional, sign: w.low_bit() }
    }

    /// What `finish` needs the inverse of. It is not zero.
    pub(super) fn denominator(&self) -> C::Field<M> {
        self.g
    }

    #[inline(always)]
    pub(super) fn finish(&self, inverse: C::Field<M>, blinding: Blinding) -> Point<C, M> {
        let (a, g, e) = (Field::from_words(C::A), self.g, inverse * Constants::of::<C>().scale);
        let (zg, ze) = (g.times_z(), e.times_z());
        // Each candidate is x and v = sqrt(b) / x. It is on the curve if v^2 + x + a, like v + x + a, has trace 0.
        let (mut x, mut v) = ((zg + g).times_z(), e);
        for (earlier_x, earlier_v) in [(zg + g, ze), (zg, ze + e)] {
            let unfit = (earlier_v + earlier_x + a).trace();
            (x, v) = (Field::select(unfit, x, earlier_x), Field::select(unfit, v, earlier_v));
        }
        // Adding v turns a root for v + x + a into one for v^2 + x + a.
        let lambda = blinding.solve(v + x + a) + v.plus_bit(v.root_bit() ^ self.sign) + x;
        Point::from_lambda(Field::select(self.exceptional, Field::ZERO, x), lambda)
    }
}
