//! The stored formats: a line with the kind and the version, then lines of `name: value` in a fixed order.

use std::fmt::{Display, Write};
use std::str::FromStr;

use base64ct::{Base64, Encoding};
use zeroize::Zeroizing;

use crate::{Error, Result};

pub(crate) struct Kind {
    pub(crate) tag: &'static str,
    /// What errors call it.
    pub(crate) noun: &'static str,
}

pub(crate) struct Writer(Zeroizing<String>);

impl Writer {
    pub(crate) fn new(kind: &Kind) -> Self {
        // Room for the longest secret text, so that growing leaves no copy of it behind.
        let mut text = Zeroizing::new(String::with_capacity(4096));
        text.extend([kind.tag, " 1\n"]);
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
}

impl<'a> Reader<'a> {
    pub(crate) fn new(kind: &Kind, text: &'a str) -> Result<Self> {
        let mut reader = Self { noun: kind.noun, rest: text, line: 0 };
        let version = reader.next_line().and_then(|line| line.strip_prefix(kind.tag)?.strip_prefix(' '));
        match version.ok_or(Error::WrongKind(kind.noun))? {
            "1" => Ok(reader),
            other => match other.parse() {
                Ok(version @ 2..) => Err(Error::NewerFormat(kind.noun, version)),
                _ => Err(reader.expected("the version 1")),
            },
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
