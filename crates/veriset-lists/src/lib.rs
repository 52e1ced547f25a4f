//! Checksum lists, package indexes and certificate revocation lists as dictionaries.
//!
//! Programs reach it as `veriset::records`. An author's draft uses [`Guard`] and [`check_successor`], so that no
//! version undoes a revocation.

#![forbid(unsafe_code)]

mod error;
mod guard;
#[cfg(feature = "crl")]
mod succession;

pub use error::ListError;
pub use guard::{Guard, check_successor};
