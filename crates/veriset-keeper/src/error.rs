//! Why a folder, a setting or an element was refused.

use std::path::PathBuf;

use veriset_accumulator::Kind;
use veriset_base::{Error, ErrorKind, Piece, Setting, advice, shown};

/// The [cause](Error::cause) of an input error about an accumulator's files. The scheme's own refusals have an
/// [`AccumulatorError`](veriset_accumulator::Error) as their cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeeperError {
    /// The folder holds no accumulator.
    #[error("{}: not an accumulator's folder", .folder.display())]
    NoAccumulator {
        /// The folder.
        folder: PathBuf,
    },
    /// A new accumulator would overwrite a file.
    #[error("{}: already exists", .file.display())]
    Occupied {
        /// The file.
        file: PathBuf,
    },
    /// A file has one of the names that a folder uses itself.
    #[error("{}: an accumulator's folder keeps this name for itself", .file.display())]
    ReservedName {
        /// The file.
        file: PathBuf,
    },
    /// A secret is inside an accumulator's folder, whose files get published.
    #[error("{}: a secret must not be inside an accumulator's folder, whose files get published", .file.display())]
    SecretInside {
        /// The secret's file.
        file: PathBuf,
    },
    /// One of Veriset's secrets was given as an element.
    #[error("holds a secret, not elements")]
    SecretAsElement,
    /// The set is no longer the one for which the elements were read or the changes were made.
    #[error("the set has changed in the meantime")]
    Changed,
    /// An element cannot be put in the form in which the set holds its elements.
    #[error("{} is not spelled as this set's elements are: {reason}", shown(.element))]
    Misspelled {
        /// The element, as it was given.
        element: Vec<u8>,
        /// What is wrong with it, for people.
        reason: String,
    },
    /// An element to add is in the set.
    #[error("{} is a member already", shown(.element))]
    AlreadyMember {
        /// The element.
        element: Vec<u8>,
    },
    /// An element to remove is not in the set.
    #[error("{} is not a member", shown(.element))]
    NotMember {
        /// The element.
        element: Vec<u8>,
    },
    /// An element was given twice.
    #[error("{} is {}", shown(.element), .first_line.map_or("given twice".into(), |line| format!("on line {line} too")))]
    Repeated {
        /// The element.
        element: Vec<u8>,
        /// The line on which it first came, if it came from a file.
        first_line: Option<u64>,
    },
    /// The scheme does not have a setting that was given.
    #[error("the scheme {kind} does not take this setting")]
    MisplacedSetting {
        /// The scheme.
        kind: Kind,
        /// The field of [`Settings`](crate::Settings).
        name: &'static str,
    },
}

impl From<KeeperError> for Error {
    fn from(cause: KeeperError) -> Self {
        let advice = match &cause {
            KeeperError::NoAccumulator { .. } => advice![Piece::Operation("acc new"), " makes one"],
            KeeperError::Occupied { .. } => {
                advice!["choose another folder, or change this set with ", Piece::Operation("acc add")]
            }
            KeeperError::ReservedName { .. } => advice!["choose another name, or another folder"],
            KeeperError::SecretInside { .. } => advice!["keep the secret outside the folder"],
            KeeperError::SecretAsElement => advice!["name the secret's file with ", Setting::any("secret")],
            KeeperError::Changed => advice!["try again"],
            KeeperError::MisplacedSetting { name, .. } => {
                advice!["this scheme has no ", Setting::any(name), ", so leave it out"]
            }
            KeeperError::Repeated { .. } => advice!["a set holds each element once; `sort -u` drops repeated lines"],
            _ => return Self::caused(ErrorKind::Input, cause),
        };
        Self::caused(ErrorKind::Input, cause).with_advice(advice)
    }
}
