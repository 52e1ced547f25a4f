//! Exponentiations that one thread can begin and another can finish, so that a few of them fill all threads evenly.

use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use crate::int::Int;
use crate::limbs;
use crate::modulus::{Modulus, Residue};

/// Divides 64, so that no digit spans two limbs.
const WINDOW: usize = 4;

/// A constant-time exponentiation, which may be part done.
#[derive(Debug)]
pub struct Power<'a> {
    modulus: &'a Modulus,
    exponent: &'a Int,
    base: Base,
    /// The base to the power of the exponent without its low `digits_left` digits. `None` before any is taken.
    value: Option<Residue>,
    digits_left: usize,
}

#[derive(Debug)]
enum Base {
    Two,
    Unused(Residue),
    /// Its power for each digit.
    Table(Vec<Residue>),
}

impl<'a> Power<'a> {
    /// `base^exponent`, not yet begun.
    pub fn new(modulus: &'a Modulus, base: Residue, exponent: &'a Int) -> Self {
        Self { base: Base::Unused(base), ..Self::of_two(modulus, exponent) }
    }

    /// `2^exponent`, not yet begun. Each bit costs a squaring and a masked doubling, which is less than other bases take.
    pub fn of_two(modulus: &'a Modulus, exponent: &'a Int) -> Self {
        Self { modulus, exponent, base: Base::Two, value: None, digits_left: 64 / WINDOW * exponent.0.len() }
    }

    /// Begins `count` powers with `start` and gives each to `finish`, on all threads. The results are in order.
    ///
    /// Each thread gets an equal stretch of the row of powers (McNaughton's rule). A power across a border is the later
    /// thread's first work and the earlier one's last, so neither waits. `start` must not use rayon, as it may run
    /// under a lock.
    pub fn spread<S: Send, T: Send>(
        count: usize,
        start: impl Fn(usize) -> (Self, S) + Sync,
        finish: impl Fn(usize, Self, S) -> T + Sync,
    ) -> Vec<T> {
        let threads = rayon::current_num_threads().min(count);
        let begun: Vec<_> = (0..count).map(|_| OnceLock::new()).collect();
        let begin = |index: usize, parts: usize| {
            begun[index].get_or_init(|| {
                let (mut power, state) = start(index);
                power.advance(parts, threads);
                Mutex::new(Some((power, state)))
            })
        };
        let end = |index: usize| {
            let taken = begin(index, 0).lock().expect("nothing panics under this lock").take();
            let (power, state) = taken.expect("each power is finished once");
            finish(index, power, state)
        };
        let stretches = (0..threads).into_par_iter().with_max_len(1).map(|thread| {
            // Counted in parts, of which a power has one for each thread.
            let (from, to) = (thread * count, (thread + 1) * count);
            let own = from.div_ceil(threads)..to.div_ceil(threads);
            let parts = own.start * threads - from;
            let across = || (parts > 0).then(|| begin(from / threads, parts));
            rayon::join(across, || own.into_par_iter().with_max_len(1).map(end).collect::<Vec<T>>()).1
        });
        stretches.collect::<Vec<_>>().into_iter().flatten().collect()
    }

    /// Does `parts`/`whole` of the work that is left. Panics if that is more than all of it.
    pub fn advance(&mut self, parts: usize, whole: usize) {
        assert!(parts <= whole);
        let (n, digits) = (self.modulus, self.digits_left * parts / whole);
        if digits == 0 {
            return;
        }
        if let Base::Unused(base) = &self.base {
            let mut table = vec![n.one(), base.clone()];
            (2..1 << WINDOW).for_each(|digit| table.push(n.mul(&table[digit - 1], base)));
            self.base = Base::Table(table);
        }
        let value = self.value.get_or_insert_with(|| n.one());
        let mut factor = value.clone();
        for position in (self.digits_left - digits..self.digits_left).rev() {
            let digit = (self.exponent.0[position * WINDOW / 64] >> (position * WINDOW % 64)) as usize % (1 << WINDOW);
            if let Base::Table(table) = &self.base {
                (0..WINDOW).for_each(|_| n.square_assign(value));
                factor.select_from(table, digit);
                n.mul_assign(value, &factor);
            } else {
                for bit in (0..WINDOW).rev() {
                    n.square_assign(value);
                    n.double_assign(value, limbs::mask(digit >> bit & 1 == 1));
                }
            }
        }
        self.digits_left -= digits;
    }

    /// Does the rest. A power that was never advanced is left to [`Modulus::pow`].
    pub fn finish(mut self) -> Residue {
        if let Base::Unused(base) = &self.base {
            return self.modulus.pow(base, self.exponent);
        }
        self.advance(1, 1);
        self.value.unwrap_or_else(|| self.modulus.one())
    }

    /// [`Self::finish`] and then [`Modulus::retrieve`], without needless changes of form.
    pub fn finish_retrieved(self) -> Int {
        match &self.base {
            Base::Unused(base) => self.modulus.pow_retrieved(base, self.exponent),
            _ => self.modulus.retrieve(&self.finish()),
        }
    }
}

impl Modulus {
    /// `2^exponent`. Each bit costs a squaring and a masked doubling, which is less than [`Self::pow`] takes.
    pub fn pow_of_two(&self, exponent: &Int) -> Residue {
        Power::of_two(self, exponent).finish()
    }
}
