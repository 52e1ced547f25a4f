//! Revocation lists, and a member's memory of them.

use std::fs;
use std::path::PathBuf;

use veriset::handshake::{HandshakeError, MeetError, load_member};

use super::*;

/// A meeting with nobody, which gets as far as exit 5 if the files are accepted.
fn load(sandbox: &Sandbox, options: &str) -> Ran {
    sandbox.run(&format!("meet alice.chess --stdio {options}"))
}

fn kept_list(sandbox: &Sandbox) -> PathBuf {
    let mut files = fs::read_dir(sandbox.path("state/revocation")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| !path.ends_with("lock")).unwrap()
}

#[test]
fn a_list_that_was_given_once_applies_from_then_on() {
    let sandbox = clubs();
    sandbox.run("group revoke chess bob -o list").exits(0);
    load(&sandbox, "--revoked list").exits(5);
    fs::remove_file(sandbox.path("list")).unwrap();
    assert_eq!(groups(&sandbox, "alice.chess alice.choir", "bob.chess bob.choir"), json!(["choir"]));
}

#[test]
fn the_entries_of_an_expired_list_still_apply() {
    let sandbox = clubs();
    sandbox.run("group invite chess dave -o dave.chess").exits(0);
    sandbox.run("group revoke chess bob -o list --valid-for 1ns").exits(0);
    load(&sandbox, "--revoked list").exits(4).says("has expired");
    load(&sandbox, "").exits(5).says("it still applies");
    assert_eq!(groups(&sandbox, "alice.chess", "bob.chess"), json!([]));
    assert_eq!(groups(&sandbox, "alice.chess", "dave.chess"), json!(["chess"]));
}

#[test]
fn an_invitation_carries_the_current_list() {
    let sandbox = clubs();
    let script = "veriset group renew chess -o before; veriset group revoke chess bob $(seq 2000) -o list
        veriset group invite chess dave -o dave.chess";
    sandbox.shell(script).exits(0);
    // A state folder that cannot be written takes nothing away from it.
    sandbox.write("other", "a file");
    assert_eq!(groups(&sandbox, "bob.chess", "dave.chess"), json!([]));
    assert_eq!(groups(&sandbox, "alice.chess", "dave.chess"), json!(["chess"]));
    for _ in 0..2 {
        assert_eq!(groups(&sandbox, "dave.chess --revoked before", "bob.chess"), json!([]));
    }
}

#[test]
fn a_member_refuses_whom_it_likes() {
    let sandbox = clubs();
    let [alice, bob] = ["alice.chess alice.choir", "bob.chess bob.choir"];
    assert_eq!(groups(&sandbox, &format!("{alice} --refuse carol --refuse bob"), bob), json!([]));
    assert_eq!(groups(&sandbox, &format!("{alice} --refuse carol"), bob), json!(["chess", "choir"]));
}

#[test]
fn a_restored_authority_cannot_drop_an_entry_and_can_catch_up() {
    let sandbox = clubs();
    let script = "cp -r chess backup; veriset group revoke chess bob -o list
        veriset group renew backup -o restored; veriset group renew backup -o restored";
    sandbox.shell(script).exits(0);
    load(&sandbox, "--revoked list --revoked restored").exits(3).says("drops 1 of those whom list 2 revokes");
    load(&sandbox, "--revoked list").exits(5);
    load(&sandbox, "--revoked restored").exits(3).says("send it the list that you had before");
    let loaded =
        load_member(&[sandbox.path("alice.chess")], &[sandbox.path("restored")], 1, Some(&sandbox.path("state")));
    assert!(matches!(loaded.unwrap_err().cause(), Some(HandshakeError::DroppedEntries { earlier: 2, later: 3, .. })));

    fs::copy(kept_list(&sandbox), sandbox.path("sent")).unwrap();
    sandbox.shell("veriset group renew backup -o sent; veriset group renew backup -o next").exits(0);
    assert_eq!(groups(&sandbox, "alice.chess --revoked next", "bob.chess"), json!([]));
}

#[test]
fn old_expired_forked_and_forged_lists_are_refused() {
    let sandbox = clubs();
    sandbox.run("group renew chess -o old").exits(0);
    sandbox.shell("cp -r chess backup; veriset group renew backup -o fork --valid-for 1d").exits(0);
    sandbox.run("group revoke chess bob -o new").exits(0);
    sandbox.run("group renew chess -o expired --valid-for 1ns").exits(0);
    sandbox.write("forged", String::from_utf8(sandbox.read("old")).unwrap().replace("number: 2", "number: 9"));

    assert_eq!(groups(&sandbox, "alice.chess --revoked old", "bob.chess"), json!(["chess"]));
    assert_eq!(groups(&sandbox, "alice.chess --revoked new --revoked old", "bob.chess"), json!([]));
    let with = |list: &str| load(&sandbox, &format!("--revoked {list}"));
    with("old").exits(4).says("3 was seen before");
    with("expired").exits(4).says("has expired");
    with("fork").exits(3).says("two different");
    with("forged").exits(3).says("forged: the revocation list of the group \"chess\" has a bad signature");
    with("new").exits(5).says("closed the connection");
}

#[test]
fn any_flipped_bit_in_a_kept_list_is_called_damage() {
    let sandbox = clubs();
    sandbox.run("group revoke chess bob -o list").exits(0);
    load(&sandbox, "--revoked list").exits(5);
    let (path, honest) = (kept_list(&sandbox), sandbox.read("list"));
    let open = || load_member(&[sandbox.path("alice.chess")], &[""; 0], 1, Some(&sandbox.path("state")));
    // The last byte is a line's end, for which other white space will do.
    for position in 0..honest.len() - 1 {
        let mut bytes = honest.clone();
        bytes[position] ^= 1 << (position % 8);
        fs::write(&path, bytes).unwrap();
        let error = open().unwrap_err();
        let is_damage = error.cause() == Some(&MeetError::DamagedState { path: path.clone() });
        assert!(is_damage || error.hint().unwrap().contains("state file is damaged"), "{position}: {error}");
    }
    load(&sandbox, "--revoked list").exits(2).says(".list: this state file is damaged").says("delete it");
    fs::remove_file(&path).unwrap();
    assert_eq!(groups(&sandbox, "alice.chess --revoked list", "bob.chess"), json!([]));

    // Not even root can read a link to itself. Taking that for no list would let Bob in.
    #[cfg(unix)]
    fs::remove_file(&path)
        .and_then(|()| std::os::unix::fs::symlink(&path, &path))
        .map(|()| open())
        .unwrap()
        .unwrap_err();
}
