//! What the tuple schemes sign, computed afresh from docs/formats/schemes.md, and the parameters of every scheme.

use ed25519_dalek::{Signer, SigningKey};
use veriset_dictionary::codec::put_bytes;
use veriset_dictionary::schemes::{self, Design};

use crate::support::*;
use crate::updates::split;

fn sign(label: &str, parts: &[&[u8]]) -> [u8; 64] {
    SigningKey::from_bytes(&[0; 32]).sign(&[label.as_bytes(), &[0], &parts.concat()].concat()).to_bytes()
}

fn scope(run: &Run) -> [u8; 32] {
    let mut bytes = Vec::new();
    for part in [&b"test"[..], run.scheme.name.as_bytes(), &run.scheme.parameters] {
        put_bytes(&mut bytes, part);
    }
    labelled("tuple scope", &bytes)
}

#[test]
fn stamps_follow_every_edit_and_every_merge() {
    let mut run = Run::new("tuple-spec:generations=3");
    run.wander(1, 40);
    let (mut stamps, mut epochs, mut seen) = ([[0; 32]; 3], [u8::MAX; 3], [false; 4]);
    for (head, update) in run.dictionary.heads().iter().zip(&run.updates) {
        let (root, draft) = (&head.fields().root, labelled("draft", split(update).0));
        let written = (0..3).filter(|&generation| root[generation] != epochs[generation]).count();
        let stamp = labelled("stamp", &[&stamps[0][..], &[written as u8], &draft].concat());
        stamps[..written].fill(stamp);
        epochs.copy_from_slice(&root[..3]);
        assert_eq!(root[3..], [&draft[..], stamps.as_flattened()].concat(), "version {}", head.version());
        seen[written] = true;
    }
    assert_eq!(seen, [true; 4], "the history lacks a kind of version");
}

#[test]
fn a_tuple_is_signed_with_its_epoch_and_its_tie() {
    for label in ["tuple", "tuple-ss", "tuple-lw"] {
        let mut run = Run::new(label);
        run.edit("k=v");
        // Generation 0, with no older one; born in epoch 1; from "k" on, without end; a value.
        let tuple = [&b"\x00\x00\x01\x01\x01k\x00\x01\x20"[..], &labelled("tuple value", b"v")].concat();
        let signed = [blake3::keyed_hash(&scope(&run), &tuple).as_bytes(), &1_u64.to_le_bytes()[..]].concat();
        let seed = blake3::derive_key("veriset 2026-12 schemes v1 chain seed", &[&[0; 32][..], &signed].concat());
        let anchor = (0..64).fold(seed, |link, _| labelled("chain link", &link));
        let (shown, tie): (Vec<u8>, &[u8]) = match label {
            "tuple" => (vec![], &run.head(1).fields().root[33..]),
            "tuple-ss" => (vec![1, 1], &[]),
            _ => ([&[1, 1][..], &anchor].concat(), &anchor),
        };
        let expected = [&b"\x04\x01v"[..], &shown, &sign("veriset tuple v1", &[&signed, tie])].concat();
        assert_eq!(run.prove(1, &[b"k"]), expected, "{label}");
    }
}

#[test]
fn accumulators_are_chained_and_each_is_signed_with_its_generation_and_epoch() {
    let mut run = Run::new("acc-spec-ss:bits=2048");
    run.edit("a=1 b=2");
    let (root, (draft, signatures)) = (&run.head(1).fields().root, split(&run.updates[1]));
    assert_eq!(root[..2], [1, 1], "both generations are written");
    let (younger, older) = draft[draft.len() - 512..].split_at(256);
    let link = |rest: [u8; 32], accumulator: &[u8]| labelled("accumulator chain", &[&rest, accumulator].concat());
    assert_eq!(root[34..66], link(link([0; 32], older), younger));
    let expected = [(0, younger), (1, older)].map(|(generation, accumulator)| {
        sign("veriset tuple accumulator v1", &[&scope(&run), &[generation], &1_u64.to_le_bytes(), accumulator])
    });
    assert_eq!(signatures, expected.as_flattened());

    // After the empty tuple of the younger generation come `born` and `through`. Neither can be stretched.
    let proof = run.prove(1, &[b"a"]);
    assert_eq!(proof[..3], [0, 1, 1]);
    run.verify(1, &[b"a"], &proof).unwrap();
    for (epochs, because) in [([0, 1], ""), ([1, 2], "signature"), ([2, 1], "later"), ([1, 0], "earlier")] {
        refused(run.verify(1, &[b"a"], &[&[0][..], &epochs, &proof[3..]].concat()), because);
    }
}

#[test]
fn each_scheme_takes_its_own_options_and_stores_them_as_described() {
    let cases: [(_, &[u8], &[&str]); 5] = [
        ("treap-cacheall", &[], &[]),
        ("tuple", &[], &[]),
        ("tuple-spec", &[2], &["generations"]),
        ("acc:bits=2048,bits=3072", &[0, 3], &["witnesses", "bits"]),
        ("acc-chain:generations=8,witnesses=author,bits=2048", &[8, 1, 2], &["generations", "witnesses", "bits"]),
    ];
    for (text, parameters, names) in cases {
        let scheme = schemes::parse(text).unwrap();
        assert_eq!(scheme.parameters, parameters, "{text}");
        let options = Design::of(&scheme).unwrap().options();
        assert_eq!(options.iter().map(|option| option.split_once('=').unwrap().0).collect::<Vec<_>>(), names);
    }
}
