//! The failures of meetings and folders that a program might act on.

use std::path::PathBuf;
use std::time::Duration;

use veriset_base::{Error, ErrorKind};
use veriset_handshake::Pseudonym;

/// The [`cause`](Error::cause) of a failure on a connection, in a group's folder or in the state folder.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MeetError {
    /// The other end is some other program.
    #[error("the peer sent something other than a Veriset handshake")]
    NotAHandshake,
    /// The other end sends back what we send.
    #[error("the peer echoes our own messages")]
    Echo,
    /// The peer runs a release whose stream has another version.
    #[error(
        "the peer speaks version {theirs} of the handshake, and we speak version {ours}; a newer Veriset is needed {}",
        if theirs > ours { "here" } else { "at the other end" }
    )]
    Version {
        /// The peer's version.
        theirs: u8,
        /// Ours.
        ours: u8,
    },
    /// The peer announced a message that no handshake has.
    #[error("the peer announced a message of {length} bytes; the limit is {limit}")]
    Oversized {
        /// The length that it announced.
        length: usize,
        /// The longest message of our suite.
        limit: usize,
    },
    /// The peer hung up before the handshake was over.
    #[error("the peer closed the connection during the handshake")]
    Closed,
    /// No handshake was finished in time.
    #[error("timed out: no peer finished a handshake within {limit:?}")]
    TimedOut {
        /// The time allowed.
        limit: Duration,
    },
    /// Nothing moved on a pipe for too long.
    #[error("timed out: no data moved in either direction")]
    Idle {
        /// The time allowed.
        limit: Duration,
    },
    /// A revocation list is older than one that this member has seen.
    #[error("the revocation list of the group {group:?} is number {given}, but {seen} was seen before")]
    OlderList {
        /// The group's name.
        group: String,
        /// The number of the list that was given.
        given: u64,
        /// The highest number seen.
        seen: u64,
    },
    /// A file in the state folder is not what was stored there.
    #[error("{}: this state file is damaged", path.display())]
    DamagedState {
        /// The file.
        path: PathBuf,
    },
    /// A revoked pseudonym cannot be invited again.
    #[error("the pseudonym {:?} is revoked in this group", pseudonym.as_str())]
    Revoked {
        /// The pseudonym.
        pseudonym: Pseudonym,
    },
}

impl From<MeetError> for Error {
    fn from(cause: MeetError) -> Self {
        use ErrorKind::{Input, Stale, Unavailable, Verification};
        use MeetError as E;
        let (kind, hint) = match cause {
            E::NotAHandshake | E::Echo | E::Oversized { .. } => (Verification, None),
            E::Version { .. } | E::Closed | E::TimedOut { .. } | E::Idle { .. } => (Unavailable, None),
            E::OlderList { .. } => (Stale, Some("leave this list out, and the newer one still applies")),
            E::DamagedState { .. } => (Input, Some("delete it, and give the group's newest revocation list again")),
            E::Revoked { .. } => (Input, Some("revocation is for ever; invite the member under a new pseudonym")),
        };
        let error = Self::caused(kind, cause);
        match hint {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    }
}
