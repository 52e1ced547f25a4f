//! The RSA accumulator's arithmetic with the public key alone.

use std::fmt;

use rayon::prelude::*;
use veriset_bignum::{Int, Modulus, Residue};

use super::powers::powers;
use super::prime::{self, Prime};
use crate::error::{Error, Result};
use crate::hash::{Label, label};
use crate::progress::Progress;

pub(crate) const MODULUS_BYTES: usize = 384;

/// The largest number of the RSA Factoring Challenge.
const CHALLENGE: &str = "\
c7970ceedcc3b0754490201a7aa613cd73911081c790f5f1a8726f463550bb5b7ff0db8e1ea1189ec72f93d1650011bd721aeeac\
c2acde32a04107f0648c2813a31f5b0b7765ff8b44b4b6ffc93384b646eb09c7cf5e8592d40ea33c80039f35b4f14a04b51f7bfd\
781be4d1673164ba8eb991c2c4d730bbbe35f592bdef524af7e8daefd26c66fc02c479af89d64d373f442709439de66ceb955f3e\
a37d5159f6135809f85334b5cb1813addc80cd05609f10ac6a95ad65872c909525bdad32bc729592642920f24c61dc5b3c3b7923\
e56b16a4d9d373d8721f24a3fc0f1b3131f55615172866bccc30f95054c824e733a5eb6817f7bc16399d48c6361cc7e5";

/// The squares modulo an RSA modulus, with a base that is derived from the modulus.
#[derive(Clone)]
pub struct Group {
    pub(crate) n: Modulus,
    pub(crate) base: Residue,
}

/// An accumulated value or a membership witness, in the group that made or decoded it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value(pub(crate) Residue);

impl Group {
    /// Reads a modulus of exactly 2,048 or 3,072 bits, big-endian, that could be a product of two safe primes.
    pub fn from_bytes(modulus: &[u8]) -> Result<Self> {
        if ![256, MODULUS_BYTES].contains(&modulus.len()) {
            return Err(Error::Parameters("the modulus has the wrong size"));
        }
        Self::insecure_from_bytes_of_any_size(modulus)
    }

    /// As [`Group::from_bytes`], for tests, which may use a modulus that anyone can factor.
    pub fn insecure_from_bytes_of_any_size(modulus: &[u8]) -> Result<Self> {
        let n = Int::from_be_bytes(modulus);
        if !(64..=MODULUS_BYTES).contains(&modulus.len()) || n.bits() != 8 * modulus.len() {
            return Err(Error::Parameters("the modulus has the wrong size"));
        }
        if n.div_rem_small(12).1 != 1 || prime::has_small_factor(n.limbs()) {
            return Err(Error::Parameters("the modulus is not a product of two safe primes"));
        }
        Ok(Self::new(Modulus::new(&n).expect("it is odd and of a fit size")))
    }

    /// The group of the RSA-2048 challenge number.
    pub fn challenge() -> Self {
        let n = Int::from_be_bytes(&hex::decode(CHALLENGE).expect("it is hexadecimal"));
        Self::new(Modulus::new(&n).expect("it is odd"))
    }

