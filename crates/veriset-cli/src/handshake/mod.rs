//! The handshake commands.

mod group;
mod meet;

use super::output::{Exit, Output};
use veriset::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run a group for secret handshakes: make it, invite members, revoke them
    #[command(subcommand, after_help = group::EXAMPLE)]
    Group(group::Command),
    Meet(meet::Meet),
}

impl Command {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        match self {
            Self::Group(command) => command.run(output),
            Self::Meet(meet) => meet.run(output),
        }
    }
}
