//! How to read a file.

use std::fmt::{self, Display};
use std::path::Path;
use std::str::FromStr;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::error::shown;
use crate::{ColumnType, Error, Input, Result};

/// How to read a file. The default suits a clean file whose name tells its format.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The format. By default it comes from the input's name, or else is [`Format::Lines`].
    pub format: Option<Format>,
    /// The separator of a table's cells. By default a comma, semicolon, tab or bar is recognized.
    pub delimiter: Option<u8>,
    /// The label of the text's encoding, such as `windows-1252`. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// How many lines to skip at the top of a table or a list of lines.
    pub skip_rows: u64,
    /// The table has no header, and its columns are named `1`, `2` and so on.
    pub no_header: bool,
    /// Quotation marks in a table are ordinary characters.
    pub no_quotes: bool,
    /// The spellings of null. They match unquoted cells only.
    pub nulls: Vec<String>,
    /// The declared types, by column name.
    pub types: Vec<(String, ColumnType)>,
    /// The columns to read, or all if empty.
    pub columns: Vec<String>,
    /// The Unicode normalization of text, if any.
    pub normalize: Option<Normalization>,
    /// Keep a line's every byte, a table's empty rows, and the case of column names.
    pub exact: bool,
    /// Skip the rows of separated text that have only empty cells, even where they would be data.
    pub skip_empty_rows: bool,
    /// The certificate, in DER or PEM, of the authority that signed a revocation list. It implies that format.
    pub issuer: Option<Vec<u8>>,
    /// Cuts text about every so many bytes, so that the fuzzer reaches a cut with a short input.
    #[doc(hidden)]
    pub piece: Option<std::num::NonZeroUsize>,
}

impl Options {
    /// The format in which `input` will be read. An Arrow table counts as Parquet.
    pub fn format_of(&self, input: &Input) -> Format {
        #[cfg(feature = "arrow")]
        if let crate::input::Origin::Arrow(_) = input.origin {
            return Format::Parquet;
        }
        let is_crl = self.issuer.is_some();
        self.format.unwrap_or_else(|| if is_crl { Format::Crl } else { Format::of_path(Path::new(&input.name)) })
    }
}

/// The format of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// One element a line.
    Lines,
    /// One element a line, in hexadecimal.
    Hex,
    /// A table separated by commas, semicolons, tabs or bars.
    Csv,
    /// A table separated by tabs.
    Tsv,
    /// A JSON array of objects.
    Json,
    /// One JSON object a line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
    /// A GNU or BSD checksum list.
    Checksums,
    /// Debian's control format, as in a `Packages` index.
    Deb822,
    /// X.509 certificate revocation lists.
    Crl,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = {
        use Format::*;
        &[Lines, Hex, Csv, Tsv, Json, Jsonl, Parquet, Checksums, Deb822, Crl]
    };

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lines => "lines",
            Self::Hex => "hex",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Json => "json",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
            Self::Checksums => "checksums",
            Self::Deb822 => "deb822",
            Self::Crl => "crl",
        }
    }

    /// The format that a file's extension, before any `.gz`, implies.
    pub fn of_path(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension) {
            "hex" => Self::Hex,
            "csv" | "psv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::Jsonl,
            "parquet" => Self::Parquet,
            "crl" => Self::Crl,
            _ => Self::Lines,
        }
    }

    pub(crate) fn has_columns(self) -> bool {
        !matches!(self, Self::Lines | Self::Hex)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|format| format.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.name()).collect();
            Error::new(format_args!("{} is not a format: choose from {}", shown(name), names.join(", ")))
        })
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A Unicode normalization form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Normalization {
    /// Canonical composition.
    Nfc,
}

impl FromStr for Normalization {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if name.eq_ignore_ascii_case("nfc") {
            return Ok(Self::Nfc);
        }
        Err(Error::new(format_args!("{} is not a known normalization: the only one is nfc", shown(name))))
    }
}

/// Appends `bytes`, composed if `nfc` is set and they are UTF-8.
pub(crate) fn push_text(out: &mut Vec<u8>, bytes: &[u8], nfc: bool) {
    if nfc
        && !bytes.is_ascii()
        && let Ok(text) = str::from_utf8(bytes)
        && is_nfc_quick(text.chars()) != IsNormalized::Yes
    {
        text.nfc().for_each(|c| out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()));
    } else {
        out.extend_from_slice(bytes);
    }
}
