//! Two published accumulators that **anyone can forge**, kept so that the benchmark can repeat the measurements of
//! Kumar, Lafourcade and Lauradoux. They implement no common trait and have no stored format. Never use them.
//!
//! Both take an element as its digest, so the caller picks the hash. No hash repairs either.

mod binary_curve;
mod curve;
mod prime_curve;

use veriset_bignum::{Int, Modulus, Residue};

pub use curve::Point;
use curve::Subgroup;

/// The elliptic-curve accumulator: the value is the generator times the product of the members' digests.
///
/// The group's order is public, so dividing the value by any digest gives a witness for it: see [`Ecc::forge`].
pub struct Ecc(Subgroup);

impl Ecc {
    /// On the prime curve secp256r1.
    pub fn secp256r1() -> Self {
        Self(prime_curve::secp256r1())
    }

    /// On the prime curve secp521r1.
    pub fn secp521r1() -> Self {
        Self(prime_curve::secp521r1())
    }

    /// On the binary curve sect283r1.
    pub fn sect283r1() -> Self {
        Self(binary_curve::sect283r1())
    }

    /// On the binary curve sect571r1.
    pub fn sect571r1() -> Self {
        Self(binary_curve::sect571r1())
    }

    /// The value of the empty set.
    pub fn empty(&self) -> Point {
        self.0.curve.generator()
    }

    /// A value, or a witness, with one more member.
    pub fn add(&self, point: &Point, digest: &[u8]) -> Point {
        self.0.curve.multiply(point, &self.scalar(digest))
    }

    /// The published check, which proves nothing.
    pub fn verify(&self, value: &Point, digest: &[u8], witness: &Point) -> bool {
        self.0.curve.equal(&self.add(witness, digest), value)
    }

    /// A witness for any digest at all, from the public value.
    pub fn forge(&self, value: &Point, digest: &[u8]) -> Point {
        self.0.curve.multiply(value, &self.scalar(digest).invert_vartime(&self.0.order).expect("the order is prime"))
    }

    fn scalar(&self, digest: &[u8]) -> Int {
        Int::from_be_bytes(digest).div_rem_vartime(&self.0.order).1.max(Int::from(1))
    }
}

/// The RSA accumulator with plain digests as exponents.
///
/// Someone who can add members picks an element whose digest has only small factors, and adds members whose digests
/// have those factors between them. The element then has a witness.
pub struct RsaWithoutPrimes {
    n: Modulus,
}

/// A value or a witness of [`RsaWithoutPrimes`].
#[derive(Clone, Debug)]
pub struct Power(Residue);

impl RsaWithoutPrimes {
    /// Takes a big-endian modulus of any size. `None` if it is even or 1.
    pub fn new(modulus: &[u8]) -> Option<Self> {
        Modulus::new(&Int::from_be_bytes(modulus)).map(|n| Self { n })
    }

    /// The value of the empty set.
    pub fn empty(&self) -> Power {
        Power(crate::rsa::Group::new(self.n.clone()).base().0)
    }

    /// A value, or a witness, with one more member.
    pub fn add(&self, power: &Power, digest: &[u8]) -> Power {
        Power(self.n.pow_vartime(&power.0, &Int::from_be_bytes(digest)))
    }

    /// The published check.
    pub fn verify(&self, value: &Power, digest: &[u8], witness: &Power) -> bool {
        self.add(witness, digest).0 == value.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rsa::{Group, Prime};

    fn digest(element: u32) -> [u8; 32] {
        blake3::hash(&element.to_be_bytes()).into()
    }

    #[test]
    fn anyone_can_forge_an_ecc_witness() {
        for ecc in [Ecc::secp256r1(), Ecc::secp521r1(), Ecc::sect283r1(), Ecc::sect571r1()] {
            let of = |set: &[u32]| set.iter().fold(ecc.empty(), |point, &element| ecc.add(&point, &digest(element)));
            let (value, witness) = (of(&[1, 2, 3]), of(&[3, 2]));
            assert!(ecc.verify(&value, &digest(1), &witness) && !ecc.verify(&value, &digest(9), &witness));
            assert!(ecc.verify(&value, &digest(9), &ecc.forge(&value, &digest(9))));
        }
    }

    /// Digests are cut to 32 bits to keep the search short. It stays far below the hash's own strength at any length.
    #[test]
    fn chosen_members_forge_a_witness_unless_exponents_are_primes() {
        let short = |element: u32| u32::from_be_bytes(*digest(element).first_chunk().unwrap());
        let factors = |mut rest: u32| {
            let mut found = Vec::new();
            for divisor in 2..256 {
                while rest.is_multiple_of(divisor) {
                    found.push(divisor);
                    rest /= divisor;
                }
            }
            (rest == 1).then_some(found)
        };
        let (target, factors) = (0..).find_map(|element| Some((element, factors(short(element))?))).unwrap();
        let mut candidates = target + 1..;
        let members: Vec<u32> =
            factors.iter().map(|&f| candidates.find(|&c| short(c).is_multiple_of(f)).unwrap()).collect();

        let group = Group::challenge();
        let rsa = RsaWithoutPrimes::new(&group.to_bytes()).unwrap();
        let raise = |power, exponent: u32| rsa.add(&power, &exponent.to_be_bytes());
        let value = members.iter().map(|&member| short(member)).fold(rsa.empty(), raise);
        let forged = members.iter().zip(factors).map(|(&member, f)| short(member) / f).fold(rsa.empty(), raise);
        assert!(!members.contains(&target) && rsa.verify(&value, &short(target).to_be_bytes(), &forged));

        // With prime representatives, the same members' exponents have no factor in common with the target's.
        let prime = |element: &u32| Prime::of(&element.to_be_bytes());
        let product =
            Int::product_vartime(&members.iter().map(|member| prime(member).value().clone()).collect::<Vec<_>>());
        assert!(product.invert_vartime(prime(&target).value()).is_some());
    }
}
