//! The interleaved encoding: long messages as several polynomials over one small field.

use std::fmt;

use rayon::prelude::*;
use veriset_bignum::Int;
use zeroize::Zeroizing;

use super::field::{Field, be_word};
use super::interpolation::{interpolate_deferred, inverse_vandermonde};
use crate::error::{Error, Result};

/// Below this many multiplications, work is not worth handing to another thread.
const GRAIN: usize = 1 << 12;

/// Messages of ν field elements each, as ν polynomials: the k-th takes the k-th element of each message at its index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding<F> {
    folds: usize,
    /// One polynomial after another.
    coefficients: Vec<F>,
}

/// The inverse Vandermonde matrix of fixed indices, which makes each later interpolation a matrix product.
///
/// It reveals the indices, so it cannot be saved or printed, and it is wiped on drop.
pub struct Interpolator<F: Field> {
    points: usize,
    matrix: Zeroizing<Vec<F>>,
}

impl<F: Field> Encoding<F> {
    /// Encodes `messages`, given one after another with `folds` elements each, without precomputation.
    ///
    /// Fails if `folds` is zero, if there is not one message for each index, or if two indices are equal.
    pub fn new(indices: &[F], messages: &[F], folds: usize) -> Result<Self> {
        let (values, mut coefficients) = (by_fold(messages, indices.len(), folds)?, Vec::new());
        for values in values.chunks(indices.len().max(1)) {
            coefficients.extend(interpolate_deferred(indices, values)?);
        }
        Ok(Self { folds, coefficients })
    }

    /// The message at `index`. The time may depend on the encoding, but not on the index.
    pub fn decode(&self, index: F) -> Zeroizing<Vec<F>> {
        // All folds share the powers of the index, and then need one reduction each where Horner's scheme needs many.
        let mut powers = Zeroizing::new(vec![F::ONE; self.points()]);
        for k in 1..powers.len() {
            powers[k] = if k == 1 { index } else { powers[k / 2] * powers[k - k / 2] };
        }
        Zeroizing::new((0..self.folds).map(|fold| F::dot_with_public(self.polynomial(fold), &powers)).collect())
    }

    /// How many messages this holds.
    pub fn points(&self) -> usize {
        self.coefficients.len() / self.folds
    }

    /// The coefficients of one fold, from the constant one up. Panics if there is no such fold.
    pub fn polynomial(&self, fold: usize) -> &[F] {
        assert!(fold < self.folds, "no such fold");
        &self.coefficients[fold * self.points()..][..self.points()]
    }

    /// Appends every coefficient, one polynomial after another. The caller's format gives the field and the folds.
    pub fn write(&self, out: &mut Vec<u8>) {
        out.reserve(self.coefficients.len() * F::BYTES);
        self.coefficients.iter().for_each(|coefficient| coefficient.write(out));
    }

    /// Reads what [`Self::write`] wrote. Fails on a wrong length, or a coefficient that is not below the field's order.
    pub fn from_bytes(bytes: &[u8], folds: usize) -> Result<Self> {
        if folds == 0 || !bytes.len().is_multiple_of(folds.saturating_mul(F::BYTES)) {
            return Err(Error::InvalidEncoding);
        }
        let mut coefficients = Vec::with_capacity(bytes.len() / F::BYTES);
        for bytes in bytes.chunks_exact(F::BYTES) {
            coefficients.push(F::from_bytes(bytes).ok_or(Error::InvalidEncoding)?);
        }
        Ok(Self { folds, coefficients })
    }

    /// The encoding that gives zero at every index.
    pub(crate) fn zero(points: usize, folds: usize) -> Self {
        Self { folds, coefficients: vec![F::ZERO; points * folds] }
    }
}

impl<F: Field> Interpolator<F> {
    /// Takes time and memory in the square of the number of indices. Fails if two of them are equal.
    pub fn new(indices: &[F]) -> Result<Self> {
        Ok(Self { points: indices.len(), matrix: inverse_vandermonde(indices)? })
    }

    /// The same as [`super::interpolate`] at these indices.
    pub fn interpolate(&self, values: &[F]) -> Result<Vec<F>> {
        Ok(self.encode(values, 1)?.coefficients)
    }

