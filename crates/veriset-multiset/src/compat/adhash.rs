use crypto_bigint::U4096;

use super::group::{Group, multiset_hash};

multiset_hash! {
    /// Bellare and Micciancio's AdHash, `insecure-adhash`: a sum modulo 2^4096. It is here to be benchmarked only.
    ///
    /// The modulus is sized against Wagner's attack on sets. With multiplicities, lattice reduction finds collisions
    /// in practice.
    InsecureAdHash, U4096, "insecure-adhash", 0
}

impl Group for U4096 {
    const BYTES: usize = 512;

    fn zero() -> Self {
        Self::ZERO
    }

    fn hash(element: &[u8]) -> Self {
        let mut bytes = [0; <Self as Group>::BYTES];
        blake3::Hasher::new().update(element).finalize_xof().fill(&mut bytes);
        Self::from_le_slice(&bytes)
    }

    fn add(&mut self, other: &Self) {
        *self = self.wrapping_add(other);
    }

    fn subtract(&mut self, other: &Self) {
        *self = self.wrapping_sub(other);
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.to_le_bytes().to_vec()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str> {
        Ok(Self::from_le_slice(bytes))
    }
}
