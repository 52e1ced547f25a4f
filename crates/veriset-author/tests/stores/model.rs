//! Publishing, pruning, compacting and mirroring against a plain list of maps, with a failure, a power cut or another
//! process at every step. No grace period is given, so only the order of the steps keeps the data safe.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriset_author::{Author, MaxRemoved};
use veriset_base::{ErrorKind, Result};
use veriset_client::{Plan, Verifier, Version};
use veriset_dictionary::{Cause, Head, Trust};
use veriset_store::{Keep, Mirroring, Store};

use crate::disk::{Disk, Event};
use crate::world::key;

type Map = BTreeMap<Vec<u8>, Vec<u8>>;
type Edits = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    Publish,
    /// So large that it needs segments besides its claim's.
    PublishLarge,
    /// Three versions from an author that stays open.
    Burst,
    Refresh,
    Prune(u64),
    Compact,
    Read,
}
use Work::*;

#[derive(Clone)]
struct Model {
    disk: Disk,
    trust: Trust,
    scratch: Arc<tempfile::TempDir>,
    known: Arc<Mutex<Known>>,
}

#[derive(Clone, Default)]
struct Known {
    /// The contents of each version.
    maps: Vec<Map>,
    /// The edits that were offered for a version, whether or not it was made.
    offered: Vec<(u64, Edits)>,
    /// Every head that an author has returned or a reader has seen.
    heads: Vec<Head>,
    draws: u64,
}

impl Model {
    fn new() -> Self {
        let (disk, scratch) = (Disk::default(), Arc::new(fast_folder()));
        let trust =
            Author::of_store(disk.store(), key(1)).state_folder(scratch.path().join("0")).init("t", "paged").unwrap();
        let known = Arc::new(Mutex::new(Known { maps: vec![Map::new()], ..Known::default() }));
        Self { disk, trust, scratch, known }
    }

    /// The same store, whose authors remember nothing yet.
    fn copy(&self) -> Self {
        let known = Arc::new(Mutex::new(self.known.lock().unwrap().clone()));
        Self { disk: self.disk.copy(), trust: self.trust.clone(), scratch: Arc::new(fast_folder()), known }
    }

    fn state(&self, machine: u8) -> PathBuf {
        self.scratch.path().join(machine.to_string())
    }

    fn run(&self, work: Work, store: Store, machine: u8) -> Result<()> {
        let author = |store| Author::of_store(store, key(1)).state_folder(self.state(machine));
        let note = |head: &Head| self.known.lock().unwrap().heads.push(head.clone());
        match work {
            Publish | PublishLarge => self.publish(&author(store), work == PublishLarge),
            Burst => {
                let author = author(store).stay_open(20_000);
                (0..3).try_for_each(|_| self.publish(&author, false)).and_then(|()| author.close())
            }
            Refresh => author(store).refresh(None).map(|done| note(done.head())),
            Prune(count) => author(store)
                .prune(Keep::Versions(count), Duration::ZERO, |_| Ok(()))
                .map(|done| note(done.published().head())),
            Compact => veriset_store::compact(&store, &self.trust, Duration::ZERO, &mut |_| Ok(())).map(drop),
            Read => {
                let newest = self.open(&store)?;
                note(newest.head());
                contents(&newest).map(|map| assert_eq!(map.len() as u64, newest.head().entries()))
            }
        }
    }

    fn publish(&self, author: &Author, is_large: bool) -> Result<()> {
        let mut draft = author.merge()?.max_removed(MaxRemoved::Percent(100.0));
        let mut known = self.known.lock().unwrap();
        known.draws += 1;
        let (mut random, draw) = (StdRng::seed_from_u64(known.draws), known.draws);
        let mut edit = |_| {
            let (key, length) =
                (format!("key {}", random.random_range(0..300)), [1, 1, 40, 600][random.random_range(0..4)]);
            (key.into_bytes(), random.random_bool(0.7).then(|| vec![draw as u8; length]))
        };
        let mut edits = Edits::from_iter((0..if draw == 1 { 400 } else { 12 }).map(&mut edit));
        edits.insert(b"large".into(), is_large.then(|| vec![draw as u8; 16 << 20]));
        edits.insert(b"draw".into(), Some(draw.to_string().into()));
        for (key, value) in &edits {
            match value {
                Some(value) => draft.insert(key, value),
                None => draft.remove(key),
            }?;
        }
        known.offered.push((draft.base().version() + 1, edits));
        drop(known);
        let head = draft.publish()?.head().clone();
        self.known.lock().unwrap().heads.push(head);
        Ok(())
    }

    fn open(&self, store: &Store) -> Result<Version> {
        Version::open(&Verifier::stateless(&self.trust), store.files().clone(), Plan::default())
    }

