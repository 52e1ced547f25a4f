//! From an element to the bytes of a field element.

use crate::backend::Backend;
use crate::blake2s::Blake2s;
use crate::key::Key;

pub(crate) trait ElementHash {
    type Output: Copy + AsRef<[u8]>;
    const ZEROS: Self::Output;

    fn hash(key: Option<&Key>, element: &[u8]) -> Self::Output;

    fn hash_all(_: Backend, key: Option<&Key>, elements: &[&[u8]], hashes: &mut [Self::Output]) {
        elements.iter().zip(hashes).for_each(|(element, hash)| *hash = Self::hash(key, element));
    }
}

/// For fields of up to 256 bits.
pub(crate) enum Blake2s256 {}

impl ElementHash for Blake2s256 {
    type Output = [u8; 32];
    const ZEROS: [u8; 32] = [0; 32];

    fn hash(key: Option<&Key>, element: &[u8]) -> [u8; 32] {
        key.map_or_else(|| Blake2s::unkeyed().hash(element), |key| key.hash(element))
    }

    fn hash_all(backend: Backend, key: Option<&Key>, elements: &[&[u8]], hashes: &mut [[u8; 32]]) {
        key.map_or(Blake2s::unkeyed(), Key::blake2s).hash_all(backend, elements, hashes);
    }
}

/// For fields of up to 512 bits.
#[cfg(feature = "sec2")]
pub(crate) enum Blake2b512 {}

#[cfg(feature = "sec2")]
impl ElementHash for Blake2b512 {
    type Output = [u8; 64];
    const ZEROS: [u8; 64] = [0; 64];

    fn hash(key: Option<&Key>, element: &[u8]) -> [u8; 64] {
        let mut params = blake2b_simd::Params::new();
        *params.key(key.map_or(&[], |key| key.bytes())).hash(element).as_array()
    }
}

/// For sect571k1: the hashes of two numbered messages, joined. An element that would not fit one block with its
/// prefix is replaced by its hash.
#[cfg(feature = "sec2")]
pub(crate) enum ExpandedBlake2b {}

#[cfg(feature = "sec2")]
impl ElementHash for ExpandedBlake2b {
    type Output = [u8; 72];
    const ZEROS: [u8; 72] = [0; 72];

    fn hash(key: Option<&Key>, element: &[u8]) -> [u8; 72] {
        let mut message = [0; blake2b_simd::BLOCKBYTES];
        let long = element.len() > message.len() - 2;
        let body = if long { &Blake2b512::hash(key, element) } else { element };
        let message = &mut message[..2 + body.len()];
        message[2..].copy_from_slice(body);
        let mut output = Self::ZEROS;
        for (part, index) in output.chunks_mut(64).zip(0..) {
            (message[0], message[1]) = (long.into(), index);
            part.copy_from_slice(&Blake2b512::hash(key, message)[..part.len()]);
        }
        output
    }
}
