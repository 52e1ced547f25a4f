//! `mirror` and `audit`.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use crate::World;
use crate::mock::{Mock, is_segment, status};

#[test]
fn a_copy_has_the_same_files_and_grows_by_what_changed() {
    let world = World::with_keys(20_000);
    let host = Mock::files(world.path("store"), |_| None);
    let mirror = || world.run(&format!("mirror {} copy --json", host.url)).exits(0).json().remove(0);
    assert_eq!(mirror()["copied"], 2);
    world.publish("k00001,new\nk19000,new\n").exits(0);
    host.take();
    assert_eq!(mirror()["copied"], 1);
    assert!(host.take().1 < 30_000);
    assert_eq!((&mirror()["copied"], &mirror()["bytes"]), (&0.into(), &0.into()));
    world.shell("diff -r -x claims store copy").exits(0);
}

#[test]
fn rotations_are_copied_and_audited_under_either_trust_line() {
    let world = World::with_keys(10);
    world.run("mirror store copy").exits(0);
    world.write("new.txt", world.run("rotate store --secret author.key --new-secret next.key").exits(0).stdout);
    for line in ["mirror store copy", "mirror store fresh", "audit copy", "audit fresh"] {
        world.run(&format!("{line} --trust new.txt")).exits(0);
        world.run(line).exits(0);
    }
}

#[test]
fn every_scheme_is_copied_and_audited() {
    for scheme in veriset::dictionary::schemes().into_iter().filter(|name| !name.contains("acc")) {
        let world = World::empty("store");
        world.init(scheme);
        let host = Mock::files(world.path("store"), |_| None);
        for rows in ["a,1\nb,2\n", "b,3\n"] {
            world.publish(rows).exits(0);
            world.run(&format!("mirror {} copy", host.url)).exits(0);
        }
        world.shell("diff -r -x claims store copy").exits(0);
        world.run("audit copy").exits(0);
    }
}

#[test]
fn a_copy_that_was_cut_off_is_whole_and_goes_on() {
    let world = World::with_keys(10);
    world.fill(26, 1 << 20);
    let cut_off = |copy: &str| {
        let served = AtomicUsize::new(0);
        let cut = Mock::files(world.path("store"), move |request| {
            (request.is_segment() && served.fetch_add(1, Ordering::SeqCst) >= 4).then(|| status(404))
        });
        world.run(&format!("mirror {} {copy}", cut.url)).exits(5);
    };
    cut_off("copy");
    assert_eq!(world.segments("copy").len(), 1);
    assert_eq!(world.run("get copy k00001 --no-state").exits(0).stdout, "v1\n");
    world.run("get copy k00001").exits(4);

    let host = Mock::files(world.path("store"), |_| None);
    world.run(&format!("mirror {} copy", host.url)).exits(0);
    let fetched = host.take().0.iter().filter(|path| is_segment(path)).count();
    assert_eq!(fetched, world.segments("store").len() - 4);
    world.shell("diff -r -x claims store copy").exits(0);

    // What a lying source left waiting does not fail a run from an honest one.
    cut_off("poisoned");
    world.shell("for file in poisoned/.incoming/*/*; do truncate -s 100 $file; done").exits(0);
    world.run("mirror store poisoned").exits(0);
    world.shell("diff -r -x claims store poisoned").exits(0);
}

#[test]
fn a_source_that_forks_lags_or_is_another_dictionary_is_refused() {
    let mut world = World::with_keys(10);
    world.run("mirror store behind").exits(0);
    world.run("mirror store fork").exits(0);
    world.publish("a,1\n").exits(0);
    world.publish("a,2\n").exits(0);
    world.run("mirror store copy --no-state").exits(0);
    world.run("mirror behind copy --no-state").exits(4);
    world.store = "fork".into();
    for rows in ["b,1\n", "b,2\n", "b,3\n"] {
        world.publish_as("restored", rows).exits(0);
        world.run("mirror fork copy").exits(3).says("both signed heads are saved");
        world.run("mirror fork copy --no-state").exits(3);
        world.run("mirror fork copy --repair").exits(3);
    }
    world.shell("diff -r -x claims store copy").exits(0);
    world.run("mirror store copy").exits(0);

    // The newest record is what a fork is held against, and a repair has to do without it.
    world.write("copy/heads/3", "damaged");
    world.run("mirror fork copy --repair --no-state").exits(3).says("a fork");

    world.write("other.txt", world.run("init other --secret author.key").exits(0).stdout);
    world.run("mirror store other").exits(2).says("another dictionary");
    world.run("mirror other new").exits(3);
    assert!(!world.path("new").exists());
}

