//! Prime fields of 2^K + C elements, in constant time.

use std::array::from_fn;
use std::fmt::Debug;
use std::hint::black_box;
use std::ops::{Add, Mul, Neg, Sub};

use subtle::{Choice, ConditionallySelectable, ConstantTimeEq};
use zeroize::DefaultIsZeroes;

/// The field of 2^80 + 13 elements, which the paper measures. Too small for real use.
#[doc(hidden)]
pub type F80 = Element<2, 80, 13>;
/// The field of 2^112 + 25 elements.
pub type F112 = Element<2, 112, 25>;
/// The field of 2^128 + 51 elements.
pub type F128 = Element<3, 128, 51>;
/// The field of 2^192 + 133 elements.
pub type F192 = Element<4, 192, 133>;
/// The field of 2^256 + 297 elements.
pub type F256 = Element<5, 256, 297>;
/// A field that holds a whole padded 1024-bit residue, to measure what interleaving saves.
#[doc(hidden)]
pub type F1104 = Element<18, 1104, 913>;

/// One of the paper's fields, of prime order Π. No operation's time depends on the values, not even that of
/// `==`. The trait is sealed.
pub trait Field:
    sealed::Internal
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + From<u64>
    + Copy
    + DefaultIsZeroes
    + Eq
    + Debug
    + Send
    + Sync
    + 'static
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The length of an encoded element. Π is just above a power of 256, so the first byte is nearly always zero.
    const BYTES: usize;

    /// Reads exactly [`Self::BYTES`] big-endian bytes whose value is below Π.
    fn from_bytes(bytes: &[u8]) -> Option<Self>;

    /// Reduces a big-endian number of any length. The result is as good as uniform if the bytes are, and if there are
    /// at least 15 more than [`Self::BYTES`]. Indices and messages made from hashes must be made in this way.
    fn reduce_bytes(bytes: &[u8]) -> Self;

    /// Appends the encoding that [`Self::from_bytes`] reads.
    fn write(self, out: &mut Vec<u8>);

    /// The inverse, or zero for zero.
    fn invert(self) -> Self;

    /// Σ aᵢ·bᵢ, reduced only once. Panics if the lengths differ or exceed 2^28.
    #[doc(hidden)]
    fn dot(a: &[Self], b: &[Self]) -> Self;
}

pub(super) mod sealed {
    /// What only the encoding needs.
    pub trait Internal: subtle::ConditionallySelectable + subtle::ConstantTimeEq {
        /// Π, in little-endian limbs.
        fn order() -> Vec<u64>;
        fn limbs(&self) -> &[u64];
        /// The remainder and the quotient by Π of `self`·2^56 + `carry`. The carry and the quotient are below 2^56.
        fn shift_in(self, carry: u64) -> (Self, u64);
        /// The dot product, in time that depends on `public` but not on `secret`.
        fn dot_with_public(public: &[Self], secret: &[Self]) -> Self;
    }
}

/// An integer below 2^`K` + `C`, in `N` limbs. Users name it by [`F128`] or one of its siblings.
#[derive(Clone, Copy, Debug)]
pub struct Element<const N: usize, const K: usize, const C: u64>([u64; N]);

/// Marks the parameters that make a field, and for which the bounds in this file hold: K is a multiple of 8 and at
/// least 80, the top limb has 16 bits to spare, and C is below 2^12.
pub trait Prime {}
impl Prime for F80 {}
impl Prime for F112 {}
impl Prime for F128 {}
impl Prime for F192 {}
impl Prime for F256 {}
impl Prime for F1104 {}

impl<const N: usize, const K: usize, const C: u64> Element<N, K, C> {
    const ORDER: [u64; N] = {
        let mut limbs = small(C);
        limbs[N - 1] = 1 << (K % 64);
        limbs
    };

    /// `a − b` modulo Π, for a difference strictly between −Π and Π, and whether it was negative.
    #[inline(always)]
    fn difference(a: [u64; N], b: [u64; N]) -> (Self, bool) {
        let (difference, negative) = sub(a, b);
        // Hidden from the optimizer, which would otherwise be free to branch on it.
        let mask = black_box(u64::from(negative).wrapping_neg());
        (Self(add(difference, from_fn(|i| Self::ORDER[i] & mask))), negative)
    }

    /// `K` bits of `limbs`, from bit `start` on.
    #[inline(always)]
    fn digit(limbs: &[u64], start: usize) -> [u64; N] {
        let mut digit: [u64; N] = from_fn(|i| word(limbs, start + 64 * i));
        digit[N - 1] &= (1 << (K % 64)) - 1;
        digit
    }

