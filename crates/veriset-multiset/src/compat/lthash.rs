use super::group::{Group, multiset_hash};
use crate::hash::MultisetHash;

multiset_hash! {
    /// Solana's lattice hash, `lthash16`: 1,024 sums modulo 2^16, encoded as little-endian numbers.
    ///
    /// Multiplicities count modulo 65,536, so that many copies of an element hash as none. It is secure for sets, and
    /// for multisets with small multiplicities.
    LtHash16, Lanes, "lthash16", 128
}

impl LtHash16 {
    /// BLAKE3 of the encoding, which Solana calls the checksum and displays in base58.
    pub fn digest(&self) -> [u8; 32] {
        blake3::hash(&self.encode()).into()
    }
}

const LANES: usize = 1024;

#[derive(Clone, Debug)]
struct Lanes([u16; LANES]);

impl Lanes {
    fn read(bytes: &[u8]) -> Self {
        let pairs = &bytes.as_chunks().0[..LANES];
        Self(std::array::from_fn(|i| u16::from_le_bytes(pairs[i])))
    }

    fn add_times(&mut self, other: &Self, factor: u16) {
        for (lane, term) in self.0.iter_mut().zip(&other.0) {
            *lane = lane.wrapping_add(term.wrapping_mul(factor));
        }
    }
}

impl Group for Lanes {
    const BYTES: usize = 2 * LANES;

    fn zero() -> Self {
        Self([0; LANES])
    }

    fn hash(element: &[u8]) -> Self {
        let mut bytes = [0; Self::BYTES];
        blake3::Hasher::new().update(element).finalize_xof().fill(&mut bytes);
        Self::read(&bytes)
    }

    fn add(&mut self, other: &Self) {
        self.add_times(other, 1);
    }

    fn subtract(&mut self, other: &Self) {
        self.add_times(other, u16::MAX);
    }

    fn update(&mut self, element: &[u8], multiplicity: i64) {
        self.add_times(&Self::hash(element), multiplicity as u16);
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|lane| lane.to_le_bytes()).collect()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str> {
        Ok(Self::read(bytes))
    }
}
