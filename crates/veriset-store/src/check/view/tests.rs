use std::fs;

use veriset_dictionary::Head;
use veriset_dictionary::codec::Reader;
use veriset_dictionary::signed::SignedHead;

use super::*;
use crate::world::{World, assert_invalid};

const OWN_FILE: &str = "segments/0.signatures";

/// A view from `fork` of a version in `main`. That has segment 0 if `segment` gives its length, and [`OWN_FILE`].
fn view(world: &World, scheme: &str, segment: Option<usize>) -> View {
    let mut record = Record::clone(&world.store("main").record(0).unwrap());
    let mut fields = record.head().fields().clone();
    fields.scheme.name = scheme.into();
    record.signed = SignedHead::sign(Head::new(&fields).unwrap(), None, &world.key, None).unwrap();
    record.segments = Segments::read(&mut Reader::new(&[0, 0, 0, 0, 0, 0, 0, 0, segment.is_some().into()])).unwrap();
    if let Some(length) = segment {
        fs::write(world.path("main").join(segment_name(0)), [&HEADER[..], &vec![0; length - 4]].concat()).unwrap();
    }
    let staging = Staging::new(Arc::new(world.store("main")), world.path("incoming"));
    let view = View::new(Arc::new(world.store("fork")), Some(Arc::new(staging)));
    view.begin(&record, vec![(OWN_FILE.into(), 200_000)]);
    view
}

fn first(length: u32) -> Locator {
    Locator { segment: 0, offset: 0, length }
}

#[test]
fn a_version_may_bring_twice_what_was_read_and_under_paged_no_more_than_its_changes_earn() {
    let cases: [(_, &[usize], _, usize); 4] = [
        ("tuple", &[], 1000, 2000),
        ("paged", &[], 1000, 0),
        ("paged", &[7], 1000, 2000),
        ("paged", &[7, 0], 2 << 20, (2 << 20) + 7),
    ];
    let world = World::new();
    for (scheme, new_values, read, allowed) in cases {
        let finish = |length: usize| {
            let view = view(&world, scheme, Some(length));
            new_values.iter().for_each(|&length| view.note_change(length));
            view.read(first(read)).unwrap();
            assert_eq!(view.bytes(), length as u64);
            view.finish()
        };
        finish(allowed + 65_536).unwrap();
        assert_invalid(finish(allowed + 65_537), "far larger");
    }
}

#[test]
fn no_more_is_fetched_once_256_mib_lie_unread() {
    let world = World::new();
    let read_after = |unread| {
        let view = view(&world, "paged", Some(4));
        view.current().staged_bytes = unread;
        view.read(first(4))
    };
    read_after(256 << 20).unwrap();
    assert_invalid(read_after((256 << 20) + 1), "far larger");
}

#[test]
fn the_versions_own_file_is_fetched_once_and_within_its_limit() {
    let (world, bytes) = (World::new(), Bytes::from(vec![7; 200_000]));
    fs::write(world.path("main").join(OWN_FILE), vec![7; 200_001]).unwrap();
    let view = view(&world, "tuple", None);
    assert!(matches!(view.get(OWN_FILE, usize::MAX), Err(Error::Unavailable(_))));
    fs::write(world.path("main").join(OWN_FILE), &bytes).unwrap();
    assert!(view.get(OWN_FILE, usize::MAX).unwrap().unwrap() == bytes);
    fs::write(world.path("main").join(OWN_FILE), b"changed since").unwrap();
    assert!(view.get(OWN_FILE, usize::MAX).unwrap().unwrap() == bytes);
    // Only the source has this file, and it is not the version's.
    assert_eq!(view.get("latest", usize::MAX), Ok(None));
    view.finish().unwrap();
    assert!(view.take_staged() == [(OWN_FILE.to_owned(), bytes)]);
}

#[test]
fn a_view_names_its_source_and_writes_nothing() {
    let world = World::new();
    let view = view(&world, "paged", None);
    assert_eq!(view.to_string(), world.path("main").display().to_string());
    for outcome in [view.prepare(), view.create("a", b"").map(drop), view.replace("a", b""), view.remove("heads/0")] {
        assert!(matches!(outcome, Err(Error::Input(_))));
    }
}
