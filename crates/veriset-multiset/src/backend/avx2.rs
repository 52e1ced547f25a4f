//! x86-64 with AVX2 and PCLMULQDQ (Haswell, Zen), and with VPCLMULQDQ besides (Zen 3, Alder Lake).
//!
//! These types are used only once `is_supported` has said yes, which is what each SAFETY comment relies on.

#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{BitAnd, BitXor};

use super::traits::{MAX_LANES, Multiplier, Vector};

#[derive(Clone, Copy)]
pub(super) struct Pclmul(__m128i);

impl Multiplier for Pclmul {
    // SAFETY: any 16 bytes are a vector.
    const ZERO: Self = Self(unsafe { transmute::<[u64; 2], __m128i>([0, 0]) });
    // SAFETY: any 16 bytes are a vector.
    const ONE: Self = Self(unsafe { transmute::<[u64; 2], __m128i>([1, 0]) });

    #[inline(always)]
    fn enable<R>(work: impl FnOnce() -> R) -> R {
        Avx2::<false>::enable(work)
    }

    #[inline(always)]
    fn from_words([low, high]: [u64; 2]) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm_set_epi64x(high as i64, low as i64)) }
    }

    #[inline(always)]
    fn words(self) -> [u64; 2] {
        // SAFETY: both types are 16 bytes, any of which are valid.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        // SAFETY: every x86-64 CPU has SSE2.
        unsafe { [Self(_mm_unpacklo_epi64(self.0, other.0)), Self(_mm_unpackhi_epi64(self.0, other.0))] }
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        unsafe { Self(_mm_sll_epi64(self.0, _mm_cvtsi32_si128(bits as i32))) }
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        unsafe { Self(_mm_srl_epi64(self.0, _mm_cvtsi32_si128(bits as i32))) }
    }

    #[inline(always)]
    fn opaque(mut self) -> Self {
        // SAFETY: the assembly is a comment.
        unsafe { asm!("/* {} */", inout(xmm_reg) self.0, options(pure, nomem, nostack, preserves_flags)) };
        self
    }

    #[inline(always)]
    fn multiply(self, other: Self) -> Self {
        // SAFETY: the CPU has PCLMULQDQ.
        unsafe { Self(_mm_clmulepi64_si128::<0>(self.0, other.0)) }
    }
}

impl BitXor for Pclmul {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm_xor_si128(self.0, other.0)) }
    }
}

impl BitAnd for Pclmul {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        unsafe { Self(_mm_and_si128(self.0, other.0)) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx2<const VPCLMUL: bool>(__m256i);

impl<const VPCLMUL: bool> Avx2<VPCLMUL> {
    pub(super) fn is_supported() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("pclmulqdq")
            && (!VPCLMUL || is_x86_feature_detected!("vpclmulqdq"))
    }

    #[inline(always)]
    fn multiply_words<const WHICH: i32>(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2 and PCLMULQDQ, and VPCLMULQDQ if the parameter says so. Any bytes are a vector.
        unsafe {
            if VPCLMUL {
                return Self(_mm256_clmulepi64_epi128::<WHICH>(self.0, other.0));
            }
            let [a, b] = transmute::<[__m256i; 2], [[__m128i; 2]; 2]>([self.0, other.0]);
            Self(_mm256_set_m128i(_mm_clmulepi64_si128::<WHICH>(a[1], b[1]), _mm_clmulepi64_si128::<WHICH>(a[0], b[0])))
        }
    }
}

impl<const VPCLMUL: bool> Vector for Avx2<VPCLMUL> {
    const LANES: usize = 2;
    type Multiplier = Pclmul;
    type Plain = Avx2<false>;

    #[inline(always)]
    fn enable<R>(work: impl FnOnce() -> R) -> R {
        #[inline]
        #[target_feature(enable = "avx2,pclmulqdq")]
        fn plain<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[inline]
        #[target_feature(enable = "avx2,pclmulqdq,vpclmulqdq")]
        fn extended<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: these are the features that `is_supported` asks for.
        unsafe { if VPCLMUL { extended(work) } else { plain(work) } }
    }

    #[inline(always)]
    fn gather<'a>(lane: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        // SAFETY: the CPU has AVX2, and each load reads one array of 16 bytes.
        unsafe { Self(_mm256_loadu2_m128i(lane(1).as_ptr().cast(), lane(0).as_ptr().cast())) }
    }

