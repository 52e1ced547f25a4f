//! Parquet files whose footers misstate or overstate what they hold.

use parquet::file::metadata::{
    ColumnChunkMetaDataBuilder, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::properties::WriterProperties;
use veriset_records::arrow_array::{Int32Array, RecordBatch};

use crate::*;

/// A file of the rows 1, 2 and 3, whose one row group is then described by `edit`.
fn edited(edit: impl FnOnce(RowGroupMetaData) -> RowGroupMetaData) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter([("x", std::sync::Arc::new(Int32Array::from(vec![1, 2, 3])) as _)]).unwrap();
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    let mut file = writer.into_inner().unwrap();
    let end = file.len() - 8;
    let footer = file.split_off(end - u32::from_le_bytes(file[end..end + 4].try_into().unwrap()) as usize);
    let metadata = ParquetMetaDataReader::decode_metadata(&footer).unwrap();
    let metadata = ParquetMetaData::new(metadata.file_metadata().clone(), vec![edit(metadata.row_group(0).clone())]);
    ParquetMetaDataWriter::new(&mut file, &metadata).finish().unwrap();
    file
}

fn with_column(edit: impl FnOnce(ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder) -> Vec<u8> {
    edited(|mut group| {
        group.columns_mut()[0] = edit(group.column(0).clone().into_builder()).build().unwrap();
        group
    })
}

#[test]
fn no_row_is_lost_or_made_up() {
    let stating = |rows| edited(|group| group.into_builder().set_num_rows(rows).build().unwrap());
    assert_eq!(rows("f.parquet", stating(3), ""), r#"{"x":1} {"x":2} {"x":3}"#);
    for count in [-1, 1, 2, 4, i64::MAX] {
        refused("f.parquet", stating(count), "", &["number of rows"]);
    }
}

#[test]
fn a_dictionary_at_offset_zero_is_no_dictionary() {
    let file = with_column(|column| column.set_dictionary_page_offset(Some(0)));
    assert_eq!(elements("f.parquet", file, "").len(), 3);
}

#[test]
fn a_column_that_declares_too_much_is_refused() {
    refused("f.parquet", with_column(|column| column.set_total_uncompressed_size(1 << 40)), "", &["limit of 128 MiB"]);
    refused("f.parquet", with_column(|column| column.set_total_compressed_size(1 << 40)), "", &["past its end"]);
    refused("f.parquet", with_column(|column| column.set_data_page_offset(-1)), "", &["damaged"]);
}

#[test]
fn the_end_of_a_file_must_frame_a_footer() {
    for (bytes, cause) in [
        (&b"PAR1"[..], "too short"),
        (b"PAR1\0\0\0\0PAR2", "not Parquet"),
        (b"PARE\0\0\0\0PARE", "encrypted"),
        (b"\0\x02\0\0\0PAR1", "longer than the file"),
    ] {
        refused("f.parquet", bytes, "", &[cause]);
    }
}

#[test]
fn a_schema_of_very_many_levels_is_refused() {
    for levels in [200, 20_000, 60_000] {
        let count = levels + 2;
        let mut footer = vec![0x15, 2, 0x19, 0xfc, count as u8 | 0x80, (count >> 7) as u8 | 0x80, (count >> 14) as u8];
        footer.extend(b"\x48\x01r\x15\x02\0");
        footer.extend(b"\x35\0\x18\x01g\x15\x02\0".repeat(levels));
        footer.extend(b"\x15\x02\x25\0\x18\x01x\0\x16\0\x19\x0c\0");
        let file = [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
        refused("f.parquet", file, "", &["nested deeper"]);
    }
}

#[test]
fn a_wide_schema_is_read_whole() {
    let column = |number| (format!("c{number}"), std::sync::Arc::new(Int32Array::from(vec![number])) as _);
    let batch = RecordBatch::try_from_iter((0..3000).map(column)).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    assert_eq!(rows("f.parquet", writer.into_inner().unwrap(), "columns=c2999"), r#"{"c2999":2999}"#);
}

#[test]
fn a_dictionary_that_overstates_its_values_is_refused() {
    let words = veriset_records::arrow_array::StringArray::from(vec!["abcdefgh"]);
    let batch = RecordBatch::try_from_iter([("x", std::sync::Arc::new(words) as _)]).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let mut file = writer.into_inner().unwrap();
    // The count grows by four bytes, and the page shrinks by as many.
    assert_eq!(file[4..13], *b"\x15\x04\x15\x18\x15\x18\x4c\x15\x02");
    let text = file.windows(8).position(|bytes| bytes == b"abcdefgh").unwrap();
    file.drain(text..text + 4);
    file[text - 4] = 4;
    file.splice(4..13, *b"\x15\x04\x15\x10\x15\x10\x4c\x15\xfe\xff\xff\xff\x0f");
    refused("f.parquet", file, "", &["more values than it holds"]);
}
