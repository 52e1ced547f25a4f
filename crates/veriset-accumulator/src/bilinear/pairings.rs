//! Checking that a product of pairings is one.

use std::sync::LazyLock;

use blst::{blst_fp2, blst_fp6, blst_fp12};
use blstrs::{G1Affine, G2Affine};
use group::prime::PrimeCurveAffine;

use super::ffi::{self, Fp, Z};

pub(crate) static GENERATOR: LazyLock<Fixed> = LazyLock::new(|| Fixed::new(G2Affine::generator()));

/// A point s·G2 that many checks use.
pub(crate) struct Fixed {
    pub(crate) portable: Prepared,
    #[cfg(target_arch = "x86_64")]
    ifma: Option<super::ifma::Lines>,
}

impl Fixed {
    /// `point` is in G2 and not the identity.
    pub(crate) fn new(point: G2Affine) -> Self {
        Self {
            portable: point.into(),
            #[cfg(target_arch = "x86_64")]
            ifma: super::ifma::Lines::new(&point),
        }
    }

    /// Whether s·a + b is the identity, for points of G1.
    pub(crate) fn cancels(&self, a: G1Affine, b: G1Affine) -> bool {
        #[cfg(target_arch = "x86_64")]
        if let (Some(own), Some(generator)) = (&self.ifma, &GENERATOR.ifma)
            && ![a, b].contains(&G1Affine::identity())
        {
            // The default is one.
            return super::ifma::pairings([(&a, own), (&b, generator)]) == blst::blst_fp12::default();
        }
        pairings_cancel(&[(a, &self.portable), (b, &GENERATOR.portable)])
    }
}

/// The lines of the Miller loop of a point in G2. The identity has none.
pub(crate) struct Prepared(Vec<blst_fp6>);

impl From<G2Affine> for Prepared {
    fn from(point: G2Affine) -> Self {
        Self(if point == G2Affine::identity() { Vec::new() } else { ffi::lines(&point) })
    }
}

pub(crate) fn pairings_cancel(pairs: &[(G1Affine, &Prepared)]) -> bool {
    product(pairs) == blst_fp12::default()
}

/// One Miller loop serves all pairs, which `blst` offers only for points that are not prepared.
fn product(pairs: &[(G1Affine, &Prepared)]) -> blst_fp12 {
    // At the point (x, y), blst's line (a, b, c) is a − 2x·b·w² + 2y·c·w³.
    let twice = |real: Fp| real - real.negate_if(true);
    let scale = |term: blst_fp2, factor: Fp| blst_fp2 { fp: term.fp.map(|part| (Fp(part) * factor).0) };
    let pairs: Vec<_> = pairs
        .iter()
        .filter(|(point, lines)| *point != G1Affine::identity() && !lines.0.is_empty())
        .map(|(point, lines)| (twice(Fp(point.as_ref().x).negate_if(true)), twice(Fp(point.as_ref().y)), &lines.0))
        .collect();
    let (mut f, mut next) = (blst_fp12::default(), 0);
    for bit in (0..63).rev() {
        f = ffi::square(&f);
        for _ in 0..=Z >> bit & 1 {
            for &(x, y, lines) in &pairs {
                let [a, b, c] = lines[next].fp2;
                f = ffi::times_line(&f, &blst_fp6 { fp2: [a, scale(b, x), scale(c, y)] });
            }
            next += 1;
        }
    }
    ffi::conjugate(f).final_exp()
}

#[cfg(test)]
mod tests {
    use blstrs::Scalar;
    use ff::Field;

    use super::*;

    #[test]
    fn a_product_is_that_of_the_single_pairings_of_blst() {
        // Every fifth scalar is zero, so either point of a pair is at times the identity.
        let scalar = |i: u64| Scalar::from(i % 5) * Scalar::from(7).pow_vartime([999 + i]);
        let pair =
            |i: u64| ((G1Affine::generator() * scalar(i)).into(), (G2Affine::generator() * scalar(i + 2)).into());
        for (first, count) in (0..10).flat_map(|first| (0..4).map(move |count| (first, count))) {
            let points: Vec<(G1Affine, G2Affine)> = (first..first + count).map(pair).collect();
            let expected = points
                .iter()
                .filter(|(a, b)| *a != G1Affine::identity() && *b != G2Affine::identity())
                .fold(blst_fp12::default(), |f, (a, b)| f * blst_fp12::miller_loop(b.as_ref(), a.as_ref()).final_exp());
            let prepared: Vec<Prepared> = points.iter().map(|pair| pair.1.into()).collect();
            let pairs: Vec<_> = points.iter().map(|pair| pair.0).zip(&prepared).collect();
            assert!(product(&pairs) == expected, "{count} pairs from {first}");
        }
    }

    #[test]
    fn both_back_ends_decide_by_the_definition() {
        let (fixed, point) = (Fixed::new((G2Affine::generator() * Scalar::from(5)).into()), G1Affine::generator());
        for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 5), (1, 4), (3, 15), (15, 3)] {
            let [first, second] = [Scalar::from(a), -Scalar::from(b)].map(|scalar| G1Affine::from(point * scalar));
            assert_eq!(fixed.cancels(first, second), 5 * a == b);
            assert_eq!(pairings_cancel(&[(first, &fixed.portable), (second, &GENERATOR.portable)]), 5 * a == b);
        }
    }
}
