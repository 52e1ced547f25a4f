//! Declared types, each with one canonical text.

pub(crate) mod number;
pub(crate) mod time;

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::error::{shell_word, shown};
use crate::options::push_text;
use crate::{Error, Kind, Result};

/// A column's declared type, parsed from text such as `integer`, `decimal:2` or `timestamp:3:dmy`.
///
/// | Type | Precision | Spelling |
/// |---|---|---|
/// | `text`, `integer`, `boolean` | | |
/// | `decimal` | `:N` places, rounded half away from zero | `:comma` for a decimal comma |
/// | `float` | `:N` significant digits, or `:single` for 32 bits | `:comma` |
/// | `date` | | `:dmy`, `:mdy` |
/// | `timestamp` | `:N` digits of a second, the rest cut off | `:dmy`, `:mdy`, `:unix`, `:unix-ms` |
///
/// A precision changes what is compared and is recorded in a digest. A spelling is only dress.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnType {
    kind: Kind,
    precision: Precision,
    spelling: Spelling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Precision {
    Full,
    Digits(u8),
    Single,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Spelling {
    Standard,
    Comma,
    DayFirst,
    MonthFirst,
    Unix,
    UnixMillis,
}

const SPELLINGS: [(&str, Spelling, &[Kind]); 5] = [
    ("comma", Spelling::Comma, &[Kind::Decimal, Kind::Float]),
    ("dmy", Spelling::DayFirst, &[Kind::Date, Kind::Timestamp]),
    ("mdy", Spelling::MonthFirst, &[Kind::Date, Kind::Timestamp]),
    ("unix", Spelling::Unix, &[Kind::Timestamp]),
    ("unix-ms", Spelling::UnixMillis, &[Kind::Timestamp]),
];

impl ColumnType {
    pub(crate) const TEXT: Self = Self::plain(Kind::Text);

    /// The kind of the values that it makes.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// The canonical text of a value, or `None` if `text` does not spell one of this type.
    pub fn canonical(self, text: &str) -> Option<String> {
        let mut out = Vec::new();
        self.try_write(&mut out, text.as_bytes(), false)?;
        String::from_utf8(out).ok()
    }

    pub(crate) const fn plain(kind: Kind) -> Self {
        Self { kind, precision: Precision::Full, spelling: Spelling::Standard }
    }

    pub(crate) fn without_spelling(self) -> Self {
        Self { spelling: Spelling::Standard, ..self }
    }

    /// Appends the canonical text of a cell of `column`.
    #[inline]
    pub(crate) fn write(self, out: &mut Vec<u8>, text: &[u8], nfc: bool, column: impl AsRef<[u8]>) -> Result<Kind> {
        self.try_write(out, text, nfc).map(|()| self.kind).ok_or_else(|| self.refusal(text, column.as_ref()))
    }

    fn try_write(self, out: &mut Vec<u8>, text: &[u8], nfc: bool) -> Option<()> {
        let word = text.trim_ascii();
        let comma = self.spelling == Spelling::Comma;
        let digits = if let Precision::Digits(digits) = self.precision { Some(digits) } else { None };
        match self.kind {
            Kind::Integer => number::write_integer(out, word)?,
            Kind::Decimal => number::write_decimal(out, word, comma, digits)?,
            Kind::Float => number::write_float(out, word, comma, self.precision == Precision::Single, digits)?,
            Kind::Boolean => out.extend_from_slice(boolean(word)?.as_bytes()),
            Kind::Date => time::write_date(out, word, self)?,
            Kind::Timestamp => time::write_timestamp(out, word, self, digits)?,
            _ => push_text(out, text, nfc),
        }
        Some(())
    }

    #[cold]
    fn refusal(self, text: &[u8], column: &[u8]) -> Error {
        let column = String::from_utf8_lossy(column);
        let error = Error::new(format_args!("{} in column {} is not a valid {self}", shown(text), shown(&*column)));
        let flags: Vec<_> = SPELLINGS
            .iter()
            .filter(|(_, _, kinds)| kinds.contains(&self.kind))
            .map(|&(_, spelling, _)| Self { spelling, ..self })
            .filter(|other| other.try_write(&mut Vec::new(), text, false).is_some())
            .map(|other| format!("--type {}", shell_word(&format!("{column}={other}"))))
            .collect();
        if !flags.is_empty() {
            error.with_hint(format_args!("declare how it is spelled: {}", flags.join(" or ")))
        } else if text.len() <= 8 && !text.iter().any(u8::is_ascii_digit) {
            let null = shell_word(&String::from_utf8_lossy(text));
            error.with_hint(format_args!("if that stands for null and is not quoted, give --null {null}"))
        } else {
            error
        }
    }
}

fn boolean(word: &[u8]) -> Option<&'static str> {
    let among = |words: [&str; 6]| words.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(word));
    if among(["true", "t", "yes", "y", "on", "1"]) {
        return Some("true");
    }
    among(["false", "f", "no", "n", "off", "0"]).then_some("false")
}

impl FromStr for ColumnType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let mut parts = lower.split(':');
        let name = parts.next();
        let declarable = &Kind::ALL[Kind::Text as usize..=Kind::Timestamp as usize];
        let kind = *declarable.iter().find(|kind| Some(kind.name()) == name).ok_or_else(|| {
            let known = "text, integer, decimal, float, boolean, date and timestamp; a precision follows a colon";
            Error::new(format_args!("{} is not a type: the types are {known}, as in decimal:2", shown(text)))
        })?;
        let (mut precision, mut spelling) = (None, None);
        for part in parts {
            let spelled = SPELLINGS.iter().find(|(name, _, kinds)| *name == part && kinds.contains(&kind));
            let is_new = match (kind, part.parse::<u8>(), spelled) {
                (_, _, Some(&(_, found, _))) => spelling.replace(found).is_none(),
                (Kind::Decimal, Ok(n @ 0..=99), _)
                | (Kind::Float, Ok(n @ 1..=17), _)
                | (Kind::Timestamp, Ok(n @ 0..=9), _) => precision.replace(Precision::Digits(n)).is_none(),
                (Kind::Float, _, _) if part == "single" => precision.replace(Precision::Single).is_none(),
                _ => false,
            };
            if !is_new {
                let takes = match kind {
                    Kind::Decimal => "a precision from :0 to :99, and :comma",
                    Kind::Float => "a precision from :1 to :17 or :single, and :comma",
                    Kind::Date => ":dmy or :mdy",
                    Kind::Timestamp => "a precision from :0 to :9, and one of :dmy, :mdy, :unix and :unix-ms",
                    _ => "nothing after it",
                };
                return Err(Error::new(format_args!("{} is not a type: {} takes {takes}", shown(text), kind.name())));
            }
        }
        Ok(Self {
            kind,
            precision: precision.unwrap_or(Precision::Full),
            spelling: spelling.unwrap_or(Spelling::Standard),
        })
    }
}

impl Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name())?;
        match self.precision {
            Precision::Full => {}
            Precision::Digits(digits) => write!(f, ":{digits}")?,
            Precision::Single => f.write_str(":single")?,
        }
        SPELLINGS.iter().filter(|found| found.1 == self.spelling).try_for_each(|found| write!(f, ":{}", found.0))
    }
}
