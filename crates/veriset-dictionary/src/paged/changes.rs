//! The differences between two trees.
//!
//! The prover and the verifier run the same walk. It goes through both trees in key order and skips a pair of subtrees
//! only where both the hash and the interval are the same. The proof is the nodes that the walk opens, in that order.

use std::cmp::Ordering;
use std::ops::Range;

use bytes::Bytes;

use super::node::{EMPTY, Interval, Leaf, MAX_DEPTH, NodeHash, Value};
use super::page::{Page, middle};
use super::place::{PROOF_PAGE_BYTES, Pages, Tree, node_hash_of};
use crate::answer::Page as Answers;
use crate::codec::{Invalid, Reader, ensure, put_bytes};
use crate::log::Hash;
use crate::{Change, MAX_KEY, Result, VerifiedHead};

/// Proves a first page of the differences between two trees, each with its version, among the keys from `from` on.
pub fn prove_changes(pages: &dyn Pages, trees: [(u64, Tree); 2], from: &[u8]) -> Result<Vec<u8>> {
    let mut stored = Stored { pages, proof: Some(Vec::new()) };
    let roots = stored.roots(trees)?;
    walk(&mut stored, roots, from, &mut |nodes, old, new| reveal(nodes, old, new).map(drop))?;
    Ok(stored.proof.unwrap_or_default())
}

pub(crate) fn verify_changes(
    old: &VerifiedHead,
    new: &VerifiedHead,
    from: &[u8],
    proof: &[u8],
) -> Result<Answers<Change>> {
    ensure(old.fields().name == new.fields().name, "this is another dictionary")?;
    let root = |head: &VerifiedHead| {
        Ok::<_, Invalid>(Side::new(head.version(), node_hash_of(head)?, *head.root_hash()?, Some(())))
    };
    let (mut proved, mut items) = (Proved { reader: Reader::new(proof), length: proof.len() }, Vec::new());
    let next = walk(&mut proved, [root(old)?, root(new)?], from, &mut |nodes, old, new| {
        reveal(nodes, old, new).map(|change| items.extend(change))
    })?;
    proved.reader.finish()?;
    Ok(Answers { items, next })
}

/// Where the walk gets its nodes from. It checks all that it gets.
pub(super) trait Nodes {
    /// How to find a node again.
    type Place;

    fn open(&mut self, place: Self::Place) -> Result<Opening<Self::Place>>;

    fn long_value(&mut self, place: &Self::Place, length: usize) -> Result<Bytes>;

    /// How many bytes of proof the nodes and values so far make.
    fn used(&self) -> usize;
}

pub(super) enum Opening<P> {
    Leaf(Found<P>),
    Interior { separator: Bytes, children: [(Hash, P); 2] },
}

pub(super) struct Found<P> {
    encoding: Vec<u8>,
    key: Range<usize>,
    place: P,
}

impl<P> Found<P> {
    fn new(leaf: &Leaf<'_>, place: P) -> Self {
        let start = if leaf.key.len() < 0x80 { 1 } else { 2 };
        Self { encoding: leaf.encoding.to_vec(), key: start..start + leaf.key.len(), place }
    }

    pub(super) fn leaf(&self) -> Result<Leaf<'_>, Invalid> {
        Leaf::read(&mut Reader::new(&self.encoding))
    }

    fn key(&self) -> &[u8] {
        &self.encoding[self.key.clone()]
    }
}

/// Turns two leaves of one key into a change, unless their values are the same.
pub(super) fn reveal<N: Nodes>(
    nodes: &mut N,
    old: Option<&Found<N::Place>>,
    new: Option<&Found<N::Place>>,
) -> Result<Option<Change>> {
    fn committed<P>(found: Option<&Found<P>>) -> Result<Value<'_>, Invalid> {
        found.map_or(Ok(Value::Tombstone), |found| Ok(found.leaf()?.value))
    }
    let (Some(either), true) = (old.or(new), committed(old)? != committed(new)?) else { return Ok(None) };
    let mut value = |found: Option<&Found<N::Place>>| -> Result<Option<Vec<u8>>> {
        Ok(match (committed(found)?, found) {
            (Value::Short(value), _) => Some(value.to_vec()),
            (long @ Value::Long { length, .. }, Some(found)) => {
                Some(long.check(&nodes.long_value(&found.place, length)?)?.to_vec())
            }
            _ => None,
        })
    };
    Ok(Some(Change { key: either.key().to_vec(), before: value(old)?, after: value(new)? }))
}

