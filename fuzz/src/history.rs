//! One short history in every scheme, beside a plain map of each version.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};

use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::scheme::{Edit, Mode, Query, Scheme};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Answer, Change, Fields, Head, SecretKey, Trust, VerifiedHead, schemes};

use crate::Input;

pub type Model = BTreeMap<Vec<u8>, Vec<u8>>;

pub const VERSIONS: usize = 6;
/// The version that hands over from `secret(0)` to `secret(1)`.
pub const ROTATION: usize = 3;

/// The keys that are asked for, in order. `ab` never exists, and those with an `f` only in `paged`.
pub const KEYS: [&[u8]; 16] = [
    b"",
    b"\0",
    b"a",
    b"a\0",
    b"ab",
    b"b",
    b"c",
    b"f00",
    b"f24",
    b"f25",
    b"f69",
    b"long enough for a long separator 1",
    b"long enough for a long separator 2",
    b"m",
    b"z",
    b"\xff",
];

/// The 22 schemes, `paged` first, and some again with options. The smaller modulus is for speed.
pub static SCHEMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let named = Scheme::names().into_iter().map(|name| [name, if name.starts_with("acc") { ":bits=2048" } else { "" }]);
    let options = ["tuple-spec-lw:generations=3", "acc-chain:bits=2048,generations=3,witnesses=author"];
    named.map(|parts| parts.concat()).chain(options.map(String::from)).collect()
});

pub fn secret(number: u8) -> SecretKey {
    SecretKey::from_seed(&[number; 32])
}

/// A rotation of accumulated tuples would cost two more safe primes, and decodes as their version 0 does.
pub fn rotates(scheme: &str) -> bool {
    !scheme.starts_with("acc")
}

/// What each version holds. In `paged` there is enough for several pages.
pub fn models(scheme: &str) -> Vec<Model> {
    let mut first = Model::new();
    for (index, key) in KEYS.iter().enumerate().filter(|(_, key)| **key != b"ab" && !key.starts_with(b"f")) {
        first.insert(key.to_vec(), vec![index as u8; [0, 1, 3, 40][index % 4]]);
    }
    if scheme == "paged" {
        first.extend((0..70).map(|number| (format!("f{number:02}").into_bytes(), vec![number])));
        first.insert(b"m".to_vec(), vec![b'm'; 600]);
    }
    let later: [&[Edit<'_>]; VERSIONS - 2] = [
        &[(b"a", Some(b"second")), (b"b", None), (b"z", Some(b""))],
        &[],
        &[(b"", None), (b"a", None), (b"b", Some(&[7; 33])), (b"\xff", None)],
        &[(b"a", Some(b"back"))],
    ];
    let mut models = vec![Model::new(), first];
    for edits in later {
        let mut model = models.last().unwrap().clone();
        for &(key, value) in edits {
            match value {
                Some(value) => model.insert(key.to_vec(), value.to_vec()),
                None => model.remove(key),
            };
        }
        models.push(model);
    }
    models
}

/// The edits that replace any contents with `model`.
pub fn edits(model: &Model) -> Vec<Edit<'_>> {
    model.iter().map(|(key, value)| (&key[..], Some(&value[..]))).collect()
}

pub struct History {
    pub dictionary: Dictionary,
    pub updates: Vec<Vec<u8>>,
    pub models: Vec<Model>,
}

impl History {
    pub fn pick(input: &mut Input<'_>) -> MutexGuard<'static, Self> {
        Self::of(input.below(SCHEMES.len()))
    }

    pub fn paged() -> MutexGuard<'static, Self> {
        Self::of(0)
    }

