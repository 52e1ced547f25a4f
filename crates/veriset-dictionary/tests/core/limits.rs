//! The limits that docs/formats/dictionary.md states, each from both sides.

use std::time::Duration;

use veriset_dictionary::codec::put_number;
use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::scheme::Query;
use veriset_dictionary::signed::{MAX_SIGNED_HEAD, SignedHead};
use veriset_dictionary::{Fields, Head, SecretKey};

use crate::heads::{Line, at, key};
use crate::refused;

#[test]
fn each_field_of_a_head_reaches_its_limit_and_no_further() {
    type Set = fn(&mut Fields, u64);
    let limits: [(Set, u64); 6] = [
        (|fields, most| fields.name = "n".repeat(most as usize), 255),
        (|fields, most| fields.scheme.name = "s".repeat(most as usize), 255),
        (|fields, most| fields.version = most, (1 << 62) - 1),
        (|fields, most| fields.contents.entries = most, (1 << 62) - 1),
        (|fields, most| fields.time = most, 253_370_764_799_999),
        (|fields, most| (fields.time, fields.validity) = (1, most), 253_370_764_799_998),
    ];
    let line = Line::new();
    for (row, (set, most)) in limits.into_iter().enumerate() {
        let accepted = [most, most + 1].map(|value| {
            let mut fields = line.next();
            set(&mut fields, value);
            Head::new(&fields).is_ok()
        });
        assert_eq!(accepted, [true, false], "row {row}");
    }
}

#[test]
fn a_head_may_take_65_536_bytes_and_a_reader_has_room_for_1024_of_them() {
    let mut fields = Fields { key: key(1).public(), retired_key: Some(key(0).public()), ..Line::new().next() };
    fields.root = vec![0; 60_000];
    let room = 65_536 - Head::new(&fields).unwrap().as_bytes().len();
    fields.root.extend(vec![0; room]);
    let signed = SignedHead::sign(Head::new(&fields).unwrap(), None, &key(1), Some(&key(0))).unwrap();
    assert_eq!(SignedHead::decode(&signed.encode()).unwrap().head().as_bytes().len(), 65_536);
    let longest = 2 + 1024 * signed.encode()[1..].len();
    assert!((longest..65 << 20).contains(&MAX_SIGNED_HEAD));
    fields.root.push(0);
    assert!(Head::new(&fields).is_err());
}

#[test]
fn a_signed_head_has_at_most_1024_links_and_no_author_needs_more() {
    let link = Line::new().rotate(1).heads[1].encode().split_off(1);
    let rotations = |count: usize| {
        let mut bytes = Vec::new();
        put_number(&mut bytes, count as u64);
        SignedHead::decode(&[bytes, link.repeat(count)].concat())
    };
    rotations(1024).unwrap();
    refused(rotations(1025), "over its limit");
    // The last link must stay free for the versions after the last rotation.
    let can_rotate = |count| rotations(count).unwrap().check_can_rotate_to(&key(2).public()).is_ok();
    assert_eq!([1022, 1023].map(can_rotate), [true, false]);
}

#[test]
fn a_page_of_changes_ends_once_it_has_2_to_the_20_bytes() {
    // The root takes 66 bytes, the first leaf 39 before its value, and the second leaf 6.
    for (short_by, proof_length, next) in
        [(112, (1 << 20) - 1, None), (111, 1 << 20, Some(b"b")), (105, 1 << 20, Some(b"b"))]
    {
        let (length, next) = ((1 << 20) - short_by, next.map(|key| key.to_vec()));
        let mut dictionary = Dictionary::paged().unwrap();
        dictionary.publish(&[(b"a", Some(&vec![7; length])), (b"b", Some(b"1"))]).unwrap();
        let proof = dictionary.repository.prove(1, &Query::Changes { base: 0, from: b"" }).unwrap();
        let [old, new] = dictionary.heads() else { panic!() };
        assert_eq!((new.scheme(), proof.len()), ("paged", proof_length));
        let page = new.changes(old, b"", &proof).unwrap();
        assert_eq!((page.items.len(), page.next), (if next.is_some() { 1 } else { 2 }, next));
    }
}

#[test]
fn a_stale_head_is_told_with_its_age() {
    let head = Line::new().verified(0);
    let ages = [(119, "119.0 seconds"), (120, "2 minutes"), (7199, "119 minutes"), (7200, "2 hours")];
    for (seconds, age) in ages.into_iter().chain([(172_799, "47 hours"), (172_800, "2 days")]) {
        let mut freshness = veriset_dictionary::Freshness::default();
        freshness.max_age = Some(Duration::ZERO);
        let stale = freshness.check(&head, at(seconds)).unwrap_err();
        assert_eq!(stale.to_string(), format!("version 0 is {age} old, over the maximum age"));
    }
}

#[test]
fn only_a_higher_format_of_secret_key_is_called_newer() {
    for (format, newer) in [("0", false), ("01", false), ("x", false), ("2", true), ("255", true)] {
        let error = SecretKey::from_text(&format!("VERISET-AUTHOR-SECRET-{format}-{}", "00".repeat(32))).unwrap_err();
        assert_eq!(error.to_string().contains("newer Veriset"), newer, "{format}");
    }
}
