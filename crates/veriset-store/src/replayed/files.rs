//! Where an update message lies. Its draft is written before the version is claimed, into segments; its signatures
//! only after, into a file of their own.

use veriset_dictionary::codec::{Invalid, Reader, ensure, put_number};
use veriset_dictionary::paged::{Locator, Sink};
use veriset_dictionary::{Error, Result};

use crate::Storage;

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
            return Err(Error::Input(
                "under this scheme a version is limited to 1 GiB; the scheme paged has no limit".into(),
            ));
        }
        Ok(Self {
            pieces: draft.chunks(PIECE).map(|piece| sink.append(piece)).collect::<Result<_>>()?,
            signatures_length,
        })
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        put_number(&mut out, self.signatures_length as u64);
        for piece in &self.pieces {
            out.extend(piece.segment.to_le_bytes());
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
            let segment = u64::from_le_bytes(*reader.array()?);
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

    pub(super) fn read_draft(&self, storage: &dyn Storage) -> Result<Vec<u8>> {
        let mut draft = Vec::new();
        for &piece in &self.pieces {
            draft.extend_from_slice(&storage.read(piece)?);
        }
        Ok(draft)
    }

    /// The whole update message.
    pub(super) fn read_update(&self, storage: &dyn Storage, version: u64) -> Result<Vec<u8>> {
        let mut update = self.read_draft(storage)?;
        if let Some((name, length)) = self.signatures_file(version) {
            let file = storage.get(&name, length)?.filter(|file| file.len() == length);
            let file = file.ok_or_else(|| Error::Unavailable(format!("{storage}: {name} is missing or incomplete")))?;
            let mut reader = Reader::new(&file);
            reader.format(MAGIC, FORMAT, "file of signatures")?;
            update.extend_from_slice(reader.rest());
        }
        Ok(update)
    }

    /// Every holder of the key writes the same bytes, so whatever else is already there can be replaced.
    pub(super) fn write_signatures(&self, storage: &dyn Storage, version: u64, signatures: &[u8]) -> Result<()> {
        let Some((name, length)) = self.signatures_file(version) else { return Ok(()) };
        let file = [&MAGIC[..], &[FORMAT], signatures].concat();
        if storage.create(&name, &file)?
            || storage.get(&name, length).is_ok_and(|found| found.is_some_and(|found| found == file))
        {
            return Ok(());
        }
        storage.replace(&name, &file)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::record::MAX_LOCATION;
    use crate::{Folder, segments};

    fn location(pieces: usize, length: usize, signatures_length: usize) -> Vec<u8> {
        let piece = Locator { segment: u64::MAX, offset: 4, length: length as u32 };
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
    fn a_draft_fills_segments_of_4_mib_and_256_such_pieces_are_the_limit() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::new(scratch.path().into());
        let write =
            |draft: &[u8], signatures| segments::write(&folder, |sink| Location::write(draft, signatures, sink));
        let (_, segments) = write(&vec![7; 4_194_301], 256 * 4_194_300).unwrap();
        let lengths = segments.names().map(|name| scratch.path().join(name).metadata().unwrap().len());
        assert_eq!(lengths.collect::<Vec<_>>(), [4 << 20, 5]);
        assert!(matches!(write(&[], 256 * 4_194_300 + 1), Err(Error::Input(_))));
    }

    #[test]
    fn signatures_have_a_file_only_if_there_are_any_and_replace_only_other_bytes() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, path) = (Folder::new(scratch.path().into()), scratch.path().join("segments/7.signatures"));
        let write = |signatures: &[u8]| {
            let location = Location { pieces: Vec::new(), signatures_length: signatures.len() };
            location.write_signatures(&folder, 7, signatures).unwrap();
            fs::read(&path).ok()
        };
        assert_eq!(write(b""), None);
        for signatures in [&b"longer"[..], b"ab", b"cd"] {
            assert_eq!(write(signatures).unwrap(), [b"VSS\x01", signatures].concat());
        }
        File::options().write(true).open(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
        write(b"cd");
        assert_eq!(path.metadata().unwrap().modified().unwrap(), UNIX_EPOCH);
    }
}
