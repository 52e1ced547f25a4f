//! x86-64 with AVX-512 F, BW and VL (Skylake), and with GFNI, VBMI and VPCLMULQDQ besides (Ice Lake, Zen 4).
//!
//! The type is used only once `is_supported` has said yes, which is what each SAFETY comment relies on.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{BitAnd, BitXor};

use super::avx2::{Avx2, Pclmul};
use super::matrix::BitMatrix;
use super::traits::{MAX_LANES, Vector, transform_by_nibbles};

#[derive(Clone, Copy)]
pub(super) struct Avx512<const GFNI: bool>(__m512i);

impl<const GFNI: bool> Avx512<GFNI> {
    pub(super) fn is_supported() -> bool {
        Avx2::<GFNI>::is_supported()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && (!GFNI || is_x86_feature_detected!("gfni") && is_x86_feature_detected!("avx512vbmi"))
    }

    #[inline(always)]
    fn multiply_words<const WHICH: i32>(self, other: Self) -> Self {
        // SAFETY: the CPU has PCLMULQDQ, and VPCLMULQDQ if the parameter says so. Any bytes are a vector.
        unsafe {
            if GFNI {
                return Self(_mm512_clmulepi64_epi128::<WHICH>(self.0, other.0));
            }
            let [a, b] = transmute::<[__m512i; 2], [[__m128i; 4]; 2]>([self.0, other.0]);
            Self::join([
                _mm_clmulepi64_si128::<WHICH>(a[0], b[0]),
                _mm_clmulepi64_si128::<WHICH>(a[1], b[1]),
                _mm_clmulepi64_si128::<WHICH>(a[2], b[2]),
                _mm_clmulepi64_si128::<WHICH>(a[3], b[3]),
            ])
        }
    }

    #[inline(always)]
    fn join([a, b, c, d]: [__m128i; 4]) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(_mm256_set_m128i(b, a)), _mm256_set_m128i(d, c))) }
    }

    /// Up to 64 bytes from `offset` on, padded with zeros.
    #[inline(always)]
    fn load_padded(message: &[u8], offset: usize) -> __m512i {
        static MASKS: [u64; 65] = {
            let (mut masks, mut i) = ([u64::MAX; 65], 0);
            while i < 64 {
                masks[i] = (1 << i) - 1;
                i += 1;
            }
            masks
        };
        let rest = &message[offset.min(message.len())..];
        // SAFETY: the CPU has AVX-512. The load touches only the bytes in the mask, and `rest` has that many.
        unsafe { _mm512_maskz_loadu_epi8(MASKS[rest.len().min(64)], rest.as_ptr().cast()) }
    }
}

impl<const GFNI: bool> Vector for Avx512<GFNI> {
    const LANES: usize = 4;
    const LOADS_SHORT_MESSAGES: bool = true;
    type Multiplier = Pclmul;
    type Plain = Avx512<false>;

    #[inline(always)]
    fn enable<R>(work: impl FnOnce() -> R) -> R {
        #[inline]
        #[target_feature(enable = "avx2,pclmulqdq,avx512f,avx512bw,avx512vl")]
        fn plain<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[inline]
        #[target_feature(enable = "avx2,pclmulqdq,avx512f,avx512bw,avx512vl,vpclmulqdq,gfni,avx512vbmi")]
        fn extended<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: these are the features that `is_supported` asks for.
        unsafe { if GFNI { extended(work) } else { plain(work) } }
    }