    /// Learns the versions that were made, which must be as they were offered. One that is pruned already is known by
    /// its digest alone.
    fn learn(&self) -> Version {
        let (newest, known) = (self.open(&self.disk.store()).unwrap(), &mut *self.known.lock().unwrap());
        for version in known.maps.len() as u64..=newest.head().version() {
            let (head, before) = (newest.at(version).unwrap().head().clone(), &known.maps[version as usize - 1]);
            let offered = known.offered.iter().filter(|(offered, _)| *offered == version).map(|(_, edits)| edits);
            let mut maps = offered.chain([&Edits::new()]).map(|edits| applied(before, edits)).collect::<Vec<_>>();
            maps.retain(|map| digest(map) == *head.content_digest());
            known.maps.push(maps.pop().expect("a version that nobody offered"));
        }
        known.offered.retain(|(version, _)| *version > newest.head().version());
        newest
    }

    /// `store` answers for every version from `oldest` on as the model does, and for no pruned one.
    fn check_answers(&self, store: &Store, oldest: u64) {
        let (newest, maps) = (self.open(store).unwrap(), self.known.lock().unwrap().maps.clone());
        let (last, horizon) = (newest.head().version(), newest.horizon());
        for version in 1..=last {
            match contents(&newest.at(version).unwrap()) {
                Ok(map) => assert!(version >= horizon && map == maps[version as usize], "version {version}"),
                Err(error) if version < horizon => assert_eq!(error.cause(), Some(&Cause::Pruned { version, horizon })),
                Err(error) => {
                    assert!(version < oldest && error.cause() == Some(&Cause::NotHeld { version }), "{error}")
                }
            }
        }
        let base = last.saturating_sub(2).max(horizon).max(oldest);
        let changes = newest.changes_from(&newest.at(base).unwrap()).map(Result::unwrap);
        let changes = changes.map(|change| (change.key().to_vec(), change.after().map(Vec::from))).collect();
        assert!(applied(&maps[base as usize], &changes) == maps[last as usize]);

        for key in (0..10).map(|i| format!("key {i}").into_bytes()).filter(|_| oldest <= horizon) {
            let at = |version: u64| maps[version as usize].get(&key).map(Vec::as_slice);
            let later = Vec::from_iter((horizon + 1..=last).filter(|&v| at(v) != at(v - 1)).map(|v| (v, at(v))));
            match newest.history(&key) {
                Ok(history) => {
                    let history = Vec::from_iter(history.iter().map(|answer| (answer.version(), answer.value())));
                    let (before, after) = history.split_at(history.partition_point(|(version, _)| *version <= horizon));
                    assert_eq!((before.last().and_then(|(_, value)| *value), after), (at(horizon), &later[..]));
                }
                Err(error) => {
                    assert_eq!(
                        (error.cause(), at(horizon), later.len()),
                        (Some(&Cause::HistoryPruned { horizon }), None, 0)
                    );
                }
            }
        }
        veriset_store::audit(store.files(), &Verifier::stateless(&self.trust), oldest, &mut |_| Ok(())).unwrap();
    }

    fn check(&self) {
        self.learn();
        self.check_answers(&self.disk.store(), 0);
    }

    /// Every author can go on, no head that was ever out is lost, and a compaction leaves no garbage.
    fn check_recovers(&self) {
        (0..2).for_each(|machine| self.run(Publish, self.disk.store(), machine).unwrap());
        let newest = self.learn();
        for head in &self.known.lock().unwrap().heads {
            assert_eq!(**newest.at(head.version()).unwrap().head(), *head);
        }
        let compacted =
            veriset_store::compact(&self.disk.store(), &self.trust, Duration::ZERO, &mut |_| Ok(())).unwrap();
        assert_eq!((compacted.stats.garbage_bytes, compacted.garbage_due), (0, None));
        self.check();
    }

    fn mirror(&self, source: Store, copy: &Store, keep: Option<u64>) -> Result<u64> {
        let mut how = Mirroring::default();
        how.keep = keep.map(Keep::Versions);
        let verifier = Verifier::stateless(&self.trust);
        veriset_store::mirror(source.files(), copy, &verifier, None, how, &mut |_| Ok(())).map(|done| done.oldest())
    }
}

/// The state folders are synced thousands of times here.
fn fast_folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn contents(version: &Version) -> Result<Map> {
    version
        .range(b"", None)
        .map(|entry| entry.map(|entry| (entry.key().into(), entry.value().unwrap().into())))
        .collect()
}

