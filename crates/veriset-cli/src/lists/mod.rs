//! The commands that ask a published checksum list or revocation list.

mod check;
#[cfg(feature = "crl")]
mod revoked;

use super::output::{Exit, Output};
use veriset::Result;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Check files against a published checksum list or Debian index
    #[command(after_help = check::AFTER_HELP)]
    Check(check::Check),
    /// Ask a published revocation list about a certificate
    #[cfg(feature = "crl")]
    #[command(after_help = revoked::AFTER_HELP)]
    Revoked(revoked::Revoked),
}

impl Command {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        match self {
            Self::Check(command) => command.run(output),
            #[cfg(feature = "crl")]
            Self::Revoked(command) => command.run(output),
        }
    }
}
