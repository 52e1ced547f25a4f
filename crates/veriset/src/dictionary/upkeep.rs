//! Wires compaction and statistics to a location.

use std::ffi::OsStr;
use std::time::Duration;

use veriset_base::Result;
use veriset_dictionary::Trust;
use veriset_store::{Checking, Compacted, Stats, open_store};

/// Rewrites a folder or a bucket into few files, and deletes each file that has been out of use for `grace`, such as
/// [`DEFAULT_GRACE`](veriset_store::DEFAULT_GRACE). It needs no secret key, and no head or proof changes.
///
/// It keeps every version that the author has not [pruned](veriset_author::Author::prune), and clears what killed
/// commands left. Readers, servers, mirrors and publishers can go on meanwhile. An error from `progress` stops it.
///
/// ```
/// use std::time::Duration;
/// use veriset::dictionary::{Author, Keep, SecretKey, compact, stats};
///
/// # let scratch = tempfile::tempdir()?;
/// # let (store, state) = (scratch.path().join("store"), scratch.path().join("state"));
/// let author = Author::new(&store, SecretKey::generate()?)?.state_folder(&state).stay_open(Author::DEFAULT_MEMORY);
/// let trust = author.init("counter", "paged")?;
/// for count in 1..=20 {
///     let mut draft = author.merge()?;
///     draft.insert("count", count.to_string())?;
///     draft.publish()?;
/// }
/// assert!(compact(&store, &trust, Duration::ZERO, |_| Ok(()))?.stats.files < 10);
/// author.prune(Keep::Versions(5), Duration::ZERO, |_| Ok(()))?;
/// assert_eq!(stats(&store)?.oldest, 16);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compact(
    store: impl AsRef<OsStr>,
    trust: &Trust,
    grace: Duration,
    mut progress: impl FnMut(Checking) -> Result<()>,
) -> Result<Compacted> {
    veriset_store::compact(&open_store(store.as_ref())?, trust, grace, &mut progress)
}

/// Measures a folder or a bucket. Nothing is verified.
pub fn stats(store: impl AsRef<OsStr>) -> Result<Stats> {
    veriset_store::stats(&open_store(store.as_ref())?)
}
