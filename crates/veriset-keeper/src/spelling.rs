//! How a set spells its elements, as kept in its public value's note.
//!
//! Another spelling of a member would be proved absent, so whatever is asked, added or removed is first put in the
//! set's own form, or refused.

use std::collections::BTreeMap;

use veriset_accumulator::Public;
use veriset_base::{Error, Result, shown};
use veriset_records::{ColumnType, Elements, Format, Kind, Options, Recipe, Row};

use crate::error::KeeperError;

const VERSION: u8 = 1;
/// The kinds of value, each of which has the bit of its number in a column's mask.
const KINDS: [Kind; 9] = {
    use Kind::*;
    [Null, Text, Integer, Decimal, Float, Boolean, Date, Timestamp, Json]
};
/// In a column's mask: a row may lack it.
const OPTIONAL: u16 = 1 << 15;

/// Whether the set of `public` was read in hexadecimal, so that its elements are typed and shown that way.
pub fn is_hex(public: &Public) -> bool {
    Spelling::of(public).is_ok_and(|set| set.form == Form::Hex)
}

#[derive(Clone)]
pub(crate) struct Spelling {
    pub(crate) recipe: Recipe,
    pub(crate) form: Form,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Form {
    /// Lines, or the cells of one untyped column.
    Text,
    /// Bytes that are written in hexadecimal.
    Hex,
    /// The cells of one typed column.
    Cell(ColumnType),
    /// Whole rows, with a mask for each column. With no columns, nothing is known of them.
    Rows { exact: bool, columns: BTreeMap<String, u16> },
}

impl Spelling {
    /// Lines or bytes, as they are.
    pub(crate) fn plain() -> Self {
        Self { recipe: Recipe::lines(), form: Form::Text }
    }