    /// Reduces a number below 2^(2K + 30), using 2^K ≡ −C.
    #[inline(always)]
    fn reduce(wide: [[u64; N]; 2]) -> Self {
        let wide = wide.as_flattened();
        // x₀ + x₁·2^K + x₂·2^2K ≡ x₀ + C·(Π − x₁) + C²·x₂, which is positive and below 2^(K + 13).
        let (mut folded, negated) = (Self::digit(wide, 0), sub(Self::ORDER, Self::digit(wide, K)).0);
        let mut carry = word(wide, 2 * K).wrapping_mul(C * C);
        for i in 0..N {
            (folded[i], carry) = negated[i].carrying_mul_add(C, folded[i], carry);
        }
        Self::difference(Self::digit(&folded, 0), small(word(&folded, K).wrapping_mul(C))).0
    }

    /// Without `top_row`, the top limb of every aᵢ is zero.
    #[inline]
    fn sum_of_products(a: &[Self], b: &[Self], top_row: bool) -> Self {
        assert!(a.len() == b.len() && a.len() <= 1 << 28);
        let mut wide = [[0; N]; 2];
        for limb in 0..N - 1 {
            Self::add_row::<false>(wide.as_flattened_mut(), a, b, limb);
        }
        if top_row && K.is_multiple_of(64) {
            Self::add_row::<true>(wide.as_flattened_mut(), a, b, N - 1);
        } else if top_row {
            Self::add_row::<false>(wide.as_flattened_mut(), a, b, N - 1);
        }
        Self::reduce(wide)
    }

    /// Adds Σ aᵢ[`limb`]·bᵢ, at that limb's weight, to `wide`. With `BIT`, that limb of every aᵢ is 0 or 1.
    #[inline(always)]
    fn add_row<const BIT: bool>(wide: &mut [u64], a: &[Self], b: &[Self], limb: usize) {
        let mut sums = [(0u128, 0u64); N];
        for (a, b) in a.iter().zip(b) {
            for (j, (low, high)) in sums.iter_mut().enumerate() {
                let (x, y) = (a.0[limb], b.0[j]);
                if BIT || (K.is_multiple_of(64) && j == N - 1) {
                    *low = low.wrapping_add(x.wrapping_mul(y).into());
                } else {
                    let overflow;
                    (*low, overflow) = low.overflowing_add(u128::from(x).wrapping_mul(y.into()));
                    *high = high.wrapping_add(overflow.into());
                }
            }
        }
        let mut carry = 0u128;
        for (j, out) in wide[limb..].iter_mut().enumerate() {
            let (low, high) = sums.get(j).copied().unwrap_or_default();
            let (sum, overflow) = low.overflowing_add(carry.wrapping_add((*out).into()));
            (*out, carry) = (sum as u64, sum >> 64 | u128::from(high.wrapping_add(overflow.into())) << 64);
        }
    }
}

impl<const N: usize, const K: usize, const C: u64> Field for Element<N, K, C>
where
    Self: Prime,
{
    const ZERO: Self = Self([0; N]);
    const ONE: Self = Self(small(1));
    const BYTES: usize = K / 8 + 1;

    #[inline]
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if bytes.len() != Self::BYTES {
            return None;
        }
        let mut words = [[0; 8]; N];
        words.as_flattened_mut()[8 * N - Self::BYTES..].copy_from_slice(bytes);
        let limbs = from_fn(|i| u64::from_be_bytes(words[N - 1 - i]));
        sub(limbs, Self::ORDER).1.then_some(Self(limbs))
    }

    fn reduce_bytes(bytes: &[u8]) -> Self {
        bytes.rchunks(7).rev().fold(Self::ZERO, |sum, chunk| sealed::Internal::shift_in(sum, be_word(chunk)).0)
    }

    #[inline]
    fn write(self, out: &mut Vec<u8>) {
        let words: [[u8; 8]; N] = from_fn(|i| self.0[N - 1 - i].to_be_bytes());
        out.extend_from_slice(&words.as_flattened()[8 * N - Self::BYTES..]);
    }

    fn invert(self) -> Self {
        // The exponent Π − 2 is a one, a long run of zeros, and C − 2.
        let bit_is_set = |bit: usize| bit < 64 && (C - 2) >> bit & 1 == 1;
        (0..K).rev().fold(self, |power, bit| if bit_is_set(bit) { power * power * self } else { power * power })
    }

    #[inline]
    fn dot(a: &[Self], b: &[Self]) -> Self {
        Self::sum_of_products(a, b, true)
    }
}

