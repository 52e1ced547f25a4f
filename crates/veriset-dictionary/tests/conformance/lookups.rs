//! What every scheme must prove, and must not.

use rand::prelude::*;
use veriset_dictionary::scheme::{Mode, Query, Scheme};
use veriset_dictionary::{Error, MAX_KEY, Proof};

use crate::support::*;

#[test]
fn there_are_22_schemes() {
    assert_eq!(Scheme::names().len(), 22);
}

#[test]
fn every_key_at_every_version_agrees_with_a_plain_map() {
    for_each_history(|run| {
        let (keys, mut rng) = (all_keys(), StdRng::seed_from_u64(1));
        let repository = &*run.dictionary.repository;
        for version in 0..=run.newest() {
            keys.iter().for_each(|key| run.check(repository, version, &[key]));
            let some: Vec<_> = keys.iter().copied().filter(|_| rng.random()).collect();
            run.check(repository, version, &some);
            run.check(repository, version, &[]);
        }
    });
}

#[test]
fn more_seeds_agree_too() {
    for (seed, label) in (100..).zip(SCHEMES.iter().filter(|label| !label.starts_with("acc"))) {
        let mut run = Run::new(label);
        run.wander(seed, 40);
        (0..=run.newest()).for_each(|version| run.check(&*run.dictionary.repository, version, &all_keys()));
    }
}

#[test]
fn equal_contents_have_equal_digests_in_every_scheme() {
    let digests = |run: &Run| run.dictionary.heads().iter().map(|head| *head.content_digest()).collect::<Vec<_>>();
    let expected = digests(&history("paged"));
    for label in SCHEMES.iter().filter(|label| !label.starts_with("acc")) {
        assert_eq!(digests(&history(label)), expected, "{label}");
    }
}

#[test]
fn a_proof_file_verifies_under_the_first_trust_line_on_both_sides_of_a_rotation() {
    for_each_history(|run| {
        for version in [1, run.newest()] {
            let keys: [&[u8]; 2] = [b"b", b"c"];
            let file = run.dictionary.proof(&keys, version as u64).unwrap();
            let answers = Proof::new(&file).at(version as u64).verify(run.dictionary.trust(), &keys).unwrap();
            assert!(
                answers.iter().map(|answer| answer.value()).eq(run.truth(version, &keys).iter().map(Option::as_deref))
            );
        }
    });
}

#[test]
fn a_damaged_proof_is_refused() {
    for_each_history(|run| {
        let stride = if run.label.starts_with("acc") { 11 } else { 1 };
        let (version, model) = (5, &run.models[5]);
        let [present, absent] = [true, false].map(|held| {
            all_keys().into_iter().find(|&key| key > &b"b"[..] && model.contains_key(key) == held).unwrap()
        });
        for keys in [&[present][..], &[absent], &[present.min(absent), present.max(absent)]] {
            let proof = run.prove(version, keys);
            // The one key of 4 KiB would otherwise take most of the time.
            for bad in damaged(&proof, if proof.len() > MAX_KEY { 13 } else { stride }) {
                assert!(matches!(run.verify(version, keys, &bad), Err(Error::Invalid(_))), "{}", run.label);
            }
        }
    });
}

#[test]
fn a_proof_for_another_key_or_version_never_gives_a_wrong_answer() {
    for_each_history(|run| {
        let (keys, mut refusals) = (all_keys(), 0);
        let mut offer = |proof: &[u8], version, key: &[u8]| match run.verify(version, &[key], proof) {
            Ok(values) => assert_eq!(values, run.truth(version, &[key]), "{}", run.label),
            Err(_) => refusals += 1,
        };
        let step = if run.label.starts_with("acc") { 5 } else { 2 };
        for made in (0..=run.newest()).step_by(step) {
            for at in (made % step..keys.len()).step_by(step) {
                let proof = run.prove(made, &[keys[at]]);
                (at.saturating_sub(1)..keys.len().min(at + 3)).for_each(|other| offer(&proof, made, keys[other]));
                let near = [made.saturating_sub(4), made.saturating_sub(1), made + 1, made + 2, made + 7];
                near.into_iter()
                    .filter(|&other| other <= run.newest())
                    .for_each(|other| offer(&proof, other, keys[at]));
            }
        }
        assert!(refusals > 0);
    });
}

#[test]
fn nothing_carries_over_between_dictionaries_under_one_key() {
    for label in SCHEMES.iter().filter(|label| !label.contains("generations")) {
        let [mut ours, mut theirs] = ["ours", "theirs"].map(|name| Run::named(label, name));
        ours.edit("k=ours");
        theirs.edit("k=theirs");
        refused(ours.verify(1, &[b"k"], &theirs.prove(1, &[b"k"])), "");
        refused(ours.repository_before(1).accept(ours.head(1), &theirs.updates[1]), "");
        let file = theirs.dictionary.proof(&[b"k"], 1).unwrap();
        refused(Proof::new(&file).verify(ours.dictionary.trust(), &[b"k"]), "another dictionary");
    }
}

#[test]
fn what_a_scheme_cannot_prove_names_one_that_can() {
    for_each_history(|run| {
        let (repository, beyond) = (&run.dictionary.repository, run.newest() as u64 + 1);
        assert!(matches!(repository.prove(beyond, &Query::Keys(&[b"a"])), Err(Error::Input(_))));
        for query in [Query::Range { from: b"", to: None, limit: 9 }, Query::Changes { base: 0, from: b"" }] {
            match repository.prove(1, &query) {
                Err(Error::Input(why)) => assert!(why.contains("paged") && run.design().is_some()),
                other => assert!(other.is_ok() && run.design().is_none()),
            }
        }
    });
}

#[test]
fn bad_edits_are_refused_and_change_nothing() {
    for label in ["skiplist-cacheall", "tuple-spec"] {
        let mut run = Run::new(label);
        let (long, value) = (vec![0; MAX_KEY + 1], Some(&b"1"[..]));
        for edits in [&[(&b"b"[..], value), (b"a", value)][..], &[(b"a", value), (b"a", None)], &[(&long, value)]] {
            assert!(matches!(run.dictionary.author_next(edits, Mode::Merge), Err(Error::Input(_))));
        }
        let version = run.edit("c=3");
        run.check(&*run.dictionary.repository, version, &[b"a", b"b", b"c"]);
    }
}
