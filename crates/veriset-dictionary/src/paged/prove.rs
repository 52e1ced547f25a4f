//! The repository: copies a pruned tree out of the pages.

use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use super::item::Item;
use super::load::Loader;
use super::node::{Interval, MAX_DEPTH, less};
use super::place::{PROOF_PAGE_BYTES, Pages, Tree};
use super::tree::{Body, Node};
use crate::codec::{ensure, put_bytes};
use crate::{Cause, Error, Result};

/// Bounds what one request can make a repository allocate.
const MAX_PROOF: usize = 1 << 30;
/// A proof of more keys shares most pages among them, and keeps none.
const FEW_KEYS: usize = 64;

/// Proves lookups in one tree, and keeps the first pages that it reads, with their hashes, for the next lookups.
pub struct Lookups {
    tree: Tree,
    root: Option<Node>,
    /// How many more bytes it may keep.
    room: AtomicIsize,
}

impl Lookups {
    /// It will keep at most about `memory` bytes.
    pub fn new(tree: Tree, memory: usize) -> Self {
        Self { tree, root: Node::root(&tree), room: isize::try_from(memory).unwrap_or(isize::MAX).into() }
    }

    /// The tree.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// Proves the value or absence of each of `keys`, which ascend strictly. A proof over `limit` bytes is refused.
    pub fn prove(&self, pages: &dyn Pages, keys: &[&[u8]], limit: usize) -> Result<Vec<u8>> {
        let mut prover =
            Prover { room: (keys.len() <= FEW_KEYS).then_some(&self.room), limit, ..Prover::new(pages, &self.tree) };
        prover.out.reserve(1024);
        if let Some(root) = self.root.as_ref().filter(|_| !keys.is_empty()) {
            prover.node(root, keys, 0)?;
        }
        Ok(prover.out)
    }
}

/// Proves the value or absence of each of `keys`, which ascend strictly.
pub fn prove_keys(pages: &dyn Pages, tree: &Tree, keys: &[&[u8]]) -> Result<Vec<u8>> {
    Lookups::new(*tree, 0).prove(pages, keys, usize::MAX)
}

/// Proves a first page of the entries in [`from`, `to`), of at most `limit` leaves.
pub fn prove_range(pages: &dyn Pages, tree: &Tree, from: &[u8], to: Option<&[u8]>, limit: usize) -> Result<Vec<u8>> {
    let range = Interval { low: from, high: to };
    let Some(root) = Node::root(tree).filter(|_| range.ends_after(from)) else { return Ok(Vec::new()) };
    let mut scan = Scan { prover: Prover::new(pages, tree), range, leaves_left: limit, end: None };
    scan.node(&root, 0)?;
    let mut proof = Vec::with_capacity(scan.prover.out.len() + 64);
    put_bytes(&mut proof, &scan.end.unwrap_or_default());
    proof.append(&mut scan.prover.out);
    Ok(proof)
}

/// Proves a first page of `key`'s history up to `tree`'s version. `earlier(v)` gives the proof that the head of version
/// `v` is in the log of the head that this page starts from, and its tree unless the page must end there.
pub fn prove_history(
    pages: &dyn Pages,
    (mut version, tree): (u64, Tree),
    key: &[u8],
    mut earlier: impl FnMut(u64) -> Result<(Option<Tree>, Vec<u8>)>,
) -> Result<Vec<u8>> {
    let (mut prover, mut next) = (Prover::new(pages, &tree), Some(tree));
    while let Some(root) = next.as_ref().and_then(Node::root).filter(|_| prover.out.len() < PROOF_PAGE_BYTES) {
        prover.node(&root, &[key], 0)?;
        let Some(since @ 2..) = prover.since.take() else { break };
        ensure(since <= version, "a leaf dates from an impossible version")?;
        version = since - 1;
        let ancestor;
        (next, ancestor) = earlier(version)?;
        prover.out.extend(ancestor);
    }
    Ok(prover.out)
}

struct Prover<'a> {
    loader: Loader<'a>,
    room: Option<&'a AtomicIsize>,
    limit: usize,
    out: Vec<u8>,
    /// Of the last leaf that was asked for and found.
    since: Option<u64>,
}

impl<'a> Prover<'a> {
    fn new(pages: &'a dyn Pages, tree: &Tree) -> Self {
        let loader = Loader { pages, node_hash: tree.node_hash, checks_values: false };
        Self { loader, room: None, limit: usize::MAX, out: Vec::new(), since: None }
    }

