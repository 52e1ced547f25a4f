//! The error type that every part returns.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::advice::Advice;
use crate::secrets::redacted;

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
/// Programs should act on its [`kind`](Self::kind), or on its [`cause`](Self::cause) where they need more. The message
/// and the hint are for people: they hold no secret, and may be reworded in any release.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    advice: Option<(Advice, String)>,
}

// An error never changes once it is shared, so a panic cannot leave one half updated.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}

impl Error {
    /// An error of your own, with which a callback can stop the call that it was given to.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details { kind, message: redacted(message.to_string()), cause: None, advice: None }))
    }

    /// An error whose message is that of `cause`, and from which [`Error::cause`] gives it back.
    pub fn caused(kind: ErrorKind, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        let mut error = Self::new(kind, &cause);
        error.0.cause = Some(Arc::new(cause));
        error
    }

    /// An error of the kind [`ErrorKind::Input`].
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// An error of the kind [`ErrorKind::Verification`].
    pub fn verification(message: impl Display) -> Self {
        Self::new(ErrorKind::Verification, message)
    }

    /// An error of the kind [`ErrorKind::Stale`].
    pub fn stale(message: impl Display) -> Self {
        Self::new(ErrorKind::Stale, message)
    }

    /// An error of the kind [`ErrorKind::Unavailable`].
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
        Self::caused(kind, error).about(path.display())
    }

    /// Names the file or thing that the failure is about.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.message = format!("{}: {}", redacted(subject.to_string()), self.0.message);
        self
    }

    /// Sets what the user might do about it, in words that name no setting.
    #[must_use]
    pub fn with_hint(self, hint: impl Display) -> Self {
        self.with_advice(hint.to_string())
    }

    /// Sets what the user might do about it.
    #[must_use]
    pub fn with_advice(mut self, advice: impl Into<Advice>) -> Self {
        let advice = advice.into();
        let words = advice.to_string();
        self.0.advice = Some((advice, words));
        self
    }

    /// The family of this failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The variant, with its fields, if the cause is of the type `C`. Each part documents its own type of causes.
    pub fn cause<C: std::error::Error + 'static>(&self) -> Option<&C> {
        self.0.cause.as_deref()?.downcast_ref()
    }

    /// What the user might do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.advice.as_ref().map(|(_, words)| words.as_str())
    }

    /// The [hint](Self::hint) in pieces, for a front end that has its own names for settings.
    pub fn advice(&self) -> Option<&Advice> {
        self.0.advice.as_ref().map(|(advice, _)| advice)
    }
}

/// Errors are equal if they are of one kind and say the same.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.0.kind, &self.0.message) == (other.0.kind, &other.0.message)
    }
}

impl Eq for Error {}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
