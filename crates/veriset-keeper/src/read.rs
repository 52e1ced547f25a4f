//! Reads the binary files. One of another kind is refused by its first bytes, whatever its size.

use std::path::Path;

use veriset_accumulator::{Changes, Error as AccumulatorError, Public};
use veriset_base::{Error, ErrorKind, Result, files};

/// The largest filter, and room for the names of a row's columns.
const MAX_PUBLIC: u64 = (512 + 32) << 20;
/// The largest file of changes or of witnesses.
pub(crate) const MAX_FILE: u64 = 2 << 30;

/// Reads a public file.
pub fn read_public(path: impl AsRef<Path>) -> Result<Public> {
    let path = path.as_ref();
    read(path, MAX_PUBLIC, |bytes| Ok(Public::from_bytes(bytes)?))
        .map_err(|error| if path.is_dir() { error.with_hint("give the file `public` in that folder") } else { error })
}

/// Reads a file of changes, as [`decode_changes`] does.
pub fn read_changes(path: impl AsRef<Path>) -> Result<Changes> {
    read(path.as_ref(), MAX_FILE, decode_changes)
}

/// Decodes changes for a holder, to whom damaged ones are a failure of verification.
pub fn decode_changes(bytes: &[u8]) -> Result<Changes> {
    Changes::from_bytes(bytes).map_err(|error| match error {
        AccumulatorError::Damaged(_) => Error::caused(ErrorKind::Verification, error),
        _ => error.into(),
    })
}

pub(crate) fn read<T>(path: &Path, limit: u64, decode: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = files::read_checked(path, limit, |start| check_start(start, &decode))?;
    decode(&bytes).map_err(|error| error.about(path.display()))
}

/// The first six bytes name the format, its version and the scheme. A good file that is cut there is only damaged.
pub(crate) fn check_start<T>(start: &[u8], decode: impl Fn(&[u8]) -> Result<T>) -> Result<()> {
    match decode(&start[..start.len().min(6)]) {
        Err(error) if !matches!(error.cause(), Some(AccumulatorError::Damaged(_))) => Err(error),
        _ => Ok(()),
    }
}
