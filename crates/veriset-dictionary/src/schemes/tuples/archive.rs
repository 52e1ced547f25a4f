//! A repository's tuples of all versions, each with what vouches for it. A persistent search tree for each generation
//! finds the tuple that covers a key in any epoch, for constant room per tuple.

use std::sync::Arc;

use super::layout::{Step, Tuple, Value};
use crate::schemes::design::Balancer;
use crate::schemes::forest::{Forest, Versioned, index};

pub(super) struct Archive<C> {
    shelves: Vec<Shelf<C>>,
    /// For each version, the epoch of each generation.
    epochs: Vec<u64>,
    /// The bytes that the tuples point to.
    heap: usize,
}

pub(super) struct Record<C> {
    pub tuple: Arc<Tuple>,
    pub credential: C,
}

/// One generation.
struct Shelf<C> {
    /// By the tuples' ids.
    records: Vec<Record<C>>,
    /// From lower keys to ids. Its versions are the generation's epochs.
    index: Forest<Versioned>,
    /// For each epoch, the id of the tuple that comes before every key.
    firsts: Vec<u32>,
}

/// The two reference counts in front of a shared allocation.
const COUNTS: usize = 2 * size_of::<usize>();

impl<C: Default> Archive<C> {
    pub fn new(generations: usize) -> Self {
        let shelf = |_| Shelf { records: Vec::new(), index: Forest::new(Balancer::RedBlack), firsts: Vec::new() };
        Self { shelves: (0..generations).map(shelf).collect(), epochs: Vec::new(), heap: 0 }
    }

    /// Files the next version. Its new tuples have no credentials yet.
    pub fn push(&mut self, step: &Step, epochs: &[u64]) {
        self.epochs.extend(epochs);
        self.heap += step.edited_bytes + step.edits * (3 * COUNTS + size_of::<Value>());
        for (shelf, delta) in self.shelves.iter_mut().zip(&step.deltas) {
            for gone in &delta.removed {
                if let (Some(key), Err(_)) =
                    (&gone.lower, delta.added.binary_search_by(|new| new.lower.cmp(&gone.lower)))
                {
                    shelf.index.remove(key);
                }
            }
            let mut first = shelf.firsts.last().copied().unwrap_or(0);
            for tuple in &delta.added {
                let id = index(tuple.id);
                match &tuple.lower {
                    None => first = id,
                    Some(key) if shelf.index.find(key).is_some() => shelf.index.replace(key, &[&id.to_le_bytes()]),
                    Some(key) => shelf.index.insert(key, &[&id.to_le_bytes()], 0),
                }
                shelf.records.push(Record { tuple: Arc::clone(tuple), credential: C::default() });
            }
            shelf.firsts.push(first);
            shelf.index.commit();
            self.heap += delta.added.len() * (COUNTS + size_of::<Tuple>());
        }
    }

    pub fn versions(&self) -> u64 {
        (self.epochs.len() / self.shelves.len()) as u64
    }

    pub fn epochs(&self, version: u64) -> &[u64] {
        &self.epochs[version as usize * self.shelves.len()..][..self.shelves.len()]
    }

    pub fn covering(&self, generation: usize, epoch: u64, key: &[u8]) -> &Record<C> {
        let shelf = &self.shelves[generation];
        shelf.record(epoch, shelf.index.floor(epoch as u32, key))
    }

    /// All the tuples of an epoch.
    pub fn tuples(&self, generation: usize, epoch: u64) -> impl Iterator<Item = &Tuple> {
        let shelf = &self.shelves[generation];
        let entries = [None].into_iter().chain(shelf.index.entries_at(epoch as u32).into_iter().map(Some));
        entries.map(move |entry| &*shelf.record(epoch, entry).tuple)
    }

    /// The credential of a tuple, unless it is too new to be filed.
    pub fn credential(&self, generation: usize, tuple: &Tuple) -> Option<&C> {
        self.shelves[generation].records.get(tuple.id).map(|record| &record.credential)
    }

    pub fn credential_mut(&mut self, generation: usize, tuple: &Tuple) -> &mut C {
        &mut self.shelves[generation].records[tuple.id].credential
    }

    /// The bytes in use, given how many each credential points to.
    pub fn memory(&self, of_record: impl Fn(&Record<C>) -> usize) -> usize {
        let of_shelf = |shelf: &Shelf<C>| {
            let records = size_of_val(&*shelf.records) + shelf.records.iter().map(&of_record).sum::<usize>();
            records + shelf.index.memory() + size_of_val(&*shelf.firsts)
        };
        self.heap + size_of_val(&*self.epochs) + self.shelves.iter().map(of_shelf).sum::<usize>()
    }
}

impl<C> Shelf<C> {
    fn record(&self, epoch: u64, entry: Option<u32>) -> &Record<C> {
        let id = entry.map_or(self.firsts[epoch as usize], |entry| {
            u32::from_le_bytes(self.index.payload(entry).try_into().expect("every payload is an id"))
        });
        &self.records[id as usize]
    }
}
