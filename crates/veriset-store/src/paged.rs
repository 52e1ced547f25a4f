//! The `paged` scheme in a store: its pages are read where they lie, so nothing is ever rebuilt.

use veriset_dictionary::Result;
use veriset_dictionary::paged::{self, Sink, Tree};
use veriset_dictionary::scheme::{Observer, Query};

use crate::engine::{Draft, Engine, Job};
use crate::{Record, Store};

pub(crate) struct Paged;

impl Engine for Paged {
    fn draft(&self, store: &Store, job: Job<'_, '_>, sink: &mut dyn Sink) -> Result<Draft> {
        let (old, version) = (job.previous.map_or(Ok(Tree::EMPTY), tree)?, job.version());
        let new = paged::apply(store.storage(), sink, old, version, job.edits, job.mode, job.observer)?;
        Ok(Draft { root: new.hash.to_vec(), location: new.location() })
    }

    fn prove(&self, store: &Store, record: &Record, query: &Query<'_>) -> Result<Vec<u8>> {
        let (pages, new) = (store.storage(), tree(record)?);
        match *query {
            Query::Keys(keys) => paged::prove_keys(pages, &new, keys),
            Query::Range { from, to, limit } => paged::prove_range(pages, &new, from, to, limit),
            Query::Changes { base, from } => {
                paged::prove_changes(pages, [(base, tree(&*store.record(base)?)?), (record.version(), new)], from)
            }
        }
    }

    fn audit(&self, store: &Store, previous: Option<&Record>, record: &Record, observer: Observer<'_>) -> Result<()> {
        let (old, new) = (previous.map_or(Ok(Tree::EMPTY), tree)?, tree(record)?);
        paged::audit(store.storage(), old, new, record.version(), observer)
    }
}

pub(crate) fn prove_history(store: &Store, record: &Record, key: &[u8]) -> Result<Vec<u8>> {
    record.head().fields().scheme.require_paged("a key's history")?;
    paged::prove_history(store.storage(), (record.version(), tree(record)?), key, |version| {
        Ok((tree(&*store.record(version)?)?, crate::Source::ancestor(store, version, record.version())?))
    })
}

fn tree(record: &Record) -> Result<Tree> {
    Ok(Tree::open(record.head(), &record.location)?)
}
