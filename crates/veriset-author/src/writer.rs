//! Makes one version: draft, claim, sign, commit.
//!
//! The order is what keeps a version from being signed two ways. The data is made durable first; then the version is
//! claimed by an exclusive create; only the winner signs, notes the head in its own state folder, and creates the
//! record. A crash after the claim leaves a version that the next publish finishes, byte for byte the same.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use veriset_base::{Error, Result};
use veriset_client::layout::Segments;
use veriset_client::{Engine, Job, Plan, Record, Remembered, Signers, Stored, Verifier, Version};
use veriset_dictionary::codec::ensure;
use veriset_dictionary::contents::Tally;
use veriset_dictionary::log::Log;
use veriset_dictionary::paged::Sink;
use veriset_dictionary::scheme::{Edits, Mode, Observer};
use veriset_dictionary::{Cause, EMPTIED, Fields, Head, Metadata, MetadataEntry, SignedHead, Signer, Trust};

use crate::claim::Claim;
use crate::published::Published;
use crate::segments::{self, Discard};
use crate::setup::{Setup, check_record};

/// The right to make a store's next version. Authors that share a state folder take turns; others race for the claim.
pub(crate) struct Writer<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) trust: Trust,
    pub(crate) newest: Arc<Record>,
    /// How many claims for the next version have lost their data.
    pub(crate) lost_claims: u32,
    pub(crate) warnings: Vec<String>,
    _lock: Option<File>,
}

/// What a version changes.
pub(crate) struct Update<'u> {
    pub(crate) edits: &'u mut dyn Edits,
    pub(crate) mode: Mode,
    /// `None` keeps the last validity period; zero means no expiry.
    pub(crate) validity: Option<Duration>,
    /// `None` keeps the metadata.
    pub(crate) metadata: Option<Metadata>,
    /// Makes a version even if nothing but the time changes.
    pub(crate) always: bool,
    /// Whether the entries are the author's word even if there are none.
    pub(crate) publishes: bool,
    /// The key that takes over, if this is a rotation.
    pub(crate) new_key: Option<&'u dyn Signer>,
    /// Hears of each change.
    pub(crate) observer: Option<Observer<'u>>,
    /// Has the last word on a finished head, before anything is claimed.
    pub(crate) approve: Option<Approval<'u>>,
}

type Approval<'u> = &'u dyn Fn(&Head, &Tally) -> Result<()>;

impl<'u> Update<'u> {
    pub(crate) fn new(edits: &'u mut dyn Edits, mode: Mode) -> Self {
        Self {
            edits,
            mode,
            validity: None,
            metadata: None,
            always: false,
            publishes: false,
            new_key: None,
            observer: None,
            approve: None,
        }
    }
}

impl<'a> Writer<'a> {
    /// Takes the lock, and checks the store against the key. Nothing is written to the store.
    pub(crate) fn open(setup: &'a Setup) -> Result<Self> {
        let (store, key) = (&setup.store, &*setup.key);
        let no_dictionary = || Error::input("no dictionary is here; `init` makes one").about(&**store);
        let trust = check_record(&*store.find_newest()?.ok_or_else(no_dictionary)?, key)?.trust();
        setup.check_name(&trust)?;
        setup.check_location(&trust)?;
        store.check_no_secrets()?;
        let lock = if setup.dry_run { None } else { Some(lock(setup, &trust)?) };
        // Whoever held the lock may have published. And the hint will not do here: the record itself must exist.
        let newest = store.find(store.newest_record()?.version())?;
        let newest = newest.ok_or_else(|| Error::unavailable("the store is incomplete").about(&**store))?;
        let head = check_record(&newest, key)?;
        ensure(head.trust() == trust, "the store now holds another dictionary")?;
        head.check_understood(&[])?;
        setup.check_after(&head)?;
        Ok(Self { setup, trust, newest, lost_claims: 0, warnings: Vec::new(), _lock: lock })
    }

