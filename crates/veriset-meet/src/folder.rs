//! A group's authority on disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use veriset_base::durable::{self, Access};
use veriset_base::{Error, Piece, Result, Setting, advice, files};
use veriset_handshake::{Authority, Credential, Group, Pseudonym, RevocationList, Suite};

use crate::error::MeetError;
use crate::stored::{SECRET_LIMIT, check_name, in_file, read_list, write_credential, write_list};

const KEY: &str = "key";
const LIST: &str = "revoked";
const INVITED: &str = "invited";

/// The folder of `veriset group`: a group's secret keys, its newest revocation list, and whom it has invited.
///
/// Only its owner can read its files. Several processes may use one folder at once.
#[derive(Debug)]
pub struct GroupFolder {
    path: PathBuf,
    authority: Authority,
}

/// A failure to hand out a revocation list, for [`GroupFolder::revoke_with`].
#[derive(Debug)]
pub struct Undelivered {
    /// What went wrong.
    pub error: Error,
    /// Whether someone may have the list all the same.
    pub escaped: bool,
}

impl GroupFolder {
    /// Makes a new group in `path`, which must be missing or empty. See [`Authority::generate`] for the rest.
    pub fn create(
        path: impl AsRef<Path>,
        suite: Suite,
        name: &str,
        progress: &(dyn Fn(u64) -> bool + Sync),
    ) -> Result<Self> {
        check_vacant(path.as_ref())?;
        Self::adopt(path.as_ref(), Authority::generate(suite, name, progress)?)
    }

    /// The name for a group that is given none: that of its folder.
    pub fn default_name(path: &Path) -> Result<String> {
        check_name(path)?;
        let name = std::path::absolute(path).ok().and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
        name.ok_or_else(|| Error::input("the group needs a name").with_advice(advice!["give ", Setting::any("name")]))
    }

    /// Stores an authority that has never signed a list in `path`, which must be missing or empty.
    pub fn adopt(path: &Path, authority: Authority) -> Result<Self> {
        check_vacant(path)?;
        // An empty list is there from the start, so that a lost one is noticed and does not readmit everybody.
        let (list, existed) = (authority.revoke(None, &[], SystemTime::UNIX_EPOCH)?, path.exists());
        durable::create_folder(path, Access::Owner).map_err(|error| Error::file(path, error))?;
        let (key, folder) = (path.join(KEY), Self { path: path.to_owned(), authority });
        let stored = files::create_secret(&key, folder.authority.to_text().as_bytes())
            .and_then(|()| folder.store(&list).inspect_err(|_| drop(fs::remove_file(&key))));
        if stored.is_err() && !existed {
            // The first failure is the one to report.
            let _ = fs::remove_dir(path);
        }
        stored.map(|()| folder)
    }

