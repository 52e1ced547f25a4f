//! Dictionary stores, and the author and client that work on them.
//!
//! **This crate is internal.** It is the machinery behind `veriset::dictionary`, which is the interface to use, and
//! any release may change anything in it. Only the files that it writes are promised to stay readable.
//!
//! ```
//! use std::sync::Arc;
//! use veriset_dictionary::SecretKey;
//! use veriset_dictionary::scheme::{Edit, Mode};
//! use veriset_store::{Client, Folder, Publisher, State, Store, Update};
//!
//! let scratch = tempfile::tempdir()?;
//! let store = Arc::new(Store::new(Box::new(Folder::new(scratch.path().join("store")))));
//! let (key, state) = (SecretKey::generate()?, State::at(scratch.path().join("state")));
//! let trust = Publisher::init(&store, &key, &state, "ports", "paged")?;
//!
//! let mut edits: &[Edit] = &[(b"ssh", Some(b"22"))];
//! Publisher::begin(&store, &key, &state, None)?.publish(&mut edits, Mode::Replace, Update::default())?;
//!
//! let newest = Client::new(store, trust, Some(&state)).newest(None, None)?;
//! assert_eq!(newest.get(&["ssh"])?[0].value(), Some(&b"22"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(missing_docs)]

#[cfg(any(feature = "http", feature = "serve"))]
#[doc(hidden)]
pub mod api;
mod check;
mod claim;
mod client;
mod engine;
mod folder;
mod location;
mod mapped;
mod paged;
mod publisher;
#[cfg(test)]
mod races;
mod record;
#[cfg(any(feature = "http", feature = "s3"))]
mod remote;
#[cfg(feature = "schemes")]
mod replayed;
mod segments;
#[cfg(feature = "serve")]
mod serve;
mod snapshot;
mod source;
mod state;
mod storage;
mod store;
#[cfg(test)]
mod world;

pub use check::{Audited, Mirrored, Progress, audit, mirror};
pub use client::Client;
pub use folder::Folder;
pub use location::{open_source, open_store};
pub use publisher::{Published, Publisher, Update};
pub use record::Record;
#[cfg(feature = "serve")]
pub use serve::{Server, Stopper};
pub use snapshot::Snapshot;
pub use source::{Plan, Source};
pub use state::State;
pub use storage::{Part, Storage};
pub use store::Store;
