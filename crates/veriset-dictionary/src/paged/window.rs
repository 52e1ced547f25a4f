//! Looks ahead in a stream of edits, so that the nodes on their paths can be fetched from memory together.
//!
//! A tree of a million leaves is far larger than the processor's cache. Going down one path waits for each node in
//! turn, where going down many paths a level at a time lets those waits overlap.

use std::collections::VecDeque;
use std::ops::Range;

use super::node::less;
use super::tree::{Body, Node};
use crate::Result;
use crate::scheme::{Edit, Edits};

const EDITS: usize = 128;
/// With long values it looks less far.
const BYTES: usize = 64 << 10;

pub(super) struct Window<'a> {
    source: &'a mut dyn Edits,
    /// Each key, followed by its value.
    bytes: Vec<u8>,
    /// Where each key lies, and the length of its value.
    edits: VecDeque<(Range<usize>, Option<usize>)>,
    /// How many of them have had their paths fetched.
    fetched: usize,
}

impl<'a> Window<'a> {
    pub(super) fn new(source: &'a mut dyn Edits) -> Result<Self> {
        let mut window = Self { source, bytes: Vec::new(), edits: VecDeque::new(), fetched: 0 };
        window.fill().map(|()| window)
    }

    /// The current edit, if its key is below `high`.
    #[inline]
    pub(super) fn below(&self, high: Option<&[u8]>) -> Option<Edit<'_>> {
        let (key, length) = self.edits.front()?;
        let (key, rest) = self.bytes[key.start..].split_at(key.len());
        high.is_none_or(|high| less(key, high)).then(|| (key, length.map(|length| &rest[..length])))
    }

    #[inline]
    pub(super) fn advance(&mut self) -> Result<()> {
        self.edits.pop_front();
        self.fetched = self.fetched.saturating_sub(1);
        if self.edits.is_empty() { self.fill() } else { Ok(()) }
    }

    /// Hears that the edits below `high` are about to be applied to `node`.
    #[inline]
    pub(super) fn prepare(&mut self, node: &Node, high: Option<&[u8]>) -> Result<()> {
        if self.fetched > 0 || node.body.get().is_none() {
            return Ok(());
        }
        self.fill()?;
        let count = self.count_below(0..self.edits.len(), high);
        // If the node may have more edits than are known, a lower one is a better start.
        if count < self.edits.len() || self.source.peek().is_none() {
            self.fetched = count;
            self.fetch(node);
        }
        Ok(())
    }

    fn fill(&mut self) -> Result<()> {
        let done = self.edits.front().map_or(self.bytes.len(), |(key, _)| key.start);
        if done > 0 {
            self.bytes.drain(..done);
            self.edits.iter_mut().for_each(|(key, _)| *key = key.start - done..key.end - done);
        }
        while let Some((key, value)) =
            self.source.peek().filter(|_| self.edits.len() < EDITS && self.bytes.len() < BYTES)
        {
            self.edits.push_back((self.bytes.len()..self.bytes.len() + key.len(), value.map(<[u8]>::len)));
            self.bytes.extend_from_slice(key);
            self.bytes.extend_from_slice(value.unwrap_or_default());
            self.source.advance()?;
        }
        Ok(())
    }

    /// The first of `edits` whose key is not below `high`.
    #[inline]
    fn count_below(&self, mut edits: Range<usize>, high: Option<&[u8]>) -> usize {
        let Some(high) = high else { return edits.end };
        while !edits.is_empty() {
            let middle = edits.start.midpoint(edits.end);
            if less(&self.bytes[self.edits[middle].0.clone()], high) {
                edits.start = middle + 1
            } else {
                edits.end = middle
            }
        }
        edits.start
    }

    /// Touches the nodes that the edits will change, and those that will be copied with them.
    fn fetch(&self, top: &Node) {
        let (mut level, mut next) = (Vec::with_capacity(2 * EDITS), Vec::with_capacity(2 * EDITS));
        level.extend(top.body.get().map(|body| (body, top.weight, 0..self.fetched)));
        while !level.is_empty() {
            std::hint::black_box(level.iter().fold(0, |sum, (body, _, _)| sum ^ touch(body)));
            for (body, weight, edits) in level.drain(..) {
                let Body::Branch(branch) = body else { continue };
                let split = self.count_below(edits.clone(), Some(&branch.separator));
                for (child, edits) in branch.children.iter().zip([edits.start..split, split..edits.end]) {
                    if let Some(body) = child.body.get().filter(|_| !edits.is_empty() || !child.may_stay_under(weight))
                    {
                        next.push((body, child.weight, edits));
                    }
                }
            }
            std::mem::swap(&mut level, &mut next);
        }
    }
}

/// Loads a byte of each cache line.
#[inline]
fn touch(body: &Body) -> u8 {
    match body {
        Body::Leaf(item) => item[0] ^ item[item.len() / 2] ^ item[item.len() - 1],
        Body::Branch(branch) => {
            let [left, right] = branch.children.each_ref().map(|child| child.hash[0] ^ child.hash[31] ^ child.reads);
            left ^ right ^ u8::from(branch.separator.spilled())
        }
    }
}
