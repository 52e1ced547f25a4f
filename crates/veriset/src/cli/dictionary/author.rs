//! `init`, `refresh` and `rotate`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use super::options::{AuthorOptions, validity};
use super::publish::report;
use crate::cli::output::{Exit, Output, note};
use crate::dictionary::{Author, SecretKey, create_secret_key, read_secret_key};
use crate::{Error, ErrorKind, Result};

#[derive(clap::Args)]
pub(in crate::cli) struct Init {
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
pub(in crate::cli) struct Refresh {
    #[command(flatten)]
    author: AuthorOptions,
    /// How long the version is valid, such as 1h or 7d, or `never` to expire [default: as before]
    #[arg(long, value_name = "PERIOD", value_parser = validity)]
    valid_for: Option<Duration>,
}

impl Refresh {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        report(&self.author.author()?.refresh(self.valid_for)?, output)
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Rotate {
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

/// Runs `action` with the key in `path`, which is made first if there is none.
fn with_key<T>(path: &Path, store: &OsStr, action: impl FnOnce(SecretKey) -> Result<T>) -> Result<T> {
    if resolved(path).starts_with(resolved(Path::new(store))) {
        return Err(Error::input(format!("{}: the secret key would lie inside the store", path.display()))
            .with_hint("everything in a store gets published; keep the key somewhere else"));
    }
    if path.exists() || path == Path::new("-") {
        return action(read_secret_key(path)?);
    }
    action(create_secret_key(path)?).inspect_err(|error| {
        // After a refusal nothing depends on the key. After any other failure a claimed version may need it.
        if matches!(error.kind(), ErrorKind::Input | ErrorKind::Stale) {
            let _ = std::fs::remove_file(path);
        } else {
            note(format_args!("keeping the new key {}; run the same command again", path.display()));
        }
    })
}

/// `path` with its links and dots resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let existing = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    path.ancestors().find_map(existing).unwrap_or_else(|| path.clone())
}
