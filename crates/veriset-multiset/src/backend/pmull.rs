//! Little-endian aarch64 with NEON and PMULL, which Rust counts as part of the feature `aes`.
//!
//! The type is used only once `is_supported` has said yes, which is what each SAFETY comment relies on.

#![allow(unsafe_code)]

use std::arch::aarch64::*;
use std::arch::is_aarch64_feature_detected;
use std::mem::transmute;
use std::ops::{BitAnd, BitXor};

use super::traits::{MAX_LANES, Multiplier, Vector};

#[derive(Clone, Copy)]
pub(super) struct Neon(uint64x2_t);

impl Neon {
    pub(super) fn is_supported() -> bool {
        is_aarch64_feature_detected!("neon")
            && is_aarch64_feature_detected!("aes")
            && is_aarch64_feature_detected!("pmull")
    }
}

impl Multiplier for Neon {
    // SAFETY: any 16 bytes are a vector.
    const ZERO: Self = Self(unsafe { transmute::<[u64; 2], uint64x2_t>([0, 0]) });
    // SAFETY: any 16 bytes are a vector.
    const ONE: Self = Self(unsafe { transmute::<[u64; 2], uint64x2_t>([1, 0]) });

    #[inline(always)]
    fn enable<R>(work: impl FnOnce() -> R) -> R {
        #[inline]
        #[target_feature(enable = "neon,aes")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: these are the features that `is_supported` asks for.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn from_words(words: [u64; 2]) -> Self {
        // SAFETY: both types are 16 bytes, any of which are valid.
        unsafe { Self(transmute::<[u64; 2], uint64x2_t>(words)) }
    }

    #[inline(always)]
    fn words(self) -> [u64; 2] {
        // SAFETY: both types are 16 bytes, any of which are valid.
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn zip(self, other: Self) -> [Self; 2] {
        self.zip64(other)
    }

    #[inline(always)]
    fn shift_left(self, bits: u32) -> Self {
        self.shift_left64(bits)
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        self.shift_right64(bits)
    }

    #[inline(always)]
    fn multiply(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON and PMULL.
        unsafe { Self(vreinterpretq_u64_p128(vmull_p64(self.words()[0], other.words()[0]))) }
    }
}

impl Vector for Neon {
    const LANES: usize = 1;
    type Multiplier = Self;
    type Plain = Self;

    #[inline(always)]
    fn enable<R>(work: impl FnOnce() -> R) -> R {
        <Self as Multiplier>::enable(work)
    }

    #[inline(always)]
    fn gather<'a>(lane: impl Fn(usize) -> &'a [u8; 16]) -> Self {
        Self::splat128(lane(0))
    }

    #[inline(always)]
    fn lanes(self) -> [[u8; 16]; MAX_LANES] {
        // SAFETY: both types are 16 bytes, any of which are valid.
        unsafe { [transmute::<uint64x2_t, [u8; 16]>(self.0), [0; 16], [0; 16], [0; 16]] }
    }

    #[inline(always)]
    fn splat32(word: u32) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vreinterpretq_u64_u32(vdupq_n_u32(word))) }
    }

    #[inline(always)]
    fn splat64(word: u64) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vdupq_n_u64(word)) }
    }

    #[inline(always)]
    fn splat128(lane: &[u8; 16]) -> Self {
        // SAFETY: both types are 16 bytes, any of which are valid.
        unsafe { Self(transmute::<[u8; 16], uint64x2_t>(*lane)) }
    }

    #[inline(always)]
    fn add32(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vreinterpretq_u64_u32(vaddq_u32(vreinterpretq_u32_u64(self.0), vreinterpretq_u32_u64(other.0)))) }
    }

    #[inline(always)]
    fn rotate_right32(self, bits: u32) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe {
            let words = vreinterpretq_u32_u64(self.0);
            Self(vreinterpretq_u64_u32(match bits {
                16 => vreinterpretq_u32_u16(vrev32q_u16(vreinterpretq_u16_u32(words))),
                _ => vorrq_u32(
                    vshlq_u32(words, vdupq_n_s32(-(bits as i32))),
                    vshlq_u32(words, vdupq_n_s32(32 - bits as i32)),
                ),
            }))
        }
    }

    #[inline(always)]
    fn greater32(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vreinterpretq_u64_u32(vcgtq_s32(vreinterpretq_s32_u64(self.0), vreinterpretq_s32_u64(other.0)))) }
    }

    #[inline(always)]
    fn shift_left64(self, bits: u32) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vshlq_u64(self.0, vdupq_n_s64(bits.into()))) }
    }

    #[inline(always)]
    fn shift_right64(self, bits: u32) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vshlq_u64(self.0, vdupq_n_s64(-i64::from(bits)))) }
    }

    #[inline(always)]
    fn is_zero64(self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vceqzq_u64(self.0)) }
    }

    #[inline(always)]
    fn is_negative64(self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vcltzq_s64(vreinterpretq_s64_u64(self.0))) }
    }

    #[inline(always)]
    fn zip8(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has NEON.
        unsafe {
            let (a, b) = (vreinterpretq_u8_u64(self.0), vreinterpretq_u8_u64(other.0));
            [Self(vreinterpretq_u64_u8(vzip1q_u8(a, b))), Self(vreinterpretq_u64_u8(vzip2q_u8(a, b)))]
        }
    }

    #[inline(always)]
    fn zip32(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has NEON.
        unsafe {
            let (a, b) = (vreinterpretq_u32_u64(self.0), vreinterpretq_u32_u64(other.0));
            [Self(vreinterpretq_u64_u32(vzip1q_u32(a, b))), Self(vreinterpretq_u64_u32(vzip2q_u32(a, b)))]
        }
    }

    #[inline(always)]
    fn zip64(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has NEON.
        unsafe { [Self(vzip1q_u64(self.0, other.0)), Self(vzip2q_u64(self.0, other.0))] }
    }

    #[inline(always)]
    fn pick8(self, indices: Self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vreinterpretq_u64_u8(vqtbl1q_u8(vreinterpretq_u8_u64(self.0), vreinterpretq_u8_u64(indices.0)))) }
    }

    #[inline(always)]
    fn multiply64(self, other: Self) -> [Self; 2] {
        // SAFETY: the CPU has NEON and PMULL.
        unsafe {
            let high = vmull_high_p64(vreinterpretq_p64_u64(self.0), vreinterpretq_p64_u64(other.0));
            [self.multiply(other), Self(vreinterpretq_u64_p128(high))]
        }
    }

    #[inline(always)]
    fn square64(self) -> [Self; 2] {
        self.multiply64(self)
    }
}

impl BitXor for Neon {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(veorq_u64(self.0, other.0)) }
    }
}

impl BitAnd for Neon {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        // SAFETY: the CPU has NEON.
        unsafe { Self(vandq_u64(self.0, other.0)) }
    }
}
