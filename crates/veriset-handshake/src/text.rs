//! Reading and writing text. A stored file is a line with its kind and version, then `name: value` lines in a fixed
//! order.

use std::fmt::{Display, Write};
use std::str::FromStr;

use base64ct::{Base64, Encoding};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::pseudonym::Pseudonym;
use crate::suite::Suite;

impl FromStr for Pseudonym {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text).ok_or(Error::InvalidName("pseudonym"))
    }
}

impl FromStr for Suite {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let offered = [Self::LEVEL_112, Self::LEVEL_128, Self::LEVEL_192];
        offered.into_iter().find(|suite| suite.to_string() == name).ok_or(Error::UnknownSuite)
    }
}

pub(crate) struct Kind {
    pub(crate) tag: &'static str,
    /// What errors call it.
    pub(crate) noun: &'static str,
    /// The highest version that can be read.
    pub(crate) newest: u32,
}

pub(crate) struct Writer(Zeroizing<String>);

impl Writer {
    /// `entries` is the length of the revocation list that the text will hold, if any.
    pub(crate) fn new(kind: &Kind, version: u32, entries: usize) -> Self {
        // Room for the whole text, so that growing leaves no copy of a secret behind.
        let mut text = Zeroizing::new(String::with_capacity(4096 + 64 * entries));
        writeln!(text, "{} {version}", kind.tag).expect("a string takes any text");
        Self(text)
    }

    pub(crate) fn field(mut self, name: &str, value: impl Display) -> Self {
        writeln!(self.0, "{name}: {value}").expect("a string takes any text");
        self
    }

    pub(crate) fn bytes(self, name: &str, bytes: &[u8]) -> Self {
        self.field(name, &*Zeroizing::new(Base64::encode_string(bytes)))
    }

    pub(crate) fn finish(self) -> Zeroizing<String> {
        self.0
    }
}

pub(crate) struct Reader<'a> {
    noun: &'static str,
    rest: &'a str,
    line: usize,
    pub(crate) version: u32,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(kind: &Kind, text: &'a str) -> Result<Self> {
        let mut reader = Self { noun: kind.noun, rest: text, line: 0, version: 1 };
        let version = reader.next_line().and_then(|line| line.strip_prefix(kind.tag)?.strip_prefix(' '));
        let version = version.ok_or(Error::WrongKind(kind.noun))?;
        match version.parse::<u32>() {
            Ok(number) if number > kind.newest => Err(Error::NewerFormat(kind.noun, number)),
            Ok(number @ 1..) if number.to_string() == version => Ok(Self { version: number, ..reader }),
            _ => Err(reader.expected("a version")),
        }
    }

    /// A value that is written exactly as it would be printed.
    pub(crate) fn field<T: FromStr + ToString>(&mut self, name: &str) -> Result<T> {
        self.value(name, |text| text.parse().ok().filter(|value: &T| value.to_string() == text))
    }

    pub(crate) fn bytes(&mut self, name: &str, length: usize) -> Result<Zeroizing<Vec<u8>>> {
        self.value(name, |text| {
            let mut bytes = Zeroizing::new(vec![0; length]);
            (Base64::decode(text, &mut bytes).ok()?.len() == length).then_some(bytes)
        })
    }

    pub(crate) fn array<const N: usize>(&mut self, name: &str) -> Result<[u8; N]> {
        Ok(self.bytes(name, N)?[..].try_into().expect("the length was checked"))
    }

    pub(crate) fn value<T>(&mut self, name: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let text = self.next_line().and_then(|line| line.strip_prefix(name)?.strip_prefix(": "));
        text.and_then(parse).ok_or_else(|| self.expected(format_args!("a valid `{name}`")))
    }

    pub(crate) fn next_is(&self, name: &str) -> bool {
        self.rest.starts_with(name)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        if self.next_line().is_some() { Err(self.expected("the end of the text")) } else { Ok(()) }
    }

    /// An error about the line that was read last.
    pub(crate) fn expected(&self, what: impl Display) -> Error {
        Error::Damaged { kind: self.noun, line: self.line, expected: what.to_string() }
    }

    /// A line ends in LF, CRLF or CR. Editors and mailers may pad it with blanks, in which no value ends.
    fn next_line(&mut self) -> Option<&'a str> {
        self.line += 1;
        let text = self.rest;
        let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
        self.rest = rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or("");
        (!text.is_empty()).then_some(line.trim_end_matches([' ', '\t']))
    }
}
