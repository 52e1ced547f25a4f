//! The multiset hashes that other systems deploy, bit for bit.
//!
//! Take one of these to agree with such a system, or [`Ristretto255`] for a prime-field curve. Otherwise
//! [`Gls254`](crate::Gls254) is faster. None of those systems has a keyed mode: here a keyed hash is the same hash of
//! each element's keyed BLAKE2s-256.
//!
//! ```
//! use veriset_multiset::MultisetHash;
//! use veriset_multiset::compat::Ristretto255;
//!
//! let mut hash = Ristretto255::new();
//! hash.insert(b"Hello");
//! assert_eq!(hash.digest()[..4], [0x0a, 0x8b, 0x85, 0x11]);
//! ```

#![forbid(unsafe_code)]

mod adhash;
mod group;
mod lthash;
mod muhash;
mod ristretto;

// For the benchmarks and the fuzzer.
#[doc(hidden)]
pub use adhash::InsecureAdHash;
pub use lthash::LtHash16;
pub use muhash::MuHash3072;
pub use ristretto::Ristretto255;
