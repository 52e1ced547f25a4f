//! Finds a table's separator and its header.

use veriset_base::{Setting, advice};

use super::first_line;
use super::records::{Dialect, Records, Span};
use crate::chunks::Chunks;
use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::options::{Format, Options};
use crate::plan::Plan;
use crate::scan::{split_line, whole_lines};

/// The header must end within this many bytes.
const SAMPLE: usize = 1 << 20;
const SAMPLE_ROWS: usize = 200;
/// A header under a title must be among this many rows.
const TITLE_ROWS: usize = 20;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub(super) struct Header {
    pub(super) dialect: Dialect,
    /// Empty if the file has no rows at all.
    pub(super) names: Vec<String>,
    /// Whether the file has no header, so that the names are numbers.
    pub(super) is_numbered: bool,
    pub(super) line: u64,
    pub(super) notes: Vec<String>,
}

/// Reads up to the first row of data.
pub(super) fn read(chunks: &mut Chunks, format: Format, options: &Options, plan: &Plan) -> Result<Header> {
    let announced = take_separator_line(chunks)?;
    let line = chunks.line();
    let (bytes, at_end) = chunks.peek(SAMPLE)?;
    let bytes = if at_end { bytes } else { &bytes[..whole_lines(bytes).unwrap_or(0)] };
    let (quotes, backslash) = (!options.no_quotes, options.escape.is_some());
    let sample = |delimiter| Sample::new(bytes, Dialect { delimiter, quotes, backslash }, line, options, plan);
    let sample = match options.delimiter.or(announced) {
        Some(delimiter) if !delimiter.is_ascii() || b"\"\r\n".contains(&delimiter) => {
            return Err(Error::new(format_args!("{} cannot be a separator", shown([delimiter]))));
        }
        Some(delimiter) => sample(delimiter),
        None if format == Format::Tsv && (options.no_header || bytes.contains(&b'\t')) => sample(b'\t'),
        None => choose(SEPARATORS.map(sample), if format == Format::Tsv { b'\t' } else { b',' })?,
    };

    let mut header = Header { dialect: sample.dialect, names: Vec::new(), is_numbered: false, line, notes: Vec::new() };
    let Some(row) = sample.rows.get(sample.header) else {
        return match sample.fault {
            Some(fault) => Err(fault),
            None if at_end && (options.no_header || options.allow_empty) => Ok(header),
            None if at_end => Err(Error::from(Fault::Empty { expected: "a table has a header" })
                .with_hint("the export may have failed; a table without rows still has its header line")),
            None => Err(Error::new("the first row does not end within the limit of 1 MiB").at(line)),
        };
    };
    // The hint counts from the top of the file, as the option does.
    if let Some(title) = sample.rows[..sample.header].iter().find(|row| row.filled > 0) {
        let text = String::from_utf8_lossy(title.cells[0].raw(bytes)).into_owned();
        if !sample.certain {
            let skip = Setting::number("skip_rows", row.line - 1);
            let error = Error::from(Fault::PossibleTitle { text, header_line: row.line }).at(title.line);
            return Err(error.with_advice(advice![format!("if the header is on line {}, give ", row.line), skip]));
        }
        header.notes.push(format!("skipped the title {} above the header on line {}", shown(text), row.line));
    }
    (header.line, header.names) = (row.line, row.names(bytes));
    let below = sample.rows[sample.header + 1..].iter().filter(|row| row.filled > 0);
    let below: Vec<_> = below.map(|row| row.names(bytes)).collect();
    let is_alone = below.is_empty() && at_end && sample.fault.is_none();
    // A user who names a column by a word in the first line has said that it is the header.
    let is_named =
        |name: &String| first_line::is_word(name) && plan.required().contains(&*plan.fold(&plan.renamed(name)));
    let is_settled = options.no_header || options.header || header.names.iter().any(is_named);
    let value = if is_settled { None } else { first_line::value_in(&header.names, &below) };
    if let Some(cell) = value.filter(|_| !is_alone) {
        return Err(Error::from(Fault::PossibleRow { cell: cell.into() }).at(row.line).with_advice(advice![
            "if the table has no header, give ",
            Setting::on("no_header"),
            "; if this line is the header, give ",
            Setting::on("header"),
        ]));
    }
    if value.is_some() {
        header.notes.push("the only line holds values, so it is read as a row with the columns 1, 2 and so on".into());
    }
    if options.no_header || value.is_some() {
        header.names = (1..=row.cells.len()).map(|number| number.to_string()).collect();
        header.is_numbered = true;
        return Ok(header);
    }
    if header.names[0].starts_with('\u{feff}') {
        return Err(Error::new("a stray byte-order mark starts the header").at(row.line).with_hint("remove it"));
    }
    if row.cells.len() > 1 && row.cells[1..].iter().all(|cell| !cell.quoted && cell.raw(bytes).starts_with(b" ")) {
        header.notes.push("a space follows each separator in the header; in rows, such spaces count as data".into());
    }
    let end = row.end;
    chunks.consume(end);
    Ok(header)
}

/// Excel's `sep=;`.
fn take_separator_line(chunks: &mut Chunks) -> Result<Option<u8>> {
    let (bytes, _) = chunks.peek(4096)?;
    let (line, rest) = split_line(bytes);
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, padding @ ..] = line else { return Ok(None) };
    if separator.is_ascii_alphanumeric() || padding.iter().any(|byte| byte != separator) {
        return Ok(None);
    }
    let (separator, length) = (*separator, bytes.len() - rest.map_or(0, <[u8]>::len));
    chunks.consume(length);
    Ok(Some(separator))
}

