//! Splits separated text into records and cells.
//!
//! A quotation mark opens a quoted cell only as the cell's first byte, and elsewhere is an ordinary character. The
//! `csv` crate is not used because it does not tell a quoted cell from an unquoted one, which nulls depend on, and
//! because it accepts a quotation that is never closed.

use memchr::{memchr, memrchr2};
use veriset_base::{Advice, Setting, advice};

use crate::error::{Error, Result};
use crate::limits::{MAX_COLUMNS, MAX_ROW};
use crate::plan::too_many_columns;
use crate::scan::Marks;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) delimiter: u8,
    pub(super) quotes: bool,
}

/// Where a cell's text lies, without the quotation marks around it.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) quoted: bool,
    /// Whether the text has doubled quotation marks in it.
    pub(super) escaped: bool,
}

impl Span {
    #[inline]
    pub(super) fn raw(self, data: &[u8]) -> &[u8] {
        &data[self.start as usize..self.end as usize]
    }

    #[inline]
    pub(super) fn text<'a>(self, data: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let mut rest = self.raw(data);
        if !self.escaped {
            return rest;
        }
        scratch.clear();
        while let Some(quote) = memchr(b'"', rest) {
            scratch.extend_from_slice(&rest[..=quote]);
            rest = &rest[quote + 2..];
        }
        scratch.extend_from_slice(rest);
        scratch
    }
}

pub(super) struct Records<'a> {
    data: &'a [u8],
    dialect: Dialect,
    marks: Marks<'a, 4>,
    /// Where the next record starts.
    pub(super) position: usize,
    /// The line on which it starts.
    pub(super) line: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(data: &'a [u8], dialect: Dialect, line: u64) -> Self {
        let marks = Marks::new(data, [dialect.delimiter, b'\n', b'\r', if dialect.quotes { b'"' } else { b'\n' }]);
        Self { data, dialect, marks, position: 0, line }
    }

    /// Puts the next record's cells in `cells` and returns the line on which it starts.
    #[inline]
    pub(super) fn next(&mut self, cells: &mut Vec<Span>) -> Result<Option<u64>> {
        let (data, line, first) = (self.data, self.line, self.position);
        if first >= data.len() {
            return Ok(None);
        }
        cells.clear();
        let mut start = first;
        let end = loop {
            let mut end = self.marks.next().unwrap_or(data.len());
            let mut cell = Span { start: start as u32, end: end as u32, quoted: false, escaped: false };
            if data.get(end) == Some(&b'"') {
                (cell, end) = if end == start { self.quoted(start)? } else { self.with_stray_quotes(cell) };
            }
            cells.push(cell);
            if data.get(end) != Some(&self.dialect.delimiter) {
                break end;
            }
            if cells.len() >= MAX_COLUMNS {
                return Err(too_many_columns().at(line));
            }
            start = end + 1;
        };
        if end - first > MAX_ROW {
            return Err(Error::too_long("row").at(line));
        }
        (self.position, self.line) = (data.len().min(end + 1), self.line + 1);
        if data[end..].starts_with(b"\r\n") {
            self.marks.next();
            self.position += 1;
        }
        Ok(Some(line))
    }

    /// The cell that opens at `open`, and the position of what ends it.
    #[inline(always)]
    fn quoted(&mut self, open: usize) -> Result<(Span, usize)> {
        let (data, line) = (self.data, self.line);
        let mut escaped = false;
        while let Some(at) = self.marks.next() {
            match (data[at], data.get(at + 1).copied()) {
                (b'"', Some(b'"')) => {
                    self.marks.next();
                    escaped = true;
                }
                (b'"', after) => {
                    if self.marks.next().unwrap_or(data.len()) != at + 1 && after.is_some() {
                        return Err(text_after_quote(line, self.line));
                    }
                    return Ok((Span { start: open as u32 + 1, end: at as u32, quoted: true, escaped }, at + 1));
                }
                (b'\r', Some(b'\n')) => {}
                (b'\r' | b'\n', _) => self.line += 1,
                _ => {}
            }
        }
        Err(Error::new("a quote is opened and never closed").at(line).with_advice(about_quotes()))
    }

    #[inline(always)]
    fn with_stray_quotes(&mut self, cell: Span) -> (Span, usize) {
        let data = self.data;
        let end = self.marks.find(|&at| data[at] != b'"').unwrap_or(data.len());
        (Span { end: end as u32, ..cell }, end)
    }
}

pub(super) fn about_quotes() -> Advice {
    advice![
        "inside a quoted cell, write a quote twice; if quotes are ordinary characters in this file, give ",
        Setting::on("no_quotes"),
    ]
}

#[cold]
fn text_after_quote(opened: u64, closed: u64) -> Error {
    let cause = if opened == closed {
        "text follows the quote that closes a cell".to_owned()
    } else {
        format!("a quote is opened and never closed: the next one, on line {closed}, is followed by text")
    };
    Error::new(cause).at(opened).with_advice(about_quotes())
}

/// The length of the whole records at the start of `data`. It looks only at quotation marks and the last line.
pub(super) fn whole_records(data: &[u8], dialect: Dialect) -> Option<usize> {
    // An LF may follow a last CR.
    let data = data.strip_suffix(b"\r").unwrap_or(data);
    let last_ending = |from: usize, to: usize| memrchr2(b'\n', b'\r', &data[from..to]).map(|at| from + at + 1);
    let Some(first) = memchr(b'"', data).filter(|_| dialect.quotes) else { return last_ending(0, data.len()) };

    // Follows the quotes, and keeps the last stretch outside them in which a line ends.
    let mut endings = Marks::new(&data[first..], *b"\"\n\r").map(|at| first + at);
    let mut whole = last_ending(0, first);
    let (mut inside, mut after_close) = (false, usize::MAX);
    for at in &mut endings {
        if data[at] != b'"' {
            whole = if inside { whole } else { Some(at + 1) };
        } else if inside {
            (inside, after_close) = (false, at + 1);
        } else {
            inside = at == 0 || at == after_close || [dialect.delimiter, b'\n', b'\r'].contains(&data[at - 1]);
        }
    }
    whole
}
