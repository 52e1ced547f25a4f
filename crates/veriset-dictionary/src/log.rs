//! The RFC 6962 tree whose leaves are a dictionary's heads.

use sha2::{Digest, Sha256};

use crate::codec::{Invalid, Reader, ensure, put_bytes};
use crate::head::{Head, MAX_HEAD};
use crate::{Error, Result};

pub type Hash = [u8; 32];

/// The right edge of the tree: the roots of its complete subtrees, one for each set bit of its size, largest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    size: u64,
    peaks: Vec<Hash>,
    /// The right halves that the last leaf completed: the subtrees of 1, 2, 4... leaves at the end of the last peak.
    tail: Vec<Hash>,
}

impl Log {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        fold(&self.peaks)
    }

    pub fn push(&mut self, leaf: Hash) {
        let mut node = leaf;
        self.tail.clear();
        for left in self.peaks.drain(self.peaks.len() - self.size.trailing_ones() as usize..).rev() {
            self.tail.push(node);
            node = node_hash(&left, &node);
        }
        self.peaks.push(node);
        self.size += 1;
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.peaks.iter().chain(&self.tail).flatten());
    }

    /// Reads what [`Log::write`] wrote for a log of `size` leaves. Compare the root with a signed one before use.
    pub fn read(reader: &mut Reader<'_>, size: u64) -> Result<Self, Invalid> {
        let mut hashes = |count| (0..count).map(|_| reader.array().copied()).collect::<Result<_, _>>();
        Ok(Self { size, peaks: hashes(size.count_ones())?, tail: hashes(size.trailing_zeros() % 64)? })
    }

    /// The subtree over the last 2^`level` leaves, where that number divides the size.
    fn last_subtree(&self, level: u32) -> Option<&Hash> {
        self.tail.get(level as usize).or(self.peaks.last())
    }
}

/// Proves that `old` is an earlier head of the line that version `newest` continues.
///
/// `log_at(n)` gives the log of the first `n` heads, and is called O(log `newest`) times.
pub fn prove_ancestor(old: &Head, newest: u64, mut log_at: impl FnMut(u64) -> Result<Log>) -> Result<Vec<u8>> {
    let index = old.version();
    if index >= newest {
        return Err(Error::Input(format!("version {index} is not before version {newest}")));
    }
    let mut proof = Vec::new();
    put_bytes(&mut proof, old.as_bytes());
    let mut left = log_at(index)?.peaks;
    for step in path(index, newest) {
        let sibling = match step {
            Sibling::Left => left.pop(),
            Sibling::Right { level, end } if end <= newest => log_at(end)?.last_subtree(level).copied(),
            Sibling::Right { level, .. } => {
                let (peaks, ragged) = (log_at(newest)?.peaks, (newest % (1 << level)).count_ones() as usize);
                peaks.len().checked_sub(ragged).map(|first| fold(&peaks[first..]))
            }
        };
        proof.extend(sibling.ok_or(Invalid("the log's nodes are incomplete"))?);
    }
    Ok(proof)
}

/// Returns the head of `version` from a proof, once it is shown to be in `newest`'s log with the same past.
///
/// Inclusion alone would accept a log whose heads before `version` were rewritten. The left siblings on the path are
/// exactly the peaks of those heads, so they must also fold into the old head's own history root.
pub(crate) fn verify_ancestor(newest: &Head, version: u64, reader: &mut Reader<'_>) -> Result<Head> {
    ensure(version < newest.version(), "a head offered as earlier is not")?;
    let old = Head::decode(reader.bytes(MAX_HEAD)?)?;
    ensure(old.version() == version, "the proof is for another version")?;
    let (mut node, mut peaks) = (old.hash(), Vec::new());
    for step in path(version, newest.version()) {
        let sibling = reader.array()?;
        node = match step {
            Sibling::Left => {
                peaks.insert(0, *sibling);
                node_hash(sibling, &node)
            }
            Sibling::Right { .. } => node_hash(&node, sibling),
        };
    }
    let (old_fields, new_fields) = (old.fields(), newest.fields());
    ensure(node == new_fields.history, "an earlier head is not in the newest head's log")?;
    ensure(fold(&peaks) == old_fields.history, "an earlier head has another past than the newest head")?;
    let same = old_fields.name == new_fields.name && old_fields.scheme == new_fields.scheme;
    ensure(same, "an earlier head has another name or scheme")?;
    Ok(old)
}

pub(crate) fn leaf_hash(bytes: &[u8]) -> Hash {
    Sha256::new().chain_update([0]).chain_update(bytes).finalize().into()
}

enum Sibling {
    Left,
    /// The subtree of 2^`level` leaves that ends at `end`, cut short if the log is.
    Right {
        level: u32,
        end: u64,
    },
}

/// The siblings of leaf `index` in a tree of `size` leaves, from the bottom up.
fn path(index: u64, size: u64) -> impl Iterator<Item = Sibling> {
    (0..62).filter_map(move |level| {
        let position = index >> level;
        if position & 1 == 1 {
            Some(Sibling::Left)
        } else {
            ((position + 1) << level < size).then_some(Sibling::Right { level, end: (position + 2) << level })
        }
    })
}

fn fold(peaks: &[Hash]) -> Hash {
    let root = peaks.iter().rev().copied().reduce(|right, left| node_hash(&left, &right));
    root.unwrap_or_else(|| Sha256::digest([]).into())
}

fn node_hash(left: &Hash, right: &Hash) -> Hash {
    Sha256::new().chain_update([1]).chain_update(left).chain_update(right).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The definition in RFC 6962, section 2.1.
    fn reference(leaves: &[Hash]) -> Hash {
        match leaves {
            [] => Sha256::digest([]).into(),
            [leaf] => *leaf,
            _ => {
                let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
                node_hash(&reference(left), &reference(right))
            }
        }
    }

    #[test]
    fn roots_follow_the_rfc_and_survive_storage() {
        let (mut log, mut leaves) = (Log::default(), Vec::new());
        for i in 0..70 {
            assert_eq!(log.root(), reference(&leaves));
            let mut bytes = Vec::new();
            log.write(&mut bytes);
            assert_eq!(Log::read(&mut Reader::new(&bytes), log.size()).unwrap(), log);
            leaves.push(leaf_hash(&[i]));
            log.push(leaf_hash(&[i]));
        }
    }
}
