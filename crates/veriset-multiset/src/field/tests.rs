use proptest::prelude::*;

use super::moduli::*;
use super::tables::Modulus;
use super::*;
use crate::backend::{Backend, Multiplier, Portable, Vector, Visitor};

fn same<F: Field>(a: F, b: F) -> bool {
    (a + b).is_zero()
}

fn check_laws<F: Field>(a: F, b: F) {
    assert!(same(a.square(), a * a));
    assert!(same(a.times_z(), a * F::ONE.times_z()));
    assert!(same(a * (a + b), a.square() + b * a));
    assert!(same(a * a.invert(), F::ONE.times_bit((!a.is_zero()).into())));
    let trace = (1..F::DEGREE).fold(a, |sum, _| sum.square() + a);
    assert!(same(trace, F::ZERO.plus_bit(a.trace())));
    assert!(same((a.square() + a).solve(), a.plus_bit(a.root_bit())));
}

/// Multiplies one bit at a time.
fn plain_product<P: Modulus<N>, const N: usize>(a: [u64; N], b: [u64; N]) -> [u64; N] {
    let bit = |words: [u64; N], i: usize| words[i / 64] >> (i % 64) & 1 == 1;
    (0..P::DEGREE).rev().fold([0; N], |sum, i| {
        let mut sum: [u64; N] = std::array::from_fn(|j| sum[j] << 1 | j.checked_sub(1).map_or(0, |j| sum[j] >> 63));
        if bit(sum, P::DEGREE) {
            P::TERMS.iter().chain([&P::DEGREE]).for_each(|term| sum[term / 64] ^= 1 << (term % 64));
        }
        std::array::from_fn(|j| sum[j] ^ if bit(b, i) { a[j] } else { 0 })
    })
}

struct Check<'a>(&'a [u8], &'a [u8]);

impl Check<'_> {
    fn modulus<P: Modulus<N>, M: Multiplier, const N: usize>(&self) {
        let (a, b) = (Polynomial::<P, M, N>::read(self.0), Polynomial::read(self.1));
        assert_eq!((a * b).words(), plain_product::<P, N>(a.words(), b.words()));
        check_laws(a, b);
    }

    fn all<M: Multiplier>(self) {
        check_laws(Quadratic::<M>::read(self.0), Quadratic::read(self.1));
        // Products and shifts bring in the 128th bit.
        let (a, b) = (Base::<M>::read(self.0), Base::read(self.1).times_z());
        assert_eq!((a * b * b).words(), plain_product::<F127, 2>((a * b).words(), b.words()));
        check_laws(a * b, b);
        self.modulus::<F127, M, _>();
        #[cfg(feature = "sec2")]
        {
            self.modulus::<F163, M, _>();
            self.modulus::<F193, M, _>();
            self.modulus::<F233, M, _>();
            self.modulus::<F239, M, _>();
            self.modulus::<F283, M, _>();
            self.modulus::<F409, M, _>();
            self.modulus::<F571, M, _>();
        }
    }
}

impl Visitor for Check<'_> {
    type Output = ();

    fn portable(self) {
        self.all::<Portable>();
    }

    fn vector<V: Vector>(self) {
        self.all::<V::Multiplier>();
    }
}

#[test]
fn extreme_elements_obey_the_field_laws() {
    for (a, b) in [(0, 0), (0, 0xff), (0xff, 0xff), (0x80, 0x01), (0x55, 0xaa)] {
        Backend::available().for_each(|backend| backend.visit(Check(&[a; 72], &[b; 72])));
    }
}

proptest! {
    #![proptest_config(crate::ecmh::tests::seeded(16))]

    #[test]
    fn random_elements_obey_the_field_laws(a: [u8; 72], b: [u8; 72]) {
        Backend::available().for_each(|backend| backend.visit(Check(&a, &b)));
    }
}
