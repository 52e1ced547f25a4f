//! Why a file could not be read.

use std::fmt::{self, Display};
use std::io;

/// A failure to read: the file, the line, the cause and often a hint. It displays without the hint.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    file: Option<String>,
    line: Option<u64>,
    unit: &'static str,
    cause: String,
    hint: Option<String>,
    is_io: bool,
}

impl Error {
    /// The name of the input.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, counted from 1. In an input that has no lines, the row.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What the user might do about it, in terms of the command line's options.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Whether the machine is at fault, and not the input or the options.
    pub fn is_io(&self) -> bool {
        self.0.is_io
    }

    pub(crate) fn new(cause: impl Display) -> Self {
        let cause = cause.to_string();
        Self(Box::new(Details { file: None, line: None, unit: "line", cause, hint: None, is_io: false }))
    }

    pub(crate) fn io(error: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound};
        if let Some(own) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return own.clone();
        }
        let mut converted = Self::new(&error);
        converted.0.is_io = !matches!(
            error.kind(),
            NotFound | IsADirectory | NotADirectory | InvalidFilename | InvalidData | InvalidInput
        );
        converted
    }

    pub(crate) fn too_long(what: &str) -> Self {
        Self::new(format_args!("the {what} is longer than the limit of 16 MiB"))
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn out_of_memory(bytes: usize) -> Self {
        Self::new(format_args!("there is not enough memory: {} MiB more could not be had", bytes.div_ceil(1 << 20)))
            .with_hint("allow more memory, give fewer --threads or --columns, or write the file with smaller pages")
    }

    pub(crate) fn newer(what: &str, version: u8) -> Self {
        Self::new(format_args!("{what} has format version {version}, which needs a newer Veriset"))
            .with_hint("upgrade veriset")
    }

    pub(crate) fn left_out(feature: impl Display) -> Self {
        Self::new(format_args!("this program was built without the feature `{feature}`"))
    }

    pub(crate) fn with_hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    #[cfg(feature = "parquet")]
    pub(crate) fn because(mut self, detail: impl Display) -> Self {
        self.0.cause += &format!("; {detail}");
        self
    }

    /// Sets the line, unless a closer one is known already.
    pub(crate) fn at(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    pub(crate) fn in_file(mut self, file: &str, unit: &'static str) -> Self {
        self.0.file.get_or_insert_with(|| file.to_owned());
        self.0.unit = unit;
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            write!(f, "{file}: ")?;
        }
        if let Some(line) = self.line() {
            write!(f, "{} {line}: ", self.0.unit)?;
        }
        f.write_str(self.cause())
    }
}

impl std::error::Error for Error {}

/// A piece of the input as a message shows it: short, quoted, and with nothing that a terminal would act on.
pub(crate) fn shown(bytes: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 60;
    let bytes = bytes.as_ref();
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]);
    format!("{text:?}{}", if bytes.len() > LONGEST { "..." } else { "" })
}

/// A word as it would be typed in a shell.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-=:.,/".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace(char::is_control, "?").replace('\'', r"'\''"))
}

impl From<Error> for veriset_base::Error {
    fn from(error: Error) -> Self {
        let converted = if error.is_io() { Self::unavailable(&error) } else { Self::input(&error) };
        match error.hint() {
            Some(hint) => converted.with_hint(hint),
            None => converted,
        }
    }
}
