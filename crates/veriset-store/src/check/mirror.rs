//! Copies the versions that a store lacks. Each is checked in full before any of its files gets its name.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use veriset_dictionary::{Error, Result, Trust, VerifiedHead};

use super::staging::Staging;
use super::view::View;
use super::{Progress, check_versions};
use crate::record::MAX_RECORD;
use crate::segments::MAX_SEGMENT;
use crate::storage::head_name;
use crate::{Client, Record, Source, State, Store};

#[derive(Debug)]
pub struct Mirrored {
    /// The newest head, which the copy now has.
    pub head: VerifiedHead,
    /// How many versions were added to the copy or mended in it.
    pub versions: u64,
    /// How many files of data were fetched, and their length.
    pub files: u64,
    pub bytes: u64,
}

const REPAIR: &str = "if the copy is at fault, `mirror --repair` from a sound source mends it";

/// Brings `copy` up to the newest version of `source`. Only with a `max_age` must that version be fresh.
///
/// With `repair`, every version is fetched and checked again, and each file of the copy that differs is replaced.
/// Where pages lie is not signed, so this is also the way back from a source that laid a true version out anew.
pub fn mirror(
    source: &Arc<Store>,
    copy: &Arc<Store>,
    trust: &Trust,
    state: Option<&State>,
    max_age: Option<Duration>,
    repair: bool,
    progress: Progress<'_>,
) -> Result<Mirrored> {
    // Before the client remembers anything, so that a fork of the copy does not become the line that it follows.
    if let Some(own) = copy_newest(copy, trust, repair)? {
        let offered = Client::new(source.clone(), trust.clone(), None).newest_of_any_age()?;
        check_continues(source, copy, &own, &offered, state, trust)?;
    }
    let head = Client::new(source.clone(), trust.clone(), state).newest_of_any_age()?;
    if max_age.is_some() {
        head.check_fresh(SystemTime::now(), max_age)?;
    }
    copy.storage().prepare()?;
    let local = copy.storage().local_path();
    // Two runs on one folder take turns. Where a folder cannot be locked they only repeat each other's work.
    let _lock = local.and_then(|path| File::open(path).ok()).filter(|folder| folder.lock().is_ok());
    let scratch;
    let folder = match (local, state) {
        (Some(path), _) => path.join(".incoming"),
        (None, Some(state)) => {
            let id = blake3::hash(copy.storage().to_string().as_bytes()).to_hex();
            state.client(trust).path().with_file_name(format!("incoming-{}", &id[..16]))
        }
        (None, None) => {
            scratch = tempfile::tempdir().map_err(|error| Error::Unavailable(format!("no scratch folder: {error}")))?;
            scratch.path().join("incoming")
        }
    };
    let staging = Arc::new(Staging::new(source.clone(), folder));

    let mut run =
        Run { source, copy, head: &head, repair, staging: &staging, last: None, versions: 0, repaired: HashSet::new() };
    if !repair {
        run.last = copy_newest(copy, trust, false)?;
    }
    let stopped = Cell::new(false);
    let extending = run.last.as_ref().is_some_and(|last| last.version() > 0);
    let progress: Progress<'_> =
        &mut |version, newest, bytes| progress(version, newest, bytes).inspect_err(|_| stopped.set(true));
    let resumable = || stopped.get() || staging.state().cut_off;
    let mut outcome = run.copy_versions(progress);
    if outcome.is_err() && !resumable() {
        staging.clear();
        // What an earlier run left may have come from a worse source.
        if staging.state().reused {
            outcome = run.copy_versions(progress);
        }
    }
    if !resumable() {
        staging.clear();
    }
    let hinted = match &run.last {
        Some(last) if repair && outcome.is_ok() => copy.write_hints(last),
        Some(last) => copy.update_hints(last),
        None => Ok(()),
    };
    let (versions, fetched) = (run.versions, staging.state());
    match outcome {
        Err(Error::Invalid(why)) if extending => Err(Error::Invalid(format!("{why}; {REPAIR}"))),
        Err(Error::Unavailable(why)) if extending && why.starts_with(&copy.storage().to_string()) => {
            Err(Error::Unavailable(format!("{why}; {REPAIR}")))
        }
        other => other.and(hinted).map(|()| Mirrored { head, versions, files: fetched.files, bytes: fetched.bytes }),
    }
}

/// The copy's newest record. One that is damaged is an error, unless it is about to be repaired.
fn copy_newest(copy: &Store, trust: &Trust, repair: bool) -> Result<Option<Arc<Record>>> {
    let (storage, damaged) = (copy.storage(), |error| match error {
        _ if repair => Ok(None),
        Error::Invalid(why) => Err(Error::Invalid(format!("{why}; {REPAIR}"))),
        other => Err(other),
    });
    let Some(hinted) = copy.find_newest().or_else(damaged)? else { return Ok(None) };
    if hinted.head().fields().name != trust.name() {
        return Err(Error::Input(format!("{storage}: another dictionary is already here")));
    }
    let checked = copy.find(hinted.version()).and_then(|record| {
        let missing = || Error::Unavailable(format!("{storage}: {} is missing; {REPAIR}", head_name(hinted.version())));
        let record = record.ok_or_else(missing)?;
        VerifiedHead::new(record.signed.clone(), &record.head().trust())?;
        record.check_log()?;
        Ok(Some(record))
    });
    checked.or_else(damaged)
}

