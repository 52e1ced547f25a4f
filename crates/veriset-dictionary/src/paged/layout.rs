//! Packs a stream of leaves and untouched subtrees into pages, from the bottom up, in bounded memory.

use std::ops::Range;

use rayon::prelude::*;

use super::node::NodeHash;
use super::page::{self, MAX_ITEMS};
use super::place::{Locator, Sink, Tree};
use crate::Result;
use crate::log::Hash;

/// Small pages keep a one-key publish and a remote lookup to a few kilobytes a level.
const LEAF_PAGE: Limits = Limits { items: 32, bytes: 4 << 10, least: 1 };
/// Three children a page keep the tree logarithmic even with the longest separators.
const BRANCH_PAGE: Limits = Limits { items: MAX_ITEMS, bytes: 8 << 10, least: 3 };
/// What an item costs a page besides its own bytes and its separator: a hash and two offsets.
const ITEM_OVERHEAD: usize = 36;
/// How many leaf pages are hashed at once, on all cores.
const BATCH: usize = 256;

struct Limits {
    items: usize,
    bytes: usize,
    least: usize,
}

/// An old page that may be kept as it is.
pub(super) struct Subtree {
    /// The separator before it.
    pub(super) low: Vec<u8>,
    pub(super) hash: Hash,
    pub(super) at: Locator,
}

pub(super) struct Layout<'a> {
    pub(super) sink: &'a mut dyn Sink,
    pub(super) node_hash: NodeHash,
    /// The items that are not yet in a page, by level.
    levels: Vec<Pending>,
    /// What the levels above the leaves have yet to hear. It waits here until the leaf pages in it are hashed.
    queue: Vec<Event>,
}

enum Event {
    Leaves { low: Vec<u8>, bytes: Vec<u8>, hash: Hash },
    Keep { level: u8, subtree: Subtree },
    Close { level: u8, unchanged: Option<Subtree> },
}

impl<'a> Layout<'a> {
    pub(super) fn new(sink: &'a mut dyn Sink, node_hash: NodeHash) -> Self {
        Self { sink, node_hash, levels: vec![Pending::default()], queue: Vec::new() }
    }

    /// Adds the next leaf, as a page holds it, and the separator before it.
    pub(super) fn push_leaf(&mut self, low: &[u8], item: &[u8]) -> Result<()> {
        self.levels[0].push(low, item);
        while let Some((low, bytes)) = self.levels[0].overflow(0) {
            self.enqueue(Event::Leaves { low, bytes, hash: Hash::default() })?;
        }
        Ok(())
    }

    /// Adds an old page of `level` whole.
    pub(super) fn keep(&mut self, level: u8, subtree: Subtree) -> Result<()> {
        self.enqueue(Event::Keep { level, subtree })
    }

    /// Ends the rewrite of one old page of `level`. If nothing in it changed, the old page is kept instead.
    pub(super) fn close(&mut self, level: u8, unchanged: Option<Subtree>) -> Result<()> {
        if level > 0 {
            return self.enqueue(Event::Close { level, unchanged });
        }
        match unchanged {
            Some(subtree) if self.levels[0].discard() => self.keep(0, subtree),
            _ => self.levels[0]
                .drain(0)
                .into_iter()
                .try_for_each(|(low, bytes)| self.enqueue(Event::Leaves { low, bytes, hash: Hash::default() })),
        }
    }

    /// Builds the levels above the last page closed, up to a single root.
    pub(super) fn finish(mut self) -> Result<Tree> {
        self.flush()?;
        let mut level = 1;
        while let Some(pending) = self.levels.get(level) {
            if let (Some((hash, at)), true) = (pending.only_child, level + 1 == self.levels.len()) {
                return Ok(Tree { hash, root: Some(at), node_hash: self.node_hash });
            }
            self.drain(level as u8)?;
            level += 1;
        }
        Ok(Tree::empty(self.node_hash))
    }

