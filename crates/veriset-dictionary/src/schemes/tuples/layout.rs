//! The tuples of the newest version. The author and the server each keep them and derive the same changes from the
//! same edits, so no tuple is ever sent in an update.
//!
//! A generation cuts the key space into half-open intervals, one tuple each. An edit goes to generation 0, the
//! youngest; from time to time the younger generations are merged into an older one and emptied. Each generation
//! counts its own *epochs*: a new one begins whenever it is written.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, OnceLock};

use veriset_accumulator::rsa::Prime;

use crate::schemes::hash::Hash;
use crate::schemes::update::Held;

pub(super) type Bytes = Arc<[u8]>;

/// "`lower` has this value, and this generation has no other key before `upper`."
pub(super) struct Tuple {
    /// Counts the tuples of a generation from 0.
    pub id: usize,
    /// None is before every key.
    pub lower: Option<Bytes>,
    /// None is after every key.
    pub upper: Option<Bytes>,
    /// None under a key is a tombstone, which hides the key in older generations.
    pub value: Option<Arc<Value>>,
    /// The first epoch that held this very tuple. One that goes and comes back is born again.
    pub born: u64,
    /// The epoch of the next older generation, which never changes while this tuple lives; 0 in the oldest.
    pub older: u64,
    /// Its representative in an accumulator, once that has been needed.
    pub prime: OnceLock<Box<Prime>>,
}

pub(super) struct Value {
    pub hash: Hash,
    pub bytes: Box<[u8]>,
}

/// How much of the layout a version writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// No edits, and no new epoch.
    Nothing,
    /// This generation takes the edits and all that the younger ones held.
    Generation(usize),
    /// As for the oldest generation, and every tuple is born again: the first version, and each new key.
    Everything,
}

pub(super) struct Layout {
    generations: Vec<Generation>,
    pub clock: Clock,
}

#[derive(Clone)]
pub(super) struct Clock {
    /// Each generation's epoch; empty before the first version.
    pub epochs: Vec<u64>,
    /// For each generation, the tuples written in it and the younger ones since they were last emptied.
    spent: Vec<u64>,
}

/// What one version did.
pub(super) struct Step {
    /// For each generation that it wrote, youngest first.
    pub deltas: Vec<Delta>,
    pub edits: usize,
    /// The length of the edits' keys and values.
    pub edited_bytes: usize,
    before: Clock,
}

/// The tuples that went and came in one generation. `added` is in the order of the keys.
pub(super) struct Delta {
    pub removed: Vec<Arc<Tuple>>,
    pub added: Vec<Arc<Tuple>>,
}

#[derive(Default)]
struct Generation {
    tuples: BTreeMap<Option<Bytes>, Arc<Tuple>>,
    next_id: usize,
}

/// Values by key, where none is a deletion.
pub(super) type Cells = BTreeMap<Option<Bytes>, Option<Arc<Value>>>;

impl Layout {
    pub fn new(generations: usize) -> Self {
        let clock = Clock { epochs: Vec::new(), spent: vec![0; generations] };
        Self { generations: (0..generations).map(|_| Generation::default()).collect(), clock }
    }

    pub fn tuples(&self, generation: usize) -> impl ExactSizeIterator<Item = &Arc<Tuple>> {
        self.generations[generation].tuples.values()
    }

    /// The cheapest reach for a version with so many edits.
    ///
    /// Generations 0 to i are merged into the next once rewriting them has cost i + 1 times what rewriting that one
    /// does. With K edits a version and two generations, an epoch then lasts sqrt(2n/K) versions, which is the best
    /// length, without anyone knowing n or K beforehand. With C generations and K = 1, a version writes in the order
    /// of C n^(1/C) tuples.
    pub fn best_reach(&self, edits: usize) -> Reach {
        if edits == 0 {
            return Reach::Nothing;
        }
        let (mut oldest, mut size) = (0, edits as u64);
        while let Some(next) = self.generations.get(oldest + 1) {
            size += self.generations[oldest].tuples.len() as u64;
            if self.clock.spent[oldest] + size < (oldest as u64 + 1) * next.tuples.len() as u64 {
                break;
            }
            oldest += 1;
        }
        Reach::Generation(oldest)
    }

