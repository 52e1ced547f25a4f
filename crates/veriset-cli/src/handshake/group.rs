//! `veriset group`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use zeroize::Zeroizing;

use crate::output::{Exit, Output, note, progress};
use veriset::handshake::{GroupFolder, Pseudonym, Suite, Undelivered};
use veriset::{Error, Result};

pub(super) const EXAMPLE: &str = "\
Example:
  veriset group new chess
  veriset group invite chess alice -o alice-chess.credential
  veriset group revoke chess alice -o chess.revoked";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a group, and keep its secret keys in a new folder
    #[command(after_help = "Example:\n  veriset group new chess --name 'Chess club'")]
    New {
        /// The folder to make
        dir: PathBuf,
        /// What members will see it called [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
        /// Bits of security: 112, 128 or 192 (which takes minutes). Only groups of one suite can be used together
        #[arg(long, default_value_t)]
        suite: Suite,
    },
    /// Make a member's credential, to be handed over in private
    #[command(
        after_help = "Example:\n  veriset group new chess\n  veriset group invite chess alice -o alice-chess.credential"
    )]
    Invite {
        /// The group's folder
        dir: PathBuf,
        /// Up to 64 bytes, the same in all the member's groups. Everyone they meet sees it [default: a random one]
        pseudonym: Option<Pseudonym>,
        /// The file to create, or - for standard output
        #[arg(short, long, value_name = "CREDENTIAL")]
        output: PathBuf,
    },
    /// Revoke members, and write the list of all who are revoked
    #[command(after_help = EXAMPLE)]
    Revoke {
        /// The group's folder
        dir: PathBuf,
        /// Whom to revoke, for ever
        #[arg(required = true, value_name = "PSEUDONYM")]
        pseudonyms: Vec<Pseudonym>,
        #[command(flatten)]
        list: ListOptions,
    },
    /// Write the revocation list again, with a new expiry
    #[command(
        after_help = "Example:\n  veriset group new chess\n  veriset group renew chess -o chess.revoked --valid-for 7d"
    )]
    Renew {
        /// The group's folder
        dir: PathBuf,
        #[command(flatten)]
        list: ListOptions,
    },
}

#[derive(clap::Args)]
pub(crate) struct ListOptions {
    /// The list to write, for members only, or - for standard output. Entries that the file has already are kept
    #[arg(short, long, value_name = "LIST")]
    output: PathBuf,
    /// How long members will accept the list as current
    #[arg(long, value_name = "PERIOD", default_value = "30d", value_parser = veriset::period::positive)]
    valid_for: Duration,
}

impl Command {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        match self {
            Self::New { dir, name, suite } => new(&dir, name, suite, output),
            Self::Invite { dir, pseudonym, output: path } => invite(&dir, pseudonym, &path, output),
            Self::Revoke { dir, pseudonyms, list } => revoke(&dir, &pseudonyms, &list, output),
            Self::Renew { dir, list } => revoke(&dir, &[], &list, output),
        }
        .map(|()| Exit::Yes)
    }
}

fn new(dir: &Path, name: Option<String>, suite: Suite, output: &mut Output) -> Result<()> {
    let name = name.map_or_else(|| GroupFolder::default_name(dir), Ok)?;
    let bar = progress("searching for two safe primes; candidates tested:", None);
    let folder = GroupFolder::create(dir, suite, &name, &|tested| {
        bar.set_position(tested);
        true
    })?;
    drop(bar);
    let id = folder.group().id().to_string();
    output.result(
        format_args!("made the group {name}, with the id {id}"),
        &json!({"group": name, "group_id": id, "suite": suite.level()}),
    )
}

fn invite(dir: &Path, given: Option<Pseudonym>, path: &Path, output: &mut Output) -> Result<()> {
    let (folder, is_random) = (GroupFolder::open(dir)?, given.is_none());
    let pseudonym = &given.unwrap_or_else(Pseudonym::random);
    if path == Path::new("-") {
        let print = |text: &str| print("credential", text, output.json).map_err(|failure| failure.error);
        folder.invite_with(pseudonym, |credential| print(&credential.to_text()))?;
        if is_random {
            note(format_args!("invited {pseudonym} to {}", folder.group().name()));
        }
        return Ok(());
    }
    folder.invite_to_file(pseudonym, path)?;
    let (name, id) = (folder.group().name(), folder.group().id().to_string());
    output.result(
        format_args!("invited {pseudonym} to {name}"),
        &json!({"group": name, "group_id": id, "pseudonym": pseudonym.as_str()}),
    )
}

fn revoke(dir: &Path, pseudonyms: &[Pseudonym], options: &ListOptions, output: &mut Output) -> Result<()> {
    let (folder, to_stdout) = (GroupFolder::open(dir)?, options.output == Path::new("-"));
    let list = if to_stdout {
        folder.revoke_with(pseudonyms, options.valid_for, None, |list| print("list", &list.to_text(), output.json))?
    } else {
        folder.revoke_to_file(pseudonyms, options.valid_for, &options.output)?
    };
    for pseudonym in pseudonyms.iter().filter(|pseudonym| !folder.has_invited(pseudonym)) {
        note(format_args!("warning: this folder never invited {:?}; check the spelling", pseudonym.as_str()));
    }
    if to_stdout {
        return Ok(());
    }
    let (name, number, count) = (folder.group().name(), list.number(), list.count());
    let expires = jiff::Timestamp::try_from(list.expires()).unwrap_or(jiff::Timestamp::MAX).to_string();
    output.result(
        format_args!("list {number} of {name}: {count} revoked, valid until {expires}"),
        &json!({"group": name, "group_id": list.group_id().to_string(), "number": number, "count": count, "expiry": expires}),
    )
}

/// Prints a file's text, under `--json` as the one field `name`. It passes through no buffer that is not wiped, or that
/// could hold back a failure.
fn print(name: &str, text: &str, json: bool) -> Result<(), Undelivered> {
    // Escaping at most doubles the text, so the buffer never moves.
    let mut bytes = Zeroizing::new(Vec::with_capacity(2 * text.len() + name.len() + 16));
    if json {
        bytes.extend(format!("{{\"{name}\":").bytes());
        serde_json::to_writer(&mut *bytes, text).expect("a vector takes any bytes");
        bytes.extend(b"}\n");
    } else {
        bytes.extend(text.as_bytes());
    }
    let failed =
        |escaped| move |error| Undelivered { error: Error::unavailable(error).about("standard output"), escaped };
    let mut stdout = unbuffered_stdout().map_err(failed(false))?;
    let written = stdout.write(&bytes).map_err(failed(false))?;
    stdout.write_all(&bytes[written..]).map_err(failed(true))
}

fn unbuffered_stdout() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    copy.map(File::from)
}
