//! A file as the keys and values of a dictionary.

use veriset_base::{Setting, advice};

use crate::batch::Skipped;
use crate::elements::{Elements, Summary};
use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::input::{Input, Progress};
use crate::limits::{MAX_COLUMNS, MAX_KEY, MAX_ROW};
use crate::metadata::Metadata;
use crate::options::{Format, Options, StrayRows};
use crate::plan::{Plan, list_columns};
use crate::row::{Kind, RawCells, push_object};
use crate::source::unit_of;

/// An opened file, to be read as a dictionary's entries.
///
/// A line is a key with an empty value, and blank lines are skipped. A row's key is its key columns joined by tabs,
/// and its value is the value column or else the whole row as a JSON object. Repeated keys are passed on as they come.
pub struct Entries {
    elements: Elements,
    shape: Shape,
    metadata: Vec<Metadata>,
    removed: Vec<Vec<u8>>,
}

/// One key and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// At most [`MAX_KEY`] bytes.
    pub key: &'a [u8],
    /// At most [`MAX_ROW`] bytes.
    pub value: &'a [u8],
    /// The line on which it starts. In an input that has no lines, its row.
    pub line: u64,
}

/// Which columns make a key and a value. The names are folded.
struct Shape {
    plan: Plan,
    key: Vec<String>,
    /// Whether the key is only what follows the last slash, which is the name that a download gets.
    by_base_name: bool,
    value: Option<String>,
    empty_keys: StrayRows,
    total_row: StrayRows,
    /// Whether a line of only white space is left out.
    skips_spaces: bool,
}

impl Entries {
    /// Opens the input and reads its header. A table needs `key` unless it has only one column; lines take none.
    ///
    /// Without `key`, a checksum list maps each file's name to its checksum, and a Debian index maps the last part of
    /// each `Filename` to the package's fields.
    pub fn open(input: impl Into<Input>, options: &Options, key: &[String], value: Option<&str>) -> Result<Self> {
        let input = input.into().listed()?;
        let format = options.format_of(&input);
        if format == Format::Crl {
            if !key.is_empty() || value.is_some() {
                return Err(Error::new("a revocation list takes no key or value column: its key is the serial"));
            }
            return Self::open_revocations(vec![input], options, None, false);
        }
        let mut plan = Plan::new(options)?;
        let by_base_name = format == Format::Deb822 && key.is_empty();
        let (key, value) = match format {
            Format::Checksums if key.is_empty() => (&["file".to_owned()][..], value.or(Some("checksum"))),
            Format::Deb822 if key.is_empty() => (&["Filename".to_owned()][..], value),
            _ => (key, value),
        };
        let mut key: Vec<_> = key.iter().map(|name| plan.fold(name)).collect();
        let value = value.map(|name| plan.fold(name));
        plan.needed = key.iter().chain(&value).cloned().collect();
        (plan.spelled, plan.only_needed) = (true, value.is_some());
        let elements = Elements::with_plan(input, options, &plan).map_err(|error| match error.fault() {
            Fault::Empty { .. } => {
                error.with_advice(advice!["the export may have failed; if not, give ", Setting::on("allow_empty")])
            }
            _ => error,
        })?;

        if format.has_columns() && key.is_empty() {
            let [only] = elements.columns() else {
                let columns = elements.columns().to_vec();
                let listed = if columns.is_empty() { String::new() } else { format!("; {}", list_columns(&columns)) };
                let error = Error::from(Fault::NoKey { columns }).in_file(elements.name(), "line");
                return Err(error.with_advice(advice!["name it with ", Setting::any("key"), listed]));
            };
            key.push(plan.fold(only));
        }

        let family = match format {
            Format::Lines | Format::Hex => "lines",
            Format::Checksums | Format::Deb822 => format.name(),
            _ => "table",
        };
        let mut metadata = vec![Metadata::new(Metadata::FORMAT, family)];
        if !key.is_empty() && !by_base_name {
            metadata.push(Metadata::new(Metadata::KEY_COLUMNS, key.join("\t")));
        }
        metadata.extend(value.clone().map(|name| Metadata::new(Metadata::VALUE_COLUMN, name)));
        metadata.extend(plan.nfc.then(|| Metadata::new(Metadata::NORMALIZE, "nfc")));
        metadata.sort_by_key(|entry| entry.name);
        let empty_keys = match options.empty_keys {
            StrayRows::Error if options.exact => StrayRows::Keep,
            chosen => chosen,
        };
        let total_row = if format.is_separated() { options.total_row } else { StrayRows::Keep };
        let skips_spaces = format == Format::Lines && !options.exact;
        let shape = Shape { plan, key, by_base_name, value, empty_keys, total_row, skips_spaces };
        Ok(Self { elements, shape, metadata, removed: Vec::new() })
    }

