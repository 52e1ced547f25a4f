//! Checks all of a store, from version 0 on.

use std::sync::Arc;

use veriset_dictionary::codec::{Invalid, ensure};
use veriset_dictionary::{Result, Trust, VerifiedHead};

use super::view::View;
use super::{Progress, about, check_versions};
use crate::record::MAX_RECORD;
use crate::storage::{CHECKPOINT, LATEST};
use crate::{Client, Record, State, Store};

#[derive(Debug)]
pub struct Audited {
    /// The newest head. Every version up to it has passed.
    pub head: VerifiedHead,
    /// What is amiss with the hints, though not false.
    pub notes: Vec<String>,
}

/// Establishes that `source` holds every version up to its newest, of whatever age, and that each is well formed,
/// signed, and follows truthfully from the one before.
pub fn audit(source: &Arc<Store>, trust: &Trust, state: Option<&State>, progress: Progress<'_>) -> Result<Audited> {
    // The hints are written last, so those read first are never ahead of an author that is publishing.
    let storage = source.storage();
    let (checkpoint, latest) = (storage.get(CHECKPOINT, 64 << 10)?, storage.get(LATEST, MAX_RECORD)?);
    let head = Client::new(source.clone(), trust.clone(), state).newest_of_any_age()?;
    let latest = latest.and_then(|bytes| Record::decode(&bytes).ok());
    let (mut checkpoint_version, mut latest_version) = (None, None);
    check_versions(source, &View::new(source.clone(), None), &head, None, progress, &mut |record| {
        if checkpoint.as_ref().is_some_and(|found| *found == record.checkpoint().as_bytes()) {
            checkpoint_version = Some(record.version());
        }
        if latest.as_ref() == Some(record) {
            latest_version = Some(record.version());
        }
        Ok(())
    })?;
    let false_hint = |invalid: Invalid| about(invalid.into(), storage);
    ensure(checkpoint.is_some() == checkpoint_version.is_some(), "the file `checkpoint` is not that of any version")
        .map_err(false_hint)?;
    ensure(latest.is_some() == latest_version.is_some(), "the file `latest` is not the record of any version")
        .map_err(false_hint)?;

    let note = |(name, version)| match version {
        None => Some(format!("the hint `{name}` is missing or damaged")),
        Some(version) => (version < head.version()).then(|| format!("the hint `{name}` is still at version {version}")),
    };
    let notes = [(CHECKPOINT, checkpoint_version), (LATEST, latest_version)].into_iter().filter_map(note).collect();
    Ok(Audited { head, notes })
}
