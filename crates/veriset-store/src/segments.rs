//! Packs a version's pages into segment files.

use std::thread::{Scope, ScopedJoinHandle};

use veriset_dictionary::codec::{Invalid, Reader, put_number};
use veriset_dictionary::paged::{Locator, Sink};
use veriset_dictionary::{Error, MAX_VALUE, Result};

use crate::storage::{Storage, segment_name};

/// A segment is at most this long, unless it holds a single longer value.
const SEGMENT_BYTES: usize = 4 << 20;
const MAGIC: &[u8; 3] = b"VSG";
const FORMAT: u8 = 1;
pub(crate) const HEADER: &[u8; 4] = &[MAGIC[0], MAGIC[1], MAGIC[2], FORMAT];
/// No segment is longer.
pub(crate) const MAX_SEGMENT: usize = HEADER.len() + MAX_VALUE;

/// The ids of one version's segments. They count up from a random one, so racing publishers never collide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Segments {
    first: u64,
    count: u32,
}

impl Segments {
    pub(crate) fn names(self) -> impl Iterator<Item = String> {
        (0..self.count).map(move |i| segment_name(self.first.wrapping_add(i.into())))
    }

    pub(crate) fn count(self) -> usize {
        self.count as usize
    }

    pub(crate) fn contains(self, id: u64) -> bool {
        id.wrapping_sub(self.first) < self.count.into()
    }

    /// Removes segments that no version will refer to. What cannot be removed only wastes space.
    pub(crate) fn abandon(self, storage: &dyn Storage) {
        self.names().for_each(|name| drop(storage.remove(&name)));
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        out.extend(self.first.to_le_bytes());
        put_number(out, self.count.into());
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Invalid> {
        Ok(Self { first: u64::from_le_bytes(*reader.array()?), count: reader.length(u32::MAX as usize)? as u32 })
    }
}

/// Refuses a segment that does not start with [`HEADER`].
pub(crate) fn check_header(header: &[u8]) -> Result<()> {
    Reader::new(header).format(MAGIC, FORMAT, "segment")
}

/// Gives `fill` a sink, and makes all that it appended durable. On any failure the segments are removed again.
pub(crate) fn write<T>(storage: &dyn Storage, fill: impl FnOnce(&mut dyn Sink) -> Result<T>) -> Result<(T, Segments)> {
    let first = getrandom::u64().map_err(|error| Error::Unavailable(format!("no random numbers: {error}")))?;
    std::thread::scope(|scope| {
        let mut writer = Writer { storage, scope, first, started: 0, created: 0, current: Vec::new(), in_flight: None };
        let filled = fill(&mut writer).and_then(|result| writer.finish().map(|()| result));
        let waited = writer.wait();
        let segments = Segments { first, count: writer.created };
        filled.and_then(|result| waited.map(|_| (result, segments))).inspect_err(|_| segments.abandon(storage))
    })
}

/// One segment goes to the storage while the next one fills.
struct Writer<'scope, 'env> {
    storage: &'env dyn Storage,
    scope: &'scope Scope<'scope, 'env>,
    first: u64,
    started: u32,
    created: u32,
    current: Vec<u8>,
    /// Returns its buffer for another segment.
    in_flight: Option<ScopedJoinHandle<'scope, Result<Vec<u8>>>>,
}

impl Sink for Writer<'_, '_> {
    fn append(&mut self, bytes: &[u8]) -> Result<Locator> {
        if !self.current.is_empty() && self.current.len() + bytes.len() > SEGMENT_BYTES {
            let spare = self.wait()?;
            let (storage, id, full) = (self.storage, self.current_id(), std::mem::replace(&mut self.current, spare));
            let send = move || create(storage, id, &full).map(|()| full);
            let thread = std::thread::Builder::new().spawn_scoped(self.scope, send);
            self.in_flight = Some(thread.map_err(|error| Error::Unavailable(format!("no thread: {error}")))?);
            self.started += 1;
        }
        if self.current.is_empty() {
            self.current.extend(HEADER);
        }
        let at = Locator { segment: self.current_id(), offset: self.current.len() as u32, length: bytes.len() as u32 };
        self.current.extend_from_slice(bytes);
        Ok(at)
    }
}

impl Writer<'_, '_> {
    fn current_id(&self) -> u64 {
        self.first.wrapping_add(self.started.into())
    }

    fn finish(&mut self) -> Result<()> {
        self.wait()?;
        if !self.current.is_empty() {
            create(self.storage, self.current_id(), &self.current)?;
            self.created += 1;
        }
        Ok(())
    }

    /// Waits for the segment in flight, and returns an empty buffer.
    fn wait(&mut self) -> Result<Vec<u8>> {
        let Some(thread) = self.in_flight.take() else { return Ok(Vec::new()) };
        let mut buffer = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        self.created += 1;
        buffer.clear();
        Ok(buffer)
    }
}

fn create(storage: &dyn Storage, id: u64, bytes: &[u8]) -> Result<()> {
    let name = segment_name(id);
    // A request that was retried finds the file of its own first try.
    if storage.create(&name, bytes)? || storage.get(&name, MAX_SEGMENT)?.is_some_and(|found| found == bytes) {
        return Ok(());
    }
    Err(Error::Unavailable(format!("{storage}: {name} already exists; publish again")))
}
