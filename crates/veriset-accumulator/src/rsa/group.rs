//! The RSA accumulator's arithmetic with the public key alone.

use std::fmt;

use veriset_bignum::{Int, Modulus, Residue};

use super::prime::{self, Prime};
use crate::hash::{Label, label};
use crate::{Error, Progress, Result};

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
    pub(super) n: Modulus,
    pub(super) base: Residue,
}

/// An accumulated value or a membership witness, in the group that made or decoded it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value(pub(crate) Residue);

impl Group {
    /// Reads a modulus of exactly 2,048 or 3,072 bits, big-endian, that could be a product of two safe primes.
    pub fn from_bytes(modulus: &[u8]) -> Result<Self> {
        if ![256, super::MODULUS_BYTES].contains(&modulus.len()) {
            return Err(Error::Parameters("the modulus has the wrong size"));
        }
        Self::insecure_from_bytes_of_any_size(modulus)
    }

    /// As [`Group::from_bytes`], for tests, which may use a modulus that anyone can factor.
    pub fn insecure_from_bytes_of_any_size(modulus: &[u8]) -> Result<Self> {
        let n = Int::from_be_bytes(modulus);
        if !(64..=super::MODULUS_BYTES).contains(&modulus.len()) || n.bits() != 8 * modulus.len() {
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
            let [power] = self.powers(&value.0, [&product(primes)], primes.len(), progress)?;
            Ok(Value(power))
        })
    }

    /// The witness of each prime of a set, in order, for about 0.6·log₂(n) short exponentiations each.
    pub fn witnesses(&self, primes: &[Prime], progress: &dyn Progress) -> Result<Vec<Value>> {
        progress.begin("proving", Some(steps_of_split(primes.len())));
        let mut witnesses = vec![self.base(); primes.len()];
        self.split(self.base.clone(), primes, &mut witnesses, rayon::current_num_threads(), progress)?;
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

    /// `outside` has every prime of the set accumulated except `primes`. Each half takes in the other's, and so on down.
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
        let (left, right) = primes.split_at(primes.len() / 2);
        let (left_out, right_out) = out.split_at_mut(left.len());
        let [for_left, for_right] = if threads > 1 {
            // Near the root there are idle threads, and using them beats sharing the squarings.
            let power = |half: &[Prime]| self.add(&Value(outside.clone()), half, progress);
            let (for_left, for_right) = rayon::join(|| power(right), || power(left));
            [for_left?.0, for_right?.0]
        } else {
            self.powers(&outside, [&product(right), &product(left)], primes.len(), progress)?
        };
        let (left, right) = rayon::join(
            || self.split(for_left, left, left_out, threads.div_ceil(2), progress),
            || self.split(for_right, right, right_out, threads.div_ceil(2), progress),
        );
        left.and(right)
    }

    /// Several public powers of one base for the squarings of one (Yao's method), advancing `progress` by `steps`.
    ///
    /// Each exponent is cut into odd windows from the low end. The running square is multiplied into the bucket of the
    /// window that starts at its bit, and at the end bucket d is raised to the power d.
    pub(super) fn powers<const K: usize>(
        &self,
        base: &Residue,
        exponents: [&Int; K],
        steps: usize,
        progress: &dyn Progress,
    ) -> Result<[Residue; K]> {
        let n = &self.n;
        let bits = exponents.iter().map(|exponent| exponent.bits()).max().unwrap_or(0);
        let window = (1..=12).min_by_key(|window| bits / (window + 1) + (1 << window)).expect("there are twelve");
        let times = |target: &mut Option<Residue>, factor: &Residue| match target {
            Some(target) => n.mul_assign(target, factor),
            None => *target = Some(factor.clone()),
        };
        let mut buckets = [(); K].map(|()| vec![None; 1 << (window - 1)]);
        let (mut square, mut next_window, mut reported) = (base.clone(), [0; K], 0);
        for bit in 0..bits {
            for (k, exponent) in exponents.iter().enumerate() {
                if bit >= next_window[k] && exponent.bit(bit) {
                    let half = (1..window).map(|i| usize::from(exponent.bit(bit + i)) << (i - 1)).sum::<usize>();
                    times(&mut buckets[k][half], &square);
                    next_window[k] = bit + window;
                }
            }
            n.square_assign(&mut square);
            if bit % 8192 == 8191 {
                let done = steps * bit / bits;
                progress.tick(done - std::mem::replace(&mut reported, done))?;
            }
        }
        progress.tick(steps - reported)?;
        Ok(buckets.map(|buckets| {
            // With running products from the top, bucket i ends up i times in `weighted` and once in `all`.
            let (mut all, mut weighted) = (None, None);
            for bucket in buckets.iter().rev() {
                all.iter().for_each(|all| times(&mut weighted, all));
                bucket.iter().for_each(|bucket| times(&mut all, bucket));
            }
            weighted.iter().for_each(|weighted| times(&mut all, &n.mul(weighted, weighted)));
            all.unwrap_or_else(|| n.one())
        }))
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

pub(super) fn product(primes: &[Prime]) -> Int {
    Int::product_vartime(&primes.iter().map(|prime| prime.value.clone()).collect::<Vec<_>>())
}

fn steps_of_split(len: usize) -> u64 {
    if len < 2 { 0 } else { len as u64 + steps_of_split(len / 2) + steps_of_split(len - len / 2) }
}
