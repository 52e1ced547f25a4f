//! The hashes, one label for each purpose, and random bytes.

use zeroize::Zeroizing;

/// The context string of one purpose.
pub(crate) struct Label(&'static str);

impl Label {
    pub(crate) const GROUP: Self = Self("veriset handshake 1 group");
    pub(crate) const INDEX: Self = Self("veriset handshake 1 index");
    pub(crate) const FULL_DOMAIN: Self = Self("veriset handshake 1 full-domain hash");
    pub(crate) const REVOKED: Self = Self("veriset handshake 1 revoked pseudonym");
    pub(crate) const LIST: Self = Self("veriset handshake 1 revocation list");
    pub(crate) const SESSION: Self = Self("veriset handshake 1 session");
    pub(crate) const TAG: Self = Self("veriset handshake 1 tag");
    pub(crate) const TRANSCRIPT: Self = Self("veriset handshake 1 transcript");
    pub(crate) const KEY_ID: Self = Self("veriset handshake 1 key id");
    pub(crate) const MASK: Self = Self("veriset handshake 1 mask");
}

/// BLAKE3 in key-derivation mode over `parts`, each behind its length.
pub(crate) fn hash_into(label: Label, parts: &[&[u8]], out: &mut [u8]) {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(label.0));
    for part in parts {
        hasher.update(&(part.len() as u64).to_be_bytes()).update(part);
    }
    Zeroizing::new(hasher.finalize_xof()).fill(out);
}

pub(crate) fn hash<const N: usize>(label: Label, parts: &[&[u8]]) -> [u8; N] {
    let mut out = [0; N];
    hash_into(label, parts, &mut out);
    out
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    bytes
}
