//! Tables of Arrow record batches, typed from their schema.

mod cells;
#[cfg(feature = "parquet")]
mod parquet;

use std::collections::BTreeMap;
use std::sync::Mutex;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::Schema;

use crate::batch::Sink;
use crate::chunks::Chunk;
use crate::error::shown;
use crate::input::Origin;
use crate::plan::{Column, Plan};
use crate::row::{push_framed, push_value};
use crate::source::{Opened, Source};
use crate::{ColumnType, Error, Kind, MAX_ROW, Progress, Result};
use cells::Fixed;

pub(crate) type Batches = Box<dyn RecordBatchReader + Send>;

/// A large batch is shared among threads in slices of this many rows.
const PIECE: usize = 2048;

struct Table {
    cursor: Mutex<Cursor>,
    columns: Vec<Column>,
    /// For each of `columns`, how its values are read.
    types: Vec<(Kind, Fixed)>,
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
struct Selection {
    header: Vec<String>,
    columns: Vec<Column>,
    types: Vec<(Kind, Fixed)>,
}

pub(crate) fn open(origin: Origin, plan: &Plan, progress: &mut Progress) -> Result<Opened> {
    match origin {
        Origin::Arrow(batches) => {
            let selection = Selection::new(&batches.schema(), plan, |_| Fixed::Bytes)?;
            Ok(selection.open(batches.map(|batch| batch.map_err(Error::new)), plan, progress))
        }
        #[cfg(feature = "parquet")]
        _ => parquet::open(origin, plan, progress),
        #[cfg(not(feature = "parquet"))]
        _ => Err(Error::left_out("parquet")),
    }
}

impl Selection {
    fn new(schema: &Schema, plan: &Plan, stored_as: impl Fn(usize) -> Fixed) -> Result<Self> {
        let header: Vec<_> = schema.fields().iter().map(|field| field.name().trim().to_owned()).collect();
        let columns = plan.select(&header)?;
        if columns.get(1).is_some_and(|second| second.name.is_empty()) {
            return Err(Error::new("several columns have no name"));
        }
        let typed = |column: &Column| {
            let field = schema.field(column.index);
            let is_uuid = field.extension_type_name() == Some("arrow.uuid");
            let fixed = if is_uuid { Fixed::Uuid } else { stored_as(column.index) };
            let kind = cells::kind_of(field.data_type(), fixed).ok_or_else(|| {
                Error::new(format_args!(
                    "column {} has the unsupported type {}",
                    shown(field.name()),
                    field.data_type()
                ))
                .with_hint("leave it out with --columns, or convert it to text")
            })?;
            Ok((kind, fixed))
        };
        Ok(Self { types: columns.iter().map(typed).collect::<Result<_>>()?, header, columns })
    }

    fn open(
        self,
        batches: impl Iterator<Item = Result<RecordBatch>> + Send + 'static,
        plan: &Plan,
        progress: &Progress,
    ) -> Opened {
        let Self { header, columns, types } = self;
        let implied: BTreeMap<_, _> = columns
            .iter()
            .zip(&types)
            .filter(|(_, (kind, _))| *kind != Kind::Null)
            .map(|(column, (kind, _))| (plan.fold(&column.name), ColumnType::plain(*kind)))
            .collect();
        let cursor = Mutex::new(Cursor { batches: Some(Box::new(batches)), rest: None, rows: 0, pieces: 0 });
        let table = Table { cursor, columns, types, nfc: plan.nfc, progress: progress.clone() };
        Opened { header, types: implied, ..Opened::new(table) }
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

        let mut writers = Vec::with_capacity(self.columns.len());
        for (column, &(kind, fixed)) in self.columns.iter().zip(&self.types) {
            let array = batch
                .columns()
                .get(column.index)
                .filter(|array| cells::kind_of(array.data_type(), fixed) == Some(kind));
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
}