    /// Opens one issuer's revocation lists together: complete lists of any scopes, and deltas that extend them. Each
    /// revoked serial maps to a JSON object with its `date` and `reason`.
    ///
    /// `previous` is the dictionary's present value for [`Metadata::CRL_COVERAGE`]; a list older than it is refused.
    /// With `merge` the dictionary's entries are to stay: the inputs must be deltas, and the caller must also delete
    /// the keys of [`removed`](Self::removed).
    #[cfg_attr(not(feature = "crl"), allow(unused_variables))]
    pub fn open_revocations(
        inputs: Vec<Input>,
        options: &Options,
        previous: Option<&[u8]>,
        merge: bool,
    ) -> Result<Self> {
        #[cfg(not(feature = "crl"))]
        return Err(Error::left_out("crl"));
        #[cfg(feature = "crl")]
        {
            let mut plan = Plan::new(&Options::default())?;
            (plan.chosen, plan.needed) = (["date".into(), "reason".into()].into(), ["serial".into()].into());
            let name = inputs.iter().map(|input| input.name.as_str()).collect::<Vec<_>>().join(", ");
            let (previous, mut removed) = (crate::crl::Previous { coverage: previous, merge }, Vec::new());
            let mut elements = Elements::new(name, Format::Crl, &plan, |progress| {
                let opened;
                (opened, removed) = crate::crl::open(inputs, options, &plan, previous, progress)?;
                Ok(opened)
            })?;
            let mut metadata = std::mem::take(&mut elements.opened.metadata);
            metadata.push(Metadata::new(Metadata::FORMAT, "crl"));
            let shape = Shape {
                plan,
                key: vec!["serial".into()],
                by_base_name: false,
                value: None,
                empty_keys: StrayRows::Error,
                total_row: StrayRows::Keep,
                skips_spaces: false,
            };
            Ok(Self { elements, shape, metadata, removed })
        }
    }

    /// The keys to delete when merging: the serials that a delta list releases. None is also among the entries.
    pub fn removed(&self) -> &[Vec<u8>] {
        &self.removed
    }

    /// The input's name in messages.
    pub fn name(&self) -> &str {
        self.elements.name()
    }

    /// The format in which it is read.
    pub fn format(&self) -> Format {
        self.elements.format()
    }

    /// What the dictionary's head should record, in order of name.
    pub fn metadata(&self) -> &[Metadata] {
        &self.metadata
    }

    /// A gauge that follows the reading.
    pub fn progress(&self) -> Progress {
        self.elements.progress()
    }

    /// Passes each entry to `visit`, in the file's order.
    pub fn for_each<E: From<Error>>(self, mut visit: impl FnMut(Entry<'_>) -> Result<(), E>) -> Result<Summary, E> {
        let Self { elements, shape, .. } = self;
        let (name, format) = (elements.name().to_owned(), elements.format());
        let (mut buffers, mut blank) = (Buffers::default(), Skipped::default());
        // A row that would be one of totals if it were the last waits here for the next.
        let mut held: Option<(Vec<u8>, Vec<u8>, u64)> = None;
        let mut summary = elements.for_each(|batch| {
            for (index, element) in batch.iter().enumerate() {
                let line = batch.line(index);
                match shape.split(element, &mut buffers) {
                    Ok(Some((key, value))) => {
                        if let Some((key, value, line)) = held.take() {
                            visit(Entry { key: &key, value: &value, line })?;
                        }
                        if shape.total_row != StrayRows::Keep && is_total(key) {
                            held = Some((key.to_vec(), value.to_vec(), line));
                        } else {
                            visit(Entry { key, value, line })?;
                        }
                    }
                    Ok(None) => blank.add(line),
                    Err(error) => return Err(error.at(line).in_file(&name, unit_of(format)).into()),
                }
            }
            Ok::<_, E>(())
        })?;
        if let Some((key, _, line)) = held {
            if shape.total_row == StrayRows::Error {
                let [skip, keep] = ["skip", "keep"].map(|choice| Setting::text("total_row", choice));
                let error = Error::from(Fault::TotalRow { key: String::from_utf8_lossy(&key).trim().into() });
                let advice = advice!["give ", skip, " to leave it out, or ", keep];
                return Err(error.at(line).in_file(&name, "line").with_advice(advice).into());
            }
            summary.count -= 1;
            summary.notes.push(format!("{name}: skipped the row of totals on line {line}"));
        }
        summary.count -= blank.count;
        let what = if format.has_columns() { "keyless row" } else { "blank line" };
        summary.notes.extend(blank.note(what).map(|note| format!("{name}: {note}")));
        Ok(summary)
    }
}

/// Whether a key is what a spreadsheet calls its sums. In lower case it is more likely an ordinary key.
fn is_total(key: &[u8]) -> bool {
    let word = key.strip_suffix(b":").unwrap_or(key).trim_ascii();
    let is_known = |known: &&str| known.as_bytes().eq_ignore_ascii_case(word);
    word.first().is_some_and(u8::is_ascii_uppercase) && ["total", "totals", "grand total"].iter().any(is_known)
}

#[derive(Default)]
struct Buffers {
    key: Vec<u8>,
    value: Vec<u8>,
    name: Vec<u8>,
}

/// A key and its value, or `None` for a line or row that is skipped.
type Split<'a> = Option<(&'a [u8], &'a [u8])>;

impl Shape {
    fn split<'a>(&self, element: &'a [u8], buffers: &'a mut Buffers) -> Result<Split<'a>> {
        let split = match self.key.is_empty() {
            true if self.skips_spaces && element.trim_ascii().is_empty() => None,
            true => (self.plan.exact || !element.is_empty()).then_some((element, &[][..])),
            false => self.split_row(element, buffers)?,
        };
        match split {
            Some((key, _)) if key.len() > MAX_KEY => {
                Err(Fault::TooLong { what: format!("key {}", shown(key)), limit: MAX_KEY }.into())
            }
            Some((_, value)) if value.len() > MAX_ROW => Err(Error::too_long("value")),
            _ => Ok(split),
        }
    }

