//! An accumulator on disk.
//!
//! A change writes `public.next`, then `changes.next` and `state.next`, and commits by renaming `public.next`. So while
//! `public.next` exists the others are to be thrown away, and once it is gone they are to be moved into place. Whoever
//! next opens the folder finishes either job.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use veriset_accumulator::{Accumulator, Changes, Error as AccumulatorError};
use veriset_base::durable::{self, Access};
use veriset_base::{Error, Result, files};

use crate::error::KeeperError;
use crate::read::{read, read_public};

/// In the order in which they are staged and renamed.
const FILES: [&str; 3] = ["public", "changes", "state"];
/// The keeper's own files may be larger than any that a verifier or a holder takes.
const MAX_OWN_FILE: u64 = 1 << 36;

/// A folder that holds an accumulator, locked against other processes until this is dropped.
///
/// `public` in it is all that a verifier needs, and `changes` is all that a holder needs. `state` lists the members,
/// and only its owner can read it. A crash leaves the set as it was before a change, or as it is after.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Stores a new accumulator, making the folder if there is none. Fails as [`Folder::check_new`] does.
    pub fn create(path: impl AsRef<Path>, accumulator: &Accumulator) -> Result<Self> {
        let path = path.as_ref();
        Self::check_new(path, None)?;
        durable::create_folder(path, Access::Public).map_err(|error| Error::file(path, error))?;
        let folder = Self::lock(path)?;
        // Another process may have made one while this one waited for the lock.
        Self::check_new(path, None)?;
        folder.commit([Some(accumulator.public().as_bytes()), None, Some(&accumulator.to_bytes())])?;
        Ok(folder)
    }

    /// Opens a folder, waiting for whoever else has it open, in this process too. Fails if it holds no accumulator.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        files::refuse_secret_as_name(path)?;
        if !path.join("public").exists() {
            return Err(KeeperError::NoAccumulator { folder: path.to_owned() }.into());
        }
        Self::lock(path)
    }

    /// Reads the accumulator. Fails if its files are damaged, of a newer format, or do not belong together.
    pub fn load(&self) -> Result<Accumulator> {
        let (state, public) = (self.path.join("state"), self.path.join("public"));
        let accumulator = read(&state, MAX_OWN_FILE, |bytes| Ok(Accumulator::from_bytes(bytes)?))?;
        let expected = accumulator.public().as_bytes();
        let stored = public.metadata().map_err(|error| Error::file(&public, error))?.len();
        if stored != expected.len() as u64 || files::read(&public, stored)? != expected {
            return Err(
                Error::input(format!("altered, or not the value of {}", state.display())).about(public.display())
            );
        }
        Ok(accumulator)
    }

    /// Stores an accumulator that was [loaded](Folder::load) from here and then underwent `changes`, which are appended
    /// to the file `changes`. Fails if they do not lead from the stored set to this one.
    pub fn save(&self, accumulator: &Accumulator, changes: Changes) -> Result<()> {
        let stored = read_public(self.path.join("public"))?;
        if changes.fingerprints() != [stored.fingerprint(), accumulator.public().fingerprint()] {
            return Err(Error::from(KeeperError::Changed).about(self.path.display()));
        }
        let unusable = |error| match error {
            AccumulatorError::NewerFormat(..) => Error::from(error),
            _ => Error::caused(veriset_base::ErrorKind::Input, error).with_hint(
                "restore it, or delete it to start a new one; holders who are behind then need new witnesses",
            ),
        };
        let path = self.path.join("changes");
        let log = if path.exists() {
            let mut log = read(&path, MAX_OWN_FILE, |bytes| Changes::from_bytes(bytes).map_err(unusable))?;
            log.append(changes).map_err(|error| unusable(error).about(path.display()))?;
            log
        } else {
            changes
        };
        self.commit([Some(accumulator.public().as_bytes()), Some(&log.to_bytes()), Some(&accumulator.to_bytes())])
    }

    /// Fails if a new accumulator at `path` would overwrite something, or would share its folder with a secret: one
    /// that is there already, or the file `secret`, which need not exist yet. Call it before a long set-up.
    pub fn check_new(path: &Path, secret: Option<&Path>) -> Result<()> {
        files::refuse_secret_as_name(path)?;
        let in_the_way = (path.exists() && !path.is_dir()).then(|| path.to_owned());
        if let Some(file) = in_the_way.or_else(|| FILES.iter().map(|name| path.join(name)).find(|file| file.exists())) {
            return Err(KeeperError::Occupied { file }.into());
        }
        match secret.filter(|secret| files::is_file_name(secret) && files::is_inside(secret, path)) {
            Some(file) => {
                files::refuse_secret_as_name(file).and(Err(KeeperError::SecretInside { file: file.into() }.into()))
            }
            None => check_holds_no_secret(path),
        }
    }

    /// Fails if `file` has a name that a folder keeps for itself, and is in an accumulator's folder or in `planned`.
    pub fn check_unreserved(file: &Path, planned: Option<&Path>) -> Result<()> {
        let is_reserved = |file: &Path| {
            // Many file systems ignore case.
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
            let parent = files::resolved(durable::parent(file));
            (name == "lock" || FILES.contains(&name.strip_suffix(".next").unwrap_or(&name)))
                && (planned.is_some_and(|planned| files::resolved(planned) == parent) || holds_accumulator(&parent))
        };
        if is_reserved(file) || is_reserved(&files::resolved(file)) {
            return Err(KeeperError::ReservedName { file: file.to_owned() }.into());
        }
        Ok(())
    }

    fn lock(path: &Path) -> Result<Self> {
        let name = path.join("lock");
        // Opened for reading where it exists, so that a folder that is not writable can still give witnesses.
        let lock = File::open(&name).or_else(|_| File::options().append(true).create(true).open(&name));
        let lock = lock.and_then(|file| file.lock().map(|()| file)).map_err(|error| Error::file(&name, error))?;
        let folder = Self { path: path.to_owned(), _lock: lock };
        durable::sweep(path);
        folder.settle().map_err(|error| Error::file(path, error))?;
        // A folder that was copied or checked out has the usual permissions. On a read-only disk it keeps them.
        #[cfg(unix)]
        for file in [name, path.join("state")] {
            use std::os::unix::fs::PermissionsExt;
            if let Ok(mode) = file.metadata().map(|found| found.permissions().mode())
                && mode & 0o077 != 0
            {
                _ = fs::set_permissions(file, fs::Permissions::from_mode(mode & 0o700));
            }
        }
        Ok(folder)
    }

    fn commit(&self, contents: [Option<&[u8]>; 3]) -> Result<()> {
        let stage_and_commit = || {
            for (name, bytes) in FILES.into_iter().zip(contents) {
                let Some(bytes) = bytes else { continue };
                durable::replace(
                    &self.next(name),
                    bytes,
                    if name == "state" { Access::Owner } else { Access::Public },
                )?;
            }
            fs::rename(self.next("public"), self.path.join("public"))
        };
        let committed = stage_and_commit();
        committed.and(self.settle()).map_err(|error| Error::file(&self.path, error))
    }

    /// Finishes or undoes a change.
    fn settle(&self) -> io::Result<()> {
        let mut staged: Vec<&str> = FILES.into_iter().filter(|name| self.next(name).exists()).collect();
        let committed = staged.first() != Some(&"public");
        if !committed {
            staged.reverse();
        }
        // Each step is durable before the next, so a power cut cannot reorder them.
        for name in &staged {
            durable::sync_folder(&self.path)?;
            if committed {
                fs::rename(self.next(name), self.path.join(name))?;
            } else {
                fs::remove_file(self.next(name))?;
            }
        }
        if staged.is_empty() { Ok(()) } else { durable::sync_folder(&self.path) }
    }

    fn next(&self, name: &str) -> PathBuf {
        self.path.join(name).with_extension("next")
    }
}

/// Whether `folder` is a keeper's. A verifier's copy of `public` does not make it one.
pub(crate) fn holds_accumulator(folder: &Path) -> bool {
    ["public", "state"].iter().all(|name| folder.join(name).is_file())
}

pub(crate) fn check_holds_no_secret(folder: &Path) -> Result<()> {
    let mut paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.find(|path| files::holds_secret(path)).map_or(Ok(()), |file| Err(KeeperError::SecretInside { file }.into()))
}
