//! The acc commands.

mod hold;
mod keep;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use indicatif::ProgressBar;
use serde_json::json;

use super::output::{self, Exit, Output};
use super::read_options::ReadOptions;
use veriset::accumulator::input::{self, List};
use veriset::accumulator::{self, Folder, Progress, Public, Secret};
use veriset::records::Format;
use veriset::{Error, Result, files};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Prove that an element is in a set, or is not, by a witness of constant size
    #[command(subcommand, after_help = example(""))]
    Acc(Acc),
}

#[derive(clap::Subcommand)]
pub(super) enum Acc {
    /// Make an accumulator of the elements of a file
    #[command(after_help = example(""))]
    New(keep::New),
    /// Add the elements of a file, and record the change in DIR/changes
    #[command(after_help = example("\n  echo alan | veriset acc add list - --secret list.key"))]
    Add(keep::Change),
    /// Remove the elements of a file, and record the change in DIR/changes
    #[command(after_help = example("\n  echo grace | veriset acc remove list - --secret list.key"))]
    Remove(keep::Change),
    /// Write a witness that elements are members (exit 0) or are not (exit 1)
    #[command(after_help = example("\n  veriset acc prove list --all -o all.jsonl --secret list.key"))]
    Prove(keep::Prove),
    /// Check a witness: exit 0 for members, 1 for proved non-members, 3 if it is invalid
    #[command(after_help = example(""))]
    Verify(hold::Verify),
    /// Bring a witness up to date from the published changes, without the set or the secret
    #[command(after_help = example(
        "\n  echo alan | veriset acc add list - --secret list.key\
         \n  veriset acc update ada.witness --changes list/changes -o ada.witness\
         \n  veriset acc verify list/public ada --witness ada.witness"
    ))]
    Update(hold::Update),
    /// Describe a public file: its scheme, its fingerprint and whom it trusts
    #[command(after_help = example("\n  veriset acc info list/public"))]
    Info(hold::Info),
}

fn example(more: &str) -> String {
    format!(
        "Example:
  printf 'ada\\ngrace\\n' > names.txt
  veriset acc new list names.txt --scheme bilinear --secret list.key
  veriset acc prove list ada -o ada.witness
  veriset acc verify list/public ada --witness ada.witness{more}"
    )
}

impl Command {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let Self::Acc(command) = self;
        match command {
            Acc::New(command) => command.run(output),
            Acc::Add(command) => command.run(true, output),
            Acc::Remove(command) => command.run(false, output),
            Acc::Prove(command) => command.run(output),
            Acc::Verify(command) => command.run(output),
            Acc::Update(command) => command.run(output),
            Acc::Info(command) => command.run(output),
        }
    }
}

// The elements that `prove` and `verify` ask about. Not a doc comment, which clap would show.
#[derive(clap::Args)]
struct Asked {
    /// The elements; a row of a table is a JSON object
    #[arg(value_name = "ELEMENT")]
    elements: Vec<OsString>,
    /// The elements are given in hexadecimal, as they always are for a set that was read so
    #[arg(long)]
    hex: bool,
    /// Read more elements from this file
    #[arg(long, value_name = "FILE")]
    elements_from: Option<PathBuf>,
    #[command(flatten)]
    read: ReadOptions,
}

impl Asked {
    fn elements(&self, public: &Public) -> Result<Vec<Vec<u8>>> {
        let typed = self.elements.iter().map(|word| word.as_encoded_bytes()).map(|word| {
            match self.hex && !input::is_hex(public) {
                true => input::raw(
                    public,
                    &hex::decode(word).map_err(|error| Error::input(error).about(input::shown(word)))?,
                ),
                false => input::typed(public, word),
            }
        });
        let mut elements = typed.collect::<Result<Vec<_>>>()?;
        if let Some(path) = &self.elements_from {
            let mut options = self.read.options()?;
            if self.hex && options.format.unwrap_or_else(|| Format::of_path(path)) == Format::Lines {
                options.format = Some(Format::Hex);
            }
            let list = List::read_for(public, path, &options)?;
            list.notes.iter().for_each(output::note);
            elements.extend(list.elements);
        }
        if elements.is_empty() { Err(Error::input("no elements were given")) } else { Ok(elements) }
    }

    /// Prints each element with its answer. Exit 0 needs all to be members.
    fn answer(&self, public: &Public, elements: &[Vec<u8>], members: &[bool], output: &mut Output) -> Result<Exit> {
        let in_hex = self.hex || input::is_hex(public);
        for (element, &member) in elements.iter().zip(members) {
            let element = if in_hex { &hex::encode(element).into_bytes() } else { element };
            if output.json {
                let mut object = json!({});
                output::set_bytes(&mut object, "element", Some(element));
                object["member"] = member.into();
                output.line(object)?;
            } else {
                output.fields(&[if member { b"member" } else { b"absent" }, element])?;
            }
        }
        Ok(Exit::yes_if(!members.contains(&false)))
    }
}

/// One bar for each stage of a long call.
#[derive(Default)]
struct Bar(Mutex<Option<ProgressBar>>);

impl Progress for Bar {
    fn begin(&self, stage: &'static str, total: Option<u64>) {
        if let Ok(mut bar) = self.0.lock() {
            *bar = None;
            *bar = Some(output::progress(stage, total));
        }
    }

    fn advance(&self, steps: u64) -> ControlFlow<()> {
        if let Ok(Some(bar)) = self.0.lock().as_deref() {
            bar.inc(steps);
        }
        ControlFlow::Continue(())
    }
}

fn read_secret(path: Option<&Path>) -> Result<Option<Secret>> {
    path.map(|path| Folder::check_unreserved(path, None).and_then(|()| accumulator::read_secret(path))).transpose()
}

/// Where witnesses go. It is checked before the work, which may be long.
struct Destination<'a>(Option<&'a Path>);

impl<'a> Destination<'a> {
    fn new(path: &'a Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self(None));
        }
        check_parent(path)?;
        files::check_replaceable(path, "witness", &["VSAW", "{\"element", "{\"format", "{\"witness"])?;
        Folder::check_unreserved(path, None)?;
        Ok(Self(Some(path)))
    }

    /// Gives whether standard output is still free for results.
    fn write(&self, bytes: &[u8]) -> Result<bool> {
        let mut stdout = std::io::stdout();
        match self.0 {
            Some(path) => files::write(path, bytes).map(|()| true),
            None if stdout.is_terminal() && bytes.starts_with(b"VSAW") => {
                Err(Error::input("a witness is binary, and standard output is a terminal").with_hint("give -o a file"))
            }
            None => (stdout.write_all(bytes).and_then(|()| stdout.flush()).map(|()| false))
                .map_err(|error| Error::unavailable(format!("standard output: {error}"))),
        }
    }
}

fn check_parent(path: &Path) -> Result<()> {
    match path.parent().filter(|parent| !parent.as_os_str().is_empty() && !parent.is_dir()) {
        Some(parent) => Err(Error::input(format!("{}: no such folder", parent.display()))),
        None => Ok(()),
    }
}
