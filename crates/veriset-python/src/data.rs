//! What Python gives to be read: a path, a table, or an iterator of `str` and `bytes`.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyIterator, PyString};
use veriset::records::{self, Input};
use veriset::{Error, Result};

use crate::arrow::{Stream, Table};
use crate::failure::exception;
use crate::job::{self, Control};

/// A chunk ends at this many items or bytes. It always has an even number of items, so that no pair is split.
const CHUNK_ITEMS: usize = 1 << 16;
const CHUNK_BYTES: usize = 4 << 20;

/// `bytes`, a `bytearray`, or a `str` as UTF-8.
pub struct Bytes(pub Vec<u8>);

/// The read options.
#[pyclass(frozen, module = "veriset._native")]
pub struct Options(pub records::Options);

pub enum Data {
    File(PathBuf),
    Table(Stream),
    Items(Feed),
}

/// The calling thread's end of an iterator. It packs one chunk while the work reads another, and never gives a Python
/// object to another thread.
pub type Pump<'py> = Box<dyn FnOnce() -> PyResult<()> + 'py>;

/// The working thread's end of an iterator.
pub struct Feed {
    full: Receiver<Chunk>,
    empty: Sender<Chunk>,
}

#[derive(Default)]
struct Chunk {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    is_last: bool,
}

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let mut bytes = Vec::new();
        append(&object, &mut bytes).map(|()| Self(bytes))
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[pymethods]
impl Options {
    #[new]
    #[pyo3(signature = (
        *, format=None, delimiter=None, encoding=None, skip_rows=0, header=None, quotes=true, nulls=None, types=None,
        columns=None, normalize=None, exact=false, skip_empty_rows=false, repeated_headers="error",
        empty_keys="error", total_row="error", issuer=None, root=None, continues=false,
        escape=None, exclude=None, rename=None, sheet=None, table=None, query=None,
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        format: Option<&str>,
        delimiter: Option<&str>,
        encoding: Option<String>,
        skip_rows: u64,
        header: Option<bool>,
        quotes: bool,
        nulls: Option<Vec<String>>,
        types: Option<Vec<(String, String)>>,
        columns: Option<Vec<String>>,
        normalize: Option<&str>,
        exact: bool,
        skip_empty_rows: bool,
        repeated_headers: &str,
        empty_keys: &str,
        total_row: &str,
        issuer: Option<Bytes>,
        root: Option<PathBuf>,
        continues: bool,
        escape: Option<&str>,
        exclude: Option<Vec<String>>,
        rename: Option<Vec<(String, String)>>,
        sheet: Option<String>,
        table: Option<String>,
        query: Option<String>,
    ) -> PyResult<Self> {
        let mut options = records::Options::default();
        options.format = format.map(str::parse::<records::Format>).transpose().map_err(exception)?;
        options.delimiter = match delimiter.map(str::as_bytes) {
            None => None,
            Some(&[byte]) => Some(byte),
            Some(_) => return Err(exception(Error::input("the delimiter must be one ASCII character"))),
        };
        for (column, declared) in types.unwrap_or_default() {
            options.types.push((column, declared.parse::<records::ColumnType>().map_err(exception)?));
        }
        options.normalize = normalize.map(str::parse::<records::Normalization>).transpose().map_err(exception)?;
        (options.encoding, options.skip_rows, options.exact) = (encoding, skip_rows, exact);
        (options.header, options.no_header, options.no_quotes) = (header == Some(true), header == Some(false), !quotes);
        options.skip_empty_rows = skip_empty_rows;
        options.repeated_headers = repeated_headers.parse().map_err(exception)?;
        options.empty_keys = empty_keys.parse().map_err(exception)?;
        options.total_row = total_row.parse().map_err(exception)?;
        (options.nulls, options.columns) = (nulls.unwrap_or_default(), columns.unwrap_or_default());
        options.issuer = issuer.map(|issuer| issuer.0);
        (options.root, options.continues) = (root, continues);
        options.escape = escape.map(str::parse::<records::Escape>).transpose().map_err(exception)?;
        (options.exclude, options.rename) = (exclude.unwrap_or_default(), rename.unwrap_or_default());
        (options.sheet, options.table, options.query) = (sheet, table, query);
        Ok(Self(options))
    }
}

