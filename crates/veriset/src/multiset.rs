//! Whether two copies hold the same rows, and which rows differ.
//!
//! A [`Digester`] reads a [`Source`] on all cores, in bounded memory. It gives a [`Digest`] that does not depend on
//! the order of the rows, a [`Sketch`] to send to where the other copy is, or the [`Diff`] of two [`Side`]s.
//! A [`Sum`] combines many sources and earlier digests. Failures that a program might act on have a [`Cause`].
//!
//! ```
//! use veriset::multiset::{Digest, Digester, Source};
//!
//! let (monday, tuesday) = (["apple", "pear", "plum"], ["plum", "fig", "apple"]);
//! let digester = Digester::new();
//!
//! // A token holds the whole state, so a change needs none of the old data.
//! let token = digester.digest(Source::items(&monday))?.to_string();
//! let mut digest: Digest = token.parse()?;
//! digest.subtract(&digester.digest(Source::items(&["pear"]))?)?;
//! digest.add(&digester.digest(Source::items(&["fig"]))?)?;
//! assert!(digest.matches(&digester.digest(Source::items(&tuesday))?)?);
//!
//! let mut changes = Vec::new();
//! digester.diff(Source::items(&monday), Source::items(&tuesday))?.for_each(|difference| {
//!     changes.push((difference.in_a, difference.element.map(<[u8]>::to_vec)));
//!     Ok(())
//! })?;
//! assert_eq!(changes, [(true, Some(b"pear".to_vec())), (false, Some(b"fig".to_vec()))]);
//! # Ok::<(), veriset::Error>(())
//! ```
//!
//! The hashes themselves, without files or tokens, are in the crate `veriset-multiset`.

pub use veriset_compare::*;
