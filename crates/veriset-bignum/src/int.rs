//! Non-negative integers of any width.

use std::cmp::Ordering;
use std::fmt;

use subtle::{Choice, ConstantTimeEq};
use zeroize::{Zeroize, Zeroizing};

use crate::{ffi, limbs};

/// A non-negative integer. Its width in limbs is public and may include leading zeros; its value may be secret.
#[derive(Clone, Default)]
pub struct Int(pub(crate) Vec<u64>);

impl Int {
    /// From little-endian limbs, keeping their width.
    pub fn from_limbs(limbs: Vec<u64>) -> Self {
        Self(limbs)
    }

    /// From big-endian bytes, keeping their width.
    pub fn from_be_bytes(bytes: &[u8]) -> Self {
        Self(bytes.rchunks(8).map(|chunk| chunk.iter().fold(0, |limb, &byte| limb << 8 | u64::from(byte))).collect())
    }

    /// Uniform below 2^`bits`, from the operating system's generator.
    pub fn random(bits: usize) -> Self {
        let mut bytes = Zeroizing::new(vec![0; bits.div_ceil(8)]);
        getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
        if let Some(top) = bytes.first_mut() {
            *top &= 0xff >> (bits.wrapping_neg() % 8);
        }
        Self::from_be_bytes(&bytes)
    }

    /// The little-endian limbs.
    pub fn limbs(&self) -> &[u64] {
        &self.0
    }

    /// Exactly `length` big-endian bytes, or `None` if the value does not fit.
    pub fn to_be_bytes(&self, length: usize) -> Option<Zeroizing<Vec<u8>>> {
        let byte = |i: usize| self.0.get(i / 8).map_or(0, |limb| (limb >> (i % 8 * 8)) as u8);
        let excess = (length..8 * self.0.len()).fold(0, |excess, i| excess | byte(i));
        (excess == 0).then(|| Zeroizing::new((0..length).rev().map(byte).collect()))
    }

    /// The same value in exactly `width` limbs, or `None` if it does not fit.
    pub fn with_width(&self, width: usize) -> Option<Self> {
        let excess = self.0.iter().skip(width).fold(0, |excess, limb| excess | limb);
        (excess == 0).then(|| self.resized(width))
    }

    /// The same value without leading zero limbs, which reveals its length.
    pub fn trimmed(mut self) -> Self {
        self.0.truncate(self.significant().len());
        self
    }

    /// The length in bits. The time reveals the result, and nothing more.
    pub fn bits(&self) -> usize {
        let limbs = self.significant();
        limbs.last().map_or(0, |top| 64 * limbs.len() - top.leading_zeros() as usize)
    }

