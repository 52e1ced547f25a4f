//! Crosby and Wallach's cost model: time, bytes and storage all become money.

use std::ops::Range;

use veriset_base::{Error, Result};

use crate::sample::{Lookup, Update};
use crate::workload::check_range;

/// The bytes in a KB. Providers count in powers of two, and so does the paper.
pub const KB: f64 = 1024.0;
const GB: f64 = KB * KB * KB;

/// What resources cost, in any one currency. The defaults are the paper's: Amazon's of 2010, in dollars.
#[derive(Clone, Copy, Debug)]
pub struct Prices {
    /// For one core and hour.
    pub cpu_price: f64,
    /// For 2³⁰ bytes sent.
    pub bandwidth_price: f64,
    /// For 2³⁰ bytes kept for a month.
    pub storage_price: f64,
    /// How long each version is paid for.
    pub months: f64,
}

/// What a scheme's two operations cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curve {
    pub(crate) update: f64,
    pub(crate) lookup: f64,
}

impl Default for Prices {
    fn default() -> Self {
        Self { cpu_price: 0.085, bandwidth_price: 0.13, storage_price: 0.15, months: 1.0 }
    }
}

impl Prices {
    /// The KB sent for each second of CPU time at which both cost the same. Above it, bandwidth costs more.
    pub fn equilibrium(&self) -> f64 {
        self.cpu_price / 3600.0 / (self.bandwidth_price * KB / GB)
    }

    pub(crate) fn curve(&self, update: &Update, lookup: &Lookup) -> Curve {
        let price = |seconds: f64, bytes: f64| seconds * self.cpu_price / 3600.0 + bytes * self.bandwidth_price / GB;
        let kept = update.stored * self.storage_price * self.months / GB;
        Curve { update: price(update.seconds, update.bytes) + kept, lookup: price(lookup.seconds, lookup.bytes) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.cpu_price == 0.0 && self.bandwidth_price == 0.0 {
            return Err(Error::input("with CPU time and bandwidth both free, every lookup costs nothing"));
        }
        check_range("cpu_price", self.cpu_price, 0.0, 1e12)?;
        check_range("bandwidth_price", self.bandwidth_price, 0.0, 1e12)?;
        check_range("storage_price", self.storage_price, 0.0, 1e12)?;
        check_range("months", self.months, 0.0, 1e12)
    }
}

impl Curve {
    /// The cost of a million lookups, and of the updates that come with them.
    pub(crate) fn per_million(&self, lookups_per_update: f64) -> f64 {
        1e6 * (self.lookup + self.update / lookups_per_update)
    }
}

/// The curves that are ever the cheapest, by index, each with the range of lookups per update in which it is.
pub(crate) fn cheapest(curves: &[Curve]) -> Vec<(usize, Range<f64>)> {
    // Each candidate is a ratio, the cost of a lookup to break ties, and a curve's index.
    let first = |a: &(f64, f64, usize), b: &(f64, f64, usize)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1));
    let start = curves.iter().enumerate().map(|(at, curve)| (curve.update, curve.lookup, at)).min_by(first);
    let (mut ranges, mut next) = (Vec::new(), start.map(|(.., at)| (0.0, at)));
    while let Some((from, at)) = next {
        let own = curves[at];
        let rivals = curves.iter().enumerate().filter(|(_, rival)| rival.lookup < own.lookup);
        let crossings =
            rivals.map(|(at, rival)| ((rival.update - own.update) / (own.lookup - rival.lookup), rival.lookup, at));
        next = crossings.min_by(first).map(|(ratio, _, at)| (ratio, at));
        ranges.push((at, from..next.map_or(f64::INFINITY, |(to, _)| to)));
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_prices_give_its_equilibrium() {
        assert_eq!(Prices::default().equilibrium().round(), 190.0);
    }

    #[test]
    fn each_resource_is_charged_at_its_price() {
        let update = Update { seconds: 3600.0, bytes: 2.0 * GB, stored: 4.0 * GB };
        let curve = Prices::default().curve(&update, &Lookup { seconds: 36.0, bytes: GB / 100.0 });
        assert!((curve.update - 0.945).abs() < 1e-9 && (curve.lookup - 0.00215).abs() < 1e-9);
        assert!((curve.per_million(1000.0) - 3095.0).abs() < 1e-6);
    }

    #[test]
    fn only_curves_on_the_lower_envelope_are_ever_the_cheapest() {
        let curves = [(50.0, 9.0), (1.0, 10.0), (101.0, 1.0), (11.0, 5.0), (1.0, 12.0), (200.0, 1.0)];
        let curves = curves.map(|(update, lookup)| Curve { update, lookup });
        assert_eq!(cheapest(&curves), [(1, 0.0..2.0), (3, 2.0..22.5), (2, 22.5..f64::INFINITY)]);
    }
}
