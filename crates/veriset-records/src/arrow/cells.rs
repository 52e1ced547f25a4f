//! The canonical text of an Arrow array's values.

use std::fmt::Display;
use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, ArrowPrimitiveType};
use arrow_schema::{DataType, TimeUnit};

use crate::error::{Error, shown};
use crate::limits::MAX_ROW;
use crate::row::{Kind, push_text};
use crate::types::number::{write_binary_float, write_decimal};
use crate::types::time::{decimal, push_date, push_time, push_timestamp};

/// Appends the value of a row, and returns its kind.
pub(super) type Writer<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<Kind, BadCell> + 'a>;

pub(super) enum BadCell {
    TooLong,
    OutOfRange,
}

impl BadCell {
    #[cold]
    pub(super) fn error(self, column: &str) -> Error {
        match self {
            Self::TooLong => Error::too_long(&format!("value in column {}", shown(column))),
            Self::OutOfRange => Error::new(format_args!("the value in column {} is out of range", shown(column)))
                .with_hint("dates and timestamps must lie in the years 0000 to 9999, and times within a day"),
        }
    }
}

/// What a column's byte strings of a fixed length stand for.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "parquet"), allow(dead_code))]
pub(super) enum Fixed {
    Bytes,
    Uuid,
    /// Parquet's old timestamp, which Spark and Hive write: the nanoseconds of a day, then its Julian number.
    Int96,
}

/// The kind of a type's values, or `None` if the type is not supported.
pub(super) fn kind_of(data_type: &DataType, fixed: Fixed) -> Option<Kind> {
    use DataType::*;
    Some(match data_type {
        Null => Kind::Null,
        Boolean => Kind::Boolean,
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64 => Kind::Integer,
        Float16 | Float32 | Float64 => Kind::Float,
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => Kind::Decimal,
        Date32 | Date64 => Kind::Date,
        Timestamp(..) => Kind::Timestamp,
        FixedSizeBinary(12) if fixed == Fixed::Int96 => Kind::Timestamp,
        Utf8 | LargeUtf8 | Utf8View | Time32(_) | Time64(_) => Kind::Text,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Kind::Text,
        Dictionary(_, values) => kind_of(values, fixed)?,
        RunEndEncoded(_, values) => kind_of(values.data_type(), fixed)?,
        _ => return None,
    })
}

