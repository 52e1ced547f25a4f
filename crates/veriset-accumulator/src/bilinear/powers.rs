//! Evaluating polynomials at the unknown s, from the points P, sP, s²P and so on.

use blstrs::{G1Affine, G1Projective, Scalar};
use ff::Field;
use group::Group;
use rayon::prelude::*;

use super::ffi;
use super::polynomial::{self, Domain};
use crate::error::Result;
use crate::progress::Progress;

/// At this size and below, one sum for each witness is faster than splitting further.
const LEAF: usize = 32;

/// polynomial(s)·P. Advances `progress` by one for each coefficient.
pub(crate) fn commit(powers: &[G1Affine], polynomial: &[Scalar], progress: &dyn Progress) -> Result<G1Projective> {
    let size = polynomial.len().div_ceil(rayon::current_num_threads()).clamp(256, 1 << 16);
    let parts = powers[..polynomial.len()].par_chunks(size).zip(polynomial.par_chunks(size));
    parts
        .map(|(points, scalars)| progress.tick(points.len()).map(|()| ffi::multiply_and_sum(points, scalars, 255)))
        .sum()
}

/// The first `count` powers of the point polynomial(s)·P.
pub(crate) fn shifts(
    powers: &[G1Affine],
    polynomial: &[Scalar],
    count: usize,
    progress: &dyn Progress,
) -> Result<Vec<G1Affine>> {
    let powers = &powers[..polynomial.len() + count - 1];
    let transforms = 2 * Domain::steps(powers.len()) + powers.len().next_power_of_two() as u64;
    // A term of a long sum costs about a sixth of a multiplication on its own.
    if (count * polynomial.len()) as u64 <= 6 * transforms {
        progress.begin("accumulating", Some((count * polynomial.len()) as u64));
        let points = (0..count).into_par_iter().map(|i| commit(&powers[i..], polynomial, progress));
        return Ok(ffi::to_affine(&points.collect::<Result<Vec<_>>>()?));
    }
    progress.begin("accumulating", Some(transforms));
    let spectrum = Spectrum::new(powers.iter().map(Into::into).collect(), progress)?;
    Ok(ffi::to_affine(&spectrum.shifts(polynomial, count, progress)?))
}

/// For each element, P times the product of s + e over all the others, in n·log²(n) multiplications.
pub(crate) fn witnesses(powers: &[G1Affine], elements: &[Scalar], progress: &dyn Progress) -> Result<Vec<G1Affine>> {
    progress.begin("proving", Some(steps_of_split(elements.len())));
    Ok(ffi::to_affine(&split(powers[..elements.len()].iter().map(Into::into).collect(), elements, progress)?))
}

/// `powers` are those of the value of the set outside `elements`. Each half takes in the other's, and so on down.
fn split(powers: Vec<G1Projective>, elements: &[Scalar], progress: &dyn Progress) -> Result<Vec<G1Projective>> {
    if elements.len() <= LEAF {
        let (powers, all) = (ffi::to_affine(&powers), polynomial::of_set(elements));
        let witness = |element: &Scalar| {
            let others = polynomial::divide(all.clone(), &[*element, Scalar::ONE]).0;
            progress.tick(LEAF / 2).map(|()| ffi::multiply_and_sum(&powers, &others, 255))
        };
        return elements.par_iter().map(witness).collect();
    }
    let (left, right) = elements.split_at(elements.len().next_power_of_two() / 2);
    let spectrum = Spectrum::new(powers, progress)?;
    let half = |own: &[Scalar], other: &[Scalar]| {
        split(spectrum.shifts(&polynomial::of_set(other), own.len(), progress)?, own, progress)
    };
    let (left, right) = rayon::join(|| half(left, right), || half(right, left));
    Ok([left?, right?].concat())
}

fn steps_of_split(len: usize) -> u64 {
    if len <= LEAF {
        return (len * LEAF / 2) as u64;
    }
    let size = len.next_power_of_two();
    3 * Domain::steps(len) + 2 * size as u64 + steps_of_split(size / 2) + steps_of_split(len - size / 2)
}

/// The Fourier transform of a list of powers.
struct Spectrum {
    domain: Domain,
    points: Vec<G1Projective>,
}

impl Spectrum {
    fn new(mut points: Vec<G1Projective>, progress: &dyn Progress) -> Result<Self> {
        let domain = Domain::new(points.len());
        points.resize(domain.size, G1Projective::identity());
        domain.forward(&mut points, progress)?;
        Ok(Self { domain, points })
    }

    /// Result i is the sum of coefficient j times power i + j: a convolution with the coefficients at negated places.
    fn shifts(&self, polynomial: &[Scalar], count: usize, progress: &dyn Progress) -> Result<Vec<G1Projective>> {
        let Domain { size, scale, .. } = self.domain;
        let mut mirrored = vec![Scalar::ZERO; size];
        polynomial.iter().enumerate().for_each(|(j, coefficient)| mirrored[(size - j) % size] = coefficient * scale);
        self.domain.forward(&mut mirrored, &())?;
        let products = self.points.par_iter().zip(mirrored).map(|(point, by)| progress.tick(1).map(|()| point * by));
        let mut points = products.collect::<Result<Vec<_>>>()?;
        self.domain.backward(&mut points, progress)?;
        points.truncate(count);
        Ok(points)
    }
}
