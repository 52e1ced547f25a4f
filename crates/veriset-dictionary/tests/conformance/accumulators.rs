//! The three schemes with RSA accumulators, here with moduli of 256 bytes.

use veriset_accumulator::rsa::{Group, Prime};
use veriset_dictionary::scheme::Mode;
use veriset_dictionary::{Error, Fields, schemes};

use crate::support::*;
use crate::updates::{join, rename_draft, split};

const WIDTH: usize = 256;

fn modulus(fields: &Fields) -> &[u8] {
    &fields.root[fields.root.len() - WIDTH..]
}

/// Sets the one accumulator in the head of the scheme `acc`.
fn set_accumulator(fields: &mut Fields, accumulator: &[u8]) {
    let end = fields.root.len() - WIDTH;
    fields.root[end - 32..end].copy_from_slice(&labelled("accumulator chain", &[&[0; 32], accumulator].concat()));
}

#[test]
fn a_server_checks_the_accumulator_against_the_edits() {
    let run = history("acc:bits=2048");
    let group = Group::from_bytes(modulus(run.head(0).fields())).unwrap();
    // The first version with edits replaces every tuple, and the second only some.
    for version in [1, 2] {
        let (draft, _) = split(&run.updates[version]);
        let (edits, accumulator) = draft.split_at(draft.len() - WIDTH);
        let smuggled =
            group.encode(&group.add(&group.decode(accumulator).unwrap(), &[Prime::of(b"more")], &()).unwrap());
        let other = [edits, &smuggled].concat();
        let mut repository = run.repository_before(version);

        let head = run.forge(version, |fields| rename_draft(fields, draft, &other));
        refused(repository.accept(&head, &join(&other, &[])), "not those of the head");
        let head = run.forge(version, |fields| {
            rename_draft(fields, draft, &other);
            set_accumulator(fields, &smuggled);
        });
        refused(repository.accept(&head, &join(&other, &[])), "does not match the edits");
        let head = run.forge(version, |fields| *fields.root.last_mut().unwrap() ^= 2);
        refused(repository.accept(&head, &run.updates[version]), "modulus changed");
        let longer = [draft, &[0]].concat();
        let head = run.forge(version, |fields| rename_draft(fields, draft, &longer));
        refused(repository.accept(&head, &join(&longer, &[])), "left over");
        repository.accept(run.head(version), &run.updates[version]).unwrap();
    }
}

#[test]
fn a_prover_cannot_bring_its_own_accumulator_or_leave_the_group() {
    let run = history("acc:bits=2048");
    let proof = run.prove(0, &[b"k"]);
    let [form, accumulator, hint, witness] =
        [0..1, 1..1 + WIDTH, 1 + WIDTH..3 + WIDTH, 3 + WIDTH..proof.len()].map(|at| &proof[at]);
    let n = modulus(run.head(0).fields());
    let small = |number: u8| [&[0; WIDTH - 1][..], &[number]].concat();
    for trivial in [small(0), small(1), [&n[..WIDTH - 1], &[n[WIDTH - 1] - 1]].concat(), n.to_vec()] {
        // Each of these is its own odd power, so under a careless author it would verify everything.
        let head = run.forge(0, |fields| set_accumulator(fields, &trivial));
        refused(head.lookup(&[b"k"], &[form, &trivial, hint, &trivial].concat()), "outside its group");
        refused(run.verify(0, &[b"k"], &[form, accumulator, hint, &trivial].concat()), "outside its group");
    }
    let earlier = (u16::from_le_bytes([hint[0], hint[1]]) - 1).to_le_bytes();
    refused(run.verify(0, &[b"k"], &[form, accumulator, &earlier, witness].concat()), "no prime");
    // Version 0's proof is sound in itself, but its accumulator is not version 1's.
    refused(run.verify(1, &[b"k"], &proof), "not those of the head");
}

#[test]
fn a_rotation_brings_a_new_modulus_whose_factors_only_the_new_key_opens() {
    let run = history("acc-chain:bits=2048");
    let newest = run.newest();
    assert_ne!(modulus(run.head(0).fields()), modulus(run.head(newest).fields()));
    let mut retired = schemes::author(&run.scheme, "test", &secret(0)).unwrap();
    (0..=newest).for_each(|version| retired.replay(run.head(version), &run.updates[version]).unwrap());
    let outcome = retired.apply(newest as u64 + 1, &mut &[][..], Mode::Merge, &mut |_, _, _| ());
    assert!(matches!(outcome, Err(Error::Input(_))));
}

#[test]
fn updates_and_proofs_do_not_grow_with_the_dictionary() {
    let mut run = Run::new("acc-spec-ss:bits=2048");
    let sizes = [10, 100].map(|keys| {
        let version = run.edit(&(100..100 + keys).map(|key| format!("{key}=v ")).collect::<String>());
        let later = run.edit(&format!("new={}", keys % 9 + version));
        (run.updates[later].len(), run.prove(later, &[b"105"]).len())
    });
    assert_eq!(sizes[0], sizes[1]);
}

#[test]
fn a_server_and_a_lookup_refuse_a_modulus_in_which_anyone_can_take_roots() {
    let run = history("acc:bits=2048");
    // 2^2047 + 6581 is a prime that is 1 modulo 12, so it passes the checks that every verifier makes.
    let prime = [&[0x80][..], &[0; WIDTH - 3], &6581_u16.to_be_bytes()].concat();
    let head = run.forge(0, |fields| fields.root = [&fields.root[..fields.root.len() - WIDTH], &prime].concat());
    refused(run.empty_repository().accept(&head, &run.updates[0]), "a prime or a power of one");
    for _ in 0..2 {
        refused(head.lookup(&[b"k"], &run.prove(0, &[b"k"])), "a prime or a power of one");
    }
}
