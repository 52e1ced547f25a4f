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
    #[inline(always)]
    pub(super) fn invert<F: Field>(self, value: F) -> F {
        let mask = (self == Self::On).then(random::<F>).map(|mask| mask.plus_bit(mask.is_zero().into()));
        let inverse = if let Some(mask) = mask { value * mask } else { value }.invert();
        if let Some(mask) = mask { inverse * mask } else { inverse }
    }

    #[inline(always)]
    pub(super) fn solve<F: Field>(self, value: F) -> F {
        let (shift, root) = match self {
            Self::Off => (F::ZERO, F::ZERO),
            Self::On => {
                let mask: F = random();
                (mask.square() + mask, mask.plus_bit(mask.root_bit()))
            }
        };
        (value + shift).solve() + root
    }
}

fn random<F: Field>() -> F {
    POOL.with_borrow_mut(|pool| F::read(pool.take(F::BYTES)))
}

thread_local!(static POOL: RefCell<Pool> = const { RefCell::new(Pool { blocks: [[0; 32]; BLOCKS], used: None }) });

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
    use crate::{Gls254, Key, MultisetHash};

    /// Blinding changes no result, so only the random bytes that it spends show that it happens.
    #[test]
    fn blinded_and_keyed_hashes_draw_masks() {
        let spent = |work: &dyn Fn()| {
            POOL.with_borrow_mut(|pool| pool.used = None);
            work();
            POOL.with_borrow(|pool| pool.used.map_or(0, |used| used - 32))
        };
        let keyed = Gls254::keyed(&Key::from_bytes(&[1; 32]));
        for (hash, blinded) in [(Gls254::new(), false), (Gls254::new().blinded(), true), (keyed, true)] {
            assert_eq!(spent(&|| hash.clone().insert(b"a")), 64 * usize::from(blinded));
            assert_eq!(spent(&|| drop(hash.encode())), 32 * usize::from(blinded));
            for backend in Backend::available() {
                assert_eq!(spent(&|| hash.clone().with_backend(backend).insert_all(["a"; 8])) > 0, blinded);
            }
        }
    }

    #[test]
    fn masks_repeat_neither_in_a_thread_nor_across_threads() {
        let masks = || (0..500).map(|_| random::<Quadratic<Portable>>().words()).collect::<Vec<_>>();
        let all = [std::thread::spawn(masks), std::thread::spawn(masks)].map(|thread| thread.join().unwrap());
        assert_eq!(all.concat().into_iter().collect::<HashSet<_>>().len(), 1000);
    }
}
