//! Parquet files, as Arrow record batches.
//!
//! The `parquet` crate decodes the footer and the values. It allocates whatever a file asks for, so the footer is
//! measured first, and the pages are read and checked here.

mod codec;
#[cfg(test)]
mod craft;
mod footer;
mod group;
mod header;
mod lengths;
mod memory;
mod pages;
mod shape;
#[cfg(test)]
mod tests;
mod thrift;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::Selection;
use super::cells::Fixed;
use crate::input::{self, Origin};
use crate::plan::Plan;
use crate::source::Opened;
use crate::{Error, Progress, Result};
use group::{Group, Projection};

/// The most bytes in a page, a footer or a schema. Writers cut pages at 100 MB or less.
const MAX_PART: u64 = 128 << 20;

pub(super) fn open(origin: Origin, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    let file = Arc::new(seekable(origin)?);
    let metadata = footer::read(&file)?;
    let stored = metadata.file_metadata().schema_descr();
    let schema = guarded(|| parquet_to_arrow_schema(stored, metadata.file_metadata().key_value_metadata()))?;
    let stored_fields = stored.root_schema().get_fields();
    if stored_fields.len() != schema.fields().len() {
        return Err(damaged("its schema has a group without columns"));
    }
    let mut selection = Selection::new(&schema, plan, |index| stored_as(&stored_fields[index]))?;

    // Only the selected columns are decoded, and they come in the file's order.
    let mut roots: Vec<_> = selection.columns.iter().map(|column| column.index).collect();
    roots.sort_unstable();
    selection.columns.iter_mut().for_each(|column| column.index = roots.partition_point(|&root| root < column.index));
    let mask = ProjectionMask::roots(stored, roots);
    let leaves: Vec<_> = (0..stored.num_columns()).filter(|&leaf| mask.leaf_included(leaf)).collect();
    let viewed = |field: &Arc<Field>| Field::clone(field).with_data_type(uncopied(field.data_type()));
    let fields: Fields = schema.fields().iter().map(viewed).collect();
    let levels = guarded(|| parquet_to_arrow_field_levels(&with_raw_int96(stored)?, mask, Some(&fields)))?;

    let (mut groups, mut total) = (Vec::new(), 0i64);
    for (index, group) in metadata.row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() != 0) {
        let end = total.checked_add(group.num_rows()).filter(|end| *end > total && !leaves.is_empty());
        let end = end.ok_or_else(wrong_row_count)?;
        groups.push((index, total as u64..end as u64));
        total = end;
    }
    // Some old writers leave the file's own count at zero, so only a shortfall is a fault.
    if total < metadata.file_metadata().num_rows() {
        return Err(wrong_row_count());
    }
    progress.total = Some(total as u64);

    let projection = Projection { file, metadata, levels, leaves };
    let (mut groups, mut group) = (groups.into_iter(), None::<Group>);
    let mut next = move || {
        loop {
            if let Some(piece) = group.as_mut().map(Group::next).transpose()?.flatten() {
                return Ok(Some(piece));
            }
            group = None;
            let Some((index, rows)) = groups.next() else { return Ok(None) };
            group = Some(Group::open(&projection, index, rows)?);
        }
    };
    Ok(selection.open(std::iter::from_fn(move || next().transpose()), plan, progress))
}

fn stored_as(field: &Type) -> Fixed {
    match field.get_basic_info().logical_type_ref() {
        Some(LogicalType::Uuid) => Fixed::Uuid,
        None if field.is_primitive() && field.get_physical_type() == Physical::INT96 => Fixed::Int96,
        _ => Fixed::Bytes,
    }
}

/// The schema with `INT96` as the twelve bytes that it is stored as. The decoder would make 64 bits of nanoseconds of
/// it, in which the year 9999 wraps round to 1816.
fn with_raw_int96(schema: &SchemaDescriptor) -> Result<SchemaDescriptor, ParquetError> {
    let raw = |field: &TypePtr| match stored_as(field) {
        Fixed::Int96 => Type::primitive_type_builder(field.name(), Physical::FIXED_LEN_BYTE_ARRAY)
            .with_length(12)
            .with_repetition(field.get_basic_info().repetition())
            .build()
            .map(Arc::new),
        _ => Ok(field.clone()),
    };
    let fields = schema.root_schema().get_fields().iter().map(raw).collect::<Result<_, _>>()?;
    Ok(SchemaDescriptor::new(Type::group_type_builder(schema.name()).with_fields(fields).build()?.into()))
}

/// The type to decode to. A view points into its page, so no value is copied, however many rows repeat it.
fn uncopied(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        DataType::Dictionary(_, values) => uncopied(values),
        _ => data_type.clone(),
    }
}

/// Parquet's index is at its end, so a pipe or a compressed file is first copied to a temporary file.
fn seekable(origin: Origin) -> Result<File> {
    if let Origin::Path(path) = &origin
        && path.is_file()
    {
        let (mut file, mut magic) = (File::open(path).map_err(Error::io)?, [0; 2]);
        if file.read_exact(&mut magic).is_err() || magic != *b"\x1f\x8b" {
            return Ok(file);
        }
    }
    let mut stream = input::open(origin, &mut Progress::default())?;
    let mut copy = tempfile::tempfile().map_err(Error::io)?;
    io::copy(&mut stream, &mut copy).map_err(Error::io)?;
    Ok(copy)
}

fn read_at(mut file: &File, start: u64, bytes: &mut [u8]) -> Result<()> {
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(bytes)).map_err(failed_read)
}

/// The decoder panics on some damaged files, where it should return an error.
fn guarded<T, E: std::fmt::Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).map_err(|_| damaged("it cannot be decoded"))?.map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("the file is damaged or is not Parquet: {cause}"))
}

fn wrong_row_count() -> Error {
    damaged("it does not hold the number of rows that it states")
}

fn failed_read(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { damaged("a part of it is cut short") } else { Error::io(error) }
}

fn too_large(what: &str) -> Error {
    Error::new(format_args!("{what} is larger than the limit of {} MiB", MAX_PART >> 20))
}