fn applied(map: &Map, edits: &Edits) -> Map {
    let kept = map.iter().filter(|(key, _)| !edits.contains_key(*key));
    let set = edits.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
    kept.chain(set).map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn digest(map: &Map) -> [u8; 32] {
    let mut tally = veriset_dictionary::contents::Tally::default();
    map.iter().for_each(|(key, value)| tally.record(key, None, Some(value)));
    tally.apply_to(&veriset_dictionary::contents::Contents::EMPTY).unwrap().digest
}

/// A store that was never compacted, and one that was pruned and has later versions.
fn starts() -> [Model; 2] {
    [&[Publish, Publish, Publish][..], &[Publish, Publish, Prune(2), Publish, Publish]].map(|works| {
        let model = Model::new();
        works.iter().for_each(|work| model.run(*work, model.disk.store(), 0).unwrap());
        model.learn();
        model
    })
}

#[test]
fn a_failure_or_a_power_cut_at_any_write_loses_no_version() {
    for (start, work) in
        starts().iter().flat_map(|start| [Publish, Burst, Prune(1), Prune(2), Compact].map(|work| (start, work)))
    {
        'steps: for steps in 0.. {
            for fault in 0..5 {
                let model = start.copy();
                let (store, trial) =
                    model.disk.store_until(steps, if fault == 0 { Event::Refusal } else { Event::Crash(fault > 1) });
                let outcome = model.run(work, store, 0);
                println!("{work:?}, step {steps}, fault {fault}: {outcome:?}");
                // Nothing is lost; everything unsynced is; or all of that but the hints, which are then ahead.
                model.disk.cut_power(|name| fault == 3 || (fault == 4 && name.contains('/')));
                model.run(Read, model.disk.store(), 0).unwrap();
                model.check_recovers();
                if !trial.has_happened() && fault == 4 {
                    assert!(outcome.is_ok() && steps > 4);
                    break 'steps;
                }
            }
        }
    }
}

/// Runs `inner` to its end at every `stride`th step of `outer`.
fn interleave(start: &Model, outer: Work, inner: Work, stride: usize) {
    for steps in (0..).step_by(stride) {
        let (model, what) = (start.copy(), format!("{inner:?} at step {steps} of {outer:?}"));
        let (other, named) = (model.clone(), what.clone());
        let event = Event::Other(Box::new(move || other.run(inner, other.disk.store(), 1).expect(&named)));
        let (store, trial) = model.disk.store_until(steps, event);
        println!("{what}");
        if let Err(error) = model.run(outer, store, 0) {
            // Only those who compete for the same thing may get in each other's way.
            let is_fair = match error.cause() {
                Some(Cause::LostRace { .. }) => inner != Compact,
                Some(Cause::Pruned { .. }) => outer == Read,
                _ => match (outer, inner) {
                    (Compact | Prune(_), Compact | Prune(_)) | (PublishLarge, _) => {
                        error.kind() == ErrorKind::Unavailable
                    }
                    _ => error.to_string().contains("compacted meanwhile"),
                },
            };
            assert!(is_fair, "{what}: {error}");
        }
        model.run(Read, model.disk.store(), 0).unwrap();
        model.check_recovers();
        if !trial.has_happened() {
            return;
        }
    }
}

#[test]
fn a_compaction_can_run_at_any_step_of_other_work() {
    for start in &starts() {
        [Publish, Burst, Refresh, Prune(2), Compact, Read]
            .into_iter()
            .for_each(|outer| interleave(start, outer, Compact, 1));
    }
}

#[test]
fn a_publish_or_a_prune_can_run_at_any_step_of_other_work() {
    let [_, start] = starts();
    for (outer, inner) in
        [Publish, Prune(2), Compact, Read].into_iter().flat_map(|outer| [(outer, Publish), (outer, Prune(1))])
    {
        interleave(&start, outer, inner, 1);
    }
}

#[test]
fn a_compaction_cannot_make_an_author_sign_segments_that_it_has_deleted() {
    let [_, start] = starts();
    start.run(Compact, start.disk.store(), 0).unwrap();
    interleave(&start, PublishLarge, Compact, 2);
}

#[test]
fn a_mirror_outlasts_a_failure_or_a_compaction_of_either_store_at_any_step() {
    let [_, model] = starts();
    let behind = Disk::default();
    model.mirror(model.disk.store(), &behind.store(), None).unwrap();
    [Publish, Publish].iter().for_each(|work| model.run(*work, model.disk.store(), 0).unwrap());
    model.learn();
    for (start, trouble) in
        [Disk::default(), behind].iter().flat_map(|start| (0..3).map(move |trouble| (start, trouble)))
    {
        for steps in 0.. {
            let (model, copy) = (model.copy(), start.copy());
            let (disk, trust) = (if trouble == 1 { model.disk.clone() } else { copy.clone() }, model.trust.clone());
            let compact = move || drop(veriset_store::compact(&disk.store(), &trust, Duration::ZERO, &mut |_| Ok(())));
            let event = if trouble == 0 { Event::Crash(true) } else { Event::Other(Box::new(compact)) };
            let (troubled, trial) = if trouble == 1 { &model.disk } else { &copy }.store_until(steps, event);
            let (source, target) = if trouble == 1 { (troubled, copy.store()) } else { (model.disk.store(), troubled) };
            let outcome = model.mirror(source, &target, None);
            println!("trouble {trouble} at step {steps}: {outcome:?}");
            assert!(outcome.is_ok() || trouble != 1);
            copy.cut_power(|_| true);
            model.mirror(model.disk.store(), &copy.store(), None).unwrap();
            model.check_answers(&copy.store(), 0);
            if !trial.has_happened() {
                break;
            }
        }
    }
}

