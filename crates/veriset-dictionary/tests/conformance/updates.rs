//! The server checks an update before it takes it, and the updates are all that anyone needs to start again.

use veriset_dictionary::codec::{Reader, put_bytes};
use veriset_dictionary::scheme::{Edit, Mode, Query};
use veriset_dictionary::schemes::{self, Care};
use veriset_dictionary::{Error, Fields};

use crate::support::*;

/// An update's draft and its signatures.
pub fn split(update: &[u8]) -> (&[u8], &[u8]) {
    let mut reader = Reader::new(&update[4..]);
    (reader.bytes(usize::MAX).unwrap(), reader.rest())
}

pub fn join(draft: &[u8], signatures: &[u8]) -> Vec<u8> {
    let mut update = b"VSU\x01".to_vec();
    put_bytes(&mut update, draft);
    [&update, signatures].concat()
}

/// Makes a tuple scheme's head name the `new` draft in place of the `old`.
pub fn rename_draft(fields: &mut Fields, old: &[u8], new: &[u8]) {
    if let Some(at) = fields.root.windows(32).position(|hash| hash == labelled("draft", old)) {
        fields.root[at..at + 32].copy_from_slice(&labelled("draft", new));
    }
}

#[test]
fn a_damaged_update_is_refused_and_leaves_no_trace() {
    for_each_history(|run| {
        let mut repository = run.empty_repository();
        for (version, update) in run.updates.iter().enumerate() {
            // Short updates lose a bit in every byte. In longer ones the places differ from version to version.
            let stride = if update.len() < 100 { 1 } else { update.len() / 5 + version };
            for bad in damaged(update, stride) {
                assert!(repository.accept(run.head(version), &bad).is_err(), "{} at {version}", run.label);
            }
            repository.accept(run.head(version), update).unwrap();
        }
        for version in 0..=run.newest() {
            let proof = repository.prove(version as u64, &Query::Keys(&all_keys())).unwrap();
            assert!(proof == run.prove(version, &all_keys()), "{} at {version}", run.label);
        }
    });
}

#[test]
fn updates_are_taken_in_order_and_once() {
    for_each_history(|run| {
        let mut repository = run.repository_before(2);
        for version in [1, 3] {
            refused(repository.accept(run.head(version), &run.updates[version]), "next version");
        }
        assert!(repository.accept(run.head(2), &run.updates[1]).is_err());
    });
}

#[test]
fn a_head_that_misstates_its_version_is_refused() {
    for_each_history(|run| {
        let mut repository = run.repository_before(1);
        let mut offer = |change: &dyn Fn(&mut Fields)| repository.accept(&run.forge(1, change), &run.updates[1]);
        refused(offer(&|fields| fields.contents.entries += 1), "misstates the contents");
        refused(offer(&|fields| fields.contents.digest = [0; 32]), "misstates the contents");
        refused(offer(&|fields| fields.root.push(0)), "root");
        refused(offer(&|fields| fields.root[0] ^= 4), "");
        offer(&|_| ()).unwrap();
    });
}

#[test]
fn a_version_has_one_list_of_edits() {
    for label in ["redblack-pathcopy", "tuple-ss"] {
        let mut run = Run::new(label);
        run.edit("a=1 b=2");
        let (draft, signatures) = split(&run.updates[1]);
        assert_eq!(draft, b"\x02\x01a\x01\x011\x01b\x01\x012");
        let cases: [(&[u8], _); 4] = [
            (b"\x02\x01b\x01\x012\x01a\x01\x011", "out of order"),
            (b"\x03\x01a\x01\x011\x01b\x01\x012\x01b\x01\x012", "out of order"),
            (b"\x03\x01a\x01\x011\x01b\x01\x012\x01c\x00", "changes nothing"),
            (b"\x02\x01a\x01\x011\x01b\x01\x012\x00", "left over"),
        ];
        for (other, because) in cases {
            let head = run.forge(1, |fields| rename_draft(fields, draft, other));
            refused(run.repository_before(1).accept(&head, &join(other, signatures)), because);
        }
        let newer = [b"VSU\x02", &run.updates[1][4..]].concat();
        refused(run.repository_before(1).accept(run.head(1), &newer), "its format is 2");
    }
}

