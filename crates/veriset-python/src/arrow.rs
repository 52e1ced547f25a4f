//! Tables, through the Arrow C stream interface or as rows of text.

use std::fs::File;
use std::io::{Seek, Write};
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{ArrayReader, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use veriset::Error;
use veriset::records::{ColumnType, Input};

use crate::failure::exception;
use crate::job::{self, Control, lock};

/// A stream that has been taken from its capsule, and can be read once.
#[pyclass(frozen, module = "veriset._native")]
pub struct Table(Mutex<Option<Stream>>);

/// A temporary file of rows in the format of [`Input::rows`], while it is being written.
#[pyclass(module = "veriset._native")]
pub struct Rows(File);

pub enum Stream {
    Arrow(Batches),
    Rows(Input),
}

pub struct Batches {
    name: String,
    schema: SchemaRef,
    batches: Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>,
}

#[pymethods]
impl Table {
    /// With `buffered`, all the batches are fetched now.
    #[new]
    fn new(py: Python<'_>, name: String, capsule: &Bound<'_, PyCapsule>, buffered: bool) -> PyResult<Self> {
        let stream = take_stream(capsule)?;
        let stream = job::run(py, move |control| {
            let reader = ArrayStreamReader::try_new(stream).map_err(|error| Error::input(error).about(&name))?;
            let DataType::Struct(fields) = reader.field().data_type() else {
                let hint = "make a table of a single column, or give that column's values as a list";
                return Err(Error::input("this is a column, not a table").about(&name).with_hint(hint));
            };
            let schema = Arc::new(Schema::new(fields.clone()).with_metadata(reader.field().metadata().clone()));
            let of = schema.clone();
            let mut stream = Batches { name, schema, batches: Box::new(reader.map(move |rows| as_batch(&rows?, &of))) };
            if buffered {
                let fetch = |batch: Result<_, ArrowError>| {
                    control.check().and(batch.map_err(|error| Error::input(error).about(&stream.name)))
                };
                let batches = stream.batches.by_ref().map(fetch).collect::<veriset::Result<Vec<_>>>()?;
                stream.batches = Box::new(batches.into_iter().map(Ok));
            }
            Ok(stream)
        })?;
        Ok(Self(Mutex::new(Some(Stream::Arrow(stream)))))
    }
}

#[pymethods]
impl Rows {
    #[new]
    fn new() -> PyResult<Self> {
        tempfile::tempfile().map(Self).map_err(no_room)
    }

    fn write(&mut self, lines: &str) -> PyResult<()> {
        self.0.write_all(lines.as_bytes()).map_err(no_room)
    }

    fn finish(&mut self, name: String, columns: Vec<(String, Option<String>)>) -> PyResult<Table> {
        let typed = |(column, of): (String, Option<String>)| {
            Ok((column, of.map(|of| of.parse::<ColumnType>()).transpose().map_err(exception)?))
        };
        let columns = columns.into_iter().map(typed).collect::<PyResult<_>>()?;
        let file = self.0.rewind().and_then(|()| self.0.try_clone()).map_err(no_room)?;
        Ok(Table(Mutex::new(Some(Stream::Rows(Input::rows(name, columns, file))))))
    }
}

/// The canonical text of a value of the type `of`, if `text` spells one.
#[pyfunction]
pub fn canonical(of: &str, text: &str) -> Option<String> {
    of.parse::<ColumnType>().ok()?.canonical(text)
}

fn no_room(error: std::io::Error) -> PyErr {
    exception(Error::unavailable(error).about("a temporary file"))
}

impl Table {
    pub fn take(&self) -> PyResult<Stream> {
        let stream = lock(&self.0).take();
        stream.ok_or_else(|| exception(Error::input("the table has been read already")))
    }
}

impl Stream {
    /// An input that fails once the call is interrupted.
    pub fn into_input(self, control: &Control) -> Input {
        let (Batches { name, schema, batches }, control) = match self {
            Self::Arrow(batches) => (batches, control.clone()),
            Self::Rows(input) => return input,
        };
        let batches = batches.map(move |batch| match control.check() {
            Ok(()) => batch,
            Err(error) => Err(ArrowError::ExternalError(error.into())),
        });
        Input::arrow(name, RecordBatchIterator::new(batches, schema))
    }
}

/// A stream of structs may mark a whole row as null, and its cells then hold any leftover values.
fn as_batch(rows: &ArrayRef, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    if rows.null_count() > 0 {
        let cause = "a whole row is null, which no table's row can be; drop it, or make each of its cells null";
        return Err(ArrowError::InvalidArgumentError(cause.into()));
    }
    let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
    RecordBatch::try_new_with_options(schema.clone(), rows.as_struct().columns().to_vec(), &options)
}

#[allow(unsafe_code)]
fn take_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<FFI_ArrowArrayStream> {
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by the Arrow PyCapsule interface, a capsule of this name points to an initialized, aligned
    // `ArrowArrayStream` that its consumer may move. The capsule is alive and the GIL is held, and `from_raw` leaves
    // a released stream behind, so the capsule's destructor does not release it again.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) })
}
