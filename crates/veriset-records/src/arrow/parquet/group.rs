//! One row group, decoded in batches whose size suits its pages.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use parquet::arrow::FieldLevels;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::pages::Pages;
use super::{guarded, memory, wrong_row_count};
use crate::arrow::PIECE;
use crate::{Error, MAX_ROW, Result};

/// A batch has a power of two rows, up to `PIECE`.
const SIZES: usize = PIECE.ilog2() as usize + 1;
/// A batch is handed on in pieces of about this much text, however often its rows repeat a long value.
const PIECE_BYTES: u64 = 2 << 20;
/// Room for a row as an element, and for what a command makes of that.
const ROW_COPIES: u64 = 4;

/// What is read of every row group.
pub(super) struct Projection {
    pub(super) file: Arc<File>,
    pub(super) metadata: ParquetMetaData,
    pub(super) levels: FieldLevels,
    /// The columns, as the row groups number them.
    pub(super) leaves: Vec<usize>,
}

pub(super) struct Group {
    reader: ParquetRecordBatchReader,
    left: u64,
    /// What is left of a batch, and a bound on its rows' size.
    rest: Option<(RecordBatch, u64)>,
    shared: Arc<Shared>,
}

struct Shared {
    /// The most that a batch takes.
    batch_bytes: u64,
    /// Why a page was refused. The decoder would keep only the text of it.
    refusal: OnceLock<Error>,
}

impl Group {
    pub(super) fn open(projection: &Projection, index: usize, rows: Range<u64>) -> Result<Self> {
        let group = projection.metadata.row_group(index);
        let (mut columns, mut costs) = (BTreeMap::new(), [0; SIZES]);
        for &leaf in &projection.leaves {
            let pages = Pages::new(projection.file.clone(), group.column(leaf), rows.clone())?;
            let weights = pages.clone().weigh()?;
            costs.iter_mut().enumerate().for_each(|(power, cost)| *cost += weights.heaviest(1 << power));
            columns.insert(leaf, pages);
        }
        let power = costs.iter().rposition(|cost| cost - costs[0] <= MAX_ROW as u64 / 2).unwrap_or(0);
        let shared = Arc::new(Shared { batch_bytes: costs[power], refusal: OnceLock::new() });
        memory::require(shared.batch_bytes + 1024 * columns.len() as u64)?;
        let chunks = Chunks { metadata: &projection.metadata, group, columns, shared: shared.clone() };
        let open = || ParquetRecordBatchReader::try_new_with_row_groups(&projection.levels, &chunks, 1 << power, None);
        Ok(Self { reader: guarded(open)?, left: rows.end - rows.start, rest: None, shared })
    }

    pub(super) fn next(&mut self) -> Result<Option<RecordBatch>> {
        let (batch, longest) = match self.rest.take() {
            Some(rest) => rest,
            None if self.left == 0 => return Ok(None),
            None => self.decode()?,
        };
        let rows = batch.num_rows().min((PIECE_BYTES / longest.max(1)).max(1) as usize);
        self.rest = (rows < batch.num_rows()).then(|| (batch.slice(rows, batch.num_rows() - rows), longest));
        Ok(Some(batch.slice(0, rows)))
    }

    fn decode(&mut self) -> Result<(RecordBatch, u64)> {
        memory::require(self.shared.batch_bytes)?;
        let batch = guarded(|| self.reader.next().transpose());
        let batch = batch.map_err(|error| self.shared.refusal.get().cloned().unwrap_or(error))?;
        let batch = batch.ok_or_else(wrong_row_count)?;
        self.left = self.left.checked_sub(batch.num_rows() as u64).ok_or_else(wrong_row_count)?;
        let longest = longest_row(&batch);
        memory::require(ROW_COPIES * longest).map(|()| (batch, longest))
    }
}

/// A bound on the text in any row that is within the limit.
fn longest_row(batch: &RecordBatch) -> u64 {
    let longest = batch.columns().iter().map(|array| match array.data_type() {
        DataType::Utf8View => array.as_string_view().lengths().max().map_or(0, u64::from),
        DataType::BinaryView => 2 * array.as_binary_view().lengths().max().map_or(0, u64::from),
        DataType::FixedSizeBinary(length) => 2 * *length as u64,
        _ => 0,
    });
    longest.sum::<u64>().min(MAX_ROW as u64)
}

