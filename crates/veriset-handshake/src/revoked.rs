//! The table in which a handshake looks a peer up.

use subtle::{Choice, ConstantTimeEq};

use crate::group::GroupId;
use crate::hash::random;
use crate::pseudonym::Padded;
use crate::revocation::{RevocationList, entry};

/// The entries of all of a member's lists. A look-up reads one whole bucket, chosen by a secret key, so that its time
/// shows neither the answer nor which groups have lists, nor how long these are.
pub(crate) struct Revoked {
    key: [u8; 32],
    buckets: Vec<[u128; 32]>,
}

impl Revoked {
    pub(crate) fn new(lists: &[&RevocationList]) -> Self {
        let entries = || lists.iter().flat_map(|list| &list.entries);
        // With eight entries a bucket on average, one bucket in 10^10 overflows, and another key is drawn.
        let attempt = || {
            let mut table = Self { key: random(), buckets: vec![[0; 32]; entries().count() / 8 + 1] };
            for entry in entries() {
                let (bucket, print) = table.place(entry);
                *table.buckets[bucket].iter_mut().find(|place| **place == 0)? = print;
            }
            Some(table)
        };
        std::iter::repeat_with(attempt).flatten().next().expect("the attempts do not end")
    }

    pub(crate) fn contains(&self, group: GroupId, pseudonym: &Padded) -> Choice {
        let (bucket, print) = self.place(&entry(group, pseudonym));
        self.buckets[bucket].iter().fold(Choice::from(0), |found, place| found | place.ct_eq(&print))
    }

    /// An entry's bucket, and a fingerprint that is never zero.
    fn place(&self, entry: &[u8; 32]) -> (usize, u128) {
        let digest = blake3::keyed_hash(&self.key, entry);
        let [bucket, print] = [0, 1].map(|half| u128::from_le_bytes(digest.as_bytes().as_chunks().0[half]));
        ((((bucket >> 64) * self.buckets.len() as u128) >> 64) as usize, print | 1)
    }
}
