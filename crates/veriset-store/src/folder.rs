//! A store on a local disk.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use bytes::Bytes;
use tempfile::NamedTempFile;
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::{Error, Result};

use crate::storage::{FOLDERS, Storage, segment_name};

pub struct Folder {
    path: PathBuf,
    maps: RwLock<BTreeMap<u64, Bytes>>,
}

/// Well under the 65,530 maps that Linux allows a process by default.
const MAX_MAPS: usize = 8192;

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, maps: RwLock::default() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `action` on the path of a file, and names that path in the error.
    pub(crate) fn with<T>(&self, name: &str, action: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.path.join(name);
        action(&path).map_err(|error| Error::Unavailable(format!("{}: {error}", path.display())))
    }
}

impl Pages for Folder {
    fn read(&self, at: Locator) -> Result<Bytes> {
        let range = at.offset as usize..(at.offset as usize).saturating_add(at.length as usize);
        let part = |segment: &Bytes| (range.end <= segment.len()).then(|| segment.slice(range.clone()));
        if let Some(part) = self.maps.read().unwrap_or_else(PoisonError::into_inner).get(&at.segment).and_then(part) {
            return Ok(part);
        }
        // A map that is too short is made again, as a copy that was under way may have finished since.
        self.with(&segment_name(at.segment), |path| {
            let segment = crate::mapped::map(&open(path)?)?;
            let part = part(&segment).ok_or_else(|| io::Error::other("the segment is incomplete"))?;
            let mut maps = self.maps.write().unwrap_or_else(PoisonError::into_inner);
            if maps.len() >= MAX_MAPS {
                maps.clear();
            }
            maps.insert(at.segment, segment);
            Ok(part)
        })
    }
}

impl Storage for Folder {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        self.with(name, |path| {
            let file = match open(path) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                    return Ok(None);
                }
                other => other?,
            };
            let length = file.metadata()?.len();
            if length > limit as u64 {
                return Err(io::Error::other(format!("larger than the limit of {limit} bytes")));
            }
            let mut bytes = Vec::with_capacity(length as usize);
            file.take(length).read_to_end(&mut bytes)?;
            Ok(Some(bytes.into()))
        })
    }

    fn prepare(&self) -> Result<()> {
        FOLDERS.iter().try_for_each(|name| self.with(name, create_folder))
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.with(name, |path| {
            let created = match stage(path, bytes)?.persist_noclobber(path) {
                Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => false,
                other => other.map(|_| true)?,
            };
            // Also when another process made the file: the caller is about to build on it.
            sync_parent(path).map(|()| created)
        })
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.with(name, |path| {
            stage(path, bytes)?.persist(path)?;
            sync_parent(path)
        })
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.with(name, |path| fs::remove_file(path))
    }

    fn local_path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}

impl Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Opening a pipe would wait for ever, so only regular files are opened.
fn open(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("not a regular file")) }
}

/// Writes `bytes` durably under a temporary name beside `path`.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    create_folder(parent(path))?;
    let mut builder = tempfile::Builder::new();
    // A web server under another account has to read these files, so the umask alone decides.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = builder.prefix(".partial-").tempfile_in(parent(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Creates a folder and those above it, durably.
pub(crate) fn create_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if parent(path) != path {
        create_folder(parent(path))?;
    }
    match fs::create_dir(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists || !path.is_dir() => Err(error),
        _ => sync_parent(path),
    }
}

fn sync_parent(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(parent(path))?.sync_all() } else { Ok(()) }
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