    /// The newest head.
    pub(crate) fn head(&self) -> &Head {
        self.newest.head()
    }

    pub(crate) fn engine(&self) -> Result<&'a dyn Engine> {
        self.setup.store.engine(&self.head().fields().scheme)
    }

    /// The newest version, to ask questions of.
    pub(crate) fn version(&self) -> Result<Version> {
        let plan = Plan { at: Some(self.head().version()), ..Plan::default() };
        let verifier = Verifier::stateless(&self.trust).allow_stale(true);
        let newest = Version::open(&verifier, self.setup.store.files().clone(), plan)?;
        ensure(**newest.head() == *self.head(), "the store now holds another head")?;
        Ok(newest)
    }

    /// The heads up to the newest, newest first. Each is the one that the head after it names.
    pub(crate) fn earlier_heads(&self) -> impl Iterator<Item = Result<Head>> + use<'a> {
        let (store, newest) = (&self.setup.store, self.head().clone());
        let mut expected = newest.hash();
        (0..=newest.version()).rev().map(move |version| {
            let head = store.record(version)?.head().clone();
            ensure(head.hash() == expected, "a head is not the one that the next head names")?;
            expected = head.fields().previous;
            Ok(head)
        })
    }

    /// Makes the next version, unless it would change nothing and the last has over half of its validity left.
    pub(crate) fn make(mut self, mut update: Update<'_>) -> Result<Published> {
        let (setup, now) = (self.setup, self.setup.clock.now());
        let signers = match update.new_key {
            Some(key) => Signers { key, retired: Some(&*setup.key) },
            None => Signers { key: &*setup.key, retired: None },
        };
        let unchanged = self.head().successor(&self.newest.log_after(), now);
        let fields = Fields {
            key: signers.key.public_key(),
            retired_key: signers.retired.map(Signer::public_key),
            metadata: update.metadata.take().unwrap_or_else(|| unchanged.metadata.clone()),
            validity: update.validity.map_or(unchanged.validity, milliseconds),
            ..unchanged.clone()
        };
        let same_terms = fields.validity == unchanged.validity && fields.metadata == unchanged.metadata;
        let age = fields.time.saturating_sub(self.head().fields().time);
        let is_due = fields.validity != 0 && age >= fields.validity / 2;
        let (claim, tally) = draft(setup, Some(&self.newest), fields, signers, &mut update)?;

        let is_new = update.always || is_due || !same_terms || !tally.is_empty();
        let mut approved = update.approve.map_or(Ok(()), |approve| approve(&claim.head, &tally));
        // Another runner may have published while this one was reading its input.
        if approved.is_ok() && is_new && setup.after.is_some() {
            approved = setup.check_after(&check_record(&self.newest, &*setup.key)?);
        }
        if approved.is_err() || !is_new {
            segments::abandon(claim.segments, setup.store.storage());
            return approved.map(|()| self.report(None, &tally));
        }
        if !setup.dry_run {
            self.claim_and_commit(claim.clone(), signers)?;
        }
        Ok(self.report(Some(claim.head), &tally))
    }

    fn claim_and_commit(&mut self, claim: Claim, signers: Signers<'_>) -> Result<()> {
        let (store, version) = (&self.setup.store, claim.head.version());
        if !claim.win(store.storage(), self.lost_claims, &*self.setup.key)? {
            return Err(Cause::LostRace { store: store.to_string(), version }.into());
        }
        let record = sign(self.setup, Some(&self.newest), claim, signers);
        let committed = record.and_then(|record| store.commit(&record).map(|()| record));
        self.newest = Arc::new(committed.map_err(|error| match error.kind() {
            veriset_base::ErrorKind::Unavailable => {
                error.with_hint(format!("version {version} is claimed, and the next publish finishes it"))
            }
            _ => error,
        })?);
        Ok(())
    }

    /// Brings the hints up to date, also when no version was `made`: a crash may have left them behind.
    pub(crate) fn report(mut self, made: Option<Head>, tally: &Tally) -> Published {
        if !self.setup.dry_run
            && let Err(error) = self.setup.store.update_hints(&self.newest)
        {
            self.warnings.push(format!("`latest` and `checkpoint` are not up to date: {error}"));
        }
        let warning = (!self.warnings.is_empty()).then(|| self.warnings.join("; "));
        let (new, head) = (made.is_some(), made.unwrap_or_else(|| self.head().clone()));
        Published { head, new, added: tally.added, changed: tally.changed, removed: tally.removed, warning }
    }
}

