//! Secret handshakes: find the groups that two parties share, reveal no others, then talk.
//!
//! Programs reach it as `veriset::handshake`, whose documentation has an example.

#![forbid(unsafe_code)]

mod folder;
mod load;
mod meeting;
mod seen;
mod session;

pub use folder::GroupFolder;
pub use folder::Undelivered;
pub use load::{load_member, read_credential, read_list, write_credential, write_list};
pub use meeting::{Listener, connect, meet_over};
pub use session::{Incoming, Outgoing, Session};
pub use veriset_handshake::{
    Authority, Confirmed, Confirming, Credential, Error as HandshakeError, FirstMessage, Group, GroupId, Initiator,
    Member, MemberBuilder, Peer, PeerError, Pseudonym, Receiver, Responder, RevocationList, Sender, Suite, ihme,
};
