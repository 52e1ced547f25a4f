//! Elements side by side in one buffer, and the sink through which parsers hand them on.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::limits::MAX_ROW;
use crate::partition::Partition;

/// Some elements of a file. The buffer is reused, so nothing is allocated for an element.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(crate) bytes: Vec<u8>,
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    end: u32,
    line: u64,
}

impl Batch {
    /// How many elements there are.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The elements, in the file's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.spans.iter().map(|span| &self.bytes[span.start as usize..span.end as usize])
    }

    /// The element at `index`, which must be below [`len`](Self::len).
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        let span = self.spans[index];
        &self.bytes[span.start as usize..span.end as usize]
    }

    /// The line on which the element at `index` starts. In an input that has no lines, its row.
    ///
    /// # Panics
    ///
    /// If `index` is not below [`len`](Self::len).
    #[inline]
    pub fn line(&self, index: usize) -> u64 {
        self.spans[index].line
    }

    /// Marks an element. A batch is handed on long before its offsets could outgrow 32 bits.
    #[inline]
    pub(crate) fn mark(&mut self, start: usize, end: usize, line: u64) {
        self.spans.push(Span { start: start as u32, end: end as u32, line });
    }
}

/// Large enough to amortize a batched hash, and small enough for a core's cache.
const FULL_BYTES: usize = 512 << 10;
const FULL_COUNT: usize = 16 << 10;

/// Room for the longest row with its names and framing.
pub(crate) const MAX_ELEMENT: usize = MAX_ROW + (2 << 20);

/// Rows of one kind that were left out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Skipped {
    pub(crate) count: u64,
    first_line: Option<u64>,
}

impl Skipped {
    pub(crate) fn add(&mut self, line: u64) {
        self.count += 1;
        self.first_line.get_or_insert(line);
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first_line = self.first_line.into_iter().chain(other.first_line).min();
    }

    pub(crate) fn note(self, what: &str) -> Option<String> {
        self.first_line.map(|line| match self.count {
            1 => format!("skipped 1 {what}, on line {line}"),
            count => format!("skipped {count} {what}s, the first on line {line}"),
        })
    }
}

pub(crate) struct Sink<'a> {
    pub(crate) batch: Batch,
    pub(crate) count: u64,
    pub(crate) skipped: Skipped,
    /// The skipped rows that other options would have made data.
    pub(crate) empty_rows: u64,
    pub(crate) headers: Skipped,
    /// Cells to add to every row.
    pub(crate) partition: Option<Arc<Partition>>,
    deliver: &'a mut dyn FnMut(&Batch) -> Result<()>,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(batch: Batch, deliver: &'a mut dyn FnMut(&Batch) -> Result<()>) -> Self {
        let (skipped, headers) = Default::default();
        Self { batch, count: 0, skipped, empty_rows: 0, headers, partition: None, deliver }
    }

    /// Adds the element that `write` appends to the buffer.
    #[inline]
    pub(crate) fn push(&mut self, line: u64, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let start = self.batch.bytes.len();
        write(&mut self.batch.bytes).map_err(|error| error.at(line))?;
        if let Some(partition) = &self.partition {
            partition.add_to(&mut self.batch.bytes, start).map_err(|error| error.at(line))?;
        }
        let end = self.batch.bytes.len();
        if end - start > MAX_ELEMENT {
            return Err(Error::too_long("row").at(line));
        }
        self.batch.mark(start, end, line);
        if end >= FULL_BYTES || self.batch.len() >= FULL_COUNT { self.flush() } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.count += self.batch.len() as u64;
        let delivered = if self.batch.is_empty() { Ok(()) } else { (self.deliver)(&self.batch) };
        self.batch.bytes.clear();
        self.batch.spans.clear();
        delivered
    }
}
