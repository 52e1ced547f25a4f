//! Writes JSON values, as `jiter` parses them, in their canonical text.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::number::write_decimal;
use crate::error::{Error, repeated_name};
use crate::limits::MAX_NESTING;
use crate::row::{Kind, push_string, push_text};

/// An error, with the index at which the parser met it if it is the parser's own.
pub(crate) struct Stop(pub(crate) Error, pub(crate) Option<usize>);

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self(error, None)
    }
}

impl From<JiterError> for Stop {
    #[cold]
    fn from(error: JiterError) -> Self {
        use JsonErrorType::*;
        let cause = match error.error_type {
            JiterErrorType::JsonError(
                EofWhileParsingList | EofWhileParsingObject | EofWhileParsingString | EofWhileParsingValue,
            ) => "the JSON is cut short".to_owned(),
            JiterErrorType::JsonError(NumberOutOfRange) => "a JSON number has over the limit of 4300 digits".to_owned(),
            other => format!("invalid JSON: {other}"),
        };
        Self(Error::new(cause), Some(error.index))
    }
}

#[derive(Default)]
pub(crate) struct Canonical {
    nfc: bool,
    /// Whether numbers are put in their canonical text, and do not keep their spelling.
    is_typed: bool,
    /// The members of the nested objects now open: where each starts in the output, its name ends, and it ends.
    members: Vec<[usize; 3]>,
    scratch: Vec<u8>,
}

impl Canonical {
    pub(crate) fn new(nfc: bool) -> Self {
        Self { nfc, ..Self::default() }
    }

    /// For the values of a column of the type `json`.
    pub(crate) fn of_type(nfc: bool) -> Self {
        Self { nfc, is_typed: true, ..Self::default() }
    }

    /// Appends the one value that `text` holds.
    pub(super) fn whole(mut self, out: &mut Vec<u8>, text: &[u8]) -> Option<()> {
        let mut json = Jiter::new(text);
        self.nested(&mut json, out, 1).ok().and_then(|()| json.finish().ok())
    }

    /// Appends the next value as a cell holds it: a string unescaped, a number as it is spelled, null as nothing, and
    /// an array or object in canonical JSON. `depth` is the level of what contains the value.
    #[inline]
    pub(crate) fn cell(&mut self, json: &mut Jiter<'_>, out: &mut Vec<u8>, depth: usize) -> Result<Kind, Stop> {
        Ok(match json.peek()? {
            Peek::String => {
                push_text(out, json.known_str()?.as_bytes(), self.nfc);
                Kind::Text
            }
            Peek::Null => json.known_null().map(|()| Kind::Null)?,
            peek @ (Peek::True | Peek::False) => {
                out.extend_from_slice(if json.known_bool(peek)? { b"true" } else { b"false" });
                Kind::Boolean
            }
            Peek::Array | Peek::Object if depth >= MAX_NESTING => {
                let cause = format!("the JSON is nested deeper than the limit of {MAX_NESTING} levels");
                return Err(Error::new(cause).into());
            }
            Peek::Array => self.array(json, out, depth + 1).map(|()| Kind::Json)?,
            Peek::Object => self.object(json, out, depth + 1).map(|()| Kind::Json)?,
            peek => {
                let number = json.known_number_bytes(peek)?;
                if !self.is_typed || write_decimal(out, number, false, None).is_none() {
                    out.extend_from_slice(number);
                }
                match number.iter().rfind(|byte| !matches!(byte, b'0'..=b'9' | b'-')) {
                    None => Kind::Integer,
                    // NaN and Infinity are not JSON, but Python and DuckDB write them.
                    Some(b'N' | b'y') => Kind::Float,
                    Some(_) => Kind::Decimal,
                }
            }
        })
    }

    pub(crate) fn nested(&mut self, json: &mut Jiter<'_>, out: &mut Vec<u8>, depth: usize) -> Result<(), Stop> {
        if json.peek()? == Peek::String {
            self.string(json.known_str()?, out);
            return Ok(());
        }
        match self.cell(json, out, depth)? {
            Kind::Null => out.extend_from_slice(b"null"),
            Kind::Float => return Err(Error::new("invalid JSON: NaN or Infinity inside an array or object").into()),
            _ => {}
        }
        Ok(())
    }

    fn string(&mut self, text: &str, out: &mut Vec<u8>) {
        self.scratch.clear();
        push_text(&mut self.scratch, text.as_bytes(), self.nfc);
        push_string(out, &self.scratch);
    }

    fn array(&mut self, json: &mut Jiter<'_>, out: &mut Vec<u8>, depth: usize) -> Result<(), Stop> {
        out.push(b'[');
        if json.known_array()?.is_some() {
            self.nested(json, out, depth)?;
            while json.array_step()?.is_some() {
                out.push(b',');
                self.nested(json, out, depth)?;
            }
        }
        out.push(b']');
        Ok(())
    }

    /// Writes the members as they come, and then again in the order of their names.
    fn object(&mut self, json: &mut Jiter<'_>, out: &mut Vec<u8>, depth: usize) -> Result<(), Stop> {
        out.push(b'{');
        let (body, first) = (out.len(), self.members.len());
        let mut next = json.known_object()?;
        while let Some(name) = next {
            let start = out.len() - body;
            self.string(name, out);
            let name_end = out.len() - body - 1;
            out.push(b':');
            self.nested(json, out, depth)?;
            self.members.push([start, name_end, out.len() - body]);
            next = json.next_key()?;
        }

        self.scratch.clear();
        self.scratch.extend(out.drain(body..));
        let (text, members) = (&self.scratch, &mut self.members[first..]);
        let name = |&[start, name_end, _]: &[usize; 3]| &text[start + 1..name_end];
        members.sort_unstable_by_key(name);
        if let Some(pair) = members.windows(2).find(|pair| name(&pair[0]) == name(&pair[1])) {
            return Err(repeated_name("member", name(&pair[0]), name(&pair[1])).into());
        }
        for (index, &[start, _, end]) in members.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            out.extend_from_slice(&text[start..end]);
        }
        out.push(b'}');
        self.members.truncate(first);
        Ok(())
    }
}
