//! As much of Thrift's compact protocol as it takes to read a page's header and to measure a footer.

use std::io::{self, Read};

use super::{damaged, failed_read};
use crate::Result;

pub(super) const TRUE: u8 = 1;
pub(super) const FALSE: u8 = 2;
pub(super) const BYTE: u8 = 3;
pub(super) const I16: u8 = 4;
pub(super) const I32: u8 = 5;
pub(super) const I64: u8 = 6;
pub(super) const DOUBLE: u8 = 7;
pub(super) const BINARY: u8 = 8;
pub(super) const LIST: u8 = 9;
pub(super) const STRUCT: u8 = 12;

const MAX_DEPTH: u8 = 32;

pub(super) struct Thrift<R> {
    pub(super) input: R,
    depth: u8,
}

impl<R: Read> Thrift<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, depth: 0 }
    }

    /// Reads a structure. `field` is given each field's number and type, and must read or skip its value.
    pub(super) fn structure(&mut self, mut field: impl FnMut(&mut Self, i64, u8) -> Result<()>) -> Result<()> {
        let mut number = 0i64;
        loop {
            let byte = self.byte()?;
            if byte & 15 == 0 {
                return Ok(());
            }
            number = if byte >> 4 == 0 { self.signed()? } else { number.saturating_add((byte >> 4).into()) };
            field(self, number, byte & 15)?;
        }
    }

    /// Reads a list. `element` is given each element's type, and must read or skip it.
    pub(super) fn list(&mut self, mut element: impl FnMut(&mut Self, u8) -> Result<()>) -> Result<()> {
        let byte = self.byte()?;
        let length = if byte >> 4 == 15 { self.unsigned()? } else { (byte >> 4).into() };
        (0..length).try_for_each(|_| element(self, in_collection(byte & 15)))
    }

    pub(super) fn skip(&mut self, of: u8) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(damaged("its metadata is nested too deeply"));
        }
        self.depth += 1;
        match of {
            TRUE | FALSE => {}
            BYTE => self.skip_bytes(1)?,
            I16 | I32 | I64 => drop(self.unsigned()?),
            DOUBLE => self.skip_bytes(8)?,
            BINARY => drop(self.skip_binary()?),
            LIST | 10 => self.list(Self::skip)?,
            11 => {
                let length = self.unsigned()?;
                let types = if length > 0 { self.byte()? } else { 0 };
                for _ in 0..length {
                    self.skip(in_collection(types >> 4))?;
                    self.skip(in_collection(types & 15))?;
                }
            }
            STRUCT => self.structure(|this, _, of| this.skip(of))?,
            13 => self.skip_bytes(16)?,
            _ => return Err(damaged("its metadata has a field of an unknown type")),
        }
        self.depth -= 1;
        Ok(())
    }

    /// Returns the length of what it skipped.
    pub(super) fn skip_binary(&mut self) -> Result<u64> {
        let length = self.unsigned()?;
        self.skip_bytes(length).map(|()| length)
    }

    /// A 32-bit field that is not negative.
    pub(super) fn count(&mut self) -> Result<u32> {
        let count = i32::try_from(self.signed()?).ok().and_then(|count| count.try_into().ok());
        count.ok_or_else(|| damaged("a count is out of range"))
    }

    pub(super) fn signed(&mut self) -> Result<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    pub(super) fn unsigned(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(damaged("a number is too long"))
    }

    fn byte(&mut self) -> Result<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte).map_err(failed_read).map(|()| byte[0])
    }

    fn skip_bytes(&mut self, length: u64) -> Result<()> {
        let skipped = io::copy(&mut self.input.by_ref().take(length), &mut io::sink()).map_err(failed_read)?;
        if skipped == length { Ok(()) } else { Err(failed_read(io::ErrorKind::UnexpectedEof.into())) }
    }
}

/// A boolean is part of its field's header, but takes a byte in a collection.
fn in_collection(of: u8) -> u8 {
    if matches!(of, TRUE | FALSE) { BYTE } else { of }
}

#[cfg(test)]
mod tests {
    use super::super::craft::{refuses, signed};
    use super::*;

    fn reading(bytes: &[u8]) -> Thrift<&[u8]> {
        Thrift::new(bytes)
    }

    #[test]
    fn a_value_of_any_type_is_skipped_exactly() {
        for (of, value) in [
            (TRUE, &b""[..]),
            (FALSE, b""),
            (BYTE, b"\x80"),
            (4, b"\x80\x01"),
            (I32, b"\x80\x80\x01"),
            (I64, b"\x7f"),
            (7, &[0xff; 8]),
            (BINARY, b"\x02\x80\x80"),
            (LIST, b"\x00"),
            (LIST, b"\x21\x01\x02"),
            (LIST, b"\x12\x02"),
            (LIST, b"\xf8\x02\x01a\x00"),
            (10, b"\x25\x80\x01\x02"),
            (11, b"\x00"),
            (11, b"\x02\x81\x01a\x01\x00\x02"),
            (11, b"\x01\x17\x01eight..."),
            (STRUCT, b"\x15\x02\x11\x08\x40\x01x\x00"),
            (13, &[0xff; 16]),
        ] {
            let followed = [value, b"rest"].concat();
            let mut thrift = reading(&followed);
            thrift.skip(of).unwrap();
            assert_eq!(thrift.input, b"rest", "{of}: {value:?}");
            (0..value.len()).for_each(|cut| refuses(reading(&value[..cut]).skip(of), "cut short"));
        }
        [0, 14, 15].into_iter().for_each(|of| refuses(reading(&[0; 20]).skip(of), "unknown type"));
    }

    #[test]
    fn fields_are_numbered_by_steps_or_in_full() {
        let mut seen = Vec::new();
        let note = |_: &mut Thrift<&[u8]>, number, of| {
            seen.push((number, of));
            Ok(())
        };
        reading(b"\x11\xf2\x01\x06\x21\x02\x01\x00").structure(note).unwrap();
        assert_eq!(seen, [(1, TRUE), (16, FALSE), (3, TRUE), (5, TRUE), (-1, FALSE)]);
    }

    #[test]
    fn nesting_is_limited_and_siblings_do_not_add_to_it() {
        let nested = |levels: usize| [vec![0x1c; levels - 1], vec![0; levels]].concat();
        reading(&nested(32)).skip(STRUCT).unwrap();
        refuses(reading(&nested(33)).skip(STRUCT), "nested too deeply");
        reading(&[&[0xfc, 40][..], &nested(31).repeat(40)].concat()).skip(LIST).unwrap();
    }

    #[test]
    fn numbers_are_read_to_the_ends_of_their_range() {
        for number in [0, 1, -1, 2, -2, 63, 64, -65, 8192, i64::MAX, i64::MIN] {
            assert_eq!(reading(&signed(number)).signed().unwrap(), number);
        }
        refuses(reading(&[&[0x80; 10][..], &[0]].concat()).unsigned(), "too long");
        for count in [0, 2, i32::MAX as u32] {
            assert_eq!(reading(&signed(count.into())).count().unwrap(), count);
        }
        [-1, 1 << 31, 1 << 32].into_iter().for_each(|count| refuses(reading(&signed(count)).count(), "out of range"));
    }
}
