//! A dictionary with all three roles in one process, for tests, examples and benchmarks.

use std::time::SystemTime;

use crate::ancestor::prove_ancestor;
use crate::contents::Tally;
use crate::log::Log;
use crate::queries::sorted_keys;
use crate::scheme::{Author, Edit, Mode, Query, Repository, Scheme};
#[cfg(feature = "schemes")]
use crate::schemes;
use crate::signed::SignedHead;
use crate::{Error, Fields, Head, Proof, Result, SecretKey, Trust, VerifiedHead, paged};

/// An author, a repository and the signed heads, in memory.
pub struct Dictionary {
    /// Makes the versions.
    pub author: Box<dyn Author>,
    /// Holds them, and makes proofs.
    pub repository: Box<dyn Repository>,
    key: SecretKey,
    trust: Trust,
    heads: Vec<VerifiedHead>,
    /// The log before each head, and after the last.
    logs: Vec<Log>,
}

impl Dictionary {
    /// Version 0 of a `paged` dictionary, under a new key.
    pub fn paged() -> Result<Self> {
        let key = SecretKey::generate()?;
        let trust = Trust::generate("memory", key.public())?;
        Self::new(Scheme::paged(), key, trust)
    }

    /// Version 0 of a dictionary in any scheme that this build has.
    pub fn new(scheme: Scheme, key: SecretKey, trust: Trust) -> Result<Self> {
        let (mut author, repository): (Box<dyn Author>, Box<dyn Repository>) = match scheme.is_paged() {
            true => (Box::<paged::MemoryAuthor>::default(), Box::<paged::MemoryRepository>::default()),
            #[cfg(feature = "schemes")]
            false => (schemes::author(&scheme, trust.name(), &key)?, schemes::repository(&scheme, trust.name())?),
            #[cfg(not(feature = "schemes"))]
            false => return Err(scheme.unknown()),
        };
        let root = author.apply(0, &mut &[][..], Mode::Merge, &mut |_, _, _| ())?;
        let first = Fields::first(&trust, scheme, root, SystemTime::now());
        let mut dictionary = Self { author, repository, key, trust, heads: Vec::new(), logs: vec![Log::default()] };
        let (head, update) = dictionary.sign(&first, None)?;
        dictionary.repository.accept(&head, &update)?;
        Ok(dictionary)
    }

    /// The trust line of version 0.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// Every head so far.
    pub fn heads(&self) -> &[VerifiedHead] {
        &self.heads
    }

    /// Merges `edits`, whose keys ascend strictly, into a new version.
    pub fn publish(&mut self, edits: &[Edit<'_>]) -> Result<()> {
        let (head, update) = self.author_next(edits, Mode::Merge)?;
        self.repository.accept(&head, &update)
    }

    /// The author's half of a publish: the new head, and the update message that the repository has yet to accept.
    pub fn author_next(&mut self, edits: &[Edit<'_>], mode: Mode) -> Result<(VerifiedHead, Vec<u8>)> {
        let fields = self.draft(edits, mode)?;
        self.sign(&fields, None)
    }

    /// The author's half of a rotation to `key`.
    pub fn rotate(&mut self, key: SecretKey) -> Result<(VerifiedHead, Vec<u8>)> {
        self.author.rotate(&key);
        let fields =
            Fields { key: key.public(), retired_key: Some(self.key.public()), ..self.draft(&[], Mode::Merge)? };
        let retired = std::mem::replace(&mut self.key, key);
        self.sign(&fields, Some(&retired))
    }

    /// A proof that the head of `version` is in the log of the head of `newest`.
    pub fn ancestor(&self, version: u64, newest: u64) -> Result<Vec<u8>> {
        self.head(newest)?;
        prove_ancestor(self.head(version)?, newest, |size| Ok(self.logs[size as usize].clone()))
    }

    /// A proof file for `keys` at `version`, under the newest head.
    pub fn proof(&self, keys: &[&[u8]], version: u64) -> Result<Vec<u8>> {
        let (keys, newest) = (sorted_keys(keys)?, &self.heads[self.heads.len() - 1]);
        let body = self.repository.prove(version, &Query::Keys(&keys))?;
        if version == newest.version() {
            return Ok(Proof::encode(newest, &[], &keys, &body));
        }
        let ancestor = self.ancestor(version, newest.version())?;
        Ok(Proof::encode(&newest.ancestor(version, &ancestor)?, &ancestor, &keys, &body))
    }

    fn head(&self, version: u64) -> Result<&VerifiedHead> {
        self.heads.get(version as usize).ok_or_else(|| Error::Input(format!("there is no version {version}")))
    }

    fn draft(&mut self, mut edits: &[Edit<'_>], mode: Mode) -> Result<Fields> {
        let count = self.heads.len();
        let mut fields = self.heads[count - 1].successor(&self.logs[count], SystemTime::now());
        let mut tally = Tally::default();
        fields.root =
            self.author.apply(fields.version, &mut edits, mode, &mut |k, old, new| tally.record(k, old, new))?;
        fields.contents = tally.apply_to(&fields.contents)?;
        Ok(fields)
    }

    fn sign(&mut self, fields: &Fields, retired: Option<&SecretKey>) -> Result<(VerifiedHead, Vec<u8>)> {
        let signed = SignedHead::sign(
            Head::new(fields)?,
            self.heads.last().map(VerifiedHead::anchor),
            &self.key,
            retired.map(|key| key as _),
        )?;
        let head = VerifiedHead::new(signed, &self.trust)?;
        let update = self.author.seal(&head, &self.key)?;
        let mut log = self.logs[self.heads.len()].clone();
        log.push(head.hash());
        self.logs.push(log);
        self.heads.push(head.clone());
        Ok((head, update))
    }
}
