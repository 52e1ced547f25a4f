//! Parquet files, which the `parquet` crate decodes to Arrow record batches.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field, Fields};
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels, parquet_to_arrow_schema};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::Length;

use super::footer::{self, damaged, guarded, wrong_row_count};
use super::pages::Group;
use super::table::Selection;
use crate::error::{Error, Result};
use crate::input::{self, Origin, Progress};
use crate::plan::Plan;
use crate::source::Opened;

/// A batch is handed on in pieces of about this much text, however often its rows repeat a long value.
const PIECE_BYTES: usize = 2 << 20;

struct Batches {
    file: Arc<File>,
    metadata: ParquetMetaData,
    levels: FieldLevels,
    /// The row groups still to come, each with the size of its batches.
    groups: std::iter::Enumerate<std::vec::IntoIter<usize>>,
    /// The reader of the present row group, and how many rows it owes.
    group: Option<(ParquetRecordBatchReader, i64)>,
    pieces: std::vec::IntoIter<RecordBatch>,
}

pub(super) fn open(origin: Origin, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    let file = seekable(origin)?;
    let (metadata, stored_as) = footer::read(&file)?;
    let (stored, rows) = (metadata.file_metadata().schema_descr(), metadata.file_metadata().num_rows() as u64);
    let schema = guarded(|| parquet_to_arrow_schema(stored, metadata.file_metadata().key_value_metadata()))?;
    if stored_as.len() != schema.fields().len() || stored_as.is_empty() && rows > 0 {
        return Err(damaged("its schema has a group without columns"));
    }
    let mut selection = Selection::new(&schema, Some(rows), plan, |index| stored_as[index])?;
    let mask = ProjectionMask::roots(stored, selection.project(stored_as.len()));
    let leaves: Vec<_> = (0..stored.num_columns()).filter(|&leaf| mask.leaf_included(leaf)).collect();
    let sizes = metadata.row_groups().iter().map(|group| footer::batch_size(group, &leaves, file.len()));
    let groups = sizes.collect::<Result<Vec<_>>>()?.into_iter().enumerate();

    let viewed = |field: &Arc<Field>| Field::clone(field).with_data_type(uncopied(field.data_type()));
    let fields: Fields = schema.fields().iter().map(viewed).collect();
    let levels = guarded(|| parquet_to_arrow_field_levels(stored, mask, Some(&fields)))?;
    progress.total = Some(rows);
    let mut batches = Batches { file: file.into(), metadata, levels, groups, group: None, pieces: Default::default() };
    Ok(selection.open(std::iter::from_fn(move || batches.next().transpose()), plan, progress))
}

impl Batches {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(piece) = self.pieces.next() {
                return Ok(Some(piece));
            }
            let Some((reader, owed)) = &mut self.group else {
                let Some((index, size)) = self.groups.next() else { return Ok(None) };
                let group = self.metadata.row_group(index);
                let pages = Group { file: &self.file, metadata: &self.metadata, group };
                let reader = || ParquetRecordBatchReader::try_new_with_row_groups(&self.levels, &pages, size, None);
                self.group = Some((guarded(reader)?, group.num_rows()));
                continue;
            };
            match guarded(|| reader.next().transpose())? {
                Some(batch) if batch.num_rows() as i64 <= *owed => {
                    *owed -= batch.num_rows() as i64;
                    self.pieces = cut(&batch).into_iter();
                }
                None if *owed == 0 => self.group = None,
                _ => return Err(wrong_row_count()),
            }
        }
    }
}

fn cut(batch: &RecordBatch) -> Vec<RecordBatch> {
    let longest = batch.columns().iter().map(|array| match array.data_type() {
        DataType::Utf8View => array.as_string_view().lengths().max().unwrap_or(0) as usize,
        DataType::BinaryView => 2 * array.as_binary_view().lengths().max().unwrap_or(0) as usize,
        _ => 0,
    });
    let (rows, step) = (batch.num_rows(), (PIECE_BYTES / longest.sum::<usize>().max(1)).max(1));
    (0..rows).step_by(step).map(|start| batch.slice(start, step.min(rows - start))).collect()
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
    if let Origin::Path(path) | Origin::Part(path, _) = &origin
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
