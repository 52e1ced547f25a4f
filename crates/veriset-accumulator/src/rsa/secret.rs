//! The RSA accumulator's arithmetic with the factors of the modulus, in constant time.

use std::fmt;

use rayon::prelude::*;
use veriset_bignum::{Crt, Int, Modulus, Residue, SafePrimeForm};
use zeroize::Zeroizing;

use super::fixed_base::Table;
use super::group::{Group, MODULUS_BYTES, Value};
use super::prime::Prime;
use crate::error::{Error, Result};
use crate::hash::{self, Label, label};
use crate::progress::Progress;

/// Two safe primes p and q.
#[derive(Clone)]
pub struct SecretKey {
    group: Group,
    crt: Crt,
    /// The primes (p − 1)/2 and (q − 1)/2: the orders of the squares modulo p and q.
    orders: [Modulus; 2],
}

/// A secret exponent, modulo each of the two orders.
type Exponent = [Residue; 2];

impl SecretKey {
    /// Draws a key with a modulus of 3,072 bits, which takes several seconds.
    pub fn generate(progress: &dyn Progress) -> Result<Self> {
        let mut seed = Zeroizing::new([0; 32]);
        hash::fill_random(&mut *seed)?;
        Self::from_seed(8 * MODULUS_BYTES, &seed, progress)
    }

