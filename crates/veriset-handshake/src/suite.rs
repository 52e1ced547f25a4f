//! The security levels.

use std::fmt;

/// A security level κ, with its size of modulus. Both sides of a handshake, and all their groups, use the same one.
///
/// It is written and parsed as κ: `112`, `128` or `192`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Suite {
    level: u8,
    modulus_bits: u16,
}

impl Suite {
    /// 112 bits of security, with moduli of 2048 bits.
    pub const LEVEL_112: Self = Self { level: 112, modulus_bits: 2048 };
    /// 128 bits of security, with moduli of 3072 bits. The default.
    pub const LEVEL_128: Self = Self { level: 128, modulus_bits: 3072 };
    /// 192 bits of security, with moduli of 7680 bits. Making a group takes minutes.
    pub const LEVEL_192: Self = Self { level: 192, modulus_bits: 7680 };
    /// The level that the paper measures. It is for the benchmark, and nothing stored is read at this level.
    #[doc(hidden)]
    pub const INSECURE_80: Self = Self { level: 80, modulus_bits: 1024 };

    /// κ, in bits.
    pub fn level(self) -> u8 {
        self.level
    }

    /// The length of a group's modulus.
    pub fn modulus_bits(self) -> usize {
        self.modulus_bits.into()
    }

    /// ν: how many field elements a padded residue takes. It is public for the benchmarks.
    #[doc(hidden)]
    pub fn folds(self) -> usize {
        self.modulus_bits().div_ceil(self.level.into()) + 1
    }

    pub(crate) fn element_len(self) -> usize {
        usize::from(self.level) / 8 + 1
    }

    pub(crate) fn exponent_bits(self) -> usize {
        2 * usize::from(self.level)
    }
}

impl Default for Suite {
    fn default() -> Self {
        Self::LEVEL_128
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.level.fmt(f)
    }
}
