//! What a curve provides.

use std::sync::OnceLock;

use super::context::Context;
use super::element::ElementHash;
use crate::backend::{Multiplier, Vector};
use crate::field::Field;

/// A point apart from its back end.
pub(super) type Sum<C> = [<C as Curve>::Words; 3];
pub(super) type Hash<C> = <<C as Curve>::Hash as ElementHash>::Output;

pub(crate) trait Curve: Copy + Send + Sync + 'static {
    const NAME: &str;
    const A: Self::Words;
    const B: Self::Words;

    type Words: Copy + Send + Sync;
    type Field<M: Multiplier>: Field<Words = Self::Words>;
    type Hash: ElementHash;

    /// Where [`Constants::of`] keeps its result.
    fn constants() -> &'static OnceLock<[Self::Words; 3]>;

    /// A batch that works on several elements in each instruction, if the curve has one.
    fn wide_batch<V: Vector>(_: Context) -> Option<Box<dyn Batch<Self>>> {
        None
    }
}

/// What follows from `b`, and from the encoding's parameter `t = z` with `d = t^2 + t + 1`.
pub(super) struct Constants<F> {
    pub(super) root_b: F,
    pub(super) inverse_d: F,
    /// `sqrt(b) / (t^2 + t)`.
    pub(super) scale: F,
}

impl<F: Field> Constants<F> {
    #[inline]
    pub(super) fn of<C: Curve<Words = F::Words>>() -> Self {
        let [root_b, inverse_d, scale] = *C::constants().get_or_init(|| {
            let root_b = (1..F::DEGREE).fold(F::from_words(C::B), |power, _| power.square());
            let product = (F::ONE.times_z() + F::ONE).times_z();
            [root_b, (product + F::ONE).invert(), root_b * product.invert()].map(F::words)
        });
        Self { root_b: F::from_words(root_b), inverse_d: F::from_words(inverse_d), scale: F::from_words(scale) }
    }
}

/// A sum in the making, whose elements share inversions.
pub(crate) trait Batch<C: Curve> {
    /// Takes memory in proportion to `hashes`.
    fn add(&mut self, hashes: &[Hash<C>]);
    fn finish(&mut self) -> Sum<C>;
}
