//! How a family of schemes keeps its versions in a store.

use veriset_dictionary::paged::Sink;
use veriset_dictionary::scheme::{Edits, Mode, Observer, Query, Scheme};
use veriset_dictionary::{Result, SecretKey, Trust};

use crate::claim::Claim;
use crate::{Record, Store};

/// One engine serves one [`Store`] for as long as it is open, so it may keep what it has rebuilt.
pub(crate) trait Engine: Send + Sync {
    /// Works out a version before it is claimed. Whatever goes to `sink` is durable by the time of the claim, and
    /// must not be signed.
    fn draft(&self, store: &Store, job: Job<'_, '_>, sink: &mut dyn Sink) -> Result<Draft>;

    /// Writes what is signed of a version that `claim` has won, just before its record. Another process may have made
    /// the claim, and another may be sealing it at this moment: the bytes must be the same every time.
    fn seal(&self, _store: &Store, _claim: &Claim, _signer: Signer<'_>) -> Result<()> {
        Ok(())
    }

    fn prove(&self, store: &Store, record: &Record, query: &Query<'_>) -> Result<Vec<u8>>;

    /// Given that `previous` passed, establishes that the store holds all of the version that the head in `record`
    /// commits to, and tells `observer` of each change. The caller has verified that head, and calls for one version
    /// after another. `record` itself may not be in the store yet, but its files are.
    fn audit(&self, store: &Store, previous: Option<&Record>, record: &Record, observer: Observer<'_>) -> Result<()>;

    /// Gets ready to answer many questions about `record` and the versions before it, and refuses a version whose
    /// files are not what its head commits to. A server calls it for each newest version before it offers that one.
    #[cfg_attr(not(feature = "serve"), allow(dead_code))]
    fn serve(&self, _store: &Store, _record: &Record) -> Result<()> {
        Ok(())
    }

    /// The files that a version added besides its segments and its record, each with the most that it may hold.
    fn files(&self, _record: &Record) -> Vec<(String, usize)> {
        Vec::new()
    }

    /// Says so if a version with this many entries will cost far more than a user expects.
    fn warning(&self, _entries: u64) -> Option<String> {
        None
    }
}

/// The next version, as the author wants it.
#[cfg_attr(not(feature = "schemes"), allow(dead_code, reason = "`paged` needs no key before the claim"))]
pub(crate) struct Job<'a, 'o> {
    /// The newest version, already checked against the key. `None` when making version 0.
    pub(crate) previous: Option<&'a Record>,
    pub(crate) trust: &'a Trust,
    pub(crate) signer: Signer<'a>,
    pub(crate) edits: &'a mut dyn Edits,
    pub(crate) mode: Mode,
    pub(crate) observer: Observer<'o>,
}

/// The key that signs a version and, if that version is a rotation, the key that signed the one before.
#[derive(Clone, Copy)]
pub(crate) struct Signer<'a> {
    pub(crate) key: &'a SecretKey,
    pub(crate) retired: Option<&'a SecretKey>,
}

pub(crate) struct Draft {
    pub(crate) root: Vec<u8>,
    /// At most 4 KiB, kept in the claim, under its MAC, and in the record.
    pub(crate) location: Vec<u8>,
}

impl Job<'_, '_> {
    pub(crate) fn version(&self) -> u64 {
        self.previous.map_or(0, |previous| previous.version() + 1)
    }
}

/// The scheme of a new dictionary, with its parameters.
pub(crate) fn new_scheme(name: &str) -> Result<Scheme> {
    match name {
        _ if name == Scheme::paged().name => Ok(Scheme::paged()),
        #[cfg(feature = "schemes")]
        _ => veriset_dictionary::schemes::parse(name),
        #[cfg(not(feature = "schemes"))]
        _ => Err(veriset_dictionary::Error::Input(format!("this build of Veriset has no scheme {name:?}"))),
    }
}

pub(crate) fn for_scheme(scheme: &Scheme) -> Result<Box<dyn Engine>> {
    if scheme.is_paged() {
        return Ok(Box::new(crate::paged::Paged));
    }
    #[cfg(feature = "schemes")]
    if let Some(engine) = crate::replayed::engine(scheme) {
        return Ok(engine);
    }
    Err(scheme.unknown())
}
