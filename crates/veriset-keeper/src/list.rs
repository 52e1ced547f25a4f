//! From files and typed words to elements.

use std::collections::HashMap;
use std::io::Cursor;

use veriset_accumulator::{Error as AccumulatorError, Public};
use veriset_base::{Advice, Error, Result, Setting, advice, secrets, shown};
use veriset_records::{Elements, Format, Input, Options, Recipe, Row};

use crate::error::KeeperError;
use crate::spelling::{Form, Spelling, Survey};

/// Elements in the form in which a set holds them, in the order in which they were given.
///
/// An element is a line, the cell of a table with one column, or else a row as canonical JSON. Another spelling of a
/// member would be proved absent, so whatever is given for an existing set is put in that set's form or refused. So is
/// any of Veriset's secrets.
pub struct ElementList {
    elements: Vec<Vec<u8>>,
    notes: Vec<Advice>,
    /// The name of the file. Words have none.
    name: Option<String>,
    lines: Vec<u64>,
    spelling: Spelling,
    /// The columns of these rows, if they were read for a set that knows none.
    columns: Option<Form>,
}

impl ElementList {
    /// Reads the first elements of a new set.
    pub fn read(input: impl Into<Input>, options: &Options) -> Result<Self> {
        Self::read_as(None, input.into(), options)
    }

    /// Reads elements in the way that those of `public` were read.
    pub fn read_for(public: &Public, input: impl Into<Input>, options: &Options) -> Result<Self> {
        Self::read_like(&Spelling::of(public)?, input.into(), options.clone())
    }

    /// The first elements of a new set, as they are.
    pub fn of(elements: Vec<Vec<u8>>) -> Result<Self> {
        elements.iter().try_for_each(|element| refuse_secret(element))?;
        Ok(Self { elements, ..Self::empty(Spelling::plain()) })
    }

    /// The elements that typed words stand for in the set of `public`. A row is typed as a JSON object, and an element
    /// of a set that [was read in hexadecimal](crate::is_hex) in hexadecimal.
    pub fn typed_for(public: &Public, words: &[impl AsRef<[u8]>]) -> Result<Self> {
        let mut list = Self::empty(Spelling::of(public)?);
        let set = &list.spelling;
        let mut options = Options::default();
        options.format = Some(Format::Jsonl);
        let read =
            |name: String, text: Vec<u8>| Self::read_like(set, Input::stream(name, Cursor::new(text)), options.clone());
        for word in words.iter().map(AsRef::as_ref) {
            refuse_secret(word)?;
            if !set.recipe.is_rows() {
                list.elements.push(set.element(word)?);
                continue;
            }
            let mut rows = read(shown(word), word.to_vec()).map_err(|error| error.with_hint(set.hint()))?.elements;
            if rows.len() != 1 {
                return Err(set.refusal(word, "it is not one row"));
            }
            list.elements.append(&mut rows);
        }
        if set.lacks_columns() {
            list.columns = read("the rows".into(), list.elements.join(&b'\n'))?.columns;
        }
        Ok(list)
    }

    /// The elements.
    pub fn elements(&self) -> &[Vec<u8>] {
        &self.elements
    }

    /// The elements, without a copy.
    pub fn into_elements(self) -> Vec<Vec<u8>> {
        self.elements
    }

    /// Remarks for the user, such as on lines that were skipped.
    pub fn notes(&self) -> &[Advice] {
        &self.notes
    }

    /// The record of the elements' form that a set of them carries as its [note](Public::note).
    pub fn note(&self) -> Vec<u8> {
        self.spelling.to_bytes()
    }

    /// The note that an empty set takes on with these rows, if it knows no columns yet.
    pub(crate) fn note_with_columns(&self) -> Option<Vec<u8>> {
        Some(Spelling { recipe: self.spelling.recipe.clone(), form: self.columns.clone()? }.to_bytes())
    }

    pub(crate) fn check_distinct(&self) -> Result<()> {
        let mut seen = HashMap::with_capacity(self.elements.len());
        for (index, element) in self.elements.iter().enumerate() {
            if let Some(first) = seen.insert(element, index) {
                let repeated =
                    KeeperError::Repeated { element: element.clone(), first_line: self.lines.get(first).copied() };
                return Err(self.at(index, repeated.into()));
            }
        }
        Ok(())
    }

    /// Names the line and the element, where an error is about one of these.
    pub(crate) fn locate(&self, error: AccumulatorError) -> Error {
        let element = |index: usize| self.elements[index].clone();
        match error {
            AccumulatorError::AlreadyMember(index) => {
                self.at(index, KeeperError::AlreadyMember { element: element(index) }.into())
            }
            AccumulatorError::NotMember(index) => {
                self.at(index, KeeperError::NotMember { element: element(index) }.into())
            }
            other => other.into(),
        }
    }

    fn at(&self, index: usize, error: Error) -> Error {
        match &self.name {
            Some(name) => error.about(format_args!("{name}: line {}", self.lines[index])),
            None => error,
        }
    }

