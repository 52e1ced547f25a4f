//! A group's authority on disk.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::load::{SECRET_LIMIT, create_private_folder, in_file};
use crate::{Authority, Credential, Group, Pseudonym, RevocationList, Suite, read_list, write_credential, write_list};
use veriset_base::{Error, Result, files};

const KEY: &str = "key";
const LIST: &str = "revoked";
const INVITED: &str = "invited";

/// The folder of `veriset group`: a group's secret keys, its newest revocation list, and whom it has invited.
///
/// Several processes may use one folder at once. A call that fails changes nothing.
#[derive(Debug)]
pub struct GroupFolder {
    path: PathBuf,
    authority: Authority,
}

/// A failure to hand out a revocation list.
pub struct Undelivered {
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
        let path = path.as_ref();
        match fs::read_dir(path).map(|mut entries| entries.next()) {
            Ok(Some(_)) => Err(Error::input("already exists, and is not empty").about(path.display())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file(path, error)),
            _ => Self::adopt(path, Authority::generate(suite, name, progress)?),
        }
    }

    /// Opens a folder that [`Self::create`] made. Fails if its key is missing, damaged or of a newer format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let key = path.join(KEY);
        if !key.exists() {
            return Err(Error::input("not a group's folder")
                .about(path.display())
                .with_hint("`veriset group new` makes one"));
        }
        let authority = Authority::from_text(&files::read_text(&key, SECRET_LIMIT)?).map_err(in_file(&key))?;
        Ok(Self { path: path.to_owned(), authority })
    }

    /// The group.
    pub fn group(&self) -> &Group {
        self.authority.group()
    }

    /// The credential of `pseudonym`, which is the same each time. Fails if the pseudonym is revoked.
    pub fn invite(&self, pseudonym: &Pseudonym) -> Result<Credential> {
        self.invite_and(pseudonym, |_| Ok(()))
    }

    /// [`Self::invite`] and [`write_credential`] as one step: if the file cannot be made, nobody was invited.
    pub fn invite_to_file(&self, pseudonym: &Pseudonym, path: impl AsRef<Path>) -> Result<Credential> {
        self.invite_and(pseudonym, |credential| write_credential(path, credential))
    }

    /// Whether this folder has issued a credential to `pseudonym`.
    pub fn has_invited(&self, pseudonym: &Pseudonym) -> bool {
        self.marker(pseudonym).exists()
    }

    /// The next revocation list: all earlier entries and `pseudonyms`. With none to add, this renews the list.
    ///
    /// Fails if the folder's own list is missing or not this group's, or if the list would be too long.
    pub fn revoke(&self, pseudonyms: &[Pseudonym], valid_for: Duration) -> Result<RevocationList> {
        self.revoke_and(pseudonyms, valid_for, |_| Ok(()))
    }

    /// [`Self::revoke`] and [`write_list`] as one step: if the file cannot be written, nobody was revoked.
    ///
    /// If the failure came so late that someone may have read the list, its number is not used again.
    pub fn revoke_to_file(
        &self,
        pseudonyms: &[Pseudonym],
        valid_for: Duration,
        path: impl AsRef<Path>,
    ) -> Result<RevocationList> {
        let path = path.as_ref();
        self.revoke_and(pseudonyms, valid_for, |list| {
            write_list(path, list).map_err(|error| {
                // A device or a pipe cannot be read back.
                let escaped = match path.is_file() {
                    true => read_list(path).is_ok_and(|found| found == *list),
                    false => path.exists() && !path.is_dir(),
                };
                Undelivered { error, escaped }
            })
        })
    }

    /// Stores an authority that has never signed a list.
    #[doc(hidden)]
    pub fn adopt(path: &Path, authority: Authority) -> Result<Self> {
        // An empty list is there from the start, so that a lost one is noticed and does not readmit everybody.
        let (list, existed) = (authority.revoke(None, &[], SystemTime::UNIX_EPOCH)?, path.exists());
        create_private_folder(path).map_err(|error| Error::file(path, error))?;
        let stored = files::create_secret(&path.join(KEY), authority.to_text().as_bytes()).and_then(|()| {
            let written = files::write(&path.join(LIST), list.to_text().as_bytes());
            written.inspect_err(|_| drop(fs::remove_file(path.join(KEY))))
        });
        if stored.is_err() && !existed {
            // The first failure is the one to report.
            let _ = fs::remove_dir(path);
        }
        stored.map(|()| Self { path: path.to_owned(), authority })
    }

    /// Changes nothing if `deliver` fails.
    pub fn invite_and(
        &self,
        pseudonym: &Pseudonym,
        deliver: impl FnOnce(&Credential) -> Result<()>,
    ) -> Result<Credential> {
        let _lock = self.lock()?;
        if self.list()?.contains(pseudonym) {
            let error = Error::input(format!("the pseudonym {:?} is revoked in this group", pseudonym.as_str()));
            return Err(error.with_hint("revocation is for ever; invite the member under a new pseudonym"));
        }
        let (credential, marker) = (self.authority.invite(pseudonym)?, self.marker(pseudonym));
        let known = marker.exists();
        let marked = create_private_folder(&self.path.join(INVITED)).and_then(|()| File::create(&marker));
        marked.map_err(|error| Error::file(&marker, error))?;
        deliver(&credential).inspect_err(|_| {
            if !known {
                // The folder goes too if this was its only entry.
                let _ = fs::remove_file(&marker).and_then(|()| fs::remove_dir(self.path.join(INVITED)));
            }
        })?;
        Ok(credential)
    }

    /// Revokes nobody if `deliver` fails.
    pub fn revoke_and(
        &self,
        pseudonyms: &[Pseudonym],
        valid_for: Duration,
        deliver: impl FnOnce(&RevocationList) -> Result<(), Undelivered>,
    ) -> Result<RevocationList> {
        let expires = SystemTime::now().checked_add(valid_for).ok_or_else(|| Error::input("the period is too long"))?;
        let _lock = self.lock()?;
        let previous = self.list()?;
        let list = self.authority.revoke(Some(&previous), pseudonyms, expires)?;
        // Stored before it is handed out, so that a crash cannot lead to two lists with one number.
        let store = |list: &RevocationList| files::write(&self.path.join(LIST), list.to_text().as_bytes());
        store(&list)?;
        let Err(Undelivered { error, escaped }) = deliver(&list) else { return Ok(list) };
        // Members refuse a second list under a number that they have seen, so the old entries go past that number.
        let renew = |list: &RevocationList| Ok(self.authority.revoke(Some(list), &[], list.expires())?);
        let restored = if escaped { renew(&previous).and_then(|list| renew(&list)) } else { Ok(previous) };
        match restored.and_then(|list| store(&list)) {
            Ok(()) => Err(error),
            Err(_) => {
                Err(error.with_hint("the change could not be undone; `veriset group renew` writes the list again"))
            }
        }
    }

    fn list(&self) -> Result<RevocationList> {
        let path = self.path.join(LIST);
        let list = read_list(&path).map_err(|error| error.with_hint("the group's newest list belongs there"))?;
        list.verify(self.group()).map_err(in_file(&path)).map(|()| list)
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
