//! An old, empty or superseded version never answers as the newest.

use std::time::Duration;

use crate::{ask, dictionary, publish};

#[test]
fn version_0_answers_only_when_it_is_named() {
    let sandbox = dictionary();
    ask(&sandbox, "get store bad --at 0 --proof empty.proof").exits(1);
    sandbox
        .shell("cp -r store rotated && VERISET_STATE_DIR=s veriset rotate rotated --secret key --new-secret k2")
        .exits(0);
    sandbox.shell("cp -r store refreshed && VERISET_STATE_DIR=r veriset refresh refreshed --secret key").exits(0);
    publish(&sandbox, "bad,1\n", "").exits(0);
    sandbox.shell("mkdir -p mirror/heads && cp store/heads/0 mirror/heads/ && cp store/heads/0 mirror/latest").exits(0);
    for mirror in ["mirror", "rotated", "refreshed"] {
        for question in ["get {} bad", "get {} bad --allow-stale", "list {}", "history {} bad", "check {} trust"] {
            let refused = ask(&sandbox, &format!("{} --no-state", question.replace("{}", mirror))).exits(4);
            assert_eq!(refused.says("nothing was published").stdout, "");
        }
        ask(&sandbox, &format!("get {mirror} bad --at 0 --no-state")).exits(1);
    }
    ask(&sandbox, "verify empty.proof bad --no-state").exits(4).says("--at 0");
    ask(&sandbox, "verify empty.proof bad --no-state --at 0").exits(1);
}

#[test]
fn a_dictionary_can_start_empty_on_purpose() {
    let sandbox = dictionary();
    sandbox.run("refresh store --secret key").exits(0);
    publish(&sandbox, "", "").exits(2).says("--allow-empty");
    publish(&sandbox, "", "--allow-empty").exits(0);
    ask(&sandbox, "get store bad").exits(1);
}

#[test]
fn the_prover_does_not_pick_the_version() {
    let sandbox = dictionary();
    publish(&sandbox, "alice,admin\nbob,user\n", "").exits(0);
    publish(&sandbox, "bob,user\n", "").exits(0);
    ask(&sandbox, "get store alice --at 1 --proof p").exits(0);
    assert_eq!(ask(&sandbox, "verify p alice --max-age 1h").exits(4).says("--at 1").stdout, "");
    assert_eq!(ask(&sandbox, "verify p alice --at 1").exits(0).stdout, "admin\n");
}

#[test]
fn a_proof_is_held_against_what_was_seen() {
    let sandbox = dictionary();
    for (version, rows) in ["a,1\n", "a,2\n", "a,3\n"].into_iter().enumerate() {
        publish(&sandbox, rows, "").exits(0);
        ask(&sandbox, &format!("get store a --no-state --proof p{}", version + 1)).exits(0);
        sandbox.shell(&format!("cp -r store copy{}", version + 1)).exits(0);
    }
    // A proof is remembered too, by `verify` and by `get`.
    ask(&sandbox, "verify p2 a").exits(0);
    ask(&sandbox, "verify p1 a").exits(4);
    ask(&sandbox, "get copy1 a").exits(4);
    ask(&sandbox, "get store a").exits(0);
    ask(&sandbox, "verify p2 a").exits(4);
    for allowed in ["verify p2 a --at 2", "verify p2 a --no-state", "verify p3 a"] {
        ask(&sandbox, allowed).exits(0);
    }
}

#[test]
fn a_head_that_undoes_a_rotation_is_a_forgery_at_any_version() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0);
    sandbox.shell("cp -r store stolen && veriset rotate store --secret key --new-secret next").exits(0);
    sandbox.shell("for i in 1 2 3; do veriset refresh store --secret next; done").exits(0);
    ask(&sandbox, "get store a").exits(0);
    for version in 2..=7 {
        let forge = format!(
            "echo k,v > f.csv; echo a,forged{version} >> f.csv; veriset publish stolen f.csv --merge --secret key"
        );
        sandbox.shell(&format!("export VERISET_STATE_DIR=thief; {forge}")).exits(0);
        ask(&sandbox, "get stolen a --no-state --proof p").exits(0);
        for question in ["get stolen a".into(), "verify p a".into(), format!("verify p a --at {version}")] {
            ask(&sandbox, &question).exits(3).says("rotation");
        }
    }
}

#[test]
fn a_new_dictionary_expires_after_30_days_unless_told_otherwise() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0).says("veriset refresh");
    let head = ask(&sandbox, "log store --json").exits(0).json().pop().unwrap();
    let [time, expiry] =
        ["time", "expiry"].map(|name| head[name].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(expiry.duration_since(time).as_hours(), 30 * 24);
    assert_eq!(publish(&sandbox, "a,1\n", "--valid-for never").exits(0).stderr, "");
    assert!(publish(&sandbox, "a,2\n", "--json").exits(0).json()[0]["expiry"].is_null());
    sandbox.run("init other --secret key --valid-for never").exits(0);
    assert!(sandbox.run_with_input("publish other --secret key --json", b"a").exits(0).json()[0]["expiry"].is_null());
}

#[test]
fn an_expired_archive_is_read_only_on_request_and_a_publish_renews_it() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "--valid-for 1h").exits(0);
    assert_eq!(publish(&sandbox, "a,1\n", "--json").exits(0).json()[0]["new"], false);
    publish(&sandbox, "a,1\n", "--valid-for 10ms").exits(0);
    std::thread::sleep(Duration::from_millis(20));
    ask(&sandbox, "get store a").exits(4).says("veriset refresh").says("--allow-stale");
    ask(&sandbox, "get store a --allow-stale --proof p").exits(0);
    ask(&sandbox, "verify p a").exits(4);
    for question in ["verify p a", "list store", "history store a", "changes store 0 1", "log store", "audit store"] {
        ask(&sandbox, &format!("{question} --allow-stale")).exits(0);
    }
    ask(&sandbox, "get store a --allow-stale --max-age 1ms").exits(4);
    assert_eq!(publish(&sandbox, "a,1\n", "--json").exits(0).json()[0]["new"], true);
}

#[test]
fn a_history_has_the_time_of_each_version() {
    let sandbox = dictionary();
    ["a,1\nb,1\n", "a,1\nb,2\n", "b,2\n"].iter().for_each(|rows| _ = publish(&sandbox, rows, "").exits(0));
    let log = ask(&sandbox, "log store --json").exits(0).json();
    let [first, last] = [1, 3].map(|version| log[version]["time"].as_str().unwrap().to_owned());
    assert_eq!(ask(&sandbox, "history store a").exits(0).stdout, format!("1\tset\t1\t{first}\n3\tremoved\t\t{last}\n"));
    assert_eq!(ask(&sandbox, "history store a --json").exits(0).json()[1]["time"], last);
}
