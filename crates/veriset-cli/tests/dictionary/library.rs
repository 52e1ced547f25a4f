use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriset::dictionary::{Author, Client, SecretKey, Stage};
use veriset::{Error, ErrorKind};

use crate::common::Sandbox;

fn start(sandbox: &Sandbox) -> (Author, Client) {
    let (store, state) = (sandbox.path("store"), sandbox.path("state"));
    let author = Author::new(&store, SecretKey::generate().unwrap()).unwrap().state_folder(&state);
    let client = Client::new(&store, &author.init("test", "paged").unwrap()).unwrap().state_folder(&state);
    (author, client)
}

#[test]
fn a_seeded_history_on_disk_agrees_with_a_map() {
    let (sandbox, mut random) = (Sandbox::new(), StdRng::seed_from_u64(7));
    let (author, client) = start(&sandbox);
    let keys: Vec<Vec<u8>> =
        [&b""[..], b"\0", b"a", b"a\xff", b"a\xff\xff", b"b", b"\xff", b"\xff\xff"].map(Vec::from).into();
    let mut maps = vec![BTreeMap::new()];
    // Enough versions for a second page of the log, and values long enough for a second page of a history.
    while maps.len() < 300 {
        let (mut draft, mut map) = (author.merge().unwrap(), maps.last().unwrap().clone());
        let key = &keys[random.random_range(0..keys.len())];
        if maps.len() > 1 && random.random_bool(0.3) {
            draft.remove(key).unwrap();
            map.remove(key);
        } else {
            let value = vec![random.random_range(0..3); if key == b"a" { 100_000 } else { 1 }];
            draft.insert(key, &value).unwrap();
            map.insert(key.clone(), value);
        }
        assert_eq!(draft.publish().unwrap().is_new(), map != *maps.last().unwrap());
        maps.extend((map != *maps.last().unwrap()).then_some(map));
        if random.random_bool(0.1) {
            client.newest().unwrap();
        }
    }

    let newest = client.newest().unwrap();
    assert!(newest.log().map(|head| head.unwrap().entries()).eq(maps.iter().map(|map| map.len() as u64)));
    for (number, map) in maps.iter().enumerate() {
        let version = newest.at(number as u64).unwrap();
        for (key, answer) in keys.iter().zip(version.get_many(&keys).unwrap()) {
            assert!(answer.value() == map.get(key).map(Vec::as_slice));
            let listed = version.prefix(key).map(|entry| entry.unwrap().key().to_vec());
            assert!(listed.eq(map.keys().filter(|other| other.starts_with(key)).cloned()));
        }
        for key in keys.iter().filter(|_| number % 23 == 0) {
            let expected = (1..=number).filter(|&v| maps[v].get(key) != maps[v - 1].get(key));
            let expected = expected.map(|v| (v as u64, maps[v].get(key).map(Vec::as_slice)));
            assert!(version.history(key).unwrap().iter().map(|change| (change.version(), change.value())).eq(expected));
        }
    }
}

#[test]
fn a_watcher_can_stop_a_publish() {
    let sandbox = Sandbox::new();
    let (author, client) = start(&sandbox);
    let mut draft = author.replace().unwrap().watch(|stage| match stage {
        Stage::Writing { done: 1.., .. } => Err(Error::unavailable("stopped")),
        _ => Ok(()),
    });
    (0..10_000_u32).for_each(|i| draft.insert(i.to_be_bytes(), "").unwrap());
    assert_eq!(draft.insert([0; 4097], "").unwrap_err().kind(), ErrorKind::Input);
    let error = draft.publish().unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Unavailable, "stopped".into()));
    assert_eq!(client.newest().unwrap().head().version(), 0);
}

#[test]
fn the_handles_cross_threads_and_print_no_secret() {
    fn shown(handle: &(impl std::fmt::Debug + Send + Sync)) -> String {
        format!("{handle:?}")
    }
    let sandbox = Sandbox::new();
    let (author, client) = start(&sandbox);
    assert_eq!(shown(&author), format!("Author {{ store: {:?}, .. }}", sandbox.path("store")));
    assert_eq!(shown(&client.newest().unwrap()), "Version { version: 0, .. }");
    assert!(!shown(&client).contains("store"), "a location may hold a password");
    let draft = author.merge().unwrap();
    let elsewhere = std::thread::scope(|scope| scope.spawn(move || format!("{draft:?}")).join().unwrap());
    assert_eq!(elsewhere, "Draft { base: 0, mode: Merge, .. }");
}
