//! What these hashes share: each is a sum in a group.

/// A commutative group, written additively, with a hash into it.
pub(super) trait Group: Clone {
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
            key: Option<$crate::key::Key>,
        }

        impl $crate::hash::Sealed for $hash {}

        impl $crate::hash::MultisetHash for $hash {
            const NAME: &'static str = $name;
            const SECURITY_BITS: u32 = $security_bits;
            const ENCODED_LEN: usize = <$group>::BYTES;

            fn with_key(key: Option<&$crate::key::Key>) -> Self {
                Self { sum: <$group>::zero(), key: key.cloned() }
            }

            fn update(&mut self, element: &[u8], multiplicity: i64) {
                match &self.key {
                    Some(key) => self.sum.update(&key.hash(element), multiplicity),
                    None => self.sum.update(element, multiplicity),
                }
            }

            fn union(&mut self, other: &Self) -> Result<(), $crate::error::Error> {
                (self.key == other.key).then(|| self.sum.add(&other.sum)).ok_or($crate::error::Error::KeyMismatch)
            }

            fn difference(&mut self, other: &Self) -> Result<(), $crate::error::Error> {
                (self.key == other.key).then(|| self.sum.subtract(&other.sum)).ok_or($crate::error::Error::KeyMismatch)
            }

            fn encode(&self) -> Vec<u8> {
                self.sum.to_bytes()
            }

            fn decode(bytes: &[u8], key: Option<&$crate::key::Key>) -> Result<Self, $crate::error::Error> {
                let (algorithm, expected, found) = (Self::NAME, Self::ENCODED_LEN, bytes.len());
                if found != expected {
                    return Err($crate::error::Error::Length { algorithm, expected, found });
                }
                let sum = <$group>::from_bytes(bytes).map_err(|cause| $crate::error::Error::Invalid { algorithm, cause })?;
                Ok(Self { sum, key: key.cloned() })
            }
        }
    };
}
pub(super) use multiset_hash;
