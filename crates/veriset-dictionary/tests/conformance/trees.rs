//! The twelve trees.

use std::collections::BTreeMap;
use std::time::SystemTime;

use rand::prelude::*;
use veriset_dictionary::codec::{put_bytes, put_number};
use veriset_dictionary::scheme::{Mode, Query};
use veriset_dictionary::schemes::{self, Care};
use veriset_dictionary::{Fields, Head};

use crate::support::*;
use crate::updates::join;

const BALANCERS: [&str; 3] = ["redblack", "treap", "skiplist"];
const STORAGES: [&str; 4] = ["pathcopy", "nocache", "cacheall", "cachemedian"];

/// The tree's own hash.
fn hash(run: &Run, version: usize) -> &[u8] {
    &run.head(version).fields().root[..32]
}

fn numbered(keys: impl IntoIterator<Item = u32>) -> BTreeMap<Vec<u8>, Option<Vec<u8>>> {
    keys.into_iter().map(|key| (key.to_be_bytes().to_vec(), Some(vec![]))).collect()
}

#[test]
fn all_four_repositories_give_the_same_bytes() {
    for balancer in BALANCERS {
        let mut runs = STORAGES.map(|storage| Run::new(&format!("{balancer}-{storage}")));
        let mut rng = StdRng::seed_from_u64(2);
        // Large enough for the middle layer to sink as the tree grows, and to rise as it shrinks.
        for round in 0..150 {
            let mut edit = || {
                let value = rng.random_bool(if round < 100 { 0.8 } else { 0.05 }).then(|| vec![rng.random()]);
                (rng.random_range(0..400u16).to_be_bytes().to_vec(), value)
            };
            let edits: BTreeMap<_, _> = (0..1 + round % 3 * round / 8).map(|_| edit()).collect();
            for run in &mut runs {
                run.publish(edits.clone(), Mode::Merge);
            }
        }
        for version in 0..=150 {
            for key in (0..12).map(|_| rng.random_range(0..400u16).to_be_bytes()) {
                runs[0].check(&*runs[0].dictionary.repository, version, &[&key]);
                let proofs = runs.each_ref().map(|run| run.prove(version, &[&key]));
                assert!(proofs.iter().all(|proof| *proof == proofs[0]), "{balancer} at {version}");
            }
        }
    }
}

#[test]
fn treaps_and_skip_lists_forget_their_history_even_across_a_rotation() {
    for label in ["treap-cacheall", "skiplist-cacheall"] {
        let wandered = history(label);
        for version in 0..=wandered.newest() {
            let mut direct = Run::new(label);
            let entries = wandered.models[version].iter().map(|(key, value)| (key.clone(), Some(value.clone())));
            direct.publish(entries.collect(), Mode::Merge);
            assert_eq!(hash(&direct, 1), hash(&wandered, version), "{label} at {version}");
        }
    }
}

#[test]
fn keys_chosen_against_one_seed_are_harmless_under_another() {
    // A first dictionary gives away its ranks in an update. Of its keys, take those with the same, lowest level.
    let mut known = Run::named("skiplist-cacheall", "known");
    known.publish(numbered(0..1000), Mode::Merge);
    let ranks = known.updates[1].rchunks(4).take(1000).zip((0..1000).rev());
    let chosen: Vec<u32> = ranks.filter(|(rank, _)| rank[0] & 1 == 1).map(|(_, key)| key).collect();
    let [against, other] = ["known", "other"].map(|name| {
        let mut run = Run::named("skiplist-cacheall", name);
        run.publish(numbered(chosen.iter().copied()), Mode::Merge);
        run.prove(1, &[&chosen[0].to_be_bytes()]).len()
    });
    assert!(against > 400 * 38 && other < 60 * 72, "{against} and {other}");
}

#[test]
fn a_red_black_tree_stays_shallow_under_sorted_keys() {
    let mut run = Run::new("redblack-cacheall");
    run.publish(numbered(0..4095), Mode::Merge);
    let longest = (0..4096u32).map(|key| run.prove(1, &[&key.to_be_bytes()]).len()).max().unwrap();
    assert!(longest <= 2 * 12 * (1 + 5 + 32 + 33) + 1);
}

