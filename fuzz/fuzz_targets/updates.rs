//! The update messages of every scheme, and the files that hold them.

#![no_main]

use veriset_dictionary::codec::{Reader, put_bytes};
use veriset_dictionary::contents::Tally;
use veriset_dictionary::paged::MemoryRepository;
use veriset_dictionary::scheme::{Query, Repository};
use veriset_dictionary::schemes::{self, Care, Rebuildable};
use veriset_dictionary::{Fields, VerifiedHead};
use veriset_fuzz::history::{self, History, KEYS, Model, SCHEMES, VERSIONS};
use veriset_fuzz::store::{self, ROLES, Stored};
use veriset_fuzz::{Input, choices, target};

target! {
    damaged: choices(&[SCHEMES.len() - 1, 2]),
    dishonest: choices(&[SCHEMES.len() - 1, 2]),
    paged: choices(&[VERSIONS]),
    stored: choices(&[store::SCHEMES.len() - 1, ROLES.len()]),
}

const CARES: [Care; 3] = [Care::Checked, Care::Unchecked, Care::Full];

/// Anybody changes an update on its way from an honest author.
fn damaged(input: &mut Input<'_>) -> Option<()> {
    let (history, version) = (History::of(1 + input.below(SCHEMES.len() - 1)), (input.below(VERSIONS) + 1) % VERSIONS);
    let (care, keys, head) = (*input.pick(&CARES), input.subset(&KEYS), history.head(version));
    let (honest, donor) = (&history.updates[version], input.pick(&history.updates));
    let update = if input.flag() { input.edit(honest, donor) } else { edit_parts(input, honest, donor) };
    let mut repository = repository_before(&history, version);
    let taken = repository.take(head, &update, care, &mut |_, _, _| ()).is_ok();
    if taken {
        assert!(update == *honest || care == Care::Unchecked, "a version has a second update");
    } else {
        assert!(update != *honest);
        repository.take(head, honest, Care::Unchecked, &mut |_, _, _| ()).expect("a refusal leaves no trace");
    }
    let is_sound = !taken || update == *honest;
    assert!(agrees(&*repository, head, &keys, &history.models[version]) || !is_sound);
    taken.then_some(())
}

/// The author changes an update and its root, and signs a head that names both and their true contents.
fn dishonest(input: &mut Input<'_>) -> Option<()> {
    let (history, version) = (History::of(1 + input.below(SCHEMES.len() - 1)), (input.below(VERSIONS) + 1) % VERSIONS);
    let (care, keys, honest) = (*input.pick(&CARES), input.subset(&KEYS), &history.updates[version]);
    let donor = input.below(VERSIONS);
    let update = edit_parts(input, honest, &history.updates[donor]);
    let before = version.saturating_sub(1);
    let (mut model, mut tally) = (history.models[before].clone(), Tally::default());
    let earlier_root = if version == 0 { &[0; 32] } else { &history.head(before).fields().root[..] };
    let rename = |fields: &mut Fields| {
        let [old, new] = [honest, &update].map(|update| commitments(split(update).0, earlier_root));
        for (old, new) in old.iter().zip(new).filter(|(old, new)| *old != new) {
            while let Some(at) = fields.root.windows(32).position(|hash| hash == old) {
                fields.root[at..at + 32].copy_from_slice(&new);
            }
        }
    };
    // The observer hears of the edits before a tree's root or any contents are compared.
    let mut observer = |key: &[u8], old: Option<&[u8]>, new: Option<&[u8]>| {
        tally.record(key, old, new);
        let held = match new {
            Some(new) => model.insert(key.to_vec(), new.to_vec()),
            None => model.remove(key),
        };
        assert_eq!(held.as_deref(), old);
    };
    let named = history.forge(version, rename)?;
    let _ = repository_before(&history, version).take(&named, &update, Care::Unchecked, &mut observer);
    let head = history.forge(version, |fields| {
        rename(fields);
        fields.root = input.edit(&fields.root, &history.head(donor).fields().root);
        fields.contents = tally.apply_to(&history.head(before).fields().contents).unwrap();
    })?;

    let mut repository = repository_before(&history, version);
    repository.take(&head, &update, care, &mut |_, _, _| ()).ok()?;
    if care == Care::Unchecked {
        // Nothing vouches for this version, but a reader builds proofs from it and goes on to the next.
        if let Ok(proof) = repository.prove(version as u64, &Query::Keys(&keys)) {
            let _ = head.lookup(&keys, &proof);
        }
        if let Some(next) = history.updates.get(version + 1) {
            let _ = repository.take(history.head(version + 1), next, care, &mut |_, _, _| ());
        }
    } else {
        assert!(agrees(&*repository, &head, &keys, &model), "a version that passed its checks cannot be proved");
    }
    Some(())
}

