//! A stored page: the top of a subtree in preorder, with a pointer in place of each part that lies elsewhere.
//!
//! The bytes of any node in a page are a page too, so a later version can point to just the part that it keeps. A page
//! holds no hash that can be computed from it.

use super::item::Item;
use super::place::{Locator, Segment};
use super::tree::Node;
use crate::MAX_KEY;
use crate::codec::{Invalid, Reader, ensure, put_bytes, put_number};
use crate::log::Hash;

pub(super) const DAMAGED: Invalid = Invalid("a page is damaged");
pub(super) const MAX_PAGE: usize = u16::MAX as usize;
/// About what a pointer takes. It is never more than a half again.
pub(super) const POINTER_BYTES: usize = 43;

// The first byte of a node. 1 starts a page of the older form.
const LEAF: u8 = 2;
const LONG_BRANCH: u8 = 3;
/// Plus the length of the separator.
const BRANCH: u8 = 3;
/// Plus the number of reads.
const POINTER: u8 = 0xf0;

/// One node of a page. A list of them is in postorder.
pub(super) struct Part<'a> {
    pub(super) kind: Kind<'a>,
    /// Where the node's bytes are in the page, if they can be pointed to.
    pub(super) span: (u16, u16),
}

pub(super) enum Kind<'a> {
    Leaf(Item<'a>),
    Branch(&'a [u8]),
    Pointer { hash: &'a Hash, at: Locator, weight: u32, reads: u8 },
}

/// The nodes of a page that lies in `segment`, and is at most [`MAX_PAGE`] bytes.
pub(super) fn parse(bytes: &[u8], segment: Segment) -> Result<Vec<Part<'_>>, Invalid> {
    let (mut reader, mut parts) = (Reader::new(bytes), Vec::with_capacity(bytes.len() / 20));
    // The branches that wait for children: the separator, the start, and whether the left child is done.
    let mut open: Vec<(&[u8], u16, bool)> = Vec::with_capacity(16);
    loop {
        let position = |reader: &Reader<'_>| (bytes.len() - reader.rest().len()) as u16;
        let start = position(&reader);
        let kind = match reader.byte()? {
            LEAF => Kind::Leaf(Item::read(&mut reader)?),
            tag @ POINTER.. if start > 0 => read_pointer(&mut reader, tag - POINTER, segment)?,
            tag @ LONG_BRANCH..POINTER => {
                let separator =
                    if tag == LONG_BRANCH { reader.bytes(MAX_KEY)? } else { reader.take((tag - BRANCH).into())? };
                ensure(!separator.is_empty() && open.len() < super::node::MAX_DEPTH, DAMAGED.0)?;
                open.push((separator, start, false));
                continue;
            }
            _ => return Err(DAMAGED),
        };
        let end = position(&reader);
        parts.push(Part { kind, span: (start, end) });
        while let Some((separator, start, _)) = open.pop_if(|(_, _, has_left)| *has_left) {
            parts.push(Part { kind: Kind::Branch(separator), span: (start, end) });
        }
        match open.last_mut() {
            Some((_, _, has_left)) => *has_left = true,
            None => return reader.finish().map(|()| parts),
        }
    }
}

#[inline]
pub(super) fn write_leaf(out: &mut Vec<u8>, item: &[u8]) {
    out.push(LEAF);
    out.extend_from_slice(item);
}

/// The children follow.
#[inline]
pub(super) fn write_branch(out: &mut Vec<u8>, separator: &[u8]) {
    if separator.len() < usize::from(POINTER - BRANCH) {
        out.push(BRANCH + separator.len() as u8);
        out.extend_from_slice(separator);
    } else {
        out.push(LONG_BRANCH);
        put_bytes(out, separator);
    }
}

/// Points to `node` from a page in `segment`.
#[inline]
pub(super) fn write_pointer(out: &mut Vec<u8>, node: &Node, segment: Segment) {
    let at = node.place();
    out.push(POINTER + node.reads);
    out.extend_from_slice(&node.hash);
    put_number(out, node.weight.into());
    match (at.segment, segment) {
        _ if at.segment == segment => out.push(SAME_SEGMENT as u8),
        (Segment::Version(target), Segment::Version(own)) if target < own && own - target < 1 << 62 => {
            put_number(out, OF_VERSION + (own - target));
        }
        (Segment::Version(id), _) => {
            out.push(OF_VERSION as u8);
            put_number(out, id);
        }
        (Segment::Id(id), _) => {
            out.push(WITH_ID as u8);
            out.extend(id.to_le_bytes());
        }
    }
    put_number(out, at.offset.into());
    put_number(out, at.length.into());
    out.push(check(at, node.weight, node.reads));
}

/// Guards against accidents the parts of a pointer that no hash covers.
#[inline]
fn check(at: Locator, weight: u32, reads: u8) -> u8 {
    ((u64::from(at.check()) + u64::from(weight) + u64::from(reads)) % 127) as u8
}

// How a pointer names its segment. A higher number counts versions back from the page's own.
const SAME_SEGMENT: u64 = 0;
const WITH_ID: u64 = 1;
const OF_VERSION: u64 = 2;

#[inline]
fn read_pointer<'a>(reader: &mut Reader<'a>, reads: u8, own: Segment) -> Result<Kind<'a>, Invalid> {
    let (hash, weight) = (reader.array()?, reader.length(u32::MAX as usize)? as u32);
    let segment = match (reader.number()?, own) {
        (SAME_SEGMENT, _) => own,
        (WITH_ID, _) => Segment::Id(u64::from_le_bytes(*reader.array()?)),
        (OF_VERSION, _) => Segment::Version(reader.number()?),
        (back, Segment::Version(own)) => Segment::Version(own.checked_sub(back - OF_VERSION).ok_or(DAMAGED)?),
        _ => return Err(DAMAGED),
    };
    let at =
        Locator { segment, offset: reader.length(i32::MAX as usize)? as u32, length: reader.length(MAX_PAGE)? as u32 };
    ensure(reader.byte()? == check(at, weight, reads) && at.length > 0, DAMAGED.0)?;
    Ok(Kind::Pointer { hash, at, weight, reads })
}
