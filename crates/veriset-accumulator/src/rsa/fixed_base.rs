//! Many secret powers of one base modulo one secret prime, without squarings, in constant time.

use veriset_bignum::{Int, Modulus, Residue};

use crate::montgomery::{WINDOW, bits};

/// Below this many powers, a table costs more than it saves.
const BREAK_EVEN: usize = 16;

pub(crate) struct Table<'a> {
    modulus: &'a Modulus,
    method: Method<'a>,
}

enum Method<'a> {
    OneByOne(&'a Residue),
    /// Entry d of row i is the base to the power d·2^(WINDOW·i).
    Portable(Vec<Vec<Residue>>),
    #[cfg(target_arch = "x86_64")]
    Ifma(Box<super::ifma::Table>),
}

impl<'a> Table<'a> {
    pub(crate) fn new(modulus: &'a Modulus, base: &'a Residue, uses: usize) -> Self {
        if uses < BREAK_EVEN {
            return Self { modulus, method: Method::OneByOne(base) };
        }
        let rows = rows(modulus, base);
        #[cfg(target_arch = "x86_64")]
        if let Some(table) = super::ifma::Table::new(modulus, &rows) {
            return Self { modulus, method: Method::Ifma(Box::new(table)) };
        }
        Self { modulus, method: Method::Portable(rows) }
    }

    /// Every exponent is below the modulus.
    pub(crate) fn powers(&self, exponents: &[Int]) -> Vec<Residue> {
        let modulus = self.modulus;
        let rows = match &self.method {
            Method::OneByOne(base) => return exponents.iter().map(|exponent| modulus.pow(base, exponent)).collect(),
            Method::Portable(rows) => rows,
            #[cfg(target_arch = "x86_64")]
            Method::Ifma(table) => return table.powers(exponents).iter().map(|power| modulus.reduce(power)).collect(),
        };
        let mut factor = modulus.one();
        let mut powers = vec![factor.clone(); exponents.len()];
        // Row by row, so that each is scanned from the cache.
        for (i, row) in rows.iter().enumerate() {
            for (power, exponent) in powers.iter_mut().zip(exponents) {
                factor.select_from(row, bits(exponent.limbs(), WINDOW * i, WINDOW) as usize);
                modulus.mul_assign(power, &factor);
            }
        }
        powers
    }
}

fn rows(modulus: &Modulus, base: &Residue) -> Vec<Vec<Residue>> {
    let (one, mut step) = (modulus.one(), base.clone());
    let row = |_| {
        let powers = std::iter::successors(Some(one.clone()), |power| Some(modulus.mul(power, &step)));
        let mut row: Vec<Residue> = powers.take((1 << WINDOW) + 1).collect();
        step = row.pop().expect("one more than a row was taken");
        row
    };
    (0..modulus.bits().div_ceil(WINDOW)).map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_agrees_with_plain_exponentiation() {
        let mut stream = blake3::Hasher::new().finalize_xof();
        let mut draw = |length: usize| {
            let mut bytes = vec![0; length];
            stream.fill(&mut bytes);
            bytes[length - 1] |= 1;
            Int::from_be_bytes(&bytes)
        };
        for n in [draw(32), draw(192), Int::from_be_bytes(&[0xff; 192])] {
            let modulus = Modulus::new(&n).unwrap();
            let base = modulus.reduce(&draw(200));
            let mut exponents = vec![0.into(), 1.into(), n.checked_sub(&1.into()).unwrap()];
            exponents.extend((0..14).map(|_| modulus.retrieve(&modulus.reduce(&draw(200)))));
            let expected: Vec<Residue> =
                exponents.iter().map(|exponent| modulus.pow_vartime(&base, exponent)).collect();
            let portable = Table { modulus: &modulus, method: Method::Portable(rows(&modulus, &base)) };
            for table in [Table::new(&modulus, &base, 1), Table::new(&modulus, &base, 1000), portable] {
                for count in [1, 7, 8, 9, 17] {
                    assert_eq!(table.powers(&exponents[..count]), expected[..count]);
                }
            }
        }
    }
}
