//! What can go wrong.

use crate::limits::{MAX_REVOKED, MAX_SLOTS};
use crate::pseudonym::Pseudonym;
use crate::suite::Suite;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Having no group in common is not one.
///
/// The texts that name a format or what was expected are for people, and may be reworded in any release.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A pseudonym or a group's name breaks the rules for names.
    #[error("a {0} has 1 to 64 bytes, no control characters and no space at either end")]
    InvalidName(&'static str),
    /// No suite of this name is offered.
    #[error("unknown suite; the suites are 112, 128 and 192")]
    UnknownSuite,
    /// The text is of another kind altogether.
    #[error("not a {0}")]
    WrongKind(&'static str),
    /// The text is of the right kind, but cannot be read.
    #[error("damaged {kind}: line {line}: expected {expected}")]
    #[non_exhaustive]
    Damaged {
        /// What was being read.
        kind: &'static str,
        /// The line, counted from 1.
        line: usize,
        /// What should have been there.
        expected: String,
    },
    /// The text is of the named kind, in this version, which a later release wrote.
    #[error("a {0} in format version {1}; a newer Veriset is needed")]
    NewerFormat(&'static str, u32),
    /// A modulus, or a factor of one, has the wrong length or the wrong residue modulo 24.
    #[error("the group's modulus does not have the length and form that its suite requires")]
    InvalidModulus,
    /// The secret in a credential does not belong to its group and pseudonym, or its list is not the group's.
    #[error("damaged credential: its secret or its list does not fit its group and pseudonym")]
    InvalidCredential,
    /// A credential that was just made failed its check, and was withheld.
    #[error("the new credential failed its check: the group's key is damaged, or this machine miscalculated")]
    Fault,
    /// The progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// One handshake uses one pseudonym.
    #[error("this credential is for the pseudonym {:?}, but the others are for {:?}", found.as_str(), expected.as_str())]
    #[non_exhaustive]
    MixedPseudonyms {
        /// The member's.
        expected: Pseudonym,
        /// The credential's.
        found: Pseudonym,
    },
    /// One handshake uses one suite.
    #[error("this credential is of suite {found}, but the others are of suite {expected}")]
    #[non_exhaustive]
    MixedSuites {
        /// The member's.
        expected: Suite,
        /// The credential's.
        found: Suite,
    },
    /// Two credentials are for this one group.
    #[error("a second credential for the group {0:?}")]
    DuplicateGroup(String),
    /// There is no credential to take the pseudonym and the suite from.
    #[error("no credential was given")]
    NoCredentials,
    /// The groups outnumber the slots.
    #[error("{groups} groups do not fit in {slots} slots")]
    #[non_exhaustive]
    TooManyGroups {
        /// How many groups there are.
        groups: usize,
        /// How many slots were asked for.
        slots: usize,
    },
    /// The number of slots is out of range.
    #[error("{0} slots: the number must be from 1 to {MAX_SLOTS}")]
    InvalidSlots(usize),
    /// A revocation list is for none of the groups at hand.
    #[error("this revocation list is for another group")]
    ForeignList,
    /// A revocation list was not signed by this group's authority.
    #[error("the revocation list of the group {0:?} has a bad signature")]
    ForgedList(String),
    /// This group's authority signed two different lists under one number.
    #[error("the group {0:?} has two different revocation lists numbered {1}")]
    ConflictingLists(String, u64),
    /// A later list lacks entries of an earlier one, as when the authority was restored from an old backup.
    #[error("revocation list {later} of the group {group:?} drops {dropped} of those whom list {earlier} revokes")]
    #[non_exhaustive]
    DroppedEntries {
        /// The group's name.
        group: String,
        /// The number of the list that has the entries.
        earlier: u64,
        /// The number of the list that lacks them.
        later: u64,
        /// How many it lacks.
        dropped: usize,
    },
    /// The newest revocation list of this group has expired.
    #[error("the revocation list of the group {0:?} has expired")]
    ExpiredList(String),
    /// A revocation list cannot grow any further.
    #[error("a revocation list holds at most {MAX_REVOKED} pseudonyms")]
    ListFull,
    /// Two points of an interpolation have one index, or a denominator is zero.
    #[error("division by zero: two points have the same index")]
    DuplicateIndex,
    /// Lengths or values given to an encoding do not fit together.
    #[error("the lengths or values do not fit the encoding")]
    InvalidEncoding,
    /// The channel was used out of order: data after the end, or an acknowledgement before both ends.
    #[error("the channel is not in a state to send this")]
    ChannelState,
    /// The peer, or someone on the way, broke the protocol.
    #[error(transparent)]
    Peer(#[from] PeerError),
}

/// How a peer broke the protocol. None of these depends on the groups that either side holds.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PeerError {
    /// The message is of another version of the protocol.
    #[error("the peer speaks version {0} of the handshake, and we speak version 1{advice}", advice = advice(*.0))]
    Version(u8),
    /// The message is of another suite: the peer's number, then ours.
    #[error("the peer uses suite {0}, and we use suite {1}")]
    Suite(u8, Suite),
    /// The message belongs to another step, as an echo of our own does.
    #[error("the peer sent a message out of turn")]
    OutOfTurn,
    /// The peer's number of slots is out of range.
    #[error("the peer claims {0} slots, but the number must be from 1 to {MAX_SLOTS}")]
    Slots(u32),
    /// The message is too short or too long.
    #[error("the peer sent a message of the wrong length")]
    Length,
    /// A record of the channel was altered, dropped, replayed or reordered. The channel is dead.
    #[error("data from the peer failed authentication")]
    Forged,
    /// The stream stopped before the peer ended it.
    #[error("the connection was cut before the end of the data")]
    Truncated,
}

fn advice(version: u8) -> &'static str {
    if version > 1 { "; a newer Veriset is needed" } else { "" }
}
