//! One message in each 32-bit lane.
//!
//! The lanes of a group run for as many blocks as its longest message has, so messages are first sorted by length.

use super::scalar::{BLOCK, Blake2s, Word, compress};
use crate::backend::{MAX_LANES, Vector};

/// How many messages are sorted together.
const WINDOW: usize = 1024;
/// Messages of this many blocks or more count as equally long.
const CLASSES: usize = 64;
/// A longer message is hashed alone. This keeps byte counts within a signed lane.
const LONGEST: usize = 1 << 30;
const WIDEST: usize = 4 * MAX_LANES;

pub(super) fn hash_all<V: Vector>(hasher: &Blake2s, messages: &[&[u8]], hashes: &mut [[u8; 32]]) {
    let mut order = [0; WINDOW];
    for (messages, hashes) in messages.chunks(WINDOW).zip(hashes.chunks_mut(WINDOW)) {
        let order = &mut order[..messages.len()];
        sort_by_length(messages, order);
        let mut groups = order.chunks(4 * V::LANES).peekable();
        while let Some(group) = groups.next() {
            let next = groups.peek().copied().unwrap_or_default();
            V::enable(
                #[inline(always)]
                || hash_group::<V>(hasher, messages, [group, next], hashes),
            );
        }
    }
}

/// A counting sort of the messages' indices.
fn sort_by_length(messages: &[&[u8]], order: &mut [u16]) {
    let class = |message: &[u8]| (message.len().saturating_sub(1) / BLOCK).min(CLASSES - 1);
    if messages.iter().fold(0_u64, |seen, message| seen | 1 << class(message)).is_power_of_two() {
        // All are of one class.
        order.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
        return;
    }
    let mut next = [0; CLASSES];
    messages.iter().for_each(|message| next[class(message)] += 1);
    let mut start = 0;
    for slot in &mut next {
        (*slot, start) = (start, start + *slot);
    }
    for (message, index) in messages.iter().zip(0..) {
        order[next[class(message)]] = index;
        next[class(message)] += 1;
    }
}

/// Hashes the messages that `group` indexes. Sorting hides from the CPU which come `next`, so those are prefetched.
#[inline(always)]
fn hash_group<V: Vector>(hasher: &Blake2s, messages: &[&[u8]], [group, next]: [&[u16]; 2], hashes: &mut [[u8; 32]]) {
    // Spare lanes repeat the last message.
    let (mut inputs, mut lengths) = ([&[][..]; WIDEST], [[0; 4]; WIDEST]);
    let (mut shortest, mut longest, mut total) = (usize::MAX, 0, 0_usize);
    for i in 0..4 * V::LANES {
        let message = messages[usize::from(group[i.min(group.len() - 1)])];
        (inputs[i], lengths[i]) = (message, (message.len() as u32).to_le_bytes());
        (shortest, longest) = (shortest.min(message.len()), longest.max(message.len()));
        total = total.saturating_add(if i < group.len() { message.len() + BLOCK } else { 0 });
    }
    // A block in all lanes takes about as long as two blocks alone.
    if longest > LONGEST || total <= 2 * (longest + BLOCK) {
        return group.iter().map(|&index| usize::from(index)).for_each(|i| hashes[i] = hasher.hash(messages[i]));
    }
    let mut padded;
    if shortest < 16 && !V::LOADS_SHORT_MESSAGES {
        padded = [[0; 16]; WIDEST];
        for (input, padded) in inputs.iter_mut().zip(&mut padded).filter(|(input, _)| input.len() < 16) {
            padded[..input.len()].copy_from_slice(input);
            *input = padded;
        }
    }

    let lengths = V::gather(|lane| &lengths.as_flattened().as_chunks().0[lane]);
    let prefetch = |offset| next.iter().for_each(|&index| V::prefetch(messages[usize::from(index)], offset));
    let state = absorb(hasher, &inputs, lengths, longest, prefetch);

    let low = transpose([state[0], state[1], state[2], state[3]]);
    let high = transpose([state[4], state[5], state[6], state[7]]);
    for word in 0..4 {
        let (low, high) = (low[word].lanes(), high[word].lanes());
        for lane in 0..V::LANES {
            if let Some(&index) = group.get(4 * lane + word) {
                hashes[usize::from(index)].as_chunks_mut().0.copy_from_slice(&[low[lane], high[lane]]);
            }
        }
    }
    if shortest == 0 && hasher.keyed_empty.is_some() {
        let empty = group.iter().map(|&index| usize::from(index)).filter(|&i| messages[i].is_empty());
        empty.for_each(|i| hashes[i] = hasher.hash(&[]));
    }
}

/// The final states of all lanes.
#[inline(always)]
fn absorb<V: Vector>(
    hasher: &Blake2s,
    inputs: &[&[u8]; WIDEST],
    lengths: V,
    longest: usize,
    prefetch: impl Fn(usize),
) -> [V; 8] {
    let (zero, ones) = (V::splat32(0), V::splat32(u32::MAX));
    let mut state = [zero; 8];
    for (lanes, &word) in state.iter_mut().zip(&hasher.state) {
        *lanes = V::splat32(word);
    }
    let mut running = ones;
    for offset in (0..longest.max(1)).step_by(BLOCK) {
        let a = V::load_block(|lane| inputs[4 * lane], offset);
        let b = V::load_block(|lane| inputs[4 * lane + 1], offset);
        let c = V::load_block(|lane| inputs[4 * lane + 2], offset);
        let d = V::load_block(|lane| inputs[4 * lane + 3], offset);
        let mut block = [zero; 16];
        for (i, words) in block.as_chunks_mut().0.iter_mut().enumerate() {
            *words = transpose([a[i], b[i], c[i], d[i]]);
        }

        prefetch(offset);

        let end = V::splat32((offset + BLOCK) as u32);
        let more = lengths.greater32(end);
        let count = more.select(end, lengths).add32(V::splat32(hasher.absorbed() as u32));
        let next = compress(&state, &block, [count, zero], more ^ ones);
        for i in 0..8 {
            state[i] = running.select(next[i], state[i]);
        }
        running = more;
    }
    state
}

/// Transposes the 4 by 4 words in each 128-bit lane.
#[inline(always)]
fn transpose<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let (ab, cd) = (a.zip32(b), c.zip32(d));
    let ([first, second], [third, fourth]) = (ab[0].zip64(cd[0]), ab[1].zip64(cd[1]));
    [first, second, third, fourth]
}

impl<V: Vector> Word for V {
    #[inline(always)]
    fn splat(word: u32) -> Self {
        V::splat32(word)
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.add32(other)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn rotate(self, bits: u32) -> Self {
        self.rotate_right32(bits)
    }
}
