use std::time::Duration;

use crate::common::{Ran, Sandbox};
use crate::{ask, dictionary, files, publish};

/// Runs a command as someone on another machine, who remembers nothing.
fn elsewhere(sandbox: &Sandbox, line: &str) -> Ran {
    let arguments: Vec<_> = line.split(' ').collect();
    Ran::of(sandbox.command(&arguments).env("VERISET_STATE_DIR", tempfile::tempdir().unwrap().path()), b"")
}

#[test]
fn a_rollback_is_stale_for_a_client_and_refused_by_the_author() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0);
    sandbox.shell("cp -r store old").exits(0);
    publish(&sandbox, "a,2\n", "").exits(0);
    ask(&sandbox, "get old a").exits(0);
    ask(&sandbox, "get store a").exits(0);
    assert_eq!(ask(&sandbox, "get old a").exits(4).says("rolled back").stdout, "");
    ask(&sandbox, "get old a --no-state").exits(0);
    ask(&sandbox, "get store a --at 1").exits(0);

    let before = files(&sandbox.path("old"));
    sandbox.run("refresh old --secret key").exits(4);
    assert_eq!(files(&sandbox.path("old")), before);
}

#[test]
fn a_fork_fails_verification_and_leaves_evidence() {
    let sandbox = dictionary();
    sandbox.shell("cp -r store fork").exits(0);
    publish(&sandbox, "a,1\n", "").exits(0);
    ask(&sandbox, "get store a").exits(0);
    for _ in 0..3 {
        elsewhere(&sandbox, "refresh fork --secret key").exits(0);
        assert_eq!(ask(&sandbox, "get fork a").exits(3).says("both signed heads are saved").stdout, "");
        sandbox.run("refresh fork --secret key").exits(3);
    }
    let evidence =
        files(&sandbox.path("state/clients")).into_values().filter(|bytes| bytes.starts_with(b"veriset fork"));
    assert_eq!(evidence.count(), 3);
    ask(&sandbox, "get store a").exits(0);
}

#[test]
fn a_fork_one_version_back_is_no_mere_rollback() {
    let sandbox = dictionary();
    sandbox.shell("cp -r store fork").exits(0);
    elsewhere(&sandbox, "refresh fork --secret key").exits(0);
    publish(&sandbox, "a,1\n", "").exits(0);
    publish(&sandbox, "a,2\n", "").exits(0);
    ask(&sandbox, "get store a").exits(0);
    ask(&sandbox, "get fork a").exits(3).says("two different heads");
}

#[test]
fn expiry_and_age_are_stale_until_a_refresh() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "--valid-for 7d").exits(0);
    assert!(publish(&sandbox, "a,2\n", "--json").exits(0).json()[0]["expiry"].is_string());
    ask(&sandbox, "get store a --max-age 1h --proof p").exits(0);
    sandbox.run("refresh store --secret key --valid-for 1ms").exits(0);
    std::thread::sleep(Duration::from_millis(5));
    for line in ["get store a", "get store a --at 1", "list store", "log store", "verify p a --max-age 1ms"] {
        assert_eq!(ask(&sandbox, line).exits(4).stdout, "");
    }
    ask(&sandbox, "verify p a --no-state").exits(0);
    assert!(sandbox.run("refresh store --secret key --valid-for never --json").exits(0).json()[0]["expiry"].is_null());
    assert_eq!(ask(&sandbox, "get store a --at 3").exits(0).stdout, "2\n");
    std::thread::sleep(Duration::from_millis(5));
    ask(&sandbox, "get store a --max-age 1ms").exits(4).says("maximum age");
}

#[test]
fn after_a_rotation_both_trust_lines_work_and_only_the_new_key_signs() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0);
    ask(&sandbox, "get store a --proof before").exits(0);
    sandbox.shell("cp -r store stolen").exits(0);
    sandbox.write("new-trust", sandbox.run("rotate store --secret key --new-secret next").exits(0).stdout);
    publish(&sandbox, "a,2\n", "").exits(2).says("retired");
    sandbox.run("rotate store --secret next --new-secret key").exits(2).says("already signed");
    sandbox.run("publish store rows.csv --key k --value v --secret next").exits(0);

    ask(&sandbox, "verify before a").exits(0);
    // The line that a rotation printed can be had again, and moving to it forgets nothing.
    let line = String::from_utf8(sandbox.read("new-trust")).unwrap();
    sandbox.run("rotate store --secret key --new-secret next").exits(2).says(line.trim());
    sandbox.run("init store --secret next").exits(2).says(line.trim());
    sandbox.shell("cp -r store lagging && veriset refresh store --secret next").exits(0);
    ask(&sandbox, "get store a").exits(0);
    sandbox.run("get lagging a --trust new-trust").exits(4);
    for trust in ["trust", "new-trust"] {
        assert_eq!(sandbox.run(&format!("get store a --trust {trust}")).exits(0).stdout, "2\n");
        sandbox.run(&format!("get store a --at 1 --proof p --trust {trust}")).exits(0);
        assert_eq!(ask(&sandbox, "verify p a --at 1").exits(0).stdout, "1\n");
    }
    (0..4).for_each(|_| _ = elsewhere(&sandbox, "refresh stolen --secret key").exits(0));
    ask(&sandbox, "get stolen a").exits(3);
    elsewhere(&sandbox, "get stolen a --trust new-trust").exits(3);
}

#[test]
fn an_author_can_pin_its_dictionary() {
    let sandbox = dictionary();
    sandbox.run("init other --secret key").exits(0);
    sandbox.run("refresh other --secret key --trust trust").exits(3).says("another dictionary");
    sandbox.run("rotate other --secret key --new-secret next --trust trust").exits(3);
    sandbox.run("refresh store --secret key --trust trust").exits(0);
}

#[test]
fn hints_may_lag_or_be_missing() {
    let sandbox = dictionary();
    sandbox.shell("cp store/latest first").exits(0);
    (1..=6).for_each(|i| _ = publish(&sandbox, &format!("a,{i}\n"), "").exits(0));
    let (latest, checkpoint) = (sandbox.read("store/latest"), sandbox.read("store/checkpoint"));
    for change in ["cp first store/latest", "echo junk > store/latest", "rm store/latest store/checkpoint"] {
        sandbox.shell(change).exits(0);
        assert_eq!(ask(&sandbox, "get store a").exits(0).stdout, "6\n");
    }
    publish(&sandbox, "a,6\n", "").exits(0);
    assert_eq!((sandbox.read("store/latest"), sandbox.read("store/checkpoint")), (latest, checkpoint));
}
