//! A file's footer, measured before it is decoded.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::thrift::{BINARY, I32, I64, LIST, STRUCT, Thrift};
use super::{MAX_PART, damaged, guarded, memory, read_at, too_large};
use crate::{Error, MAX_NESTING, Result};

/// The most that the decoder takes for a node of the schema, and for an element of any other list that it keeps.
const NODE_BYTES: u64 = 1024;
const ELEMENT_BYTES: u64 = 512;

pub(super) fn read(mut file: &File) -> Result<ParquetMetaData> {
    let (size, mut tail) = (file.seek(SeekFrom::End(0)).map_err(Error::io)?, [0; 8]);
    read_at(file, size.saturating_sub(8), &mut tail)?;
    let length = match tail {
        [a, b, c, d, b'P', b'A', b'R', b'1'] => u32::from_le_bytes([a, b, c, d]).into(),
        [.., b'P', b'A', b'R', b'E'] => return Err(Error::new("encrypted Parquet is not supported")),
        _ => return Err(damaged("it does not end with PAR1")),
    };
    let start = (size - 8).checked_sub(length).ok_or_else(|| damaged("its footer is longer than the file"))?;
    if length > MAX_PART {
        return Err(too_large("the footer"));
    }
    let mut footer = memory::zeroed(length as usize)?;
    read_at(file, start, &mut footer)?;
    memory::require(3 * length + decoded_size(&footer)?)?;
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    guarded(|| ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options)))
}

/// The bytes that the footer's structures take once decoded. The decoder allocates for a list by its stated length,
/// recurses through the schema, and gives every column a copy of the names above it.
fn decoded_size(footer: &[u8]) -> Result<u64> {
    let (mut size, mut schema) = (0, Schema::default());
    Thrift::new(footer).structure(|thrift, number, of| match (number, of) {
        (2, LIST) => thrift.list(|thrift, _| schema.node(thrift)),
        (4 | 5 | 7, LIST) => thrift.list(|thrift, _| {
            size += ELEMENT_BYTES;
            thrift.structure(|thrift, _, of| match of {
                LIST => thrift.list(|thrift, of| thrift.skip(of).map(|()| size += ELEMENT_BYTES)),
                _ => thrift.skip(of),
            })
        }),
        (1, I32) | (3, I64) | (6, BINARY) | (8..=0x7fff, _) => thrift.skip(of),
        _ => Err(mistyped()),
    })?;
    Ok(size + schema.size)
}

/// The nodes of a schema so far. They come depth first, each with its number of children.
#[derive(Default)]
struct Schema {
    /// For each open group, how many children are to come and the size of its path.
    open: Vec<(u32, u64)>,
    size: u64,
}

impl Schema {
    fn node(&mut self, thrift: &mut Thrift<&[u8]>) -> Result<()> {
        let (mut name, mut children) = (0, 0);
        thrift.structure(|thrift, number, of| match (number, of) {
            (4, BINARY) => thrift.skip_binary().map(|length| name = length),
            (5, I32) => thrift.count().map(|count| children = count),
            (1..=3 | 6..=9, I32) | (10, STRUCT) | (11..=0x7fff, _) => thrift.skip(of),
            _ => Err(mistyped()),
        })?;
        while self.open.pop_if(|(left, _)| *left == 0).is_some() {}
        let mut path = name + 2 * size_of::<String>() as u64;
        if let Some((left, above)) = self.open.last_mut() {
            (*left, path) = (*left - 1, path + *above);
        }
        self.open.extend((children > 0).then_some((children, path)));
        self.size += NODE_BYTES + path;
        if self.open.len() > MAX_NESTING {
            return Err(Error::new(format_args!("the schema is nested deeper than the limit of {MAX_NESTING} levels")));
        }
        if self.size > MAX_PART { Err(too_large("the schema")) } else { Ok(()) }
    }
}

/// The decoder goes by a field's number alone, so it would read other structures than those measured.
fn mistyped() -> Error {
    damaged("a field of its footer has the wrong type")
}
