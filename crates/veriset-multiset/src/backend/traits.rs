//! What a back end provides. No operation here branches on its operands or indexes memory by them.
//!
//! The compiler inlines a special instruction only into a function that is compiled for it. `enable` is such a
//! function, so its closure, and all that the closure calls on the way to these operations, is `#[inline(always)]`.

use std::ops::{BitAnd, BitXor};

use super::matrix::BitMatrix;

/// The most 128-bit lanes that a [`Vector`] has.
pub(crate) const MAX_LANES: usize = 4;

/// A 128-bit register that can multiply binary polynomials.
pub(crate) trait Multiplier:
    Copy + Send + Sync + BitXor<Output = Self> + BitAnd<Output = Self> + 'static
{
    const ZERO: Self;
    const ONE: Self;

    /// Runs `work` in a function compiled for this back end.
    fn enable<R>(work: impl FnOnce() -> R) -> R;

    fn from_words(words: [u64; 2]) -> Self;
    fn words(self) -> [u64; 2];
    /// The two low words, then the two high words.
    fn zip(self, other: Self) -> [Self; 2];
    /// Shifts each word.
    fn shift_left(self, bits: u32) -> Self;
    fn shift_right(self, bits: u32) -> Self;

    /// The same value, which the compiler may not rearrange with the operations around it.
    #[inline(always)]
    fn opaque(self) -> Self {
        self
    }

    /// The carry-less product of the low words.
    fn multiply(self, other: Self) -> Self;

    /// The carry-less square of the low word.
    #[inline(always)]
    fn square(self) -> Self {
        self.multiply(self)
    }
}

/// A SIMD register of 128-bit lanes. The number in a name is the width of the words that the operation sees.
pub(crate) trait Vector: Copy + BitXor<Output = Self> + BitAnd<Output = Self> + 'static {
    const LANES: usize;
    /// Whether [`load_block`](Self::load_block) takes messages of under 16 bytes.
    const LOADS_SHORT_MESSAGES: bool = false;
    type Multiplier: Multiplier;
    /// The same register without optional extensions, so that code which needs none is compiled once.
    type Plain: Vector;

    /// Runs `work` in a function compiled for this back end.
    fn enable<R>(work: impl FnOnce() -> R) -> R;

    fn gather<'a>(lane: impl Fn(usize) -> &'a [u8; 16]) -> Self;
    /// The lanes, followed by zeros.
    fn lanes(self) -> [[u8; 16]; MAX_LANES];
    fn splat32(word: u32) -> Self;
    fn splat64(word: u64) -> Self;
    fn splat128(lane: &[u8; 16]) -> Self;

    fn add32(self, other: Self) -> Self;
    fn rotate_right32(self, bits: u32) -> Self;
    /// All ones in the words that are greater than `other`'s, both being signed.
    fn greater32(self, other: Self) -> Self;
    fn shift_left64(self, bits: u32) -> Self;
    fn shift_right64(self, bits: u32) -> Self;
    /// All ones in the words that are zero.
    fn is_zero64(self) -> Self;
    /// All ones in the words whose top bit is set.
    fn is_negative64(self) -> Self;

    /// Interleaves the low halves of each pair of lanes, then the high halves.
    fn zip8(self, other: Self) -> [Self; 2];
    fn zip32(self, other: Self) -> [Self; 2];
    fn zip64(self, other: Self) -> [Self; 2];
    /// Picks bytes within each lane. An index is below 16, or is 128 for a zero.
    fn pick8(self, indices: Self) -> Self;

    /// In each lane, the carry-less product of the low words, then that of the high words.
    fn multiply64(self, other: Self) -> [Self; 2];

    /// What [`multiply64`](Self::multiply64) gives for two equal operands, without taking up the multiplier.
    #[inline(always)]
    fn square64(self) -> [Self; 2] {
        let spread = Self::splat128(&[0, 1, 4, 5, 16, 17, 20, 21, 64, 65, 68, 69, 80, 81, 84, 85]);
        let [low, high] = self.nibbles();
        spread.pick8(low).zip8(spread.pick8(high))
    }

    /// The low half of each byte, then the high half.
    #[inline(always)]
    fn nibbles(self) -> [Self; 2] {
        let mask = Self::splat32(0x0f0f_0f0f);
        [self & mask, self.shift_right64(4) & mask]
    }

    /// The bits of `ones` where `self` has ones, and of `zeros` elsewhere.
    #[inline(always)]
    fn select(self, ones: Self, zeros: Self) -> Self {
        zeros ^ (self & (ones ^ zeros))
    }

    /// Multiplies 128-bit values by `matrix`. Each pair of vectors holds low words, then the matching high words.
    #[inline(always)]
    fn transform(matrix: &BitMatrix, values: &mut [[Self; 2]]) {
        transform_by_nibbles(matrix, values);
    }

    /// Hints that the bytes at `offset` will soon be read. They need not exist.
    #[inline(always)]
    fn prefetch(_message: &[u8], _offset: usize) {}

    /// The 64 bytes from `offset` on of one message for each lane, padded with zeros.
    #[inline(always)]
    fn load_block<'a>(message: impl Fn(usize) -> &'a [u8], offset: usize) -> [Self; 4] {
        // A piece that would cross the end is loaded from the last 16 bytes, and slid down.
        static SLIDE: [u8; 32] = *b"\0\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f\
                                    \x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80";
        let sixteen = |bytes: &'a [u8], start: usize| bytes[start..].first_chunk().expect("16 bytes are left");
        let mut block = [Self::splat32(0); 4];
        for (i, piece) in block.iter_mut().enumerate() {
            let wanted = offset + 16 * i;
            let start = |lane| wanted.min(message(lane).len() - 16);
            let slide = Self::gather(|lane| sixteen(&SLIDE, (wanted - start(lane)).min(16)));
            *piece = Self::gather(|lane| sixteen(message(lane), start(lane))).pick8(slide);
        }
        block
    }
}

/// Transposes groups of values so that a register holds the same byte of each, and looks its halves up in tables
/// that fit a lane.
#[inline(always)]
pub(super) fn transform_by_nibbles<V: Vector>(matrix: &BitMatrix, values: &mut [[V; 2]]) {
    let zero = V::splat32(0);
    for group in values.chunks_mut(8) {
        let mut nibbles = [[[zero; 2]; 8]; 2];
        for (half, nibbles) in nibbles.iter_mut().enumerate() {
            let mut words = [zero; 8];
            for (i, word) in words.iter_mut().enumerate() {
                *word = group[i.min(group.len() - 1)][half];
            }
            for (nibbles, bytes) in nibbles.iter_mut().zip(riffle(riffle(riffle(riffle(words))))) {
                *nibbles = bytes.nibbles();
            }
        }
        for half in 0..2 {
            let mut bytes = [zero; 8];
            for (tables, &nibble) in matrix.nibbles.iter().zip(nibbles.as_flattened().as_flattened()) {
                for (j, byte) in bytes.iter_mut().enumerate() {
                    *byte = *byte ^ V::splat128(&tables[8 * half + j]).pick8(nibble);
                }
            }
            for (value, word) in group.iter_mut().zip(riffle(riffle(riffle(bytes)))) {
                value[half] = word;
            }
        }
    }
}

/// Rotates each byte's 7-bit address (register, then place in the lane) left by one.
#[inline(always)]
fn riffle<V: Vector>(v: [V; 8]) -> [V; 8] {
    let ([a, b], [c, d], [e, f], [g, h]) = (v[0].zip8(v[4]), v[1].zip8(v[5]), v[2].zip8(v[6]), v[3].zip8(v[7]));
    [a, b, c, d, e, f, g, h]
}
