//! The canonical form of each of Arrow's types, and the limits on a row.

use veriset_records::MAX_ROW;
use veriset_records::arrow_array::types::*;

use super::*;

type Half = <Float16Type as ArrowPrimitiveType>::Native;
type Wide = <Decimal256Type as ArrowPrimitiveType>::Native;

fn of<T: ArrowPrimitiveType>(values: &[T::Native]) -> RecordBatch {
    column(PrimitiveArray::<T>::from_iter_values(values.iter().copied()))
}

fn scaled<T: DecimalType>(value: T::Native, scale: i8) -> RecordBatch {
    column(PrimitiveArray::<T>::from_iter_values([value]).with_precision_and_scale(T::MAX_PRECISION, scale).unwrap())
}

fn counting(width: u8) -> RecordBatch {
    column(FixedSizeBinaryArray::try_from_iter([Vec::from_iter(0..width)].into_iter()).unwrap())
}

fn as_uuid(batch: RecordBatch) -> RecordBatch {
    let extension = std::collections::HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
    let field = batch.schema().field(0).clone().with_metadata(extension);
    RecordBatch::try_new(arrow_schema::Schema::new(vec![field]).into(), batch.columns().to_vec()).unwrap()
}

#[test]
fn every_type_reads_as_its_text_does() {
    let labels = || ["a", "a", "b"].into_iter();
    for (batch, kind, text) in [
        (of::<Int8Type>(&[-128]), "integer", "-128"),
        (of::<Int16Type>(&[-32_768]), "integer", "-32768"),
        (of::<Int32Type>(&[i32::MIN]), "integer", "-2147483648"),
        (of::<Int64Type>(&[i64::MIN]), "integer", "-9223372036854775808"),
        (of::<UInt8Type>(&[255]), "integer", "255"),
        (of::<UInt16Type>(&[65_535]), "integer", "65535"),
        (of::<UInt32Type>(&[u32::MAX]), "integer", "4294967295"),
        (of::<Float16Type>(&[Half::from_f32(-1.5)]), "float", "-1.5"),
        (scaled::<Decimal32Type>(125, 2), "decimal", "1.25"),
        (scaled::<Decimal64Type>(125, -2), "decimal", "12500"),
        (
            scaled::<Decimal256Type>(Wide::MIN, 76),
            "decimal",
            "-5.7896044618658097711785492504343953926634992332820282019728792003956564819968",
        ),
        (of::<Date32Type>(&[0, i32::MAX, -i32::MAX]), "date", "1970-01-01|infinity|-infinity"),
        (of::<Date64Type>(&[0, -86_400_000, 172_800_000]), "date", "1970-01-01|1969-12-31|1970-01-03"),
        (of::<TimestampSecondType>(&[61, i64::MAX, -i64::MAX]), "timestamp", "1970-01-01 00:01:01|infinity|-infinity"),
        (of::<TimestampMillisecondType>(&[-1]), "timestamp", "1969-12-31 23:59:59.999"),
        (of::<Time32SecondType>(&[3723, 86_400]), "text", "01:02:03|24:00:00"),
        (of::<Time64MicrosecondType>(&[1_000_001]), "text", "00:00:01.000001"),
        (of::<Time64NanosecondType>(&[86_399_999_999_999]), "text", "23:59:59.999999999"),
        (column(LargeBinaryArray::from(vec![&b"abc"[..]])), "text", r"\x616263"),
        (column(BinaryViewArray::from(vec![&b"abc"[..]])), "text", r"\x616263"),
        (counting(12), "text", r"\x000102030405060708090a0b"),
        (counting(16), "text", r"\x000102030405060708090a0b0c0d0e0f"),
        (as_uuid(counting(16)), "text", "00010203-0405-0607-0809-0a0b0c0d0e0f"),
        (column(labels().collect::<RunArray<Int16Type>>()), "text", "a|a|b"),
        (column(labels().collect::<RunArray<Int64Type>>()), "text", "a|a|b"),
    ] {
        let read = |input: &dyn Fn() -> Input, words: &str| {
            (Elements::open(input(), &options(words)).unwrap().recipe().clone(), drain(input(), words).unwrap().0)
        };
        let csv = || input("f.csv", format!("x\n{}\n", text.replace('|', "\n")));
        assert_eq!(read(&|| arrow(&batch), ""), read(&csv, &format!("type=x={kind}")), "{text}");
    }
}

