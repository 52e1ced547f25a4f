//! What a draft tells its watcher.

use veriset_base::Result;

pub(crate) type Watcher<'a> = Box<dyn FnMut(Stage<'_>) -> Result<()> + Send + 'a>;

/// How far a publish has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage<'a> {
    /// Reading a file.
    #[non_exhaustive]
    Reading {
        /// How much of it has been read.
        done: u64,
        /// How much there is, in the same unit, if that is known.
        total: Option<u64>,
    },
    /// Writing the version.
    #[non_exhaustive]
    Writing {
        /// How many of the draft's entries and removals are done.
        done: u64,
        /// How many there are.
        total: u64,
    },
    /// In a [dry run](crate::Author::dry_run), a key that would change. The keys come in order.
    #[non_exhaustive]
    Change {
        /// The key.
        key: &'a [u8],
        /// Its value now, or `None` if it is absent.
        before: Option<&'a [u8]>,
        /// The value that it would get, or `None` if it would be removed.
        after: Option<&'a [u8]>,
    },
    /// A remark for the user, such as on rows that were skipped.
    Note(&'a str),
}

/// The watcher hears of every so many entries.
pub(crate) const WATCH_EVERY: u64 = 4096;
