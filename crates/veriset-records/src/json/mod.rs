//! Rows as JSON objects: one a line, one after another, or in an array.

mod value;

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::fields::{Fields, RowWriter};
use crate::plan::Plan;
use crate::scan::{Marks, check_utf8, count_lines, split_line, whole_lines};
use crate::source::{Opened, Syntax};
use crate::{Error, Format, MAX_NESTING, MAX_ROW, Result};
use value::Parser;
pub(crate) use value::push_string;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Lines,
    Sequence,
    Array,
}

struct Json {
    layout: Layout,
    nfc: bool,
    writer: RowWriter,
}

pub(crate) fn open(mut chunks: Chunks, format: Format, plan: &Plan) -> Result<Opened> {
    let start = loop {
        let (bytes, at_end) = chunks.peek(4096)?;
        match bytes.trim_ascii_start() {
            [] if !at_end => {
                // A last CR stays, since an LF may follow it.
                let blank = whole_lines(bytes).unwrap_or(bytes.len() - 1);
                chunks.consume(blank);
            }
            start => break start,
        }
    };
    let layout = match start {
        [b'[', ..] => Layout::Array,
        _ if format == Format::Jsonl && split_line(start).0.trim_ascii_end() != b"{" => Layout::Lines,
        _ => Layout::Sequence,
    };
    Ok(Opened::text(chunks, Json { layout, nfc: plan.nfc, writer: RowWriter::new(plan) }))
}

impl Syntax for Json {
    fn cut(&self, bytes: &[u8], is_first: bool) -> Option<usize> {
        if self.layout == Layout::Lines {
            return whole_lines(bytes);
        }
        let outer = usize::from(self.layout == Layout::Array);
        let mut depth = if is_first { 0 } else { outer };
        let (mut whole, mut in_string, mut escaped) = (None, false, usize::MAX);
        for at in Marks::new(bytes, *b"\"\\{}[]") {
            match bytes[at] {
                _ if at == escaped => {}
                b'"' => in_string = !in_string,
                b'\\' => escaped = at + 1,
                _ if in_string => {}
                // The parser will refuse this piece, so nothing is gained by reading on.
                b'{' | b'[' if depth > MAX_NESTING + outer => return Some(at + 1),
                b'{' | b'[' => depth += 1,
                _ => {
                    depth = depth.saturating_sub(1);
                    whole = if depth == outer { Some(at + 1) } else { whole };
                }
            }
        }
        whole
    }

    fn too_long(&self, _: &[u8]) -> Error {
        Error::too_long("row").with_hint("the rows must be JSON objects, one a line or in one array at the top level")
    }

    fn parse(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<()> {
        let text = check_utf8(&chunk.bytes, chunk.line)?;
        let mut parser = Parser::new(text, self.nfc);
        self.rows(&mut parser, chunk, sink).map_err(|error| {
            let before = if parser.at == text.len() { chunk.bytes.trim_ascii_end() } else { &chunk.bytes[..parser.at] };
            error.at(chunk.line + count_lines(before))
        })
    }

    fn finish(&self, count: u64, _: &mut Vec<String>) -> Result<()> {
        self.writer.finish(count)
    }
}

impl Json {
    fn rows(&self, parser: &mut Parser<'_>, chunk: &Chunk, sink: &mut Sink<'_>) -> Result<()> {
        let (mut fields, mut name) = (Fields::default(), Vec::new());
        let (mut line, mut counted) = (chunk.line, 0);
        let data = parser.data;
        let mut row = |parser: &mut Parser<'_>| {
            parser.peek();
            let start = parser.at;
            line += count_lines(&data[counted..start]);
            counted = start;
            self.object(parser, &mut fields, &mut name)?;
            if parser.at - start > MAX_ROW {
                return Err(Error::too_long("row").at(line));
            }
            sink.push(line, |out| self.writer.write(out, &mut fields))
        };
        if self.layout != Layout::Array {
            while parser.peek().is_some() {
                let start = parser.at;
                // Parsing each line alone makes the outcome the same wherever the pieces were cut.
                if self.layout == Layout::Lines {
                    parser.data = &data[..start + split_line(&data[start..]).0.len()];
                }
                row(parser)?;
                parser.data = data;
            }
            return Ok(());
        }

        let mut open = true;
        if chunk.index == 0 {
            parser.eat(b'[');
            open = !parser.eat(b']');
            if open {
                row(parser)?;
            }
        }
        while open && (chunk.is_last || parser.peek().is_some()) {
            open = parser.more(b']')?;
            if open {
                row(parser)?;
            }
        }
        if parser.peek().is_some() { Err(parser.expected("nothing after the array")) } else { Ok(()) }
    }

    fn object(&self, parser: &mut Parser<'_>, fields: &mut Fields, name: &mut Vec<u8>) -> Result<()> {
        fields.clear();
        if !parser.eat(b'{') {
            let hint = "each row must be an object; for plain text, give --format lines";
            return Err(parser.expected("an object").with_hint(hint));
        }
        let mut more = !parser.eat(b'}');
        while more {
            name.clear();
            parser.name(name)?;
            fields.add(&self.writer, name, |out| parser.value(out, 1))?;
            more = parser.more(b'}')?;
        }
        Ok(())
    }
}
