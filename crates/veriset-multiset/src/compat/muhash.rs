use chacha20::cipher::StreamCipher;
use chacha20::{ChaCha20, KeyIvInit};
use crypto_bigint::{Limb, Odd, U3072};
use sha2::{Digest, Sha256};

use super::group::{Group, multiset_hash};
use crate::error::Error;
use crate::hash::MultisetHash;

multiset_hash! {
    /// Bitcoin Core's MuHash, `muhash3072`: a product modulo the prime 2^3072 - 1103717.
    ///
    /// Insertions multiply a numerator and removals a denominator, so the one inversion waits until the hash is read.
    /// The encoding is their quotient as 384 little-endian bytes.
    MuHash3072, Fraction, "muhash3072", 128
}

impl MuHash3072 {
    /// SHA-256 of the encoding, as Bitcoin Core's `Finalize` gives it. Core displays these bytes in reverse.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::digest(self.encode()).into()
    }

    /// The numerator and the denominator, as Bitcoin Core serializes them. One multiset has many such forms.
    pub fn to_bitcoin_state(&self) -> [u8; 2 * BYTES] {
        let mut state = [0; 2 * BYTES];
        state[..BYTES].copy_from_slice(&self.sum.numerator.to_le_bytes());
        state[BYTES..].copy_from_slice(&self.sum.denominator.to_le_bytes());
        state
    }

    /// Resumes from a state that Bitcoin Core serialized. As there, the two numbers need not be reduced.
    pub fn from_bitcoin_state(state: &[u8; 2 * BYTES]) -> Result<Self, Error> {
        let [numerator, denominator] =
            [&state[..BYTES], &state[BYTES..]].map(|half| multiply(&U3072::from_le_slice(half), &U3072::ONE));
        if numerator == U3072::ZERO || denominator == U3072::ZERO {
            return Err(Error::Invalid { algorithm: Self::NAME, cause: "the numerator or the denominator is zero" });
        }
        Ok(Self { sum: Fraction { numerator, denominator }, key: None })
    }
}

const BYTES: usize = 384;
const OFFSET: u32 = 1_103_717;
const PRIME: U3072 = U3072::ZERO.wrapping_sub(&U3072::from_u32(OFFSET));

#[derive(Clone, Debug)]
struct Fraction {
    numerator: U3072,
    denominator: U3072,
}

impl Group for Fraction {
    const BYTES: usize = BYTES;

    fn zero() -> Self {
        Self { numerator: U3072::ONE, denominator: U3072::ONE }
    }

    fn hash(element: &[u8]) -> Self {
        let key: [u8; 32] = Sha256::digest(element).into();
        let mut stream = [0; BYTES];
        ChaCha20::new(&key.into(), &[0; 12].into()).apply_keystream(&mut stream);
        Self { numerator: U3072::from_le_slice(&stream), denominator: U3072::ONE }
    }

    fn add(&mut self, other: &Self) {
        self.scale(&other.numerator, &other.denominator);
    }

    fn subtract(&mut self, other: &Self) {
        self.scale(&other.denominator, &other.numerator);
    }

    fn to_bytes(&self) -> Vec<u8> {
        let prime = Odd::new(PRIME).expect("the prime is odd");
        // Only an element that hashed to 0 or to the prime itself could leave no inverse.
        let inverse = self.denominator.invert_odd_mod(&prime).unwrap_or(U3072::ZERO);
        multiply(&self.numerator, &inverse).to_le_bytes().to_vec()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str> {
        let numerator = U3072::from_le_slice(bytes);
        if numerator == U3072::ZERO || numerator >= PRIME {
            return Err("it is not between zero and the modulus");
        }
        Ok(Self { numerator, denominator: U3072::ONE })
    }
}

impl Fraction {
    /// Skips a factor of one, which every single element has: an update costs one product, not two.
    fn scale(&mut self, above: &U3072, below: &U3072) {
        for (product, factor) in [(&mut self.numerator, above), (&mut self.denominator, below)] {
            if *factor != U3072::ONE {
                *product = multiply(product, factor);
            }
        }
    }
}

/// The reduced product, also of factors that are not reduced.
fn multiply(a: &U3072, b: &U3072) -> U3072 {
    a.mul_mod_special(b, Limb::from_u32(OFFSET))
}
