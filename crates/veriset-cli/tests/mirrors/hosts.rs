//! Static hosts, honest and not.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, thread};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::World;
use crate::mock::{Message, Mock, Reply, ok, status};

#[test]
fn hosts_with_and_without_ranges_read_as_the_folder_does() {
    let world = World::with_keys(3000);
    world.publish(&format!("k00001,{}\n", "long".repeat(300))).exits(0);
    let root = world.path("");
    let ranges = Mock::files(root.clone(), |_| None);
    let whole = Mock::new(move |request| fs::read(root.join(request.path())).map_or(status(404), ok));
    world.assert_reads_as_store(&format!("{}/store", ranges.url));
    world.assert_reads_as_store(&format!("{}/store/", whole.url));
}

#[test]
fn a_lookup_reads_little_and_a_scan_asks_seldom() {
    let world = World::with_keys(90_000);
    let host = Mock::files(world.path("store"), |_| None);
    assert_eq!(world.run(&format!("get {} k54321", host.url)).exits(0).stdout, "v54321\n");
    let (requests, bytes) = host.take();
    assert!(requests.len() <= 6 && bytes < 20_000, "{requests:?}, {bytes}");
    let stored: u64 = world.segments("store").iter().map(|path| path.metadata().unwrap().len()).sum();
    for command in ["list", "audit"] {
        world.run(&format!("{command} {}", host.url)).exits(0);
        let (requests, bytes) = host.take();
        assert!(requests.len() <= 30 && bytes as u64 <= stored * 5 / 4, "{command}: {requests:?}, {bytes} of {stored}");
    }
}

#[test]
fn a_missing_file_is_never_an_absence() {
    let world = World::with_keys(3000);
    for (missing, code) in [(".data", 404), (".data", 403), (".data", 204), ("", 404)] {
        let host = Mock::files(world.path("store"), move |r| r.path().ends_with(missing).then(|| status(code)));
        for line in ["get @ k00001", "get @ nothing", "list @", "history @ nothing", "changes @ 0 1", "audit @"] {
            assert_eq!(world.run(&line.replace('@', &host.url)).exits(5).stdout, "");
        }
    }
}

#[test]
fn hosts_that_answer_oddly_for_the_next_head_still_work() {
    let world = World::with_keys(100);
    for reply in [|| status(403), || ok("\n<!doctype html>")] {
        let host = Mock::files(world.path("store"), move |request| (request.path() == "heads/2").then(reply));
        world.run(&format!("get {} k00001", host.url)).exits(0);
    }
}

#[test]
fn a_host_that_truncates_stalls_drips_or_never_ends_gives_no_answer() {
    let mut world = World::with_keys(3000);
    world.variables.push(("VERISET_TIMEOUT", "1".into()));
    type Answering = fn() -> Reply;
    let replies: [(Answering, &str); 7] = [
        (|| Reply::Raw(|stream| stream.write_all(b"HTTP/1.1 200 X\r\nContent-Length: 9999\r\n\r\nVSG")), "end of file"),
        (|| ok("VSG\x01"), "incomplete"),
        (|| Reply::Raw(|stream| stream.read(&mut [0]).map(drop)), "timed out"),
        (
            || {
                Reply::Raw(|stream| {
                    stream.write_all(b"HTTP/1.1 200 X\r\n\r\n")?;
                    loop {
                        stream.write_all(b".")?;
                        thread::sleep(Duration::from_millis(50));
                    }
                })
            },
            "timed out",
        ),
        (
            || {
                Reply::Raw(|stream| {
                    stream.write_all(b"HTTP/1.1 200 X\r\n\r\n")?;
                    loop {
                        stream.write_all(&[0; 1 << 16])?;
                    }
                })
            },
            "larger than the limit",
        ),
        (
            || Reply::Raw(|s| s.write_all(b"HTTP/1.1 200 X\r\nContent-Length: 99999999999\r\n\r\n")),
            "larger than the limit",
        ),
        (|| Reply::Whole(302, "Location: /segments/again\r\n".into(), Vec::new()), "too many redirects"),
    ];
    thread::scope(|scope| {
        for (reply, reason) in replies {
            let world = &world;
            scope.spawn(move || {
                let host = Mock::files(world.path("store"), move |request| request.is_segment().then(reply));
                assert_eq!(world.run(&format!("get {} k00001", host.url)).exits(5).says(reason).stdout, "");
            });
        }
    });
}

#[test]
fn a_reply_may_be_no_longer_than_its_range_or_its_record() {
    let world = World::with_keys(3000);
    let padded = [world.read("store/latest"), vec![0; 300_000]].concat();
    let range = "Content-Range: bytes 0-299999/300000\r\n";
    for (path, status, body) in
        [("latest", 200, padded), ("heads/2", 200, vec![0; 300_000]), ("heads/0", 206, vec![0; 300_000])]
    {
        let reply = move |request: &Message| {
            request.path().starts_with(path).then(|| Reply::Whole(status, range.into(), body.clone()))
        };
        let host = Mock::files(world.path("store"), reply);
        world.run(&format!("get {} k00001", host.url)).exits(5).says("larger than the limit");
    }
}

#[test]
fn passing_failures_get_three_tries() {
    let world = World::with_keys(100);
    for (failures, exit) in [(2, 0), (3, 5)] {
        let seen = AtomicUsize::new(0);
        let fail = move |_: &_| (seen.fetch_add(1, Ordering::SeqCst) < failures).then(|| status(503));
        let host = Mock::files(world.path("store"), fail);
        world.run(&format!("get {} k00001", host.url)).exits(exit);
        assert_eq!(host.take().0.iter().filter(|path| *path == "latest").count(), 3);
    }
}

