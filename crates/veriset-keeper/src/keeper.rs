//! A set with its secret, and the folder that it is kept in.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use veriset_accumulator::{Accumulator, Changes, Error as AccumulatorError, Progress, Secret, Witness};
use veriset_base::{Error, Result, durable, files, shown};

use crate::error::KeeperError;
use crate::folder::{Folder, check_holds_no_secret};
use crate::list::ElementList;
use crate::secret::{check_outside, read_secret, write_secret};
use crate::settings::Settings;

/// Keeps a set as the `acc` commands do.
///
/// Once it has a folder, every call sees the set as the folder holds it at that moment, and every change is stored
/// before it returns. Threads may share it, and other processes may use the folder too.
#[derive(Debug)]
pub struct Keeper {
    held: Mutex<Held>,
    secret: Option<Secret>,
    /// Where the secret's file is, if it has one.
    secret_file: Option<PathBuf>,
}

#[derive(Debug)]
struct Held {
    set: Arc<Accumulator>,
    folder: Option<PathBuf>,
}

impl Keeper {
    /// Sets up a scheme and accumulates `list`, in memory. `secret` is what [`read_secret`] takes, or else a file to
    /// make a new secret in.
    pub fn new(
        settings: &Settings,
        list: &ElementList,
        secret: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        list.check_distinct()?;
        let new_file = secret.filter(|path| files::is_file_name(path) && !path.exists());
        let key = match new_file {
            None => secret.map(read_secret).transpose()?,
            Some(path) => {
                check_outside(path)?;
                if !durable::parent(path).is_dir() {
                    return Err(Error::input("there is no such folder as the secret's file should be made in"));
                }
                let drawn = settings.scheme(progress)?.generate_secret(progress)?;
                Some(drawn.ok_or(AccumulatorError::NoSecret(settings.kind))?)
            }
        };
        let set = settings.build(list.elements(), key.as_ref(), progress)?.with_note(&list.note());
        if progress.advance(0).is_break() {
            return Err(AccumulatorError::Cancelled.into());
        }
        // The secret is stored before the set, so that a crash never leaves a set without it.
        if let (Some(path), Some(key)) = (new_file, &key) {
            write_secret(path, key)?;
        }
        let secret_file = secret.filter(|path| files::is_file_name(path)).map(files::resolved);
        Ok(Self { held: Mutex::new(Held { set: Arc::new(set), folder: None }), secret: key, secret_file })
    }

    /// Opens a folder. `secret` is what [`read_secret`] takes, and is refused while the folder holds a secret.
    pub fn open(folder: impl AsRef<Path>, secret: Option<&Path>) -> Result<Self> {
        let (folder, key) = (folder.as_ref(), secret.map(read_secret).transpose()?);
        let set = Arc::new(Folder::open(folder)?.load()?);
        if key.is_some() {
            check_holds_no_secret(folder)?;
        }
        let secret_file = secret.filter(|path| files::is_file_name(path)).map(files::resolved);
        Ok(Self { held: Mutex::new(Held { set, folder: Some(absolute(folder)?) }), secret: key, secret_file })
    }

    /// Stores the set in a new folder, and keeps it there from now on.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (folder, mut held) = (folder.as_ref(), self.held());
        Folder::check_new(folder, self.secret_file.as_deref())?;
        held.catch_up(None)?;
        Folder::create(folder, &held.set)?;
        held.folder = Some(absolute(folder)?);
        Ok(())
    }

    /// The set as it is now.
    pub fn set(&self) -> Result<Arc<Accumulator>> {
        let mut held = self.held();
        held.catch_up(None)?;
        Ok(held.set.clone())
    }

    /// As [`Keeper::set`], or `None` where that would wait for a change or load the folder again.
    pub fn loaded(&self) -> Option<Arc<Accumulator>> {
        let held = self.held.try_lock().ok()?;
        held.is_current().then(|| held.set.clone())
    }

    /// Adds elements that were read for this set, as [`Accumulator::add`] does.
    pub fn add(&self, list: &ElementList, progress: &dyn Progress) -> Result<Changes> {
        self.change(list, |set| match list.note_with_columns().filter(|_| set.is_empty()) {
            Some(note) => set.add_with_note(list.elements(), &note, self.secret.as_ref(), progress),
            None => set.add(list.elements(), self.secret.as_ref(), progress),
        })
    }

    /// Removes elements that were read for this set, as [`Accumulator::remove`] does.
    pub fn remove(&self, list: &ElementList, progress: &dyn Progress) -> Result<Changes> {
        self.change(list, |set| set.remove(list.elements(), self.secret.as_ref(), progress))
    }

    /// One witness for all of `elements`, as [`Accumulator::prove`] or [`Accumulator::prove_compact`] gives it.
    pub fn prove(&self, elements: &[Vec<u8>], compact: bool, progress: &dyn Progress) -> Result<Witness> {
        let (set, secret) = (self.set()?, self.secret.as_ref());
        let witness =
            if compact { set.prove_compact(elements, secret, progress) } else { set.prove(elements, secret, progress) };
        witness.map_err(|error| match elements.iter().find(|element| !set.contains(element)) {
            Some(absent) if error == AccumulatorError::Mixed => {
                Error::from(error).about(format_args!("{} is not a member", shown(absent)))
            }
            _ => error.into(),
        })
    }

    /// Every member with a witness of its own, in byte order.
    pub fn prove_all(&self, progress: &dyn Progress) -> Result<Vec<(Vec<u8>, Witness)>> {
        let set = self.set()?;
        let mut each = set.prove_all(self.secret.as_ref(), progress)?;
        each.sort_unstable_by_key(|(element, _)| *element);
        Ok(each.into_iter().map(|(element, witness)| (element.to_vec(), witness)).collect())
    }

    fn change(
        &self,
        list: &ElementList,
        apply: impl FnOnce(&mut Accumulator) -> Result<Changes, AccumulatorError>,
    ) -> Result<Changes> {
        list.check_distinct()?;
        let mut held = self.held();
        let folder = held.folder.as_ref().map(Folder::open).transpose()?;
        held.catch_up(folder.as_ref())?;
        if list.note() != held.set.public().note() {
            return Err(KeeperError::Changed.into());
        }
        let changes = apply(Arc::make_mut(&mut held.set)).map_err(|error| list.locate(error))?;
        // If this fails, the set in memory differs from the folder's, and so the next call loads that again.
        if let Some(folder) = folder {
            folder.save(&held.set, changes.clone())?;
        }
        Ok(changes)
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        // A change to the set cannot fail half-way.
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Held {
    fn is_current(&self) -> bool {
        self.folder.as_ref().is_none_or(|path| stored_fingerprint(path).ok() == Some(self.set.public().fingerprint()))
    }

    /// Loads the folder again if it has changed. `locked` is that folder, if the caller has it open.
    fn catch_up(&mut self, locked: Option<&Folder>) -> Result<()> {
        if let Some(path) = self.folder.as_ref().filter(|_| !self.is_current()) {
            self.set = Arc::new(locked.map_or_else(|| Folder::open(path)?.load(), Folder::load)?);
        }
        Ok(())
    }
}

/// The last bytes of `public`. A change replaces that file in one step, so no lock is needed.
fn stored_fingerprint(folder: &Path) -> io::Result<[u8; 32]> {
    let (mut file, mut fingerprint) = (File::open(folder.join("public"))?, [0; 32]);
    file.seek(SeekFrom::End(-32))?;
    file.read_exact(&mut fingerprint)?;
    Ok(fingerprint)
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| Error::file(path, error))
}
