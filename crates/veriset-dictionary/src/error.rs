//! Why a dictionary gave no answer.

use veriset_base::ErrorKind;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a verifier gave no answer. The messages are for people, and their wording may change.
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
    /// The storage, signer or callback that the caller supplied has failed with this error.
    #[error("{0}")]
    Supplied(veriset_base::Error),
}

/// Why untrusted bytes were refused. It is two words, so the verifiers' inner loops can return it cheaply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid(pub &'static str);

/// Fails with `reason` unless `condition` holds.
#[inline]
pub fn ensure(condition: bool, reason: &'static str) -> Result<(), Invalid> {
    if condition { Ok(()) } else { Err(Invalid(reason)) }
}

impl From<Invalid> for Error {
    fn from(Invalid(reason): Invalid) -> Self {
        Self::Invalid(format!("verification failed: {reason}"))
    }
}

impl From<Invalid> for veriset_base::Error {
    fn from(invalid: Invalid) -> Self {
        Error::from(invalid).into()
    }
}

impl From<veriset_base::Error> for Error {
    fn from(error: veriset_base::Error) -> Self {
        Self::Supplied(error)
    }
}

impl From<Error> for veriset_base::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(message) => Self::input(message),
            Error::Invalid(message) => Self::verification(message),
            Error::Stale(message) => Self::stale(message),
            Error::Unavailable(message) => Self::unavailable(message),
            Error::Supplied(error) => error,
        }
    }
}

impl Error {
    /// The variant for the kind of `error`, with its message alone.
    pub(crate) fn of_kind(error: &veriset_base::Error) -> Self {
        let variant = match error.kind() {
            ErrorKind::Input => Self::Input,
            ErrorKind::Verification => Self::Invalid,
            ErrorKind::Stale => Self::Stale,
            _ => Self::Unavailable,
        };
        variant(error.to_string())
    }
}
