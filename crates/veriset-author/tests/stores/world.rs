//! A small dictionary on disk, and storage on which things go wrong.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, fs};

use bytes::Bytes;
use veriset_author::{Author, Published};
use veriset_base::{Error, ErrorKind, Result};
use veriset_client::{Fetcher, Part, Plan, Record, Stored, Verifier, Version};
use veriset_dictionary::paged::Segment;
use veriset_dictionary::scheme::Edit;
use veriset_dictionary::{SecretKey, Trust};
use veriset_store::{Audited, Folder, Listed, Mirrored, Mirroring, StateFolder, Storage, Store};

/// The stores `main` and `fork`, which start with the same version 0.
pub struct World {
    scratch: tempfile::TempDir,
    pub trust: Trust,
}

pub fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed(&[seed; 32])
}

impl World {
    pub fn new() -> Arc<Self> {
        Self::of("paged")
    }

    pub fn of(scheme: &str) -> Arc<Self> {
        let scratch = tempfile::tempdir().unwrap();
        let author =
            Author::new(scratch.path().join("main"), key(1)).unwrap().state_folder(scratch.path().join("state"));
        let world = Self { trust: author.init("t", scheme).unwrap(), scratch };
        world.store("fork").storage().prepare().unwrap();
        world.copy("main/heads/0", "fork/heads/0");
        Arc::new(world)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn copy(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    pub fn store(&self, name: &str) -> Store {
        Store::new(Folder::new(self.path(name)))
    }

    pub fn record(&self, name: &str, version: u64) -> Record {
        Record::clone(&self.store(name).record(version).unwrap())
    }

    /// The author that made version 0 of `main`, with its memory.
    pub fn author(&self, store: Store) -> Author {
        Author::of_store(store, key(1)).state_folder(self.path("state"))
    }

    /// An author that remembers nothing, so that only the check under test can stop it.
    pub fn forgetful(&self, store: Store, seed: u8) -> Author {
        Author::of_store(store, key(seed)).state_folder(tempfile::tempdir_in(self.scratch.path()).unwrap().keep())
    }

    pub fn publish(&self, store: Store, value: &str) -> Result<()> {
        merge(&self.forgetful(store, 1), &[(b"key", Some(value.as_bytes()))]).map(drop)
    }

    /// One of several processes that share a client's state folder.
    pub fn verifier(&self) -> Verifier {
        Verifier::new(&self.trust, StateFolder::at(self.path("client")))
    }

    /// The newest version of `store`, for that client.
    pub fn look(&self, store: Store) -> Result<u64> {
        Ok(Version::open(&self.verifier(), store.files().clone(), Plan::default())?.head().version())
    }

    pub fn get(&self, store: &Store, key: &str) -> Result<Option<Vec<u8>>> {
        let newest = Version::open(&Verifier::stateless(&self.trust), store.files().clone(), Plan::default())?;
        Ok(newest.get(key)?.value().map(<[u8]>::to_vec))
    }

    pub fn audit(&self, name: &str) -> Result<Audited> {
        veriset_store::audit(self.store(name).files(), &Verifier::stateless(&self.trust), 0, &mut |_| Ok(()))
    }

    pub fn mirror(&self, from: &str, to: &str, repair: bool) -> Result<Mirrored> {
        let (verifier, mut how) = (Verifier::stateless(&self.trust), Mirroring::default());
        how.repair = repair;
        veriset_store::mirror(self.store(from).files(), &self.store(to), &verifier, None, how, &mut |_| Ok(()))
    }

    /// The store `main`, in which `hook` wraps each use of a whole file.
    pub fn hooked(
        &self,
        hook: impl Fn(Use<'_>, &mut dyn FnMut() -> Result<()>) -> Result<()> + Send + Sync + 'static,
    ) -> Store {
        Store::new(Hooked { folder: Folder::new(self.path("main")), hook: Box::new(hook) })
    }
}

pub fn merge(author: &Author, edits: &[Edit<'_>]) -> Result<Published> {
    let mut draft = author.merge()?;
    for (key, value) in edits {
        match value {
            Some(value) => draft.insert(key, value)?,
            None => draft.remove(key)?,
        }
    }
    draft.publish()
}

#[track_caller]
pub fn assert_invalid<T: fmt::Debug>(outcome: Result<T, impl Into<Error>>, reason: &str) {
    let error = outcome.map_err(Into::into).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Verification && error.to_string().contains(reason),
        "{error:?} is not {reason:?}"
    );
}

pub fn kind<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

pub struct Use<'a> {
    pub name: &'a str,
    pub is_write: bool,
}

type Hook = dyn Fn(Use<'_>, &mut dyn FnMut() -> Result<()>) -> Result<()> + Send + Sync;

struct Hooked {
    folder: Folder,
    hook: Box<Hook>,
}

impl Hooked {
    fn run<T>(&self, name: &str, is_write: bool, action: impl Fn(&Folder) -> Result<T>) -> Result<T> {
        let mut outcome = None;
        (self.hook)(Use { name, is_write }, &mut || action(&self.folder).map(|done| outcome = Some(done)))?;
        Ok(outcome.unwrap())
    }
}

impl Fetcher for Hooked {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        self.run(name, false, |folder| folder.get(name, limit))
    }

    fn part(&self, segment: Segment, range: Range<u64>) -> Result<Option<Part>> {
        self.folder.part(segment, range)
    }
}

impl Storage for Hooked {
    fn prepare(&self) -> Result<()> {
        self.folder.prepare()
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.run(name, true, |folder| folder.create(name, bytes))
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.run(name, true, |folder| folder.replace(name, bytes))
    }

    fn swap(&self, name: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool> {
        self.run(name, true, |folder| folder.swap(name, old, new))
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        self.run(folder, false, |own| own.list(folder))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.run(name, true, |folder| folder.remove(name))
    }
}

impl fmt::Display for Hooked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.fmt(f)
    }
}
