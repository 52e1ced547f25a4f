//! The author's side of a store: draft, claim, sign, commit.
//!
//! The order is what keeps a version from being signed two ways. The data is made durable first; then the version is
//! claimed by an exclusive create; only the winner signs, notes the head in its own state folder, and creates the
//! record. A crash after the claim leaves a version that the next publish finishes, byte for byte the same.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use veriset_dictionary::codec::ensure;
use veriset_dictionary::contents::Tally;
use veriset_dictionary::log::Log;
use veriset_dictionary::scheme::{Edits, Mode};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Error, Fields, Head, Metadata, Result, SecretKey, Trust, VerifiedHead};

use crate::claim::Claim;
use crate::engine::{Job, Signer, new_scheme};
use crate::record::MAX_RECORD;
use crate::state::Memory;
use crate::storage::claim_name;
use crate::{Record, State, Store, segments};

/// The right to make a store's next version. Authors that share a state folder take turns; others race for the claim.
pub struct Publisher<'a> {
    store: &'a Store,
    key: &'a SecretKey,
    memory: Memory,
    newest: Arc<Record>,
    _lock: File,
}

/// What a version changes besides its entries.
#[derive(Default)]
pub struct Update<'a> {
    /// `None` keeps the last validity period; zero means no expiry.
    pub validity: Option<Duration>,
    /// `None` keeps the metadata.
    pub metadata: Option<Metadata>,
    /// Makes a version even if nothing but the time changes.
    pub always: bool,
    pub approve: Option<Approval<'a>>,
}

/// Has the last word on a finished head, before anything is claimed.
type Approval<'a> = &'a dyn Fn(&Head) -> Result<()>;

#[derive(Debug)]
pub struct Published {
    pub head: Head,
    /// `false` if nothing changed, so that `head` is the one from before.
    pub new: bool,
    pub added: u64,
    pub changed: u64,
    pub removed: u64,
    /// What went wrong after the commit, which stands all the same.
    pub warning: Option<String>,
}

impl<'a> Publisher<'a> {
    /// Makes version 0 in a store that holds no dictionary.
    pub fn init(store: &Store, key: &SecretKey, state: &State, name: &str, scheme: &str) -> Result<Trust> {
        let trust = Trust::generate(name, key.public())?;
        let taken = || Error::Input(format!("{}: a dictionary is already here", store.storage()));
        if let Some(newest) = store.find_newest()? {
            let own = check_record(&newest, key).map(|head| format!("{}; its trust line is {}", taken(), head.trust()));
            return Err(own.map_or_else(|_| taken(), Error::Input));
        }
        let signer = Signer { key, retired: None };
        let claim = match read_claim(store, 0, key) {
            Err(Error::Invalid(_)) => return Err(taken()),
            Ok(Some(unfinished)) => unfinished,
            Err(other) => return Err(other),
            Ok(None) => {
                let scheme = new_scheme(scheme)?;
                // Find out now whether the state folder can be written, while nothing has been made.
                state.author(&trust).lock()?;
                store.storage().prepare()?;
                let first = Fields::first(&trust, scheme, Vec::new(), SystemTime::now());
                let (claim, _) = draft(store, None, first, signer, &mut &[][..], Mode::Merge)?;
                if !win(store, &claim, key)? {
                    return Err(taken());
                }
                claim
            }
        };
        let trust = claim.head.trust();
        let memory = state.author(&trust);
        let _lock = memory.lock()?;
        store.update_hints(&finish(store, &memory, None, claim, signer)?)?;
        Ok(trust)
    }

    /// Checks the store against the key and against what this author last signed, and finishes any version that a
    /// crash left claimed. With `only`, any other dictionary is refused before anything is written.
    pub fn begin(store: &'a Store, key: &'a SecretKey, state: &State, only: Option<&Trust>) -> Result<Self> {
        let mut publisher = Self::open(store, key, state, only)?;
        publisher.recover(None)?;
        Ok(publisher)
    }

    /// Makes a version with the same contents that hands the dictionary over to `new_key`.
    pub fn rotate(
        store: &'a Store,
        key: &'a SecretKey,
        state: &State,
        only: Option<&Trust>,
        new_key: &SecretKey,
    ) -> Result<Published> {
        if let Some(Ok(head)) = store.find_newest()?.map(|newest| check_record(&newest, new_key)) {
            let line = head.trust();
            check_name(store, &line, only)?;
            return Err(Error::Input(format!("the new key signs this dictionary already; its trust line is {line}")));
        }
        let mut publisher = Self::open(store, key, state, only)?;
        if publisher.recover(Some(new_key))? {
            return Ok(publisher.report(true, &Tally::default()));
        }
        publisher.newest.signed.check_can_rotate_to(&new_key.public())?;
        let signer = Signer { key: new_key, retired: Some(key) };
        publisher.make(signer, &mut &[][..], Mode::Merge, Update { always: true, ..Update::default() })
    }

