//! What a store needs of a disk, a web host or a bucket.

use std::fmt::Display;
use std::path::Path;

use bytes::Bytes;
use veriset_dictionary::Result;
use veriset_dictionary::paged::Pages;

/// A folder of files that nobody trusts. It displays as its location, without any credentials.
///
/// [`Pages::read`] reads a part of the file [`segment_name`]. A segment that is missing or too short is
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
