use std::fs;
use std::path::PathBuf;

use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{MAX_VALUE, Trust};

use super::*;
use crate::{Client, Folder, Publisher, Source, State, Update};

struct Scratch {
    folder: tempfile::TempDir,
    key: SecretKey,
    trust: Trust,
}

impl Scratch {
    fn new(scheme: &str) -> Self {
        let (folder, key) = (tempfile::tempdir().unwrap(), SecretKey::from_seed(&[1; 32]));
        let store = Store::new(Box::new(Folder::new(folder.path().join("store"))));
        let trust = Publisher::init(&store, &key, &State::at(folder.path().join("state")), "test", scheme).unwrap();
        Self { folder, key, trust }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("store").join(name)
    }

    /// The store as a new process would see it.
    fn open(&self) -> Arc<Store> {
        Arc::new(Store::new(Box::new(Folder::new(self.path("")))))
    }

    fn state(&self) -> State {
        State::at(self.folder.path().join("state"))
    }

    fn publish(&self, store: &Store, mut edits: &[Edit<'_>]) -> Result<()> {
        Publisher::begin(store, &self.key, &self.state(), None)?
            .publish(&mut edits, Mode::Merge, Update::default())
            .map(drop)
    }

    fn get(&self, store: &Arc<Store>, key: &str) -> Result<Option<Vec<u8>>> {
        let newest = Client::new(store.clone(), self.trust.clone(), None).newest(None, None)?;
        Ok(newest.get(&[key])?[0].value().map(<[u8]>::to_vec))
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
    store.engine(&newest.head().fields().scheme)?.serve(store, &newest)
}

#[test]
fn another_process_finishes_a_claim_with_the_same_bytes() {
    for scheme in ["treap-cacheall", "tuple-spec-lw", "acc-spec-ss:bits=2048,witnesses=author"] {
        let scratch = Scratch::new(scheme);
        scratch.publish(&scratch.open(), &[(b"a", Some(b"1")), (b"b", Some(b"2"))]).unwrap();
        scratch.publish(&scratch.open(), &[(b"a", None)]).unwrap();
        let lost = scratch.crash(2);
        drop(Publisher::begin(&scratch.open(), &scratch.key, &scratch.state(), None).unwrap());
        assert!(lost.iter().all(|(path, bytes)| fs::read(path).ok() == *bytes), "{scheme}");

        let new_key = SecretKey::from_seed(&[2; 32]);
        let rotate = || Publisher::rotate(&scratch.open(), &scratch.key, &scratch.state(), None, &new_key).unwrap();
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
    let (store, state) = (scratch.open(), scratch.state());
    scratch.publish(&store, &[(b"a", Some(b"1"))]).unwrap();
    let refuse = |_: &Head| Err(Error::Input("no".into()));
    let mut edits: &[Edit] = &[(b"b", Some(b"2"))];
    let publisher = Publisher::begin(&store, &scratch.key, &state, None).unwrap();
    publisher.publish(&mut edits, Mode::Merge, Update { approve: Some(&refuse), ..Update::default() }).unwrap_err();
    scratch.publish(&store, &[(b"c", Some(b"3"))]).unwrap();
    scratch.publish(&scratch.open(), &[(b"d", Some(b"4"))]).unwrap();
    scratch.publish(&store, &[(b"e", Some(b"5"))]).unwrap();
    let present = ["a", "b", "c", "d", "e"].map(|key| scratch.get(&store, key).unwrap().is_some());
    assert_eq!(present, [true, false, true, true, true]);
}

#[test]
fn the_author_refuses_a_store_whose_past_was_changed() {
    for scheme in ["redblack-cacheall", "tuple"] {
        let scratch = Scratch::new(scheme);
        scratch.publish(&scratch.open(), &[(b"a", Some(b"1"))]).unwrap();
        scratch.publish(&scratch.open(), &[(b"b", Some(b"2"))]).unwrap();
        let segment = scratch.open().record(1).unwrap().segments.names().next().unwrap();
        scratch.flip_last_byte(&segment);
        assert!(matches!(scratch.publish(&scratch.open(), &[(b"c", Some(b"3"))]), Err(Error::Invalid(_))));
        scratch.flip_last_byte(&segment);

        // A whole version, head and all, from elsewhere.
        let other = Scratch::new(scheme);
        other.publish(&other.open(), &[(b"a", Some(b"1"))]).unwrap();
        let segment = other.open().record(1).unwrap().segments.names().next().unwrap();
        fs::remove_file(scratch.path("heads/1")).unwrap();
        for name in ["heads/1", &segment] {
            fs::copy(other.path(name), scratch.path(name)).unwrap();
        }
        assert!(matches!(scratch.publish(&scratch.open(), &[(b"c", Some(b"3"))]), Err(Error::Invalid(_))));
    }
}

#[test]
fn a_server_refuses_a_bad_update_and_keeps_what_it_has() {
    let scratch = Scratch::new("tuple-ss");
    let server = scratch.open();
    scratch.publish(&scratch.open(), &[(b"a", Some(b"1"))]).unwrap();
    serve(&server).unwrap();
    scratch.publish(&scratch.open(), &[(b"b", Some(b"2"))]).unwrap();
    scratch.flip_last_byte("segments/2.signatures");
    assert!(matches!(serve(&server), Err(Error::Invalid(_))));
    server.prove(1, &Query::Keys(&[b"a"])).unwrap();

    // A reader minds only the signatures that it uses.
    assert_eq!(scratch.get(&scratch.open(), "a").unwrap().unwrap(), b"1");
    assert!(matches!(scratch.get(&scratch.open(), "b"), Err(Error::Invalid(_))));

    scratch.flip_last_byte("segments/2.signatures");
    serve(&server).unwrap();
    assert_eq!(scratch.get(&server, "b").unwrap().unwrap(), b"2");
    fs::remove_file(scratch.path("segments/2.signatures")).unwrap();
    assert!(matches!(scratch.get(&scratch.open(), "b"), Err(Error::Unavailable(_))));
}

#[test]
fn an_update_may_span_segments() {
    let (scratch, value) = (Scratch::new("redblack-nocache"), vec![7; MAX_VALUE]);
    scratch.publish(&scratch.open(), &[(b"long", Some(&value))]).unwrap();
    assert!(scratch.get(&scratch.open(), "long").unwrap() == Some(value));
}