    #[inline(always)]
    fn gather<'a>(lane: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        // SAFETY: any 16 bytes are a vector.
        unsafe { Self::join(transmute::<[[u8; 16]; 4], [__m128i; 4]>([*lane(0), *lane(1), *lane(2), *lane(3)])) }
    }

    #[inline(always)]
    fn lanes(self) -> [[u8; 16]; MAX_LANES] {
        // SAFETY: both types are 64 bytes, any of which are valid.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn splat32(word: u32) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_set1_epi32(word as i32)) }
    }

    #[inline(always)]
    fn splat64(word: u64) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_set1_epi64(word as i64)) }
    }

    #[inline(always)]
    fn splat128(lane: &[u8; 16]) -> Self {
        // SAFETY: the CPU has AVX-512, and any 16 bytes are a vector.
        unsafe { Self(_mm512_broadcast_i32x4(transmute::<[u8; 16], __m128i>(*lane))) }
    }

    #[inline(always)]
    fn add32(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_add_epi32(self.0, other.0)) }
    }

    #[inline(always)]
    fn rotate_right32(self, bits: u32) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_rorv_epi32(self.0, Self::splat32(bits).0)) }
    }

    #[inline(always)]
    fn greater32(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_maskz_set1_epi32(_mm512_cmpgt_epi32_mask(self.0, other.0), -1)) }
    }

    #[inline(always)]
    fn shift_left64(self, bits: u32) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_sllv_epi64(self.0, Self::splat64(bits.into()).0)) }
    }

    #[inline(always)]
    fn shift_right64(self, bits: u32) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_srlv_epi64(self.0, Self::splat64(bits.into()).0)) }
    }

    #[inline(always)]
    fn is_zero64(self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_maskz_set1_epi64(_mm512_testn_epi64_mask(self.0, self.0), -1)) }
    }

    #[inline(always)]
    fn is_negative64(self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_srai_epi64::<63>(self.0)) }
    }

    #[inline(always)]
    fn zip8(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has AVX-512.
        unsafe { [Self(_mm512_unpacklo_epi8(self.0, other.0)), Self(_mm512_unpackhi_epi8(self.0, other.0))] }
    }

    #[inline(always)]
    fn zip32(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has AVX-512.
        unsafe { [Self(_mm512_unpacklo_epi32(self.0, other.0)), Self(_mm512_unpackhi_epi32(self.0, other.0))] }
    }

    #[inline(always)]
    fn zip64(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has AVX-512.
        unsafe { [Self(_mm512_unpacklo_epi64(self.0, other.0)), Self(_mm512_unpackhi_epi64(self.0, other.0))] }
    }

    #[inline(always)]
    fn pick8(self, indices: Self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_shuffle_epi8(self.0, indices.0)) }
    }

    #[inline(always)]
    fn multiply64(self, other: Self) -> [Self; 2] {
        [self.multiply_words::<0x00>(other), self.multiply_words::<0x11>(other)]
    }

    /// GFNI multiplies the bytes of each word by that word's own 8 by 8 matrix. So with one byte of the eight values
    /// copied to every word, one instruction gives that byte's share of half the output.
    #[inline(always)]
    fn transform(matrix: &BitMatrix, values: &mut [[Self; 2]]) {
        if !GFNI {
            return transform_by_nibbles(matrix, values);
        }
        const FIRST_BYTES: u64 = u64::from_le_bytes([0, 8, 16, 24, 32, 40, 48, 56]);
        let columns: [u64; 8] = std::array::from_fn(|i| FIRST_BYTES + i as u64 * 0x0101_0101_0101_0101);
        // SAFETY: the CPU has AVX-512, and with this parameter GFNI and VBMI. Any 64 bytes are a vector.
        unsafe {
            let transpose = transmute::<[u64; 8], __m512i>(columns);
            for value in values {
                let (mut low, mut high) = (Self::splat32(0), Self::splat32(0));
                for (i, blocks) in matrix.blocks.iter().enumerate() {
                    let blocks = transmute::<[u64; 16], [__m512i; 2]>(*blocks);
                    let bytes = _mm512_permutexvar_epi8(Self::splat64(columns[i % 8]).0, value[i / 8].0);
                    low = low ^ Self(_mm512_gf2p8affine_epi64_epi8::<0>(bytes, blocks[0]));
                    high = high ^ Self(_mm512_gf2p8affine_epi64_epi8::<0>(bytes, blocks[1]));
                }
                value[0] = Self(_mm512_permutexvar_epi8(transpose, low.0));
                value[1] = Self(_mm512_permutexvar_epi8(transpose, high.0));
            }
        }
    }

    #[inline(always)]
    fn prefetch(message: &[u8], offset: usize) {
        Avx2::<false>::prefetch(message, offset);
    }

    #[inline(always)]
    fn load_block<'a>(message: impl Fn(usize) -> &'a [u8], offset: usize) -> [Self; 4] {
        let (a, b) = (Self::load_padded(message(0), offset), Self::load_padded(message(1), offset));
        let (c, d) = (Self::load_padded(message(2), offset), Self::load_padded(message(3), offset));
        // SAFETY: the CPU has AVX-512.
        unsafe {
            let (ab_low, ab_high) = (_mm512_shuffle_i32x4::<0x44>(a, b), _mm512_shuffle_i32x4::<0xee>(a, b));
            let (cd_low, cd_high) = (_mm512_shuffle_i32x4::<0x44>(c, d), _mm512_shuffle_i32x4::<0xee>(c, d));
            [
                Self(_mm512_shuffle_i32x4::<0x88>(ab_low, cd_low)),
                Self(_mm512_shuffle_i32x4::<0xdd>(ab_low, cd_low)),
                Self(_mm512_shuffle_i32x4::<0x88>(ab_high, cd_high)),
                Self(_mm512_shuffle_i32x4::<0xdd>(ab_high, cd_high)),
            ]
        }
    }
}

impl<const GFNI: bool> BitXor for Avx512<GFNI> {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_xor_si512(self.0, other.0)) }
    }
}

impl<const GFNI: bool> BitAnd for Avx512<GFNI> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX-512.
        unsafe { Self(_mm512_and_si512(self.0, other.0)) }
    }
}