    /// The history in `SCHEMES[index]`, which is made once.
    pub fn of(index: usize) -> MutexGuard<'static, Self> {
        static ALL: [OnceLock<Mutex<History>>; 32] = [const { OnceLock::new() }; 32];
        ALL[index].get_or_init(|| Mutex::new(Self::new(&SCHEMES[index]))).lock().unwrap()
    }

    pub fn head(&self, version: usize) -> &VerifiedHead {
        &self.dictionary.heads()[version]
    }

    pub fn trust(&self) -> &Trust {
        self.dictionary.trust()
    }

    pub fn prove(&self, version: usize, query: Query<'_>) -> Vec<u8> {
        self.dictionary.repository.prove(version as u64, &query).unwrap()
    }

    /// What a dishonest author would sign in place of a head.
    pub fn forge(&self, version: usize, change: impl FnOnce(&mut Fields)) -> Option<VerifiedHead> {
        let mut fields = self.head(version).fields().clone();
        change(&mut fields);
        self.sign(Head::new(&fields).ok()?, version.checked_sub(1))
    }

    /// Signs `head` with the keys that it names, after the rotations that version `previous` knows.
    pub fn sign(&self, head: Head, previous: Option<usize>) -> Option<VerifiedHead> {
        static SECRETS: LazyLock<[SecretKey; 2]> = LazyLock::new(|| [0, 1].map(secret));
        let holder = |key| SECRETS.iter().find(|secret| secret.public() == key);
        let (key, retired) = (holder(head.fields().key)?, head.fields().retired_key.and_then(holder));
        let signed = SignedHead::sign(
            head,
            previous.map(|version| self.head(version).anchor()),
            key,
            retired.map(|key| key as _),
        )
        .ok()?;
        VerifiedHead::new(signed, self.trust()).ok()
    }

    fn new(scheme: &str) -> Self {
        let trust = Trust::new("fuzz", secret(0).public());
        let mut dictionary = Dictionary::new(schemes::parse(scheme).unwrap(), secret(0), trust).unwrap();
        let (first, models) = (dictionary.heads()[0].clone(), models(scheme));
        let mut updates = vec![dictionary.author.seal(&first, &secret(0)).unwrap()];
        for (version, model) in models.iter().enumerate().skip(1) {
            let (head, update) = match version == ROTATION && rotates(scheme) {
                true => dictionary.rotate(secret(1)),
                false => dictionary.author_next(&edits(model), Mode::Replace),
            }
            .unwrap();
            dictionary.repository.accept(&head, &update).unwrap();
            updates.push(update);
        }
        Self { dictionary, updates, models }
    }
}

#[track_caller]
pub fn assert_answers(answers: &[Answer], keys: &[&[u8]], model: &Model) {
    let truth: Vec<_> = keys.iter().map(|&key| (key, model.get(key).map(Vec::as_slice))).collect();
    assert_eq!(answers.iter().map(|answer| (answer.key(), answer.value())).collect::<Vec<_>>(), truth);
}

/// The answers are all that `model` holds in [`from`, `to`).
#[track_caller]
pub fn assert_range(answers: &[Answer], from: &[u8], to: Option<&[u8]>, model: &Model) {
    let keys: Vec<_> = model.keys().map(Vec::as_slice).filter(|key| within(key, from, to)).collect();
    assert_answers(answers, &keys, model);
}

/// The changes are all that differs between the models in [`from`, `to`).
#[track_caller]
pub fn assert_changes(changes: &[Change], from: &[u8], to: Option<&[u8]>, [old, new]: [&Model; 2]) {
    let held = |key| [old, new].map(|model| model.get(key).map(Vec::as_slice));
    let all: BTreeMap<_, _> = old.keys().chain(new.keys()).map(|key| (&key[..], held(key))).collect();
    let truth: Vec<_> = all.into_iter().filter(|(key, [old, new])| old != new && within(key, from, to)).collect();
    let found: Vec<_> = changes.iter().map(|change| (change.key(), [change.before(), change.after()])).collect();
    assert_eq!(found, truth);
}

/// The answers are every change to `key` in `models` after version `after`, oldest first.
#[track_caller]
pub fn assert_history(answers: &[Answer], key: &[u8], after: usize, models: &[Model]) {
    let value = |version: usize| models[version].get(key).map(Vec::as_slice);
    let changed = (after + 1..models.len()).filter(|&version| value(version) != value(version - 1));
    let truth: Vec<_> = changed.map(|version| (version as u64, value(version))).collect();
    assert_eq!(answers.iter().map(|answer| (answer.version(), answer.value())).collect::<Vec<_>>(), truth);
}

pub fn within(key: &[u8], from: &[u8], to: Option<&[u8]>) -> bool {
    from <= key && to.is_none_or(|to| key < to)
}
