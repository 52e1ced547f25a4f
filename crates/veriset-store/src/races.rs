//! What an author and a client do when the store, or their own memory, changes between two of their steps.

use std::fmt;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{Error, Result, SecretKey, Trust};

use crate::{Client, Folder, Publisher, State, Storage, Store, Update};

/// A folder in which something happens just before one file is touched for the `nth` time.
struct Interrupted {
    folder: Folder,
    name: &'static str,
    nth: Mutex<i32>,
    event: Box<dyn Fn() + Send + Sync>,
}

impl Interrupted {
    fn touch(&self, name: &str) -> &Folder {
        let mut left = self.nth.lock().unwrap();
        if name == self.name {
            *left -= 1;
            if *left == 0 {
                (self.event)();
            }
        }
        &self.folder
    }
}

impl Pages for Interrupted {
    fn read(&self, at: Locator) -> Result<Bytes> {
        self.folder.read(at)
    }
}

impl Storage for Interrupted {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        self.touch(name).get(name, limit)
    }

    fn prepare(&self) -> Result<()> {
        self.folder.prepare()
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.touch(name).create(name, bytes)
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.touch(name).replace(name, bytes)
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.touch(name).remove(name)
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.fmt(f)
    }
}

/// The stores `main` and `fork`, which start with the same version 0.
struct World {
    scratch: tempfile::TempDir,
    key: SecretKey,
    trust: Trust,
}

impl World {
    fn new() -> Arc<Self> {
        let (scratch, key) = (tempfile::tempdir().unwrap(), SecretKey::from_seed(&[1; 32]));
        let store = Store::new(Box::new(Folder::new(scratch.path().join("main"))));
        let trust = Publisher::init(&store, &key, &State::at(scratch.path().join("first")), "t", "paged").unwrap();
        let world = Self { scratch, key, trust };
        world.copy("main/heads/0", "fork/heads/0");
        Arc::new(world)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn copy(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::copy(self.path(from), self.path(to)).unwrap();
    }

    fn store(&self, name: &str) -> Store {
        Store::new(Box::new(Folder::new(self.path(name))))
    }

    /// The store `main`, with `event` just before the `nth` use of the file `name`.
    fn interrupted(self: &Arc<Self>, name: &'static str, nth: i32, event: fn(&Self)) -> Store {
        let (world, folder) = (self.clone(), Folder::new(self.path("main")));
        Store::new(Box::new(Interrupted { folder, name, nth: nth.into(), event: Box::new(move || event(&world)) }))
    }

    /// Each author remembers nothing, so that only the check under test can stop it.
    fn forgetful(&self) -> State {
        State::at(tempfile::tempdir_in(self.scratch.path()).unwrap().keep())
    }

    fn publish(&self, store: &Store, value: &str) -> Result<()> {
        let mut edits: &[Edit<'_>] = &[(b"key", Some(value.as_bytes()))];
        let publisher = Publisher::begin(store, &self.key, &self.forgetful(), None)?;
        publisher.publish(&mut edits, Mode::Merge, Update::default()).map(drop)
    }

    /// Puts another dictionary of the same key in the place of `main`.
    fn swap(&self) {
        fs::remove_dir_all(self.path("main")).unwrap();
        Publisher::init(&self.store("main"), &self.key, &self.forgetful(), "other", "paged").unwrap();
    }

    /// The newest version of `store`, for one of several processes that share a client's state folder.
    fn look(&self, store: Store) -> Result<u64> {
        let client = Client::new(Arc::new(store), self.trust.clone(), Some(&State::at(self.path("client"))));
        Ok(client.newest(None, None)?.head().version())
    }
}

#[track_caller]
fn assert_invalid<T: fmt::Debug>(outcome: Result<T>, reason: &str) {
    assert!(matches!(&outcome, Err(Error::Invalid(why)) if why.contains(reason)), "{outcome:?} is not {reason:?}");
}

#[test]
fn a_commit_fails_if_another_head_got_there_first() {
    let world = World::new();
    world.publish(&world.store("fork"), "theirs").unwrap();
    let store = world.interrupted("claims/1", 2, |world| world.copy("fork/heads/1", "main/heads/1"));
    assert_invalid(world.publish(&store, "ours"), "already has another head");
}

#[test]
fn a_commit_stands_if_another_process_finished_the_same_claim() {
    let world = World::new();
    // Two looks for a newer record come before the commit.
    let store = world.interrupted("heads/1", 3, |world| {
        drop(Publisher::begin(&world.store("main"), &world.key, &world.forgetful(), None).unwrap());
        assert!(world.path("main/heads/1").exists());
    });
    world.publish(&store, "ours").unwrap();
    assert_eq!(world.look(world.store("main")), Ok(1));
}

#[test]
fn an_author_notices_a_swap_while_it_waits_for_its_lock() {
    let world = World::new();
    assert_invalid(world.publish(&world.interrupted("latest", 2, World::swap), "v"), "now holds another dictionary");
    assert!(!world.path("main/claims/1").exists());
}

#[test]
fn a_pinned_rotation_refuses_a_swap_at_any_read() {
    for nth in 1..=3 {
        let (world, next) = (World::new(), SecretKey::from_seed(&[2; 32]));
        let store = world.interrupted("latest", nth, World::swap);
        let outcome = Publisher::rotate(&store, &world.key, &world.forgetful(), Some(&world.trust), &next);
        assert_invalid(outcome, "another dictionary");
        assert!(!world.path("main/claims/1").exists());
    }
}

#[test]
fn a_client_is_held_to_what_another_process_has_just_seen() {
    for versions in 1..=2 {
        let world = World::new();
        world.publish(&world.store("main"), "ours").unwrap();
        (0..versions).for_each(|i| world.publish(&world.store("fork"), &format!("theirs {i}")).unwrap());
        let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
        assert_invalid(world.look(store), "may be a fork");
        assert_eq!(world.look(world.store("fork")), Ok(versions));
    }
}

#[test]
fn a_client_that_is_overtaken_on_its_own_line_answers_and_forgets_nothing() {
    // One version ahead, `main` can still show that the line is the same. Three ahead, it lacks the log's nodes.
    for ahead in [1, 3] {
        let world = World::new();
        (0..=ahead).for_each(|i| world.publish(&world.store("fork"), &i.to_string()).unwrap());
        world.copy("fork/heads/1", "main/heads/1");
        let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
        assert_eq!(world.look(store), Ok(1));
        assert!(matches!(world.look(world.store("main")), Err(Error::Stale(_))));
    }
}
