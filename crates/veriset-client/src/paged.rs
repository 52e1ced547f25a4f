//! The `paged` scheme in a store: its pages are read where they lie, so nothing is ever rebuilt.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use veriset_base::Result;
use veriset_dictionary::paged::{self, Editor, Io, Lookups, NodeHash, Sink, Steps, Tree};
use veriset_dictionary::scheme::{Observer, Query};
use veriset_dictionary::{Head, prove_ancestor};

use crate::engine::{Drafted, Engine, Job, Signers, Stored};
use crate::record::Record;

/// How much of the newest tree that it was asked about a reader keeps in memory.
const LOOKUP_BYTES: usize = 256 << 20;
/// The changes over more versions than this, or whose steps have more bytes, are found by comparing the two trees.
const MOST_STEPS: u64 = 1000;
const MOST_STEP_BYTES: usize = 32 << 20;

pub(crate) struct Paged {
    node_hash: NodeHash,
    /// Taken out while in use.
    editor: Mutex<Option<Editor>>,
    /// With its version.
    lookups: RwLock<Option<Arc<(u64, Lookups)>>>,
    /// With the two versions, while their changes are being asked for page by page.
    steps: Mutex<Option<([u64; 2], Option<Steps>)>>,
}

impl Engine for Paged {
    fn draft(&self, store: &dyn Stored, job: Job<'_, '_>, sink: &mut dyn Sink) -> Result<Drafted> {
        let (old, version, io) = (self.tree_of(job.previous)?, job.version(), Io { pages: store, sink });
        let held = self.editor.lock().unwrap_or_else(PoisonError::into_inner).take();
        let mut editor = held.filter(|held| held.tree().is(&old)).unwrap_or_else(|| Editor::new(old, job.memory));
        let new = match job.sweep {
            Some(horizon) => editor.sweep(io, horizon),
            None => editor.apply(io, version, job.edits, job.mode, job.observer),
        }?;
        *self.editor.lock().unwrap_or_else(PoisonError::into_inner) = Some(editor);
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
        let (old, new) = (self.tree_of(previous)?, Tree::open(head, at)?);
        Ok(paged::audit(store, old, new, head.version(), head.horizon(), &mut |_, _, _| ())?)
    }

    fn prove(&self, store: &dyn Stored, record: &Record, query: &Query<'_>, limit: usize) -> Result<Vec<u8>> {
        let (version, new) = (record.version(), record.tree()?);
        match *query {
            Query::Keys(keys) => self.look_up(store, (version, new), keys, limit),
            Query::Range { from, to, limit } => Ok(paged::prove_range(store, &new, from, to, limit)?),
            Query::Changes { base, from } => {
                self.changes(store, [(base, store.record(base)?.tree()?), (version, new)], from)
            }
        }
    }

    fn history(&self, store: &dyn Stored, record: &Record, key: &[u8]) -> Result<Vec<u8>> {
        Ok(paged::prove_history(store, (record.version(), record.tree()?), key, |version| {
            let earlier = store.record(version)?;
            let proof = prove_ancestor(earlier.head(), record.version(), |size| Ok(store.record(size)?.log.clone()))?;
            let is_kept = version >= record.head().horizon() && !earlier.is_dropped();
            Ok((is_kept.then(|| earlier.tree()).transpose()?, proof))
        })?)
    }

    fn audit(&self, store: &dyn Stored, previous: Option<&Record>, record: &Record, seen: Observer<'_>) -> Result<()> {
        let (old, head) = (self.tree_of(previous)?, record.head());
        Ok(paged::audit(store, old, record.tree()?, head.version(), head.horizon(), seen)?)
    }

    fn check_whole(&self, store: &dyn Stored, record: &Record, observer: Observer<'_>) -> Result<()> {
        Ok(paged::check_whole(store, record.tree()?, record.version(), observer)?)
    }

    /// More than the pages that one change can write, with the longest keys.
    fn bytes_per_change(&self) -> Option<u64> {
        Some(1 << 20)
    }
}

impl Paged {
    pub(crate) fn new(node_hash: NodeHash) -> Self {
        Self { node_hash, editor: Mutex::default(), lookups: RwLock::default(), steps: Mutex::default() }
    }

    fn tree_of(&self, record: Option<&Record>) -> Result<Tree> {
        record.map_or(Ok(Tree::empty(self.node_hash)), Record::tree)
    }

    fn look_up(
        &self,
        store: &dyn Stored,
        (version, tree): (u64, Tree),
        keys: &[&[u8]],
        limit: usize,
    ) -> Result<Vec<u8>> {
        let held = self.lookups.read().unwrap_or_else(PoisonError::into_inner).clone();
        let hold =
            |lookups| std::mem::replace(&mut *self.lookups.write().unwrap_or_else(PoisonError::into_inner), lookups);
        let lookups = match held {
            Some(held) if held.1.tree().is(&tree) => held,
            Some(held) if held.0 > version => Arc::new((version, Lookups::new(tree, 0))),
            _ => {
                let new = Arc::new((version, Lookups::new(tree, LOOKUP_BYTES)));
                hold(Some(new.clone()));
                new
            }
        };
        // No hash covers a pointer's place, so one that was kept may be what is wrong.
        let is_stores_fault = |error: &veriset_base::Error| error.kind() != veriset_base::ErrorKind::Input;
        lookups
            .1
            .prove(store, keys, limit)
            .map_err(Into::into)
            .inspect_err(|error| _ = is_stores_fault(error).then(|| hold(None)))
    }

    /// Far away, the two trees are many small reads, where the steps between them are one for each version.
    fn changes(&self, store: &dyn Stored, trees: [(u64, Tree); 2], from: &[u8]) -> Result<Vec<u8>> {
        if !store.reads_cheaply() {
            let versions = [trees[0].0.min(trees[1].0), trees[0].0.max(trees[1].0)];
            let mut held = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
            held.take_if(|(between, _)| *between != versions);
            let (_, steps) = held.get_or_insert_with(|| (versions, read_steps(store, versions)));
            if let Some(Ok(proof)) = steps.as_ref().map(|steps| steps.prove_changes(store, trees, from)) {
                return Ok(proof);
            }
        }
        Ok(paged::prove_changes(store, trees, from)?)
    }
}

/// The steps from one version to a later one, if they are all there and not too many.
fn read_steps(store: &dyn Stored, [first, last]: [u64; 2]) -> Option<Steps> {
    if last - first > MOST_STEPS {
        return None;
    }
    let (mut trees, mut before, mut bytes) = (Vec::new(), store.record(first).ok()?.tree().ok()?, 0);
    for version in first + 1..=last {
        let tree = store.record(version).ok()?.tree().ok()?;
        if tree.hash != std::mem::replace(&mut before, tree).hash {
            bytes += tree.step?.all.length as usize;
            trees.push((bytes <= MOST_STEP_BYTES).then_some(tree)?);
        }
    }
    let mut steps = Steps::default();
    trees.iter().try_for_each(|tree| steps.add(store, tree)).ok().map(|()| steps)
}
