//! Finds the rows of a difference that is known by its hashes.

use std::collections::BTreeMap;

use veriset_base::Result;

use crate::digester::Digester;
use crate::index::short;
use crate::source::Source;
use crate::spool::Piece;

/// An element of which one side has more copies than the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// Whether that side is the first.
    pub in_a: bool,
    /// How many more copies it has.
    pub count: u64,
    /// The element, unless only a sketch has it. For a row, see [`Row::decode`](veriset_records::Row::decode).
    pub element: Option<&'a [u8]>,
    /// The line, row or item number of its first copy on that side, unless that side is a sketch.
    pub line: Option<u64>,
    /// The element's BLAKE2s-256, keyed if the digester is.
    pub hash: [u8; 32],
}

impl Digester {
    /// Reads a source once for the elements that have these [hashes](Difference::hash), and gives each that it has.
    /// This fetches the rows of a difference that was found from two sketches.
    pub fn find(&self, source: Source<'_>, hashes: &[[u8; 32]]) -> Result<Vec<([u8; 32], Vec<u8>)>> {
        let wanted: BTreeMap<_, _> = hashes.iter().map(|&hash| (hash, 1)).collect();
        let mut found = Vec::new();
        Wanted::new(wanted.into_iter().collect()).visit(self, &mut [Some(source), None], &mut |difference| {
            found.extend(difference.element.map(|element| (difference.hash, element.to_vec())));
            Ok(())
        })?;
        Ok(found)
    }
}

pub(crate) struct Wanted {
    /// Each hash, in order, with the first side's count less the second's.
    elements: Vec<([u8; 32], i64)>,
    /// A bit for each hash, which rules out most other rows without a search.
    filter: Vec<u64>,
}

impl Wanted {
    pub(crate) fn new(elements: Vec<([u8; 32], i64)>) -> Self {
        let mut filter = vec![0; (elements.len() / 2).max(512).next_power_of_two()];
        for (hash, _) in &elements {
            let (word, bit) = slot(hash, filter.len());
            filter[word] |= bit;
        }
        Self { elements, filter }
    }

    /// The extra copies of the first side and of the second.
    pub(crate) fn extras(&self) -> [u64; 2] {
        let mut extras = [0u64; 2];
        for &(_, count) in &self.elements {
            let extra = &mut extras[usize::from(count < 0)];
            *extra = extra.saturating_add(count.unsigned_abs());
        }
        extras
    }

    /// The [short] hashes of the elements of which a side has more copies, in order.
    pub(crate) fn of_side(&self, side: usize) -> Vec<u64> {
        self.elements.iter().filter(|(_, count)| usize::from(*count < 0) == side).map(|(hash, _)| short(hash)).collect()
    }

    pub(crate) fn visit(
        &self,
        digester: &Digester,
        sources: &mut [Option<Source<'_>>; 2],
        visit: &mut dyn FnMut(Difference<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut visited = vec![false; self.elements.len()];
        let both_readable = sources.iter().all(Option::is_some);
        for (source, is_a) in sources.iter_mut().zip([true, false]) {
            // A row of which a sketch has more copies may still have one here.
            let is_sought = |index: usize| !both_readable || (self.elements[index].1 > 0) == is_a;
            let sought = || (0..self.elements.len()).filter(|&index| is_sought(index));
            let Some(source) = source.as_mut().filter(|_| sought().next().is_some()) else { continue };
            let search = |piece: Piece<'_>| {
                let mut hashes = Vec::new();
                digester.hash(piece.elements, &mut hashes);
                let found = hashes.iter().enumerate().filter_map(|(at, hash)| Some((at, self.index_of(hash)?)));
                let found = found.filter(|&(_, index)| is_sought(index));
                found.map(|(at, index)| (index, piece.elements[at].to_vec(), (piece.line)(at))).collect::<Vec<_>>()
            };
            source.map_in_order(&digester.watcher, search, |found| {
                for (index, element, line) in found {
                    if !std::mem::replace(&mut visited[index], true) {
                        let difference = self.difference(index);
                        let line = (difference.in_a == is_a).then_some(line);
                        visit(Difference { element: Some(&element), line, ..difference })?;
                    }
                }
                Ok(())
            })?;
            if both_readable && sought().any(|index| !visited[index]) {
                return Err(source.changed());
            }
        }
        (0..visited.len()).filter(|&index| !visited[index]).try_for_each(|index| visit(self.difference(index)))
    }

    fn index_of(&self, hash: &[u8; 32]) -> Option<usize> {
        let (word, bit) = slot(hash, self.filter.len());
        if self.filter[word] & bit == 0 {
            return None;
        }
        self.elements.binary_search_by(|(other, _)| other.cmp(hash)).ok()
    }

    fn difference(&self, index: usize) -> Difference<'static> {
        let (hash, count) = self.elements[index];
        Difference { in_a: count > 0, count: count.unsigned_abs(), element: None, line: None, hash }
    }
}

/// A hash's word and bit in a filter of `words` words, which is a power of two.
fn slot(hash: &[u8; 32], words: usize) -> (usize, u64) {
    let random = u32::from_le_bytes(hash.as_chunks().0[0]) as usize;
    ((random / 64) & (words - 1), 1 << (random % 64))
}
