//! Measures the schemes and puts them in order of cost.

use std::ops::Range;

use veriset_base::{Error, Result};
use veriset_dictionary::schemes::{self, Design};

use crate::catalog::{Family, catalog};
use crate::cost::{Curve, Prices, cheapest};
use crate::estimate::{Estimate, estimate};
use crate::sample::{Lookup, Update};
use crate::workload::Workload;

/// What [`advise`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranking {
    /// What was measured.
    pub workload: Workload,
    /// Cheapest first.
    pub schemes: Vec<Ranked>,
}

/// What one scheme costs the author and a running server, for clients that already have the head.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranked {
    /// With its options.
    pub name: String,
    /// How it proves an answer.
    pub family: Family,
    /// What a version takes.
    pub update: Update,
    /// What a version costs.
    pub update_cost: f64,
    /// What a proof takes.
    pub lookup: Lookup,
    /// What a proof costs.
    pub lookup_cost: f64,
    /// The lookups per update at which no other scheme of the ranking is cheaper, if there are any.
    pub cheapest: Option<Range<f64>>,
    /// The most keys that it was measured with.
    pub measured_keys: u64,
    /// The changes in each version that it was measured with.
    pub measured_changes: u64,
    /// The laws of growth that carried the figures to the workload's size, unless they were measured there.
    pub extrapolated: Option<String>,
}

/// Runs each of the schemes called `names` for a moment, in memory and on one core, and ranks them. With no names it
/// takes all 22. `progress` hears how many are done, and of how many.
///
/// # Errors
/// If a name is unknown, or a number is out of range.
pub fn advise(
    workload: Workload,
    prices: Prices,
    names: &[&str],
    mut progress: impl FnMut(u64, u64),
) -> Result<Ranking> {
    workload.check()?;
    prices.check()?;
    let mut names: Vec<String> = names.iter().map(|&name| name.into()).collect();
    if names.is_empty() {
        // The accumulators run at the paper's size, which favours them and spares a long search for primes.
        let size = |family| if family == Family::Accumulator { ":bits=2048" } else { "" };
        names = catalog().iter().map(|scheme| [scheme.name, size(scheme.family)].concat()).collect();
    }
    let parsed = names.iter().map(|name| schemes::parse(name)).collect::<Result<Vec<_>, _>>()?;
    // On one thread, the time that passes is the CPU time to be paid for.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(Error::unavailable)?;
    let mut ranked = Vec::new();
    for (name, scheme) in names.into_iter().zip(&parsed) {
        progress(ranked.len() as u64, parsed.len() as u64);
        let Estimate { update, lookup, measured, extrapolated } = pool.install(|| estimate(scheme, workload))?;
        let curve = prices.curve(&update, &lookup);
        ranked.push(Ranked {
            name,
            family: Family::of(Design::of(scheme)),
            update,
            update_cost: curve.update,
            lookup,
            lookup_cost: curve.lookup,
            cheapest: None,
            measured_keys: measured.0,
            measured_changes: measured.1,
            extrapolated,
        });
    }
    let cost = |scheme: &Ranked| scheme.cost_per_million_lookups(workload.lookups_per_update);
    ranked.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
    for (at, range) in cheapest(&ranked.iter().map(Ranked::curve).collect::<Vec<_>>()) {
        ranked[at].cheapest = Some(range);
    }
    Ok(Ranking { workload, schemes: ranked })
}

impl Ranking {
    /// The schemes that are ever the cheapest, each with its range of lookups per update, from the fewest up.
    pub fn winners(&self) -> Vec<(&Ranked, Range<f64>)> {
        let mut winners: Vec<_> =
            self.schemes.iter().filter_map(|scheme| Some((scheme, scheme.cheapest.clone()?))).collect();
        winners.sort_by(|(_, a), (_, b)| a.start.total_cmp(&b.start));
        winners
    }
}

impl Ranked {
    /// The cost of a million lookups, and of the updates that come with them.
    pub fn cost_per_million_lookups(&self, lookups_per_update: f64) -> f64 {
        self.curve().per_million(lookups_per_update)
    }

    fn curve(&self) -> Curve {
        Curve { update: self.update_cost, lookup: self.lookup_cost }
    }
}
