//! Rows as JSON objects: one a line, one after another, or in an array.

use jiter::Jiter;
use veriset_base::{Setting, advice};

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::fields::{Fields, RowWriter};
use crate::limits::{MAX_NESTING, MAX_ROW};
use crate::options::{Format, Options};
use crate::plan::Plan;
use crate::row::push_text;
use crate::scan::{Marks, count_lines, split_line, whole_lines};
use crate::source::{Opened, Syntax};
use crate::types::json::{Canonical, Stop};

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

pub(crate) fn open(mut chunks: Chunks, format: Format, options: &Options, plan: &Plan) -> Result<Opened> {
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
        [] if format == Format::Json && !options.allow_empty => {
            let advice =
                advice!["export it again; for JSON Lines, which may be empty, give ", Setting::text("format", "jsonl")];
            return Err(Error::from(Fault::Empty { expected: "JSON without rows is []" }).with_advice(advice));
        }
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
        let (fields, name, canonical) = (Fields::default(), Vec::new(), Canonical::new(self.nfc));
        let mut rows = Rows { json: self, data: &chunk.bytes, at: 0, line: (chunk.line, 0), fields, name, canonical };
        rows.read(chunk, sink).map_err(|error| {
            let before =
                if rows.at >= chunk.bytes.len() { chunk.bytes.trim_ascii_end() } else { &chunk.bytes[..rows.at] };
            error.at(chunk.line + count_lines(before))
        })
    }

    fn finish(&self, count: u64, _: &mut Vec<String>) -> Result<()> {
        self.writer.finish(count)
    }
}

/// The rows of one piece. It steps over what lies between them, and hands each to the parser.
struct Rows<'a> {
    json: &'a Json,
    data: &'a [u8],
    at: usize,
    /// The line of the last row, and a place in that line.
    line: (u64, usize),
    fields: Fields,
    name: Vec<u8>,
    canonical: Canonical,
}

impl Rows<'_> {
    fn read(&mut self, chunk: &Chunk, sink: &mut Sink<'_>) -> Result<()> {
        if self.json.layout != Layout::Array {
            while self.peek().is_some() {
                self.row(sink)?;
            }
            return Ok(());
        }
        if chunk.index == 0 {
            self.eat(b'[');
            if self.peek() != Some(b']') {
                self.row(sink)?;
            }
        }
        while self.eat(b',') {
            self.row(sink)?;
        }
        match (self.eat(b']'), self.peek()) {
            (true, None) => Ok(()),
            (false, None) if !chunk.is_last => Ok(()),
            (true, Some(_)) => Err(self.expected("nothing after the array")),
            (false, _) => Err(self.expected(", or ]")),
        }
    }

    fn row(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        if self.peek() != Some(b'{') {
            let advice = advice!["each row must be an object; for plain text, give ", Setting::text("format", "lines")];
            return Err(self.expected("an object").with_advice(advice));
        }
        let (start, rest) = (self.at, &self.data[self.at..]);
        let line = match &self.data[self.line.1..start] {
            b"\n" => self.line.0 + 1,
            passed => self.line.0 + count_lines(passed),
        };
        // Parsing each line alone makes the outcome the same wherever the pieces were cut.
        let text = if self.json.layout == Layout::Lines { split_line(rest).0 } else { rest };
        let mut parser = Jiter::new(text).with_allow_inf_nan();
        let parsed = self.object(&mut parser);
        self.at += parsed.as_ref().err().and_then(|stop| stop.1).unwrap_or(parser.current_index()).min(text.len());
        parsed.map_err(|stop| stop.0)?;
        self.line = (line, if self.json.layout == Layout::Lines { self.at } else { start });
        if self.at - start > MAX_ROW {
            return Err(Error::too_long("row").at(line));
        }
        sink.push(line, |out| self.json.writer.write(out, &mut self.fields))
    }

    fn object(&mut self, parser: &mut Jiter<'_>) -> Result<(), Stop> {
        self.fields.clear();
        let mut next = parser.next_object()?;
        while let Some(name) = next {
            if self.json.nfc {
                self.name.clear();
                push_text(&mut self.name, name.as_bytes(), true);
            }
            self.fields.add_name(&self.json.writer, if self.json.nfc { &self.name } else { name.as_bytes() })?;
            self.fields.set_value(|out| self.canonical.cell(parser, out, 1))?;
            next = parser.next_key()?;
        }
        Ok(())
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = self.data.get(self.at) {
            self.at += 1;
        }
        self.data.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        match split_line(&self.data[self.at..]).0 {
            [] => Error::new(format_args!("the JSON is cut short: expected {what}")),
            found => Error::new(format_args!("invalid JSON: expected {what}, found {}", shown(found))),
        }
    }
}
