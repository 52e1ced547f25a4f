//! Branch-free steps on little-endian limbs. A mask is all ones or all zeros.

use std::hint::black_box;

/// The mask of a bit, hidden from the optimizer so that it is not turned back into a branch.
#[inline]
pub(crate) fn mask(bit: bool) -> u64 {
    black_box(u64::from(bit).wrapping_neg())
}

/// `a += b & mask`, where `b` is no wider than `a`. Returns the carry.
#[inline]
pub(crate) fn add(a: &mut [u64], b: &[u64], mask: u64) -> bool {
    let (low, high) = a.split_at_mut(b.len());
    let mut carry = false;
    for (a, b) in low.iter_mut().zip(b) {
        (*a, carry) = a.carrying_add(b & mask, carry);
    }
    for a in high {
        (*a, carry) = a.carrying_add(0, carry);
    }
    carry
}

/// `a -= b & mask`, where `b` is no wider than `a`. Returns the borrow.
#[inline]
pub(crate) fn sub(a: &mut [u64], b: &[u64], mask: u64) -> bool {
    let (low, high) = a.split_at_mut(b.len());
    let mut borrow = false;
    for (a, b) in low.iter_mut().zip(b) {
        (*a, borrow) = a.borrowing_sub(b & mask, borrow);
    }
    for a in high {
        (*a, borrow) = a.borrowing_sub(0, borrow);
    }
    borrow
}

/// Whether `a < b`, at any two widths.
#[inline]
pub(crate) fn less(a: &[u64], b: &[u64]) -> bool {
    let shared = a.len().min(b.len());
    let borrow = a.iter().zip(b).fold(false, |borrow, (a, b)| a.borrowing_sub(*b, borrow).1);
    let borrow = a[shared..].iter().fold(borrow, |borrow, a| a.borrowing_sub(0, borrow).1);
    b[shared..].iter().fold(borrow, |borrow, b| 0u64.borrowing_sub(*b, borrow).1)
}

/// Subtracts `n` if `a`, with `carry` as a further top bit, is not below it.
#[inline]
pub(crate) fn reduce_once(a: &mut [u64], carry: bool, n: &[u64]) {
    let over = mask(carry | !less(a, n));
    sub(a, n, over);
}
