//! Arrow record batches and Parquet files.

#[cfg(feature = "parquet")]
mod footers;
mod values;

use std::sync::Arc;

use veriset_records::arrow_array::types::{Int8Type, Int32Type};
use veriset_records::arrow_array::*;

use crate::*;

const TYPES: &str =
    "null= type=n=integer type=d=decimal type=f=float type=g=float type=b=boolean type=day=date type=t=timestamp";
const CSV: &str = "n,d,f,g,b,day,t,s,large,view,label,blob,clock\n\
    18446744073709551615,-12.50,0.1,1e300,t,2024-03-01,2024-03-01 07:00:00.25+01,\"Zoë\n\",\"\",a,x,\\x00ff,01:02:03.5\n\
    ,,,,,,,,,,,,\n\
    0,0,-inf,nan,f,1969-12-31,1969-12-31 23:59:59.999999,b,c,longer than twelve bytes,x,\\x,00:00:00\n";

fn table() -> RecordBatch {
    fn spaced<T>(first: T, last: T) -> Vec<Option<T>> {
        vec![Some(first), None, Some(last)]
    }
    let columns: [(&str, ArrayRef); 13] = [
        ("N", Arc::new(UInt64Array::from(spaced(u64::MAX, 0)))),
        ("d", Arc::new(Decimal128Array::from(spaced(-12_500, 0)).with_precision_and_scale(10, 3).unwrap())),
        ("f", Arc::new(Float32Array::from(spaced(0.1, f32::NEG_INFINITY)))),
        ("g", Arc::new(Float64Array::from(spaced(1e300, f64::NAN)))),
        ("b", Arc::new(BooleanArray::from(spaced(true, false)))),
        ("day", Arc::new(Date32Array::from(spaced(19_783, -1)))),
        ("t", Arc::new(TimestampMicrosecondArray::from(spaced(1_709_272_800_250_000, -1)).with_timezone("+05:00"))),
        ("s", Arc::new(StringArray::from(spaced("Zoë\n", "b")))),
        ("large", Arc::new(LargeStringArray::from(spaced("", "c")))),
        ("view", Arc::new(StringViewArray::from(spaced("a", "longer than twelve bytes")))),
        ("label", Arc::new(spaced("x", "x").into_iter().collect::<DictionaryArray<Int8Type>>())),
        ("blob", Arc::new(BinaryArray::from(spaced(&b"\0\xff"[..], b"")))),
        ("clock", Arc::new(Time32MillisecondArray::from(spaced(3_723_500, 0)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn arrow(batch: &RecordBatch) -> Input {
    Input::arrow("table", RecordBatchIterator::new([Ok(batch.slice(0, 0)), Ok(batch.clone())], batch.schema()))
}

fn column(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("x", Arc::new(array) as ArrayRef)]).unwrap()
}

#[track_caller]
fn assert_same(typed: impl Fn() -> Input, words: &str) {
    let all = format!("{TYPES} {words}");
    assert_eq!(drain(typed(), words).unwrap().0, drain(input("f.csv", CSV), &all).unwrap().0);
    let recipe = |input, words| Elements::open(input, &options(words)).unwrap().recipe().clone();
    assert_eq!(recipe(typed(), words), recipe(input("f.csv", CSV), &all));
}

#[test]
fn a_table_is_typed_from_its_schema() {
    assert_same(|| arrow(&table()), "");
    assert_same(|| arrow(&table()), "columns=t,n");
    assert_same(|| arrow(&table()), TYPES);
}

#[test]
fn a_declared_type_overrides_the_schema() {
    let json = |batch, words| Row::decode(&drain(arrow(&batch), words).unwrap().0[0]).unwrap().to_json();
    assert_eq!(json(column(Float64Array::from(vec![7.0])), "type=x=integer"), r#"{"x":7}"#);
    assert_eq!(
        json(column(TimestampNanosecondArray::from(vec![1_999])), "type=x=timestamp:6"),
        r#"{"x":"1970-01-01T00:00:00.000001Z"}"#
    );
    assert_eq!(json(column(NullArray::new(1)), "type=x=date"), r#"{"x":null}"#);
    assert_says(
        &drain(arrow(&column(StringArray::from(vec!["1", "a"]))), "type=x=integer").unwrap_err(),
        &["table: row 2"],
    );
}

#[test]
fn slices_of_encoded_arrays_keep_their_values() {
    let words: Vec<_> = (0..5000).map(|i| (i % 7 != 0).then_some(["a", "b", "c"][i / 100 % 3])).collect();
    let plain = drain(arrow(&column(StringArray::from(words.clone()))), "").unwrap().0;
    assert_eq!(plain.len(), 5000);
    assert!(
        drain(arrow(&column(words.iter().copied().collect::<DictionaryArray<Int32Type>>())), "").unwrap().0 == plain
    );
    assert!(drain(arrow(&column(words.iter().copied().collect::<RunArray<Int32Type>>())), "").unwrap().0 == plain);
    assert_eq!(
        drain(arrow(&column([None::<&str>].into_iter().collect::<DictionaryArray<Int8Type>>())), "").unwrap().0,
        plain[..1]
    );
}

#[test]
fn lists_intervals_and_far_years_have_a_canonical_text() {
    let lists =
        ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(9)]), Some(vec![Some(1), None]), None]);
    let pairs = FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(
        [Some([Some(1), Some(2)]), Some([Some(3), None])],
        2,
    );
    for (batch, expected) in [
        (column(lists.slice(1, 2)), r#"{"x":[1,null]} {"x":null}"#),
        (column(pairs.slice(1, 1)), r#"{"x":[3,null]}"#),
        (column(DurationMillisecondArray::from(vec![-90_000_500, 0])), r#"{"x":"P-1DT-1H-0.5S"} {"x":"PT0S"}"#),
        (column(Date32Array::from(vec![2_932_897, -719_529])), r#"{"x":"+010000-01-01"} {"x":"-000001-12-31"}"#),
    ] {
        let elements = drain(arrow(&batch), "").unwrap().0;
        assert_eq!(
            elements.iter().map(|row| Row::decode(row).unwrap().to_json()).collect::<Vec<_>>().join(" "),
            expected
        );
    }
}

#[test]
fn what_cannot_be_read_names_its_column() {
    assert_says(&drain(arrow(&column(Date64Array::from(vec![1]))), "").unwrap_err(), &["column \"x\"", "out of range"]);
    let lying = Input::arrow(
        "table",
        RecordBatchIterator::new([Ok(column(Date32Array::from(vec![1])))], column(Int8Array::from(vec![1])).schema()),
    );
    assert_says(&drain(lying, "").unwrap_err(), &["column \"x\"", "schema"]);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_is_read_in_any_codec_and_refused_when_damaged() {
    use parquet::basic::Compression::*;
    for codec in [
        UNCOMPRESSED,
        SNAPPY,
        LZ4,
        LZ4_RAW,
        GZIP(Default::default()),
        ZSTD(Default::default()),
        BROTLI(Default::default()),
    ] {
        let properties = parquet::file::properties::WriterProperties::builder().set_compression(codec).build();
        let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), table().schema(), Some(properties)).unwrap();
        writer.write(&table()).unwrap();
        let file = writer.into_inner().unwrap();
        assert_same(|| input("f.parquet", &file), "");
        assert_same(|| input("f.parquet.gz", gzip(&file)), "columns=view,d");
        refused("f.parquet", &file[..file.len() - 1], "", &["not Parquet"]);
        // The first page's header now states a smaller size than its contents have.
        if codec != UNCOMPRESSED {
            refused("f.parquet", [&file[..7], &[file[7] - 2], &file[8..]].concat(), "", &["damaged"]);
        }
        refused("f.csv", &file, "", &["format"]);
    }
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_is_read_in_any_encoding_and_layout() {
    use parquet::basic::{Compression, Encoding::*};
    use parquet::file::properties::{WriterProperties, WriterVersion::*};
    let words = (0..3000usize).map(|i| (i % 7 != 0).then(|| "ab".repeat(i * i % 97) + &i.to_string()));
    let table = column(words.collect::<StringArray>());
    let expected = drain(arrow(&table), "").unwrap().0;
    for encoding in [None, Some(PLAIN), Some(DELTA_LENGTH_BYTE_ARRAY), Some(DELTA_BYTE_ARRAY)] {
        for version in [PARQUET_1_0, PARQUET_2_0] {
            let properties = WriterProperties::builder()
                .set_writer_version(version)
                .set_compression(Compression::SNAPPY)
                .set_dictionary_enabled(encoding.is_none())
                .set_dictionary_page_size_limit(50_000)
                .set_encoding(encoding.unwrap_or(PLAIN))
                .set_write_batch_size(300)
                .set_data_page_row_count_limit(300)
                .set_max_row_group_row_count(Some(2101));
            let mut writer =
                parquet::arrow::ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
            writer.write(&table).unwrap();
            let read = drain(input("f.parquet", writer.into_inner().unwrap()), "").unwrap().0;
            assert!(read == expected, "{encoding:?}, {version:?}");
        }
    }
}

#[cfg(feature = "parquet")]
#[test]
fn the_timestamps_that_spark_writes_do_not_wrap_round() {
    use parquet::data_type::Int96Type;
    use parquet::file::writer::SerializedFileWriter;
    let schema = parquet::schema::parser::parse_message_type("message m { optional int96 t; }").unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let values =
        [[0, 0, 5_373_484], [1_000_000_001, 0, 2_440_588], [0, 0, 1_721_426]].map(|words| words.to_vec().into());
    column.typed::<Int96Type>().write_batch(&values, Some(&[1, 0, 1, 1]), None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let text = "t\n9999-12-31\nNULL\n1970-01-01 00:00:01.000000001\n0001-01-01\n";
    assert_eq!(
        elements("f.parquet", file.into_inner().unwrap(), ""),
        elements("f.csv", text, "null=NULL type=t=timestamp")
    );
}

#[test]
fn an_index_that_pandas_kept_in_the_metadata_is_a_column() {
    let indexed = |name: &str, range: &str| {
        let batch = column(Int8Array::from(vec![0; 3000]));
        let metadata = format!(r#"{{"index_columns": [{{"kind": "range", "name": {name}, {range}}}]}}"#);
        let schema = batch.schema().as_ref().clone().with_metadata([("pandas".to_owned(), metadata)]);
        arrow(&batch.with_schema(schema.into()).unwrap())
    };
    let last = |input| Row::decode(drain(input, "").unwrap().0.last().unwrap()).unwrap().to_json();
    let range = r#""start": 7, "stop": -5992, "step": -2"#;
    assert_eq!(last(indexed("\"Id\"", range)), r#"{"id":-5991,"x":0}"#);
    assert_eq!(last(indexed("null", range)), r#"{"x":0}"#);
    assert_eq!(last(indexed("\"x\"", range)), r#"{"x":0}"#);
    for stop in [2999, 3001] {
        let range = format!(r#""start": 0, "stop": {stop}, "step": 1"#);
        assert_says(&drain(indexed("\"id\"", &range), "").unwrap_err(), &["pandas' index", "reset_index"]);
    }
}
