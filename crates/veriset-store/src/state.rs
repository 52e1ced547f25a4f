//! The state folder: the newest head that each client has seen, and the last that each author has signed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use veriset_base::durable::{self, Access};
use veriset_base::{Error, Result};
use veriset_client::layout::MAX_RECORD;
use veriset_client::{Fetcher, Memory};

use crate::folder::Folder;

/// A [`Memory`] on disk, which any number of processes may share.
///
/// The default is `VERISET_STATE_DIR`, or else the user's own state folder.
#[derive(Clone, Debug, Default)]
pub struct StateFolder(Option<PathBuf>);

impl StateFolder {
    /// The state folder at `path`. It is made when it is first written to.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(Some(path.into()))
    }

    /// Where the file or folder `name` lies.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.0.clone().map_or_else(veriset_base::state::folder, Ok)?.join(name))
    }

    /// Waits until no other process holds the lock file `name`, and holds it until the result is dropped.
    pub fn lock(&self, name: &str) -> Result<File> {
        let path = self.path(name)?;
        lock(&path).map_err(|error| unwritable(&path, &error))
    }
}

impl Memory for StateFolder {
    fn load(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(Folder::new(self.path("")?).get(name, MAX_RECORD)?.map(Vec::from))
    }

    fn swap(&self, name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool> {
        let path = self.path(name)?;
        // An author holds the file `lock` for a whole publish, and swaps its head meanwhile.
        let guard = path.with_file_name(if name.starts_with("authors/") { "swap-lock" } else { "lock" });
        let _lock = lock(&guard).map_err(|error| unwritable(&guard, &error))?;
        if self.load(name)?.as_deref() != old {
            return Ok(false);
        }
        let written = match new {
            Some(bytes) => durable::replace(&path, bytes, Access::Public),
            None => fs::remove_file(&path).and_then(|()| durable::sync_folder(durable::parent(&path))),
        };
        written.map(|()| true).map_err(|error| unwritable(&path, &error))
    }

    fn names(&self) -> Result<Vec<String>> {
        let (root, mut names, mut folders) = (self.path("")?, Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            let entries = match fs::read_dir(root.join(&folder)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                other => other.map_err(|error| Error::file(&root.join(&folder), error))?,
            };
            for entry in entries.flatten() {
                let name = format!("{folder}{}", entry.file_name().to_string_lossy());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(name + "/")
                } else {
                    names.push(name)
                }
            }
        }
        Ok(names)
    }

    fn place(&self, name: &str) -> String {
        self.path(name).map_or_else(|_| name.to_owned(), |path| path.display().to_string())
    }
}

fn lock(path: &Path) -> io::Result<File> {
    durable::create_folder(durable::parent(path), Access::Public)?;
    let file = File::options().create(true).append(true).open(path)?;
    file.lock().map(|()| file)
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::unavailable(error).about(path.display()).with_hint("VERISET_STATE_DIR chooses another state folder")
}
