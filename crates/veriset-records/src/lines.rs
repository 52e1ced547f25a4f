//! One element a line, as it stands or in hexadecimal.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::error::shown;
use crate::options::push_text;
use crate::plan::Plan;
use crate::scan::{Marks, check_utf8, whole_lines};
use crate::source::{Opened, Syntax};
use crate::{Error, Format, MAX_ROW, Result};

struct Lines {
    hex: bool,
    exact: bool,
    nfc: bool,
    /// Whether blank lines reach the caller, as elements do and entries do not.
    keeps_blanks: bool,
    ends_blank: AtomicBool,
}

pub(crate) fn open(chunks: Chunks, format: Format, plan: &Plan) -> Opened {
    let hex = format == Format::Hex;
    let (exact, ends_blank) = (plan.exact && !hex, AtomicBool::new(false));
    Opened::text(chunks, Lines { hex, exact, nfc: plan.nfc, keeps_blanks: !plan.spelled, ends_blank })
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
            check_utf8(bytes, chunk.line).map_err(|error| {
                error.with_hint(
                    "name its encoding, as in --encoding windows-1252, or take the bytes as they are with --exact",
                )
            })?;
        }
        if self.nfc {
            return each_line(bytes, chunk.line, self.exact, |start, end, line| {
                self.push(sink, &bytes[start..end], line)
            });
        }
        // The lines are their own elements, so the chunk becomes the batch without a copy.
        each_line(bytes, chunk.line, self.exact, |start, end, line| {
            sink.batch.mark(start, end, line);
            Ok(())
        })?;
        std::mem::swap(&mut sink.batch.bytes, &mut chunk.bytes);
        sink.flush()
    }

    /// A blank line is data, but at the end of a file it is hard to see.
    fn finish(&self, _: u64, notes: &mut Vec<String>) -> Result<()> {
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
