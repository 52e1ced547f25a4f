//! Seeded histories: every query at every version must agree with a plain ordered map.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::scheme::{Edit, Mode, Query};
use veriset_dictionary::{Error, MAX_KEY, Proof};
use veriset_multiset::{Gls254, MultisetHash};

use crate::{mutations, refused};

type Map = BTreeMap<Vec<u8>, Vec<u8>>;

/// Few letters, so that keys repeat and are prefixes of each other, behind a stem that sets the separators' length.
fn key(random: &mut StdRng, stem: usize, letters: usize) -> Vec<u8> {
    let mut key = vec![b'k'; if random.random_bool(0.9) { stem } else { 0 }];
    key.extend((0..random.random_range(0..=letters)).map(|_| [0, 1, b'a', 0xff][random.random_range(0..4)]));
    key
}

fn value(random: &mut StdRng) -> Vec<u8> {
    let length = [0, 1, 1, 1, 1, 32, 33, 512, 513, 5000][random.random_range(0..10)];
    vec![random.random_range(0..2); length]
}

fn history(seed: u64, stem: usize, letters: usize, most_edits: usize) -> (Dictionary, Vec<Map>, Vec<Vec<u8>>) {
    let mut random = StdRng::seed_from_u64(seed);
    let (mut dictionary, mut maps, mut keys) = (Dictionary::paged().unwrap(), vec![Map::new()], BTreeSet::new());
    for round in 0..10 {
        let count = random.random_range(0..=if round % 3 == 0 { most_edits } else { 4 });
        let edit = |random: &mut StdRng| (key(random, stem, letters), random.random_bool(0.75).then(|| value(random)));
        let edits: BTreeMap<_, _> = (0..count).map(|_| edit(&mut random)).collect();
        let mode = if random.random_bool(0.15) { Mode::Replace } else { Mode::Merge };
        let mut map = if mode == Mode::Merge { maps[round].clone() } else { Map::new() };
        for (key, value) in edits.clone() {
            keys.insert(key.clone());
            match value {
                Some(value) => map.insert(key, value),
                None => map.remove(&key),
            };
        }
        let edits: Vec<Edit> = edits.iter().map(|(key, value)| (&key[..], value.as_deref())).collect();
        let (head, update) = dictionary.author_next(&edits, mode).unwrap();
        dictionary.repository.accept(&head, &update).unwrap();
        maps.push(map);
    }
    keys.extend((0..20).map(|_| key(&mut random, stem, letters)));
    (dictionary, maps, keys.into_iter().collect())
}

fn histories() -> impl Iterator<Item = (Dictionary, Vec<Map>, Vec<Vec<u8>>)> {
    let small = (0..30).map(|seed| history(seed, seed as usize % 3 * 7, 3, 60));
    small.chain([history(100, 0, 8, 6000), history(101, MAX_KEY - 5, 5, 150), history(102, 300, 6, 800)])
}

fn list(
    dictionary: &Dictionary,
    version: usize,
    from: &[u8],
    to: Option<&[u8]>,
    limit: usize,
) -> Vec<(Vec<u8>, Vec<u8>)> {
    let (mut found, mut next) = (Vec::new(), Some(from.to_vec()));
    while let Some(from) = next {
        let proof = dictionary.repository.prove(version as u64, &Query::Range { from: &from, to, limit }).unwrap();
        let page = dictionary.heads()[version].range(&from, to, &proof).unwrap();
        assert!(page.items.len() <= limit);
        found.extend(page.items.iter().map(|item| (item.key().to_vec(), item.value().unwrap().to_vec())));
        next = page.next;
    }
    found
}

#[test]
fn lookups_agree_singly_and_in_batches() {
    for (dictionary, maps, keys) in histories() {
        for (head, map) in dictionary.heads().iter().zip(&maps) {
            for batch in [1, 7, keys.len()].into_iter().flat_map(|size| keys.chunks(size)) {
                let batch: Vec<&[u8]> = batch.iter().map(Vec::as_slice).collect();
                let proof = dictionary.repository.prove(head.version(), &Query::Keys(&batch)).unwrap();
                let answers = head.lookup(&batch, &proof).unwrap();
                let found: Vec<_> = answers.iter().map(|answer| (answer.key(), answer.value())).collect();
                assert_eq!(found, batch.iter().map(|key| (*key, map.get(*key).map(Vec::as_slice))).collect::<Vec<_>>());
            }
        }
    }
}

