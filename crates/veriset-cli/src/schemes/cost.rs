//! Crosby and Wallach's cost model: time, bytes and storage all become money.

use super::sample::{Lookup, Update};

/// Providers count in powers of two, and so does the paper.
pub(super) const KB: f64 = 1024.0;
const GB: f64 = KB * KB * KB;

#[derive(Clone, Copy)]
pub(super) struct Prices {
    pub(super) cpu_hour: f64,
    pub(super) gigabyte_sent: f64,
    /// For as long as a version is kept.
    pub(super) gigabyte_kept: f64,
}

/// What a scheme's two operations cost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Curve {
    pub(super) update: f64,
    pub(super) lookup: f64,
}

/// The lookups per update, from the first figure up to the second, at which a scheme is the cheapest.
pub(super) type Reign = (usize, f64, f64);

impl Prices {
    pub(super) fn curve(&self, update: &Update, lookup: &Lookup) -> Curve {
        let price = |seconds: f64, bytes: f64| seconds * self.cpu_hour / 3600.0 + bytes * self.gigabyte_sent / GB;
        let kept = update.stored * self.gigabyte_kept / GB;
        Curve { update: price(update.seconds, update.bytes) + kept, lookup: price(lookup.seconds, lookup.bytes) }
    }

    /// The KB/s at which sending costs as much as computing. An operation with a higher ratio is mostly bandwidth.
    pub(super) fn equilibrium(&self) -> f64 {
        self.cpu_hour / 3600.0 / (self.gigabyte_sent * KB / GB)
    }
}

impl Curve {
    /// The cost of a million lookups, and of the updates that come with them.
    pub(super) fn per_million(&self, lookups_per_update: f64) -> f64 {
        1e6 * (self.lookup + self.update / lookups_per_update)
    }
}

/// The lower envelope of `curves`, from no lookups to endless ones.
pub(super) fn reigns(curves: &[Curve]) -> Vec<Reign> {
    // Each candidate is a ratio, the cost of a lookup to break ties, and a curve's index.
    let first = |a: &(f64, f64, usize), b: &(f64, f64, usize)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1));
    let start = curves.iter().enumerate().map(|(at, curve)| (curve.update, curve.lookup, at)).min_by(first);
    let (mut reigns, mut next) = (Vec::new(), start.map(|(.., at)| (0.0, at)));
    while let Some((from, at)) = next {
        let own = curves[at];
        let rivals = curves.iter().enumerate().filter(|(_, rival)| rival.lookup < own.lookup);
        let crossings =
            rivals.map(|(at, rival)| ((rival.update - own.update) / (own.lookup - rival.lookup), rival.lookup, at));
        next = crossings.min_by(first).map(|(ratio, _, at)| (ratio, at));
        reigns.push((at, from, next.map_or(f64::INFINITY, |(to, _)| to)));
    }
    reigns
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAPER: Prices = Prices { cpu_hour: 0.085, gigabyte_sent: 0.13, gigabyte_kept: 0.15 };

    #[test]
    fn the_papers_prices_give_its_equilibrium() {
        assert_eq!(PAPER.equilibrium().round(), 190.0);
    }

    #[test]
    fn each_resource_is_charged_at_its_price() {
        let update = Update { seconds: 3600.0, bytes: 2.0 * GB, stored: 4.0 * GB };
        let curve = PAPER.curve(&update, &Lookup { seconds: 36.0, bytes: GB / 100.0 });
        assert!((curve.update - 0.945).abs() < 1e-9 && (curve.lookup - 0.00215).abs() < 1e-9);
        assert!((curve.per_million(1000.0) - 3095.0).abs() < 1e-6);
    }

    #[test]
    fn only_curves_on_the_envelope_reign() {
        let curves = [(50.0, 9.0), (1.0, 10.0), (101.0, 1.0), (11.0, 5.0), (1.0, 12.0), (200.0, 1.0)];
        let curves = curves.map(|(update, lookup)| Curve { update, lookup });
        assert_eq!(reigns(&curves), [(1, 0.0, 2.0), (3, 2.0, 22.5), (2, 22.5, f64::INFINITY)]);
    }
}