    fn enqueue(&mut self, event: Event) -> Result<()> {
        self.queue.push(event);
        if self.queue.len() < BATCH { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let mut queue = std::mem::take(&mut self.queue);
        let node_hash = self.node_hash;
        let seal = |event: &mut Event| match event {
            Event::Leaves { bytes, hash, .. } => page::seal(node_hash, bytes).map(|sealed| *hash = sealed),
            _ => Ok(()),
        };
        if queue.iter().filter(|event| matches!(event, Event::Leaves { .. })).count() < BATCH / 8 {
            queue.iter_mut().try_for_each(seal)?;
        } else {
            queue.par_iter_mut().try_for_each(seal)?;
        }
        for event in queue {
            match event {
                Event::Leaves { low, bytes, hash } => {
                    let at = self.sink.append(&bytes)?;
                    self.push_child(0, Subtree { low, hash, at })?;
                }
                Event::Keep { level, subtree } => self.push_child(level, subtree)?,
                Event::Close { level, unchanged: Some(subtree) } if self.pending(level).discard() => {
                    self.push_child(level, subtree)?;
                }
                Event::Close { level, .. } => self.drain(level)?,
            }
        }
        Ok(())
    }

    /// Makes a page of `level` the next item of the level above.
    fn push_child(&mut self, level: u8, child: Subtree) -> Result<()> {
        let above = self.pending(level + 1);
        above.push(&child.low, &[&child.hash[..], &child.at.to_bytes()].concat());
        above.only_child = (above.ends.len() == 1).then_some((child.hash, child.at));
        while let Some(page) = self.pending(level + 1).overflow(level + 1) {
            self.write_branch(level + 1, page)?;
        }
        Ok(())
    }

    fn drain(&mut self, level: u8) -> Result<()> {
        self.pending(level).drain(level).into_iter().try_for_each(|page| self.write_branch(level, page))
    }

    fn write_branch(&mut self, level: u8, (low, mut bytes): (Vec<u8>, Vec<u8>)) -> Result<()> {
        let hash = page::seal(self.node_hash, &mut bytes)?;
        let at = self.sink.append(&bytes)?;
        self.push_child(level, Subtree { low, hash, at })
    }

    fn pending(&mut self, level: u8) -> &mut Pending {
        let level = usize::from(level);
        self.levels.resize_with(self.levels.len().max(level + 1), Pending::default);
        &mut self.levels[level]
    }
}

/// The items of one level that wait for a page. Up to two pages' worth wait, so that the last is never nearly empty.
#[derive(Default)]
struct Pending {
    /// Each item behind its separator.
    bytes: Vec<u8>,
    /// Where each separator ends, and each item.
    ends: Vec<(usize, usize)>,
    /// Whether a page has been cut off since the level was last closed.
    overflowed: bool,
    only_child: Option<(Hash, Locator)>,
}

impl Pending {
    fn push(&mut self, low: &[u8], item: &[u8]) {
        self.bytes.extend_from_slice(low);
        self.bytes.extend_from_slice(item);
        self.ends.push((self.bytes.len() - item.len(), self.bytes.len()));
    }

    /// Cuts off a full page if more than two pages' worth is waiting.
    #[inline]
    fn overflow(&mut self, level: u8) -> Option<(Vec<u8>, Vec<u8>)> {
        let (limits, count) = (limits(level), self.ends.len());
        if count <= 2 * limits.least || (count <= 2 * limits.items && self.size(0..count) <= 2 * limits.bytes) {
            return None;
        }
        self.overflowed = true;
        let most = limits.items.min(count - limits.least);
        let fitting = (limits.least..=most).rev().find(|&items| self.size(0..items) <= limits.bytes);
        Some(self.cut(level, fitting.unwrap_or(limits.least)))
    }

    /// Makes one page of all that waits, or two even ones.
    fn drain(&mut self, level: u8) -> Vec<(Vec<u8>, Vec<u8>)> {
        let (limits, count) = (limits(level), self.ends.len());
        self.overflowed = false;
        let fits = count <= limits.least || (count <= limits.items && self.size(0..count) <= limits.bytes);
        let first = if fits { count } else { count / 2 };
        [first, count - first].into_iter().filter(|&items| items > 0).map(|items| self.cut(level, items)).collect()
    }

    /// Forgets what waits, unless part of the same old page has already been written.
    fn discard(&mut self) -> bool {
        if !self.overflowed {
            self.bytes.clear();
            self.ends.clear();
            self.only_child = None;
        }
        !self.overflowed
    }

    /// Takes the first `count` items as an unhashed page, with the separator before it.
    fn cut(&mut self, level: u8, count: usize) -> (Vec<u8>, Vec<u8>) {
        let separator = |i: usize| &self.bytes[self.start(i)..self.ends[i].0];
        let items = self.ends[..count].iter().map(|&(start, end)| &self.bytes[start..end]);
        let page = page::lay_out(level, count, (1..count).map(separator).chain(items), self.size(0..count));
        let (low, taken) = (separator(0).to_vec(), self.start(count));
        self.bytes.drain(..taken);
        self.ends.drain(..count);
        self.ends.iter_mut().for_each(|ends| *ends = (ends.0 - taken, ends.1 - taken));
        self.only_child = None;
        (low, page)
    }

    fn size(&self, items: Range<usize>) -> usize {
        self.start(items.end) - self.start(items.start) + ITEM_OVERHEAD * items.len()
    }

    fn start(&self, i: usize) -> usize {
        i.checked_sub(1).map_or(0, |before| self.ends[before].1)
    }
}

fn limits(level: u8) -> &'static Limits {
    if level == 0 { &LEAF_PAGE } else { &BRANCH_PAGE }
}
