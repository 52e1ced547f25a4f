//! One message at a time, and the compression function for any kind of word.

use zeroize::{Zeroize, ZeroizeOnDrop};

pub(super) const BLOCK: usize = 64;
const IV: [u32; 8] = [0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19];

/// BLAKE2s with its parameters and its key taken in, so that a key costs nothing for each message.
#[derive(Clone, ZeroizeOnDrop)]
pub(crate) struct Blake2s {
    pub(super) state: [u32; 8],
    /// With a key, the hash of the empty message, whose last block is the key's.
    pub(super) keyed_empty: Option<[u8; 32]>,
}

impl Blake2s {
    /// BLAKE2s-256 with no key.
    pub(crate) fn unkeyed() -> &'static Self {
        static UNKEYED: Blake2s = Blake2s { state: initial_state(0, 32), keyed_empty: None };
        &UNKEYED
    }

    /// Keyed BLAKE2s. The hash is the first `length` bytes of the output.
    pub(crate) fn keyed(key: &[u8; 32], length: u8) -> Self {
        let mut block = [0; BLOCK];
        block[..32].copy_from_slice(key);
        let (mut state, mut empty) = (initial_state(32, length), initial_state(32, length));
        compress_block(&mut state, &block, BLOCK as u64, false);
        compress_block(&mut empty, &block, BLOCK as u64, true);
        block.zeroize();
        Self { state, keyed_empty: Some(output(empty)) }
    }

    pub(crate) fn hash(&self, mut message: &[u8]) -> [u8; 32] {
        if let (Some(hash), []) = (&self.keyed_empty, message) {
            return *hash;
        }
        let (mut state, mut count) = (self.state, self.absorbed() as u64);
        while let Some((block, rest @ [_, ..])) = message.split_first_chunk() {
            count += BLOCK as u64;
            compress_block(&mut state, block, count, false);
            message = rest;
        }
        let mut block = [0; BLOCK];
        block[..message.len()].copy_from_slice(message);
        compress_block(&mut state, &block, count + message.len() as u64, true);
        output(state)
    }

    /// How many bytes the state has taken in.
    pub(super) fn absorbed(&self) -> usize {
        if self.keyed_empty.is_some() { BLOCK } else { 0 }
    }
}

const fn initial_state(key_length: u8, hash_length: u8) -> [u32; 8] {
    let mut state = IV;
    state[0] ^= u32::from_le_bytes([hash_length, key_length, 1, 1]);
    state
}

fn output(state: [u32; 8]) -> [u8; 32] {
    state.map(u32::to_le_bytes).as_flattened().try_into().expect("eight words")
}

fn compress_block(state: &mut [u32; 8], block: &[u8; BLOCK], count: u64, last: bool) {
    let words = std::array::from_fn(|i| u32::from_le_bytes(block.as_chunks().0[i]));
    *state = compress(state, &words, [count as u32, (count >> 32) as u32], if last { u32::MAX } else { 0 });
}

/// A 32-bit word of each message that is being hashed.
pub(super) trait Word: Copy {
    fn splat(word: u32) -> Self;
    fn add(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn rotate(self, bits: u32) -> Self;
}

impl Word for u32 {
    #[inline(always)]
    fn splat(word: u32) -> Self {
        word
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn rotate(self, bits: u32) -> Self {
        self.rotate_right(bits)
    }
}

#[inline(always)]
pub(super) fn compress<W: Word>(state: &[W; 8], m: &[W; 16], count: [W; 2], last: W) -> [W; 8] {
    let mut v = [last; 16];
    for i in 0..8 {
        (v[i], v[i + 8]) = (state[i], W::splat(IV[i]));
    }
    (v[12], v[13], v[14]) = (v[12].xor(count[0]), v[13].xor(count[1]), v[14].xor(last));
    round(&mut v, m, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
    round(&mut v, m, [14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3]);
    round(&mut v, m, [11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4]);
    round(&mut v, m, [7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8]);
    round(&mut v, m, [9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13]);
    round(&mut v, m, [2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9]);
    round(&mut v, m, [12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11]);
    round(&mut v, m, [13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10]);
    round(&mut v, m, [6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5]);
    round(&mut v, m, [10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0]);
    let mut next = *state;
    for i in 0..8 {
        next[i] = next[i].xor(v[i]).xor(v[i + 8]);
    }
    next
}

#[inline(always)]
fn round<W: Word>(v: &mut [W; 16], m: &[W; 16], order: [usize; 16]) {
    mix(v, [0, 4, 8, 12], m[order[0]], m[order[1]]);
    mix(v, [1, 5, 9, 13], m[order[2]], m[order[3]]);
    mix(v, [2, 6, 10, 14], m[order[4]], m[order[5]]);
    mix(v, [3, 7, 11, 15], m[order[6]], m[order[7]]);
    mix(v, [0, 5, 10, 15], m[order[8]], m[order[9]]);
    mix(v, [1, 6, 11, 12], m[order[10]], m[order[11]]);
    mix(v, [2, 7, 8, 13], m[order[12]], m[order[13]]);
    mix(v, [3, 4, 9, 14], m[order[14]], m[order[15]]);
}

#[inline(always)]
fn mix<W: Word>(v: &mut [W; 16], [a, b, c, d]: [usize; 4], x: W, y: W) {
    v[a] = v[a].add(x).add(v[b]);
    v[d] = v[d].xor(v[a]).rotate(16);
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]).rotate(12);
    v[a] = v[a].add(y).add(v[b]);
    v[d] = v[d].xor(v[a]).rotate(8);
    v[c] = v[c].add(v[d]);
    v[b] = v[b].xor(v[c]).rotate(7);
}
