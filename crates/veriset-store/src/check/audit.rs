//! Checks all of a store, from version 0 on.

use std::sync::Arc;

use veriset_base::{Error, Result};
use veriset_client::layout::{CHECKPOINT, LATEST, MAX_RECORD, head_name};
use veriset_client::{Files, Plan, Record, Stored, Verifier, Version};
use veriset_dictionary::codec::{Invalid, ensure};
use veriset_dictionary::{Head, VerifiedHead};

use super::versions::{Progress, about, check_versions};
use super::view::View;

/// An audit that passed.
#[derive(Debug)]
pub struct Audited {
    head: VerifiedHead,
    notes: Vec<String>,
}

impl Audited {
    /// The newest head. Every version that was audited, up to this one, passed.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// What is amiss but harmless: a `latest` or `checkpoint` file that is missing or behind, or that
    /// nothing has been published.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

/// Establishes that `source` holds every version from `since` to its newest, and that each is well formed, signed, and follows
/// truthfully from the one before. Freshness is judged last.
pub fn audit(source: &Arc<Files>, verifier: &Verifier, since: u64, progress: Progress<'_>) -> Result<Audited> {
    // The hints are written last, so those read first are never ahead of an author that is publishing.
    let storage = source.fetcher();
    let (checkpoint, latest) = (storage.get(CHECKPOINT, 64 << 10)?, storage.get(LATEST, MAX_RECORD)?);
    let newest = Version::of_any_age(verifier, source.clone(), Plan::default())?;
    let head = newest.head().clone();
    if since > head.version() {
        return Err(Error::unavailable(format!("there is no version {since} here; the newest is {}", head.version())));
    }
    // The log of the newest head proves this record's head, as it does those after it.
    let previous =
        since.checked_sub(1).map(|version| source.find(version)?.ok_or_else(|| source.missing(head_name(version))));
    let latest = latest.and_then(|bytes| Record::decode(&bytes).ok());
    let (mut checkpoint_version, mut latest_version) = (None, None);
    let mut compare_hints = |record: &Record| {
        if checkpoint.as_ref().is_some_and(|found| *found == record.checkpoint().as_bytes()) {
            checkpoint_version = Some(record.version());
        }
        if latest.as_ref() == Some(record) {
            latest_version = Some(record.version());
        }
        Ok(())
    };
    check_versions(
        source,
        &View::new(source.clone(), None),
        &newest,
        previous.transpose()?,
        progress,
        &mut compare_hints,
    )?;
    // A hint may lag behind `since`. A checkpoint's second line counts the versions.
    let counted = checkpoint.as_deref().and_then(|text| str::from_utf8(text).ok()?.lines().nth(1)?.parse::<u64>().ok());
    let hinted = [latest.as_ref().map(Record::version), counted.and_then(|count| count.checked_sub(1))];
    for version in hinted.into_iter().flatten().filter(|version| *version < since) {
        let record = source.record(version)?;
        if *record.head() == **newest.at(version)?.head() {
            compare_hints(&record)?;
        }
    }
    let false_hint = |invalid: Invalid| about(invalid.into(), storage);
    ensure(checkpoint.is_some() == checkpoint_version.is_some(), "the file `checkpoint` is not that of any version")
        .map_err(false_hint)?;
    ensure(latest.is_some() == latest_version.is_some(), "the file `latest` is not the record of any version")
        .map_err(false_hint)?;

    let note = |(name, version)| match version {
        None => Some(format!("the hint `{name}` is missing or damaged")),
        Some(version) => (version < head.version()).then(|| format!("the hint `{name}` is still at version {version}")),
    };
    let mut notes =
        Vec::from_iter([(CHECKPOINT, checkpoint_version), (LATEST, latest_version)].into_iter().filter_map(note));
    notes.extend(head.check_published().err().map(|unpublished| unpublished.to_string()));
    verifier.freshness().check(&head, verifier.now()).map_err(|error| error.about("every version passed the audit"))?;
    Ok(Audited { head, notes })
}
