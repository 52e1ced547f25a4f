//! Temporary files. They have no name, only their owner can open them, and they go when the process does.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

use veriset_base::{Error, Result};

/// Some consecutive elements of a source.
pub(crate) struct Piece<'a> {
    pub(crate) elements: &'a [&'a [u8]],
    /// The line of the element at an index.
    pub(crate) line: &'a dyn Fn(usize) -> u64,
}

/// Elements that can be read in any order, a numbered piece at a time.
pub(crate) trait Pieces: Send + Sync {
    fn count(&self) -> usize;
    fn visit(&self, number: usize, visit: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()>;
}

/// Numbered blocks of bytes.
pub(crate) struct Blocks {
    file: Mutex<File>,
    /// Where each block starts, and where the last ends.
    offsets: Vec<u64>,
}

impl Blocks {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { file: Mutex::new(tempfile::tempfile().map_err(failure)?), offsets: vec![0] })
    }

    /// Appends a block and gives its number. Every block is written before any is read.
    pub(crate) fn push(&mut self, block: &[u8]) -> Result<usize> {
        self.file.get_mut().unwrap_or_else(PoisonError::into_inner).write_all(block).map_err(failure)?;
        let number = self.offsets.len() - 1;
        self.offsets.push(self.offsets[number] + block.len() as u64);
        Ok(number)
    }

    pub(crate) fn get(&self, number: usize) -> Result<Vec<u8>> {
        let mut block = vec![0; (self.offsets[number + 1] - self.offsets[number]) as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.offsets[number])).and_then(|_| file.read_exact(&mut block)).map_err(failure)?;
        Ok(block)
    }
}

/// A stream's elements, a block for each piece: every element follows its line and its length.
pub(crate) struct Spool(Blocks);

impl Spool {
    pub(crate) fn new() -> Result<Self> {
        Blocks::new().map(Self)
    }

    pub(crate) fn push(&mut self, piece: &Piece<'_>) -> Result<()> {
        let mut block = Vec::new();
        for (index, element) in piece.elements.iter().enumerate() {
            block.extend((piece.line)(index).to_le_bytes());
            block.extend((element.len() as u32).to_le_bytes());
            block.extend_from_slice(element);
        }
        self.0.push(&block).map(drop)
    }
}

impl Pieces for Spool {
    fn count(&self) -> usize {
        self.0.offsets.len() - 1
    }

    fn visit(&self, number: usize, visit: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        let block = self.0.get(number)?;
        let mut rest = &block[..];
        let next = || {
            let (line, tail) = rest.split_first_chunk()?;
            let (length, tail) = tail.split_first_chunk()?;
            let (element, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            rest = tail;
            Some((element, u64::from_le_bytes(*line)))
        };
        let (elements, lines): (Vec<_>, Vec<_>) = std::iter::from_fn(next).unzip();
        visit(Piece { elements: &elements, line: &|index| lines[index] })
    }
}

fn failure(error: io::Error) -> Error {
    Error::unavailable(format!("a temporary file in {}: {error}", std::env::temp_dir().display()))
        .with_hint("set TMPDIR to a folder with room")
}
