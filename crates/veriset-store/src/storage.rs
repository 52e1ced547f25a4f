//! What a store needs of a disk, a web host or a bucket.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use veriset_dictionary::Result;
use veriset_dictionary::paged::{Locator, Pages};

use crate::segments::MAX_SEGMENT;

/// A folder of files that nobody trusts. It displays as its location, without any credentials.
///
/// [`Pages::read`] reads a part of a segment's file. A segment that is missing or too short is
/// `Error::Unavailable`, as a half-copied mirror is not a forged one.
pub trait Storage: Pages + Display {
    /// A whole file of at most `limit` bytes, or `None` if there is none.
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>>;

    /// Gets ready to be written to, or says why that would not be safe.
    fn prepare(&self) -> Result<()>;

    /// Creates a file, whole and durably, unless it exists. Returns whether this call created it.
    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool>;

    /// Creates or replaces a file. A reader sees the old contents or the new.
    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()>;

    /// Removes a file that no version refers to.
    fn remove(&self, name: &str) -> Result<()>;

    /// The folder, if this is one on a local disk.
    fn local_path(&self) -> Option<&Path> {
        None
    }

    /// As much of `range` as a segment has, and perhaps more, or `None` if there is no such segment.
    fn part(&self, segment: u64, _range: Range<u64>) -> Result<Option<Part>> {
        Ok(self.get(&segment_name(segment), MAX_SEGMENT)?.map(Part::whole))
    }

    /// Hears that all of a segment is about to be read.
    fn read_ahead(&self, _segment: u64) -> Result<()> {
        Ok(())
    }
}

/// Some bytes of a file.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub offset: u64,
    pub bytes: Bytes,
    /// The length of the whole file, if the host told it.
    pub total: Option<u64>,
}

impl Part {
    pub(crate) fn whole(bytes: Bytes) -> Self {
        Self { offset: 0, total: Some(bytes.len() as u64), bytes }
    }

    pub(crate) fn end(&self) -> u64 {
        self.offset.saturating_add(self.bytes.len() as u64)
    }

    /// The bytes at `range` of the file, if they are all here.
    pub(crate) fn slice(&self, range: Range<u64>) -> Option<Bytes> {
        let inside = self.offset <= range.start && range.start <= range.end && range.end <= self.end();
        inside.then(|| self.bytes.slice((range.start - self.offset) as usize..(range.end - self.offset) as usize))
    }
}

/// Where a page or a value lies in its segment.
pub(crate) fn span(at: Locator) -> Range<u64> {
    at.offset.into()..u64::from(at.offset) + u64::from(at.length)
}

/// How long a web cache may keep a file or a proof. Only segments have names that no other dictionary will use, so
/// the rest runs out in time for a store that is made anew at the same address.
#[cfg(any(feature = "s3", feature = "serve"))]
pub(crate) fn cache_control(name: &str) -> &'static str {
    match name {
        LATEST | CHECKPOINT => "no-cache",
        _ if name.starts_with("segments/") && !name.contains('.') => "public, max-age=31536000, immutable",
        _ => "public, max-age=86400",
    }
}

/// A copy of the newest record. Only a hint: it may be behind, damaged or missing.
pub(crate) const LATEST: &str = "latest";
pub(crate) const CHECKPOINT: &str = "checkpoint";
pub(crate) const FOLDERS: [&str; 3] = ["segments", "claims", "heads"];

pub(crate) fn segment_name(id: u64) -> String {
    format!("segments/{id:016x}")
}

pub(crate) fn claim_name(version: u64) -> String {
    format!("claims/{version}")
}

pub(crate) fn head_name(version: u64) -> String {
    format!("heads/{version}")
}
