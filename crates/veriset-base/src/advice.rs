//! Hints that each front end words for itself.

use std::fmt::{self, Display};

/// What a user might do about a failure: text, and the settings and operations that it names.
///
/// The command line writes a setting as `--max-removed 9` and Python as `max_removed=9`. `Display` writes
/// `` `max_removed` = 9 ``. Build one with [`advice!`](crate::advice!).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Advice(Vec<Piece>);

/// A part of an [`Advice`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Words that are the same in every front end.
    Text(String),
    /// A setting to give or to leave out.
    Setting(Setting),
    /// Something to run, such as `refresh` or `group renew`.
    Operation(&'static str),
}

/// A setting by its name in the library, such as `skip_rows`, and the value to give it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The name of the field or method that sets it.
    pub name: &'static str,
    /// The value.
    pub value: Value,
}

/// The value of a [`Setting`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// The user has to choose it.
    Any,
    /// The setting is a switch, to be turned on.
    On,
    /// A number.
    Number(u64),
    /// A word, such as the name of a format.
    Text(String),
    /// Words, such as the names of columns.
    List(Vec<String>),
    /// Names with a word for each, such as columns and their types.
    Pairs(Vec<(String, String)>),
}

/// Joins texts, [`Setting`]s and other [`Piece`]s into an [`Advice`].
///
/// ```
/// use veriset_base::{Setting, advice};
///
/// let advice = advice!["give ", Setting::number("skip_rows", 2), " to skip the title"];
/// assert_eq!(advice.to_string(), "give `skip_rows` = 2 to skip the title");
/// ```
#[macro_export]
macro_rules! advice {
    ($($piece:expr),* $(,)?) => { $crate::Advice::default()$(.and($piece))* };
}

impl Advice {
    /// Adds a piece, or all the pieces of another advice, at the end.
    #[must_use]
    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    /// The pieces, in order.
    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }
}

impl Setting {
    /// A setting whose value the user has to choose.
    pub fn any(name: &'static str) -> Self {
        Self { name, value: Value::Any }
    }

    /// A switch to turn on.
    pub fn on(name: &'static str) -> Self {
        Self { name, value: Value::On }
    }

    /// A setting with a number.
    pub fn number(name: &'static str, number: u64) -> Self {
        Self { name, value: Value::Number(number) }
    }

    /// A setting with a word.
    pub fn text(name: &'static str, text: impl Display) -> Self {
        Self { name, value: Value::Text(text.to_string()) }
    }
}

impl From<Piece> for Advice {
    fn from(piece: Piece) -> Self {
        Self(vec![piece])
    }
}

impl From<Setting> for Advice {
    fn from(setting: Setting) -> Self {
        Piece::Setting(setting).into()
    }
}

impl From<String> for Advice {
    fn from(text: String) -> Self {
        Piece::Text(crate::secrets::redacted(text)).into()
    }
}

impl From<&str> for Advice {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Operation(name) => write!(f, "`{name}`"),
            Piece::Setting(Setting { name, value }) => match value {
                Value::Any | Value::On => write!(f, "`{name}`"),
                Value::Number(number) => write!(f, "`{name}` = {number}"),
                Value::Text(text) => write!(f, "`{name}` = {text:?}"),
                Value::List(words) => write!(f, "`{name}` = {words:?}"),
                Value::Pairs(pairs) => write!(f, "`{name}` = {pairs:?}"),
            },
        })
    }
}
