//! Rows as JSON objects: one a line, one after another, or in an array.

mod value;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::error::shown;
use crate::plan::{Plan, repeated_name, too_many_columns, trim};
use crate::row::{push_framed, push_null, push_value};
use crate::scan::{Marks, check_utf8, count_lines, split_line, whole_lines};
use crate::source::{Opened, Syntax};
use crate::{ColumnType, Error, Format, Kind, MAX_COLUMNS, MAX_NESTING, MAX_ROW, Result};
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
    plan: Plan,
    /// The columns that options name, in order of name.
    named: Vec<Named>,
}

struct Named {
    name: String,
    declared: Option<ColumnType>,
    is_read: bool,
    is_chosen: bool,
    seen: AtomicBool,
}

pub(crate) fn open(mut chunks: Chunks, format: Format, plan: &Plan) -> Result<Opened> {
    let start = loop {
        let (bytes, at_end) = chunks.peek(4096)?;
        // The last byte stays, since it may be the CR of a CRLF.
        match bytes.trim_ascii_start() {
            [] if !at_end => {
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
    let named = plan.named().into_iter().map(|name| Named {
        name: name.to_owned(),
        declared: plan.types.get(name).copied(),
        is_read: plan.reads(name),
        is_chosen: plan.chosen.contains(name) && plan.reads(name),
        seen: AtomicBool::new(false),
    });
    Ok(Opened::text(chunks, Json { layout, plan: plan.clone(), named: named.collect() }))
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
        let mut parser = Parser::new(text, self.plan.nfc);
        self.rows(&mut parser, chunk, sink)
            .map_err(|error| error.at(chunk.line + count_lines(text.as_bytes()[..parser.at].trim_ascii_end())))
    }

    /// A misspelled column would otherwise be null in every row, and make unequal files equal.
    fn finish(&self, count: u64, _: &mut Vec<String>) -> Result<()> {
        match self.named.iter().find(|column| count > 0 && !column.seen.load(Ordering::Relaxed)) {
            Some(column) => Err(Error::new(format_args!("there is no column {} in any row", shown(&column.name)))),
            None => Ok(()),
        }
    }
}

impl Json {
    fn rows(&self, parser: &mut Parser<'_>, chunk: &Chunk, sink: &mut Sink<'_>) -> Result<()> {
        let (mut members, mut line, mut counted) = (Members::default(), chunk.line, 0);
        let data = parser.data;
        let mut row = |parser: &mut Parser<'_>| {
            parser.peek();
            let start = parser.at;
            line += count_lines(&data[counted..start]);
            counted = start;
            members.parse(parser, &self.plan)?;
            if parser.at - start > MAX_ROW {
                return Err(Error::too_long("row").at(line));
            }
            sink.push(line, |out| self.write(out, &mut members))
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

    fn write(&self, out: &mut Vec<u8>, members: &mut Members) -> Result<()> {
        let Members { text, list, .. } = members;
        let reads_all = self.plan.chosen.is_empty() && !self.plan.only_needed;
        list.sort_unstable_by(|a, b| text[a.folded.clone()].cmp(&text[b.folded.clone()]));
        if let Some([a, b]) = list.windows(2).find(|pair| text[pair[0].folded.clone()] == text[pair[1].folded.clone()])
        {
            return Err(repeated_name("member", &text[a.name.clone()], &text[b.name.clone()]));
        }

        let present = list.len();
        list.iter_mut().for_each(|member| member.is_read = reads_all);
        for column in &self.named {
            let name = column.name.as_bytes();
            match list[..present].binary_search_by(|member| text[member.folded.clone()].cmp(name)) {
                Ok(index) => {
                    (list[index].is_read, list[index].declared) = (column.is_read, column.declared);
                    if !column.seen.load(Ordering::Relaxed) {
                        column.seen.store(true, Ordering::Relaxed);
                    }
                }
                Err(_) if column.is_chosen => {
                    let name = append(text, |text| text.extend_from_slice(name));
                    list.push(Member::new(name.clone(), name, Kind::Null, 0..0));
                }
                Err(_) => {}
            }
        }

        let name = |member: &Member| match self.plan.spelled {
            true => trim(&text[member.name.clone()]),
            false => &text[member.folded.clone()],
        };
        if self.plan.spelled || list.len() > present {
            list.sort_unstable_by_key(name);
        }
        for member in list.iter().filter(|member| member.is_read) {
            push_framed(out, name(member));
            let value = &text[member.value.clone()];
            match member.declared {
                _ if member.kind == Kind::Null => push_null(out),
                Some(declared) => push_value(out, |out| declared.write(out, value, false, name(member)))?,
                None => {
                    out.push(member.kind as u8);
                    push_framed(out, value);
                }
            }
        }
        Ok(())
    }
}

/// The members of one row. The buffers serve row after row.
#[derive(Default)]
struct Members {
    text: Vec<u8>,
    list: Vec<Member>,
    name: Vec<u8>,
}

struct Member {
    name: Range<usize>,
    folded: Range<usize>,
    kind: Kind,
    value: Range<usize>,
    declared: Option<ColumnType>,
    is_read: bool,
}

impl Member {
    fn new(name: Range<usize>, folded: Range<usize>, kind: Kind, value: Range<usize>) -> Self {
        Self { name, folded, kind, value, declared: None, is_read: true }
    }
}

impl Members {
    fn parse(&mut self, parser: &mut Parser<'_>, plan: &Plan) -> Result<()> {
        self.text.clear();
        self.list.clear();
        if !parser.eat(b'{') {
            return Err(parser
                .expected("an object")
                .with_hint("each row must be an object; for plain text, give --format lines"));
        }
        let mut more = !parser.eat(b'}');
        while more {
            if self.list.len() == MAX_COLUMNS {
                return Err(too_many_columns());
            }
            self.name.clear();
            parser.name(&mut self.name)?;
            let name = append(&mut self.text, |text| text.extend_from_slice(&self.name));
            let folded = append(&mut self.text, |text| plan.push_folded(text, &self.name));
            let kind = parser.value(&mut self.text, 1)?;
            let value = folded.end..self.text.len();
            self.list.push(Member::new(name, folded, kind, value));
            more = parser.more(b'}')?;
        }
        Ok(())
    }
}

fn append(text: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
    let start = text.len();
    write(text);
    start..text.len()
}
