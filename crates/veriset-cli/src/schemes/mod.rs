//! `schemes` and `advise`.

mod advise;
mod chart;
mod cost;
mod estimate;
mod sample;

use serde_json::json;
use veriset_dictionary::scheme::Scheme;
use veriset_dictionary::schemes::{self, Balancer, Design, Signing, Storage};

use super::output::{Exit, Output};
use veriset::Result;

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
    for name in Scheme::names() {
        let design = Design::of(&schemes::parse(name)?);
        let (description, options) = (describe(design), design.map(Design::options).unwrap_or_default());
        let listed = if options.is_empty() { String::new() } else { format!(" [{}]", options.join(", ")) };
        let object = json!({"name": name, "family": family(design), "description": description, "options": options});
        output.result(format_args!("{name:<22}{description}{listed}"), &object)?;
    }
    Ok(Exit::Yes)
}

/// `paged` has no design among the paper's.
fn family(design: Option<Design>) -> &'static str {
    match design {
        None => "paged",
        Some(Design::Tree(..)) => "tree",
        Some(Design::Signed { .. }) => "tuple",
        Some(Design::Accumulated(_)) => "accumulator",
    }
}

fn describe(design: Option<Design>) -> String {
    let parts: [&str; 3] = match design {
        None => {
            ["the default: a Merkle B+ tree that is read in place", "also proves ranges, histories and changes", ""]
        }
        Some(Design::Tree(balancer, storage)) => [
            match balancer {
                Balancer::RedBlack => "red-black Merkle tree",
                Balancer::Treap => "history-independent Merkle treap",
                Balancer::SkipList => "history-independent Merkle skip list",
            },
            match storage {
                Storage::PathCopy => "path copying",
                Storage::NoCache => "versioned nodes, no past hashes",
                Storage::CacheAll => "versioned nodes, all past hashes",
                Storage::CacheMedian => "versioned nodes, the middle layer's past hashes",
            },
            "",
        ],
        Some(Design::Signed { signing, generations }) => [
            "signed tuples",
            if generations > 1 { "speculation" } else { "" },
            match signing {
                Signing::Plain => "",
                Signing::Superseding => "superseding",
                Signing::Lightweight => "superseding, hash-chain signatures",
            },
        ],
        Some(Design::Accumulated(options)) => match (options.generations, options.superseding) {
            (1, _) => ["tuples in an RSA accumulator", "", ""],
            (_, false) => ["tuples in RSA accumulators", "speculation", "hash chain"],
            (_, true) => ["tuples in RSA accumulators", "speculation", "superseding"],
        },
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}