    /// The newest head.
    pub fn head(&self) -> &Head {
        self.newest.head()
    }

    /// The newest head, as a client would hold it.
    pub fn verified_head(&self) -> Result<VerifiedHead> {
        check_record(&self.newest, self.key)
    }

    /// Says so if a version with this many entries will cost far more than a user expects.
    pub fn warning(&self, entries: u64) -> Result<Option<String>> {
        Ok(self.store.engine(&self.head().fields().scheme)?.warning(entries))
    }

    pub fn publish(self, edits: &mut dyn Edits, mode: Mode, update: Update<'_>) -> Result<Published> {
        let signer = Signer { key: self.key, retired: None };
        self.make(signer, edits, mode, update)
    }

    fn open(store: &'a Store, key: &'a SecretKey, state: &State, only: Option<&Trust>) -> Result<Self> {
        let no_dictionary = || Error::Input(format!("{}: no dictionary is here; `init` makes one", store.storage()));
        let first_look = store.find_newest()?.ok_or_else(no_dictionary)?;
        let trust = check_record(&first_look, key)?.trust();
        check_name(store, &trust, only)?;
        let memory = state.author(&trust);
        let lock = memory.lock()?;
        // Whoever held the lock may have published. And the hint will not do here: the record itself must exist.
        let newest = store.find(store.newest_record()?.version())?;
        let newest =
            newest.ok_or_else(|| Error::Unavailable(format!("{}: the store is incomplete", store.storage())))?;
        ensure(check_record(&newest, key)?.trust() == trust, "the store now holds another dictionary")?;
        Ok(Self { store, key, memory, newest, _lock: lock })
    }

    /// Finishes the versions that are claimed, and holds the store against this author's memory. Returns whether one
    /// of those versions handed the dictionary over to `new_key`.
    fn recover(&mut self, new_key: Option<&SecretKey>) -> Result<bool> {
        let mut prepared = false;
        loop {
            let claim = read_claim(self.store, self.newest.version() + 1, self.key)?;
            let known = self.memory.load()?;
            // The author may have signed the claimed head, and stopped before it could create the record.
            let signed_claim = known.as_ref().zip(claim.as_ref()).is_some_and(|(a, b)| *a.head() == b.head);
            if let Some(known) = known.filter(|_| !signed_claim) {
                self.memory.check(&known, &check_record(&self.newest, self.key)?, self.store)?;
            }
            if !std::mem::replace(&mut prepared, true) {
                self.store.storage().prepare()?;
            }
            let Some(claim) = claim else { return Ok(false) };
            claim.head.check_follows(Some(self.newest.head()), &self.newest.log_after())?;
            let signer = match new_key.filter(|new_key| new_key.public() == claim.head.fields().key) {
                _ if claim.head.fields().retired_key.is_none() => Signer { key: self.key, retired: None },
                Some(key) => Signer { key, retired: Some(self.key) },
                None => {
                    let message = "a rotation was left unfinished; run `rotate` again with the same two keys";
                    return Err(Error::Input(format!("{}: {message}", self.store.storage())));
                }
            };
            self.newest = Arc::new(finish(self.store, &self.memory, Some(&self.newest), claim, signer)?);
            if signer.retired.is_some() {
                return Ok(true);
            }
        }
    }

    fn make(mut self, signer: Signer<'_>, edits: &mut dyn Edits, mode: Mode, update: Update<'_>) -> Result<Published> {
        let before = self.newest.head().fields();
        let mut fields = self.newest.head().successor(&self.newest.log_after(), SystemTime::now());
        fields.key = signer.key.public();
        fields.retired_key = signer.retired.map(SecretKey::public);
        fields.metadata = update.metadata.unwrap_or(fields.metadata);
        if let Some(validity) = update.validity {
            fields.validity = validity.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX);
        }
        let same_terms = fields.validity == before.validity && fields.metadata == before.metadata;
        let (claim, tally) = draft(self.store, Some(&self.newest), fields, signer, edits, mode)?;