    /// The same as [`Encoding::new`] at these indices, on all cores.
    pub fn encode(&self, messages: &[F], folds: usize) -> Result<Encoding<F>> {
        let (values, n) = (by_fold(messages, self.points, folds)?, self.points);
        let mut rows = vec![F::ZERO; messages.len()];
        let work = rows.par_chunks_mut(folds).zip(self.matrix.par_chunks(n.max(1)));
        work.with_min_len(GRAIN / messages.len().max(1)).for_each(|(row, weights)| {
            row.iter_mut()
                .zip(values.chunks(n))
                .for_each(|(coefficient, values)| *coefficient = F::dot(weights, values));
        });
        Ok(Encoding { folds, coefficients: transposed(&rows, folds) })
    }
}

impl<F: Field> fmt::Debug for Interpolator<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interpolator").field("points", &self.points).finish_non_exhaustive()
    }
}

/// A big-endian number as a message: its `folds` digits in base Π, the lowest first. Fails unless it is below Π^`folds`.
///
/// Cutting bytes into pieces instead would leave the top of the field unused, which would show at the real indices.
pub fn split<F: Field>(number: &[u8], folds: usize) -> Result<Zeroizing<Vec<F>>> {
    let (mut digits, mut overflow) = (Zeroizing::new(vec![F::ZERO; folds]), 0);
    for (done, chunk) in number.rchunks(7).rev().enumerate() {
        let mut carry = be_word(chunk);
        // The digits further up are still zero.
        for digit in digits.iter_mut().take((7 * (done + 1)).div_ceil(F::BYTES - 1)) {
            (*digit, carry) = digit.shift_in(carry);
        }
        overflow |= carry;
    }
    (overflow == 0).then_some(digits).ok_or(Error::InvalidEncoding)
}

/// The number that has these digits in base Π, as (`F::BYTES` − 1)·ν + 1 big-endian bytes. Undoes [`split`].
pub fn join<F: Field>(digits: &[F]) -> Zeroizing<Vec<u8>> {
    join_limbs(digits).to_be_bytes((F::BYTES - 1) * digits.len() + 1).expect("Π^ν is below 2^(κ·ν + 1)")
}

pub(crate) fn join_limbs<F: Field>(digits: &[F]) -> Int {
    let (order, level) = (F::order(), 8 * (F::BYTES - 1));
    let (low, top) = (order[0], order.len() - 1);
    // Π^ν is below 2^(κ·ν + 1). The number grows downwards through the buffer, since Π = 2^κ + c is nearly a shift.
    let width = |digits: usize| level * digits / 64 + 1;
    let mut buffer = Zeroizing::new(vec![0u64; width(digits.len()) + top]);
    let mut start = top * digits.len();
    for (done, digit) in digits.iter().rev().enumerate() {
        start -= top;
        let number = &mut buffer[start..][..width(done + 1) + top];
        let (mut small_carry, mut shift_carry) = (0, 0);
        for i in 0..width(done + 1) {
            let limb;
            let added = digit.limbs().get(i).copied().unwrap_or(0);
            (limb, small_carry) = number[i + top].carrying_mul_add(low, added, small_carry);
            (number[i], shift_carry) = number[i].carrying_mul_add(order[top], limb, shift_carry);
        }
        number[width(done + 1)..].fill(0);
    }
    Int::from_limbs(buffer[..width(digits.len())].to_vec())
}

/// Π^`folds`: how many messages there are.
pub(crate) fn message_count<F: Field>(folds: usize) -> Int {
    join_limbs(&vec![-F::ONE; folds]).add(&Int::from(1)).trimmed()
}

/// The first elements of all messages, then the second ones, and so on.
fn by_fold<F: Field>(messages: &[F], points: usize, folds: usize) -> Result<Zeroizing<Vec<F>>> {
    let fits = folds != 0 && points.checked_mul(folds) == Some(messages.len());
    fits.then(|| Zeroizing::new(transposed(messages, folds))).ok_or(Error::InvalidEncoding)
}

fn transposed<F: Field>(rows: &[F], columns: usize) -> Vec<F> {
    let mut out = Vec::with_capacity(rows.len());
    for column in 0..columns.min(rows.len()) {
        out.extend(rows[column..].iter().step_by(columns));
    }
    out
}
