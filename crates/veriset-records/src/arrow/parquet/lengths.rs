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

#[cfg(test)]
mod tests {
    use super::super::craft::*;
    use super::super::header::Header;
    use super::*;

    fn measure(kind: i64, own: &[i64], body: &[u8], is_nullable: bool) -> Result<u64> {
        let mut page = Header::read(&mut Thrift::new(&header(kind, own, 0, 0, &[])[..]))?.page.unwrap();
        let (Page::DataPage { buf, .. } | Page::DataPageV2 { buf, .. } | Page::DictionaryPage { buf, .. }) = &mut page;
        *buf = body.to_vec().into();
        longest(&page, is_nullable)
    }

    fn all(data: &[u8]) -> Result<Vec<i64>> {
        let mut lengths = Deltas::new(data, 1000)?;
        std::iter::from_fn(|| lengths.next().transpose()).map(|length| Ok(length? as i64)).collect()
    }

    #[test]
    fn the_longest_value_is_found_in_any_encoding_after_any_levels() {
        const BIT_PACKED: i64 = 4;
        const RLE_DICTIONARY: i64 = 8;
        let values = plain(&[b"ab", b"seven..", b""]);
        for (encoding, values, expected) in [
            (PLAIN, values.clone(), 7),
            (DELTA_LENGTH, deltas(&[2, 7, 0]), 7),
            (DELTA, [deltas(&[0, 2, 5]), deltas(&[4, 6, 1])].concat(), 8),
            (RLE_DICTIONARY, values.clone(), 0),
        ] {
            for (kind, own, levels, is_nullable) in [
                (DATA, &[9, encoding, RLE, RLE][..], &b""[..], false),
                (DATA, &[9, encoding, RLE, RLE], b"\x03\0\0\0\xff\xff\xff", true),
                (DATA, &[9, encoding, BIT_PACKED, RLE], b"\xff\xff", true),
                (DATA_V2, &[9, 6, 9, encoding, 3, 2], &[0xff; 5], true),
            ] {
                let found = measure(kind, own, &[levels, &values].concat(), is_nullable);
                assert_eq!(found.unwrap(), expected, "{own:?}");
            }
        }
        // Older writers name the encoding of a dictionary `PLAIN_DICTIONARY`.
        assert_eq!(measure(DICTIONARY, &[3, 2], &values, true).unwrap(), 7);
        assert_eq!(measure(DICTIONARY, &[1, 2], &values, true).unwrap(), 2);
        refuses(measure(DATA, &[1, PLAIN, RLE, RLE], b"\x01\0\0\0", true), "malformed");
    }

    #[test]
    fn differences_of_every_width_are_unpacked() {
        for bits in 0..32 {
            for count in [1, 2, 33, 34, 129, 130, 300] {
                let scattered = |i: i64| (i * i * 0x9e37_79b9 + 0x7fff_ffff) % (1 << bits);
                let values: Vec<_> = (0..count).map(scattered).collect();
                let data = [&deltas(&values)[..], b"rest"].concat();
                assert_eq!(all(&data).unwrap(), values);
                assert_eq!(Deltas::new(&data, count as u32).unwrap().end().unwrap(), b"rest");
            }
        }
        let widest = [0, i32::MAX.into(), 0];
        assert_eq!(all(&deltas(&widest)).unwrap(), widest);
    }

    #[test]
    fn malformed_differences_are_refused() {
        let start = |block, runs, count| [unsigned(block), unsigned(runs), unsigned(count), signed(5)].concat();
        for (block, runs) in [(8, 1), (128, 4), ((1 << 24) - 8, 1)] {
            assert_eq!(all(&start(block, runs, 1)).unwrap(), [5]);
        }
        let whole = deltas(&[1, 5, 2]);
        for data in [
            start(128, 0, 1),
            start(0, 1, 1),
            start(12, 1, 1),
            start(1 << 24, 1, 1),
            start(1 << 25, 1, 1),
            start(128, 4, 1001),
            [start(8, 1, 2), vec![0, 33], vec![0; 33]].concat(),
            [start(128, 4, 2), vec![0; 4]].concat(),
            whole[..whole.len() - 1].to_vec(),
            deltas(&[0, -1]),
        ] {
            refuses(all(&data), "malformed");
        }
    }
}
