//! A member's record of the newest revocation list.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use veriset::handshake::load_member;

use super::*;

#[test]
fn a_record_is_replaced_only_by_a_newer_list_and_only_if_it_can_be_read() {
    let sandbox = Sandbox::new();
    found(&sandbox, "chess", "chess", Suite::LEVEL_112);
    let script =
        "veriset group invite chess alice -o alice; veriset group renew chess -o 2; veriset group renew chess -o 3";
    sandbox.shell(script).exits(0);
    let load = |list| load_member(&[sandbox.path("alice")], &[sandbox.path(list)], 1, Some(&sandbox.path("state")));
    load("2").unwrap();
    let mut files = fs::read_dir(sandbox.path("state/revocation")).unwrap().map(|entry| entry.unwrap().path());
    let record = files.find(|path| !path.ends_with("lock")).unwrap();
    for (list, is_replaced) in [("2", false), ("3", true), ("3", false)] {
        let before = record.metadata().unwrap().ino();
        load(list).unwrap();
        let expected = format!("veriset-seen-list 1\n{list}\n{}\n", blake3::hash(&sandbox.read(list)));
        assert_eq!(fs::read_to_string(&record).unwrap(), expected);
        assert_eq!(record.metadata().unwrap().ino() != before, is_replaced);
    }

    // Not even root can read a link to itself. Taking that for no record would let the older list in.
    fs::remove_file(&record).and_then(|()| symlink(&record, &record)).unwrap();
    assert!(load("2").is_err() && record.is_symlink());
}
