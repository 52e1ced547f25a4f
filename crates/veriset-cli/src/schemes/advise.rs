//! The command `advise`.

use std::path::PathBuf;

use serde_json::{Value, json};
use veriset_dictionary::scheme::Scheme;
use veriset_dictionary::schemes::{self, Design};

use super::cost::{Curve, KB, Prices, Reign, reigns};
use super::estimate::{Estimate, estimate};
use super::sample::Workload;
use super::{chart, family};
use crate::output::{Exit, Output, progress};
use veriset::{Error, Result, files};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How many keys the dictionary holds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 40))]
    keys: u64,
    /// How many proofs are served for each version published
    #[arg(long, value_name = "R", value_parser = |text: &str| within(text, 1e-6, 1e15))]
    lookups_per_update: f64,
    /// How many keys each version adds, changes or removes
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    changes_per_version: u64,
    /// The share of lookups, from 0 to 1, that are about an earlier version
    #[arg(long, value_name = "SHARE", default_value_t = 1.0, value_parser = |text: &str| within(text, 0.0, 1.0))]
    historical: f64,
    /// The length of a key
    #[arg(long, value_name = "BYTES", default_value_t = 28, value_parser = clap::value_parser!(u16).range(8..=1024))]
    key_bytes: u16,
    /// The length of a value
    #[arg(long, value_name = "BYTES", default_value_t = 28, value_parser = clap::value_parser!(u16).range(0..=16384))]
    value_bytes: u16,
    /// The price of one core for an hour
    #[arg(long, value_name = "PRICE", default_value_t = 0.085, value_parser = price)]
    cpu_price: f64,
    /// The price of sending a gigabyte
    #[arg(long, value_name = "PRICE", default_value_t = 0.13, value_parser = price)]
    bandwidth_price: f64,
    /// The price of keeping a gigabyte for a month
    #[arg(long, value_name = "PRICE", default_value_t = 0.15, value_parser = price)]
    storage_price: f64,
    /// How long each version is paid for
    #[arg(long, value_name = "MONTHS", default_value_t = 1.0, value_parser = price)]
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

pub(super) struct Ranked {
    pub(super) name: String,
    pub(super) family: &'static str,
    pub(super) curve: Curve,
    estimate: Estimate,
}

impl Arguments {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        if self.changes_per_version > self.keys {
            return Err(Error::input("--changes-per-version is more than --keys"));
        }
        if self.cpu_price == 0.0 && self.bandwidth_price == 0.0 {
            return Err(Error::input("with CPU time and bandwidth both free, every lookup costs nothing"));
        }
        let gigabyte_kept = self.storage_price * self.months;
        let prices = Prices { cpu_hour: self.cpu_price, gigabyte_sent: self.bandwidth_price, gigabyte_kept };
        let ratio = self.lookups_per_update;
        let mut ranked = self.measure(&prices)?;
        ranked.sort_by(|a, b| a.curve.per_million(ratio).total_cmp(&b.curve.per_million(ratio)));
        let reigns = reigns(&ranked.iter().map(|scheme| scheme.curve).collect::<Vec<_>>());

