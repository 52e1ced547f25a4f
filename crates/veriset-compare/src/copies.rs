//! A bound on the copies of any one element, for an algorithm that counts them modulo a small number.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// A bucket holds at least the copies of each element in it. With this many, billions of distinct rows stay under
/// 65,536 in each.
const BUCKETS: usize = 1 << 16;

/// The elements added less those removed, in buckets chosen by a random hash. Empty until it counts something.
#[derive(Clone, Default)]
pub(crate) struct Copies(Vec<i32>);

impl Copies {
    pub(crate) fn insert(&mut self, elements: &[&[u8]]) {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        self.0.resize(BUCKETS, 0);
        for element in elements {
            let bucket = &mut self.0[HASHER.hash_one(element) as usize % BUCKETS];
            *bucket = bucket.saturating_add(1);
        }
    }

    pub(crate) fn add(&mut self, other: &Self, sign: i32) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (bucket, more) in self.0.iter_mut().zip(&other.0) {
            *bucket = bucket.saturating_add(more.saturating_mul(sign));
        }
    }

    pub(crate) fn most(&self) -> u32 {
        self.0.iter().map(|bucket| bucket.unsigned_abs()).max().unwrap_or(0)
    }
}
