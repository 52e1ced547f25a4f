//! Tables, through the Arrow C stream interface.

use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{ArrayReader, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchOptions};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use veriset::Error;
use veriset::records::Input;

use crate::failure::exception;
use crate::job::{self, Control, lock};

/// A stream that has been taken from its capsule, and can be read once.
#[pyclass(frozen, module = "veriset._native")]
pub struct Table(Mutex<Option<Stream>>);

pub struct Stream {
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
            let mut stream = Stream { name, schema, batches: Box::new(reader.map(move |rows| as_batch(&rows?, &of))) };
            if buffered {
                let fetch = |batch: Result<_, ArrowError>| {
                    control.check().and(batch.map_err(|error| Error::input(error).about(&stream.name)))
                };
                let batches = stream.batches.by_ref().map(fetch).collect::<veriset::Result<Vec<_>>>()?;
                stream.batches = Box::new(batches.into_iter().map(Ok));
            }
            Ok(stream)
        })?;
        Ok(Self(Mutex::new(Some(stream))))
    }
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
        let control = control.clone();
        let batches = self.batches.map(move |batch| match control.check() {
            Ok(()) => batch,
            Err(error) => Err(ArrowError::ExternalError(error.into())),
        });
        Input::arrow(self.name, RecordBatchIterator::new(batches, self.schema))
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
