//! Turns record batches into rows.

use std::collections::BTreeMap;
use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use veriset_base::{Setting, advice};

use super::cells::{self, Fixed};
use super::pandas::RangeIndex;
use crate::batch::Sink;
use crate::chunks::Chunk;
use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::input::Progress;
use crate::limits::MAX_ROW;
use crate::plan::{Column, Plan};
use crate::recipe::PANDAS_INDEX;
use crate::row::{Kind, push_framed, push_value};
use crate::source::{Opened, Source};
use crate::types::ColumnType;

/// A large batch is shared among threads in slices of this many rows.
pub(super) const PIECE: usize = 2048;

struct Table {
    cursor: Mutex<Cursor>,
    columns: Vec<Column>,
    /// For each of `columns`, how its values are read.
    types: Vec<(Kind, Fixed)>,
    /// A column that follows those of each batch.
    index: Option<RangeIndex>,
    nfc: bool,
    progress: Progress,
}

struct Cursor {
    /// `None` after the end or a failure.
    batches: Option<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>>,
    rest: Option<RecordBatch>,
    rows: u64,
    pieces: u64,
}

/// The columns to read of a schema.
pub(super) struct Selection {
    header: Vec<String>,
    columns: Vec<Column>,
    types: Vec<(Kind, Fixed)>,
    index: Option<RangeIndex>,
    notes: Vec<String>,
}

impl Selection {
    /// `rows` is the table's length, where it is known.
    pub(super) fn new(
        schema: &Schema,
        rows: Option<u64>,
        plan: &Plan,
        stored_as: impl Fn(usize) -> Fixed,
    ) -> Result<Self> {
        let mut header: Vec<_> = schema.fields().iter().map(|field| field.name().trim().to_owned()).collect();
        let mut index = RangeIndex::of(schema).filter(|index| !header.contains(&index.name));
        let mut notes = Vec::new();
        // pandas gives each part of a partitioned table the index of the whole, and ignores it when it reads them.
        if let Some(lost) = index.take_if(|index| rows.is_some_and(|rows| rows != index.length)) {
            notes.push(format!("pandas' index {} was recorded for other rows, so it is lost", shown(lost.name)));
        }
        header.extend(index.iter().map(|index| index.name.clone()));
        let columns = plan.select(&header)?;
        if columns.get(1).is_some_and(|second| second.name.is_empty()) {
            return Err(Error::new("several columns have no name"));
        }
        for column in columns.iter().filter(|column| column.name.starts_with(PANDAS_INDEX)) {
            let name = shown(&column.name);
            notes.push(format!("column {name} is pandas' unnamed index, and counts unless it is left out"));
        }
        let typed = |column: &Column| {
            let Some(field) = schema.fields().get(column.index) else { return Ok((Kind::Integer, Fixed::Bytes)) };
            let is_uuid = field.extension_type_name() == Some("arrow.uuid");
            let fixed = if is_uuid { Fixed::Uuid } else { stored_as(column.index) };
            let kind = cells::kind_of(field.data_type(), fixed).ok_or_else(|| {
                let (column, data_type) = (field.name().clone(), field.data_type().to_string());
                Error::from(Fault::UnsupportedType { column, data_type }).with_advice(advice![
                    "leave it out with ",
                    Setting::any("columns"),
                    ", or convert it to text"
                ])
            })?;
            Ok((kind, fixed))
        };
        let index = index.filter(|_| columns.iter().any(|column| column.index == schema.fields().len()));
        Ok(Self { types: columns.iter().map(typed).collect::<Result<_>>()?, header, columns, index, notes })
    }

    /// Renumbers the columns for batches that hold only them, and returns their places among the schema's `fields`.
    #[cfg(feature = "parquet")]
    pub(super) fn project(&mut self, fields: usize) -> Vec<usize> {
        let mut kept: Vec<_> = self.columns.iter().map(|column| column.index).filter(|&index| index < fields).collect();
        kept.sort_unstable();
        for column in &mut self.columns {
            column.index = kept.partition_point(|&index| index < column.index);
        }
        kept
    }

