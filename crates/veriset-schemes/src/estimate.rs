//! From two small samples of a scheme to its cost at the user's size.
//!
//! Each quantity is taken to be a fixed part for the head, a part for each change, and a part that follows the
//! scheme's law of growth. The idle versions give the first, and the difference between the two sizes the last.

use veriset_dictionary::Result;
use veriset_dictionary::scheme::Scheme;
use veriset_dictionary::schemes::{Design, Signing, Storage};

use crate::sample::{Lookup, Sample, Sampler, Update};
use crate::workload::Workload;

pub(crate) struct Estimate {
    pub(crate) update: Update,
    pub(crate) lookup: Lookup,
    /// The largest number of keys that was measured, and the changes in each version there.
    pub(crate) measured: (u64, u64),
    /// The laws by which the figures were carried to the user's size, unless they were measured there.
    pub(crate) extrapolated: Option<String>,
}

/// How a quantity grows with the number of keys n and of changes K.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Law {
    Flat,
    /// The nodes on K paths of a tree.
    Paths,
    Root,
    Linear,
    /// The tuples written in so many generations.
    Tuples(usize),
    /// The exponentiations for those tuples' witnesses.
    Witnesses(usize),
}

struct Laws {
    seconds: Law,
    bytes: Law,
    stored: Law,
    proof: Law,
    earlier_seconds: Law,
}

pub(crate) fn estimate(scheme: &Scheme, workload: Workload) -> Result<Estimate> {
    let design = Design::of(scheme);
    // As large as takes a few tenths of a second.
    let (small, large) = match design {
        None | Some(Design::Tree(..)) => (256, 8192),
        Some(Design::Signed { generations: 1, .. }) => (64, 512),
        Some(Design::Signed { .. }) => (64, 1024),
        Some(Design::Accumulated(_)) => (16, 96),
    };
    let (mut sampler, Workload { keys, changes_per_version: changes, historical, .. }) =
        (Sampler::new(scheme, workload)?, workload);
    let mix = |newest: f64, earlier: f64| newest + historical * (earlier - newest);
    if keys <= large {
        let Sample { update, newest, earlier, .. } = sampler.sample(keys, changes)?;
        let lookup = Lookup { seconds: mix(newest.seconds, earlier.seconds), bytes: mix(newest.bytes, earlier.bytes) };
        return Ok(Estimate { update, lookup, measured: (keys, changes), extrapolated: None });
    }

    let (laws, few) = (Laws::of(design), changes.min(small / 16));
    let samples = [sampler.sample(small, few)?, sampler.sample(large, few)?];
    let per_update = |law: Law, of: fn(&Update) -> f64| {
        let idle = of(&samples[1].idle);
        let points =
            [(small, &samples[0]), (large, &samples[1])].map(|(n, at)| (law.at(n, few), of(&at.update) - idle));
        let (each_version, slope) = fit(points);
        idle + each_version * changes as f64 / few as f64 + slope * law.at(keys, changes)
    };
    let per_lookup = |law: Law, of: fn(&Sample) -> f64| {
        let (base, slope) = fit([(law.at(small, 1), of(&samples[0])), (law.at(large, 1), of(&samples[1]))]);
        base + slope * law.at(keys, 1)
    };
    let update = Update {
        seconds: per_update(laws.seconds, |update| update.seconds),
        bytes: per_update(laws.bytes, |update| update.bytes),
        stored: per_update(laws.stored, |update| update.stored),
    };
    let lookup = Lookup {
        seconds: mix(
            per_lookup(laws.proof, |at| at.newest.seconds),
            per_lookup(laws.earlier_seconds, |at| at.earlier.seconds),
        ),
        bytes: mix(per_lookup(laws.proof, |at| at.newest.bytes), per_lookup(laws.proof, |at| at.earlier.bytes)),
    };
    Ok(Estimate { update, lookup, measured: (large, few), extrapolated: Some(laws.describe()) })
}

/// The intercept and the slope of a line through the second point that passes as near the first as it can with
/// neither of them negative. Noise must not make anything cheaper for being larger.
fn fit([(x0, y0), (x1, y1)]: [(f64, f64); 2]) -> (f64, f64) {
    let y1 = y1.max(0.0);
    let slope = if x1 > x0 { ((y1 - y0) / (x1 - x0)).clamp(0.0, y1 / x1) } else { 0.0 };
    (y1 - slope * x1, slope)
}