#[test]
fn ranges_agree_for_every_page_size() {
    let mut random = StdRng::seed_from_u64(1);
    for (dictionary, maps, keys) in histories() {
        for (version, map) in maps.iter().enumerate() {
            assert_eq!(list(&dictionary, version, b"", None, usize::MAX), Vec::from_iter(map.clone()));
            for limit in [1, 2, 50, 50, 1000, 1000] {
                let start = random.random_range(0..keys.len());
                // Ends just before the start, at it, and past it, up to an open one.
                let (from, to) = (&keys[start], keys.get((start + random.random_range(0..40)).saturating_sub(3)));
                let inside = |(key, _): &(Vec<u8>, _)| key >= from && to.is_none_or(|to| key < to);
                let expected: Vec<_> = map.clone().into_iter().filter(inside).collect();
                assert_eq!(list(&dictionary, version, from, to.map(Vec::as_slice), limit), expected);
            }
        }
    }
}

#[test]
fn changes_agree_between_any_two_versions() {
    let mut paged = false;
    for (dictionary, maps, keys) in histories() {
        let step = if keys.len() > 200 { 4 } else { 1 };
        for (a, b) in (0..maps.len()).flat_map(|a| (0..maps.len()).map(move |b| (a, b))).step_by(step) {
            let (mut found, mut next) = (Vec::new(), Some(Vec::new()));
            while let Some(from) = next {
                let proof = dictionary.repository.prove(b as u64, &Query::Changes { base: a as u64, from: &from });
                let page = dictionary.heads()[b].changes(&dictionary.heads()[a], &from, &proof.unwrap()).unwrap();
                found.extend(page.items);
                paged |= page.next.is_some();
                next = page.next;
            }
            let found: Vec<_> = found.iter().map(|change| (change.key(), change.before(), change.after())).collect();
            let at = |version: usize, key| maps[version].get(key).map(Vec::as_slice);
            let expected = keys.iter().map(|key| (&key[..], at(a, key), at(b, key))).filter(|(_, old, new)| old != new);
            assert_eq!(found, expected.collect::<Vec<_>>());
        }
    }
    assert!(paged, "no history was large enough to need a second page");
}

#[test]
fn heads_count_and_digest_the_contents_whatever_the_history() {
    for (dictionary, maps, _) in histories() {
        for (head, map) in dictionary.heads().iter().zip(&maps) {
            let mut digest = Gls254::new();
            digest.insert_all(map.iter().map(|(key, value)| {
                let mut element = Vec::new();
                veriset_dictionary::codec::put_bytes(&mut element, key);
                [element, value.clone()].concat()
            }));
            assert_eq!((head.entries(), *head.content_digest()), (map.len() as u64, digest.digest()));
        }
    }
}

#[test]
fn no_byte_of_a_proof_is_free() {
    let (dictionary, maps, keys) = history(3, 14, 3, 60);
    let version = (0..maps.len() - 1).max_by_key(|&version| maps[version].len()).unwrap();
    let (head, at) = (&dictionary.heads()[version], version as u64);
    let with_length = |length| &maps[version].iter().find(|(_, value)| value.len() == length).unwrap().0[..];
    let asked = [with_length(1), with_length(33), b"never"];

    for batch in [&asked[..1], &asked[1..2], &asked[2..], &asked] {
        let file = dictionary.proof(batch, at).unwrap();
        assert_eq!(Proof::new(&file).at(at).verify(dictionary.trust(), batch).unwrap().len(), batch.len());
        mutations(&file).for_each(|bad| refused(Proof::new(&bad).verify(dictionary.trust(), batch), ""));
    }
    for (from, to, limit) in
        [(&keys[5], Some(&keys[12][..]), 100), (&keys[5], None, 3), (&keys[5], Some(&keys[5][..]), 9)]
    {
        let proof = dictionary.repository.prove(at, &Query::Range { from, to, limit }).unwrap();
        head.range(from, to, &proof).unwrap();
        mutations(&proof).for_each(|bad| refused(head.range(from, to, &bad), ""));
    }
}

fn numbered(count: u32) -> Dictionary {
    let keys: Vec<_> = (0..count).map(|i| (2 * i).to_be_bytes()).collect();
    let mut dictionary = Dictionary::paged().unwrap();
    dictionary.publish(&keys.iter().map(|key| (&key[..], Some(&b"v"[..]))).collect::<Vec<_>>()).unwrap();
    dictionary
}

