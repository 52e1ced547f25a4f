//! Secrets and the list of members stay with the keeper.

use veriset::accumulator::{ElementList, Keeper, KeeperError};

use super::*;
use crate::common::Ran;

#[test]
fn a_secret_inside_the_folder_is_refused_by_every_command() {
    let sandbox = with_set("bloom", "--secret key");
    for secret in ["new/key", "./new/below/key", "set/key"] {
        sandbox.run(&format!("acc new new names --scheme bloom --secret {secret}")).exits(2).says("inside");
        assert!(!sandbox.path("new").exists() && !sandbox.path(secret).exists());
    }
    sandbox.shell("mkdir set/below; mv key set/below; ln -s set/below/key link").exits(0);
    let commands = ["add set names", "remove set names", "prove set ada -o witness", "verify set/public ada"];
    for command in commands {
        for secret in ["set/below/key", "link"] {
            sandbox.run(&format!("acc {command} --secret {secret}")).exits(2).says("inside");
        }
    }
    sandbox.shell("mv set/below/key set; veriset acc remove set names --secret - < set/key").exits(2).says("inside");
    sandbox.shell("mv set/key .; veriset acc remove set names --secret key").exits(0);
    // A verifier may keep its copy of the public file beside the key.
    sandbox.shell("cp set/public .; veriset acc verify public ada --secret key").exits(1);
}

#[cfg(unix)]
#[test]
fn only_the_owner_reads_the_members_even_in_an_older_folder() {
    let sandbox = Sandbox::new();
    let modes = |names: &[&str]| -> Vec<u32> {
        let mode = |name: &&str| std::os::unix::fs::MetadataExt::mode(&sandbox.path(name).metadata().unwrap()) & 0o777;
        names.iter().map(mode).collect()
    };
    sandbox.shell("umask 022; echo ada | veriset acc new set - --scheme bilinear --secret key").exits(0);
    assert_eq!(modes(&["key", "set/state", "set/lock", "set/public", "set"]), [0o600, 0o600, 0o600, 0o644, 0o755]);
    for command in ["acc prove set ada -o witness", "acc add set - <<< alan"] {
        sandbox.shell(&format!("umask 022; chmod 644 set/*; veriset {command}")).exits(0);
        assert_eq!(modes(&["set/state", "set/lock", "set/public"]), [0o600, 0o600, 0o644]);
    }
    assert_eq!(modes(&["set/changes"]), [0o644]);
}

#[test]
fn a_secret_comes_from_a_variable_and_its_text_is_never_repeated() {
    let sandbox = with_set("bloom", "--secret key");
    let text = String::from_utf8(sandbox.read("key")).unwrap().trim().to_owned();
    let run = |line: &str| Ran::of(sandbox.command(&line.split(' ').collect::<Vec<_>>()).env("KEY", &text), b"");
    let commands =
        ["new other names --scheme bloom", "prove set ada -o witness", "verify set/public ada", "remove set names"];
    for command in commands {
        let refused = run(&format!("acc {command} --secret {text}")).exits(2).says("env:NAME");
        assert!(!refused.stderr.contains(&text[text.len() - 16..]) && !sandbox.path(&text).exists());
        run(&format!("acc {command} --secret env:UNSET")).exits(2);
        run(&format!("acc {command} --secret env:KEY")).exits(0);
    }
    sandbox.run("acc verify other/public ada --secret key").exits(0);
}

#[test]
fn no_kind_of_secret_becomes_an_element() {
    let sandbox = with_set("bilinear", "--secret key");
    sandbox.shell("veriset init store --secret author; printf 'a,b\\n1,%s\\n' $(cat author) > table.csv").exits(0);
    let (before, text) = (snapshot(&sandbox), String::from_utf8(sandbox.read("author")).unwrap());
    for command in [
        "add set key",
        "remove set author",
        "prove set --elements-from author -o witness",
        &format!("prove set {text} -o witness"),
        "new other table.csv --scheme bloom",
        "new other author --format csv --scheme bloom",
    ] {
        let ran = sandbox.run(&format!("acc {command}")).exits(2).says("secret");
        assert!(ran.stdout.is_empty() && !ran.stderr.contains(&text[24..48]) && !ran.stderr.contains(":bilinear:"));
    }
    assert!(snapshot(&sandbox) == before && !sandbox.path("other").exists());
    assert_eq!(ElementList::of(vec![text.into()]).err().unwrap().cause(), Some(&KeeperError::SecretAsElement));
}

#[test]
fn a_handle_sees_the_folder_as_it_is() {
    let sandbox = with_set("bilinear", "--secret key");
    let [first, second] = [(); 2].map(|()| Keeper::open(sandbox.path("set"), None).unwrap());
    let list = |word: &str| ElementList::of(vec![word.into()]).unwrap();
    first.remove(&list("ada"), &()).unwrap();
    assert!(second.loaded().is_none() && !second.set().unwrap().contains("ada"));
    let refusal = second.remove(&list("ada"), &()).unwrap_err();
    assert_eq!(refusal.cause(), Some(&KeeperError::NotMember { element: b"ada".into() }));

    // A change that could not be stored is not in the handle either.
    sandbox.write("set/changes", "damaged");
    assert!(second.add(&list("alan"), &()).is_err() && !second.set().unwrap().contains("alan"));
    fs::remove_dir_all(sandbox.path("set")).unwrap();
    assert!(matches!(first.set().unwrap_err().cause(), Some(KeeperError::NoAccumulator { .. })));
}

#[test]
fn what_a_killed_command_was_writing_does_not_outlive_the_next() {
    let sandbox = with_set("bilinear", "--secret key");
    let left = [".veriset-partial-key", "set/.veriset-partial-state"];
    sandbox.shell(&format!("cp key {}; cp set/state {}", left[0], left[1])).exits(0);
    sandbox.run("acc prove set ada -o witness --secret key").exits(0);
    assert!(left.iter().all(|name| !sandbox.path(name).exists()));
}
