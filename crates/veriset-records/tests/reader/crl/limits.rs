//! The limits on a file of lists, and on what a head's coverage can claim.

use std::io::{Cursor, Read, repeat};

use super::*;

const MAX_DER: usize = 128 << 20;
const BEGIN: &str = "-----BEGIN X509 CRL-----\n";

fn refusal(file: impl Read + Send + 'static) -> Error {
    let mut options = Options::default();
    options.issuer = Some(ca().certificate(&[]));
    Entries::open(Input::stream("f", file), &options, &[], None).err().unwrap()
}

/// How an object of `length` bytes in all starts.
fn start_of(length: usize) -> Vec<u8> {
    [&[0x30, 0x84][..], &(length as u32 - 6).to_be_bytes()].concat()
}

#[test]
fn a_list_past_the_limit_is_refused_by_its_header() {
    for start in [&b"\x30\x84\x08\0\0\0"[..], b"-----BEGIN X509 CRL-----\nMIQIAAAA\n"] {
        assert_says(&refusal(start.chain(repeat(b'\n'))), &["128 MiB"]);
    }
}

#[test]
fn the_lists_of_a_file_share_128_mib() {
    let first = ca().list(2, &[], &number(1));
    for (length, cause) in [(MAX_DER - first.len(), "cut short"), (MAX_DER - first.len() + 1, "128 MiB")] {
        assert_says(&refusal(Cursor::new([first.clone(), start_of(length)].concat())), &[cause]);
        let digits = BASE64_STANDARD.encode(start_of(length));
        for lines in [digits.clone(), format!("{}\n{}", &digits[..4], &digits[4..])] {
            assert_says(&refusal(Cursor::new(pem("X509 CRL", &first) + BEGIN + &lines)), &[cause]);
        }
    }
}

#[test]
fn der_must_be_whole_and_long_enough_to_hold_a_signature() {
    let sized = |length: usize| der(0x30, &[&der(0x30, &[&der(2, &[&vec![1; length - 6]])])]);
    assert_says(&publish(&[&sized(63)]).unwrap_err(), &["cut short"]);
    assert_says(&publish(&[&sized(64)]).unwrap_err(), &["damaged"]);
    assert_says(&publish(&[&sized(100)[..99]]).unwrap_err(), &["cut short"]);
}

#[test]
fn a_serial_may_have_64_bytes_and_a_lists_number_20() {
    let list = |serial: usize, number: usize| {
        let entry = der(0x30, &[&der(2, &[&vec![1; serial]]), &day(1)]);
        publish(&[&ca().raw_list(2, &entry, &extension(20, &der(2, &[&vec![1; number]])))])
    };
    assert_eq!(list(64, 20).unwrap().revoked, [format!("{} unspecified", "01".repeat(64))]);
    assert_says(&list(65, 20).unwrap_err(), &["64 bytes"]);
    assert_says(&list(64, 21).unwrap_err(), &["20 bytes"]);
}

#[test]
fn a_partial_scope_in_a_head_covers_nothing() {
    let certificate = Certificate::all(&ca().certificate(&[])).unwrap().remove(0);
    let users = [0x30, 3, 0x81, 1, 0xff];
    let coverage = publish(&[&ca().list(2, &[], &extension(28, &users))]).unwrap().coverage;
    let at = coverage.windows(5).position(|bytes| bytes == users).unwrap();
    let with = |fields: &[u8]| {
        let scope = der(0x30, &[fields]);
        let bytes = [&coverage[..at - 1], &[scope.len() as u8], &scope, &coverage[at + 5..]].concat();
        Coverage::from_bytes(&bytes).unwrap().of(&certificate)
    };
    with(&users[2..]).unwrap();
    for partial in [&[0x83, 2, 6, 0x40][..], &[0x84, 1, 0xff], &[0x85, 1, 0xff]] {
        assert!(with(partial).unwrap_err().to_string().contains("outside the lists' scope"));
    }
    [&[][..], &[0], &[1]]
        .into_iter()
        .for_each(|bytes| assert_says(&Coverage::from_bytes(bytes).unwrap_err(), &["damaged"]));
}
