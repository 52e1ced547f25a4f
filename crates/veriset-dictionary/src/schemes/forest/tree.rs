//! The entries and roots of all versions, and the steps from which the balancers are built.

use std::cmp::Ordering;

use super::nodes::{Id, LEFT, NIL, Node, Nodes, RIGHT, SENTINEL, index};
use crate::schemes::design::Balancer;

/// The trees of all committed versions, numbered from 0, and the changes made since the last of them.
pub(in crate::schemes) struct Forest<N> {
    pub balancer: Balancer,
    pub nodes: N,
    pub(super) root: Id,
    roots: Vec<Id>,
    pub(super) entries: Vec<Entry>,
    pub(super) committed_entries: usize,
    /// Each entry's key, followed by its payload.
    bytes: Vec<u8>,
    /// The colours that committed entries had before the open changes.
    pub(super) repainted: Vec<(u32, bool)>,
}

/// A key and its payload, shared by all the nodes that hold them.
pub(super) struct Entry {
    start: usize,
    key_length: u32,
    payload_length: u32,
    pub(super) rank: u32,
    /// Only the newest tree is ever balanced, so a colour needs no history.
    pub(super) red: bool,
}

impl<N: Nodes> Forest<N> {
    pub fn new(balancer: Balancer) -> Self {
        Self {
            balancer,
            nodes: N::default(),
            root: NIL,
            roots: Vec::new(),
            entries: Vec::new(),
            committed_entries: 0,
            bytes: Vec::new(),
            repainted: Vec::new(),
        }
    }

    /// The entry with the greatest key up to `key` in a version of a red-black tree or a treap.
    pub fn floor(&self, version: u32, key: &[u8]) -> Option<u32> {
        self.floor_by(self.root_at(version), key, |id| self.nodes.at(id, version))
    }

    /// The entries of a committed version, in the order of their keys.
    pub fn entries_at(&self, version: u32) -> Vec<u32> {
        let (mut entries, mut above, mut id) = (Vec::new(), Vec::new(), self.root_at(version));
        loop {
            while id != NIL {
                let node = self.nodes.at(id, version);
                above.push(node);
                id = node.children[LEFT];
            }
            let Some(node) = above.pop() else { return entries };
            if self.holds_value(node) {
                entries.push(node.entry);
            }
            id = node.children[RIGHT];
        }
    }

    /// False for a skip list's sentinels, and for the nodes above the bottom of a tower.
    pub fn holds_value(&self, node: Node) -> bool {
        node.entry != SENTINEL && (self.balancer != Balancer::SkipList || node.children[LEFT] == NIL)
    }

    /// Freezes the newest tree as the next version.
    pub fn commit(&mut self) {
        self.nodes.commit();
        self.roots.push(self.root);
        self.committed_entries = self.entries.len();
        self.repainted = Vec::new();
    }

    /// Forgets every change since the last commit.
    pub fn roll_back(&mut self) {
        self.nodes.roll_back();
        self.root = self.roots.last().copied().unwrap_or(NIL);
        while let Some((entry, red)) = self.repainted.pop() {
            self.entries[entry as usize].red = red;
        }
        if let Some(first) = self.entries.get(self.committed_entries) {
            self.bytes.truncate(first.start);
        }
        self.entries.truncate(self.committed_entries);
    }

    pub fn root(&self) -> Id {
        self.root
    }

    pub fn root_at(&self, version: u32) -> Id {
        self.roots[version as usize]
    }

    /// How many versions are committed.
    pub fn versions(&self) -> u32 {
        index(self.roots.len())
    }

    /// An entry's key. The sentinel has none, which sorts before all others.
    pub fn key(&self, entry: u32) -> Option<&[u8]> {
        let entry = self.entries.get(entry as usize)?;
        Some(&self.bytes[entry.start..][..entry.key_length as usize])
    }

    pub fn payload(&self, entry: u32) -> &[u8] {
        let entry = &self.entries[entry as usize];
        &self.bytes[entry.start + entry.key_length as usize..][..entry.payload_length as usize]
    }

    /// What decides an entry's place in a treap, or the height of its tower in a skip list.
    pub fn rank(&self, entry: u32) -> u32 {
        self.entries[entry as usize].rank
    }

    /// The bytes in use.
    pub fn memory(&self) -> usize {
        self.nodes.memory() + size_of_val(&*self.roots) + size_of_val(&*self.entries) + self.bytes.len()
    }

    pub(super) fn add_entry(&mut self, key: &[u8], payload: &[&[u8]], rank: u32, red: bool) -> u32 {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(key);
        payload.iter().for_each(|part| self.bytes.extend_from_slice(part));
        let payload_length = index(self.bytes.len() - start - key.len());
        self.entries.push(Entry { start, key_length: index(key.len()), payload_length, rank, red });
        index(self.entries.len() - 1)
    }

    pub(super) fn floor_by(&self, mut id: Id, key: &[u8], look: impl Fn(Id) -> Node) -> Option<u32> {
        let mut floor = None;
        while id != NIL {
            let node = look(id);
            match Some(key).cmp(&self.key(node.entry)) {
                Ordering::Less => id = node.children[LEFT],
                Ordering::Equal => return Some(node.entry),
                Ordering::Greater => (floor, id) = (Some(node.entry), node.children[RIGHT]),
            }
        }
        floor
    }

    /// The way down a search tree, and the node with `key` at which it ends, or `NIL`.
    pub(super) fn search(&self, key: &[u8]) -> (Vec<(Id, usize)>, Id) {
        let (mut path, mut id) = (Vec::with_capacity(32), self.root);
        while id != NIL {
            let side = match Some(key).cmp(&self.key(self.entry(id))) {
                Ordering::Less => LEFT,
                Ordering::Equal => break,
                Ordering::Greater => RIGHT,
            };
            path.push((id, side));
            id = self.child(id, side);
        }
        (path, id)
    }

    /// Hangs `subtree` at the end of `path`, and returns the top of the path.
    pub(super) fn rebuild(&mut self, path: &[(Id, usize)], subtree: Id) -> Id {
        path.iter().rev().fold(subtree, |child, &(id, side)| self.with_child(id, side, child))
    }

    pub(super) fn with_child(&mut self, id: Id, side: usize, child: Id) -> Id {
        let mut children = self.nodes.newest(id).children;
        children[side] = child;
        self.nodes.relink(id, children)
    }

    pub(super) fn child(&self, id: Id, side: usize) -> Id {
        self.nodes.newest(id).children[side]
    }

    pub(super) fn entry(&self, id: Id) -> u32 {
        self.nodes.newest(id).entry
    }
}
