//! A leaf as it is stored: its hashed bytes, and then its long value or that value's locator.

use bytes::Bytes;

use super::node::{Leaf, SHORT_VALUE, Value};
use super::place::{Locator, Pages, Sink};
use crate::Result;
use crate::codec::{Invalid, Reader, ensure};

/// A page holds a value up to this long, and the locator of a longer one.
const INLINE_VALUE: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) leaf: Leaf<'a>,
    pub(super) bytes: &'a [u8],
    /// Where the value lies, if the page does not hold it.
    pub(super) apart: Option<Locator>,
}

impl<'a> Item<'a> {
    /// Appends an item. A value that is too long for a page goes to `sink`.
    #[inline]
    pub(super) fn write(
        out: &mut Vec<u8>,
        sink: &mut dyn Sink,
        key: &[u8],
        since: u64,
        value: Option<&[u8]>,
    ) -> Result<()> {
        Leaf::write(out, key, since, value);
        match value {
            Some(value) if value.len() > INLINE_VALUE => out.extend(sink.append(value)?.to_bytes()),
            Some(value) if value.len() > SHORT_VALUE => out.extend_from_slice(value),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Invalid> {
        let (start, leaf) = (reader.rest(), Leaf::read(reader)?);
        let apart = read_trailer(reader, leaf.value)?;
        Ok(Self { leaf, bytes: &start[..start.len() - reader.rest().len()], apart })
    }

    /// Takes the bytes of an item whose key was left out.
    pub(super) fn read_after_key(reader: &mut Reader<'a>) -> Result<&'a [u8], Invalid> {
        let start = reader.rest();
        reader.number()?;
        let value = Value::read(reader)?;
        read_trailer(reader, value).map(|_| &start[..start.len() - reader.rest().len()])
    }

    /// Decodes an item that fills `bytes`.
    #[inline]
    pub(super) fn decode(bytes: &'a [u8]) -> Result<Self, Invalid> {
        let mut reader = Reader::new(bytes);
        let item = Self::read(&mut reader)?;
        reader.finish().map(|()| item)
    }

    /// Checks a long value that the page holds, which the leaf's hash covers only through the value's.
    #[inline]
    pub(super) fn check_inline(&self) -> Result<(), Invalid> {
        match (self.leaf.value, self.apart) {
            (long @ Value::Long { .. }, None) => long.check(self.after_leaf()).map(drop),
            _ => Ok(()),
        }
    }

    /// What a proof adds to the leaf, unchecked: its long value, or nothing. `spare` keeps one that had to be read.
    #[inline]
    pub(super) fn long_value<'v>(&'v self, pages: &dyn Pages, spare: &'v mut Option<Bytes>) -> Result<&'v [u8]> {
        match self.apart {
            Some(at) => Ok(spare.insert(pages.read(at)?)),
            None => Ok(self.after_leaf()),
        }
    }

    /// The whole value. One that lies apart is checked against the leaf.
    #[inline]
    pub(super) fn value<'v>(&'v self, pages: &dyn Pages, spare: &'v mut Option<Bytes>) -> Result<Option<&'v [u8]>> {
        Ok(match (self.leaf.value, self.apart) {
            (Value::Tombstone, _) => None,
            (Value::Short(value), _) => Some(value),
            (_, None) => Some(self.after_leaf()),
            (long, Some(at)) => Some(long.check(self.long_value(pages, spare)?).map_err(|why| pages.damaged(at, why))?),
        })
    }

    #[inline]
    fn after_leaf(&self) -> &'a [u8] {
        &self.bytes[self.leaf.encoding.len()..]
    }
}

/// Reads what follows a leaf with this value. Returns where the value lies, if it lies apart.
#[inline]
fn read_trailer(reader: &mut Reader<'_>, value: Value<'_>) -> Result<Option<Locator>, Invalid> {
    match value {
        Value::Long { length: length @ ..=INLINE_VALUE, .. } => reader.take(length).map(|_| None),
        Value::Long { length, .. } => {
            let at = Locator::read(reader)?;
            ensure(at.length as usize == length, "a page is damaged").map(|()| Some(at))
        }
        _ => Ok(None),
    }
}
