//! Reads a dictionary's files and builds proofs from them. It checks no signature; clients and authors do.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use bytes::Bytes;
use veriset_base::{Error, Result};
use veriset_dictionary::codec::{Invalid, ensure};
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::scheme::{Query, Scheme};
use veriset_dictionary::{Cause, SignedHead, prove_ancestor};

use crate::cache::Cache;
use crate::engine::{Engine, Stored};
use crate::fetcher::{Fetcher, span};
use crate::layout::{LATEST, MAX_RECORD, head_name, segment_name};
use crate::paged::Paged;
use crate::record::Record;
use crate::source::{Plan, Source};

/// A store's files, read as records and pages. It is a [`Source`] that builds its own proofs.
pub struct Files {
    fetcher: Arc<dyn Fetcher>,
    /// `None` if the fetcher is local.
    cache: Option<Cache>,
    engines: Engines,
    engine: OnceLock<(Scheme, Box<dyn Engine>)>,
    /// The records read so far, and the total length of their files.
    records: RwLock<(BTreeMap<u64, Arc<Record>>, usize)>,
}

/// Gives the engine of a scheme other than `paged`, if there is one.
pub type Engines = fn(&Scheme) -> Option<Box<dyn Engine>>;

/// The cache of records starts afresh once their files add up to this.
const CACHED_BYTES: usize = 4 << 20;

impl Files {
    /// Reads through `fetcher`. For `paged` alone, `engines` is `|_| None`.
    pub fn new(fetcher: Arc<dyn Fetcher>, engines: Engines) -> Self {
        let cache = (!fetcher.is_local()).then(Cache::default);
        Self { fetcher, cache, engines, engine: OnceLock::new(), records: RwLock::default() }
    }

    /// Where the files come from.
    pub fn fetcher(&self) -> &dyn Fetcher {
        &*self.fetcher
    }

    /// Hears that all of a segment is about to be read.
    pub fn read_ahead(&self, segment: u64) -> Result<()> {
        self.cache.as_ref().map_or(Ok(()), |cache| cache.read_ahead(self.fetcher(), segment))
    }

    /// The error for a file that should be there.
    pub fn missing(&self, file: String) -> Error {
        Cause::Missing { store: self.to_string(), file }.into()
    }

    /// The newest record, or `None` if there is no dictionary here. With the hint up to date this takes two reads.
    pub fn find_newest(&self) -> Result<Option<Arc<Record>>> {
        self.find_newest_from(self.fetcher.get(LATEST, MAX_RECORD)?.as_deref())
    }

    /// As [`Files::find_newest`], for a caller that has read the file `latest` already.
    pub fn find_newest_from(&self, latest: Option<&[u8]>) -> Result<Option<Arc<Record>>> {
        let hint = latest.and_then(|bytes| self.remember(bytes).ok());
        let Some(mut newest) = hint.map_or_else(|| self.find(0), |hint| Ok(Some(hint)))? else { return Ok(None) };
        // Double the step until a record is missing, then halve it.
        let (mut step, mut growing) = (1, true);
        while step > 0 {
            match self.find(newest.version().saturating_add(step))? {
                Some(later) => newest = later,
                None => growing = false,
            }
            step = if growing { step * 2 } else { step / 2 };
        }
        Ok(Some(newest))
    }

    /// The newest record, which must be there.
    pub fn newest_record(&self) -> Result<Arc<Record>> {
        self.find_newest()?.ok_or_else(|| self.no_dictionary())
    }

    /// The error for a location without a dictionary.
    pub fn no_dictionary(&self) -> Error {
        Error::unavailable(format!("{}: no dictionary is here", self.fetcher))
    }

    /// Makes later calls read the records themselves, where the hint may have stood in for one.
    pub fn forget_records(&self) {
        *self.records.write().unwrap_or_else(PoisonError::into_inner) = Default::default();
    }

    /// Reads the record of `version` from the storage, if it is there.
    pub fn find(&self, version: u64) -> Result<Option<Arc<Record>>> {
        let name = head_name(version);
        let Some(bytes) = self.fetcher.get(&name, MAX_RECORD)? else { return Ok(None) };
        let record = self.remember(&bytes).map_err(|error| error.about(format_args!("{self}: {name}")))?;
        ensure(record.version() == version, "a record is filed under another version")?;
        Ok(Some(record))
    }

    /// The engine of the store's scheme.
    pub fn engine(&self, scheme: &Scheme) -> Result<&dyn Engine> {
        let (first, engine) = match self.engine.get() {
            Some(chosen) => chosen,
            None => {
                let engine: Box<dyn Engine> = match scheme.node_hash() {
                    Some(node_hash) => Box::new(Paged(node_hash)),
                    None => (self.engines)(scheme).ok_or_else(|| scheme.unknown())?,
                };
                self.engine.get_or_init(|| (scheme.clone(), engine))
            }
        };
        ensure(first == scheme, "the store's scheme has changed")?;
        Ok(&**engine)
    }

    fn remember(&self, bytes: &[u8]) -> Result<Arc<Record>> {
        let record = Arc::new(Record::decode(bytes)?);
        let (records, total) = &mut *self.records.write().unwrap_or_else(PoisonError::into_inner);
        if *total > CACHED_BYTES {
            records.clear();
            *total = 0;
        }
        if records.insert(record.version(), record.clone()).is_none() {
            *total += bytes.len();
        }
        Ok(record)
    }
}

impl Source for Files {
    fn newest(&self, _: &Plan<'_>) -> Result<SignedHead> {
        Ok(self.newest_record()?.signed.clone())
    }

    fn ancestor(&self, version: u64, newest: u64) -> Result<Vec<u8>> {
        Ok(prove_ancestor(self.record(version)?.head(), newest, |size| Ok(self.record(size)?.log.clone()))?)
    }

    fn heads(&self, versions: Range<u64>) -> Result<Vec<Vec<u8>>> {
        versions.map(|version| Ok(self.record(version)?.head().as_bytes().to_vec())).collect()
    }

    fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
        let record = self.record(version)?;
        self.engine(&record.head().fields().scheme)?.prove(self, &record, query, usize::MAX)
    }

    fn history(&self, version: u64, key: &[u8]) -> Result<Vec<u8>> {
        let record = self.record(version)?;
        self.engine(&record.head().fields().scheme)?.history(self, &record, key)
    }

    fn is_local(&self) -> bool {
        self.cache.is_none()
    }
}

impl Stored for Files {
    fn record(&self, version: u64) -> Result<Arc<Record>> {
        if let Some(record) = self.records.read().unwrap_or_else(PoisonError::into_inner).0.get(&version) {
            return Ok(record.clone());
        }
        self.find(version)?.ok_or_else(|| self.missing(head_name(version)))
    }

    fn file(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        self.fetcher.get(name, limit)
    }
}

impl Pages for Files {
    /// A segment that is missing or too short is unavailable, as a half-copied mirror is not a forged one.
    fn read(&self, at: Locator) -> veriset_dictionary::Result<Bytes> {
        let found = match &self.cache {
            Some(cache) => cache.read(self.fetcher(), at)?,
            None => self.fetcher.part(at.segment, span(at))?.and_then(|part| part.into_slice(span(at))),
        };
        Ok(found.ok_or_else(|| self.missing(segment_name(at.segment)))?)
    }

    fn damaged(&self, at: Locator, Invalid(reason): Invalid) -> veriset_dictionary::Error {
        let cause = Cause::Damaged { store: self.to_string(), file: segment_name(at.segment), reason: reason.into() };
        Error::from(cause).into()
    }
}

impl Display for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fetcher.fmt(f)
    }
}
