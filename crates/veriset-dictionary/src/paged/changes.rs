//! The differences between two trees.
//!
//! The prover and the verifier run the same walk. It goes through both trees in key order and skips a pair of subtrees
//! only where both the hash and the interval are the same. The proof is the nodes that the walk opens, in that order.

use std::cmp::Ordering;

use bytes::Bytes;

use super::item::Item;
use super::load::Loader;
use super::node::{EMPTY, Interval, Leaf, MAX_DEPTH, NodeHash, Value, hash_leaf};
use super::place::{PROOF_PAGE_BYTES, Pages, Tree, node_hash_of};
use super::tree::{Body, Branch, Node, Separator};
use crate::answer::Page as Answers;
use crate::codec::{Invalid, Reader, ensure, put_bytes};
use crate::log::Hash;
use crate::{Change, MAX_KEY, Result, VerifiedHead};

/// Proves a first page of the differences between two trees, each with its version, among the keys from `from` on.
pub fn prove_changes(pages: &dyn Pages, trees: [(u64, Tree); 2], from: &[u8]) -> Result<Vec<u8>> {
    prove(Recorded::new(Stored::new(pages, trees[1].1.node_hash, false)), Stored::sides(trees), from)
}

pub(super) fn prove<N: Nodes>(mut nodes: Recorded<N>, sides: [Side<N::Place>; 2], from: &[u8]) -> Result<Vec<u8>> {
    walk(&mut nodes, sides, from, &mut |nodes, old, new| reveal(nodes, old, new).map(drop))?;
    Ok(nodes.proof)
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

/// Where the walk gets its nodes from.
pub(super) trait Nodes {
    /// How to find a node again.
    type Place;
    /// Whether every node is known to match its hash. The walk checks all else.
    const ARE_HASHED: bool;

    fn open(&mut self, place: Self::Place) -> Result<Opening<Self::Place>>;

    fn long_value(&mut self, found: &Found, length: usize) -> Result<Bytes>;

    /// How many bytes of proof the nodes and values so far make. Without a proof the walk never stops early.
    fn used(&self) -> usize {
        0
    }

    /// Hears of two subtrees that the walk skips because they are equal.
    fn same(&mut self, _old: Self::Place, _new: Self::Place) -> Result<()> {
        Ok(())
    }

    /// Hears of two leaves that were opened and are equal.
    fn same_leaf(&mut self, _old: &Found, _new: &Found) -> Result<()> {
        Ok(())
    }
}

pub(super) enum Opening<P> {
    Leaf(Found),
    Interior { separator: Separator, children: [(Hash, P); 2] },
}

/// A leaf that has been decoded once, and whatever its source keeps after it.
pub(super) struct Found(pub(super) Box<[u8]>);

impl Found {
    pub(super) fn leaf(&self) -> Result<Leaf<'_>, Invalid> {
        Leaf::read(&mut Reader::new(&self.0))
    }

    fn key(&self) -> &[u8] {
        Reader::new(&self.0).bytes(MAX_KEY).unwrap_or_default()
    }
}

/// Turns two leaves of one key into a change, unless their values are the same.
pub(super) fn reveal<N: Nodes>(nodes: &mut N, old: Option<&Found>, new: Option<&Found>) -> Result<Option<Change>> {
    fn committed(found: Option<&Found>) -> Result<Value<'_>, Invalid> {
        found.map_or(Ok(Value::Tombstone), |found| Ok(found.leaf()?.value))
    }
    let (Some(either), true) = (old.or(new), committed(old)? != committed(new)?) else { return Ok(None) };
    let mut value = |found: Option<&Found>| -> Result<Option<Vec<u8>>> {
        Ok(match (committed(found)?, found) {
            (Value::Short(value), _) => Some(value.to_vec()),
            (long @ Value::Long { length, .. }, Some(found)) => {
                Some(long.check(&nodes.long_value(found, length)?)?.to_vec())
            }
            _ => None,
        })
    };
    Ok(Some(Change { key: either.key().to_vec(), before: value(old)?, after: value(new)? }))
}

