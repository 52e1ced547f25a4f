//! The dictionary commands.

use super::output::{Exit, Output};
use crate::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {}

impl Command {
    pub(super) fn run(self, _output: &mut Output) -> Result<Exit> {
        match self {}
    }
}
