//! Parses JSON values into their canonical text.
//!
//! `serde_json` is not used because it would pass numbers through floats or allocate for each, and lets a repeated
//! member name through.

use std::ops::Range;

use crate::error::shown;
use crate::options::push_text;
use crate::plan::repeated_name;
use crate::{Error, Kind, MAX_NESTING, Result};

/// A position in text that is known to be UTF-8.
pub(super) struct Parser<'a> {
    pub(super) data: &'a [u8],
    pub(super) at: usize,
    nfc: bool,
    /// The members of the nested objects now open: where each starts in the output, its name ends, and it ends.
    members: Vec<[u32; 3]>,
    scratch: Vec<u8>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, nfc: bool) -> Self {
        Self { data: text.as_bytes(), at: 0, nfc, members: Vec::new(), scratch: Vec::new() }
    }

    /// The next byte that is not white space.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.data.get(self.at) {
            self.at += 1;
        }
        self.data.get(self.at).copied()
    }

    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Error {
        match crate::scan::split_line(&self.data[self.at..]).0 {
            [] => Error::new(format_args!("the JSON is cut short: expected {what}")),
            found => Error::new(format_args!("invalid JSON: expected {what}, found {}", shown(found))),
        }
    }

    /// After an item of an array or object, whether another follows.
    #[inline]
    pub(super) fn more(&mut self, close: u8) -> Result<bool> {
        if self.eat(b',') {
            return Ok(true);
        }
        if self.eat(close) { Ok(false) } else { Err(self.expected(if close == b'}' { ", or }" } else { ", or ]" })) }
    }

    /// Appends a member's name, and passes the colon after it.
    #[inline]
    pub(super) fn name(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        self.string(out)?;
        if self.eat(b':') { Ok(()) } else { Err(self.expected(":")) }
    }

    /// Appends a value as a cell holds it: a string unescaped, a number as it is spelled, null as nothing, and an
    /// array or object in canonical JSON. `depth` is the level of what contains the value.
    pub(super) fn value(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<Kind> {
        match self.peek() {
            Some(b'"') => self.string(out).map(|()| Kind::Text),
            Some(b'[' | b'{') if depth >= MAX_NESTING => {
                Err(Error::new(format_args!("the JSON is nested deeper than the limit of {MAX_NESTING} levels")))
            }
            Some(b'[') => self.array(out, depth + 1).map(|()| Kind::Json),
            Some(b'{') => self.object(out, depth + 1).map(|()| Kind::Json),
            _ => self.word(out),
        }
    }

    fn word(&mut self, out: &mut Vec<u8>) -> Result<Kind> {
        let rest = &self.data[self.at..];
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let kind = match &rest[..length] {
            b"null" => Kind::Null,
            b"true" | b"false" => Kind::Boolean,
            // Not JSON, but what Python and DuckDB write.
            b"NaN" | b"Infinity" | b"-Infinity" => Kind::Float,
            word => number_kind(word).ok_or_else(|| self.expected("a value"))?,
        };
        if kind != Kind::Null {
            out.extend_from_slice(&rest[..length]);
        }
        self.at += length;
        Ok(kind)
    }

    fn string(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        self.at += 1;
        loop {
            let rest = &self.data[self.at..];
            let plain = rest.iter().position(|&byte| needs_escape(byte)).unwrap_or(rest.len());
            out.extend_from_slice(&rest[..plain]);
            self.at += plain;
            match rest.get(plain) {
                Some(b'"') => break,
                Some(b'\\') => out.extend_from_slice(self.escape()?.encode_utf8(&mut [0; 4]).as_bytes()),
                _ => return Err(self.expected("the quote that ends a string")),
            }
        }
        self.at += 1;
        if self.nfc && !out[start..].is_ascii() {
            self.set_aside(out, start);
            push_text(out, &self.scratch, true);
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<char> {
        let rest = &self.data[self.at..];
        let unit = |at: usize| match rest.get(at..at + 6)? {
            [b'\\', b'u', digits @ ..] => {
                digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
            }
            _ => None,
        };
        if let Some(index) = b"\"\\/bfnrt".iter().position(|letter| rest.get(1) == Some(letter)) {
            self.at += 2;
            return Ok(char::from(b"\"\\/\x08\x0c\n\r\t"[index]));
        }
        let Some(Ok(found)) = char::decode_utf16((0..2).map_while(|index| unit(6 * index))).next() else {
            return Err(self.expected("the escape of a whole character"));
        };
        self.at += 6 * found.len_utf16();
        Ok(found)
    }

    fn nested(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        let start = out.len();
        match self.value(out, depth)? {
            Kind::Null => out.extend_from_slice(b"null"),
            Kind::Text => self.quote(out, start),
            Kind::Float => return Err(Error::new("invalid JSON: NaN or Infinity inside an array or object")),
            _ => {}
        }
        Ok(())
    }

    fn array(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        self.at += 1;
        out.push(b'[');
        if !self.eat(b']') {
            self.nested(out, depth)?;
            while self.more(b']')? {
                out.push(b',');
                self.nested(out, depth)?;
            }
        }
        out.push(b']');
        Ok(())
    }

    fn object(&mut self, out: &mut Vec<u8>, depth: usize) -> Result<()> {
        self.at += 1;
        out.push(b'{');
        let (body, first) = (out.len(), self.members.len());
        let mut more = !self.eat(b'}');
        while more {
            let start = out.len();
            self.name(out)?;
            self.quote(out, start);
            let name_end = out.len() - 1;
            out.push(b':');
            self.nested(out, depth)?;
            self.members.push([start + 1, name_end, out.len()].map(|at| (at - body) as u32));
            more = self.more(b'}')?;
        }

        self.set_aside(out, body);
        let (text, members) = (&self.scratch, &mut self.members[first..]);
        let name = |member: &[u32; 3]| &text[span(member[0], member[1])];
        members.sort_unstable_by_key(name);
        if let Some(pair) = members.windows(2).find(|pair| name(&pair[0]) == name(&pair[1])) {
            return Err(repeated_name("member", name(&pair[0]), name(&pair[1])));
        }
        for (index, member) in members.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            out.extend_from_slice(&text[span(member[0] - 1, member[2])]);
        }
        out.push(b'}');
        self.members.truncate(first);
        Ok(())
    }

    /// Turns the text from `start` on into a JSON string.
    fn quote(&mut self, out: &mut Vec<u8>, start: usize) {
        self.set_aside(out, start);
        push_string(out, &self.scratch);
    }

    fn set_aside(&mut self, out: &mut Vec<u8>, start: usize) {
        self.scratch.clear();
        self.scratch.extend_from_slice(&out[start..]);
        out.truncate(start);
    }
}

fn span(start: u32, end: u32) -> Range<usize> {
    start as usize..end as usize
}

fn number_kind(word: &[u8]) -> Option<Kind> {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let mut rest = match word.strip_prefix(b"-").unwrap_or(word) {
        [b'0', rest @ ..] => rest,
        unsigned => after_digits(unsigned)?,
    };
    if rest.is_empty() {
        return Some(Kind::Integer);
    }
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = after_digits(exponent)?;
    }
    rest.is_empty().then_some(Kind::Decimal)
}

#[inline]
fn needs_escape(byte: u8) -> bool {
    byte < 0x20 || byte == b'"' || byte == b'\\'
}

/// Appends a JSON string with the fewest and shortest escapes.
pub(crate) fn push_string(out: &mut Vec<u8>, mut text: &[u8]) {
    out.push(b'"');
    while let Some(at) = text.iter().position(|&byte| needs_escape(byte)) {
        out.extend_from_slice(&text[..at]);
        let byte = text[at];
        match b"\"\\\x08\x0c\n\r\t".iter().position(|&short| short == byte) {
            Some(index) => out.extend_from_slice(&[b'\\', b"\"\\bfnrt"[index]]),
            None => {
                out.extend(b"\\u00".iter().chain(&[b'0' + (byte >> 4), b"0123456789abcdef"[usize::from(byte & 15)]]))
            }
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}
