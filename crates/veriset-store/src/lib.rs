//! Dictionary stores in folders, on web hosts and in buckets, and their audit and copying.
//!
//! These are the ready-made parts behind `veriset::dictionary`, which is the interface that programs should use.

mod check;
mod folder;
mod location;
mod mapped;
#[cfg(any(feature = "http", feature = "s3"))]
mod remote;
#[cfg(feature = "schemes")]
mod replayed;
mod state;
mod storage;
mod store;

pub use check::{Audited, Checking, Mirrored, audit, mirror};
pub use folder::Folder;
pub use location::{open_files, open_source, open_store};
pub use state::StateFolder;
pub use storage::Storage;
pub use store::{Store, files_of};
