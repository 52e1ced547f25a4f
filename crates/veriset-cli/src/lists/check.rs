//! `check`.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::dictionary::options::SourceOptions;
use crate::output::{Exit, Output, note, progress, report, set_bytes};
use veriset::Result;
use veriset::dictionary::{Version, shown};
use veriset::records::{Checked, Verdict, check_files};

pub(super) const AFTER_HELP: &str = "\
Exits 0 if every file matches, and 1 if any has another checksum or is not listed. A listed file that was not named
here is not missed.

Example:
  echo 'the release' > app.tar
  sha256sum app.tar > SHA256SUMS
  veriset init store --secret author.key > trust.txt
  veriset publish store SHA256SUMS --format checksums --secret author.key
  veriset check store app.tar --trust trust.txt";

/// Only so many unlisted files get a search for a similar name.
const MAX_HINTS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    source: SourceOptions,
    /// The files; each is looked up by its path, then by ever shorter ends of it, down to its bare name
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Check against this version instead of the newest
    #[arg(long, value_name = "VERSION")]
    at: Option<u64>,
    /// Print only the files that fail
    #[arg(long)]
    quiet: bool,
}

impl Check {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let version = self.source.client()?.open(self.at, None)?;
        let spinner = progress("checking files:", None).with_position(self.files.len() as u64);
        let outcomes = check_files(&version, &self.files)?;
        drop(spinner);

        let (mut exit, mut mismatched, mut unlisted) = (Exit::Yes, 0, 0);
        for (file, outcome) in self.files.iter().zip(&outcomes) {
            let checked = outcome.as_ref().ok();
            let verdict = checked.map(|checked| checked.verdict);
            if !self.quiet || verdict != Some(Verdict::Matches) {
                print(file, checked, &version, output)?;
            }
            mismatched += usize::from(verdict == Some(Verdict::Mismatch));
            unlisted += usize::from(verdict == Some(Verdict::NotListed));
            // Standard output is flushed so that a remark follows the line that it is about.
            if let Err(error) = outcome {
                output.flush()?;
                exit = exit.max(report(error));
            } else if verdict == Some(Verdict::NotListed) && unlisted <= MAX_HINTS {
                output.flush()?;
                hint_at_similar(file, &version);
            }
        }
        output.flush()?;
        for (count, one, many) in [
            (mismatched, "computed checksum did NOT match", "computed checksums did NOT match"),
            (unlisted, "file is NOT listed", "files are NOT listed"),
        ] {
            if count > 0 {
                note(format_args!("WARNING: {count} {}", if count == 1 { one } else { many }));
                exit = exit.max(Exit::No);
            }
        }
        Ok(exit)
    }
}

fn print(file: &Path, checked: Option<&Checked>, version: &Version, output: &mut Output) -> Result<()> {
    let name = file.as_os_str().as_encoded_bytes();
    let (text, status) = match checked.map(|checked| checked.verdict) {
        Some(Verdict::Matches) => ("OK", "ok"),
        Some(Verdict::NotListed) => ("FAILED not listed", "not_listed"),
        Some(_) => ("FAILED", "mismatch"),
        None => ("FAILED open or read", "error"),
    };
    if !output.json {
        return output.raw_line(&[&escaped(name), &b": "[..], text.as_bytes()].concat());
    }
    let mut object = json!({});
    set_bytes(&mut object, "file", Some(name));
    object["status"] = status.into();
    set_bytes(&mut object, "listed_as", checked.and_then(|checked| checked.listed_as.as_deref()));
    object["expected"] = checked.and_then(|checked| checked.expected.clone()).into();
    object["actual"] = checked.and_then(|checked| checked.actual.clone()).into();
    object["version"] = version.head().version().into();
    output.line(object)
}

/// As `sha256sum` prints a name, so that none can pass for a line of its own.
fn escaped(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for &byte in name {
        match byte {
            b'\\' => escaped.extend(br"\\"),
            b'\n' => escaped.extend(br"\n"),
            b'\r' => escaped.extend(br"\r"),
            _ => escaped.push(byte),
        }
    }
    if escaped != name {
        escaped.insert(0, b'\\');
    }
    escaped
}

/// The absence is proved. A failed search for a hint does not change that.
fn hint_at_similar(file: &Path, version: &Version) {
    let mut names = vec![veriset_records::listed_name(file.as_os_str().as_encoded_bytes())];
    names.extend(file.file_name().map(|name| name.as_encoded_bytes()));
    names.dedup();
    if let Some(similar) = names.iter().find_map(|name| version.similar_key(name).ok()?) {
        note(format_args!("hint: {} is listed; it differs by case, spaces or Unicode form", shown(&similar)));
    }
}
