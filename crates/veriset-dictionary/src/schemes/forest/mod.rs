//! Persistent binary search trees: one logical tree per version, sharing what they can.
//!
//! A balancer changes the newest tree only through [`Nodes`], bottom-up, so each of the three works on each way of
//! storing nodes. Nothing here recurses deeper than a red-black tree is high: whoever chooses the ranks can make a
//! treap or a skip list as deep as it is large.

mod nodes;
mod redblack;
mod skiplist;
#[cfg(test)]
mod tests;
mod treap;
mod tree;

pub(super) use nodes::{Copied, Id, LEFT, NIL, Node, Nodes, RIGHT, Versioned, index};
pub(super) use tree::Forest;

use self::tree::Entry;
use super::design::Balancer;

impl<N: Nodes> Forest<N> {
    /// The entry that holds `key` in the newest tree.
    pub fn find(&self, key: &[u8]) -> Option<u32> {
        let entry = match self.balancer {
            Balancer::SkipList => self.entry(skiplist::path(self, key, true).last()?.0),
            _ => self.floor_by(self.root, key, |id| self.nodes.newest(id))?,
        };
        (self.key(entry) == Some(key)).then_some(entry)
    }

    /// Adds a key that is absent. Entries are numbered in the order of the calls to this and to [`Self::replace`].
    pub fn insert(&mut self, key: &[u8], payload: &[&[u8]], rank: u32) {
        let entry = self.add_entry(key, payload, rank, true);
        self.root = match self.balancer {
            Balancer::RedBlack => redblack::insert(self, key, entry),
            Balancer::Treap => treap::insert(self, key, entry),
            Balancer::SkipList => skiplist::insert(self, key, entry),
        };
    }

    /// Gives a key that is present a new payload. That takes a new node: old versions still show the old one.
    pub fn replace(&mut self, key: &[u8], payload: &[&[u8]]) {
        let (path, id) = match self.balancer {
            Balancer::SkipList => {
                let mut path = skiplist::path(self, key, true);
                let (id, _) = path.pop().expect("the key is present");
                (path, id)
            }
            _ => self.search(key),
        };
        let Node { entry, children } = self.nodes.newest(id);
        let Entry { rank, red, .. } = self.entries[entry as usize];
        let entry = self.add_entry(key, payload, rank, red);
        let id = self.nodes.make(Node { entry, children });
        self.root = self.rebuild(&path, id);
    }

    /// Removes a key that is present.
    pub fn remove(&mut self, key: &[u8]) {
        self.root = match self.balancer {
            Balancer::RedBlack => redblack::remove(self, key),
            Balancer::Treap => treap::remove(self, key),
            Balancer::SkipList => skiplist::remove(self, key),
        };
    }
}
