//! Secret handshakes: find the groups that two parties share, reveal no others, then talk.
//!
//! An [`Authority`] makes a group and issues [`Credential`]s and [`RevocationList`]s; a [`GroupFolder`] keeps one on
//! disk. A [`Member`] gathers the credentials of one pseudonym. [`connect`], [`Listener`] and [`meet_over`] run a
//! handshake as the command `veriset meet` does, and give a [`Session`]. To carry the messages yourself, start from
//! [`FirstMessage`].
//!
//! ```
//! use std::time::Duration;
//! use veriset::handshake::{Authority, Listener, Member, Suite, connect};
//!
//! let chess = Authority::generate(Suite::LEVEL_112, "chess", &|_| true)?;
//! let alice = Member::new(&[chess.invite(&"alice".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//! let bob = Member::new(&[chess.invite(&"bob".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//!
//! let (listener, timeout) = (Listener::bind("127.0.0.1:0")?, Duration::from_secs(60));
//! let address = listener.address().to_string();
//! let server = std::thread::spawn(move || {
//!     let mut session = listener.accept(bob.prepare(), timeout)?.expect("a shared group");
//!     session.outgoing.send(b"e4")?;
//!     session.close()
//! });
//!
//! let mut session = connect(alice.prepare(), &address, timeout)?.expect("a shared group");
//! assert_eq!(session.peer.groups()[0].name(), "chess");
//! assert_eq!(session.incoming.receive()?, Some(&b"e4"[..]));
//! session.close()?;
//! # server.join().unwrap()?;
//! # Ok::<(), veriset::Error>(())
//! ```

mod folder;
mod load;
mod meeting;
mod seen;
mod session;

pub use folder::GroupFolder;
#[cfg(feature = "cli")]
pub(crate) use folder::Undelivered;
pub use load::{load_member, read_credential, read_list, write_credential, write_list};
pub use meeting::{Listener, connect, meet_over};
pub use session::{Incoming, Outgoing, Session};
pub use veriset_handshake::{
    Authority, Confirmed, Confirming, Credential, Error as HandshakeError, FirstMessage, Group, GroupId, Initiator,
    Member, MemberBuilder, Peer, PeerError, Pseudonym, Receiver, Responder, RevocationList, Sender, Suite, ihme,
};

use crate::{Error, ErrorKind};

impl From<HandshakeError> for Error {
    fn from(error: HandshakeError) -> Self {
        use ErrorKind::{Input, Stale, Unavailable, Verification};
        use HandshakeError as E;
        let (kind, hint) = match error {
            E::Peer(PeerError::Truncated) => (Unavailable, None),
            E::Peer(PeerError::Suite(..)) => (Input, Some("only groups of one suite can meet")),
            E::Peer(PeerError::Version(_)) => (Unavailable, None),
            E::Peer(_) | E::ForgedList(_) | E::ConflictingLists(..) | E::Fault => (Verification, None),
            E::ExpiredList(_) => {
                (Stale, Some("ask the group's authority for a new list; `veriset group renew` makes one"))
            }
            E::Cancelled => (Unavailable, None),
            E::InvalidCredential => (Input, Some("ask the group's authority for it again")),
            E::MixedPseudonyms { .. } => {
                (Input, Some("one handshake shows one pseudonym; join every group under the same"))
            }
            E::ForeignList => (Input, Some("give the credential for its group too, or leave the list out")),
            _ => (Input, None),
        };
        hint.into_iter().fold(Self::new(kind, error), Self::with_hint)
    }
}