#[test]
fn an_audit_finds_a_changed_byte_in_any_file_and_a_repair_mends_it() {
    let world = World::with_keys(3);
    world.publish(&format!("k00001,{}\n", "long".repeat(200))).exits(0);
    world.publish("k00001,short\n").exits(0);
    world.run("mirror store copy").exits(0);
    let others = ["heads/0", "heads/2", "heads/3", "checkpoint"].map(|name| world.path("copy").join(name));
    for path in world.segments("copy").into_iter().chain(others) {
        let good = fs::read(&path).unwrap();
        for at in (0..good.len()).step_by(good.len() / 9).chain([good.len() - 1]) {
            let mut bad = good.clone();
            bad[at] ^= 4;
            fs::write(&path, bad).unwrap();
            let ran = world.run("audit copy");
            assert!(matches!(ran.code, 3 | 5), "byte {at} of {path:?}: {ran:?}");
        }
        world.run("mirror store copy --repair").exits(0);
        world.shell("diff -r -x claims store copy").exits(0);
    }
}

#[test]
fn an_audit_forgives_hints_that_lag_but_not_false_ones() {
    let world = World::with_keys(3);
    world.shell("cp -r store fork; cp store/latest store/checkpoint .").exits(0);
    world.publish("a,1\n").exits(0);
    world.shell("cp latest checkpoint store").exits(0);
    world.run("audit store").exits(0).says("`checkpoint` is still at version 1").says("`latest` is still");
    world.shell("rm store/latest store/checkpoint").exits(0);
    world.run("audit store").exits(0).says("`checkpoint` is missing");

    world.publish("a,2\n").exits(0);
    let mut fork = world;
    fork.store = "fork".into();
    fork.publish_as("restored", "b,1\n").exits(0);
    fork.shell("cp fork/latest store").exits(0);
    fork.run("audit store --no-state").exits(3).says("`latest`");
}

#[test]
fn an_expired_dictionary_is_copied_and_audited_but_called_stale() {
    let world = World::with_keys(3);
    world.run("refresh store --secret author.key --valid-for 1ms").exits(0);
    world.run("mirror store copy --max-age 1h").exits(4);
    assert!(!world.path("copy").exists());
    world.run("mirror store copy").exits(0).says("expired");
    world.run("audit copy").exits(4).says("every version passed");
}

#[test]
fn any_half_done_copy_gives_a_whole_version_or_no_answer() {
    let world = World::with_keys(100);
    world.shell("cp -r store before").exits(0);
    world.publish("k00001,new\n").exits(0);
    let segment = "heads/000000000002.data";
    world.shell("cp -r before half").exits(0);
    let host = Mock::files(world.path("half"), |_| None);
    // Each of the three new files has not arrived, has half arrived, or has arrived.
    for stage in 0..27 {
        for (name, halves) in [("latest", stage % 3), ("heads/2", stage / 3 % 3), (segment, stage / 9)] {
            let (new, path) = (world.read(&format!("store/{name}")), world.path("half").join(name));
            let _ = fs::remove_file(&path);
            if halves > 0 {
                fs::write(path, &new[..new.len() * halves / 2]).unwrap();
            }
        }
        for source in ["half", &host.url] {
            let ran = world.run(&format!("get {source} k00001 --no-state"));
            assert!(matches!((ran.code, &*ran.stdout), (0, "v1\n" | "new\n") | (5, "")), "stage {stage}: {ran:?}");
            assert!(ran.code == 0 || !matches!(stage, 0 | 9 | 18 | 26), "stage {stage}: {ran:?}");
        }
    }
}

#[test]
fn readers_see_whole_versions_while_publishes_and_copies_go_on() {
    let world = World::with_keys(500);
    world.publish("k00000,0\nk00499,0\n").exits(0);
    world.run("mirror store copy --no-state").exits(0);
    let (host, done) = (Mock::files(world.path(""), |_| None), AtomicBool::new(false));
    let repeat = |work: &dyn Fn()| {
        while !done.load(Ordering::SeqCst) {
            work();
        }
    };
    let read = |store: &str| {
        let ran = world.run(&format!("get {}/{store} k00000 k00499 --json --no-state", host.url)).exits(0).json();
        assert_eq!(ran[0]["value"], (ran[1]["version"].as_u64().unwrap() - 2).to_string());
        assert_eq!(ran[0]["value"], ran[1]["value"]);
    };
    thread::scope(|scope| {
        scope.spawn(|| repeat(&|| ["store", "copy"].into_iter().for_each(read)));
        scope.spawn(|| repeat(&|| drop(world.run("mirror store copy --no-state").exits(0))));
        scope.spawn(|| repeat(&|| drop(world.run("audit store --no-state").exits(0))));
        let codes: Vec<_> = (1..=12).map(|i| world.publish(&format!("k00000,{i}\nk00499,{i}\n")).code).collect();
        done.store(true, Ordering::SeqCst);
        assert_eq!(codes, [0; 12]);
    });
}
