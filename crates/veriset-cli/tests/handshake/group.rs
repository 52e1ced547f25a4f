//! The authority's commands.

use std::fs;

use super::*;

#[test]
fn a_new_group_is_private_and_never_overwritten() {
    let sandbox = Sandbox::new();
    let made = sandbox.run("group new clubs/chess --suite 112 --json").exits(0).json().remove(0);
    assert_eq!((made["group"].as_str(), made["suite"].as_u64()), (Some("chess"), Some(112)));
    let key = sandbox.read("clubs/chess/key");
    sandbox.run("group new clubs/chess").exits(2).says("already exists");
    sandbox.run("group new clubs/chess/key").exits(2);
    sandbox.run("group new weak --suite 80").exits(2).says("112, 128 and 192");
    sandbox.run(&format!("group new long --name {}", "x".repeat(65))).exits(2).says("64 bytes");
    assert!(!sandbox.path("weak").exists() && !sandbox.path("long").exists());

    assert_eq!(
        sandbox.run("group invite clubs/chess alice -o alice --json").exits(0).json()[0]["group_id"],
        made["group_id"]
    );
    sandbox.run("group invite clubs/chess bob -o alice").exits(2).says("never overwritten");
    for target in ["alice", "clubs/chess/key"] {
        sandbox.run(&format!("group revoke clubs/chess alice -o {target}")).exits(2).says("not a revocation list");
    }
    assert_eq!(sandbox.read("clubs/chess/key"), key);
    assert_eq!(sandbox.run("group invite clubs/chess alice -o -").exits(0).stdout.as_bytes(), sandbox.read("alice"));
    #[cfg(unix)]
    for (path, mode) in
        [("clubs/chess", 0o700), ("clubs/chess/key", 0o600), ("clubs/chess/revoked", 0o600), ("alice", 0o600)]
    {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&sandbox.path(path).metadata().unwrap()) & 0o777, mode);
    }
}

#[test]
fn an_invitation_without_a_pseudonym_draws_one() {
    let sandbox = clubs();
    let drawn = sandbox.run("group invite chess -o one --json").exits(0).json().remove(0)["pseudonym"].take();
    let (drawn, printed) = (drawn.as_str().unwrap(), sandbox.run("group invite chess -o -").exits(0));
    let other = printed.stderr.split(' ').nth(2).unwrap();
    assert!(drawn.len() == 32 && drawn != other && printed.stdout.contains(&format!("\npseudonym: {other}\n")));
    assert_eq!(groups(&sandbox, &format!("alice.chess --peer {drawn}"), "one"), json!(["chess"]));
}

#[test]
fn lists_grow_are_numbered_and_a_failure_changes_nothing() {
    let sandbox = clubs();
    let list = |command: &str| {
        let object = sandbox.run(&format!("group {command} -o list --json")).exits(0).json().remove(0);
        ["number", "count"].map(|field| object[field].as_u64().unwrap())
    };
    assert_eq!(
        [list("revoke chess bob"), list("revoke chess alice bob"), list("renew chess")],
        [[2, 1], [3, 2], [4, 2]]
    );
    let before = sandbox.read("chess/revoked");
    sandbox.run("group revoke chess dave -o missing/list").exits(2);
    sandbox.run("group revoke chess dave -o list --valid-for 0s").exits(2).says("length of time");
    sandbox.run("group invite chess dave -o missing/dave").exits(2);
    sandbox.run("group invite chess bob -o again").exits(2).says("is revoked");
    sandbox.run("group renew choir -o list").exits(2).says("not a revocation list of this group");
    assert_eq!([sandbox.read("chess/revoked"), sandbox.read("list")], [before.clone(), before]);
    sandbox.run("group revoke chess dave -o list").exits(0).says("never invited \"dave\"");
    assert_eq!(sandbox.run("group revoke choir bob -o -").exits(0).stderr, "");
}

