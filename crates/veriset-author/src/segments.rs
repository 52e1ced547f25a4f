//! Packs a version's pages into segment files.

use std::thread::{Scope, ScopedJoinHandle};

use veriset_base::{Error, Result};
use veriset_client::layout::{HEADER, MAX_SEGMENT, SEGMENT_BYTES, Segments, segment_name};
use veriset_dictionary::paged::{Locator, Sink};
use veriset_store::Storage;

/// Takes pages and keeps none, for a dry run.
pub(crate) struct Discard;

impl Sink for Discard {
    fn append(&mut self, bytes: &[u8]) -> veriset_dictionary::Result<Locator> {
        Ok(Locator { segment: 0, offset: 0, length: bytes.len() as u32 })
    }
}

/// Removes segments that no version will refer to. What cannot be removed only wastes space.
pub(crate) fn abandon(segments: Segments, storage: &dyn Storage) {
    segments.names().for_each(|name| drop(storage.remove(&name)));
}

/// Gives `fill` a sink, and makes all that it appended durable. On any failure the segments are removed again.
pub(crate) fn write<T>(storage: &dyn Storage, fill: impl FnOnce(&mut dyn Sink) -> Result<T>) -> Result<(T, Segments)> {
    let first = getrandom::u64().map_err(|error| Error::unavailable(format!("no random numbers: {error}")))?;
    std::thread::scope(|scope| {
        let mut packer = Packer { storage, scope, first, started: 0, created: 0, current: Vec::new(), in_flight: None };
        let filled = fill(&mut packer).and_then(|result| packer.finish().map(|()| result));
        let waited = packer.wait();
        let segments = Segments { first, count: packer.created };
        filled.and_then(|result| waited.map(|_| (result, segments))).inspect_err(|_| abandon(segments, storage))
    })
}

/// One segment goes to the storage while the next one fills.
struct Packer<'scope, 'env> {
    storage: &'env dyn Storage,
    scope: &'scope Scope<'scope, 'env>,
    first: u64,
    started: u32,
    created: u32,
    current: Vec<u8>,
    /// Returns its buffer for another segment.
    in_flight: Option<ScopedJoinHandle<'scope, Result<Vec<u8>>>>,
}

impl Sink for Packer<'_, '_> {
    fn append(&mut self, bytes: &[u8]) -> veriset_dictionary::Result<Locator> {
        if !self.current.is_empty() && self.current.len() + bytes.len() > SEGMENT_BYTES {
            let spare = self.wait()?;
            let (storage, id, full) = (self.storage, self.current_id(), std::mem::replace(&mut self.current, spare));
            let send = move || create(storage, id, &full).map(|()| full);
            let thread = std::thread::Builder::new().spawn_scoped(self.scope, send);
            self.in_flight = Some(thread.map_err(|error| Error::unavailable(format!("no thread: {error}")))?);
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

impl Packer<'_, '_> {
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
    Err(Error::unavailable(format!("{storage}: {name} already exists; publish again")))
}
