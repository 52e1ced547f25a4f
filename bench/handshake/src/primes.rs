//! Making groups and credentials, and whether Naccache's trick would help.

use harness::{best_of, measure, row, table};
use veriset_bignum::{Int, Modulus};
use veriset_handshake::{Authority, Suite};

/// Short primes, so that enough of them are found for a steady mean.
const BITS: usize = 384;
const WANTED: usize = 200;

pub fn run() {
    table(
        "Groups and credentials, one core",
        &["Suite", "Groups made", "Mean (s)", "Longest (s)", "One credential (ms)"],
    );
    for (suite, count) in [(Suite::LEVEL_112, 10), (Suite::LEVEL_128, 6)] {
        let made: Vec<_> =
            (0..count).map(|_| measure(|| Authority::generate(suite, "group", &|_| true).unwrap())).collect();
        let seconds = || made.iter().map(|(_, cost)| cost.cpu);
        let invite = best_of(20, || made[0].0.invite(&"alice".parse().unwrap()).unwrap()).cpu;
        let cells = [seconds().sum::<f64>() / f64::from(count), seconds().fold(0.0, f64::max), 1e3 * invite];
        let [mean, longest, invite] = cells.map(|cell| format!("{cell:.2}"));
        row(&[&suite, &count, &mean, &longest, &invite]);
    }

    let columns = ["Search", "ms for a prime of the wanted length and form", "ms for any safe prime"];
    table(&format!("Naccache's trick, over {WANTED} safe primes of {BITS} bits"), &columns);
    let primes: Vec<_> = (5..1u64 << 15).filter(|&n| (2..=n.isqrt()).all(|factor| n % factor != 0)).collect();
    for (name, naccache) in [("joint sieve", false), ("joint sieve and Naccache's trick", true)] {
        let (longer, cost) = measure(|| search(&primes, naccache));
        let [wanted, any] = [WANTED, WANTED + longer].map(|count| format!("{:.1}", 1e3 * cost.cpu / count as f64));
        row(&[&name, &wanted, &any]);
    }
}

/// Finds `WANTED` safe primes p of 11 modulo 24. With `naccache`, the sieve also covers 2p + 1, which is tested
/// whenever p is prime; the result is how many of those, one bit longer and 23 modulo 24, were prime.
fn search(primes: &[u64], naccache: bool) -> usize {
    let fermat =
        |n: &Int| Modulus::new(n).is_some_and(|ring| ring.pow_of_two(ring.value()) == ring.reduce(&Int::from(2)));
    let (mut found, mut longer) = (0, 0);
    while found < WANTED {
        let start = Int::random(BITS - 6).add(&Int::from(1).shl(BITS - 5)).mul(&Int::from(24)).add(&Int::from(11));
        let mut struck = vec![false; 1 << 18];
        for &prime in primes {
            let rest =
                start.limbs().iter().rev().fold(0, |rest, &limb| (rest << 64 | u128::from(limb)) % u128::from(prime));
            for forbidden in [0, 1, prime / 2].into_iter().take(2 + usize::from(naccache)) {
                let first = (rest as u64 + prime - forbidden) * ((prime % 24 * prime - 1) / 24) % prime;
                struck.iter_mut().skip(first as usize).step_by(prime as usize).for_each(|step| *step = true);
            }
        }
        // A search for one prime stops at its first, and so does each of these.
        for step in (0..struck.len()).filter(|&step| !struck[step]) {
            let p = start.add(&Int::from(24 * step as u64));
            if fermat(&p) {
                longer += usize::from(naccache && fermat(&p.shl(1).add(&Int::from(1))));
                if fermat(&p.shr(1)) {
                    found += 1;
                    break;
                }
            }
        }
    }
    longer
}
