//! The files as an engine sees them while it checks one version.
//!
//! Which segments a version has, and what else lies in them, is not signed. So a segment is fetched only when the
//! check asks for it, and a version may bring only as many bytes as its signed contents account for.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use veriset_dictionary::codec::{Invalid, ensure};
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::{Error, Result};

use super::staging::Staging;
use crate::segments::{HEADER, MAX_SEGMENT, Segments, check_header};
use crate::storage::{Part, Storage, segment_name, span};
use crate::{Record, Store};

/// A check starts by reading a little of one segment for each level of the tree.
const UNREAD_WHILE_CHECKING: u64 = 256 << 20;
const UNREAD_AT_THE_END: u64 = 64 << 10;
/// More than the pages that one change can rewrite, with the longest keys.
const BYTES_PER_CHANGE: u64 = 1 << 20;

#[derive(Clone)]
pub(super) struct View(Arc<Shared>);

struct Shared {
    /// Holds the versions that have passed. Without `staging` it holds the one being checked too.
    base: Arc<Store>,
    staging: Option<Arc<Staging>>,
    current: Mutex<Current>,
    /// What the changes seen so far in this version account for.
    earned: AtomicU64,
    bytes: AtomicU64,
}

#[derive(Default)]
struct Current {
    segments: Segments,
    /// The version's other files, with their limits.
    files: Vec<(String, usize)>,
    paged: bool,
    /// The segments that were asked for, with their bytes if they are staged.
    opened: BTreeMap<u64, Option<Part>>,
    staged_files: BTreeMap<String, Bytes>,
    staged_bytes: u64,
    read_bytes: u64,
    interruption: Option<Error>,
}

impl View {
    pub(super) fn new(base: Arc<Store>, staging: Option<Arc<Staging>>) -> Self {
        Self(Arc::new(Shared { base, staging, current: Mutex::default(), earned: 0.into(), bytes: 0.into() }))
    }

    pub(super) fn begin(&self, record: &Record, files: Vec<(String, usize)>) {
        let paged = record.head().fields().scheme.is_paged();
        *self.current() = Current { segments: record.segments, files, paged, ..Current::default() };
        self.0.earned.store(0, Relaxed);
        self.0.staging.iter().for_each(|staging| staging.begin(record));
    }

    pub(super) fn note_change(&self, value_length: usize) {
        self.0.earned.fetch_add(BYTES_PER_CHANGE + value_length as u64, Relaxed);
    }

    /// Fails the next read, as an observer has no way to stop an engine.
    pub(super) fn interrupt(&self, error: Error) {
        self.current().interruption = Some(error);
    }

    /// Establishes that the version brought nothing that its check had no use for.
    pub(super) fn finish(&self) -> Result<()> {
        let current = self.current();
        current.interruption.clone().map_or(Ok(()), Err)?;
        ensure(current.opened.len() == current.segments.count(), "the record lists segments that are not in use")?;
        Ok(self.check_size(&current, UNREAD_AT_THE_END)?)
    }

    /// The files of the version that has just passed, as the very bytes that were checked.
    pub(super) fn take_staged(&self) -> Vec<(String, Bytes)> {
        let current = std::mem::take(&mut *self.current());
        let segments = current.opened.into_iter().filter_map(|(id, part)| Some((segment_name(id), part?.bytes)));
        segments.chain(current.staged_files).collect()
    }

    /// How many bytes of all versions have been staged or, without staging, read.
    pub(super) fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    fn check_size(&self, current: &Current, slack: u64) -> Result<(), Invalid> {
        let earned = if current.paged { self.0.earned.load(Relaxed) } else { u64::MAX };
        let allowed = earned.min(2 * current.read_bytes) + slack;
        ensure(current.staged_bytes <= allowed, "the files are far larger than the version's contents")
    }

    fn stage(&self, current: &mut Current, staging: &Staging, name: &str, limit: usize) -> Result<Bytes> {
        self.check_size(current, UNREAD_WHILE_CHECKING)?;
        let bytes = staging.fetch(name, limit)?;
        current.staged_bytes += bytes.len() as u64;
        self.0.bytes.fetch_add(bytes.len() as u64, Relaxed);
        Ok(bytes)
    }

    fn open(&self, current: &mut Current, segment: u64) -> Result<()> {
        let (header, staged) = match &self.0.staging {
            Some(staging) => {
                let part = Part::whole(self.stage(current, staging, &segment_name(segment), MAX_SEGMENT)?);
                (part.slice(0..HEADER.len() as u64).ok_or_else(|| self.incomplete(segment))?, Some(part))
            }
            None => {
                self.0.base.storage().read_ahead(segment)?;
                (self.0.base.storage().read(Locator { segment, offset: 0, length: HEADER.len() as u32 })?, None)
            }
        };
        check_header(&header)?;
        current.opened.insert(segment, staged);
        Ok(())
    }

    fn incomplete(&self, segment: u64) -> Error {
        Error::Unavailable(format!("{self}: {}: the segment is incomplete", segment_name(segment)))
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.0.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pages for View {
    fn read(&self, at: Locator) -> Result<Bytes> {
        let mut current = self.current();
        current.interruption.clone().map_or(Ok(()), Err)?;
        if current.segments.contains(at.segment) {
            if !current.opened.contains_key(&at.segment) {
                self.open(&mut current, at.segment)?;
            }
            current.read_bytes += u64::from(at.length);
            match &current.opened[&at.segment] {
                Some(staged) => return staged.slice(span(at)).ok_or_else(|| self.incomplete(at.segment)),
                None => _ = self.0.bytes.fetch_add(at.length.into(), Relaxed),
            }
        }
        drop(current);
        self.0.base.storage().read(at)
    }
}

impl Storage for View {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        let mut current = self.current();
        let own_limit = current.files.iter().find(|(own, _)| own == name).map(|(_, limit)| *limit);
        let (Some(staging), Some(own_limit)) = (&self.0.staging, own_limit) else {
            drop(current);
            return self.0.base.storage().get(name, limit);
        };
        if !current.staged_files.contains_key(name) {
            let bytes = self.stage(&mut current, staging, name, limit.min(own_limit))?;
            current.read_bytes += bytes.len() as u64;
            current.staged_files.insert(name.into(), bytes);
        }
        Ok(current.staged_files.get(name).cloned())
    }

    fn prepare(&self) -> Result<()> {
        Err(read_only())
    }

    fn create(&self, _: &str, _: &[u8]) -> Result<bool> {
        Err(read_only())
    }

    fn replace(&self, _: &str, _: &[u8]) -> Result<()> {
        Err(read_only())
    }

    fn remove(&self, _: &str) -> Result<()> {
        Err(read_only())
    }
}

fn read_only() -> Error {
    Error::Input("a store is not written to while it is checked".into())
}

impl Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.staging.as_ref().map_or(&self.0.base, |staging| &staging.source).storage().fmt(f)
    }
}

#[cfg(test)]
mod tests;
