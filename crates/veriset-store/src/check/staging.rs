//! Where a version's files wait, out of every reader's sight, until the version has passed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use veriset_base::{Error, Result};
use veriset_client::{Files, Record};

pub(crate) struct Staging {
    pub(crate) source: Arc<Files>,
    /// Holds the files of one record at most, so that runs which fail leave no more behind than one of them does.
    folder: PathBuf,
    state: Mutex<State>,
}

#[derive(Clone, Default)]
pub(crate) struct State {
    /// The folder for the current record, unless that has so few files that they wait in memory.
    place: Option<PathBuf>,
    /// Whether a file of the current record came from an earlier run.
    pub(crate) reused: bool,
    /// Whether the source failed to give a file.
    pub(crate) cut_off: bool,
    pub(crate) bytes: u64,
}

impl Staging {
    pub(crate) fn new(source: Arc<Files>, folder: PathBuf) -> Self {
        Self { source, folder, state: Mutex::default() }
    }

    pub(crate) fn begin(&self, record: &Record) {
        let place = || self.folder.join(&blake3::hash(&record.encode()).to_hex()[..32]);
        let mut state = self.lock();
        (state.place, state.reused) = ((record.segments.len() > 1).then(place), false);
        if state.place.as_ref().is_some_and(|place| !place.exists()) {
            self.clear();
        }
    }

    /// A file of the current record, from an earlier run or from the source.
    pub(crate) fn fetch(&self, name: &str, limit: usize) -> Result<Bytes> {
        let mut state = self.lock();
        let path = state.place.as_ref().map(|place| place.join(name.replace('/', "-")));
        if let Some(bytes) = path.as_deref().and_then(|path| map(path).ok()).filter(|bytes| bytes.len() <= limit) {
            state.reused = true;
            return Ok(bytes);
        }
        let found = self.source.fetcher().get(name, limit);
        let fetched = found.and_then(|found| found.ok_or_else(|| self.source.missing(name.into())));
        let bytes = fetched.inspect_err(|_| state.cut_off = true)?;
        state.bytes += bytes.len() as u64;
        let (Some(path), Some(place)) = (path, &state.place) else { return Ok(bytes) };
        // Not synced: a file that a power cut damages fails its check, and is fetched again.
        let keep = || {
            fs::create_dir_all(place)?;
            let mut file = tempfile::NamedTempFile::new_in(place)?;
            file.write_all(&bytes)?;
            crate::mapped::map(&file.persist(&path)?)
        };
        keep().map_err(|error| Error::unavailable(format!("{}: {error}", path.display())))
    }

    /// What cannot be removed only wastes space.
    pub(crate) fn clear(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    pub(crate) fn state(&self) -> State {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn map(path: &Path) -> io::Result<Bytes> {
    crate::mapped::map(&File::open(path)?)
}
