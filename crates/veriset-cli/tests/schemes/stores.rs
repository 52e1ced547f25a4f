//! Every command is a process of its own, so all of this holds across restarts.

use crate::common::Sandbox;

pub const TRUST: &str = "--trust trust.txt";

/// The 22 schemes. The smaller modulus is for speed.
pub fn schemes() -> Vec<String> {
    let listed = Sandbox::new().run("schemes --json").exits(0).json();
    let names = listed.iter().map(|scheme| scheme["name"].as_str().unwrap());
    names.map(|name| [name, if name.starts_with("acc") { ":bits=2048" } else { "" }].concat()).collect()
}

/// A store whose version 1 has ftp, smtp and ssh.
pub fn store(scheme: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("trust.txt", sandbox.run(&format!("init store --secret old.key --scheme {scheme}")).exits(0).stdout);
    publish(&sandbox, "old.key", "ftp,21\nsmtp,25\nssh,22");
    sandbox
}

pub fn publish(sandbox: &Sandbox, secret: &str, rows: &str) {
    sandbox.write("ports.csv", format!("name,port\n{rows}\n"));
    sandbox.run(&format!("publish store ports.csv --key name --value port --secret {secret}")).exits(0);
}

#[track_caller]
pub fn expect(sandbox: &Sandbox, source: &str, question: &str, value: Option<&str>) {
    let ran = sandbox.run(&format!("get {source} {question} {TRUST} --json")).exits(value.is_none().into());
    assert_eq!(ran.json()[0]["value"].as_str(), value);
}

#[test]
fn the_list_has_22_with_their_options() {
    let (sandbox, schemes) = (Sandbox::new(), schemes());
    assert_eq!((schemes.len(), &*schemes[0]), (22, "paged"));
    assert!(sandbox.run("schemes").exits(0).stdout.contains("[generations=2..8]"));
}

#[test]
fn only_the_name_of_the_scheme_changes() {
    for scheme in schemes() {
        let sandbox = store(&scheme);
        publish(&sandbox, "old.key", "smtp,25\nssh,2222");
        sandbox.run("refresh store --secret old.key --valid-for 7d").exits(0);
        sandbox.run("rotate store --secret old.key --new-secret new.key").exits(0);
        publish(&sandbox, "new.key", "imap,143\nsmtp,25\nssh,2222");

        expect(&sandbox, "store", "ssh", Some("2222"));
        expect(&sandbox, "store", "ftp", None);
        expect(&sandbox, "store", "imap --at 4", None);
        expect(&sandbox, "store", "ssh --at 1 --proof ssh.proof", Some("22"));
        assert_eq!(sandbox.run(&format!("verify ssh.proof ssh --at 1 {TRUST}")).exits(0).stdout, "22\n");
        let mut proof = sandbox.read("ssh.proof");
        *proof.last_mut().unwrap() ^= 1;
        sandbox.write("ssh.proof", proof);
        sandbox.run(&format!("verify ssh.proof ssh --at 1 {TRUST}")).exits(3);
        let log = sandbox.run(&format!("log store {TRUST} --json")).exits(0).json();
        assert_eq!(log.iter().map(|head| head["entries"].as_u64().unwrap()).collect::<Vec<_>>(), [0, 3, 2, 2, 2, 3]);
    }
}

#[test]
fn what_a_scheme_cannot_prove_is_bad_usage_and_names_paged() {
    for scheme in ["treap-cacheall", "tuple-spec", "acc:bits=2048"] {
        let sandbox = store(scheme);
        for query in ["list store", "history store ssh", "changes store 0 1"] {
            sandbox.run(&format!("{query} {TRUST}")).exits(2).says("paged can");
        }
    }
}

#[test]
fn an_unknown_scheme_or_option_makes_nothing() {
    let sandbox = Sandbox::new();
    for (scheme, cause) in
        [("avl", "veriset schemes"), ("tuple:generations=2", "no option"), ("tuple-spec:generations=9", "2 to 8")]
    {
        sandbox.run(&format!("init store --secret a.key --scheme {scheme}")).exits(2).says(cause);
    }
    assert!(!sandbox.path("store").exists());
}

#[test]
fn a_costly_size_is_warned_of() {
    let sandbox = store("acc:bits=2048");
    sandbox.write("many.txt", (0..2000).map(|key| format!("{key}\n")).collect::<String>());
    sandbox.run("publish store many.txt --secret old.key --reshape").exits(0).says("is costly").says("veriset advise");
}
