//! Arithmetic modulo an odd number, in Montgomery form.

use std::fmt;
use std::sync::Arc;

use subtle::{Choice, ConstantTimeEq};

use crate::ffi::Montgomery;
use crate::int::Int;
use crate::{coprime, limbs};

/// An odd modulus above 1. It may be secret, though its length in bits is not. Clones share one context.
#[derive(Clone)]
pub struct Modulus(Arc<Constants>);

struct Constants {
    context: Montgomery,
    n: Int,
    bits: usize,
    r_squared: Residue,
    r_cubed: Residue,
    plain_one: Int,
}

/// A value modulo some [`Modulus`], in Montgomery form. Using it with another modulus gives nonsense or a panic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Residue(Int);

impl Modulus {
    /// `None` if `n` is even, 1, or longer than 65,536 bits.
    pub fn new(n: &Int) -> Option<Self> {
        let (n, bits) = (n.clone().trimmed(), n.bits());
        let context = (bits > 1).then(|| Montgomery::new(&n.0))??;
        let (r_squared, plain_one) = (Residue(Int(context.r_squared())), Int::from(1).resized(n.0.len()));
        let mut r_cubed = r_squared.clone();
        context.mul(&mut r_cubed.0.0, None);
        Some(Self(Arc::new(Constants { context, n, bits, r_squared, r_cubed, plain_one })))
    }

    /// The modulus itself.
    pub fn value(&self) -> &Int {
        &self.0.n
    }

    /// Its length in bits.
    pub fn bits(&self) -> usize {
        self.0.bits
    }

    /// Its length in bytes, which is that of every encoded residue.
    pub fn byte_length(&self) -> usize {
        self.0.bits.div_ceil(8)
    }

    /// The residue of 1.
    pub fn one(&self) -> Residue {
        self.reduce(&self.0.plain_one)
    }

    /// The residue of an integer of any width.
    pub fn reduce(&self, value: &Int) -> Residue {
        let width = self.0.n.0.len();
        let times = |limbs: &[u64], factor| {
            let mut piece = Residue(Int(vec![0; width]));
            piece.0.0[..limbs.len()].copy_from_slice(limbs);
            self.mul_assign(&mut piece, factor);
            piece
        };
        // Horner's scheme in base R, whose first shift is folded into the top piece's change of form.
        let mut pieces = value.0.chunks(width).rev();
        let top = pieces.next().unwrap_or_default();
        let mut sum = times(top, if pieces.len() == 0 { &self.0.r_squared } else { &self.0.r_cubed });
        for (done, piece) in pieces.enumerate() {
            if done > 0 {
                self.mul_assign(&mut sum, &self.0.r_squared);
            }
            self.add_assign(&mut sum, &times(piece, &self.0.r_squared));
        }
        sum
    }

    /// The integer below the modulus that a residue stands for, at the modulus's width.
    pub fn retrieve(&self, residue: &Residue) -> Int {
        let mut plain = residue.0.clone();
        self.0.context.mul(&mut plain.0, Some(&self.0.plain_one.0));
        plain
    }

    /// Reads exactly [`Self::byte_length`] big-endian bytes whose value is below the modulus.
    pub fn decode(&self, bytes: &[u8]) -> Option<Residue> {
        let value = (bytes.len() == self.byte_length()).then(|| Int::from_be_bytes(bytes))?;
        limbs::less(&value.0, &self.0.n.0).then(|| self.reduce(&value))
    }

    /// The one encoding that [`Self::decode`] accepts.
    pub fn encode(&self, residue: &Residue) -> zeroize::Zeroizing<Vec<u8>> {
        self.retrieve(residue).to_be_bytes(self.byte_length()).expect("a residue is below its modulus")
    }

    /// `a + b`, into `a`.
    pub fn add_assign(&self, a: &mut Residue, b: &Residue) {
        let carry = limbs::add(&mut a.0.0, &b.0.0, !0);
        limbs::reduce_once(&mut a.0.0, carry, &self.0.n.0);
    }

    /// `a − b`, into `a`.
    pub fn sub_assign(&self, a: &mut Residue, b: &Residue) {
        let borrow = limbs::sub(&mut a.0.0, &b.0.0, !0);
        limbs::add(&mut a.0.0, &self.0.n.0, limbs::mask(borrow));
    }

    /// `−a`.
    pub fn neg(&self, a: &Residue) -> Residue {
        let mut negated = Residue(Int(vec![0; self.0.n.0.len()]));
        self.sub_assign(&mut negated, a);
        negated
    }

    /// `a·b`.
    pub fn mul(&self, a: &Residue, b: &Residue) -> Residue {
        let mut product = a.clone();
        self.mul_assign(&mut product, b);
        product
    }

    /// `a·b`, into `a`, without allocating.
    #[inline]
    pub fn mul_assign(&self, a: &mut Residue, b: &Residue) {
        self.0.context.mul(&mut a.0.0, Some(&b.0.0));
    }

