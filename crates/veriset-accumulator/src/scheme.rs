//! The common trait, and the names of the schemes.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::engine::Shared;
use crate::{Error, Progress, Result, Secret};

/// A kind of accumulator with its settings. Every scheme has a `Default`, and
/// [`Accumulator::new`](crate::Accumulator::new) takes any of them. This trait is sealed.
pub trait Scheme: fmt::Debug + Send + Sync {
    /// Which scheme this is.
    fn kind(&self) -> Kind;

    /// Draws a new secret, or gives `None` if the scheme has none. For `rsa` this takes several seconds.
    fn generate_secret(&self, progress: &dyn Progress) -> Result<Option<Secret>>;

    #[doc(hidden)]
    fn set_up(&self, request: Request<'_>) -> Result<SetUp>;
}

/// What a set-up is asked for. It cannot be named outside the crate, which seals [`Scheme`].
pub struct Request<'a> {
    /// The capacity, if the caller chose one.
    pub(crate) capacity: Option<u64>,
    /// The size of the first set.
    pub(crate) len: u64,
    pub(crate) secret: Option<&'a Secret>,
    pub(crate) progress: &'a dyn Progress,
}

/// The parameters of an accumulator, with the value of the empty set.
pub struct SetUp {
    pub(crate) engine: Shared,
    pub(crate) capacity: u64,
    /// A secret drawn for this set-up alone: it speeds up the first accumulation and is then wiped.
    pub(crate) discarded: Option<Secret>,
}

impl Request<'_> {
    /// For schemes whose parameters grow with the capacity: the chosen one, or room to grow, up to `limit`.
    pub(crate) fn capacity_up_to(&self, limit: u64) -> Result<u64> {
        let needed = self.capacity.unwrap_or(self.len);
        if needed > limit {
            return Err(Error::OverCapacity { needed, capacity: limit });
        }
        Ok(self.capacity.unwrap_or_else(|| (self.len + self.len / 4).max(1024).min(limit)))
    }
}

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

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or(Error::UnknownScheme)
    }
}
