//! The nine tuple schemes, and what only the signed ones have.

use std::collections::BTreeMap;

use veriset_dictionary::Error;
use veriset_dictionary::codec::{Reader, put_bytes, put_number};
use veriset_dictionary::scheme::Mode;
use veriset_dictionary::schemes::{ALL_ENTRIES, Design};

use crate::support::*;
use crate::updates::{join, split};

const SPECULATING: [&str; 5] =
    ["tuple-spec", "tuple-spec-ss", "tuple-spec-lw", "acc-chain:bits=2048", "acc-spec-ss:bits=2048"];

fn epochs(run: &Run, version: usize) -> Vec<u64> {
    let mut root = Reader::new(&run.head(version).fields().root);
    (0..run.design().unwrap().generations()).map(|_| root.number().unwrap()).collect()
}

/// So many entries, with keys and values of 28 bytes.
fn entries(range: std::ops::Range<u32>) -> BTreeMap<Vec<u8>, Option<Vec<u8>>> {
    range
        .map(|at| blake3::hash(&at.to_le_bytes()).as_bytes()[..28].to_vec())
        .map(|key| (key.clone(), Some(key)))
        .collect()
}

/// Edits an unrelated key until the generations are merged, and returns that version.
fn merge(run: &mut Run) -> usize {
    let before = epochs(run, run.newest())[1];
    (0..)
        .map(|round| (run.edit(&format!("z={round}-{before}")), epochs(run, run.newest())[1]))
        .find(|(_, epoch)| *epoch > before)
        .unwrap()
        .0
}

#[test]
fn an_interval_is_open_at_the_top_and_shows_a_value_only_for_its_first_key() {
    for label in ["tuple", "tuple-ss", "tuple-lw", "acc:bits=2048"] {
        let mut run = Run::new(label);
        run.edit("b=1 d=2");
        let (of_b, inside) = (run.prove(1, &[b"b"]), run.prove(1, &[b"c"]));
        refused(run.verify(1, &[b"d"], &inside), "does not end after");
        refused(run.verify(1, &[b"b"], &inside), "does not begin before");
        refused(run.verify(1, &[b"a"], &inside), "does not begin before");
        refused(run.verify(1, &[b"b"], &run.prove(1, &[b"a"])), "does not end after");
        refused(run.verify(1, &[b"c"], &of_b), "");
    }
}

#[test]
fn the_older_generation_proves_nothing_alone() {
    for label in SPECULATING {
        let mut run = Run::new(label);
        let old = run.edit("a=old b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1");
        let stale = run.prove(old, &[b"a"]);
        let new = run.edit("a=new");
        assert_eq!(epochs(&run, new), [2, 1], "the older generation still holds the old value");
        refused(run.verify(new, &[b"a"], &stale), "");

        // The older generation's tuple, with the younger one's left out.
        let older = stale.windows(5).position(|start| start == b"\x0c\x03old").unwrap();
        refused(run.verify(new, &[b"a"], &stale[older..]), "");
        refused(run.verify(old, &[b"a"], &stale[older..]), "");
        refused(run.verify(old, &[b"a"], &stale[..older]), "too soon");

        // After a merge the younger generation is empty again. It must not go with the older one of before.
        let merged = merge(&mut run);
        let fresh = run.prove(merged, &[b"a"]);
        let younger = fresh.windows(5).position(|start| start == b"\x0c\x03new").unwrap();
        refused(run.verify(merged, &[b"a"], &[&fresh[..younger], &stale[older..]].concat()), "");
        refused(run.verify(new, &[b"a"], &[&fresh[..younger], &stale[older..]].concat()), "");

        let deleted = run.edit("b");
        assert_eq!(epochs(&run, deleted)[1], epochs(&run, merged)[1]);
        for version in [deleted, merge(&mut run)] {
            run.check(&*run.dictionary.repository, version, &[b"b"]);
            refused(run.verify(version, &[b"b"], &run.prove(merged, &[b"b"])), "");
        }
    }
}

#[test]
fn a_tuple_that_comes_back_does_not_cover_the_time_between() {
    for label in ["tuple-ss", "tuple-lw", "tuple-spec-ss", "tuple-spec-lw", "acc-spec-ss:bits=2048"] {
        for between in ["k=y", "k"] {
            let mut run = Run::new(label);
            // With so many other keys, no merge comes in between.
            let first = format!("k=x {}", (0..30).map(|key| format!("{key}=v ")).collect::<String>());
            for edits in [&first, "z=1", between, "k=x", "z=2"] {
                run.edit(edits);
            }
            // A link hashed once too often gives another anchor, and so a signature that does not verify.
            let because = if label.ends_with("lw") { "" } else { "version" };
            for made in [1, 2, 4, 5] {
                refused(run.verify(3, &[b"k"], &run.prove(made, &[b"k"])), because);
            }
        }
    }
}