    pub(super) fn open(
        self,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
        plan: &Plan,
        progress: &Progress,
    ) -> Opened {
        let Self { header, columns, types, index, notes } = self;
        let implied: BTreeMap<_, _> = columns
            .iter()
            .zip(&types)
            .filter(|(_, (kind, _))| *kind != Kind::Null)
            .map(|(column, (kind, _))| (plan.fold(&column.name), ColumnType::plain(*kind)))
            .collect();
        let cursor = Mutex::new(Cursor { batches: Some(Box::new(batches)), rest: None, rows: 0, pieces: 0 });
        let table = Table { cursor, columns, types, index, nfc: plan.nfc, progress: progress.clone() };
        Opened { header, types: implied, notes, ..Opened::new(table) }
    }
}

impl Cursor {
    fn next(&mut self, chunk: &mut Chunk) -> Result<Option<RecordBatch>> {
        let batch = match self.rest.take() {
            Some(rest) => rest,
            None => {
                let Some(mut batches) = self.batches.take() else { return Ok(None) };
                let Some(batch) = batches.next().transpose()? else { return Ok(None) };
                self.batches = Some(batches);
                batch
            }
        };
        let rows = batch.num_rows().min(PIECE);
        self.rest = (rows < batch.num_rows()).then(|| batch.slice(rows, batch.num_rows() - rows));
        (chunk.line, chunk.index) = (self.rows + 1, self.pieces);
        (self.rows, self.pieces) = (self.rows + rows as u64, self.pieces + 1);
        Ok(Some(batch.slice(0, rows)))
    }
}

impl Source for Table {
    fn step(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<bool> {
        // A poisoned lock means that another thread's panic is on its way to the caller.
        let Ok(mut cursor) = self.cursor.lock() else { return Ok(false) };
        let Some(batch) = cursor.next(chunk)? else { return Ok(false) };
        drop(cursor);

        let mut arrays = batch.columns().to_vec();
        if let Some(index) = &self.index {
            arrays.push(index.values(chunk.line - 1, batch.num_rows())?);
        }
        let mut writers = Vec::with_capacity(self.columns.len());
        for (column, &(kind, fixed)) in self.columns.iter().zip(&self.types) {
            let array = arrays.get(column.index).filter(|array| cells::kind_of(array.data_type(), fixed) == Some(kind));
            let writer = array.and_then(|array| cells::writer(array, self.nfc, fixed)).ok_or_else(|| {
                Error::new(format_args!("column {} is not of the type that the schema gives", shown(&column.name)))
            })?;
            writers.push((column, writer, column.declared.filter(|&declared| declared != ColumnType::plain(kind))));
        }

        let scratch = &mut chunk.bytes;
        for row in 0..batch.num_rows() {
            sink.push(chunk.line + row as u64, |out| {
                let mut values = 0;
                for (column, writer, declared) in &writers {
                    let cell = |out: &mut Vec<u8>| writer(row, out).map_err(|fault| fault.error(&column.name));
                    push_framed(out, column.name.as_bytes());
                    push_value(out, |out| {
                        let start = out.len();
                        let kind = match declared {
                            None => cell(out)?,
                            Some(declared) => {
                                scratch.clear();
                                match cell(scratch)? {
                                    Kind::Null => Kind::Null,
                                    _ => declared.write(out, scratch, false, &column.name)?,
                                }
                            }
                        };
                        values += out.len() - start;
                        Ok::<_, Error>(kind)
                    })?;
                    if values > MAX_ROW {
                        return Err(Error::too_long("row"));
                    }
                }
                Ok(())
            })?;
        }
        self.progress.advance(batch.num_rows());
        Ok(true)
    }

    fn finish(&self, count: u64, _: &mut Vec<String>) -> Result<()> {
        self.index.as_ref().filter(|index| index.length != count).map_or(Ok(()), |index| Err(index.misfit()))
    }
}
