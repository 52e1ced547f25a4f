use std::collections::BTreeSet;
use std::fmt;
use std::process::Stdio;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::time::Instant;

use bytes::Bytes;
use veriset_dictionary::paged::{Locator, Pages};
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_dictionary::{Error, Result};
use veriset_store::{Folder, Publisher, State, Storage, Store, Update};

use crate::common::{Ran, Sandbox};
use crate::{ask, dictionary, many_rows, publish};

/// A folder on which every write fails from some point on. That write may still take effect, as after a crash.
struct Failing {
    folder: Folder,
    writes_left: AtomicIsize,
    last_takes_effect: bool,
}

impl Failing {
    fn store(sandbox: &Sandbox, point: isize) -> Store {
        let folder = Folder::new(sandbox.path("store"));
        Store::new(Box::new(Self { folder, writes_left: (point / 2).into(), last_takes_effect: point % 2 == 1 }))
    }

    fn write<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        match self.writes_left.fetch_sub(1, Ordering::SeqCst) {
            1.. => return write(),
            0 if self.last_takes_effect => drop(write()),
            _ => {}
        }
        Err(Error::Unavailable("no space left".into()))
    }
}

impl Pages for Failing {
    fn read(&self, at: Locator) -> Result<Bytes> {
        self.folder.read(at)
    }
}

impl Storage for Failing {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        self.folder.get(name, limit)
    }
    fn prepare(&self) -> Result<()> {
        self.folder.prepare()
    }
    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        self.write(|| self.folder.create(name, bytes))
    }
    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.write(|| self.folder.replace(name, bytes))
    }
    fn remove(&self, name: &str) -> Result<()> {
        self.write(|| self.folder.remove(name))
    }
}

impl fmt::Display for Failing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.fmt(f)
    }
}

fn key(sandbox: &Sandbox, name: &str) -> veriset_dictionary::SecretKey {
    veriset::dictionary::read_secret_key(sandbox.path(name)).unwrap()
}

#[test]
fn a_failure_at_every_write_leaves_the_old_version_or_the_new() {
    let (big, mut outcomes) = (vec![b'x'; 3 << 20], BTreeSet::new());
    // Two segments, the claim, the record and two hints, each failing before and after it takes effect.
    for point in 0..=12 {
        let sandbox = dictionary();
        publish(&sandbox, "a,old\n", "").exits(0);
        let (store, key, state) =
            (Failing::store(&sandbox, point), key(&sandbox, "key"), State::at(sandbox.path("state")));
        let mut edits: &[Edit] = &[(b"a", Some(b"new")), (b"b", Some(&big)), (b"c", Some(&big))];
        let outcome =
            Publisher::begin(&store, &key, &state, None).unwrap().publish(&mut edits, Mode::Merge, Update::default());
        assert_eq!(outcome.as_ref().is_ok_and(|published| published.warning.is_none()), point == 12);

        let seen = ask(&sandbox, "get store a").exits(0).stdout;
        assert!(seen == "new\n" || (seen == "old\n" && outcome.is_err()));
        let version = publish(&sandbox, "d,next\n", "--merge --json").exits(0).json()[0]["version"].as_u64().unwrap();
        assert_eq!(ask(&sandbox, "list store").exits(0).stdout.lines().count(), if version == 3 { 4 } else { 2 });
        outcomes.insert((seen, version));
    }
    // Nothing claimed; claimed and finished by the next publish; committed.
    assert_eq!(outcomes, [("old\n".into(), 2), ("old\n".into(), 3), ("new\n".into(), 3)].into());
}

#[test]
fn an_unfinished_init_or_rotation_is_finished_by_the_same_command() {
    let sandbox = Sandbox::new();
    let state = State::at(sandbox.path("state"));
    let [first, next] = ["key", "next"].map(|name| veriset::dictionary::create_secret_key(sandbox.path(name)).unwrap());
    Publisher::init(&Failing::store(&sandbox, 2), &first, &state, "name", "paged").unwrap_err();
    sandbox.run("init store --secret next").exits(2);
    sandbox.write("trust", sandbox.run("init store --secret key").exits(0).stdout);

    Publisher::rotate(&Failing::store(&sandbox, 2), &first, &state, None, &next).unwrap_err();
    publish(&sandbox, "a,1\n", "").exits(2).says("rotate");
    assert_eq!(sandbox.run("rotate store --secret key --new-secret next --json").exits(0).json()[0]["version"], 1);
    assert_eq!(ask(&sandbox, "log store").exits(0).stdout.lines().count(), 2);
}

