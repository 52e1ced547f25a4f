//! Takes DER objects out of a file that holds them as they are or in PEM.

use std::io::{Cursor, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use x509_cert::der::{Decode, Header, Reader, SliceReader};

use crate::chunks::{Chunk, Chunks};
use crate::error::{Error, Result};
use crate::input::{self, Origin, Progress, Stream};
use crate::lines::each_line;
use crate::scan::whole_lines;

/// The most bytes of DER in one file. A signature covers a whole list, so the list is held in memory.
const MAX_DER: usize = 128 << 20;

/// Returns at least one object. In PEM, text around the blocks and blocks with other labels are passed over.
pub(super) fn read(origin: Origin, label: &str, progress: &mut Progress) -> Result<Vec<Vec<u8>>> {
    let mut stream = input::open(origin, progress)?;
    let head = take(&mut stream, Vec::new(), HEADER)?;
    // A sequence too long for a one-byte length, which no text starts with, or a short one with a sequence in it.
    let objects = match head[..] {
        [0x30, 0x81..=0x88, ..] | [0x30, _, 0x30, _, 0x02 | 0x30, ..] => der(stream, head)?,
        _ => pem(Box::new(Cursor::new(head).chain(stream)), label, MAX_DER)?,
    };
    if objects.is_empty() {
        return Err(Error::new(format_args!("this is neither DER nor PEM with a line -----BEGIN {label}-----")));
    }
    Ok(objects)
}

const HEADER: usize = 6;

fn take(stream: &mut Stream, mut bytes: Vec<u8>, more: usize) -> Result<Vec<u8>> {
    bytes.reserve_exact(more);
    stream.take(more as u64).read_to_end(&mut bytes).map_err(Error::io)?;
    Ok(bytes)
}

/// The length of the object that starts with `head`, if it fits in `room`.
fn stated_length(head: &[u8], room: usize) -> Result<usize> {
    let mut reader = SliceReader::new(head).map_err(malformed)?;
    let header = Header::decode(&mut reader).map_err(malformed)?;
    let length = u64::from(u32::from(reader.position())) + u64::from(u32::from(header.length()));
    usize::try_from(length).ok().filter(|&length| length <= room).ok_or_else(too_large)
}

fn der(mut stream: Stream, mut head: Vec<u8>) -> Result<Vec<Vec<u8>>> {
    let (mut objects, mut room) = (Vec::new(), MAX_DER);
    while !head.is_empty() {
        let length = stated_length(&head, room)?;
        let more = length.saturating_sub(head.len());
        let object = take(&mut stream, head, more)?;
        if object.len() != length || length < 64 {
            return Err(Error::new("the DER is cut short"));
        }
        objects.push(object);
        room -= length;
        head = take(&mut stream, Vec::new(), HEADER)?;
    }
    Ok(objects)
}

fn pem(stream: Stream, label: &str, mut room: usize) -> Result<Vec<Vec<u8>>> {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} {label}-----").into_bytes());
    // The text around the blocks may be in any encoding, and under this one every byte is valid.
    let (mut chunks, mut chunk) = (Chunks::new(input::decode(stream, Some("windows-1252"))?), Chunk::default());
    let (mut objects, mut open, mut digits) = (Vec::new(), None::<Vec<u8>>, Vec::new());
    let (tail, mut indented) = (format!("{label}-----").into_bytes(), None);
    while chunks.next(&mut chunk, |bytes, _| whole_lines(bytes), |_| Error::too_long("line"))? {
        each_line(&chunk.bytes, chunk.line, false, |start, stop, _| {
            let text = chunk.bytes[start..stop].trim_ascii();
            // Joining files leaves byte-order marks in the middle, and a boundary after another on one line.
            let begins = text.ends_with(&begin);
            // Passing over a block that other programs read, or the reverse, would answer for another certificate.
            if open.is_none() && !begins && text.ends_with(&tail) {
                let cause = format!("the PEM has a block that does not start with -----BEGIN {label}-----");
                return Err(Error::new(cause).with_hint("mend it, or write it again with openssl x509 or openssl crl"));
            }
            let raw = &chunk.bytes[start..stop];
            let raw = ["\u{feff}", "ï»¿"].iter().find_map(|mark| raw.strip_prefix(mark.as_bytes())).unwrap_or(raw);
            let is_indented = !raw.starts_with(&begin) && !raw.starts_with(&end);
            if begins && *indented.get_or_insert(is_indented) != is_indented {
                return Err(Error::new("the PEM has both blocks that start a line and blocks that do not"));
            }
            if let Some(object) = &mut open {
                if text.starts_with(&end) && digits.is_empty() {
                    room -= object.len();
                    objects.extend(open.take());
                } else {
                    digits.extend_from_slice(text);
                    let (whole, was_short) = (digits.len() / 4 * 4, object.len() < HEADER);
                    BASE64_STANDARD
                        .decode_vec(&digits[..whole], object)
                        .map_err(|_| Error::new("the PEM is damaged"))?;
                    digits.drain(..whole);
                    if was_short && object.len() >= HEADER {
                        object.reserve_exact(stated_length(object, room)?);
                    }
                    return if object.len() > room { Err(too_large()) } else { Ok(()) };
                }
            }
            open = begins.then(Vec::new);
            Ok(())
        })?;
    }
    if open.is_some() { Err(Error::new("the PEM is cut short")) } else { Ok(objects) }
}

fn too_large() -> Error {
    Error::new("the file holds more than the limit of 128 MiB of DER")
}

pub(super) fn malformed(error: x509_cert::der::Error) -> Error {
    Error::new(format_args!("the DER is damaged, or is of another kind ({})", error.kind()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_of_pem_is_limited_whatever_its_header_states() {
        // Twelve bytes, which state that they are two.
        let read = |room| pem(Box::new(&b"-----BEGIN A-----\nMAAAAAAA\nAAAAAAAA\n-----END A-----\n"[..]), "A", room);
        assert_eq!(read(12).unwrap()[0].len(), 12);
        assert!(read(11).unwrap_err().cause().contains("more than the limit"));
    }
}
