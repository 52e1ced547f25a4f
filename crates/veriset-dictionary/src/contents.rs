//! The entry count and the multiset digest that every head carries, kept up from the changes alone.

use rayon::prelude::*;
use veriset_multiset::{Gls254, MultisetHash};

use crate::codec::{Invalid, put_bytes};

/// What a version holds, whatever its scheme and history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contents {
    /// How many keys are present.
    pub entries: u64,
    /// Over one element for each entry: the key behind its length, then the value.
    pub digest: [u8; 32],
}

impl Contents {
    /// No entries.
    pub const EMPTY: Self = Self { entries: 0, digest: [0; 32] };
}

/// Sums up the changes of one version.
#[derive(Default)]
pub struct Tally {
    /// Keys that were absent.
    pub added: u64,
    /// Keys with another value.
    pub changed: u64,
    /// Keys that are now absent.
    pub removed: u64,
    incoming: Batch,
    outgoing: Batch,
    /// One running sum for each thread that has been used.
    sums: Vec<Gls254>,
}

#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

const BATCH_BYTES: usize = 1 << 20;
/// Fewer elements than this are not worth another thread.
const ELEMENTS_PER_THREAD: usize = 1024;

impl Tally {
    /// Notes that `key` went from `old` to `new`, which differ.
    pub fn record(&mut self, key: &[u8], old: Option<&[u8]>, new: Option<&[u8]>) {
        match (old, new) {
            (None, _) => self.added += 1,
            (_, None) => self.removed += 1,
            _ => self.changed += 1,
        }
        for (batch, value, count) in [(&mut self.outgoing, old, -1), (&mut self.incoming, new, 1)] {
            let Some(value) = value else { continue };
            put_bytes(&mut batch.bytes, key);
            batch.bytes.extend_from_slice(value);
            batch.ends.push(batch.bytes.len());
            if batch.bytes.len() >= BATCH_BYTES {
                batch.drain_into(&mut self.sums, count);
            }
        }
    }

    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.added + self.changed + self.removed == 0
    }

    /// The contents that the changes make of `before`.
    pub fn apply_to(&mut self, before: &Contents) -> Result<Contents, Invalid> {
        let damaged = Invalid("a head misstates the contents");
        self.outgoing.drain_into(&mut self.sums, -1);
        self.incoming.drain_into(&mut self.sums, 1);
        let mut total = Gls254::from_digest(&before.digest).map_err(|_| damaged)?;
        self.sums.iter().try_for_each(|sum| total.union(sum)).map_err(|_| damaged)?;
        let entries = (before.entries + self.added).checked_sub(self.removed).ok_or(damaged)?;
        Ok(Contents { entries, digest: total.digest() })
    }
}

impl Batch {
    fn drain_into(&mut self, sums: &mut Vec<Gls254>, count: i64) {
        let length = self.ends.len();
        let element = |i: usize| &self.bytes[i.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[i]];
        let parts = if length < 2 * ELEMENTS_PER_THREAD {
            1
        } else {
            rayon::current_num_threads().min(length / ELEMENTS_PER_THREAD)
        };
        sums.resize_with(sums.len().max(parts), Gls254::new);
        let add = |(part, sum): (usize, &mut Gls254)| {
            sum.update_all((length * part / parts..length * (part + 1) / parts).map(element), count);
        };
        match &mut sums[..parts] {
            [only] => add((0, only)),
            several => several.par_iter_mut().enumerate().for_each(add),
        }
        self.bytes.clear();
        self.ends.clear();
    }
}
