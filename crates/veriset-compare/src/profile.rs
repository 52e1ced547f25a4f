//! A small summary of the values in a column, from which to estimate how far two columns differ.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use veriset_records::Kind;

const SAMPLE: usize = 256;
const BUCKETS: usize = 64;
/// No number or timestamp is this long, and an example needs no more.
const LONGEST_KEPT: usize = 100;

/// A value as a file had it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Value {
    pub(crate) kind: Kind,
    pub(crate) text: String,
}

/// Two summaries by one hash of the values, so that both sides keep the same ones. The sample sees many rare values
/// that differ, and the buckets see one common value that does.
#[derive(Clone)]
pub(crate) struct Profile {
    /// The values with the least hashes, and how often each occurs.
    sample: BTreeMap<u64, (u64, Value)>,
    /// Every value whose hash is at most this is in the sample.
    threshold: u64,
    buckets: [u64; BUCKETS],
}

impl Default for Profile {
    fn default() -> Self {
        Self { sample: BTreeMap::new(), threshold: u64::MAX, buckets: [0; BUCKETS] }
    }
}

impl Profile {
    /// Counts `count` cells that were spelled as `kind` and `text`, and that are equal if their `identity` is.
    pub(crate) fn add(&mut self, identity: impl Hash, count: u64, kind: Kind, text: &str) {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        let hash = hasher.finish();
        self.buckets[hash as usize % BUCKETS] += count;
        if hash <= self.threshold {
            let value = || Value { kind, text: text[..text.floor_char_boundary(LONGEST_KEPT)].to_owned() };
            self.sample.entry(hash).or_insert_with(|| (0, value())).0 += count;
            self.trim();
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(bucket, count)| *bucket += count);
        self.threshold = self.threshold.min(other.threshold);
        for (hash, (count, value)) in other.sample {
            self.sample.entry(hash).or_insert((0, value)).0 += count;
        }
        self.sample.retain(|&hash, _| hash <= self.threshold);
        self.trim();
    }

    pub(crate) fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.sample.values().map(|(_, value)| value)
    }

    /// The values that the two count as one but spell differently.
    pub(crate) fn respelled<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = [&'a Value; 2]> {
        let pairs = self.sample.iter().filter_map(|(hash, (_, value))| Some([value, &other.sample.get(hash)?.1]));
        pairs.filter(|[a, b]| a != b)
    }

    /// The estimated share of cells without an equal in the other column, on the side where that share is less.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        self.unmatched(other).min(other.unmatched(self))
    }

    /// A value that is more common here than in the other column.
    pub(crate) fn in_excess(&self, other: &Self) -> Option<&Value> {
        self.excesses(other).find(|&(excess, _)| excess > 0).map(|(_, value)| value)
    }

    /// The values that both samples would hold, each with how many more times it occurs here.
    fn excesses(&self, other: &Self) -> impl Iterator<Item = (u64, &Value)> {
        let elsewhere = |hash| other.sample.get(hash).map_or(0, |(count, _)| *count);
        self.sample
            .range(..=other.threshold)
            .map(move |(hash, (count, value))| (count.saturating_sub(elsewhere(hash)), value))
    }

    fn unmatched(&self, other: &Self) -> f64 {
        let scale = u64::MAX as f64 / self.threshold.min(other.threshold) as f64;
        let sampled = scale * self.excesses(other).map(|(excess, _)| excess).sum::<u64>() as f64;
        let certain: u64 = self.buckets.iter().zip(other.buckets).map(|(a, b)| a.saturating_sub(b)).sum();
        (sampled.max(certain as f64) / self.count().max(1) as f64).min(1.0)
    }

    fn trim(&mut self) {
        while self.sample.len() > SAMPLE {
            self.threshold = self.sample.pop_last().map_or(0, |(hash, _)| hash - 1);
        }
    }
}
