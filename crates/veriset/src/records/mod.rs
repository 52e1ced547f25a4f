//! Reads the files that people have as records: lines, CSV, JSON, Parquet, checksum lists and more.
//!
//! [`Elements`] reads a file for a digest or an accumulator, and [`Entries`] reads it for a dictionary.
//! [`check_files`] and [`revocation`] ask a dictionary that was published from a checksum or revocation list.

#[cfg(feature = "dictionary")]
mod checksums;
#[cfg(feature = "crl")]
mod revocation;

#[cfg(feature = "dictionary")]
pub use checksums::{Checked, Verdict, check_files};
#[cfg(feature = "crl")]
pub use revocation::{Revocation, revocation};
#[cfg(feature = "crl")]
pub use veriset_records::Certificate;
pub use veriset_records::{
    Batch, Cell, ColumnType, Elements, Entries, Entry, Error as ReadError, Format, Input, Kind, MAX_COLUMNS, MAX_KEY,
    MAX_NESTING, MAX_ROW, Metadata, Normalization, Options, Progress, Recipe, Row, Summary, loose_key, normalize_key,
};

use crate::Error;

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        let converted = if error.is_io() { Self::unavailable(&error) } else { Self::input(&error) };
        match error.hint() {
            Some(hint) => converted.with_hint(hint),
            None => converted,
        }
    }
}
