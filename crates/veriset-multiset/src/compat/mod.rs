//! The multiset hashes that other systems deploy, bit for bit.
//!
//! Take one of these to agree with such a system, or [`Ristretto255`] for a prime-field curve. Otherwise
//! [`Gls254`](crate::Gls254) is faster. None of those systems has a keyed mode: here a keyed hash is the same hash of
//! each element's keyed BLAKE2s-256.
//!
//! ```
//! use veriset_multiset::MultisetHash;
//! use veriset_multiset::compat::Ristretto255;
//!
//! let mut hash = Ristretto255::new();
//! hash.insert(b"Hello");
//! assert_eq!(hash.digest()[..4], [0x0a, 0x8b, 0x85, 0x11]);
//! ```

#![forbid(unsafe_code)]

mod adhash;
mod lthash;
mod muhash;
mod ristretto;

#[doc(hidden)]
pub use adhash::InsecureAdHash;
pub use lthash::LtHash16;
pub use muhash::MuHash3072;
pub use ristretto::Ristretto255;

/// A commutative group, written additively, with a hash into it.
trait Group: Clone {
    const BYTES: usize;

    fn zero() -> Self;
    fn hash(element: &[u8]) -> Self;
    fn add(&mut self, other: &Self);
    fn subtract(&mut self, other: &Self);
    fn to_bytes(&self) -> Vec<u8>;
    /// Takes exactly `BYTES` bytes, and says what is wrong with any that `to_bytes` cannot return.
    fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str>;

    /// Adds `multiplicity` times the hash of `element`, by doubling. The time depends on the multiplicity.
    fn update(&mut self, element: &[u8], multiplicity: i64) {
        let (mut term, mut rest) = (Self::hash(element), multiplicity.unsigned_abs());
        loop {
            match (rest & 1 == 1, multiplicity < 0) {
                (true, false) => self.add(&term),
                (true, true) => self.subtract(&term),
                (false, _) => {}
            }
            rest >>= 1;
            if rest == 0 {
                return;
            }
            term.add(&term.clone());
        }
    }
}

/// Defines a public multiset hash as a sum in a [`Group`].
macro_rules! multiset_hash {
    ($(#[$doc:meta])* $hash:ident, $group:ty, $name:literal, $security_bits:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $hash {
            sum: $group,
            key: Option<$crate::Key>,
        }

        impl $crate::sealed::Sealed for $hash {}

        impl $crate::MultisetHash for $hash {
            const NAME: &'static str = $name;
            const SECURITY_BITS: u32 = $security_bits;
            const ENCODED_LEN: usize = <$group>::BYTES;

            fn with_key(key: Option<&$crate::Key>) -> Self {
                Self { sum: <$group>::zero(), key: key.cloned() }
            }

            fn update(&mut self, element: &[u8], multiplicity: i64) {
                match &self.key {
                    Some(key) => self.sum.update(&key.hash(element), multiplicity),
                    None => self.sum.update(element, multiplicity),
                }
            }

            fn union(&mut self, other: &Self) -> Result<(), $crate::Error> {
                (self.key == other.key).then(|| self.sum.add(&other.sum)).ok_or($crate::Error::KeyMismatch)
            }

            fn difference(&mut self, other: &Self) -> Result<(), $crate::Error> {
                (self.key == other.key).then(|| self.sum.subtract(&other.sum)).ok_or($crate::Error::KeyMismatch)
            }

            fn encode(&self) -> Vec<u8> {
                self.sum.to_bytes()
            }

            fn decode(bytes: &[u8], key: Option<&$crate::Key>) -> Result<Self, $crate::Error> {
                let (algorithm, expected, found) = (Self::NAME, Self::ENCODED_LEN, bytes.len());
                if found != expected {
                    return Err($crate::Error::Length { algorithm, expected, found });
                }
                let sum = <$group>::from_bytes(bytes).map_err(|cause| $crate::Error::Invalid { algorithm, cause })?;
                Ok(Self { sum, key: key.cloned() })
            }
        }
    };
}
use multiset_hash;
