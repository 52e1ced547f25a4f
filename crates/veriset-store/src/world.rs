//! A small dictionary on disk, for the tests of this crate.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, fs};

use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{Error, Result, SecretKey, Trust};

use crate::{Client, Folder, Publisher, State, Store, Update};

/// The stores `main` and `fork`, which start with the same version 0.
pub(crate) struct World {
    scratch: tempfile::TempDir,
    pub(crate) key: SecretKey,
    pub(crate) trust: Trust,
}

impl World {
    pub(crate) fn new() -> Arc<Self> {
        let (scratch, key) = (tempfile::tempdir().unwrap(), SecretKey::from_seed(&[1; 32]));
        let store = Store::new(Box::new(Folder::new(scratch.path().join("main"))));
        let trust = Publisher::init(&store, &key, &State::at(scratch.path().join("first")), "t", "paged").unwrap();
        let world = Self { scratch, key, trust };
        world.copy("main/heads/0", "fork/heads/0");
        Arc::new(world)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub(crate) fn copy(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    pub(crate) fn store(&self, name: &str) -> Store {
        Store::new(Box::new(Folder::new(self.path(name))))
    }

    /// Each author remembers nothing, so that only the check under test can stop it.
    pub(crate) fn forgetful(&self) -> State {
        State::at(tempfile::tempdir_in(self.scratch.path()).unwrap().keep())
    }

    pub(crate) fn publish(&self, store: &Store, value: &str) -> Result<()> {
        let mut edits: &[Edit<'_>] = &[(b"key", Some(value.as_bytes()))];
        let publisher = Publisher::begin(store, &self.key, &self.forgetful(), None)?;
        publisher.publish(&mut edits, Mode::Merge, Update::default()).map(drop)
    }

    /// The newest version of `store`, for one of several processes that share a client's state folder.
    pub(crate) fn look(&self, store: Store) -> Result<u64> {
        let client = Client::new(Arc::new(store), self.trust.clone(), Some(&State::at(self.path("client"))));
        Ok(client.newest(None, None)?.head().version())
    }
}

#[track_caller]
pub(crate) fn assert_invalid<T: fmt::Debug>(outcome: Result<T>, reason: &str) {
    assert!(matches!(&outcome, Err(Error::Invalid(why)) if why.contains(reason)), "{outcome:?} is not {reason:?}");
}
