//! Secret handshakes: two strangers find the groups that they share, reveal no others, and get an encrypted channel.
//!
//! This is the protocol of Manulis and Poettering, "Practical Affiliation-Hiding Authentication from Improved
//! Polynomial Interpolation", with its flaws repaired and with key confirmation by Noise. It does no I/O: each step
//! takes the peer's message and gives the next one. It reads the clock, to see whether revocation lists have expired.
//!
//! ```
//! use veriset_handshake::{Authority, Member, Suite};
//!
//! let chess = Authority::generate(Suite::LEVEL_112, "chess", &|_| true)?;
//! let alice = Member::new(&[chess.invite(&"alice".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//! let bob = Member::new(&[chess.invite(&"bob".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//!
//! let (alice, first) = alice.prepare().initiate(b"my application");
//! let (bob, second) = bob.prepare().respond(b"my application", &first)?;
//! let (alice, third) = alice.reply(&second)?;
//! let (bob, confirmation) = bob.finish(&third)?;
//! let (mut alice, mut bob) = (alice.finish(&confirmation)?.unwrap(), bob.unwrap());
//! assert_eq!((alice.peer.pseudonym().as_str(), alice.peer.groups()[0].name()), ("bob", "chess"));
//!
//! let (mut wire, mut received) = (Vec::new(), Vec::new());
//! alice.sender.seal(b"e4", &mut wire)?;
//! bob.receiver.open(&wire, &mut received)?;
//! assert_eq!(received, b"e4");
//! # Ok::<(), veriset_handshake::Error>(())
//! ```
//!
//! Pseudonyms travel in the clear, a group's authority can impersonate and recognize its members, and an initiator can
//! work out the result from the second message and leave. The code has had no outside audit.
//!
//! A step fails only with [`Error::Peer`]. Nothing that a peer sends or a file holds causes a panic; a call that needs
//! random bytes panics if the operating system gives none. Secrets are handed out as `Zeroizing` values of the crate
//! `zeroize`, which are wiped on drop.

#![forbid(unsafe_code)]

mod authority;
mod channel;
mod codec;
mod error;
mod exchange;
mod group;
mod hash;
pub mod ihme;
mod member;
mod protocol;
mod revocation;
mod revoked;
mod slot;
mod suite;
#[cfg(test)]
mod tests;
mod text;
mod wire;

pub use authority::Authority;
pub use channel::{Receiver, Sender};
#[doc(hidden)]
pub use codec::{Codec, Seed, codec};
pub use error::{Error, PeerError};
pub use group::{Credential, Group, GroupId, Pseudonym};
pub use member::{Member, MemberBuilder};
pub use protocol::{Confirmed, Confirming, FirstMessage, Initiator, Peer, Responder};
pub use revocation::RevocationList;
pub use suite::Suite;

type Result<T, E = Error> = std::result::Result<T, E>;