impl Data {
    /// An iterator adds its pump to `pumps`.
    pub fn take<'py>(object: &Bound<'py, PyAny>, pumps: &mut Vec<Pump<'py>>) -> PyResult<Self> {
        if let Ok(table) = object.cast::<Table>() {
            return table.get().take().map(Self::Table);
        }
        if object.is_instance_of::<PyString>() {
            return object.extract::<PathBuf>().map(Self::File);
        }
        Feed::of(object, pumps).map(Self::Items)
    }

    /// A file or a table as an input, or else the items.
    pub fn into_input(self, control: &Control) -> Result<Input, Feed> {
        match self {
            Self::File(path) => Ok(Input::from(&path)),
            Self::Table(stream) => Ok(stream.into_input(control)),
            Self::Items(feed) => Err(feed),
        }
    }
}

/// Returns at the end of the items, or when the work has stopped reading them.
fn pump(mut items: Bound<'_, PyIterator>, full: &Sender<Chunk>, mut empty: Receiver<Chunk>) -> PyResult<()> {
    while let Some(mut chunk) = job::receive(items.py(), &mut empty)? {
        chunk.bytes.clear();
        chunk.ends.clear();
        while chunk.ends.len() % 2 == 1 || (chunk.ends.len() < CHUNK_ITEMS && chunk.bytes.len() < CHUNK_BYTES) {
            let Some(item) = items.next() else {
                // Work that has failed reports that it
                let _ = full.send(Chunk { is_last: true, ..chunk });
                return Ok(());
            };
            append(&item?, &mut chunk.bytes)?;
            chunk.ends.push(chunk.bytes.len());
        }
        let _ = full.send(chunk);
    }
    Ok(())
}

impl Feed {
    pub fn of<'py>(iterable: &Bound<'py, PyAny>, pumps: &mut Vec<Pump<'py>>) -> PyResult<Self> {
        let ((send_full, full), (empty, receive_empty)) = (mpsc::channel(), mpsc::channel());
        for _ in 0..2 {
            empty.send(Chunk::default()).expect("the receiver is at hand");
        }
        let items = iterable.try_iter()?;
        pumps.push(Box::new(move || pump(items, &send_full, receive_empty)));
        Ok(Self { full, empty })
    }

    /// Visits at least one chunk. Fails if the iterator raises, so that a part is never taken for the whole.
    pub fn for_each(self, mut visit: impl FnMut(&[&[u8]]) -> Result<()>) -> Result<()> {
        loop {
            let chunk = self.full.recv().map_err(|_| job::cancelled())?;
            let mut start = 0;
            let item = |&end: &usize| &chunk.bytes[std::mem::replace(&mut start, end)..end];
            visit(&chunk.ends.iter().map(item).collect::<Vec<_>>())?;
            if chunk.is_last {
                return Ok(());
            }
            // The pump is gone once it has sent the last chunk.
            let _ = self.empty.send(chunk);
        }
    }

    pub fn collect(self) -> Result<Vec<Vec<u8>>> {
        let mut all = Vec::new();
        self.for_each(|items| {
            all.extend(items.iter().map(|item| item.to_vec()));
            Ok(())
        })?;
        Ok(all)
    }
}

#[inline]
fn append(item: &Bound<'_, PyAny>, out: &mut Vec<u8>) -> PyResult<()> {
    // The exact test is a comparison, where the other is a call into the interpreter.
    if let Ok(bytes) = item.cast_exact::<PyBytes>() {
        out.extend_from_slice(bytes.as_bytes());
    } else if let Ok(text) = item.cast::<PyString>() {
        out.extend_from_slice(text.to_str()?.as_bytes());
    } else if let Ok(bytes) = item.cast::<PyBytes>() {
        out.extend_from_slice(bytes.as_bytes());
    } else if let Ok(array) = item.cast::<PyByteArray>() {
        out.append(&mut array.to_vec());
    } else {
        return Err(PyTypeError::new_err(format!("expected str or bytes, not {}", item.get_type().name()?)));
    }
    Ok(())
}
