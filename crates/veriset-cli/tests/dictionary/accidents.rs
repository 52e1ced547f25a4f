//! Publishing the wrong thing, or to the wrong place, and taking it back.

use crate::common::Sandbox;
use crate::{ask, dictionary, files, many_rows, publish};

fn with_rows(count: usize) -> Sandbox {
    let sandbox = dictionary();
    publish(&sandbox, &many_rows(count, "v"), "").exits(0);
    sandbox
}

#[test]
fn removing_over_half_of_100_entries_must_be_meant() {
    let sandbox = with_rows(200);
    let before = files(&sandbox.path("store"));
    for rows in
        [many_rows(20, "v"), many_rows(99, "v"), "new,delta\n".into(), many_rows(200, "v").replace("key", "KEY")]
    {
        publish(&sandbox, &rows, "").exits(2).says("--max-removed");
    }
    sandbox.write("doomed", many_rows(101, "").replace(',', ""));
    sandbox.run("publish store --delete doomed --secret key").exits(2).says("--max-removed 101");
    publish(&sandbox, &many_rows(199, "v"), "--max-removed 0").exits(2);
    publish(&sandbox, &many_rows(20, "v"), "--max-removed 89.9%").exits(2);
    publish(&sandbox, &many_rows(20, "v"), "--reshape --allow-empty").exits(2);
    publish(&sandbox, &many_rows(20, "v"), "--max-removed 101%").exits(2);
    assert_eq!(files(&sandbox.path("store")), before);

    publish(&sandbox, &many_rows(100, "v"), "").exits(0);
    publish(&sandbox, &many_rows(10, "v"), "--max-removed 90%").exits(0);
    publish(&sandbox, "only,one\n", "").exits(0);
    publish(&with_rows(100), "", "--allow-empty").exits(0);
}

#[test]
fn another_kind_of_input_or_other_columns_must_be_meant() {
    for count in [3, 200] {
        let sandbox = with_rows(count);
        sandbox.write("page", "<html>\n<h1>502 Bad Gateway</h1>\n</html>\n");
        for other in ["page", "rows.csv --key k --key v --value v", "rows.csv --key v --value k"] {
            sandbox.run(&format!("publish store {other} --secret key")).exits(2).says("--reshape");
        }
        sandbox.run("publish store page --secret key --reshape --dry-run").exits(if count == 3 { 0 } else { 2 });
        sandbox.run("publish store rows.csv --key k --key v --value v --secret key --reshape").exits(0);
        // The same table in another dress is no other shape.
        sandbox
            .write("rows.jsonl", many_rows(count, "v\"}").replace("key", "{\"k\":\"key").replace(",v", "\",\"v\":\"v"));
        sandbox.run("publish store rows.jsonl --key k --key v --value v --secret key").exits(0);
    }
}

#[test]
fn another_value_column_or_a_forgotten_one_must_be_meant() {
    let sandbox = with_rows(3);
    for value in ["", "--value k"] {
        sandbox.run(&format!("publish store rows.csv --key k {value} --secret key")).exits(2).says("--reshape");
    }
    sandbox.run("publish store rows.csv --key k --secret key --reshape").exits(0);
}

#[test]
fn a_normalization_may_be_added_but_is_dropped_only_on_purpose() {
    let sandbox = with_rows(3);
    publish(&sandbox, "a,1\n", "--normalize nfc").exits(0);
    publish(&sandbox, "a,1\n", "").exits(2).says("--reshape");
    publish(&sandbox, "a,1\n", "--reshape").exits(0);
}

#[test]
fn swapped_folders_or_links_are_noticed() {
    for swap in ["mv store tmp && mv test store && mv tmp test", "rm -r store && ln -s test store"] {
        let sandbox = with_rows(3);
        sandbox.write("test.trust", sandbox.run("init test --secret key").exits(0).stdout);
        sandbox.shell(swap).exits(0);
        let before = files(&sandbox.path("store"));
        publish(&sandbox, "a,1\n", "").exits(2).says("--trust");
        for command in ["refresh ./store/", "revert store 0", "rotate store --new-secret next"] {
            sandbox.run(&format!("{command} --secret key")).exits(2).says("now holds");
        }
        assert_eq!(files(&sandbox.path("store")), before);
        publish(&sandbox, "a,1\n", "--trust test.trust").exits(0);
        publish(&sandbox, "a,2\n", "").exits(0);
    }
}

