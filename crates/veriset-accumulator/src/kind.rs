//! The names of the schemes.

use std::fmt::{self, Display};

/// The name of a scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// `rsa`
    Rsa = 1,
    /// `rsa-2048`
    Rsa2048 = 2,
    /// `bilinear`
    Bilinear = 3,
    /// `bilinear-kzg`
    BilinearKzg = 4,
    /// `bloom`
    Bloom = 5,
    /// `nyberg`
    Nyberg = 6,
}

impl Kind {
    /// Every scheme, whether or not this build supports it.
    pub const ALL: &[Self] = &[Self::Rsa, Self::Rsa2048, Self::Bilinear, Self::BilinearKzg, Self::Bloom, Self::Nyberg];

    /// The name that the command line uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rsa => "rsa",
            Self::Rsa2048 => "rsa-2048",
            Self::Bilinear => "bilinear",
            Self::BilinearKzg => "bilinear-kzg",
            Self::Bloom => "bloom",
            Self::Nyberg => "nyberg",
        }
    }

    /// Whether this is a filter, which answers without a witness.
    pub fn is_symmetric(self) -> bool {
        matches!(self, Self::Bloom | Self::Nyberg)
    }

    /// Whether a witness for several elements can be updated only as one proof for each.
    pub(crate) fn updates_singly(self) -> bool {
        matches!(self, Self::Bilinear | Self::BilinearKzg)
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
