//! Where pages lie, and the storage that they are read from and written to.

use bytes::Bytes;

use super::node::{self, NodeHash};
use crate::codec::{Invalid, Reader, ensure};
use crate::error::{Error, Result};
use crate::head::Head;
use crate::log::Hash;

/// A page of a long answer stops growing at about this many bytes.
pub(super) const PROOF_PAGE_BYTES: usize = 1 << 20;

/// Where a page or a long value lies. No hash covers it, so a store can be compacted without new signatures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Locator {
    /// The id of the file.
    pub segment: u64,
    /// Where in it.
    pub offset: u32,
    /// How many bytes.
    pub length: u32,
}

/// Untrusted storage for pages and long values.
pub trait Pages: Send + Sync {
    /// Exactly the bytes at `at`. The length has been checked against the limit for a page or a value.
    fn read(&self, at: Locator) -> Result<Bytes>;

    /// The error for bytes at `at` that are not what they should be. A store names the file.
    fn damaged(&self, _at: Locator, reason: Invalid) -> Error {
        reason.into()
    }
}

/// Takes the pages and long values of a new version.
pub trait Sink {
    /// Stores `bytes`, and says where.
    fn append(&mut self, bytes: &[u8]) -> Result<Locator>;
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
}

impl Tree {
    /// The tree without leaves.
    pub const fn empty(node_hash: NodeHash) -> Self {
        Self { hash: node::EMPTY, root: None, node_hash }
    }

    /// The tree that `head` commits to, at the place that [`Tree::location`] gave.
    pub fn open(head: &Head, location: &[u8]) -> Result<Self, Invalid> {
        let hash = head.fields().root[..].try_into().map_err(|_| Invalid("a head's root is not a hash"))?;
        let mut reader = Reader::new(location);
        let root = if hash == node::EMPTY { None } else { Some(Locator::read(&mut reader)?) };
        reader.finish()?;
        Ok(Self { hash, root, node_hash: node_hash_of(head)? })
    }

    /// Where the tree lies, for its record.
    pub fn location(&self) -> Vec<u8> {
        self.root.map_or(Vec::new(), |root| root.to_bytes().to_vec())
    }
}

pub(super) fn node_hash_of(head: &Head) -> Result<NodeHash, Invalid> {
    NodeHash::of(&head.fields().scheme.parameters).ok_or(Invalid("a head names an unknown node hash"))
}

impl Locator {
    pub(super) const LENGTH: usize = 16;

    /// The author copies the locators of untouched pages without following them. Seven check bits keep a flipped
    /// bit from being copied into every later version. No length needs more than the other 25.
    pub(super) fn to_bytes(self) -> [u8; Self::LENGTH] {
        let check = self.segment % 127 + u64::from(self.offset) + u64::from(self.length);
        let last = self.length | ((check % 127 + 1) as u32) << 25;
        (u128::from(self.segment) | u128::from(self.offset) << 64 | u128::from(last) << 96).to_le_bytes()
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, Invalid> {
        let bytes = *reader.array()?;
        let bits = u128::from_le_bytes(bytes);
        let at = Self { segment: bits as u64, offset: (bits >> 64) as u32, length: (bits >> 96) as u32 % (1 << 25) };
        ensure(at.to_bytes() == bytes, "a page is damaged").map(|()| at)
    }
}