#[test]
fn seeded_mixes_of_all_the_work_agree_with_the_model() {
    let mut drops = 0;
    for seed in 0..12 {
        let (mut random, model) = (StdRng::seed_from_u64(seed), Model::new());
        let (full, shallow) = (Disk::default(), Disk::default());
        model.run(Publish, model.disk.store(), 0).unwrap();
        let open = Author::of_store(model.disk.store(), key(1)).state_folder(model.state(2)).stay_open(usize::MAX);
        for round in 0..40 {
            let works = [Publish, Publish, Burst, Refresh, Prune(random.random_range(1..8)), Compact];
            let (work, machine) = (works[random.random_range(0..works.len())], random.random_range(0..2));
            println!("seed {seed}, round {round}: {work:?}");
            match random.random_range(0..8) {
                0 | 1 => {
                    let (store, _) =
                        model.disk.store_until(random.random_range(0..16), Event::Crash(random.random_bool(0.5)));
                    drop(model.run(work, store, machine));
                    model.disk.cut_power(|_| random.random_bool(0.5));
                    // An author brings back a record that was not settled.
                    drop(
                        Author::of_store(model.disk.store(), key(1))
                            .state_folder(model.state(machine))
                            .merge()
                            .unwrap(),
                    );
                }
                2 | 3 => model.publish(&open, false).unwrap(),
                _ => model.run(work, model.disk.store(), machine).unwrap(),
            }
            model.check();
            if random.random_bool(0.4) {
                let horizon = model.mirror(model.disk.store(), &full.store(), None).unwrap();
                model.check_answers(&full.store(), 0);
                let oldest = model.mirror(full.store(), &shallow.store(), Some(3)).unwrap();
                // It drops versions only once it has grown.
                let wanted = (model.known.lock().unwrap().maps.len() as u64).saturating_sub(3);
                assert!((horizon..=horizon.max(wanted)).contains(&oldest));
                drops += u32::from(oldest > horizon);
                model.check_answers(&shallow.store(), oldest);
            }
        }
        model.check_recovers();
    }
    assert!(drops > 12);
}

#[test]
fn a_version_takes_an_author_that_stays_open_three_syncs_of_the_store() {
    let model = Model::new();
    let author = Author::of_store(model.disk.store(), key(1)).state_folder(model.state(0)).stay_open(usize::MAX);
    for _ in 0..5 {
        let before = model.disk.syncs();
        model.publish(&author, false).unwrap();
        assert_eq!(model.disk.syncs() - before, 3);
    }
}

#[test]
fn a_removed_entry_is_erased_from_the_store_and_its_mirrors() {
    for value in [vec![b'v'; 20], vec![b'v'; 100], vec![b'v'; 1000]] {
        let ([_, model], copy) = (starts(), Disk::default());
        let author = Author::of_store(model.disk.store(), key(1)).state_folder(model.state(0));
        crate::world::merge(&author, &[(b"key 1 secret1", Some(&value)), (b"key 1 secret0", Some(b""))]).unwrap();
        crate::world::merge(&author, &[(b"key 1 secret1", None)]).unwrap();
        model.mirror(model.disk.store(), &copy.store(), None).unwrap();
        let is_in = |disk: &Disk| [disk.holds(b"secret1"), disk.holds(&value[..20])];
        assert_eq!(is_in(&copy), [true; 2]);

        let hour = Duration::from_secs(3600);
        assert!(author.prune(Keep::Versions(1), hour, |_| Ok(())).unwrap().compacted().unwrap().garbage_due.is_some());
        model.mirror(model.disk.store(), &copy.store(), None).unwrap();
        for disk in [&model.disk, &copy] {
            let compact = |grace| veriset_store::compact(&disk.store(), &model.trust, grace, &mut |_| Ok(())).unwrap();
            assert_eq!((compact(hour).freed_bytes, is_in(disk)), (0, [true; 2]));
            compact(Duration::ZERO);
            disk.cut_power(|_| true);
            assert_eq!(is_in(disk), [false; 2]);
        }
    }
}
