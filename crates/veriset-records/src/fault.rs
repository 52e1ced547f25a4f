//! What can be wrong with an input.

use veriset_base::shown;

/// The cause of an [`Error`](crate::Error), for programs that act on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// Two separators would each make a regular table.
    #[error("the separator could be {} or {}", shown([.candidates[0]]), shown([.candidates[1]]))]
    AmbiguousSeparator {
        /// The two separators.
        candidates: [u8; 2],
    },
    /// The first line may be a title or the header.
    #[error("{} may be a title above the header, or a header with too few names", shown(.text))]
    PossibleTitle {
        /// Its text.
        text: String,
        /// The line of the header, if it is a title.
        header_line: u64,
    },
    /// The first line may be a row or the header.
    #[error("the first line looks like a row, not a header: {} is like the values below it", shown(.cell))]
    PossibleRow {
        /// A cell of it that looks like a value.
        cell: String,
    },
    /// No format was given, and reading the input as lines would lose what ties its values to their rows.
    #[error("no format was given, and {sign}")]
    PossibleTable {
        /// What shows that it may be a table.
        sign: &'static str,
    },
    /// The file is empty, which no table is.
    #[error("the file is empty, but {expected}")]
    Empty {
        /// What even a table without rows would have.
        expected: &'static str,
    },
    /// A row repeats the header, as where exports were joined.
    #[error("the header of line {header_line} is repeated{}", if *.reordered { ", with its columns in another order" } else { "" })]
    RepeatedHeader {
        /// The line of the first header.
        header_line: u64,
        /// Whether the columns are in another order.
        reordered: bool,
    },
    /// A row has too many or too few cells.
    #[error("the row has {cells} cell{}, but line {header_line} has {expected}", if *.cells == 1 { "" } else { "s" })]
    RaggedRow {
        /// How many it has.
        cells: usize,
        /// How many the header has.
        expected: usize,
        /// The line of the header, or of the first row where there is none.
        header_line: u64,
    },
    /// The bytes are not valid in the encoding that was given, or in UTF-8.
    #[error("the text is not {}{encoding}", if *.encoding == "UTF-8" { "" } else { "valid " })]
    InvalidText {
        /// The name of that encoding.
        encoding: &'static str,
    },
    /// The text holds a NUL.
    #[error("the file holds a NUL byte, so it is not plain text")]
    Nul,
    /// An option names a column that the input lacks.
    #[error("there is no column {}{}", shown(.name), if .columns.is_empty() { " in any row" } else { "" })]
    NoSuchColumn {
        /// The name.
        name: String,
        /// The columns of the header or schema, if there is one.
        columns: Vec<String>,
    },
    /// A table of several columns was to be read as entries, and no key was named.
    #[error("a table needs a key column")]
    NoKey {
        /// The columns of the header or schema, if there is one.
        columns: Vec<String>,
    },
    /// A row's key is empty.
    #[error("the key {} is empty, as in a row of units or totals", shown(.columns.join(", ")))]
    EmptyKey {
        /// The key's columns.
        columns: Vec<String>,
    },
    /// The last row's key is a word such as `Total`.
    #[error("the last row has the key {}, so it may be a row of totals", shown(.key))]
    TotalRow {
        /// The key.
        key: String,
    },
    /// A value is not of its column's declared type.
    #[error("{} in column {} is not a valid {declared}", shown(.text), shown(.column))]
    InvalidValue {
        /// The column.
        column: String,
        /// The start of the value.
        text: String,
        /// The type, as it is spelled in a declaration.
        declared: String,
    },
    /// A column of a schema has a type that cannot be read.
    #[error("column {} has the unsupported type {data_type}", shown(.column))]
    UnsupportedType {
        /// The column.
        column: String,
        /// Arrow's name for the type.
        data_type: String,
    },
    /// Something has more bytes than its limit allows.
    #[error("the {what} is longer than the limit of {}", size(*.limit))]
    TooLong {
        /// What it is, such as `row`.
        what: String,
        /// The limit in bytes.
        limit: usize,
    },
    /// Something was stored by a later release.
    #[error("{what} has format version {version}, which needs a newer Veriset")]
    NewerVersion {
        /// What it is.
        what: String,
        /// Its version.
        version: u8,
    },
    /// The machine is at fault, and not the input or the options.
    #[error("{0}")]
    Io(String),
    /// Any other fault of the input or the options. A later release may give one of these a variant.
    #[error("{0}")]
    Other(String),
}

fn size(bytes: usize) -> String {
    if bytes < 1 << 20 { format!("{} KiB", bytes >> 10) } else { format!("{} MiB", bytes >> 20) }
}
