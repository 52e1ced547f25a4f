//! Revocation lists.

use std::time::{Duration, SystemTime};

use ed25519_dalek::{Signature, Signer, SigningKey};

use crate::error::{Error, Result};
use crate::group::{Group, GroupId};
use crate::hash::{Label, hash};
use crate::limits::MAX_REVOKED;
use crate::pseudonym::{Padded, Pseudonym};
use crate::text::{Kind, Reader, Writer};

const LIST: Kind = Kind { tag: "veriset-revocation-list", noun: "revocation list", newest: 1 };
/// The last second of the year 9999, which every platform's clock can hold.
const LATEST_EXPIRY: u64 = 253_402_300_799;

/// All pseudonyms that one group has revoked: signed, numbered and expiring.
///
/// Nothing in it is to be trusted before [`Self::verify`], which building a [`crate::Member`] does. It holds hashes,
/// but anyone can test a pseudonym against them, so give it to members only.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RevocationList {
    group: GroupId,
    number: u64,
    pub(crate) expires: u64,
    /// Strictly ascending.
    pub(crate) entries: Vec<[u8; 32]>,
    signature: Signature,
}

impl RevocationList {
    /// The most pseudonyms that a list can hold.
    pub const MAX_ENTRIES: usize = MAX_REVOKED;

    /// Reads what [`Self::to_text`] wrote, without checking the signature.
    ///
    /// Fails with [`Error::WrongKind`], [`Error::NewerFormat`], [`Error::Damaged`] or [`Error::ListFull`].
    pub fn from_text(text: &str) -> Result<Self> {
        let mut reader = Reader::new(&LIST, text)?;
        let list = Self::read(&mut reader)?;
        reader.finish().map(|()| list)
    }

    /// The text to hand to members.
    pub fn to_text(&self) -> String {
        std::mem::take(&mut self.write(Writer::new(&LIST, 1, self.count())).finish())
    }

    /// Checks that the authority of `group` signed this list for it. That says nothing about its age.
    ///
    /// Fails with [`Error::ForeignList`] or [`Error::ForgedList`].
    pub fn verify(&self, group: &Group) -> Result<()> {
        if self.group != group.id() {
            return Err(Error::ForeignList);
        }
        let checked = group.0.list_key.verify_strict(&self.digest(), &self.signature);
        checked.map_err(|_| Error::ForgedList(group.name().to_owned()))
    }

    /// The group that it is for.
    pub fn group_id(&self) -> GroupId {
        self.group
    }

    /// Its place among the group's lists, counted from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The first moment at which it is no longer valid.
    pub fn expires(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(self.expires)
    }

    /// How many pseudonyms it revokes.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    /// Whether it revokes `pseudonym`. This takes variable time; a handshake does not use it.
    pub fn contains(&self, pseudonym: &Pseudonym) -> bool {
        self.entries.binary_search(&entry(self.group, &pseudonym.padded())).is_ok()
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let (group, number, expires) =
            (GroupId(reader.array("id")?), reader.field("number")?, reader.field("expires")?);
        if expires > LATEST_EXPIRY {
            return Err(reader.expected("a time before the year 10000"));
        }
        let mut entries = Vec::new();
        while reader.next_is("revoked") {
            let entry = reader.array("revoked")?;
            if entries.last().is_some_and(|last| *last >= entry) {
                return Err(reader.expected("entries in ascending order"));
            }
            if entries.len() == Self::MAX_ENTRIES {
                return Err(Error::ListFull);
            }
            entries.push(entry);
        }
        let signature = Signature::from_bytes(&reader.array("signature")?);
        Ok(Self { group, number, expires, entries, signature })
    }

    pub(crate) fn write(&self, writer: Writer) -> Writer {
        let mut writer = writer.bytes("id", &self.group.0).field("number", self.number).field("expires", self.expires);
        for entry in &self.entries {
            writer = writer.bytes("revoked", entry);
        }
        writer.bytes("signature", &self.signature.to_bytes())
    }

    /// Checks that two verified lists of `group` are of one history: the later has all entries of the earlier, and one
    /// number is one list.
    pub(crate) fn check_consistent(&self, other: &Self, group: &Group) -> Result<()> {
        let (earlier, later) = if self.number < other.number { (self, other) } else { (other, self) };
        let group = group.name().to_owned();
        if self.number == other.number && self != other {
            return Err(Error::ConflictingLists(group, self.number));
        }
        match earlier.entries.iter().filter(|entry| later.entries.binary_search(entry).is_err()).count() {
            0 => Ok(()),
            dropped => Err(Error::DroppedEntries { group, earlier: earlier.number, later: later.number, dropped }),
        }
    }

    pub(crate) fn sign(
        group: &Group,
        key: &SigningKey,
        previous: &[&Self],
        pseudonyms: &[Pseudonym],
        expires: SystemTime,
    ) -> Result<Self> {
        previous.iter().try_for_each(|list| list.verify(group))?;
        let last = previous.iter().map(|list| list.number).max().unwrap_or(0);
        let number = last.checked_add(1).ok_or(Error::ListFull)?;
        let mut entries: Vec<_> = previous.iter().flat_map(|list| &list.entries).copied().collect();
        entries.extend(pseudonyms.iter().map(|pseudonym| entry(group.id(), &pseudonym.padded())));
        entries.sort_unstable();
        entries.dedup();
        if entries.len() > Self::MAX_ENTRIES {
            return Err(Error::ListFull);
        }
        let (expires, signature) = (seconds(expires).min(LATEST_EXPIRY), Signature::from_bytes(&[0; 64]));
        let unsigned = Self { group: group.id(), number, expires, entries, signature };
        Ok(Self { signature: key.sign(&unsigned.digest()), ..unsigned })
    }

    fn digest(&self) -> [u8; 32] {
        let (number, expires) = (self.number.to_be_bytes(), self.expires.to_be_bytes());
        hash(Label::LIST, &[&self.group.0, &number, &expires, self.entries.as_flattened()])
    }
}

/// Whole seconds since 1970.
pub(crate) fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

pub(crate) fn entry(group: GroupId, pseudonym: &Padded) -> [u8; 32] {
    hash(Label::REVOKED, &[&group.0, pseudonym])
}
