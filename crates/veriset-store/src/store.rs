//! A store that can be written to: its files, its commits and its hints.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;

use veriset_base::{Result, files};
use veriset_client::layout::{CHECKPOINT, FOLDERS, LATEST, MAX_RECORD, head_name};
use veriset_client::{Fetcher, Files, Record};
use veriset_dictionary::codec::ensure;

use crate::storage::Storage;

/// A store that can be written to. It dereferences to its [`Files`].
pub struct Store {
    files: Arc<Files>,
    storage: Arc<dyn Storage>,
}

/// The files that `fetcher` gives, in any of the schemes of this build.
pub fn files_of(fetcher: Arc<dyn Fetcher>) -> Files {
    #[cfg(feature = "schemes")]
    return Files::new(fetcher, crate::replayed::engine);
    #[cfg(not(feature = "schemes"))]
    Files::new(fetcher, |_| None)
}

impl Store {
    /// The store in `storage`. Nothing is read yet.
    pub fn new(storage: impl Storage + 'static) -> Self {
        let storage = Arc::new(storage);
        Self { files: Arc::new(files_of(storage.clone())), storage }
    }

    /// The files, for a reader that outlives the borrow.
    pub fn files(&self) -> &Arc<Files> {
        &self.files
    }

    /// Where the files are written.
    pub fn storage(&self) -> &dyn Storage {
        &*self.storage
    }

    /// Refuses a folder in which another file holds a secret, since a copy of the folder would publish it.
    pub fn check_no_secrets(&self) -> Result<()> {
        /// A store may share its folder with a large site.
        const MOST_ENTRIES: usize = 10_000;
        let Some(root) = self.storage.local_path() else { return Ok(()) };
        let (mut folders, mut seen) = (VecDeque::from([root.to_owned()]), 0);
        while let Some(folder) = folders.pop_front() {
            for entry in folder.read_dir().into_iter().flatten().flatten().take(MOST_ENTRIES - seen) {
                let (path, name) = (entry.path(), entry.file_name());
                seen += 1;
                // The store's own folders grow with every version, and git's is not published.
                if folder == root
                    && [LATEST, CHECKPOINT, ".git", ".incoming"].iter().chain(&FOLDERS).any(|own| name == **own)
                {
                    continue;
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push_back(path);
                } else if files::holds_secret(&path) || files::quotes_secret(&path) {
                    return Err(files::inside_store(&path));
                }
            }
        }
        Ok(())
    }

    /// Creates a version's record, which is the commit. Its other files must be there already.
    pub fn commit(&self, record: &Record) -> Result<()> {
        if !self.storage.create(&head_name(record.version()), &record.encode())? {
            let same = self.find(record.version())?.is_some_and(|found| found.head() == record.head());
            ensure(same, "the store already has another head for this version")?;
        }
        Ok(())
    }

    /// Points the hints at `record`, unless they are there or further. The checkpoint goes first, so that a `latest`
    /// that is up to date vouches for both.
    pub fn update_hints(&self, record: &Record) -> Result<()> {
        let hint = self.storage.get(LATEST, MAX_RECORD)?.and_then(|bytes| Record::decode(&bytes).ok());
        if hint.is_some_and(|hint| hint.version() >= record.version()) {
            return Ok(());
        }
        self.write_hints(record)
    }

    /// Points the hints at `record`, whatever they held.
    pub fn write_hints(&self, record: &Record) -> Result<()> {
        self.storage.replace(CHECKPOINT, record.checkpoint().as_bytes())?;
        self.storage.replace(LATEST, &record.encode())
    }
}

impl Deref for Store {
    type Target = Files;

    fn deref(&self) -> &Files {
        &self.files
    }
}
