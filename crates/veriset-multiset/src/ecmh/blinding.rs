//! Random masks for the two operations that index tables by their operand.

use std::cell::RefCell;

use crate::backend::Backend;
use crate::blake2s::Blake2s;
use crate::field::Field;

/// Whether tables are indexed by uniformly random values in place of secret ones. The results are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blinding {
    Off,
    On,
}

impl Blinding {
    pub(super) fn invert<F: Field>(self, value: F) -> F {
        if self == Self::Off {
            return value.invert();
        }
        let mask: F = random();
        let mask = mask.plus_bit(mask.is_zero().into());
        mask * (mask * value).invert()
    }

    #[inline]
    pub(super) fn solve<F: Field>(self, value: F) -> F {
        if self == Self::Off {
            return value.solve();
        }
        let mask: F = random();
        (value + mask.square() + mask).solve() + mask.plus_bit(mask.root_bit())
    }
}

fn random<F: Field>() -> F {
    thread_local!(static POOL: RefCell<Pool> = const { RefCell::new(Pool { blocks: [[0; 32]; BLOCKS], used: None }) });
    POOL.with_borrow_mut(|pool| F::read(pool.take(F::BYTES)))
}

const BLOCKS: usize = 64;

/// BLAKE2s in counter mode, seeded by the operating system. The first block is the next seed.
struct Pool {
    blocks: [[u8; 32]; BLOCKS],
    /// How many bytes are spent, once there is a seed.
    used: Option<usize>,
}

impl Pool {
    #[inline]
    fn take(&mut self, length: usize) -> &[u8] {
        let start = self.used.filter(|used| used + length <= 32 * BLOCKS).unwrap_or_else(|| self.refill());
        self.used = Some(start + length);
        &self.blocks.as_flattened()[start..][..length]
    }

    /// Returns where the fresh bytes start.
    fn refill(&mut self) -> usize {
        if self.used.is_none() {
            getrandom::fill(&mut self.blocks[0]).expect("blinding needs the operating system's random numbers");
        }
        let mut messages = [[0; 33]; BLOCKS];
        for (message, counter) in messages.iter_mut().zip(0..) {
            message[..32].copy_from_slice(&self.blocks[0]);
            message[32] = counter;
        }
        let messages = messages.each_ref().map(|message| &message[..]);
        Blake2s::unkeyed().hash_all(Backend::current(), &messages, &mut self.blocks);
        32
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::backend::Portable;
    use crate::field::Quadratic;

    #[test]
    fn masks_repeat_neither_in_a_thread_nor_across_threads() {
        let masks = || (0..500).map(|_| random::<Quadratic<Portable>>().words()).collect::<Vec<_>>();
        let all = [std::thread::spawn(masks), std::thread::spawn(masks)].map(|thread| thread.join().unwrap());
        assert_eq!(all.concat().into_iter().collect::<HashSet<_>>().len(), 1000);
    }
}
