//! A Parquet file's footer, and the limits on what it reports.

use std::fmt::Display;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parquet::basic::{ConvertedType, Encoding, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy, RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use veriset_base::{Setting, advice};

use super::cells::Fixed;
use super::table::PIECE;
use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::limits::{MAX_COLUMNS, MAX_NESTING, MAX_ROW};

/// The most bytes in a footer or a page. Writers cut pages at 100 MB or less.
const MAX_PART: usize = 128 << 20;

/// The footer, and for each leaf of each top-level column what its bytes of a fixed length stand for.
pub(super) fn read(file: &File) -> Result<(ParquetMetaData, Vec<Vec<Fixed>>)> {
    let end = file.len().checked_sub(8).ok_or_else(|| damaged("it is too short"))?;
    let tail = guarded(|| FooterTail::try_from(&file.get_bytes(end, 8)?[..]))?;
    if tail.is_encrypted_footer() {
        return Err(Error::new("encrypted Parquet is not supported"));
    }
    let length = tail.metadata_length();
    let start = end.checked_sub(length as u64).ok_or_else(|| damaged("its footer is longer than the file"))?;
    if length > MAX_PART {
        return Err(Fault::TooLong { what: "footer".into(), limit: MAX_PART }.into());
    }
    let footer = guarded(|| file.get_bytes(start, length))?;
    let schema = decode_schema(&footer)?;
    let options = ParquetMetaDataOptions::new()
        .with_schema(guarded(|| with_raw_times(&schema))?.into())
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_as_mask(false);
    let decode =
        |footer: &[u8]| guarded(|| ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options)));
    let metadata = decode(&footer)
        .or_else(|error| without_dremios_field(&footer).and_then(|footer| decode(&footer).ok()).ok_or(error))?;
    let mut leaves = vec![Vec::new(); schema.root_schema().get_fields().len()];
    for (leaf, column) in schema.columns().iter().enumerate() {
        leaves[schema.get_column_root_idx(leaf)].push(stored_as(column.self_type()));
    }
    Ok((mended(metadata)?, leaves))
}

/// Whether Spark wrote dates and timestamps, and whether `INT96` timestamps, in the Julian calendar of its version 2.
pub(super) fn legacy_calendar(file: &FileMetaData) -> [bool; 2] {
    let find = |name: &str| {
        file.key_value_metadata()?.iter().find(|pair| pair.key.strip_prefix("org.apache.spark.") == Some(name))
    };
    let version = find("version").and_then(|pair| pair.value.as_deref());
    [("legacyDateTime", "3.0"), ("legacyINT96", "3.1")]
        .map(|(flag, since)| find(flag).is_some() || version.is_some_and(|version| version < since))
}

/// Checks what the footer reports of the `leaves` of a row group that has rows, and says how many to decode at a time.
pub(super) fn batch_size(group: &RowGroupMetaData, leaves: &[usize], file_size: u64) -> Result<usize> {
    const BATCH_BYTES: u64 = 8 << 20;
    const CELL_BYTES: u64 = 16;
    let (mut row_bytes, mut page_bytes, mut most) = (1u64, 0, PIECE);
    for column in leaves.iter().map(|&leaf| group.column(leaf)) {
        let name = shown(column.column_descr().name());
        let (start, length) = guarded(|| Ok::<_, Error>(column.byte_range()))?;
        if start + length > file_size {
            return Err(damaged(format_args!("column {name} lies past its end")));
        }
        let width = column.column_descr().type_length().max(0) as u64;
        if column.column_type() == Physical::FIXED_LEN_BYTE_ARRAY && width > MAX_ROW as u64 {
            return Err(Error::too_long(&format!("value in column {name}")));
        }
        let page = column.uncompressed_size().max(0) as u64 / most_pages(column);
        if page > MAX_PART as u64 {
            return Err(Fault::TooLong { what: format!("average page of column {name}"), limit: MAX_PART }.into());
        }
        page_bytes += page;
        let decoded = column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size()).max(0);
        row_bytes = row_bytes.saturating_add(CELL_BYTES + width + (decoded / group.num_rows()) as u64);
        // A value may repeat all of the one before it, so a small page can decode to a great deal.
        if column.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY) {
            most = 128;
        }
    }
    // The decoder holds a page of each column, and aborts if it cannot get the memory.
    let mut room = Vec::<u8>::new();
    if room.try_reserve_exact(page_bytes.try_into().unwrap_or(usize::MAX)).is_err() {
        let cause = format!("there is not enough memory for its pages, which take {} MiB", page_bytes >> 20);
        return Err(
            Error::new(cause).with_advice(advice!["allow more memory, or give fewer ", Setting::any("columns")])
        );
    }
    std::hint::black_box(room);
    Ok(((BATCH_BYTES / row_bytes) as usize).clamp(1, most))
}

/// The decoder panics on some damaged files, where it should return an error.
pub(super) fn guarded<T, E: Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).map_err(|_| damaged("it cannot be decoded"))?.map_err(damaged)
}

pub(super) fn damaged(cause: impl Display) -> Error {
    Error::new(format_args!("the file is damaged or is not Parquet: {cause}"))
}

pub(super) fn wrong_row_count() -> Error {
    damaged("it does not hold the number of rows that it states")
}

/// The number of pages where the writer recorded it, or else one for each value.
fn most_pages(column: &ColumnChunkMetaData) -> u64 {
    let counted = column.page_encoding_stats().map(|stats| stats.iter().map(|stats| i64::from(stats.count)).sum());
    counted.filter(|&pages| pages > 0).unwrap_or(column.num_values()).max(1) as u64
}

