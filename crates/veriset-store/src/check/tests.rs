//! Stores that only a dishonest author, or a mirror that knows the formats, could make.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use tempfile::TempDir;
use veriset_dictionary::codec::Reader;
use veriset_dictionary::paged::{self, Locator, Sink, Tree};
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Fields, Head, SecretKey, Trust};

use super::*;
use crate::segments::{self, Segments};
use crate::storage::head_name;
use crate::{Folder, Publisher, State, Update};

struct Fixture {
    scratch: TempDir,
    key: SecretKey,
    trust: Trust,
}

const CHANGE: &[Edit<'_>] = &[(b"key 7", Some(b"changed"))];

impl Fixture {
    /// The store `origin`, whose version 1 has 500 keys.
    fn new() -> Self {
        let (scratch, key) = (tempfile::tempdir().unwrap(), SecretKey::generate().unwrap());
        let store = Store::new(Box::new(Folder::new(scratch.path().join("origin"))));
        let trust = Publisher::init(&store, &key, &State::at(scratch.path().join("state")), "t", "paged").unwrap();
        let mut keys: Vec<_> = (0..500).map(|i| format!("key {i}")).collect();
        keys.sort();
        let fixture = Self { scratch, key, trust };
        fixture.publish(&keys.iter().map(|key| (key.as_bytes(), Some(&b"value"[..]))).collect::<Vec<_>>());
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn store(&self, name: &str) -> Arc<Store> {
        Arc::new(Store::new(Box::new(Folder::new(self.path(name)))))
    }

    fn publish(&self, mut edits: &[Edit<'_>]) {
        let (store, state) = (self.store("origin"), State::at(self.path("state")));
        let publisher = Publisher::begin(&store, &self.key, &state, None).unwrap();
        publisher.publish(&mut edits, Mode::Merge, Update::default()).unwrap();
    }

    fn audit(&self, name: &str) -> Result<Audited> {
        audit(&self.store(name), &self.trust, None, &mut |_, _, _| Ok(()))
    }

    fn mirror(&self, from: &str, to: &str, repair: bool) -> Result<Mirrored> {
        mirror(&self.store(from), &self.store(to), &self.trust, None, None, repair, &mut |_, _, _| Ok(()))
    }

    fn record(&self, name: &str, version: u64) -> Record {
        Record::clone(&self.store(name).record(version).unwrap())
    }

    fn overwrite(&self, name: &str, record: &Record) {
        fs::write(self.path(name).join(head_name(record.version())), record.encode()).unwrap();
        let _ = ["latest", "checkpoint"].map(|hint| fs::remove_file(self.path(name).join(hint)));
    }

    /// Writes the pages that [`CHANGE`] makes of version 1, with leaves dated `since` and `padding` after each page.
    fn lay_out(&self, name: &str, since: u64, padding: usize) -> (Tree, Segments, Contents) {
        struct Padded<'a>(&'a mut dyn Sink, Vec<u8>);
        impl Sink for Padded<'_> {
            fn append(&mut self, bytes: &[u8]) -> Result<Locator> {
                self.0.append(bytes).and_then(|at| self.0.append(&self.1).map(|_| at))
            }
        }
        let (store, before, mut tally) = (self.store(name), self.record(name, 1), Tally::default());
        let old = Tree::open(before.head(), &before.location).unwrap();
        let written = segments::write(store.storage(), |sink| {
            let (sink, edits) = (&mut Padded(sink, vec![0; padding]), &mut &CHANGE[..]);
            paged::apply(store.storage(), sink, old, since, edits, Mode::Merge, &mut |k, a, b| tally.record(k, a, b))
        });
        let (tree, segments) = written.unwrap();
        (tree, segments, tally.apply_to(&before.head().fields().contents).unwrap())
    }

    /// Signs a version 2 in `origin`, after `lie` has had its way with the head.
    fn forge(&self, since: u64, lie: impl FnOnce(&mut Fields)) {
        let (before, (tree, segments, contents)) = (self.record("origin", 1), self.lay_out("origin", since, 0));
        let successor = before.head().successor(&before.log_after(), SystemTime::now());
        let mut fields = Fields { root: tree.hash.to_vec(), contents, ..successor };
        lie(&mut fields);
        let signed = SignedHead::sign(Head::new(&fields).unwrap(), Some(&before.signed), &self.key, None).unwrap();
        self.overwrite("origin", &Record::new(signed, tree.location(), segments, before.log_after(), &self.key));
    }

    /// The store `liar`, which has the true version 2 in other segments than the author's.
    fn relay(&self, padding: usize) {
        self.mirror("origin", "liar", false).unwrap();
        self.publish(CHANGE);
        let ((tree, segments, _), mut record) = (self.lay_out("liar", 2, padding), self.record("origin", 2));
        (record.location, record.segments) = (tree.location(), segments);
        self.overwrite("liar", &record);
    }

    /// Both checks refuse `name` for `reason`, and the copy gets nothing of `version`.
    #[track_caller]
    fn assert_refused(&self, name: &str, version: u64, reason: &str) {
        for error in [self.audit(name).unwrap_err(), self.mirror(name, "copy", false).unwrap_err()] {
            assert!(matches!(&error, Error::Invalid(why) if why.contains(reason)), "{error:?} is not {reason:?}");
        }
        assert!(self.store("copy").find(version).unwrap().is_none());
        assert!(fs::read_dir(self.path("copy/segments")).unwrap().count() < version.max(1) as usize);
    }
}

#[test]
fn the_forger_passes_when_it_tells_the_truth() {
    let fixture = Fixture::new();
    fixture.forge(2, |_| ());
    assert_eq!(fixture.audit("origin").unwrap().head.version(), 2);
    assert_eq!(fixture.mirror("origin", "copy", false).unwrap().versions, 3);
}

#[test]
fn a_clock_that_was_set_back_is_no_fault() {
    let fixture = Fixture::new();
    fixture.forge(2, |fields| fields.time = 1);
    assert_eq!(fixture.audit("origin").unwrap().head.version(), 2);
}

#[test]
fn an_author_cannot_misstate_a_version() {
    type Lie = fn(&mut Fields);
    let lies: [(u64, Lie, &str); 4] = [
        (1, |_| (), "dated to an earlier version"),
        (2, |fields| fields.contents.entries += 1, "entry count or content digest"),
        (2, |fields| fields.contents.digest = [0; 32], "entry count or content digest"),
        (2, |fields| fields.previous[0] ^= 1, "names another head"),
    ];
    for (since, lie, reason) in lies {
        let fixture = Fixture::new();
        fixture.forge(since, lie);
        fixture.assert_refused("origin", 2, reason);
    }
}

#[test]
fn every_unsigned_part_of_an_old_record_is_checked() {
    type Damage = fn(&Fixture, &mut Record);
    let damages: [(Damage, &str); 4] = [
        (
            |_, record| {
                let mut bytes = record.signed.encode();
                *bytes.iter_mut().nth_back(40).unwrap() ^= 1;
                record.signed = SignedHead::decode(&bytes).unwrap();
            },
            "signature",
        ),
        (
            |_, record| {
                let Record { signed, location, segments, log, .. } = record.clone();
                *record = Record::new(signed, location, segments, log, &SecretKey::generate().unwrap());
            },
            "signature",
        ),
        (
            // The last node is not under the log's root, but later consistency proofs are made of it.
            |_, record| {
                let mut bytes = Vec::new();
                record.log.write(&mut bytes);
                *bytes.last_mut().unwrap() ^= 1;
                record.log = Log::read(&mut Reader::new(&bytes), 2).unwrap();
            },
            "log nodes",
        ),
        (
            |_, record| {
                let mut bytes = Vec::new();
                record.segments.write(&mut bytes);
                bytes.splice(8.., [0xff, 0xff, 0xff, 0x7f]);
                record.segments = Segments::read(&mut Reader::new(&bytes)).unwrap();
            },
            "not in use",
        ),
    ];
    for (damage, reason) in damages {
        let fixture = Fixture::new();
        fixture.publish(CHANGE);
        fixture.publish(&[(b"key 8", None)]);
        let mut record = fixture.record("origin", 2);
        damage(&fixture, &mut record);
        fixture.overwrite("origin", &record);
        fixture.assert_refused("origin", 2, reason);
    }
}

#[test]
fn a_retired_key_cannot_slip_a_version_under_a_true_newest_head() {
    let (mut fixture, next) = (Fixture::new(), SecretKey::generate().unwrap());
    let (store, state) = (fixture.store("origin"), State::at(fixture.path("state")));
    Publisher::rotate(&store, &fixture.key, &state, None, &next).unwrap();
    Publisher::rotate(&store, &next, &state, None, &SecretKey::generate().unwrap()).unwrap();
    fixture.trust = fixture.record("origin", 3).head().trust();
    assert_eq!(fixture.audit("origin").unwrap().head.version(), 3);
    fixture.forge(2, |_| ());
    fixture.assert_refused("origin", 0, "not those of the log");
}

#[test]
fn the_newest_record_must_hold_the_head_that_the_hint_gave() {
    let fixture = Fixture::new();
    fixture.publish(CHANGE);
    let latest = fs::read(fixture.path("origin/latest")).unwrap();
    fixture.forge(2, |fields| fields.time = 1);
    fs::write(fixture.path("origin/latest"), latest).unwrap();
    fixture.assert_refused("origin", 2, "the record holds another head than the log");
}

#[test]
fn a_source_cannot_fill_the_disk_with_padding() {
    let fixture = Fixture::new();
    fixture.relay(100_000);
    let error = fixture.mirror("liar", "copy", false).unwrap_err();
    assert!(error.to_string().contains("far larger"), "{error}");
    assert_eq!(fixture.audit("copy").unwrap().head.version(), 1);
}

#[test]
fn repair_undoes_a_source_that_moved_the_pages() {
    let fixture = Fixture::new();
    fixture.relay(1);
    fixture.mirror("liar", "copy", false).unwrap();
    fixture.publish(&[(b"key 499", None)]);
    let error = fixture.mirror("origin", "copy", false).unwrap_err();
    assert!(error.to_string().contains("--repair"), "{error}");
    assert_eq!(fixture.audit("copy").unwrap().head.version(), 2);
    assert_eq!(fixture.mirror("origin", "copy", true).unwrap().versions, 2);
    assert_eq!(fixture.audit("copy").unwrap().head.version(), 3);
}

#[test]
fn a_source_cannot_overwrite_a_segment_by_reusing_its_name() {
    let fixture = Fixture::new();
    fixture.mirror("origin", "copy", false).unwrap();
    fixture.publish(CHANGE);
    let name = fixture.record("origin", 2).segments.names().next().unwrap();
    fs::write(fixture.path("copy").join(&name), b"an older version's").unwrap();
    assert!(fixture.mirror("origin", "copy", false).unwrap_err().to_string().contains("other contents"));
    assert_eq!(fs::read(fixture.path("copy").join(&name)).unwrap(), b"an older version's");
}

#[test]
fn a_log_of_several_pages_is_copied_in_steps() {
    let fixture = Fixture::new();
    let mut last = fixture.record("origin", 1);
    for version in 2..=600 {
        let head = Head::new(&last.head().successor(&last.log_after(), SystemTime::now())).unwrap();
        let signed = SignedHead::sign(head, Some(&last.signed), &fixture.key, None).unwrap();
        last = Record::new(signed, last.location.clone(), Segments::default(), last.log_after(), &fixture.key);
        fixture.overwrite("origin", &last);
        if version == 290 {
            assert_eq!(fixture.mirror("origin", "copy", false).unwrap().versions, 291);
        }
    }
    assert_eq!(fixture.mirror("origin", "copy", false).unwrap().versions, 310);
    assert_eq!(fixture.audit("copy").unwrap().head.version(), 600);
}
