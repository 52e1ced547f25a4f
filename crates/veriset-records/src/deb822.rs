//! Debian's control format. A row is a paragraph, and its columns are the paragraph's fields.

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::error::{Error, Result, shown};
use crate::fields::{Fields, RowWriter};
use crate::limits::MAX_ROW;
use crate::lines::each_line;
use crate::plan::Plan;
use crate::scan::{Endings, whole_lines};
use crate::source::{Opened, Syntax};

struct Paragraphs(RowWriter, Endings);

pub(crate) fn open(chunks: Chunks, plan: &Plan) -> Opened {
    Opened::text(chunks, Paragraphs(RowWriter::new(plan), Endings::default()))
}

impl Syntax for Paragraphs {
    /// Cuts after the last blank line.
    fn cut(&self, bytes: &[u8], _: bool) -> Option<usize> {
        let mut end = whole_lines(bytes)?;
        loop {
            let ending = if bytes[..end].ends_with(b"\r\n") { 2 } else { 1 };
            let start = memchr::memrchr2(b'\n', b'\r', &bytes[..end - ending]).map(|before| before + 1);
            if bytes[start.unwrap_or(0)..end].trim_ascii().is_empty() {
                return Some(end);
            }
            end = start?;
        }
    }

    fn too_long(&self, _: &[u8]) -> Error {
        Error::too_long("paragraph")
    }

    fn parse(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<()> {
        let Self(writer, endings) = self;
        let bytes = &chunk.bytes[..];
        endings.check(bytes, chunk.line)?;
        let mut close = |fields: &mut Fields, line| {
            if !fields.is_empty() {
                sink.push(line, |out| writer.write(out, fields))?;
            }
            fields.clear();
            Ok(())
        };
        let (mut fields, mut first_line, mut first_byte) = (Fields::default(), 0, 0);
        each_line(bytes, chunk.line, false, |start, end, line| {
            if fields.is_empty() {
                (first_line, first_byte) = (line, start);
            }
            match bytes[start..end].trim_ascii_end() {
                [] => close(&mut fields, first_line),
                _ if end - first_byte > MAX_ROW => Err(Error::too_long("paragraph").at(first_line)),
                [b'#', ..] => Ok(()),
                text @ [b' ' | b'\t', ..] if fields.continue_text(writer, text) => Ok(()),
                text => {
                    let name =
                        &text[..text.iter().take_while(|&&byte| byte.is_ascii_graphic() && byte != b':').count()];
                    match text[name.len()..].strip_prefix(b":").filter(|_| !name.is_empty()) {
                        Some(value) => fields.add_text(writer, name, value.trim_ascii()),
                        None => Err(Error::new(format_args!("{} is not a field, as in `Name: value`", shown(text)))),
                    }
                    .map_err(|error| error.at(line))
                }
            }
        })?;
        close(&mut fields, first_line)
    }

    fn finish(&self, count: u64, _: &mut Vec<String>) -> Result<()> {
        self.0.finish(count)
    }
}