#[test]
fn a_time_out_of_range_is_refused_in_its_row() {
    for batch in [of::<Date64Type>(&[1]), of::<Time32SecondType>(&[-1]), of::<Time32MillisecondType>(&[86_400_001])] {
        assert_says(&drain(arrow(&batch), "").unwrap_err(), &["row 1:", "out of range"]);
    }
    let late = of::<Time32SecondType>(&[vec![0; 4999], vec![-1]].concat());
    assert_says(&drain(arrow(&late), "").unwrap_err(), &["row 5000:"]);
}

#[test]
fn a_table_keeps_its_header_its_order_and_its_nulls() {
    let numbers: Vec<_> = (0..5000).map(|i| (i % 9 != 0).then_some(i)).collect();
    let opened =
        || Elements::open(arrow(&column(Int32Array::from(numbers.clone()))), &options("type=x=decimal")).unwrap();
    assert_eq!(opened().columns(), ["x"]);
    let mut read = Vec::new();
    let keep = |batch: &veriset_records::Batch| {
        read.extend(batch.iter().map(|row| Row::decode(row).unwrap().to_json()));
        Ok::<_, Error>(())
    };
    opened().for_each(keep).unwrap();
    assert!(read.into_iter().eq(numbers.iter().map(|number| serde_json::json!({"x": number}).to_string())));
}

#[test]
fn the_values_of_a_row_may_have_16_mib() {
    let long = "x".repeat(MAX_ROW + 1);
    let read = |lengths: [usize; 2]| {
        let columns = lengths.map(|length| Arc::new(StringArray::from(vec![&long[..length]])) as ArrayRef);
        drain(arrow(&RecordBatch::try_from_iter(["a", "b"].into_iter().zip(columns)).unwrap()), "").map(drop)
    };
    read([MAX_ROW, 0]).unwrap();
    read([200, MAX_ROW - 200]).unwrap();
    assert_says(&read([201, MAX_ROW - 200]).unwrap_err(), &["the row is longer than the limit of 16 MiB"]);
    assert_says(&read([0, MAX_ROW + 1]).unwrap_err(), &["the value in column \"b\" is longer"]);

    let binary = |length| drain(arrow(&column(BinaryArray::from(vec![&long.as_bytes()[..length]]))), "").map(drop);
    binary(MAX_ROW / 2 - 1).unwrap();
    assert_says(&binary(MAX_ROW / 2 + 1).unwrap_err(), &["the value in column \"x\" is longer"]);
}

#[test]
fn threads_that_take_turns_keep_the_order_of_the_batches() {
    let batches = [0, 1, 2, 3].map(|number| Ok(of::<Int8Type>(&[number])));
    let table = Input::arrow("table", RecordBatchIterator::new(batches, of::<Int8Type>(&[]).schema()));
    let (turn, mut read) = (std::sync::Barrier::new(2), String::new());
    let map = |batch: &veriset_records::Batch| {
        turn.wait();
        Ok::<String, Error>(batch.iter().map(|row| Row::decode(row).unwrap().to_json()).collect())
    };
    let keep = |row: String| {
        read.push_str(&row);
        Ok(())
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    pool.install(|| Elements::open(table, &options("")).unwrap().map_in_order(map, keep)).unwrap();
    assert_eq!(read, r#"{"x":0}{"x":1}{"x":2}{"x":3}"#);
}
