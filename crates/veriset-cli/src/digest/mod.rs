//! `digest` and `diff`.

mod diff;
mod reading;
mod sided;
mod sum;

use veriset::Result;

use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print a digest of lines or rows that does not depend on their order
    #[command(after_help = sum::EXAMPLE)]
    Digest(sum::Arguments),
    /// Print the lines, rows or cells in which two files or tables differ
    ///
    /// Needs no sorting. Each differing row follows its count: -N for N more copies in A, +N for N more in B. With --key,
    /// a changed row follows ~ and shows only its changed cells. Exits 0 if both hold the same rows and 1 if not.
    ///
    /// Where one side has a schema, the other is read with it. Each read option also exists for one side alone, as in
    /// --a-table and --b-delimiter.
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
