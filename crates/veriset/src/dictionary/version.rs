//! One verified version of a dictionary.

use std::borrow::Cow;
use std::fmt;

use veriset_dictionary::Page;
use veriset_dictionary::log::Log;
use veriset_store::Snapshot;

use super::{Answer, Change, VerifiedHead, all_normalized, normalized};
use crate::Result;
use crate::records::Metadata;

/// One version of a dictionary, whose head has been verified. Every answer is proved under that head.
///
/// It stays at its version, and its freshness was judged when it was opened: ask the [`super::Client`] again for a
/// newer one. Keys are put in the dictionary's normal form, if it has one. Cloning is cheap.
///
/// Only the scheme `paged` proves ranges, prefixes, changes and histories. Under any other they are an
/// [input error](crate::ErrorKind::Input).
#[derive(Clone)]
pub struct Version(pub(super) Snapshot);

impl Version {
    pub(super) fn new(snapshot: Snapshot) -> Result<Self> {
        snapshot.head().check_understood(Metadata::NAMES)?;
        Ok(Self(snapshot))
    }

    /// This version's head.
    pub fn head(&self) -> &VerifiedHead {
        self.0.head()
    }

    /// Another version, up to the newest that the client found.
    pub fn at(&self, version: u64) -> Result<Self> {
        Self::new(self.0.at(version)?)
    }

    /// The value of `key`, or that it is absent.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Result<Answer> {
        // There is one answer for each key.
        Ok(self.0.get(&[normalized(self.head(), key.as_ref())?])?.swap_remove(0))
    }

    /// An answer for each key, in their order. Keys that are asked together share most of their proofs.
    pub fn get_many(&self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Answer>> {
        Ok(self.0.get(&all_normalized(self.head(), keys)?)?)
    }

    /// As [`Version::get_many`], with one proof file for these keys that [`super::verify`] checks offline.
    pub fn prove(&self, keys: &[impl AsRef<[u8]>]) -> Result<(Vec<Answer>, Vec<u8>)> {
        Ok(self.0.prove(&all_normalized(self.head(), keys)?)?)
    }

    /// The entries from `from` up to but not including `to`, in byte order, with none left out. They are fetched and
    /// verified a page at a time. The list is complete only if the iterator ends without an error.
    pub fn range(&self, from: &[u8], to: Option<&[u8]>) -> impl Iterator<Item = Result<Answer>> + Send + use<> {
        let bound = |key| normalized(self.head(), key).map(Cow::into_owned);
        self.scan(bound(from).and_then(|from| Ok((from, to.map(bound).transpose()?))))
    }

    /// The entries whose keys start with `prefix`, as [`Version::range`] gives them.
    pub fn prefix(&self, prefix: &[u8]) -> impl Iterator<Item = Result<Answer>> + Send + use<> {
        self.scan(normalized(self.head(), prefix).map(|prefix| (prefix.to_vec(), prefix_end(&prefix))))
    }

    /// The keys whose values differ between `base` and this version, in byte order, with none left out.
    pub fn changes_from(&self, base: &Self) -> impl Iterator<Item = Result<Change>> + Send + use<> {
        let (own, base) = (self.0.clone(), base.0.clone());
        pages(Ok(Vec::new()), move |from| Ok(own.changes(&base, from)?))
    }

    /// Each version up to this one that set, changed or removed `key`, oldest first. No mirror can leave one out.
    pub fn history(&self, key: impl AsRef<[u8]>) -> Result<Vec<Answer>> {
        Ok(self.0.history(&normalized(self.head(), key.as_ref())?)?)
    }

    /// The heads from version 0 to this one.
    pub fn log(&self) -> impl Iterator<Item = Result<VerifiedHead>> + Send + use<> {
        let (own, mut log) = (self.0.clone(), Log::default());
        pages(Ok(Vec::new()), move |_| {
            let items = own.log(&mut log)?;
            Ok(Page { next: (!items.is_empty()).then(Vec::new), items })
        })
    }

    fn scan(&self, bounds: Result<(Vec<u8>, Option<Vec<u8>>)>) -> impl Iterator<Item = Result<Answer>> + Send + use<> {
        let (own, to) = (self.0.clone(), bounds.as_ref().ok().and_then(|(_, to)| to.clone()));
        pages(bounds.map(|(from, _)| from), move |from| Ok(own.range(from, to.as_deref(), Snapshot::BATCH)?))
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Version").field("version", &self.head().version()).finish_non_exhaustive()
    }
}

/// The least key above all that start with `prefix`, if there is one.
pub fn prefix_end(prefix: &[u8]) -> Option<Vec<u8>> {
    let last = prefix.iter().rposition(|&byte| byte < 0xff)?;
    Some([&prefix[..last], &[prefix[last] + 1]].concat())
}

/// The items of page after page. An error is the last item.
fn pages<T>(
    start: Result<Vec<u8>>,
    mut fetch: impl FnMut(&[u8]) -> Result<Page<T>>,
) -> impl Iterator<Item = Result<T>> {
    let (mut next, mut items) = (Some(start), Vec::new().into_iter());
    std::iter::from_fn(move || {
        loop {
            if let Some(item) = items.next() {
                return Some(Ok(item));
            }
            match next.take()?.and_then(|from| fetch(&from)) {
                Ok(page) => (next, items) = (page.next.map(Ok), page.items.into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
    })
}