    /// The modulus, big-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.n.value().to_be_bytes(self.width()).expect("that is its length").to_vec()
    }

    /// The length in bytes of the modulus and of every value.
    pub fn width(&self) -> usize {
        self.n.byte_length()
    }

    /// The value of the empty set.
    pub fn base(&self) -> Value {
        Value(self.base.clone())
    }

    /// The one encoding of a value.
    pub fn encode(&self, value: &Value) -> Vec<u8> {
        self.n.encode(&value.0).to_vec()
    }

    /// Reads a value: a unit, at fixed width, strictly between 1 and N − 1.
    pub fn decode(&self, bytes: &[u8]) -> Option<Value> {
        let (value, one) = (self.n.decode(bytes)?, self.n.one());
        (value != one && value != self.n.neg(&one) && self.n.is_unit(&value).into()).then_some(Value(value))
    }

    /// Whether `witness` shows that `prime` is accumulated in `value`.
    pub fn verify(&self, value: &Value, prime: &Prime, witness: &Value) -> bool {
        self.n.pow_vartime(&witness.0, &prime.value) == value.0
    }

    /// The value of a set.
    pub fn accumulate(&self, primes: &[Prime], progress: &dyn Progress) -> Result<Value> {
        self.add(&self.base(), primes, progress)
    }

    /// A value, or a witness, with more primes accumulated. Advances `progress` by one for each.
    pub fn add(&self, value: &Value, primes: &[Prime], progress: &dyn Progress) -> Result<Value> {
        primes.chunks(4096).try_fold(value.clone(), |value, primes| {
            self.power(&value.0, &product(primes), primes.len(), progress).map(Value)
        })
    }

    /// The witness of each prime of a set, in order, for about 0.5·log₂(n) short exponentiations each.
    pub fn witnesses(&self, primes: &[Prime], progress: &dyn Progress) -> Result<Vec<Value>> {
        let threads = rayon::current_num_threads();
        progress.begin("proving", Some(steps_of_split(primes.len(), threads)));
        let mut witnesses = vec![self.base(); primes.len()];
        self.split(self.base.clone(), primes, &mut witnesses, threads, progress)?;
        Ok(witnesses)
    }

    pub(crate) fn new(n: Modulus) -> Self {
        static BASE: Label = label!("rsa base");
        let modulus = n.value().to_be_bytes(n.byte_length()).expect("that is its length");
        let mut wide = vec![0; modulus.len() + 16];
        blake3::Hasher::new_keyed(&BASE).update(&modulus).finalize_xof().fill(&mut wide);
        let root = n.reduce(&Int::from_be_bytes(&wide));
        Self { base: n.mul(&root, &root), n }
    }

    /// Every power N of a prime p has 2^N = 2 modulo p, and anyone can take roots modulo it. No product of two safe
    /// primes of one length shares a factor with 2^N − 2. This costs one exponentiation of full length.
    pub fn could_be_prime_power(&self) -> bool {
        let mut power = self.n.pow_of_two(self.n.value());
        self.n.sub_assign(&mut power, &self.n.reduce(&Int::from(2)));
        !bool::from(self.n.is_unit(&power))
    }

    /// A power with a long public exponent, advancing `progress` by `steps`.
    pub(crate) fn power(
        &self,
        base: &Residue,
        exponent: &Int,
        steps: usize,
        progress: &dyn Progress,
    ) -> Result<Residue> {
        let helped = rayon::current_num_threads() > 1;
        Ok(powers(&self.n, base, std::slice::from_ref(exponent), helped, steps, progress)?.remove(0))
    }

    /// `outside` has every prime of the set accumulated except `primes`. Each part of those takes in the others', and so
    /// on down. `threads` is how many this branch has to itself.
    fn split(
        &self,
        outside: Residue,
        primes: &[Prime],
        out: &mut [Value],
        threads: usize,
        progress: &dyn Progress,
    ) -> Result<()> {
        if primes.len() < 2 {
            out.fill(Value(outside));
            return Ok(());
        }
        let size = part_size(primes.len(), threads);
        let exponents = all_but_one(&Int::from(1), &primes.par_chunks(size).map(product).collect::<Vec<_>>());
        let outsides = powers(&self.n, &outside, &exponents, threads > 1, primes.len(), progress)?;
        drop(exponents);
        let threads = threads.div_ceil(outsides.len());
        let parts = (outsides, primes.par_chunks(size), out.par_chunks_mut(size)).into_par_iter().with_max_len(1);
        parts.try_for_each(|(outside, primes, out)| self.split(outside, primes, out, threads, progress))
    }
}

impl PartialEq for Group {
    fn eq(&self, other: &Self) -> bool {
        self.n.value() == other.n.value()
    }
}

impl Eq for Group {}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Group({} bits)", self.n.bits())
    }
}

pub(crate) fn product(primes: &[Prime]) -> Int {
    Int::product_vartime(&primes.iter().map(|prime| prime.value.clone()).collect::<Vec<_>>())
}

/// For each factor, `start` times all the others.
fn all_but_one(start: &Int, factors: &[Int]) -> Vec<Int> {
    if factors.len() == 1 {
        return vec![start.clone()];
    }
    let (left, right) = factors.split_at(factors.len() / 2);
    let half = |own, other| all_but_one(&start.mul_vartime(&Int::product_vartime(other)), own);
    let (mut left, right) = rayon::join(|| half(left, right), || half(right, left));
    left.extend(right);
    left
}

/// The most primes in each part of a split.
///
/// A split into k parts takes squarings for (k − 1)/k of the primes and stands for log₂(k) halvings, but its
/// multiplications grow with k. Four parts cost least. With eight, the multiplications just fill a second thread. In
/// very long sets, multiplying out more exponents would cost more than it saves.
fn part_size(len: usize, threads: usize) -> usize {
    len.div_ceil(match len {
        65_537.. => 2,
        64.. if threads > 1 => 8,
        _ => 4,
    })
}

fn steps_of_split(len: usize, threads: usize) -> u64 {
    if len < 2 {
        return 0;
    }
    let size = part_size(len, threads);
    let part = |part| steps_of_split(part, threads.div_ceil(len.div_ceil(size)));
    len as u64 + (len / size) as u64 * part(size) + part(len % size)
}