/// Establishes that `offered` is the copy's newest head or continues it. A fork leaves its evidence.
fn check_continues(
    source: &Store,
    copy: &Store,
    own: &Record,
    offered: &VerifiedHead,
    state: Option<&State>,
    trust: &Trust,
) -> Result<()> {
    let (from, to, version) = (source.storage(), copy.storage(), offered.version());
    let known = if version < own.version() { copy.record(version)?.signed.clone() } else { own.signed.clone() };
    let verdict = match (state, known.head().version()) {
        (Some(state), _) => state.client(trust).check(&known, offered, source),
        (None, seen) if seen < version => offered.check_extends(&known, &source.ancestor(seen, version)?),
        (None, _) => offered.check_extends(&known, &[]),
    };
    verdict.map_err(|error| super::about(error, format_args!("{from} does not continue {to}")))?;
    if version < own.version() {
        return Err(Error::Stale(format!("{from} is at version {version}, behind version {} in {to}", own.version())));
    }
    Ok(())
}

struct Run<'a> {
    source: &'a Arc<Store>,
    copy: &'a Arc<Store>,
    head: &'a VerifiedHead,
    repair: bool,
    staging: &'a Arc<Staging>,
    /// The newest version that is known to be whole in the copy.
    last: Option<Arc<Record>>,
    versions: u64,
    /// The files that a repair has vouched for. A later version that lists one again must not replace it.
    repaired: HashSet<String>,
}

impl Run<'_> {
    fn copy_versions(&mut self, progress: Progress<'_>) -> Result<()> {
        let view = View::new(self.copy.clone(), Some(self.staging.clone()));
        check_versions(self.source, &view, self.head, self.last.clone(), progress, &mut |record| {
            let changed = self.commit(record, view.take_staged())?;
            self.versions += u64::from(changed);
            self.last = Some(Arc::new(record.clone()));
            Ok(())
        })
    }

    /// Writes a version's files and then its record. Returns whether any was not there already.
    fn commit(&mut self, record: &Record, files: Vec<(String, Bytes)>) -> Result<bool> {
        let (storage, version, mut changed) = (self.copy.storage(), record.version(), false);
        if self.repair
            && let Ok(Some(own)) = self.copy.find(version)
            && own.head() != record.head()
            && VerifiedHead::new(own.signed.clone(), &record.head().trust()).is_ok()
        {
            return Err(Error::Invalid(format!("{storage} has another signed head for version {version}: a fork")));
        }
        for (name, bytes) in files.into_iter().chain([(head_name(version), record.encode().into())]) {
            let same = || {
                storage.get(&name, bytes.len().max(MAX_SEGMENT).max(MAX_RECORD)).map(|own| own.as_ref() == Some(&bytes))
            };
            if self.repair && self.repaired.insert(name.clone()) {
                if !same().unwrap_or(false) {
                    storage.replace(&name, &bytes)?;
                    changed = true;
                }
            } else if storage.create(&name, &bytes)? {
                changed = true;
            } else if !same()? {
                return Err(Error::Invalid(format!("{storage}: {name} is there already, with other contents")));
            }
        }
        Ok(changed)
    }
}

#[cfg(test)]
mod tests {
    use veriset_dictionary::SecretKey;

    use super::*;
    use crate::{Folder, Publisher};

    #[test]
    fn a_repair_never_replaces_a_file_that_it_has_vouched_for() {
        let (scratch, key) = (tempfile::tempdir().unwrap(), SecretKey::generate().unwrap());
        let store = &Arc::new(Store::new(Box::new(Folder::new(scratch.path().join("store")))));
        let trust = Publisher::init(store, &key, &State::at(scratch.path().join("state")), "t", "paged").unwrap();
        let record = store.record(0).unwrap();
        let head = &VerifiedHead::new(record.signed.clone(), &trust).unwrap();
        let staging = &Arc::new(Staging::new(store.clone(), scratch.path().join("staging")));
        let repaired = HashSet::new();
        let mut run =
            Run { source: store, copy: store, head, repair: true, staging, last: None, versions: 0, repaired };
        let mut offer = |bytes: &'static [u8]| run.commit(&record, vec![("segments/a".into(), bytes.into())]);
        assert_eq!((offer(b"sound"), offer(b"sound")), (Ok(true), Ok(false)));
        assert!(matches!(offer(b"hollow"), Err(Error::Invalid(_))));
        assert_eq!(store.storage().get("segments/a", 9).unwrap().unwrap(), &b"sound"[..]);
    }
}
