//! The Merkle hash of a tree's nodes.

use super::caches::Rehashed;
use crate::schemes::forest::{Forest, Id, LEFT, NIL, Node, Nodes, RIGHT};
use crate::schemes::hash::{Hash, Label, keyed, label};

/// The hash of the empty subtree. Nobody knows a node that has it.
pub(super) const EMPTY: Hash = [0; 32];

/// What a node's hash binds beside its children.
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    /// A key, and the hash of its value.
    Entry(&'a [u8], Hash),
    /// A key above the bottom level of a skip list.
    Tower(&'a [u8]),
    Sentinel,
}

impl<'a> Content<'a> {
    pub fn of(forest: &'a Forest<impl Nodes>, node: Node) -> Self {
        match forest.key(node.entry) {
            None => Self::Sentinel,
            Some(key) if forest.holds_value(node) => Self::Entry(key, *split_payload(forest, node.entry).0),
            Some(key) => Self::Tower(key),
        }
    }

    pub fn key(self) -> Option<&'a [u8]> {
        match self {
            Self::Entry(key, _) | Self::Tower(key) => Some(key),
            Self::Sentinel => None,
        }
    }

    pub fn hash(&self, left: &Hash, right: &Hash) -> Hash {
        static ENTRY: Label = label!("tree entry");
        static TOWER: Label = label!("tree tower");
        static SENTINEL: Label = label!("tree sentinel");
        match self {
            Self::Entry(key, value) => keyed(&ENTRY, &[left, right, value, key]),
            Self::Tower(key) => keyed(&TOWER, &[left, right, key]),
            Self::Sentinel => keyed(&SENTINEL, &[left, right]),
        }
    }
}

/// Binds the rank too, which has four bytes or, in a red-black tree, none. Otherwise a server could be given a wrong
/// rank that happens to leave today's shape alone.
pub(super) fn value_hash(rank: &[u8], value: &[u8]) -> Hash {
    static RANKED: Label = label!("tree ranked value");
    static PLAIN: Label = label!("tree value");
    keyed(if rank.is_empty() { &PLAIN } else { &RANKED }, &[rank, value])
}

/// An entry's value hash and value.
pub(super) fn split_payload(forest: &Forest<impl Nodes>, entry: u32) -> (&Hash, &[u8]) {
    forest.payload(entry).split_first_chunk().expect("a tree's payloads begin with a hash")
}

/// Hashes a subtree down to the nodes whose hashes are `known`, and reports each node that it had to hash.
pub(super) fn subtree_hash<'a>(
    forest: &Forest<impl Nodes>,
    mut next: Id,
    look: impl Fn(Id) -> Node,
    known: impl Fn(Id) -> Option<&'a Hash>,
    mut report: impl FnMut(Rehashed),
) -> Hash {
    // The nodes above `next`, each with its left child's hash once that is done.
    let mut above: Vec<(Id, Node, Option<Hash>)> = Vec::new();
    loop {
        let Some(mut hash) = (if next == NIL { Some(EMPTY) } else { known(next).copied() }) else {
            let node = look(next);
            above.push((next, node, None));
            next = node.children[LEFT];
            continue;
        };
        while let Some(&(id, node, Some(left))) = above.last() {
            above.pop();
            hash = Content::of(forest, node).hash(&left, &hash);
            report(Rehashed { id, depth: above.len(), children: node.children, hash });
        }
        let Some((_, node, left)) = above.last_mut() else { return hash };
        (*left, next) = (Some(hash), node.children[RIGHT]);
    }
}
