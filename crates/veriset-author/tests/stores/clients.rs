use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use veriset_base::{ErrorKind, Result};
use veriset_client::{Memory, Plan, Source, Verifier, Version};
use veriset_dictionary::scheme::Query;
use veriset_dictionary::{Cause, SignedHead, Trust};
use veriset_store::{StateFolder, Store};

use crate::world::{World, assert_invalid, key, kind};

#[test]
fn a_client_tells_a_rollback_from_a_fork() {
    // The client has seen version 3 of `main`. A fork further back than version 2 looks like a mirror that lags.
    for (version, forked, is_stale) in [(1, false, true), (2, false, true), (1, true, true), (2, true, false)]
        .into_iter()
        .chain([(3, true, false), (4, true, false)])
    {
        let world = World::new();
        (1..=3).for_each(|i| world.publish(world.store("main"), &format!("ours {i}")).unwrap());
        for i in 1..=version {
            match forked {
                true => world.publish(world.store("fork"), &format!("theirs {i}")).unwrap(),
                false => world.copy(&format!("main/heads/{i}"), &format!("fork/heads/{i}")),
            }
        }
        assert_eq!(world.look(world.store("main")), Ok(3));
        let outcome = world.look(world.store("fork"));
        if is_stale {
            let id = blake3::hash(world.trust.to_string().as_bytes()).to_hex();
            let file = world.path("client").join("clients").join(&id[..32]).join("head");
            let cause = Cause::RolledBack { version, seen: 3, witness: file.display().to_string() };
            assert_eq!(outcome.unwrap_err().cause(), Some(&cause));
        } else {
            assert_invalid(outcome, "may be a fork of version 3");
        }
        assert_eq!(world.look(world.store("main")), Ok(3));
        world.publish(world.store("main"), "ours 4").unwrap();
        assert_eq!(world.look(world.store("main")), Ok(4));
    }
}

#[test]
fn a_later_trust_line_is_held_to_what_an_earlier_one_saw_after_the_rotation() {
    let (world, next) = (World::new(), key(2));
    world.forgetful(world.store("main"), 1).rotate(&next).unwrap();
    world.copy("main/heads/1", "fork/heads/1");
    world.forgetful(world.store("main"), 2).rotate(&key(3)).unwrap();
    assert_eq!(world.look(world.store("main")), Ok(2));

    let (trust, state) = (Trust::new(world.trust.name(), next.public()), StateFolder::at(world.path("client")));
    let look = |name| Verifier::new(&trust, state.clone()).newest_of_any_age(&*world.store(name), Plan::default());
    assert_eq!(kind(look("fork")), Some(ErrorKind::Stale));
    assert_eq!(look("main").unwrap().version(), 2);
}

#[test]
fn a_client_tells_its_source_what_it_will_ask() {
    /// Keeps each plan's `known` and `at`.
    struct Listening(Store, Mutex<Vec<[Option<u64>; 2]>>);
    impl Source for Listening {
        fn newest(&self, plan: &Plan<'_>) -> Result<SignedHead> {
            self.1.lock().unwrap().push([plan.known, plan.at]);
            self.0.newest(plan)
        }

        fn ancestor(&self, version: u64, newest: u64) -> Result<Vec<u8>> {
            self.0.ancestor(version, newest)
        }

        fn heads(&self, versions: Range<u64>) -> Result<Vec<Vec<u8>>> {
            self.0.heads(versions)
        }

        fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
            self.0.prove(version, query)
        }

        fn history(&self, version: u64, key: &[u8]) -> Result<Vec<u8>> {
            self.0.history(version, key)
        }
    }
    let world = World::new();
    world.publish(world.store("main"), "v").unwrap();
    let source = Arc::new(Listening(world.store("main"), Mutex::default()));
    for at in [None, Some(0)] {
        Version::open(&world.verifier(), source.clone(), Plan { at, ..Plan::default() }).unwrap();
    }
    assert_eq!(*source.1.lock().unwrap(), [[None, None], [Some(1), Some(0)]]);
}

#[test]
fn a_client_runs_on_a_memory_and_a_clock_of_its_callers() {
    #[derive(Default)]
    struct InMemory(Mutex<BTreeMap<String, Vec<u8>>>);
    impl Memory for InMemory {
        fn load(&self, name: &str) -> Result<Option<Vec<u8>>> {
            Ok(self.0.lock().unwrap().get(name).cloned())
        }

        fn swap(&self, name: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool> {
            let mut files = self.0.lock().unwrap();
            let is_current = files.get(name).map(Vec::as_slice) == old;
            if is_current {
                files.remove(name);
                files.extend(new.map(|new| (name.to_owned(), new.to_vec())));
            }
            Ok(is_current)
        }

        fn names(&self) -> Result<Vec<String>> {
            Ok(self.0.lock().unwrap().keys().cloned().collect())
        }
    }
    let (world, days) = (World::new(), Arc::new(Mutex::new(0)));
    world.publish(world.store("main"), "v").unwrap();
    let clock = {
        let days = days.clone();
        move || SystemTime::now() + Duration::from_secs(86_400 * *days.lock().unwrap())
    };
    let verifier = Verifier::new(&world.trust, InMemory::default()).clock(clock.clone());
    let open = |name| Version::open(&verifier, world.store(name).files().clone(), Plan::default());
    let version = open("main").unwrap();
    assert_eq!(kind(open("fork")), Some(ErrorKind::Stale));
    assert!(verifier.forget().unwrap() && open("fork").is_ok());

    *days.lock().unwrap() = 29;
    assert!(version.get("key").is_ok() && version.renewed().unwrap().is_none());
    *days.lock().unwrap() = 31;
    assert!(matches!(version.get("key").unwrap_err().cause(), Some(Cause::Expired { version: 1, .. })));
    assert!(version.range(b"", None).next().unwrap().is_err() && version.history("key").is_err());
    assert!(version.renewed().is_err() && version.allow_stale().get("key").is_ok());
    world.author(world.store("main")).clock(clock).refresh(None).unwrap();
    assert_eq!(version.renewed().unwrap().unwrap().get("key").unwrap().version(), 2);
}
