//! A store on a local disk.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use bytes::Bytes;
use veriset_base::durable::{self, Access};
use veriset_base::{Error, Result, files};
use veriset_client::layout::{FOLDERS, segment_name};
use veriset_client::{Fetcher, Part};

use crate::storage::Storage;

/// A store's files on a local disk. Segments are memory-mapped.
pub struct Folder {
    path: PathBuf,
    maps: RwLock<BTreeMap<u64, Bytes>>,
}

/// Well under the 65,530 maps that Linux allows a process by default.
const MAX_MAPS: usize = 8192;

impl Folder {
    /// The folder at `path`, which need not exist yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, maps: RwLock::default() }
    }

    /// Runs `action` on the path of a file, and names that path in the error.
    fn with<T>(&self, name: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.path.join(name);
        action(&path).map_err(|error| Error::unavailable(format!("{}: {error}", path.display())))
    }
}

impl Fetcher for Folder {
    fn part(&self, segment: u64, range: Range<u64>) -> Result<Option<Part>> {
        let mapped = self.maps.read().unwrap_or_else(PoisonError::into_inner).get(&segment).cloned();
        // A map that is too short is made again, as a copy that was under way may have finished since.
        if let Some(bytes) = mapped.filter(|bytes| range.end <= bytes.len() as u64) {
            return Ok(Some(Part::whole(bytes)));
        }
        self.with(&segment_name(segment), |path| {
            let Some(file) = open(path)? else { return Ok(None) };
            let bytes = crate::mapped::map(&file)?;
            let mut maps = self.maps.write().unwrap_or_else(PoisonError::into_inner);
            if maps.len() >= MAX_MAPS {
                maps.clear();
            }
            maps.insert(segment, bytes.clone());
            Ok(Some(Part::whole(bytes)))
        })
    }

    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        self.with(name, |path| {
            let Some(file) = open(path)? else { return Ok(None) };
            let length = file.metadata()?.len();
            if length > limit as u64 {
                return Err(io::Error::other(format!("larger than the limit of {limit} bytes")));
            }
            let mut bytes = Vec::with_capacity(length as usize);
            file.take(length).read_to_end(&mut bytes)?;
            Ok(Some(bytes.into()))
        })
    }

    fn local_path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}

impl Storage for Folder {
    fn prepare(&self) -> Result<()> {
        FOLDERS.iter().try_for_each(|name| self.with(name, |path| durable::create_folder(path, Access::Public)))
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.with(name, |path| durable::create(path, bytes, Access::Public))
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.with(name, |path| durable::replace(path, bytes, Access::Public))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.with(name, |path| fs::remove_file(path))
    }

    /// The path as it was given and with its links resolved, since either the link or the folder may be swapped.
    fn addresses(&self) -> Vec<String> {
        let given = std::path::absolute(&self.path).map(|path| path.components().collect());
        let paths: [Option<PathBuf>; 2] = [given.ok(), Some(files::resolved(&self.path))];
        paths.into_iter().flatten().map(|path| path.display().to_string()).collect()
    }
}

impl Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Opening a pipe would wait for ever, so only regular files are opened.
fn open(path: &Path) -> io::Result<Option<File>> {
    match path.metadata() {
        Ok(found) if found.is_file() => File::open(path).map(Some),
        Ok(_) => Err(io::Error::other("not a regular file")),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}
