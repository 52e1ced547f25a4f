//! Linear maps on 128 bits, for many values at once and with no load indexed by a value.

/// A 128 by 128 matrix over GF(2), laid out for each way of applying it.
#[repr(align(64))]
pub(crate) struct BitMatrix {
    /// `[i][j][n]` is byte `j` of the image of `n << 4 * i`.
    pub(super) nibbles: [[[u8; 16]; 16]; 32],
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
}
