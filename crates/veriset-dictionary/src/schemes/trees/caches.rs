//! Which subtree hashes a repository keeps. What it does not keep it computes again for each proof.
//!
//! A versioned node's hash depends on the version, since its subtree changes under it.

use crate::schemes::forest::{Id, NIL, index};
use crate::schemes::hash::Hash;

/// A node whose subtree changed in the version being committed.
pub(super) struct Rehashed {
    pub id: Id,
    pub depth: usize,
    pub children: [Id; 2],
    pub hash: Hash,
}

pub(super) trait Caches: Default + Send + Sync + 'static {
    /// A node's hash in the newest committed version, which is always kept.
    fn newest(&self, id: Id) -> &Hash;

    /// A node's hash in an earlier version, if it was kept.
    fn earlier(&self, id: Id, version: u32) -> Option<&Hash>;

    /// Takes the next version, children before parents. `median` is the depth of the tree's middle layer.
    fn commit(&mut self, rehashed: &[Rehashed], median: usize);

    /// The bytes in use.
    fn memory(&self) -> usize;
}

/// One hash a node. If nodes are `IMMUTABLE` it holds for every version, and otherwise for the newest alone.
#[derive(Default)]
pub(super) struct OneEach<const IMMUTABLE: bool>(Vec<Hash>);

impl<const IMMUTABLE: bool> Caches for OneEach<IMMUTABLE> {
    fn newest(&self, id: Id) -> &Hash {
        &self.0[id as usize]
    }

    fn earlier(&self, id: Id, _: u32) -> Option<&Hash> {
        IMMUTABLE.then(|| self.newest(id))
    }

    fn commit(&mut self, rehashed: &[Rehashed], _: usize) {
        for node in rehashed {
            *slot(&mut self.0, node.id) = node.hash;
        }
    }

    fn memory(&self) -> usize {
        size_of_val(&*self.0)
    }
}

/// Every hash that any node ever had.
#[derive(Default)]
pub(super) struct Everywhere(Timelines);

impl Caches for Everywhere {
    fn newest(&self, id: Id) -> &Hash {
        self.0.last(id).expect("every committed node was hashed")
    }

    fn earlier(&self, id: Id, version: u32) -> Option<&Hash> {
        self.0.at(id, version)
    }

    fn commit(&mut self, rehashed: &[Rehashed], _: usize) {
        rehashed.iter().for_each(|node| self.0.push(node.id, node.hash));
        self.0.end_version();
    }

    fn memory(&self) -> usize {
        self.0.memory()
    }
}

/// The past hashes of the middle layer only: constant room for each change, and about sqrt(n) hashes for each proof.
#[derive(Default)]
pub(super) struct Median {
    newest: OneEach<false>,
    past: Timelines,
}

/// Ends the validity of a node's last kept hash. Should a real hash ever equal it, that is just computed again.
const UNKNOWN: Hash = [0xff; 32];

impl Caches for Median {
    fn newest(&self, id: Id) -> &Hash {
        self.newest.newest(id)
    }

    fn earlier(&self, id: Id, version: u32) -> Option<&Hash> {
        self.past.at(id, version).filter(|&hash| *hash != UNKNOWN)
    }

    fn commit(&mut self, rehashed: &[Rehashed], median: usize) {
        self.newest.commit(rehashed, median);
        let is_kept = |past: &Timelines, id| past.last(id).is_some_and(|hash| *hash != UNKNOWN);
        for node in rehashed {
            if node.depth == median {
                self.past.push(node.id, node.hash);
            } else if is_kept(&self.past, node.id) {
                self.past.push(node.id, UNKNOWN);
            }
            // Rotations and growth bring nodes to the middle layer without changing them.
            for child in node.children {
                if node.depth + 1 == median && child != NIL && !is_kept(&self.past, child) {
                    self.past.push(child, *self.newest.newest(child));
                }
            }
        }
        self.past.end_version();
    }

    fn memory(&self) -> usize {
        self.newest.memory() + self.past.memory()
    }
}

/// For each node, its hashes over time. All hashes lie in one array in the order of their versions, so a place in
/// that array is also a date, and a node needs only four bytes beside each.
#[derive(Default)]
struct Timelines {
    hashes: Vec<Hash>,
    /// For each version, how many hashes there were at its end.
    ends: Vec<u32>,
    lists: Vec<List>,
    /// The lists' items. Most lists are too short to be worth an allocation each.
    pool: Vec<u32>,
    /// The outgrown blocks of the pool, by the logarithm of their size.
    free: [Vec<u32>; 32],
}

/// A block of the pool, of the least power of two that holds `length` items. A single item lies in `start` itself.
#[derive(Clone, Copy, Default)]
struct List {
    start: u32,
    length: u32,
}

impl Timelines {
    fn at(&self, id: Id, version: u32) -> Option<&Hash> {
        let (places, end) = (self.places(id), self.ends[version as usize]);
        let place = places[..places.partition_point(|&place| place < end)].last()?;
        Some(&self.hashes[*place as usize])
    }

    fn last(&self, id: Id) -> Option<&Hash> {
        Some(&self.hashes[*self.places(id).last()? as usize])
    }

    fn push(&mut self, id: Id, hash: Hash) {
        let place = index(self.hashes.len());
        self.hashes.push(hash);
        let List { mut start, length } = *slot(&mut self.lists, id);
        if length == 0 {
            start = place;
        } else {
            if length.is_power_of_two() {
                start = self.grow(start, length);
            }
            self.pool[(start + length) as usize] = place;
        }
        self.lists[id as usize] = List { start, length: length + 1 };
    }

    fn end_version(&mut self) {
        self.ends.push(index(self.hashes.len()));
    }

    fn memory(&self) -> usize {
        let words = self.ends.len() + self.pool.len() + self.free.iter().map(Vec::len).sum::<usize>();
        size_of_val(&*self.hashes) + size_of_val(&*self.lists) + words * size_of::<u32>()
    }

    fn places(&self, id: Id) -> &[u32] {
        match self.lists.get(id as usize) {
            None | Some(List { length: 0, .. }) => &[],
            Some(List { start, length: 1 }) => std::slice::from_ref(start),
            Some(list) => &self.pool[list.start as usize..][..list.length as usize],
        }
    }

    /// Moves a full list to a block of twice the size.
    fn grow(&mut self, start: u32, length: u32) -> u32 {
        let class = length.ilog2() as usize;
        let block = self.free[class + 1].pop().unwrap_or_else(|| {
            self.pool.resize(self.pool.len() + 2 * length as usize, 0);
            index(self.pool.len()) - 2 * length
        });
        if length == 1 {
            self.pool[block as usize] = start;
        } else {
            self.pool.copy_within(start as usize..(start + length) as usize, block as usize);
            self.free[class].push(start);
        }
        block
    }
}

fn slot<T: Clone + Default>(by_node: &mut Vec<T>, id: Id) -> &mut T {
    by_node.resize(by_node.len().max(id as usize + 1), T::default());
    &mut by_node[id as usize]
}