#[test]
fn an_author_rebuilt_from_the_drafts_signs_the_same_bytes() {
    for_each_history(|run| {
        if run.design().is_none() {
            return;
        }
        // Each version is made anew by an author that knows only the drafts before it; two that follow are sealed too.
        let rotation = run.dictionary.heads().iter().position(|head| head.fields().retired_key.is_some()).unwrap();
        for version in [1, 2, 7, rotation + 1, run.newest()] {
            let key = signer(run.head(version));
            let mut author = schemes::author(&run.scheme, "test", &key).unwrap();
            for earlier in 0..version {
                author.replay(run.head(earlier), &join(split(&run.updates[earlier]).0, &[])).unwrap();
            }
            assert!(author.seal(run.head(version - 1), &key).unwrap() == run.updates[version - 1], "{}", run.label);

            let edits: Vec<Edit<'_>> =
                run.models[version].iter().map(|(key, value)| (&key[..], Some(&value[..]))).collect();
            let root = author.apply(version as u64, &mut &edits[..], Mode::Replace, &mut |_, _, _| ()).unwrap();
            assert_eq!(root, run.head(version).fields().root, "{} at {version}", run.label);
            assert_eq!(author.draft().len() + author.signatures_length(), run.updates[version].len());
            assert!(author.seal(run.head(version), &key).unwrap() == run.updates[version], "{}", run.label);
        }
    });
}

#[test]
fn an_author_refuses_a_draft_that_is_not_its_own() {
    for_each_history(|run| {
        let Ok(mut author) = schemes::author(&run.scheme, "test", &secret(0)) else { return };
        for version in 0..4 {
            let draft = join(split(&run.updates[version]).0, &[]);
            for bad in damaged(&draft, 97).filter(|bad| bad.len() <= draft.len()) {
                assert!(matches!(author.replay(run.head(version), &bad), Err(Error::Invalid(_))), "{}", run.label);
            }
            author.replay(run.head(version), &draft).unwrap();
        }
    });
}

#[test]
fn a_repository_that_cuts_corners_proves_the_same_and_reports_the_changes() {
    for_each_history(|run| {
        let Ok(mut repository) = schemes::repository(&run.scheme, "test") else { return };
        let mut model = Model::new();
        for (version, update) in run.updates.iter().enumerate() {
            let care = [Care::Unchecked, Care::Checked, Care::Unchecked, Care::Full][version % 4];
            let mut observer = |key: &[u8], old: Option<&[u8]>, new: Option<&[u8]>| {
                let held = match new {
                    Some(new) => model.insert(key.to_vec(), new.to_vec()),
                    None => model.remove(key),
                };
                assert_eq!(held.as_deref(), old);
            };
            repository.take(run.head(version), update, care, &mut observer).unwrap();
            assert_eq!(model, run.models[version]);
        }
        for version in 0..=run.newest() {
            run.check(&*repository, version, &[b"a", b"g", b"h"]);
        }
    });
}

#[test]
fn a_draft_takes_keys_and_values_up_to_their_limits() {
    let (scheme, long) = (schemes::parse("tuple").unwrap(), vec![1; (1 << 24) + 1]);
    let drafts = |key: usize, value: usize| {
        let mut edits: &[Edit<'_>] = &[(&long[..key], Some(&long[..value]))];
        let mut author = schemes::author(&scheme, "test", &secret(0)).unwrap();
        author.apply(0, &mut edits, Mode::Merge, &mut |_, _, _| ())
    };
    drafts(4096, 1 << 24).unwrap();
    for outcome in [drafts(4097, 1), drafts(1, (1 << 24) + 1)] {
        assert!(matches!(outcome, Err(Error::Input(_))), "{outcome:?}");
    }
}
