//! Checks one version after another, each against the one before.

use std::sync::Arc;

use veriset_base::{Error, ErrorKind, Result};
use veriset_client::{Files, Record, Stored, Version};
use veriset_dictionary::codec::ensure;
use veriset_dictionary::contents::{Contents, Tally};
use veriset_dictionary::log::Log;
use veriset_dictionary::{Cause, VerifiedHead, WITHDRAWS};

use super::view::View;
use crate::store::files_of;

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

/// Hears of the progress. An error stops the work.
pub(super) type Progress<'a> = &'a mut dyn FnMut(Checking) -> Result<()>;

/// Checks each version of `source` after `previous`, which has passed, up to `newest`, and hands it to `keep`.
pub(super) fn check_versions(
    source: &Files,
    view: &Arc<View>,
    newest: &Version,
    previous: Option<Arc<Record>>,
    progress: Progress<'_>,
    keep: &mut dyn FnMut(&Record) -> Result<()>,
) -> Result<()> {
    source.forget_records();
    let mut checker = Checker { store: files_of(view.clone()), view, previous };
    // Each head is first found in the newest head's log. Its own signature would not do: it may be by a key that
    // has since been stolen and retired.
    let mut heads = newest.log_after(checker.log()).peekable();
    while let Some(head) = heads.next() {
        let head = head.map_err(|error| about(error, source))?;
        let version = head.version();
        let mut tick = || progress(Checking { version, newest: newest.head().version(), bytes: view.bytes() });
        tick()?;
        let record = source.record(version)?;
        let files = record.segments.names().next().map_or(String::new(), |first| format!(", in {first} or after it"));
        let subject = format_args!("{source}: version {version}{files}");
        checker.check_record(&record, &head).map_err(|error| about(error, subject))?;
        if record.is_withdrawn() {
            let is_signed =
                heads.peek().is_some_and(|next| next.as_ref().is_ok_and(|next| next.metadata(WITHDRAWS).is_some()));
            ensure(is_signed && record.segments.count == 0, "a version has no data")
                .map_err(|why| about(why.into(), subject))?;
        } else {
            checker.check_data(&record, &mut tick).map_err(|error| about(error, subject))?;
        }
        keep(&record)?;
        checker.previous = Some(record);
    }
    Ok(())
}

/// Says where a verification failed. The other errors name their file already.
pub(super) fn about(error: Error, subject: impl std::fmt::Display) -> Error {
    let is_named = matches!(error.cause(), Some(Cause::Damaged { .. }));
    if error.kind() == ErrorKind::Verification && !is_named { error.about(subject) } else { error }
}

struct Checker<'a> {
    /// Reads through `view`.
    store: Files,
    view: &'a View,
    previous: Option<Arc<Record>>,
}

impl Checker<'_> {
    fn log(&self) -> Log {
        self.previous.as_deref().map_or_else(Log::default, Record::log_after)
    }

    /// Establishes that `record` holds `head`, signed, and follows the record before it.
    fn check_record(&self, record: &Record, head: &VerifiedHead) -> Result<()> {
        let (previous, log) = (self.previous.as_deref(), self.log());
        ensure(record.head() == &**head, "the record holds another head than the log")?;
        head.check_extends(&record.signed, &[])?;
        VerifiedHead::new(record.signed.clone(), &head.trust())?;
        head.check_follows(previous.map(Record::head), &log)?;
        ensure(record.log == log, "the record's log nodes are not those of the heads before it")?;
        Ok(record.check_log()?)
    }

    /// Establishes that the files of `record` are the whole of the version that its head commits to.
    fn check_data(&self, record: &Record, tick: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let (head, mut previous) = (record.head(), self.previous.clone());
        if head.metadata(WITHDRAWS).is_some() {
            // It brings back the version before the withdrawn one, unchanged.
            let restored = self.store.record(head.version().saturating_sub(2))?;
            ensure(
                head.version() >= 2 && restored.head().fields().root == head.fields().root,
                "a withdrawal changes entries",
            )?;
            previous = Some(restored);
        }
        let previous = previous.as_deref();
        let (scheme, mut tally, mut changes) = (&head.fields().scheme, Tally::default(), 0u32);
        let engine = self.store.engine(scheme)?;
        self.view.begin(record, engine.files(record), engine.bytes_per_change());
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
