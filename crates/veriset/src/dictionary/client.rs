//! Reading a dictionary from a source that nobody trusts.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use veriset_dictionary::scheme::Query;
use veriset_store::{Source, State};

use super::{Answer, DictionaryError, Proof, Trust, Version, all_normalized};
use crate::Result;
use crate::records::Metadata;

/// Reads one dictionary from one source, and verifies all that it reads.
///
/// It remembers the newest head that it has seen under its trust line, from any source, in the state folder. A source
/// that is behind that head is [stale](crate::ErrorKind::Stale); one that does not continue it is a fork, and both
/// signed heads are saved as evidence.
#[derive(Clone)]
pub struct Client {
    source: Arc<dyn Source>,
    pub(super) location: OsString,
    pub(super) trust: Trust,
    memory: Memory,
    pub(super) max_age: Option<Duration>,
}

#[derive(Clone)]
enum Memory {
    Usual,
    In(State),
    None,
}

impl Client {
    /// A client of a folder, an `http(s)://` address or `s3://BUCKET/PREFIX`. Nothing is read yet.
    ///
    /// # Errors
    /// If `location` is malformed, or of a kind that this build cannot reach.
    pub fn new(location: impl AsRef<OsStr>, trust: &Trust) -> Result<Self> {
        let location = location.as_ref().to_owned();
        let source = veriset_store::open_source(&location)?;
        Ok(Self { source, location, trust: trust.clone(), memory: Memory::Usual, max_age: None })
    }

    /// Keeps the client's memory here instead of in `VERISET_STATE_DIR` or the user's state folder.
    #[must_use]
    pub fn state_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { memory: Memory::In(State::at(folder.into())), ..self }
    }

    /// Remembers nothing, and so notices no rollback and no fork.
    #[must_use]
    pub fn without_state(self) -> Self {
        Self { memory: Memory::None, ..self }
    }

    /// Refuses a source whose newest head is older than this.
    #[must_use]
    pub fn max_age(self, age: Duration) -> Self {
        Self { max_age: Some(age), ..self }
    }

    /// Finds the newest version and checks that it is authentic, consistent with all that was seen, and fresh.
    pub fn newest(&self) -> Result<Version> {
        self.open(None, None)
    }

    /// Opens version `at`, or the newest, ready to answer for `keys`. From a server with the proof API, opening and
    /// asking for those keys then take one round trip together. Freshness is judged on the newest head.
    ///
    /// The keys only say what to fetch early: the version answers for any others too.
    pub fn open_for(&self, at: Option<u64>, keys: &[impl AsRef<[u8]>]) -> Result<Version> {
        let keys = veriset_dictionary::sorted_keys(keys)?;
        self.open(at, (1..=veriset_store::Snapshot::BATCH).contains(&keys.len()).then_some(Query::Keys(&keys)))
    }

    /// [`Version::history`] of the newest version, in one round trip from a server with the proof API.
    pub fn history(&self, key: impl AsRef<[u8]>) -> Result<Vec<Answer>> {
        let plan = veriset_store::Plan { history: Some(key.as_ref()), ..Default::default() };
        Version::new(self.inner()?.newest_for(plan)?)?.history(key.as_ref())
    }

    pub fn open(&self, at: Option<u64>, query: Option<Query<'_>>) -> Result<Version> {
        let newest = self.inner()?.newest(at, query)?;
        Version::new(at.map_or_else(|| Ok(newest.clone()), |version| newest.at(version))?)
    }

    pub fn inner(&self) -> Result<veriset_store::Client> {
        let mut client = veriset_store::Client::new(self.source.clone(), self.trust.clone(), self.state()?.as_ref());
        client.max_age = self.max_age;
        Ok(client)
    }

    pub(super) fn state(&self) -> Result<Option<State>> {
        Ok(match &self.memory {
            Memory::Usual => Some(State::at(veriset_base::state::folder()?)),
            Memory::In(state) => Some(state.clone()),
            Memory::None => None,
        })
    }
}

// The location is left out, as an address may hold a password.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("name", &self.trust.name())
            .field("max_age", &self.max_age)
            .finish_non_exhaustive()
    }
}

/// Verifies a proof file offline, as [`Proof::verify`] does, after putting `keys` in the dictionary's normal form.
///
/// Prefer it to [`Proof::verify`], which refuses a dictionary that has a normal form.
///
/// # Errors
/// Those of [`Proof::verify`].
pub fn verify(proof: Proof<'_>, trust: &Trust, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Answer>> {
    let verified = proof.understanding(Metadata::NAMES).verify_with(trust, |head| {
        all_normalized(head, keys).map_err(|error| DictionaryError::Unavailable(error.to_string()))
    });
    Ok(verified?.1)
}
