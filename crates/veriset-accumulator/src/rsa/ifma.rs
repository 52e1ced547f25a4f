//! Fixed-base powers with AVX-512 IFMA: eight exponents at a time, one in each lane, in limbs of 52 bits.
//!
//! A table entry is chosen by permuting registers, so no address depends on an exponent.

use std::arch::x86_64::*;

use veriset_bignum::{Int, Modulus, Residue};
use zeroize::{DefaultIsZeroes, Zeroizing};

use crate::montgomery::{WINDOW, bits, invert_word};

const BITS: usize = 52;
const LIMBS: usize = 30;

/// One limb of eight numbers.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Lanes([u64; 8]);

impl DefaultIsZeroes for Lanes {}

/// Exists only if the processor has AVX-512 F and IFMA.
pub(crate) struct Table {
    modulus: Zeroizing<[u64; LIMBS]>,
    /// What each product starts from, so that the factors that Montgomery's form brings in cancel at the end.
    start: Zeroizing<[u64; LIMBS]>,
    /// For each row, and each limb, that limb of the row's 32 entries.
    rows: Zeroizing<Vec<[[Lanes; 4]; LIMBS]>>,
}

impl Table {
    /// `None` without the instructions, or if four times the modulus does not fit.
    pub(crate) fn new(modulus: &Modulus, rows: &[Vec<Residue>]) -> Option<Self> {
        const { assert!(WINDOW == 5) };
        let supported = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512ifma");
        if !supported || modulus.bits() + 2 > BITS * LIMBS {
            return None;
        }
        let limb = |number: &[u64], i: usize| bits(number, BITS * i, BITS);
        let split = |number: &Int| Zeroizing::new(std::array::from_fn(|i| limb(number.limbs(), i)));
        let transpose = |row: &Vec<Residue>| {
            let eight = |i, first: usize| Lanes(std::array::from_fn(|lane| limb(row[first + lane].limbs(), i)));
            std::array::from_fn(|i| [0, 8, 16, 24].map(|first| eight(i, first)))
        };
        // Each row multiplies by the R of its entries' form and divides by 2^1560. The limbs 1, 0, 0... stand for 1/R.
        let over_r = Residue::from_limbs((0..modulus.value().limbs().len()).map(|i| u64::from(i == 0)).collect());
        let per_row = modulus.mul(&over_r, &modulus.reduce(&Int::from(1).shl(BITS * LIMBS)));
        let start = split(&modulus.retrieve(&modulus.pow(&per_row, &Int::from(rows.len() as u64))));
        Some(Self {
            modulus: split(modulus.value()),
            start,
            rows: Zeroizing::new(rows.iter().map(transpose).collect()),
        })
    }

    /// The powers as plain integers below twice the modulus.
    pub(crate) fn powers(&self, exponents: &[Int]) -> Vec<Int> {
        let mut powers = Zeroizing::new(vec![self.start.map(|limb| Lanes([limb; 8])); exponents.len().div_ceil(8)]);
        for (i, row) in self.rows.iter().enumerate() {
            for (power, exponents) in powers.iter_mut().zip(exponents.chunks(8)) {
                let digit =
                    |lane| exponents.get(lane).map_or(0, |exponent: &Int| bits(exponent.limbs(), WINDOW * i, WINDOW));
                // SAFETY: `new` found AVX-512 F and IFMA.
                unsafe { multiply(power, row, Lanes(std::array::from_fn(digit)), &self.modulus) };
            }
        }
        let join = |index: usize| {
            let mut words = vec![0; (BITS * LIMBS).div_ceil(64)];
            for (i, limb) in powers[index / 8].iter().enumerate() {
                let placed = u128::from(limb.0[index % 8]) << (BITS * i % 64);
                words[BITS * i / 64] |= placed as u64;
                words[BITS * i / 64 + 1] |= (placed >> 64) as u64;
            }
            Int::from_limbs(words)
        };
        (0..exponents.len()).map(join).collect()
    }
}

/// Multiplies each lane of `a` by the row's entry for its digit, and divides by 2^1560 modulo `n`. Lanes come in and
/// go out below 2n, in limbs below 2^52. A sum takes at most 120 terms below 2^52, so it cannot overflow.
#[target_feature(enable = "avx512f,avx512ifma")]
fn multiply(a: &mut [Lanes; LIMBS], row: &[[Lanes; 4]; LIMBS], digits: Lanes, n: &[u64; LIMBS]) {
    let splat = |word: u64| _mm512_set1_epi64(word as i64);
    let (zero, digits, inverse) = (splat(0), load(digits), splat(invert_word(n[0]).wrapping_neg()));
    let upper = _mm512_test_epi64_mask(digits, splat(16));
    let mut sums = [zero; LIMBS];
    for entries in row {
        let pick = |first: usize| _mm512_permutex2var_epi64(load(entries[first]), digits, load(entries[first + 1]));
        let b = _mm512_mask_blend_epi64(upper, pick(0), pick(2));
        let lowest = _mm512_madd52lo_epu64(sums[0], load(a[0]), b);
        let y = _mm512_madd52lo_epu64(zero, lowest, inverse);
        let carry = _mm512_srli_epi64::<52>(_mm512_madd52lo_epu64(lowest, splat(n[0]), y));
        let high = |sum, a: Lanes, n: u64| _mm512_madd52hi_epu64(_mm512_madd52hi_epu64(sum, load(a), b), splat(n), y);
        for j in 1..LIMBS {
            let low = _mm512_madd52lo_epu64(_mm512_madd52lo_epu64(sums[j], load(a[j]), b), splat(n[j]), y);
            sums[j - 1] = high(low, a[j - 1], n[j - 1]);
        }
        sums[LIMBS - 1] = high(zero, a[LIMBS - 1], n[LIMBS - 1]);
        sums[0] = _mm512_add_epi64(sums[0], carry);
    }
    let mut carry = zero;
    for (limb, sum) in a.iter_mut().zip(sums) {
        let sum = _mm512_add_epi64(sum, carry);
        (*limb, carry) = (store(_mm512_and_si512(sum, splat((1 << BITS) - 1))), _mm512_srli_epi64::<52>(sum));
    }
}

#[inline(always)]
fn load(lanes: Lanes) -> __m512i {
    // SAFETY: both are 64 bytes of which every pattern is valid.
    unsafe { std::mem::transmute(lanes) }
}

#[inline(always)]
fn store(vector: __m512i) -> Lanes {
    // SAFETY: both are 64 bytes of which every pattern is valid.
    unsafe { std::mem::transmute(vector) }
}
