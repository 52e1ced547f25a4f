//! Tables, through the Arrow C stream interface.

use std::sync::Mutex;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use veriset::Error;
use veriset::records::Input;

use crate::exception;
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
            let reader = RecordBatchStreamReader::try_new(stream).map_err(|error| {
                let hint = "a table is needed; make one of a single column, or give that column's values as a list";
                Error::input(error).about(&name).with_hint(hint)
            })?;
            let mut stream = Stream { name, schema: reader.schema(), batches: Box::new(reader) };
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

#[allow(unsafe_code)]
fn take_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<FFI_ArrowArrayStream> {
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by the Arrow PyCapsule interface, a capsule of this name points to an initialized, aligned
    // `ArrowArrayStream` that its consumer may move. The capsule is alive and the GIL is held, and `from_raw` leaves
    // a released stream behind, so the capsule's destructor does not release it again.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) })
}