    fn split_row<'a>(&self, element: &'a [u8], buffers: &'a mut Buffers) -> Result<Split<'a>> {
        let Buffers { key, value, name } = buffers;
        let mut folds_to = |spelled: &[u8], folded: &str| {
            name.clear();
            self.plan.push_folded(name, spelled);
            name == folded.as_bytes()
        };
        let mut cell = |column: &str, role: &str| match RawCells(element).find(|cell| folds_to(cell.0, column)) {
            Some((_, Kind::Null, _)) => Err(Error::new(format_args!("the {role} column {} is null", shown(column)))),
            Some((_, _, text)) => Ok(text),
            None => Err(Error::new(format_args!("the row has no {role} column {}", shown(column)))),
        };

        key.clear();
        let mut lacking = None;
        for (index, column) in self.key.iter().enumerate() {
            let mut part = cell(column, "key").unwrap_or_else(|error| {
                lacking.get_or_insert(error);
                &[]
            });
            if self.by_base_name {
                part = &part[memchr::memrchr(b'/', part).map_or(0, |slash| slash + 1)..];
            }
            if self.key.len() > 1 && part.contains(&b'\t') {
                let cause = format!("{} in the key column {} holds a tab", shown(part), shown(column));
                return Err(
                    Error::new(cause).with_hint("tabs join the parts of a composite key, so no part may hold one")
                );
            }
            key.extend((index > 0).then_some(b'\t'));
            key.extend_from_slice(&part[..part.len().min(MAX_KEY + 1)]);
        }
        if key.trim_ascii().is_empty() {
            let choice = |word| Setting::text("empty_keys", word);
            match (self.empty_keys, lacking.take()) {
                (StrayRows::Skip, _) => return Ok(None),
                (_, Some(error)) => {
                    return Err(error.with_advice(advice!["to leave such rows out, give ", choice("skip")]));
                }
                (StrayRows::Error, None) => {
                    let advice = advice!["give ", choice("skip"), " to leave such rows out, or ", choice("keep")];
                    return Err(Error::from(Fault::EmptyKey { columns: self.key.clone() }).with_advice(advice));
                }
                (StrayRows::Keep, None) => {}
            }
        }
        if let Some(error) = lacking {
            return Err(error);
        }
        if let Some(column) = &self.value {
            let whole = " the value is the whole row as JSON, which can hold a null or lack a column";
            let advise = |error: Error| error.with_advice(advice!["without ", Setting::any("value"), whole]);
            return Ok(Some((key, cell(column, "value").map_err(advise)?)));
        }
        // Escapes can make a row six times as long, so what cannot fit is refused before it is written.
        let long_escapes = || element.iter().filter(|byte| matches!(byte, 0..8 | 11 | 14..32)).count();
        if element.len() > MAX_ROW / 6 && long_escapes() > MAX_ROW / 6 + 3 * MAX_COLUMNS {
            return Err(Error::too_long("value"));
        }
        let chosen = &self.plan.chosen;
        let is_left_out =
            |key: &String| !chosen.is_empty() && !chosen.contains(key) || self.plan.excluded.contains(key);
        let mut unchosen = |spelled: &[u8]| self.key.iter().any(|key| is_left_out(key) && folds_to(spelled, key));
        value.clear();
        push_object(value, RawCells(element).filter(|cell| !unchosen(cell.0)));
        Ok(Some((key, value)))
    }
}
