//! Authenticated dictionaries: heads, schemes, proofs and verifiers.
//!
//! An author signs versions of a table. Anyone who holds the author's [`Trust`] line can then check what a key maps
//! to, or that it is absent, from a proof that came from a stranger. This crate is all that such a program needs. It
//! does no I/O; publishing and fetching are in the `veriset` crate.
//!
//! ```
//! use veriset_dictionary::{Proof, Trust};
//! # let mut ports = veriset_dictionary::memory::Dictionary::paged()?;
//! # ports.publish(&[(b"ssh", Some(b"22"))])?;
//! # let (line, bytes) = (ports.trust().to_string(), ports.proof(&[b"ssh", b"gopher"], 1)?);
//!
//! let trust: Trust = line.parse()?;
//! let answers = Proof::new(&bytes).verify(&trust, &["ssh", "gopher"])?;
//! assert_eq!(answers[0].value(), Some(&b"22"[..]));
//! assert_eq!(answers[1].value(), None);
//! # Ok::<(), veriset_dictionary::Error>(())
//! ```
//!
//! By default it verifies the scheme `paged`. The feature `schemes` adds the other 21, and a C library with them.
//! No input makes a documented function panic. Whatever is hidden from this documentation is internal.

#![forbid(unsafe_code)]

mod answer;
pub mod crl;
mod error;
mod head;
mod key;
mod proof;
mod verified;

pub use answer::{Answer, Change};
pub use error::{Error, Result};
pub use head::Head;
pub use key::{SecretKey, Trust};
pub use proof::Proof;
pub use verified::VerifiedHead;

/// The longest key, in bytes.
pub const MAX_KEY: usize = 4 << 10;
/// The longest value, in bytes.
pub const MAX_VALUE: usize = 16 << 20;

// What follows serves the other crates of this workspace. It is not part of the promised interface.
#[doc(hidden)]
pub mod codec;
#[doc(hidden)]
pub mod contents;
#[doc(hidden)]
pub mod log;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod paged;
#[doc(hidden)]
pub mod scheme;
#[cfg(feature = "schemes")]
#[doc(hidden)]
pub mod schemes;
#[doc(hidden)]
pub mod signed;
#[doc(hidden)]
pub use {
    head::{Fields, Metadata, MetadataEntry},
    key::PublicKey,
    verified::{HistoryPage, Page, sorted_keys},
};