fn paged(input: &mut Input<'_>) -> Option<()> {
    let (history, version, mut repository) = (History::paged(), input.below(VERSIONS), MemoryRepository::default());
    (0..version).for_each(|earlier| repository.accept(history.head(earlier), &history.updates[earlier]).unwrap());
    let (head, honest, donor) = (history.head(version), &history.updates[version], input.pick(&history.updates));
    let taken = repository.accept(head, &input.edit(honest, donor)).ok();
    if taken.is_none() {
        repository.accept(head, honest).expect("a refusal leaves no trace");
    }
    assert!(agrees(&repository, head, &KEYS, &history.models[version]));
    taken
}

/// A segment with a draft, or a file of signatures.
fn stored(input: &mut Input<'_>) -> Option<()> {
    let (stored, role) = (Stored::of(1 + input.below(store::SCHEMES.len() - 1)), *input.pick(&ROLES));
    let (mut files, version) = (stored.files(), VERSIONS - 1 - input.below(VERSIONS));
    files.edit_segment(input);
    stored.examine(files, role, version)
}

/// Whether `repository` can prove `keys`. What it does prove must be true.
fn agrees(repository: &dyn Repository, head: &VerifiedHead, keys: &[&[u8]], model: &Model) -> bool {
    let answers = repository.prove(head.version(), &Query::Keys(keys)).and_then(|proof| head.lookup(keys, &proof));
    answers.map(|answers| history::assert_answers(&answers, keys, model)).is_ok()
}

fn repository_before(history: &History, version: usize) -> Box<dyn Rebuildable> {
    let mut repository = schemes::repository(&history.head(0).fields().scheme, history.trust().name()).unwrap();
    for (earlier, update) in history.updates[..version].iter().enumerate() {
        repository.take(history.head(earlier), update, Care::Unchecked, &mut |_, _, _| ()).unwrap();
    }
    repository
}

/// Edits the draft and the signatures, and frames them anew.
fn edit_parts(input: &mut Input<'_>, honest: &[u8], donor: &[u8]) -> Vec<u8> {
    let (own, other, mut update) = (split(honest), split(donor), honest[..4].to_vec());
    put_bytes(&mut update, &input.edit(own.0, other.0));
    [update, input.edit(own.1, other.1)].concat()
}

fn split(update: &[u8]) -> (&[u8], &[u8]) {
    let mut reader = Reader::new(&update[4..]);
    (reader.bytes(usize::MAX).unwrap(), reader.rest())
}

/// What a tuple scheme's root may hold of a draft: its hash, and each stamp that could follow the root before.
fn commitments(draft: &[u8], earlier_root: &[u8]) -> Vec<[u8; 32]> {
    let hash = |purpose: &str, bytes: &[u8]| -> [u8; 32] {
        blake3::keyed_hash(&blake3::derive_key(&format!("veriset 2026-12 schemes v1 {purpose}"), b""), bytes).into()
    };
    let mut all = vec![hash("draft", draft)];
    for stamp in earlier_root.rchunks_exact(32).take(2) {
        all.extend([1, 2].map(|written| hash("stamp", &[stamp, &[written], &all[0]].concat())));
    }
    all
}
