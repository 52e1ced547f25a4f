//! The names of members.

use std::fmt;

use crate::hash::random;

/// The name under which a member meets others: 1 to 64 bytes, without control characters or a space at either end.
///
/// Every peer sees it, even one that shares no group, so [`Self::random`] is the safest choice. Any authority can issue
/// any pseudonym: it identifies someone only within a group. Pseudonyms are compared byte for byte.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pseudonym(String);

/// A pseudonym filled up with zeros, as it is sent and hashed.
pub(crate) type Padded = [u8; Pseudonym::MAX_LEN];

impl Pseudonym {
    /// The greatest length in bytes.
    pub const MAX_LEN: usize = 64;

    /// A new pseudonym of 32 random hexadecimal digits.
    pub fn random() -> Self {
        Self(format!("{:032x}", u128::from_be_bytes(random())))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn new(text: &str) -> Option<Self> {
        is_name(text).then(|| Self(text.to_owned()))
    }

    pub(crate) fn padded(&self) -> Padded {
        std::array::from_fn(|i| self.0.as_bytes().get(i).copied().unwrap_or(0))
    }

    pub(crate) fn from_padded(padded: &Padded) -> Option<Self> {
        Self::new(str::from_utf8(padded).ok()?.trim_end_matches('\0'))
    }
}

impl fmt::Display for Pseudonym {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether `text` may name a member or a group.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=Pseudonym::MAX_LEN).contains(&text.len()) && text.trim() == text && !text.contains(char::is_control)
}
