//! Refuses the versions that are most likely accidents: a file cut short, changes taken for a whole table, an error
//! page, or the right file read in the wrong way.

use std::str::FromStr;

use veriset_base::{Error, Result, shown};
use veriset_dictionary::{Cause, Head, Metadata};
use veriset_records::Metadata as Read;

/// How many entries one version may remove. As text it is a number, or a share such as `60%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MaxRemoved {
    /// At most this many.
    Count(u64),
    /// At most this many in a hundred.
    Percent(f64),
}

/// A dictionary with fewer entries may lose any share of them.
const GUARDED_FROM: u64 = 100;

#[derive(Clone, Copy, Default)]
pub(crate) struct Guards {
    pub(crate) allow_empty: bool,
    pub(crate) reshape: bool,
    pub(crate) max_removed: Option<MaxRemoved>,
}

impl Guards {
    /// Checks that a whole table with the metadata `read` is of the kind that `base` holds. Returns whether it is not,
    /// which was allowed.
    pub(crate) fn check_shape(self, base: &Head, read: &Metadata) -> Result<bool> {
        let held = &base.fields().metadata;
        let differs = |name: &&str| match *name {
            // Without its normal form, a key that is typed in another form would be proved absent.
            Read::NORMALIZE => held.contains_key(*name) && held.get(*name) != read.get(*name),
            // Entries that a program gave one by one say nothing of their kind or columns.
            _ => {
                held.contains_key(Read::FORMAT) && read.contains_key(Read::FORMAT) && held.get(*name) != read.get(*name)
            }
        };
        match [Read::FORMAT, Read::KEY_COLUMNS, Read::VALUE_COLUMN, Read::NORMALIZE]
            .into_iter()
            .filter(|_| base.entries() > 0)
            .find(differs)
        {
            Some(what) if !self.reshape => {
                Err(Cause::Reshaped { what, before: said(held, what), after: said(read, what) }.into())
            }
            differing => Ok(differing.is_some()),
        }
    }

    /// Checks that a version of `after` entries may follow one of `before`, of which it has `removed` some.
    pub(crate) fn check_removals(self, before: u64, after: u64, removed: u64, is_reshaped: bool) -> Result<()> {
        let is_allowed = match self.max_removed {
            Some(MaxRemoved::Count(most)) => removed <= most,
            Some(MaxRemoved::Percent(most)) => removed as f64 * 100.0 <= most * before as f64,
            None if before < GUARDED_FROM || (self.allow_empty && after == 0) => true,
            // Under other key columns every key changes, so only the number of entries can tell.
            None if is_reshaped => after >= before.div_ceil(2),
            None => removed <= before / 2,
        };
        if is_allowed { Ok(()) } else { Err(Cause::RemovesTooMany { removed, before }.into()) }
    }
}

impl FromStr for MaxRemoved {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let read = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        read.ok_or_else(|| Error::input("give a number of entries, or a share from 0% to 100%"))
    }
}

/// A metadata entry in a message.
pub(crate) fn said(metadata: &Metadata, name: &str) -> String {
    metadata.get(name).map_or("none".into(), |entry| shown(&entry.value))
}
