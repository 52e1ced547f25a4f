//! The one error type of the front door.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why no answer was given. Each kind is one exit code of the command line.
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

/// A failure, with its cause and often a hint on what to do.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// The family of this failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What the user might do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }
}

// The constructors serve this workspace's bindings and are not part of the promised interface.
#[doc(hidden)]
impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), hint: None }
    }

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

    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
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
