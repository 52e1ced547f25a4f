//! Changes are all or nothing.

use std::process::Stdio;
use std::time::Instant;

use veriset::accumulator::Folder;

use super::*;

#[test]
fn every_point_of_a_commit_settles_to_the_old_set_or_the_new() {
    let sandbox = with_set("rsa-2048", "");
    sandbox.run_with_input("acc remove set -", b"grace").exits(0);
    let old = snapshot(&sandbox);
    sandbox.run_with_input("acc add set -", b"alan").exits(0);
    let new = snapshot(&sandbox);
    let order = ["public", "changes", "state"];
    for (staged, renamed) in [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2)] {
        old.iter().for_each(|(name, bytes)| sandbox.write(&format!("set/{name}"), bytes));
        for (i, name) in order[..staged].iter().enumerate() {
            let length = if renamed == 0 && i + 1 == staged { 10 } else { new[*name].len() };
            sandbox.write(&format!("set/{name}{}", if i < renamed { "" } else { ".next" }), &new[*name][..length]);
        }
        sandbox.run("acc prove set alan -o witness").exits(i32::from(renamed == 0));
        assert_eq!(&snapshot(&sandbox), if renamed == 0 { &old } else { &new });
    }
}

#[test]
fn a_killed_change_happened_wholly_or_not_at_all() {
    let sandbox = with_set("bilinear", "--secret key");
    sandbox.write("one", "alan\n");
    sandbox.run("acc prove set ada -o held").exits(0);
    let started = Instant::now();
    sandbox.run("acc add set one --secret key").exits(0);
    let (whole, mut member) = (started.elapsed(), true);
    for moment in 0..30 {
        let mut command =
            sandbox.command(&["acc", if member { "remove" } else { "add" }, "set", "one", "--secret", "key"]);
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * moment / 25);
        child.kill().unwrap();
        child.wait().unwrap();

        // What verifiers saw straight after the kill is what the keeper goes on from.
        sandbox.write("seen", sandbox.read("set/public"));
        let code = sandbox.run("acc prove set alan -o witness").code;
        assert!(code < 2);
        sandbox.run("acc verify seen alan --witness witness").exits(code);
        sandbox.run("acc update held --changes set/changes -o held").exits(0);
        sandbox.run("acc verify seen ada --witness held").exits(0);
        member = code == 0;
    }
}

#[test]
fn changes_made_at_once_are_all_kept() {
    let sandbox = with_set("rsa-2048", "");
    let script = "for name in ada grace edsger; do echo $name | veriset acc remove set - & done; wait";
    sandbox.shell(script).exits(0);
    sandbox.run("acc prove set ada grace edsger -o witness").exits(1);
}

#[test]
fn a_folder_refuses_changes_to_a_stale_copy() {
    let sandbox = with_set("rsa-2048", "");
    let folder = Folder::open(sandbox.path("set")).unwrap();
    let (mut first, mut second) = (folder.load().unwrap(), folder.load().unwrap());
    let changes = [first.add(&["x"], None, &()).unwrap(), second.add(&["y"], None, &()).unwrap()];
    assert!(folder.save(&first, changes[1].clone()).is_err());
    folder.save(&first, changes[0].clone()).unwrap();
    assert!(folder.save(&second, changes[1].clone()).is_err());
    assert!(folder.load().unwrap().contains("x"));
}