#[test]
fn swapped_segments_are_a_forgery() {
    let world = World::with_keys(20);
    let [old] = &world.segments("store")[..] else { panic!("one segment") };
    world.publish("k00001,v9\n").exits(0);
    let old = fs::read(old).unwrap();
    // The hint holds the root page, and with it all that these questions need.
    fs::remove_file(world.path("store/latest")).unwrap();
    let host = Mock::files(world.path("store"), move |request| request.is_segment().then(|| request.part_of(&old)));
    for line in ["get @ k00001", "list @", "audit @", "mirror @ copy"] {
        assert_eq!(world.run(&line.replace('@', &host.url)).exits(3).stdout, "");
    }
}

#[test]
fn no_changed_byte_changes_an_answer() {
    let world = World::with_keys(4);
    world.publish("k00001,new\n").exits(0);
    fs::remove_file(world.path("store/latest")).unwrap();
    let mut refused = 0;
    for seed in 0..60 {
        let root = world.path("store");
        let host = Mock::new(move |request| {
            let Ok(mut bytes) = fs::read(root.join(request.path())) else { return status(404) };
            if request.is_segment() == (seed % 4 != 0) {
                let at =
                    StdRng::seed_from_u64(seed).random_range(0..if request.is_segment() { 70 } else { bytes.len() });
                bytes[at] ^= 1 << (seed % 8);
            }
            request.part_of(&bytes)
        });
        let ran = world.run(&format!("get {} k00001 --no-state", host.url));
        assert!(matches!((ran.code, &*ran.stdout), (0, "new\n") | (3 | 5, "")), "seed {seed}: {ran:?}");
        refused += usize::from(ran.code != 0);
    }
    assert!(refused > 20, "{refused}");
}

#[test]
fn a_replayed_head_is_stale_to_a_client_that_has_seen_a_newer_one() {
    let world = World::with_keys(10);
    world.run("mirror store old").exits(0);
    world.publish("k00001,new\n").exits(0);
    let (new, old) = (Mock::files(world.path("store"), |_| None), Mock::files(world.path("old"), |_| None));
    world.run(&format!("get {} k00001", old.url)).exits(0);
    world.run(&format!("get {} k00001", new.url)).exits(0);
    assert_eq!(world.run(&format!("get {} k00001", old.url)).exits(4).stdout, "");

    // An old `latest` alone, as a cache may keep, hides nothing.
    let hint = world.read("old/latest");
    let cached =
        Mock::files(world.path("store"), move |request| (request.path() == "latest").then(|| ok(hint.clone())));
    assert_eq!(world.run(&format!("get {} k00001", cached.url)).exits(0).stdout, "new\n");
}

#[test]
fn proxies_redirects_and_credentials() {
    let mut world = World::with_keys(10);
    let host = Mock::files(world.path("store"), |request| {
        let known = request.headers.get("authorization").is_some_and(|value| value == "Basic dXNlcjpodW50ZXIy");
        let moved = |path| Reply::Whole(308, format!("Location: /{path}\r\n"), Vec::new());
        if known { request.path().strip_prefix("old/").map(moved) } else { Some(status(401)) }
    });
    let url = |password: &str| host.url.replace("//", &format!("//user:{password}@"));
    world.run(&format!("get {}/old k00001", url("hunter2"))).exits(0);
    let refused = world.run(&format!("get {}?token=hunter4 k00001", url("hunter3"))).exits(5).says("401");
    assert!(!refused.stderr.contains("hunter"), "{refused:?}");

    let (proxy, empty) = (Mock::files(world.path("store"), |_| None), Mock::new(|_| status(404)));
    world.variables.push(("http_proxy", proxy.url.clone()));
    world.run(&format!("get {} k00001", empty.url)).exits(0);
    world.variables.push(("no_proxy", "127.0.0.1".into()));
    world.run(&format!("get {} k00001", empty.url)).exits(5);
}

#[test]
fn wrong_locations_and_settings_are_bad_usage() {
    let mut world = World::with_keys(10);
    let host = Mock::files(world.path("store"), |_| None);
    for location in ["ftp://127.0.0.1/x", "http://", "http://127.0.0.1:port", "s3://", "s3://user:pw@b", "s3://b/../x"]
    {
        world.run(&format!("get {location} k00001")).exits(2);
    }
    world.run(&format!("refresh {} --secret author.key --valid-for 1d", host.url)).exits(2).says("can only be read");
    world.run(&format!("mirror store {}", host.url)).exits(2).says("can only be read");
    world.variables.push(("VERISET_TIMEOUT", "soon".into()));
    world.run(&format!("get {} k00001", host.url)).exits(2).says("VERISET_TIMEOUT");
    world.variables.extend([("VERISET_TIMEOUT", "1".into()), ("AWS_ENDPOINT_URL", "127.0.0.1:9".into())]);
    world.run("get s3://b k00001").exits(2).says("AWS_ENDPOINT_URL");
    world.variables.extend([("AWS_ENDPOINT_URL", host.url.clone()), ("AWS_ACCESS_KEY_ID", "dummy\n".into())]);
    world.run("get s3://b k00001").exits(2).says("AWS_ACCESS_KEY_ID");
}