#[test]
fn changes_skip_what_is_shared_and_leave_nothing_out() {
    let mut dictionary = numbered(20_000);
    dictionary.publish(&[(&100_u32.to_be_bytes(), Some(&[7; 40])), (&30_000_u32.to_be_bytes(), None)]).unwrap();
    let proof = dictionary.repository.prove(2, &Query::Changes { base: 1, from: b"" }).unwrap();
    let [_, old, new] = dictionary.heads() else { panic!() };
    assert_eq!(new.changes(old, b"", &proof).unwrap().items.len(), 2);
    assert!(proof.len() < 5000, "{} bytes", proof.len());
    mutations(&proof).for_each(|bad| refused(new.changes(old, b"", &bad), ""));

    let without_the_first = dictionary.repository.prove(2, &Query::Changes { base: 1, from: &[0, 0, 1] }).unwrap();
    refused(new.changes(old, b"", &without_the_first), "");
    refused(new.changes(&numbered(1).heads()[1], b"", &proof), "another dictionary");
}

#[test]
fn a_range_proof_serves_no_wider_range() {
    let dictionary = numbered(100);
    let bound = |i: u32| i.to_be_bytes();
    let proof =
        dictionary.repository.prove(1, &Query::Range { from: &bound(20), to: Some(&bound(40)), limit: 99 }).unwrap();
    for (from, to) in [(18, 40), (20, 41), (22, 40), (20, 38)] {
        refused(dictionary.heads()[1].range(&bound(from), Some(&bound(to)), &proof), "");
    }
    // A page may stop early, but only inside the range and where a leaf's interval ends.
    let stopping_at = |end: &[u8]| [&[end.len() as u8], end, &proof[1..]].concat();
    let page = dictionary.heads()[1].range(&bound(20), None, &stopping_at(&bound(40))).unwrap();
    assert_eq!((page.items.len(), page.next), (10, Some(bound(40).to_vec())));
    refused(dictionary.heads()[1].range(&bound(20), None, &stopping_at(&bound(39))), "does not end where");
    refused(
        dictionary.heads()[1].range(&bound(20), Some(&bound(39)), &stopping_at(&bound(40))),
        "outside its interval",
    );
}

#[test]
fn a_proof_file_is_for_its_own_keys_version_and_dictionary() {
    let mut dictionary = numbered(1);
    dictionary.publish(&[]).unwrap();
    let (file, trust) = (dictionary.proof(&[b"a", b"b"], 1).unwrap(), dictionary.trust());
    let answers = Proof::new(&file).at(1).verify(trust, &["b", "a", "b"]).unwrap();
    assert_eq!(answers.iter().map(|answer| answer.key()).collect::<Vec<_>>(), [b"b", b"a", b"b"]);
    refused(Proof::new(&file).verify(trust, &["a", "c"]), "other keys");
    refused(Proof::new(&file).at(2).verify(trust, &["a", "b"]), "another version");
    refused(Proof::new(&file).verify(numbered(1).trust(), &["a", "b"]), "another dictionary");
    for first in [b"b", b"a"] {
        assert!(matches!(dictionary.heads()[1].lookup(&[first, b"a"], &[]), Err(Error::Input(_))));
    }
}

#[test]
fn ascending_one_key_versions_keep_the_tree_shallow() {
    let mut dictionary = Dictionary::paged().unwrap();
    for i in 0..2500_u32 {
        dictionary.publish(&[(&i.to_be_bytes(), Some(b""))]).unwrap();
    }
    for i in [0_u32, 1250, 2499] {
        let proof = dictionary.repository.prove(2500, &Query::Keys(&[&i.to_be_bytes()])).unwrap();
        assert!(proof.len() < 37 * 15, "{} bytes", proof.len());
    }
}

#[test]
fn the_author_enforces_order_and_limits() {
    let (longest_key, longest_value) = (vec![0xff; 4096 + 1], vec![1; (1 << 24) + 1]);
    let cases: [&[Edit]; 4] = [
        &[(b"b", Some(b"")), (b"a", Some(b""))],
        &[(b"a", Some(b"")), (b"a", Some(b""))],
        &[(&longest_key, Some(b""))],
        &[(b"a", Some(&longest_value))],
    ];
    for edits in cases {
        assert!(matches!(numbered(100).publish(edits), Err(Error::Input(_))));
    }
    let mut dictionary = numbered(100);
    dictionary.publish(&[(&longest_key[1..], Some(&longest_value[1..]))]).unwrap();
    let file = dictionary.proof(&[&longest_key[1..]], 2).unwrap();
    let answers = Proof::new(&file).verify(dictionary.trust(), &[&longest_key[1..]]).unwrap();
    assert!(answers[0].value() == Some(&longest_value[1..]));
}
