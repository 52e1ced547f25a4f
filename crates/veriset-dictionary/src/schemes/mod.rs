//! The 21 schemes of Crosby and Wallach. docs/formats/schemes.md has the bytes.
//!
//! Twelve are Merkle trees, whose root is in the head. Nine cut the key space into tuples, each of which the author
//! signs, or accumulates in an RSA accumulator. All send the server the edits and have it derive the rest.

mod design;
mod forest;
mod trees;
mod tuples;
mod update;
mod warning;

use std::sync::LazyLock;

pub use design::{Accumulation, Design, NAMES, Signing, Storage, parse};
pub use forest::Balancer;
pub use warning::warning;

use crate::codec::{Invalid, ensure};
use crate::log::Hash;
use crate::memory::Dictionary;
use crate::scheme::{Author, Observer, Query, Repository, Scheme, Verify};
use crate::{Error, Head, Result, SecretKey, Trust, VerifiedHead, paged};

/// An author that keeps no state of its own: another process can rebuild it from the updates and the secret key.
pub trait Resumable: Author {
    /// The update message of the newest version without its signatures. It may be stored before the version is won.
    fn draft(&self) -> &[u8];

    /// How many bytes `seal` will add to the draft.
    fn signatures_length(&self) -> usize;

    /// Redoes a version from its update message or its draft, if that is what `head` commits to. Signatures are not
    /// read. `seal` then gives the bytes that it gave, or would have given, the first time.
    fn replay(&mut self, head: &Head, update: &[u8]) -> Result<()>;
}

/// A repository that can cut corners while it catches up on stored updates.
pub trait Rebuildable: Repository {
    /// [`Repository::accept`] is this with [`Care::Full`]. The caller answers for `head`. `observer` hears of each
    /// change before it is known whether the update is good.
    fn take(&mut self, head: &Head, update: &[u8], care: Care, observer: Observer<'_>) -> Result<()>;
}

/// How much work a repository spends on an update.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Care {
    /// Checks only that the edits are the head's. For a reader that will verify the few proofs it makes.
    Unchecked,
    /// Checks every byte, and the head's count and digest.
    Checked,
    /// Also computes the accumulators' witnesses now, instead of when a proof needs them.
    Full,
}

/// The author of the dictionary called `name`, before version 0. `key` is the newest version's.
pub fn author(scheme: &Scheme, name: &str, key: &SecretKey) -> Result<Box<dyn Resumable>> {
    Ok(match design_of(scheme)? {
        Design::Tree(balancer, _) => trees::author(balancer, name, key),
        Design::Signed { signing, generations } => tuples::signed::author(signing, generations, name, scheme),
        Design::Accumulated(options) => tuples::accumulated::author(options, name, scheme, key),
    })
}

/// The repository of the dictionary called `name`, before version 0.
pub fn repository(scheme: &Scheme, name: &str) -> Result<Box<dyn Rebuildable>> {
    Ok(match design_of(scheme)? {
        Design::Tree(balancer, storage) => trees::repository(balancer, storage),
        Design::Signed { signing, generations } => tuples::signed::repository(signing, generations, name, scheme),
        Design::Accumulated(options) => tuples::accumulated::repository(options, name, scheme),
    })
}

/// Version 0 of a dictionary in memory, in any of the 22 schemes.
pub fn in_memory(scheme: Scheme, key: SecretKey, trust: Trust) -> Result<Dictionary> {
    let (author, repository): (Box<dyn Author>, Box<dyn Repository>) = if scheme.is_paged() {
        (Box::<paged::MemoryAuthor>::default(), Box::<paged::MemoryRepository>::default())
    } else {
        (author(&scheme, trust.name(), &key)?, repository(&scheme, trust.name())?)
    };
    Dictionary::with(scheme, key, trust, author, repository)
}

pub(crate) fn verifier(scheme: &Scheme) -> Option<&'static dyn Verify> {
    Design::of(scheme).map(|_| &Verifier as _)
}

struct Verifier;

impl Verify for Verifier {
    fn lookup(&self, head: &VerifiedHead, keys: &[&[u8]], proof: &[u8]) -> Result<Vec<Option<Vec<u8>>>> {
        match design_of(&head.fields().scheme)? {
            Design::Tree(balancer, _) => trees::verify(balancer, head, keys, proof),
            Design::Signed { signing, generations } => tuples::signed::verify(signing, generations, head, keys, proof),
            Design::Accumulated(options) => tuples::accumulated::verify(options, head, keys, proof),
        }
    }
}

fn design_of(scheme: &Scheme) -> Result<Design> {
    Design::of(scheme).ok_or_else(|| scheme.unknown())
}

fn check_next(version: u64, versions: u64) -> Result<(), Invalid> {
    ensure(version == versions, "an update is not for the next version")
}

/// The keys that `query` asks for, if it is a lookup in one of so many `versions`.
fn keys_of<'a>(query: &Query<'a>, version: u64, versions: u64) -> Result<&'a [&'a [u8]]> {
    match *query {
        _ if version >= versions => Err(Error::Input(format!("there is no version {version}"))),
        Query::Keys(keys) => Ok(keys),
        _ => Err(Error::Input("this scheme proves only lookups; the scheme paged proves ranges and changes".into())),
    }
}

/// A BLAKE3 key that sets one purpose apart from all others.
type Label = LazyLock<Hash>;

macro_rules! label {
    ($purpose:literal) => {
        std::sync::LazyLock::new(|| blake3::derive_key(concat!("veriset 2026-12 schemes v1 ", $purpose), b""))
    };
}
use label;

/// The keyed hash of `parts`, joined.
fn keyed(key: &Hash, parts: &[&[u8]]) -> Hash {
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