    pub fn advance(&mut self, mut cells: Cells, reach: Reach) -> Step {
        let before = self.clock.clone();
        let (count, edits) = (self.generations.len(), cells.len());
        let keys = cells.keys().flatten().map(|key| key.len());
        let edited_bytes = keys.chain(cells.values().flatten().map(|value| value.bytes.len())).sum();
        let target = match reach {
            Reach::Nothing => return Step { deltas: Vec::new(), edits, edited_bytes, before },
            Reach::Generation(target) => target,
            Reach::Everything => count - 1,
        };
        self.clock.epochs.iter_mut().take(target + 1).for_each(|epoch| *epoch += 1);
        self.clock.epochs.resize(count, 0);

        let mut deltas = Vec::with_capacity(target + 1);
        for (at, generation) in self.generations.iter_mut().enumerate().take(target + 1) {
            let mut removed = Vec::new();
            let mut pending = Cells::new();
            if at < target || reach == Reach::Everything {
                removed.extend(std::mem::take(&mut generation.tuples).into_values());
                pending.insert(None, None);
                for tuple in removed.iter().filter(|tuple| tuple.lower.is_some()) {
                    cells.entry(tuple.lower.clone()).or_insert_with(|| tuple.value.clone());
                }
            }
            if at == target {
                generation.take(std::mem::take(&mut cells), at + 1 == count, &mut removed, &mut pending);
            }
            let older = self.clock.epochs.get(at + 1).copied().unwrap_or(0);
            deltas.push(Delta { removed, added: generation.add(&pending, self.clock.epochs[at], older) });
        }

        let written: u64 = self.generations[..=target].iter().map(|generation| generation.tuples.len() as u64).sum();
        for (at, spent) in self.clock.spent.iter_mut().enumerate() {
            *spent = if at < target { 0 } else { *spent + written };
        }
        Step { deltas, edits, edited_bytes, before }
    }

    /// Takes back the latest step.
    pub fn undo(&mut self, step: Step) {
        self.clock = step.before;
        for (generation, delta) in self.generations.iter_mut().zip(step.deltas) {
            generation.next_id -= delta.added.len();
            for tuple in delta.added {
                generation.tuples.remove(&tuple.lower);
            }
            generation.tuples.extend(delta.removed.into_iter().map(|tuple| (tuple.lower.clone(), tuple)));
        }
    }

    /// The bytes in use, but for the tuples themselves, which the archive shares and counts.
    pub fn memory(&self) -> usize {
        let tuples: usize = self.generations.iter().map(|generation| generation.tuples.len()).sum();
        // A B-tree's nodes are about two thirds full.
        tuples * size_of::<(Option<Bytes>, Arc<Tuple>)>() * 3 / 2
    }
}

impl Held for Layout {
    fn get(&self, key: &[u8]) -> Option<&[u8]> {
        let key = Some(key.into());
        let tuple = self.generations.iter().find_map(|generation| generation.tuples.get(&key))?;
        tuple.value.as_ref().map(|value| &*value.bytes)
    }

    fn keys(&self) -> Vec<&[u8]> {
        let oldest_first = self.generations.iter().rev().flat_map(|generation| generation.tuples.values());
        let present: BTreeMap<_, _> = oldest_first.map(|tuple| (&tuple.lower, tuple.value.is_some())).collect();
        present.into_iter().filter_map(|(key, present)| key.as_deref().filter(|_| present)).collect()
    }
}

impl Generation {
    /// Moves every tuple that `cells` make untrue to `removed`, and lists in `pending` the keys that need a new one.
    fn take(&mut self, mut cells: Cells, is_oldest: bool, removed: &mut Vec<Arc<Tuple>>, pending: &mut Cells) {
        let hash = |value: &Option<Arc<Value>>| value.as_ref().map(|value| value.hash);
        cells.retain(|key, value| self.tuples.get(key).is_none_or(|held| hash(&held.value) != hash(value)));
        for (key, value) in &cells {
            removed.extend(self.tuples.remove(key));
            // The oldest generation has nothing to hide.
            if value.is_some() || !is_oldest {
                pending.insert(key.clone(), value.clone());
            }
        }
        for key in cells.keys() {
            if let Some((lower, before)) = self.tuples.range(..key).next_back()
                && before.upper != self.key_after(lower, pending)
            {
                let before = Arc::clone(before);
                self.tuples.remove(&before.lower);
                pending.insert(before.lower.clone(), before.value.clone());
                removed.push(before);
            }
        }
    }

    fn add(&mut self, pending: &Cells, born: u64, older: u64) -> Vec<Arc<Tuple>> {
        let added: Vec<_> = (self.next_id..)
            .zip(pending)
            .map(|(id, (lower, value))| {
                let upper = self.key_after(lower, pending);
                Arc::new(Tuple {
                    id,
                    lower: lower.clone(),
                    upper,
                    value: value.clone(),
                    born,
                    older,
                    prime: OnceLock::new(),
                })
            })
            .collect();
        self.next_id += added.len();
        self.tuples.extend(added.iter().map(|tuple| (tuple.lower.clone(), Arc::clone(tuple))));
        added
    }

    fn key_after(&self, key: &Option<Bytes>, pending: &Cells) -> Option<Bytes> {
        let held = self.tuples.range((Excluded(key), Unbounded)).next().map(|(key, _)| key);
        let coming = pending.range((Excluded(key), Unbounded)).next().map(|(key, _)| key);
        held.into_iter().chain(coming).min()?.clone()
    }
}
