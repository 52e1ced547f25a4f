//! A stored page: up to 64 items, with the separators and hashes of the binary tree over them.
//!
//! Items `start..end` split at their middle. The node that splits before item `i` keeps its separator and its hash in
//! slot `i - 1`, so a proof is copied out of a page with almost no hashing.

use std::ops::Range;

use bytes::Bytes;

use super::hasher::{MOST_WAITING_LEAVES, ManyAtOnce, TreeHasher};
use super::node::{Leaf, NodeHash, Value};
use super::place::{Locator, Pages};
use crate::Result;
use crate::codec::{Invalid, Reader, ensure, other_format};
use crate::log::Hash;

pub(super) const MAX_ITEMS: usize = 64;
// A page asks for the hash of every node at the end, so none of the hasher's slots may have been reused.
const _: () = assert!(MAX_ITEMS <= MOST_WAITING_LEAVES);
pub(super) const MAX_LEVEL: u8 = 40;
/// A leaf page holds a value up to this long, and the locator of a longer one.
pub(super) const INLINE_VALUE: usize = 512;
const FORMAT: u8 = 1;
const HEADER: usize = 3;
const DAMAGED: Invalid = Invalid("a page is damaged");

/// A page whose header has been checked and whose contents have not.
#[derive(Clone)]
pub(super) struct Page<B = Bytes> {
    bytes: B,
    /// 0 for a page of leaves; otherwise its items are pages of the level below.
    pub(super) level: u8,
    pub(super) count: usize,
}

#[inline]
pub(super) fn middle(items: &Range<usize>) -> usize {
    (items.start + items.end).div_ceil(2)
}

impl Page {
    pub(super) fn load(pages: &dyn Pages, at: Locator) -> Result<Self> {
        ensure(at.length <= u16::MAX.into(), DAMAGED.0)?;
        let bytes = pages.read(at)?;
        match bytes.first() {
            Some(&found) if found > FORMAT => Err(other_format("page", found, FORMAT)),
            Some(0) => Err(pages.damaged(at, DAMAGED)),
            _ => Self::new(bytes).map_err(|reason| pages.damaged(at, reason)),
        }
    }

    /// The page that item `i` of this branch page points to. Levels fall by one, so no store can make a cycle.
    pub(super) fn load_child(&self, pages: &dyn Pages, i: usize) -> Result<Self> {
        let at = self.child(i)?.1;
        let child = Self::load(pages, at)?;
        if child.level + 1 == self.level { Ok(child) } else { Err(pages.damaged(at, DAMAGED)) }
    }

    /// A part of this page that outlives the borrow.
    pub(super) fn share(&self, part: &[u8]) -> Bytes {
        self.bytes.slice_ref(part)
    }

    /// The long value of item `i` of this leaf page, unchecked, or `None` if the leaf says all there is.
    pub(super) fn long_value(&self, pages: &dyn Pages, i: usize) -> Result<Option<Bytes>> {
        let mut reader = Reader::new(self.item(i)?);
        let value = match Leaf::read(&mut reader)?.value {
            Value::Long { length: length @ ..=INLINE_VALUE, .. } => Some(self.share(reader.take(length)?)),
            Value::Long { length, .. } => {
                let at = Locator::read(&mut reader)?;
                ensure(at.length as usize == length, DAMAGED.0)?;
                Some(pages.read(at)?)
            }
            _ => None,
        };
        reader.finish()?;
        Ok(value)
    }

    /// The whole value of item `i` of this leaf page, checked against the leaf.
    pub(super) fn value(&self, pages: &dyn Pages, i: usize) -> Result<Option<Bytes>> {
        let committed = self.leaf(i)?.value;
        if let Value::Short(value) = committed {
            return Ok(Some(self.share(value)));
        }
        let long = self.long_value(pages, i)?;
        if let Some(Err(reason)) = long.as_deref().map(|value| committed.check(value)) {
            let apart = self.item(i)?.last_chunk::<{ Locator::LENGTH }>().filter(|_| committed.length() > INLINE_VALUE);
            return Err(match apart {
                Some(locator) => pages.damaged(Locator::read(&mut Reader::new(locator))?, reason),
                None => reason.into(),
            });
        }
        Ok(long)
    }
}

impl<B: AsRef<[u8]>> Page<B> {
    fn new(bytes: B) -> Result<Self, Invalid> {
        let Some(&[_, level @ ..=MAX_LEVEL, count]) = bytes.as_ref().first_chunk() else { return Err(DAMAGED) };
        let page = Self { bytes, level, count: count.into() };
        let whole = (1..=MAX_ITEMS).contains(&page.count) && page.hashes_at() + 32 * (page.count - 1) <= page.length();
        ensure(whole, DAMAGED.0).map(|()| page)
    }

    /// The separator between item `i - 1` and item `i`.
    #[inline]
    pub(super) fn separator(&self, i: usize) -> Result<&[u8], Invalid> {
        self.field(i - 1)
    }

    #[inline]
    pub(super) fn item(&self, i: usize) -> Result<&[u8], Invalid> {
        self.field(self.count - 1 + i)
    }

