//! What an author and a client do when the store, or their own memory, changes between two of their steps.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use veriset_base::ErrorKind;
use veriset_dictionary::Cause;
use veriset_store::Store;

use crate::world::{World, assert_invalid, key, kind, merge};

impl World {
    /// The store `main`, with `event` just before the `nth` use of the file `name`.
    fn interrupted(self: &Arc<Self>, name: &'static str, nth: i32, event: fn(&Self)) -> Store {
        let (world, left) = (self.clone(), AtomicI32::new(nth));
        self.hooked(move |used, action| {
            if used.name == name && left.fetch_sub(1, Ordering::SeqCst) == 1 {
                event(&world);
            }
            action()
        })
    }

    /// Puts another dictionary of the same key in the place of `main`.
    fn swap(&self) {
        fs::remove_dir_all(self.path("main")).unwrap();
        self.forgetful(self.store("main"), 1).init("other", "paged").unwrap();
    }
}

#[test]
fn a_commit_fails_if_another_head_got_there_first() {
    let world = World::new();
    world.publish(world.store("fork"), "theirs").unwrap();
    let store = world.interrupted("heads/1", 4, |world| world.copy("fork/heads/1", "main/heads/1"));
    assert_invalid(world.publish(store, "ours"), "already has another head");
}

#[test]
fn a_commit_stands_if_another_process_finished_the_same_claim() {
    let world = World::new();
    // Three looks for a newer record come before the commit.
    let store = world.interrupted("heads/1", 4, |world| {
        drop(world.forgetful(world.store("main"), 1).merge().unwrap());
        assert!(world.path("main/heads/1").exists());
    });
    world.publish(store, "ours").unwrap();
    assert_eq!(world.look(world.store("main")), Ok(1));
}

#[test]
fn an_author_notices_a_swap_while_it_waits_for_its_lock() {
    let world = World::new();
    assert_invalid(world.publish(world.interrupted("latest", 2, World::swap), "v"), "now holds another dictionary");
    assert!(!world.path("main/heads/000000000001.data").exists());
}

#[test]
fn a_pinned_rotation_refuses_a_swap_at_any_read() {
    for nth in 1..=3 {
        let (world, next) = (World::new(), key(2));
        let store = world.interrupted("latest", nth, World::swap);
        let outcome = world.forgetful(store, 1).only(&world.trust).rotate(&next);
        assert_invalid(outcome, "another dictionary");
        assert!(!world.path("main/heads/000000000001.data").exists());
    }
}

#[test]
fn a_client_is_held_to_what_another_process_has_just_seen() {
    for versions in 1..=2 {
        let world = World::new();
        world.publish(world.store("main"), "ours").unwrap();
        (0..versions).for_each(|i| world.publish(world.store("fork"), &format!("theirs {i}")).unwrap());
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
        (0..=ahead).for_each(|i| world.publish(world.store("fork"), &i.to_string()).unwrap());
        world.copy("fork/heads/1", "main/heads/1");
        let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
        assert_eq!(world.look(store), Ok(1));
        assert_eq!(kind(world.look(world.store("main"))), Some(ErrorKind::Stale));
    }
}

#[test]
fn a_client_goes_on_from_an_older_head_that_another_process_has_just_seen() {
    let world = World::new();
    world.publish(world.store("main"), "ours").unwrap();
    let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
    assert_eq!(world.look(store), Ok(1));
    assert_eq!(kind(world.look(world.store("fork"))), Some(ErrorKind::Stale));
}

#[test]
fn the_evidence_of_a_fork_says_which_head_was_seen_first() {
    let world = World::new();
    ["main", "fork"].iter().for_each(|name| world.publish(world.store(name), name).unwrap());
    let store = world.interrupted("latest", 1, |world| _ = world.look(world.store("fork")).unwrap());
    let error = world.look(store).unwrap_err();
    let Some(Cause::Fork { evidence: Some(file), .. }) = error.cause() else { panic!("{error}") };
    let evidence = fs::read_to_string(file).unwrap();
    let [seen, offered] = ["fork", "main"].map(|name| BASE64_STANDARD.encode(world.record(name, 1).signed.encode()));
    assert_eq!(evidence, format!("veriset fork evidence 1\nseen {seen}\noffered {offered}\nproof \n"));
}

#[test]
fn the_loser_of_a_claim_signs_nothing_and_cleans_up() {
    let world = World::new();
    let slow = world.author(world.store("main"));
    let mut draft = slow.merge().unwrap();
    merge(&world.forgetful(world.store("main"), 1), &[(b"a", Some(b"winner"))]).unwrap();
    draft.insert("a", vec![0; 16 << 20]).unwrap();
    assert!(matches!(draft.publish().unwrap_err().cause(), Some(Cause::LostRace { version: 1, .. })));
    assert_eq!(fs::read_dir(world.path("main/segments")).unwrap().count(), 0);
    merge(&slow, &[(b"b", Some(b"next"))]).unwrap();
}
