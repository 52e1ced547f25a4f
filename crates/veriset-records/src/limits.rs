//! The limits on input.

/// The most bytes in a dictionary's key.
pub const MAX_KEY: usize = 4 << 10;
/// The most bytes in a line, a row or a dictionary's value.
pub const MAX_ROW: usize = 16 << 20;
/// The most columns in a row.
pub const MAX_COLUMNS: usize = 65_536;
/// The deepest nesting of JSON, the row itself being the first level, and of a Parquet schema.
pub const MAX_NESTING: usize = 128;
