//! The three schemes in which each generation's tuples are summed up in an RSA accumulator.
//!
//! The author holds the factors of the modulus, so an update costs it a few exponentiations whatever the size. The
//! head holds the modulus and a hash chain of the accumulators. With superseding, each accumulator is also signed on
//! its own, so that a witness from a later epoch can answer for an earlier one.

mod author;
mod format;
mod server;
mod verifier;

pub(in crate::schemes) use self::author::author;
pub(in crate::schemes) use self::server::repository;
pub(in crate::schemes) use self::verifier::verify;
