//! A difference too large for memory, worked out on disk.
//!
//! Every row's hash and position go to one of many partitions of a temporary file, chosen by the hash. Each partition
//! is then counted by itself. What remains in memory is a bit for each row, and the counts above one.

use std::collections::HashMap;

use veriset_base::Result;
use veriset_multiset::{Gls254, MultisetHash};

use crate::cause::Cause;
use crate::digest::Digest;
use crate::digester::{Digester, random};
use crate::source::Source;
use crate::spool::{Buckets, Piece};
use crate::wanted::Difference;
use crate::watch::Event;

const ROWS_IN_PARTITION: u64 = if cfg!(test) { 1000 } else { 200_000 };
/// What the partitions' write buffers take together, unless that would make each too small for a disk.
const BUFFERS_BYTES: usize = if cfg!(test) { 0 } else { 16 << 20 };
const MIN_BUFFER_BYTES: usize = 4096;
/// A hash, then twice the row's position plus its side.
const RECORD_BYTES: usize = 40;

/// The rows of one side that are the first copy of an element in excess.
pub(crate) struct Marks {
    bits: Vec<u64>,
    /// The excess by position, where it is not one.
    counts: HashMap<u64, u64>,
}

impl Marks {
    /// The sources must have been read before, so that their counts are known.
    pub(crate) fn find(digester: &Digester, sources: &mut [Source<'_>; 2]) -> Result<[Self; 2]> {
        let mut marks = sources.each_ref().map(|source| Self::new(source.count()));
        let partitions = partition(digester, sources)?;
        let mut counted = HashMap::<[u8; 32], (i64, [u64; 2])>::new();
        for done in 0..partitions.len() {
            digester.watcher.tell(Event::Progress {
                name: "the difference",
                done: done as u64,
                total: Some(partitions.len() as u64),
            })?;
            partitions.read(done, |block| {
                for record in block.as_chunks::<RECORD_BYTES>().0 {
                    let place = u64::from_le_bytes(record.as_chunks().0[4]);
                    let (position, side) = (place / 2, (place % 2) as usize);
                    let (excess, firsts) = counted.entry(record.as_chunks().0[0]).or_insert((0, [u64::MAX; 2]));
                    *excess += [1, -1][side];
                    firsts[side] = firsts[side].min(position);
                }
            })?;
            for (_, (excess, firsts)) in counted.drain().filter(|(_, (excess, _))| *excess != 0) {
                let side = usize::from(excess < 0);
                marks[side].set(firsts[side], excess.unsigned_abs());
            }
        }
        Ok(marks)
    }

    /// The side's extra copies in all.
    pub(crate) fn extra(&self) -> u64 {
        let marked: u64 = self.bits.iter().map(|word| u64::from(word.count_ones())).sum();
        marked + self.counts.values().map(|count| count - 1).sum::<u64>()
    }

    /// Visits the marked rows of both sides, and checks that they have the digest of the difference.
    pub(crate) fn visit<'a, 'b: 'a>(
        marks: &[Self; 2],
        digester: &Digester,
        sources: impl Iterator<Item = &'a mut Source<'b>>,
        digest: &Digest,
        visit: &mut dyn FnMut(Difference<'_>) -> Result<()>,
    ) -> Result<()> {
        let (mut sum, mut hashes) = (Gls254::with_key(digester.key()), Vec::new());
        for ((source, marks), (in_a, sign)) in sources.zip(marks).zip([(true, 1), (false, -1)]) {
            let mut position = 0;
            source.for_each(&digester.watcher, |piece| {
                let marked = |at: usize| Some((at, marks.get(position + at as u64)?));
                let rows: Vec<_> = (0..piece.elements.len()).filter_map(marked).collect();
                position += piece.elements.len() as u64;
                digester.hash(&rows.iter().map(|&(at, _)| piece.elements[at]).collect::<Vec<_>>(), &mut hashes);
                sum.update_hashes(&hashes, sign);
                rows.iter().zip(&hashes).try_for_each(|(&(at, count), &hash)| {
                    if count > 1 {
                        sum.update_hashes(&[hash], sign * (count - 1) as i64);
                    }
                    visit(Difference {
                        in_a,
                        count,
                        element: Some(piece.elements[at]),
                        line: Some((piece.line)(at)),
                        hash,
                    })
                })
            })?;
        }
        if sum.encode() != digest.state {
            return Err(Cause::Changed { name: "a file".into() }.into());
        }
        Ok(())
    }

    fn new(rows: u64) -> Self {
        Self { bits: vec![0; rows.div_ceil(64) as usize], counts: HashMap::new() }
    }

    fn set(&mut self, position: u64, count: u64) {
        self.bits[(position / 64) as usize] |= 1 << (position % 64);
        if count > 1 {
            self.counts.insert(position, count);
        }
    }

    fn get(&self, position: u64) -> Option<u64> {
        let word = self.bits.get((position / 64) as usize)?;
        (word >> (position % 64) & 1 == 1).then(|| self.counts.get(&position).copied().unwrap_or(1))
    }
}

/// Writes every row's record to its partition.
fn partition(digester: &Digester, sources: &mut [Source<'_>; 2]) -> Result<Buckets> {
    let count = (1 + (sources[0].count() + sources[1].count()) / ROWS_IN_PARTITION) as usize;
    let buffer_bytes = (BUFFERS_BYTES / count).clamp(MIN_BUFFER_BYTES, 256 << 10);
    // A secret factor keeps anyone from aiming rows at one partition.
    let factor = random()? | 1;
    let mut partitions = Buckets::new(count, buffer_bytes);
    let hash = |piece: Piece<'_>| {
        let mut hashes = Vec::new();
        digester.hash(piece.elements, &mut hashes);
        hashes
    };
    for (side, source) in (0u64..).zip(sources) {
        let mut places = (side..).step_by(2);
        source.map_in_order(&digester.watcher, hash, |hashes| {
            for (hash, place) in hashes.iter().zip(&mut places) {
                let spread = u64::from_le_bytes(hash.as_chunks().0[0]).wrapping_mul(factor);
                let chosen = ((u128::from(spread) * count as u128) >> 64) as usize;
                partitions.push(chosen, &[hash, &place.to_le_bytes()])?;
            }
            Ok(())
        })?;
    }
    Ok(partitions)
}
