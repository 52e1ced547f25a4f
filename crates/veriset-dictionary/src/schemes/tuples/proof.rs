//! The tuples of a lookup proof, and the search through the generations.
//!
//! For each generation, youngest first, a proof has the tuples that cover the keys still open, and then whatever
//! vouches for them. A key is settled by the first tuple that begins with it. If even the oldest generation has it
//! strictly inside an interval, it is absent.

use super::archive::{Archive, Record};
use super::layout::Tuple;
use crate::codec::{Invalid, Reader, ensure, put_bytes, put_number};
use crate::scheme::Query;
use crate::schemes::hash::{Hash, Label, keyed, label};
use crate::schemes::roles::keys_of;
use crate::{MAX_KEY, MAX_VALUE, Result};

// The byte with which a tuple begins says how its lower end is given. It is one of these, plus `BOUNDED` if an upper
// key follows.
const BEFORE_ALL: u8 = 0;
const OTHER_DELETED: u8 = 1;
const OTHER_PRESENT: u8 = 2;
const ASKED_DELETED: u8 = 3;
const ASKED_PRESENT: u8 = 4;
const BOUNDED: u8 = 8;

/// What a tuple says of the keys in [`lower`, `upper`).
pub(super) struct Claim<'a> {
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    value: Option<Hash>,
}

impl<'a> Claim<'a> {
    pub fn of(tuple: &'a Tuple) -> Self {
        let value = tuple.value.as_ref().map(|value| value.hash);
        Self { lower: tuple.lower.as_deref(), upper: tuple.upper.as_deref(), value }
    }

    /// What is signed or accumulated.
    pub fn digest(&self, scope: &Hash, generation: usize, older: u64, born: u64) -> Hash {
        let mut bytes = Vec::with_capacity(128);
        for number in [generation as u64, older, born] {
            put_number(&mut bytes, number);
        }
        for part in [self.lower, self.upper, self.value.as_ref().map(|hash| &hash[..])] {
            bytes.push(part.is_some().into());
            part.inspect(|part| put_bytes(&mut bytes, part));
        }
        blake3::keyed_hash(scope, &bytes).into()
    }

    /// Whether the interval, which is open at the top, reaches past `key`.
    fn ends_after(&self, key: &[u8]) -> bool {
        self.upper.is_none_or(|upper| key < upper)
    }
}

pub(super) fn value_hash(value: &[u8]) -> Hash {
    static VALUE: Label = label!("tuple value");
    keyed(&VALUE, &[value])
}

/// `vouch` is given each generation that the proof needs, with its epoch and tuples, and appends their credentials.
pub(super) fn prove<C: Default>(
    archive: &Archive<C>,
    version: u64,
    query: &Query<'_>,
    mut vouch: impl FnMut(usize, u64, &[&Record<C>], &mut Vec<u8>) -> Result<()>,
) -> Result<Vec<u8>> {
    let (mut out, mut open) = (Vec::with_capacity(512), keys_of(query, version, archive.versions())?.to_vec());
    for (generation, &epoch) in archive.epochs(version).iter().enumerate() {
        if open.is_empty() {
            break;
        }
        let mut records: Vec<&Record<C>> = Vec::new();
        open.retain(|key| {
            if records.last().is_some_and(|last| Claim::of(&last.tuple).ends_after(key)) {
                return true;
            }
            let record = archive.covering(generation, epoch, key);
            records.push(record);
            let settles = record.tuple.lower.as_deref() == Some(key);
            write_tuple(&mut out, &record.tuple, settles);
            !settles
        });
        vouch(generation, epoch, &records, &mut out)?;
    }
    Ok(out)
}

/// Answers `keys` from the tuples in `reader`. `check` is given each generation that the answers rest on, with its
/// tuples, and must read their credentials and establish that the generation holds them.
pub(super) fn verify<'a>(
    generations: usize,
    keys: &[&'a [u8]],
    reader: &mut Reader<'a>,
    mut check: impl FnMut(usize, &[Claim<'a>], &mut Reader<'a>) -> Result<(), Invalid>,
) -> Result<Vec<Option<Vec<u8>>>, Invalid> {
    let mut values = vec![None; keys.len()];
    let mut open: Vec<usize> = (0..keys.len()).collect();
    for generation in 0..generations {
        if open.is_empty() {
            break;
        }
        let mut claims: Vec<Claim<'a>> = Vec::new();
        for at in std::mem::take(&mut open) {
            if claims.last().is_none_or(|last| !last.ends_after(keys[at])) {
                let (claim, value) = read_tuple(reader, keys[at])?;
                values[at] = value.map(<[u8]>::to_vec);
                claims.push(claim);
            }
            if claims.last().is_none_or(|last| last.lower != Some(keys[at])) {
                open.push(at);
            }
        }
        check(generation, &claims, reader)?;
    }
    Ok(values)
}

/// A tuple that begins with the key `asked` for leaves that key out and shows its value; any other hides its value.
fn write_tuple(out: &mut Vec<u8>, tuple: &Tuple, asked: bool) {
    let form = match (&tuple.lower, asked, &tuple.value) {
        (None, ..) => BEFORE_ALL,
        (_, false, None) => OTHER_DELETED,
        (_, false, Some(_)) => OTHER_PRESENT,
        (_, true, None) => ASKED_DELETED,
        (_, true, Some(_)) => ASKED_PRESENT,
    };
    out.push(if tuple.upper.is_some() { form + BOUNDED } else { form });
    tuple.lower.iter().filter(|_| !asked).for_each(|lower| put_bytes(out, lower));
    match &tuple.value {
        Some(value) if asked => put_bytes(out, &value.bytes),
        Some(value) => out.extend(value.hash),
        None => {}
    }
    tuple.upper.iter().for_each(|upper| put_bytes(out, upper));
}

/// Reads a tuple that must cover `key`, and the value if it gives that key one.
fn read_tuple<'a>(reader: &mut Reader<'a>, key: &'a [u8]) -> Result<(Claim<'a>, Option<&'a [u8]>), Invalid> {
    let form = reader.byte()?;
    let (lower, value, shown) = match form & !BOUNDED {
        BEFORE_ALL => (None, None, None),
        kind @ (OTHER_DELETED | OTHER_PRESENT) => {
            let lower = reader.bytes(MAX_KEY)?;
            ensure(lower < key, "a tuple does not begin before the key")?;
            (Some(lower), if kind == OTHER_PRESENT { Some(*reader.array()?) } else { None }, None)
        }
        ASKED_DELETED => (Some(key), None, None),
        ASKED_PRESENT => {
            let value = reader.bytes(MAX_VALUE)?;
            (Some(key), Some(value_hash(value)), Some(value))
        }
        _ => return Err(Invalid("the proof has a tuple of an unknown form")),
    };
    let claim = Claim { lower, value, upper: if form & BOUNDED == 0 { None } else { Some(reader.bytes(MAX_KEY)?) } };
    ensure(claim.ends_after(key), "a tuple does not end after the key")?;
    Ok((claim, shown))
}