#[test]
fn a_treap_as_deep_as_it_is_large_takes_no_stack() {
    // Each key outranks all before it, so they form one path.
    const DEPTH: u32 = 20_000;
    let (mut draft, mut ranks, mut root) = (Vec::new(), Vec::new(), [0; 32]);
    put_number(&mut draft, DEPTH.into());
    for key in 0..DEPTH {
        let (key, rank) = (key.to_be_bytes(), (DEPTH - key).to_le_bytes());
        put_bytes(&mut draft, &key);
        draft.extend([1, 0]);
        ranks.extend(rank);
        root = labelled("tree entry", &[&root[..], &[0; 32], &labelled("tree ranked value", &rank), &key].concat());
    }
    let deep = move || {
        let mut run = Run::new("treap-nocache");
        run.edit("");
        let head = run.forge(1, |fields| {
            fields.root[..32].copy_from_slice(&root);
            fields.contents.entries = DEPTH.into();
        });
        let mut repository = schemes::repository(&run.scheme, "test").unwrap();
        let later = Head::new(&Fields { version: 2, ..head.fields().clone() }).unwrap();
        let updates = [run.updates[0].clone(), join(&[draft, ranks].concat(), &[]), join(&[0], &[])];
        for (head, update) in [&**run.head(0), &head, &later].into_iter().zip(updates) {
            repository.take(head, &update, Care::Unchecked, &mut |_, _, _| ()).unwrap();
        }
        for key in [0, DEPTH - 1].map(u32::to_be_bytes) {
            let proof = repository.prove(1, &Query::Keys(&[&key])).unwrap();
            assert_eq!(head.lookup(&[&key], &proof).unwrap()[0].value(), Some(&[][..]));
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(deep).unwrap().join().unwrap();
}

#[test]
fn a_proof_deeper_than_its_dictionary_is_refused_early() {
    let [mut tree, mut list] = ["treap-cacheall", "skiplist-cacheall"].map(Run::new);
    tree.edit("a=1");
    list.edit("a=1");
    refused(tree.verify(1, &[b"a"], &[&[2, 0][..], &[7; 32]].concat().repeat(100_000)), "more nodes");
    refused(list.verify(1, &[b"a"], &vec![5; 1_000_000]), "more nodes");
    // One entry allows one node, or in a skip list 33 for it and 33 for the sentinel.
    for (run, node, most) in [(tree, [&[2, 0][..], &[7; 32]].concat(), 1), (list, vec![5], 66)] {
        refused(run.verify(1, &[b"a"], &node.repeat(most)), "ends too soon");
        refused(run.verify(1, &[b"a"], &node.repeat(most + 1)), "more nodes");
    }
}

/// The bytes of a red-black tree with "b" above "a" and "c", piece by piece.
#[test]
fn a_tree_proof_has_one_form() {
    let mut run = Run::new("redblack-cacheall");
    run.edit("a=1 b=2 c=3");
    let value = |value: &[u8]| labelled("tree value", value);
    let leaf = |key: &[u8], held| labelled("tree entry", &[&[0; 64][..], &value(held), key].concat());
    let [a, c] = [(b"a", b"1"), (b"c", b"3")].map(|(key, held)| [&[1][..], &leaf(key, held)].concat());
    let passed_b = [&b"\x02\x01b"[..], &value(b"2")].concat();
    let (found_a, found_b) = (&b"\x03\x01a\x011"[..], &b"\x03\x01b\x012"[..]);
    let verify = |key: &[u8], parts: &[&[u8]]| run.verify(1, &[key], &parts.concat());

    assert_eq!(run.prove(1, &[b"a"]), [&passed_b, found_a, &[0, 0], &c].concat());
    assert_eq!(verify(b"b", &[found_b, &a, &c]), Ok(vec![Some(b"2".to_vec())]));
    refused(verify(b"a", &[&passed_b, &a, &c]), "leaves out a node");
    refused(verify(b"a", &[&passed_b, &[0], &c]), "root");
    refused(verify(b"b", &[&passed_b, &a, &c]), "leaves out a value");
    refused(verify(b"a", &[found_b, found_a, &[0, 0], &c]), "not asked for");
    refused(verify(b"b", &[found_b, b"\x02\x01a", &value(b"1"), &[0, 0], &c]), "no key needs");
    refused(verify(b"a", &[&passed_b, found_a, &[1], &[0; 32], &[0], &c]), "given as a pruned one");
    refused(verify(b"a", &[b"\x04\x01b", &a, &c]), "unknown kind");
    // An interior node as a leaf, with its children's hashes for a value.
    refused(verify(b"b", &[b"\x03\x01b\x40", &a[1..], &c[1..], &[0, 0]]), "root");
}

#[test]
fn a_skip_list_shows_one_successor_and_no_more() {
    let mut run = Run::new("skiplist-cacheall");
    run.publish(numbered((0..400).step_by(2)), Mode::Merge);
    for key in (0..398u32).step_by(2) {
        let [present, absent, next] = [key, key + 1, key + 2].map(u32::to_be_bytes);
        let (with, without) = (run.prove(1, &[&present]), run.prove(1, &[&absent]));
        // The value gives way to its hash, and one pruned node is opened: a key, a value's hash and two children.
        assert!(without.len() <= with.len() + 32 + (1 + 5 + 32 + 33));
        // The path to a key, with its value hidden, must not pass for the absence of a later one.
        let at = with.windows(6).position(|found| found == [&[3, 4][..], &present].concat()).unwrap();
        let value = labelled("tree ranked value", &with[at + 6..at + 10]);
        let hidden = [&with[..at], &[2, 4], &present, &value, &with[at + 11..]].concat();
        refused(run.verify(1, &[&next], &hidden), "leaves out a node");
        refused(run.verify(1, &[&absent], &hidden), "leaves out a node");
    }
}

#[test]
fn caching_everywhere_takes_less_room_than_path_copying_and_more_than_the_rest() {
    let memory = STORAGES.map(|storage| {
        let scheme = schemes::parse(&format!("redblack-{storage}")).unwrap();
        let mut author = schemes::author(&scheme, "test", &secret(0)).unwrap();
        let mut repository = schemes::repository(&scheme, "test").unwrap();
        let (mut fields, mut rng) =
            (Fields::first(&trust("test"), scheme, Vec::new(), SystemTime::now()), StdRng::seed_from_u64(3));
        for version in 0..8000 {
            let key: [u8; 8] = rng.random();
            let edits = [(&key[..], Some(&b""[..]))];
            fields.root = author.apply(version, &mut &edits[..], Mode::Merge, &mut |_, _, _| ()).unwrap();
            fields.version = version;
            repository.take(&Head::new(&fields).unwrap(), author.draft(), Care::Unchecked, &mut |_, _, _| ()).unwrap();
        }
        repository.memory()
    });
    let [pathcopy, nocache, cacheall, cachemedian] = memory;
    assert!(nocache < cachemedian && cachemedian < cacheall && cacheall < pathcopy, "{memory:?}");
}