pub(super) fn writer(array: &dyn Array, nfc: bool, fixed: Fixed) -> Option<Writer<'_>> {
    use DataType::*;
    use TimeUnit::*;
    Some(match array.data_type() {
        Null => Box::new(|_, _| Ok(Kind::Null)),
        Boolean => each(array.as_boolean_opt()?, Kind::Boolean, |value, out| {
            out.extend_from_slice(if value { b"true" } else { b"false" });
            Ok(())
        }),
        Int8 => integers::<Int8Type>(array)?,
        Int16 => integers::<Int16Type>(array)?,
        Int32 => integers::<Int32Type>(array)?,
        Int64 => integers::<Int64Type>(array)?,
        UInt8 => integers::<UInt8Type>(array)?,
        UInt16 => integers::<UInt16Type>(array)?,
        UInt32 => integers::<UInt32Type>(array)?,
        UInt64 => integers::<UInt64Type>(array)?,
        Float16 => numbers::<Float16Type>(array, Kind::Float, |value, out| write_binary_float(out, value.to_f32()))?,
        Float32 => numbers::<Float32Type>(array, Kind::Float, |value, out| write_binary_float(out, value))?,
        Float64 => numbers::<Float64Type>(array, Kind::Float, |value, out| write_binary_float(out, value))?,
        Decimal32(_, scale) => decimals::<Decimal32Type>(array, *scale)?,
        Decimal64(_, scale) => decimals::<Decimal64Type>(array, *scale)?,
        Decimal128(_, scale) => decimals::<Decimal128Type>(array, *scale)?,
        Decimal256(_, scale) => decimals::<Decimal256Type>(array, *scale)?,
        Date32 => numbers::<Date32Type>(array, Kind::Date, |days, out| {
            push_date(out, days.into()).or_else(|| push_infinity(out, days.into(), i32::MAX.into()))
        })?,
        Date64 => numbers::<Date64Type>(array, Kind::Date, |millis, out| {
            push_date(out, (millis % 86_400_000 == 0).then_some(millis / 86_400_000)?)
        })?,
        Timestamp(Second, _) => timestamps::<TimestampSecondType, 0>(array)?,
        Timestamp(Millisecond, _) => timestamps::<TimestampMillisecondType, 3>(array)?,
        Timestamp(Microsecond, _) => timestamps::<TimestampMicrosecondType, 6>(array)?,
        Timestamp(Nanosecond, _) => timestamps::<TimestampNanosecondType, 9>(array)?,
        Time32(Second) => times::<Time32SecondType, 0>(array)?,
        Time32(Millisecond) => times::<Time32MillisecondType, 3>(array)?,
        Time64(Microsecond) => times::<Time64MicrosecondType, 6>(array)?,
        Time64(Nanosecond) => times::<Time64NanosecondType, 9>(array)?,
        Utf8 => strings(array.as_string_opt::<i32>()?, nfc),
        LargeUtf8 => strings(array.as_string_opt::<i64>()?, nfc),
        Utf8View => strings(array.as_string_view_opt()?, nfc),
        Binary => each(array.as_binary_opt::<i32>()?, Kind::Text, push_binary),
        LargeBinary => each(array.as_binary_opt::<i64>()?, Kind::Text, push_binary),
        BinaryView => each(array.as_binary_view_opt()?, Kind::Text, push_binary),
        FixedSizeBinary(12) if fixed == Fixed::Int96 => {
            each(array.as_fixed_size_binary_opt()?, Kind::Timestamp, push_int96)
        }
        FixedSizeBinary(16) if fixed == Fixed::Uuid => each(array.as_fixed_size_binary_opt()?, Kind::Text, push_uuid),
        FixedSizeBinary(_) => each(array.as_fixed_size_binary_opt()?, Kind::Text, push_binary),
        Dictionary(..) => {
            let dictionary = array.as_any_dictionary_opt()?;
            if dictionary.values().is_empty() {
                return Some(Box::new(|_, _| Ok(Kind::Null)));
            }
            let (keys, nulls) = (dictionary.normalized_keys(), dictionary.keys().nulls());
            let values = writer(dictionary.values(), nfc, fixed)?;
            Box::new(move |row, out| match nulls {
                Some(nulls) if nulls.is_null(row) => Ok(Kind::Null),
                _ => values(keys[row], out),
            })
        }
        RunEndEncoded(..) => runs::<Int16Type>(array, nfc, fixed)
            .or_else(|| runs::<Int32Type>(array, nfc, fixed))
            .or_else(|| runs::<Int64Type>(array, nfc, fixed))?,
        _ => return None,
    })
}

fn each<'a, A: ArrayAccessor + 'a>(
    array: A,
    kind: Kind,
    write: impl Fn(A::Item, &mut Vec<u8>) -> Result<(), BadCell> + 'a,
) -> Writer<'a> {
    Box::new(
        move |row, out| if array.is_null(row) { Ok(Kind::Null) } else { write(array.value(row), out).map(|()| kind) },
    )
}

fn numbers<'a, T: ArrowPrimitiveType>(
    array: &'a dyn Array,
    kind: Kind,
    write: impl Fn(T::Native, &mut Vec<u8>) -> Option<()> + 'a,
) -> Option<Writer<'a>> {
    Some(each(array.as_primitive_opt::<T>()?, kind, move |value, out| write(value, out).ok_or(BadCell::OutOfRange)))
}

fn integers<T: ArrowPrimitiveType<Native: itoa::Integer>>(array: &dyn Array) -> Option<Writer<'_>> {
    numbers::<T>(array, Kind::Integer, |value, out| out.write_all(itoa::Buffer::new().format(value).as_bytes()).ok())
}