    #[inline(always)]
    fn lanes(self) -> [[u8; 16]; MAX_LANES] {
        // SAFETY: both types are 64 bytes, any of which are valid.
        unsafe { transmute([self.0, Self::splat32(0).0]) }
    }

    #[inline(always)]
    fn splat32(word: u32) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_set1_epi32(word as i32)) }
    }

    #[inline(always)]
    fn splat64(word: u64) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_set1_epi64x(word as i64)) }
    }

    #[inline(always)]
    fn splat128(lane: &[u8; 16]) -> Self {
        // SAFETY: the CPU has AVX2, and any 16 bytes are a vector.
        unsafe { Self(_mm256_broadcastsi128_si256(transmute::<[u8; 16], __m128i>(*lane))) }
    }

    #[inline(always)]
    fn add32(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_add_epi32(self.0, other.0)) }
    }

    #[inline(always)]
    fn rotate_right32(self, bits: u32) -> Self {
        // The compiler would move a known shuffle across the exclusive or before it, and so make two of it.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn opaque(mut indices: __m256i) -> __m256i {
            // SAFETY: the assembly is a comment.
            unsafe { asm!("/* {} */", inout(ymm_reg) indices, options(pure, nomem, nostack, preserves_flags)) };
            indices
        }
        // SAFETY: the CPU has AVX2.
        unsafe {
            if bits.is_multiple_of(8) {
                let first = 0x0302_0100_u32.rotate_right(bits) as i32;
                let indices = _mm_setr_epi32(first, first + 0x0404_0404, first + 0x0808_0808, first + 0x0c0c_0c0c);
                return self.pick8(Self(opaque(_mm256_broadcastsi128_si256(indices))));
            }
            let right = _mm256_srlv_epi32(self.0, Self::splat32(bits).0);
            Self(_mm256_or_si256(right, _mm256_sllv_epi32(self.0, Self::splat32(32 - bits).0)))
        }
    }

    #[inline(always)]
    fn greater32(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_cmpgt_epi32(self.0, other.0)) }
    }

    #[inline(always)]
    fn shift_left64(self, bits: u32) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_sllv_epi64(self.0, Self::splat64(bits.into()).0)) }
    }

    #[inline(always)]
    fn shift_right64(self, bits: u32) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_srlv_epi64(self.0, Self::splat64(bits.into()).0)) }
    }

    #[inline(always)]
    fn is_zero64(self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_cmpeq_epi64(self.0, _mm256_setzero_si256())) }
    }

    #[inline(always)]
    fn is_negative64(self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_cmpgt_epi64(_mm256_setzero_si256(), self.0)) }
    }

    #[inline(always)]
    fn zip8(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has AVX2.
        unsafe { [Self(_mm256_unpacklo_epi8(self.0, other.0)), Self(_mm256_unpackhi_epi8(self.0, other.0))] }
    }

    #[inline(always)]
    fn zip32(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has AVX2.
        unsafe { [Self(_mm256_unpacklo_epi32(self.0, other.0)), Self(_mm256_unpackhi_epi32(self.0, other.0))] }
    }

    #[inline(always)]
    fn zip64(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has AVX2.
        unsafe { [Self(_mm256_unpacklo_epi64(self.0, other.0)), Self(_mm256_unpackhi_epi64(self.0, other.0))] }
    }

    #[inline(always)]
    fn pick8(self, indices: Self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_shuffle_epi8(self.0, indices.0)) }
    }

    #[inline(always)]
    fn prefetch(message: &[u8], offset: usize) {
        // SAFETY: every x86-64 CPU has the instruction, which faults on no address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(message.as_ptr().wrapping_add(offset).cast()) }
    }

    #[inline(always)]
    fn multiply64(self, other: Self) -> [Self; 2] {
        [self.multiply_words::<0x00>(other), self.multiply_words::<0x11>(other)]
    }
}

impl<const VPCLMUL: bool> BitXor for Avx2<VPCLMUL> {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_xor_si256(self.0, other.0)) }
    }
}

impl<const VPCLMUL: bool> BitAnd for Avx2<VPCLMUL> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        // SAFETY: the CPU has AVX2.
        unsafe { Self(_mm256_and_si256(self.0, other.0)) }
    }
}