        let (storage, version) = (self.store.storage(), claim.head.version());
        let approved = update.approve.map_or(Ok(()), |approve| approve(&claim.head));
        if approved.is_err() || (same_terms && tally.is_empty() && !update.always) {
            claim.segments.abandon(storage);
            return approved.map(|()| self.report(false, &tally));
        }
        if !win(self.store, &claim, self.key)? {
            return Err(Error::Unavailable(format!("{storage}: another publisher made version {version}; try again")));
        }
        let record =
            finish(self.store, &self.memory, Some(&self.newest), claim, signer).map_err(|error| match error {
                Error::Unavailable(why) => {
                    Error::Unavailable(format!("{why}; version {version} is claimed, and the next publish finishes it"))
                }
                other => other,
            })?;
        self.newest = Arc::new(record);
        Ok(self.report(true, &tally))
    }

    /// Brings the hints up to date, also when no version was made: a crash may have left them behind.
    fn report(&self, new: bool, tally: &Tally) -> Published {
        let hinted = self.store.update_hints(&self.newest);
        let warning = hinted.err().map(|error| format!("`latest` and `checkpoint` are not up to date: {error}"));
        let (added, changed, removed) = (tally.added, tally.changed, tally.removed);
        Published { head: self.head().clone(), new, added, changed, removed, warning }
    }
}

/// Writes a version's data, and fills in the root and the contents of its head.
fn draft(
    store: &Store,
    previous: Option<&Record>,
    mut fields: Fields,
    signer: Signer<'_>,
    edits: &mut dyn Edits,
    mode: Mode,
) -> Result<(Claim, Tally)> {
    let (engine, trust, mut tally) = (store.engine(&fields.scheme)?, Head::new(&fields)?.trust(), Tally::default());
    let ((head, location), segments) = segments::write(store.storage(), |sink| {
        let observer = &mut |key: &[u8], old: Option<&[u8]>, new: Option<&[u8]>| tally.record(key, old, new);
        let draft = engine.draft(store, Job { previous, trust: &trust, signer, edits, mode, observer }, sink)?;
        fields.root = draft.root;
        fields.contents = tally.apply_to(&fields.contents)?;
        Ok((Head::new(&fields)?, draft.location))
    })?;
    Ok((Claim { head, location, segments }, tally))
}

/// Tries to claim a version. After an error the claim may exist, so its segments stay.
fn win(store: &Store, claim: &Claim, key: &SecretKey) -> Result<bool> {
    let (storage, name, bytes) = (store.storage(), claim_name(claim.head.version()), claim.encode(key));
    if storage.create(&name, &bytes)? {
        return Ok(true);
    }
    match storage.get(&name, MAX_RECORD)? {
        // A request that was retried finds the claim of its own first try.
        Some(found) if found == bytes => return Ok(true),
        Some(_) => claim.segments.abandon(storage),
        None => {}
    }
    Ok(false)
}

/// Signs a claim that has won, and commits it. The caller holds the lock on `memory`.
fn finish(
    store: &Store,
    memory: &Memory,
    previous: Option<&Record>,
    claim: Claim,
    signer: Signer<'_>,
) -> Result<Record> {
    let signed =
        SignedHead::sign(claim.head.clone(), previous.map(|record| &record.signed), signer.key, signer.retired)?;
    // Remembered before any signature leaves, so that no store can get this author to sign the version again.
    if memory.load()?.is_none_or(|known| known.head().version() < signed.head().version()) {
        memory.save(&signed)?;
    }
    store.engine(&claim.head.fields().scheme)?.seal(store, &claim, signer)?;
    let log = previous.map_or_else(Log::default, Record::log_after);
    let record = Record::new(signed, claim.location, claim.segments, log, signer.key);
    store.commit(&record).map(|()| record)
}

fn read_claim(store: &Store, version: u64, key: &SecretKey) -> Result<Option<Claim>> {
    let Some(bytes) = store.storage().get(&claim_name(version), MAX_RECORD)? else { return Ok(None) };
    let claim = Claim::decode(&bytes, key)?;
    ensure(claim.head.version() == version, "a claim is filed under another version")?;
    Ok(Some(claim))
}

/// Goes by the name, so that a trust line from before a rotation still counts.
fn check_name(store: &Store, found: &Trust, only: Option<&Trust>) -> Result<()> {
    if only.is_some_and(|wanted| wanted.name() != found.name()) {
        return Err(Error::Invalid(format!("{}: this is another dictionary", store.storage())));
    }
    Ok(())
}

/// Establishes that `key` signed this record's head, and that the record's log is that head's.
fn check_record(record: &Record, key: &SecretKey) -> Result<VerifiedHead> {
    if record.head().fields().key != key.public() {
        let retired = record.signed.signers().iter().any(|(_, signer)| *signer == key.public());
        let why = if retired { "was retired by a rotation" } else { "is not the key of this dictionary" };
        return Err(Error::Input(format!("this secret key {why}")));
    }
    let head = VerifiedHead::new(record.signed.clone(), &record.head().trust())?;
    record.check_log()?;
    Ok(head)
}