/// Hears of a key whose leaves differ: the old one and the new one, of which one may be missing.
type Differ<'a, N> = &'a mut dyn FnMut(&mut N, Option<&Found>, Option<&Found>) -> Result<()>;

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
            (Some(Piece::Closed(a)), Some(Piece::Closed(b))) if a.hash == b.hash => nodes.same(a.place, b.place)?,
            (Some(Piece::Closed(a)), b) => {
                new.pieces.extend(b);
                old.open(nodes, a, from)?;
            }
            (_, Some(Piece::Closed(b))) => new.open(nodes, b, from)?,
            (a, b) => {
                match (a.and_then(Piece::into_leaf), b.and_then(Piece::into_leaf)) {
                    (Some(a), Some(b)) if a.leaf()?.encoding == b.leaf()?.encoding => nodes.same_leaf(&a, &b)?,
                    (a, b) => differ(nodes, a.as_ref(), b.as_ref())?,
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
    Leaf(Found),
}

struct Closed<P> {
    hash: Hash,
    low: Separator,
    high: Option<Separator>,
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
    fn into_leaf(self) -> Option<Found> {
        if let Self::Leaf(found) = self { Some(found) } else { None }
    }
}

impl<P> Side<P> {
    pub(super) fn new(version: u64, node_hash: NodeHash, hash: Hash, place: Option<P>) -> Self {
        let root = place.filter(|_| hash != EMPTY);
        let root = root.map(|place| Piece::Closed(Closed { hash, low: Separator::new(), high: None, depth: 0, place }));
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
    fn open<N: Nodes<Place = P>>(&mut self, nodes: &mut N, node: Closed<P>, from: &[u8]) -> Result<()> {
        const MISMATCH: &str = "a node does not match its hash";
        ensure(node.depth <= MAX_DEPTH, "the tree is too deep")?;
        let interval = Interval { low: &node.low, high: node.high.as_deref() };
        match nodes.open(node.place)? {
            Opening::Leaf(found) => {
                let leaf = found.leaf()?;
                ensure(N::ARE_HASHED || hash_leaf(leaf.encoding) == node.hash, MISMATCH)?;
                leaf.check(interval, self.version)?;
                if from <= leaf.key {
                    self.pieces.push(Piece::Leaf(found));
                }
            }
            Opening::Interior { separator, children: [left, right] } => {
                ensure(N::ARE_HASHED || self.node_hash.hash(&separator, &left.0, &right.0) == node.hash, MISMATCH)?;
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
    const ARE_HASHED: bool = false;

    fn open(&mut self, (): ()) -> Result<Opening<()>> {
        Ok(match self.reader.bytes(MAX_KEY)? {
            [] => Opening::Leaf(Found(Leaf::read(&mut self.reader)?.encoding.into())),
            separator => Opening::Interior {
                separator: Separator::from_slice(separator),
                children: [(*self.reader.array()?, ()), (*self.reader.array()?, ())],
            },
        })
    }

    fn long_value(&mut self, _: &Found, length: usize) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(self.reader.take(length)?))
    }

    fn used(&self) -> usize {
        self.length - self.reader.rest().len()
    }
}

/// Nodes from pages.
pub(super) struct Stored<'a> {
    pub(super) loader: Loader<'a>,
}

impl<'a> Stored<'a> {
    pub(super) fn new(pages: &'a dyn Pages, node_hash: NodeHash, checks_values: bool) -> Self {
        Self { loader: Loader { pages, node_hash, checks_values } }
    }

    pub(super) fn sides(trees: [(u64, Tree); 2]) -> [Side<Node>; 2] {
        trees.map(|(version, tree)| Side::new(version, tree.node_hash, tree.hash, Node::root(&tree)))
    }
}

impl Nodes for Stored<'_> {
    type Place = Node;
    const ARE_HASHED: bool = true;

    fn open(&mut self, node: Node) -> Result<Opening<Node>> {
        Ok(match self.loader.body(node)? {
            Body::Leaf(item) => Opening::Leaf(Found(item)),
            Body::Branch(branch) => {
                let Branch { separator, children } = *branch;
                Opening::Interior { separator, children: children.map(|child| (child.hash, child)) }
            }
        })
    }

    fn long_value(&mut self, found: &Found, _: usize) -> Result<Bytes> {
        Ok(Bytes::copy_from_slice(Item::decode(&found.0)?.long_value(self.loader.pages, &mut None)?))
    }
}

/// Copies all that the walk opens into a proof.
pub(super) struct Recorded<N> {
    nodes: N,
    proof: Vec<u8>,
}

impl<N> Recorded<N> {
    pub(super) fn new(nodes: N) -> Self {
        Self { nodes, proof: Vec::new() }
    }
}

impl<N: Nodes> Nodes for Recorded<N> {
    type Place = N::Place;
    const ARE_HASHED: bool = N::ARE_HASHED;

    fn open(&mut self, place: N::Place) -> Result<Opening<N::Place>> {
        let opening = self.nodes.open(place)?;
        match &opening {
            Opening::Leaf(found) => {
                self.proof.push(0);
                self.proof.extend_from_slice(found.leaf()?.encoding);
            }
            Opening::Interior { separator, children } => {
                put_bytes(&mut self.proof, separator);
                children.iter().for_each(|(hash, _)| self.proof.extend_from_slice(hash));
            }
        }
        Ok(opening)
    }

    fn long_value(&mut self, found: &Found, length: usize) -> Result<Bytes> {
        self.nodes.long_value(found, length).inspect(|value| self.proof.extend_from_slice(value))
    }

    fn used(&self) -> usize {
        self.proof.len()
    }
}
