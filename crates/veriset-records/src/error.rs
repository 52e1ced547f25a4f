//! Why a file could not be read.

use std::fmt::{self, Display};
use std::io;

pub(crate) use veriset_base::shown;
use veriset_base::text::Malformed;
use veriset_base::{Advice, ErrorKind, Setting, advice};

use crate::fault::Fault;
use crate::limits::MAX_ROW;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to read: the file, the line, the cause and often a hint. It displays without the hint.
///
/// It converts to [`veriset_base::Error`], whose `cause` gives it back.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    file: Option<String>,
    line: Option<u64>,
    unit: &'static str,
    fault: Fault,
    cause: String,
    advice: Option<(Advice, String)>,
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
    pub fn fault(&self) -> &Fault {
        &self.0.fault
    }

    /// What is wrong, in words.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What the user might do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.advice.as_ref().map(|(_, words)| words.as_str())
    }

    /// The [hint](Self::hint) in pieces, for a front end that has its own names for the options.
    pub fn advice(&self) -> Option<&Advice> {
        self.0.advice.as_ref().map(|(advice, _)| advice)
    }

    /// Whether the machine is at fault, and not the input or the options.
    pub fn is_io(&self) -> bool {
        matches!(self.0.fault, Fault::Io(_))
    }

    pub(crate) fn new(cause: impl Display) -> Self {
        Fault::Other(cause.to_string()).into()
    }

    pub(crate) fn io(error: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound};
        if let Some(own) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return own.clone();
        }
        if let Some(Malformed(encoding)) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Self::invalid_text(encoding.name());
        }
        match error.kind() {
            NotFound | IsADirectory | NotADirectory | InvalidFilename | InvalidData | InvalidInput => Self::new(error),
            _ => Fault::Io(error.to_string()).into(),
        }
    }

    fn invalid_text(encoding: &'static str) -> Self {
        Self::from(Fault::InvalidText { encoding }).with_advice(advice![
            "name its encoding, as in ",
            Setting::text("encoding", "windows-1252"),
            "; if it is not text, unpack it, name its format, or take its lines as bytes with ",
            Setting::on("exact"),
        ])
    }

    pub(crate) fn too_long(what: &str) -> Self {
        Fault::TooLong { what: what.into(), limit: MAX_ROW }.into()
    }

    pub(crate) fn newer(what: &str, version: u8) -> Self {
        Self::from(Fault::NewerVersion { what: what.into(), version }).with_hint("upgrade veriset")
    }

    pub(crate) fn left_out(feature: impl Display) -> Self {
        Self::new(format_args!("this program was built without the feature `{feature}`"))
    }

    /// Sets a hint that names no option.
    pub(crate) fn with_hint(self, hint: impl Display) -> Self {
        self.with_advice(hint.to_string())
    }

    pub(crate) fn with_advice(mut self, advice: impl Into<Advice>) -> Self {
        let advice = advice.into();
        let words = advice.to_string();
        self.0.advice = Some((advice, words));
        self
    }

    /// Sets the line, unless a closer one is known already.
    pub(crate) fn at(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Sets the file and what its numbers count, unless a closer one is known already.
    pub(crate) fn in_file(mut self, file: &str, unit: &'static str) -> Self {
        if self.0.file.is_none() {
            (self.0.file, self.0.unit) = (Some(file.to_owned()), unit);
        }
        self
    }
}

pub(crate) fn repeated_name(what: &str, first: &[u8], second: &[u8]) -> Error {
    if first == second {
        return Error::new(format_args!("the {what} name {} is repeated", shown(first)));
    }
    Error::new(format_args!("the {what} name {} is repeated as {}", shown(first), shown(second))).with_advice(advice![
        "the case of a name and the spaces around it do not count; ",
        Setting::on("exact"),
        " makes the case count"
    ])
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Box::new(Details { file: None, line: None, unit: "line", cause: fault.to_string(), fault, advice: None }))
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

impl From<Error> for veriset_base::Error {
    fn from(error: Error) -> Self {
        let kind = if error.is_io() { ErrorKind::Unavailable } else { ErrorKind::Input };
        match error.advice().cloned() {
            Some(advice) => Self::caused(kind, error).with_advice(advice),
            None => Self::caused(kind, error),
        }
    }
}
