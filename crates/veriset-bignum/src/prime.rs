//! Primality and the search for safe primes.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::ffi;
use crate::int::Int;
use crate::modulus::Modulus;

/// The progress callback asked for the search to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// A safe prime above 7 is 11 modulo 12, so it has one of two forms modulo 24.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SafePrimeForm {
    /// 3 modulo 8: the number 2 generates all the units.
    Eleven = 11,
    /// 7 modulo 8: the number 2 generates the squares.
    TwentyThree = 23,
}

/// Whether `candidate` is prime, with an error below 2^-128 even if it was chosen to deceive. The time shows how
/// quickly a composite was found out, but nothing of a prime.
pub fn is_prime(candidate: &Int) -> bool {
    ffi::is_prime(candidate.significant(), Some(64))
}

/// Whether both `candidate` and (`candidate` − 1)/2 are prime, as surely as [`is_prime`].
pub fn is_safe_prime(candidate: &Int) -> bool {
    let pocklington = |p: Modulus| p.pow_of_two(candidate) == p.reduce(&Int::from(2));
    candidate.div_rem_small(3).1 != 0 && Modulus::new(candidate).is_some_and(pocklington) && is_prime(&candidate.shr(1))
}

/// Two safe primes, 11 and 23 modulo 24, whose product has exactly `bits` bits. See [`safe_prime`].
///
/// Panics unless `bits` is even and at least 128.
pub fn safe_prime_pair(bits: usize, progress: &(dyn Fn(u64) -> bool + Sync)) -> Result<(Int, Int), Cancelled> {
    assert!(bits.is_multiple_of(2), "the modulus has an odd length");
    let tested = AtomicU64::new(0);
    let p = search(bits / 2, SafePrimeForm::Eleven, &tested, progress)?;
    let q = search(bits / 2, SafePrimeForm::TwentyThree, &tested, progress)?;
    assert_eq!(p.mul(&q).bits(), bits, "both factors have their top two bits set");
    Ok((p, q))
}

/// A random prime p of `bits` bits, the top two set, such that (p − 1)/2 is prime too. Uses all cores.
///
/// `progress` is called from any thread, every few exponentiations, with the number of candidates tested so far; it
/// returns whether to go on. The exponentiations take constant time, but the sieve's memory accesses depend on the
/// candidates, so do not make keys beside untrusted code. Panics if `bits` is below 64.
pub fn safe_prime(bits: usize, form: SafePrimeForm, progress: &(dyn Fn(u64) -> bool + Sync)) -> Result<Int, Cancelled> {
    search(bits, form, &AtomicU64::new(0), progress)
}

/// The first safe prime of this form that is not below `start`, whatever the number of cores: for keys that are derived
/// from a seed. Otherwise like [`safe_prime`]. Panics if `start` has fewer than 64 bits.
pub fn next_safe_prime(
    start: &Int,
    form: SafePrimeForm,
    progress: &(dyn Fn(u64) -> bool + Sync),
) -> Result<Int, Cancelled> {
    search_from(start, form, &AtomicU64::new(0), progress)
}

fn search(
    bits: usize,
    form: SafePrimeForm,
    tested: &AtomicU64,
    progress: &(dyn Fn(u64) -> bool + Sync),
) -> Result<Int, Cancelled> {
    assert!(bits >= 64, "too short for a safe prime");
    loop {
        let prime = search_from(&Int::random(bits - 2).add(&Int::from(3).shl(bits - 2)), form, tested, progress)?;
        if prime.bits() == bits {
            return Ok(prime);
        }
    }
}

