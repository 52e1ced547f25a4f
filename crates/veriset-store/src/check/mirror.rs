//! Copies the versions that a store lacks. Each is checked in full before any of its files gets its name.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;

use bytes::Bytes;
use veriset_base::{Error, ErrorKind, Result, Setting, advice};
use veriset_client::layout::{MAX_RECORD, MAX_SEGMENT, head_name};
use veriset_client::{Files, Plan, Record, Stored, Verifier, Version};
use veriset_dictionary::{Cause, Head, Trust, VerifiedHead};

use super::staging::Staging;
use super::versions::{Progress, about, check_versions};
use super::view::View;
use crate::state::StateFolder;
use crate::store::Store;

/// What a run of a mirror did.
#[derive(Debug)]
pub struct Mirrored {
    head: VerifiedHead,
    versions: u64,
    bytes: u64,
}

impl Mirrored {
    /// The newest head, which the copy now has.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// How many versions were added or mended.
    pub fn versions(&self) -> u64 {
        self.versions
    }

    /// How many bytes of data were fetched, not counting heads.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

/// Brings `copy` up to the newest version of `source`. Only with a `max_age` must that version be fresh.
///
/// With `repair`, every version is fetched and checked again, and each file of the copy that differs is replaced.
/// Where pages lie is not signed, so this is also the way back from a source that laid a true version out anew.
///
/// The files for a bucket wait in `scratch` until they have passed, so that a later run can go on from them.
pub fn mirror(
    source: &Arc<Files>,
    copy: &Store,
    verifier: &Verifier,
    scratch: Option<&StateFolder>,
    repair: bool,
    progress: Progress<'_>,
) -> Result<Mirrored> {
    let trust = verifier.trust();
    // Before the client remembers anything, so that a fork of the copy does not become the line that it follows.
    let own = copy_newest(copy, trust, repair)?;
    let is_behind = own.map_or(Ok(false), |own| check_continues(source, copy, &own, verifier, repair))?;
    // A backup mends the versions that it has, although this machine has seen later ones.
    let reader = if is_behind { verifier.clone().without_state() } else { verifier.clone() };
    let newest = Version::of_any_age(&reader, source.clone(), Plan::default())?;
    if verifier.freshness().max_age.is_some() {
        verifier.freshness().check(newest.head(), verifier.now())?;
    }
    copy.check_no_secrets()?;
    copy.storage().prepare()?;
    let local = copy.storage().local_path();
    // Two runs on one folder take turns. Where a folder cannot be locked they only repeat each other's work.
    let _lock = local.and_then(|path| File::open(path).ok()).filter(|folder| folder.lock().is_ok());
    let temporary;
    let folder = match (local, scratch) {
        (Some(path), _) => path.join(".incoming"),
        (None, Some(state)) => {
            let id = blake3::hash(copy.storage().to_string().as_bytes()).to_hex();
            state.path(&verifier.remembered().beside(&format!("incoming-{}", &id[..16])))?
        }
        (None, None) => {
            temporary = tempfile::tempdir().map_err(|error| Error::unavailable(error).about("no scratch folder"))?;
            temporary.path().join("incoming")
        }
    };
    let staging = Arc::new(Staging::new(source.clone(), folder));

    let mut run = Run {
        source,
        copy,
        newest: &newest,
        repair,
        staging: &staging,
        last: None,
        versions: 0,
        repaired: HashSet::new(),
    };
    if !repair {
        run.last = copy_newest(copy, trust, false)?;
    }
    let stopped = Cell::new(false);
    let extending = run.last.as_ref().is_some_and(|last| last.version() > 0);
    let progress: Progress<'_> = &mut |checking| progress(checking).inspect_err(|_| stopped.set(true));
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
        Some(last) if repair && outcome.is_ok() && !is_behind => copy.write_hints(last),
        Some(last) => copy.update_hints(last),
        None => Ok(()),
    };
    let may_be_the_copys = |error: &Error| match error.cause() {
        Some(Cause::Missing { store, .. }) => *store == copy.to_string(),
        _ => error.kind() == ErrorKind::Verification && !stopped.get(),
    };
    match outcome {
        Err(error) if extending && may_be_the_copys(&error) => Err(repairable(error)),
        other => other.and(hinted),
    }?;
    Ok(Mirrored { head: newest.head().clone(), versions: run.versions, bytes: staging.state().bytes })
}

