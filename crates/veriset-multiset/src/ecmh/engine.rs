//! The operations on a sum of points, compiled for each curve and back end and chosen at run time.

use std::marker::PhantomData;

use super::blinding::Blinding;
use super::context::{Context, wipe};
use super::curve::{Batch, Curve, Hash, Sum};
use super::encoding::Encoding;
use super::point::Point;
use crate::backend::{Backend, Multiplier, Portable, Vector, Visitor};
use crate::error::Error;
use crate::field::{Field, invert_all};

/// Fewer elements than this do not repay a wide batch.
const FEWEST_FOR_WIDE: usize = 6;

pub(super) trait Engine<C: Curve> {
    /// `sum + multiplicity * point`.
    fn add(&self, sum: &mut Sum<C>, point: &Sum<C>, multiplicity: i64);
    /// The point of one element.
    fn encode(&self, hash: &Hash<C>, blinding: Blinding) -> Sum<C>;
    fn batch(&self, context: Context) -> Box<dyn Batch<C>>;
    fn compress(&self, sum: &Sum<C>, blinding: Blinding, bytes: &mut [u8]);
    fn decompress(&self, bytes: &[u8]) -> Result<Sum<C>, Error>;
}

pub(super) fn engine<C: Curve>(backend: Backend) -> &'static dyn Engine<C> {
    struct Choice<C>(PhantomData<C>);

    impl<C: Curve> Visitor for Choice<C> {
        type Output = &'static dyn Engine<C>;

        fn portable(self) -> Self::Output {
            &Scalar::<Portable>(PhantomData)
        }

        fn vector<V: Vector>(self) -> Self::Output {
            &Scalar::<V::Multiplier>(PhantomData)
        }
    }

    backend.visit(Choice(PhantomData))
}

/// The fastest batch for elements that come about `count` at a time.
pub(super) fn batch<C: Curve>(context: Context, count: usize) -> Box<dyn Batch<C>> {
    struct Choice<C>(Context, PhantomData<C>);

    impl<C: Curve> Visitor for Choice<C> {
        type Output = Option<Box<dyn Batch<C>>>;

        fn portable(self) -> Self::Output {
            None
        }

        fn vector<V: Vector>(self) -> Self::Output {
            C::wide_batch::<V>(self.0)
        }
    }

    let wide = if count >= FEWEST_FOR_WIDE { context.backend.visit(Choice(context, PhantomData)) } else { None };
    wide.unwrap_or_else(|| engine(context.backend).batch(context))
}

struct Scalar<M>(PhantomData<M>);

impl<C: Curve, M: Multiplier> Engine<C> for Scalar<M> {
    fn add(&self, sum: &mut Sum<C>, point: &Sum<C>, multiplicity: i64) {
        *sum = Point::<C, M>::from_words(*sum).add(Point::from_words(*point).times(multiplicity)).words();
    }

    fn encode(&self, hash: &Hash<C>, blinding: Blinding) -> Sum<C> {
        M::enable(
            #[inline(always)]
            || {
                let encoding = Encoding::<C, M>::start(hash.as_ref());
                encoding.finish(blinding.invert(encoding.denominator()), blinding).words()
            },
        )
    }

    fn batch(&self, context: Context) -> Box<dyn Batch<C>> {
        Box::new(ScalarBatch::<C, M> { sum: Point::IDENTITY, blinding: context.blinding })
    }

    fn compress(&self, sum: &Sum<C>, blinding: Blinding, bytes: &mut [u8]) {
        Point::<C, M>::from_words(*sum).compress(blinding, bytes);
    }

    fn decompress(&self, bytes: &[u8]) -> Result<Sum<C>, Error> {
        Point::<C, M>::decompress(bytes).map(Point::words)
    }
}

struct ScalarBatch<C: Curve, M: Multiplier> {
    sum: Point<C, M>,
    blinding: Blinding,
}

impl<C: Curve, M: Multiplier> Batch<C> for ScalarBatch<C, M> {
    fn add(&mut self, hashes: &[Hash<C>]) {
        let mut encodings: Vec<_> = hashes.iter().map(|hash| Encoding::<C, M>::start(hash.as_ref())).collect();
        let mut inverses: Vec<_> = encodings.iter().map(Encoding::denominator).collect();
        let mut products = vec![Field::ZERO; hashes.len()];
        invert_all(&mut inverses, &mut products, |product| self.blinding.invert(product));
        for (encoding, &inverse) in encodings.iter().zip(&inverses) {
            self.sum = self.sum.add(encoding.finish(inverse, self.blinding));
        }
        if self.blinding == Blinding::On {
            wipe(&mut encodings);
            wipe(&mut inverses);
            wipe(&mut products);
        }
    }

    fn finish(&mut self) -> Sum<C> {
        self.sum.words()
    }
}
