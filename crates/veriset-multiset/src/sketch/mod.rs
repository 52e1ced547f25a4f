//! The table of a difference sketch, which shows the elements that two multisets do not share.
//!
//! A [`Table`] is an invertible Bloom table of element hashes, kept beside their [`Gls254`](crate::Gls254) digest. Both
//! are linear, so those of one multiset less those of another describe the difference. The table proposes that
//! difference and the digest confirms it: [`Table::decode`] gives the whole answer or none.
//!
//! ```
//! use veriset_multiset::sketch::Table;
//! use veriset_multiset::{Gls254, MultisetHash, hash_elements};
//!
//! let mut hashes = [[0; 32]; 2];
//! hash_elements(None, &["apple", "pear"], &mut hashes);
//!
//! let (mut table, mut digest) = (Table::new(10, 2024)?, Gls254::new());
//! for (hashes, multiplicity) in [(&hashes[..], 3), (&hashes[..1], -3)] {
//!     table.update(hashes, multiplicity);
//!     digest.update_hashes(hashes, multiplicity);
//! }
//! assert_eq!(table.decode(&digest.digest())?, [(hashes[1], 3)]);
//! # Ok::<(), veriset_multiset::sketch::SketchError>(())
//! ```

#![forbid(unsafe_code)]

mod cell;
mod strata;
mod table;

pub use table::{MAX_CAPACITY, SketchError, Table};
