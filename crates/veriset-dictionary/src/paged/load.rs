//! Reads a page into memory. Every page is checked against the hash that points to it.

use super::hasher::{ManyAtOnce, TreeHasher};
use super::indexed;
use super::node::NodeHash;
use super::page::{self, DAMAGED, Kind, Part};
use super::place::{Locator, Pages};
use super::tree::{Body, Node, State, most_reads};
use crate::Result;
use crate::codec::{Invalid, ensure};
use crate::log::Hash;

const MISMATCH: &str = "a page does not match its hash";

#[derive(Clone, Copy)]
pub(super) struct Loader<'a> {
    pub(super) pages: &'a dyn Pages,
    pub(super) node_hash: NodeHash,
    /// Whether to check the long values in a page too. A prover leaves that to the verifier.
    pub(super) checks_values: bool,
}

impl Loader<'_> {
    /// The node's body, which stays in the node.
    pub(super) fn open<'n>(&self, node: &'n Node) -> Result<&'n Body> {
        match node.body.get() {
            Some(body) => Ok(body),
            None => self.read(node).map(|(body, _)| node.body.get_or_init(|| body)),
        }
    }

    /// As [`Loader::open`], and the node learns its true weight.
    #[inline]
    pub(super) fn open_mut<'n>(&self, node: &'n mut Node) -> Result<&'n mut Body> {
        if node.body.get_mut().is_none() {
            let (body, weight) = self.read(node)?;
            (node.body, node.weight, node.state) = (body.into(), weight, State::Read);
        }
        Ok(node.body.get_mut().expect("it was there, or has just been read"))
    }

    #[inline]
    pub(super) fn body(&self, mut node: Node) -> Result<Body> {
        node.body.take().map_or_else(|| Ok(self.read(&node)?.0), Ok)
    }

    /// The body and the weight of a node that has not been read.
    pub(super) fn read(&self, node: &Node) -> Result<(Body, u32)> {
        let mut at = node.place();
        // A page of format 1 may be a single pointer.
        for _ in 0..=indexed::MAX_LEVEL {
            if at.length == 0 {
                break;
            }
            let built = self.build(&self.pages.read(at)?, at, &node.hash);
            let mut top = built.map_err(|reason| self.pages.damaged(at, reason))?;
            match top.body.take() {
                Some(body) => return Ok((body, top.weight)),
                None => at = top.place(),
            }
        }
        Err(self.pages.damaged(at, DAMAGED))
    }

    fn build(&self, bytes: &[u8], at: Locator, expected: &Hash) -> Result<Node, Invalid> {
        let (parts, stated) = match bytes.first() {
            Some(&indexed::FORMAT) => indexed::parse(bytes)?,
            _ => (page::parse(bytes, at.segment)?, Vec::new()),
        };
        let hashes = self.hash(&parts)?;
        let branches = parts.iter().zip(&hashes).filter(|(part, _)| matches!(part.kind, Kind::Branch(_)));
        let is_stated = stated.into_iter().zip(branches).all(|(stated, (_, hash))| stated == hash);
        ensure(hashes.last() == Some(expected) && is_stated, MISMATCH)?;

        let mut done: Vec<Node> = Vec::with_capacity(16);
        for (Part { kind, span: (start, end) }, hash) in parts.into_iter().zip(hashes) {
            let mut node = match kind {
                Kind::Pointer { at, weight, reads, .. } => {
                    done.push(Node::unread(hash, at, weight, reads));
                    continue;
                }
                Kind::Leaf(item) => Node::leaf(item.bytes.into()),
                Kind::Branch(separator) => {
                    let (right, left) = (done.pop().ok_or(DAMAGED)?, done.pop().ok_or(DAMAGED)?);
                    let reads = |child: &Node| child.reads + u8::from(child.state != State::Read);
                    let reads = reads(&left).max(reads(&right));
                    let mut node = Node::branch(left, separator.into(), right);
                    node.reads = reads.min(most_reads(node.weight));
                    node
                }
            };
            (node.hash, node.state) = (hash, State::Read);
            node.put(Locator { offset: at.offset + u32::from(start), length: (end - start).into(), ..at });
            done.push(node);
        }
        done.pop().ok_or(DAMAGED)
    }

    /// The hash of each part.
    fn hash(&self, parts: &[Part<'_>]) -> Result<Vec<Hash>, Invalid> {
        let (mut hasher, mut done) = (ManyAtOnce::keeping_all(self.node_hash, parts.len()), Vec::with_capacity(16));
        for part in parts {
            let node = match &part.kind {
                Kind::Pointer { hash, .. } => hasher.known(hash),
                Kind::Leaf(item) => {
                    if self.checks_values {
                        item.check_inline()?;
                    }
                    hasher.leaf(item.leaf.encoding)
                }
                Kind::Branch(separator) => {
                    let (right, left) = (done.pop().ok_or(DAMAGED)?, done.pop().ok_or(DAMAGED)?);
                    hasher.interior(separator, left, right)
                }
            };
            done.push(node);
        }
        Ok(hasher.into_hashes())
    }
}
