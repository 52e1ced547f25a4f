//! `publish`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::options::{AuthorOptions, KeySpelling, timestamp};
use crate::output::{Exit, Output, note, progress};
use crate::read_options::ReadOptions;
use veriset::dictionary::{Duplicates, Published, Stage};
use veriset::records::Input;
use veriset::{Error, Result, files};

#[derive(clap::Args)]
pub(crate) struct Publish {
    #[command(flatten)]
    author: AuthorOptions,
    /// The whole next version, or with --merge what to add and change [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The column of the key; repeat it for a composite key, whose parts are joined by tabs
    #[arg(long = "key", value_name = "COLUMN")]
    key_columns: Vec<String>,
    /// The column of the value [default: the whole row as a JSON object]
    #[arg(long, value_name = "COLUMN")]
    value: Option<String>,
    /// Keep the entries that the files do not name; without --key, the dictionary's own columns are used
    #[arg(long)]
    merge: bool,
    /// Remove the keys in this file, one a line; without a FILE everything else is kept
    #[arg(long, value_name = "KEYS_FILE")]
    delete: Option<PathBuf>,
    #[command(flatten)]
    spelling: KeySpelling,
    /// What a key with several values means; `all` makes every value a sorted JSON array
    #[arg(long, value_name = "POLICY", default_value = "error", value_parser = policies())]
    duplicates: Duplicates,
    /// Let empty input remove every entry
    #[arg(long)]
    allow_empty: bool,
    /// How long the version is valid, such as 1h or 7d, or `never` to expire [default: as before]
    #[arg(long, value_name = "PERIOD", value_parser = veriset::period::validity)]
    valid_for: Option<Duration>,
    #[command(flatten)]
    read: ReadOptions,
}

impl Publish {
    pub(super) fn run(mut self, output: &mut Output) -> Result<Exit> {
        if self.files.is_empty() && self.delete.is_none() {
            if std::io::stdin().is_terminal() {
                return Err(Error::input("nothing to publish").with_hint("name a file, or `-` for standard input"));
            }
            self.files.push("-".into());
        }
        if let Some(secret) = self.files.iter().find(|path| files::holds_secret(path)) {
            return Err(Error::input(format!("{}: holds a secret, which would become public", secret.display())));
        }
        if self.spelling.hex && self.delete.is_none() {
            return Err(Error::input("--hex is for the keys of --delete").with_hint("for the files, use --format hex"));
        }
        let (author, options) = (self.author.author()?, self.read.options()?);
        let draft = if self.merge || self.files.is_empty() { author.merge() } else { author.replace() }?;
        let bar = progress("reading", Some(0));
        let mut draft = draft.duplicates(self.duplicates).allow_empty(self.allow_empty).watch(move |stage| {
            let (label, done, total) = match stage {
                Stage::Reading { done, total, .. } => ("reading", done, total.unwrap_or(u64::MAX)),
                Stage::Writing { done, total, .. } => ("writing", done, total),
                Stage::Note(text) => {
                    bar.suspend(|| note(text));
                    return Ok(());
                }
                _ => return Ok(()),
            };
            bar.set_message(label);
            bar.set_length(total);
            bar.set_position(done);
            Ok(())
        });
        if let Some(period) = self.valid_for {
            draft = draft.valid_for(period);
        }
        draft.read(self.files.iter().map(Input::from), &options, &self.key_columns, self.value.as_deref())?;
        if let Some(path) = &self.delete {
            self.spelling.each_in_file(path, |key| draft.remove(key))?;
        }
        report(&draft.publish()?, output)
    }
}

pub(super) fn report(published: &Published, output: &mut Output) -> Result<Exit> {
    published.warning().into_iter().for_each(note);
    let (head, expiry) = (published.head(), published.head().expiry().map(timestamp));
    let (version, entries) = (head.version(), head.entries());
    let (added, changed, removed) = (published.added(), published.changed(), published.removed());
    let mut text = format!("version {version}: {entries} entries");
    text += &match published.is_new() {
        true => format!(" ({added} added, {changed} changed, {removed} removed)"),
        false => " (no change, so no new version)".to_owned(),
    };
    text.extend(expiry.iter().map(|expiry| format!(", valid until {expiry}")));
    let object = json!({
        "version": version, "entries": entries, "added": added, "changed": changed, "removed": removed,
        "new": published.is_new(), "expiry": expiry,
    });
    output.result(text, &object)?;
    Ok(Exit::Yes)
}

fn policies() -> impl TypedValueParser<Value = Duplicates> {
    PossibleValuesParser::new(["error", "first", "last", "all"]).map(|name| match &*name {
        "first" => Duplicates::First,
        "last" => Duplicates::Last,
        "all" => Duplicates::All,
        _ => Duplicates::Error,
    })
}
