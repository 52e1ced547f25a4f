//! The nodes that some versions added and replaced, by hash. They prove the changes over those versions.

use std::collections::HashMap;

use bytes::Bytes;

use super::changes::{Found, Nodes, Opening, Recorded, Side, prove, reveal, walk};
use super::item::Item;
use super::load::Loader;
use super::past::{self, DAMAGED, Loose};
use super::place::{Fetched, Pages, Tree};
use super::tree::{Body, Node};
use crate::codec::{Invalid, ensure};
use crate::log::Hash;
use crate::{Error, Result};

/// Bounds the memory that a store can make a reader spend.
const MOST_NODES: usize = 1 << 21;

/// What one read for each version gives.
#[derive(Default)]
pub struct Steps(HashMap<Hash, Loose>);

impl Steps {
    /// Reads the [step](Tree::step) of `tree`, if it has one.
    pub fn add(&mut self, pages: &dyn Pages, tree: &Tree) -> Result<()> {
        let Some(step) = tree.step else { return Ok(()) };
        let own = Fetched::new(pages, step, false)?;
        let loader = Loader { pages: &own, node_hash: tree.node_hash, checks_values: true };
        let root = Node::unread(tree.hash, step.root, 1, 1);
        let replaced = &own.bytes[step.all.part(step.root).ok_or(DAMAGED)?.end..];
        match past::decode(loader, &root, replaced, &mut |hash, node| self.insert(hash, node)) {
            Err(Error::Invalid(_)) => return Err(pages.damaged(step.all, DAMAGED)),
            decoded => decoded?,
        };
        // A dishonest tree can reach one page by ever more paths, but an honest node takes at least two bytes.
        let (mut waiting, mut left) = (vec![root], own.bytes.len() / 2);
        while let Some(node) = waiting.pop() {
            left = left.checked_sub(1).ok_or(DAMAGED)?;
            let hash = node.hash;
            let loose = match loader.body(node)? {
                Body::Leaf(item) => Loose::Leaf(item),
                Body::Branch(branch) => {
                    let hashes = branch.children.each_ref().map(|child| child.hash);
                    let is_wanted = |child: &Node| step.all.part(child.place()).is_some();
                    waiting.extend(branch.children.into_iter().filter(is_wanted));
                    Loose::Branch(branch.separator, hashes)
                }
            };
            self.insert(hash, loose)?;
        }
        Ok(())
    }

    /// As [`prove_changes`](super::prove_changes). It fails unless every version in between has been added.
    pub fn prove_changes(&self, pages: &dyn Pages, trees: [(u64, Tree); 2], from: &[u8]) -> Result<Vec<u8>> {
        prove(Recorded::new(Held { steps: self, pages }), sides(trees), from)
    }

    /// Establishes that all the changes between the trees can be proved.
    pub(super) fn check(&self, pages: &dyn Pages, trees: [(u64, Tree); 2]) -> Result<()> {
        let mut nodes = Held { steps: self, pages };
        walk(&mut nodes, sides(trees), b"", &mut |nodes, old, new| reveal(nodes, old, new).map(drop)).map(drop)
    }

    fn insert(&mut self, hash: Hash, node: Loose) -> Result<(), Invalid> {
        self.0.insert(hash, node);
        ensure(self.0.len() <= MOST_NODES, DAMAGED.0)
    }
}

fn sides(trees: [(u64, Tree); 2]) -> [Side<Hash>; 2] {
    trees.map(|(version, tree)| Side::new(version, tree.node_hash, tree.hash, Some(tree.hash)))
}

struct Held<'a> {
    steps: &'a Steps,
    pages: &'a dyn Pages,
}

impl Nodes for Held<'_> {
    type Place = Hash;
    const ARE_HASHED: bool = true;

    fn open(&mut self, hash: Hash) -> Result<Opening<Hash>> {
        Ok(match self.steps.0.get(&hash).ok_or(DAMAGED)? {
            Loose::Leaf(item) => Opening::Leaf(Found(item.clone())),
            Loose::Branch(separator, children) => {
                Opening::Interior { separator: separator.clone(), children: children.map(|hash| (hash, hash)) }
            }
        })
    }

    fn long_value(&mut self, found: &Found, _: usize) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(Item::decode(&found.0)?.long_value(self.pages, &mut None)?))
    }
}
