//! The elliptic curve multiset hash on GLS254.

use std::ops::{Add, Mul};
use std::sync::LazyLock;

use crate::{Error, Key, MultisetHash};

/// The elliptic curve multiset hash on GLS254, `ecmh-gls254`.
#[derive(Clone, Debug)]
pub struct Gls254 {
    sum: Option<(F, F)>,
    key: Option<Key>,
}

impl Gls254 {
    /// The 32 bytes of [`encode`](MultisetHash::encode). The empty multiset gives zeros.
    pub fn digest(&self) -> [u8; 32] {
        let Some((x, y)) = self.sum else { return [0; 32] };
        let flag = if x == ZERO { 1 } else { (x + y * x.invert()).0 & 1 };
        let mut bytes = [0; 32];
        bytes[..16].copy_from_slice(&x.0.to_le_bytes());
        bytes[16..].copy_from_slice(&(x.1 | flag << 127).to_le_bytes());
        bytes
    }

    /// Resumes an unkeyed hash from its [`digest`](Self::digest).
    pub fn from_digest(digest: &[u8; 32]) -> Result<Self, Error> {
        Self::decode(digest, None)
    }

    /// Does [`update_all`](MultisetHash::update_all) for the elements whose [`hash_elements`] these are.
    #[doc(hidden)]
    pub fn update_hashes(&mut self, hashes: &[[u8; 32]], multiplicity: i64) {
        for hash in hashes {
            let w = F::read(hash);
            let (c, t) = (w * w + w + A, F(2, 0));
            let g = c * (t * t + t + ONE).invert();
            let point = [t, t + ONE, t * t + t].into_iter().find_map(|t| lift(t * g, (t * g + w).0 & 1));
            let mut point = if multiplicity < 0 { negate(point) } else { point };
            let mut count = multiplicity.unsigned_abs();
            while count > 0 {
                self.sum = if count & 1 == 1 { add(self.sum, point) } else { self.sum };
                count >>= 1;
                point = if count > 0 { add(point, point) } else { None };
            }
        }
    }
}

/// BLAKE2s-256 of each element, keyed if there is a key. Panics unless there is one hash for each element.
pub fn hash_elements(key: Option<&Key>, elements: &[impl AsRef<[u8]>], hashes: &mut [[u8; 32]]) {
    assert_eq!(elements.len(), hashes.len());
    for (element, hash) in elements.iter().map(AsRef::as_ref).zip(hashes) {
        *hash = key.map_or_else(|| *blake2s_simd::blake2s(element).as_array(), |key| key.hash(element));
    }
}

impl crate::sealed::Sealed for Gls254 {}

impl MultisetHash for Gls254 {
    const NAME: &'static str = "ecmh-gls254";
    const SECURITY_BITS: u32 = 126;
    const ENCODED_LEN: usize = 32;

    fn with_key(key: Option<&Key>) -> Self {
        Self { sum: None, key: key.cloned() }
    }

    fn update(&mut self, element: &[u8], multiplicity: i64) {
        let mut hash = [[0; 32]];
        hash_elements(self.key.as_ref(), &[element], &mut hash);
        self.update_hashes(&hash, multiplicity);
    }

    fn union(&mut self, other: &Self) -> Result<(), Error> {
        if self.key != other.key {
            return Err(Error::KeyMismatch);
        }
        self.sum = add(self.sum, other.sum);
        Ok(())
    }

    fn difference(&mut self, other: &Self) -> Result<(), Error> {
        self.union(&Self { sum: negate(other.sum), key: other.key.clone() })
    }

    fn encode(&self) -> Vec<u8> {
        self.digest().to_vec()
    }

    fn decode(bytes: &[u8], key: Option<&Key>) -> Result<Self, Error> {
        let invalid = |cause| Error::Invalid { algorithm: Self::NAME, cause };
        let length = Error::Length { algorithm: Self::NAME, expected: 32, found: bytes.len() };
        let bytes: &[u8; 32] = bytes.try_into().map_err(|_| length)?;
        if bytes[15] >> 7 == 1 {
            return Err(invalid("a spare bit is set"));
        }
        let sum = match (F::read(bytes), u128::from(bytes[31] >> 7)) {
            (ZERO, 0) => None,
            (ZERO, _) => Some((ZERO, ROOT_B)),
            (x, flag) => Some(lift(x, flag).ok_or(invalid("it is not a point of the curve"))?),
        };
        Ok(Self { sum, key: key.cloned() })
    }
}

