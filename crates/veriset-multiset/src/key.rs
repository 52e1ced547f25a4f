use std::fmt;

use subtle::ConstantTimeEq;
use zeroize::ZeroizeOnDrop;

/// The secret of a keyed multiset hash. It is compared in constant time, wiped on drop and never printed.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Key([u8; 32]);

impl Key {
    /// Takes 32 uniformly random bytes as a key.
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        Self(*bytes)
    }

    /// A public name for the key, to be stored beside its digests. It is unrelated to the hash of any element.
    pub fn id(&self) -> [u8; 8] {
        let hash = blake2s_simd::Params::new().key(&self.0).hash_length(8).hash(b"veriset multiset key id");
        hash.as_bytes().try_into().expect("the length asked for")
    }

    /// Keyed BLAKE2s-256 of `element`.
    pub(crate) fn hash(&self, element: &[u8]) -> [u8; 32] {
        *blake2s_simd::Params::new().key(&self.0).hash(element).as_array()
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Eq for Key {}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
