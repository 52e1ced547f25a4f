//! Reads the pages that stores of format 1 hold: up to 64 items behind a table of offsets, with their inner hashes.

use std::ops::Range;

use super::item::Item;
use super::page::{DAMAGED, Kind, Part};
use super::place::Locator;
use crate::codec::{Invalid, Reader, ensure};
use crate::log::Hash;

/// The first byte of such a page.
pub(super) const FORMAT: u8 = 1;
pub(super) const MAX_LEVEL: u8 = 40;
const MAX_ITEMS: usize = 64;
const HEADER: usize = 3;

struct Page<'a> {
    bytes: &'a [u8],
    level: u8,
    count: usize,
    parts: Vec<Part<'a>>,
    hashes: Vec<&'a Hash>,
}

/// The nodes of a page, and the hashes that it states for its branches, in the same order.
pub(super) fn parse(bytes: &[u8]) -> Result<(Vec<Part<'_>>, Vec<&Hash>), Invalid> {
    let Some(&[_, level @ ..=MAX_LEVEL, count]) = bytes.first_chunk() else { return Err(DAMAGED) };
    let mut page = Page { bytes, level, count: count.into(), parts: Vec::new(), hashes: Vec::new() };
    let is_whole = (1..=MAX_ITEMS).contains(&page.count) && page.hashes_at() + 32 * (page.count - 1) <= bytes.len();
    ensure(is_whole, DAMAGED.0)?;
    page.describe(0..page.count)?;
    Ok((page.parts, page.hashes))
}

impl<'a> Page<'a> {
    /// The node that splits before item `i` has separator and hash `i - 1`.
    fn describe(&mut self, items: Range<usize>) -> Result<(), Invalid> {
        let kind = if items.len() > 1 {
            let split = (items.start + items.end).div_ceil(2);
            self.describe(items.start..split)?;
            self.describe(split..items.end)?;
            self.hashes.push(Reader::new(&self.bytes[self.hashes_at() + 32 * (split - 1)..]).array()?);
            Kind::Branch(Some(self.field(split - 1)?).filter(|separator| !separator.is_empty()).ok_or(DAMAGED)?)
        } else if self.level == 0 {
            Kind::Leaf(Item::decode(self.field(self.count - 1 + items.start)?)?)
        } else {
            let mut reader = Reader::new(self.field(self.count - 1 + items.start)?);
            let (hash, at) = (reader.array()?, Locator::read(&mut reader)?);
            reader.finish()?;
            ensure((1..=u16::MAX.into()).contains(&at.length), DAMAGED.0)?;
            // These pages do not count their leaves, and most are full.
            let weight = 64u32.saturating_pow(u32::from(self.level) - 1).saturating_mul(32);
            Kind::Pointer { hash, at, weight, reads: self.level }
        };
        self.parts.push(Part { kind, span: (0, 0) });
        Ok(())
    }

    /// Field `i` of the separators and then the items. The last runs to the end of the page.
    fn field(&self, i: usize) -> Result<&'a [u8], Invalid> {
        let bytes = self.bytes;
        let offset = |i: usize| usize::from(u16::from_le_bytes([bytes[HEADER + 2 * i], bytes[HEADER + 2 * i + 1]]));
        let end = if i + 2 == 2 * self.count { bytes.len() } else { offset(i + 1) };
        bytes.get(offset(i)..end).ok_or(DAMAGED)
    }

    fn hashes_at(&self) -> usize {
        HEADER + 2 * (2 * self.count - 1)
    }
}
