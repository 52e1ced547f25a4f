//! Interpolation and evaluation in the monomial basis. Coefficients go from the constant one up.

use zeroize::Zeroizing;

use super::field::Field;
use crate::error::{Error, Result};

/// The polynomial of lowest degree that has `values` at `indices`, with one division for every pair of points.
///
/// Fails if the lengths differ or two indices are equal.
pub fn interpolate<F: Field>(indices: &[F], values: &[F]) -> Result<Vec<F>> {
    let mut c = start(indices, values)?;
    for k in 1..c.len() {
        for j in (k..c.len()).rev() {
            let distance = indices[j] - indices[j - k];
            if distance == F::ZERO {
                return Err(Error::DuplicateIndex);
            }
            c[j] = (c[j] - c[j - 1]) * distance.invert();
        }
    }
    Ok(from_newton_form(indices, c))
}

/// The same as [`interpolate`], but computing with fractions, so that one inversion does.
pub fn interpolate_deferred<F: Field>(indices: &[F], values: &[F]) -> Result<Vec<F>> {
    let mut c = start(indices, values)?;
    let mut d = Zeroizing::new(vec![F::ONE; c.len()]);
    for j in (1..c.len()).rev() {
        c[j] = c[j] - c[j - 1];
        d[j] = indices[j] - indices[j - 1];
    }
    for k in 2..c.len() {
        for j in (k..c.len()).rev() {
            c[j] = c[j] * d[j - 1] - c[j - 1] * d[j];
            d[j] = d[j] * d[j - 1] * (indices[j] - indices[j - k]);
        }
    }
    reduce_fractions(&mut c, &d)?;
    Ok(from_newton_form(indices, c))
}

/// The value of a polynomial at `index`, by Horner's scheme.
pub fn evaluate<F: Field>(coefficients: &[F], index: F) -> F {
    coefficients.iter().rev().fold(F::ZERO, |value, &coefficient| coefficient + index * value)
}

/// Divides each numerator by its denominator, with one inversion in all.
///
/// Fails, and changes nothing, if the lengths differ or a denominator is zero.
pub fn reduce_fractions<F: Field>(numerators: &mut [F], denominators: &[F]) -> Result<()> {
    if numerators.len() != denominators.len() {
        return Err(Error::InvalidEncoding);
    }
    if denominators.contains(&F::ZERO) {
        return Err(Error::DuplicateIndex);
    }
    let scale = |product: F, (numerator, &denominator): (&mut F, &F)| {
        *numerator = *numerator * product;
        product * denominator
    };
    let product = numerators.iter_mut().zip(denominators).fold(F::ONE, scale);
    numerators.iter_mut().zip(denominators).rev().fold(product.invert(), scale);
    Ok(())
}

/// The inverse of the Vandermonde matrix of `indices`, row after row. Column i is the i-th Lagrange polynomial.
pub(super) fn inverse_vandermonde<F: Field>(indices: &[F]) -> Result<Zeroizing<Vec<F>>> {
    let n = indices.len();
    // a(x) = Π (x − xᵢ), from the leading coefficient down.
    let mut a = Zeroizing::new(vec![F::ZERO; n + 1]);
    a[0] = F::ONE;
    for (i, &x) in indices.iter().enumerate() {
        for m in (1..=i + 1).rev() {
            a[m] = a[m] - x * a[m - 1];
        }
    }
    // Dividing a(x) by each x − xᵢ gives the columns, unscaled; their values at xᵢ are the scales. All columns advance
    // together, so that no multiplication waits for the one before.
    let mut matrix = Zeroizing::new(vec![F::ZERO; n * n]);
    let [mut b, mut scales, mut weights] = [F::ZERO, F::ZERO, F::ONE].map(|fill| Zeroizing::new(vec![fill; n]));
    for (row, &a) in matrix.chunks_mut(n.max(1)).rev().zip(a.iter()) {
        for (i, &x) in indices.iter().enumerate() {
            b[i] = a + x * b[i];
            scales[i] = b[i] + x * scales[i];
        }
        row.copy_from_slice(&b);
    }
    reduce_fractions(&mut weights, &scales)?;
    for row in matrix.chunks_mut(n.max(1)) {
        row.iter_mut().zip(weights.iter()).for_each(|(entry, &weight)| *entry = *entry * weight);
    }
    Ok(matrix)
}

fn start<F: Field>(indices: &[F], values: &[F]) -> Result<Zeroizing<Vec<F>>> {
    (indices.len() == values.len()).then(|| Zeroizing::new(values.to_vec())).ok_or(Error::InvalidEncoding)
}

/// Multiplies out the divided differences.
fn from_newton_form<F: Field>(indices: &[F], mut c: Zeroizing<Vec<F>>) -> Vec<F> {
    for k in (0..c.len()).rev() {
        for j in k + 1..c.len() {
            c[j - 1] = c[j - 1] - indices[k] * c[j];
        }
    }
    std::mem::take(&mut c)
}