fn search_from(
    start: &Int,
    form: SafePrimeForm,
    tested: &AtomicU64,
    progress: &(dyn Fn(u64) -> bool + Sync),
) -> Result<Int, Cancelled> {
    let bits = start.bits();
    assert!(bits >= 64, "too short for a safe prime");
    // A deeper sieve saves exponentiations, whose cost grows with about the cube of the length.
    let primes = small_primes((bits.saturating_pow(3) >> 10).clamp(1 << 10, 1 << 26));
    // About one step in (bits/4)² is a safe prime, so that nearly every window holds one.
    let window = bits * bits / 4;
    let mut start = start.add(&Int::from((24 + form as u64 - u64::from(start.div_rem_small(24).1)) % 24)).trimmed();
    loop {
        let steps = sieve(&start, window, &primes);
        let candidate = |i: usize| start.add(&Int::from(24 * u64::from(steps[i.min(steps.len() - 1)]))).trimmed();
        let (next, found, cancelled) = (AtomicUsize::new(0), AtomicUsize::new(steps.len()), AtomicBool::new(false));
        (0..rayon::current_num_threads()).into_par_iter().for_each(|_| {
            let claimed = std::iter::repeat_with(|| next.fetch_add(2, Relaxed));
            for i in claimed.take_while(|&i| i < found.load(Relaxed) && !cancelled.load(Relaxed)) {
                if let Some(offset) = first_safe_prime([candidate(i), candidate(i + 1)]) {
                    found.fetch_min(i + offset, Relaxed);
                }
                cancelled.fetch_or(!progress(tested.fetch_add(2, Relaxed) + 2), Relaxed);
            }
        });
        match (cancelled.into_inner(), found.into_inner()) {
            (true, _) => return Err(Cancelled),
            (false, i) if i < steps.len() => return Ok(candidate(i)),
            _ => start = start.add(&Int::from(24 * window as u64)).trimmed(),
        }
    }
}

/// The steps k below `window` for which none of `primes` divides p = start + 24·k or (p − 1)/2.
fn sieve(start: &Int, window: usize, primes: &[u32]) -> Zeroizing<Vec<u32>> {
    let struck: Vec<_> = (0..window).map(|_| AtomicBool::new(false)).collect();
    // Two primes share one long division.
    primes.par_chunks(2).with_min_len(1 << 10).for_each(|pair| {
        let product: u128 = pair.iter().map(|&prime| u128::from(prime)).product();
        let rest = start.0.iter().rev().fold(0, |rest, &limb| (rest << 64 | u128::from(limb)) % product) as u64;
        for prime in pair.iter().map(|&prime| u64::from(prime)) {
            // Every prime above 3 has a square of 1 modulo 24, so this is −1/24 modulo the prime.
            let factor = (prime % 24 * prime - 1) / 24;
            for forbidden in [0, 1] {
                let first = (rest % prime + prime - forbidden) * factor % prime;
                struck.iter().skip(first as usize).step_by(prime as usize).for_each(|step| step.store(true, Relaxed));
            }
        }
    });
    let mut steps = Zeroizing::new(Vec::with_capacity(struck.iter().filter(|step| !step.load(Relaxed)).count()));
    // The pattern gives the start away, so it is wiped as it is read.
    steps.extend((0..window as u32).filter(|&step| !struck[step as usize].swap(false, Relaxed)));
    std::hint::black_box(&struck);
    steps
}

/// Candidates come in pairs because two exponentiations at once are cheaper.
fn first_safe_prime(candidates: [Int; 2]) -> Option<usize> {
    let moduli = candidates.each_ref().map(|candidate| Modulus::new(candidate).expect("a candidate is odd"));
    let twos = moduli.each_ref().map(|modulus| modulus.reduce(&Int::from(2)));
    let powers = Modulus::pow_pair(moduli.each_ref(), twos.each_ref(), candidates.each_ref());
    // If (p − 1)/2 is prime, 2^p = 2 and 3 ∤ p, then p is prime by Pocklington's criterion.
    (0..2).find(|&i| powers[i] == twos[i] && ffi::is_prime(candidates[i].shr(1).significant(), None))
}

/// The primes from 5 up to `bound`.
fn small_primes(bound: usize) -> Vec<u32> {
    // Entry i stands for 2·i + 1.
    let mut composite = vec![false; bound / 2];
    for odd in (3..=bound.isqrt()).step_by(2) {
        if !composite[odd / 2] {
            composite.iter_mut().skip(odd * odd / 2).step_by(odd).for_each(|entry| *entry = true);
        }
    }
    (2..bound / 2).filter(|&i| !composite[i]).map(|i| 2 * i as u32 + 1).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sieve_strikes_exactly_what_trial_division_does() {
        let primes = small_primes(1000);
        assert_eq!((primes.len(), &primes[..3]), (166, &[5, 7, 11][..]));
        let start = 24 * 0x1234_5678_9abc_def0_1234_5678_u128 + 11;
        let survives =
            |p: u128| primes.iter().all(|&r| !p.is_multiple_of(r.into()) && !(p / 2).is_multiple_of(r.into()));
        let expected: Vec<u32> = (0..5000).filter(|&k| survives(start + 24 * u128::from(k))).collect();
        assert_eq!(*sieve(&Int::from_be_bytes(&start.to_be_bytes()), 5000, &primes), expected);
    }
}
