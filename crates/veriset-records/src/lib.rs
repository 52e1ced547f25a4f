//! Reads the files that people have as records.
//!
//! A file's dress (its compression, encoding, line endings, separator, quoting and column order) never changes what
//! is read, and its data always does. Where a file is ambiguous, the [`Error`] names the line, the cause and the
//! option that settles it. An [`Input`] and [`Options`] say what to read and how. [`Elements`] gives each line or row
//! as the canonical bytes that Veriset hashes, and [`Row`] takes those apart again.
//!
//! ```
//! use veriset_records::{Elements, Error, Input, Options};
//!
//! fn rows(name: &str, text: &'static str) -> Result<Vec<Vec<u8>>, Error> {
//!     let mut rows = Vec::new();
//!     Elements::open(Input::stream(name, text.as_bytes()), &Options::default())?.for_each(|batch| {
//!         rows.extend(batch.iter().map(<[u8]>::to_vec));
//!         Ok::<_, Error>(())
//!     })?;
//!     Ok(rows)
//! }
//!
//! assert_eq!(rows("a.csv", "Port;Name\r\n22;\"ssh\"\r\n")?, rows("b.jsonl", r#"{"name": "ssh", "port": "22"}"#)?);
//! # Ok::<_, Error>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(feature = "arrow")]
mod arrow;
mod batch;
mod checksums;
mod chunks;
#[cfg(feature = "crl")]
mod crl;
mod csv;
mod deb822;
mod elements;
mod entries;
mod error;
mod fields;
mod input;
mod json;
mod lines;
mod metadata;
mod options;
mod plan;
mod recipe;
mod row;
mod scan;
mod source;
mod types;

pub use batch::Batch;
#[cfg(feature = "crl")]
pub use crl::Certificate;
pub use elements::{Elements, Summary};
pub use error::Error;
pub use input::Input;
pub use options::{Format, Normalization, Options};
pub use row::{Cell, Kind, Row};
pub use types::ColumnType;

#[cfg(feature = "arrow")]
pub use arrow_array;
#[cfg(feature = "crl")]
pub use crl::{Coverage, Period, Uncovered};
pub use {
    checksums::listed_name,
    entries::{Entries, Entry},
    error::shell_word,
    input::Progress,
    metadata::{Metadata, loose_key, normalize_key},
    recipe::Recipe,
};

/// The most bytes in a dictionary's key.
pub const MAX_KEY: usize = 4 << 10;
/// The most bytes in a line, a row or a dictionary's value.
pub const MAX_ROW: usize = 16 << 20;
/// The most columns in a row.
pub const MAX_COLUMNS: usize = 65_536;
/// The deepest nesting of JSON, the row itself being the first level.
pub const MAX_NESTING: usize = 128;

type Result<T, E = Error> = std::result::Result<T, E>;
