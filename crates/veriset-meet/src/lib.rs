//! Secret handshakes over a network, with groups, credentials and revocation lists in files.
//!
//! Programs reach it as `veriset::handshake`, whose documentation has an example. The
//! [`cause`](veriset_base::Error::cause) of a failure that a program might act on is a [`MeetError`] or a
//! [`HandshakeError`].

#![forbid(unsafe_code)]

mod error;
mod folder;
mod kept;
mod link;
mod listener;
mod meeting;
mod membership;
mod session;
mod stored;

pub use error::MeetError;
pub use folder::{GroupFolder, Undelivered};
pub use listener::{Listener, Socket, first_match};
pub use meeting::{DEFAULT_TIMEOUT, connect, meet_over};
pub use membership::{MemberOptions, Membership, load_member};
pub use session::{Incoming, Outgoing, Session};
pub use stored::{read_credential, read_list, write_credential, write_list};
pub use veriset_handshake::{
    Authority, Confirmed, Confirming, Credential, Error as HandshakeError, FirstMessage, Group, GroupId, Initiator,
    Mask, Masking, Member, MemberBuilder, Peer, PeerError, Pseudonym, Receiver, Responder, RevocationList, Sender,
    Suite, ihme,
};