/// A row group as the decoder asks for it.
struct Chunks<'a> {
    metadata: &'a ParquetMetaData,
    group: &'a RowGroupMetaData,
    columns: BTreeMap<usize, Pages>,
    shared: Arc<Shared>,
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Decoded<Box<dyn PageIterator>> {
        let pages = self.columns.get(&leaf).ok_or_else(unexpected)?.clone();
        Ok(Box::new(Column(Some(Feed(pages, self.shared.clone())))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}

struct Column(Option<Feed>);

impl PageIterator for Column {}

impl Iterator for Column {
    type Item = Decoded<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

struct Feed(Pages, Arc<Shared>);

impl PageReader for Feed {
    fn get_next_page(&mut self) -> Decoded<Option<Page>> {
        let Self(pages, shared) = self;
        let refuse = |error| ParquetError::General(shared.refusal.get_or_init(|| error).to_string());
        pages.next(shared.batch_bytes).map_err(refuse)
    }

    fn peek_next_page(&mut self) -> Decoded<Option<PageMetadata>> {
        Err(unexpected())
    }

    fn skip_next_page(&mut self) -> Decoded<()> {
        Err(unexpected())
    }
}

impl Iterator for Feed {
    type Item = Decoded<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Every row is read, and only of columns that are not repeated, so the decoder never looks ahead or skips.
fn unexpected() -> ParquetError {
    ParquetError::General("a column is not a flat one".into())
}

#[cfg(test)]
mod tests {
    use arrow_array::{ArrayRef, BinaryViewArray, FixedSizeBinaryArray, Int32Array, StringViewArray};
    use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};

    use super::super::craft::*;
    use super::super::footer;
    use super::*;

    /// A group of nulls that take `width` bytes each.
    fn open(width: i64, rows: i64) -> Result<Group> {
        let column = [leaf(FIXED, true), int(2, width)].concat();
        first_group(&file(&column, rows, &[(rows, &nulls(rows), &[])]), rows)
    }

    fn first_group(bytes: &[u8], rows: i64) -> Result<Group> {
        let file = Arc::new(on_disk(bytes));
        let metadata = footer::read(&file).unwrap();
        let levels =
            parquet_to_arrow_field_levels(metadata.file_metadata().schema_descr(), ProjectionMask::all(), None);
        let leaves = (0..metadata.row_group(0).num_columns()).collect();
        let projection = Projection { file, levels: levels.unwrap(), metadata, leaves };
        Group::open(&projection, 0, 10..10 + rows as u64)
    }

    /// The memory that a batch is allowed, and the rows in each piece.
    fn cut(width: i64, rows: i64) -> (u64, Vec<usize>) {
        let mut group = open(width, rows).unwrap();
        let pieces = std::iter::from_fn(|| group.next().unwrap()).take(100).map(|piece| piece.num_rows()).collect();
        (group.shared.batch_bytes, pieces)
    }

    #[test]
    fn wide_rows_come_in_small_batches_and_smaller_pieces() {
        assert_eq!(cut(1, 5000), (2048 * 32, vec![2048, 2048, 904]));
        assert_eq!(cut(64 << 10, 260), (8 << 20, [vec![16; 16], vec![4]].concat()));
        assert_eq!(cut(8 << 20, 3), (16 << 20, vec![1, 1, 1]));
    }

    #[test]
    fn a_row_is_bounded_by_the_longest_text_of_each_column() {
        let bound = |width| {
            let columns: [ArrayRef; 4] = [
                Arc::new(StringViewArray::from(vec!["seven..", ""])),
                Arc::new(BinaryViewArray::from(vec![&b""[..], b"five."])),
                Arc::new(FixedSizeBinaryArray::new_null(width, 2)),
                Arc::new(Int32Array::from(vec![1, 2])),
            ];
            longest_row(&RecordBatch::try_from_iter(columns.map(|column| ("v", column))).unwrap())
        };
        assert_eq!([bound(3), bound(8 << 20)], [7 + 10 + 6, 16 << 20]);
    }

    #[test]
    fn there_must_be_room_for_a_batch_and_for_copies_of_its_longest_row() {
        let numbers: ArrayRef = Arc::new(Int32Array::from(vec![0; 100]));
        let table = RecordBatch::try_from_iter([("a", numbers.clone()), ("b", numbers)]).unwrap();
        let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), table.schema(), None).unwrap();
        writer.write(&table).unwrap();
        let bytes = writer.into_inner().unwrap();
        memory::tests::needs(2 * (100 * 32 + 1024), || first_group(&bytes, 100));
        memory::tests::needs(ROW_COPIES * (2 << 20), || open(1 << 20, 1)?.next());
    }
}
