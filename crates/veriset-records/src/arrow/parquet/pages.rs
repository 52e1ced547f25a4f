//! The pages of one column in one row group, each checked against the limits before the decoder gets it.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, Encoding, Type};
use parquet::column::page::Page;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::header::Header;
use super::thrift::Thrift;
use super::{MAX_PART, codec, damaged, lengths, memory, read_at, too_large, wrong_row_count};
use crate::error::shown;
use crate::{Error, MAX_ROW, Result};

/// What the decoder takes for any cell, and for any entry of a dictionary.
const CELL_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 16;
/// The bytes of a 256-bit decimal.
const MAX_DECIMAL: u64 = 32;

#[derive(Clone)]
pub(super) struct Pages {
    file: Arc<File>,
    column: ColumnDescPtr,
    codec: Compression,
    /// The bytes and the rows that are still to come.
    bytes: Range<u64>,
    rows: Range<u64>,
}

/// A page that has not been read.
struct Found {
    page: Page,
    header: Header,
    start: u64,
    /// The rows that may use its values.
    rows: Range<u64>,
}

/// How many of a column's cells take at most each power of two bytes while their batch lives.
pub(super) struct Weights([u64; 64]);

impl Weights {
    /// The most that any `rows` cells take.
    pub(super) fn heaviest(&self, mut rows: u64) -> u64 {
        let take = |(power, &count): (usize, &u64)| {
            let taken = count.min(rows);
            rows -= taken;
            taken << power
        };
        self.0.iter().enumerate().rev().map(take).sum()
    }
}

impl Pages {
    pub(super) fn new(file: Arc<File>, chunk: &ColumnChunkMetaData, rows: Range<u64>) -> Result<Self> {
        // Some writers give the offset 0 where there is no dictionary.
        let dictionary = chunk.dictionary_page_offset().filter(|&offset| offset != 0);
        let start = u64::try_from(dictionary.unwrap_or(chunk.data_page_offset()));
        let (Ok(start), Ok(length)) = (start, u64::try_from(chunk.compressed_size())) else {
            return Err(damaged("a column's place is out of range"));
        };
        Ok(Self {
            file,
            column: chunk.column_descr_ptr(),
            codec: chunk.compression(),
            bytes: start..start + length,
            rows,
        })
    }

    /// Goes through the headers. Only pages whose values share prefixes are read, since these can expand without bound.
    pub(super) fn weigh(mut self) -> Result<Weights> {
        let mut weights = Weights([0; 64]);
        while let Some(found) = self.find()? {
            let count = u64::from(found.page.num_values());
            let value = match self.column.physical_type() {
                _ if found.page.is_dictionary_page() => continue,
                Type::FIXED_LEN_BYTE_ARRAY if self.column.type_length() as u64 > self.max_value() => {
                    return Err(self.too_long(&found.rows));
                }
                Type::FIXED_LEN_BYTE_ARRAY => self.column.type_length() as u64,
                // These are copied into a buffer that grows by doubling.
                Type::BYTE_ARRAY if found.page.encoding() == Encoding::DELTA_BYTE_ARRAY => 2 * self.load(found)?.1,
                // These stay in their page, and keep it alive.
                Type::BYTE_ARRAY => (u64::from(found.header.decoded) / count).min(MAX_ROW as u64),
                _ => 0,
            };
            weights.0[value.max(CELL_BYTES).next_power_of_two().ilog2() as usize] += count;
        }
        if self.rows.is_empty() { Ok(weights) } else { Err(wrong_row_count()) }
    }

    /// The next page, provided that the decoder can have `spare` bytes besides what it needs for the page.
    pub(super) fn next(&mut self, spare: u64) -> Result<Option<Page>> {
        let Some(found) = self.find()? else { return Ok(None) };
        let (page, longest) = self.load(found)?;
        let previous_value = if page.encoding() == Encoding::DELTA_BYTE_ARRAY { 2 * longest } else { 0 };
        memory::require(spare + index_bytes(&page) + previous_value).map(|()| Some(page))
    }

