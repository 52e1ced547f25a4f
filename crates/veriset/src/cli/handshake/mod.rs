//! The handshake commands.

mod group;
mod meet;

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::output::{Exit, Output};
use crate::Result;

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

/// A positive length of time: a number of seconds, or with units as in `7d` and `1h30m`.
fn period(text: &str) -> Result<Duration, &'static str> {
    let with_units =
        || text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok();
    let period = text.parse().map_or_else(|_| with_units(), |seconds| Duration::try_from_secs_f64(seconds).ok());
    period.filter(|period| !period.is_zero()).ok_or("expected a length of time, such as 30s, 12h or 7d")
}
