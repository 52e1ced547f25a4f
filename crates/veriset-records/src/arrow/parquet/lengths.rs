//! The length of the longest byte array in a page, found without making any of them.

use parquet::basic::Encoding;
use parquet::column::page::Page;

use super::damaged;
use super::thrift::Thrift;
use crate::{Error, Result};

/// The longest value that the page itself holds, in a column that is not repeated.
pub(super) fn longest(page: &Page, is_nullable: bool) -> Result<u64> {
    let mut data = values_of(page, is_nullable).ok_or_else(malformed)?;
    let mut longest = 0;
    match page.encoding() {
        encoding if encoding == Encoding::PLAIN || page.is_dictionary_page() => {
            for _ in 0..page.num_values() {
                // Nulls are counted and take no room. The decoder reports a page that is cut short.
                let Some((length, rest)) = data.split_first_chunk() else { break };
                let length = u32::from_le_bytes(*length);
                let Some(rest) = rest.get(length as usize..) else { break };
                (longest, data) = (longest.max(length.into()), rest);
            }
        }
        Encoding::DELTA_LENGTH_BYTE_ARRAY => {
            let mut lengths = Deltas::new(data, page.num_values())?;
            while let Some(length) = lengths.next()? {
                longest = longest.max(length);
            }
        }
        Encoding::DELTA_BYTE_ARRAY => {
            let mut prefixes = Deltas::new(data, page.num_values())?;
            let mut suffixes = Deltas::new(prefixes.clone().end()?, page.num_values())?;
            while let (Some(prefix), Some(suffix)) = (prefixes.next()?, suffixes.next()?) {
                longest = longest.max(prefix + suffix);
            }
        }
        _ => {}
    }
    Ok(longest)
}

/// What follows the definition levels.
fn values_of(page: &Page, is_nullable: bool) -> Option<&[u8]> {
    let levels = match page {
        Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } if is_nullable => {
            u32::from_le_bytes(*buf.first_chunk()?).checked_add(4)?
        }
        Page::DataPage { num_values, .. } if is_nullable => num_values.div_ceil(8),
        Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => def_levels_byte_len + rep_levels_byte_len,
        _ => 0,
    };
    page.buffer().get(levels as usize..)
}

/// Lengths in the encoding `DELTA_BINARY_PACKED`: a first value, then blocks of differences. A block is its least
/// difference, a bit width for each of its runs, and the runs.
#[derive(Clone)]
struct Deltas<'a> {
    rest: &'a [u8],
    runs_in_block: usize,
    run_length: usize,
    left: u64,
    is_first: bool,
    value: i32,
    least: i32,
    /// Of the runs that are left in this block.
    widths: &'a [u8],
    run: &'a [u8],
    width: usize,
    /// How many of the run's differences have been read.
    taken: usize,
}

impl<'a> Deltas<'a> {
    fn new(data: &'a [u8], most: u32) -> Result<Self> {
        let mut header = Thrift::new(data);
        let (block, runs, left, first) = (header.unsigned()?, header.unsigned()?, header.unsigned()?, header.signed()?);
        let run_length = block.checked_div(runs).filter(|length| *length > 0 && length % 8 == 0 && block < 1 << 24);
        let run_length = run_length.filter(|_| left <= most.into()).ok_or_else(malformed)? as usize;
        Ok(Self {
            rest: header.input,
            runs_in_block: runs as usize,
            run_length,
            left,
            is_first: true,
            value: first as i32,
            least: 0,
            widths: &[],
            run: &[],
            width: 0,
            taken: run_length,
        })
    }

    fn next(&mut self) -> Result<Option<u64>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        if !std::mem::take(&mut self.is_first) {
            if self.taken == self.run_length {
                self.start_run()?;
            }
            let bit = self.taken * self.width;
            let window = self.run[bit / 8..].iter().take(5).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let difference = window >> (bit % 8) & ((1 << self.width) - 1);
            self.value = self.value.wrapping_add(self.least).wrapping_add(difference as i32);
            self.taken += 1;
        }
        self.value.try_into().map(Some).map_err(|_| malformed())
    }

    fn start_run(&mut self) -> Result<()> {
        if self.widths.is_empty() {
            let mut block = Thrift::new(self.rest);
            self.least = block.signed()? as i32;
            (self.widths, self.rest) = block.input.split_at_checked(self.runs_in_block).ok_or_else(malformed)?;
        }
        self.width = usize::from(*self.widths.split_off_first().filter(|width| **width <= 32).ok_or_else(malformed)?);
        self.run = self.rest.split_off(..self.run_length / 8 * self.width).ok_or_else(malformed)?;
        self.taken = 0;
        Ok(())
    }

    /// What follows the lengths.
    fn end(mut self) -> Result<&'a [u8]> {
        while self.next()?.is_some() {}
        Ok(self.rest)
    }
}

fn malformed() -> Error {
    damaged("the lengths in a page are malformed")
}