        if let Some(path) = &self.svg {
            files::write(path, chart::draw(&ranked, &reigns, ratio, &self.title()).as_bytes())?;
        }
        if output.json {
            (0..ranked.len()).try_for_each(|at| output.line(self.object(&prices, &ranked, &reigns, at)))?;
        } else {
            self.report(&prices, &ranked, &reigns, output)?;
        }
        Ok(Exit::Yes)
    }

    fn measure(&self, prices: &Prices) -> Result<Vec<Ranked>> {
        // The accumulators run at the paper's size, which favours them and spares a long search for primes.
        let default = |name: &str| if name.starts_with("acc") { format!("{name}:bits=2048") } else { name.into() };
        let names = if self.scheme.is_empty() {
            Scheme::names().into_iter().map(default).collect()
        } else {
            self.scheme.clone()
        };
        let parsed = names.iter().map(|name| schemes::parse(name)).collect::<Result<Vec<_>, _>>()?;
        let workload = Workload {
            keys: self.keys,
            changes: self.changes_per_version,
            key_bytes: self.key_bytes.into(),
            value_bytes: self.value_bytes.into(),
            historical: self.historical,
        };
        // On one thread, the time that passes is the CPU time to be paid for.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::unavailable)?;
        let bar = progress("measuring", Some(names.len() as u64));
        let rank = |(name, scheme): (String, Scheme)| {
            let estimate = pool.install(|| estimate(&scheme, workload))?;
            bar.inc(1);
            let curve = prices.curve(&estimate.update, &estimate.lookup);
            Ok(Ranked { name, family: family(Design::of(&scheme)), curve, estimate })
        };
        names.into_iter().zip(parsed).map(rank).collect()
    }

    fn title(&self) -> String {
        let plural = |count| if count == 1 { "" } else { "s" };
        let (keys, changes) = (self.keys, self.changes_per_version);
        format!("{keys} key{}, {changes} change{} a version", plural(keys), plural(changes))
    }

    fn object(&self, prices: &Prices, ranked: &[Ranked], reigns: &[Reign], at: usize) -> Value {
        let Ranked { name, family, curve, estimate: Estimate { update, lookup, measured, extrapolated } } = &ranked[at];
        let reign = reigns.iter().find(|reign| reign.0 == at);
        json!({
            "rank": at + 1,
            "name": name,
            "family": family,
            "cost_per_million_lookups": curve.per_million(self.lookups_per_update),
            "update_cost": curve.update,
            "update_seconds": update.seconds,
            "update_bytes": update.bytes,
            "update_stored_bytes": update.stored,
            "update_bandwidth_ratio": update.bytes / KB / update.seconds,
            "lookup_cost": curve.lookup,
            "lookup_seconds": lookup.seconds,
            "lookup_bytes": lookup.bytes,
            "lookup_bandwidth_ratio": lookup.bytes / KB / lookup.seconds,
            "equilibrium_ratio": prices.equilibrium(),
            // JSON has no infinity: an open end is null.
            "cheapest": reign.map(|(_, from, to)| json!({"from": from, "to": to})),
            "measured_keys": measured.0,
            "measured_changes": measured.1,
            "extrapolated": extrapolated,
        })
    }

    fn report(&self, prices: &Prices, ranked: &[Ranked], reigns: &[Reign], output: &mut Output) -> Result<()> {
        output.line(format_args!("{}, {} lookups per update\n", self.title(), self.lookups_per_update))?;
        let width = ranked.iter().map(|scheme| scheme.name.len()).max().unwrap_or(0).max(6);
        let mut row = |rank: &str, name: &str, cells: [&str; 7]| {
            output.line(format_args!("{rank:>2} {name:<width$}{}", cells.map(|cell| format!("{cell:>11}")).concat()))
        };
        row("", "", ["cost per", "update", "update", "stored per", "update", "proof", "lookup"])?;
        row("", "scheme", ["1M lookups", "CPU ms", "KB", "update KB", "KB/s", "bytes", "KB/s"])?;
        for (rank, Ranked { name, curve, estimate: Estimate { update, lookup, .. }, .. }) in (1..).zip(ranked) {
            let cells = [
                curve.per_million(self.lookups_per_update),
                update.seconds * 1e3,
                update.bytes / KB,
                update.stored / KB,
                update.bytes / KB / update.seconds,
                lookup.bytes,
                lookup.bytes / KB / lookup.seconds,
            ];
            row(&rank.to_string(), name, cells.map(rounded).each_ref().map(String::as_str))?;
        }
        if prices.gigabyte_sent > 0.0 {
            let equilibrium = rounded(prices.equilibrium());
            output.line(format_args!(
                "\nAbove {equilibrium} KB/s, bandwidth is the larger part of an operation's cost."
            ))?;
        }

        output.line("\nCheapest, by lookups per update:")?;
        for &(at, from, to) in reigns {
            let range = match (from > 0.0, to.is_finite()) {
                (false, false) => "always".into(),
                (false, true) => format!("up to {}", rounded(to)),
                (true, true) => format!("{} to {}", rounded(from), rounded(to)),
                (true, false) => format!("from {}", rounded(from)),
            };
            output.line(format_args!("  {range:<24}{}", ranked[at].name))?;
        }

        let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
        for Ranked { name, estimate: Estimate { measured: (keys, changes), extrapolated, .. }, .. } in ranked {
            let Some(laws) = extrapolated else { continue };
            let how = format!("measured at up to n = {keys}, K = {changes}: {laws}");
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
}

/// To three significant digits.
pub(super) fn rounded(number: f64) -> String {
    let scientific = format!("{number:.2e}");
    match scientific.parse::<f64>() {
        Ok(near) if near == 0.0 || (1e-4..1e9).contains(&near) => near.to_string(),
        _ => scientific,
    }
}

fn price(text: &str) -> Result<f64, String> {
    within(text, 0.0, 1e12)
}

fn within(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| format!("expected a number from {} to {}", rounded(least), rounded(most)))
}