impl<const N: usize, const K: usize, const C: u64> sealed::Internal for Element<N, K, C> {
    fn order() -> Vec<u64> {
        Self::ORDER.to_vec()
    }

    #[inline]
    fn limbs(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    fn dot_with_public(public: &[Self], secret: &[Self]) -> Self {
        // If K is a multiple of 64, only C of the elements have a top limb at all.
        Self::sum_of_products(public, secret, public.iter().any(|element| element.0[N - 1] != 0))
    }

    #[inline]
    fn shift_in(self, carry: u64) -> (Self, u64) {
        // Dividing by 2^K instead of Π overestimates the quotient by at most one.
        let estimate = word(&self.0, K - 56);
        let shifted: [u64; N] = from_fn(|i| self.0[i] << 56 | if i == 0 { carry } else { self.0[i - 1] >> 8 });
        let mut excess = [0; N];
        (excess[0], excess[1]) = estimate.carrying_mul(C, 0);
        let (rest, too_high) = Self::difference(Self::digit(&shifted, 0), excess);
        (rest, estimate.wrapping_sub(too_high.into()))
    }
}

impl<const N: usize, const K: usize, const C: u64> Add for Element<N, K, C> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::difference(add(self.0, other.0), Self::ORDER).0
    }
}

impl<const N: usize, const K: usize, const C: u64> Sub for Element<N, K, C> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::difference(self.0, other.0).0
    }
}

impl<const N: usize, const K: usize, const C: u64> Neg for Element<N, K, C> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::difference([0; N], self.0).0
    }
}

impl<const N: usize, const K: usize, const C: u64> Mul for Element<N, K, C> {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let mut wide = [[0; N]; 2];
        let product = wide.as_flattened_mut();
        for i in 0..N {
            let mut carry = 0;
            for j in 0..N {
                (product[i + j], carry) = self.0[i].carrying_mul_add(other.0[j], product[i + j], carry);
            }
            product[i + N] = carry;
        }
        Self::reduce(wide)
    }
}

impl<const N: usize, const K: usize, const C: u64> From<u64> for Element<N, K, C> {
    fn from(value: u64) -> Self {
        Self(small(value))
    }
}

impl<const N: usize, const K: usize, const C: u64> Default for Element<N, K, C> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize, const K: usize, const C: u64> DefaultIsZeroes for Element<N, K, C> {}

impl<const N: usize, const K: usize, const C: u64> ConditionallySelectable for Element<N, K, C> {
    fn conditional_select(a: &Self, b: &Self, choice: Choice) -> Self {
        Self(from_fn(|i| u64::conditional_select(&a.0[i], &b.0[i], choice)))
    }
}

impl<const N: usize, const K: usize, const C: u64> ConstantTimeEq for Element<N, K, C> {
    fn ct_eq(&self, other: &Self) -> Choice {
        self.0.ct_eq(&other.0)
    }
}

impl<const N: usize, const K: usize, const C: u64> PartialEq for Element<N, K, C> {
    fn eq(&self, other: &Self) -> bool {
        self.ct_eq(other).into()
    }
}

impl<const N: usize, const K: usize, const C: u64> Eq for Element<N, K, C> {}

/// The value of at most eight big-endian bytes.
#[inline]
pub(super) fn be_word(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

const fn small<const N: usize>(value: u64) -> [u64; N] {
    let mut limbs = [0; N];
    limbs[0] = value;
    limbs
}

/// 64 bits of `limbs`, from bit `start` on.
#[inline(always)]
fn word(limbs: &[u64], start: usize) -> u64 {
    let limb = |i: usize| limbs.get(i).map_or(0, |&limb| u128::from(limb));
    ((limb(start / 64 + 1) << 64 | limb(start / 64)) >> (start % 64)) as u64
}

#[inline(always)]
fn add<const N: usize>(mut a: [u64; N], b: [u64; N]) -> [u64; N] {
    let mut carry = false;
    for i in 0..N {
        (a[i], carry) = a[i].carrying_add(b[i], carry);
    }
    a
}

#[inline(always)]
fn sub<const N: usize>(mut a: [u64; N], b: [u64; N]) -> ([u64; N], bool) {
    let mut borrow = false;
    for i in 0..N {
        (a[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    (a, borrow)
}