    #[inline]
    pub(super) fn leaf(&self, i: usize) -> Result<Leaf<'_>, Invalid> {
        Leaf::read(&mut Reader::new(self.item(i)?))
    }

    #[inline]
    pub(super) fn child(&self, i: usize) -> Result<(Hash, Locator), Invalid> {
        let mut reader = Reader::new(self.item(i)?);
        let child = (*reader.array()?, Locator::read(&mut reader)?);
        reader.finish().map(|()| child)
    }

    /// Checks what follows the leaf in item `i`, which no hash covers, as far as that takes no further read.
    pub(super) fn check_item(&self, i: usize) -> Result<(), Invalid> {
        let mut reader = Reader::new(self.item(i)?);
        match Leaf::read(&mut reader)?.value {
            long @ Value::Long { length: length @ ..=INLINE_VALUE, .. } => _ = long.check(reader.take(length)?)?,
            Value::Long { length, .. } => ensure(Locator::read(&mut reader)?.length as usize == length, DAMAGED.0)?,
            _ => {}
        }
        reader.finish()
    }

    /// The hash of the subtree over `items`, as the page has it.
    #[inline]
    pub(super) fn hash(&self, items: Range<usize>) -> Result<Hash, Invalid> {
        match (items.len(), self.level) {
            (1, 0) => Ok(self.leaf(items.start)?.hash()),
            (1, _) => Reader::new(self.item(items.start)?).array().copied(),
            _ => Reader::new(&self.bytes.as_ref()[self.hashes_at() + 32 * (middle(&items) - 1)..]).array().copied(),
        }
    }

    /// The item whose interval holds `key`.
    pub(super) fn find(&self, key: &[u8]) -> Result<usize, Invalid> {
        let mut items = 0..self.count;
        while items.len() > 1 {
            let split = middle(&items);
            items = if key < self.separator(split)? { items.start..split } else { split..items.end };
        }
        Ok(items.start)
    }

    /// Establishes that the separators, the leaves or child hashes, and the stored hashes are those under `expected`.
    pub(super) fn check(&self, node_hash: NodeHash, expected: &Hash) -> Result<(), Invalid> {
        let (root, inner) = self.compute(node_hash)?;
        let stored = &self.bytes.as_ref()[self.hashes_at()..];
        ensure(root == *expected && stored.starts_with(inner.as_flattened()), "a page does not match its hash")
    }

    /// The topmost hash and what belongs in the slots, from the items and the separators.
    fn compute(&self, node_hash: NodeHash) -> Result<(Hash, Vec<Hash>), Invalid> {
        let (mut hasher, mut slots) = (ManyAtOnce::new(node_hash), vec![(0, 0); self.count - 1]);
        let root = self.describe(0..self.count, &mut hasher, &mut slots)?;
        Ok((hasher.hash(root), slots.into_iter().map(|node| hasher.hash(node)).collect()))
    }

    fn describe<'a, H: TreeHasher<'a>>(
        &'a self,
        items: Range<usize>,
        hasher: &mut H,
        slots: &mut [H::Node],
    ) -> Result<H::Node, Invalid> {
        match (items.len(), self.level) {
            (1, 0) => Ok(hasher.leaf(&self.leaf(items.start)?)),
            (1, _) => Ok(hasher.known(&self.child(items.start)?.0)),
            _ => {
                let split = middle(&items);
                let left = self.describe(items.start..split, hasher, slots)?;
                let right = self.describe(split..items.end, hasher, slots)?;
                slots[split - 1] = hasher.interior(self.separator(split)?, left, right);
                Ok(slots[split - 1])
            }
        }
    }

    /// Field `i` of the separators and then the items. The header is followed by the offset at which each starts, and
    /// the last runs to the end of the page.
    #[inline]
    fn field(&self, i: usize) -> Result<&[u8], Invalid> {
        let bytes = self.bytes.as_ref();
        let offset = |i: usize| usize::from(u16::from_le_bytes([bytes[HEADER + 2 * i], bytes[HEADER + 2 * i + 1]]));
        let end = if i + 2 == 2 * self.count { bytes.len() } else { offset(i + 1) };
        bytes.get(offset(i)..end).ok_or(DAMAGED)
    }

    #[inline]
    fn hashes_at(&self) -> usize {
        HEADER + 2 * (2 * self.count - 1)
    }

    fn length(&self) -> usize {
        self.bytes.as_ref().len()
    }
}

/// Lays out a page of `count` items, with its hashes still blank. `fields` are the separators and then the items.
pub(super) fn lay_out<'a>(level: u8, count: usize, fields: impl Iterator<Item = &'a [u8]>, size: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size);
    bytes.extend([FORMAT, level, count as u8]);
    bytes.resize(HEADER + 2 * (2 * count - 1) + 32 * (count - 1), 0);
    for (i, field) in fields.enumerate() {
        let offset = bytes.len() as u16;
        bytes[HEADER + 2 * i..][..2].copy_from_slice(&offset.to_le_bytes());
        bytes.extend_from_slice(field);
    }
    bytes
}

/// Fills in the hashes of a page that [`lay_out`] made, and returns the topmost.
pub(super) fn seal(node_hash: NodeHash, bytes: &mut [u8]) -> Result<Hash, Invalid> {
    ensure(bytes.len() <= u16::MAX.into(), DAMAGED.0)?;
    let page = Page::new(&*bytes)?;
    let (start, (root, inner)) = (page.hashes_at(), page.compute(node_hash)?);
    bytes[start..][..32 * inner.len()].copy_from_slice(inner.as_flattened());
    Ok(root)
}