/// Keeps the other authors of this dictionary that share the state folder waiting.
pub(crate) fn lock(setup: &Setup, trust: &Trust) -> Result<File> {
    setup.state.lock(&Remembered::of_author(&setup.state, trust).beside("lock"))
}

pub(crate) fn milliseconds(period: Duration) -> u64 {
    period.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
}

/// Writes a version's data, and fills in the root and the contents of its head.
pub(crate) fn draft(
    setup: &Setup,
    previous: Option<&Record>,
    mut fields: Fields,
    signers: Signers<'_>,
    update: &mut Update<'_>,
) -> Result<(Claim, Tally)> {
    let store = &setup.store;
    let (engine, trust, mut tally) = (store.engine(&fields.scheme)?, Head::new(&fields)?.trust(), Tally::default());
    let mut fill = |sink: &mut dyn Sink| {
        let observer = &mut |key: &[u8], old: Option<&[u8]>, new: Option<&[u8]>| {
            tally.record(key, old, new);
            if let Some(observer) = &mut update.observer {
                observer(key, old, new);
            }
        };
        let job = Job { previous, trust: &trust, signers, edits: update.edits, mode: update.mode, observer };
        let drafted = engine.draft(&**store, job, sink)?;
        fields.root = drafted.root;
        fields.contents = tally.apply_to(&fields.contents)?;
        if update.publishes && !Head::new(&fields)?.is_published() {
            fields.metadata.insert(EMPTIED.into(), MetadataEntry { critical: false, value: Vec::new() });
        }
        Ok((Head::new(&fields)?, drafted.location))
    };
    let ((head, location), segments) = if setup.dry_run {
        (fill(&mut Discard)?, Segments::default())
    } else {
        segments::write(store.storage(), fill)?
    };
    Ok((Claim { head, location, segments }, tally))
}

/// Signs a claim that has won, and gives its record to commit. The caller holds the [`lock`].
pub(crate) fn sign(setup: &Setup, previous: Option<&Record>, claim: Claim, signers: Signers<'_>) -> Result<Record> {
    let (trust, storage) = (claim.head.trust(), setup.store.storage());
    let signed =
        SignedHead::sign(claim.head.clone(), previous.map(|record| &record.signed), signers.key, signers.retired)?;
    // Remembered before any signature leaves, so that no store can get this author to sign the version again.
    let memory = Remembered::of_author(&setup.state, &trust);
    let known = memory.load()?;
    if known.as_ref().is_none_or(|known| known.head().version() < signed.head().version()) {
        ensure(memory.swap(known.as_ref(), &signed)?, "the state folder changed during a publish")?;
    }
    let engine = setup.store.engine(&claim.head.fields().scheme)?;
    // Every holder of the key writes the same bytes, so whatever else is already there can be replaced.
    if let Some((name, bytes)) = engine.seal(&claim.head, &claim.location, signers)?
        && !storage.create(&name, &bytes)?
        && !storage.get(&name, bytes.len()).is_ok_and(|found| found.is_some_and(|found| found == bytes))
    {
        storage.replace(&name, &bytes)?;
    }
    let log = previous.map_or_else(Log::default, Record::log_after);
    Record::new(signed, claim.location, claim.segments, log, signers.key)
}
