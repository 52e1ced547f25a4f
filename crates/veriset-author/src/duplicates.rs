//! Turns sorted edits, in which a key may come many times, into one edit for each key.

use std::cell::RefCell;

use veriset_base::{Error, Result, shown};
use veriset_dictionary::scheme::{Edit, Edits};
use veriset_dictionary::{Cause, MAX_VALUE};

use crate::sorter::{Origin, Sorted};
use crate::stage::{Stage, WATCH_EVERY, Watcher};

/// What it means when a version is given one key more than once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Duplicates {
    /// An error, unless the values are the same.
    #[default]
    Error,
    /// The first value counts.
    First,
    /// The last value counts.
    Last,
    /// Every key's value is the sorted JSON array of all its values, even if it has only one.
    All,
}

#[derive(Default)]
pub(crate) struct Rules {
    pub(crate) policy: Duplicates,
    /// The name of each file, and whether its values are JSON already. Source 0 is the caller's own entries.
    files: Vec<(String, bool)>,
}

impl Rules {
    pub(crate) fn add_source(&mut self, name: &str, values_are_json: bool) -> Result<usize> {
        if self.files.len() + 1 == Origin::SOURCES {
            return Err(Error::input("too many files for one version"));
        }
        self.files.push((name.to_owned(), values_are_json));
        Ok(self.files.len())
    }

    fn file(&self, origin: Origin) -> Option<&(String, bool)> {
        self.files.get(origin.source().checked_sub(1)?)
    }

    pub(crate) fn place(&self, origin: Origin) -> String {
        match self.file(origin) {
            Some((name, _)) if origin.line() == 0 => name.clone(),
            Some((name, _)) => format!("{name} line {}", origin.line()),
            None => format!("entry {}", origin.line()),
        }
    }
}

pub(crate) struct Resolved<'w, 'a> {
    sorted: Sorted,
    rules: Rules,
    watcher: &'w RefCell<Watcher<'a>>,
    done: u64,
    total: u64,
    /// The current edit, if `current`, which is a removal if `removed`.
    key: Vec<u8>,
    value: Vec<u8>,
    current: bool,
    removed: bool,
    spare: Vec<u8>,
}

impl<'w, 'a> Resolved<'w, 'a> {
    pub(crate) fn new(sorted: Sorted, rules: Rules, total: u64, watcher: &'w RefCell<Watcher<'a>>) -> Result<Self> {
        let [key, value, spare] = Default::default();
        let mut edits =
            Self { sorted, rules, watcher, done: 0, total, key, value, current: false, removed: false, spare };
        edits.resolve_next().map(|()| edits)
    }

    fn resolve_next(&mut self) -> Result<()> {
        let next = self.sorted.peek();
        (self.current, self.removed) = (next.is_some(), false);
        self.key.clear();
        self.key.extend_from_slice(next.unwrap_or_default());
        let (mut first, mut all, mut length) = (None, Vec::new(), 0);
        while self.sorted.peek() == Some(&self.key) {
            if self.done.is_multiple_of(WATCH_EVERY) {
                self.watcher.borrow_mut()(Stage::Writing { done: self.done, total: self.total })?;
            }
            self.done += 1;
            let Some((origin, true)) = self.sorted.pop(&mut self.spare)? else {
                self.removed = true;
                continue;
            };
            match (self.rules.policy, first) {
                (Duplicates::All, _) => {
                    let json = self.as_json(origin)?;
                    length += json.len() + 1;
                    if length >= MAX_VALUE {
                        let cause = format!("the values of the key {} are over 16 MiB together", shown(&self.key));
                        return Err(Error::input(cause).about(self.rules.place(origin)));
                    }
                    all.push((std::mem::take(&mut self.spare), json));
                }
                (_, None) | (Duplicates::Last, _) => std::mem::swap(&mut self.value, &mut self.spare),
                (Duplicates::Error, Some(first)) if self.value != self.spare => return Err(self.clash(first, origin)),
                _ => {}
            }
            first.get_or_insert(origin);
        }
        if !all.is_empty() {
            all.sort();
            let items: Vec<Vec<u8>> = all.into_iter().map(|(_, json)| json).collect();
            self.value = [b"[", &items.join(&b","[..])[..], b"]"].concat();
        }
        Ok(())
    }

    fn as_json(&self, origin: Origin) -> Result<Vec<u8>> {
        if self.rules.file(origin).is_some_and(|(_, values_are_json)| *values_are_json) {
            return Ok(self.spare.clone());
        }
        let not_text =
            |_| Error::input("a JSON array cannot hold a value that is not UTF-8").about(self.rules.place(origin));
        Ok(serde_json::Value::from(str::from_utf8(&self.spare).map_err(not_text)?).to_string().into())
    }

    fn clash(&self, first: Origin, second: Origin) -> Error {
        let (first, second) = (self.rules.place(first), self.rules.place(second));
        Cause::DuplicateKey { key: self.key.clone(), first, second }.into()
    }
}

impl Edits for Resolved<'_, '_> {
    fn peek(&self) -> Option<Edit<'_>> {
        self.current.then(|| (&self.key[..], (!self.removed).then_some(&self.value[..])))
    }

    fn advance(&mut self) -> veriset_dictionary::Result<()> {
        Ok(self.resolve_next()?)
    }
}
