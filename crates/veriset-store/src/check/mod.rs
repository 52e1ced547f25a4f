//! Checks a store version by version. `audit` does only that; `mirror` also keeps each version that passes.

mod audit;
mod mirror;
mod staging;
#[cfg(test)]
mod tests;
mod view;

use std::sync::Arc;

pub use audit::{Audited, audit};
pub use mirror::{Mirrored, mirror};
use veriset_dictionary::codec::ensure;
use veriset_dictionary::contents::{Contents, Tally};
use veriset_dictionary::log::Log;
use veriset_dictionary::{Error, Result, VerifiedHead};

use crate::{Record, Snapshot, Store};
use view::View;

/// Hears which version is being checked, which is the newest, and how many bytes have been read. An error stops the
/// work.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64, u64) -> Result<()>;

/// Checks each version of `source` after `previous`, which has passed, up to `newest`, and hands it to `keep`.
fn check_versions(
    source: &Arc<Store>,
    view: &View,
    newest: &VerifiedHead,
    previous: Option<Arc<Record>>,
    progress: Progress<'_>,
    keep: &mut dyn FnMut(&Record) -> Result<()>,
) -> Result<()> {
    source.forget_records();
    let mut checker = Checker { store: Store::new(Box::new(view.clone())), view, previous };
    // Each head is first found in the newest head's log. Its own signature would not do: it may be by a key that
    // has since been stolen and retired.
    let (snapshot, mut log) = (Snapshot::new(source.clone(), newest.clone()), checker.log());
    while log.size() <= newest.version() {
        for head in snapshot.log(&mut log).map_err(|error| about(error, source.storage()))? {
            let version = head.version();
            let mut tick = || progress(version, newest.version(), view.bytes());
            tick()?;
            let record = source.record(version)?;
            let subject = format_args!("{}: version {version}", source.storage());
            checker.check(&record, &head, &mut tick).map_err(|error| about(error, subject))?;
            keep(&record)?;
            checker.previous = Some(record);
        }
    }
    Ok(())
}

/// Says where a verification failed. The other errors name their file already.
fn about(error: Error, subject: impl std::fmt::Display) -> Error {
    match error {
        Error::Invalid(why) => Error::Invalid(format!("{subject}: {why}")),
        other => other,
    }
}

struct Checker<'a> {
    /// Reads through `view`.
    store: Store,
    view: &'a View,
    previous: Option<Arc<Record>>,
}

impl Checker<'_> {
    fn log(&self) -> Log {
        self.previous.as_deref().map_or_else(Log::default, Record::log_after)
    }

    /// Establishes that `record` and its files are the whole of the version that `head` commits to.
    fn check(&self, record: &Record, head: &VerifiedHead, tick: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let (previous, log) = (self.previous.as_deref(), self.log());
        ensure(record.head() == &**head, "the record holds another head than the log")?;
        head.check_extends(&record.signed, &[])?;
        VerifiedHead::new(record.signed.clone(), &head.trust())?;
        head.check_follows(previous.map(Record::head), &log)?;
        ensure(record.log == log, "the record's log nodes are not those of the heads before it")?;
        record.check_log()?;

        let (scheme, mut tally, mut changes) = (&head.fields().scheme, Tally::default(), 0u32);
        let engine = self.store.engine(scheme)?;
        self.view.begin(record, engine.files(record));
        let audited = engine.audit(&self.store, previous, record, &mut |key, old, new| {
            tally.record(key, old, new);
            self.view.note_change(new.map_or(0, <[u8]>::len));
            changes = changes.wrapping_add(1);
            if changes % 4096 == 0 {
                tick().unwrap_or_else(|error| self.view.interrupt(error));
            }
        });
        audited.and_then(|()| self.view.finish())?;
        let before = previous.map_or(Contents::EMPTY, |previous| previous.head().fields().contents);
        let truthful = tally.apply_to(&before)? == head.fields().contents;
        Ok(ensure(truthful, "the head's entry count or content digest is not that of the entries")?)
    }
}