#[test]
fn a_dry_run_prints_the_changes_and_writes_nothing() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\nb,2\n", "--valid-for never").exits(0);
    sandbox.shell("rm -r state store/latest").exits(0);
    let before = files(&sandbox.path("store"));
    let expected =
        "-\ta\t1\n-\tb\t2\n+\tb\t3\n+\tc\t4\ndry run: version 2: 2 entries (1 added, 1 changed, 1 removed)\n";
    assert_eq!(publish(&sandbox, "b,3\nc,4\n", "--dry-run").exits(0).stdout, expected);
    let dry = publish(&sandbox, "b,3\nc,4\n", "--dry-run --json").exits(0).json().remove(0);
    publish(&sandbox, "", "--dry-run").exits(2);
    sandbox.run("revert store 1 --secret key --dry-run").exits(0);
    sandbox.run("revert store 0 --secret key").exits(2).says("--allow-empty");
    sandbox.shell("rm -r state").exits(0);
    sandbox.run("revert store 1 --secret key --dry-run").exits(0);
    assert!(files(&sandbox.path("store")) == before && !sandbox.path("state").exists());

    let real = publish(&sandbox, "b,3\nc,4\n", "--json").exits(0).json().remove(0);
    assert!(["version", "entries", "added", "changed", "removed", "new"].iter().all(|name| dry[name] == real[name]));
    assert_eq!(*dry["changes"].as_array().unwrap(), ask(&sandbox, "changes store 1 2 --json").json());
}

#[test]
fn a_revert_brings_back_contents_and_metadata_as_a_new_version() {
    for scheme in ["paged", "redblack-cacheall", "tuple-ss"] {
        let sandbox = Sandbox::new();
        sandbox.write("trust", sandbox.run(&format!("init store --secret key --scheme {scheme}")).exits(0).stdout);
        publish(&sandbox, "caf\u{e9},1\nb,2\n", "--normalize nfc").exits(0);
        publish(&sandbox, "b,3\nc,4\n", "--merge").exits(0);
        sandbox.run_with_input("publish store --secret key --reshape", many_rows(150, "").as_bytes()).exits(0);
        assert_eq!(sandbox.run("revert store 1 --secret key --json").exits(0).json()[0]["version"], 4);

        let log = ask(&sandbox, "log store --json").exits(0).json();
        assert_eq!(log[4]["content_digest"], log[1]["content_digest"]);
        assert_eq!(ask(&sandbox, "get store cafe\u{301}").exits(0).stdout, "1\n");
        publish(&sandbox, "d,5\n", "--merge").exits(0);
        ask(&sandbox, "audit store").exits(0);
        sandbox.run("revert store 6 --secret key").exits(2);
        assert_eq!(sandbox.run("revert store 5 --secret key --json").exits(0).json()[0]["new"], false);
    }
}

#[test]
fn a_value_cannot_pass_for_more_rows() {
    let sandbox = dictionary();
    publish(&sandbox, "alice,\"user\nroot\tadmin\"\nbob,\x1b[2J\\\u{9b}\n", "").exits(0);
    let rows = "alice\tuser\\nroot\\tadmin\nbob\t\\x1b[2J\\\\\\xc2\\x9b\n";
    assert_eq!(ask(&sandbox, "list store").exits(0).stdout, rows);
    assert_eq!(ask(&sandbox, "get store alice bob").exits(0).stdout, rows);
    assert_eq!(ask(&sandbox, "changes store 0 1").exits(0).stdout.replace("+\t", ""), rows);
    assert_eq!(ask(&sandbox, "history store alice").exits(0).stdout.lines().count(), 1);
    assert_eq!(ask(&sandbox, "get store alice").exits(0).stdout, "user\nroot\tadmin\n");
}

#[test]
fn a_removal_that_misses_its_key_is_not_silent() {
    let sandbox = dictionary();
    publish(&sandbox, "CORP\\alice,admin\nbob,user\n", "").exits(0);
    let delete = |keys: &str| sandbox.shell(&format!("{keys} | veriset publish store --delete - --secret key"));
    delete("veriset list store --trust trust | cut -f1").exits(2).says("escaped form");
    delete("echo Bob").exits(0).says("\"Bob\" was not there to remove, but \"bob\" is");
    delete(r"echo 'CORP\alice'").exits(0);
    assert_eq!(ask(&sandbox, "list store").exits(0).stdout, "bob\tuser\n");
}

#[test]
fn a_proof_replaces_only_a_proof() {
    let sandbox = with_rows(3);
    let before = files(&sandbox.path(""));
    for file in ["trust", "rows.csv", "store/heads/1"] {
        ask(&sandbox, &format!("get store key1 --no-state --proof {file}")).exits(2);
    }
    assert_eq!(files(&sandbox.path("")), before);
    (0..2).for_each(|_| _ = ask(&sandbox, "get store key1 --proof p").exits(0));
}
