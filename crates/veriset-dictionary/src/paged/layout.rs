//! Hashes the changed nodes of a tree in memory, and writes those that lie nowhere as pages.

use super::hasher::{ManyAtOnce, TreeHasher};
use super::item::Item;
use super::load::Loader;
use super::page::{self, MAX_PAGE, POINTER_BYTES};
use super::place::{Locator, Segment, Sink};
use super::tree::{BRANCH_BYTES, Body, Node, State, most_reads};
use crate::Result;
use crate::codec::Invalid;
use crate::log::Hash;

/// A longer page is split, if that costs no lookup more reads than it may take.
const PAGE_BYTES: usize = 4 << 10;
/// A longer page is split in any case. Two of them and a separator still fit a node's `size`.
const MOST_PAGE_BYTES: usize = 24 << 10;
/// Beside a longer separator nothing is copied to save a read, as that would cost too many bytes.
const COPIED_SEPARATOR: usize = 200;
/// A version whose new nodes take more memory than this frees them as it writes them.
const HELD_BYTES: usize = 64 << 20;
/// Subtrees are hashed and written once their new nodes take this much, while they are still in the processor's cache.
const BATCH_BYTES: usize = 256 << 10;

pub(super) struct Layout<'a> {
    pub(super) loader: Loader<'a>,
    pub(super) sink: &'a mut dyn Sink,
    /// Subtrees with fewer leaves are not kept in memory once they lie somewhere.
    pub(super) keep: u32,
    /// Whether subtrees are freed as soon as they are written.
    pub(super) is_streaming: bool,
    /// The memory of all new nodes, and of those that are not hashed yet.
    made: usize,
    pending: usize,
    /// Where the first page went.
    pub(super) first: Option<Locator>,
}

/// The point at which the work on a subtree began.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

impl<'a> Layout<'a> {
    pub(super) fn new(loader: Loader<'a>, sink: &'a mut dyn Sink, keep: u32, is_streaming: bool) -> Self {
        Self { loader, sink, keep, is_streaming, made: 0, pending: 0, first: None }
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark(self.pending)
    }

    /// Hears of a new node that is final but for rotations, and whose subtree was begun at `mark`.
    #[inline]
    pub(super) fn finished(&mut self, node: &mut Node, mark: Mark) -> Result<()> {
        let bytes = match node.body.get_mut() {
            Some(Body::Leaf(item)) => item.len(),
            Some(Body::Branch(branch)) => BRANCH_BYTES + branch.separator.len(),
            None => 0,
        };
        self.made += bytes;
        self.pending += bytes;
        if self.pending.saturating_sub(mark.0) < BATCH_BYTES {
            return Ok(());
        }
        self.pending = mark.0;
        self.hash(node)?;
        self.is_streaming |= self.made > HELD_BYTES;
        if !node.is_placed() {
            // The top stays in memory, so that the pages are those that one pass over the whole tree would give.
            self.plan(node)?;
            self.write_below(node)?;
        }
        Ok(())
    }

    /// Brings the hashes under `node` up to date.
    pub(super) fn hash(&self, node: &mut Node) -> Result<(), Invalid> {
        if node.state == State::Changed {
            let mut hasher = ManyAtOnce::keeping_all(self.loader.node_hash, 4096);
            describe(node, &mut hasher)?;
            assign(node, &mut hasher.into_hashes().iter());
        }
        Ok(())
    }

    /// Writes all of the hashed tree under `root` that lies nowhere, and says where the root lies.
    pub(super) fn write_root(&mut self, root: &mut Node) -> Result<Locator> {
        if !root.is_placed() {
            self.plan(root)?;
            self.write_page(root)?;
        }
        Ok(root.place())
    }

