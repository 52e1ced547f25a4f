//! Parquet files, as Arrow record batches.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::LogicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::{PIECE, Selection};
use crate::input::{self, Origin};
use crate::plan::Plan;
use crate::source::Opened;
use crate::{Error, MAX_ROW, Progress, Result};

pub(super) fn open(origin: Origin, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    let file = PageLimited(seekable(origin)?);
    let builder = guarded(|| ParquetRecordBatchReaderBuilder::try_new(file))?;
    let is_uuid = |name: &str| {
        let mut columns = builder.parquet_schema().columns().iter();
        columns.any(|column| column.path().parts() == [name] && column.logical_type_ref() == Some(&LogicalType::Uuid))
    };
    let mut selection = Selection::new(builder.schema(), plan, is_uuid)?;

    // Only the selected columns are decoded, and they come in the file's order.
    let mut roots: Vec<_> = selection.columns.iter().map(|column| column.index).collect();
    roots.sort_unstable();
    selection.columns.iter_mut().for_each(|column| column.index = roots.partition_point(|&root| root < column.index));
    let mask = ProjectionMask::roots(builder.parquet_schema(), roots);

    let groups = builder.metadata().row_groups();
    let rows = groups.iter().try_fold(0u64, |sum, group| sum.checked_add(group.num_rows().try_into().ok()?));
    let mut left = rows.ok_or_else(|| damaged("the row counts are out of range"))?;
    progress.total = Some(left);
    let batch_size = (MAX_ROW / groups.iter().map(mean_row_size).max().unwrap_or(1)).clamp(1, PIECE);
    let mut reader = guarded(|| builder.with_projection(mask).with_batch_size(batch_size).build())?;

    let mut next = move || {
        let batch = guarded(|| reader.next().transpose())?;
        match (left.checked_sub(batch.as_ref().map_or(0, |batch| batch.num_rows() as u64)), batch) {
            (Some(0), None) => Ok(None),
            (Some(rest), Some(batch)) => {
                left = rest;
                Ok(Some(batch))
            }
            _ => Err(damaged("it does not hold the number of rows that it states")),
        }
    };
    Ok(selection.open(std::iter::from_fn(move || next().transpose()), plan, progress))
}

/// Writers cut pages at 100 MB or less.
const MAX_PAGE: u64 = 128 << 20;

/// Refuses a page over the limit before the decoder allocates for it. The decoder asks for a reader at each page's
/// header, and has no limit of its own.
struct PageLimited(File);

impl Length for PageLimited {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for PageLimited {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut reader = self.0.get_read(start)?;
        if stated_page_size(reader.fill_buf()?).is_some_and(|size| size > MAX_PAGE) {
            return Err(ParquetError::General("a page is larger than the limit of 128 MiB".into()));
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<bytes::Bytes, ParquetError> {
        self.0.get_bytes(start, length)
    }
}

/// A page header is a compact Thrift structure that starts with two integers: the page's type and its decoded size.
fn stated_page_size(header: &[u8]) -> Option<u64> {
    let [0x15, 0 | 2 | 4 | 6, 0x15, rest @ ..] = header else { return None };
    let digits = &rest[..=rest.iter().take(5).position(|byte| *byte < 0x80)?];
    Some(digits.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)) >> 1)
}

/// The bytes that a row takes once decoded, as far as the file tells.
fn mean_row_size(group: &RowGroupMetaData) -> usize {
    let sizes = group.columns().iter().map(|column| {
        column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size()) / group.num_rows().max(1)
    });
    usize::try_from(sizes.fold(0, i64::saturating_add)).unwrap_or(usize::MAX).max(1)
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

/// The decoder panics on some damaged files, where it should return an error.
fn guarded<T, E: std::fmt::Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode)).map_err(|_| damaged("it cannot be decoded"))?.map_err(damaged)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("the file is damaged or is not Parquet: {cause}"))
}
