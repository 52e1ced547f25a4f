use std::fmt;

use subtle::ConstantTimeEq;
use zeroize::ZeroizeOnDrop;

use crate::blake2s::Blake2s;

/// The secret of a keyed multiset hash. It is compared in constant time, wiped on drop and never printed.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Key {
    bytes: [u8; 32],
    blake2s: Blake2s,
}

impl Key {
    /// Takes 32 uniformly random bytes as a key.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self { bytes: *bytes, blake2s: Blake2s::keyed(bytes, 32) }
    }

    /// A public name for the key, to be stored beside its digests. It is unrelated to the hash of any element.
    pub fn id(&self) -> [u8; 8] {
        // BLAKE2s binds the length of its output, which for an element is never 8.
        Blake2s::keyed(&self.bytes, 8).hash(b"veriset multiset key id").as_chunks().0[0]
    }

    /// Keyed BLAKE2s-256 of `element`.
    pub(crate) fn hash(&self, element: &[u8]) -> [u8; 32] {
        self.blake2s.hash(element)
    }

    pub(crate) fn blake2s(&self) -> &Blake2s {
        &self.blake2s
    }

    #[cfg(feature = "sec2")]
    pub(crate) fn bytes(&self) -> &[u8; 32] {
        &self.bytes
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.bytes.ct_eq(&other.bytes).into()
    }
}

impl Eq for Key {}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
