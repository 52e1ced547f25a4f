//! Prime representatives: the one prime that stands for each element.

use std::sync::LazyLock;

use crypto_bigint::Uint;
use crypto_primes::Flavor;
use veriset_bignum::Int;

use crate::hash::{self, Id, Label, label};
use crate::montgomery::{Field, invert_word};

/// An element's prime representative. There is no way to make one from a chosen number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prime {
    pub(crate) value: Int,
    hint: u32,
}

impl Prime {
    /// The first prime among the 256-bit hashes of the element and a counter.
    pub fn of(element: &[u8]) -> Self {
        Method::Oracle.first(&hash::id(element))
    }

    /// The counter at which the prime was found.
    pub fn hint(&self) -> u32 {
        self.hint
    }

    /// The hash at that counter, if it is prime. It may not be the element's first prime, so it can show only that the
    /// element is a member: a later prime of a member would prove it absent.
    pub fn from_hint_for_membership(element: &[u8], hint: u32) -> Option<Self> {
        let candidate = oracle(&hash::id(element), hint);
        is_prime(&candidate).then(|| Self { value: Int::from_limbs(candidate.to_vec()), hint })
    }

    /// The prime itself.
    pub fn value(&self) -> &Int {
        &self.value
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Method {
    /// 256 bits, from a hash.
    #[default]
    Oracle,
    /// 768 bits, a preimage of the element's id under a linear map.
    TwoUniversal,
}

impl Method {
    pub(crate) fn first(self, id: &Id) -> Prime {
        let found = |&counter: &u32| match self {
            Self::Oracle => is_prime(&oracle(id, counter)),
            Self::TwoUniversal => is_prime(&preimage(id, counter)),
        };
        self.recall(id, (0..=u32::MAX).find(found).expect("one candidate in a few hundred is prime"))
    }

    /// The prime that [`Method::first`] found earlier. Nothing is checked.
    pub(crate) fn recall(self, id: &Id, hint: u32) -> Prime {
        let limbs = match self {
            Self::Oracle => oracle(id, hint).to_vec(),
            Self::TwoUniversal => preimage(id, hint).to_vec(),
        };
        Prime { value: Int::from_limbs(limbs), hint }
    }

    pub(crate) fn bytes(self) -> usize {
        if self == Self::Oracle { 32 } else { 96 }
    }
}

fn oracle(id: &Id, counter: u32) -> [u64; 4] {
    static PRIME: Label = label!("prime");
    let mut input = [0; 36];
    input[..32].copy_from_slice(id);
    input[32..].copy_from_slice(&counter.to_be_bytes());
    odd_and_full(limbs(blake3::keyed_hash(&PRIME, &input).as_bytes()))
}

/// The map is F = [R₁ | I | R₂] over GF(2), 256 by 768 bits. The outer 512 bits of a preimage are drawn by a hash, and
/// the middle 256 solved for. So distinct ids have distinct primes whatever that hash does.
fn preimage(id: &Id, counter: u32) -> [u64; 12] {
    static SAMPLE: Label = label!("two-universal sample");
    let mut bytes = [0; 64];
    blake3::Hasher::new_keyed(&SAMPLE).update(id).update(&counter.to_be_bytes()).finalize_xof().fill(&mut bytes);
    let free: [u64; 8] = odd_and_full(limbs(&bytes));
    let mut middle: [u64; 4] = limbs(id);
    for (bit, row) in MATRIX.iter().enumerate() {
        let parity = row.iter().zip(free).fold(0, |sum, (row, free)| sum ^ row & free).count_ones() & 1;
        middle[bit / 64] ^= u64::from(parity) << (bit % 64);
    }
    [&free[..4], &middle, &free[4..]].concat().try_into().expect("three times four limbs")
}

static MATRIX: LazyLock<Vec<[u64; 8]>> = LazyLock::new(|| {
    static ROWS: Label = label!("two-universal matrix");
    let mut bytes = vec![0; 256 * 64];
    blake3::Hasher::new_keyed(&ROWS).finalize_xof().fill(&mut bytes);
    bytes.chunks(64).map(limbs).collect()
});

fn limbs<const N: usize>(little_endian: &[u8]) -> [u64; N] {
    std::array::from_fn(|i| u64::from_le_bytes(little_endian.as_chunks().0[i]))
}

fn odd_and_full<const N: usize>(mut limbs: [u64; N]) -> [u64; N] {
    limbs[0] |= 1;
    limbs[N - 1] |= 1 << 63;
    limbs
}

/// Baillie-PSW, for an odd number whose top bit is set. The first two tests only discard composites quickly.
fn is_prime<const N: usize>(candidate: &[u64; N]) -> bool {
    !has_small_factor(candidate)
        && Field::new(*candidate).passes_fermat()
        && crypto_primes::is_prime(Flavor::Any, &Uint::from_words(*candidate))
}

/// Whether an odd prime below 1,024 divides a number of at most 3,072 bits.
pub(crate) fn has_small_factor(limbs: &[u64]) -> bool {
    SMALL_PRIMES.iter().any(|prime| {
        let term = |(limb, [low, high]): (&u64, &[u16; 2])| {
            (limb & 0xffff_ffff) * u64::from(*low) + (limb >> 32) * u64::from(*high)
        };
        // Multiplying by the inverse maps the multiples of the prime, and only them, onto 0..=limit.
        limbs.iter().zip(&prime.weights).map(term).sum::<u64>().wrapping_mul(prime.inverse) <= prime.limit
    })
}

#[repr(C)]
struct SmallPrime {
    inverse: u64,
    limit: u64,
    /// The powers of 2^32 modulo the prime.
    weights: [[u16; 2]; 48],
}

static SMALL_PRIMES: LazyLock<Vec<SmallPrime>> = LazyLock::new(|| {
    let primes = (3..1024u64).step_by(2).filter(|n| (3..=n.isqrt()).all(|divisor| n % divisor != 0));
    let describe = |prime| {
        let mut power = 1;
        let mut next = |_| {
            let weight = power as u16;
            power = (power << 32) % prime;
            weight
        };
        let weights = std::array::from_fn(|_| std::array::from_fn(&mut next));
        SmallPrime { inverse: invert_word(prime), limit: u64::MAX / prime, weights }
    };
    primes.map(describe).collect()
});

#[cfg(test)]
mod tests {
    use super::*;

    fn int(limbs: &[u64]) -> Int {
        Int::from_limbs(limbs.to_vec())
    }

    #[test]
    fn the_first_prime_is_the_one_that_aws_lc_finds() {
        for element in 0..40u8 {
            let id = hash::id(&[element]);
            let first = (0..).find(|&counter| veriset_bignum::is_prime(&int(&oracle(&id, counter)))).unwrap();
            let prime = Prime::of(&[element]);
            assert_eq!((prime.hint, prime.value.bits()), (first, 256));
            assert_eq!(Prime::from_hint_for_membership(&[element], first), Some(prime));
            assert!((0..first).all(|counter| Prime::from_hint_for_membership(&[element], counter).is_none()));
        }
    }

    #[test]
    fn pseudoprimes_that_pass_the_quick_tests_are_refused() {
        let prime = |n: u64| crypto_primes::is_prime(Flavor::Any, &Uint::<1>::from(n));
        // Chernick's Carmichael numbers (6k + 1)(12k + 1)(18k + 1).
        let factors = (193_000..240_000u64).map(|k| [6 * k + 1, 12 * k + 1, 18 * k + 1]);
        let carmichael: Vec<u64> =
            factors.filter(|f| f.iter().all(|&f| prime(f))).map(|f| f.iter().product()).collect();
        // Products p(2p − 1) that are strong pseudoprimes to base 2.
        let strong = |&n: &u64| {
            let test = crypto_primes::hazmat::MillerRabin::new(Uint::<1>::from(n).to_odd().unwrap());
            test.test_base_two().is_probably_prime()
        };
        let pairs = (2_200_000_001..2_200_200_000u64).step_by(2).filter(|&p| prime(p) && prime(2 * p - 1));
        let strong: Vec<u64> = pairs.map(|p| p * (2 * p - 1)).filter(strong).collect();
        assert!(carmichael.len() > 20 && strong.len() > 20);
        for n in carmichael.into_iter().chain(strong) {
            assert!(!has_small_factor(&[n]) && Field::new([n]).passes_fermat());
            assert!(!is_prime(&[n]));
        }
    }

    #[test]
    fn a_two_universal_prime_maps_back_to_its_element() {
        let id = hash::id(b"element");
        let prime = Method::TwoUniversal.first(&id).value;
        assert!(prime.bits() == 768 && veriset_bignum::is_prime(&prime));
        for (row, entries) in MATRIX.iter().enumerate() {
            let (entries, place) = (int(entries), |column| if column < 256 { column } else { column + 256 });
            let outer = (0..512).filter(|&column| entries.bit(column) && prime.bit(place(column))).count();
            assert_eq!((outer % 2 == 1) ^ prime.bit(256 + row), id[row / 8] >> (row % 8) & 1 == 1);
        }
    }
}