#[test]
fn printing_that_fails_invites_and_revokes_nobody() {
    let sandbox = clubs();
    let folder = GroupFolder::open(sandbox.path("chess")).unwrap();
    let before = sandbox.read("chess/revoked");
    for command in ["invite chess dave", "invite chess dave --json", "revoke chess bob", "renew chess --json"] {
        sandbox.shell(&format!("veriset group {command} -o - > /dev/full")).exits(5).says("standard output");
    }
    assert!(!folder.has_invited(&"dave".parse().unwrap()) && sandbox.read("chess/revoked") == before);

    let printed = sandbox.run("group invite chess bob -o - --json").exits(0).json();
    assert_eq!(printed, [serde_json::json!({"credential": String::from_utf8(sandbox.read("bob.chess")).unwrap()})]);
    let printed = sandbox.run("group revoke chess bob -o - --json").exits(0).json();
    assert_eq!(printed[0]["list"].as_str().unwrap().as_bytes(), sandbox.read("chess/revoked"));
}

#[test]
fn a_list_that_was_printed_in_part_stands() {
    let sandbox = clubs();
    sandbox.run("group revoke chess alice -o list").exits(0);
    // More than a pipe holds.
    sandbox
        .shell("veriset group revoke chess bob $(seq 3000) -o - | head -c 200 > part")
        .exits(5)
        .says("the change stands");
    assert!(String::from_utf8(sandbox.read("part")).unwrap().contains("\nnumber: 3\n"));
    let next = sandbox.run("group renew chess -o list --json").exits(0).json().remove(0);
    assert_eq!((next["number"].as_u64(), next["count"].as_u64()), (Some(4), Some(3002)));
}

#[test]
fn the_library_changes_the_folder_only_if_it_writes_the_file() {
    let (sandbox, day) = (clubs(), std::time::Duration::from_secs(86_400));
    let (folder, dave) = (GroupFolder::open(sandbox.path("chess")).unwrap(), ["dave".parse().unwrap()]);
    let before = sandbox.read("chess/revoked");
    for target in ["missing/file", "alice.chess", "choir"].map(|name| sandbox.path(name)) {
        assert!(
            folder.invite_to_file(&dave[0], &target).is_err() && folder.revoke_to_file(&dave, day, &target).is_err()
        );
    }
    assert!(!folder.has_invited(&dave[0]) && sandbox.read("chess/revoked") == before);

    let credential = folder.invite_to_file(&dave[0], sandbox.path("dave")).unwrap();
    assert!(folder.has_invited(&dave[0]) && sandbox.read("dave") == credential.to_text().as_bytes());
    let list = folder.revoke_to_file(&dave, day, sandbox.path("list")).unwrap();
    assert!(list.contains(&dave[0]) && list.number() == 2 && sandbox.read("list") == list.to_text().as_bytes());
}

#[test]
fn revocations_at_the_same_time_are_all_kept() {
    let sandbox = clubs();
    thread::scope(|scope| {
        for i in 0..8 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.run(&format!("group revoke chess member{i} -o list{i}")).exits(0));
        }
    });
    let last = sandbox.run("group renew chess -o list --json").exits(0).json().remove(0);
    assert_eq!((last["number"].as_u64(), last["count"].as_u64()), (Some(10), Some(8)));
}

#[test]
fn a_damaged_folder_is_refused() {
    let sandbox = clubs();
    sandbox.run("group invite nowhere dave -o dave").exits(2).says("not a group's folder");
    sandbox.write("chess/revoked", sandbox.read("choir/revoked"));
    sandbox.run("group invite chess dave -o dave").exits(2).says("another group");
    fs::remove_file(sandbox.path("chess/revoked")).unwrap();
    sandbox.run("group renew chess -o list").exits(2).says("newest list");
    sandbox.write("choir/key", String::from_utf8(sandbox.read("choir/key")).unwrap().replace("choir", "chair"));
    sandbox.run("group invite choir dave -o dave").exits(2).says("choir/key: damaged group key: line 7");
    assert!(!sandbox.path("dave").exists());
}