impl Laws {
    fn of(design: Option<Design>) -> Self {
        use Law::{Flat, Linear, Paths, Root, Tuples, Witnesses};
        let when = |condition, law| if condition { law } else { Flat };
        let (seconds, bytes, stored, proof, earlier_seconds) = match design {
            None => (Paths, Paths, Paths, Paths, Paths),
            Some(Design::Tree(_, Storage::PathCopy | Storage::CacheAll)) => (Paths, Flat, Paths, Paths, Paths),
            Some(Design::Tree(_, Storage::CacheMedian)) => (Paths, Flat, Flat, Paths, Root),
            Some(Design::Tree(_, Storage::NoCache)) => (Paths, Flat, Flat, Paths, Linear),
            Some(Design::Signed { signing, generations }) => {
                let tuples = Tuples(generations);
                (tuples, tuples, when(signing == Signing::Plain, tuples), Flat, Flat)
            }
            Some(Design::Accumulated(options)) => {
                let (tuples, by_author) = (Tuples(options.generations), options.author_witnesses);
                let seconds = if by_author { tuples } else { Witnesses(options.generations) };
                (seconds, when(by_author, tuples), when(!options.superseding, tuples), Flat, Flat)
            }
        };
        Self { seconds, bytes, stored, proof, earlier_seconds }
    }

    fn describe(&self) -> String {
        let [seconds, bytes, stored] = [self.seconds, self.bytes, self.stored].map(Law::per_update);
        let [proof, earlier] = [self.proof, self.earlier_seconds].map(Law::per_lookup);
        format!(
            "update time {seconds}, size {bytes}, storage {stored}; proof size {proof}, time for a past one {earlier}"
        )
    }
}

impl Law {
    fn at(self, keys: u64, changes: u64) -> f64 {
        let (n, k) = (keys as f64, changes as f64);
        match self {
            Self::Flat => 0.0,
            Self::Paths => k * (2.0 * n / k).log2(),
            Self::Root => n.sqrt(),
            Self::Linear => n,
            Self::Tuples(generations) => {
                let c = generations as f64;
                // At two generations the constant is sqrt(2)/2. It only decides where the law meets its ceiling.
                if generations == 1 { n } else { (0.7 * c * k * (n / k).powf(1.0 / c)).min(n) }
            }
            Self::Witnesses(generations) => Self::Tuples(generations).at(keys, changes) * n.log2(),
        }
    }

    fn per_update(self) -> String {
        match self {
            Self::Paths => "K log(n/K)".into(),
            Self::Tuples(1) => "n".into(),
            Self::Tuples(generations) => format!("K (n/K)^(1/{generations})"),
            Self::Witnesses(generations) => format!("{} log n", Self::Tuples(generations).per_update()),
            _ => "K".into(),
        }
    }

    fn per_lookup(self) -> &'static str {
        match self {
            Self::Paths => "log n",
            Self::Root => "sqrt n",
            Self::Linear => "n",
            _ => "constant",
        }
    }
}

#[cfg(test)]
mod tests {
    use veriset_dictionary::schemes::parse;

    use super::*;

    #[test]
    fn a_fit_is_never_negative() {
        assert_eq!(fit([(1.0, 5.0), (3.0, 9.0)]), (3.0, 2.0));
        assert_eq!(fit([(1.0, 9.0), (3.0, 6.0)]), (6.0, 0.0));
        assert_eq!(fit([(2.0, 1.0), (3.0, 6.0)]), (0.0, 2.0));
        assert_eq!(fit([(0.0, 1.0), (0.0, 2.0)]), (2.0, 0.0));
        assert_eq!(fit([(1.0, 1.0), (2.0, -1.0)]), (0.0, 0.0));
    }

    /// Sizes are the same on every machine, so they can be held against a run at the full size.
    #[test]
    fn extrapolated_sizes_are_near_the_real_ones() {
        for (name, keys, changes) in
            [("redblack-cacheall", 30_000, 50), ("tuple-ss", 1500, 1), ("tuple-spec", 5000, 20)]
        {
            let (scheme, workload) =
                (parse(name).unwrap(), Workload { changes_per_version: changes, ..Workload::new(keys, 1.0) });
            let estimate = estimate(&scheme, workload).unwrap();
            let real = Sampler::new(&scheme, workload).unwrap().sample(keys, changes).unwrap();
            assert!(estimate.extrapolated.is_some());
            let ratios = [
                estimate.update.bytes / real.update.bytes,
                estimate.update.stored / real.update.stored,
                estimate.lookup.bytes / real.earlier.bytes,
            ];
            assert!(ratios.iter().all(|ratio| (0.7..1.4).contains(ratio)), "{name}: {ratios:?}");
        }
    }
}