    fn empty(spelling: Spelling) -> Self {
        Self { elements: vec![], notes: vec![], name: None, lines: vec![], spelling, columns: None }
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
        let (name, is_table) = (file.name().to_owned(), file.recipe().is_rows());
        // The names of the columns go into the public file.
        file.columns()
            .iter()
            .try_for_each(|column| refuse_secret(column.as_bytes()))
            .map_err(|error| error.about(&name))?;
        let own = spelling_of(&file, options)?;
        if let Some(set) = set {
            check_agrees(set, &own, &name)?;
        }
        let is_rows = own.recipe.is_rows();
        let respell = set.filter(|set| matches!(set.form, Form::Hex | Form::Cell(_)) && set.form != own.form);
        let is_text = !options.exact && file.format() != Format::Hex;
        let mut survey = (is_rows && set.is_none_or(Spelling::lacks_columns)).then(|| Survey::new(&file, options));

        let (mut list, mut blank) = (Self { name: Some(name.clone()), ..Self::empty(set.cloned().unwrap_or(own)) }, 0);
        let mut add = |bytes: &[u8], line| {
            let element: Vec<u8> = if is_table {
                let row = Row::decode(bytes).ok_or_else(|| {
                    Error::input("several columns have no name")
                        .with_advice(advice!["choose some with ", Setting::any("columns")])
                })?;
                match (&mut survey, set) {
                    (Some(survey), _) => survey.add(&row),
                    (None, Some(set)) => set.check_row(&row)?,
                    (None, None) => {}
                }
                if is_rows {
                    row.to_json().into()
                } else {
                    row.cells().iter().flat_map(|cell| cell.text.bytes()).collect()
                }
            } else {
                bytes.to_vec()
            };
            refuse_secret(&element)?;
            // A stray blank line must not put the empty string on an allow-list.
            if is_text && element.trim_ascii().is_empty() {
                blank += 1;
                return Ok(());
            }
            list.lines.push(line);
            list.elements.push(match respell {
                Some(set) => set.element(&element)?,
                None => element,
            });
            Ok::<_, Error>(())
        };
        let summary = file.for_each(|batch| {
            batch.iter().enumerate().try_for_each(|(index, bytes)| {
                let line = batch.line(index);
                add(bytes, line).map_err(|error| error.about(format_args!("{name}: line {line}")))
            })
        })?;
        match (survey.map(|survey| survey.finish(&list.spelling.recipe)), set) {
            (Some(form), None) => list.spelling.form = form,
            (form, _) => list.columns = form.filter(|_| !list.elements.is_empty()),
        }

        list.notes = summary.notes.into_iter().map(Advice::from).collect();
        if blank > 0 {
            list.notes.retain(|note| !note.to_string().contains("blank line counts"));
            list.notes.push(advice![
                format!("{name}: blank lines skipped: {blank} ("),
                Setting::on("exact"),
                " keeps them)"
            ]);
        }
        let has_spaces =
            |element: &Vec<u8>| is_text && list.spelling.form != Form::Hex && element.trim_ascii() != element;
        if let Some(index) = list.elements.iter().position(has_spaces) {
            let (line, element) = (list.lines[index], shown(&list.elements[index]));
            list.notes.push(
                format!("{name}: line {line}: {element} starts or ends with a space, which is part of it").into(),
            );
        }
        if list.elements.is_empty() {
            list.notes.push(format!("{name}: holds no elements").into());
        }
        Ok(list)
    }
}

/// How a file spells its elements, apart from the columns of rows. The cells of one column count as lines.
fn spelling_of(file: &Elements, options: &Options) -> Result<Spelling> {
    let recipe = file.recipe();
    if !recipe.is_rows() || (file.columns().len() != 1 && recipe.columns().count() != 1) {
        return Ok(Spelling {
            recipe: recipe.clone().with_exact(false),
            form: if file.format() == Format::Hex { Form::Hex } else { Form::Text },
        });
    }
    let mut lines = Options::default();
    lines.normalize = options.normalize;
    let of_lines: Recipe = Elements::open(Input::stream("lines", std::io::empty()), &lines)?.recipe().clone();
    Ok(Spelling {
        recipe: of_lines,
        form: recipe.types().next().map_or(Form::Text, |(_, declared)| Form::Cell(declared)),
    })
}

fn check_agrees(set: &Spelling, file: &Spelling, name: &str) -> Result<()> {
    let how = match (set.recipe.difference(&file.recipe), &file.form) {
        (Some(how), _) => how.to_string(),
        (None, Form::Cell(declared)) if set.form != file.form => format!("the second has the type {declared}"),
        _ => return Ok(()),
    };
    Err(Error::input(format!("the set and {name} were read differently: {how}")).with_hint(set.hint()))
}

/// Witness files list their elements, and so does the output of a question.
fn refuse_secret(element: &[u8]) -> Result<()> {
    if secrets::is_in(element) { Err(KeeperError::SecretAsElement.into()) } else { Ok(()) }
}
