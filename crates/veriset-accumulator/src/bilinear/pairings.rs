//! Checking that a product of pairings is one.

use std::sync::LazyLock;

use blstrs::{Bls12, G1Affine, G2Affine, G2Prepared};
use group::Group;
use group::prime::PrimeCurveAffine;
use pairing::{MillerLoopResult, MultiMillerLoop};

pub(super) static GENERATOR: LazyLock<Fixed> = LazyLock::new(|| Fixed::new(G2Affine::generator()));

/// A point s·G2 that many checks use.
pub(super) struct Fixed {
    pub(super) portable: G2Prepared,
    #[cfg(target_arch = "x86_64")]
    ifma: Option<super::ifma::Lines>,
}

impl Fixed {
    /// `point` is in G2 and not the identity.
    pub(super) fn new(point: G2Affine) -> Self {
        Self {
            portable: point.into(),
            #[cfg(target_arch = "x86_64")]
            ifma: super::ifma::Lines::new(&point),
        }
    }

    /// Whether s·a + b is the identity, for points of G1.
    pub(super) fn cancels(&self, a: G1Affine, b: G1Affine) -> bool {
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

pub(super) fn pairings_cancel(pairs: &[(G1Affine, &G2Prepared)]) -> bool {
    let pairs: Vec<_> = pairs.iter().map(|(a, b)| (a, *b)).collect();
    Bls12::multi_miller_loop(&pairs).final_exponentiation().is_identity().into()
}

#[cfg(test)]
mod tests {
    use blstrs::Scalar;

    use super::*;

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
