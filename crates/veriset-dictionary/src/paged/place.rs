//! Where pages lie, and the storage that they are read from and written to.

use bytes::Bytes;

use super::node::{self, NodeHash};
use crate::codec::{Invalid, Reader, ensure};
use crate::error::{Error, Result};
use crate::head::Head;
use crate::log::Hash;

/// A page of a long answer stops growing at about this many bytes.
pub(super) const PROOF_PAGE_BYTES: usize = 1 << 20;

/// A file of pages and long values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// One with a random id.
    Id(u64),
    /// The one with which this version was claimed.
    Version(u64),
}

/// Where a page or a long value lies. No hash covers it, so a store can be compacted without new signatures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Locator {
    /// The file.
    pub segment: Segment,
    /// Where in it.
    pub offset: u32,
    /// How many bytes.
    pub length: u32,
}

/// Untrusted storage for pages and long values.
pub trait Pages: Send + Sync {
    /// Exactly the bytes at `at`, of which there are fewer than 2^25.
    fn read(&self, at: Locator) -> Result<Bytes>;

    /// The error for bytes at `at` that are not what they should be. A store names the file.
    fn damaged(&self, _at: Locator, reason: Invalid) -> Error {
        reason.into()
    }
}

/// Takes the pages and long values of a new version.
pub trait Sink {
    /// A segment with room for `most` more bytes, and its bytes so far, to append to.
    fn room(&mut self, most: usize) -> Result<(Segment, &mut Vec<u8>)>;

    /// Whether `length` more bytes would go to the same segment as the last.
    fn has_room(&self, length: usize) -> bool;

    /// Stores `bytes`, and says where.
    fn append(&mut self, bytes: &[u8]) -> Result<Locator> {
        let (segment, out) = self.room(bytes.len())?;
        out.extend_from_slice(bytes);
        Ok(Locator { segment, offset: (out.len() - bytes.len()) as u32, length: bytes.len() as u32 })
    }
}

/// One version's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree {
    /// The root that the head signs.
    pub hash: Hash,
    /// The root page, or `None` for the tree without leaves.
    pub root: Option<Locator>,
    /// How its interior nodes are hashed.
    pub node_hash: NodeHash,
    /// How it differs from the tree of the version before, if that lies in one piece.
    pub step: Option<Step>,
}

/// One range of bytes with the nodes that a version added and those that it replaced, so that one read proves its
/// changes. The pages come first, with the root page last, and the replaced nodes fill the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The whole range.
    pub all: Locator,
    /// The root page in it.
    pub root: Locator,
}

impl Tree {
    /// The tree without leaves.
    pub const fn empty(node_hash: NodeHash) -> Self {
        Self { hash: node::EMPTY, root: None, node_hash, step: None }
    }

    /// The tree that `head` commits to, at the place that [`Tree::location`] gave.
    pub fn open(head: &Head, location: &[u8]) -> Result<Self, Invalid> {
        let hash = head.fields().root[..].try_into().map_err(|_| Invalid("a head's root is not a hash"))?;
        let mut reader = Reader::new(location);
        let root = if hash == node::EMPTY { None } else { Some(Locator::read(&mut reader)?) };
        let mut step = None;
        if root.is_some() && !reader.rest().is_empty() {
            let (all, root) = (Locator::read(&mut reader)?, Locator::read(&mut reader)?);
            ensure(all.part(root).is_some(), "a root page lies outside its version")?;
            step = Some(Step { all, root });
        }
        reader.finish()?;
        Ok(Self { hash, root, node_hash: node_hash_of(head)?, step })
    }

    /// Where the tree lies, for its record.
    pub fn location(&self) -> Vec<u8> {
        let step = self.step.into_iter().flat_map(|step| [step.all, step.root]);
        self.root.into_iter().chain(step).flat_map(Locator::to_bytes).collect()
    }

    /// Whether both are the very same pages.
    pub fn is(&self, other: &Self) -> bool {
        (self.hash, self.root, self.node_hash) == (other.hash, other.root, other.node_hash)
    }
}

pub(super) fn node_hash_of(head: &Head) -> Result<NodeHash, Invalid> {
    NodeHash::of(&head.fields().scheme.parameters).ok_or(Invalid("a head names an unknown node hash"))
}

impl Locator {
    /// The length of the encoding.
    pub const LENGTH: usize = 16;

    /// The encoding.
    pub fn to_bytes(self) -> [u8; Self::LENGTH] {
        let (id, offset) = self.id_and_offset();
        // No length needs more than 25 bits.
        let last = self.length | u32::from(self.check()) << 25;
        (u128::from(id) | u128::from(offset) << 64 | u128::from(last) << 96).to_le_bytes()
    }

    /// Reads the encoding.
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, Invalid> {
        let bytes = *reader.array()?;
        let bits = u128::from_le_bytes(bytes);
        let segment = if bits >> 95 & 1 == 1 { Segment::Version(bits as u64) } else { Segment::Id(bits as u64) };
        let at = Self { segment, offset: (bits >> 64) as u32 % (1 << 31), length: (bits >> 96) as u32 % (1 << 25) };
        ensure(at.to_bytes() == bytes, "a page is damaged").map(|()| at)
    }

    /// The author copies the locators of untouched pages without following them. Seven check bits keep a flipped
    /// bit from being copied into every later version.
    #[inline]
    pub(super) fn check(self) -> u8 {
        let (id, offset) = self.id_and_offset();
        ((id % 127 + u64::from(offset) + u64::from(self.length)) % 127 + 1) as u8
    }

    /// Where `inner` lies among these bytes, if it does.
    pub fn part(self, inner: Self) -> Option<std::ops::Range<usize>> {
        let start = inner.offset.checked_sub(self.offset).filter(|_| inner.segment == self.segment)? as usize;
        Some(start..start + inner.length as usize).filter(|range| range.end <= self.length as usize)
    }

    #[inline]
    fn id_and_offset(self) -> (u64, u32) {
        match self.segment {
            Segment::Id(id) => (id, self.offset),
            Segment::Version(version) => (version, self.offset | 1 << 31),
        }
    }
}

/// The bytes of a [`Step`], read at once.
pub(super) struct Fetched<'a> {
    pub(super) step: Step,
    pub(super) bytes: Bytes,
    pub(super) pages: &'a dyn Pages,
    /// Whether what lies outside the step may be read too.
    pub(super) reads_on: bool,
}

impl<'a> Fetched<'a> {
    pub(super) fn new(pages: &'a dyn Pages, step: Step, reads_on: bool) -> Result<Self> {
        Ok(Self { step, bytes: pages.read(step.all)?, pages, reads_on })
    }
}

impl Pages for Fetched<'_> {
    fn read(&self, at: Locator) -> Result<Bytes> {
        match self.step.all.part(at) {
            Some(range) => Ok(self.bytes.slice(range)),
            None if self.reads_on => self.pages.read(at),
            None => Err(self.damaged(self.step.all, Invalid("a version lacks one of its own nodes"))),
        }
    }

    fn damaged(&self, at: Locator, reason: Invalid) -> Error {
        self.pages.damaged(at, reason)
    }
}