    /// There is at least one key.
    fn node(&mut self, node: &Node, keys: &[&[u8]], depth: usize) -> Result<()> {
        let mut spare = None;
        let branch = match self.open(node, &mut spare, depth)? {
            Body::Leaf(item) => return self.leaf(item, |key| keys.binary_search(&key).is_ok()),
            Body::Branch(branch) => branch,
        };
        put_bytes(&mut self.out, &branch.separator);
        let (left, right) = keys.split_at(keys.partition_point(|key| less(key, &branch.separator)));
        for (child, keys) in branch.children.iter().zip([left, right]) {
            if keys.is_empty() { self.prune(child) } else { self.node(child, keys, depth + 1)? }
        }
        Ok(())
    }

    /// A page stays in its node while there is room, and otherwise in `spare`.
    #[inline]
    fn open<'n>(&self, node: &'n Node, spare: &'n mut Option<Body>, depth: usize) -> Result<&'n Body> {
        ensure(depth <= MAX_DEPTH, "the tree is too deep")?;
        if let Some(body) = node.body.get() {
            return Ok(body);
        }
        match self.room.filter(|room| room.load(Relaxed) > 0) {
            Some(room) => self.loader.open(node).inspect(|body| _ = room.fetch_sub(body.memory() as isize, Relaxed)),
            None => Ok(spare.insert(self.loader.read(node)?.0)),
        }
    }

    #[inline]
    fn prune(&mut self, node: &Node) {
        self.out.extend_from_slice(&node.hash);
    }

    fn leaf(&mut self, item: &[u8], wanted: impl FnOnce(&[u8]) -> bool) -> Result<()> {
        let item = Item::decode(item)?;
        self.out.push(0);
        self.out.extend_from_slice(item.leaf.encoding);
        if wanted(item.leaf.key) {
            self.since = Some(item.leaf.since);
            self.out.extend_from_slice(item.long_value(self.loader.pages, &mut None)?);
        }
        if self.out.len() > self.limit {
            return Err(veriset_base::Error::from(Cause::ProofTooLarge { limit: self.limit }).into());
        }
        if self.out.len() > MAX_PROOF {
            return Err(Error::Input("one proof is limited to 1 GiB; ask for fewer keys".into()));
        }
        Ok(())
    }
}

struct Scan<'a> {
    prover: Prover<'a>,
    range: Interval<'a>,
    leaves_left: usize,
    /// The separator at which the page filled up.
    end: Option<Vec<u8>>,
}

impl Scan<'_> {
    fn node(&mut self, node: &Node, depth: usize) -> Result<()> {
        let mut spare = None;
        let (separator, [left, right]) = match self.prover.open(node, &mut spare, depth)? {
            Body::Branch(branch) => (&branch.separator[..], &branch.children),
            Body::Leaf(item) => {
                self.leaves_left = self.leaves_left.saturating_sub(1);
                return self.prover.leaf(item, |key| self.range.contains(key));
            }
        };
        put_bytes(&mut self.prover.out, separator);
        let opened_left = less(self.range.low, separator);
        if opened_left {
            self.node(left, depth + 1)?
        } else {
            self.prover.prune(left)
        }
        if self.end.is_none() && self.range.ends_after(separator) {
            if !opened_left || (self.leaves_left > 0 && self.prover.out.len() < PROOF_PAGE_BYTES) {
                return self.node(right, depth + 1);
            }
            self.end = Some(separator.to_vec());
        }
        self.prover.prune(right);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paged::memory::{EMPTY, Segments};

    #[test]
    fn a_proof_may_reach_2_to_the_30_bytes_and_no_further() {
        let (pages, root) = (Segments::default(), Node::leaf(b"\x01a\x01\x021"[..].into()));
        let ending_at = |end: usize| {
            // Zeros that are never touched take no memory.
            let mut out = vec![0; end];
            out.truncate(end - 6);
            Prover { out, ..Prover::new(&pages, &EMPTY) }.node(&root, &[b"a"], 0)
        };
        assert_eq!(ending_at(1 << 30), Ok(()));
        assert!(matches!(ending_at((1 << 30) + 1), Err(Error::Input(message)) if message.contains("1 GiB")));
    }
}