    /// The key that a seed determines. `bits` is a multiple of 128 from 512 to 3,072; below 2,048 is for tests only.
    pub fn from_seed(bits: usize, seed: &[u8; 32], progress: &dyn Progress) -> Result<Self> {
        static START: Label = label!("rsa key");
        if !bits.is_multiple_of(128) || !(512..=8 * MODULUS_BYTES).contains(&bits) {
            return Err(Error::Parameters("the modulus has the wrong size"));
        }
        progress.begin("finding safe primes", None);
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&START));
        let mut stream = Zeroizing::new(hasher.update(seed).update(&(bits as u64).to_be_bytes()).finalize_xof());
        let mut find = |form| {
            let mut start = Zeroizing::new(vec![0; bits / 16]);
            stream.fill(&mut start);
            // Two high bits make the modulus full length, and a clear bit leaves room to search upwards.
            (start[0], start[8]) = (start[0] | 0xc0, start[8] & 0x7f);
            veriset_bignum::next_safe_prime(&Int::from_be_bytes(&start), form, &|_| progress.tick(1).is_ok())
                .map_err(|_| Error::Cancelled)
        };
        Self::new(&find(SafePrimeForm::Eleven)?, &find(SafePrimeForm::TwentyThree)?)
    }

    /// Reads p and q, big-endian, of equal length. That they are safe primes is left to [`SecretKey::validate`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (p, q) = bytes.split_at(bytes.len() / 2);
        let key = Self::new(&Int::from_be_bytes(p), &Int::from_be_bytes(q))?;
        if bytes.len().is_multiple_of(16) && key.group.n.bits() == 8 * bytes.len() { Ok(key) } else { Err(UNSAFE) }
    }

    /// What [`SecretKey::from_bytes`] reads.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let width = self.group.width();
        let mut bytes = Zeroizing::new(Vec::with_capacity(width));
        for factor in self.crt.factors() {
            bytes.extend_from_slice(&factor.value().to_be_bytes(width / 2).expect("each is half of the modulus"));
        }
        bytes
    }

    /// Checks that both factors are safe primes, and too far apart for Fermat's method. Takes about 0.1 s.
    pub fn validate(&self) -> Result<()> {
        let [p, q] = self.crt.factors().each_ref().map(Modulus::value);
        let apart = p.checked_sub(q).or_else(|| q.checked_sub(p)).is_some_and(|gap| gap.bits() + 100 > p.bits());
        let safe = rayon::join(|| veriset_bignum::is_safe_prime(p), || veriset_bignum::is_safe_prime(q));
        if apart && safe == (true, true) { Ok(()) } else { Err(UNSAFE) }
    }

    /// The public key.
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Whether `value` is a square modulo both factors, as every honest value is. Exponents are reduced modulo the
    /// orders of the squares, so a power of anything else may have the wrong sign modulo one factor, which reveals it.
    pub(crate) fn is_square(&self, value: &Value) -> bool {
        self.crt.pow(&value.0, self.orders.each_ref().map(Modulus::value)) == self.group.n.one()
    }

    /// As [`Group::accumulate`].
    pub fn accumulate(&self, primes: &[Prime]) -> Result<Value> {
        self.add(&self.group.base(), primes)
    }

    /// As [`Group::add`]. The value must be one that this key's own set had.
    pub fn add(&self, value: &Value, primes: &[Prime]) -> Result<Value> {
        twice(|| self.pow(value, &self.product(primes)))
    }

    /// The value without `primes`, which is also their witness. The value must be one that this key's own set had, and
    /// they must be members: otherwise the result is a forgery.
    pub fn remove(&self, value: &Value, primes: &[Prime]) -> Result<Value> {
        twice(|| {
            let product = self.product(primes);
            self.pow(value, &[0, 1].map(|i| self.orders[i].invert_in_prime_field(&product[i])))
        })
    }

    /// As [`Group::witnesses`].
    pub fn witnesses(&self, primes: &[Prime], progress: &dyn Progress) -> Result<Vec<Value>> {
        progress.begin("proving", Some(primes.len() as u64));
        let bases = self.crt.split(&self.group.base);
        let table = |i: usize| Table::new(&self.crt.factors()[i], &bases[i], primes.len());
        let (for_p, for_q) = rayon::join(|| table(0), || table(1));

        // Each block starts from the product of the other blocks, and goes on in the same way inside.
        let size = primes.len().div_ceil(rayon::current_num_threads()).next_multiple_of(16).clamp(16, 128);
        let products: Vec<Exponent> = primes.par_chunks(size).map(|block| self.product(block)).collect();
        let one = self.product(&[]);
        let (outside, total) = (self.all_but_one(&one, &products), self.product(primes));
        let blocks = primes.par_chunks(size).zip(outside).with_max_len(1).map(|(block, outside)| {
            let factors: Vec<Exponent> = block.iter().map(|prime| self.reduce(prime)).collect();
            let exponents = self.all_but_one(&outside, &factors);
            if exponents.iter().zip(&factors).any(|(exponent, factor)| self.mul(exponent, factor) != total) {
                return Err(Error::Fault);
            }
            let plain = |i: usize| exponents.iter().map(|e| self.orders[i].retrieve(&e[i])).collect::<Vec<_>>();
            let halves = for_p.powers(&plain(0)).into_iter().zip(for_q.powers(&plain(1)));
            let witnesses: Vec<Value> = halves.map(|(p, q)| Value(self.crt.combine([&p, &q]))).collect();
            let product = self.product_of_values(&witnesses);
            progress.tick(block.len())?;
            Ok((witnesses, (product, self.sum(exponents))))
        });
        let (witnesses, (products, sums)): (Vec<_>, (Vec<_>, Vec<_>)) =
            blocks.collect::<Result<Vec<_>>>()?.into_iter().unzip();

        // One faulty witness would reveal the factors, and would also spoil this product.
        let sound =
            primes.is_empty() || self.product_of_values(&products) == self.pow(&self.group.base(), &self.sum(sums));
        if sound { Ok(witnesses.into_iter().flatten().collect()) } else { Err(Error::Fault) }
    }

    /// One full-size exponentiation by the Chinese remainder theorem: the benchmark's unit.
    #[doc(hidden)]
    pub fn bare_exponentiation(&self, value: &Value) -> Value {
        self.pow(value, &self.orders.each_ref().map(|order| order.reduce(self.group.n.value())))
    }

    fn new(p: &Int, q: &Int) -> Result<Self> {
        let crt = Crt::new(p, q).ok_or(UNSAFE)?;
        let [Some(for_p), Some(for_q)] = [p, q].map(|factor| Modulus::new(&factor.shr(1))) else { return Err(UNSAFE) };
        Ok(Self { group: Group::new(crt.modulus().clone()), crt, orders: [for_p, for_q] })
    }

    fn pow(&self, square: &Value, exponent: &Exponent) -> Value {
        Value(self.crt.pow(&square.0, [0, 1].map(|i| self.orders[i].retrieve(&exponent[i])).each_ref()))
    }

    fn reduce(&self, prime: &Prime) -> Exponent {
        self.orders.each_ref().map(|order| order.reduce(&prime.value))
    }

    fn mul(&self, a: &Exponent, b: &Exponent) -> Exponent {
        [0, 1].map(|i| self.orders[i].mul(&a[i], &b[i]))
    }

    fn sum(&self, terms: Vec<Exponent>) -> Exponent {
        let add = |mut sum: Exponent, term: Exponent| {
            (0..2).for_each(|i| self.orders[i].add_assign(&mut sum[i], &term[i]));
            sum
        };
        terms.into_iter().reduce(add).expect("no caller sums nothing")
    }

    fn product(&self, primes: &[Prime]) -> Exponent {
        let factors = primes.par_iter().with_min_len(256).map(|prime| self.reduce(prime));
        factors.reduce(|| self.orders.each_ref().map(Modulus::one), |a, b| self.mul(&a, &b))
    }

    fn product_of_values(&self, values: &[Value]) -> Value {
        let mut all = self.group.n.one();
        values.iter().for_each(|value| self.group.n.mul_assign(&mut all, &value.0));
        Value(all)
    }

    /// For each factor, `start` times all the others: the product on its left times the product on its right.
    fn all_but_one(&self, start: &Exponent, factors: &[Exponent]) -> Vec<Exponent> {
        let running = |product: &mut Exponent, factor| Some(std::mem::replace(product, self.mul(product, factor)));
        let mut products: Vec<Exponent> = factors.iter().scan(start.clone(), running).collect();
        for (left, right) in products.iter_mut().rev().zip(factors.iter().rev().scan(self.product(&[]), running)) {
            *left = self.mul(left, &right);
        }
        products
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").field("group", &self.group).finish_non_exhaustive()
    }
}

const UNSAFE: Error = Error::Parameters("the secret is not two distant safe primes of equal length");

/// A result that is wrong modulo only one factor reveals both, so none is released unless two runs agree.
fn twice(compute: impl Fn() -> Value) -> Result<Value> {
    let first = compute();
    if first == compute() { Ok(first) } else { Err(Error::Fault) }
}
