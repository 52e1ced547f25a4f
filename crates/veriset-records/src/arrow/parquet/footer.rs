//! A file's footer, measured before it is decoded.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use super::shape::{COLUMN_ORDERS, KEY_VALUES, ROW_GROUPS, mistyped};
use super::thrift::{BINARY, BYTE, FALSE, I32, I64, LIST, STRUCT, TRUE, Thrift};
use super::{MAX_PART, damaged, guarded, memory, read_at, too_large};
use crate::{Error, MAX_NESTING, Result};

/// The most that the decoder takes for a node of the schema.
const NODE_BYTES: u64 = 1024;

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
        (4 | 5 | 7.., _) if schema.size == 0 => Err(damaged("a part of its footer comes before the schema")),
        (4, _) => ROW_GROUPS.measure(thrift, of).map(|bytes| size += bytes),
        (5, _) => KEY_VALUES.measure(thrift, of).map(|bytes| size += bytes),
        (7, _) => COLUMN_ORDERS.measure(thrift, of).map(|bytes| size += bytes),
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
            (10, STRUCT) => thrift.structure(logical_type),
            (1..=3 | 6..=9, I32) | (11..=0x7fff, _) => thrift.skip(of),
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

/// Skips a member of the union `LogicalType`, given that its parameters have the types that the decoder assumes.
fn logical_type(thrift: &mut Thrift<&[u8]>, kind: i64, of: u8) -> Result<()> {
    if !matches!((kind, of), (1..=0x7fff, STRUCT)) {
        return Err(mistyped());
    }
    thrift.structure(|thrift, number, of| match (kind, number, of) {
        // A decimal, a time or timestamp, an integer, a variant, and a geometry or geography.
        (5, 1 | 2, I32) | (7 | 8, 1, TRUE | FALSE) | (10, 2, TRUE | FALSE) | (10 | 16, 1, BYTE) => thrift.skip(of),
        (17 | 18, 1, BINARY) | (18, 2, I32) => thrift.skip(of),
        (7 | 8, 2, STRUCT) => {
            thrift.structure(|unit, _, of| if of == STRUCT { unit.skip(of) } else { Err(mistyped()) })
        }
        (5 | 7 | 8 | 10 | 18, 1 | 2, _) | (16 | 17, 1, _) | (_, ..=0 | 0x8000.., _) => Err(mistyped()),
        _ => thrift.skip(of),
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::super::craft::*;
    use super::super::shape::ELEMENT_BYTES;
    use super::*;

    const MIB: u64 = 1 << 20;
    /// What a name adds to a path, besides its bytes.
    const PART: u64 = 2 * size_of::<String>() as u64;

    fn named(name: &str) -> Vec<u8> {
        closed(&[binary(4, name.as_bytes())])
    }

    fn schema_size(nodes: &[Vec<u8>]) -> Result<u64> {
        decoded_size(&closed(&[list(2, nodes)]))
    }

    #[test]
    fn the_end_of_a_file_must_frame_a_footer() {
        for (bytes, cause) in [
            (&b"PAR1"[..], "cut short"),
            (b"PAR1\0\0\0\0PAR2", "does not end with PAR1"),
            (b"PARE\0\0\0\0PARE", "encrypted"),
            (b"\0\x01\0\0\0PAR1", "version"),
            (b"\0\x02\0\0\0PAR1", "longer than the file"),
        ] {
            refuses(read(&on_disk(bytes)), cause);
        }
    }

    #[test]
    fn a_footer_may_have_128_mib() {
        let padded = |length: u64| {
            let mut file = on_disk(&closed(&[int(1, 1), list(2, &[named("m")]), long(3, 7), list(4, &[])]));
            file.seek(SeekFrom::Start(length)).unwrap();
            file.write_all(&[(length as u32).to_le_bytes(), *b"PAR1"].concat()).unwrap();
            read(&file)
        };
        assert_eq!(padded(128 * MIB).unwrap().file_metadata().num_rows(), 7);
        refuses(padded(128 * MIB + 1), "the footer is larger than the limit of 128 MiB");
    }

    #[test]
    fn every_node_path_and_element_is_counted() {
        let nodes = [parent("root", 2), parent("a", 1), parent("bb", 1), named("ccc"), named("ddddd")];
        let paths = ["root", "root a", "root a bb", "root a bb ccc", "root ddddd"];
        let names: u64 = paths.iter().flat_map(|path| path.split(' ')).map(|name| PART + name.len() as u64).sum();
        let with_three = closed(&[list(1, &[vec![0], vec![0], vec![0]]), long(2, 1)]);
        let footer = closed(&[
            int(1, 1),
            list(2, &nodes),
            long(3, 0),
            list(4, &[with_three.clone(), with_three]),
            list(5, &[vec![0]]),
            binary(6, b"a writer"),
            list(7, &[vec![0]]),
            list(0x7fff, &[vec![0]]),
        ]);
        assert_eq!(decoded_size(&footer).unwrap(), 5 * NODE_BYTES + names + 10 * ELEMENT_BYTES);
    }

    #[test]
    fn a_schema_may_have_128_levels_and_take_128_mib() {
        let nested = |levels| schema_size(&[vec![parent("g", 1); levels], vec![named("v")]].concat());
        nested(128).unwrap();
        refuses(nested(129), "128 levels");

        let root = "r".repeat(130_000);
        let used = 1001 * (NODE_BYTES + PART + 130_000) + 1000 * PART;
        let taking = |size: u64| {
            let last = named(&"v".repeat((size - used) as usize));
            schema_size(&[vec![parent(&root, 1000)], vec![named(""); 999], vec![last]].concat())
        };
        assert_eq!(taking(128 * MIB).unwrap(), 128 * MIB);
        refuses(taking(128 * MIB + 1), "the schema is larger than the limit of 128 MiB");
    }

    #[test]
    fn the_decoder_can_find_no_other_schema_than_the_one_measured() {
        let schema = list(2, &[named("m")]);
        for wrong in [binary(1, b""), binary(2, b""), binary(4, b""), int(6, 0), binary(0x1_0002, b""), int(-1, 0)] {
            refuses(decoded_size(&closed(&[schema.clone(), wrong])), "wrong type");
        }
        for number in [4, 5, 7, 8] {
            refuses(decoded_size(&closed(&[list(number, &[]), schema.clone()])), "before the schema");
        }

        let logical = |kind, fields: &[Vec<u8>]| structure(10, &[structure(kind, fields)]);
        let unit = |of| structure(2, &[field(1, of, &[0])]);
        for right in [
            [int(1, 0), int(9, 0), binary(11, b"")].concat(),
            logical(1, &[]),
            logical(5, &[int(1, 2), int(2, 9), binary(3, b"")]),
            logical(7, &[field(1, TRUE, b""), unit(STRUCT)]),
            logical(8, &[field(1, FALSE, b""), unit(STRUCT)]),
            logical(10, &[field(1, BYTE, &[8]), field(2, TRUE, b"")]),
            logical(16, &[field(1, BYTE, &[1])]),
            logical(17, &[binary(1, b"crs")]),
            logical(18, &[binary(1, b"crs"), int(2, 0)]),
            logical(99, &[binary(1, b"")]),
        ] {
            schema_size(&[closed(&[right])]).unwrap();
        }
        for wrong in [
            binary(1, b""),
            int(4, 0),
            binary(5, b""),
            binary(10, b""),
            binary(0x1_0005, b""),
            structure(10, &[binary(5, b"")]),
            logical(0x1_0005, &[]),
            logical(5, &[binary(1, b"")]),
            logical(5, &[binary(0x1_0001, b"")]),
            logical(8, &[unit(BINARY)]),
            logical(10, &[binary(1, b"")]),
            logical(16, &[binary(1, b"")]),
            logical(17, &[int(1, 0)]),
            logical(18, &[binary(2, b"")]),
        ] {
            refuses(schema_size(&[closed(&[wrong])]), "wrong type");
        }
    }

    #[test]
    fn there_must_be_room_for_a_footers_text_and_its_structures() {
        let footer = closed(&[int(1, 1), list(2, &[named("m")]), long(3, 0), list(4, &[])]);
        let file = on_disk(&with_footer(b"", &footer));
        memory::tests::needs(3 * footer.len() as u64 + NODE_BYTES + PART + 1, || read(&file));
    }
}
