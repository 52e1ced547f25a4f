//! Multiset hashes.
//!
//! A multiset hash does not depend on the order of its elements, and follows a change without the rest of the data.
//! [`MultisetHash`] is what all of them can do, and [`Gls254`] is the one to take.
//!
//! Without features the crate has only that hash, and no C. `sec2` adds seven more curves, and `full` (the default)
//! adds those, the hashes that other systems deploy, and the table of a sketch. Files and tokens are
//! in `veriset::multiset`.
//!
//! The fastest instructions that the CPU has are chosen at run time, unless the environment variable `VERISET_BACKEND`
//! names others, such as `portable`. All give the same digests.
//!
//! ```
//! use veriset_multiset::{Gls254, MultisetHash};
//!
//! let mut monday = Gls254::new();
//! monday.insert_all(["apple", "pear", "plum"]);
//!
//! // The digest is the whole state: a change needs none of the old elements.
//! let mut tuesday = Gls254::from_digest(&monday.digest())?;
//! tuesday.remove(b"pear");
//!
//! let mut recount = Gls254::new();
//! recount.insert_all(["plum", "apple"]);
//! assert_eq!(tuesday.digest(), recount.digest());
//! # Ok::<(), veriset_multiset::Error>(())
//! ```

#[cfg(feature = "full")]
pub mod compat;
#[cfg(feature = "full")]
pub mod sketch;

mod backend;
mod blake2s;
mod ecmh;
mod error;
mod field;
mod hash;
mod key;

pub use backend::Backend;
pub use ecmh::Gls254;
pub use ecmh::hash_elements;
#[cfg(feature = "sec2")]
pub use ecmh::sec2::{Sect233k1, Sect239k1, Sect283k1, Sect409k1, Sect571k1};
pub use error::Error;
pub use hash::MultisetHash;
pub use key::Key;

/// Curves with under 112 bits of security, for comparison and for old digests only.
#[cfg(feature = "sec2")]
pub mod weak {
    pub use crate::ecmh::sec2::{Sect163k1, Sect193r1};
}
