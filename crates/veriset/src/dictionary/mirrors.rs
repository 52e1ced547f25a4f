//! Copying and auditing a store.

use std::ffi::OsStr;
use std::sync::Arc;
use std::time::SystemTime;

use veriset_store::open_store;

use super::{Client, DictionaryError, Head};
use crate::{Error, Result};

/// How far an audit or a copy has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Checking {
    /// The version that is being checked.
    pub version: u64,
    /// The last one that will be.
    pub newest: u64,
    /// How much data has been gone through.
    pub bytes: u64,
}

/// An audit that passed.
#[derive(Debug)]
pub struct Audited(veriset_store::Audited);

/// What a run of [`Client::mirror`] did.
#[derive(Debug)]
pub struct Mirrored(veriset_store::Mirrored);

impl Client {
    /// Checks every version in full: the signatures, the chain of heads, the order of the keys, the version from which
    /// each entry claims to date, and each head's entry count and content digest. That holds the author to account
    /// too, where a proof holds only the mirror.
    ///
    /// Freshness is judged last, so a [stale](crate::ErrorKind::Stale) error for an expired head means that all else
    /// passed. An error from `progress` stops the audit and is returned.
    ///
    /// ```
    /// use veriset::dictionary::{Author, Client, SecretKey};
    ///
    /// # let scratch = tempfile::tempdir()?;
    /// # let [store, copy, state] = ["store", "copy", "state"].map(|name| scratch.path().join(name));
    /// let trust = Author::new(&store, SecretKey::generate()?)?.state_folder(&state).init("ports", "paged")?;
    /// Client::new(&store, &trust)?.state_folder(&state).mirror(&copy, |_| Ok(()))?;
    /// let audited = Client::new(&copy, &trust)?.state_folder(&state).audit(|_| Ok(()))?;
    /// assert_eq!(audited.head().version(), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn audit(&self, progress: impl FnMut(Checking) -> Result<()>) -> Result<Audited> {
        let (source, state) = (Arc::new(open_store(&self.location)?), self.state()?);
        let audited =
            watched(progress, |progress| veriset_store::audit(&source, &self.trust, state.as_ref(), progress))?;
        let fresh = audited.head.check_fresh(SystemTime::now(), self.max_age);
        fresh.map_err(|error| Error::stale(format!("every version passed the audit, but {error}")))?;
        Ok(Audited(audited))
    }

    /// Adds the versions that `store`, a folder or `s3://BUCKET/PREFIX`, lacks. Each is audited before it is committed,
    /// so after any failure the copy is whole up to some version, and the next call goes on from there.
    ///
    /// A source that forks from the copy or is behind it is refused. An expired one is copied, unless this client has
    /// a [maximum age](Client::max_age). An error from `progress` stops the copy and is returned.
    pub fn mirror(&self, store: impl AsRef<OsStr>, progress: impl FnMut(Checking) -> Result<()>) -> Result<Mirrored> {
        self.copy(store.as_ref(), false, progress)
    }

    /// As [`Client::mirror`], but fetches every version again and replaces each file of the copy that differs.
    pub fn repair(&self, store: impl AsRef<OsStr>, progress: impl FnMut(Checking) -> Result<()>) -> Result<Mirrored> {
        self.copy(store.as_ref(), true, progress)
    }

    fn copy(&self, store: &OsStr, repair: bool, progress: impl FnMut(Checking) -> Result<()>) -> Result<Mirrored> {
        let (source, copy, state) =
            (Arc::new(open_store(&self.location)?), Arc::new(open_store(store)?), self.state()?);
        watched(progress, |progress| {
            veriset_store::mirror(&source, &copy, &self.trust, state.as_ref(), self.max_age, repair, progress)
        })
        .map(Mirrored)
    }
}

/// Runs `work`, and returns the very error with which `progress` stopped it.
fn watched<T>(
    mut progress: impl FnMut(Checking) -> Result<()>,
    work: impl FnOnce(veriset_store::Progress<'_>) -> Result<T, DictionaryError>,
) -> Result<T> {
    let mut stop = None;
    let outcome = work(&mut |version, newest, bytes| {
        progress(Checking { version, newest, bytes })
            .map_err(|error| DictionaryError::Unavailable(stop.insert(error).to_string()))
    });
    stop.map_or_else(|| Ok(outcome?), Err)
}

impl Audited {
    /// The newest head. Every version up to it passed.
    pub fn head(&self) -> &Head {
        &self.0.head
    }

    /// What is amiss but harmless: a `latest` or `checkpoint` file that is missing or behind.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }
}

impl Mirrored {
    /// The newest head, which the copy now has.
    pub fn head(&self) -> &Head {
        &self.0.head
    }

    /// How many versions were added or mended.
    pub fn versions(&self) -> u64 {
        self.0.versions
    }

    /// How many bytes of data were fetched, not counting heads.
    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }
}
