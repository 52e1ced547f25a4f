//! A proof that rests on no signature but the head's: all of a version's entries, which must add up to the head's count
//! and content digest. It is for versions whose key is no longer trusted.

use std::collections::BTreeMap;

use super::archive::Archive;
use crate::codec::{Invalid, Reader, ensure, put_bytes};
use crate::contents::{Contents, Tally};
use crate::scheme::Query;
use crate::schemes::roles::check_held;
use crate::{Error, Head, MAX_KEY, MAX_VALUE, Result};

/// Asks the repository of a tuple scheme for a proof that lists all of a version's entries. That proof answers a
/// lookup of any keys.
pub const ALL_ENTRIES: Query<'static> = Query::Range { from: b"", to: None, limit: usize::MAX };
/// No tuple begins with this byte.
const TAG: u8 = 0xff;

/// Refuses any proof but a reply to [`ALL_ENTRIES`], for a version whose key was retired before the trusted one.
pub fn require_all_entries(proof: &[u8]) -> Result<()> {
    let why = "this proof rests on signatures by a retired key; make it again with this trust line";
    if is_listing(proof) { Ok(()) } else { Err(Error::from(Invalid(why))) }
}

pub(in crate::schemes) fn is_listing(proof: &[u8]) -> bool {
    proof.first() == Some(&TAG)
}

pub(super) fn prove<C: Default>(archive: &Archive<C>, version: u64) -> Result<Vec<u8>> {
    check_held(version, archive.versions())?;
    let oldest_first = archive.epochs(version).iter().enumerate().rev();
    let tuples = oldest_first.flat_map(|(generation, &epoch)| archive.tuples(generation, epoch));
    let mut values = BTreeMap::new();
    for tuple in tuples {
        values.insert(&tuple.lower, &tuple.value);
    }
    let mut proof = vec![TAG];
    for entry in values {
        if let (Some(key), Some(value)) = entry {
            put_bytes(&mut proof, key);
            put_bytes(&mut proof, &value.bytes);
        }
    }
    Ok(proof)
}

pub(in crate::schemes) fn verify(head: &Head, keys: &[&[u8]], proof: &[u8]) -> Result<Vec<Option<Vec<u8>>>, Invalid> {
    let (mut reader, mut tally) = (Reader::new(proof), Tally::default());
    let (mut values, mut previous) = (vec![None; keys.len()], None);
    reader.byte()?;
    while !reader.rest().is_empty() {
        let (key, value) = (reader.bytes(MAX_KEY)?, reader.bytes(MAX_VALUE)?);
        ensure(previous < Some(key), "the proof's entries are out of order")?;
        previous = Some(key);
        tally.record(key, None, Some(value));
        if let Ok(at) = keys.binary_search(&key) {
            values[at] = Some(value.to_vec());
        }
    }
    ensure(tally.apply_to(&Contents::EMPTY)? == head.fields().contents, "the proof's entries are not the head's")?;
    Ok(values)
}
