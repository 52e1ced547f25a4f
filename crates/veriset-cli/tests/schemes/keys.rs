//! Under the tuple schemes a key signs answers apart from the head. None of them may outlive its history or its key.

use crate::common::{Ran, Sandbox};
use crate::stores::{TRUST, expect, store};

const SUPERSEDING: [&str; 5] = ["tuple-ss", "tuple-lw", "tuple-spec-ss", "tuple-spec-lw", "acc-spec-ss:bits=2048"];

/// Runs a command on another machine, whose state folder is `machine`.
fn run_on(sandbox: &Sandbox, machine: &str, line: &str) -> Ran {
    let mut command = sandbox.command(&line.split_whitespace().collect::<Vec<_>>());
    Ran::of(command.env("VERISET_STATE_DIR", sandbox.path(machine)), b"")
}

fn publish_on(sandbox: &Sandbox, machine: &str, secret: &str, port: &str) -> Ran {
    sandbox.write("ports.csv", format!("name,port\nftp,21\nsmtp,25\nssh,{port}\n"));
    run_on(sandbox, machine, &format!("publish store ports.csv --key name --value port --secret {secret}"))
}

/// A proof of `ssh` at `version`, in the file `name`.
fn prove(sandbox: &Sandbox, version: u64, name: &str) {
    sandbox.run(&format!("get store ssh --at {version} --proof {name} --no-state {TRUST}")).exits(0);
}

/// Writes the file `spliced`: the heads of one proof of `ssh` with the body of another.
fn splice(sandbox: &Sandbox, heads: &str, body: &str) {
    let query = blake3::derive_key("veriset 2026-12 proof query v1", b"\x03ssh");
    let [heads, body] = [heads, body].map(|name| sandbox.read(name));
    let middle = |proof: &[u8]| proof.windows(32).position(|window| window == query).unwrap();
    sandbox.write("spliced", [&heads[..middle(&heads)], &body[middle(&body)..]].concat());
}

/// Version 2 is published, proved in the file `lost`, and then rolled back.
fn rolled_back(scheme: &str) -> Sandbox {
    let sandbox = store(scheme);
    sandbox.shell("cp -r store backup && cp -r state old-state").exits(0);
    publish_on(&sandbox, "state", "old.key", "discarded").exits(0);
    prove(&sandbox, 2, "lost");
    sandbox.shell("rm -r store && mv backup store").exits(0);
    sandbox
}

#[test]
fn an_author_without_its_memory_only_rotates() {
    for scheme in SUPERSEDING {
        let sandbox = rolled_back(scheme);
        // No refusal may leave a memory behind with which the next try passes.
        for _ in 0..2 {
            publish_on(&sandbox, "fresh", "old.key", "kept").exits(2).says("rotate");
            run_on(&sandbox, "fresh", "refresh store --secret old.key").exits(2).says("rotate");
            run_on(&sandbox, "fresh", "revert store 1 --secret old.key").exits(2).says("rotate");
        }
        assert!(!sandbox.path("store/claims/2").exists());

        run_on(&sandbox, "fresh", "rotate store --secret old.key --new-secret new.key").exits(0);
        publish_on(&sandbox, "fresh", "new.key", "kept").exits(0);
        expect(&sandbox, "store", "ssh", Some("kept"));
        for version in 1..=3 {
            prove(&sandbox, version, "true");
            splice(&sandbox, "true", "lost");
            assert_eq!(sandbox.run(&format!("verify spliced ssh --at {version} {TRUST}")).exits(3).stdout, "");
        }
    }
}

#[test]
fn an_author_whose_memory_is_behind_only_rotates() {
    let sandbox = store("tuple-ss");
    sandbox.shell("cp -r state second").exits(0);
    publish_on(&sandbox, "state", "old.key", "2222").exits(0);
    publish_on(&sandbox, "second", "old.key", "22").exits(2).says("rotate");
    publish_on(&sandbox, "state", "old.key", "22").exits(0);
}

#[test]
fn an_author_without_its_memory_rotates_only_to_a_key_that_never_signed() {
    let sandbox = store("tuple-ss");
    sandbox.shell("cp -r store backup").exits(0);
    sandbox.run("rotate store --secret old.key --new-secret new.key").exits(0);
    publish_on(&sandbox, "state", "new.key", "discarded").exits(0);
    sandbox.shell("rm -r store && mv backup store").exits(0);
    run_on(&sandbox, "fresh", "rotate store --secret old.key --new-secret new.key").exits(2);
    run_on(&sandbox, "fresh", "rotate store --secret old.key --new-secret newer.key").exits(0);
}

#[test]
fn under_the_other_schemes_an_author_needs_no_memory() {
    for scheme in ["paged", "treap-cacheall", "tuple", "tuple-spec", "acc-chain:bits=2048"] {
        let sandbox = rolled_back(scheme);
        publish_on(&sandbox, "fresh", "old.key", "kept").exits(0);
        prove(&sandbox, 2, "true");
        splice(&sandbox, "true", "lost");
        sandbox.run(&format!("verify spliced ssh {TRUST}")).exits(3);
    }
}

#[test]
fn a_retired_key_forges_nothing_under_the_new_trust_line() {
    for scheme in ["tuple-ss", "tuple-spec-lw", "acc-spec-ss:bits=2048"] {
        // The version that was rolled back stands for what a thief of the old key signs.
        let sandbox = rolled_back(scheme);
        publish_on(&sandbox, "old-state", "old.key", "kept").exits(0);
        let rotated = run_on(&sandbox, "old-state", "rotate store --secret old.key --new-secret new.key").exits(0);
        sandbox.write("new-trust.txt", rotated.stdout);
        let ask = |line: &str, trust: &str| sandbox.run(&format!("{line} --at 2 --trust {trust}"));

        prove(&sandbox, 2, "true");
        splice(&sandbox, "true", "lost");
        assert_eq!(ask("verify spliced ssh", "new-trust.txt").exits(3).says("retired key").stdout, "");
        assert_eq!(ask("verify true ssh", "trust.txt").exits(0).stdout, "kept\n");

        assert_eq!(ask("get store ssh --proof again", "new-trust.txt").exits(0).stdout, "kept\n");
        ask("get store telnet", "new-trust.txt").exits(1);
        for trust in ["trust.txt", "new-trust.txt"] {
            assert_eq!(ask("verify again ssh", trust).exits(0).stdout, "kept\n");
        }
    }
}
