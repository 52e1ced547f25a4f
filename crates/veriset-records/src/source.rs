//! What every format provides, and the choice among them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::input;
use crate::plan::Plan;
use crate::{ColumnType, Error, Format, Input, Metadata, Options, Progress, Recipe, Result};
use crate::{checksums, csv, deb822, json, lines};

/// An opened input, which threads read together.
pub(crate) trait Source: Send + Sync {
    /// Takes the next piece of the input and gives its elements to `sink`. Returns false when none is left.
    /// `chunk` is the calling thread's own buffer.
    fn step(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<bool>;

    /// Makes the checks that need the whole input, and may add notes.
    fn finish(&self, _count: u64, _notes: &mut Vec<String>) -> Result<()> {
        Ok(())
    }
}

/// A text format whose records can be told apart without parsing them.
pub(crate) trait Syntax: Send + Sync + 'static {
    /// The length of the whole records at the start of `bytes`, if there are any.
    fn cut(&self, bytes: &[u8], is_first: bool) -> Option<usize>;

    /// The error for `bytes` that hold no whole record and are past the limit.
    fn too_long(&self, bytes: &[u8]) -> Error;

    fn parse(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<()>;

    /// As [`Source::finish`].
    fn finish(&self, _count: u64, _notes: &mut Vec<String>) -> Result<()> {
        Ok(())
    }
}

struct Text<S>(Mutex<Chunks>, S);

impl<S: Syntax> Source for Text<S> {
    fn step(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<bool> {
        let Self(chunks, syntax) = self;
        // A poisoned lock means that another thread's panic is on its way to the caller.
        let Ok(mut chunks) = chunks.lock() else { return Ok(false) };
        if !chunks.next(chunk, |bytes, is_first| syntax.cut(bytes, is_first), |bytes| syntax.too_long(bytes))? {
            return Ok(false);
        }
        drop(chunks);
        syntax.parse(chunk, sink).map(|()| true)
    }

    fn finish(&self, count: u64, notes: &mut Vec<String>) -> Result<()> {
        self.1.finish(count, notes)
    }
}

/// A source, and what opening it has shown.
pub(crate) struct Opened {
    pub(crate) source: Box<dyn Source>,
    /// The names of the header or schema, trimmed.
    pub(crate) header: Vec<String>,
    /// The types of the schema, by folded name.
    pub(crate) types: BTreeMap<String, ColumnType>,
    pub(crate) notes: Vec<String>,
    #[cfg_attr(not(feature = "crl"), allow(dead_code))]
    pub(crate) metadata: Vec<Metadata>,
}

impl Opened {
    pub(crate) fn new(source: impl Source + 'static) -> Self {
        let source = Box::new(source);
        Self { source, header: Vec::new(), types: BTreeMap::new(), notes: Vec::new(), metadata: Vec::new() }
    }

    pub(crate) fn text(chunks: Chunks, syntax: impl Syntax) -> Self {
        Self::new(Text(Mutex::new(chunks), syntax))
    }

    pub(crate) fn recipe(&self, format: Format, plan: &Plan) -> Recipe {
        if format.has_columns() {
            return plan.recipe(self.types.clone());
        }
        Recipe::new(false, plan.nfc, BTreeSet::new(), []).with_exact(plan.exact)
    }
}

/// What the number of an element counts.
pub(crate) fn unit_of(format: Format) -> &'static str {
    match format {
        Format::Parquet => "row",
        Format::Crl => "entry",
        _ => "line",
    }
}

pub(crate) fn open(
    input: Input,
    format: Format,
    options: &Options,
    plan: &Plan,
    progress: &mut Progress,
) -> Result<Opened> {
    check_options(format, options, plan)?;
    #[cfg(feature = "crl")]
    if format == Format::Crl {
        return Ok(crate::crl::open(vec![input], options, plan, Default::default(), progress)?.0);
    }
    let origin = input.origin;
    let skips = matches!(format, Format::Lines | Format::Hex | Format::Csv | Format::Tsv | Format::Checksums);
    let mut text = |origin| {
        let mut stream = input::open(origin, progress)?;
        let exact = format == Format::Lines && options.exact;
        if !exact || options.encoding.is_some() {
            stream = input::decode(stream, options.encoding.as_deref())?;
        }
        let mut chunks = Chunks::new(stream);
        (chunks.piece, chunks.exact) = (options.piece, exact);
        chunks.skip_lines(if skips { options.skip_rows } else { 0 }).map(|()| chunks)
    };
    let mut opened = match format {
        Format::Lines | Format::Hex => lines::open(text(origin)?, format, plan),
        Format::Csv | Format::Tsv => csv::open(text(origin)?, format, options, plan)?,
        Format::Json | Format::Jsonl => json::open(text(origin)?, format, plan)?,
        Format::Checksums => checksums::open(text(origin)?, plan)?,
        Format::Deb822 => deb822::open(text(origin)?, plan),
        #[cfg(feature = "arrow")]
        Format::Parquet => crate::arrow::open(origin, plan, progress)?,
        _ => return Err(Error::left_out(format)),
    };
    if options.skip_rows > 0 && !skips {
        opened.notes.push(format!("--skip-rows does not apply to {format}, so nothing was skipped"));
    }
    Ok(opened)
}

/// An option about columns that were silently ignored would make a table's rows be compared as lines.
fn check_options(format: Format, options: &Options, plan: &Plan) -> Result<()> {
    if options.issuer.is_some() && format != Format::Crl {
        return Err(Error::new("--issuer is for revocation lists").with_hint("give --format crl"));
    }
    let given = [
        ("--key or --value", !plan.needed.is_empty()),
        ("--type", !options.types.is_empty()),
        ("--columns", !options.columns.is_empty()),
        ("--null", !options.nulls.is_empty()),
        ("--delimiter", options.delimiter.is_some()),
    ];
    match given.iter().find(|(_, given)| *given && !format.has_columns()) {
        Some((option, _)) => Err(Error::new(format_args!("{option} needs a table, but this is read as {format}"))
            .with_hint("name the format, as in --format csv or --format jsonl")),
        None => Ok(()),
    }
}
