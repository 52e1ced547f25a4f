//! The read options that every command shares.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use veriset::records::{ColumnType, Format, Normalization, Options};
use veriset::{Result, files};

/// The largest file that `--issuer` may name.
const MAX_ISSUER: u64 = 4 << 20;
const STRAY_ROWS: [&str; 3] = ["error", "skip", "keep"];

// Not a doc comment, which clap would show as the summary of each command that flattens this.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Read options")]
pub(crate) struct ReadOptions {
    /// The files' format [default: from the extension, else lines]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_parser())]
    format: Option<Format>,
    /// The separator of cells: one character, or `tab` [default: a comma, semicolon, tab or bar is recognized]
    #[arg(long, value_name = "C", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark, such as windows-1252
    #[arg(long, value_name = "E")]
    encoding: Option<String>,
    /// Skip this many lines at the top, such as a title
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// The table has no header; its columns are named 1, 2 and so on
    #[arg(long)]
    no_header: bool,
    /// The first line is the header, even if it looks like a row of values
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// Quotation marks in the table are ordinary characters
    #[arg(long)]
    no_quotes: bool,
    /// An unquoted cell with this text is null; may be repeated
    #[arg(long = "null", value_name = "TEXT", allow_negative_numbers = true)]
    nulls: Vec<String>,
    /// A column's type: text, integer, decimal, float, boolean, date or timestamp; may be repeated
    ///
    /// Values of a declared type are equal however they are spelled. A precision or a spelling follows a colon:
    /// decimal:2 (places), float:6 (digits), float:single, timestamp:3 (digits of a second), decimal:comma, date:dmy,
    /// date:mdy, timestamp:unix, timestamp:unix-ms.
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = declaration)]
    types: Vec<(String, ColumnType)>,
    /// Read only these columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// Put text in a Unicode normalization form: nfc
    #[arg(long, value_name = "FORM")]
    normalize: Option<Normalization>,
    /// Keep every byte of a line, and a table's NULs, empty rows, empty keys and the case of its names
    #[arg(long)]
    exact: bool,
    /// The folder of the whole table: the name=value folders between it and a file are columns
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Skip rows of only empty cells, even where they would be data
    #[arg(long)]
    skip_empty_rows: bool,
    /// What to do with a row that repeats the header, as in joined exports [default: error]
    #[arg(long, value_name = "POLICY", value_parser = STRAY_ROWS)]
    repeated_headers: Option<String>,
    /// What `publish` does with a row whose key is empty, such as one of units [default: error]
    #[arg(long, value_name = "POLICY", value_parser = STRAY_ROWS)]
    empty_keys: Option<String>,
    /// What `publish` does with a last row whose key is Total [default: error]
    #[arg(long, value_name = "POLICY", value_parser = STRAY_ROWS)]
    total_row: Option<String>,
    /// The certificate of the authority that signed a revocation list
    #[arg(long, value_name = "CERT")]
    issuer: Option<PathBuf>,
}

impl ReadOptions {
    pub(crate) fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.format = self.format;
        options.delimiter = self.delimiter;
        options.encoding = self.encoding.clone();
        options.skip_rows = self.skip_rows.unwrap_or(0);
        options.no_header = self.no_header;
        options.header = self.header;
        options.no_quotes = self.no_quotes;
        options.nulls = self.nulls.clone();
        options.types = self.types.clone();
        options.columns = self.columns.clone();
        options.root = self.root.clone();
        options.normalize = self.normalize;
        options.exact = self.exact;
        options.skip_empty_rows = self.skip_empty_rows;
        options.repeated_headers = self.repeated_headers.as_deref().unwrap_or("error").parse()?;
        options.empty_keys = self.empty_keys.as_deref().unwrap_or("error").parse()?;
        options.total_row = self.total_row.as_deref().unwrap_or("error").parse()?;
        options.issuer = self.issuer.as_deref().map(|path| files::read(path, MAX_ISSUER)).transpose()?;
        Ok(options)
    }
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|format| format.name())).try_map(|name| name.parse::<Format>())
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, or `tab`"),
    }
}

fn declaration(text: &str) -> Result<(String, ColumnType), String> {
    let (column, declared) = text.rsplit_once('=').ok_or("give a column and its type, as in price=decimal")?;
    Ok((column.to_owned(), declared.parse::<ColumnType>().map_err(|error| error.to_string())?))
}
