//! As much of Thrift's compact protocol as it takes to read a page's header and to measure a footer.

use std::io::{self, Read};

use super::{damaged, failed_read};
use crate::Result;

pub(super) const TRUE: u8 = 1;
pub(super) const FALSE: u8 = 2;
pub(super) const I32: u8 = 5;
pub(super) const I64: u8 = 6;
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
            3 => self.skip_bytes(1)?,
            4 | I32 | I64 => drop(self.unsigned()?),
            7 => self.skip_bytes(8)?,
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
    if matches!(of, TRUE | FALSE) { 3 } else { of }
}