fn repairable(error: Error) -> Error {
    error.with_advice(advice!["if the copy is at fault, ", Setting::on("repair"), " from a sound source mends it"])
}

/// The copy's newest record. One that is damaged is an error, unless it is about to be repaired.
fn copy_newest(copy: &Store, trust: &Trust, repair: bool) -> Result<Option<Arc<Record>>> {
    let damaged = |error: Error| match error.kind() {
        _ if repair => Ok(None),
        ErrorKind::Verification => Err(repairable(error)),
        _ => Err(error),
    };
    let Some(hinted) = copy.find_newest().or_else(damaged)? else { return Ok(None) };
    if hinted.head().fields().name != trust.name() {
        return Err(Error::input("another dictionary is already here").about(copy.storage()));
    }
    let checked = copy.find(hinted.version()).and_then(|record| {
        let record = record.ok_or_else(|| repairable(copy.missing(head_name(hinted.version()))))?;
        VerifiedHead::new(record.signed.clone(), &record.head().trust())?;
        record.check_log()?;
        Ok(Some(record))
    });
    checked.or_else(damaged)
}

/// Establishes that the source's newest head is the copy's or continues it. A fork leaves its evidence. Returns whether
/// the source is behind, which only a `repair` allows.
fn check_continues(source: &Files, copy: &Store, own: &Record, verifier: &Verifier, repair: bool) -> Result<bool> {
    let offered = Verifier::stateless(verifier.trust()).newest_of_any_age(source, Plan::default())?;
    let (version, seen) = (offered.version(), own.version());
    let known = if version < seen { copy.record(version)?.signed.clone() } else { own.signed.clone() };
    let verdict = verifier.remembered().check(&known, &offered, Some(source));
    verdict.map_err(|error| about(error, format_args!("{source} does not continue {}", copy.storage())))?;
    if version < seen && !repair {
        return Err(Error::from(Cause::RolledBack { version, seen, witness: copy.to_string() }).about(source));
    }
    Ok(version < seen)
}

struct Run<'a> {
    source: &'a Files,
    copy: &'a Store,
    newest: &'a Version,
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
        let view = View::new(self.copy.files().clone(), Some(self.staging.clone()));
        check_versions(self.source, &view, self.newest, self.last.clone(), progress, &mut |record| {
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
            return Err(Error::verification(format!(
                "{storage} has another signed head for version {version}: a fork"
            )));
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
                return Err(Error::verification(format!("{storage}: {name} is there already, with other contents")));
            }
        }
        Ok(changed)
    }
}

#[cfg(test)]
mod tests {
    use veriset_client::layout::Segments;
    use veriset_dictionary::log::Log;
    use veriset_dictionary::{SecretKey, memory};

    use super::*;
    use crate::folder::Folder;
    use crate::storage::Storage;

    #[test]
    fn a_repair_never_replaces_a_file_that_it_has_vouched_for() {
        let (scratch, dictionary) = (tempfile::tempdir().unwrap(), memory::Dictionary::paged().unwrap());
        let (folder, signed) = (Folder::new(scratch.path().join("store")), dictionary.heads()[0].anchor().clone());
        folder.prepare().unwrap();
        let key = SecretKey::from_seed(&[1; 32]);
        let (store, record) =
            (&Store::new(folder), Record::new(signed, vec![], Segments::default(), Log::default(), &key).unwrap());
        store.commit(&record).unwrap();
        let newest =
            &Version::of_any_age(&Verifier::stateless(dictionary.trust()), store.files().clone(), Plan::default())
                .unwrap();
        let staging = &Arc::new(Staging::new(store.files().clone(), scratch.path().join("staging")));
        let repaired = HashSet::new();
        let mut run =
            Run { source: store, copy: store, newest, repair: true, staging, last: None, versions: 0, repaired };
        let mut offer = |bytes: &'static [u8]| run.commit(&record, vec![("segments/a".into(), bytes.into())]);
        assert_eq!((offer(b"sound"), offer(b"sound")), (Ok(true), Ok(false)));
        assert!(offer(b"hollow").is_err());
        assert_eq!(store.storage().get("segments/a", 9).unwrap().unwrap(), &b"sound"[..]);
    }
}
