//! The byte encodings that every format is made of. Each value has one encoding, and the reader accepts no other.

use crate::error::{Error, Result};
pub use crate::error::{Invalid, ensure};

/// The refusal of a format's version byte. No signature has vouched for that byte, so it may as well be damage.
#[cold]
pub(crate) fn other_format(what: &str, found: u8, known: u8) -> Error {
    let cause = if found > known { "needs a newer Veriset, or is damaged" } else { "is damaged" };
    Error::Invalid(format!("this {what} {cause}: its format is {found}, and this release reads {known}"))
}

/// Appends a number in unsigned LEB128.
#[inline]
pub fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Appends bytes behind their length.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Reads untrusted bytes from the front. It never allocates.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(&'a [u8]);

const TOO_SHORT: Invalid = Invalid("the data ends too soon");

impl<'a> Reader<'a> {
    /// Starts at the front of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// What has not been read yet.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    /// Reads a format's three letters and its version, which must be `version`.
    pub fn format(&mut self, magic: &[u8; 3], version: u8, what: &str) -> Result<()> {
        match self.array::<4>() {
            Ok([letters @ .., found]) if letters == magic && *found == version => Ok(()),
            Ok([letters @ .., found]) if letters == magic => Err(other_format(what, *found, version)),
            _ => Err(Error::Invalid(format!("this is not a Veriset {what}"))),
        }
    }

    /// As [`Reader::format`], for any version from 1 to `newest`, which it returns.
    pub fn format_up_to(&mut self, magic: &[u8; 3], newest: u8, what: &str) -> Result<u8> {
        let version = self.0.get(3).copied().filter(|found| (1..newest).contains(found)).unwrap_or(newest);
        self.format(magic, version, what).map(|()| version)
    }

    /// Reads exactly `length` bytes.
    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Invalid> {
        self.0.split_off(..length).ok_or(TOO_SHORT)
    }

    /// Reads exactly `N` bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<&'a [u8; N], Invalid> {
        let (array, rest) = self.0.split_first_chunk().ok_or(TOO_SHORT)?;
        self.0 = rest;
        Ok(array)
    }

    /// Reads one byte.
    #[inline]
    pub fn byte(&mut self) -> Result<u8, Invalid> {
        Ok(self.array::<1>()?[0])
    }

    /// Reads a byte that is 0 or 1.
    pub fn flag(&mut self) -> Result<bool, Invalid> {
        let byte = self.byte()?;
        ensure(byte <= 1, "a flag is neither 0 nor 1")?;
        Ok(byte == 1)
    }

    /// Reads a number in unsigned LEB128, in its shortest form.
    #[inline]
    pub fn number(&mut self) -> Result<u64, Invalid> {
        let first = self.byte()?;
        if first < 0x80 { Ok(first.into()) } else { self.long_number(first) }
    }

    /// Reads a number that is at most `limit`.
    #[inline]
    pub fn length(&mut self, limit: usize) -> Result<usize, Invalid> {
        let length = self.number()?;
        ensure(length <= limit as u64, "a length is over its limit")?;
        Ok(length as usize)
    }

    /// Reads at most `limit` bytes behind their length.
    #[inline]
    pub fn bytes(&mut self, limit: usize) -> Result<&'a [u8], Invalid> {
        let length = self.length(limit)?;
        self.take(length)
    }

    /// Reads at most `limit` bytes of UTF-8 behind their length.
    pub fn text(&mut self, limit: usize) -> Result<&'a str, Invalid> {
        str::from_utf8(self.bytes(limit)?).map_err(|_| Invalid("a name is not UTF-8"))
    }

    /// Succeeds only if every byte has been read.
    #[inline]
    pub fn finish(self) -> Result<(), Invalid> {
        ensure(self.0.is_empty(), "there are bytes left over")
    }

    fn long_number(&mut self, first: u8) -> Result<u64, Invalid> {
        let mut number = u64::from(first & 0x7f);
        for shift in (7..64).step_by(7) {
            let byte = self.byte()?;
            if shift == 63 && byte > 1 {
                break;
            }
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return ensure(byte != 0, "a number is not in its shortest form").map(|()| number);
            }
        }
        Err(Invalid("a number does not fit 64 bits"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_one_encoding() {
        for number in (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]) {
            let mut bytes = Vec::new();
            put_number(&mut bytes, number);
            let mut reader = Reader::new(&bytes);
            assert_eq!((reader.number(), reader.finish()), (Ok(number), Ok(())));
            assert!(Reader::new(&bytes[..bytes.len() - 1]).number().is_err());
            *bytes.last_mut().unwrap() |= 0x80;
            bytes.push(0);
            assert!(Reader::new(&bytes).number().is_err(), "padded {number}");
        }
        assert!(Reader::new(b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02").number().is_err());
    }

    #[test]
    fn limits_flags_and_leftovers_are_enforced() {
        assert_eq!(Reader::new(b"\x02ab").bytes(2), Ok(&b"ab"[..]));
        assert!(Reader::new(b"\x02ab").bytes(1).is_err());
        assert!(Reader::new(b"\x02").flag().is_err());
        assert!(Reader::new(b"\x01\xff").text(1).is_err());
        assert!(Reader::new(b"x").finish().is_err());
    }

    #[test]
    fn a_newer_format_is_refused_by_name() {
        let error = Reader::new(b"VSP\x02").format(b"VSP", 1, "proof").unwrap_err();
        assert!(error.to_string().contains("proof needs a newer Veriset, or is damaged: its format is 2"));
        let error = Reader::new(b"VSP\0").format(b"VSP", 1, "proof").unwrap_err();
        assert!(error.to_string().contains("proof is damaged: its format is 0"));
    }
}
