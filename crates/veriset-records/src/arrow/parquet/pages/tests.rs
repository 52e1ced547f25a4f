use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;

use super::super::craft::*;
use super::*;

const MIB: usize = 1 << 20;
const TEXT: &str = "required binary v";
const NUMBERS: &str = "required int32 v";

/// A column that starts 4 bytes into its file, and 100 rows into its table.
fn stored_with(codec: Compression, column: &str, rows: u64, bytes: &[u8]) -> Pages {
    let schema = SchemaDescriptor::new(parse_message_type(&format!("message m {{ {column}; }}")).unwrap().into());
    let chunk = ColumnChunkMetaData::builder(schema.column(0))
        .set_compression(codec)
        .set_data_page_offset(4)
        .set_total_compressed_size(bytes.len() as i64);
    let file = on_disk(&[b"PAR1", bytes, b"the next column"].concat());
    Pages::new(file.into(), &chunk.build().unwrap(), 100..100 + rows).unwrap()
}

fn pages(column: &str, rows: u64, bytes: &[u8]) -> Pages {
    stored_with(Compression::UNCOMPRESSED, column, rows, bytes)
}

fn contents(mut pages: Pages) -> Result<Vec<Vec<u8>>> {
    std::iter::from_fn(|| pages.next(0).transpose()).map(|page| Ok(page?.buffer().to_vec())).collect()
}

#[test]
fn cells_are_weighed_by_what_they_keep_alive() {
    let stating = |count, decoded| header(DATA, &[count, PLAIN, RLE, RLE], decoded, 0, &[]);
    let dictionary = header(DICTIONARY, &[1, PLAIN], MIB, 0, &[]);
    let prefixes = data(5, DELTA, &[deltas(&[0; 5]), deltas(&[1, 300, 1, 1, 1])].concat());
    for (column, bytes, expected) in [
        (NUMBERS, stating(5, MIB), [32, 96, 160]),
        ("required fixed_len_byte_array(100) v", stating(5, 0), [128, 384, 640]),
        (TEXT, [dictionary, stating(3, 0), stating(2, 2000)].concat(), [1024, 2080, 2144]),
        (TEXT, [stating(1, 100 * MIB), stating(4, 0)].concat(), [16 << 20, (16 << 20) + 64, (16 << 20) + 128]),
        (TEXT, prefixes, [1024, 3072, 5120]),
    ] {
        let weights = pages(column, 5, &bytes).weigh().unwrap();
        assert_eq!([1, 3, 9].map(|rows| weights.heaviest(rows)), expected, "{column}");
    }
}

#[test]
fn a_page_may_have_128_mib_and_its_tables_four_times_that() {
    const LIMIT: &str = "a page of column \"v\" is larger than the limit of 128 MiB";
    let sized = |decoded, stored| pages(NUMBERS, 1, &header(DATA, &[1, PLAIN, RLE, RLE], decoded, stored, &[])).weigh();
    sized(128 * MIB, 0).unwrap();
    refuses(sized(128 * MIB + 1, 0), LIMIT);
    refuses(sized(0, 128 * MIB), "past the end of its column");
    refuses(sized(0, 128 * MIB + 1), LIMIT);
    refuses(sized(0, 1), "past the end of its column");

    let entries = |count| pages(TEXT, 0, &page(DICTIONARY, &[count, PLAIN], b"")).weigh();
    entries(32 << 20).unwrap();
    refuses(entries((32 << 20) + 1), LIMIT);
    let values = |count, encoding| pages(TEXT, count as u64, &data(count, encoding, b"")).weigh();
    values(64 << 20, DELTA_LENGTH).unwrap();
    refuses(values((64 << 20) + 1, DELTA_LENGTH), LIMIT);
    values(1 << 30, PLAIN).unwrap();
}

#[test]
fn the_pages_must_hold_the_rows_of_their_group() {
    let bytes = [
        page(DICTIONARY, &[0, PLAIN], b"dictionary"),
        data(2, PLAIN, b"first"),
        page(INDEX, &[], b"index"),
        data(0, PLAIN, b"empty"),
        data(1, PLAIN, b"last"),
    ]
    .concat();
    assert_eq!(contents(pages(NUMBERS, 3, &bytes)).unwrap(), [&b"dictionary"[..], b"first", b"last"]);
    pages(NUMBERS, 3, &bytes).weigh().unwrap();
    [2, 4].into_iter().for_each(|rows| refuses(pages(NUMBERS, rows, &bytes).weigh(), "number of rows"));
    // A header may not go on into the next column.
    refuses(pages(NUMBERS, 3, &bytes[..bytes.len() - 5]).weigh(), "cut short");
}