fn lift(x: F, flag: u128) -> Option<(F, F)> {
    let v = x + ROOT_B * x.invert();
    let h = v * v + A;
    (h.1 & 1 == 0).then(|| {
        let p = half_trace(h.1);
        let s = p ^ h.0 ^ h.1;
        (x, x * (F(half_trace(s) & !1 | flag, p ^ s & 1) + x))
    })
}

fn negate(point: Option<(F, F)>) -> Option<(F, F)> {
    point.map(|(x, y)| (x, x + y))
}

fn add(p: Option<(F, F)>, q: Option<(F, F)>) -> Option<(F, F)> {
    let (Some((x1, y1)), Some((x2, y2))) = (p, q) else { return p.or(q) };
    if q == negate(p) {
        return None;
    }
    let s = if p == q { x1 + y1 * x1.invert() } else { (y1 + y2) * (x1 + x2).invert() };
    let x3 = s * s + s + x1 + x2 + A;
    Some((x3, s * (x1 + x3) + x3 + y1))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct F(u128, u128);

const ZERO: F = F(0, 0);
const ONE: F = F(1, 0);
const A: F = F(0, 1);
const ROOT_B: F = F(0x2A46EDCF5CC52F13AE81985E2B6B3BBB, 0);

impl F {
    fn read(bytes: &[u8; 32]) -> Self {
        let half = |i: usize| u128::from_le_bytes(bytes.as_chunks().0[i]) << 1 >> 1;
        F(half(0), half(1))
    }

    fn invert(self) -> Self {
        let (mut u, mut v) = (product(self.0, self.0 ^ self.1) ^ product(self.1, self.1), MODULUS);
        let (mut g, mut h) = (1u128, 0u128);
        while u > 1 {
            if u.ilog2() < v.ilog2() {
                (u, v, g, h) = (v, u, h, g);
            }
            let shift = u.ilog2() - v.ilog2();
            (u, g) = (u ^ v << shift, g ^ h << shift);
        }
        F(product(self.0 ^ self.1, g), product(self.1, g))
    }
}

const MODULUS: u128 = 1 << 127 | 1 << 63 | 1;

fn product(a: u128, b: u128) -> u128 {
    (0..127).rev().fold(0, |sum, i| (sum << 1) ^ ((sum >> 126) * MODULUS) ^ ((b >> i & 1) * a))
}

fn half_trace(k: u128) -> u128 {
    static BASIS: LazyLock<[u128; 127]> = LazyLock::new(|| {
        let fourth = |k| product(product(k, k), product(k, k));
        std::array::from_fn(|i| (0..63).fold(1 << i, |sum, _| fourth(sum) ^ 1 << i))
    });
    BASIS.iter().enumerate().fold(0, |sum, (i, image)| sum ^ ((k >> i & 1) * image))
}

impl Add for F {
    type Output = F;
    #[expect(clippy::suspicious_arithmetic_impl)]
    fn add(self, other: F) -> F {
        F(self.0 ^ other.0, self.1 ^ other.1)
    }
}

impl Mul for F {
    type Output = F;
    #[expect(clippy::suspicious_arithmetic_impl)]
    fn mul(self, other: F) -> F {
        let low = product(self.0, other.0);
        F(low ^ product(self.1, other.1), low ^ product(self.0 ^ self.1, other.0 ^ other.1))
    }
}

#[test]
fn known_answer() {
    let mut hash = Gls254::new();
    hash.insert(b"");
    assert_eq!(hex::encode(hash.digest()), "924188ee48409b68f438b711c703e72e3e2459077147c26b6a17619d973ec8bc");
    hash.update(b"a", 3);
    let mut hash = Gls254::from_digest(&hash.digest()).unwrap();
    hash.remove_all(["a", "", "a", "a"]);
    assert_eq!(hash.digest(), [0; 32]);
}
