//! Secret handshakes: find the groups that two parties share, reveal no others, then talk.
//!
//! An [`Authority`] makes a group and issues [`Credential`]s and [`RevocationList`]s; a [`GroupFolder`] keeps one on
//! disk. A [`Member`] gathers the credentials of one pseudonym; a [`Membership`] loads one from files, and keeps its
//! revocation lists from run to run. [`connect`], [`Listener`] and [`meet_over`] run a handshake as the command
//! `veriset meet` does, and give a [`Session`]. To carry the messages yourself, start from [`FirstMessage`] and
//! [`Masking`].
//!
//! ```
//! use std::time::Duration;
//! use veriset::handshake::{Authority, Listener, Member, Suite, connect};
//!
//! let chess = Authority::generate(Suite::LEVEL_112, "chess", &|_| true)?;
//! let alice = Member::new(&[chess.invite(&"alice".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//! let bob = Member::new(&[chess.invite(&"bob".parse()?)?], &[], Member::DEFAULT_SLOTS)?;
//!
//! let (mut listener, timeout) = (Listener::bind("127.0.0.1:0")?, Duration::from_secs(60));
//! let address = listener.address().to_string();
//! let server = std::thread::spawn(move || {
//!     let bob = bob.only_with(&"alice".parse()?);
//!     let mut session = listener.wait_for_match(|| Ok(bob.clone()), Some(timeout), |_| {})?.expect("a shared group");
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

pub use veriset_meet::*;
