//! The hashes, one label for each purpose, and random bytes.

use zeroize::Zeroizing;

#[derive(Clone, Copy)]
pub(crate) enum Label {
    Group,
    Index,
    FullDomain,
    Revoked,
    List,
    Session,
    Tag,
    Transcript,
    KeyId,
    Mask,
}

impl Label {
    fn context(self) -> &'static str {
        match self {
            Self::Group => "veriset handshake 1 group",
            Self::Index => "veriset handshake 1 index",
            Self::FullDomain => "veriset handshake 1 full-domain hash",
            Self::Revoked => "veriset handshake 1 revoked pseudonym",
            Self::List => "veriset handshake 1 revocation list",
            Self::Session => "veriset handshake 1 session",
            Self::Tag => "veriset handshake 1 tag",
            Self::Transcript => "veriset handshake 1 transcript",
            Self::KeyId => "veriset handshake 1 key id",
            Self::Mask => "veriset handshake 1 mask",
        }
    }
}

/// BLAKE3 in key-derivation mode over `parts`, each behind its length.
pub(crate) fn hash_into(label: Label, parts: &[&[u8]], out: &mut [u8]) {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key(label.context()));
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
