//! A dictionary that keeps its updates and a plain map of every version.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::prelude::*;
use sha2::{Digest, Sha256};
use veriset_dictionary::memory::Dictionary;
use veriset_dictionary::scheme::{Edit, Mode, Query, Repository, Scheme};
use veriset_dictionary::schemes::{self, Design};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Error, Fields, Head, MAX_KEY, Result, SecretKey, Trust, VerifiedHead, paged};

pub type Model = BTreeMap<Vec<u8>, Vec<u8>>;

/// The 22 schemes, and some of them again with options. The smaller modulus is for speed.
pub static SCHEMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let named = Scheme::names().into_iter().map(|name| [name, if name.starts_with("acc") { ":bits=2048" } else { "" }]);
    let options = [
        "tuple-spec-ss:generations=3",
        "tuple-spec-lw:generations=4",
        "acc-chain:bits=2048,generations=3,witnesses=author",
    ];
    named.map(|parts| parts.concat()).chain(options.map(String::from)).collect()
});

/// The keys of the random histories, in order: the least and the greatest, prefixes of one another, and plain ones.
pub static KEYS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let odd = [&b""[..], b"\0", b"a", b"a\0", b"ab", b"\xff", &[0xff; MAX_KEY]].map(<[u8]>::to_vec);
    let mut keys: Vec<_> = odd.into_iter().chain((b'b'..=b'r').map(|letter| vec![letter])).collect();
    keys.sort();
    keys
});

pub struct Run {
    pub label: String,
    pub scheme: Scheme,
    pub dictionary: Dictionary,
    /// By version. That of version 0 is left empty for `paged`.
    pub updates: Vec<Vec<u8>>,
    pub models: Vec<Model>,
}

/// The key that signs after so many rotations.
pub fn secret(rotations: u8) -> SecretKey {
    SecretKey::from_seed(&[rotations; 32])
}

/// The key that signed `head`.
pub fn signer(head: &Head) -> SecretKey {
    (0..).map(secret).find(|key| key.public() == head.fields().key).unwrap()
}

/// A trust line with no random part, so that every run is the same.
pub fn trust(name: &str) -> Trust {
    let key = [&[1][..], secret(0).public().as_bytes()].concat();
    let hash = Sha256::digest([name.as_bytes(), b"\n", &key].concat());
    let hash = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    format!("{name}+{hash:08x}+{}", BASE64_STANDARD.encode(key)).parse().unwrap()
}

impl Run {
    pub fn new(label: &str) -> Self {
        Self::named(label, "test")
    }

    pub fn named(label: &str, name: &str) -> Self {
        let scheme = schemes::parse(label).unwrap();
        let mut dictionary = Dictionary::new(scheme.clone(), secret(0), trust(name)).unwrap();
        let first = dictionary.heads()[0].clone();
        let updates = vec![dictionary.author.seal(&first, &secret(0)).unwrap()];
        Self { label: label.into(), scheme, dictionary, updates, models: vec![Model::new()] }
    }

    pub fn design(&self) -> Option<Design> {
        Design::of(&self.scheme)
    }

    pub fn head(&self, version: usize) -> &VerifiedHead {
        &self.dictionary.heads()[version]
    }

    pub fn newest(&self) -> usize {
        self.models.len() - 1
    }

    /// Publishes edits such as "a=1 b=2 c", where a key alone is a deletion, and returns the version.
    pub fn edit(&mut self, edits: &str) -> usize {
        let edits =
            edits.split_whitespace().map(|edit| edit.split_once('=').map_or((edit, None), |(k, v)| (k, Some(v))));
        self.publish(edits.map(|(key, value)| (key.into(), value.map(Into::into))).collect(), Mode::Merge)
    }

    pub fn publish(&mut self, edits: BTreeMap<Vec<u8>, Option<Vec<u8>>>, mode: Mode) -> usize {
        let mut model = if mode == Mode::Merge { self.models[self.newest()].clone() } else { Model::new() };
        for (key, value) in edits.clone() {
            match value {
                Some(value) => model.insert(key, value),
                None => model.remove(&key),
            };
        }
        let edits: Vec<Edit<'_>> = edits.iter().map(|(key, value)| (&key[..], value.as_deref())).collect();
        let made = self.dictionary.author_next(&edits, mode);
        self.accept(made, model)
    }

    pub fn rotate(&mut self, rotations: u8) -> usize {
        let made = self.dictionary.rotate(secret(rotations));
        self.accept(made, self.models[self.newest()].clone())
    }

    /// Adds a seeded history: small and large merges, replacements, versions without edits, and one rotation.
    pub fn wander(&mut self, seed: u64, versions: usize) {
        let mut rng = StdRng::seed_from_u64(seed);
        for round in 0..versions {
            let (count, mode) = match (round, rng.random_range(0..20)) {
                _ if round == versions * 2 / 3 => {
                    self.rotate(1);
                    continue;
                }
                (0, _) => (30, Mode::Merge),
                _ if round == versions - 3 => (0, Mode::Replace),
                (_, 0) => (0, Mode::Merge),
                (_, 1) => (12, Mode::Merge),
                (_, 2) if round > versions / 2 => (20, Mode::Replace),
                _ => (rng.random_range(1..3), Mode::Merge),
            };
            // Values are few, so that old ones come back. One is empty, and one is longer than a hash.
            let values = [None, None, Some(vec![]), Some(vec![1]), Some(vec![2]), Some(vec![3; 40])];
            let mut edit = || (KEYS.choose(&mut rng).unwrap().clone(), values.choose(&mut rng).unwrap().clone());
            self.publish((0..count).map(|_| edit()).collect(), mode);
        }
    }

