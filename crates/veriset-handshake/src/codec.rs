//! The handshake's use of IHME, behind one interface for the fields of all suites.

use rayon::prelude::*;
use subtle::Choice;
use veriset_bignum::Int;
use zeroize::Zeroizing;

use crate::error::Result;
use crate::ihme::{self, Encoding, F80, F112, F128, F192, Field, Interpolator};
use crate::suite::Suite;

/// Uniform bytes that are reduced to an index or a tag: at least 128 bits more than any suite's field has.
pub type Seed = [u8; 40];

/// Encodes and decodes at one member's indices. Every list has one entry for each slot.
pub trait Codec: Send + Sync {
    /// Appends the encoding of numbers below Π^ν.
    fn encode_numbers(&self, numbers: &[Int], out: &mut Vec<u8>);

    /// The numbers in a peer's encoding. An encoding with a coefficient out of range gives zeros, which match nothing.
    fn decode_numbers(&self, bytes: &[u8]) -> Vec<Int>;

    /// Appends the encoding of tags.
    fn encode_tags(&self, tags: &[Seed], out: &mut Vec<u8>);

    /// Where a peer's encoding holds the expected tags. With a coefficient out of range, that is nowhere.
    fn match_tags(&self, bytes: &[u8], expected: &[Seed]) -> Vec<Choice>;
}

/// Fails if two indices are equal.
pub fn codec(suite: Suite, indices: &[Seed]) -> Result<Box<dyn Codec>> {
    match suite.level() {
        80 => FieldCodec::<F80>::boxed(suite, indices),
        112 => FieldCodec::<F112>::boxed(suite, indices),
        128 => FieldCodec::<F128>::boxed(suite, indices),
        _ => FieldCodec::<F192>::boxed(suite, indices),
    }
}

/// Π^ν.
pub(crate) fn number_bound(suite: Suite) -> Int {
    match suite.level() {
        80 => ihme::message_count::<F80>(suite.folds()),
        112 => ihme::message_count::<F112>(suite.folds()),
        128 => ihme::message_count::<F128>(suite.folds()),
        _ => ihme::message_count::<F192>(suite.folds()),
    }
}

struct FieldCodec<F: Field> {
    folds: usize,
    indices: Zeroizing<Vec<F>>,
    interpolator: Interpolator<F>,
}

impl<F: Field> FieldCodec<F> {
    fn boxed(suite: Suite, indices: &[Seed]) -> Result<Box<dyn Codec>> {
        let indices = reduced(indices);
        Ok(Box::new(Self { folds: suite.folds(), interpolator: Interpolator::<F>::new(&indices)?, indices }))
    }
}

impl<F: Field> Codec for FieldCodec<F> {
    fn encode_numbers(&self, numbers: &[Int], out: &mut Vec<u8>) {
        let mut messages = Zeroizing::new(vec![F::ZERO; numbers.len() * self.folds]);
        messages.par_chunks_mut(self.folds).zip(numbers).for_each(|(message, number)| {
            let bytes = number.to_be_bytes((F::BYTES - 1) * self.folds + 1).expect("the number is below Π^ν");
            message.copy_from_slice(&ihme::split(&bytes, self.folds).expect("the number is below Π^ν"));
        });
        self.interpolator.encode(&messages, self.folds).expect("one number for each slot").write(out);
    }

    fn decode_numbers(&self, bytes: &[u8]) -> Vec<Int> {
        let encoding = Encoding::from_bytes(bytes, self.folds).unwrap_or_else(|_| Encoding::<F>::zero(1, self.folds));
        self.indices.par_iter().map(|&index| ihme::join_limbs(&encoding.decode(index))).collect()
    }

    fn encode_tags(&self, tags: &[Seed], out: &mut Vec<u8>) {
        self.interpolator.encode(&reduced(tags), 1).expect("one tag for each slot").write(out);
    }

    fn match_tags(&self, bytes: &[u8], expected: &[Seed]) -> Vec<Choice> {
        let Ok(encoding) = Encoding::<F>::from_bytes(bytes, 1) else { return vec![Choice::from(0); expected.len()] };
        let pairs = self.indices.par_iter().zip(expected).with_min_len(16);
        pairs.map(|(&index, tag)| encoding.decode(index)[0].ct_eq(&F::reduce_bytes(tag))).collect()
    }
}

fn reduced<F: Field>(seeds: &[Seed]) -> Zeroizing<Vec<F>> {
    Zeroizing::new(seeds.iter().map(|seed| F::reduce_bytes(seed)).collect())
}
