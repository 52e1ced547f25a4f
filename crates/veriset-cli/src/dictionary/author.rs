//! `init`, `refresh` and `rotate`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::options::AuthorOptions;
use super::publish::report;
use crate::output::{Exit, Output, note};
use veriset::Result;
use veriset::arguments::with_key;
use veriset::dictionary::Author;

#[derive(clap::Args)]
pub(crate) struct Init {
    /// A folder or s3://BUCKET/PREFIX
    store: OsString,
    /// The file of the author's secret key; it is made if there is none
    #[arg(long, value_name = "FILE")]
    secret: PathBuf,
    /// What the trust line starts with, such as example.org/packages; a random id is added
    #[arg(long, default_value = "veriset")]
    name: String,
    /// How the dictionary is proved; `veriset schemes` lists the choices
    #[arg(long, default_value = "paged")]
    scheme: String,
}

impl Init {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let trust =
            with_key(&self.secret, &self.store, |key| Author::new(&self.store, key)?.init(&self.name, &self.scheme))?;
        output.result(&trust, &json!({ "trust": trust.to_string() }))?;
        Ok(Exit::Yes)
    }
}

#[derive(clap::Args)]
pub(crate) struct Refresh {
    #[command(flatten)]
    author: AuthorOptions,
    /// How long the version is valid, such as 1h or 7d, or `never` to expire [default: as before]
    #[arg(long, value_name = "PERIOD", value_parser = veriset::period::validity)]
    valid_for: Option<Duration>,
}

impl Refresh {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        report(&self.author.author()?.refresh(self.valid_for)?, output)
    }
}

#[derive(clap::Args)]
pub(crate) struct Rotate {
    #[command(flatten)]
    author: AuthorOptions,
    /// The file of the new secret key; it is made if there is none
    #[arg(long, value_name = "FILE")]
    new_secret: PathBuf,
}

impl Rotate {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let author = self.author.author()?;
        let rotated = with_key(&self.new_secret, &self.author.store, |key| author.rotate(&key))?;
        rotated.warning().into_iter().for_each(note);
        let trust = rotated.trust();
        output.result(&trust, &json!({ "trust": trust.to_string(), "version": rotated.head().version() }))?;
        Ok(Exit::Yes)
    }
}
