use curve25519_dalek::ristretto::{CompressedRistretto, RistrettoPoint};
use curve25519_dalek::traits::Identity;
use sha2::{Digest, Sha256, Sha512};

use super::group::{Group, multiset_hash};
use crate::hash::MultisetHash;

multiset_hash! {
    /// Sui's elliptic curve multiset hash, `ristretto255`. The encoding is the compressed point.
    Ristretto255, RistrettoPoint, "ristretto255", 126
}

impl Ristretto255 {
    /// SHA-256 of the encoding, as Sui's `digest` gives it.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::digest(self.encode()).into()
    }
}

impl Group for RistrettoPoint {
    const BYTES: usize = 32;

    fn zero() -> Self {
        Self::identity()
    }

    fn hash(element: &[u8]) -> Self {
        Self::from_uniform_bytes(&Sha512::digest(element).into())
    }

    fn add(&mut self, other: &Self) {
        *self += other;
    }

    fn subtract(&mut self, other: &Self) {
        *self -= other;
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.compress().to_bytes().to_vec()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str> {
        let point = CompressedRistretto::from_slice(bytes).ok().and_then(|point| point.decompress());
        point.ok_or("it is not the canonical form of a point")
    }
}
