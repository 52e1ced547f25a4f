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
    /// The number of their file, where several are read as one.
    pub(crate) part: usize,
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

/// Records that are sorted into numbered buckets, in memory until a bucket's buffer is full.
pub(crate) struct Buckets {
    blocks: Option<Blocks>,
    /// For each bucket, its blocks and its buffer.
    buckets: Vec<(Vec<u32>, Vec<u8>)>,
    buffer_bytes: usize,
}

impl Buckets {
    pub(crate) fn new(count: usize, buffer_bytes: usize) -> Self {
        Self { blocks: None, buckets: vec![Default::default(); count], buffer_bytes }
    }

    pub(crate) fn len(&self) -> usize {
        self.buckets.len()
    }

    /// Adds the record that these parts make up. Every record is added before any is read.
    #[inline(always)]
    pub(crate) fn push(&mut self, bucket: usize, parts: &[&[u8]]) -> Result<()> {
        let (numbers, buffer) = &mut self.buckets[bucket];
        if buffer.len() + parts.iter().map(|part| part.len()).sum::<usize>() > self.buffer_bytes {
            let blocks = match &mut self.blocks {
                Some(blocks) => blocks,
                none => none.insert(Blocks::new()?),
            };
            numbers.push(blocks.push(buffer)? as u32);
            buffer.clear();
        }
        parts.iter().for_each(|part| buffer.extend_from_slice(part));
        Ok(())
    }

    /// Visits a bucket's records in order, some whole ones at a time.
    pub(crate) fn read(&self, bucket: usize, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let (numbers, buffer) = &self.buckets[bucket];
        if let Some(blocks) = &self.blocks {
            numbers.iter().try_for_each(|&number| blocks.get(number as usize).map(|block| visit(&block)))?;
        }
        visit(buffer);
        Ok(())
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
        visit(Piece { elements: &elements, line: &|index| lines[index], part: 0 })
    }
}

fn failure(error: io::Error) -> Error {
    Error::unavailable(format!("a temporary file in {}: {error}", std::env::temp_dir().display()))
        .with_hint("set TMPDIR to a folder with room")
}
