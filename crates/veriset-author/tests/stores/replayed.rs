use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use veriset_author::MaxRemoved;
use veriset_base::{ErrorKind, Result};
use veriset_client::Source;
use veriset_dictionary::MAX_VALUE;
use veriset_dictionary::scheme::{Edit, Query};
use veriset_store::Store;

use crate::world::{World, key, kind, merge};

struct Scratch(Arc<World>);

impl Scratch {
    fn new(scheme: &str) -> Self {
        Self(World::of(scheme))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path("main").join(name)
    }

    /// The store as a new process would see it.
    fn open(&self) -> Store {
        self.0.store("main")
    }

    fn publish(&self, edits: &[Edit<'_>]) -> Result<()> {
        merge(&self.0.author(self.open()), edits).map(drop)
    }

    fn get(&self, store: &Store, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.get(store, key)
    }

    /// Leaves what a crash straight after the claim of `version` would, and returns the files that are then missing.
    fn crash(&self, version: u64) -> [(PathBuf, Option<Vec<u8>>); 2] {
        fs::remove_file(self.path("latest")).unwrap();
        [format!("heads/{version}"), format!("segments/{version}.signatures")].map(|name| {
            let bytes = fs::read(self.path(&name)).ok();
            bytes.iter().for_each(|_| fs::remove_file(self.path(&name)).unwrap());
            (self.path(&name), bytes)
        })
    }

    fn flip_last_byte(&self, name: &str) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::remove_file(self.path(name)).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }
}

fn serve(store: &Store) -> Result<()> {
    let newest = store.newest_record()?;
    store.engine(&newest.head().fields().scheme)?.serve(&**store, &newest)
}

#[test]
fn another_process_finishes_a_claim_with_the_same_bytes() {
    for scheme in ["treap-cacheall", "tuple-spec-lw", "acc-spec-ss:bits=2048,witnesses=author"] {
        let scratch = Scratch::new(scheme);
        scratch.publish(&[(b"a", Some(b"1")), (b"b", Some(b"2"))]).unwrap();
        scratch.publish(&[(b"a", None)]).unwrap();
        let lost = scratch.crash(2);
        drop(scratch.0.author(scratch.open()).merge().unwrap());
        assert!(lost.iter().all(|(path, bytes)| fs::read(path).ok() == *bytes), "{scheme}");

        let new_key = key(2);
        let rotate = || scratch.0.author(scratch.open()).rotate(&new_key).unwrap();
        rotate();
        let lost = scratch.crash(3);
        rotate();
        assert!(lost.iter().all(|(path, bytes)| fs::read(path).ok() == *bytes), "{scheme}");
        assert_eq!(scratch.get(&scratch.open(), "b").unwrap().unwrap(), b"2");
    }
}

#[test]
fn an_open_store_forgets_a_draft_that_was_not_published() {
    let scratch = Scratch::new("tuple-ss");
    let author = scratch.0.author(scratch.open());
    merge(&author, &[(b"a", Some(b"1"))]).unwrap();
    let mut refused = author.replace().unwrap().max_removed(MaxRemoved::Count(0));
    refused.insert("b", "2").unwrap();
    refused.publish().unwrap_err();
    merge(&author, &[(b"c", Some(b"3"))]).unwrap();
    scratch.publish(&[(b"d", Some(b"4"))]).unwrap();
    merge(&author, &[(b"e", Some(b"5"))]).unwrap();
    let store = scratch.open();
    let present = ["a", "b", "c", "d", "e"].map(|key| scratch.get(&store, key).unwrap().is_some());
    assert_eq!(present, [true, false, true, true, true]);
}

#[test]
fn the_author_refuses_a_store_whose_past_was_changed() {
    for scheme in ["redblack-cacheall", "tuple"] {
        let scratch = Scratch::new(scheme);
        scratch.publish(&[(b"a", Some(b"1"))]).unwrap();
        scratch.publish(&[(b"b", Some(b"2"))]).unwrap();
        let segment = scratch.0.record("main", 1).segments.names().next().unwrap();
        scratch.flip_last_byte(&segment);
        assert_eq!(kind(scratch.publish(&[(b"c", Some(b"3"))])), Some(ErrorKind::Verification));
        scratch.flip_last_byte(&segment);

        // A whole version, head and all, from elsewhere.
        let other = Scratch::new(scheme);
        other.publish(&[(b"a", Some(b"1"))]).unwrap();
        let segment = other.0.record("main", 1).segments.names().next().unwrap();
        fs::remove_file(scratch.path("heads/1")).unwrap();
        for name in ["heads/1", &segment] {
            fs::copy(other.path(name), scratch.path(name)).unwrap();
        }
        assert_eq!(kind(scratch.publish(&[(b"c", Some(b"3"))])), Some(ErrorKind::Verification));
    }
}

#[test]
fn a_server_refuses_a_bad_update_and_keeps_what_it_has() {
    let scratch = Scratch::new("tuple-ss");
    let server = scratch.open();
    scratch.publish(&[(b"a", Some(b"1"))]).unwrap();
    serve(&server).unwrap();
    scratch.publish(&[(b"b", Some(b"2"))]).unwrap();
    scratch.flip_last_byte("segments/2.signatures");
    assert_eq!(kind(serve(&server)), Some(ErrorKind::Verification));
    server.prove(1, &Query::Keys(&[b"a"])).unwrap();

    // A reader minds only the signatures that it uses.
    assert_eq!(scratch.get(&scratch.open(), "a").unwrap().unwrap(), b"1");
    assert_eq!(kind(scratch.get(&scratch.open(), "b")), Some(ErrorKind::Verification));

    scratch.flip_last_byte("segments/2.signatures");
    serve(&server).unwrap();
    assert_eq!(scratch.get(&server, "b").unwrap().unwrap(), b"2");
    fs::remove_file(scratch.path("segments/2.signatures")).unwrap();
    assert_eq!(kind(scratch.get(&scratch.open(), "b")), Some(ErrorKind::Unavailable));
}

#[test]
fn an_update_may_span_segments() {
    let (scratch, value) = (Scratch::new("redblack-nocache"), vec![7; MAX_VALUE]);
    scratch.publish(&[(b"long", Some(&value))]).unwrap();
    assert!(scratch.get(&scratch.open(), "long").unwrap() == Some(value));
}
