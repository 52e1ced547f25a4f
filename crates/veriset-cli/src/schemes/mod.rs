//! `schemes` and `advise`.

mod advise;

use serde_json::json;
use veriset::Result;
use veriset::schemes::{Listed, catalog};

use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the schemes that `init --scheme` takes
    #[command(after_help = SCHEMES_HELP)]
    Schemes,
    /// Measure the schemes on this machine and rank them by cost for a workload
    #[command(after_help = advise::HELP)]
    Advise(advise::Arguments),
}

const SCHEMES_HELP: &str = "\
Every scheme proves lookups, of present and absent keys, in any version. Only `paged` also proves ranges, histories and
changes. Options follow the name: tuple-spec-lw:generations=3.

Example:
  veriset schemes
  veriset init store --secret author.key --scheme tuple-spec-lw:generations=3 > trust.txt";

impl Command {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        match self {
            Self::Schemes => list(output),
            Self::Advise(arguments) => arguments.run(output),
        }
    }
}

fn list(output: &mut Output) -> Result<Exit> {
    for Listed { name, family, description, options, .. } in catalog() {
        let listed = if options.is_empty() { String::new() } else { format!(" [{}]", options.join(", ")) };
        let object = json!({"name": name, "family": family.name(), "description": description, "options": options});
        output.result(format_args!("{name:<22}{description}{listed}"), &object)?;
    }
    Ok(Exit::Yes)
}
