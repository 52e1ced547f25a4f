//! One element a line, as it stands or in hexadecimal.

use std::sync::atomic::{AtomicBool, Ordering};

use veriset_base::{Setting, advice};

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::limits::MAX_ROW;
use crate::options::{Format, Options};
use crate::plan::Plan;
use crate::quoted::{FirstQuotes, QuotedCells};
use crate::row::push_text;
use crate::scan::{Marks, count_lines, split_line, whole_lines};
use crate::source::{Opened, Syntax};

struct Lines {
    hex: bool,
    exact: bool,
    nfc: bool,
    /// Whether blank lines reach the caller, as elements do and entries do not.
    keeps_blanks: bool,
    ends_blank: AtomicBool,
    /// Present where no format was given, so that the text may really be a table.
    quoted: Option<QuotedCells>,
}

pub(crate) fn open(chunks: Chunks, format: Format, options: &Options, plan: &Plan) -> Opened {
    let hex = format == Format::Hex;
    let (exact, ends_blank) = (plan.exact && !hex, AtomicBool::new(false));
    let quoted = options.format.is_none().then(QuotedCells::default);
    Opened::text(chunks, Lines { hex, exact, nfc: plan.nfc, keeps_blanks: !plan.spelled, ends_blank, quoted })
}

/// The error for lines that may be a table of the format `likely`.
pub(crate) fn name_the_format(fault: Fault, likely: Format) -> Error {
    let [table, lines] = [likely, Format::Lines].map(|format| Setting::text("format", format));
    Error::from(fault).with_advice(advice!["give ", table, " to read its rows, or ", lines, " if it is not a table"])
}

fn long_cell(line: u64) -> Error {
    name_the_format(Fault::PossibleTable { sign: "a quoted cell runs past the end of this line" }, Format::Csv).at(line)
}

/// Refuses a table whose rows span several lines, since their order would count for nothing.
fn check_is_no_table(quoted: &QuotedCells, chunk: &Chunk, seen: Option<FirstQuotes<'_>>) -> Result<()> {
    if chunk.index == 0
        && let (first, Some(rest)) = split_line(&chunk.bytes)
        && let (b"[" | b"{" | b"[{", [b'"' | b'{', ..]) = (first.trim_ascii(), rest.trim_ascii_start())
    {
        return Err(name_the_format(Fault::PossibleTable { sign: "this is JSON over several lines" }, Format::Json));
    }
    quoted.within(chunk, seen).map(long_cell).map_or(Ok(()), Err)
}

/// A mark left at the start of a line, where files were joined, would change that line without being seen.
fn check_marks(chunk: &Chunk) -> Result<()> {
    let bytes = &chunk.bytes;
    let starts_line = |&at: &usize| at == 0 || matches!(bytes[at - 1], b'\n' | b'\r');
    let Some(at) = memchr::memmem::find_iter(bytes, "\u{feff}").find(starts_line) else { return Ok(()) };
    let advice = advice!["name joined files one by one, or remove the mark; ", Setting::on("exact"), " keeps it"];
    let error = Error::new("a stray byte-order mark starts the line").with_advice(advice);
    Err(error.at(chunk.line + count_lines(&bytes[..at])))
}

impl Syntax for Lines {
    fn cut(&self, bytes: &[u8], _: bool) -> Option<usize> {
        if self.exact { memchr::memrchr(b'\n', bytes).map(|end| end + 1) } else { whole_lines(bytes) }
    }

    fn too_long(&self, _: &[u8]) -> Error {
        Error::too_long("line")
    }

    fn parse(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<()> {
        let bytes = &chunk.bytes;
        if chunk.is_last && matches!(bytes[..], [.., b'\n', b'\n'] | [.., b'\n', b'\r', b'\n'] | [.., b'\r', b'\r']) {
            self.ends_blank.store(true, Ordering::Relaxed);
        }
        if self.hex {
            let mut raw = Vec::new();
            return each_line(bytes, chunk.line, false, |start, end, line| {
                decode_hex(&bytes[start..end], &mut raw).map_err(|error| error.at(line))?;
                self.push(sink, &raw, line)
            });
        }
        if !self.exact {
            check_marks(chunk)?;
        }
        // Binary data has quotation marks anywhere.
        let quoted = self.quoted.as_ref().filter(|_| !self.exact || !bytes.contains(&0));
        if self.nfc {
            quoted.map_or(Ok(()), |quoted| check_is_no_table(quoted, chunk, None))?;
            return each_line(bytes, chunk.line, self.exact, |start, end, line| {
                self.push(sink, &bytes[start..end], line)
            });
        }
        let mut seen = FirstQuotes::new(if quoted.is_some() { bytes } else { &[] });
        let has_quotes = seen.has_any();
        each_line(bytes, chunk.line, self.exact, |start, end, line| {
            if has_quotes {
                seen.see_line(start, end);
            }
            sink.batch.mark(start, end, line);
            Ok(())
        })?;
        // In exact reading a CR ends no line, but it would end a table's.
        let seen = Some(seen).filter(|_| !self.exact || memchr::memchr(b'\r', bytes).is_none());
        quoted.map_or(Ok(()), |quoted| check_is_no_table(quoted, chunk, seen))?;
        // The lines are their own elements, so the chunk becomes the batch without a copy.
        std::mem::swap(&mut sink.batch.bytes, &mut chunk.bytes);
        sink.flush()
    }

    fn finish(&self, _: u64, notes: &mut Vec<String>) -> Result<()> {
        if let Some(line) = self.quoted.as_ref().and_then(QuotedCells::across) {
            return Err(long_cell(line));
        }
        // A blank line is data, but at the end of a file it is hard to see.
        if self.ends_blank.load(Ordering::Relaxed) && self.keeps_blanks && !self.exact {
            notes.push("the file ends with a blank line, and each blank line counts as an element".into());
        }
        Ok(())
    }
}

impl Lines {
    fn push(&self, sink: &mut Sink<'_>, element: &[u8], line: u64) -> Result<()> {
        sink.push(line, |out| {
            push_text(out, element, self.nfc);
            Ok(())
        })
    }
}

/// Calls `visit` with the start, the end and the number of each line. With `exact`, a CR ends no line.
#[inline]
pub(crate) fn each_line(
    bytes: &[u8],
    mut line: u64,
    exact: bool,
    mut visit: impl FnMut(usize, usize, u64) -> Result<()>,
) -> Result<()> {
    let mut start = 0;
    let mut marks = Marks::new(bytes, [b'\n', if exact { b'\n' } else { b'\r' }]);
    while start < bytes.len() {
        let end = marks.next().unwrap_or(bytes.len());
        if end - start > MAX_ROW {
            return Err(Error::too_long("line").at(line));
        }
        visit(start, end, line)?;
        (start, line) = (end + 1, line + 1);
        if bytes[end..].starts_with(b"\r\n") {
            marks.next();
            start += 1;
        }
    }
    Ok(())
}

fn decode_hex(line: &[u8], raw: &mut Vec<u8>) -> Result<()> {
    let digits = line.trim_ascii();
    let digits = digits.strip_prefix(b"0x").or(digits.strip_prefix(b"0X")).unwrap_or(digits);
    raw.resize(digits.len() / 2, 0);
    hex::decode_to_slice(digits, raw)
        .map_err(|_| Error::new(format_args!("{} is not an even number of hexadecimal digits", shown(line))))
}