#[test]
fn a_link_of_a_hash_chain_answers_for_one_version() {
    let mut run = Run::new("tuple-lw");
    run.edit("a=1 z=0");
    let mut as_first_served = vec![Vec::new(), run.prove(1, &[b"a"])];
    for round in 1..140 {
        let version = run.edit(&format!("z={round}"));
        as_first_served.push(run.prove(version, &[b"a"]));
    }
    for (version, proof) in as_first_served.iter().enumerate().take(140).skip(1) {
        run.check(&*run.dictionary.repository, version, &[b"a"]);
        assert!(run.verify(version, &[b"a"], proof).is_ok());
        refused(run.verify(version + 1, &[b"a"], proof), "");
    }
    // The tuples of "a" and before it are signed again only when their chains run out.
    let signed = |version: usize| (split(&run.updates[version]).1.len() - 3 * 32) / 64;
    assert_eq!((2..=140).filter(|&version| signed(version) > 1).collect::<Vec<_>>(), [66, 131]);

    // However far the head claims to be, no more than a chain's length is hashed.
    let far = run.forge(1, |fields| {
        let mut epoch = Vec::new();
        put_number(&mut epoch, u64::MAX);
        fields.root.splice(..1, epoch);
    });
    refused(far.lookup(&[b"a"], &as_first_served[1]), "earlier version");
}

#[test]
fn a_signature_names_its_dictionary_and_its_scheme() {
    let runs =
        [("tuple-ss", "one"), ("tuple-ss", "two"), ("tuple", "one"), ("tuple-spec-ss", "one")].map(|(label, name)| {
            let mut run = Run::named(label, name);
            run.edit("k=v");
            run
        });
    let proof = runs[0].prove(1, &[b"k"]);
    refused(runs[1].verify(1, &[b"k"], &proof), "signature");
    // Without its two epochs, it has the form of a plain tuple's proof.
    refused(runs[2].verify(1, &[b"k"], &[&proof[..3], &proof[5..]].concat()), "signature");
    refused(runs[3].verify(1, &[b"k"], &proof), "signature");
}

#[test]
fn a_retired_key_vouches_for_nothing_after_its_rotation() {
    for label in ["tuple-ss", "tuple-spec-lw", "acc-spec-ss:bits=2048"] {
        let [mut honest, mut thief] = [label; 2].map(Run::new);
        for run in [&mut honest, &mut thief] {
            run.edit("k=v");
        }
        honest.rotate(1);
        thief.edit("k=stolen");
        assert_eq!(epochs(&honest, 2), epochs(&thief, 2));
        refused(honest.verify(2, &[b"k"], &thief.prove(2, &[b"k"])), "signature");
    }
}

#[test]
fn epochs_advance_by_one_and_only_with_edits() {
    let mut run = Run::new("tuple-spec-ss");
    run.edit("a=1");
    run.edit("");
    assert_eq!((epochs(&run, 2), split(&run.updates[2]).1.len()), (vec![1, 1], 0));
    for (claimed, because) in [([0, 0], "begins no epoch"), ([0, 1], "do not follow"), ([2, 0], "do not follow")] {
        let head = run.forge(1, |fields| fields.root[..2].copy_from_slice(&claimed));
        refused(run.repository_before(1).accept(&head, &run.updates[1]), because);
    }
    let (draft, _) = split(&run.updates[1]);
    refused(run.repository_before(1).accept(run.head(1), &join(draft, &[])), "too soon");
}

#[test]
fn speculation_signs_about_c_times_the_c_th_root_of_n() {
    for (generations, keys, versions) in [(2, 100, 90), (2, 1600, 120), (3, 1000, 300)] {
        let mut run = Run::new(&format!("tuple-spec:generations={generations}"));
        run.publish(entries(0..keys), Mode::Merge);
        for at in 0..versions {
            let edits = entries(at % keys..at % keys + 1).into_keys().map(|key| (key, Some(vec![at as u8; 2])));
            let edits: Vec<_> = edits.collect();
            let (_, update) = run.dictionary.author_next(&[(&edits[0].0, edits[0].1.as_deref())], Mode::Merge).unwrap();
            run.updates.push(update);
        }
        let signatures: usize = run.updates[2..].iter().map(|update| split(update).1.len() / 64).sum();
        let bound = f64::from(generations) * f64::from(keys).powf(1.0 / f64::from(generations));
        let ratio = signatures as f64 / f64::from(versions) / bound;
        assert!((0.4..1.0).contains(&ratio), "{ratio} with {generations} generations and {keys} keys");
    }
}

#[test]
fn superseding_keeps_as_much_for_an_update_whatever_the_size() {
    let growth = |label, keys| {
        let mut run = Run::new(label);
        run.publish(entries(0..keys), Mode::Merge);
        let before = run.dictionary.repository.memory();
        for at in keys..keys + 10 {
            run.publish(entries(at..at + 1), Mode::Merge);
        }
        (run.dictionary.repository.memory() - before) as f64
    };
    assert!(growth("tuple-ss", 200) < 1.2 * growth("tuple-ss", 20));
    assert!(growth("tuple", 200) > 4.0 * growth("tuple", 20));
}

