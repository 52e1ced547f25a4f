//! Turns bytes into text, for data, keys and trust lines alike.

use std::io::{self, Read};

pub use encoding_rs::Encoding;
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use zeroize::Zeroizing;

/// Reads text as UTF-8 without a byte-order mark. A mark names the encoding; without one it is the declared one.
///
/// Invalid text is an [`io::Error`] that holds a [`Malformed`]. All the text before the fault is read first.
pub struct Reader<R> {
    source: R,
    decoder: Decoder,
    raw: Zeroizing<Vec<u8>>,
    text: Zeroizing<Vec<u8>>,
    unread: std::ops::Range<usize>,
    /// How the text ends, once that is known.
    end: Option<Result<(), Malformed>>,
}

/// The bytes are not valid in this encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the text is not valid {}", .0.name())]
pub struct Malformed(pub &'static Encoding);

impl<R: Read> Reader<R> {
    /// Reads `source`, which is UTF-8 unless it has a mark or another encoding is declared.
    pub fn new(source: R, declared: Option<&'static Encoding>) -> Self {
        Self::with_block(source, declared, 64 << 10)
    }

    fn with_block(source: R, declared: Option<&'static Encoding>, block: usize) -> Self {
        // No encoding turns a byte into more than three, and a decoder carries only a few bytes over between blocks.
        let (raw, text) = (Zeroizing::new(vec![0; block]), Zeroizing::new(vec![0; 3 * block + 32]));
        Self { source, decoder: declared.unwrap_or(UTF_8).new_decoder(), raw, text, unread: 0..0, end: None }
    }

    fn refill(&mut self) -> io::Result<()> {
        let length = self.source.read(&mut self.raw)?;
        let (result, _, written) =
            self.decoder.decode_to_utf8_without_replacement(&self.raw[..length], &mut self.text, length == 0);
        self.unread = 0..written;
        self.end = match result {
            DecoderResult::InputEmpty => (length == 0).then_some(Ok(())),
            _ => Some(Err(Malformed(self.decoder.encoding()))),
        };
        Ok(())
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.end {
                None => self.refill()?,
                Some(Ok(())) => return Ok(0),
                Some(Err(malformed)) => return Err(io::Error::new(io::ErrorKind::InvalidData, malformed)),
            }
        }
        let length = (&self.text[self.unread.clone()]).read(buffer)?;
        self.unread.start += length;
        Ok(length)
    }
}

/// A small text, such as a key, as any editor or shell may have saved it, or `None` if it is not valid. Its lines are
/// joined by `\n`, the white space at both ends is removed, and every copy is wiped.
pub fn decode(bytes: &[u8]) -> Option<Zeroizing<String>> {
    let mut text = Zeroizing::new(String::with_capacity(2 * bytes.len() + 32));
    Reader::with_block(bytes, None, 1024).read_to_string(&mut text).ok()?;
    let mut clean = Zeroizing::new(String::with_capacity(text.len()));
    for line in text.trim().lines() {
        if !clean.is_empty() {
            clean.push('\n');
        }
        clean.push_str(line);
    }
    Some(clean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_powershell() {
        let saved: Vec<u8> = "\u{feff}one\r\ntwo\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&saved).unwrap().as_str(), "one\ntwo");
        assert_eq!(decode(b"\xef\xbb\xbfone\n").unwrap().as_str(), "one");
        assert!(decode(&saved[..saved.len() - 1]).is_none());
    }

    #[test]
    fn the_size_of_a_block_changes_nothing() {
        for block in 1..12 {
            let mut text = String::new();
            let mut euros = Reader::with_block(&[0x80; 40][..], Some(encoding_rs::WINDOWS_1252), block);
            euros.read_to_string(&mut text).unwrap();
            assert_eq!(text, "€".repeat(40));

            let mut before = Vec::new();
            assert!(
                Reader::with_block(&b"\xef\xbb\xbfab\xc3\xa9\xffc"[..], None, block).read_to_end(&mut before).is_err()
            );
            assert_eq!(before, "abé".as_bytes());
        }
    }
}