    /// `a²`, into `a`, without allocating.
    #[inline]
    pub fn square_assign(&self, a: &mut Residue) {
        self.0.context.mul(&mut a.0.0, None);
    }

    /// `base^exponent`.
    pub fn pow(&self, base: &Residue, exponent: &Int) -> Residue {
        self.reduce(&self.pow_retrieved(base, exponent))
    }

    /// [`Self::pow`] and then [`Self::retrieve`], without the two changes of form between them.
    pub fn pow_retrieved(&self, base: &Residue, exponent: &Int) -> Int {
        Int(self.0.context.pow(&self.retrieve(base).0, &exponent.0))
    }

    /// `base^exponent`, in time that depends on the exponent's value but not on the base's.
    pub fn pow_vartime(&self, base: &Residue, exponent: &Int) -> Residue {
        self.reduce(&Int(self.0.context.pow_vartime(&self.retrieve(base).0, exponent.significant())))
    }

    /// Two powers at once. With AVX-512 IFMA this is much faster than two calls of [`Self::pow`] if both moduli have
    /// exactly 1024, 1536 or 2048 bits and both exponents have their width.
    pub fn pow_pair(moduli: [&Self; 2], bases: [&Residue; 2], exponents: [&Int; 2]) -> [Residue; 2] {
        let bases = [0, 1].map(|i| moduli[i].retrieve(bases[i]));
        let contexts = moduli.map(|modulus| &modulus.0.context);
        let powers =
            Montgomery::pow_pair(contexts, bases.each_ref().map(Int::limbs), exponents.map(Int::limbs)).map(Int);
        [0, 1].map(|i| moduli[i].reduce(&powers[i]))
    }

    /// `2·a`, into `a`, where `mask` is set.
    #[inline]
    pub(crate) fn double_assign(&self, a: &mut Residue, mask: u64) {
        let mut carry = 0;
        for limb in &mut a.0.0 {
            (*limb, carry) = (*limb ^ (mask & (*limb ^ (*limb << 1 | carry))), *limb >> 63);
        }
        limbs::reduce_once(&mut a.0.0, carry & mask != 0, &self.0.n.0);
    }

    /// Whether `a` has no factor in common with the modulus.
    pub fn is_unit(&self, a: &Residue) -> Choice {
        // The factor R of the Montgomery form is a power of two, so it changes no common divisor.
        coprime::coprime(&self.0.n.0, &a.0.0)
    }

    /// The inverse, if there is one. The value is hidden by a random factor, but the time depends on the modulus, so
    /// for a secret prime modulus use [`Self::invert_in_prime_field`]. Meant for moduli without small factors: it
    /// tries again for as long as the random factor has no inverse.
    pub fn invert(&self, a: &Residue) -> Option<Residue> {
        let plain = bool::from(self.is_unit(a)).then(|| self.retrieve(a))?;
        std::iter::repeat_with(|| self.0.context.invert_blinded(&plain.0))
            .flatten()
            .next()
            .map(|i| self.reduce(&Int(i)))
    }

    /// `a^(n − 2)`: the inverse if the modulus is prime and `a` is not zero.
    pub fn invert_in_prime_field(&self, a: &Residue) -> Residue {
        self.pow(a, &self.0.n.checked_sub(&Int::from(2)).expect("a modulus is at least 3"))
    }
}

impl fmt::Debug for Modulus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Modulus({} bits)", self.0.bits)
    }
}

impl Residue {
    /// The little-endian limbs of the value times R modulo n, where R is 2^64 to the power of the modulus's width.
    #[inline]
    pub fn limbs(&self) -> &[u64] {
        &self.0.0
    }

    /// The residue that has these [`Self::limbs`].
    pub fn from_limbs(limbs: Vec<u64>) -> Self {
        Self(Int(limbs))
    }

    /// Takes the value of `other` if `choice` is set.
    #[inline]
    pub fn conditional_assign(&mut self, other: &Self, choice: Choice) {
        assert_eq!(self.0.0.len(), other.0.0.len());
        let mask = u64::from(choice.unwrap_u8()).wrapping_neg();
        for (limb, other) in self.0.0.iter_mut().zip(&other.0.0) {
            *limb ^= mask & (*limb ^ other);
        }
    }

    /// Takes the value of `table[index]` for a secret index, reading every entry. Past the end, it becomes zero.
    pub fn select_from(&mut self, table: &[Self], index: usize) {
        self.0.0.fill(0);
        for (position, entry) in table.iter().enumerate() {
            assert_eq!(self.0.0.len(), entry.0.0.len());
            let mask = limbs::mask(position == index);
            for (limb, entry) in self.0.0.iter_mut().zip(&entry.0.0) {
                *limb |= mask & entry;
            }
        }
    }
}

impl ConstantTimeEq for Residue {
    fn ct_eq(&self, other: &Self) -> Choice {
        self.0.ct_eq(&other.0)
    }
}
