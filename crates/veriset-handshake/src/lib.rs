//! Secret handshakes: two strangers find the groups that they share, reveal no others, and get an encrypted channel.
//!
//! This is the protocol of Manulis and Poettering, "Practical Affiliation-Hiding Authentication from Improved
//! Polynomial Interpolation", with its flaws repaired and with key confirmation by Noise. It does no I/O: each step
//! takes the peer's message and gives the next one. It reads the clock, to see whether revocation lists have expired.
//!
//! ```
//! use veriset_handshake::{Authority, Masking, Member, Suite};
//!
//! let chess = Authority::generate(Suite::LEVEL_112, "chess", &|_| true)?;
//! let alice = Member::new(&[chess.invite(&"alice".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//! let bob = Member::new(&[chess.invite(&"bob".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//!
//! // The two swap shares first, so that an eavesdropper cannot read the pseudonyms in the first two messages.
//! let (here, there) = (Masking::random(), Masking::random());
//! let (alices_share, bobs_share) = (here.share(), there.share());
//! let ((alice_sends, alice_reads), (bob_sends, bob_reads)) = (here.agree(&bobs_share), there.agree(&alices_share));
//!
//! let (alice, first) = alice.prepare().initiate(b"my application");
//! let on_the_wire = alice_sends.apply(first);
//! let (bob, second) = bob.prepare().respond(b"my application", &bob_reads.apply(on_the_wire))?;
//! let on_the_wire = bob_sends.apply(second);
//! let (alice, third) = alice.reply(&alice_reads.apply(on_the_wire))?;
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
//! Any peer sees our pseudonym, a group's authority can impersonate and recognize its members, and an initiator can
//! work out the result from the second message and leave. The code has had no outside audit.
//!
//! A step fails only with [`Error::Peer`]. Nothing that a peer sends or a file holds causes a panic; a call that needs
//! random bytes panics if the operating system gives none. Secrets are handed out as `Zeroizing` values of the crate
//! `zeroize`, which are wiped on drop.

#![forbid(unsafe_code)]

mod advice;
mod authority;
mod channel;
mod codec;
mod credential;
mod error;
mod exchange;
mod group;
mod hash;
pub mod ihme;
mod limits;
mod mask;
mod member;
mod protocol;
mod pseudonym;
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
// For the benchmarks.
#[doc(hidden)]
pub use codec::{Codec, Seed, codec};
pub use credential::Credential;
pub use error::{Error, PeerError};
pub use group::{Group, GroupId};
pub use mask::{Mask, Masking};
pub use member::{Member, MemberBuilder};
pub use protocol::{Confirmed, Confirming, FirstMessage, Initiator, Peer, Responder};
pub use pseudonym::Pseudonym;
pub use revocation::RevocationList;
pub use suite::Suite;