/// Takes the one separator that makes a table of the sample.
fn choose(samples: [Sample; 4], usual: u8) -> Result<Sample> {
    // Best is a regular table under a sure header, then a sure header over irregular rows, which will be reported.
    // A separator that the first line lacks ranks below a table of one column, unless that line is surely a title.
    let rank = |sample: &Sample| match (sample.width() > 1 && sample.certain, sample.is_regular()) {
        (true, true) => 4,
        (true, false) => 3,
        (false, true) if sample.width() > 1 && sample.rows.len() > sample.header + 1 => 2,
        (false, _) => u8::from(sample.dialect.delimiter == usual),
    };
    let best = samples.iter().map(rank).max();
    let mut samples: Vec<_> = samples.into_iter().filter(|sample| Some(rank(sample)) == best).collect();
    // One that must skip a title is worse than one that need not.
    let least = samples.iter().map(|sample| sample.header).min();
    samples.retain(|sample| Some(sample.header) == least);
    if let [first, second, ..] = &samples[..]
        && best == Some(4)
    {
        let candidates = [first, second].map(|sample| sample.dialect.delimiter);
        let advice = advice!["name it, as in ", Setting::text("delimiter", char::from(candidates[0]))];
        return Err(Error::from(Fault::AmbiguousSeparator { candidates }).with_advice(advice));
    }
    Ok(samples.into_iter().rev().max_by_key(Sample::width).expect("the best rank is that of some sample"))
}

/// The top of the file, as one separator splits it.
struct Sample {
    dialect: Dialect,
    rows: Vec<SampleRow>,
    fault: Option<Error>,
    /// The index of the likeliest header.
    header: usize,
    /// Whether what lies above it can only be a title.
    certain: bool,
}

struct SampleRow {
    cells: Vec<Span>,
    /// How many cells hold more than spaces.
    filled: usize,
    line: u64,
    end: usize,
}

impl SampleRow {
    fn names(&self, bytes: &[u8]) -> Vec<String> {
        let name = |cell: &Span| String::from_utf8_lossy(cell.text(bytes, &mut Vec::new())).trim().to_owned();
        self.cells.iter().map(name).collect()
    }
}

impl Sample {
    fn new(bytes: &[u8], dialect: Dialect, line: u64, options: &Options, plan: &Plan) -> Self {
        let mut sample = Self { dialect, rows: Vec::new(), fault: None, header: 0, certain: true };
        let (mut records, mut cells) = (Records::new(bytes, dialect, line), Vec::new());
        let (mut kept, mut after_blank) = (0, false);
        while kept < SAMPLE_ROWS {
            match records.next(&mut cells) {
                Ok(Some(line)) => {
                    let filled = cells.iter().filter(|cell| !cell.raw(bytes).trim_ascii().is_empty()).count();
                    // One empty row stands for a run of them.
                    if !std::mem::replace(&mut after_blank, filled == 0) || filled > 0 {
                        sample.rows.push(SampleRow { cells: cells.clone(), filled, line, end: records.position });
                        kept += 1;
                    }
                }
                Ok(None) => break,
                Err(fault) => {
                    sample.fault = Some(fault);
                    break;
                }
            }
        }
        let first = sample.rows.iter().position(|row| row.filled > 0);
        sample.header = first.unwrap_or(if options.no_header { 0 } else { sample.rows.len() });
        if !options.no_header && options.skip_rows == 0 && first.is_some() {
            sample.find_title(bytes, plan);
        }
        sample
    }

    /// A title is one or more rows that have only a first cell, above a row that has several.
    fn find_title(&mut self, bytes: &[u8], plan: &Plan) {
        let rows = &self.rows[self.header..];
        let is_lone = |row: &SampleRow| row.filled == 0 || row.filled == 1 && !row.cells[0].raw(bytes).is_empty();
        let Some(below) = rows.iter().take(TITLE_ROWS).position(|row| !is_lone(row)) else { return };
        if below == 0 || rows[below].filled < 2 {
            return;
        }
        let (title, candidate, body) = (&rows[..below], &rows[below], &rows[below + 1..]);
        let width = candidate.cells.len();
        if body.iter().any(|row| row.filled > 0 && row.cells.len() != width) {
            return;
        }
        let named = plan.required();
        let has_named = |row: &SampleRow| {
            let names: Vec<_> = row.names(bytes).iter().map(|name| plan.fold(&plan.renamed(name))).collect();
            !named.is_empty() && named.iter().all(|wanted| names.iter().any(|name| name == wanted))
        };
        if has_named(&title[0]) {
            return;
        }
        let is_number = |name: &String| name.parse::<f64>().is_ok();
        let looks_like_names = candidate.filled == width && !candidate.names(bytes).iter().any(is_number);
        let set_apart = title[below - 1].filled == 0
            || title[0].cells.len() == width && width > 2 && below == 1
            || title.iter().all(|row| row.filled == 0 || row.cells[0].raw(bytes).starts_with(b"# "));
        self.certain = has_named(candidate) || set_apart && looks_like_names && body.iter().any(|row| row.filled > 0);
        self.header += below;
    }

    fn width(&self) -> usize {
        self.rows.get(self.header).map_or(0, |row| row.cells.len())
    }

    fn is_regular(&self) -> bool {
        self.rows.iter().skip(self.header).all(|row| row.filled == 0 || row.cells.len() == self.width())
            && (self.fault.is_none() || self.rows.len() > self.header + 1)
    }
}
