use crate::common::{Ran, Sandbox};
use crate::{ask, dictionary, files, many_rows, publish};

#[test]
fn bad_input_leaves_the_store_as_it_was() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\n", "").exits(0);
    let before = files(&sandbox.path("store"));
    publish(&sandbox, "a,1\nb,2,3\n", "").exits(2).says("line 3");
    publish(&sandbox, "a,1\nb,\"2\n", "").exits(2).says("line 3");
    publish(&sandbox, "a,1\nb,2\na,3\n", "")
        .exits(2)
        .says("rows.csv line 2")
        .says("rows.csv line 4")
        .says("--duplicates");
    // This repeat is met only after whole segments have been written.
    publish(&sandbox, &(many_rows(30_000, &"v".repeat(400)) + "z,1\nz,2\n"), "").exits(2).says("--duplicates");
    publish(&sandbox, "", "").exits(2).says("--allow-empty");
    for name in ["empty.txt", "empty.csv --key k", "empty.jsonl --key k"] {
        sandbox.write(name.split(' ').next().unwrap(), "");
        sandbox.run(&format!("publish store {name} --secret key")).exits(2).says("--allow-empty");
    }
    sandbox.run("publish store missing.csv --key k --secret key").exits(2).says("missing.csv");
    sandbox.run("publish store rows.csv --key nope --secret key").exits(2).says("nope");
    sandbox.run("init other --secret other.key").exits(0);
    sandbox.run("publish store rows.csv --key k --secret other.key").exits(2).says("not the key of this dictionary");
    sandbox.run("publish store rows.csv --key k --secret trust").exits(2).says("secret key");
    sandbox.run("publish nowhere rows.csv --key k --secret key").exits(2).says("init");
    publish(&sandbox, "b,1\n", "--valid-for 0s").exits(2);
    publish(&sandbox, "b,1\n", "--hex").exits(2).says("--format hex");
    sandbox.run("publish store other.key --secret key").exits(2).says("holds a secret");
    ask(&sandbox, "get store a --proof key").exits(2).says("holds no proof");
    assert_eq!(files(&sandbox.path("store")), before);
    assert!(!sandbox.path("nowhere").exists());
    assert_eq!(publish(&sandbox, "", "--allow-empty --json").exits(0).json()[0]["removed"], 1);
}

#[test]
fn a_refused_init_makes_nothing() {
    let sandbox = dictionary();
    sandbox.run("init store --secret new.key").exits(2).says("already here");
    sandbox.run("init new --secret new.key --name a+b").exits(2);
    sandbox.run("init new --secret new.key --scheme nope").exits(2).says("nope");
    sandbox.run("init new --secret new/key").exits(2).says("inside the store");
    sandbox.shell("mkdir in; cd in; veriset init ../in --secret key").exits(2).says("inside the store");
    assert!(!sandbox.path("new.key").exists() && !sandbox.path("new").exists());
    let line = sandbox.run("init new --secret key --name example.org/x").exits(0).stdout;
    assert!(line.starts_with("example.org/x/") && line.lines().count() == 1);
}

#[test]
fn repeated_keys_follow_the_policy() {
    let sandbox = dictionary();
    for (policy, expected) in
        [("first", "a\tx y\nb\t1\n"), ("last", "a\tx\nb\t1\n"), ("all", "a\t[\"x\",\"x y\"]\nb\t[\"1\"]\n")]
    {
        publish(&sandbox, "a,x y\nb,1\na,x\n", &format!("--duplicates {policy}")).exits(0);
        assert_eq!(ask(&sandbox, "list store").stdout, expected);
    }
    sandbox.run("publish store rows.csv --key k --duplicates all --secret key --reshape").exits(0);
    assert_eq!(ask(&sandbox, "get store b").stdout, "[{\"k\":\"b\",\"v\":\"1\"}]\n");
    publish(&sandbox, "a,same\na,same\n", "--reshape").exits(0);
}

#[test]
fn lines_tables_and_composite_keys() {
    let sandbox = dictionary();
    sandbox.run_with_input("publish store --secret key", b"one\r\ntwo").exits(0);
    assert_eq!(ask(&sandbox, "list store").stdout, "one\t\ntwo\t\n");
    sandbox.write("a.tsv", "name\tarch\tsize\nvim\tarm\t3\n");
    sandbox.write("b.jsonl", "{\"arch\": \"x86\", \"name\": \"vim\", \"size\": 4}\n");
    sandbox.run("publish store a.tsv b.jsonl --key name --key arch --value size --secret key --reshape").exits(0);
    assert_eq!(
        Ran::of(&mut sandbox.command(&["get", "store", "vim\tx86", "--trust", "trust"]), b"").exits(0).stdout,
        "4\n"
    );
    assert_eq!(ask(&sandbox, "list store").stdout, "vim\\tarm\t3\nvim\\tx86\t4\n");
}

#[test]
fn a_merge_reads_as_the_dictionary_was_read() {
    let sandbox = dictionary();
    publish(&sandbox, "a,1\nb,2\nc,3\n", "").exits(0);
    sandbox.write("more.csv", "v,k\n4,d\n5,e\n");
    sandbox.write("gone", "a\ne\nnever\n");
    sandbox.run("publish store more.csv --merge --key v --value k --secret key").exits(2).says("key-columns");
    sandbox.run("publish store more.csv --merge --delete gone --secret key").exits(0);
    assert_eq!(ask(&sandbox, "list store").stdout, "b\t2\nc\t3\nd\t4\n");
    sandbox.run_with_input("publish store --delete - --secret key", b"c\n").exits(0);
    assert_eq!(ask(&sandbox, "list store").stdout, "b\t2\nd\t4\n");
}

#[test]
fn a_near_miss_is_absent_with_a_hint() {
    let sandbox = dictionary();
    publish(&sandbox, &format!("caf\u{e9},1\nOpen SSL,2\nKEy7x,3\n{}", many_rows(500, "v")), "").exits(0);
    for (asked, meant) in
        [("cafe\u{301}", "caf\u{e9}"), ("openssl", "Open SSL"), ("key7x", "KEy7x"), ("KEY77", "key77")]
    {
        ask(&sandbox, &format!("get store {asked}")).exits(1).says(&format!("hint: \"{meant}\""));
    }
    assert!(!ask(&sandbox, "get store key777").exits(1).stderr.contains("hint"));

    publish(&sandbox, "cafe\u{301},1\n", "--normalize nfc --max-removed 100%").exits(0);
    for spelling in ["cafe\u{301}", "caf\u{e9}"] {
        ask(&sandbox, &format!("get store {spelling} --proof p")).exits(0);
        ask(&sandbox, "verify p cafe\u{301}").exits(0);
        ask(&sandbox, &format!("history store {spelling}")).exits(0);
    }
}

#[test]
fn keys_and_trust_lines_survive_powershell() {
    let sandbox: Sandbox = dictionary();
    let line = String::from_utf8(sandbox.read("trust")).unwrap();
    for name in ["key", "trust"] {
        let text = format!("\u{feff}{}\r\n", String::from_utf8(sandbox.read(name)).unwrap().trim());
        sandbox.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    }
    publish(&sandbox, "a,1\n", "").exits(0);
    ask(&sandbox, "get store a").exits(0);
    sandbox.run(&format!("get store a --trust {line}")).exits(0);
    Ran::of(sandbox.command(&["get", "store", "a"]).env("VERISET_TRUST", &line), b"").exits(0);
    sandbox.run("get store a").exits(2);
    assert!(!sandbox.run("get store a --trust key").exits(2).stderr.contains("SECRET"));
}
