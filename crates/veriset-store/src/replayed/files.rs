//! Where an update message lies. Its draft is written before the version is claimed, into segments; its signatures
//! only after, into a file of their own.

use veriset_base::{Error, Result};
use veriset_client::Stored;
use veriset_dictionary::Cause;
use veriset_dictionary::codec::{Invalid, Reader, ensure, put_number};
use veriset_dictionary::paged::{Locator, Segment, Sink};

/// With a segment's header, this fills one segment.
const PIECE: usize = (4 << 20) - 4;
/// Neither a draft nor its signatures may be longer. That many pieces fit a record's location.
const MAX_PART: usize = 256 * PIECE;
const MAGIC: &[u8; 3] = b"VSS";
const FORMAT: u8 = 1;

pub(super) struct Location {
    pieces: Vec<Locator>,
    signatures_length: usize,
}

impl Location {
    /// Stores a draft that `signatures_length` bytes will follow.
    pub(super) fn write(draft: &[u8], signatures_length: usize, sink: &mut dyn Sink) -> Result<Self> {
        if draft.len().max(signatures_length) > MAX_PART {
            return Err(Error::input("under this scheme a version is limited to 1 GiB; the scheme paged has no limit"));
        }
        Ok(Self {
            pieces: draft.chunks(PIECE).map(|piece| sink.append(piece)).collect::<Result<_, _>>()?,
            signatures_length,
        })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_number(&mut out, self.signatures_length as u64);
        for piece in &self.pieces {
            // These schemes are given no room in a claim, so each of their segments has an id.
            let (Segment::Id(id) | Segment::Version(id)) = piece.segment;
            out.extend(id.to_le_bytes());
            put_number(&mut out, piece.offset.into());
            put_number(&mut out, piece.length.into());
        }
        out
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let mut reader = Reader::new(bytes);
        let (signatures_length, mut pieces) = (reader.length(MAX_PART)?, Vec::new());
        while !reader.rest().is_empty() {
            ensure(pieces.len() < MAX_PART / PIECE, "an update has too many pieces")?;
            let segment = Segment::Id(u64::from_le_bytes(*reader.array()?));
            pieces.push(Locator {
                segment,
                offset: reader.length(PIECE)? as u32,
                length: reader.length(PIECE)? as u32,
            });
        }
        Ok(Self { pieces, signatures_length })
    }

    /// The name and the length of the file of signatures, if this version has any.
    pub(super) fn signatures_file(&self, version: u64) -> Option<(String, usize)> {
        (self.signatures_length > 0).then(|| (format!("segments/{version}.signatures"), 4 + self.signatures_length))
    }

    pub(super) fn read_draft(&self, store: &dyn Stored) -> Result<Vec<u8>> {
        let mut draft = Vec::new();
        for &piece in &self.pieces {
            draft.extend_from_slice(&store.read(piece)?);
        }
        Ok(draft)
    }

    /// The whole update message.
    pub(super) fn read_update(&self, store: &dyn Stored, version: u64) -> Result<Vec<u8>> {
        let mut update = self.read_draft(store)?;
        if let Some((name, length)) = self.signatures_file(version) {
            let file = store.file(&name, length)?.filter(|file| file.len() == length);
            let file = file.ok_or_else(|| Cause::Missing { store: store.to_string(), file: name })?;
            let mut reader = Reader::new(&file);
            reader.format(MAGIC, FORMAT, "file of signatures")?;
            update.extend_from_slice(reader.rest());
        }
        Ok(update)
    }

    /// The name and the bytes of the file of signatures.
    pub(super) fn with_signatures(&self, version: u64, signatures: &[u8]) -> Option<(String, Vec<u8>)> {
        self.signatures_file(version).map(|(name, _)| (name, [&MAGIC[..], &[FORMAT], signatures].concat()))
    }
}

#[cfg(test)]
mod tests {
    use veriset_client::layout::MAX_LOCATION;

    use super::*;

    fn location(pieces: usize, length: usize, signatures_length: usize) -> Vec<u8> {
        let piece = Locator { segment: Segment::Id(u64::MAX), offset: 4, length: length as u32 };
        Location { pieces: vec![piece; pieces], signatures_length }.encode()
    }

    #[test]
    fn the_longest_update_fits_a_record_and_no_longer_one_is_read() {
        let longest = location(256, PIECE, MAX_PART);
        assert!(longest.len() <= MAX_LOCATION);
        assert_eq!(Location::decode(&longest).unwrap().encode(), longest);
        for bad in [location(257, 1, 0), location(1, PIECE + 1, 0), location(1, 1, MAX_PART + 1), vec![0, 1]] {
            assert!(Location::decode(&bad).is_err());
        }
    }

    #[test]
    fn a_draft_is_cut_into_pieces_that_fill_a_segment() {
        let mut sink = crate::Discard::default();
        let location = Location::write(&vec![7; 4_194_301], 256 * 4_194_300, &mut sink).unwrap();
        assert_eq!(Vec::from_iter(location.pieces.iter().map(|piece| piece.length)), [4_194_300, 1]);
        assert!(Location::write(&[], 256 * 4_194_300 + 1, &mut sink).is_err());
    }
}
