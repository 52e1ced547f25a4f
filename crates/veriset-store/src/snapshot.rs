//! One verified version, and the questions that it answers. Every answer is verified before it is returned.

use std::sync::Arc;

use veriset_dictionary::log::Log;
use veriset_dictionary::scheme::Query;
use veriset_dictionary::{Answer, Change, Error, MAX_KEY, Page, Proof, Result, VerifiedHead, sorted_keys};

use crate::Source;

#[derive(Clone)]
pub struct Snapshot {
    source: Arc<dyn Source>,
    head: VerifiedHead,
    newest: VerifiedHead,
    /// The proof of `head` under `newest`; empty when they are the same.
    ancestor: Arc<[u8]>,
}

/// How many heads [`Snapshot::log`] verifies at a time.
const HEADS_PER_PAGE: u64 = 256;

impl Snapshot {
    /// How many keys are asked for in one proof, and how many leaves in one page of a range.
    pub const BATCH: usize = 10_000;

    pub(crate) fn new(source: Arc<dyn Source>, newest: VerifiedHead) -> Self {
        Self { source, head: newest.clone(), newest, ancestor: Arc::new([]) }
    }

    pub fn head(&self) -> &VerifiedHead {
        &self.head
    }

    pub fn is_local(&self) -> bool {
        self.source.is_local()
    }

    /// Any version up to the newest that was found.
    pub fn at(&self, version: u64) -> Result<Self> {
        let newest = self.newest.version();
        if version > newest {
            return Err(Error::Unavailable(format!("there is no version {version} here; the newest is {newest}")));
        }
        if version == newest {
            return Ok(Self::new(self.source.clone(), self.newest.clone()));
        }
        let proof = self.source.ancestor(version, newest)?;
        Ok(Self { head: self.newest.ancestor(version, &proof)?, ancestor: proof.into(), ..self.clone() })
    }

    /// Answers in the order of `keys`.
    pub fn get(&self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        for batch in keys.chunks(Self::BATCH) {
            let body = self.source.prove(self.head.version(), &Query::Keys(&sorted_keys(batch)?))?;
            answers.append(&mut self.head.lookup_unsorted(batch, &body)?);
        }
        Ok(answers)
    }

    /// As [`Snapshot::get`], with one proof file for all the keys.
    pub fn prove(&self, keys: &[impl AsRef<[u8]>]) -> Result<(Vec<Answer>, Vec<u8>)> {
        let sorted = sorted_keys(keys)?;
        let body = self.source.prove(self.head.version(), &Query::Keys(&sorted))?;
        Ok((self.head.lookup_unsorted(keys, &body)?, Proof::encode(&self.head, &self.ancestor, &sorted, &body)))
    }

    /// A first page of the entries in [`from`, `to`), of at most `limit` leaves.
    pub fn range(&self, from: &[u8], to: Option<&[u8]>, limit: usize) -> Result<Page<Answer>> {
        self.head.fields().scheme.require_paged("a range")?;
        if from.len().max(to.map_or(0, <[u8]>::len)) > MAX_KEY {
            return Err(Error::Input(format!("the end of a range is over the limit of {MAX_KEY} bytes")));
        }
        self.head.range(from, to, &self.source.prove(self.head.version(), &Query::Range { from, to, limit })?)
    }

    /// A first page of the differences from `base` to this version, among the keys from `from` on.
    pub fn changes(&self, base: &Self, from: &[u8]) -> Result<Page<Change>> {
        self.head.fields().scheme.require_paged("the changes between versions")?;
        let query = Query::Changes { base: base.head.version(), from };
        self.head.changes(&base.head, from, &self.source.prove(self.head.version(), &query)?)
    }

    /// Every version up to this one that changed `key`, oldest first.
    pub fn history(&self, key: &[u8]) -> Result<Vec<Answer>> {
        self.head.fields().scheme.require_paged("a key's history")?;
        sorted_keys(&[key])?;
        let (mut changes, mut next) = (Vec::new(), Some(self.head.clone()));
        while let Some(head) = next {
            let page = head.history(key, &self.source.history(head.version(), key)?)?;
            changes.extend(page.items);
            next = page.next;
        }
        changes.reverse();
        Ok(changes)
    }

    /// The next heads after those in `log`, up to this one; none once `log` has them all. Start from an empty log.
    pub fn log(&self, log: &mut Log) -> Result<Vec<VerifiedHead>> {
        if log.size() > self.head.version() {
            return Ok(Vec::new());
        }
        let last = self.at(self.head.version().min(log.size() + HEADS_PER_PAGE))?.head;
        let heads = self.source.heads(log.size()..last.version())?;
        last.heads_since(log, &heads)
    }
}
