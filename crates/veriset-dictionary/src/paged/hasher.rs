//! Two ways to hash a tree that is described from the bottom up: node by node, or many nodes at once.

use veriset_multiset::Backend;

use super::lanes::{LANES, Lanes, MAX_MESSAGE};
use super::node::{Leaf, children, leaf_key, node_hash, short_node_key};
use crate::log::Hash;

pub(super) trait TreeHasher<'a> {
    /// Stands for a subtree's hash.
    type Node: Copy;

    fn known(&mut self, hash: &Hash) -> Self::Node;

    fn leaf(&mut self, leaf: &Leaf<'a>) -> Self::Node;

    fn interior(&mut self, separator: &'a [u8], left: Self::Node, right: Self::Node) -> Self::Node;

    fn hash(&mut self, node: Self::Node) -> Hash;
}

/// For a single path, in which each hash needs the one before.
pub(super) struct OneByOne;

impl<'a> TreeHasher<'a> for OneByOne {
    type Node = Hash;

    #[inline]
    fn known(&mut self, hash: &Hash) -> Hash {
        *hash
    }

    #[inline]
    fn leaf(&mut self, leaf: &Leaf<'a>) -> Hash {
        leaf.hash()
    }

    #[inline]
    fn interior(&mut self, separator: &'a [u8], left: Hash, right: Hash) -> Hash {
        node_hash(separator, &left, &right)
    }

    fn hash(&mut self, node: Hash) -> Hash {
        node
    }
}

/// For a bushy tree. It notes the nodes, and later hashes those of one height side by side.
pub(super) struct ManyAtOnce<'a> {
    hashes: Vec<Hash>,
    /// The slots of children whose parent has been hashed. They keep their hash until another node is described.
    free: Vec<usize>,
    leaves: Vec<(usize, &'a [u8])>,
    /// By height: a node waits only for nodes in earlier lists.
    interiors: Vec<Vec<Interior<'a>>>,
}

struct Interior<'a> {
    slot: usize,
    separator: &'a [u8],
    children: [usize; 2],
}

/// The nodes are hashed whenever this many leaves wait, while they are still in the cache.
pub(super) const MOST_WAITING_LEAVES: usize = 256;

impl<'a> TreeHasher<'a> for ManyAtOnce<'a> {
    /// A slot in `hashes`, and a height.
    type Node = (usize, usize);

    #[inline(always)]
    fn known(&mut self, hash: &Hash) -> Self::Node {
        let slot = self.free.pop().unwrap_or(self.hashes.len());
        match self.hashes.get_mut(slot) {
            Some(reused) => *reused = *hash,
            None => self.hashes.push(*hash),
        }
        (slot, 0)
    }

    #[inline]
    fn leaf(&mut self, leaf: &Leaf<'a>) -> Self::Node {
        if leaf.encoding.len() > MAX_MESSAGE {
            return self.known(&leaf.hash());
        }
        if self.leaves.len() == MOST_WAITING_LEAVES {
            self.work();
        }
        let node = self.known(&Hash::default());
        self.leaves.push((node.0, leaf.encoding));
        node
    }

    #[inline(always)]
    fn interior(&mut self, separator: &'a [u8], left: Self::Node, right: Self::Node) -> Self::Node {
        let (slot, height) = (self.known(&Hash::default()).0, left.1.max(right.1));
        if self.interiors.len() <= height {
            self.interiors.resize_with(height + 1, || Vec::with_capacity(2 * LANES));
        }
        self.interiors[height].push(Interior { slot, separator, children: [left.0, right.0] });
        (slot, height + 1)
    }

    fn hash(&mut self, (slot, _): Self::Node) -> Hash {
        if !self.leaves.is_empty() || self.interiors.iter().any(|waiting| !waiting.is_empty()) {
            self.work();
        }
        self.hashes[slot]
    }
}

impl ManyAtOnce<'_> {
    pub(super) fn new() -> Self {
        let (hashes, free) = (Vec::with_capacity(128), Vec::with_capacity(128));
        Self { hashes, free, leaves: Vec::with_capacity(32), interiors: Vec::with_capacity(8) }
    }

    fn work(&mut self) {
        let (mut lanes, hashes, backend) = (Lanes::default(), &mut self.hashes, Backend::current());
        for group in self.leaves.chunks(LANES) {
            group.iter().enumerate().for_each(|(lane, (_, encoding))| lanes.set(lane, leaf_key(), encoding));
            group.iter().zip(lanes.hash(backend)).for_each(|((slot, _), hash)| hashes[*slot] = hash);
        }
        self.leaves.clear();

        let mut lanes = Lanes::default();
        for waiting in &mut self.interiors {
            for group in waiting.chunks(LANES) {
                let mut slots = [None; LANES];
                for (lane, node) in group.iter().enumerate() {
                    let [left, right] = node.children.map(|child| &hashes[child]);
                    match short_node_key(node.separator).filter(|_| group.len() > 2) {
                        Some(key) => {
                            lanes.set(lane, &key, &children(left, right));
                            slots[lane] = Some(node.slot);
                        }
                        None => hashes[node.slot] = node_hash(node.separator, left, right),
                    }
                }
                if slots.iter().any(Option::is_some) {
                    let done =
                        slots.into_iter().zip(lanes.hash(backend)).filter_map(|(slot, hash)| Some((slot?, hash)));
                    done.for_each(|(slot, hash)| hashes[slot] = hash);
                }
            }
            self.free.extend(waiting.drain(..).flat_map(|node| node.children));
        }
    }
}