/// Hears of a key whose leaves differ: the old one and the new one, of which one may be missing.
type Differ<'a, N> =
    &'a mut dyn FnMut(&mut N, Option<&Found<<N as Nodes>::Place>>, Option<&Found<<N as Nodes>::Place>>) -> Result<()>;

/// Reports the differing leaves from `from` on. Returns where to go on from, if a page of proof filled up first.
pub(super) fn walk<N: Nodes>(
    nodes: &mut N,
    [mut old, mut new]: [Side<N::Place>; 2],
    from: &[u8],
    differ: Differ<'_, N>,
) -> Result<Option<Vec<u8>>> {
    let mut reported = false;
    loop {
        let order = match (old.position(), new.position()) {
            (None, None) => return Ok(None),
            (a, b) if reported && nodes.used() >= PROOF_PAGE_BYTES => {
                return Ok(a.into_iter().chain(b).min().map(|(key, _)| key.to_vec()));
            }
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(a), Some(b)) => a.cmp(&b),
        };
        let (a, b) =
            (order.is_le().then(|| old.pieces.pop()).flatten(), order.is_ge().then(|| new.pieces.pop()).flatten());
        match (a, b) {
            (Some(Piece::Closed(a)), Some(Piece::Closed(b))) if a.hash == b.hash => {}
            (Some(Piece::Closed(a)), b) => {
                new.pieces.extend(b);
                old.open(nodes, a, from)?;
            }
            (_, Some(Piece::Closed(b))) => new.open(nodes, b, from)?,
            (a, b) => {
                let (a, b) = (a.and_then(Piece::into_leaf), b.and_then(Piece::into_leaf));
                if a.as_ref().map(|a| &a.encoding) != b.as_ref().map(|b| &b.encoding) {
                    differ(nodes, a.as_ref(), b.as_ref())?;
                }
                reported = true;
            }
        }
    }
}

/// What is left of one tree: disjoint pieces, the lowest last.
pub(super) struct Side<P> {
    version: u64,
    node_hash: NodeHash,
    pieces: Vec<Piece<P>>,
}

enum Piece<P> {
    Closed(Closed<P>),
    Leaf(Found<P>),
}

struct Closed<P> {
    hash: Hash,
    low: Bytes,
    high: Option<Bytes>,
    depth: usize,
    place: P,
}

/// Orders the pieces that start at one key: subtrees before leaves, and the widest subtree first. Two subtrees tie
/// only if their intervals are the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Width<'a> {
    Unbounded,
    Bounded(std::cmp::Reverse<&'a [u8]>),
    Leaf,
}

impl<P> Piece<P> {
    fn into_leaf(self) -> Option<Found<P>> {
        if let Self::Leaf(found) = self { Some(found) } else { None }
    }
}

impl<P> Side<P> {
    fn new(version: u64, node_hash: NodeHash, hash: Hash, place: Option<P>) -> Self {
        let root = place.filter(|_| hash != EMPTY);
        let root = root.map(|place| Piece::Closed(Closed { hash, low: Bytes::new(), high: None, depth: 0, place }));
        Self { version, node_hash, pieces: root.into_iter().collect() }
    }

    fn position(&self) -> Option<(&[u8], Width<'_>)> {
        Some(match self.pieces.last()? {
            Piece::Leaf(found) => (found.key(), Width::Leaf),
            Piece::Closed(Closed { low, high: None, .. }) => (low, Width::Unbounded),
            Piece::Closed(Closed { low, high: Some(high), .. }) => (low, Width::Bounded(std::cmp::Reverse(high))),
        })
    }

