//! A secret is never published, printed or left behind.

use crate::common::{Ran, Sandbox};
use crate::{ask, dictionary, files, publish};

fn key_text(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read("key")).unwrap().trim().to_owned()
}

#[track_caller]
fn keeps_quiet(ran: Ran, key: &str) -> Ran {
    assert!(!format!("{ran:?}").contains(&key[30..60]), "{ran:?}");
    ran
}

#[test]
fn no_entry_may_hold_a_secret() {
    let sandbox = dictionary();
    let (key, before) = (key_text(&sandbox), files(&sandbox.path("store")));
    let credential = format!("veriset-credential 1\ngroup: g\nsecret: {}\n", "A".repeat(60));
    for (options, input) in [
        ("", format!("{key}\n")),
        ("", format!("a\nSIGNING_KEY={key}\n")),
        ("", credential.clone()),
        ("", format!("veriset-accumulator-secret:1:bilinear:{}", "ab".repeat(32))),
        ("--format hex", hex::encode(&key)),
        ("--format csv --key k", format!("k,v\na,{key}\n")),
        ("--format csv --key k --value v", format!("k,v\na,\"{credential}\"\n")),
        ("--dry-run", key.clone()),
    ] {
        let refused = sandbox.run_with_input(&format!("publish store --secret key {options}"), input.as_bytes());
        keeps_quiet(refused.exits(2), &key).says("holds a secret");
    }
    assert_eq!(files(&sandbox.path("store")), before);
    publish(&sandbox, "format,a key starts with VERISET-AUTHOR-SECRET-1-\n", "").exits(0);
}

#[test]
fn a_keys_text_in_place_of_a_name_is_refused_and_not_repeated() {
    let sandbox = dictionary();
    let (key, before) = (key_text(&sandbox), files(&sandbox.path("")));
    for line in [
        "init other --secret KEY",
        "refresh store --secret=KEY",
        "refresh KEY --secret key",
        "rotate store --secret key --new-secret KEY",
        "get store a --trust KEY",
        "log store KEY",
    ] {
        keeps_quiet(sandbox.run(&line.replace("KEY", &key)).exits(2), &key).says("env:NAME");
    }
    keeps_quiet(sandbox.run(&format!("refresh store --secret {}", &key[24..])).exits(2), &key).says("env:NAME");
    keeps_quiet(sandbox.run(&format!("init other --secret {}", &key[24..])).exits(2), &key).says("env:NAME");
    assert_eq!(files(&sandbox.path("")), before);
}

#[test]
fn a_key_can_come_from_the_environment() {
    let sandbox = dictionary();
    sandbox
        .shell("export K=$(cat key); echo a | veriset publish store --secret env:K; veriset init other --secret env:K")
        .exits(0);
    ask(&sandbox, "get store a").exits(0);
    for line in ["refresh store --secret env:UNSET", "init third --secret env:UNSET"] {
        sandbox.run(line).exits(2).says("not set");
    }
    assert!(!sandbox.path("env:UNSET").exists());
}

#[test]
fn a_key_inside_the_store_is_refused_by_every_command() {
    for (moving, secret) in [
        ("mv key store/", "store/key"),
        ("mkdir store/private && mv key store/private/", "store/private/key"),
        ("mv key store/heads/k && ln -s store/heads/k key", "key"),
        ("cp key store/backup", "key"),
        ("mkdir -p store/a/b && echo SIGNING_KEY=$(cat key) > store/a/b/.env", "key"),
    ] {
        let sandbox = dictionary();
        publish(&sandbox, "a,1\n", "").exits(0);
        sandbox.shell(moving).exits(0);
        for command in
            ["publish store rows.csv --merge", "refresh store", "revert store 0", "rotate store --new-secret next"]
        {
            sandbox.run(&format!("{command} --secret {secret}")).exits(2).says("inside the store");
        }
    }
}

#[test]
fn what_a_killed_rotation_left_of_a_key_goes_at_the_next_run() {
    let sandbox = dictionary();
    // Past the limit on a file's size the system ends the process, as `kill -9` would, in the middle of the key.
    sandbox.shell("exec prlimit --fsize=60 veriset rotate store --secret key --new-secret next").exits(-1);
    let holders = || {
        let holds_key = |bytes: &[u8]| bytes.starts_with(b"VERISET-AUTHOR-SECRET-");
        files(&sandbox.path("")).values().filter(|bytes| holds_key(bytes)).count()
    };
    assert_eq!(holders(), 2);
    sandbox.run("refresh store --secret key").exits(0);
    assert_eq!(holders(), 1);
}
