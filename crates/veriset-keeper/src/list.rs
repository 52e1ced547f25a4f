//! From files and typed words to elements.
//!
//! An element is a line, the cell of a table with one column, or else a row as canonical JSON. Whatever is read for an
//! existing set is spelled as that set spells it.

use std::collections::HashMap;
use std::io::Cursor;

use crate::spelling::{Form, Spelling, Survey};
use crate::{AccumulatorError, Public};
use veriset_base::{Error, Result};
use veriset_records::{Elements, Format, Input, Options, Recipe, Row};

const MISFIT: &str = "is not spelled as this set's elements are";

/// The elements of a file, in its order.
pub struct List {
    /// The elements.
    pub elements: Vec<Vec<u8>>,
    /// Remarks for the user.
    pub notes: Vec<String>,
    lines: Vec<u64>,
    name: String,
    spelling: Spelling,
}

impl List {
    /// Reads the first elements of a new set.
    pub fn read(input: impl Into<Input>, options: &Options) -> Result<Self> {
        Self::read_as(None, input.into(), options)
    }

    /// Reads elements in the way that those of `public` were read.
    pub fn read_for(public: &Public, input: impl Into<Input>, options: &Options) -> Result<Self> {
        Self::read_like(&Spelling::of(public)?, input.into(), options.clone())
    }

    fn read_like(set: &Spelling, input: Input, mut options: Options) -> Result<Self> {
        options.normalize = options.normalize.or(set.recipe.normalization());
        options.exact |= matches!(set.form, Form::Rows { exact: true, .. });
        if options.columns.is_empty() {
            options.columns = set.recipe.columns().map(Into::into).collect();
        }
        if options.types.is_empty() {
            options.types = set.recipe.types().map(|(name, declared)| (name.into(), declared)).collect();
        }
        Self::read_as(Some(set), input, &options)
    }

    fn read_as(set: Option<&Spelling>, input: Input, options: &Options) -> Result<Self> {
        let file = Elements::open(input, options)?;
        let rows = file.recipe().is_rows();
        let one_column = rows && (file.columns().len() == 1 || file.recipe().columns().count() == 1);
        let recipe = if one_column { recipe_of_lines(options)? } else { file.recipe().clone() };
        let form = match file.recipe().types().next() {
            Some((_, declared)) if one_column => Form::Cell(declared),
            _ if file.format() == Format::Hex => Form::Hex,
            _ => Form::Text,
        };
        let (name, spelling) = (file.name().to_owned(), Spelling { recipe, form });
        if let Some(set) = set {
            let differently = |how| Error::input(format!("the set and {name} were read differently: {how}"));
            if let Some(how) = set.recipe.difference(&spelling.recipe) {
                return Err(differently(how));
            }
            if let Form::Cell(declared) = spelling.form
                && set.form != spelling.form
            {
                return Err(
                    differently(format!("the second has the type {declared} (see --type)")).with_hint(set.hint())
                );
            }
        }
        let mut list = Self { elements: vec![], notes: vec![], lines: vec![], name, spelling };
        let (tidy, mut blank) = (!options.exact && file.format() != Format::Hex, 0);
        let mut survey = Survey::new(&file, options);
        let summary = file.for_each(|batch| {
            for (index, element) in batch.iter().enumerate() {
                let fault = |what: &str| Error::input(format!("{}: line {}: {what}", list.name, batch.line(index)));
                let element: Vec<u8> = match rows.then(|| Row::decode(element)) {
                    None => element.to_vec(),
                    Some(None) => {
                        return Err(fault("several columns have no name").with_hint("choose some with --columns"));
                    }
                    Some(Some(row)) if one_column => row.cells().iter().flat_map(|cell| cell.text.bytes()).collect(),
                    Some(Some(row)) => {
                        match set {
                            None => survey.add(&row),
                            Some(set) => {
                                set.misfit(&row).map_or(Ok(()), |how| Err(fault(&how).with_hint(set.hint())))?
                            }
                        }
                        row.to_json().into()
                    }
                };
                // A stray blank line must not put the empty string on an allow-list.
                if tidy && element.trim_ascii().is_empty() {
                    blank += 1;
                } else {
                    list.lines.push(batch.line(index));
                    list.elements.push(element);
                }
            }
            Ok::<_, Error>(())
        })?;
        // Messages quote elements, and witness files list them.
        if list.elements.iter().any(|element| element.starts_with(b"veriset-accumulator-secret:")) {
            return Err(Error::input(format!("{}: holds a secret, not elements", list.name))
                .with_hint("give the secret's file with --secret"));
        }
        match set {
            None if list.spelling.recipe.is_rows() => list.spelling.form = survey.finish(&list.spelling.recipe),
            Some(set) if matches!(set.form, Form::Hex | Form::Cell(_)) && set.form != list.spelling.form => {
                for index in 0..list.elements.len() {
                    let element = set.element(&list.elements[index]);
                    list.elements[index] = element.ok_or_else(|| list.about(index, MISFIT).with_hint(set.hint()))?;
                }
            }
            _ => {}
        }
        list.notes = summary.notes;
        let tidy = tidy && set.is_none_or(|set| set.form != Form::Hex);
        if blank > 0 {
            list.notes.retain(|note| !note.contains("blank line counts"));
            list.notes.push(format!("{}: blank lines skipped: {blank} (--exact keeps them)", list.name));
        }
        if let Some(index) = list.elements.iter().position(|element| tidy && element.trim_ascii() != element) {
            list.notes.push(list.about(index, "starts or ends with a space, which is part of the element").to_string());
        }
        if list.elements.is_empty() {
            list.notes.push(format!("{}: holds no elements", list.name));
        }
        Ok(list)
    }

