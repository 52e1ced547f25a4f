//! From files and typed words to elements.
//!
//! An element is a line, the cell of a table with one column, or else a row as canonical JSON. The recipe by which a
//! set's elements were made is kept in its public value's note, so that a verifier spells an element as the keeper did:
//! another spelling of a member would be proved absent.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;

use super::{AccumulatorError, Public, Secret};
use crate::records::{Elements, Format, Input, Options, Recipe, Row};
use crate::{Error, Result, files};

/// The elements of a file, in its order.
pub struct List {
    /// The elements.
    pub elements: Vec<Vec<u8>>,
    /// Remarks for the user.
    pub notes: Vec<String>,
    lines: Vec<u64>,
    name: String,
    recipe: Recipe,
}

impl List {
    /// Reads the first elements of a new set.
    pub fn read(input: impl Into<Input>, options: &Options) -> Result<Self> {
        let file = Elements::open(input, options)?;
        let rows = file.recipe().is_rows();
        let one_column = rows && (file.columns().len() == 1 || file.recipe().columns().count() == 1);
        let recipe = if one_column { recipe_of_lines(options)? } else { file.recipe().clone() };
        let mut list = Self { elements: vec![], notes: vec![], lines: vec![], name: file.name().into(), recipe };
        let (tidy, mut blank) = (!options.exact && file.format() != Format::Hex, 0);
        let summary = file.for_each(|batch| {
            for (index, element) in batch.iter().enumerate() {
                let element: Vec<u8> = match rows.then(|| Row::decode(element)).flatten() {
                    None => element.to_vec(),
                    Some(row) if one_column => row.cells().iter().flat_map(|cell| cell.text.bytes()).collect(),
                    Some(row) => row.to_json().into(),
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
        list.notes = summary.notes;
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

    /// Reads elements in the way that those of `public` were read.
    pub fn read_for(public: &Public, input: impl Into<Input>, options: &Options) -> Result<Self> {
        let (recipe, mut options) = (recipe_of(public)?, options.clone());
        options.normalize = options.normalize.or(recipe.normalization());
        if options.columns.is_empty() {
            options.columns = recipe.columns().map(Into::into).collect();
        }
        if options.types.is_empty() {
            options.types = recipe.types().map(|(name, declared)| (name.into(), declared)).collect();
        }
        let list = Self::read(input, &options)?;
        match recipe.difference(&list.recipe) {
            Some(how) => Err(Error::input(format!("the set and {} were read differently: {how}", list.name))),
            None => Ok(list),
        }
    }

    /// What [`Accumulator::with_note`](super::Accumulator::with_note) should record for a set of these elements.
    pub fn note(&self) -> Vec<u8> {
        if self.recipe == Recipe::lines() { Vec::new() } else { self.recipe.to_bytes() }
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

/// The element that a typed word stands for in the set of `public`. A row is typed as a JSON object.
pub fn typed(public: &Public, word: &[u8]) -> Result<Vec<u8>> {
    let recipe = recipe_of(public)?;
    if !recipe.is_rows() {
        return Ok(recipe.line_element(word).into_owned());
    }
    let mut options = Options::default();
    options.format = Some(Format::Jsonl);
    let row = List::read_for(public, Input::stream(shown(word), Cursor::new(word.to_vec())), &options);
    let row = row.and_then(|list| <[_; 1]>::try_from(list.elements).map_err(|_| Error::input("not one row")));
    row.map(|[row]| row).map_err(|error| error.with_hint("this set holds rows: give each as a JSON object"))
}

/// Reads a secret file, however an editor has saved it.
pub fn read_secret(path: &Path) -> Result<Secret> {
    Secret::from_text(&files::read_text(path, 4096)?).map_err(|error| Error::from(error).about(path.display()))
}

/// Creates a secret file that only its owner can read, and never over an existing file.
pub fn write_secret(path: &Path, secret: &Secret) -> Result<()> {
    let mut text = secret.to_text();
    text.push('\n');
    files::create_secret(path, text.as_bytes())
}

/// An element for a message: quoted, escaped and cut short.
pub(crate) fn shown(element: &[u8]) -> String {
    let text = String::from_utf8_lossy(&element[..element.len().min(80)]);
    format!("{text:?}{}", if element.len() > 80 { "..." } else { "" })
}

fn recipe_of(public: &Public) -> Result<Recipe> {
    if public.note().is_empty() { Ok(Recipe::lines()) } else { Ok(Recipe::from_bytes(public.note())?) }
}

fn recipe_of_lines(options: &Options) -> Result<Recipe> {
    let mut lines = Options::default();
    lines.normalize = options.normalize;
    Ok(Elements::open(Input::stream("lines", std::io::empty()), &lines)?.recipe().clone())
}