    /// Opens a folder that [`Self::create`] made. Fails if its key is missing, damaged or of a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, key) = (path.as_ref(), path.as_ref().join(KEY));
        check_name(path)?;
        durable::sweep(path);
        if !key.exists() {
            let error = Error::input("not a group's folder").about(path.display());
            return Err(error.with_advice(advice![Piece::Operation("group new"), " makes one"]));
        }
        let authority = Authority::from_text(&files::read_text(&key, SECRET_LIMIT)?).map_err(in_file(&key))?;
        Ok(Self { path: path.to_owned(), authority })
    }

    /// The group.
    pub fn group(&self) -> &Group {
        self.authority.group()
    }

    /// The credential of `pseudonym`, carrying the current list if anyone is revoked. Its secret is the same each time.
    ///
    /// Fails with [`MeetError::Revoked`] if the pseudonym is revoked.
    pub fn invite(&self, pseudonym: &Pseudonym) -> Result<Credential> {
        self.invite_with(pseudonym, |_| Ok(()))
    }

    /// [`Self::invite`] and [`write_credential`] as one step: if the file cannot be made, nobody was invited.
    pub fn invite_to_file(&self, pseudonym: &Pseudonym, path: impl AsRef<Path>) -> Result<Credential> {
        self.invite_with(pseudonym, |credential| write_credential(path, credential))
    }

    /// [`Self::invite`] and `deliver` as one step: if that fails, nobody was invited.
    pub fn invite_with(
        &self,
        pseudonym: &Pseudonym,
        deliver: impl FnOnce(&Credential) -> Result<()>,
    ) -> Result<Credential> {
        let _lock = self.lock()?;
        let list = self.list()?;
        if list.contains(pseudonym) {
            return Err(MeetError::Revoked { pseudonym: pseudonym.clone() }.into());
        }
        let mut credential = self.authority.invite(pseudonym)?;
        if list.count() > 0 {
            credential = credential.with_list(list)?;
        }
        let (invited, marker) = (self.path.join(INVITED), self.marker(pseudonym));
        let marked =
            durable::create_folder(&invited, Access::Owner).and_then(|()| durable::create(&marker, &[], Access::Owner));
        let is_new = marked.map_err(|error| Error::file(&marker, error))?;
        let delivered = deliver(&credential);
        if delivered.is_err() && is_new {
            // The folder goes too if this was its only entry.
            let _ = fs::remove_file(&marker).and_then(|()| fs::remove_dir(invited));
        }
        delivered.map(|()| credential)
    }

    /// Whether this folder has issued a credential to `pseudonym`.
    pub fn has_invited(&self, pseudonym: &Pseudonym) -> bool {
        self.marker(pseudonym).exists()
    }

    /// The next revocation list: all earlier entries and `pseudonyms`. With none to add, this renews the list.
    ///
    /// Fails if the folder's own list is missing or not this group's, or if the list would be too long.
    pub fn revoke(&self, pseudonyms: &[Pseudonym], valid_for: Duration) -> Result<RevocationList> {
        self.revoke_with(pseudonyms, valid_for, None, |_| Ok(()))
    }

    /// [`Self::revoke_with`] and [`write_list`]. A list of this group that the file already holds is the `known` one.
    pub fn revoke_to_file(
        &self,
        pseudonyms: &[Pseudonym],
        valid_for: Duration,
        path: impl AsRef<Path>,
    ) -> Result<RevocationList> {
        let path = path.as_ref();
        // A device or a pipe cannot be read back.
        let held = || if path.is_file() { read_list(path).ok() } else { None };
        let known = held().filter(|list| list.verify(self.group()).is_ok());
        self.revoke_with(pseudonyms, valid_for, known.as_ref(), |list| {
            write_list(path, list).map_err(|error| {
                let is_stream = path.exists() && !path.is_file() && !path.is_dir();
                Undelivered { error, escaped: is_stream || held().as_ref() == Some(list) }
            })
        })
    }

    /// [`Self::revoke`] and `deliver` as one step: if that fails, nobody was revoked, unless the list may have escaped.
    ///
    /// The new list also follows `known`, and has its entries. That lets a folder that was restored from an old backup
    /// catch up with the list that its members hold.
    pub fn revoke_with(
        &self,
        pseudonyms: &[Pseudonym],
        valid_for: Duration,
        known: Option<&RevocationList>,
        deliver: impl FnOnce(&RevocationList) -> Result<(), Undelivered>,
    ) -> Result<RevocationList> {
        let expires = SystemTime::now().checked_add(valid_for).ok_or_else(|| Error::input("the period is too long"))?;
        let _lock = self.lock()?;
        let own = self.list()?;
        let previous: Vec<_> = known.into_iter().chain([&own]).collect();
        let list = self.authority.revoke_after(&previous, pseudonyms, expires)?;
        // Stored before it is handed out, so that a crash cannot lead to two lists with one number.
        self.store(&list)?;
        let Err(Undelivered { error, escaped }) = deliver(&list) else { return Ok(list) };
        // A member who has seen the list would refuse every later one that lacks its entries.
        if escaped || self.store(&own).is_err() {
            let renew = Piece::Operation("group renew");
            return Err(error.with_advice(advice!["the change stands; ", renew, " writes the list again"]));
        }
        Err(error)
    }

    fn list(&self) -> Result<RevocationList> {
        let path = self.path.join(LIST);
        let verified =
            read_list(&path).and_then(|list| list.verify(self.group()).map_err(in_file(&path)).map(|()| list));
        verified.map_err(|error| error.with_hint("this file is damaged or lost; copy the group's newest list there"))
    }

    fn store(&self, list: &RevocationList) -> Result<()> {
        let path = self.path.join(LIST);
        durable::replace(&path, list.to_text().as_bytes(), Access::Owner).map_err(|error| Error::file(&path, error))
    }

    fn lock(&self) -> Result<File> {
        let key = self.path.join(KEY);
        File::open(&key).and_then(|file| file.lock().map(|()| file)).map_err(|error| Error::file(&key, error))
    }

    fn marker(&self, pseudonym: &Pseudonym) -> PathBuf {
        let named = [self.group().id().as_bytes(), pseudonym.as_str().as_bytes()].concat();
        self.path.join(INVITED).join(hex::encode(blake3::derive_key("veriset handshake 1 invited", &named)))
    }
}

/// Fails unless `path` is missing, or is a folder with nothing in it but what a killed process left.
fn check_vacant(path: &Path) -> Result<()> {
    check_name(path)?;
    durable::sweep(path);
    let is_partial = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with(durable::PARTIAL);
    match fs::read_dir(path).map(|entries| entries.flatten().all(is_partial)) {
        Ok(false) => Err(Error::input("already exists, and is not empty").about(path.display())),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file(path, error)),
        _ => Ok(()),
    }
}
