//! The `paged` scheme in a store: its pages are read where they lie, so nothing is ever rebuilt.

use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use veriset_base::{Error, Result};
use veriset_dictionary::paged::{self, Locator, NodeHash, Pages, Sink, Tree};
use veriset_dictionary::scheme::{Observer, Query};
use veriset_dictionary::{Cause, Head, prove_ancestor};

use crate::engine::{Drafted, Engine, Job, Signers, Stored};
use crate::record::Record;

pub(crate) struct Paged(pub(crate) NodeHash);

impl Engine for Paged {
    fn draft(&self, store: &dyn Stored, job: Job<'_, '_>, sink: &mut dyn Sink) -> Result<Drafted> {
        let (old, version) = (job.previous.map_or(Ok(Tree::empty(self.0)), tree)?, job.version());
        let new = paged::apply(store, sink, old, version, job.edits, job.mode, job.observer)?;
        Ok(Drafted { root: new.hash.to_vec(), location: new.location() })
    }

    fn resume(
        &self,
        store: &dyn Stored,
        previous: Option<&Record>,
        head: &Head,
        at: &[u8],
        _: Signers<'_>,
    ) -> Result<()> {
        let old = previous.map_or(Ok(Tree::empty(self.0)), tree)?;
        Ok(paged::audit(store, old, Tree::open(head, at)?, head.version(), &mut |_, _, _| ())?)
    }

    fn prove(&self, store: &dyn Stored, record: &Record, query: &Query<'_>, most_read: usize) -> Result<Vec<u8>> {
        let new = tree(record)?;
        Ok(match *query {
            // Other proofs come in pages, but one for many keys holds all their values.
            Query::Keys(keys) => paged::prove_keys(&Rationed { store, limit: most_read, read: 0.into() }, &new, keys),
            Query::Range { from, to, limit } => paged::prove_range(store, &new, from, to, limit),
            Query::Changes { base, from } => {
                paged::prove_changes(store, [(base, tree(&*store.record(base)?)?), (record.version(), new)], from)
            }
        }?)
    }

    fn history(&self, store: &dyn Stored, record: &Record, key: &[u8]) -> Result<Vec<u8>> {
        Ok(paged::prove_history(store, (record.version(), tree(record)?), key, |version| {
            let earlier = store.record(version)?;
            let proof = prove_ancestor(earlier.head(), record.version(), |size| Ok(store.record(size)?.log.clone()))?;
            Ok((tree(&earlier)?, proof))
        })?)
    }

    fn audit(&self, store: &dyn Stored, previous: Option<&Record>, record: &Record, seen: Observer<'_>) -> Result<()> {
        let (old, new) = (previous.map_or(Ok(Tree::empty(self.0)), tree)?, tree(record)?);
        Ok(paged::audit(store, old, new, record.version(), seen)?)
    }

    fn check_whole(&self, store: &dyn Stored, record: &Record) -> Result<()> {
        Ok(paged::check_whole(store, tree(record)?)?)
    }

    /// More than the pages that one change can rewrite, with the longest keys.
    fn bytes_per_change(&self) -> Option<u64> {
        Some(1 << 20)
    }
}

fn tree(record: &Record) -> Result<Tree> {
    if record.is_withdrawn() {
        return Err(Cause::Withdrawn { version: record.version() }.into());
    }
    Ok(Tree::open(record.head(), &record.location)?)
}

struct Rationed<'a> {
    store: &'a dyn Stored,
    limit: usize,
    read: AtomicUsize,
}

impl Pages for Rationed<'_> {
    fn read(&self, at: Locator) -> veriset_dictionary::Result<Bytes> {
        let before = self.read.fetch_add(at.length as usize, Ordering::Relaxed);
        if before + at.length as usize > self.limit {
            return Err(Error::from(Cause::ProofTooLarge { limit: self.limit }).into());
        }
        self.store.read(at)
    }

    fn damaged(&self, at: Locator, reason: veriset_dictionary::codec::Invalid) -> veriset_dictionary::Error {
        self.store.damaged(at, reason)
    }
}
