//! The kind of each failure, and what a user might do about it.

use veriset_base::ErrorKind::{Input, Stale, Unavailable, Verification};
use veriset_base::{Piece, Setting, advice};

use crate::error::{Error, PeerError};

impl From<Error> for veriset_base::Error {
    fn from(cause: Error) -> Self {
        let kind = match cause {
            Error::Peer(PeerError::Truncated | PeerError::Version(_)) | Error::Cancelled => Unavailable,
            Error::Peer(PeerError::Suite(..)) => Input,
            Error::Peer(_) | Error::ForgedList(_) | Error::Fault => Verification,
            Error::ConflictingLists(..) | Error::DroppedEntries { .. } => Verification,
            Error::ExpiredList(_) => Stale,
            _ => Input,
        };
        let renew = Piece::Operation("group renew");
        let advice = match cause {
            Error::Peer(PeerError::Suite(..)) => advice!["only groups of one suite can meet"],
            Error::ExpiredList(_) => advice!["ask the group's authority for a new list; ", renew, " makes one"],
            Error::ConflictingLists(..) | Error::DroppedEntries { .. } => advice![
                "the authority may have been restored from a backup; send it the list that you had before, as ",
                renew,
                " takes in the list that it writes over"
            ],
            Error::InvalidCredential => advice!["ask the group's authority for it again"],
            Error::MixedPseudonyms { .. } => {
                advice!["one handshake shows one pseudonym; join every group under the same"]
            }
            Error::ForeignList => advice!["give the credential for its group too, or leave the list out"],
            Error::InvalidSlots(_) => advice!["choose another ", Setting::any("slots"), ", or leave it out"],
            // The peer sees the number, so it should be a common one.
            Error::TooManyGroups { groups, .. } if groups <= crate::limits::MAX_SLOTS => {
                advice!["give ", Setting::number("slots", groups.next_power_of_two().max(16) as u64)]
            }
            _ => return Self::caused(kind, cause),
        };
        Self::caused(kind, cause).with_advice(advice)
    }
}
