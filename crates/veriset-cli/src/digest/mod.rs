//! `digest` and `diff`.

mod diff;
mod reading;
mod sum;

use veriset::Result;

use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print a digest of lines or rows that does not depend on their order
    #[command(after_help = sum::EXAMPLE)]
    Digest(sum::Arguments),
    /// Print the lines or rows that two files do not share
    ///
    /// Needs no key column and no sorting. Each differing row follows its count: -N for N more copies in A, +N for N
    /// more in B. Exits 0 if the files hold the same rows and 1 if not.
    #[command(after_help = diff::EXAMPLE)]
    Diff(diff::Arguments),
}

impl Command {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        match self {
            Self::Digest(arguments) => arguments.run(output),
            Self::Diff(arguments) => arguments.run(output),
        }
    }
}