    pub(crate) fn of(public: &Public) -> Result<Self> {
        match public.note() {
            [] => Ok(Self::plain()),
            [version, ..] if *version > VERSION => {
                Err(Error::input(format!("the set's note has format version {version}; a newer Veriset is needed")))
            }
            note @ [_, rest @ ..] => {
                let mut rest = rest;
                let damaged = || Error::input("the set's note does not say how its elements are spelled");
                let recipe = Recipe::from_bytes(take(&mut rest).ok_or_else(damaged)?);
                let recipe = recipe.map_err(|error| Error::from(error).about("the set's note"))?;
                Self::parse(recipe, rest).filter(|spelling| spelling.to_bytes() == note).ok_or_else(damaged)
            }
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        fn put(out: &mut Vec<u8>, bytes: &[u8]) {
            out.extend((bytes.len() as u64).to_be_bytes());
            out.extend(bytes);
        }
        let mut out = vec![VERSION];
        put(&mut out, &self.recipe.to_bytes());
        match &self.form {
            Form::Text if self.recipe == Recipe::lines() => out.clear(),
            Form::Text => out.push(0),
            Form::Hex => out.push(1),
            Form::Cell(declared) => {
                out.push(2);
                put(&mut out, declared.to_string().as_bytes());
            }
            Form::Rows { exact, columns } => {
                out.push(3 + u8::from(*exact));
                for (name, mask) in columns {
                    put(&mut out, name.as_bytes());
                    out.extend(mask.to_be_bytes());
                }
            }
        }
        out
    }

    /// Whether the set holds rows, and was made from a file that had none and named no columns.
    pub(crate) fn lacks_columns(&self) -> bool {
        matches!(&self.form, Form::Rows { columns, .. } if columns.is_empty())
    }

    /// The element that a line or a cell stands for.
    pub(crate) fn element(&self, word: &[u8]) -> Result<Vec<u8>> {
        match &self.form {
            Form::Hex => {
                let digits = word.trim_ascii();
                let digits = digits.strip_prefix(b"0x").or(digits.strip_prefix(b"0X")).unwrap_or(digits);
                let bytes = hex::decode(digits).map_err(|_| self.refusal(word, "it is not hexadecimal"))?;
                Ok(self.recipe.line_element(&bytes).into_owned())
            }
            // The empty string stands for null.
            Form::Cell(declared) if !word.is_empty() => {
                let canonical = str::from_utf8(word).ok().and_then(|text| declared.canonical(text));
                canonical.map(String::into_bytes).ok_or_else(|| self.refusal(word, "it is of another type"))
            }
            _ => Ok(self.recipe.line_element(word).into_owned()),
        }
    }

    /// Refuses a row that cannot be one of this set's.
    pub(crate) fn check_row(&self, row: &Row<'_>) -> Result<()> {
        let Form::Rows { columns, .. } = &self.form else { return Ok(()) };
        let refuse = |reason: String| Err(self.refusal(row.to_json().as_bytes(), &reason));
        for cell in row.cells() {
            match columns.get(cell.column) {
                None => return refuse(format!("the set has no column {}", shown(cell.column))),
                Some(mask) if mask & bit(cell.kind) == 0 => {
                    return refuse(format!(
                        "the set has no {} values in column {}",
                        cell.kind.name(),
                        shown(cell.column)
                    ));
                }
                Some(_) => {}
            }
        }
        let lacks = |name: &str| row.cells().binary_search_by(|cell| cell.column.cmp(name)).is_err();
        match columns.iter().find(|&(name, mask)| mask & OPTIONAL == 0 && lacks(name)) {
            Some((name, _)) => refuse(format!("the row lacks the column {}", shown(name))),
            None => Ok(()),
        }
    }

    pub(crate) fn refusal(&self, element: &[u8], reason: &str) -> Error {
        Error::from(KeeperError::Misspelled { element: element.to_vec(), reason: reason.to_owned() })
            .with_hint(self.hint())
    }

    /// Says how to write this set's elements.
    pub(crate) fn hint(&self) -> String {
        match &self.form {
            Form::Text => "this set holds untyped text".into(),
            Form::Hex => "this set holds bytes: give each element in hexadecimal".into(),
            Form::Cell(declared) => format!("this set holds values of type {declared}, in their standard spelling"),
            Form::Rows { columns, .. } => {
                let mut hint = String::from("this set holds rows: give each as a JSON object");
                for (index, (name, mask)) in columns.iter().enumerate().take(30) {
                    let kinds: Vec<_> =
                        KINDS.into_iter().filter(|&kind| mask & bit(kind) != 0).map(Kind::name).collect();
                    let optional = if mask & OPTIONAL == 0 { "" } else { ", optional" };
                    hint += if index == 0 { " with " } else { ", " };
                    hint += &format!("{} ({}{optional})", shown(name.as_bytes()), kinds.join(" or "));
                }
                hint + if columns.len() > 30 { " and more" } else { "" }
            }
        }
    }

    fn parse(recipe: Recipe, mut rest: &[u8]) -> Option<Self> {
        let form = match (*rest.split_off_first()?, recipe.is_rows()) {
            (0, false) => Form::Text,
            (1, false) => Form::Hex,
            (2, false) => Form::Cell(str::from_utf8(take(&mut rest)?).ok()?.parse().ok()?),
            (tag @ (3 | 4), true) => {
                let mut columns = BTreeMap::new();
                while !rest.is_empty() {
                    let name = str::from_utf8(take(&mut rest)?).ok()?.to_owned();
                    let mask = u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?);
                    columns.insert(name, Some(mask).filter(|mask| mask & !(any_kind() | OPTIONAL) == 0)?);
                }
                Form::Rows { exact: tag == 4, columns }
            }
            _ => return None,
        };
        Some(Self { recipe, form })
    }
}

/// Learns the columns of a set from the rows of its first file.
pub(crate) struct Survey {
    /// For each column, its mask and how many rows have it.
    seen: BTreeMap<String, (u16, u64)>,
    rows: u64,
    /// The columns that are known without any row.
    named: Vec<String>,
    has_header: bool,
    /// Whether a later file that is read in the same way may well have nulls.
    nullable: bool,
    exact: bool,
}

impl Survey {
    pub(crate) fn new(file: &Elements, options: &Options) -> Self {
        let mut named: Vec<String> = file.recipe().columns().map(Into::into).collect();
        if named.is_empty() {
            named.extend(
                file.columns().iter().map(|name| if options.exact { name.clone() } else { name.to_lowercase() }),
            );
        }
        let plain = matches!(file.format(), Format::Csv | Format::Tsv | Format::Json | Format::Jsonl);
        let (has_header, nullable) = (!file.columns().is_empty(), !plain || !options.nulls.is_empty());
        Self { seen: BTreeMap::new(), rows: 0, named, has_header, nullable, exact: options.exact }
    }

    pub(crate) fn add(&mut self, row: &Row<'_>) {
        self.rows += 1;
        for cell in row.cells() {
            match self.seen.get_mut(cell.column) {
                Some((mask, count)) => (*mask, *count) = (*mask | bit(cell.kind), *count + 1),
                None => _ = self.seen.insert(cell.column.into(), (bit(cell.kind), 1)),
            }
        }
    }

    pub(crate) fn finish(mut self, recipe: &Recipe) -> Form {
        if self.rows == 0 {
            self.seen.extend(self.named.drain(..).map(|name| (name, (0, 0))));
        }
        let types: BTreeMap<_, _> = recipe.types().collect();
        let columns = self.seen.into_iter().map(|(name, (mut mask, count))| {
            mask |= match types.get(name.as_str()) {
                Some(declared) => bit(declared.kind()) | bit(Kind::Null),
                None if self.has_header => bit(Kind::Text),
                None if mask & !bit(Kind::Null) == 0 => any_kind(),
                None if mask & bit(Kind::Decimal) != 0 => bit(Kind::Integer),
                None => 0,
            };
            mask |= if self.nullable { bit(Kind::Null) } else { 0 };
            (name, if count < self.rows { mask | OPTIONAL } else { mask })
        });
        Form::Rows { exact: self.exact, columns: columns.collect() }
    }
}

fn bit(kind: Kind) -> u16 {
    1 << kind as u8
}

fn any_kind() -> u16 {
    KINDS.into_iter().map(bit).sum()
}

fn take<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?);
    rest.split_off(..usize::try_from(length).ok()?)
}
