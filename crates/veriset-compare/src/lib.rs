//! Whether two copies hold the same rows, and which rows differ.
//!
//! Programs reach it as `veriset::multiset`, whose documentation has an example.

#![forbid(unsafe_code)]

mod algorithm;
mod diff;
mod digest;
mod digester;
mod explain;
mod profile;
mod secret;
mod sketch;
mod source;
mod spill;
mod spool;
mod wanted;

pub use algorithm::Algorithm;
pub use diff::{Diff, Difference, Side, Tally};
pub use digest::Digest;
pub use digester::{Digester, Event};
pub use explain::{ColumnFault, Explanation};
pub use secret::Secret;
pub use sketch::Sketch;
pub use sketch::Sniffed;
pub use source::Source;
