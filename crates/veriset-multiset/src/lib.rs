//! Multiset hashes and difference sketches.
//!
//! A multiset hash does not depend on the order of its elements, and follows a change without the rest of the data.
//! [`MultisetHash`] is what all of them can do, and [`Gls254`] is the one to take.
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

mod ecmh;
mod error;
mod hash;
mod key;

pub use ecmh::Gls254;
#[doc(hidden)]
pub use ecmh::hash_elements;
pub use error::Error;
pub use hash::MultisetHash;
pub use key::Key;

mod sealed {
    /// Keeps other crates from implementing this crate's traits, so that the traits can grow.
    pub trait Sealed {}
}
