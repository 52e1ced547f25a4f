use std::ops::Range;
use std::sync::Mutex;

use veriset_dictionary::SecretKey;

use super::*;
use crate::world::{World, assert_invalid};
use crate::{Publisher, Store};

#[test]
fn a_client_tells_a_rollback_from_a_fork() {
    // The client has seen version 3 of `main`. A fork further back than version 2 looks like a mirror that lags.
    for (version, forked, is_stale) in [(1, false, true), (2, false, true), (1, true, true), (2, true, false)]
        .into_iter()
        .chain([(3, true, false), (4, true, false)])
    {
        let world = World::new();
        (1..=3).for_each(|i| world.publish(&world.store("main"), &format!("ours {i}")).unwrap());
        for i in 1..=version {
            match forked {
                true => world.publish(&world.store("fork"), &format!("theirs {i}")).unwrap(),
                false => world.copy(&format!("main/heads/{i}"), &format!("fork/heads/{i}")),
            }
        }
        assert_eq!(world.look(world.store("main")), Ok(3));
        let outcome = world.look(world.store("fork"));
        if is_stale {
            let id = blake3::hash(world.trust.to_string().as_bytes()).to_hex();
            let file = world.path("client").join("clients").join(&id[..32]).join("head");
            let told = format!("{} remembers version 3", file.display());
            assert!(matches!(&outcome, Err(Error::Stale(why)) if why.ends_with(&told)), "{outcome:?}");
        } else {
            assert_invalid(outcome, "may be a fork of version 3");
        }
        assert_eq!(world.look(world.store("main")), Ok(3));
        world.publish(&world.store("main"), "ours 4").unwrap();
        assert_eq!(world.look(world.store("main")), Ok(4));
    }
}

#[test]
fn a_later_trust_line_is_held_to_what_an_earlier_one_saw_after_the_rotation() {
    let (world, next) = (World::new(), SecretKey::from_seed(&[2; 32]));
    Publisher::rotate(&world.store("main"), &world.key, &world.forgetful(), None, &next).unwrap();
    world.copy("main/heads/1", "fork/heads/1");
    Publisher::rotate(&world.store("main"), &next, &world.forgetful(), None, &SecretKey::from_seed(&[3; 32])).unwrap();
    assert_eq!(world.look(world.store("main")), Ok(2));

    let (trust, state) = (Trust::new(world.trust.name(), next.public()), State::at(world.path("client")));
    let look = |name| Client::new(Arc::new(world.store(name)), trust.clone(), Some(&state)).newest_of_any_age();
    assert!(matches!(look("fork"), Err(Error::Stale(_))));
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
    world.publish(&world.store("main"), "v").unwrap();
    let source = Arc::new(Listening(world.store("main"), Mutex::default()));
    let client = Client::new(source.clone(), world.trust.clone(), Some(&world.forgetful()));
    for at in [None, Some(0)] {
        client.newest(at, None).unwrap();
    }
    assert_eq!(*source.1.lock().unwrap(), [[None, None], [Some(1), Some(0)]]);
}
