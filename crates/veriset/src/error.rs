//! The one error type of the front door.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no answer was given. A verified "no", such as an absent key, is an answer and never an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad usage or bad input (exit 2).
    Input,
    /// Verification failed: forged, corrupt or forked (exit 3).
    Verification,
    /// Expired, too old or rolled back (exit 4).
    Stale,
    /// No answer could be had: I/O, the network, a missing file on a mirror, not covered (exit 5).
    Unavailable,
}

impl ErrorKind {
    /// What the command line exits with for this kind of failure.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Input => 2,
            Self::Verification => 3,
            Self::Stale => 4,
            Self::Unavailable => 5,
        }
    }
}

/// A failure, with its cause and often a hint on what to do.
///
/// Programs should act on its [`kind`](Self::kind). The message and the hint are for people: they hold no secret, may
/// name the command line's flags, and may be reworded in any release.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// An error of your own, with which a callback can stop the call that it was given to.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), hint: None }
    }

    /// Sets what the user might do about it.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// The family of this failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the user might do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

// These serve the program and the Python package, and may change in any release.
#[doc(hidden)]
impl Error {
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn verification(message: impl Display) -> Self {
        Self::new(ErrorKind::Verification, message)
    }

    pub fn stale(message: impl Display) -> Self {
        Self::new(ErrorKind::Stale, message)
    }

    pub fn unavailable(message: impl Display) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// A failure on a file that the user named. A wrong name is bad usage; anything else is the machine's fault.
    pub fn file(path: &Path, error: io::Error) -> Self {
        use io::ErrorKind::{AlreadyExists, InvalidFilename, IsADirectory, NotADirectory, NotFound};
        let kind = match error.kind() {
            NotFound | AlreadyExists | IsADirectory | NotADirectory | InvalidFilename => ErrorKind::Input,
            _ => ErrorKind::Unavailable,
        };
        Self::new(kind, format!("{}: {error}", path.display()))
    }

    /// Names the file or thing that the failure is about.
    pub fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
