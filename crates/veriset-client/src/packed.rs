//! The file `latest-packs`: where the records and the pages of a compacted store lie.

use std::ops::Range;

use veriset_base::Result;
use veriset_dictionary::codec::{Reader, ensure, put_number};
use veriset_dictionary::paged::{Locator, Segment};

use crate::layout::{HEADER, MAX_SEGMENT, Segments};
use crate::sealed::Envelope;

const ENVELOPE: Envelope = Envelope { magic: b"VSI", format: 1, noun: "list of packs" };

/// The default is a store that was never compacted. Nothing in it is trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packed {
    /// Rises with each change of this file.
    pub generation: u64,
    /// The generation in which the pages were last laid out anew.
    pub layout: u64,
    /// When that was, in milliseconds since 1970.
    pub time: u64,
    /// The oldest version that has its pages.
    pub oldest: u64,
    /// The segments with the pages.
    pub segments: Segments,
    /// The records from version 0 on, in order.
    pub packs: Vec<Pack>,
}

/// A segment of records. Each is padded with zeros to one length, so that it takes one read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pack {
    /// The segment's id.
    pub id: u64,
    /// Its first version.
    pub first: u64,
    /// How many records it has.
    pub count: u32,
    /// The length of each.
    pub stride: u32,
}

impl Pack {
    /// The version after its last.
    pub fn end(&self) -> u64 {
        self.first + u64::from(self.count)
    }

    /// Where it has the records of `versions`, as far as it has them. It has the first.
    pub fn place(&self, versions: Range<u64>) -> Locator {
        let (skipped, count) = (versions.start - self.first, versions.end.min(self.end()) - versions.start);
        let (offset, length) = (HEADER.len() as u32 + skipped as u32 * self.stride, count as u32 * self.stride);
        Locator { segment: Segment::Id(self.id), offset, length }
    }
}

impl Packed {
    /// No such file is longer. It has room for 250 million versions.
    pub const MAX_BYTES: usize = 4 << 20;

    /// How many versions have their records in packs.
    pub fn versions(&self) -> u64 {
        self.packs.last().map_or(0, Pack::end)
    }

    /// The pack that has the record of `version`.
    pub fn pack_of(&self, version: u64) -> Option<&Pack> {
        self.packs.get(self.packs.partition_point(|pack| pack.end() <= version))
    }

    /// The file.
    pub fn encode(&self) -> Vec<u8> {
        let mut body = Vec::new();
        [self.generation, self.layout, self.time, self.oldest].into_iter().for_each(|n| put_number(&mut body, n));
        self.segments.write(&mut body);
        for pack in &self.packs {
            body.extend(pack.id.to_le_bytes());
            [pack.count, pack.stride].into_iter().for_each(|n| put_number(&mut body, n.into()));
        }
        ENVELOPE.seal(&body)
    }

    /// Decodes the file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (_, mut body) = ENVELOPE.open(bytes)?;
        let mut number = || body.length(usize::MAX >> 2).map(|number| number as u64);
        let (generation, layout, time, oldest) = (number()?, number()?, body.number()?, body.number()?);
        let mut packed =
            Self { generation, layout, time, oldest, segments: Segments::read(&mut body)?, packs: Vec::new() };
        while !body.rest().is_empty() {
            packed.packs.push(read_pack(&mut body, packed.versions())?);
        }
        ensure((1..=generation).contains(&layout) && oldest < packed.versions(), DAMAGED)?;
        Ok(packed)
    }
}

const DAMAGED: &str = "a list of packs is damaged";

fn read_pack(body: &mut Reader<'_>, first: u64) -> Result<Pack> {
    let (id, count, stride) =
        (u64::from_le_bytes(*body.array()?), body.length(MAX_SEGMENT)?, body.length(MAX_SEGMENT)?);
    ensure((1..=MAX_SEGMENT - HEADER.len()).contains(&count.saturating_mul(stride)), DAMAGED)?;
    Ok(Pack { id, first, count: count as u32, stride: stride as u32 })
}