    /// Replaces a subtree by its leaf or its children, less what lies wholly below `from`.
    fn open(&mut self, nodes: &mut impl Nodes<Place = P>, node: Closed<P>, from: &[u8]) -> Result<()> {
        const MISMATCH: &str = "a node does not match its hash";
        ensure(node.depth <= MAX_DEPTH, "the tree is too deep")?;
        let interval = Interval { low: &node.low, high: node.high.as_deref() };
        match nodes.open(node.place)? {
            Opening::Leaf(found) => {
                let leaf = found.leaf()?;
                ensure(leaf.hash() == node.hash, MISMATCH)?;
                leaf.check(interval, self.version)?;
                if from <= leaf.key {
                    self.pieces.push(Piece::Leaf(found));
                }
            }
            Opening::Interior { separator, children: [left, right] } => {
                ensure(self.node_hash.hash(&separator, &left.0, &right.0) == node.hash, MISMATCH)?;
                interval.split(&separator)?;
                let depth = node.depth + 1;
                let child = |(hash, place), low, high| Piece::Closed(Closed { hash, low, high, depth, place });
                self.pieces.push(child(right, separator.clone(), node.high));
                if *from < *separator {
                    self.pieces.push(child(left, node.low, Some(separator)));
                }
            }
        }
        Ok(())
    }
}

/// Nodes from a proof.
struct Proved<'a> {
    reader: Reader<'a>,
    length: usize,
}

impl Nodes for Proved<'_> {
    type Place = ();

    fn open(&mut self, (): ()) -> Result<Opening<()>> {
        Ok(match self.reader.bytes(MAX_KEY)? {
            [] => Opening::Leaf(Found::new(&Leaf::read(&mut self.reader)?, ())),
            separator => Opening::Interior {
                separator: Bytes::copy_from_slice(separator),
                children: [(*self.reader.array()?, ()), (*self.reader.array()?, ())],
            },
        })
    }

    fn long_value(&mut self, (): &(), length: usize) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(self.reader.take(length)?))
    }

    fn used(&self) -> usize {
        self.length - self.reader.rest().len()
    }
}

/// Nodes from pages, copied into a proof if one is wanted. Without a proof the walk never stops early.
pub(super) struct Stored<'a> {
    pub(super) pages: &'a dyn Pages,
    pub(super) proof: Option<Vec<u8>>,
}

type Place = (Page, Range<usize>);

impl Stored<'_> {
    pub(super) fn roots(&self, [old, new]: [(u64, Tree); 2]) -> Result<[Side<Place>; 2]> {
        let side = |(version, tree): (u64, Tree)| -> Result<Side<Place>> {
            let page = tree.root.map(|root| Page::load(self.pages, root)).transpose()?;
            Ok(Side::new(version, tree.node_hash, tree.hash, page.map(|page| (page.clone(), 0..page.count))))
        };
        Ok([side(old)?, side(new)?])
    }

    fn record(&mut self, separator: Option<&[u8]>, rest: &[&[u8]]) {
        let Some(proof) = &mut self.proof else { return };
        separator.into_iter().for_each(|separator| put_bytes(proof, separator));
        rest.iter().for_each(|bytes| proof.extend_from_slice(bytes));
    }
}

impl Nodes for Stored<'_> {
    type Place = Place;

    fn open(&mut self, (mut page, mut items): Place) -> Result<Opening<Place>> {
        while items.len() == 1 && page.level > 0 {
            page = page.load_child(self.pages, items.start)?;
            items = 0..page.count;
        }
        if items.len() == 1 {
            let leaf = page.leaf(items.start)?;
            self.record(Some(b""), &[leaf.encoding]);
            return Ok(Opening::Leaf(Found::new(&leaf, (page.clone(), items))));
        }
        let split = middle(&items);
        let (separator, left, right) = (page.share(page.separator(split)?), items.start..split, split..items.end);
        let hashes = (page.hash(left.clone())?, page.hash(right.clone())?);
        self.record(Some(&separator), &[&hashes.0, &hashes.1]);
        Ok(Opening::Interior { separator, children: [(hashes.0, (page.clone(), left)), (hashes.1, (page, right))] })
    }

    fn long_value(&mut self, (page, items): &Place, _: usize) -> Result<Bytes> {
        let value = page.long_value(self.pages, items.start)?.unwrap_or_default();
        self.record(None, &[&value]);
        Ok(value)
    }

    fn used(&self) -> usize {
        self.proof.as_ref().map_or(0, Vec::len)
    }
}
