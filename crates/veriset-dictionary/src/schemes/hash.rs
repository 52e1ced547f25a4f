//! The labelled hash that all 21 schemes use.

use std::sync::LazyLock;

pub(super) use crate::log::Hash;

/// A BLAKE3 key that sets one purpose apart from all others.
pub(super) type Label = LazyLock<Hash>;

macro_rules! label {
    ($purpose:literal) => {
        std::sync::LazyLock::new(|| blake3::derive_key(concat!("veriset 2026-12 schemes v1 ", $purpose), b""))
    };
}
pub(super) use label;

/// The keyed hash of `parts`, joined.
pub(super) fn keyed(key: &Hash, parts: &[&[u8]]) -> Hash {
    // One call on one buffer saves setting up a hasher, which is a good part of the time for so few bytes.
    let (mut buffer, mut length) = ([0; 256], 0);
    for part in parts {
        let Some(room) = buffer.get_mut(length..length + part.len()) else {
            let mut hasher = blake3::Hasher::new_keyed(key);
            return parts.iter().fold(&mut hasher, |hasher, part| hasher.update(part)).finalize().into();
        };
        room.copy_from_slice(part);
        length += part.len();
    }
    blake3::keyed_hash(key, &buffer[..length]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_and_long_parts_hash_as_their_concatenation() {
        for length in [0, 1, 252, 253, 254, 5000] {
            let parts = [&b"abc"[..], &vec![7; length]];
            assert_eq!(keyed(&[1; 32], &parts), *blake3::keyed_hash(&[1; 32], &parts.concat()).as_bytes());
        }
    }
}