#[test]
fn a_superseding_proof_takes_at_most_200_bytes() {
    let mut run = Run::new("tuple-ss");
    run.publish(entries(0..50), Mode::Merge);
    assert!(entries(0..100).keys().all(|key| run.prove(1, &[key]).len() <= 200));
}

/// The two lines that an author makes when it is shown a rolled-back store: they differ in version 2 alone.
fn signed_twice(label: &str) -> [Run; 2] {
    ["k=discarded", "k=kept"].map(|edit| {
        let mut run = Run::new(label);
        run.edit("a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 k=first");
        run.edit(edit);
        run
    })
}

#[test]
fn only_a_superseding_signature_outlives_a_discarded_version() {
    for label in SCHEMES.iter() {
        let [discarded, kept] = signed_twice(label);
        let outcome = kept.verify(2, &[b"k"], &discarded.prove(2, &[b"k"]));
        if kept.design().is_some_and(Design::supersedes) {
            // So a publisher that may have missed a version only rotates.
            assert_eq!(outcome, Ok(vec![Some(b"discarded".to_vec())]), "{label}");
        } else {
            assert!(matches!(outcome, Err(Error::Invalid(_))), "{label}: {outcome:?}");
        }
    }
}

#[test]
fn a_rotation_voids_every_discarded_answer() {
    for label in SCHEMES.iter().filter(|label| label.contains("-ss") || label.contains("-lw")) {
        let [mut discarded, mut kept] = [label; 2].map(|label| Run::new(label));
        for run in [&mut discarded, &mut kept] {
            run.edit("a=1 b=1 c=1 d=1 e=1 f=1 g=1 h=1 k=first");
        }
        kept.rotate(1);
        for round in 0..6 {
            discarded.edit(&format!("k=discarded-{round}"));
            kept.edit(&format!("z={round}"));
        }
        for made in 2..=discarded.newest() {
            let proof = discarded.prove(made, &[b"k"]);
            (0..=kept.newest()).for_each(|version| refused(kept.verify(version, &[b"k"], &proof), ""));
        }
    }
}

#[test]
fn a_list_of_all_the_entries_answers_any_lookup_and_no_other_list_does() {
    let listing = |entries: &[(&Vec<u8>, &Vec<u8>)]| {
        let mut proof = vec![0xff];
        entries.iter().flat_map(|(key, value)| [key, value]).for_each(|bytes| put_bytes(&mut proof, bytes));
        proof
    };
    for_each_history(|run| {
        if !run.design().is_some_and(Design::signs_answers) {
            return;
        }
        for (version, model) in run.models.iter().enumerate() {
            let proof = run.dictionary.repository.prove(version as u64, &ALL_ENTRIES).unwrap();
            let mut entries: Vec<_> = model.iter().collect();
            assert_eq!(proof, listing(&entries));
            assert_eq!(run.verify(version, &all_keys(), &proof), Ok(run.truth(version, &all_keys())));
            if version % 8 == 1 && entries.len() > 1 {
                damaged(&proof, 499).for_each(|bad| refused(run.verify(version, &[b"a"], &bad), ""));
                refused(run.verify(version, &[b"a"], &listing(&entries[1..])), "not the head's");
                entries.swap(0, 1);
                refused(run.verify(version, &[b"a"], &listing(&entries)), "out of order");
            }
        }
        assert!(matches!(run.dictionary.repository.prove(99, &ALL_ENTRIES), Err(Error::Input(_))));
    });
}

#[test]
fn a_discarded_edit_stays_discarded_after_a_merge() {
    // The drafts that write the older generation are the same on both lines. What they merge into it is not.
    let [mut discarded, mut kept] = signed_twice("tuple-spec");
    let merged = merge(&mut kept);
    assert_eq!((merge(&mut discarded), epochs(&discarded, merged)), (merged, epochs(&kept, merged)));
    let (false_proof, true_proof) = (discarded.prove(merged, &[b"k"]), kept.prove(merged, &[b"k"]));
    // The younger generation is empty: one tuple of one byte, and its signature.
    let spliced = [&true_proof[..65], &false_proof[65..]].concat();
    refused(kept.verify(merged, &[b"k"], &spliced), "signature");
    kept.check(&*kept.dictionary.repository, merged, &[b"k"]);
}

#[test]
fn a_server_checks_every_stamp() {
    let [_, run] = signed_twice("tuple-spec");
    assert_eq!(epochs(&run, 2), [2, 1], "one generation is written and one is not");
    for from_the_end in [0, 32] {
        let head = run.forge(2, |fields| *fields.root.iter_mut().nth_back(from_the_end).unwrap() ^= 1);
        refused(run.repository_before(2).accept(&head, &run.updates[2]), "stamps");
    }
}
