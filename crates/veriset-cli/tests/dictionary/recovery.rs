//! Damage to a store or a state folder, and forks, with the way out of each.

use crate::common::Sandbox;
use crate::{ask, dictionary, files, many_rows, publish};

fn flip(path: &std::path::Path, at: usize) {
    let mut bytes = std::fs::read(path).unwrap();
    bytes[at] ^= 1;
    std::fs::remove_file(path).unwrap();
    std::fs::write(path, bytes).unwrap();
}

fn only_file(sandbox: &Sandbox, folder: &str, is_it: impl Fn(&str) -> bool) -> std::path::PathBuf {
    let mut found = files(&sandbox.path(folder)).into_keys().filter(|path| is_it(path.to_str().unwrap()));
    found.next().filter(|_| found.next().is_none()).unwrap()
}

#[test]
fn a_claim_without_its_data_is_dropped_and_the_last_version_stays() {
    let sandbox = dictionary();
    publish(&sandbox, "a,old\n", "").exits(0);
    sandbox.shell("cp -r store twin && printf 'k,v\\na,lost\\n' > lost.csv").exits(0);
    sandbox.shell("VERISET_STATE_DIR=other veriset publish twin lost.csv --merge --secret key && head -c 30 twin/heads/000000000002.data > store/heads/000000000002.data").exits(0);
    sandbox.run("refresh store --secret key").exits(0).says("dropped");
    assert_eq!(ask(&sandbox, "get store a").exits(0).stdout, "old\n");
    ask(&sandbox, "audit store").exits(0);
}

#[test]
fn a_damaged_page_is_named_is_not_signed_for_and_can_be_repaired() {
    let (sandbox, rows) = (dictionary(), many_rows(300, &"v".repeat(40)) + "long," + &"x".repeat(600) + "\n");
    publish(&sandbox, &rows, "").exits(0);
    ask(&sandbox, "mirror store backup").exits(0);
    sandbox.run("refresh store --secret key").exits(0);
    let segment = only_file(&sandbox, "store/heads", |path| path.ends_with(".data"));
    let name = segment.file_name().unwrap().to_str().unwrap();
    // The pages end where the claim starts.
    let length = std::fs::read(&segment).unwrap().windows(4).rposition(|bytes| bytes == b"VSC\x02").unwrap();
    for at in (5..length).step_by(length / 12).chain([length - 1]) {
        flip(&segment, at);
        sandbox.run("refresh store --secret key").exits(3).says(name).says("--repair");
        publish(&sandbox, &rows.replace('x', "y"), "").exits(3).says(name).says("--repair");
        ask(&sandbox, "mirror backup store --repair").exits(0);
    }
    assert_eq!(sandbox.run("refresh store --secret key --json").exits(0).json()[0]["version"], 3);
}

#[test]
fn a_newest_version_that_no_copy_has_any_more_is_reverted() {
    for is_deleted in [true, false] {
        let sandbox = dictionary();
        publish(&sandbox, "a,1\nb,1\n", "").exits(0);
        publish(&sandbox, "a,2\nb,1\n", "").exits(0);
        ask(&sandbox, "get store a").exits(0);
        let second = sandbox.path("store/heads/000000000002.data");
        if is_deleted {
            std::fs::remove_file(&second).unwrap()
        } else {
            flip(&second, 10)
        };

        let name = second.file_name().unwrap().to_str().unwrap();
        let code = if is_deleted { 5 } else { 3 };
        sandbox.run("refresh store --secret key").exits(code).says(name).says("veriset revert");
        ask(&sandbox, "audit store").exits(code).says(name);
        sandbox.run("revert store 1 --secret key --dry-run").exits(0).says("would be withdrawn");
        sandbox.run("revert store 1 --secret key").exits(0).says("version 2 was withdrawn");
        publish(&sandbox, "a,3\nb,1\n", "").exits(0);
        assert_eq!(ask(&sandbox, "history store a").exits(0).undated(), "1\tset\t1\n4\tset\t3\n");
        ask(&sandbox, "mirror store copy").exits(0);
    }
}

#[test]
fn a_damaged_state_file_is_called_that() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0);
    for (role, command, option) in
        [("clients", "get store a", ""), ("authors", "refresh store --secret key", "--author")]
    {
        ask(&sandbox, command).exits(0);
        let head = only_file(&sandbox, &format!("state/{role}"), |path| path.ends_with("/head"));
        for at in (0..head.metadata().unwrap().len() as usize).step_by(17) {
            flip(&head, at);
            ask(&sandbox, command).exits(5).says("this state file is damaged").says("veriset forget").says(option);
            flip(&head, at);
        }
        flip(&head, 100);
        assert_eq!(ask(&sandbox, &format!("forget {option} --json")).exits(0).json()[0]["forgotten"], true);
        ask(&sandbox, command).exits(0);
    }
}

#[test]
fn a_runner_without_state_refuses_a_checkout_that_is_behind() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0);
    sandbox.shell("cp -r store public && cp -r store second && cp -r store third").exits(0);
    let run = |line: &str| sandbox.shell(&format!("VERISET_STATE_DIR=$(mktemp -d -p .) veriset {line} --secret key"));
    run("refresh store --after public").exits(0);
    run("refresh store --after public").exits(0);
    ask(&sandbox, "mirror store public --no-state").exits(0);

    let before = files(&sandbox.path("second"));
    for line in
        ["refresh second", "publish second rows.csv --merge", "revert second 0", "rotate second --new-secret next"]
    {
        run(&format!("{line} --after public")).exits(4).says("public copy");
    }
    run("refresh second --after nowhere").exits(5);
    assert_eq!(files(&sandbox.path("second")), before);
    (0..3).for_each(|_| _ = run("refresh third").exits(0));
    run("refresh third --after public").exits(3);
}

#[test]
fn forgetting_ends_a_fork_for_one_dictionary_alone() {
    let sandbox = dictionary();
    sandbox.shell("veriset init other --secret key > other.trust && veriset log other --trust other.trust").exits(0);
    sandbox
        .shell("cp -r store loser && echo lost | VERISET_STATE_DIR=runner veriset publish loser --secret key")
        .exits(0);
    publish(&sandbox, "a,1\n", "").exits(0);
    ask(&sandbox, "get loser lost").exits(0);
    ask(&sandbox, "get store a").exits(3).says("veriset forget");
    ask(&sandbox, "forget").exits(0);
    ask(&sandbox, "get store a").exits(0);
    only_file(&sandbox, "state", |path| path.contains("fork-"));
    assert_eq!(sandbox.run("forget --trust other.trust --json").exits(0).json()[0]["forgotten"], true);
    sandbox.run("refresh loser --secret key").exits(3);
}

#[test]
fn a_huge_file_that_is_no_proof_is_refused_from_its_start() {
    let sandbox = dictionary();
    sandbox.shell("truncate -s 6G huge && truncate -s 1G large").exits(0);
    for (file, code, cause) in
        [("huge", 2, "larger than the limit"), ("large", 3, "not a Veriset proof"), ("- < huge", 3, "not a")]
    {
        sandbox.shell(&format!("ulimit -v 500000; veriset verify {file} a --trust trust")).exits(code).says(cause);
    }
}