    /// What [`Accumulator::with_note`](super::Accumulator::with_note) should record for a set of these elements.
    pub fn note(&self) -> Vec<u8> {
        self.spelling.to_bytes()
    }

    /// Refuses a repeat, naming both lines.
    pub fn check_distinct(&self) -> Result<()> {
        let mut seen = HashMap::with_capacity(self.elements.len());
        for (index, element) in self.elements.iter().enumerate() {
            if let Some(first) = seen.insert(element, index) {
                let error = self.about(index, format_args!("is on line {} too", self.lines[first]));
                return Err(error.with_hint("a set holds each element once; `sort -u` drops repeated lines"));
            }
        }
        Ok(())
    }

    /// Names the line and the element, where an error is about one of these.
    pub fn locate(&self, error: AccumulatorError) -> Error {
        match error {
            AccumulatorError::AlreadyMember(index) => self.about(index, "is a member already"),
            AccumulatorError::NotMember(index) => self.about(index, "is not a member"),
            other => other.into(),
        }
    }

    fn about(&self, index: usize, what: impl std::fmt::Display) -> Error {
        Error::input(format!("{}: line {}: {} {what}", self.name, self.lines[index], shown(&self.elements[index])))
    }
}

/// The element that a typed word stands for in the set of `public`. A row is typed as a JSON object, and an element of
/// a set that was read in hexadecimal is typed in hexadecimal.
pub fn typed(public: &Public, word: &[u8]) -> Result<Vec<u8>> {
    let set = Spelling::of(public)?;
    let element = if set.recipe.is_rows() {
        let mut options = Options::default();
        options.format = Some(Format::Jsonl);
        let row = List::read_like(&set, Input::stream(shown(word), Cursor::new(word.to_vec())), options);
        row.and_then(|list| <[_; 1]>::try_from(list.elements).map(|[row]| row).map_err(|_| Error::input("not one row")))
    } else {
        set.element(word).ok_or_else(|| Error::input(format!("{} {MISFIT}", shown(word))))
    };
    element.map_err(|error| error.with_hint(set.hint()))
}

/// As [`typed`], for bytes that are not, or are no longer, in hexadecimal.
pub fn raw(public: &Public, bytes: &[u8]) -> Result<Vec<u8>> {
    if is_hex(public) { typed(public, hex::encode(bytes).as_bytes()) } else { typed(public, bytes) }
}

/// Whether the set of `public` was read in hexadecimal.
pub fn is_hex(public: &Public) -> bool {
    Spelling::of(public).is_ok_and(|set| set.form == Form::Hex)
}

/// An element for a message: quoted, escaped and cut short.
pub fn shown(element: &[u8]) -> String {
    let text = String::from_utf8_lossy(&element[..element.len().min(80)]);
    format!("{text:?}{}", if element.len() > 80 { "..." } else { "" })
}

fn recipe_of_lines(options: &Options) -> Result<Recipe> {
    let mut lines = Options::default();
    lines.normalize = options.normalize;
    Ok(Elements::open(Input::stream("lines", std::io::empty()), &lines)?.recipe().clone())
}