/// The decoder recurses through a schema without a limit, so it gets a stack for as many levels as its input could hold.
///
/// Each level ends in a zero byte. The schema comes first, so ever longer starts of the footer are tried, and the
/// stack is in proportion to the schema and not to the row groups.
fn decode_schema(footer: &[u8]) -> Result<Arc<SchemaDescriptor>> {
    // A column takes up to six zeros.
    const MOST_ZEROS: usize = 7 * MAX_COLUMNS;
    let mut allowed = 2048;
    loop {
        let start = &footer[..memchr::memchr_iter(0, footer).nth(allowed).unwrap_or(footer.len())];
        match decode_levels(start, allowed)? {
            Ok(Some(schema)) => return Ok(schema),
            Ok(None) => {
                return Err(Error::new(format_args!(
                    "the schema is nested deeper than the limit of {MAX_NESTING} levels"
                )));
            }
            Err(error) if start.len() == footer.len() => return Err(error),
            Err(_) if allowed == MOST_ZEROS => return Err(damaged("its schema is too large, or cannot be decoded")),
            Err(_) => allowed = MOST_ZEROS.min(allowed + allowed / 2),
        }
    }
}

/// Decodes a schema of at most `levels`, and gives it unless it is too deep. The outer error is a lack of memory.
fn decode_levels(bytes: &[u8], levels: usize) -> Result<Result<Option<Arc<SchemaDescriptor>>>> {
    // Unoptimized, the decoder takes about 5 KiB for a level.
    const FRAME: usize = if cfg!(debug_assertions) { 8 << 10 } else { 2 << 10 };
    fn fits(node: &Type, levels: usize) -> bool {
        !node.is_group() || levels > 0 && node.get_fields().iter().all(|field| fits(field, levels - 1))
    }
    // Dropping a schema recurses too, so a deep one must not leave the thread.
    let decode = || {
        let schema = guarded(|| ParquetMetaDataReader::decode_schema(bytes))?;
        Ok(fits(schema.root_schema(), MAX_NESTING).then_some(schema))
    };
    let thread = std::thread::Builder::new().stack_size(levels.saturating_mul(FRAME));
    std::thread::scope(|scope| {
        let no_room = |error| Error::new(format_args!("there is not enough memory to decode its schema: {error}"));
        let decoded = thread.spawn_scoped(scope, decode).map_err(no_room)?.join();
        Ok(decoded.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn stored_as(field: &Type) -> Fixed {
    match field.get_basic_info().logical_type_ref() {
        Some(LogicalType::Uuid) => Fixed::Uuid,
        None if field.is_primitive() && field.get_physical_type() == Physical::INT96 => Fixed::Int96,
        None if field.get_basic_info().converted_type() == ConvertedType::INTERVAL => Fixed::Interval,
        _ => Fixed::Bytes,
    }
}

/// The schema with `INT96` and intervals as the twelve bytes that they are stored as. The decoder would make 64 bits of
/// nanoseconds of the one, in which the year 9999 wraps round to 1816, and would drop the months of the other.
fn with_raw_times(schema: &SchemaDescriptor) -> Result<SchemaDescriptor, ParquetError> {
    fn raw(field: &TypePtr) -> Result<TypePtr, ParquetError> {
        Ok(match &**field {
            Type::GroupType { basic_info, fields } => Type::GroupType {
                basic_info: basic_info.clone(),
                fields: fields.iter().map(raw).collect::<Result<_, _>>()?,
            }
            .into(),
            _ if matches!(stored_as(field), Fixed::Int96 | Fixed::Interval) => {
                let bytes = Type::primitive_type_builder(field.name(), Physical::FIXED_LEN_BYTE_ARRAY).with_length(12);
                bytes.with_repetition(field.get_basic_info().repetition()).build()?.into()
            }
            _ => field.clone(),
        })
    }
    raw(&schema.root_schema_ptr()).map(SchemaDescriptor::new)
}

/// Dremio kept a list in a column's field 15, which the format has since given to a number. The decoder does not look
/// at a field's type, so the list is given a number that it does not know, and skips.
fn without_dremios_field(footer: &[u8]) -> Option<Vec<u8>> {
    memchr::memmem::find(footer, b"dremio.")?;
    let mut mended = footer.to_vec();
    // The end of a struct, then a list of structs in the field after the next.
    for (at, _) in footer.windows(3).enumerate().filter(|(_, bytes)| bytes[..2] == [0, 0x29] && bytes[2] & 15 == 12) {
        mended[at + 1] = 0xf9;
    }
    Some(mended)
}

/// Some writers leave the file's count of rows at zero, or give a column without a dictionary one at offset zero.
fn mended(metadata: ParquetMetaData) -> Result<ParquetMetaData> {
    let file = metadata.file_metadata().clone();
    let mut groups = metadata.into_builder().take_row_groups();
    groups.retain(|group| group.num_rows() != 0);
    let add = |sum: i64, group: &RowGroupMetaData| sum.checked_add(group.num_rows()).filter(|&more| more > sum);
    let rows = groups.iter().try_fold(0, add).filter(|&rows| rows >= file.num_rows()).ok_or_else(wrong_row_count)?;
    for column in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        if column.dictionary_page_offset() == Some(0) {
            *column = column.clone().into_builder().set_dictionary_page_offset(None).build().map_err(damaged)?;
        }
    }
    let (writer, pairs) = (file.created_by().map(Into::into), file.key_value_metadata().cloned());
    let file = FileMetaData::new(file.version(), rows, writer, pairs, file.schema_descr_ptr(), None);
    Ok(ParquetMetaData::new(file, groups))
}