fn decimals<T: ArrowPrimitiveType<Native: Display>>(array: &dyn Array, scale: i8) -> Option<Writer<'_>> {
    let exponent = format!("e{}", -i32::from(scale));
    numbers::<T>(array, Kind::Decimal, move |value, out| {
        // A sign, the 77 digits of 256 bits, and the exponent.
        let mut text = std::io::Cursor::new([0; 96]);
        write!(text, "{value}{exponent}").ok()?;
        write_decimal(out, &text.get_ref()[..text.position() as usize], false, None)
    })
}

/// Arrow's timestamps count from 1970 in UTC whatever their zone, and those with no zone are taken as UTC.
fn timestamps<T: ArrowPrimitiveType<Native = i64>, const DIGITS: usize>(array: &dyn Array) -> Option<Writer<'_>> {
    numbers::<T>(array, Kind::Timestamp, |ticks, out| {
        let second = 10i64.pow(DIGITS as u32);
        push_infinity(out, ticks, i64::MAX)
            .or_else(|| push_timestamp(out, ticks.div_euclid(second), &decimal::<DIGITS>(ticks.rem_euclid(second))))
    })
}

fn times<T: ArrowPrimitiveType<Native: Into<i64>>, const DIGITS: usize>(array: &dyn Array) -> Option<Writer<'_>> {
    numbers::<T>(array, Kind::Text, |ticks, out| {
        let (ticks, second) = (ticks.into(), 10i64.pow(DIGITS as u32));
        (0..=86_400 * second)
            .contains(&ticks)
            .then(|| push_time(out, ticks / second, &decimal::<DIGITS>(ticks % second)))
    })
}

/// DuckDB stores the infinities as the largest value and its negative.
fn push_infinity(out: &mut Vec<u8>, value: i64, largest: i64) -> Option<()> {
    let name: &[u8] = if value < 0 { b"-infinity" } else { b"infinity" };
    (value == largest || value == -largest).then(|| out.extend_from_slice(name))
}

fn strings<'a>(array: impl ArrayAccessor<Item = &'a str> + 'a, nfc: bool) -> Writer<'a> {
    each(array, Kind::Text, move |text, out| check_length(text.len()).map(|()| push_text(out, text.as_bytes(), nfc)))
}

fn check_length(length: usize) -> Result<(), BadCell> {
    if length > MAX_ROW { Err(BadCell::TooLong) } else { Ok(()) }
}

fn runs<R: RunEndIndexType>(array: &dyn Array, nfc: bool, fixed: Fixed) -> Option<Writer<'_>> {
    let runs = array.as_run_opt::<R>()?;
    let values = writer(runs.values(), nfc, fixed)?;
    Some(Box::new(move |row, out| values(runs.get_physical_index(row), out)))
}

/// As PostgreSQL exports it: `\x` and hexadecimal digits.
fn push_binary(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), BadCell> {
    check_length(2 * bytes.len())?;
    out.extend_from_slice(br"\x");
    push_hex(bytes, out);
    Ok(())
}

fn push_int96(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), BadCell> {
    const SECOND: i64 = 1_000_000_000;
    const JULIAN_1970: i64 = 2_440_588;
    let mut push = || {
        let (nanos, day) = (i64::from_le_bytes(*bytes.first_chunk()?), i32::from_le_bytes(*bytes.last_chunk()?));
        let seconds = (i64::from(day) - JULIAN_1970) * 86_400 + nanos.div_euclid(SECOND);
        push_timestamp(out, seconds, &decimal::<9>(nanos.rem_euclid(SECOND)))
    };
    push().ok_or(BadCell::OutOfRange)
}

fn push_uuid(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), BadCell> {
    for group in [0..4, 4..6, 6..8, 8..10, 10..16] {
        out.extend((group.start > 0).then_some(b'-'));
        push_hex(&bytes[group], out);
    }
    Ok(())
}

fn push_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    hex::encode_to_slice(bytes, &mut out[start..]).expect("the room was just made");
}
