//! The secret of a set-up, and the short cuts that it allows.

use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective, Scalar};
use ff::Field;
use group::prime::PrimeCurveAffine;
use zeroize::Zeroizing;

use super::fixed_base::Hidden;
use crate::error::{Error, Result};

/// The number s, with s·G2 to recognise its accumulators by.
pub(crate) struct Trapdoor {
    s: Box<Zeroizing<Hidden>>,
    pub(crate) public: [u8; 96],
}

impl Trapdoor {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let s = Box::new(Zeroizing::new(Hidden(Option::from(Scalar::from_bytes_be(bytes.try_into().ok()?))?)));
        Some(Self { public: (G2Projective::from(G2Affine::generator()) * s.0).to_compressed(), s })
    }

    pub(crate) fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(Zeroizing::new(self.s.0.to_bytes_be()).to_vec())
    }

    /// 1, s, s² and so on.
    pub(crate) fn powers(&self, count: usize) -> Zeroizing<Vec<Hidden>> {
        let mut powers = Zeroizing::new(vec![Hidden(Scalar::ONE); count]);
        (1..count).for_each(|i| powers[i].0 = powers[i - 1].0 * self.s.0);
        powers
    }

    /// `point` times the product of s + e over `elements`.
    pub(crate) fn add(&self, point: G1Projective, elements: &[Scalar]) -> G1Projective {
        point * self.product(elements).0
    }

    /// Undoes [`Trapdoor::add`].
    pub(crate) fn remove(&self, point: G1Projective, elements: &[Scalar]) -> Result<G1Projective> {
        Ok(point * invert(&self.product(elements))?.0)
    }

    /// polynomial(s)·G1.
    pub(crate) fn commit(&self, polynomial: &[Scalar]) -> G1Projective {
        G1Affine::generator() * Zeroizing::new(Hidden(super::polynomial::evaluate(polynomial, &self.s.0))).0
    }

    /// 1/(s + e) for each element, for one inversion.
    pub(crate) fn reciprocals(&self, elements: &[Scalar]) -> Result<Zeroizing<Vec<Hidden>>> {
        let mut running = Zeroizing::new(Hidden(Scalar::ONE));
        let mut reciprocals = Zeroizing::new(vec![Hidden::default(); elements.len()]);
        for (before, element) in reciprocals.iter_mut().zip(elements) {
            *before = *running;
            running.0 *= self.s.0 + element;
        }
        running = invert(&running)?;
        for (before, element) in reciprocals.iter_mut().zip(elements).rev() {
            before.0 *= running.0;
            running.0 *= self.s.0 + element;
        }
        Ok(reciprocals)
    }

    fn product(&self, elements: &[Scalar]) -> Zeroizing<Hidden> {
        Zeroizing::new(Hidden(elements.iter().map(|element| self.s.0 + element).product()))
    }
}

/// Fails only if an element hashes to −s, which takes knowing s.
fn invert(scalar: &Hidden) -> Result<Zeroizing<Hidden>> {
    Option::from(scalar.0.invert()).map(|inverse| Zeroizing::new(Hidden(inverse))).ok_or(Error::Fault)
}