    fn find(&mut self) -> Result<Option<Found>> {
        while !self.bytes.is_empty() {
            let mut file = &*self.file;
            file.seek(SeekFrom::Start(self.bytes.start)).map_err(Error::io)?;
            let mut thrift = Thrift::new(BufReader::with_capacity(512, file).take(self.bytes.end - self.bytes.start));
            let mut header = Header::read(&mut thrift)?;
            let start = self.bytes.end - thrift.input.limit();
            self.bytes.start = start + u64::from(header.stored);
            let Some(page) = header.page.take().filter(|page| page.is_dictionary_page() || page.num_values() > 0)
            else {
                continue;
            };
            if u64::from(header.stored.max(header.decoded)).max(index_bytes(&page) / 4) > MAX_PART {
                return Err(too_large(&format!("a page of column {}", shown(self.column.name())))
                    .with_hint("write the file with smaller pages, or leave the column out with --columns"));
            }
            if self.bytes.start > self.bytes.end {
                return Err(damaged("a page runs past the end of its column"));
            }
            let mut rows = self.rows.clone();
            if page.is_data_page() {
                rows.end = rows.start + u64::from(page.num_values());
                self.rows.start = Some(rows.end).filter(|end| *end <= self.rows.end).ok_or_else(wrong_row_count)?;
            }
            return Ok(Some(Found { page, header, start, rows }));
        }
        Ok(None)
    }

    /// The page with its bytes, and the length of its longest value if that had to be found.
    fn load(&self, Found { mut page, header, start, rows }: Found) -> Result<(Page, u64)> {
        let mut bytes = self.buffer(header.stored)?;
        read_at(&self.file, start, &mut bytes)?;
        if let Some(stated) = header.crc {
            let mut crc = flate2::Crc::new();
            crc.update(&bytes);
            if crc.sum() != stated {
                return Err(damaged("a page's checksum is wrong"));
            }
        }
        let (levels, is_compressed) = match page {
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
                ((def_levels_byte_len + rep_levels_byte_len) as usize, is_compressed)
            }
            _ => (0, true),
        };
        if levels > header.stored.min(header.decoded) as usize {
            return Err(damaged("a page is shorter than its levels"));
        }
        if is_compressed && self.codec != Compression::UNCOMPRESSED {
            let stored = std::mem::replace(&mut bytes, self.buffer(header.decoded)?);
            bytes[..levels].copy_from_slice(&stored[..levels]);
            if bytes.len() > levels {
                codec::decompress(self.codec, &stored[levels..], &mut bytes[levels..])?;
            }
        }
        let could_be_long = self.column.physical_type() == Type::BYTE_ARRAY && bytes.len() as u64 > self.max_value();
        let (Page::DataPage { buf, .. } | Page::DataPageV2 { buf, .. } | Page::DictionaryPage { buf, .. }) = &mut page;
        *buf = bytes.into();

        let must_measure = could_be_long || has_lengths(&page);
        let longest = if must_measure { lengths::longest(&page, self.column.max_def_level() > 0)? } else { 0 };
        if longest > self.max_value() { Err(self.too_long(&rows)) } else { Ok((page, longest)) }
    }

    fn buffer(&self, length: u32) -> Result<Vec<u8>> {
        memory::zeroed(length as usize).map_err(|error| match length as usize {
            ..=MAX_ROW => error,
            _ => error.because(format_args!(
                "a page of column {} is that large, and may hold a value past the limit of 16 MiB",
                shown(self.column.name())
            )),
        })
    }

    fn max_value(&self) -> u64 {
        if self.column.converted_type() == ConvertedType::DECIMAL { MAX_DECIMAL } else { MAX_ROW as u64 }
    }

    fn too_long(&self, rows: &Range<u64>) -> Error {
        let place = format!("column {}, within rows {} to {},", shown(self.column.name()), rows.start + 1, rows.end);
        match self.max_value() {
            MAX_DECIMAL => Error::new(format_args!("a decimal in {place} is wider than the limit of 256 bits")),
            _ => Error::too_long(&format!("value in {place}")),
        }
    }
}

fn has_lengths(page: &Page) -> bool {
    matches!(page.encoding(), Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY)
}

/// The size of the tables that the decoder makes for a whole page at once.
fn index_bytes(page: &Page) -> u64 {
    let each = match page {
        Page::DictionaryPage { .. } => ENTRY_BYTES,
        _ if has_lengths(page) => 2 * size_of::<i32>() as u64,
        _ => 0,
    };
    each * u64::from(page.num_values())
}

#[cfg(test)]
mod tests;
