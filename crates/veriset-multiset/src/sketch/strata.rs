//! Estimates how many distinct elements an overfull table holds.
//!
//! An element falls in level `l` with probability 2^-(l+1), and there in one of 32 buckets. Elements that cancel leave
//! no trace, so the number of buckets that are not zero follows the size of the difference.

const LEVELS: usize = 32;
const BUCKETS: usize = 32;
pub(super) const BYTES: usize = 4 * LEVELS * BUCKETS;

#[derive(Clone, Debug)]
pub(super) struct Strata(Box<[u32; LEVELS * BUCKETS]>);

impl Strata {
    pub(super) fn new() -> Self {
        Self(Box::new([0; LEVELS * BUCKETS]))
    }

    /// `place` and `tag` are independent random functions of the element.
    #[inline]
    pub(super) fn update(&mut self, place: u64, tag: u32, multiplicity: i64) {
        let level = (place | 1 << (LEVELS - 1)).trailing_zeros() as usize;
        let bucket = &mut self.0[level * BUCKETS + (place >> 32) as usize % BUCKETS];
        *bucket = bucket.wrapping_add((tag | 1).wrapping_mul(multiplicity as u32));
    }

    pub(super) fn add_times(&mut self, other: &Self, factor: i64) {
        for (bucket, term) in self.0.iter_mut().zip(other.0.iter()) {
            *bucket = bucket.wrapping_add(term.wrapping_mul(factor as u32));
        }
    }

    /// The least size, in steps of 1%, that would on average fill as many buckets as are filled.
    pub(super) fn estimate(&self) -> u64 {
        let filled = self.0.iter().filter(|&&bucket| bucket != 0).count() as f64;
        let expected = |size: u64| {
            let load = |level: usize| size as f64 / (BUCKETS as u64 * (2 << level)) as f64;
            (0..LEVELS).map(|level| BUCKETS as f64 * -(-load(level)).exp_m1()).sum::<f64>()
        };
        let mut size = 0;
        while expected(size) + 0.5 < filled {
            size += 1 + size / 100;
        }
        size
    }

    pub(super) fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.0.iter().flat_map(|bucket| bucket.to_le_bytes()));
    }

    pub(super) fn read(bytes: &[u8; BYTES]) -> Self {
        let words = bytes.as_chunks().0;
        Self(Box::new(std::array::from_fn(|i| u32::from_le_bytes(words[i]))))
    }
}
