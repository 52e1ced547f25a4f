//! The acc commands.

mod hold;
mod keep;
mod parts;

use veriset::Result;

use crate::output::{Exit, Output};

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
