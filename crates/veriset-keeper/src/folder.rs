//! An accumulator on disk.
//!
//! A change writes `public.next`, then `changes.next` and `state.next`, and commits by renaming `public.next`. So while
//! `public.next` exists the others are to be thrown away, and once it is gone they are to be moved into place. Whoever
//! next opens the folder finishes either job.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Accumulator, AccumulatorError, Changes};
use veriset_base::{Error, Result, files};

/// In the order in which they are staged and renamed.
const FILES: [&str; 3] = ["public", "changes", "state"];

/// A folder that holds an accumulator, locked against other processes until this is dropped.
///
/// `public` in it is all that a verifier needs, `changes` is all that a holder needs, and `state` lists the members.
/// A crash leaves the set as it was before a change, or as it is after.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Stores a new accumulator, making the folder if there is none. Fails if one is stored there already.
    pub fn create(path: impl AsRef<Path>, accumulator: &Accumulator) -> Result<Self> {
        let path = path.as_ref();
        Self::check_vacant(path)?;
        fs::create_dir_all(path).map_err(|error| Error::file(path, error))?;
        let folder = Self::lock(path)?;
        Self::check_vacant(path)?;
        folder.commit([Some(accumulator.public().as_bytes()), None, Some(&accumulator.to_bytes())])?;
        Ok(folder)
    }

    /// Opens a folder, waiting for whoever else has it open, in this process too. Fails if it holds no accumulator.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.join("public").exists() {
            return Err(Error::input(format!("{}: not an accumulator's folder", path.display()))
                .with_hint("`veriset acc new` makes one"));
        }
        Self::lock(path)
    }

    /// Reads the accumulator. Fails if its files are damaged, of a newer format, or do not belong together.
    pub fn load(&self) -> Result<Accumulator> {
        let (state, public) = (self.path.join("state"), self.path.join("public"));
        let accumulator = Accumulator::from_bytes(&read(&state)?).map_err(|error| about(&state, error))?;
        if read(&public)? != accumulator.public().as_bytes() {
            return Err(Error::input(format!(
                "{}: altered, or not the value of {}",
                public.display(),
                state.display()
            )));
        }
        Ok(accumulator)
    }

    /// Stores an accumulator that was [loaded](Folder::load) from here and then underwent `changes`, which are appended
    /// to the file `changes`. Fails if they do not lead from the stored set to this one.
    pub fn save(&self, accumulator: &Accumulator, changes: Changes) -> Result<()> {
        let (public, path) = (self.path.join("public"), self.path.join("changes"));
        let stored = super::Public::from_bytes(&read(&public)?).map_err(|error| about(&public, error))?;
        if changes.fingerprints() != [stored.fingerprint(), accumulator.public().fingerprint()] {
            return Err(Error::input(format!("{}: these changes were not made to its set", self.path.display())));
        }
        let unusable = |error| match error {
            AccumulatorError::NewerFormat(..) => about(&path, error),
            _ => Error::input(error).about(path.display()).with_hint(
                "restore it, or delete it to start a new one; holders who are behind then need new witnesses",
            ),
        };
        let log = match path.exists() {
            false => changes,
            true => {
                let mut log = Changes::from_bytes(&read(&path)?).map_err(unusable)?;
                log.append(changes).map(|()| log).map_err(unusable)?
            }
        };
        self.commit([Some(accumulator.public().as_bytes()), Some(&log.to_bytes()), Some(&accumulator.to_bytes())])
    }

    /// Fails if [`Folder::create`] would overwrite something.
    pub fn check_vacant(path: &Path) -> Result<()> {
        let in_the_way = (path.exists() && !path.is_dir()).then(|| path.to_owned());
        let stored = || FILES.iter().map(|name| path.join(name)).find(|file| file.exists());
        // Whatever an interrupted attempt staged is thrown away, which must not befall a secret.
        let secret =
            || FILES.iter().map(|name| path.join(name).with_extension("next")).find(|file| files::holds_secret(file));
        match in_the_way.or_else(stored).or_else(secret) {
            Some(file) => Err(Error::input(format!("{}: already exists", file.display()))
                .with_hint("choose another folder, or change this set with `veriset acc add`")),
            None => Ok(()),
        }
    }

    /// Fails if `file` has a name that a folder keeps for itself, and is in an accumulator's folder or in `planned`.
    pub fn check_unreserved(file: &Path, planned: Option<&Path>) -> Result<()> {
        let is_reserved = |file: &Path| {
            // Many file systems ignore case.
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
            let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let is_parent = |path: &Path| {
                path == parent || path.canonicalize().is_ok_and(|path| parent.canonicalize().is_ok_and(|it| it == path))
            };
            (name == "lock" || FILES.contains(&name.strip_suffix(".next").unwrap_or(&name)))
                && (planned.is_some_and(is_parent) || ["public", "lock"].iter().all(|name| parent.join(name).is_file()))
        };
        if is_reserved(file) || file.canonicalize().is_ok_and(|file| is_reserved(&file)) {
            return Err(Error::input(format!(
                "{}: an accumulator's folder keeps this name for itself",
                file.display()
            ))
            .with_hint("choose another name, or another folder"));
        }
        Ok(())
    }

    fn lock(path: &Path) -> Result<Self> {
        let name = path.join("lock");
        // Opened for reading where it exists, so that a folder that is not writable can still give witnesses.
        let lock = File::open(&name).or_else(|_| File::options().append(true).create(true).open(&name));
        let lock = lock.and_then(|file| file.lock().map(|()| file)).map_err(|error| Error::file(&name, error))?;
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.settle().map_err(|error| Error::file(path, error))?;
        Ok(folder)
    }

    fn commit(&self, contents: [Option<&[u8]>; 3]) -> Result<()> {
        let stage_and_commit = || {
            for (name, bytes) in FILES.iter().zip(contents) {
                let Some(bytes) = bytes else { continue };
                let mut file = File::create(self.next(name))?;
                file.write_all(bytes)?;
                file.sync_all()?;
                veriset_base::durable::sync_folder(&self.path)?;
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
            veriset_base::durable::sync_folder(&self.path)?;
            if committed {
                fs::rename(self.next(name), self.path.join(name))
            } else {
                fs::remove_file(self.next(name))
            }?;
        }
        if staged.is_empty() { Ok(()) } else { veriset_base::durable::sync_folder(&self.path) }
    }

    fn next(&self, name: &str) -> PathBuf {
        self.path.join(name).with_extension("next")
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    files::read(path, 1 << 36)
}

fn about(path: &Path, error: AccumulatorError) -> Error {
    Error::from(error).about(path.display())
}
