//! Authenticated dictionaries: an author publishes versions of a table, and any mirror proves what they hold.
//!
//! An [`Author`] writes to a store, which is a folder or `s3://...`. A [`Client`] reads a store or an `http(s)://`
//! copy of it, and trusts nothing but the author's [`Trust`] line.
//!
//! ```
//! use veriset::dictionary::{Author, Client, Proof, SecretKey, verify};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (store, state) = (scratch.path().join("store"), scratch.path().join("state"));
//! let author = Author::new(&store, SecretKey::generate()?)?.state_folder(&state);
//! let trust = author.init("ports", "paged")?;
//! let mut draft = author.replace()?;
//! draft.insert("ssh", "22")?;
//! draft.insert("https", "443")?;
//! assert_eq!(draft.publish()?.head().version(), 1);
//!
//! let newest = Client::new(&store, &trust)?.state_folder(&state).newest()?;
//! assert_eq!(newest.get("ssh")?.value(), Some(&b"22"[..]));
//! assert_eq!(newest.at(0)?.get("ssh")?.value(), None);
//!
//! // A proof file needs nothing but the trust line.
//! let (_, proof) = newest.prove(&["gopher"])?;
//! assert_eq!(verify(Proof::new(&proof), &trust, &["gopher"])?[0].value(), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks, so asynchronous code must give it a thread of its own. No input makes one panic.
//!
//! # Errors
//!
//! An absent key is an [`Answer`] and never an error. Whatever reads or writes a store can fail in these ways, and
//! the methods name only what they add.
//!
//! | [`ErrorKind`](crate::ErrorKind) | Cause |
//! |---|---|
//! | `Input` | A key or a value over its limit, the wrong secret key, or a question that the scheme cannot prove |
//! | `Verification` | The store is forged, damaged or forked, or holds another dictionary |
//! | `Stale` | It is behind what the state folder remembers or, for a client, expired or too old |
//! | `Unavailable` | I/O, the network, a missing file or version, or a head that needs a newer release |
//!
//! [`SecretKey`], [`Trust`] and [`Proof`] come from the crate `veriset-dictionary` and fail with its
//! [`DictionaryError`], which `?` converts.

mod author;
mod client;
mod draft;
mod duplicates;
mod key_file;
mod mirrors;
mod reading;
#[cfg(feature = "serve")]
mod server;
mod similar;
mod sorter;
mod version;

pub use author::{Author, Published};
pub use client::{Client, verify};
pub use draft::{Draft, Stage};
pub use duplicates::Duplicates;
pub use key_file::{create_secret_key, read_secret_key};
pub use mirrors::{Audited, Checking, Mirrored};
#[cfg(feature = "serve")]
pub use server::{Server, Stopper};
pub use veriset_dictionary::{
    Answer, Change, Error as DictionaryError, Head, MAX_KEY, MAX_VALUE, Proof, SecretKey, Trust, VerifiedHead,
};
pub use version::Version;
pub use version::prefix_end;

use std::borrow::Cow;

use crate::records::{Metadata, normalize_key};
pub use crate::shown;
use crate::{Error, Result};

/// The names of the schemes that [`Author::init`] takes, the default first.
pub fn schemes() -> Vec<&'static str> {
    veriset_dictionary::scheme::Scheme::names()
}

/// `key` in the form in which the version of `head` holds its keys.
fn normalized<'k>(head: &Head, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
    let form = head.metadata(Metadata::NORMALIZE);
    // Only a form that this release does not know can fail.
    normalize_key(form, key).map_err(|_| {
        Error::unavailable(format!("the keys' normal form {} needs a newer Veriset", shown(form.unwrap_or_default())))
    })
}

fn all_normalized<'k>(head: &Head, keys: &'k [impl AsRef<[u8]>]) -> Result<Vec<Cow<'k, [u8]>>> {
    keys.iter().map(|key| normalized(head, key.as_ref())).collect()
}
