//! The command `advise`.

use std::path::PathBuf;

use serde_json::{Value, json};
use veriset::schemes::{KB, Prices, Ranked, Ranking, Workload, advise, chart, rounded};
use veriset::{Result, files};

use crate::output::{Exit, Output, progress};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How many keys the dictionary holds
    #[arg(long, value_name = "N")]
    keys: u64,
    /// How many proofs are served for each version published
    #[arg(long, value_name = "R")]
    lookups_per_update: f64,
    /// How many keys each version adds, changes or removes
    #[arg(long, value_name = "K", default_value_t = 1)]
    changes_per_version: u64,
    /// The share of lookups, from 0 to 1, that are about an earlier version
    #[arg(long, value_name = "SHARE", default_value_t = 1.0)]
    historical: f64,
    /// The length of a key
    #[arg(long, value_name = "BYTES", default_value_t = 28)]
    key_bytes: usize,
    /// The length of a value
    #[arg(long, value_name = "BYTES", default_value_t = 28)]
    value_bytes: usize,
    /// The price of one core for an hour
    #[arg(long, value_name = "PRICE", default_value_t = 0.085)]
    cpu_price: f64,
    /// The price of sending a gigabyte
    #[arg(long, value_name = "PRICE", default_value_t = 0.13)]
    bandwidth_price: f64,
    /// The price of keeping a gigabyte for a month
    #[arg(long, value_name = "PRICE", default_value_t = 0.15)]
    storage_price: f64,
    /// How long each version is paid for
    #[arg(long, value_name = "MONTHS", default_value_t = 1.0)]
    months: f64,
    /// Compare only this scheme, options and all; may be repeated [default: all 22]
    #[arg(long, value_name = "SCHEME")]
    scheme: Vec<String>,
    /// Draw the cost curves to this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

pub(super) const HELP: &str = "\
Each scheme runs in memory on one core for a moment. The cost is the author's and the server's time, the bytes of the
updates and proofs, and the server's storage, for clients that already have the head. The default prices are Amazon's of
2010 in dollars, as in Crosby and Wallach's paper: give your own.

Example:
  veriset advise --keys 100000 --changes-per-version 10 --lookups-per-update 5000 --svg costs.svg";

impl Arguments {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let mut workload = Workload::new(self.keys, self.lookups_per_update);
        workload.changes_per_version = self.changes_per_version;
        workload.historical = self.historical;
        workload.key_bytes = self.key_bytes;
        workload.value_bytes = self.value_bytes;
        let Self { cpu_price, bandwidth_price, storage_price, months, .. } = self;
        let prices = Prices { cpu_price, bandwidth_price, storage_price, months };
        let names: Vec<_> = self.scheme.iter().map(String::as_str).collect();
        let bar = progress("measuring", Some(1));
        let ranking = advise(workload, prices, &names, move |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })?;

        if let Some(path) = &self.svg {
            files::write(path, chart(&ranking).as_bytes())?;
        }
        if output.json {
            for (rank, scheme) in (1..).zip(&ranking.schemes) {
                output.line(object(rank, scheme, &workload, &prices))?;
            }
        } else {
            report(&ranking, &prices, output)?;
        }
        Ok(Exit::Yes)
    }
}

fn object(rank: usize, scheme: &Ranked, workload: &Workload, prices: &Prices) -> Value {
    let Ranked { update, lookup, .. } = scheme;
    json!({
        "rank": rank,
        "name": scheme.name,
        "family": scheme.family.name(),
        "cost_per_million_lookups": scheme.cost_per_million_lookups(workload.lookups_per_update),
        "update_cost": scheme.update_cost,
        "update_seconds": update.seconds,
        "update_bytes": update.bytes,
        "update_stored_bytes": update.stored,
        "update_bandwidth_ratio": update.bytes / KB / update.seconds,
        "lookup_cost": scheme.lookup_cost,
        "lookup_seconds": lookup.seconds,
        "lookup_bytes": lookup.bytes,
        "lookup_bandwidth_ratio": lookup.bytes / KB / lookup.seconds,
        "equilibrium_ratio": prices.equilibrium(),
        // JSON has no infinity: an open end is null.
        "cheapest": scheme.cheapest.as_ref().map(|range| json!({"from": range.start, "to": range.end})),
        "measured_keys": scheme.measured_keys,
        "measured_changes": scheme.measured_changes,
        "extrapolated": scheme.extrapolated,
    })
}

fn report(ranking: &Ranking, prices: &Prices, output: &mut Output) -> Result<()> {
    let Ranking { workload, schemes, .. } = ranking;
    output.line(format_args!("{workload}, {} lookups per update\n", workload.lookups_per_update))?;
    let width = schemes.iter().map(|scheme| scheme.name.len()).max().unwrap_or(0).max(6);
    let mut row = |rank: &str, name: &str, cells: [&str; 7]| {
        output.line(format_args!("{rank:>2} {name:<width$}{}", cells.map(|cell| format!("{cell:>11}")).concat()))
    };
    row("", "", ["cost per", "update", "update", "stored per", "update", "proof", "lookup"])?;
    row("", "scheme", ["1M lookups", "CPU ms", "KB", "update KB", "KB/s", "bytes", "KB/s"])?;
    for (rank, scheme @ Ranked { name, update, lookup, .. }) in (1..).zip(schemes) {
        let cells = [
            scheme.cost_per_million_lookups(workload.lookups_per_update),
            update.seconds * 1e3,
            update.bytes / KB,
            update.stored / KB,
            update.bytes / KB / update.seconds,
            lookup.bytes,
            lookup.bytes / KB / lookup.seconds,
        ];
        row(&rank.to_string(), name, cells.map(rounded).each_ref().map(String::as_str))?;
    }
    if prices.bandwidth_price > 0.0 {
        let equilibrium = rounded(prices.equilibrium());
        output
            .line(format_args!("\nAbove {equilibrium} KB/s, bandwidth is the larger part of an operation's cost."))?;
    }

    output.line("\nCheapest, by lookups per update:")?;
    for (scheme, range) in ranking.winners() {
        let range = match (range.start > 0.0, range.end.is_finite()) {
            (false, false) => "always".into(),
            (false, true) => format!("up to {}", rounded(range.end)),
            (true, true) => format!("{} to {}", rounded(range.start), rounded(range.end)),
            (true, false) => format!("from {}", rounded(range.start)),
        };
        output.line(format_args!("  {range:<24}{}", scheme.name))?;
    }

    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for Ranked { name, measured_keys, measured_changes, extrapolated, .. } in schemes {
        let Some(laws) = extrapolated else { continue };
        let how = format!("measured at up to n = {measured_keys}, K = {measured_changes}: {laws}");
        match groups.iter_mut().find(|group| group.0 == how) {
            Some(group) => group.1.push(name),
            None => groups.push((how, vec![name])),
        }
    }
    if groups.is_empty() {
        return output.line("\nEvery scheme was measured at this size; nothing is extrapolated.");
    }
    output.line("\nExtrapolated to n keys and K changes a version:")?;
    groups.iter().try_for_each(|(how, names)| output.line(format_args!("  {}\n    {how}", names.join(", "))))
}