#[test]
fn a_checksum_is_checked_if_there_is_one() {
    let checked = |body: &[u8]| {
        let header = header(DATA, &[1, PLAIN, RLE, RLE], 9, 9, &int(4, (0xcbf4_3926_u32 as i32).into()));
        contents(pages(NUMBERS, 1, &[&header[..], body].concat()))
    };
    assert_eq!(checked(b"123456789").unwrap(), [b"123456789"]);
    refuses(checked(b"123456780"), "checksum");
}

#[test]
fn the_levels_of_a_second_version_page_are_never_compressed() {
    let read = |decoded, body: &[u8], more: &[u8]| {
        let header = header(DATA_V2, &[1, 0, 1, PLAIN, 3, 2], decoded, body.len(), more);
        contents(stored_with(Compression::SNAPPY, NUMBERS, 1, &[&header[..], body].concat()))
    };
    let uncompressed = structure(8, &[field(7, super::super::thrift::FALSE, b"")]);
    assert_eq!(read(7, b"level\x02\x04ab", &[]).unwrap(), [b"levelab"]);
    assert_eq!(read(7, b"levelab", &uncompressed).unwrap(), [b"levelab"]);
    assert_eq!(read(5, b"level", &[]).unwrap(), [b"level"]);
    refuses(read(4, b"level", &[]), "shorter than its levels");
    refuses(read(5, b"leve", &[]), "shorter than its levels");
}

#[test]
fn a_value_may_have_16_mib() {
    const LIMIT: &str = "the value in column \"v\", within rows 101 to 103, is longer than the limit of 16 MiB";
    let most = 16 * MIB as i64;
    let fixed = |length| pages(&format!("required fixed_len_byte_array({length}) v"), 3, &data(3, PLAIN, b"")).weigh();
    fixed(most).unwrap();
    refuses(fixed(most + 1), LIMIT);

    let stated = |length| contents(pages(TEXT, 3, &data(3, DELTA_LENGTH, &deltas(&[0, length, 0]))));
    stated(most).unwrap();
    refuses(stated(most + 1), LIMIT);
    let shared = |suffix| [deltas(&[0, 0, most]), deltas(&[0, most, suffix])].concat();
    pages(TEXT, 3, &data(3, DELTA, &shared(0))).weigh().unwrap();
    refuses(pages(TEXT, 3, &data(3, DELTA, &shared(1))).weigh(), LIMIT);

    let long = data(3, PLAIN, &plain(&[&vec![0; 16 * MIB + 1]]));
    refuses(pages(TEXT, 3, &long).next(0), LIMIT);
    pages(NUMBERS, 3, &long).next(0).unwrap();
}

#[test]
fn a_decimal_may_have_256_bits() {
    for (repetition, levels) in [("required", &b""[..]), ("optional", b"\x02\0\0\0\x02\x01")] {
        let read = |width| {
            let bytes = data(1, PLAIN, &[levels, &plain(&[&vec![0; width]])].concat());
            contents(pages(&format!("{repetition} binary v (DECIMAL(70, 0))"), 1, &bytes))
        };
        read(32).unwrap();
        refuses(read(33), "a decimal in column \"v\", within rows 101 to 101, is wider than the limit of 256 bits");
    }
}

#[test]
fn there_must_be_room_for_a_page_and_for_what_the_decoder_makes_of_it() {
    let lengths = deltas(&[1, 300, 1]);
    for (bytes, besides) in [
        (data(3, PLAIN, b""), 0),
        (page(DICTIONARY, &[3, PLAIN], b""), 3 * 16),
        (data(3, DELTA_LENGTH, &lengths), 3 * 8),
        (data(3, DELTA, &[deltas(&[0; 3]), lengths.clone()].concat()), 3 * 8 + 2 * 300),
    ] {
        memory::tests::needs(1000 + besides, || pages(TEXT, 3, &bytes).next(1000));
    }

    memory::tests::ROOM.set(0);
    let refusals = [16 << 20, (16 << 20) + 1].map(|length| pages(TEXT, 0, b"").buffer(length).unwrap_err());
    memory::tests::ROOM.set(usize::MAX);
    assert_eq!(refusals.map(|error| error.cause().contains("may hold a value past the limit")), [false, true]);
}