    pub fn prove(&self, version: usize, keys: &[&[u8]]) -> Vec<u8> {
        self.dictionary.repository.prove(version as u64, &Query::Keys(keys)).unwrap()
    }

    pub fn verify(&self, version: usize, keys: &[&[u8]], proof: &[u8]) -> Result<Vec<Option<Vec<u8>>>> {
        let answers = self.head(version).lookup(keys, proof)?;
        Ok(answers.iter().map(|answer| answer.value().map(<[u8]>::to_vec)).collect())
    }

    pub fn truth(&self, version: usize, keys: &[&[u8]]) -> Vec<Option<Vec<u8>>> {
        keys.iter().map(|&key| self.models[version].get(key).cloned()).collect()
    }

    /// Checks that `repository` proves the truth about `keys`.
    #[track_caller]
    pub fn check(&self, repository: &dyn Repository, version: usize, keys: &[&[u8]]) {
        let proof = repository.prove(version as u64, &Query::Keys(keys)).unwrap();
        assert_eq!(self.verify(version, keys, &proof), Ok(self.truth(version, keys)), "{} at {version}", self.label);
    }

    pub fn empty_repository(&self) -> Box<dyn Repository> {
        match schemes::repository(&self.scheme, self.dictionary.trust().name()) {
            Ok(repository) => repository,
            Err(_) => Box::<paged::MemoryRepository>::default(),
        }
    }

    /// A new repository with the versions before `end`.
    pub fn repository_before(&self, end: usize) -> Box<dyn Repository> {
        let mut repository = self.empty_repository();
        (0..end).for_each(|version| repository.accept(self.head(version), &self.updates[version]).unwrap());
        repository
    }

    /// What a dishonest author would sign in place of a head from before any rotation.
    pub fn forge(&self, version: usize, change: impl FnOnce(&mut Fields)) -> VerifiedHead {
        let mut fields = self.head(version).fields().clone();
        change(&mut fields);
        let signed = SignedHead::sign(Head::new(&fields).unwrap(), None, &secret(0), None).unwrap();
        VerifiedHead::new(signed, self.dictionary.trust()).unwrap()
    }

    fn accept(&mut self, made: Result<(VerifiedHead, Vec<u8>)>, model: Model) -> usize {
        let (head, update) = made.unwrap();
        self.dictionary.repository.accept(&head, &update).unwrap_or_else(|error| panic!("{}: {error}", self.label));
        assert_eq!(head.entries(), model.len() as u64, "{}", self.label);
        self.updates.push(update);
        self.models.push(model);
        self.newest()
    }
}

/// Gives `test` a seeded history in each scheme. They are made once and shared between the tests.
pub fn for_each_history(mut test: impl FnMut(&Run)) {
    SCHEMES.iter().for_each(|label| test(&history(label)));
}

pub fn history(label: &str) -> MutexGuard<'static, Run> {
    static RUNS: LazyLock<Vec<OnceLock<Mutex<Run>>>> =
        LazyLock::new(|| SCHEMES.iter().map(|_| OnceLock::new()).collect());
    let run = RUNS[SCHEMES.iter().position(|known| known == label).unwrap()].get_or_init(|| {
        let mut run = Run::new(label);
        run.wander(6, if label.starts_with("acc") { 14 } else { 48 });
        Mutex::new(run)
    });
    run.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn all_keys() -> Vec<&'static [u8]> {
    KEYS.iter().map(Vec::as_slice).collect()
}

/// `bytes` with one bit changed, at each end and at every `stride`th byte; cut short; and made longer.
pub fn damaged(bytes: &[u8], stride: usize) -> impl Iterator<Item = Vec<u8>> {
    let places = (0..bytes.len()).filter(move |at| at % stride == 0 || *at < 24 || at + 2 >= bytes.len());
    let flipped = places.map(|at| [&bytes[..at], &[bytes[at] ^ 1 << (at / 3 % 8)], &bytes[at + 1..]].concat());
    let cut = [0, 1, bytes.len() / 2, bytes.len().saturating_sub(1)].into_iter().filter(|&end| end < bytes.len());
    flipped.chain(cut.map(|end| bytes[..end].to_vec())).chain([[bytes, &[0]].concat()])
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(outcome: Result<T>, because: &str) {
    assert!(matches!(&outcome, Err(Error::Invalid(why)) if why.contains(because)), "not {because:?}: {outcome:?}");
}

/// The keyed hash of the format's description.
pub fn labelled(purpose: &str, bytes: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(&blake3::derive_key(&format!("veriset 2026-12 schemes v1 {purpose}"), b""), bytes).into()
}