#[test]
fn a_store_cannot_get_a_version_signed_twice() {
    let sandbox = dictionary();
    sandbox.shell("cp -r store before && cp -r state state-before").exits(0);
    publish(&sandbox, "a,1\n", "").exits(0);
    // The same author loses its memory and claims version 1 differently; the store then shows the first its claim.
    sandbox.shell("cp -r before twin && VERISET_STATE_DIR=state-before veriset refresh twin --secret key").exits(0);
    sandbox.shell("rm -r store && cp -r before store && cp twin/claims/1 store/claims/").exits(0);
    publish(&sandbox, "a,2\n", "").exits(4);
    assert!(!sandbox.path("store/heads/1").exists());

    let mut claim = sandbox.read("twin/claims/1");
    claim[100] ^= 1;
    sandbox.write("store/claims/1", claim);
    sandbox.shell("VERISET_STATE_DIR=fresh veriset refresh store --secret key").exits(3).says("not made with this key");
    sandbox
        .shell("cp store/claims/0 store/claims/1; VERISET_STATE_DIR=fresh veriset refresh store --secret key")
        .exits(3);
    assert!(!sandbox.path("store/heads/1").exists());
}

#[test]
fn a_real_kill_or_a_file_size_limit_does_no_harm() {
    let sandbox = dictionary();
    let started = Instant::now();
    publish(&sandbox, &many_rows(20_000, "0"), "").exits(0);
    let (whole, line) = (started.elapsed(), "publish store rows.csv --key k --value v --secret key");
    for round in 1..=10 {
        sandbox.write("rows.csv", format!("k,v\n{}", many_rows(20_000, &round.to_string())));
        let mut child = sandbox.command(&line.split(' ').collect::<Vec<_>>()).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * round / 7);
        child.kill().unwrap();
        child.wait().unwrap();
        let listed = ask(&sandbox, "list store").exits(0).stdout;
        let values: BTreeSet<_> = listed.lines().map(|line| line.split('\t').nth(1)).collect();
        assert_eq!((listed.lines().count(), values.len()), (20_000, 1));
    }
    sandbox.write("rows.csv", format!("k,v\n{}", many_rows(20_000, "last")));
    sandbox.shell(&format!("trap '' XFSZ; ulimit -f 100; veriset {line}")).exits(5);
    sandbox.run(line).exits(0);
    assert_eq!(ask(&sandbox, "get store key7").exits(0).stdout, "last\n");
}

#[test]
fn of_two_publishers_one_wins_each_version() {
    let sandbox = dictionary();
    let race = |who: &'static str| {
        let attempt = |round| {
            let mut command = sandbox.command(&["publish", "store", "-", "--merge", "--secret", "key", "--json"]);
            let key = format!("{who}{round}");
            let ran = Ran::of(command.env("VERISET_STATE_DIR", sandbox.path(who)), key.as_bytes());
            if ran.code != 0 {
                ran.exits(5).says("another publisher");
                return None;
            }
            Some((ran.json()[0]["version"].as_u64().unwrap(), key))
        };
        (0..15).filter_map(attempt).collect::<Vec<_>>()
    };
    let mut wins =
        std::thread::scope(|scope| ["x", "y"].map(|who| scope.spawn(move || race(who))).map(|t| t.join().unwrap()))
            .concat();
    wins.sort();
    assert!(wins.iter().map(|(version, _)| *version).eq(1..=wins.len() as u64), "{wins:?}");
    for (version, key) in &wins {
        assert_eq!(
            ask(&sandbox, &format!("changes store {} {version}", version - 1)).exits(0).stdout,
            format!("+\t{key}\t\n")
        );
    }
}

#[test]
fn the_loser_of_a_claim_signs_nothing_and_cleans_up() {
    let sandbox = dictionary();
    let (store, key) = (Store::new(Box::new(Folder::new(sandbox.path("store")))), key(&sandbox, "key"));
    let slow = Publisher::begin(&store, &key, &State::at(sandbox.path("elsewhere")), None).unwrap();
    publish(&sandbox, "a,winner\n", "").exits(0);
    let before = crate::files(&sandbox.path("store"));
    let mut edits: &[Edit] = &[(b"a", Some(b"loser"))];
    assert!(matches!(slow.publish(&mut edits, Mode::Merge, Update::default()), Err(Error::Unavailable(_))));
    assert_eq!(crate::files(&sandbox.path("store")), before);
}
