//! Many secret powers of one base modulo one secret prime, without squarings, in constant time.

use veriset_bignum::{Int, Modulus, Residue};

const WINDOW: usize = 5;

/// Below this many powers, a table costs more than it saves.
const BREAK_EVEN: usize = 16;

pub(super) struct Table<'a> {
    modulus: &'a Modulus,
    base: &'a Residue,
    /// Entry d of row i is the base to the power d·2^(WINDOW·i). Empty if there are too few powers to compute.
    rows: Vec<Vec<Residue>>,
}

impl<'a> Table<'a> {
    pub(super) fn new(modulus: &'a Modulus, base: &'a Residue, uses: usize) -> Self {
        let (one, mut step) = (modulus.one(), base.clone());
        let row = |_| {
            let powers = std::iter::successors(Some(one.clone()), |power| Some(modulus.mul(power, &step)));
            let mut row: Vec<Residue> = powers.take((1 << WINDOW) + 1).collect();
            step = row.pop().expect("one more than a row was taken");
            row
        };
        let rows = if uses < BREAK_EVEN { 0 } else { modulus.bits().div_ceil(WINDOW) };
        Self { modulus, base, rows: (0..rows).map(row).collect() }
    }

    /// Every exponent is below the modulus.
    pub(super) fn powers(&self, exponents: &[Int]) -> Vec<Residue> {
        if self.rows.is_empty() {
            return exponents.iter().map(|exponent| self.modulus.pow(self.base, exponent)).collect();
        }
        let mut factor = self.modulus.one();
        let mut powers = vec![factor.clone(); exponents.len()];
        // Row by row, so that each is scanned from the cache.
        for (i, row) in self.rows.iter().enumerate() {
            for (power, exponent) in powers.iter_mut().zip(exponents) {
                factor.select_from(row, bits(exponent.limbs(), WINDOW * i, WINDOW) as usize);
                self.modulus.mul_assign(power, &factor);
            }
        }
        powers
    }
}

/// `count` bits of a number, from bit `first` up.
fn bits(limbs: &[u64], first: usize, count: usize) -> u64 {
    let limb = |i: usize| limbs.get(i).map_or(0, |&limb| u128::from(limb));
    ((limb(first / 64 + 1) << 64 | limb(first / 64)) >> (first % 64)) as u64 & ((1 << count) - 1)
}
