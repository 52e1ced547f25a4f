//! The trait that all schemes share.

use std::fmt;
use std::str::FromStr;

use crate::engine::Shared;
use crate::error::{Error, Result};
use crate::kind::Kind;
use crate::progress::Progress;
use crate::secret::Secret;

/// A kind of accumulator with its settings. Every scheme has a `Default`, and
/// [`Accumulator::new`](crate::Accumulator::new) takes any of them. This trait is sealed.
pub trait Scheme: Sealed + fmt::Debug + Send + Sync {
    /// Which scheme this is.
    fn kind(&self) -> Kind;

    /// Draws a new secret, or gives `None` if the scheme has none. For `rsa` this takes several seconds.
    fn generate_secret(&self, _progress: &dyn Progress) -> Result<Option<Secret>> {
        Ok(None)
    }
}

/// The part of a scheme that only this crate can name, call or implement.
pub trait Sealed {
    fn set_up(&self, request: Request<'_>) -> Result<SetUp>;
}

/// What a set-up is asked for.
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

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or(Error::UnknownScheme)
    }
}
