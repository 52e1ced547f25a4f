//! A modulus with its two secret prime factors.

use crate::int::Int;
use crate::modulus::{Modulus, Residue};

/// The Chinese remainder theorem for n = p·q.
#[derive(Clone, Debug)]
pub struct Crt {
    n: Modulus,
    factors: [Modulus; 2],
    /// p⁻¹ mod q.
    p_inverse: Residue,
}

impl Crt {
    /// `None` unless `p` and `q` are odd and Fermat's theorem gives p's inverse modulo q, as it does for distinct
    /// primes. That is no test of primality: see [`crate::is_prime`].
    pub fn new(p: &Int, q: &Int) -> Option<Self> {
        let (n, factors) = (Modulus::new(&p.mul(q))?, [Modulus::new(p)?, Modulus::new(q)?]);
        let (q, p) = (&factors[1], factors[1].reduce(p));
        let p_inverse = q.invert_in_prime_field(&p);
        (q.mul(&p, &p_inverse) == q.one()).then_some(Self { n, factors, p_inverse })
    }

    /// The public modulus.
    pub fn modulus(&self) -> &Modulus {
        &self.n
    }

    /// The secret moduli p and q.
    pub fn factors(&self) -> &[Modulus; 2] {
        &self.factors
    }

    /// A residue modulo n, as residues modulo p and q.
    pub fn split(&self, value: &Residue) -> [Residue; 2] {
        let plain = self.n.retrieve(value);
        self.factors.each_ref().map(|factor| factor.reduce(&plain))
    }

    /// The residue modulo n that has these residues modulo p and q.
    pub fn combine(&self, [modulo_p, modulo_q]: [&Residue; 2]) -> Residue {
        let [p, q] = &self.factors;
        let (low, mut steps) = (p.retrieve(modulo_p), modulo_q.clone());
        q.sub_assign(&mut steps, &q.reduce(&low));
        q.mul_assign(&mut steps, &self.p_inverse);
        self.n.reduce(&q.retrieve(&steps).mul(p.value()).add(&low).resized(self.n.value().limbs().len()))
    }

    /// The power of `base` whose exponent is `exponents[0]` modulo p and `exponents[1]` modulo q.
    ///
    /// A fault during this reveals the factors to whoever sees the result: check a result before publishing it.
    pub fn pow(&self, base: &Residue, exponents: [&Int; 2]) -> Residue {
        self.combine(Modulus::pow_pair(self.factors.each_ref(), self.split(base).each_ref(), exponents).each_ref())
    }
}