    /// Decides which nodes under `node` are written, and which of them start a page.
    fn plan(&mut self, node: &mut Node) -> Result<()> {
        self.loader.open_mut(node)?;
        node.displace();
        (node.state, node.starts_page) = (State::New, false);
        let weight = node.weight;
        if let Some(Body::Branch(branch)) = node.body.get_mut() {
            let is_dear = branch.separator.len() > COPIED_SEPARATOR;
            for child in &mut branch.children {
                if child.may_stay_under(weight) || (is_dear && child.is_placed()) {
                    child.trim(weight, self.keep);
                } else {
                    self.plan(child)?;
                }
            }
        }
        measure(node);
        // First come the splits that cost the farthest leaf no read, and then those that the bound allows.
        for below in [node.reads, u8::MAX] {
            if usize::from(node.size) > PAGE_BYTES {
                split(node, below);
            }
        }
        if usize::from(node.size) > MOST_PAGE_BYTES {
            node.children_mut().iter_mut().for_each(|child| child.starts_page = !child.is_placed());
            measure(node);
        }
        Ok(())
    }

    fn write_page(&mut self, node: &mut Node) -> Result<()> {
        self.write_below(node)?;
        let (segment, out) = self.sink.room(MAX_PAGE)?;
        encode(node, segment, out);
        self.first.get_or_insert(node.place());
        if self.is_streaming {
            node.body.take();
            node.state = State::Written;
        }
        Ok(())
    }

    /// Writes the pages that start under `node`.
    fn write_below(&mut self, node: &mut Node) -> Result<()> {
        for child in node.children_mut().iter_mut().filter(|child| !child.is_placed()) {
            if child.starts_page { self.write_page(child)? } else { self.write_below(child)? }
        }
        Ok(())
    }
}

/// Sets the size and the reads of a planned node from those of its children.
#[inline]
fn measure(node: &mut Node) {
    let (size, reads) = match node.body.get_mut() {
        Some(Body::Leaf(item)) => (1 + item.len(), 1),
        Some(Body::Branch(branch)) => {
            let [left, right] = branch.children.each_ref().map(|child| match child.is_placed() || child.starts_page {
                true => (POINTER_BYTES, child.reads + 1),
                false => (child.size.into(), child.reads),
            });
            (1 + branch.separator.len() + left.0 + right.0, left.1.max(right.1))
        }
        None => return,
    };
    // A node that is over the bound does not say so, or every later version would copy it in vain.
    (node.size, node.reads) = (size as u16, reads.min(most_reads(node.weight)));
}

/// Starts a page at each of the highest nodes under `node` that take fewer reads than `below` and may be pointed to.
fn split(node: &mut Node, below: u8) {
    let below = below.min(most_reads(node.weight));
    for child in node.children_mut() {
        if !child.is_placed() && !child.starts_page && usize::from(child.size) > 2 * POINTER_BYTES {
            if child.reads < below { child.starts_page = true } else { split(child, below) }
        }
    }
    measure(node);
}

/// Appends the page or the part of one that starts at `node`, and notes where each of its nodes now lies.
fn encode(node: &mut Node, segment: Segment, out: &mut Vec<u8>) {
    let start = out.len();
    match node.body.get_mut() {
        Some(Body::Leaf(item)) => page::write_leaf(out, item),
        Some(Body::Branch(branch)) => {
            page::write_branch(out, &branch.separator);
            for child in &mut branch.children {
                if child.is_placed() {
                    page::write_pointer(out, child, segment);
                } else {
                    encode(child, segment, out);
                }
            }
        }
        None => unreachable!("planning has read every node that lies nowhere"),
    }
    node.put(Locator { segment, offset: start as u32, length: (out.len() - start) as u32 });
}

fn describe<'n>(node: &'n Node, hasher: &mut ManyAtOnce<'n>) -> Result<(usize, usize), Invalid> {
    Ok(match node.body.get().filter(|_| node.state == State::Changed) {
        None => hasher.known(&node.hash),
        Some(Body::Leaf(item)) => hasher.leaf(Item::decode(item)?.leaf.encoding),
        Some(Body::Branch(branch)) => {
            let (left, right) = (describe(&branch.children[0], hasher)?, describe(&branch.children[1], hasher)?);
            hasher.interior(&branch.separator, left, right)
        }
    })
}

/// Takes one hash for each node that [`describe`] came to.
fn assign(node: &mut Node, hashes: &mut std::slice::Iter<'_, Hash>) {
    let is_changed = node.state == State::Changed;
    if is_changed {
        node.children_mut().iter_mut().for_each(|child| assign(child, hashes));
    }
    if let (Some(hash), true) = (hashes.next(), is_changed) {
        (node.hash, node.state) = (*hash, State::Hashed);
    }
}
