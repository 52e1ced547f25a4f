//! Several long public powers of one base for the squarings of one (Yao's method).
//!
//! Each exponent is cut into odd windows from the low end. The running square is multiplied into the bucket of the
//! window that starts at its bit, and at the end bucket d is raised to the power d.

use std::ops::Range;

use rayon::prelude::*;
use veriset_bignum::{Int, Modulus, Residue};

use crate::error::Result;
use crate::progress::Progress;

/// The squarings between two reports of progress, and between two handovers to another thread: some milliseconds.
const BLOCK: usize = 4096;

/// `base` to each of `exponents`, advancing `progress` by `steps`.
///
/// The squarings depend on each other, so with `helped` one thread does them all, a block ahead of the others' multiplying.
pub(crate) fn powers(
    n: &Modulus,
    base: &Residue,
    exponents: &[Int],
    helped: bool,
    steps: usize,
    progress: &dyn Progress,
) -> Result<Vec<Residue>> {
    let bits = exponents.iter().map(Int::bits).max().unwrap_or(0);
    let window = (1..=12).min_by_key(|window| bits / (window + 1) + (1 << window)).expect("there are twelve");
    let mut chain = Chain { n, exponents, window, square: base.clone(), next_window: vec![0; exponents.len()] };
    let mut buckets = vec![Buckets(vec![None; 1 << (window - 1)]); exponents.len()];
    let (helped, mut reported) = (helped && bits > BLOCK, 0);
    let mut waiting = Vec::new();
    let drain = |buckets: &mut [Buckets], waiting: Vec<Vec<(usize, Residue)>>| {
        buckets.par_iter_mut().zip(waiting).for_each(|(buckets, squares)| {
            squares.iter().for_each(|(index, square)| times(n, &mut buckets.0[*index], square));
        });
    };
    for start in (0..bits).step_by(BLOCK) {
        let end = bits.min(start + BLOCK);
        if helped {
            let mut next = vec![Vec::new(); exponents.len()];
            let square = || chain.run(start..end, |k, index, square| next[k].push((index, square.clone())));
            rayon::join(square, || drain(&mut buckets, waiting));
            waiting = next;
        } else {
            chain.run(start..end, |k, index, square| times(n, &mut buckets[k].0[index], square));
        }
        let done = steps * start / bits;
        progress.tick(done - std::mem::replace(&mut reported, done))?;
    }
    progress.tick(steps - reported)?;
    if helped {
        drain(&mut buckets, waiting);
        return Ok(buckets.par_iter().map(|buckets| buckets.total(n)).collect());
    }
    Ok(buckets.iter().map(|buckets| buckets.total(n)).collect())
}

struct Chain<'a> {
    n: &'a Modulus,
    exponents: &'a [Int],
    window: usize,
    square: Residue,
    /// For each exponent, the bit after its last window.
    next_window: Vec<usize>,
}

/// Entry i is for the window 2i + 1. `None` stands for 1.
#[derive(Clone)]
struct Buckets(Vec<Option<Residue>>);

impl Chain<'_> {
    /// Squares through `bits`. At the start of each window, `found` gets the exponent's index, the bucket's and the square.
    fn run(&mut self, bits: Range<usize>, mut found: impl FnMut(usize, usize, &Residue)) {
        for bit in bits {
            for (k, (exponent, next_window)) in self.exponents.iter().zip(&mut self.next_window).enumerate() {
                if bit >= *next_window && exponent.bit(bit) {
                    let index = (1..self.window).map(|i| usize::from(exponent.bit(bit + i)) << (i - 1)).sum();
                    found(k, index, &self.square);
                    *next_window = bit + self.window;
                }
            }
            self.n.square_assign(&mut self.square);
        }
    }
}

impl Buckets {
    fn total(&self, n: &Modulus) -> Residue {
        // With running products from the top, bucket i ends up i times in `weighted` and once in `all`.
        let (mut all, mut weighted) = (None, None);
        for bucket in self.0.iter().rev() {
            all.iter().for_each(|all| times(n, &mut weighted, all));
            bucket.iter().for_each(|bucket| times(n, &mut all, bucket));
        }
        weighted.iter().for_each(|weighted| times(n, &mut all, &n.mul(weighted, weighted)));
        all.unwrap_or_else(|| n.one())
    }
}

fn times(n: &Modulus, target: &mut Option<Residue>, factor: &Residue) {
    match target {
        Some(target) => n.mul_assign(target, factor),
        None => *target = Some(factor.clone()),
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::super::{Prime, SecretKey};
    use super::*;

    #[derive(Default)]
    struct Count {
        announced: AtomicU64,
        done: AtomicU64,
    }

    impl Progress for Count {
        fn begin(&self, _: &'static str, total: Option<u64>) {
            self.announced.store(total.unwrap(), Relaxed);
        }

        fn advance(&self, steps: u64) -> ControlFlow<()> {
            self.done.fetch_add(steps, Relaxed);
            ControlFlow::Continue(())
        }
    }

    #[test]
    fn shared_squarings_agree_with_plain_exponentiation() {
        let n = Modulus::new(&Int::from_be_bytes(&[0xd5; 32])).unwrap();
        let (base, mut stream) = (n.reduce(&Int::from(1_000_003)), blake3::Hasher::new().finalize_xof());
        for bits in [0, 1, 300, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 3 * BLOCK + 5] {
            let mut bytes = vec![0; 4 * BLOCK / 8];
            stream.fill(&mut bytes);
            let ones = Int::from(1).shl(bits).checked_sub(&1.into()).unwrap();
            let random = Int::from_be_bytes(&bytes).shr(4 * BLOCK - bits);
            let exponents = [random.shr(bits / 2), random, 0.into(), Int::from(1).shl(bits).shr(1), ones];
            let expected = exponents.each_ref().map(|exponent| n.pow_vartime(&base, exponent));
            for helped in [false, true] {
                let count = Count::default();
                assert_eq!(powers(&n, &base, &exponents, helped, 7, &count).unwrap(), expected, "{bits} bits");
                assert_eq!(count.done.into_inner(), 7);
            }
        }
    }

    #[test]
    fn witnesses_and_their_progress_do_not_depend_on_the_threads() {
        let key = SecretKey::from_seed(512, &[7; 32], &()).unwrap();
        let primes: Vec<Prime> = (0..150u8).map(|i| Prime::of(&[i])).collect();
        for (threads, len) in [1, 2, 9].into_iter().flat_map(|threads| [4, 5, 7, 8, 9, 150].map(|len| (threads, len))) {
            let (group, primes) = (key.group(), &primes[..len]);
            let (pool, counts) =
                (rayon::ThreadPoolBuilder::new().num_threads(threads), [(); 2].map(|()| Count::default()));
            let both = || (group.witnesses(primes, &counts[0]).unwrap(), key.witnesses(primes, &counts[1]).unwrap());
            let (witnesses, with_secret) = pool.build().unwrap().install(both);
            let value = key.accumulate(primes).unwrap();
            assert!(primes.iter().zip(&witnesses).all(|(prime, witness)| group.verify(&value, prime, witness)));
            assert_eq!((witnesses.len(), witnesses), (len, with_secret));
            counts.into_iter().for_each(|count| assert_eq!(count.done.into_inner(), count.announced.into_inner()));
        }
    }
}
