//! Polynomials over the scalar field, as coefficients from the constant term up, and the Fourier transform.

use std::ops::{Add, Mul, Sub};

use blstrs::Scalar;
use ff::{Field, PrimeField};
use rayon::prelude::*;

use crate::error::Result;
use crate::progress::Progress;

/// The product of x + e over `elements`.
pub(crate) fn of_set(elements: &[Scalar]) -> Vec<Scalar> {
    if elements.len() > 64 {
        let (left, right) = elements.split_at(elements.len() / 2);
        let (left, right) = rayon::join(|| of_set(left), || of_set(right));
        return multiply(left, right);
    }
    let mut product = vec![Scalar::ONE];
    for element in elements {
        product.insert(0, Scalar::ZERO);
        for i in 0..product.len() - 1 {
            product[i] = product[i] + product[i + 1] * element;
        }
    }
    product
}

/// The quotient and the remainder by a monic divisor. The remainder has one coefficient less than the divisor.
pub(crate) fn divide(mut dividend: Vec<Scalar>, divisor: &[Scalar]) -> (Vec<Scalar>, Vec<Scalar>) {
    let degree = divisor.len() - 1;
    dividend.resize(dividend.len().max(degree), Scalar::ZERO);
    for top in (degree..dividend.len()).rev() {
        let factor = dividend[top];
        dividend[top - degree..top].iter_mut().zip(divisor).for_each(|(term, by)| *term -= factor * by);
    }
    (dividend.split_off(degree), dividend)
}

/// The remainder of [`of_set`] by a monic divisor, without the product itself.
pub(crate) fn remainder_of_set(elements: &[Scalar], divisor: &[Scalar]) -> Vec<Scalar> {
    let mut rest = divide(vec![Scalar::ONE], divisor).1;
    for element in elements {
        let (top, mut below) = (rest[rest.len() - 1], Scalar::ZERO);
        for (term, by) in rest.iter_mut().zip(divisor) {
            (*term, below) = (below + *term * element - top * by, *term);
        }
    }
    rest
}

pub(crate) fn evaluate(polynomial: &[Scalar], at: &Scalar) -> Scalar {
    polynomial.iter().rev().fold(Scalar::ZERO, |sum, coefficient| sum * at + coefficient)
}

fn multiply(mut a: Vec<Scalar>, mut b: Vec<Scalar>) -> Vec<Scalar> {
    let length = a.len() + b.len() - 1;
    let domain = Domain::new(length);
    for factor in [&mut a, &mut b] {
        factor.resize(domain.size, Scalar::ZERO);
        domain.forward(factor, &()).expect("nothing can cancel it");
    }
    a.iter_mut().zip(b).for_each(|(a, b)| *a *= b * domain.scale);
    domain.backward(&mut a, &()).expect("nothing can cancel it");
    a.truncate(length);
    a
}

/// Scalars, or points of the curve.
pub(crate) trait Vector:
    Copy + Send + Add<Output = Self> + Sub<Output = Self> + Mul<Scalar, Output = Self>
{
    /// How many butterflies are worth a task of their own.
    const GRAIN: usize;
}

impl Vector for Scalar {
    const GRAIN: usize = 4096;
}

impl Vector for blstrs::G1Projective {
    const GRAIN: usize = 16;
}

/// The roots of unity of an order that is a power of two.
pub(crate) struct Domain {
    pub(crate) size: usize,
    /// 1/size, which [`Domain::backward`] leaves to the caller, as it is cheaper to apply to scalars than to points.
    pub(crate) scale: Scalar,
    roots: Vec<Scalar>,
}

impl Domain {
    pub(crate) fn new(at_least: usize) -> Self {
        let size = at_least.next_power_of_two();
        let root = (size.ilog2()..Scalar::S).fold(Scalar::ROOT_OF_UNITY, |root, _| root.square());
        let roots = std::iter::successors(Some(Scalar::ONE), |power| Some(power * root)).take(size).collect();
        Self { size, scale: Scalar::TWO_INV.pow_vartime([size.ilog2().into()]), roots }
    }

    /// The butterflies of one transform, which is how far it advances its `progress`.
    pub(crate) fn steps(at_least: usize) -> u64 {
        let size = at_least.next_power_of_two() as u64;
        size / 2 * u64::from(size.ilog2())
    }

    /// From coefficients to values, in bit-reversed order.
    pub(crate) fn forward<T: Vector>(&self, items: &mut [T], progress: &dyn Progress) -> Result<()> {
        (0..self.size.ilog2()).rev().try_for_each(|level| {
            self.layer(items, 1 << level, progress, |a: T, b: T, power| match power {
                0 => (a + b, a - b),
                _ => (a + b, (a - b) * self.roots[power]),
            })
        })
    }

    /// Undoes [`Domain::forward`], but for a factor of the size.
    pub(crate) fn backward<T: Vector>(&self, items: &mut [T], progress: &dyn Progress) -> Result<()> {
        (0..self.size.ilog2()).try_for_each(|level| {
            self.layer(items, 1 << level, progress, |a: T, b: T, power| {
                let b = if power == 0 { b } else { b * self.roots[self.size - power] };
                (a + b, a - b)
            })
        })
    }

    fn layer<T: Vector>(
        &self,
        items: &mut [T],
        half: usize,
        progress: &dyn Progress,
        butterfly: impl Fn(T, T, usize) -> (T, T) + Sync,
    ) -> Result<()> {
        let stride = self.size / 2 / half;
        items.par_chunks_mut(2 * half).with_min_len(T::GRAIN.div_ceil(half)).try_for_each(|group| {
            let (low, high) = group.split_at_mut(half);
            let run = |(task, (low, high)): (usize, (&mut [T], &mut [T]))| {
                for (i, (a, b)) in (task * T::GRAIN..).zip(low.iter_mut().zip(high)) {
                    (*a, *b) = butterfly(*a, *b, i * stride);
                }
                progress.tick(low.len())
            };
            match half <= T::GRAIN {
                true => run((0, (low, high))),
                false => low.par_chunks_mut(T::GRAIN).zip(high.par_chunks_mut(T::GRAIN)).enumerate().try_for_each(run),
            }
        })
    }
}
