//! Why a dictionary gave no answer.

use crate::codec::Invalid;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a dictionary gave no answer. Each variant holds a message for people, whose wording may change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller's own input is wrong, or asks what the scheme cannot prove.
    #[error("{0}")]
    Input(String),
    /// Verification failed: what was offered is forged, corrupt or forked.
    #[error("{0}")]
    Invalid(String),
    /// What was offered is authentic, but expired, too old or rolled back.
    #[error("{0}")]
    Stale(String),
    /// Something needed is missing or out of reach, or needs a newer release.
    #[error("{0}")]
    Unavailable(String),
}

#[doc(hidden)]
impl From<Invalid> for Error {
    fn from(Invalid(reason): Invalid) -> Self {
        Self::Invalid(format!("verification failed: {reason}"))
    }
}

impl From<Error> for veriset_base::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(message) => Self::input(message),
            Error::Invalid(message) => Self::verification(message),
            Error::Stale(message) => Self::stale(message),
            Error::Unavailable(message) => Self::unavailable(message),
        }
    }
}
