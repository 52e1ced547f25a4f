//! Whether two copies hold the same rows, and which rows differ.
//!
//! A [`Digester`] reads a [`Source`] and gives a [`Digest`], a [`Sketch`] or the [`Diff`] of two [`Side`]s, or
//! their [`Changes`] by a key. A [`Sum`]
//! combines many sources and earlier digests. Failures that a program might act on have a [`Cause`].
//!
//! Programs reach this crate as `veriset::multiset`, whose documentation has an example.

#![forbid(unsafe_code)]

mod algorithm;
mod cause;
mod changes;
mod copies;
mod diff;
mod digest;
mod digester;
mod explain;
mod index;
mod method;
mod pairing;
mod profile;
mod report;
mod secret;
mod sketch;
mod source;
mod spill;
mod spool;
mod sum;
mod tolerance;
mod verdict;
mod wanted;
mod watch;

pub use algorithm::Algorithm;
pub use cause::Cause;
pub use changes::{Change, ChangeCounts, ChangeKind, ChangedCell, Changes};
pub use diff::{Diff, Tally};
pub use digest::Digest;
pub use digester::Digester;
pub use explain::{ColumnFault, Explanation};
pub use pairing::{Given, Side};
pub use report::check_report_path;
pub use secret::Secret;
pub use sketch::Sketch;
pub use source::Source;
pub use sum::{Sum, Term};
pub use tolerance::Tolerance;
pub use verdict::Verdict;
pub use veriset_multiset::Backend;
pub use wanted::Difference;
pub use watch::Event;