    /// The bit of weight 2^`index`.
    pub fn bit(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|limb| limb >> (index % 64) & 1 == 1)
    }

    /// Whether this is zero.
    pub fn is_zero(&self) -> bool {
        self.0.iter().fold(0, |any, limb| any | limb) == 0
    }

    /// The sum, one limb wider than the wider term.
    pub fn add(&self, other: &Self) -> Self {
        let mut sum = self.resized(self.0.len().max(other.0.len()) + 1);
        limbs::add(&mut sum.0, &other.0, !0);
        sum
    }

    /// The difference, as wide as the wider term, or `None` if it is negative.
    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        let mut difference = self.resized(self.0.len().max(other.0.len()));
        (!limbs::sub(&mut difference.0, &other.0, !0)).then_some(difference)
    }

    /// The product, as wide as both factors together. Quadratic.
    pub fn mul(&self, other: &Self) -> Self {
        let mut product = vec![0; self.0.len() + other.0.len()];
        for (i, a) in self.0.iter().enumerate() {
            let mut carry = 0;
            for (limb, b) in product[i..].iter_mut().zip(&other.0) {
                (*limb, carry) = a.carrying_mul_add(*b, *limb, carry);
            }
            product[i + other.0.len()] = carry;
        }
        Self(product)
    }

    /// The product, trimmed, by Karatsuba's method where that pays.
    pub fn mul_vartime(&self, other: &Self) -> Self {
        let (a, b) = (self.significant(), other.significant());
        let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
        if short.len() < 64 {
            return Self(ffi::mul_vartime(long, short));
        }
        // AWS-LC uses Karatsuba's method only on factors of one width.
        let width = if 2 * long.len() <= 3 * short.len() { long.len() } else { short.len() };
        let padded = |limbs: &[u64]| Self((0..width).map(|i| limbs.get(i).copied().unwrap_or(0)).collect());
        let (mut product, short) = (Self(vec![0; long.len() + short.len()]), padded(short));
        for (i, piece) in long.chunks(width).enumerate() {
            limbs::add(&mut product.0[i * width..], &Self(ffi::mul_vartime(&padded(piece).0, &short.0)).0, !0);
        }
        product.trimmed()
    }

    /// The product of all `factors`, by a balanced tree, on all cores.
    pub fn product_vartime(factors: &[Self]) -> Self {
        let (left, right) = factors.split_at(factors.len() / 2);
        let (left, right) = match factors {
            [] => return Self::from(1),
            [only] => return only.clone(),
            _ if factors.len() < 256 => (Self::product_vartime(left), Self::product_vartime(right)),
            _ => rayon::join(|| Self::product_vartime(left), || Self::product_vartime(right)),
        };
        left.mul_vartime(&right)
    }

    /// The quotient and the remainder, trimmed. Panics if `divisor` is zero.
    pub fn div_rem_vartime(&self, divisor: &Self) -> (Self, Self) {
        assert!(!divisor.is_zero(), "division by zero");
        let (quotient, rest) = ffi::div_rem_vartime(self.significant(), divisor.significant());
        (Self(quotient).trimmed(), Self(rest).trimmed())
    }

    /// The quotient, at the same width, and the remainder. Panics if `divisor` is zero.
    ///
    /// The divisor is public. The division goes bit by bit, as the processor's own takes variable time.
    pub fn div_rem_small(&self, divisor: u32) -> (Self, u32) {
        assert!(divisor != 0, "division by zero");
        let (mut quotient, mut rest) = (vec![0; self.0.len()], 0u64);
        for index in (0..64 * self.0.len()).rev() {
            rest = rest << 1 | u64::from(self.bit(index));
            let fits = limbs::mask(rest >= u64::from(divisor));
            rest -= u64::from(divisor) & fits;
            quotient[index / 64] |= fits & 1 << (index % 64);
        }
        (Self(quotient), rest as u32)
    }

    /// The inverse modulo any `modulus` above 1, trimmed, if there is one.
    pub fn invert_vartime(&self, modulus: &Self) -> Option<Self> {
        (modulus.bits() > 1)
            .then(|| ffi::invert_vartime(self.significant(), modulus.significant()))?
            .map(Self)
            .map(Self::trimmed)
    }

    /// The value times 2^`bits`, wider by as many limbs as that may need.
    pub fn shl(&self, bits: usize) -> Self {
        let limb =
            |i: usize, back: usize| i.checked_sub(back).and_then(|i| self.0.get(i)).map_or(0, |&l| u128::from(l));
        let shifted = |i| ((limb(i, bits / 64) << 64 | limb(i, bits / 64 + 1)) << (bits % 64) >> 64) as u64;
        Self((0..self.0.len() + bits.div_ceil(64)).map(shifted).collect())
    }

    /// The value divided by 2^`bits`, narrower by the whole limbs that fall off.
    pub fn shr(&self, bits: usize) -> Self {
        let limb = |i: usize| self.0.get(i).map_or(0, |&limb| u128::from(limb));
        Self((bits / 64..self.0.len()).map(|i| ((limb(i + 1) << 64 | limb(i)) >> (bits % 64)) as u64).collect())
    }

    /// Cuts or pads to `width`, without leaving a copy behind as a growing vector would.
    pub(crate) fn resized(&self, width: usize) -> Self {
        let (mut limbs, shared) = (vec![0; width], width.min(self.0.len()));
        limbs[..shared].copy_from_slice(&self.0[..shared]);
        Self(limbs)
    }

    pub(crate) fn significant(&self) -> &[u64] {
        &self.0[..self.0.iter().rposition(|&limb| limb != 0).map_or(0, |top| top + 1)]
    }
}

impl From<u64> for Int {
    fn from(value: u64) -> Self {
        Self(vec![value])
    }
}

impl ConstantTimeEq for Int {
    fn ct_eq(&self, other: &Self) -> Choice {
        let limb = |int: &Self, i: usize| int.0.get(i).copied().unwrap_or(0);
        (0..self.0.len().max(other.0.len())).fold(0, |any, i| any | (limb(self, i) ^ limb(other, i))).ct_eq(&0)
    }
}

impl PartialEq for Int {
    fn eq(&self, other: &Self) -> bool {
        self.ct_eq(other).into()
    }
}

impl Eq for Int {}

impl Ord for Int {
    fn cmp(&self, other: &Self) -> Ordering {
        limbs::less(&other.0, &self.0).cmp(&limbs::less(&self.0, &other.0))
    }
}

impl PartialOrd for Int {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Int({} limbs)", self.0.len())
    }
}

impl Drop for Int {
    fn drop(&mut self) {
        // Limbs past the length are never secret: only zeros are ever cut off.
        self.0.iter_mut().zeroize();
    }
}
