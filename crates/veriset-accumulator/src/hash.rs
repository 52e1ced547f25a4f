//! Labelled hashes and random bytes.

use std::sync::LazyLock;

use crate::error::{Error, Result};

/// The hash of an element. Every scheme works on these, so elements may have any length.
pub(crate) type Id = [u8; 32];

/// A BLAKE3 key that separates one purpose from all others.
pub(crate) type Label = LazyLock<[u8; 32]>;

macro_rules! label {
    ($purpose:literal) => {
        std::sync::LazyLock::new(|| blake3::derive_key(concat!("veriset accumulator v1 ", $purpose), b""))
    };
}
pub(crate) use label;

pub(crate) fn id(element: &[u8]) -> Id {
    static ELEMENT: Label = label!("element");
    blake3::keyed_hash(&ELEMENT, element).into()
}

/// The ids of some elements, sorted, each once.
pub(crate) fn ids(elements: &[impl AsRef<[u8]>]) -> Result<Vec<Id>> {
    let mut ids: Vec<Id> = elements.iter().map(|element| id(element.as_ref())).collect();
    ids.sort_unstable();
    ids.dedup();
    if ids.is_empty() { Err(Error::NoElements) } else { Ok(ids) }
}

pub(crate) fn checksum(bytes: &[u8]) -> [u8; 32] {
    static CHECKSUM: Label = label!("checksum");
    blake3::keyed_hash(&CHECKSUM, bytes).into()
}

pub(crate) fn fill_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|_| Error::Randomness)
}
