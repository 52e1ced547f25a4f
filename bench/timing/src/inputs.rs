//! Inputs of the two classes. Both are made by the same steps, so that they lie alike in memory and in the caches.

use std::hint::black_box;
use std::sync::LazyLock;

use veriset_bignum::{Int, is_prime};

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).unwrap();
    bytes
}

pub fn random_or_zero<const N: usize>(class: bool) -> [u8; N] {
    let mask = black_box(u8::from(class).wrapping_neg());
    random().map(|byte| byte & mask)
}

/// One of 64 pairs of primes of 1,536 bits, which are 11 and 23 modulo 24, or always the first pair. They are not safe
/// primes, which would take too long to find and which no operation here tests for.
pub fn random_or_fixed_factors(class: bool) -> [[u8; 192]; 2] {
    static PRIMES: LazyLock<[[[u8; 192]; 8]; 2]> = LazyLock::new(|| [11, 23].map(|rest| [rest; 8].map(prime)));
    let choices = random_or_zero::<2>(class);
    [0, 1].map(|i| PRIMES[i][usize::from(choices[i] % 8)])
}

fn prime(rest: u64) -> [u8; 192] {
    let draw = || {
        let start = Int::random(1533).add(&Int::from(7).shl(1533));
        start.div_rem_small(24).0.mul(&Int::from(24)).add(&Int::from(rest))
    };
    std::iter::repeat_with(draw).find(is_prime).unwrap().to_be_bytes(192).unwrap()[..].try_into().unwrap()
}
