//! A constant-time test of gcd(n, x) = 1, by Bernstein and Yang's division steps.
//!
//! AWS-LC's constant-time gcd goes one bit at a time and costs more than an exponentiation. Here 62 steps at a time are
//! worked out on the low limbs alone, and then applied to the whole numbers as one matrix.

use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

const BITS: usize = 62;
const LOW: i64 = (1 << BITS) - 1;

/// `n` is odd and `x` is below it.
pub(crate) fn coprime(n: &[u64], x: &[u64]) -> Choice {
    let bits = 64 * n.len();
    let (mut f, mut g) = (signed_limbs(n, bits / BITS + 1), signed_limbs(x, bits / BITS + 1));
    // The known bound on the steps that bring g to zero, when δ starts at 1/2. Too few could only give a false "no".
    let steps = (45907 * bits + 30179) / 19929;
    let mut zeta = -1;
    for _ in 0..steps.div_ceil(BITS) {
        // Half a batch keeps two entries of the matrix in one word.
        let (first, second);
        let (mut f_low, mut g_low) = (f[0], g[0]);
        (zeta, first) = half_batch(zeta, &mut f_low, &mut g_low);
        (zeta, second) = half_batch(zeta, &mut f_low, &mut g_low);
        let entry = |row: usize, column: usize| second[row][0] * first[0][column] + second[row][1] * first[1][column];
        apply([[entry(0, 0), entry(0, 1)], [entry(1, 0), entry(1, 1)]], &mut f, &mut g);
    }
    // Now f is the divisor or its negative. The limbs of −1 are all ones, as is the sign.
    let top = f.len() - 1;
    let sign = f[top] >> 63;
    let expected = |i: usize| if i == top { sign } else { sign & LOW } | i64::from(i == 0);
    (0..=top).fold(0, |any, i| any | (f[i] ^ expected(i)) | g[i]).ct_eq(&0)
}

/// 31 division steps on the low bits, where `zeta` is −(δ + 1/2). Gives 2^31 times the matrix that they amount to.
#[inline]
fn half_batch(mut zeta: i64, f: &mut i64, g: &mut i64) -> (i64, [[i64; 2]; 2]) {
    // Each row (u, v) is packed as u + 2^32·v. After 30 steps both are at most 2^30 in size; the last step is apart.
    let mut step = |rows: &mut [[i64; 2]]| {
        let (negative, odd) = (zeta >> 63, -(*g & 1));
        let swap = negative & odd;
        *g = g.wrapping_add((*f ^ negative).wrapping_sub(negative) & odd);
        *f = f.wrapping_add(*g & swap);
        *g >>= 1;
        zeta = (zeta ^ swap) - 1;
        for [upper, lower] in rows {
            *lower = lower.wrapping_add((*upper ^ negative).wrapping_sub(negative) & odd);
            *upper = upper.wrapping_add(*lower & swap) << 1;
        }
    };
    let mut packed = [[1, 1 << 32]];
    for _ in 0..BITS / 2 - 1 {
        step(&mut packed);
    }
    let low = packed[0].map(|row| i64::from(row as i32));
    let mut columns = [low, [0, 1].map(|row| (packed[0][row] - low[row]) >> 32)];
    step(&mut columns);
    (zeta, [0, 1].map(|row| [columns[0][row], columns[1][row]]))
}

/// (f, g) becomes matrix·(f, g) / 2^62, which is exact.
#[inline]
fn apply([[u, v], [q, r]]: [[i64; 2]; 2], f: &mut [i64], g: &mut [i64]) {
    let wide = |a: i64, b: i64| i128::from(a).wrapping_mul(i128::from(b));
    let row = |carry: i128, (a, b), (f, g)| carry.wrapping_add(wide(a, f)).wrapping_add(wide(b, g));
    let (top, g) = (f.len() - 1, &mut g[..f.len()]);
    let (mut f_carry, mut g_carry) = (row(0, (u, v), (f[0], g[0])) >> BITS, row(0, (q, r), (f[0], g[0])) >> BITS);
    for i in 1..f.len() {
        let (f_sum, g_sum) = (row(f_carry, (u, v), (f[i], g[i])), row(g_carry, (q, r), (f[i], g[i])));
        (f[i - 1], g[i - 1]) = (f_sum as i64 & LOW, g_sum as i64 & LOW);
        (f_carry, g_carry) = (f_sum >> BITS, g_sum >> BITS);
    }
    (f[top], g[top]) = (f_carry as i64, g_carry as i64);
}

/// Limbs of 62 bits, of which only the top one will ever be negative.
fn signed_limbs(limbs: &[u64], width: usize) -> Zeroizing<Vec<i64>> {
    let limb = |i: usize| limbs.get(i).map_or(0, |&limb| u128::from(limb));
    let at = |bit: usize| ((limb(bit / 64 + 1) << 64 | limb(bit / 64)) >> (bit % 64)) as i64 & LOW;
    Zeroizing::new((0..width).map(|i| at(BITS * i)).collect())
}
