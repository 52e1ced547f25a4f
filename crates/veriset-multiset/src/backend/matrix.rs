//! Linear maps on 128 bits, for many values at once and with no load indexed by a value.

use super::Vector;

/// A 128 by 128 matrix over GF(2), laid out for each way of applying it.
#[repr(align(64))]
pub(crate) struct BitMatrix {
    /// `[i][j][n]` is byte `j` of the image of `n << 4 * i`.
    nibbles: [[[u8; 16]; 16]; 32],
    /// `[i][j]` maps byte `i` to byte `j`: its byte `7 - k` selects the bits whose sum is bit `k`, as GFNI wants it.
    #[cfg(target_arch = "x86_64")]
    pub(super) blocks: [[u64; 16]; 16],
}

impl BitMatrix {
    /// The matrix that maps bit `i` to `images[i]`.
    pub(crate) fn new(images: &[u128; 128]) -> Self {
        let mut nibbles = [[[0; 16]; 16]; 32];
        for (tables, images) in nibbles.iter_mut().zip(images.chunks(4)) {
            let mut sums = [0_u128; 16];
            for n in 1..16_usize {
                sums[n] = sums[n & (n - 1)] ^ images[n.trailing_zeros() as usize];
                for (table, byte) in tables.iter_mut().zip(sums[n].to_le_bytes()) {
                    table[n] = byte;
                }
            }
        }
        Self {
            nibbles,
            #[cfg(target_arch = "x86_64")]
            blocks: std::array::from_fn(|i| {
                std::array::from_fn(|j| {
                    let columns = u64::from_le_bytes(std::array::from_fn(|bit| images[8 * i + bit].to_le_bytes()[j]));
                    // The product gathers bit 0 of each byte in the top byte.
                    let row = |k: usize| {
                        ((columns >> k & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
                    };
                    u64::from_be_bytes(std::array::from_fn(row))
                })
            }),
        }
    }

    /// Transposes groups of values so that a register holds the same byte of each, and looks its halves up in tables
    /// that fit a lane.
    #[inline(always)]
    pub(super) fn apply_by_nibbles<V: Vector>(&self, values: &mut [[V; 2]]) {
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
                for (tables, &nibble) in self.nibbles.iter().zip(nibbles.as_flattened().as_flattened()) {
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
}

/// Rotates each byte's 7-bit address (register, then place in the lane) left by one.
#[inline(always)]
fn riffle<V: Vector>(v: [V; 8]) -> [V; 8] {
    let ([a, b], [c, d], [e, f], [g, h]) = (v[0].zip8(v[4]), v[1].zip8(v[5]), v[2].zip8(v[6]), v[3].zip8(v[7]));
    [a, b, c, d, e, f, g, h]
}
