//! Check claims about a set without holding it or trusting whoever does.
//!
//! | Question | Module |
//! |---|---|
//! | What does this key map to, now or at an earlier version, and is the mirror lying? | [`dictionary`] |
//! | Do two copies hold the same rows, and which differ? | [`multiset`] |
//! | Is this element in the set, by a witness of constant size? | [`accumulator`] |
//! | Which groups do we share, without either of us showing the others? | [`handshake`] |
//!
//! Each module is behind a default feature of the same name. The code has had no outside audit.

#![forbid(unsafe_code)]

#[cfg(feature = "accumulator")]
pub mod accumulator;
#[cfg(feature = "dictionary")]
pub mod dictionary;
#[cfg(feature = "handshake")]
pub mod handshake;
#[cfg(feature = "multiset")]
pub mod multiset;
#[cfg(feature = "records")]
pub mod records;

// What is hidden serves the program and the Python package, and may change in any release.
#[cfg(feature = "dictionary")]
#[doc(hidden)]
pub mod arguments;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod error;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod period;
#[cfg(any(feature = "dictionary", feature = "handshake"))]
mod state;

pub use error::{Error, ErrorKind, Result};
