//! Limits that errors name too.

/// The most slots that either side may have.
pub(crate) const MAX_SLOTS: usize = 1024;
/// The most pseudonyms in a revocation list.
pub(crate) const MAX_REVOKED: usize = 250_000;
