//! What an author and a client do when the store, or their own memory, changes between two of their steps.

use std::fmt;
use std::fs;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::{Error, Result, SecretKey};

use crate::world::{World, assert_invalid};
use crate::{Folder, Publisher, Storage, Store};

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

impl World {
    /// The store `main`, with `event` just before the `nth` use of the file `name`.
    fn interrupted(self: &Arc<Self>, name: &'static str, nth: i32, event: fn(&Self)) -> Store {
        let (world, folder) = (self.clone(), Folder::new(self.path("main")));
        Store::new(Box::new(Interrupted { folder, name, nth: nth.into(), event: Box::new(move || event(&world)) }))
    }

    /// Puts another dictionary of the same key in the place of `main`.
    fn swap(&self) {
        fs::remove_dir_all(self.path("main")).unwrap();
        Publisher::init(&self.store("main"), &self.key, &self.forgetful(), "other", "paged").unwrap();
    }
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

#[test]
fn a_client_goes_on_from_an_older_head_that_another_process_has_just_seen() {
    let world = World::new();
    world.publish(&world.store("main"), "ours").unwrap();
    let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
    assert_eq!(world.look(store), Ok(1));
    assert!(matches!(world.look(world.store("fork")), Err(Error::Stale(_))));
}

#[test]
fn the_evidence_of_a_fork_says_which_head_was_seen_first() {
    let world = World::new();
    ["main", "fork"].iter().for_each(|name| world.publish(&world.store(name), name).unwrap());
    let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
    let message = world.look(store).unwrap_err().to_string();
    let evidence = fs::read_to_string(message.split_once("saved in ").unwrap().1).unwrap();
    let [seen, offered] =
        ["fork", "main"].map(|name| BASE64_STANDARD.encode(world.store(name).record(1).unwrap().signed.encode()));
    assert_eq!(evidence, format!("veriset fork evidence 1\nseen {seen}\noffered {offered}\nproof \n"));
}
