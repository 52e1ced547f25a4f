//! Reads a dictionary's files and builds proofs from them. It checks no signature; clients and authors do.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use veriset_dictionary::codec::ensure;
use veriset_dictionary::log::prove_ancestor;
use veriset_dictionary::scheme::{Query, Scheme};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Error, Result};

use crate::engine::{self, Engine};
use crate::record::MAX_RECORD;
use crate::storage::{CHECKPOINT, LATEST, head_name};
use crate::{Plan, Record, Source, Storage};

pub struct Store {
    storage: Box<dyn Storage>,
    engine: OnceLock<(Scheme, Box<dyn Engine>)>,
    /// The records read so far, and the total length of their files.
    records: RwLock<(BTreeMap<u64, Arc<Record>>, usize)>,
}

/// The cache of records starts afresh once their files add up to this.
const CACHED_BYTES: usize = 4 << 20;

impl Store {
    pub fn new(storage: Box<dyn Storage>) -> Self {
        Self { storage, engine: OnceLock::new(), records: RwLock::default() }
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    /// The newest record, or `None` if there is no dictionary here. With the hint up to date this takes two reads.
    pub(crate) fn find_newest(&self) -> Result<Option<Arc<Record>>> {
        self.find_newest_from(self.storage.get(LATEST, MAX_RECORD)?.as_deref())
    }

    /// As [`Store::find_newest`], for a caller that has read the file `latest` already.
    pub(crate) fn find_newest_from(&self, latest: Option<&[u8]>) -> Result<Option<Arc<Record>>> {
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

    pub(crate) fn newest_record(&self) -> Result<Arc<Record>> {
        self.find_newest()?.ok_or_else(|| self.no_dictionary())
    }

    pub(crate) fn no_dictionary(&self) -> Error {
        Error::Unavailable(format!("{}: no dictionary is here", self.storage))
    }

    /// Makes later calls read the records themselves, where the hint may have stood in for one.
    pub(crate) fn forget_records(&self) {
        *self.records.write().unwrap_or_else(PoisonError::into_inner) = Default::default();
    }

    pub(crate) fn record(&self, version: u64) -> Result<Arc<Record>> {
        if let Some(record) = self.records.read().unwrap_or_else(PoisonError::into_inner).0.get(&version) {
            return Ok(record.clone());
        }
        self.find(version)?
            .ok_or_else(|| Error::Unavailable(format!("{}: {} is missing", self.storage, head_name(version))))
    }

    /// Reads the record of `version` from the storage, if it is there.
    pub(crate) fn find(&self, version: u64) -> Result<Option<Arc<Record>>> {
        let name = head_name(version);
        let Some(bytes) = self.storage.get(&name, MAX_RECORD)? else { return Ok(None) };
        let record = self.remember(&bytes).map_err(|error| match error {
            Error::Unavailable(why) => Error::Unavailable(format!("{}: {name}: {why}", self.storage)),
            other => Error::Invalid(format!("{}: {name}: {other}", self.storage)),
        })?;
        ensure(record.version() == version, "a record is filed under another version")?;
        Ok(Some(record))
    }

    /// Creates a version's record, which is the commit. Its other files must be there already.
    pub(crate) fn commit(&self, record: &Record) -> Result<()> {
        if !self.storage.create(&head_name(record.version()), &record.encode())? {
            let same = self.find(record.version())?.is_some_and(|found| found.head() == record.head());
            ensure(same, "the store already has another head for this version")?;
        }
        Ok(())
    }

    /// Points the hints at `record`, unless they are there or further. The checkpoint goes first, so that a `latest`
    /// that is up to date vouches for both.
    pub(crate) fn update_hints(&self, record: &Record) -> Result<()> {
        let hint = self.storage.get(LATEST, MAX_RECORD)?.and_then(|bytes| Record::decode(&bytes).ok());
        if hint.is_some_and(|hint| hint.version() >= record.version()) {
            return Ok(());
        }
        self.write_hints(record)
    }

    pub(crate) fn write_hints(&self, record: &Record) -> Result<()> {
        self.storage.replace(CHECKPOINT, record.checkpoint().as_bytes())?;
        self.storage.replace(LATEST, &record.encode())
    }

    pub(crate) fn engine(&self, scheme: &Scheme) -> Result<&dyn Engine> {
        let (first, engine) = match self.engine.get() {
            Some(chosen) => chosen,
            None => {
                let engine = engine::for_scheme(scheme)?;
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

impl Source for Store {
    fn newest(&self, _: &Plan<'_>) -> Result<SignedHead> {
        Ok(self.newest_record()?.signed.clone())
    }

    fn ancestor(&self, version: u64, newest: u64) -> Result<Vec<u8>> {
        prove_ancestor(self.record(version)?.head(), newest, |size| Ok(self.record(size)?.log.clone()))
    }

    fn heads(&self, versions: Range<u64>) -> Result<Vec<Vec<u8>>> {
        versions.map(|version| Ok(self.record(version)?.head().as_bytes().to_vec())).collect()
    }

    fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
        let record = self.record(version)?;
        self.engine(&record.head().fields().scheme)?.prove(self, &record, query)
    }

    fn history(&self, version: u64, key: &[u8]) -> Result<Vec<u8>> {
        crate::paged::prove_history(self, &*self.record(version)?, key)
    }

    fn is_local(&self) -> bool {
        self.storage.local_path().is_some()
    }
}
