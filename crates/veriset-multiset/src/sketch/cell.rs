//! A cell: sums modulo the prime 2^61 - 1.
//!
//! Sums, unlike XOR, keep repeated elements. A prime modulus lets any multiplicity be divided out again.

const PRIME: u64 = (1 << 61) - 1;
const LIMB_BITS: usize = 56;
pub(super) const WORDS: usize = 7;

/// The sums of the multiplicities, of the checks, and of each seven-byte piece of the hashes.
///
/// Words are below 2^63, and are reduced in full only when read. An unused last word fills the cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Cell([u64; WORDS + 1]);

impl Cell {
    /// One copy of an element. Only the low 60 bits of `check` count.
    #[inline]
    pub(super) fn single(hash: &[u8; 32], check: u64) -> Self {
        let word = |at: usize| u64::from_le_bytes(*hash[at..].first_chunk().expect("eight bytes are left"));
        let limb = |at: usize| word(at) & ((1 << LIMB_BITS) - 1);
        Self([1, check & (PRIME >> 1), limb(0), limb(7), limb(14), limb(21), word(24) >> 32, 0])
    }

    pub(super) fn from_words(words: [u64; WORDS]) -> Option<Self> {
        words
            .iter()
            .all(|&word| word < PRIME)
            .then(|| Self(std::array::from_fn(|i| words.get(i).copied().unwrap_or(0))))
    }

    pub(super) fn words(&self) -> [u64; WORDS] {
        std::array::from_fn(|i| reduce(self.0[i]))
    }

    /// For bringing the cell into the cache.
    #[inline]
    pub(super) fn any_word(&self) -> u64 {
        self.0[0]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words() == [0; WORDS]
    }

    /// `other` comes from `single`, `negated` or `times`, and so has no word above the prime.
    #[inline]
    pub(super) fn add(&mut self, other: &Self) {
        for (word, term) in self.0.iter_mut().zip(other.0) {
            *word = fold(*word) + term;
        }
    }

    /// The negative of a cell that comes from [`single`](Self::single).
    #[inline]
    pub(super) fn negated(mut self) -> Self {
        for word in &mut self.0 {
            *word = PRIME - *word;
        }
        self
    }

    pub(super) fn times(self, factor: i64) -> Self {
        let factor = factor.rem_euclid(PRIME as i64) as u64;
        Self(self.0.map(|word| multiply(reduce(word), factor)))
    }

    /// The hash and the multiplicity that this cell holds if it holds only one element. `check` is what
    /// [`single`](Self::single) was given for a hash.
    pub(super) fn sole_element(&self, check: impl Fn(&[u8; 32]) -> u64) -> Option<([u8; 32], i64)> {
        let count = reduce(self.0[0]);
        let multiplicity = if count <= PRIME / 2 { count as i64 } else { count as i64 - PRIME as i64 };
        let single = self.times(inverse(multiplicity)?).words();
        let mut hash = [0; 32];
        for (piece, limb) in hash.chunks_mut(LIMB_BITS / 8).zip(&single[2..]) {
            piece.copy_from_slice(&limb.to_le_bytes()[..piece.len()]);
        }
        (single == Self::single(&hash, check(&hash)).words()).then_some((hash, multiplicity))
    }
}

/// A congruent value of at most the prime plus 7. It has no comparison, so it vectorizes on every target.
#[inline]
fn fold(value: u64) -> u64 {
    (value & PRIME) + (value >> 61)
}

fn reduce(value: u64) -> u64 {
    let folded = fold(value);
    if folded >= PRIME { folded - PRIME } else { folded }
}

/// Both factors are reduced, and so is the product.
fn multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    reduce((product as u64 & PRIME) + (product >> 61) as u64)
}

/// Euclid's algorithm, which takes a step or two for the usual small multiplicities. `value` is below 2^60 in size.
fn inverse(value: i64) -> Option<i64> {
    let (mut remainders, mut factors) = ((PRIME as i64, value.abs()), (0, value.signum()));
    while remainders.1 > 1 {
        let quotient = remainders.0 / remainders.1;
        remainders = (remainders.1, remainders.0 - quotient * remainders.1);
        factors = (factors.1, factors.0 - quotient * factors.1);
    }
    (value != 0).then_some(factors.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_multiple_divides_out(hash: [u8; 32], check: u64, size in 1..1i64 << 60, shift in 0..60u32, negative: bool) {
            let multiplicity = i64::max(size >> shift, 1) * if negative { -1 } else { 1 };
            let cell = Cell::single(&hash, check).times(multiplicity);
            assert_eq!(cell.sole_element(|_| check), Some((hash, multiplicity)));
            assert_eq!(cell.sole_element(|_| check ^ 1), None);
        }
    }

    #[test]
    fn a_piece_out_of_range_is_no_element() {
        for (word, bit) in [(2, 56), (5, 60), (6, 32)] {
            let mut cell = Cell::single(&[7; 32], 0);
            cell.0[word] |= 1 << bit;
            assert_eq!(cell.sole_element(|_| 0), None);
        }
        assert_eq!(Cell::default().sole_element(|_| 0), None);
    }
}
