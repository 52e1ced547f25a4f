//! The next version of a dictionary, while its entries are gathered.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use veriset_dictionary::Metadata as HeadMetadata;
use veriset_dictionary::scheme::Mode;
use veriset_store::{Publisher, Update};

use super::duplicates::{Resolved, Rules};
use super::sorter::{Origin, Sorter};
use super::{DictionaryError, Duplicates, Head, MAX_KEY, MAX_VALUE, Published, normalized, shown};
use crate::records::Metadata;
use crate::{Error, Result};

/// Gathers a version's entries in any order, in bounded memory, and then publishes them. Dropping it changes nothing.
///
/// Until then, other authors of this dictionary that share the state folder wait.
#[must_use]
pub struct Draft<'a> {
    publisher: Publisher<'a>,
    pub(super) mode: Mode,
    pub(super) sorter: Sorter,
    pub(super) rules: Rules,
    /// What the files read so far say of themselves.
    pub(super) metadata: Option<HeadMetadata>,
    inserted: u64,
    allow_empty: bool,
    validity: Option<Duration>,
    pub(super) watcher: Watcher<'a>,
}

pub(super) type Watcher<'a> = Box<dyn FnMut(Stage<'_>) -> Result<()> + Send + 'a>;

/// How far a publish has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage<'a> {
    /// Reading a file.
    #[non_exhaustive]
    Reading {
        /// How much of it has been read.
        done: u64,
        /// How much there is, in the same unit, if that is known.
        total: Option<u64>,
    },
    /// Writing the version.
    #[non_exhaustive]
    Writing {
        /// How many of the draft's entries and removals are done.
        done: u64,
        /// How many there are.
        total: u64,
    },
    /// A remark for the user, such as on rows that were skipped.
    Note(&'a str),
}

/// The watcher hears of every so many entries.
pub(super) const WATCH_EVERY: u64 = 4096;

impl<'a> Draft<'a> {
    pub(super) fn new(publisher: Publisher<'a>, mode: Mode, folder: Option<&Path>) -> Self {
        Self {
            publisher,
            mode,
            // A store's own disk has room for its contents, where a temporary folder may be small or in memory.
            sorter: Sorter::new(folder.map_or_else(std::env::temp_dir, Path::to_owned)),
            rules: Rules::default(),
            metadata: None,
            inserted: 0,
            allow_empty: false,
            validity: None,
            watcher: Box::new(|_| Ok(())),
        }
    }

    /// The head of the version that this one will follow.
    pub fn base(&self) -> &Head {
        self.publisher.head()
    }

    /// Says what a key with several different values means. By default it is an error.
    pub fn duplicates(mut self, policy: Duplicates) -> Self {
        self.rules.policy = policy;
        self
    }

    /// Lets a version without entries replace one that has some. By default that is taken for an accident.
    pub fn allow_empty(self, allow_empty: bool) -> Self {
        Self { allow_empty, ..self }
    }

    /// Makes the version expire after `period`, or never if it is zero. By default the last period is kept.
    pub fn valid_for(self, period: Duration) -> Self {
        Self { validity: Some(period), ..self }
    }

    /// Tells `watcher` of the progress now and then. If it returns an error, the publish stops with that error.
    pub fn watch(self, watcher: impl FnMut(Stage<'_>) -> Result<()> + Send + 'a) -> Self {
        Self { watcher: Box::new(watcher), ..self }
    }

    /// Adds an entry.
    ///
    /// # Errors
    /// If the key is over [`MAX_KEY`] or the value over [`MAX_VALUE`], if the version holds revocation lists, or if a
    /// temporary file cannot be written.
    pub fn insert(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.refuse_beside_revocations()?;
        self.inserted += 1;
        self.push(key.as_ref(), Some(value.as_ref()), Origin::new(0, self.inserted))
    }

    /// Leaves `key` out of the version, even if the draft is given a value for it.
    ///
    /// # Errors
    /// As [`Draft::insert`].
    pub fn remove(&mut self, key: impl AsRef<[u8]>) -> Result<()> {
        self.refuse_beside_revocations()?;
        self.push(key.as_ref(), None, Origin::new(0, 0))
    }

    /// Makes the version, durably, unless it would be the same as the one before.
    ///
    /// # Errors
    /// If a key has [several values](Draft::duplicates), the version would be [empty](Draft::allow_empty), the watcher
    /// stops it, or another author wins the version first. After an I/O error the version may be claimed, and then the
    /// next publish finishes it.
    pub fn publish(mut self) -> Result<Published> {
        let (before, given) = (self.base().entries(), self.sorter.count());
        let kept = if self.mode == Mode::Merge { before } else { 0 };
        if let Some(warning) = self.publisher.warning(kept + given)? {
            (self.watcher)(Stage::Note(&warning))?;
        }
        let metadata = match self.metadata.take() {
            // An empty file says nothing worth a version, unless it is a revocation list.
            Some(read) if given > 0 || read.contains_key(Metadata::CRL_COVERAGE) => Some(read),
            // What was said of the old entries, such as which certificates they cover, must go with them.
            read if self.mode == Mode::Replace && (given > 0 || before > 0 || self.covers_revocations()) => {
                Some(read.unwrap_or_default())
            }
            _ => None,
        };
        // An empty revocation list is its issuer's signed word, and no accident.
        let signed = metadata.as_ref().is_some_and(|metadata| metadata.contains_key(Metadata::CRL_COVERAGE));
        let guarded = self.mode == Mode::Replace && before > 0 && !self.allow_empty && !signed;
        let approve = |head: &Head| match head.entries() {
            0 if guarded => Err(DictionaryError::Input(format!(
                "the input is empty and would remove all {before} entries; pass --allow-empty if that is meant"
            ))),
            _ => Ok(()),
        };
        let update = Update { validity: self.validity, metadata, always: false, approve: Some(&approve) };
        let mut edits = Resolved::new(self.sorter.finish()?, self.rules, given, self.watcher)?;
        let published = self.publisher.publish(&mut edits, self.mode, update);
        published.map(Published).map_err(|error| edits.failure.take().unwrap_or_else(|| error.into()))
    }

    /// Whether the version before this one speaks for revocation lists.
    pub(super) fn covers_revocations(&self) -> bool {
        self.base().metadata(Metadata::CRL_COVERAGE).is_some()
    }

    fn refuse_beside_revocations(&self) -> Result<()> {
        let read = self.metadata.as_ref().is_some_and(|read| read.contains_key(Metadata::CRL_COVERAGE));
        if read || (self.mode == Mode::Merge && self.covers_revocations()) {
            return Err(Error::input("the entries of a revocation list come from its issuer's signed lists alone"));
        }
        Ok(())
    }

    fn push(&mut self, key: &[u8], value: Option<&[u8]>, origin: Origin) -> Result<()> {
        let key = match &self.metadata {
            Some(read) => crate::records::normalize_key(read.get(Metadata::NORMALIZE).map(|e| &e.value[..]), key)?,
            None if self.mode == Mode::Merge => normalized(self.publisher.head(), key)?,
            None => key.into(),
        };
        if key.len() > MAX_KEY || value.is_some_and(|value| value.len() > MAX_VALUE) {
            return Err(Error::input(format!("{}: a key is limited to 4 KiB and a value to 16 MiB", shown(&key))));
        }
        self.sorter.push(&key, value, origin)
    }
}

impl fmt::Debug for Draft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").field("base", &self.base().version()).field("mode", &self.mode).finish_non_exhaustive()
    }
}
