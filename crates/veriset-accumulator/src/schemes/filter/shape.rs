//! How large a filter is, and which of its positions an element marks.

use std::f64::consts::LN_2;

use blake3::OutputReader;

use crate::error::{Error, Result};
use crate::kind::Kind;

/// 1/ln 2 and ln 2, times `SCALE`, rounded up. Sizes are part of the format, so they use no floating point.
const LOG2_E: u128 = 14_426_950_408_889_634_074;
const LN2: u128 = 6_931_471_805_599_453_095;
const SCALE: u128 = 10_000_000_000_000_000_000;

/// No filter is longer than 2^32 positions, which is 512 MiB.
const MAX_POSITIONS: u128 = 1 << 32;

/// Nyberg's scheme hashes about 4 KiB per unit of capacity for each check.
const MAX_NYBERG_CAPACITY: u64 = 1 << 14;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) kind: Kind,
    pub(super) capacity: u64,
    pub(super) error_bits: u16,
    pub(super) positions: u64,
    /// With no more marks than this, a non-member passes with probability at most 2^-error_bits.
    pub(super) max_marks: u64,
}

impl Shape {
    pub(super) fn max_capacity(kind: Kind, error_bits: u16) -> u64 {
        match kind {
            Kind::Bloom => (MAX_POSITIONS * SCALE / LOG2_E) as u64 / u64::from(error_bits.max(1)),
            _ => MAX_NYBERG_CAPACITY,
        }
    }

    pub(super) fn new(kind: Kind, capacity: u64, error_bits: u16, keyed: bool) -> Result<Self> {
        // Anyone can try elements against a plain filter offline, so its error rate is its security level.
        if !(if keyed { 20 } else { 112 }..=512).contains(&error_bits) {
            return Err(Error::Parameters("error bits must be from 112 to 512, or from 20 for a keyed filter"));
        }
        if !(1..=Self::max_capacity(kind, error_bits)).contains(&capacity) {
            return Err(Error::Parameters("the filter's capacity is out of range"));
        }
        let bits = u128::from(error_bits);
        let (positions, max_marks) = if kind == Kind::Bloom {
            let positions = (u128::from(capacity) * bits * LOG2_E).div_ceil(SCALE) as u64;
            (positions, positions / 2)
        } else {
            // Each unmarked position catches a non-member with probability 2^-d, and a full set leaves over a third.
            let unmarked = ((bits << block_bits(capacity)) * LN2).div_ceil(SCALE) as u64;
            let positions = (3 * unmarked).next_multiple_of(STRIPE as u64 * 8);
            (positions, positions - unmarked)
        };
        Ok(Self { kind, capacity, error_bits, positions, max_marks })
    }

    pub(super) fn bytes(&self) -> usize {
        self.positions.div_ceil(8) as usize
    }

    pub(super) fn actual_error_bits(&self, marks: u64) -> f64 {
        if self.kind == Kind::Bloom {
            f64::from(self.error_bits) * (self.positions as f64 / marks as f64).log2()
        } else {
            let caught = 0.5f64.powi(block_bits(self.capacity) as i32);
            (self.positions - marks) as f64 * -(-caught).ln_1p() / LN_2
        }
    }

    /// Visits the positions that an element marks, given its own endless hash.
    pub(super) fn for_each_position(&self, mut stream: OutputReader, mut visit: impl FnMut(u64)) {
        if self.kind == Kind::Bloom {
            // Every index has 64 bits of its own. Indices h1 + i·h2 could not reach these error rates.
            let mut buffer = [0; 1024];
            let mut left = 8 * usize::from(self.error_bits);
            while left > 0 {
                let words = &mut buffer[..left.min(1024)];
                stream.fill(words);
                left -= words.len();
                for &word in words.as_chunks().0 {
                    visit(((u128::from(u64::from_le_bytes(word)) * u128::from(self.positions)) >> 64) as u64);
                }
            }
            return;
        }
        // A position is marked when all d bits of its block are zero. Blocks are read as d bit planes.
        let mut buffer = [0; STRIPE * MAX_NYBERG_CAPACITY.ilog2() as usize];
        let planes = &mut buffer[..STRIPE * block_bits(self.capacity) as usize];
        for stripe in (0..self.positions).step_by(8 * STRIPE) {
            stream.fill(planes);
            let mut zero = [u64::MAX; STRIPE / 8];
            for plane in planes.chunks_exact(STRIPE) {
                zero.iter_mut().zip(plane.as_chunks().0).for_each(|(zero, &word)| *zero &= !u64::from_le_bytes(word));
            }
            for (first, mut word) in (stripe..).step_by(64).zip(zero) {
                while word != 0 {
                    visit(first + u64::from(word.trailing_zeros()));
                    word &= word - 1;
                }
            }
        }
    }
}

/// The bytes of one bit plane that Nyberg's scheme reads at a time: one AVX-512 call of BLAKE3.
const STRIPE: usize = 1024;

/// Nyberg's d, for a set of at most 2^d elements.
fn block_bits(capacity: u64) -> u32 {
    capacity.next_power_of_two().ilog2().max(4)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(shape: &Shape) -> Vec<u64> {
        let mut found = Vec::new();
        shape.for_each_position(blake3::Hasher::new().finalize_xof(), |position| found.push(position));
        found
    }

    fn stream(length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        bytes
    }

    #[test]
    fn the_length_is_rounded_up() {
        assert_eq!(Shape::new(Kind::Bloom, 1000, 128, false).unwrap().positions, 184_665);
    }

    #[test]
    fn each_bloom_index_has_its_own_word_of_the_hash() {
        for bits in [20, 127, 128, 129, 512] {
            let shape = Shape::new(Kind::Bloom, 1000, bits, true).unwrap();
            let words = stream(8 * usize::from(bits));
            let scaled = |&word| ((u64::from_le_bytes(word) as u128 * shape.positions as u128) >> 64) as u64;
            assert_eq!(positions(&shape), words.as_chunks().0.iter().map(scaled).collect::<Vec<_>>());
        }
    }

    #[test]
    fn nyberg_marks_the_blocks_whose_d_bits_are_zero() {
        let shape = Shape::new(Kind::Nyberg, 100, 128, false).unwrap();
        let bytes = stream(7 * shape.bytes());
        let bit = |position: u64, plane: usize| {
            let (stripe, within) = (position as usize / 8192, position as usize % 8192);
            bytes[(7 * stripe + plane) * 1024 + within / 8] >> (within % 8) & 1
        };
        let expected: Vec<u64> = (0..shape.positions).filter(|&at| (0..7).all(|plane| bit(at, plane) == 0)).collect();
        assert!(expected.len() > 200);
        assert_eq!(positions(&shape), expected);
    }

    #[test]
    fn the_most_marks_allowed_still_give_the_error_rate() {
        for (kind, capacity) in [(Kind::Bloom, 1), (Kind::Bloom, 1000), (Kind::Nyberg, 1), (Kind::Nyberg, 1000)] {
            let shape = Shape::new(kind, capacity, 128, false).unwrap();
            assert!((128.0..134.0).contains(&shape.actual_error_bits(shape.max_marks)));
        }
    }
}
